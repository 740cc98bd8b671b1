"""What an import of an Outpost leaves out, holds in memory, and waits for."""

from contextlib import closing, suppress

import pytest
from support.client import ids
from support.outpost_data import LONG_AGO, OutpostData, start_import
from support.redis import Redis
from support.shims import fast_clock, sanitizer_runtimes
from support.usage import peak_memory_bytes
from support.waiting import wait_until

from limits.memory import MIB

pytestmark = pytest.mark.embedded


@pytest.fixture
def redis():
    with closing(Redis()) as redis:
        yield redis


@pytest.fixture
def old(shared_postgres, redis):
    return OutpostData(shared_postgres, shared_postgres.new_database(), [redis])


def test_what_has_an_id_over_512_bytes_is_left_out_and_reported(unstarted_server, old):
    for name in ["t" * 512, "t" * 513]:
        old.put_tenant(name)
    for name in ["e" * 512, "e" * 513]:
        old.attempt(old.event("t" * 512, name, ["hook"]), "hook", 1, 200, LONG_AGO)
    old.commit()
    run = start_import(unstarted_server, old)
    run.wait()
    assert "512 bytes" in run.output and "Left out: " in run.output

    unstarted_server.start()
    assert ids(unstarted_server.api.models("/tenants")) == ["t" * 512]
    assert ids(unstarted_server.api.models("/events")) == ["e" * 512]


@pytest.mark.thorough
def test_history_is_in_memory_a_page_at_a_time(unstarted_server, old, stored):
    count, peak = 400, 0
    old.put_tenant("acme")
    old.attempt(old.event("acme", "e", ["hook"]), "hook", 1, 200, LONG_AGO)
    old.commit()
    old.sql(
        "INSERT INTO events (id, tenant_id, topic, eligible_for_retry, time, data, metadata,"
        " matched_destination_ids) SELECT id || n, tenant_id, topic, true, time,"
        f""" '{{"a":"' || repeat('x', {MIB}) || '"}}', metadata, matched_destination_ids"""
        f" FROM events, generate_series(1, {count}) n"
    )
    run = start_import(unstarted_server, old)

    def has_ended():
        nonlocal peak
        with suppress(OSError, TypeError):  # It has just exited.
            peak = peak_memory_bytes(run)
        return not run.running

    wait_until(has_ended, "the import to end", timeout=600)
    run.expect_exit(0)
    assert stored.count("events") == count + 1
    assert sanitizer_runtimes() or 0 < peak < 200 * MIB


@pytest.mark.thorough
def test_an_import_gives_up_on_a_redis_that_hangs(unstarted_server, old, redis):
    unstarted_server.settings |= fast_clock(10)
    with redis.hung():
        assert "Redis" in start_import(unstarted_server, old).expect_refusal()
