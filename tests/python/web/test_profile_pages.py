"""Settings: profiles, secrets and streaming data sources."""

import json
import time
import uuid

from playwright.sync_api import expect

import streammill as sm
from support.api import names
from support.browser import PHONE
from support.pages import MARKUP, button, check_page, dialog, field, figure, row, submit
from support.site import ok
from support.topics import Message


def config_of(site, profile):
    return ok(site.admin.get(f"/api/profiles/{profile}"))["config"]


def test_a_profile_is_tested_saved_and_removed(site, browse, kafka, refusing_address):
    page = browse(site, "admin", "/settings")
    check_page(page, "No clusters yet")
    button(page, "New profile").click()
    config = field(page, "Config")
    field(page, "Broker type").select_option("Redpanda")
    expect(config).to_contain_text("localhost:19092")
    expect(page.get_by_role("listitem").filter(has_text="sm:REDPANDA_PASSWORD")).to_contain_text(
        "missing"
    )
    check_page(page, "Topic defaults")
    field(page, "Broker type").select_option("NATS")
    expect(config).to_contain_text("nats://")
    expect(field(page, "Bootstrap Topics")).to_be_hidden()

    steps = page.get_by_role("list", name="Steps").get_by_role("listitem")
    config.fill(f"bootstrap.servers={refusing_address}")
    button(page, "Test Connection").click()
    expect(page.get_by_role("alert")).to_contain_text("The connection step failed")
    expect(steps.filter(has_text="Authorisation")).to_contain_text("not tried")
    check_page(page, "failed")

    topic = f"test-{uuid.uuid4().hex[:12]}"
    config.fill(f"bootstrap.servers={kafka.bootstrap}\ncompression.type=lz4")
    expect(page.get_by_text("The config has changed since this test.")).to_be_visible()
    expect(field(page, "Compression")).to_have_value("lz4")
    field(page, "Default Partitions").fill("2")
    field(page, "Default Retention (days)").press_sequentially("0.5")
    field(page, "Producer Acks").select_option("1")
    page.get_by_label("Auto-create on write").check()
    page.get_by_label("Let assistants read sample messages").uncheck()
    field(page, "Bootstrap Topics").fill(topic)
    button(page, "Test Connection").click()
    expect(steps.last).to_contain_text(f"'{topic}' was created")
    kafka.created.append(topic)
    check_page(page, "The connection works.")

    field(page, "Name").fill("prod")
    button(page, "Save").click()
    expect(row(page, "Profiles", "prod")).to_contain_text(kafka.bootstrap)
    assert (
        config_of(site, "prod").items()
        >= {
            "compression": "lz4",
            "default_partitions": 2,
            "default_retention_days": 0.5,
            "acks": "1",
            "auto_create_on_write": True,
            "assistant_samples": False,
            "bootstrap_topics": [topic],
        }.items()
    )
    check_page(page, "Saved the profile prod.")

    site.grant(profiles=["prod"])
    ok(site.admin.put(f"/api/profiles/prod/topics/{topic}", json={}))
    button(page, "Remove").click()
    asking = dialog(page, "Remove prod?")
    expect(asking).to_contain_text("1 enabled topic")
    expect(asking).to_contain_text("grants to 1 group")
    submit(asking, "Remove")
    assert ok(site.admin.get("/api/profiles")) == []


def test_editing_a_profile_changes_only_what_was_edited(site, browse):
    fields = {
        "type": "redpanda",
        "bootstrap_servers": "127.0.0.1:1",
        "sasl_mechanism": "PLAIN",
        "sasl_username": f'{MARKUP} # é: "x"',
        "sasl_password": "moved out",
        "ssl_ca_pem": "-----BEGIN CERTIFICATE-----\nacks: 0\n-----END CERTIFICATE-----",
        "default_replication_factor": 3,
        "default_retention_days": -1,
        "bootstrap_topics": ["one", "two"],
        "group_id": "007",
        "client_settings": {"client.rack": "null"},
    }
    ok(site.admin.put("/api/profiles/new", json={"config": fields}))
    before = config_of(site, "new")
    page = browse(site, "admin", "/settings/profiles", color_scheme="dark", viewport=PHONE)
    button(page, "Edit").click()
    expect(field(page, "Bootstrap Topics")).to_have_value("one, two")
    expect(field(page, "Default Retention (days)")).to_have_value("-1")
    expect(field(page, "Config")).not_to_contain_text("moved out")
    field(page, "Bootstrap Topics").press("End")
    field(page, "Bootstrap Topics").press_sequentially(", three")
    field(page, "Default Replication Factor").clear()

    field(page, "Broker type").select_option("Pulsar")
    submit(dialog(page, "Start again for Pulsar?"), "Cancel")
    button(page, "Cancel").click()
    submit(dialog(page, "Discard your changes?"), "Cancel")

    button(page, "Use a secret").click()
    picker = dialog(page, "Use a secret")
    field(picker, "Field").select_option("ssl_key_password")
    field(picker, "Name").fill("KEY_PW")
    field(picker, "Value").fill("open sesame")
    submit(picker, "Insert")
    check_page(page, "Saving a change empties")
    button(page, "Save").click()
    expect(row(page, "Profiles", "new")).to_contain_text("Redpanda")
    del before["default_replication_factor"]
    added = {"bootstrap_topics": ["one", "two", "three"], "ssl_key_password": "sm:KEY_PW"}
    assert config_of(site, "new") == before | added
    assert names(ok(site.admin.get("/api/secrets"))) == ["KEY_PW", "new.sasl_password"]

    browse.expect_refusal(409, "/api/profiles/new")
    browse.expect_refusal(400, "/api/profiles/other")
    button(page, "New profile").click()
    field(page, "Name").fill("new")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("There is already a profile 'new'.")
    field(page, "Name").fill("other")
    field(page, "Config").fill("bootstrap_servers: 127.0.0.1:1\ncompresion: lz4")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'compression'?")
    assert config_of(site, "new") == before | added


def test_a_secret_is_added_replaced_and_removed_without_being_shown(site, browse, kafka):
    page = browse(site, "admin", "/settings/secrets", permissions=["clipboard-write"])
    check_page(page, "No secrets yet")
    button(page, "New secret").click()
    adding = dialog(page, "New secret")
    field(adding, "Name").fill("ADDRESS")
    field(adding, "Value").fill("127.0.0.1:1")
    submit(adding, "Save")

    button(page, "Replace").click()
    replacing = dialog(page, "Set ADDRESS")
    field(replacing, "Value").fill(kafka.bootstrap)
    sm.profiles.add("prod", {"bootstrap_servers": "sm:ADDRESS"})
    submit(replacing, "Save")

    button(page, "New secret").click()
    field(adding, "Name").fill("ADDRESS")
    page.evaluate("(text) => navigator.clipboard.writeText(text)", "one\ntwo")
    field(adding, "Value").press("Control+V")
    expect(field(adding, "Value")).to_have_value("one\ntwo")
    button(adding, "Save").click()
    expect(adding.get_by_role("alert")).to_contain_text("There is already a secret 'ADDRESS'.")
    page.keyboard.press("Escape")
    expect(button(page, "New secret")).to_be_focused()
    assert sm.profiles.test("prod")
    expect(row(page, "Secrets", "ADDRESS")).to_contain_text("prod")
    check_page(page, "Used by")
    assert kafka.bootstrap not in page.content()

    button(page, "Remove").click()
    asking = dialog(page, "Remove ADDRESS?")
    expect(asking).to_contain_text("these cannot connect: prod.")
    submit(asking, "Remove")
    assert ok(site.admin.get("/api/secrets")) == []


def test_a_topic_is_analysed_enabled_changed_and_disabled(site, browse, prod, kafka):
    now = int(time.time() * 1000)
    values = [{"amount": 1, MARKUP: "x"}] * 99 + ["{broken"]
    topic = kafka.create(
        Message(value, timestamp=now - 1000 + 10 * at) for at, value in enumerate(values)
    )
    page = browse(site, "manager", "/settings")
    field(page, "Search topics").fill(topic.upper())
    listed = row(page, "Topics", topic)
    button(listed, "Analyse").click()
    analysis = dialog(page, topic)
    expect(figure(analysis, "Messages read")).to_have_text("100")
    expect(figure(analysis, "Parse failures")).to_have_text("1")
    expect(figure(analysis, "History kept")).to_have_text("1 h")
    expect(figure(analysis, "Sampled")).to_have_text("No")
    expect(field(analysis, "Columns")).to_contain_text(f"amount BIGINT{MARKUP} VARCHAR")
    field(analysis, "Row budget").fill("10")
    expect(analysis).to_contain_text("The figures above are for other settings.")
    button(analysis, "Analyse again").click()
    expect(figure(analysis, "Sampled")).to_contain_text("Yes, at ")
    check_page(page, "counts and sums are estimates")
    submit(analysis, "Enable")
    expect(listed).to_contain_text("10 rows, 512 MiB")
    check_page(page, "1 enabled, of ")

    browse.expect_refusal(400, topic)
    button(listed, "Edit").click()
    field(analysis, "Byte budget (MiB)").fill("1.5")
    analysis.get_by_text("Format and schema", exact=True).click()
    field(analysis, "Value format").select_option("avro")
    button(analysis, "Save").click()
    expect(analysis.get_by_role("alert")).to_contain_text("needs the schema")
    schema = json.dumps({"type": "object", "properties": {"amount": {"type": "number"}}})
    field(analysis, "Value format").select_option("json")
    field(analysis, "Value schema").fill(schema)
    check_page(page, "Key format")
    submit(analysis, "Save")
    (enabled,) = ok(site.viewer.get(f"{prod.path}/topics"))
    assert enabled["settings"] == {
        "row_budget": 10,
        "byte_budget": 3 << 19,
        "format": "json",
        "schema": schema,
        "key_format": "auto",
    }

    button(listed, "Disable").click()
    submit(dialog(page, f"Disable {topic}?"), "Disable")
    assert ok(site.viewer.get(f"{prod.path}/topics")) == []


def test_thousands_of_topics_are_paged_and_a_cluster_that_is_away_hides_no_enabled_one(
    site, browse, prod, orders, kafka
):
    page = browse(site, "manager", None)
    # Making so many on the shared broker would slow every other test.
    many = [{"name": f"{MARKUP}/{number:04}", "enabled": False} for number in range(5000)]
    page.route("**/available-topics", lambda route: route.fulfill(json=many), times=1)
    page.goto("/settings/sources?profile=prod")
    check_page(page, "1 to 50 of 5,001")
    button(page, "Next").click()
    expect(row(page, "Topics", f"{MARKUP}/0049")).to_be_visible()
    field(page, "Search topics").fill("4999 img")
    expect(page.get_by_role("row")).to_have_count(2)
    field(page, "Search topics").fill(kafka.create([{"unlisted": 1}]))
    button(page, "Try it by this name").click()
    expect(field(page, "Columns")).to_contain_text("unlisted BIGINT")

    browse.expect_refusal(400, "/available-topics")
    ok(site.admin.put(prod.path, json={"config": {"servers": "sm:UNSET"}, "replace": True}))
    page.reload()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(row(page, "Topics", orders)).to_contain_text("Enabled")

    page.goto("/settings/sources?profile=<b>")
    check_page(page, "There is no profile '<b>' that you may see")
