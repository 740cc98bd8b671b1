"""DELETE /tenants/{t}?erase=true."""

import random

import pytest
from support.behaviours import Gate
from support.client import ids
from support.waiting import wait_until

pytestmark = pytest.mark.own_server


def erase(server, tenant):
    before = len(server.logged("tenant erased"))
    assert server.api.delete(f"{tenant.path}?erase=true").status in (200, 202)
    wait_until(lambda: len(server.logged("tenant erased")) > before, "the erasure to end")


def add_dead_letter(stored, name, tenant, rest="}"):
    body = f'{{"tenant_id" : "{tenant.id}"{rest}'
    stored.sql(
        f"INSERT INTO dead_letters VALUES ('{name}', '{name}', 1, 1, true, '', '', '', '', '',"
        f" '{{}}', '{body}')"
    )


@pytest.mark.core
def test_all_of_one_tenant_goes_even_what_is_in_flight(server, new_tenant, receiver, stored):
    tenant, other = new_tenant(), new_tenant()
    server.stop()
    add_dead_letter(stored, "its", tenant)
    add_dead_letter(stored, "its-cut-short", tenant, ', "data": {"na')
    add_dead_letter(stored, "others", other)
    add_dead_letter(stored, "others-cut-short", other, f', "data": {{"partner": "{tenant.id}"')
    sink = receiver.endpoint()
    server.start(OPERATOR_EVENTS_TOPICS="attempt.success", OPERATOR_EVENTS_HTTP_URL=sink.url)
    other.add_webhook().attempt_once(id="others")
    tenant.add_webhook().attempt_once(id="reused")
    gate = Gate()
    slow = tenant.add_webhook(gate)
    slow.deliver(ordering_key="key")
    tenant.publish(destination_id=slow.id, ordering_key="key")
    tenant.publish(delay_seconds=3600)
    server.api.post("/replays", {"tenant_id": tenant.id}).expect(202)

    erase(server, tenant)
    gate.open()
    assert tenant.events() == []
    namesake = new_tenant(tenant.id)
    namesake.add_webhook().attempt_once(id="reused")
    sink.wait(3)
    server.stop()
    assert sorted(stored.sql("SELECT event_id FROM attempts WHERE tenant_id <> ''")) == [
        "others",
        "reused",
    ]
    assert stored.count("events WHERE tenant_id <> ''") == 2
    assert stored.count("events WHERE tenant_id = ''") == 2
    assert stored.count("pending WHERE lane > 0") == 0
    assert stored.count("heads") == stored.count("jobs") == 0
    assert stored.sql("SELECT id FROM dead_letters ORDER BY id") == ["others", "others-cut-short"]


def test_it_must_be_asked_for_exactly_and_works_after_a_plain_delete(server, api, tenant):
    tenant.add_webhook().attempt_once(id="kept")
    assert api.delete(f"{tenant.path}?erase=yes").status in (400, 422)
    tenant.own_api().delete(f"{tenant.path}?erase=true").expect_error(403)
    api.delete(tenant.path).expect(200)
    api.delete(tenant.path).expect_error(404)
    assert ids(tenant.events()) == ["kept"]
    erase(server, tenant)
    assert tenant.events() == tenant.attempts() == []


@pytest.mark.core
def test_one_that_a_crash_cut_short_goes_on_and_spares_a_namesake(server, api, new_tenant, stored):
    tenant = new_tenant()
    tenant.add_webhook().attempt_once(id="old")
    api.delete(tenant.path).expect(200)
    new_tenant(tenant.id).add_webhook().attempt_once(id="new")
    server.crash()
    stored.sql("INSERT INTO erasures SELECT tenant_id, 1, seq, 0, 0 FROM events WHERE id = 'old'")
    server.start()
    wait_until(lambda: server.logged("tenant erased"), "the erasure to end")
    assert ids(tenant.events()) == ["new"]


def in_payloads(marker, chance, number):
    repeats = 20_000 if number % 200 == 0 else chance.choice([1, 10, 40, 150, 300])
    return {"data": {"text": marker * repeats}}


def in_ids(marker, chance, _number):
    return {"id": f"{chance.random()}{marker * chance.choice([1, 3, 40])}"}


@pytest.mark.embedded
@pytest.mark.parametrize(("hide", "count"), [(in_payloads, 2000), (in_ids, 60_000)])
def test_the_bytes_leave_the_files(server, api, new_tenant, hide, count):
    """Their rows share pages, so each erasure moves those of the tenants that are left. It takes
    many ids to do that to the inner pages of an index."""
    tenants = [new_tenant() for _ in range(8)]
    markers = [f"<private-{number}>" for number in range(8)]
    for tenant in tenants:
        tenant.add_webhook().pause()
    chance = random.Random(1)
    events = []
    for number in range(count):
        owner = chance.randrange(len(tenants))
        events.append(tenants[owner].event(**hide(markers[owner], chance, number)))
    for first in range(0, len(events), 250):
        assert api.post("/publish/batch", {"events": events[first : first + 250]}).status < 300

    def on_disk():
        content = b"".join(path.read_bytes() for path in server.data_dir.iterdir())
        return [marker for marker in markers if marker.encode() in content]

    assert on_disk() == markers
    for done, tenant in enumerate(tenants, 1):
        erase(server, tenant)
        assert on_disk() == markers[done:]
