"""Holds each exchange of the test suite to the OpenAPI document, so that it stays true."""

import itertools
import json
import re
from functools import cache
from pathlib import Path

import jsonschema_rs
import yaml

SOURCE = Path(__file__).resolve().parents[3] / "src/api/openapi"
METHODS = ["get", "put", "post", "patch", "delete"]
JSON = "application/json"
# Each of its events is judged on its own, so a 200 says nothing about them.
ACCEPTS_BAD_PARTS = "publishBatch"

# Tests poll for long pages, whose rows are all alike.
LARGE_BYTES = 50_000
_turns_of_large_replies = itertools.cycle([True] + [False] * 19)


@cache
def document():
    parts = [SOURCE / f"{part}.yaml" for part in ["overview", "paths", "components"]]
    return yaml.load("".join(part.read_text() for part in parts), yaml.CSafeLoader)


def resolve(node):
    if "$ref" not in node:
        return node
    _, _, kind, name = node["$ref"].split("/")
    return document()["components"][kind][name]


def closed(node):
    """The document lets a reply gain fields, for its readers' sake. Here, each must be in it."""
    if not isinstance(node, dict):
        return [*map(closed, node)] if isinstance(node, list) else node
    closing = {"additionalProperties": False} if "properties" in node else {}
    return closing | {key: closed(value) for key, value in node.items()}


def validator(content, adapt=lambda schema: schema):
    schemas = {"schemas": document()["components"]["schemas"]}
    schema = adapt(content[JSON]["schema"] | {"components": schemas})
    return jsonschema_rs.Draft202012Validator(schema, validate_formats=True)


class Operation:
    def __init__(self, method, path, fields):
        self.method, self.path, self.fields = method.upper(), path, fields
        self.pattern = re.compile(re.sub(r"\{\w+\}", "[^/]+", path) + "/?")
        self.reply_validator = cache(self._reply_validator)
        self.request_validator = cache(lambda: validator(fields["requestBody"]["content"]))

    def __str__(self):
        return f"{self.method} {self.path}"

    def _reply_validator(self, status):
        """None for a reply that is not JSON."""
        responses = self.fields["responses"]
        response = resolve(responses.get(str(status), responses["default"]))
        is_listed = str(status) in responses or f"| {status} |" in response["description"]
        assert is_listed, f"the OpenAPI document does not give {status} for {self}"
        return validator(response["content"], closed) if JSON in response["content"] else None

    def check(self, request_body, response):
        if reply_validator := self.reply_validator(response.status):
            self._hold("reply to", json.loads(response.body), reply_validator)
        is_described = (
            "requestBody" in self.fields and self.fields["operationId"] != ACCEPTS_BAD_PARTS
        )
        if is_described and response.status < 300 and isinstance(request_body, dict):
            self._hold("accepted body of", request_body, self.request_validator())

    def _hold(self, what, value, validator):
        if not validator.is_valid(value):
            errors = [f"{e.instance_path}: {e.message[:300]}" for e in validator.iter_errors(value)]
            raise AssertionError(f"the OpenAPI document is wrong about the {what} {self}: {errors}")


@cache
def operations():
    return [
        Operation(method, server["url"].rstrip("/") + path, item[method])
        for path, item in document()["paths"].items()
        for server in item.get("servers", document()["servers"])
        for method in METHODS
        if method in item
    ]


def check_exchange(method, target, request_body, response):
    path = target.partition("?")[0]
    is_unrouted = response.status == 404 and b'"message":"not found' in response.body
    if is_unrouted or (len(response.body) > LARGE_BYTES and not next(_turns_of_large_replies)):
        return
    for operation in operations():
        if operation.method == method and operation.pattern.fullmatch(path):
            operation.check(request_body, response)
