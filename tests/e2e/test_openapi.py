"""The OpenAPI document. The client checks every other test's requests and replies against it."""

import json
import re
from types import SimpleNamespace

import pytest
from openapi_spec_validator import OpenAPIV31SpecValidator
from support.client import BASE_PATH
from support.openapi import check_exchange, document, operations
from support.routes import all_routes

ACCESS_BY_SCHEMES = {(): "PUBLIC", ("apiKey",): "ADMIN", ("apiKey", "tenantToken"): "TENANT"}


def test_it_is_served_to_anyone_and_is_valid(server):
    served = server.api.using(None).get("/openapi.json").expect(200)
    OpenAPIV31SpecValidator(served).validate()
    assert served["info"]["version"] in server.command("--version").expect_exit(0).stdout
    assert served | {"info": None} == document() | {"info": None}


def test_it_has_the_routes_of_the_route_table_and_says_who_may_call_each():
    def access(operation):
        security = operation.fields.get("security", document()["security"])
        return ACCESS_BY_SCHEMES[tuple(scheme for choice in security for scheme in choice)]

    described = {str(operation): access(operation) for operation in operations()}
    assert described == {str(route): route.access for route in all_routes()}


def test_it_has_every_type_of_destination(api):
    offered = [schema["type"] for schema in api.get("/destination-types").expect(200)]
    assert document()["components"]["schemas"]["DestinationType"]["enum"] == offered


RETRY = {"event_id": "a", "destination_id": "b"}


@pytest.mark.parametrize(
    ("request_body", "status", "reply", "complaint"),
    [
        (RETRY, 202, {"success": True, "extra": 1}, "'extra' was unexpected"),
        (RETRY, 202, {}, '"success" is a required'),
        (RETRY, 409, {"status": 409, "message": "busy"}, "does not give 409"),
        ({"event_id": "a"}, 202, {"success": True}, '"destination_id" is a required'),
    ],
)
def test_an_exchange_that_departs_from_it_is_caught(request_body, status, reply, complaint):
    response = SimpleNamespace(status=status, body=json.dumps(reply).encode())
    with pytest.raises(AssertionError, match=re.escape(complaint)):
        check_exchange("POST", f"{BASE_PATH}/retry", request_body, response)
