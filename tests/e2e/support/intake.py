"""A server that consumes a publish queue, and a webhook that gets what it accepts."""

import json

from support.tenant import TOPIC, Tenant
from support.waiting import wait_until

NEW_TOPIC = "user.renamed"
WILL_BE_REDELIVERED = "a message failed, and will be redelivered"
GAVE_UP = "gave up on a message, and kept it as a dead letter"


class Intake:
    """Only TOPIC is allowed, until a test adds NEW_TOPIC."""

    def __init__(self, server, queue, receiver, **settings):
        self.server = server
        self.queue = queue
        self.api = server.api
        server.start(**({"TOPICS": TOPIC} | queue.settings | settings))
        self.tenant = Tenant(server.api, receiver)
        self.endpoint = self.tenant.add_webhook().endpoint
        self.wait_for_health("healthy")

    def wait_for_health(self, status):
        def worker():
            response = self.api.get("/healthz")
            return response.expect(response.status)["workers"]["publishmq-consumer"]

        wait_until(lambda: worker()["status"] == status, f"the consumer to be {status}")

    def body(self, **fields):
        """A field of None is left out."""
        event = self.tenant.event(**fields)
        return json.dumps({key: event[key] for key in event if event[key] is not None}).encode()

    def failing_body(self, **fields):
        return self.body(topic=NEW_TOPIC, **fields)

    def allow_new_topic(self):
        self.server.restart(TOPICS=f"{TOPIC},{NEW_TOPIC}")

    def letters(self):
        return self.api.all_models("/dead-letters", dir="asc")

    def wait_for_letters(self, count, status):
        def enough():
            letters = self.letters()
            return [letter["status"] for letter in letters] == [status] * count and letters

        return wait_until(enough, f"{count} dead letters that are {status}")

    def failures(self):
        """The count that was logged with each failure."""
        lines = [line for line in self.server.log if line["msg"] in (WILL_BE_REDELIVERED, GAVE_UP)]
        return [line["failures"] for line in lines]

    def wait_for_failures(self, count):
        wait_until(lambda: len(self.failures()) >= count, f"{count} failures")
        return self.failures()

    def wait_until_drained(self, **patience):
        wait_until(lambda: self.queue.depth() == 0, "the queue to be empty", **patience)

    def wait_for_brokers_dead_letters(self, *bodies):
        def all_there():
            return sorted(self.queue.dead_lettered()) == sorted(bodies)

        wait_until(all_there, "the broker's dead letters")
