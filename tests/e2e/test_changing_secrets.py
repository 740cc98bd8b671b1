"""Previous values of the API key, the JWT secret and the AES secret, on one server."""

import pytest
from support.server import AES_SECRET, API_KEY, JWT_SECRET

NEW_AES = {"AES_ENCRYPTION_SECRET": "new secret", "AES_ENCRYPTION_SECRET_PREVIOUS": AES_SECRET}
NAMES = ["API_KEY", "API_JWT_SECRET", "AES_ENCRYPTION_SECRET"]


@pytest.mark.own_server
def test_a_previous_key_and_previous_tokens_work_until_they_are_removed(server, tenant):
    def statuses():
        return [api.get(tenant.path).status for api in (old_key, old_token, new_key, new_token)]

    old_key, old_token, new_key = server.api, tenant.own_api(), server.api.using("new key")
    server.restart(
        API_KEY="new key",
        API_KEY_PREVIOUS=API_KEY,
        API_JWT_SECRET="new secret",
        API_JWT_SECRET_PREVIOUS=JWT_SECRET,
    )
    new_token = tenant.own_api()
    assert statuses() == [200, 200, 200, 200]
    server.restart(API_KEY_PREVIOUS=None, API_JWT_SECRET_PREVIOUS=None)
    assert statuses() == [401, 401, 200, 200]


@pytest.mark.embedded
@pytest.mark.own_server
def test_rekey_leaves_nothing_that_the_old_secret_opens(server, tenant, stored):
    webhook = tenant.add_webhook()
    (sealed,) = stored.sql("SELECT hex(sealed) FROM destinations")
    assert "restart it with these settings" in server.command("rekey", **NEW_AES).expect_refusal()
    server.stop()

    assert "Re-encrypted 1 destination." in server.command("rekey", **NEW_AES).expect_exit(0).stdout
    assert not any(bytes.fromhex(sealed) in file.read_bytes() for file in server.data_dir.iterdir())
    assert "not AES_ENCRYPTION_SECRET" in server.refusal()
    server.start(AES_ENCRYPTION_SECRET="new secret")
    assert webhook.read() == webhook.created
    webhook.deliver()


@pytest.mark.embedded
def test_renaming_generated_secrets_to_previous_has_new_ones_made(unstarted_server, tmp_path):
    def saved():
        lines = file.read_text().splitlines()
        return dict(line.split("=") for line in lines if not line.startswith("#"))

    server, file = unstarted_server, unstarted_server.data_dir / "secrets.env"
    server.start(**dict.fromkeys(NAMES))
    old = saved()
    api = server.api.using(old["API_KEY"])
    api.put("/tenants/acme").expect(201)
    webhook = {"type": "webhook", "topics": "*", "config": {"url": "http://127.0.0.1:9/"}}
    created = api.post("/tenants/acme/destinations", webhook).expect(201)

    file.write_text("".join(f"{name}_PREVIOUS={old[name]}\n" for name in NAMES))
    server.restart()
    new = {name: saved()[name] for name in NAMES}
    assert not set(new.values()) & set(old.values())
    api.get("/topics").expect(200)
    assert "Re-encrypted 0" in server.command("rekey").expect_exit(0).stdout

    file.write_text("".join(f"{name}={new[name]}\n" for name in NAMES))
    server.restart()
    api.get("/topics").expect_error(401)
    assert api.using(new["API_KEY"]).get("/tenants/acme/destinations").expect(200) == [created]

    # Now away from the file, which keeps a secret that a backup must not be said to need.
    server.stop()
    moved = {"AES_ENCRYPTION_SECRET_PREVIOUS": new["AES_ENCRYPTION_SECRET"]}
    server.command("rekey", **NEW_AES | moved).expect_exit(0)
    assert "nor in DATA_DIR" in server.command("backup", tmp_path / "copy").expect_exit(0).stdout
