"""Each test gets both servers, new, with the settings that its `outpost` marker gives."""

from contextlib import closing

import pytest
from brokers.hookdeck import Hookdeck
from support.outpost import running_outpost
from support.twins import TENANT, Twins
from support.vendor_proxy import VendorProxy

SHARED_SETTINGS = ["API_KEY", "API_JWT_SECRET", "RETRY_SCHEDULE", "DELIVERY_TIMEOUT_SECONDS"]


@pytest.fixture
def hookdeck():
    return Hookdeck()


@pytest.fixture
def sinks(receiver):
    """Where each side's operator events go, once a test gives them topics."""
    return [receiver.endpoint(), receiver.endpoint()]


@pytest.fixture
def both(request, rabbitmq, unstarted_server, receiver, hookdeck, sinks, tmp_path):
    """The tenant `acme` exists. The test fails at its end, with every departure that it met."""
    postern = unstarted_server
    with closing(VendorProxy(tmp_path, hookdeck.hosts)) as proxy:
        settings = proxy.settings | request.node.get_closest_marker("outpost").kwargs
        theirs, ours = (settings | {"OPERATOR_EVENTS_HTTP_URL": sink.url} for sink in sinks)
        with running_outpost(tmp_path, rabbitmq, **theirs) as outpost:
            postern.start(**{name: outpost.settings[name] for name in SHARED_SETTINGS} | ours)
            postern.api.token = outpost.api.token
            twins = Twins(outpost, postern, receiver)
            twins.put(TENANT)
            yield twins
    if twins.faults:
        pytest.fail("\n".join(twins.faults), pytrace=False)
