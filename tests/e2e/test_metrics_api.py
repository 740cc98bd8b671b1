"""GET /metrics/events and /metrics/attempts: parameters, rights, and the shape of the answer."""

import pytest
from support.recount import DAY, DIMENSIONS, HOUR, MINUTE, SECOND, ask, now
from support.times import unix

RANGE = {"time[start]": "2024-01-01T00:00:00Z", "time[end]": "2024-01-02T00:00:00Z"}
COUNT = RANGE | {"measures[]": "count"}
TOO_BROAD = "query too broad: try fewer dimensions, more filters, or a shorter time range"


def recent(api, kind, **query):
    return ask(api, kind, now() - HOUR, now() + SECOND, **query).expect(200)["data"]


def test_an_event_and_its_attempts_count_as_soon_as_they_can_be_read(api, tenant, new_tenant):
    good, bad = tenant.add_webhook(200), tenant.add_webhook(500)
    tenant.publish(topic="user.created", eligible_for_retry=False)
    new_tenant().add_webhook().attempt_once()
    attempts = tenant.wait_for_attempts(2)

    own = tenant.own_api()
    assert recent(own, "events") == [{"dimensions": {}, "metrics": {"count": 1}}]
    assert recent(api, "events", tenant_id=[tenant.id, tenant.id]) == recent(own, "events")
    assert len(recent(own, "events", dimensions=["destination_id"])) == 2
    rows = recent(
        api,
        "attempts",
        dimensions=["code", *DIMENSIONS["attempts"]],
        measures=["error_rate", "avg_latency"],
        tenant_id=[tenant.id],
    )
    latencies = {attempt["destination_id"]: attempt["latency_ms"] for attempt in attempts}
    assert rows == [
        {
            "dimensions": {
                "tenant_id": tenant.id,
                "destination_id": webhook.id,
                "destination_type": "webhook",
                "topic": "user.created",
                "status": status,
                "code": code,
                "manual": False,
                "attempt_number": 1,
            },
            "metrics": {"error_rate": error_rate, "avg_latency": latencies[webhook.id]},
        }
        for webhook, status, code, error_rate in [
            (good, "success", "200", 0),
            (bad, "failed", "500", 1),
        ]
    ]


def test_a_token_is_confined_to_its_tenant(api, tenant):
    own = tenant.own_api()
    for kind in DIMENSIONS:
        api.using(None).get(f"/metrics/{kind}", **COUNT).expect_error(401)
        own.get(f"/metrics/{kind}", **COUNT, **{"filters[tenant_id]": tenant.id}).expect(200)
        own.get(f"/metrics/{kind}", **{"dimensions[0]": "tenant_id"}).expect_error(
            403, "tenant_id dimension is not allowed for tenant-scoped requests"
        )
        own.get(
            f"/metrics/{kind}", **COUNT, **{"filters[tenant_id][]": [tenant.id, "other"]}
        ).expect_error(403, "filters[tenant_id] does not match authenticated tenant")


def test_with_no_data_only_a_plain_series_has_rows(tenant):
    def get(**more):
        query = RANGE | {"measures[0]": "count", "measures[1]": "p95_latency"} | more
        return tenant.own_api().get("/metrics/attempts", **query).expect(200)

    empty = get(**{"filters[unknown]": "ignored"})
    assert empty["metadata"].pop("query_time_ms") >= 0
    assert empty == {
        "data": [],
        "metadata": {"row_count": 0, "row_limit": 100_000, "truncated": False},
    }
    assert get(granularity="12h", dimensions="topic")["data"] == []
    series = get(granularity="012h")
    assert series["metadata"]["granularity"] == "12h"
    assert series["data"] == [
        {"time_bucket": start, "dimensions": {}, "metrics": {"count": 0, "p95_latency": None}}
        for start in ("2024-01-01T00:00:00Z", "2024-01-01T12:00:00Z")
    ]


@pytest.mark.parametrize(
    ("granularity", "first"),
    [("1w", "2023-12-31"), ("4w", "2023-12-24"), ("7d", "2023-12-28"), ("5M", "2023-10-01")],
)
def test_steps_count_from_1970_and_weeks_from_a_sunday(tenant, granularity, first):
    reply = tenant.own_api().get("/metrics/events", **COUNT, granularity=granularity).expect(200)
    assert [row["time_bucket"] for row in reply["data"]] == [f"{first}T00:00:00Z"]


@pytest.mark.parametrize(
    ("kind", "changes", "message"),
    [
        ("events", {"time[end]": ""}, r"^time\[start\] and time\[end\] are required"),
        ("events", {"time[start]": "2024-01-01"}, r"^invalid time\[start\]: "),
        ("events", {"time[end]": "soon"}, r"^invalid time\[end\]: "),
        (
            "events",
            {"time[end]": RANGE["time[start]"]},
            "^invalid time range: start must be before",
        ),
        ("events", {"measures[]": []}, r"^at least one measures\[\] is required"),
        ("events", {"measures[]": "failed_count"}, '^unknown measure "failed_count"'),
        ("events", {"measures[]": "avg_latency"}, '^unknown measure "avg_latency"'),
        ("events", {"dimensions[]": "status"}, '^unknown dimension "status"'),
        ("attempts", {"dimensions[]": "id"}, '^unknown dimension "id"'),
        ("attempts", {"granularity": "h"}, '^invalid granularity "h": must match <number><unit>'),
        ("attempts", {"granularity": "-1h"}, '^invalid granularity "-1h": must match'),
        ("attempts", {"granularity": "0m"}, '^invalid granularity "0m": value must be > 0'),
        ("attempts", {"granularity": "5w"}, '"5w": w value must be between 1 and 4'),
        ("attempts", {"granularity": "1s", "time[end]": "2024-01-02T03:46:41Z"}, TOO_BROAD),
        ("attempts", {"filters[manual]": "yes"}, r"^invalid filters\[manual\]: must be true or"),
        ("attempts", {"filters[attempt_number]": "1.5"}, r"^invalid filters\[attempt_number\]"),
    ],
)
def test_a_bad_parameter_is_named(api, kind, changes, message):
    api.get(f"/metrics/{kind}", **COUNT | changes).expect_error(400, naming=message)


def test_the_rows_stop_at_their_limit(tenant):
    tenant.add_webhook()
    for topic in ("user.created", "user.deleted"):
        tenant.publish(topic=topic)
    start = now() // MINUTE * MINUTE - 50_000 * SECOND
    reply = ask(tenant.own_api(), "events", start, start + DAY, "1s", ["topic"]).expect(200)
    assert reply["metadata"]["truncated"]
    assert reply["metadata"]["row_count"] == len(reply["data"]) == 100_000
    assert reply["data"][86_400]["dimensions"] == {"topic": "user.deleted"}
    assert unix(reply["data"][86_400]["time_bucket"]) * SECOND == start
