"""A stand-in for Pub/Sub's REST API, which holds its callers to the documented limits."""

import base64
import itertools
import re
import select
import threading
import time
import uuid
from collections import defaultdict
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from support.vendor_proxy import answer_json

ACK_DEADLINE_SECONDS = 10
# Pub/Sub may redeliver at any time. Doing so soon after a consumer has died keeps tests short.
DEADLINE_WITHOUT_CONSUMER_SECONDS = 2
ACK_ID_BYTES = 196
STATUSES = {
    "INVALID_ARGUMENT": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "RESOURCE_EXHAUSTED": 429,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}
# For each call: what it is called on, the fields that it takes, and its largest request.
CALLS = {
    "publish": ("topics", {"messages"}, 10 << 20),
    "pull": ("subscriptions", {"maxMessages", "returnImmediately"}, 512 << 10),
    "acknowledge": ("subscriptions", {"ackIds"}, 512 << 10),
    "modifyAckDeadline": ("subscriptions", {"ackIds", "ackDeadlineSeconds"}, 512 << 10),
}


class Refusal(Exception):
    """Its arguments are a key of STATUSES and a message."""


def refusal(status, message):
    code = STATUSES[status]
    return answer_json(code, {"error": {"code": code, "message": message, "status": status}})


def require(condition, message):
    if not condition:
        raise Refusal("INVALID_ARGUMENT", message)


@dataclass
class Call:
    verb: str
    body: dict
    account: str | None
    request: object


@dataclass
class Stored:
    message: dict
    deliveries: int = 0
    due: float = 0  # When it may next be delivered, by the monotonic clock.
    ack_id: str | None = None
    consumer: object = None  # The connection that has it in hand.


@dataclass
class Subscription:
    max_delivery_attempts: int | None
    messages: dict = field(default_factory=dict)  # By message id.
    message_ids: dict = field(default_factory=dict)  # By ack id.
    dead_letters: list = field(default_factory=list)

    def due_messages(self):
        now = time.monotonic()
        for message_id, stored in list(self.messages.items()):
            if stored.consumer and stored.consumer.fileno() < 0:
                stored.consumer = None
                stored.due = min(stored.due, now + DEADLINE_WITHOUT_CONSUMER_SECONDS)
            if stored.due > now:
                continue
            if stored.deliveries == self.max_delivery_attempts:
                self.dead_letters.append(self.messages.pop(message_id).message)
            else:
                yield stored

    def deliver(self, stored, connection):
        stored.deliveries += 1
        stored.due = time.monotonic() + ACK_DEADLINE_SECONDS
        stored.ack_id = uuid.uuid4().hex.ljust(ACK_ID_BYTES, "_")
        stored.consumer = connection
        self.message_ids[stored.ack_id] = stored.message["messageId"]
        attempt = {"deliveryAttempt": stored.deliveries} if self.max_delivery_attempts else {}
        return {"ackId": stored.ack_id, "message": stored.message} | attempt

    def leased(self, ack_ids):
        """The id of an earlier delivery is accepted, and does nothing."""
        require(ack_ids, "No ack ids specified.")
        require(set(ack_ids) <= self.message_ids.keys(), "You have passed an invalid ack ID.")
        found = {ack_id: self.messages.get(self.message_ids[ack_id]) for ack_id in ack_ids}
        return [stored for ack_id, stored in found.items() if stored and stored.ack_id == ack_id]


class PubSub:
    def __init__(self, accounts):
        self.long_pull_seconds = 90
        self.forbidden_accounts = set()
        self.schema = lambda data: True
        # For each verb, behaviours that take the place of its next calls.
        self.faults = defaultdict(list)
        self._accounts = accounts
        self._calls = []
        self._topics = {}
        self._subscriptions = {}
        self._ids = itertools.count(10**15)
        self._is_away = False
        self._waiting_pulls = 0
        self._changed = threading.Condition()

    def create(self, topic, subscription, max_delivery_attempts=None):
        assert max_delivery_attempts is None or 5 <= max_delivery_attempts <= 100
        created = self._subscriptions[subscription] = Subscription(max_delivery_attempts)
        self._topics[topic] = created
        return created

    def calls(self, verb):
        return [call for call in list(self._calls) if call.verb == verb]

    @property
    def waiting_pulls(self):
        with self._changed:
            return self._waiting_pulls

    def set_away(self, is_away):
        with self._changed:
            self._is_away = is_away
            self._changed.notify_all()

    def store(self, topic, messages):
        with self._changed:
            ids = [str(next(self._ids)) for _ in messages]
            for message_id, message in zip(ids, messages, strict=True):
                stamps = {"messageId": message_id, "publishTime": "2024-01-15T09:30:00.123Z"}
                # As in all of Google's JSON, what is empty is left out.
                present = {name: value for name, value in message.items() if value}
                self._topics[topic].messages[message_id] = Stored(present | stamps)
            self._changed.notify_all()
            return ids

    def serve_as_emulator(self, request):
        assert "authorization" not in request.headers
        return self._serve(request, None)

    def serve(self, request):
        if not (account := self._accounts.holder(request)):
            return refusal("UNAUTHENTICATED", "Request had invalid authentication credentials.")
        if account in self.forbidden_accounts:
            return refusal("PERMISSION_DENIED", "User not authorized to perform this action.")
        return self._serve(request, account)

    def _serve(self, request, account):
        route = r"/v1/(projects/[^/]+/(\w+)/[^/:]+):(\w+)"
        name, collection, verb = re.fullmatch(route, urlsplit(request.target).path).groups()
        if verb == "testIamPermissions":
            return self._test_permissions(unquote(name), request.json, account)
        expected_collection, fields, max_bytes = CALLS[verb]
        assert (request.method, collection) == ("POST", expected_collection)
        assert request.headers["content-type"] == "application/json"
        call = Call(verb, request.json, account, request)
        assert set(call.body) <= fields
        with self._changed:
            if self._is_away:
                raise ConnectionAbortedError
            self._calls.append(call)
            if self.faults[verb]:
                return self.faults[verb].pop(0)
            try:
                too_large = f"Request payload size exceeds the limit: {max_bytes} bytes."
                require(len(request.body) <= max_bytes, too_large)
                return self._dispatch(unquote(name), call)
            except Refusal as refused:
                return refusal(*refused.args)

    def _test_permissions(self, name, body, account):
        if not account:  # Google's emulator has no IAM.
            return refusal("UNIMPLEMENTED", "Method not found.")
        exists = name in self._topics or name in self._subscriptions
        return answer_json(200, {"permissions": body["permissions"]} if exists else {})

    def _dispatch(self, name, call):
        subscription = (self._topics if call.verb == "publish" else self._subscriptions).get(name)
        if not subscription:
            raise Refusal("NOT_FOUND", f"Resource not found (resource={name.split('/')[-1]}).")
        if call.verb == "publish":
            return self._publish(name, call.body["messages"])
        if call.verb == "pull":
            return self._pull(subscription, call)
        seconds = call.body.get("ackDeadlineSeconds", 0)
        require(type(seconds) is int and 0 <= seconds <= 600, "Invalid ack deadline given.")
        for stored in subscription.leased(call.body["ackIds"]):
            if call.verb == "acknowledge":
                del subscription.messages[stored.message["messageId"]]
            else:
                stored.due = time.monotonic() + seconds
        self._changed.notify_all()
        return answer_json(200, {})

    def _publish(self, topic, messages):
        require(1 <= len(messages) <= 1000, "The value for message_count is out of range.")
        for message in messages:
            assert set(message) <= {"data", "attributes", "orderingKey"}
            data = base64.b64decode(message.get("data", ""), validate=True)
            attributes = message.get("attributes", {})
            require(data or attributes, "One or more messages in the publish request is empty.")
            require(self.schema(data), "Message failed schema validation.")
            require(len(attributes) <= 100, "There are too many attributes in the request.")
            for key, value in attributes.items():
                require(key and not key.startswith("goog"), f"Invalid attribute key (key={key}).")
                require(len(key.encode()) <= 256, "An attribute has a key that is too long.")
                require(len(value.encode()) <= 1024, "An attribute has a value that is too long.")
        return answer_json(200, {"messageIds": self.store(topic, messages)})

    def _pull(self, subscription, call):
        require(call.body["maxMessages"] > 0, "The value for max_messages must be positive.")
        wanted = min(call.body["maxMessages"], 1000)
        connection = call.request.connection
        while not self._is_away and not has_hung_up(connection):
            if due := list(itertools.islice(subscription.due_messages(), wanted)):
                received = [subscription.deliver(stored, connection) for stored in due]
                return answer_json(200, {"receivedMessages": received})
            waited = time.monotonic() - call.request.arrived
            if call.body.get("returnImmediately") or waited >= self.long_pull_seconds:
                return answer_json(200, {})
            self._waiting_pulls += 1
            self._changed.wait(0.05)
            self._waiting_pulls -= 1
        raise ConnectionAbortedError


def has_hung_up(connection):
    """A client that waits for an answer sends nothing, so anything to read is the end."""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(0))
