"""Thirty-day charts as the log grows tenfold, and what the roll-ups behind them cost to fill.

Rows are written straight into each store, and a real server then rolls them up.
"""

import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import usage
from cluster import PosternCluster
from plan import Bench
from processes import BenchError
from report import Result
from subjects import Postern
from tools import TENANTS, Sink

PERIOD = timedelta(days=30)
QUERIES = 41
CHARTED_TENANTS, CHARTED_DESTINATIONS = 10, 100  # Few, so that each has a long log.
# With how many such charts the log would fill.
CHARTS: dict[str, tuple[dict[str, str], int]] = {
    "a tenant": ({"filters[tenant_id]": "t1"}, CHARTED_TENANTS),
    "a destination": (
        {"filters[tenant_id]": "t1", "filters[destination_id]": "d1"},
        CHARTED_DESTINATIONS,
    ),
    "the server": ({}, 1),
}
MEASURES = ["count", "failed_count", "p50_latency", "p95_latency"]
EVENTS_PER_SECOND = 20_000
FILLING = "CPU µs per event to roll up"

# For each n. They have five topics; one in 23 fails, and latencies have a long tail.
TOPIC = "'topic.' || (n / {destinations} % 5)"
EVENT = (
    "{seq}, '', 't' || (n % {tenants}), " + TOPIC + ", {time}, {time}, 0, true, '', '',"
    """ '["d' || (n % {destinations}) || '"]', '[]', '[1]', '{{}}', '{payload}'"""
)
ATTEMPT = (
    "{seq}, n, 1, '', 't' || (n % {tenants}), '', 'd' || (n % {destinations}), 'webhook',"
    " " + TOPIC + ", {time}, 20 + n % 97 + 20000 / (4 + n % 1009), 1, n % 23 > 0, false,"
    " CASE WHEN n % 23 > 0 THEN '200' ELSE '500' END, '', ''"
)


class Log:
    """The history of a server, to be written while it is stopped."""

    def __init__(self, postern: Postern) -> None:
        self.postern = postern
        self.last_seq = 0

    def sql(self, statement: str) -> str:
        if isinstance(self.postern, PosternCluster):
            return self.postern.query(f"SET search_path = postern; {statement}").split("\n")[-1]
        with closing(sqlite3.connect(self.postern.data_dir / "postern.db")) as store, store:
            return "".join(str(row[0]) for row in store.execute(statement))

    def insert(self, table: str, count: int, row: str) -> None:
        numbers = f"generate_series(0::bigint, {count - 1}) n"
        if not isinstance(self.postern, PosternCluster):
            counting = f"SELECT 0 UNION ALL SELECT n + 1 FROM numbers LIMIT {count}"
            numbers = f"(WITH RECURSIVE numbers (n) AS ({counting}) SELECT n FROM numbers)"
        self.sql(f"INSERT INTO {table} SELECT {row} FROM {numbers}")

    def roll_up(self, added: int) -> float:
        """Starts the server. Returns the processor seconds of its part, and of PostgreSQL's."""
        self.last_seq += added
        if isinstance(self.postern, PosternCluster):
            self.sql(f"SELECT setval('history', {self.last_seq}); CHECKPOINT")
        before = self._services_seconds()
        self.postern.launch()
        while int(self.sql("SELECT watermark FROM rollup_progress")) < self.last_seq:
            self.postern.server.check_running()
            time.sleep(1)
        self.postern.settle()
        own = _thread_seconds(self.postern.server.pid, "rollups", "writer")
        return own + self._services_seconds() - before

    def _services_seconds(self) -> float:
        return usage.cpu_seconds(set(self.postern.all_pids()) - set(self.postern.server_pids()))


def _thread_seconds(pid: int, *names: str) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir()
    named = (thread for thread in threads if (thread / "comm").read_text().strip() in names)
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in named) / 1e9


@contextmanager
def _empty_log(bench: Bench, kind: type[Postern]) -> Iterator[Log]:
    with Sink(bench.build, 1) as sink, bench.started(kind, sink, range(0)) as postern:
        postern.shut_down()
        log = Log(postern)
        if kind is PosternCluster:
            # Most of the time would go on indexes that metrics never read, and on WAL.
            for key in ("id", "event", "destination"):
                log.sql(f"DROP INDEX IF EXISTS attempts_by_{key}")
            for table in ("events", "attempts"):
                log.sql(f"ALTER TABLE {table} SET UNLOGGED, SET (autovacuum_enabled = false)")
        yield log


def _micros(moment: datetime) -> int:
    return int(moment.timestamp() * 1e6)


def _add_attempts(log: Log, count: int, until: datetime) -> None:
    step = PERIOD // timedelta(microseconds=count)
    row = ATTEMPT.format(
        seq=f"{log.last_seq + 1} + n",
        time=f"{_micros(until - PERIOD) + 1} + n * {step}",
        tenants=CHARTED_TENANTS,
        destinations=CHARTED_DESTINATIONS,
    )
    log.insert("attempts", count, row)
    log.roll_up(count)


def _chart(postern: Postern, filters: dict[str, str], until: datetime) -> tuple[float, int]:
    """Returns its median time in milliseconds, and how many attempts it shows."""
    times = {"time[start]": (until - PERIOD).isoformat(), "time[end]": until.isoformat()}
    query = urlencode(times | filters | {"granularity": "1d", "measures[]": MEASURES}, doseq=True)
    took = []
    for _ in range(QUERIES):
        started = time.perf_counter()
        rows = postern.call("GET", f"/metrics/attempts?{query}")["data"]
        took.append(1000 * (time.perf_counter() - started))
    return statistics.median(took), sum(row["metrics"]["count"] for row in rows)


def _time_charts(postern: Postern, attempts: int, until: datetime) -> dict[str, float]:
    midnight = until.replace(hour=0, minute=0, second=0, microsecond=0) + timedelta(days=1)
    figures = {}
    for name, (filters, shares) in CHARTS.items():
        figures[f"ms for {name}, whole days"], _ = _chart(postern, filters, midnight)
        figures[f"ms for {name}, any edges"], shown = _chart(postern, filters, until)
        if shown != attempts // shares:
            raise BenchError(f"the chart for {name} shows {shown} of {attempts} attempts")
    return figures


def _measure_charts(bench: Bench, kind: type[Postern], result: Result) -> None:
    until, most = datetime.now(UTC), bench.plan.charted_attempts
    figures = []
    with _empty_log(bench, kind) as log:
        for attempts in (most // 10, most):
            _add_attempts(log, attempts - log.last_seq, until)
            figures.append(_time_charts(log.postern, attempts, until))
            result.record(f"{kind.name}, {attempts:,}", figures[-1])
            log.postern.shut_down()
    for name, before in figures[0].items():
        result.at_most(f"{name}, on {kind.name}, ratio", figures[1][name] / before, 2)


def _measure_filling(bench: Bench, kind: type[Postern]) -> float:
    events, step = bench.plan.charted_attempts // 20, 1_000_000 // EVENTS_PER_SECOND
    shape = {
        "time": f"{_micros(datetime.now(UTC)) - events * step} + n * {step}",
        "tenants": TENANTS,
        "destinations": TENANTS,
        "payload": "x" * 1000,
    }
    with _empty_log(bench, kind) as log:
        log.insert("events", events, EVENT.format(seq="2 * n + 1", **shape))
        log.insert("attempts", events, ATTEMPT.format(seq="2 * n + 2", **shape))
        # PostgreSQL's first reader of a page writes it again, unless it is new, as in real use.
        log.sql("SELECT count(topic) FROM events UNION ALL SELECT count(topic) FROM attempts")
        return 1e6 * log.roll_up(2 * events) / events


def metrics(bench: Bench, result: Result) -> None:
    result.description = "30-day charts at two sizes of the log; rolling up 1,000 destinations"
    for kind in (Postern, PosternCluster):
        if kind in bench.programs:
            _measure_charts(bench, kind, result)
            result.record(kind.name, {FILLING: _measure_filling(bench, kind)})
