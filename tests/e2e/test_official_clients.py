"""Other projects' own client libraries work against Postern unchanged."""

import json
import os

import pytest
from support.client import BASE_PATH
from support.node import run_node
from support.process import Process
from support.signatures import assert_default_signature


def typescript_journey(**arguments):
    return run_node("sdk_journey.js", **arguments)


def go_journey(**arguments):
    program = Process([os.environ["GO_JOURNEY"], json.dumps(arguments)], cwd=None)
    assert program.wait() == 0, program.output
    return json.loads(program.stdout)


NEEDS_GO = pytest.mark.skipif("GO_JOURNEY" not in os.environ, reason="`make test-go-sdk` runs it")


@pytest.mark.own_server(TOPICS="user.created,user.deleted")
@pytest.mark.parametrize("journey", [typescript_journey, pytest.param(go_journey, marks=NEEDS_GO)])
def test_an_outpost_sdk_drives_a_tenant_from_creation_to_deletion(server, receiver, journey):
    endpoint = receiver.endpoint(500, 200)
    result = journey(
        serverURL=server.url + BASE_PATH,
        apiKey=server.api.token,
        tenantId="acme",
        url=endpoint.url,
    )
    first, second = result["eventIds"]
    assert endpoint.event_ids() == [first, first, second]
    for request in endpoint.requests:
        assert_default_signature(request, *result["secrets"])


@pytest.mark.parametrize(
    ("mode", "verifier"),
    [
        pytest.param(mode, verifier, marks=pytest.mark.own_server(DESTINATIONS_WEBHOOK_MODE=mode))
        for mode, verifier in [
            ("default", "verify_signature.js"),
            ("default", "verify_webhook.js"),
            ("standard", "verify_webhook.js"),
        ]
    ],
)
def test_a_receiver_verifies_with_either_secret_of_a_rotation(tenant, mode, verifier):
    webhook, stranger = tenant.add_webhook(), tenant.add_webhook()
    new_secret = webhook.rotate_secret()
    request = webhook.deliver(data={"name": "Zoë <&>"})
    assert ("x-outpost-signature" in request.headers) == (mode == "default")

    genuine = {"secret": new_secret, "body": request.body.decode(), "headers": request.headers}
    requests = [
        genuine,
        genuine | {"secret": webhook.secret},
        genuine | {"secret": stranger.secret},
        genuine | {"body": '{"name":"someone else"}'},
    ]
    assert run_node(verifier, requests=requests) == [True, True, False, False]
