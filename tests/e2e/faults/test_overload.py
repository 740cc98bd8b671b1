"""A hung resolver, a huge backlog at a cold start, and long readers, each beside live traffic."""

import os
import resource
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from support.jobs import publish_many
from support.load import Load
from support.peers import Certificate
from support.ports import ReservedPort
from support.programs import start, start_listening
from support.shims import ANY_FILE, STORE_LOG, Disk, Resolver
from support.tenant import Tenant
from support.waiting import wait_until

pytestmark = pytest.mark.thorough

TENANTS, HOSTS_PER_TENANT = 100, 20
HOSTS = TENANTS * HOSTS_PER_TENANT
PATIENCE_SECONDS = 600


@pytest.fixture
def crowd(tmp_path):
    """nginx, taking anything for any host under .hanging.test. Gives its port and certificate."""
    certificate = Certificate(tmp_path, "DNS:*.hanging.test")
    temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
    with closing(ReservedPort()) as port:
        (tmp_path / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid;
            events {{ worker_connections 19000; multi_accept on; }}
            http {{
                access_log off;
                {" ".join(f"{kind}_temp_path nginx-{kind};" for kind in temporary)}
                server {{
                    listen 127.0.0.1:{port.number} ssl backlog=4096;
                    ssl_certificate {certificate.path};
                    ssl_certificate_key {certificate.key_path};
                    return 200;
                }}
            }}
        """)
        arguments = ["-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]
        nginx = start_listening("nginx", arguments, tmp_path, port.number)
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.prlimit(nginx.pid, resource.RLIMIT_NOFILE, (most_files, most_files))
        yield port.number, certificate
        nginx.kill()


@pytest.fixture
def resolver(tmp_path):
    return Resolver(tmp_path)


@pytest.fixture
def crowded_tenants(unstarted_server, crowd, resolver, receiver):
    """Each of their destinations is on a host of its own."""
    port, certificate = crowd
    unstarted_server.start(
        **resolver.settings,
        ASAN_OPTIONS="detect_leaks=0",  # It would take longer than a stop may, for so many threads.
        SSL_CERT_FILE=certificate.path,
        DELIVERY_TIMEOUT_SECONDS=None,
        RETRY_SCHEDULE=",".join(["1"] * 100),
    )

    def make(number):
        tenant = Tenant(unstarted_server.api, receiver)
        for host in range(HOSTS_PER_TENANT):
            tenant.try_webhook(f"https://h{number}-{host}.hanging.test:{port}/").expect(201)
        return tenant

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(make, range(TENANTS)))


def wait_for_count(stored, rows, is_enough):
    def look():
        time.sleep(0.5)
        return is_enough(stored.count(rows))

    wait_until(look, f"the count of {rows}", PATIENCE_SECONDS)


def test_a_resolver_that_hangs_for_thousands_of_hosts_delays_no_other(
    unstarted_server, crowded_tenants, resolver, receiver, stored
):
    server = unstarted_server
    bystander = Tenant(server.api, receiver)
    with resolver.hanging():
        for tenant in crowded_tenants:
            tenant.publish()
        wait_for_count(stored, "attempts WHERE number = 2", lambda count: count == HOSTS)
        assert stored.sql("SELECT DISTINCT code FROM attempts") == ["timeout"]
        threads = os.listdir(f"/proc/{server.process.pid}/task")
        assert HOSTS < len(threads) < HOSTS + 100  # A host has one lookup at a time.

        webhook = bystander.add_webhook(origin=f"http://new.test:{receiver.port}")
        assert webhook.attempt_once()["status"] == "success"
        assert server.api.get("/healthz").status == 200
        server.restart()  # Which does not wait for the resolver.
    wait_for_count(stored, "pending", lambda count: count == 0)
    assert stored.count("attempts WHERE succeeded") == HOSTS + 1


@contextmanager
def starved(process):
    """It gets a quarter of the processor time that it would."""
    stopping = threading.Event()

    def starve():
        while not stopping.wait(0.02):
            with process.frozen():
                time.sleep(0.06)

    with ThreadPoolExecutor() as pool:
        pool.submit(starve)
        try:
            yield
        finally:
            stopping.set()


def test_a_cold_start_on_a_huge_overdue_backlog_blames_no_receiver(
    unstarted_server, crowded_tenants, stored
):
    server, events_per_tenant = unstarted_server, 50
    for tenant in crowded_tenants:
        publish_many(tenant, events_per_tenant, delay_seconds=3600)
    server.stop()
    stored.sql("UPDATE waiting SET due = 1")

    server.start()
    with starved(server.process):
        wait_for_count(stored, "(SELECT DISTINCT lane FROM attempts) tried", lambda n: n == HOSTS)
        wait_for_count(stored, "attempts", lambda count: count >= 3 * HOSTS)
        # Still starved, since at full speed it could really overwhelm the one receiver.
        assert stored.sql("SELECT DISTINCT cause FROM attempts WHERE NOT succeeded") == []


@contextmanager
def slow_backup(server, _postgres):
    """To a disk that takes none of it until the block ends."""
    target = server.directory / "backups"
    target.mkdir()
    disk = Disk(target, server.directory)
    with disk.stalled(["write"], [ANY_FILE]):
        backup = server.command("backup", target / "copy.db", **disk.settings)
        disk.wait_for_held_call()
        yield
    backup.expect_exit(0)


@contextmanager
def long_query(server, postgres):
    if postgres:
        schema = f"postern_{server.settings['DEPLOYMENT_ID']}"
        query = f"SELECT pg_sleep({PATIENCE_SECONDS}) FROM {schema}.events, {schema}.attempts"
        sleepers = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        client = start("psql", ["-Xc", query, server.settings["POSTGRES_URL"]], server.directory)
        wait_until(lambda: postgres.sql(f"SELECT pid {sleepers}"), "the query to begin")
        yield
        postgres.sql(f"SELECT pg_cancel_backend(pid) {sleepers}")
        client.wait()
        return
    with closing(sqlite3.connect(server.data_dir / "postern.db")) as database:
        database.execute("ATTACH ? AS indexes", [str(server.data_dir / "index.db")])
        database.execute("BEGIN")
        database.execute("SELECT count(*) FROM events, progress").fetchall()
        yield


@pytest.mark.own_server
@pytest.mark.parametrize(
    "reader", [long_query, pytest.param(slow_backup, marks=pytest.mark.embedded)]
)
def test_a_long_reader_at_full_load_holds_nothing_up(request, server, tenant, stored, reader):
    postgres = stored.is_shared and request.getfixturevalue("shared_postgres")
    webhook, count, padding = tenant.add_webhook(), 4000, {"text": "x" * 30_000}
    publish_many(tenant, 200, data=padding)  # More than a backup can hold in memory.
    webhook.wait_for_attempts(200)
    with reader(server, postgres):
        assert Load(tenant, count, data=padding).interruptions() == []
        wait_for_count(stored, "attempts WHERE succeeded", lambda done: done == 200 + count)
        assert server.api.get("/healthz").status == 200
    if not postgres:
        log = server.data_dir / STORE_LOG
        assert log.stat().st_size > 100 << 20

        def has_shrunk():
            publish_many(tenant, 20, data=padding)
            return log.stat().st_size <= 64 << 20

        wait_until(has_shrunk, "the log to shrink")
