"""Profiles, Test Connection and secrets over HTTP."""

import uuid

import pytest

import streammill as sm
from support.api import Source, count, names, slots
from support.site import ok, refused
from support.topics import wait_until

PASSWORD = "correct-horse-4711"


def signed_in(address, password):
    return {
        "bootstrap_servers": address,
        "security_protocol": "SASL_PLAINTEXT",
        "sasl_mechanism": "PLAIN",
        "sasl_username": "app",
        "sasl_password": password,
    }


def connection_test(site, **body):
    return ok(site.admin.post("/api/profile-tests", json=body))


def test_every_starter_config_can_be_saved_and_read_back(site):
    templates = ok(site.admin.get("/api/profile-templates"))
    assert len(templates) == 5
    for template in templates:
        path = f"/api/profiles/{template['type']}"
        saved = ok(site.admin.put(path, json={"config": template["yaml"]}))
        assert saved["type"] == template["type"]
        for form in ("config", "yaml"):
            ok(site.admin.put(path, json={"config": saved[form], "replace": True}))
            assert ok(site.admin.get(path))["config"] == saved["config"]
        refused(site.admin.put(path, json={"config": template["config"]}), 409, "exists")


def test_people_see_only_their_profiles_and_not_where_they_lead(site, prod, refusing_address):
    Source(site, "prod2", {"bootstrap_servers": refusing_address})
    assert ok(site.viewer.get("/api/profiles")) == [{"name": "prod", "type": "kafka"}]
    assert ok(site.outsider.get("/api/profiles")) == []
    assert ok(site.admin.get("/api/profiles"))[1]["address"] == refusing_address
    hidden, absent = (
        refused(site.viewer.get(f"/api/profiles/{name}/topics"), 404) for name in ("prod2", "prod3")
    )
    assert hidden.replace("prod2", "prod3") == absent


def test_a_test_names_the_step_that_fails_and_creates_bootstrap_topics(
    site, kafka, refusing_address
):
    topic = f"test-{uuid.uuid4().hex[:12]}"
    config = {"bootstrap_servers": kafka.bootstrap, "bootstrap_topics": [topic]}
    passed = connection_test(site, config=config)
    kafka.created.append(topic)
    assert (passed["ok"], passed["failure"]) == (True, None)
    assert passed["steps"][-1]["detail"] == f"'{topic}' was created"
    assert ok(site.admin.get("/api/profiles")) == []

    Source(site, "down", {"bootstrap_servers": refusing_address})
    failed = connection_test(site, profile="down")
    assert not failed["ok"]
    assert [step["name"] for step in failed["steps"] if step["status"] == "failed"] == [
        "connection"
    ]
    refused(site.admin.post("/api/profile-tests", json={}), 400)
    refused(site.admin.post("/api/profile-tests", json={"profile": "none"}), 404)


def test_secrets_are_write_only(site, refusing_address):
    config = signed_in(refusing_address, PASSWORD)
    answers = [
        site.admin.put("/api/secrets/PASS", json={"value": PASSWORD}),
        site.admin.put("/api/profiles/bare", json={"config": config}),
        site.admin.put(
            "/api/profiles/named", json={"config": signed_in(refusing_address, "sm:PASS")}
        ),
        site.admin.get("/api/profiles/bare"),
        site.admin.get("/api/profiles"),
        site.admin.post("/api/profile-tests", json={"config": config}),
        site.admin.get("/api/audit"),
        listed := site.admin.get("/api/secrets"),
    ]
    for answer in answers:
        ok(answer)
        assert PASSWORD not in answer.text
    assert {secret["name"]: secret["used_by"] for secret in listed.json()} == {
        "PASS": ["named"],
        "bare.sasl_password": ["bare"],
    }
    refused(site.admin.get("/api/secrets/PASS"), 405)
    assert PASSWORD not in site.admin.put("/api/secrets/PASS", json={"value": [PASSWORD]}).text
    assert not [file for file in site.home.glob("*.*") if PASSWORD.encode() in file.read_bytes()]

    assert "named" in ok(site.admin.delete("/api/secrets/PASS"))["warnings"][0]
    assert ok(site.admin.get("/api/profiles/named"))["missing_secrets"] == ["PASS"]
    refused(site.admin.delete("/api/secrets/PASS"), 404)


@pytest.mark.parametrize("field", ["ssl_ca_location", "ssl_ca_pem", "ssl_keystore_location"])
def test_a_secret_in_the_wrong_field_is_not_read_back_in_the_error(site, refusing_address, field):
    ok(site.admin.put("/api/secrets/PASS", json={"value": PASSWORD}))
    config = {"bootstrap_servers": refusing_address, "security_protocol": "SSL", field: "sm:PASS"}
    answer = site.admin.post("/api/profile-tests", json={"config": config})
    assert not ok(answer)["ok"]
    assert PASSWORD not in answer.text


def test_a_profile_cannot_bring_code(site, refusing_address):
    config = {
        "bootstrap_servers": refusing_address,
        "client_settings": {"plugin.library.paths": "x"},
    }
    for answer in (
        site.admin.put("/api/profiles/prod", json={"config": config}),
        site.admin.post("/api/profile-tests", json={"config": config}),
    ):
        assert "may not load or run code" in refused(answer, 400)


def test_a_changed_profile_drops_its_windows_but_keeps_its_topics(site, prod, orders, kafka):
    config = {"bootstrap_servers": kafka.bootstrap}
    ok(prod.start(count(orders)))
    ok(site.admin.put(prod.path, json={"config": config, "replace": True}))
    assert ok(prod.poll(count(orders)))["state"] == "running"
    ok(site.admin.put(prod.path, json={"config": config | {"acks": "1"}, "replace": True}))
    assert ok(prod.poll(count(orders)))["state"] == "cold"
    assert names(ok(site.viewer.get(f"{prod.path}/topics"))) == [orders]


@pytest.mark.parametrize("over_http", [True, False])
def test_a_profile_made_again_inherits_nothing(site, prod, orders, kafka, over_http):
    ok(site.admin.put(f"{prod.topic(orders)}/pin"))
    if over_http:
        ok(site.admin.delete(prod.path))
    else:
        sm.profiles.remove("prod")
        wait_until(lambda: "streammill_stream_slots_used 0" in site.admin.get("/metrics").text, "0")
    assert slots(site) == []
    Source(site, "prod", {"bootstrap_servers": kafka.bootstrap})
    assert ok(site.admin.get(f"{prod.path}/topics")) == []
    assert ok(site.viewer.get("/api/profiles")) == []
