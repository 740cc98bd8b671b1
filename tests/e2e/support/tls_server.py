"""A server under test that speaks TLS, and clients for it."""

import http.client
import socket
import ssl

from support.client import Client
from support.server import API_KEY, Server
from support.waiting import PATIENCE_SECONDS


class TlsServer(Server):
    def __init__(self, directory, certificate):
        super().__init__(directory)
        self.settings |= {
            "API_TLS_CERT_FILE": certificate.path,
            "API_TLS_KEY_FILE": certificate.key_path,
        }
        self.trust = ssl.create_default_context(cafile=certificate.path)
        self.api = TlsClient(self, API_KEY)

    @property
    def url(self):
        return f"https://127.0.0.1:{self.port}"

    def connect(self, port=None, trust=None):
        """Returns a socket whose handshake is done."""
        plain = socket.create_connection(("127.0.0.1", port or self.port), PATIENCE_SECONDS)
        return (trust or self.trust).wrap_socket(plain, server_hostname="127.0.0.1")


class TlsClient(Client):
    def connect(self):
        return http.client.HTTPSConnection(
            "127.0.0.1", self._server.port, timeout=PATIENCE_SECONDS, context=self._server.trust
        )
