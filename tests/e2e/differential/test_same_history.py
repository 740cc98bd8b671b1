"""Reading back events, attempts and metrics."""

import itertools
from urllib.parse import urlencode

import pytest
from support.differences import ABSENT, Differs, other_status
from support.times import from_now
from support.twins import DESTINATIONS

pytestmark = pytest.mark.outpost

LISTS = ["/events", "/attempts", f"{DESTINATIONS}/good/attempts"]


@pytest.fixture
def both(both):
    """Five events of two tenants, a day apart, attempted in the same order on each side."""
    both.put("/tenants/other")
    both.add_webhook("good", topics=["a"], metadata={"note": "kept"})
    both.add_webhook("bad", 500, topics=["b"])
    both.add_webhook("theirs", tenant="/tenants/other")
    for day, (tenant, topic) in enumerate([*(("acme", t) for t in "abab"), ("other", "a")], 1):
        fields = {"tenant_id": tenant, "topic": topic, "time": f"2020-01-0{day}T12:00:00.25Z"}
        metadata = {"day": str(day)} if topic == "a" else None
        both.publish(id=f"e{day}", eligible_for_retry=False, metadata=metadata, **fields)
        both.wait_for_attempts(day)
    both.post("/retry", {"event_id": "e2", "destination_id": "bad"})
    both.wait_for_attempts(6)
    return both


def test_filters_of_the_lists(both):
    queries = ["", "dir=asc", "order_by=time", "tenant_id=acme", "tenant_id=acme&tenant_id=other"]
    queries += ["topic=a", "topic[]=a&topic[]=b", "topic[1]=a&topic[0]=x", "topic=a,b", "topic="]
    queries += ["id=e1&id=e5", "event_id=e2", "destination_id=bad", "destination_type=kafka"]
    queries += ["status=failed", "status=success", "status=maybe", "unknown=1"]
    queries += [f"time[{op}]=2020-01-02T12:00:00.25Z" for op in ["gt", "gte", "lt", "lte"]]
    queries += ["time[gte]=2020-01-02&time[lt]=2020-01-04", "time[gt]=2020-01-02T14:00:00%2B02:00"]
    queries += ["dir=up", "order_by=id", "time[gte]=soon", "time[any]=2020-01-01", "next=a&prev=b"]
    queries += ["next=!", "prev=abc"]
    for path, query, token in itertools.product(LISTS, queries, [None, both.token()]):
        both.get(f"{path}?{query}", token=token)
    for path in LISTS:
        both.get(path, tenant_id="other", token=both.token())
        for limit in [0, 1001, "x"]:
            both.get(path, other_status("A bad `limit`", 200, 400), limit=limit)


def test_paging(both):
    def walk(path, turns, *expected, **query):
        page = both.get(path, **query)
        for towards in turns:
            cursor = both.pick(page, "pagination", towards)
            page = both.get(path, *expected, **query, **{towards: cursor})

    for direction in ["asc", "desc"]:
        walk("/events", ["next", "next", "prev", "prev"], limit=2, dir=direction)
    walk("/attempts", ["next", "next"], limit=2)

    theirs = both.get("/events", limit=2)[0]["body"]["pagination"]["next"]
    both.get("/events", other_status("Cursors", 200, 400), next=theirs)
    both.publish(id="e0", topic="a", time="2019-12-31T12:00:00.000001Z")
    both.wait_for_attempts(7)
    repeated = (
        Differs("Cursors", "id", "e0", "e1"),
        Differs("Cursors", "time|metadata|eligible_for_retry"),
    )
    walk("/events", ["next"], *repeated, limit=1, dir="asc")


def test_one_event_or_attempt(both):
    attempt = both.pick(both.get("/attempts", event_id="e1"), "models", 0, "id")
    paths = ["/events/e1", "/events/e2", "/events/e5", "/events/missing", "/attempts/missing"]
    paths += [
        f"{start}/attempts/{attempt}"
        for start in ["", f"{DESTINATIONS}/good", f"{DESTINATIONS}/bad"]
    ]
    for path, token in itertools.product(paths, [None, both.token(), both.token("/tenants/other")]):
        both.get(path, token=token)
        both.get(path, token=token, tenant_id="other")
    for path in [f"/attempts/{attempt}", *LISTS[1:]]:
        for include in ["response_data", "event", "event.data", "other", ["event", "event.data"]]:
            both.get(path, include=include)
        hidden = Differs("Secrets in replies", "destination.credentials.secret", postern=ABSENT)
        both.get(path, hidden, include="destination")
    both.delete(f"{DESTINATIONS}/good")
    both.get(LISTS[2], include="destination")


def test_an_event_that_a_disabled_destination_missed(both):
    both.put(f"{DESTINATIONS}/good/disable")
    both.publish(id="missed", topic="a")
    both.get("/events/missed", other_status("Disabled destinations", 404, 200))


EVENT_MEASURES = ["count", "rate"]
ATTEMPT_MEASURES = ["count", "successful_count", "failed_count", "error_rate", "retry_count"]
ATTEMPT_MEASURES += ["first_attempt_count", "manual_retry_count", "avg_attempt_number", "rate"]
ATTEMPT_MEASURES += ["successful_rate", "failed_rate"]
JANUARY = {"time[start]": "2020-01-01T00:00:00Z", "time[end]": "2020-01-05T12:00:00Z"}
EVENT_FILTERS = {"tenant_id": "acme", "topic": "a", "destination_id": "bad"}
ATTEMPT_FILTERS = EVENT_FILTERS | {"destination_type": "webhook", "status": "failed", "code": 500}
ATTEMPT_FILTERS |= {"manual": "true", "attempt_number": 2}


def measure(both, subject, query, *expected, token=None):
    """Rows with no time bucket come in no promised order."""
    path = f"/metrics/{subject}?{urlencode(query, doseq=True)}"
    replies = [side.call("GET", path, None, token, None) for side in both.sides]
    for reply in replies:
        if reply["status"] == 200 and "granularity" not in query:
            reply["body"]["data"].sort(key=lambda row: str(sorted(row["dimensions"].items())))
    both.compare(path, replies, *expected)


def test_metrics(both):
    today = {"time[start]": from_now(hours=-1), "time[end]": from_now(hours=1)}
    for subject, span, measures, filters in [
        ("events", JANUARY, EVENT_MEASURES, EVENT_FILTERS),
        ("attempts", today, ATTEMPT_MEASURES, ATTEMPT_FILTERS),
        ("attempts", JANUARY, ATTEMPT_MEASURES, {}),
    ]:
        query = span | {"measures[]": measures}
        variants = [{}, {"granularity": "1M"}, {"dimensions[]": ["topic", "destination_id"]}]
        variants += [{"dimensions[]": name} for name in filters]
        variants += [{f"filters[{name}]": value} for name, value in filters.items()]
        variants += [{"filters[topic][0]": "a", "filters[topic][1]": "b"}, {"filters[other]": 1}]
        variants += [{"filters[tenant_id]": "other"}]
        for variant, token in itertools.product(variants, [None, both.token()]):
            measure(both, subject, query | variant, token=token)
    for step in ["30m", "6h", "1d", "2d", "1w", "2w", "3M"]:
        for more in [{}, {"dimensions[]": "topic"}]:
            measure(
                both, "events", JANUARY | {"measures[]": EVENT_MEASURES, "granularity": step} | more
            )


def test_bad_metrics_queries(both):
    good = JANUARY | {"measures[]": "count"}
    changes = [
        {"measures[]": "other"},
        {"dimensions[]": "other"},
        {"time[end]": "2019-01-01T00:00:00Z"},
    ]
    changes += [{"granularity": step} for step in ["1s", "0m", "61m", "1y", "h", "13M"]]
    for subject in ["events", "attempts"]:
        for missing in good:
            measure(both, subject, {name: good[name] for name in good if name != missing})
        for change in changes:
            measure(both, subject, good | change)
        for change in [{"time[start]": "2020-01-01"}, {"time[end]": "soon"}]:
            measure(both, subject, good | change, Differs("Error details", "body.message"))


def test_metrics_that_differ(both):
    query = {"time[start]": from_now(days=-3), "time[end]": from_now(hours=1)}
    latency = query | {"measures[]": "p95_latency"}
    measure(both, "attempts", latency, other_status("Latency metrics", 400, 200))
    query |= {"measures[]": "count", "granularity": "1d", "dimensions[]": "destination_type"}
    kept = Differs("Empty buckets", "dimensions.destination_type", postern="webhook")
    measure(both, "attempts", query, kept)
