"""One node on PostgreSQL and Redis, beside Outpost on the same servers."""

import subprocess
import time

import services
import usage
from network import free_port
from plan import HOUR_MS, Bench
from processes import BenchError, find_program
from report import Result
from subjects import Outpost, Postern
from tools import TENANTS, Sink
from trial import RATE, Trial

FIRST_ATTEMPTS_PER_SECOND = 4000  # Fewer than any machine that can run this makes.


class PosternCluster(Postern):
    name = "postern on postgres"

    def start(self, sink: Sink, tenants: range, **settings: object) -> None:
        self._shared: dict[str, object] = {}
        counting = "--shared_preload_libraries=pg_stat_statements"
        for starting in (services.postgres(self._scratch, counting), services.redis(self._scratch)):
            service = self._cleanup.enter_context(starting)
            self._services += service.processes
            self._shared |= service.settings
        self.query("CREATE EXTENSION pg_stat_statements")
        super().start(sink, tenants, **settings)

    def launch(self, **settings: object) -> None:
        super().launch(**self._shared | settings)

    def query(self, sql: str) -> str:
        return _output(find_program("psql"), "-XAtc", sql, self._shared["POSTGRES_URL"])

    def costs(self) -> dict[str, float]:
        """Running totals. Redis counts the commands that scripts make too."""
        stats = _output("redis-cli", "-p", self._shared["REDIS_PORT"], "INFO", "commandstats")
        commands = [line.split("calls=")[1].split(",")[0] for line in stats.splitlines()[1:]]
        return {
            "SQL statements": int(self.query("SELECT sum(calls) FROM pg_stat_statements")),
            "Redis commands": sum(map(int, commands)),
            "node's CPU µs": 1e6 * usage.cpu_seconds(self.server_pids()),
            "stored bytes": int(self.query("SELECT pg_database_size(current_database())")),
            "WAL bytes": int(self.query("SELECT pg_current_wal_lsn() - '0/0'")),
        }

    def costs_since(self, before: dict[str, float], events: int) -> dict[str, float]:
        return {
            f"{name} per event": (total - before[name]) / events
            for name, total in self.costs().items()
        }


def _output(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        raise BenchError(done.stderr)
    return done.stdout.strip()


def _first_attempts(bench: Bench) -> dict[str, float]:
    with (
        Sink(bench.build, bench.plan.hosts) as sink,
        bench.started(PosternCluster, sink, range(TENANTS)) as postern,
    ):
        trial = Trial(bench.build, postern)
        trial.deliver(sink, bench.load(bench.plan.warm_up_ms))
        before = postern.costs()
        run = trial.deliver(sink, bench.load(bench.plan.throughput_ms))
        costs: dict[str, float] = postern.costs_since(before, run.received.events)
        return run.figures() | costs


def cluster(bench: Bench, result: Result) -> None:
    result.description = "the throughput scenario, with one node on PostgreSQL and Redis"
    for kind in bench.turns(PosternCluster, Outpost):
        if kind is PosternCluster:
            result.record(kind.name, _first_attempts(bench))
        else:
            run = bench.measure(kind, bench.load(bench.plan.throughput_ms))
            result.record(kind.name, run.figures())
    if rate := result.median(RATE, PosternCluster.name):
        bench.top_rates[PosternCluster] = rate
    ratio = result.compare(RATE, PosternCluster.name, Outpost.name)
    result.at_least("rate, ratio to Outpost", ratio, 8)


def _fail_then_drain(bench: Bench) -> dict[str, float]:
    """Each first attempt is refused. The node then stays down until every retry is due."""
    count, port = bench.plan.retries, free_port()
    delay = 5 + count // FIRST_ATTEMPTS_PER_SECOND
    with (
        Sink(bench.build, bench.plan.hosts, port=port) as absent,
        bench.started(PosternCluster, absent, range(TENANTS), RETRY_SCHEDULE=delay) as postern,
    ):
        absent.close()
        trial = Trial(bench.build, postern)
        deadline = time.monotonic() + delay
        published = trial.publish(bench.load(HOUR_MS, count=count))
        while int(postern.query("SELECT count(*) FROM postern.attempts")) < published.accepted:
            time.sleep(0.5)
            if time.monotonic() > deadline:
                raise BenchError("retries fell due before all the first attempts had failed")
        postern.shut_down()
        last_due = int(postern.query("SELECT max(due) FROM postern.waiting")) / 1e6
        time.sleep(max(last_due - time.time(), 0))

        with Sink(bench.build, bench.plan.hosts, port=port) as sink:
            before = postern.costs()
            started_at = time.monotonic()
            postern.launch()
            received = trial.receive(sink, published.accepted)
            costs: dict[str, float] = postern.costs_since(before, received.events)
            return costs | {
                "drained retries/s": received.events / (received.last_at - started_at),
                "duplicates": received.duplicates,
            }


def retries(bench: Bench, result: Result) -> None:
    result.description = f"{bench.plan.retries:,} retries due at once, on PostgreSQL and Redis"
    ratio = "drain rate, ratio to first attempts"
    for kind in bench.turns(PosternCluster, runs=bench.plan.backlog_runs):
        first_rate = bench.top_rate(kind)
        figures = _fail_then_drain(bench)
        result.record(kind.name, figures | {ratio: figures["drained retries/s"] / first_rate})
    result.at_least(ratio, result.median(ratio, PosternCluster.name), 0.5)
