"""The soak's checker, on records that have been doctored."""

import pytest

from soak.checker import Arrival, Publication, Records, check


def arrival(event_id, time, status=200, destination="d", body=b"{}", **more):
    return Arrival(destination, event_id, body, time, status, **more)


def judge(*arrivals, upsets=(), destinations=("d",)):
    """A and then B were accepted with one key. C was sent with it too, and got no 202."""
    publications = [Publication(name, destinations, b"{}", "key", name != "C") for name in "ABC"]
    return check(Records(publications, list(arrivals), list(upsets)))


A, B = arrival("A", 5), arrival("B", 6)


def test_sound_records_pass_and_are_counted():
    verdict = judge(arrival("A", 4, 500), A, arrival("A", 5.5), B, arrival("C", 7))
    assert verdict.faults == {}
    assert verdict.counts == {
        "events accepted": 2,
        "deliveries": 3,
        "duplicates": 1,
        "pairs checked for order": 1,
        "retries checked": 1,
    }


@pytest.mark.parametrize(
    ("arrivals", "kinds"),
    [
        ([A], {"lost"}),
        ([A, arrival("B", 6, 500)], {"lost"}),
        ([A, arrival("B", 6, None)], {"lost"}),
        ([B], {"lost", "out of order"}),
        ([arrival("B", 4), A], {"out of order"}),
        ([arrival("B", 4, 500), A, B], {"out of order"}),
        ([arrival("A", 1, 500), arrival("B", 2), A], {"out of order"}),
        ([A, B, arrival("A", 7)], {"out of order"}),
        ([arrival("A", 4.1, 500), A, B], {"early"}),
        ([arrival("A", 3.5, 429, retry_after=2), A, B], {"early"}),
        ([A, arrival("B", 6, body=b"[]")], {"not as published"}),
        ([A, B, arrival("stray", 7)], {"not as published"}),
        ([A, B, arrival("B", 7, destination="other")], {"not as published"}),
    ],
)
def test_each_fault_is_found_even_beside_an_upset(arrivals, kinds):
    assert set(judge(*arrivals, upsets=[(0, 0.5), (8, 9)]).faults) == kinds


def test_every_destination_must_get_it():
    assert judge(A, B, destinations=("d", "e")).faults == {"lost": ["A at e", "B at e"]}


def test_an_upset_excuses_a_repeat_but_never_a_loss_or_a_jumped_queue():
    always = [(0, 100)]
    assert judge(arrival("A", 4.9, 500), A, B, arrival("A", 7), upsets=always).faults == {}
    assert set(judge(A, upsets=always).faults) == {"lost"}
    assert set(judge(arrival("B", 4), A, upsets=always).faults) == {"out of order"}
