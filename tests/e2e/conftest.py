"""Fixtures. Tests share one server per worker unless they are marked `own_server`."""

from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("support", "brokers")
pytest_plugins = [
    f"brokers.{name}" for name in ("aws", "google_cloud", "kafka", "rabbit", "service_bus")
] + ["support.browser", "support.outpost"]

from support.modes import MODES, MODES_BY_MARKER, Services  # noqa: E402
from support.peers import Certificate, ForwardProxy, TlsFront  # noqa: E402
from support.ports import ReservedPort  # noqa: E402
from support.postgres import Postgres  # noqa: E402
from support.receiver import Receiver  # noqa: E402
from support.server import Server  # noqa: E402
from support.stored import Stored  # noqa: E402
from support.tenant import Tenant  # noqa: E402
from support.tls_peer import TlsPeer  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--mode", choices=MODES, default="embedded", help="what the servers run on")
    parser.addoption("--thorough", action="store_true", help="also run the slow tests of faults")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("thorough"):
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("chromium")


def pytest_runtest_setup(item):
    mode = item.config.getoption("mode")
    for marker in item.iter_markers():
        if marker.name in MODES_BY_MARKER and mode not in MODES_BY_MARKER[marker.name]:
            pytest.skip(f"needs --mode={' or '.join(MODES_BY_MARKER[marker.name])}")


@pytest.fixture(scope="session")
def store_mode(request):
    return request.config.getoption("mode")


@pytest.fixture(scope="session")
def shared_postgres():
    with closing(Postgres()) as postgres:
        yield postgres


@pytest.fixture(scope="session")
def new_server(request, store_mode):
    """Makes a server with an empty store of the mode's kind."""
    if store_mode == "embedded":
        yield Server
        return
    postgres = request.getfixturevalue("shared_postgres")
    with closing(Services(store_mode, postgres)) as services:
        yield lambda directory: Server(directory, services.new_deployment())


@pytest.fixture(scope="session")
def shared_server(new_server, tmp_path_factory):
    with closing(new_server(tmp_path_factory.mktemp("shared"))) as server:
        server.start()
        yield server


@pytest.fixture
def unstarted_server(new_server, tmp_path):
    with closing(new_server(tmp_path)) as server:
        yield server


@pytest.fixture
def server(request):
    if marker := request.node.get_closest_marker("own_server"):
        server = request.getfixturevalue("unstarted_server")
        server.start(**marker.kwargs)
        yield server
    else:
        with request.getfixturevalue("shared_server").lent() as server:
            yield server


@pytest.fixture
def api(server):
    return server.api


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver


@pytest.fixture
def new_tenant(api, receiver):
    return lambda tenant_id=None: Tenant(api, receiver, tenant_id)


@pytest.fixture
def tenant(new_tenant):
    return new_tenant()


@pytest.fixture
def dead_url():
    with closing(ReservedPort()) as port:
        yield f"http://127.0.0.1:{port.number}/"


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture
def tls_front(tmp_path, certificate, receiver):
    with closing(TlsFront(tmp_path, certificate, receiver)) as front:
        yield front


@pytest.fixture
def proxy(tmp_path):
    with closing(ForwardProxy(tmp_path)) as proxy:
        yield proxy


@pytest.fixture
def tls_peer(server, certificate):
    """Starts peers that the test's own server trusts."""
    server.restart(SSL_CERT_FILE=certificate.path)
    with ExitStack() as peers:
        yield lambda *args, **kwargs: peers.enter_context(
            closing(TlsPeer(certificate, *args, **kwargs))
        )


@pytest.fixture
def stored(request, unstarted_server, store_mode):
    """The store of the test's own server."""
    postgres = None if store_mode == "embedded" else request.getfixturevalue("shared_postgres")
    return Stored(unstarted_server, postgres)
