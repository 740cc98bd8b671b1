"""Holding a transaction of the server's still, at a chosen point, in PostgreSQL."""

from contextlib import contextmanager

from support.tenant import unique
from support.waiting import wait_until


@contextmanager
def braked(store, moment):
    """`moment` is that of a trigger, such as "BEFORE DELETE ON events". Gives a function that waits
    until a transaction has stopped there. `store` is anything with sql()."""
    name = unique("brake")
    store.sql(f"""
        CREATE TABLE {name} AS SELECT;
        CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN WHILE EXISTS (SELECT FROM {name}) LOOP PERFORM pg_sleep(0.02); END LOOP;
             RETURN NULL; END';
        CREATE TRIGGER {name} {moment} EXECUTE FUNCTION {name}()
    """)
    holders = f"SELECT pid FROM pg_locks WHERE relation = '{name}'::regclass"
    try:
        yield lambda: wait_until(lambda: store.sql(holders), f"a transaction to stop {moment}")
    finally:
        store.sql(f"DELETE FROM {name}")


def wait_for_lock_wait(store):
    waiters = "SELECT pid FROM pg_locks WHERE NOT granted"
    wait_until(lambda: store.sql(waiters), "a transaction to wait for a lock")
