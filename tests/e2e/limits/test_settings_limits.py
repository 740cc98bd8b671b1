"""A server starts with settings at their limits, and says why it will not with any more."""

import pytest
from support.ports import UNRESOLVABLE_ORIGIN
from support.tenant import Tenant

from limits.memory import KIB, MIB, cap_memory

pytestmark = pytest.mark.embedded

CONTENT_TEMPLATE = "DESTINATIONS_WEBHOOK_SIGNATURE_CONTENT_TEMPLATE"


def in_file(name, text):
    return {"CONFIG": name, name: text}


def file_of_size(size):
    return in_file("settings.env", "#" * size)


def references_that_add(size):
    lines = [f"A={'x' * KIB}", f"B={'x' * (size % KIB)}", f"C={'$A' * (size // KIB)}$B"]
    return in_file("settings.env", "\n".join(lines))


def yaml_of_depth(depth):
    return in_file("settings.yaml", "unknown: " + "[" * (depth - 1) + "]" * (depth - 1))


def map_of(count):
    return {
        "DESTINATIONS_WEBHOOK_COMPAT_SIGNATURE_HEADER_NAME": "X-Signature",
        "DESTINATIONS_WEBHOOK_COMPAT_HEADERS": ",".join(f"X-{n}=v" for n in range(count)),
    }


def proxies(count):
    return {"DESTINATIONS_PROXY_URL": " ".join([UNRESOLVABLE_ORIGIN] * count)}


def chain_of_roles(count):
    roles = [f"[profile p{n}]\nrole_arn=r\nsource_profile=p{n + 1}\n" for n in range(count)]
    keys = f"[profile p{count}]\naws_access_key_id=dummy\naws_secret_access_key=dummy\n"
    return {
        "aws.ini": "".join(roles) + keys,
        "AWS_CONFIG_FILE": "aws.ini",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_PROFILE": "p0",
        "AWS_ENDPOINT_URL": UNRESOLVABLE_ORIGIN,
        "PUBLISH_AWS_SQS_QUEUE": "events",
        "PUBLISH_AWS_SQS_REGION": "us-east-1",
    }


def template(text):
    return {CONTENT_TEMPLATE: text}


LIMITS = {
    "file": (MIB, file_of_size, "larger than 1 MiB"),
    "references": (MIB, references_that_add, "too much text"),
    "YAML depth": (32, yaml_of_depth, "nested too deeply"),
    "map": (256, map_of, "more than 256"),
    "deployment id": (64, lambda n: {"DEPLOYMENT_ID": "x" * n}, "at most 64"),
    "proxies": (8, proxies, "at most 8"),
    "AWS roles": (8, chain_of_roles, "over 8 roles"),
    "template bytes": (8 * KIB, lambda n: template("{{.Body}}".ljust(n, "x")), "8192"),
    "template depth": (
        16,
        lambda n: template("{{" + "(" * (n - 1) + ".Body" + ")" * (n - 1) + "}}"),
        "deeper",
    ),
    "template arguments": (16, lambda n: template("{{or" + " .Body" * n + "}}"), "arguments"),
}


@pytest.mark.parametrize(("edge", "make", "naming"), LIMITS.values(), ids=LIMITS)
def test_a_setting_is_taken_at_its_limit_and_refused_past_it(unstarted_server, edge, make, naming):
    server = unstarted_server

    def settings_with(amount):
        settings = make(amount)
        for name in [name for name in settings if "." in name]:  # Those are files.
            (server.directory / name).write_text(settings.pop(name))
        return settings

    assert naming in server.refusal(**settings_with(edge + 1))
    server.start(**settings_with(edge))


def test_a_template_that_multiplies_the_payload_is_stopped(unstarted_server, receiver):
    def doubling(times):
        return template("{{.Body" + '|printf "%x"' * times + "}}")

    server = unstarted_server
    assert "too much text" in server.refusal(**doubling(14))
    server.start(**doubling(8))
    cap_memory(server)
    webhook = Tenant(server.api, receiver).add_webhook()
    assert webhook.attempt_once()["status"] == "success"
    attempt = webhook.attempt_once(data={"text": "x" * (MIB - KIB)})
    assert attempt["code"] == "ERR" and "too much text" in attempt["cause"]
