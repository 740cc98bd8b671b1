"""One kept connection to a server's API."""

import http.client
import json
from typing import Self

from network import LOOPBACK
from processes import Process

API = "/api/v1"


class Caller:
    def __init__(self, server: Process, port: int, api_key: str) -> None:
        self._server = server
        self._connection = http.client.HTTPConnection(LOOPBACK, port, timeout=30)
        self._headers = {"Authorization": f"Bearer {api_key}", "Content-Type": "application/json"}
        self._asked = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def send(self, method: str, path: str, body: object = None) -> None:
        self._asked = f"{method} {path}"
        encoded = None if body is None else json.dumps(body).encode()
        self._connection.request(method, path, encoded, self._headers)

    def read(self) -> tuple[int, bytes]:
        response = self._connection.getresponse()
        return response.status, response.read()

    def read_success(self) -> bytes:
        status, body = self.read()
        if status >= http.HTTPStatus.MULTIPLE_CHOICES:
            text = body.decode(errors="replace")
            raise self._server.failure(f"answered {self._asked} with {status} {text}")
        return body

    def call(self, method: str, path: str, body: object = None) -> bytes:
        self.send(method, path, body)
        return self.read_success()
