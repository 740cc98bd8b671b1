"""An OpenTelemetry collector, on grpcio and the official message definitions."""

import gzip
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from support.waiting import wait_until

SERVICES = {
    "traces": traces.DESCRIPTOR.services_by_name["TraceService"],
    "metrics": metrics.DESCRIPTOR.services_by_name["MetricsService"],
    "logs": logs.DESCRIPTOR.services_by_name["LogsService"],
}
REQUESTS = {
    "traces": traces.ExportTraceServiceRequest,
    "metrics": metrics.ExportMetricsServiceRequest,
    "logs": logs.ExportLogsServiceRequest,
}


@dataclass
class Export:
    signal: str
    path: str
    headers: dict[str, str]
    message: object
    raw: bytes


def attributes(owner):
    return {
        pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in owner.attributes
    }


def decode(signal, raw):
    """A field that the definitions lack, or have with another type, fails the comparison."""
    message = REQUESTS[signal].FromString(raw)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size
    return message


class Exports:
    """What has been exported, by whatever way."""

    def __init__(self):
        self.exports = []

    def of(self, signal):
        return [export for export in list(self.exports) if export.signal == signal]

    def spans(self, name=None):
        return [
            span
            for export in self.of("traces")
            for span in export.message.resource_spans[0].scope_spans[0].spans
            if name in (None, span.name)
        ]

    def wait_for_spans(self, name, count):
        wait_until(lambda: len(self.spans(name)) >= count, f"{count} spans named {name}")
        return self.spans(name)

    def logs(self):
        return [
            record
            for export in self.of("logs")
            for record in export.message.resource_logs[0].scope_logs[0].log_records
        ]

    def readings(self):
        """For each export, its metrics by name."""
        scopes = [e.message.resource_metrics[0].scope_metrics[0] for e in self.of("metrics")]
        return [{metric.name: metric for metric in scope.metrics} for scope in scopes]


class Collector(Exports):
    """Each of `answers` is used once, for traces, before it goes back to taking everything."""

    def __init__(self):
        super().__init__()
        self.answers = []

    def next_answer(self, signal):
        return self.answers.pop(0) if signal == "traces" and self.answers else None

    def take(self, signal, path, headers, raw):
        self.exports.append(Export(signal, path, headers, decode(signal, raw), raw))


class GrpcCollector(Collector):
    """An answer takes the call's context, and aborts it or returns the response's bytes."""

    protocol = "grpc"

    def __init__(self, certificate=None):
        super().__init__()
        self._server = grpc.server(ThreadPoolExecutor(4))
        for signal, service in SERVICES.items():
            method = grpc.unary_unary_rpc_method_handler(partial(self._export, signal))
            handler = grpc.method_handlers_generic_handler(service.full_name, {"Export": method})
            self._server.add_generic_rpc_handlers([handler])
        if certificate:
            key, chain = certificate.key_path.read_bytes(), certificate.path.read_bytes()
            mutual = grpc.ssl_server_credentials([(key, chain)], chain, require_client_auth=True)
            self.url = f"https://127.0.0.1:{self._server.add_secure_port('127.0.0.1:0', mutual)}"
        else:
            self.url = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def _export(self, signal, raw, context):
        answer = self.next_answer(signal)
        response = answer(context) if answer else b""
        self.take(signal, "", dict(context.invocation_metadata()), raw)
        return response

    def close(self):
        self._server.stop(None).wait()


class HttpCollector(Collector):
    """An answer is a status and a body. The end of a path says which signal it is for."""

    protocol = "http/protobuf"

    def __init__(self):
        super().__init__()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.collector = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        collector, signal = self.server.collector, self.path.rpartition("/")[2]
        headers = {name.lower(): value for name, value in self.headers.items()}
        assert headers["content-type"] == "application/x-protobuf"
        raw = self.rfile.read(int(headers["content-length"]))
        if headers.get("content-encoding") == "gzip":
            raw = gzip.decompress(raw)
        status, body = collector.next_answer(signal) or (200, b"")
        if status == 200:
            collector.take(signal, self.path, headers, raw)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
