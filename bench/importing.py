"""Importing an Outpost's history, which is written here in its formats, into each store."""

import json
import re
import subprocess
import time
from pathlib import Path

import services
import usage
from plan import Bench
from processes import BenchError, Process, find_program, fresh_folder
from report import Result

TENANTS = 1000
PAYLOAD_BYTES = 1000
SECRET = "bench"
# {"secret":"bench"}, as Outpost encrypts it with that secret.
CREDENTIALS = bytes.fromhex(
    "000000000000000000000000e5696b0192dc3f964ef18c29d1e4fef92fb9dd7b357a58156971ed46c3f30472eb67"
)
ROWS_PER_SECOND = "history rows/s"

# Fifty events a second, of which one in ten needs a second attempt.
HISTORY = """
INSERT INTO events SELECT md5(n::text)::uuid, 't' || n % {tenants},
    to_timestamp(1.7e9 + n / 50.0), 'user.created', true,
    json_build_object('n', n, 'text', repeat(md5(n::text), {payload_bytes} / 32)),
    '{{"source": "bench"}}', ARRAY['d' || n % {tenants}]
FROM generate_series(1, {events}) n;
INSERT INTO attempts SELECT gen_random_uuid(), id, tenant_id, matched_destination_ids[1],
    'webhook', topic, CASE WHEN number = needed THEN 'success' ELSE 'failed' END,
    time + (number - 1) * interval '30 s', number, false, '200', '{{"status":200,"body":"ok"}}',
    time, true, data, metadata
FROM events, LATERAL (SELECT 1 + (hashtext(id) % 10 = 0)::int AS needed) plan,
    generate_series(1, needed) number ORDER BY 8;
VACUUM ANALYZE;
CHECKPOINT;
SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM attempts);
"""


def _run(command: list[object], text: bytes) -> str:
    done = subprocess.run([str(word) for word in command], input=text, capture_output=True)
    if done.returncode:
        raise BenchError(done.stderr.decode())
    return done.stdout.decode().strip()


def _psql(url: object, script: str) -> str:
    return _run([find_program("psql"), "-XAtq", "-v", "ON_ERROR_STOP=1", url], script.encode())


def _hash(key: str, **fields: str | bytes) -> bytes:
    words = ["HSET", key, *(word for pair in fields.items() for word in pair)]
    parts = [word.encode() if isinstance(word, str) else word for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


def _tenant(number: int) -> bytes:
    stem, name = f"tenant:{{t{number}}}", f"d{number}"
    config = json.dumps({"url": "http://127.0.0.1/"})
    return (
        _hash(f"{stem}:tenant", id=f"t{number}", created_at="0")
        + _hash(f"{stem}:destinations", **{name: json.dumps({"topics": ["*"]})})
        + _hash(
            f"{stem}:destination:{name}",
            id=name,
            type="webhook",
            config=config,
            credentials=CREDENTIALS,
            created_at="0",
        )
    )


def _import(bench: Bench, folder: Path, settings: dict[str, object]) -> tuple[float, float]:
    """Returns the seconds that the whole command took, and its peak memory."""
    command = [bench.build / "postern", "import", "outpost", "--from", "outpost.env"]
    started, peaks = time.monotonic(), [0.0]
    with Process(command, folder, settings) as process:

        def has_ended() -> bool:
            peaks.append(usage.peak_resident_mb([process.pid]))
            return not peaks[-1]

        while not has_ended():
            time.sleep(0.02)
        process.finish()
    return time.monotonic() - started, max(peaks)


def _measure(
    bench: Bench, source: dict[str, object], target: dict[str, object], rows: int
) -> dict[str, float]:
    secrets = dict.fromkeys(["API_KEY", "API_JWT_SECRET", "AES_ENCRYPTION_SECRET"], SECRET)
    settings = target | secrets | {"DESTINATIONS_PRIVATE_ADDRESS_ALLOWLIST": "127.0.0.1"}
    with fresh_folder(bench.scratch, "import") as folder:
        (folder / "outpost.env").write_text("".join(f"{n}={v}\n" for n, v in source.items()))
        seconds, peak_mb = _import(bench, folder, settings)
        again, _ = _import(bench, folder, settings)
        added = re.findall(r"in Outpost, (\d+) added", (folder / "postern.log").read_text())
    if sum(map(int, added)) != rows:
        raise BenchError(f"of {rows} rows, two runs added {added}")
    return {ROWS_PER_SECOND: rows / seconds, "peak MB": peak_mb, "seconds to run again": again}


def importing(bench: Bench, result: Result) -> None:
    events = bench.plan.imported_events
    result.description = f"{events:,} events of 1 KB with their attempts, of {TENANTS:,} tenants"
    with services.postgres(bench.scratch) as postgres, services.redis(bench.scratch) as redis:
        url = postgres.settings["POSTGRES_URL"]
        source = postgres.settings | redis.settings | {"AES_ENCRYPTION_SECRET": SECRET}
        tenants = b"".join(map(_tenant, range(TENANTS)))
        _run(["redis-cli", "-p", redis.settings["REDIS_PORT"], "--pipe"], tenants)
        script = Path(__file__).with_name("outpost_log.sql").read_text()
        script += HISTORY.format(tenants=TENANTS, payload_bytes=PAYLOAD_BYTES, events=events)
        rows = int(_psql(url, script))

        targets = {"into embedded": {}, "into the same postgres": postgres.settings}
        for _ in range(bench.plan.backlog_runs):
            for name, target in targets.items():
                result.record(name, _measure(bench, source, target, rows))
            _psql(url, "DROP SCHEMA postern CASCADE")
    for name in targets:
        result.at_least(f"rows/s {name}", result.median(ROWS_PER_SECOND, name), 20_000)
