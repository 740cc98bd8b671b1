"""Publishers that go on through any fault, and write down what was accepted."""

import http.client
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count

from brokers.rabbit import ROUTING_KEY

from soak.checker import Publication

PAUSE_SECONDS = 0.05
ORDERING_KEYS = 20
BATCH_EVENTS = 6
# Shorter than a freeze, so that a node can wake up holding a request that was sent again elsewhere.
REQUEST_SECONDS = 2


class _Publisher:
    def __init__(self, name, publishers):
        self.name = name
        self.accepted = 0
        self._all = publishers
        self._chance = random.Random(f"{publishers.seed} {name}")
        self._numbers = count()

    def _goes_on(self, pauses=1):
        return not self._all.stopping.wait(pauses * PAUSE_SECONDS)

    def _draft(self, key=None):
        """Returns an event's record and its request."""
        tenant, destinations = self._chance.choice(list(self._all.audiences.items()))
        event_id = f"{self.name}-{next(self._numbers)}"
        data = {"of": event_id, "filler": "x" * self._chance.choice([0, 100, 1000, 20_000])}
        record = Publication(event_id, destinations, json.dumps(data).encode(), key)
        self._all.records.publications.append(record)
        return record, tenant.event(id=event_id, data=data) | ({"ordering_key": key} if key else {})

    def _note_accepted(self, record):
        record.is_accepted = True
        self.accepted += 1

    def _post(self, path, body):
        """Returns None if it got no answer."""
        api = random.choice(self._all.nodes).api  # Unseeded: faults decide how often it is asked.
        with suppress(OSError, http.client.HTTPException), closing(api.connect()) as connection:
            connection.timeout = REQUEST_SECONDS
            response = api.request("POST", path, body, connection=connection)
            assert response.status in (200, 202, 503), response
            return response
        return None

    def _publish(self, record, event):
        if (response := self._post("/publish", event)) and response.status == 202:
            self._note_accepted(record)
        return record.is_accepted

    def send_singly(self):
        while self._goes_on():
            self._publish(*self._draft())

    def send_in_order(self):
        """Each is sent until it is accepted, as a publisher that relies on order must."""
        while self._goes_on():
            record, event = self._draft(f"{self.name}-{self._chance.randrange(ORDERING_KEYS)}")
            while not self._publish(record, event) and self._goes_on():
                pass

    def send_batches(self):
        """Each has a key to itself."""
        while self._goes_on(pauses=BATCH_EVENTS):
            key = f"{self.name}-{next(self._numbers)}"
            records, events = zip(*(self._draft(key) for _ in range(BATCH_EVENTS)), strict=True)
            response = self._post("/publish/batch", {"events": events})
            if response and response.status == 200:
                for record, result in zip(records, response.expect(200)["results"], strict=True):
                    if result["status"] == 202:
                        self._note_accepted(record)

    def send_to_queue(self):
        import pika

        queue = self._all.queue
        broker = pika.URLParameters(queue.settings["PUBLISH_RABBITMQ_SERVER_URL"])
        persistent = pika.BasicProperties(delivery_mode=2)
        while self._goes_on(pauses=4):
            with suppress(pika.exceptions.AMQPError), pika.BlockingConnection(broker) as connection:
                channel = connection.channel()
                channel.confirm_delivery()
                while self._goes_on():
                    record, event = self._draft()
                    body = json.dumps(event).encode()
                    channel.basic_publish(queue.exchange, ROUTING_KEY, body, persistent, True)
                    self._note_accepted(record)


WAYS = {
    "single": _Publisher.send_singly,
    "ordered": _Publisher.send_in_order,
    "batch": _Publisher.send_batches,
    "queue": _Publisher.send_to_queue,
}


class Publishers:
    """One for each way, for as long as the `with` block lasts. `audiences` maps each tenant to the
    names of its destinations."""

    def __init__(self, records, seed, nodes, audiences, queue):
        self.records, self.seed = records, seed
        self.nodes, self.audiences, self.queue = nodes, audiences, queue
        self.stopping = threading.Event()
        self.each = [_Publisher(name, self) for name in WAYS]

    def __enter__(self):
        self._pool = ThreadPoolExecutor(len(WAYS))
        self._running = [self._pool.submit(WAYS[each.name], each) for each in self.each]
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._pool.shutdown()
        for publisher in self._running:
            publisher.result()
