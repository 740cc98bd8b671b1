"""Finding where what Postern did departs from what Outpost did, and excusing what is meant to."""

import re
from typing import NamedTuple
from unittest.mock import ANY

ABSENT = "<absent>"


class Departure(NamedTuple):
    place: str  # Such as "body.models.0.code".
    outpost: object
    postern: object


class Differs(NamedTuple):
    """A departure that is meant. `subject` is its row in docs/migrating-from-outpost.md.

    `place` is a pattern for the end of the departure's. Replies whose statuses differ are not
    compared further.
    """

    subject: str
    place: str
    outpost: object = ANY
    postern: object = ANY

    def excuses(self, departure):
        return (
            re.search(rf"(^|\.)({self.place})$", departure.place)
            and self.outpost == departure.outpost
            and self.postern == departure.postern
        )


def other_status(subject, outpost, postern):
    return Differs(subject, "status", outpost, postern)


class Like:
    """Equal to any value whose text the pattern is found in."""

    def __init__(self, pattern):
        self.pattern = pattern

    def __eq__(self, value):
        return bool(re.search(self.pattern, str(value)))

    def __repr__(self):
        return f"Like({self.pattern!r})"


def departures(outpost, postern, place=()):
    if isinstance(outpost, dict) and isinstance(postern, dict):
        for key in outpost | postern:
            values = outpost.get(key, ABSENT), postern.get(key, ABSENT)
            yield from departures(*values, (*place, key))
    elif isinstance(outpost, list) and isinstance(postern, list) and len(outpost) == len(postern):
        for index, values in enumerate(zip(outpost, postern, strict=True)):
            yield from departures(*values, (*place, str(index)))
    elif outpost != postern or isinstance(outpost, bool) != isinstance(postern, bool):
        yield Departure(".".join(place), outpost, postern)


def faults(outpost, postern, expected, tolerated=()):
    """Each departure that nothing excuses, and each of `expected` that did not happen."""
    found = list(departures(outpost, postern))
    found = [departure for departure in found if departure.place == "status"] or found
    excuses = [*expected, *tolerated]
    return [d for d in found if not any(excuse.excuses(d) for excuse in excuses)] + [
        f"it no longer differs: {excuse}"
        for excuse in expected
        if not any(map(excuse.excuses, found))
    ]
