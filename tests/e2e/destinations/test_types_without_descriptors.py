"""What a type sets up on first use must not be hurt by a moment with no file descriptor left."""

import resource
from contextlib import closing, contextmanager

import pytest
from brokers.hookdeck import Hookdeck
from support.destination import Destination
from support.tenant import TOPIC, Tenant
from support.vendor_proxy import server_behind_proxy

pytestmark = pytest.mark.embedded

GUEST = {"username": "guest", "password": "guest"}


@contextmanager
def no_descriptor_left(server):
    """Gives a function that posts to the API, on a connection that was made in time."""
    pid = server.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    with closing(server.api.connect()) as earlier:
        server.api.request("GET", "/tenants", connection=earlier).expect(200)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        yield lambda path, body: server.api.request("POST", path, body, connection=earlier)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, limits)


def test_a_hookdeck_token_is_refused_until_it_can_be_verified(new_server, tmp_path, receiver):
    hookdeck = Hookdeck()
    credentials = {"token": hookdeck.new_source().token}
    with server_behind_proxy(new_server, tmp_path, hookdeck.hosts) as server:
        tenant = Tenant(server.api, receiver)
        body = {"type": "hookdeck", "topics": ["*"], "credentials": credentials}
        with no_descriptor_left(server) as post:
            refusal = post(f"{tenant.path}/destinations", body).expect(422)
        assert "Hookdeck could not be asked" in str(refusal["data"])
        Destination(tenant, "hookdeck", credentials=credentials)


@pytest.mark.own_server
def test_rabbitmq_still_comes_to_trust_the_authorities(rabbitmq, server, tenant, certificate):
    server.restart(SSL_CERT_FILE=certificate.path)
    exchange = rabbitmq.new_exchange()
    rabbitmq.new_queue(exchange, TOPIC)
    config = {"server_url": rabbitmq.tls_server, "exchange": exchange, "tls": "true"}
    destination = Destination(tenant, "rabbitmq", config, GUEST)
    tenant.publish(destination_id="none")  # From now on the tenant is in memory.
    with no_descriptor_left(server) as post:
        event = post("/publish", tenant.event()).expect(202)
        server.process.wait_for("postponed")
    assert destination.wait_for_attempt(event["id"])["code"] == "OK"
