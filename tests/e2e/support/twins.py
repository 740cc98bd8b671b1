"""Outpost and Postern side by side: each request goes to both, and what comes of it is compared."""

import json
import re
from contextlib import suppress
from urllib.parse import urlencode

from support.differences import ABSENT, Differs, Like, faults
from support.times import is_about
from support.waiting import wait_until

TENANT = "/tenants/acme"
DESTINATIONS = f"{TENANT}/destinations"

NOT_JSON = Like("^(|404 page not found|text/plain|None)$")

# These are tolerated everywhere. test_what_always_differs shows that each is real.
ALWAYS = {
    "errors": Differs("Errors without JSON", "^body|^type", NOT_JSON),
    "details": Differs("Error details", "body.data", ABSENT),
    "attempt": Differs("More about an attempt", "latency_ms|cause", ABSENT),
    "health": Differs("A destination's health", "body.health", ABSENT),
    "unmatched": Differs("No match", "unmatched_reason", ABSENT),
    "standard": Differs("Standard Webhooks headers", "webhook-(id|timestamp|signature)", ABSENT),
    "agent": Differs("User agent", "user-agent", Like("^Outpost/"), Like("^Postern/")),
}

# What no two runs have in common, and what stands for it.
RANDOM = {
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}": "<uuid>",
    r"whsec_[0-9a-f]{64}": "<hex secret>",
    r"whsec_[\w+/]{43}=": "<base64 secret>",
    r"eyJ[\w-]+\.[\w-]+\.[\w-]+": "<token>",
}
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z"
UNORDERED = {"destination_ids", "matched_destination_ids"}
OPAQUE = {"next", "prev", "query_time_ms"}


def _name_time(match):
    return (
        "<now>" if is_about(match[0]) else "<tomorrow>" if is_about(match[0], days=1) else match[0]
    )


class Side:
    def __init__(self, server):
        self.server = server
        self.own = {"{host}": f"127.0.0.1:{server.port}"}  # Its value for each placeholder.

    def fill(self, text):
        return re.sub(r"\{\w+\}", lambda match: self.own.get(match[0], match[0]), text)

    def call(self, method, path, body, token, headers):
        if isinstance(body, dict | list):
            body = self.fill(json.dumps(body, separators=(",", ":"))).encode()
        api = self.server.api if token is None else self.server.api.using(self.fill(token))
        response = api.request(method, self.fill(path), body, headers)
        content = response.body.decode()
        with suppress(ValueError):
            content = json.loads(content)
        return {
            "status": response.status,
            "type": response.headers["content-type"],
            "body": content,
        }

    def generalise(self, value, key=None):
        if isinstance(value, dict):
            return {key: self.generalise(item, key) for key, item in value.items()}
        if isinstance(value, list):
            return [*map(self.generalise, sorted(value) if key in UNORDERED else value)]
        if key in OPAQUE and value is not None:
            return "<opaque>"
        if isinstance(value, float):
            return float(f"{value:.9g}")
        if isinstance(value, str):
            for pattern, name in RANDOM.items():
                value = re.sub(pattern, name, value)
            for placeholder, own in self.own.items():
                value = value.replace(own, placeholder)
            return re.sub(TIME, _name_time, value)
        return value


class Twins:
    """A request takes, after its body, each Differs that it is to show. None may be missing."""

    def __init__(self, outpost, postern, receiver):
        self.outpost, self.postern = self.sides = Side(outpost), Side(postern)
        self.receiver = receiver
        self.faults = []
        self.subjects_shown = set()

    def compare(self, what, observations, *expected):
        general = [
            side.generalise(seen) for side, seen in zip(self.sides, observations, strict=True)
        ]
        self.faults += [f"{what}: {fault}" for fault in faults(*general, expected, ALWAYS.values())]
        self.subjects_shown |= {differs.subject for differs in expected}
        return observations

    def placeholder(self, values):
        """Stands, in later requests, for one value on Outpost and the other on Postern."""
        name = f"{{value_{len(self.outpost.own)}}}"
        for side, value in zip(self.sides, values, strict=True):
            side.own[name] = value
        return name

    def pick(self, replies, *keys):
        """A placeholder for what each reply's body has there."""
        values = [reply["body"] for reply in replies]
        for key in keys:
            values = [value[key] for value in values]
        return self.placeholder(values)

    def request(self, method, path, body=None, *expected, token=None, headers=None):
        replies = [side.call(method, path, body, token, headers) for side in self.sides]
        return self.compare(f"{method} {path} {str(body or '')[:200]}", replies, *expected)

    def get(self, path, *expected, token=None, **query):
        path += f"?{urlencode(query, doseq=True, safe='{}')}" if query else ""
        return self.request("GET", path, None, *expected, token=token)

    def put(self, *arguments, **options):
        return self.request("PUT", *arguments, **options)

    def post(self, *arguments, **options):
        return self.request("POST", *arguments, **options)

    def patch(self, *arguments, **options):
        return self.request("PATCH", *arguments, **options)

    def delete(self, path, *expected, token=None):
        return self.request("DELETE", path, None, *expected, token=token)

    def token(self, tenant=TENANT):
        return self.pick(self.get(f"{tenant}/token"), "token")

    def add_webhook(self, name, *behaviours, tenant=TENANT, config=None, **fields):
        """Returns its endpoint on each side."""
        endpoints = [self.receiver.endpoint(*behaviours) for _ in self.sides]
        config = {"url": self.placeholder(endpoint.url for endpoint in endpoints)} | (config or {})
        body = {"id": name, "type": "webhook", "topics": ["*"], "config": config} | fields
        assert self.post(f"{tenant}/destinations", body)[0]["status"] == 201
        return endpoints

    def publish(self, *expected, **fields):
        event = {"tenant_id": "acme", "topic": "user.created", "data": {"n": 1}} | fields
        return self.post("/publish", event, *expected)

    def wait_for_attempts(self, count, **query):
        """`count` may be a pair: one for each side."""
        counts = count if isinstance(count, tuple) else (count, count)
        for side, least in zip(self.sides, counts, strict=True):
            wait_until(
                lambda api=side.server.api, least=least: (
                    len(api.models("/attempts", **query)) >= least
                ),
                f"{least} attempts with {query}",
            )

    def compare_webhooks(self, endpoints, number, *expected):
        """Returns the two requests."""
        requests = [endpoint.wait(number) for endpoint in endpoints]
        seen = [
            {
                "method": request.method,
                "target": request.target.removeprefix(endpoint.path),
                "headers": request.headers,
                "content": request.body.decode(),
            }
            for endpoint, request in zip(endpoints, requests, strict=True)
        ]
        self.compare(f"webhook {number}", seen, *expected)
        return requests
