"""Puts stand-ins behind vendors' fixed host names, with no name ever being looked up."""

import json
import re
import socket
import ssl
import threading
import traceback
from contextlib import closing, contextmanager, suppress

from support.behaviours import answer
from support.peers import Certificate
from support.receiver import read_request
from support.tls_peer import read_head


def answer_json(status, value, headers=None):
    fields = {"Content-Type": "application/json"} | (headers or {})
    return answer(status, json.dumps(value).encode(), fields)


class VendorProxy:
    """A CONNECT proxy that never connects onward: it ends each tunnel's TLS itself.

    `stand_ins` maps a host name to a function that takes a Request and returns a behaviour, such as
    answer_json(200, {}) or hang. Start a server with `settings`. A tunnel to any other host, a
    wrong server name or Host header, or a stand-in that raises, fails close().
    """

    def __init__(self, directory, stand_ins):
        self._stand_ins = stand_ins
        (directory := directory / "vendor-proxy").mkdir()
        self.certificate = Certificate(directory, ",".join(f"DNS:{host}" for host in stand_ins))
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(self.certificate.path, self.certificate.key_path)
        self._context.sni_callback = lambda connection, name, _: setattr(connection, "name", name)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self._faults = []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self.settings = {
            "HTTPS_PROXY": self.url,
            "SSL_CERT_FILE": self.certificate.path,
            # The guard would look the name up, to judge where the proxy will connect.
            "DESTINATIONS_BLOCK_PRIVATE_ADDRESSES": "false",
        }
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError), self._listener:
            while True:
                plain, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[plain], daemon=True).start()

    def _serve(self, plain):
        try:
            with plain, suppress(OSError, EOFError):
                self._tunnel(plain)
        except Exception:
            self._faults.append(traceback.format_exc())

    def _tunnel(self, plain):
        head = read_head(plain)
        if head.startswith(f"CONNECT 127.0.0.1:{plain.getsockname()[1]} "):  # By `postern doctor`.
            plain.sendall(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")
            return
        host = re.match(r"CONNECT (\S+):443 ", head)[1]
        stand_in = self._stand_ins[host]
        plain.sendall(b"HTTP/1.1 200 Open\r\n\r\n")
        connection = self._context.wrap_socket(plain, server_side=True)
        with connection, connection.makefile("rb") as stream:
            assert connection.name == host
            while request := read_request(stream, connection):
                assert request.headers["host"] == host
                stand_in(request)(connection)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        assert not self._faults, "\n".join(self._faults)


@contextmanager
def server_behind_proxy(new_server, directory, stand_ins, **settings):
    with (
        closing(VendorProxy(directory, stand_ins)) as proxy,
        closing(new_server(directory)) as server,
    ):
        server.start(**proxy.settings, **settings)
        yield server
