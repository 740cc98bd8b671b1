"""Every list query and filter of events and attempts, and how long each takes on a given log."""

import json
import statistics
import time
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from http import HTTPStatus

from caller import API, Caller
from processes import BenchError
from subjects import Postern
from tools import TENANTS, Sink, tenant_id

TIME_LIMIT_MS = 10_000
SAMPLES = 41
SECONDS_EACH = 0.5  # A query is tried on further samples for this long.
RARE_TENANT, RARE_TOPIC = tenant_id(TENANTS), "order.refunded"
INSTANT = "%Y-%m-%dT%H:%M:%S.%fZ"
DESTINATION = "/tenants/{tenant}/destinations/{destination}"

Sample = dict[str, str]  # The values that fill in a query's path.


@dataclass(frozen=True)
class Query:
    path: str
    finds: bool | None = True  # The answer must have rows, or must have none, or may do either.


def _for_both_logs(queries: dict[str, Query]) -> dict[str, Query]:
    """Takes query strings, in which {log_cursor} stands for that log's own cursor."""
    return {
        f"{log} {name}": replace(query, path=f"/{log}?{query.path}".replace("{log", "{" + log))
        for log in ("events", "attempts")
        for name, query in queries.items()
    }


# By tenant, destination, id or time, so a longer log should hardly slow them.
KEYED = _for_both_logs(
    {
        "newest": Query(""),
        "oldest": Query("dir=asc"),
        "by tenant": Query("tenant_id={tenant}"),
        "by three tenants": Query(f"tenant_id={{tenant}}&tenant_id={RARE_TENANT}&tenant_id=absent"),
        "by rare tenant": Query(f"tenant_id={RARE_TENANT}"),
        "by absent tenant": Query("tenant_id=absent", finds=False),
        "by destination": Query("destination_id={destination}"),
        "by absent destination": Query("destination_id=absent", finds=False),
        "by time": Query("time[gte]={start}&time[lte]={time}"),
        "by absent time": Query("time[gte]=2000-01-01&time[lt]=2000-01-02", finds=False),
        "by tenant and time": Query("tenant_id={tenant}&time[lte]={time}"),
        "deep page": Query("next={log_cursor}"),
        "deep page, backwards": Query("prev={log_cursor}"),
        "deep page of a tenant": Query("tenant_id={tenant}&next={log_cursor}", finds=None),
    }
) | {
    "one event": Query("/events/{event}"),
    "one event's deliveries": Query("/events/{event}/deliveries"),
    "events by id": Query("/events?id={event}"),
    "events by absent id": Query("/events?id=absent", finds=False),
    "events of a tenant, with deliveries": Query("/events?tenant_id={tenant}&include=deliveries"),
    "one attempt": Query("/attempts/{attempt}"),
    "attempts by event": Query("/attempts?event_id={event}"),
    "attempts by absent event": Query("/attempts?event_id=absent", finds=False),
    "attempts of a destination, with everything": Query(
        f"{DESTINATION}/attempts?include=response_data&include=event.data&include=destination"
    ),
    "pending deliveries": Query(f"{DESTINATION}/deliveries", finds=False),
}
# These may have to read the whole log, or a tenant's. The server gives up at its time limit.
SCANNING = _for_both_logs(
    {
        "by common topic": Query("topic=order.paid"),
        "by rare topic": Query(f"topic={RARE_TOPIC}"),
        "by absent topic": Query("topic=absent", finds=False),
        "by tenant and absent topic": Query("tenant_id={tenant}&topic=absent", finds=False),
    }
) | {
    "attempts by common status": Query("/attempts?status=success"),
    "attempts by rare status": Query("/attempts?status=failed"),
    "attempts by tenant and absent status": Query(
        "/attempts?tenant_id={tenant}&status=failed", finds=False
    ),
    "attempts by common type": Query("/attempts?destination_type=webhook"),
    "attempts by absent type": Query("/attempts?destination_type=kafka", finds=False),
    "failed deliveries": Query(f"{DESTINATION}/deliveries?state=failed", finds=False),
}


@dataclass(frozen=True)
class Timing:
    median_ms: float
    worst_ms: float
    gave_up: bool


def plant_rare_values(postern: Postern, failing: Sink) -> None:
    """One event with a tenant, a topic and a status of its own. As the oldest it is found last."""
    postern.add_tenants(failing, range(TENANTS, TENANTS + 1))
    event = {"tenant_id": RARE_TENANT, "topic": RARE_TOPIC, "eligible_for_retry": False, "data": {}}
    postern.call("POST", "/publish", event)
    postern.server.wait_until(lambda: bool(postern.call("GET", "/attempts")["models"]))


def take_samples(postern: Postern) -> list[Sample]:
    """From all through the log, so that no query finds the last one's pages at hand."""
    ends = (postern.call("GET", f"/attempts?limit=2&dir={way}") for way in ("asc", "desc"))
    first, last = (page["models"][1]["time"] for page in ends)  # Not the rare one.
    start, end = datetime.fromisoformat(first), datetime.fromisoformat(last)
    samples = []
    for n in range(SAMPLES):
        moment = start + (end - start) * (n + 1) / (SAMPLES + 1)
        until = f"limit=1&time[lte]={moment:{INSTANT}}"
        events, attempts = (
            postern.call("GET", f"/{log}?{until}") for log in ("events", "attempts")
        )
        (attempt,) = attempts["models"]
        samples.append(
            {
                "tenant": attempt["tenant_id"],
                "destination": attempt["destination_id"],
                "event": attempt["event_id"],
                "attempt": attempt["id"],
                "time": attempt["time"],
                "start": f"{start - timedelta(seconds=1):{INSTANT}}",
                "events_cursor": events["pagination"]["next"],
                "attempts_cursor": attempts["pagination"]["next"],
            }
        )
    return samples


def ask(caller: Caller, query: Query, sample: Sample) -> tuple[float, bool]:
    """Checks the answer. Returns its milliseconds, and whether the server gave up."""
    path = API + query.path.format_map(sample)
    started = time.perf_counter()
    caller.send("GET", path)
    status, body = caller.read()
    took_ms = 1000 * (time.perf_counter() - started)

    if status == HTTPStatus.BAD_REQUEST and took_ms > 0.9 * TIME_LIMIT_MS:
        return took_ms, True
    answer = json.loads(body)
    rows = answer.get("models", answer) if isinstance(answer, dict) else answer
    if status != HTTPStatus.OK or query.finds not in (None, bool(rows)):
        raise BenchError(f"GET {path} was answered with {status} {body[:200]!r}")
    return took_ms, False


def time_query(postern: Postern, query: Query, samples: list[Sample]) -> Timing:
    answers = []
    deadline = time.monotonic() + SECONDS_EACH
    with postern.connect() as caller:
        for sample in samples:
            answers.append(ask(caller, query, sample))
            if time.monotonic() > deadline:
                break
    times, gave_up = zip(*answers, strict=True)
    return Timing(statistics.median(times), max(times), any(gave_up))
