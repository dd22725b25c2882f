"""`streammill catalog` and `sm.catalog`."""

import json

import pytest

import streammill as sm
from support.lake import ids, rows, sqlite_catalog
from support.secure import MARKER, PASSWORD
from support.shell import streammill

URI = "http://127.0.0.1:1/catalog"


def test_the_default_is_shown_without_creating_anything(home):
    assert json.loads(streammill("catalog", "show", "--format", "json").out) == {
        "name": "streammill",
        "type": "sql",
        "uri": f"sqlite:///{home}/lake/catalog.db",
        "warehouse": f"file://{home}/lake",
    }
    assert "already" in streammill("catalog", "reset").out
    assert not home.exists()


def test_passwords_move_to_the_secret_store_and_go_with_a_reset(home):
    text = f"""
        uri: {URI}
        credential: app:{PASSWORD}
        header.X-Api-Key: {PASSWORD}
        s3: {{access-key-id: me, secret-access-key: {PASSWORD}}}
    """
    saved = streammill("catalog", "set", "--file", "-", stdin=text.encode())
    shown = streammill("catalog", "show")
    assert 'credential: "sm:catalog.credential"' in shown.out
    assert MARKER not in saved.out + saved.err + shown.out
    assert not any(MARKER.encode() in file.read_bytes() for file in home.iterdir())

    streammill("catalog", "set", "--file", "-", stdin=shown.out.encode())
    assert streammill("catalog", "show").out == shown.out
    assert len(sm.secrets.list()) == 3
    streammill("catalog", "reset")
    assert sm.secrets.list() == []
    assert sm.catalog.show()["type"] == "sql"


def test_a_secret_in_use_is_not_removed_silently():
    sm.profiles.add("prod", {"type": "nats", "servers": "nats://127.0.0.1:1", "token": PASSWORD})
    sm.catalog.set({"uri": URI, "token": "sm:prod.token"})
    sm.profiles.remove("prod")
    assert "the catalog" in streammill("secret", "list").out
    assert "the catalog" in streammill("secret", "remove", "prod.token").err

    check = sm.catalog.test()
    assert [step.status for step in check.steps] == ["failed", "not tried", "not tried"]
    assert "streammill secret set prod.token" in str(check.error)
    with pytest.warns(sm.StreammillWarning, match="LATER is not set yet"):
        sm.catalog.set({"uri": URI, "token": sm.Secret("LATER")})


def test_pyicebergs_own_file_opens_its_catalog(tmp_path):
    theirs = sqlite_catalog(tmp_path / "theirs.db", "work", warehouse=f"file://{tmp_path}/tables")
    theirs.create_namespace("old")
    theirs.create_table("old.orders", rows(1).schema).append(rows(1))
    file = tmp_path / ".pyiceberg.yaml"
    file.write_text("catalog:\n  work:\n    uri: sqlite:///theirs.db\n    warehouse: tables\n")
    sm.write_table(rows(7), "at_home")

    sm.catalog.set(file=file)
    sm.write_table(rows(2), "new.orders")
    assert ids("old.orders") == [1]
    assert theirs.load_table("new.orders").location().startswith(f"file://{tmp_path}/tables/")
    assert "2 tables" in streammill("catalog", "test").out
    assert sorted(each.name for each in (tmp_path / "tables").iterdir()) == ["new", "old"]

    sm.catalog.reset()
    assert sm.tables() == ["default.at_home"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"uri": URI, "tokn": PASSWORD}, "Did you mean 'token'?"),
        ({"s3.secret-acess-key": PASSWORD}, "Did you mean 's3.secret-access-key'?"),
        ({"type": "glue"}, "type must be one of sql, rest"),
        ({"type": "rest"}, "uri is missing"),
        ({"uri": f"http://me:{PASSWORD}@127.0.0.1:1"}, "uri cannot hold a user or password"),
        ({"uri": f"{URI}?token={PASSWORD}"}, "uri cannot have a query"),
        ({"uri": f"postgresql://me:{PASSWORD}@127.0.0.1:1/db"}, "or an SQLite file"),
        ({"uri": "env:CATALOG"}, "cannot refer to a secret"),
        ({"token": PASSWORD}, "token is for a REST catalog"),
        ({"uri": URI, "token": PASSWORD, "credential": PASSWORD}, "Keep one"),
        ({"uri": URI, "token": "<your token>"}, "placeholder"),
        ({"warehouse": "gs://bucket/lake"}, "warehouse must be a folder, or a place on S3"),
        ({"warehouse": f"s3://me:{PASSWORD}@bucket/lake"}, "warehouse must be"),
        ({"s3.secret-access-key": PASSWORD}, "keys are incomplete"),
        ({"catalog": {"a": {"uri": URI}, "b": {"uri": URI}}}, "several catalogs"),
        ({}, "holds no setting"),
    ],
)
def test_bad_settings_are_refused_and_nothing_is_saved(settings, words, home):
    with pytest.raises(sm.ConfigError) as refused:
        sm.catalog.set(settings)
    assert words in str(refused.value)
    assert MARKER not in str(refused.value)
    assert not home.exists()


def test_a_failed_test_names_its_step(tmp_path):
    (tmp_path / "file").touch()
    sm.catalog.set({"warehouse": tmp_path / "file/lake"})
    done = streammill("catalog", "test", expect=1)
    assert done.out.splitlines()[-1].split() == ["files", "failed"]
    assert "Not a directory" in done.err
