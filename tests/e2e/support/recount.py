"""History put straight into a store, and what the metrics API should say of it."""

import json
import statistics
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
LENGTHS = {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY, "w": 7 * DAY}
DIMENSIONS = {"events": ["tenant_id", "topic", "destination_id"]}
DIMENSIONS["attempts"] = [
    *DIMENSIONS["events"],
    *("destination_type", "status", "code", "manual", "attempt_number"),
]
ROWS_PER_STATEMENT = 180  # Each must fit in an argument of psql.


def micros(moment):
    return (moment - EPOCH) // timedelta(microseconds=1)


def now():
    return micros(datetime.now(UTC))


def rfc3339(time):
    return (EPOCH + timedelta(microseconds=time)).isoformat().replace("+00:00", "Z")


def as_text(value):
    return value if isinstance(value, str) else json.dumps(value)


def bucket_edges(granularity, start, end):
    if not granularity:
        return [start, end]
    count, unit = int(granularity[:-1]), granularity[-1]
    if unit == "M":
        first = EPOCH + timedelta(microseconds=start)
        origin = ((first.year - 1970) * 12 + first.month - 1) // count * count

        def edge(n):
            year, month = divmod(origin + n * count, 12)
            return micros(datetime(1970 + year, month + 1, 1, tzinfo=UTC))
    else:
        step = count * LENGTHS[unit]
        origin = start - (start - (3 * DAY if unit == "w" else 0)) % step

        def edge(n):
            return origin + n * step

    edges = [edge(0)]
    while edges[-1] < end:
        edges.append(edge(len(edges)))
    return edges


def percentile(values, percent):
    exact = statistics.quantiles(
        values * 2 if len(values) == 1 else values, n=100, method="inclusive"
    )
    return pytest.approx(exact[percent - 1], rel=0.02)


def measures_of(kind, rows, seconds):
    count = len(rows)
    measures = {"count": count, "rate": pytest.approx(count / seconds)}
    if kind == "events":
        return measures
    failed = sum(row["status"] == "failed" for row in rows)
    numbers = [row["attempt_number"] for row in rows]
    latencies = [row["latency_ms"] for row in rows if row["latency_ms"] >= 0]
    return measures | {
        "successful_count": count - failed,
        "failed_count": failed,
        "successful_rate": pytest.approx((count - failed) / seconds),
        "failed_rate": pytest.approx(failed / seconds),
        "error_rate": pytest.approx(failed / count) if count else 0,
        "first_attempt_count": sum(r["attempt_number"] == 1 and not r["manual"] for r in rows),
        "retry_count": sum(number > 1 for number in numbers),
        "manual_retry_count": sum(row["manual"] for row in rows),
        "avg_attempt_number": pytest.approx(sum(numbers) / count) if count else 0,
        "avg_latency": pytest.approx(sum(latencies) / len(latencies)) if latencies else None,
        **{f"p{p}_latency": percentile(latencies, p) if latencies else None for p in (50, 95, 99)},
    }


def ask(api, kind, start, end, granularity=None, dimensions=(), measures=("count",), **filters):
    query = {"time[start]": rfc3339(start), "time[end]": rfc3339(end)}
    query |= {"granularity": granularity} if granularity else {}
    query |= {"measures[]": list(measures), "dimensions[]": list(dimensions)}
    query |= {f"filters[{name}]": [as_text(v) for v in values] for name, values in filters.items()}
    return api.get(f"/metrics/{kind}", **query)


class History:
    """Rows are dicts with a `time`, and the API's names for their dimensions."""

    def __init__(self):
        self.rows = {"events": [], "attempts": []}

    def add(self, events):
        """As random_event() gives them."""
        for event, attempts in events:
            self.rows["events"].append(event)
            self.rows["attempts"] += attempts

    def add_logged(self, events, attempts):
        """As the API lists them."""
        by_id = {event["id"]: event for event in events}
        for event in events:
            self._add("events", event | {"matched": event["matched_destination_ids"]})
        for attempt in attempts:
            topic = by_id[attempt["event_id"]]["topic"]
            self._add("attempts", attempt | {"topic": topic, "destination_type": "webhook"})

    def _add(self, kind, model):
        self.rows[kind].append(model | {"time": micros(datetime.fromisoformat(model["time"]))})

    def drop(self, tenant_id):
        for rows in self.rows.values():
            rows[:] = [row for row in rows if row["tenant_id"] != tenant_id]

    def _selected(self, kind, dimensions, filters):
        for row in self.rows[kind]:
            views = [row]
            if kind == "events" and "destination_id" in (*dimensions, *filters):
                views = [row | {"destination_id": each} for each in row["matched"]]
            views = [v for v in views if all(v[name] in filters[name] for name in filters)]
            if row["tenant_id"]:
                yield from views if "destination_id" in dimensions else views[:1]

    def recount(self, kind, start, end, granularity=None, dimensions=(), **filters):
        series = defaultdict(list, {(): []} if granularity and not dimensions else {})
        for row in self._selected(kind, dimensions, filters):
            if start <= row["time"] < end:
                series[tuple(row[name] for name in dimensions)].append(row)
        buckets = list(pairwise(bucket_edges(granularity, start, end)))
        return [
            ({"time_bucket": rfc3339(first)} if granularity else {})
            | {
                "dimensions": dict(zip(dimensions, values, strict=True)),
                "metrics": measures_of(
                    kind,
                    [row for row in series[values] if first <= row["time"] < until],
                    (until - first) / SECOND,
                ),
            }
            for values in sorted(series, key=lambda values: [as_text(v) for v in values])
            for first, until in buckets
        ]

    def check(self, api, kind, *arguments, **filters):
        """Asks for every measure. Returns how many rows were counted."""
        expected = self.recount(kind, *arguments, **filters)
        reply = ask(api, kind, *arguments, measures=measures_of(kind, [], 1), **filters).expect(200)
        assert reply["data"] == expected, (kind, arguments, filters)
        return sum(row["metrics"]["count"] for row in expected)


def random_event(random, time, tenant_id=None):
    """With its attempts, which come soon after it."""
    if tenant_id is None:
        tenant_id = random.choice(["acme", "acme", "zenith", "café", ""])
    event = {
        "time": time,
        "tenant_id": tenant_id,
        "topic": random.choice(["user.created", "user.deleted", "order", ""]),
        "matched": random.sample(["hook", "queue", f"{tenant_id}-own"], random.randrange(4)),
    }
    attempts = []
    for destination_id in event["matched"]:
        code = random.choice(["200", "200", "500", "timeout"])
        attempts.append(
            event
            | {
                "time": time + random.choice([0, random.randrange(3 * SECOND)]),
                "destination_id": destination_id,
                "destination_type": "rabbitmq" if destination_id == "queue" else "webhook",
                "code": code,
                "status": "success" if code == "200" else "failed",
                "manual": random.random() < 0.2,
                "attempt_number": random.choice([1, 1, 1, 2, 11]),
                "latency_ms": int(random.lognormvariate(4, 2)) - 1,  # -1 is not known.
            }
        )
    return event, attempts


def insert_statements(events, first_seq, accepted_at):
    """For events as random_event() gives them. Returns the statements, and the last seq."""
    values = {"events": [], "attempts": []}
    seq = first_seq - 1
    for e, attempts in events:
        seq = event_seq = seq + 1
        values["events"].append(
            f"({seq}, 'e{seq}', '{e['tenant_id']}', '{e['topic']}', {e['time']}, {accepted_at}, 0,"
            f" true, '', '', '{json.dumps(e['matched'], ensure_ascii=False)}', '[]', '[]', '{{}}',"
            " '{}')"
        )
        for a in attempts:
            seq += 1
            values["attempts"].append(
                f"({seq}, {event_seq}, 1000, 'a{seq}', '{a['tenant_id']}', 'e{event_seq}',"
                f" '{a['destination_id']}', '{a['destination_type']}', '{a['topic']}', {a['time']},"
                f" {a['latency_ms']}, {a['attempt_number']}, {a['status'] == 'success'},"
                f" {a['manual']}, '{a['code']}', '', '')"
            )
    return [
        f"INSERT INTO {table} VALUES {', '.join(rows[at : at + ROWS_PER_STATEMENT])}"
        for table, rows in values.items()
        for at in range(0, len(rows), ROWS_PER_STATEMENT)
    ], seq


def last_seq(stored):
    return int(
        stored.sql(
            "SELECT coalesce(max(seq), 0) FROM (SELECT seq FROM events UNION ALL SELECT seq"
            " FROM attempts) found"
        )[0]
    )


def watermark(stored):
    return int(stored.sql("SELECT watermark FROM rollup_progress")[0])


def seed(stored, history, events, accepted_at=None, gap=0):
    """The server must be stopped."""
    first = max(last_seq(stored), watermark(stored)) + gap + 1
    statements, last = insert_statements(events, first, accepted_at or now())
    for statement in statements:
        stored.sql(statement)
    if stored.is_shared:
        stored.sql(f"SELECT setval('history', {last})")
    history.add(events)
