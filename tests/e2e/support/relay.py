"""A relay that can be cut. Before PostgreSQL, it sees each commit and can lose the reply to one."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

COMMIT_REPLY = b"C\0\0\0\x0bCOMMIT\0"


class _Link:
    """One connection, in both directions."""

    def __init__(self, client, server):
        self.client, self.server = client, server
        self.is_doomed = False

    def close(self):
        for end in [self.client, self.server]:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Relay:
    def __init__(self, target_port):
        self._target = ("127.0.0.1", target_port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.relayed_bytes = 0
        self.commit_times = []  # By the monotonic clock.
        self.lost_replies = 0
        self._mark = None
        self._hangs_up = True
        self._links = []
        self._is_whole = threading.Event()
        self._is_whole.set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def lose_commit_reply(self, mark, hang_up):
        """Of the next transaction that sends or reads that text. The server does commit it."""
        self._hangs_up = hang_up
        self._mark = mark.encode()

    @contextmanager
    def cut(self):
        """Nothing gets through, and neither end is told."""
        self._is_whole.clear()
        try:
            yield
        finally:
            self._is_whole.set()

    def _accept(self):
        with suppress(OSError), self._listener:
            while True:
                link = _Link(self._listener.accept()[0], socket.create_connection(self._target))
                self._links.append(link)
                for ends in [(link.client, link.server), (link.server, link.client)]:
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pump, args=[link, *ends], daemon=True).start()

    def _pump(self, link, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 20):
                self._is_whole.wait()
                self.relayed_bytes += len(data)
                if self._mark and self._mark in data:
                    self._mark, link.is_doomed = None, True
                if COMMIT_REPLY in data:
                    self.commit_times.append(time.monotonic())
                    if link.is_doomed:
                        self._lose_reply(link)
                        return
                sink.sendall(data)
        link.close()

    def _lose_reply(self, link):
        self.lost_replies += 1
        if self._hangs_up:
            link.close()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        for link in self._links:
            link.close()
            link.client.close()
            link.server.close()
