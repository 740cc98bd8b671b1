"""What Postern makes in a database, what it leaves alone, and when it refuses to start."""

import os

import pytest
from support.postern import BINARY
from support.postgres import PASSWORD, postgres_url
from support.process import Process
from support.tenant import unique
from support.waiting import wait_until

pytestmark = pytest.mark.cluster

SCHEMAS_IN_USE = """
    SELECT DISTINCT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
    WHERE nspname !~ '^(pg_|information_schema)' ORDER BY 1
"""


@pytest.fixture
def database(postgres):
    return postgres.new_database()


@pytest.fixture
def database_url(services, database):
    return postgres_url(services.database_port, database)


def assert_delivers(cluster):
    assert cluster.new_tenant().add_webhook().attempt_once()["status"] == "success"


@pytest.mark.core
@pytest.mark.parametrize("name", ["store", "tenant_loading"])
def test_the_store_passes_the_conformance_program(postgres, database, database_url, tmp_path, name):
    program = BINARY.parent / f"tests/store-{name}_test"
    assert program.exists(), "build it with `make unit-tests`"
    conformance = Process([program], tmp_path, os.environ | {"POSTGRES_URL": database_url})
    # It derives a key for every store that it opens, which is slow under the sanitizers.
    assert conformance.wait(timeout=300) == 0, conformance.output
    assert postgres.sql(SCHEMAS_IN_USE, database), "it ran on the embedded store"


@pytest.mark.core
def test_nodes_that_start_together_migrate_once(cluster):
    nodes = cluster.start(6)
    assert len(set(cluster.sql("SELECT xmin FROM migrations"))) == 1
    assert cluster.count("keys") == 1
    tenant = cluster.new_tenant()
    webhook = tenant.add_webhook()
    for node in nodes:
        tenant.via(node).publish()
    assert {attempt["status"] for attempt in webhook.wait_for_attempts(6)} == {"success"}


def test_outposts_tables_are_never_touched(new_cluster, postgres, database, database_url):
    tables = ["events", "attempts", "schema_migrations", "tenants"]
    for table in tables:
        postgres.sql(f"CREATE TABLE public.{table} AS SELECT 'theirs' AS id", database)
    contents = "SELECT relname, xmin FROM pg_class WHERE relnamespace = 'public'::regnamespace;"
    contents += "".join(f"SELECT xmin, * FROM public.{table};" for table in tables)
    before = postgres.sql(contents, database)

    cluster = new_cluster(POSTGRES_URL=database_url, DEPLOYMENT_ID=None)
    cluster.start(1)
    assert_delivers(cluster)
    assert postgres.sql(contents, database) == before
    assert postgres.sql(SCHEMAS_IN_USE, database) == ["postern", "public"]


@pytest.mark.parametrize(
    "deployment_ids",
    [(None, "blue"), ("blue", "Blue"), ("x" * 63 + "a", "x" * 63 + "b")],
    ids=["default", "case", "longest"],
)
def test_two_deployments_on_the_same_servers_stay_apart(new_cluster, database_url, deployment_ids):
    """The same names and sequence numbers are in use in both."""
    sides = []
    for deployment_id in deployment_ids:
        cluster = new_cluster(POSTGRES_URL=database_url, DEPLOYMENT_ID=deployment_id)
        (node,) = cluster.start(1, AES_ENCRYPTION_SECRET=unique("secret"))
        tenant = cluster.new_tenant("same")
        sides.append((node, tenant, tenant.add_webhook(500, 500, 200, id="same")))
    for node, tenant, _ in sides:
        assert not tenant.publish(id="same", data={"for": node.name})["duplicate"]
    for node, tenant, webhook in sides:
        assert len(webhook.wait_for_attempts(3)) == 3
        assert [event["data"] for event in tenant.events()] == [{"for": node.name}]
        assert node.sent(webhook.endpoint) == webhook.endpoint.event_ids() == ["same"] * 3


@pytest.mark.redis
def test_each_deployment_has_redis_keys_of_its_own(new_cluster, redis):
    clusters = [new_cluster(DEPLOYMENT_ID=unique("x" * 47)) for _ in range(2)]
    prefixes = {cluster.settings["DEPLOYMENT_ID"] for cluster in clusters}
    for cluster in clusters:
        cluster.start(1)
    wait_until(lambda: {key.split(":")[0] for key in redis.key_names()} == prefixes, "the keys")


def test_a_role_that_may_not_create_schemas_uses_one_made_for_it(cluster, postgres):
    role = unique("role")
    postgres.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    node = cluster.add_node(POSTGRES_URL=postgres_url(postgres.port, user=role))
    assert "permission denied" in node.refusal()
    postgres.sql(f"CREATE SCHEMA {cluster.schema}; GRANT ALL ON SCHEMA {cluster.schema} TO {role}")
    node.start()
    assert_delivers(cluster)


def test_a_newer_schema_is_refused_untouched(cluster):
    (node,) = cluster.start(1)
    node.stop()
    cluster.sql("INSERT INTO migrations SELECT max(version) + 1, now() FROM migrations")
    before = cluster.sql("SELECT xmin, * FROM migrations")
    assert "newer" in node.refusal()
    assert cluster.sql("SELECT xmin, * FROM migrations") == before


def test_a_node_with_another_encryption_secret_cannot_join(cluster):
    cluster.start(1)
    assert "AES_ENCRYPTION_SECRET" in cluster.add_node().refusal(AES_ENCRYPTION_SECRET="another")
    assert_delivers(cluster)


def test_a_database_that_is_not_in_utf8_is_refused(cluster, services, postgres):
    database = postgres.new_database("TEMPLATE template0 ENCODING LATIN1")
    url = postgres_url(services.database_port, database)
    assert "UTF8" in cluster.add_node().refusal(POSTGRES_URL=url)


@pytest.mark.parametrize("secret", ["API_KEY", "API_JWT_SECRET", "AES_ENCRYPTION_SECRET"])
def test_a_missing_secret_is_named_and_never_generated(cluster, tmp_path, secret):
    assert f"{secret} must be set" in cluster.add_node().refusal(**{secret: None})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"password": f"wrong-{PASSWORD}"}, "authentication failed"),
        ({"password": f"{PASSWORD}%zz"}, "percent-encode"),
        ({"database": "missing"}, '"missing" does not exist'),
        ({"database": "postgres?sslmod=disable&"}, "check its parameters"),
    ],
    ids=["wrong password", "bad escape", "no such database", "unknown parameter"],
)
def test_a_wrong_url_is_explained_without_its_password(cluster, postgres, mistake, cause):
    url = postgres_url(postgres.port, **mistake)
    process = cluster.add_node().command("serve", POSTGRES_URL=url)
    error = process.expect_refusal()
    assert "POSTGRES_URL" in error
    assert cause in error
    assert PASSWORD not in process.output


@pytest.mark.parametrize(
    "url",
    [
        "postgresq://postern:{password}@127.0.0.1:{port}/postgres",
        "postern:{password}@127.0.0.1:{port}/postgres",
        "postgres://127.0.0.1:{password}/rest@127.0.0.1:{port}/postgres",
        "postgres://postern:start@127.0.0.1:{password}@127.0.0.1:{port}/postgres",
        "postgres://127.0.0.1:{password}/postgres",
    ],
    ids=["mistyped scheme", "no scheme", "slash in password", "at sign in password", "no host"],
)
def test_a_misread_url_does_not_give_its_password_away(cluster, postgres, url):
    """libpq takes part of each for something else, and its errors would quote that part."""
    # These defaults keep libpq, whatever it makes of the URL, on the test's own server.
    node = cluster.add_node(PGHOST="127.0.0.1", PGPORT=postgres.port)
    node.settings |= {"PGUSER": "postern", "PGPASSWORD": PASSWORD}
    url = url.format(password="hunter2", port=postgres.port)
    process = node.command("serve", POSTGRES_URL=url)
    assert "POSTGRES_URL" in process.expect_refusal()
    assert "hunter2" not in process.output


def test_a_plan_made_on_empty_tables_finds_a_duplicate_by_its_id(
    new_cluster, postgres, database, database_url
):
    """By any other index, each publish would read all that its tenant had published before."""
    count = 20
    cluster = new_cluster(POSTGRES_URL=database_url)
    (node,) = cluster.start(1)
    tenant = cluster.new_tenant()
    tenant.add_webhook()
    for number in range(count):
        tenant.publish(id=f"event-{number}")
    node.stop()  # A session reports its statistics as it ends.
    uses = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'events_by_id'"
    wait_until(lambda: int(postgres.sql(uses, database)[0]) >= count, "the index to be used")


def test_a_page_of_attempts_reads_no_more_than_it_shows_whatever_the_statistics(
    new_cluster, postgres, database, database_url
):
    cluster = new_cluster(POSTGRES_URL=database_url)
    (node,) = cluster.start(1)
    tenant = cluster.new_tenant()
    webhook = tenant.add_webhook()
    attempt = webhook.attempt_once(topic="common")
    postgres.sql(
        f"SET search_path = {cluster.schema}; ALTER TABLE attempts SET (autovacuum_enabled = off);"
        " INSERT INTO attempts SELECT -n, -n, lane, id || n, tenant_id, event_id || n,"
        " destination_id, destination_type, topic, time - n, latency_ms, number, succeeded, manual,"
        " code, cause, response_data FROM attempts, generate_series(1, 20000) n;"
        " ALTER TABLE events SET (autovacuum_enabled = off);"
        " INSERT INTO events SELECT -n, id || n, tenant_id, topic, time - n, accepted_at,"
        " deliver_at, eligible_for_retry, ordering_key, traceparent, matched_ids, skipped_ids,"
        " lanes, metadata, repeat('x', 1000) FROM events, generate_series(1, 20000) n",
        database,
    )
    filters = [
        {"topic": "common"},
        {"status": "success", "tenant_id": tenant.id},
        {"destination_id": webhook.id},
        {"event_id": attempt["event_id"]},
        {"event_id": attempt["event_id"], "tenant_id": tenant.id, "destination_id": webhook.id},
    ]
    for chosen in filters:
        assert node.api.models("/attempts", limit=10, **chosen)
    node.stop()

    def total(column):
        indexes = "pg_stat_user_indexes WHERE relname = 'attempts'"
        return int(postgres.sql(f"SELECT sum({column}) FROM {indexes}", database)[0])

    sessions = f"SELECT pid FROM pg_stat_activity WHERE datname = '{database}'"
    wait_until(lambda: not postgres.sql(sessions), "its sessions to report, as they end")
    assert total("idx_scan") >= len(filters) and total("idx_tup_read") < 1000
