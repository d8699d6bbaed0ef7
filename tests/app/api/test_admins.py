"""A lab keeps an admin who can sign in, and a restart changes nobody's rights."""

import pytest

from app.errors import Conflict
from app.store import admins, keys, users
from app.store.schema import migrate
from tests.support.client import ok, refused


def test_a_disabled_admin_stays_so_the_last_key_is_kept_and_the_shell_recovers_the_lab(new_lab, backend):
    lab = new_lab(**backend)
    lab.serve()
    first = ok(lab.admin.get("/v1/users/me"))["id"]
    ada = lab.client(ok(lab.admin.post("/v1/users", json={"name": "ada", "admin": True}), 201)["key"])
    ok(ada.patch(f"/v1/users/{first}", json={"disabled": True}))
    lab.api.stop()
    lab.serve()
    assert "disabled" in refused(lab.admin.get("/v1/users/me"), 401, "invalid_key")["detail"]

    ok(ada.post("/v1/users", json={"name": "no admin"}), 201)
    keyless = ok(ada.post("/v1/users", json={"name": "keyless", "admin": True}), 201)["id"]
    [key] = ada.everything(f"/v1/users/{keyless}/keys")
    ok(ada.delete(f"/v1/users/{keyless}/keys/{key['id']}"), 204)
    [key] = ada.everything("/v1/users/me/keys")
    refused(ada.delete(f"/v1/users/me/keys/{key['id']}"), 409, "last_admin")
    ok(ada.patch("/v1/users/me", json={"limits": {"requests_per_minute": 50}}))
    ok(ada.post(f"/v1/users/me/keys/{key['id']}/rotate"), 201)  # and she loses the answer

    recovered = lab.command("users", "recover", "Ada")
    me = ok(lab.client(recovered.stdout.strip()).get("/v1/users/me"))
    assert (me["name"], me["admin"], me["limits"]["requests_per_minute"]) == ("ada", True, 600_000)
    refused(lab.admin.get("/v1/users/me"), 401, "invalid_key")


@pytest.fixture
def store(new_lab, backend):
    """A database as the first start leaves it."""
    database = new_lab(**backend).database()
    migrate(database)
    with database.write() as connection:
        keys.configure_admin(connection, "first key")
    return database


@pytest.mark.parametrize("flags", [{"admin": False}, {"disabled": True}])
def test_a_new_configured_key_gives_admin_no_rights_back_and_the_last_admin_keeps_theirs(store, flags):
    with store.write() as connection:
        admins.recover(connection, "ada")
        users.change(connection, users.named(connection, "admin").id, flags, {})
        admins.check_one_remains(connection)
        keys.configure_admin(connection, "second key")
        assert flags.items() <= users.named(connection, "admin")._asdict().items()
        users.change(connection, users.named(connection, "ada").id, flags, {})
        with pytest.raises(Conflict, match="no admin who can sign in"):
            admins.check_one_remains(connection)


def test_the_settings_take_nobodys_key_and_recovery_enables_nobody(store):
    with store.write() as connection:
        key = admins.recover(connection, "ada").key
        with pytest.raises(Conflict, match="belongs to ada"):
            keys.configure_admin(connection, key)
        users.change(connection, users.named(connection, "admin").id, {"disabled": True}, {})
        with pytest.raises(Conflict, match="admin is disabled"):
            admins.recover(connection, "admin")


def test_recovery_gives_no_key_for_a_database_that_no_service_uses(new_lab):
    answer = new_lab().command("users", "recover", "ada")
    assert (answer.returncode, answer.stdout) == (2, "")
    assert "QBM_HOME" in answer.stderr
