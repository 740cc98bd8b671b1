"""Receivers that misbehave by the seed, and write down all that arrives."""

import random
import time
from collections import Counter
from contextlib import contextmanager

from support.behaviours import answer, hang, hang_up

from soak.checker import Arrival

SLOW_SECONDS = 0.3


def slowly(connection):
    time.sleep(SLOW_SECONDS)
    answer(200)(connection)


# Weight, status, Retry-After, behaviour.
TAKES_IT = (850, 200, 0, answer(200))
IS_DOWN = (10, 503, 0, answer(503))
HANGS = (5, None, 0, hang)
MANNERS = [
    TAKES_IT,
    IS_DOWN,
    HANGS,
    (30, 200, 0, slowly),
    (70, 500, 0, answer(500)),
    (20, 429, 2, answer(429, headers={"Retry-After": 2})),
    (15, None, 0, hang_up),
]


class Receivers:
    def __init__(self, records, seed):
        self._records = records
        self._seed = seed
        self._tries = Counter()
        self._forced = None

    def add_to(self, tenant, name):
        webhook = tenant.add_webhook(id=name)
        webhook.endpoint.serve = lambda request: self._serve(name, request)
        return webhook

    def _manner(self, delivery):
        self._tries[delivery] += 1
        chance = random.Random(f"{self._seed} {delivery} {self._tries[delivery]}")
        return self._forced or chance.choices(MANNERS, [manner[0] for manner in MANNERS])[0]

    def _serve(self, name, request):
        _, status, retry_after, behaviour = self._manner((name, request.event_id))
        self._records.arrivals.append(
            Arrival(name, request.event_id, request.body, request.arrived, status, retry_after)
        )
        behaviour(request.connection)

    @contextmanager
    def _all(self, manner):
        self._forced = manner
        try:
            yield
        finally:
            self._forced = None

    def down(self):
        return self._all(IS_DOWN)

    def hanging(self):
        return self._all(HANGS)

    def behaving(self):
        return self._all(TAKES_IT)
