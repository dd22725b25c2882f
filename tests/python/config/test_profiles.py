"""Saving profiles and using them, from Python and the command line."""

import json
import pickle
import re

import pandas as pd
import pytest
from confluent_kafka.admin import ConfigResource

import streammill as sm
from support.secure import MARKER, PASSWORD
from support.shell import streammill

SIGNED_IN = {
    "bootstrap_servers": "b.invalid:9092",
    "security_protocol": "SASL_SSL",
    "sasl_mechanism": "PLAIN",
    "sasl_username": "zoë",
    "sasl_password": PASSWORD,
}
SAVED = {"type": "kafka"} | SIGNED_IN | {"sasl_password": "sm:p.sasl_password"}
FILES = {
    "p.json": json.dumps(SIGNED_IN, indent=2, ensure_ascii=False),
    "p.yaml": "# é\nspec:\n" + "".join(f"  {name}: {value}\n" for name, value in SIGNED_IN.items()),
    "client.properties": (
        "# From the console\nbootstrap.servers=b.invalid:9092\nsecurity.protocol=SASL_SSL\n"
        "sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\\n"
        f"  username='zoë' \\\n  password='{PASSWORD}';\nsasl.mechanism=PLAIN\n"
    ),
}
SAVINGS = {
    "plain": lambda text: text.encode(),
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "tabs": lambda text: text.replace("\n  ", "\n\t").encode(),
    "copied from a page": lambda text: text.replace("\n  ", "\n\xa0\xa0").encode(),
}


def exported(name="p"):
    return json.loads(sm.profiles.export(name))


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_same_profile_however_it_was_saved(tmp_path, name, saving):
    (tmp_path / name).write_bytes(SAVINGS[saving](FILES[name]))
    sm.profiles.add("p", file=tmp_path / name)
    assert exported() == SAVED
    sm.profiles.add("p", SIGNED_IN)  # Refused unless the password is the same too.


def test_the_commands_from_start_to_end(kafka, tmp_path, home):
    topic = kafka.create([{"id": 1}])
    starter = streammill("profile", "template").out
    assert streammill("profile", "list").out == ""
    assert not home.exists()
    (tmp_path / "p.yaml").write_text(starter.replace("localhost:9092", kafka.bootstrap))

    assert streammill("profile", "add", "local", "--file", tmp_path / "p.yaml").err == ""
    listed = json.loads(streammill("profile", "list").out)
    assert listed == {"name": "local", "type": "kafka", "address": kafka.bootstrap}
    assert [listed] == sm.profiles.list()
    assert "failed" not in streammill("profile", "test", "local").out
    assert json.loads(streammill("read", "local", topic).out)["id"] == 1
    assert "Did you mean 'local'?" in streammill("topics", "locla", expect=1).err

    copy = streammill("profile", "export", "local", "--format", "yaml").stdout
    streammill("profile", "add", "copy", "--file", "-", stdin=copy)
    streammill("profile", "remove", "local")
    assert [each["name"] for each in sm.profiles.list()] == ["copy"]
    assert pickle.loads(pickle.dumps(sm.stream("copy"))).read(topic)["id"].tolist() == [1]


def test_a_url_needs_no_home_folder(kafka, home):
    assert sm.stream(kafka.url + "?client.rack=a").read(kafka.create([{}])).shape[0] == 1
    assert sm.profiles.test(kafka.url).ok
    assert not home.exists()


@pytest.mark.filterwarnings("ignore::streammill.StreammillWarning")
@pytest.mark.parametrize("format", ["yaml", "json"])
@pytest.mark.parametrize("kind", ["kafka", "redpanda", "pulsar", "nats", "kinesis"])
def test_every_starter_is_a_valid_profile_and_survives_export(kind, format):
    sm.profiles.add("p", sm.profiles.template(kind, format=format))
    sm.profiles.add("again", sm.profiles.export("p", format=format))
    assert exported("again") == exported("p")
    assert exported()["type"] == kind
    if kind in {"kafka", "redpanda"}:
        assert exported()["bootstrap_servers"].endswith(":9092" if kind == "kafka" else ":19092")


@pytest.mark.filterwarnings("ignore::streammill.StreammillWarning")
@pytest.mark.parametrize("kind", ["kafka", "pulsar", "nats", "kinesis"])
def test_the_optional_lines_of_a_starter_are_valid_too(kind):
    starter = sm.profiles.template(kind)
    sm.profiles.add("p", starter)
    sm.profiles.add("all", re.sub(r"(?m)^# (?= *[a-z_.]+:( |$))", "", starter))
    assert exported("all").keys() > exported("p").keys()


def test_the_profiles_defaults_govern_topics_and_writes(kafka, new_name):
    first, second, third = new_name(), new_name(), new_name()
    fields = {"brokers": kafka.bootstrap, "default_partitions": 3, "default_retention_days": 2}
    sm.profiles.add("p", fields | {"bootstrap_topics": [first]})
    assert sm.profiles.test("p").steps[-1] == ("bootstrap topic", "ok", f"'{first}' was created")
    assert sm.profiles.test("p").steps[-1].detail == f"'{first}' exists"
    resource = ConfigResource("topic", first)
    settings = kafka.admin.describe_configs([resource])[resource].result()
    assert settings["retention.ms"].value == str(2 * 86_400_000)

    frame = pd.DataFrame({"id": [1]})
    with pytest.raises(sm.TopicNotFoundError):
        sm.stream("p").write(frame, second)
    more = {"auto_create_on_write": True, "bootstrap_topics": [third], "compression": "zstd"}
    sm.profiles.add("p", fields | more, replace=True)
    client = sm.stream("p")
    client.write(frame, second)
    assert [client.describe(t)["partition_count"] for t in (first, second, third)] == [3, 3, 3]


def test_a_profile_is_replaced_only_when_asked():
    sm.profiles.add("p", SIGNED_IN)
    changed = SIGNED_IN | {"sasl_password": "another"}
    with pytest.raises(sm.ConfigError, match="already a different profile 'p'"):
        sm.profiles.add("p", changed)
    sm.profiles.add("p", SIGNED_IN)
    sm.profiles.add("p", changed, replace=True)
    assert (exported(), sm.secrets.list()) == (SAVED, ["p.sasl_password"])


def test_a_moved_password_lives_as_long_as_some_profile_needs_it():
    sm.secrets.set("mine", "x")
    sm.profiles.add("p", SIGNED_IN)
    sm.profiles.add("copy", sm.profiles.export("p"))
    sm.profiles.add("p", SIGNED_IN | {"sasl_password": "another"}, replace=True)
    assert exported()["sasl_password"] == "sm:p.sasl_password.2"
    sm.profiles.remove("p")
    sm.profiles.add("copy", SIGNED_IN)  # Still the first password.
    sm.profiles.remove("copy")
    assert sm.secrets.list() == ["mine"]


@pytest.mark.parametrize(
    "fields",
    [
        {"conn_cfg": {"sasl.mechanism": "PLAIN", "sasl.username": "u", "sasl.password": PASSWORD}},
        {"client_settings": {"sasl.oauthbearer.assertion.private.key.passphrase": PASSWORD}},
        {"sasl.jaas.config": f'PlainLoginModule required username="u" password="{PASSWORD}";'},
        {"servers": f"kafka://u:{PASSWORD}@b.invalid", "sasl_mechanism": "PLAIN"},
        {"schema_registry_url": f"https://u:{PASSWORD}@r.invalid"},
        {"schema_registry": {"configs": {"bearer.auth.token": PASSWORD}}},
        {"schema_registry": {"configs": {"basic.auth.user.info": f"u:{PASSWORD}"}}},
        {"type": "nats", "servers": [f"nats://u:{PASSWORD}@b.invalid"]},
        {"type": "nats", "token": PASSWORD},
    ],
)
def test_no_password_is_kept_or_shown_as_written(fields, home):
    text = json.dumps({"servers": "b.invalid"} | fields).encode()
    runs = [streammill("profile", "add", "p", "--file", "-", stdin=text)]
    runs += [
        streammill(*words.split()) for words in ["profile export p", "profile list", "secret list"]
    ]
    assert "was moved to the secret store" in runs[0].err
    assert not any(MARKER in run.out + run.err for run in runs)
    assert not any(MARKER.encode() in file.read_bytes() for file in home.iterdir())


@pytest.mark.parametrize(
    "target", [f"kafka://u:{PASSWORD}@b.invalid", f"u:{PASSWORD}@b.invalid", f"x://{PASSWORD}"]
)
def test_a_target_that_may_hold_a_password_is_refused_unquoted(target):
    with pytest.raises(sm.ArgumentError, match="kafka://localhost:9092") as raised:
        sm.stream(target)
    assert MARKER not in str(raised.value)


@pytest.mark.parametrize(
    ("keywords", "kind", "words"),
    [
        ({"config": {"bootstrap_servrs": "a"}}, sm.ConfigError, "Did you mean 'bootstrap_servers'"),
        ({"config": {"servers": object()}}, sm.ArgumentError, "not object"),
        ({"config": {("a",): 1}}, sm.ArgumentError, "plain values"),
        ({"config": "prod.yaml"}, sm.ArgumentError, "use file="),
        ({"config": ["a"]}, sm.ArgumentError, "not list"),
        ({}, sm.ArgumentError, "fields or file="),
        ({"file": "no-such.yaml"}, sm.ConfigError, "'no-such.yaml' .No such file"),
        ({"file": "."}, sm.ConfigError, "Is a directory"),
        ({"file": "/dev/zero"}, sm.ConfigError, "larger than the limit of 1 MiB"),
        (
            {"name": "a b", "config": {"servers": "a"}},
            sm.ArgumentError,
            "cannot be a profile's name",
        ),
    ],
)
def test_a_bad_profile_is_refused_and_nothing_is_made(home, keywords, kind, words):
    with pytest.raises(kind, match=words):
        sm.profiles.add(**{"name": "p"} | keywords)
    assert not home.exists()


def test_a_secret_is_looked_up_when_used_and_not_before(kafka):
    with pytest.warns(sm.StreammillWarning, match="BROKERS is not set yet"):
        sm.profiles.add("p", {"bootstrap_servers": sm.Secret("BROKERS")})
    client = sm.stream("p")
    with pytest.raises(sm.ConfigError, match="streammill secret set BROKERS"):
        client.topics()
    assert sm.profiles.test("p").failed_step == "settings"
    sm.secrets.set("BROKERS", kafka.bootstrap)
    assert kafka.create() in client.topics()


def test_a_kerberos_setting_that_a_shell_would_act_on_is_refused(refusing_address):
    # Without GSSAPI no command is run, whatever becomes of the check.
    for name, value in [("principal", "a;b"), ("keytab", "$HOME/a"), ("principal", "-a")]:
        settings = {f"sasl.kerberos.{name}": value}
        profile = {"bootstrap_servers": refusing_address, "client_settings": settings}
        streammill(
            "profile", "add", "p", "--file", "-", "--replace", stdin=json.dumps(profile).encode()
        )

        assert "shell command" in streammill("topics", "p", expect=1).err
