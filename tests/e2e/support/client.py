"""Calling the API, and checking what it answers."""

import http.client
import json
import re
from contextlib import closing
from urllib.parse import urlencode

from support.openapi import check_exchange
from support.waiting import PATIENCE_SECONDS

BASE_PATH = "/api/v1"


class Response:
    def __init__(self, raw):
        self.status = raw.status
        self.headers = raw.headers
        self.body = raw.read()

    def __repr__(self):
        return f"<{self.status} {self.body[:600]!r}>"

    def expect(self, status):
        """Returns the JSON body."""
        assert self.status == status, self
        assert self.headers["content-type"] == "application/json; charset=utf-8"
        return json.loads(self.body.decode())

    def expect_error(self, status, message=None, data=None, naming=None):
        """`naming` is a pattern for the cause, which may be in the message or in the data."""
        error = self.expect(status)
        assert error["status"] == status
        assert error["message"]
        assert set(error) <= {"status", "message", "data"}
        assert message is None or error["message"] == message
        assert data is None or error.get("data") == data
        assert naming is None or re.search(naming, f"{error['message']} {error.get('data')}"), self

    def expect_invalid(self, *problems):
        self.expect_error(422, "validation error", list(problems))


class Client:
    """Follows its server across restarts, and is safe on any thread."""

    talks_to_postern = True  # So that what it sends and gets must fit the OpenAPI document.

    def __init__(self, server, token, base_path=BASE_PATH):
        self._server = server
        self._base_path = base_path
        self.token = token

    def using(self, token):
        return type(self)(self._server, token, self._base_path)

    def at_root(self):
        return type(self)(self._server, self.token, "")

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self._server.port, timeout=PATIENCE_SECONDS)

    def request(self, method, path, body=None, headers=None, connection=None):
        """A dict or list is sent as JSON, bytes as they are, and an iterator in chunks."""
        if connection is None:
            with closing(self.connect()) as connection:
                return self.request(method, path, body, headers, connection)
        sent = json.dumps(body).encode() if isinstance(body, dict | list) else body
        authorization = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, self._base_path + path, sent, authorization | (headers or {}))
        response = Response(connection.getresponse())
        if self.talks_to_postern:
            check_exchange(method, self._base_path + path, body, response)
        return response

    def get(self, path, **query):
        return self.request("GET", f"{path}?{urlencode(query, doseq=True)}" if query else path)

    def post(self, path, body=None):
        return self.request("POST", path, body)

    def put(self, path, body=None):
        return self.request("PUT", path, body)

    def patch(self, path, body=None):
        return self.request("PATCH", path, body)

    def delete(self, path):
        return self.request("DELETE", path)

    def models(self, path, **query):
        return self.get(path, **query).expect(200)["models"]

    def pages(self, path, towards="next", **query):
        """Yields each page, following one kind of cursor to the end."""
        while True:
            page = self.get(path, **query).expect(200)
            yield page
            query[towards] = page["pagination"][towards]
            if query[towards] is None:
                return

    def all_models(self, path, **query):
        return [model for page in self.pages(path, **query) for model in page["models"]]


def ids(models):
    return [model["id"] for model in models]


def pluck(models, *fields):
    return [tuple(model[field] for field in fields) for model in models]
