"""`postern doctor`, on PostgreSQL and Redis."""

import pytest
from support.doctor import Checkup
from support.postgres import postgres_url
from support.shims import Clock

pytestmark = pytest.mark.redis


def test_it_passes_before_the_first_start_and_writes_nothing(cluster, redis):
    checkup = Checkup(cluster.add_node())
    checkup.expect("ok", "PostgreSQL", "first start").expect("ok", "Redis").expect("ok", "clock")
    checkup.expect("warn", "PostgreSQL", "fsync off")
    assert not cluster.count(f"pg_namespace WHERE nspname = '{cluster.schema}'")
    assert redis.key_names() == []


def test_it_finds_a_wrong_secret_a_wrong_clock_and_eviction(cluster, redis, tmp_path):
    (node,) = cluster.start(1)
    clock = Clock(tmp_path)
    clock.set_off_by(3600)
    redis.call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
    checkup = Checkup(node, **clock.settings).expect("ok", "secrets", "opens")
    checkup.expect("warn", "clock", "3(599|600) s ahead of PostgreSQL")
    checkup.expect("warn", "clock", "3(599|600) s ahead of Redis")
    checkup.expect("warn", "Redis", "noeviction")
    wrong = Checkup(node, AES_ENCRYPTION_SECRET="wrong")
    wrong.expect("FAIL", "PostgreSQL", "not AES_ENCRYPTION_SECRET")


def test_it_goes_on_past_a_service_that_fails(cluster, postgres, redis):
    role = f"{cluster.schema}_guest"
    postgres.sql(f"CREATE ROLE {role} LOGIN PASSWORD 'guest'")
    url = postgres_url(postgres.port, user=role, password="guest")
    with redis.stopped():
        checkup = Checkup(cluster.add_node(), POSTGRES_URL=url)
    checkup.expect("FAIL", "PostgreSQL", "grant it CREATE").expect("FAIL", "Redis", "REDIS_HOST")
