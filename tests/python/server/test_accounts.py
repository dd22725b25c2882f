"""Setting up, signing in, tokens, groups and the audit log."""

import contextlib
import json
import os
import pty
import re
import shlex
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.serving import listed
from support.shell import start, streammill
from support.site import PASSWORD, ok, refused

FIRST = {"name": "first", "password": PASSWORD}


def sign_in(site, name, password):
    return site.client().post("/api/session", json={"name": name, "password": password})


def audited(site, **search):
    entries = ok(site.admin.get("/api/audit", params=search))
    return [(entry["actor"], entry["action"], entry["target"]) for entry in entries]


def test_the_setup_link_says_how_to_use_it_and_works_once(start_server):
    server = start_server()
    link, browser = server.setup_link, server.client()
    assert ok(browser.get("/healthz")) == {"status": "ok", "set_up": False}
    assert "streammill user add NAME --admin" in browser.get(link).text
    refused(browser.post(link + "0", json=FIRST), 403, "setup_closed")
    assert "10 to 256" in refused(browser.post(link, json=FIRST | {"password": "short"}), 400)

    assert ok(browser.post(link, json=FIRST))["admin"]
    assert [user["name"] for user in ok(browser.get("/api/users"))] == ["first"]
    refused(browser.post(link, json=FIRST | {"name": "second"}), 403, "setup_closed")
    refused(browser.get(link), 403, "setup_closed")
    server.restart()
    assert server.greeting == f"Listening on {server.url}\nOpen it in a browser to sign in.\n"
    assert ok(browser.get("/api/session"))["name"] == "first"


def test_the_welcome_says_who_is_signed_in_and_refuses_nobody(start_server):
    server = start_server()
    browser = server.client(headers={"Origin": server.url})
    version = streammill("--version").out.split()[1]
    assert ok(browser.get("/api/welcome")) == {
        "identity": None,
        "set_up": False,
        "version": version,
    }

    identity = ok(browser.post(server.setup_link, json=FIRST))
    known = {"identity": identity, "set_up": True, "version": version}
    assert ok(browser.get("/api/welcome")) == known
    stale = server.client(cookies=dict(browser.cookies))
    ok(browser.delete("/api/session"))
    assert ok(stale.get("/api/welcome")) == known | {"identity": None}


def test_the_printed_command_makes_the_administrator(start_server):
    server = start_server()
    instructions = server.client().get(server.setup_link).text
    command = re.search(r"^  (curl .*)$", instructions, re.MULTILINE)[1]
    command = command.replace("LINK", server.setup_link)
    command = command.replace("NAME", "first").replace("PASSWORD", PASSWORD)

    _, link, option, body = shlex.split(command)

    assert option == "--json"
    assert ok(server.client().post(link, json=json.loads(body)))["admin"]
    token = streammill("user", "token", "first").out.strip()
    assert ok(server.client(token).get("/api/session"))["name"] == "first"


def test_of_several_who_use_the_link_at_once_one_wins(start_server):
    server = start_server()

    def claim(name):
        return server.client().post(server.setup_link, json=FIRST | {"name": name}).status_code

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(claim, "abc")) == [200, 403, 403]


def test_the_link_dies_with_its_server_or_when_an_administrator_is_added(start_server):
    server = start_server()
    code = server.setup_link.partition("=")[2]
    server.restart()
    refused(server.client().post("/setup", params={"code": code}, json=FIRST), 403)

    streammill("user", "add", "root", "--admin", stdin=PASSWORD.encode())
    refused(server.client().post(server.setup_link, json=FIRST), 403)


def test_a_session_is_a_cookie_that_scripts_and_other_sites_do_not_get(site):
    answer = sign_in(site, "Viewer", PASSWORD)
    assert ok(answer)["name"] == "viewer"
    cookie, *attributes = answer.headers["set-cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    copy = site.client(headers={"Cookie": f"theme=dark; {cookie}", "Origin": site.url})
    ok(copy.get("/api/session"))
    refused(site.client(cookie.partition("=")[2]).get("/api/session"), 401)

    assert "Max-Age=0" in copy.delete("/api/session").headers["set-cookie"]
    refused(copy.get("/api/session"), 401, "signed_out")


def test_a_wrong_name_is_answered_like_a_wrong_password_until_there_are_too_many(site):
    for _ in range(5):
        known, unknown = sign_in(site, "viewer", "wrong"), sign_in(site, "nobody", "wrong")
        assert refused(known, 401, "wrong_password") == refused(unknown, 401)

    barred = sign_in(site, "VIEWER", PASSWORD)
    refused(barred, 429, "too_many_attempts")
    assert 0 < int(barred.headers["retry-after"]) <= 900
    refused(sign_in(site, "nobody", "wrong"), 429)
    ok(sign_in(site, "starter", PASSWORD))
    assert {target for *_, target in audited(site, action="session.refused")} == {"viewer", ""}


def test_no_password_token_or_session_is_kept_or_logged(site):
    secret = "a password to look for"
    ok(site.admin.post("/api/users", json={"name": "new", "password": secret}))
    ok(site.admin.patch("/api/users/new", json={"password": secret}))
    refused(sign_in(site, secret, "typed in the wrong box"), 401)
    browser = site.browser("new", secret)
    token = ok(browser.post("/api/tokens", json={"name": "mine"}))["token"]

    files = [site.log, *filter(lambda path: path.is_file(), site.home.rglob("*"))]
    kept = b"".join(file.read_bytes() for file in files)
    assert b"$argon2id$" in kept
    for text in (secret, token.removeprefix("smt_"), browser.cookies["streammill_session"]):
        assert text.encode() not in kept


def test_changing_a_password_ends_other_sessions_and_a_reset_ends_tokens_too(site):
    here, elsewhere = site.browser("viewer"), site.browser("viewer")
    change = {"current": "wrong", "new": "another password"}
    refused(here.put("/api/session/password", json=change), 403, "wrong_password")

    ok(here.put("/api/session/password", json=change | {"current": PASSWORD}))
    statuses = [each.get("/api/session").status_code for each in (here, elsewhere, site.viewer)]
    assert statuses == [200, 401, 200]
    refused(sign_in(site, "viewer", PASSWORD), 401)

    streammill("user", "password", "viewer", stdin=b"a third password\r\n")
    assert {each.get("/api/session").status_code for each in (here, site.viewer)} == {401}
    ok(sign_in(site, "viewer", "a third password"))


def test_a_token_is_shown_once_and_is_revoked_by_its_owner_or_an_administrator(site):
    made = ok(site.viewer.post("/api/tokens", json={"name": "report", "days": 2}))
    script = site.client(made.pop("token"))
    assert made in ok(site.viewer.get("/api/tokens"))
    assert made in ok(site.admin.get("/api/users/viewer/tokens"))
    assert made not in ok(site.starter.get("/api/tokens"))
    heir = ok(script.post("/api/tokens", json={"name": "for ever"}))
    assert heir["expires"] == made["expires"]

    refused(site.starter.delete(f"/api/tokens/{made['id']}"), 404)
    ok(site.viewer.delete(f"/api/tokens/{made['id']}"))
    ok(site.admin.delete(f"/api/tokens/{heir['id']}"))
    refused(script.get("/api/session"), 401)
    refused(site.client(heir["token"]).get("/api/session"), 401)


def test_each_change_of_a_group_holds_from_the_next_request(site):
    for permissions in [["use_streams"], [], ["manage_streams"], []] * 5:
        ok(
            site.admin.put(
                "/api/groups/g", json={"members": ["viewer"], "permissions": permissions}
            )
        )
        person = ok(site.viewer.get("/api/session"))
        assert [name for name, value in person.items() if value is True] == permissions

    ok(site.admin.delete("/api/groups/starters"))
    assert not ok(site.starter.get("/api/session"))["use_streams"]


def test_a_group_that_names_what_does_not_exist_is_left_as_it_was(site):
    before = ok(site.admin.get("/api/groups"))
    for field in ("members", "profiles"):
        assert "'nope'" in refused(site.admin.put("/api/groups/team", json={field: ["nope"]}), 404)
    refused(site.admin.put("/api/groups/team", json={"permissions": ["admin"]}), 400)
    assert ok(site.admin.get("/api/groups")) == before


def test_a_grant_outlasts_a_change_to_its_profile_but_not_its_removal(site):
    def add(port, *words):
        profile = f"bootstrap_servers: 127.0.0.1:{port}".encode()
        streammill("profile", "add", "prod", "--file", "-", *words, stdin=profile)
        return [name for group in ok(site.admin.get("/api/groups")) for name in group["profiles"]]

    add(1)
    site.grant(profiles=["prod"])
    assert add(2, "--replace") == ["prod"]
    streammill("profile", "remove", "prod")
    assert add(3) == []


def test_the_last_administrator_stays(site):
    refused(site.admin.delete("/api/users/admin"), 409, "last_administrator")
    refused(site.admin.patch("/api/users/admin", json={"admin": False}), 409)
    assert "Make another first" in streammill("user", "remove", "admin", expect=1).err

    ok(site.admin.patch("/api/users/viewer", json={"admin": True}))
    ok(site.admin.patch("/api/users/admin", json={"admin": False}))
    refused(site.admin.get("/api/users"), 403)
    ok(site.viewer.delete("/api/users/admin"))


def test_a_removed_account_leaves_nothing_to_a_new_one_of_its_name(site):
    ok(site.starter.get("/api/session"))
    streammill("user", "remove", "starter")
    refused(site.starter.get("/api/session"), 401)

    streammill("user", "add", "starter", "--group", "managers", stdin=PASSWORD.encode())
    refused(site.starter.get("/api/session"), 401)
    assert {row["name"]: row["groups"] for row in listed("user", "list")}["starter"] == "managers"


@pytest.mark.parametrize(
    ("words", "password", "message", "code"),
    [
        (["a b"], PASSWORD, "cannot be a user's name", 2),
        (["\N{CYRILLIC SMALL LETTER A}dmin"], PASSWORD, "cannot be a user's name", 2),
        (["new"], "", "10 to 256 characters", 2),
        (["new"], f"{PASSWORD}\n{PASSWORD}", "one line", 2),
        (["new", "--group", "nope"], PASSWORD, "no group 'nope'", 1),
    ],
)
def test_a_refused_account_is_not_added(words, password, message, code):
    assert message in streammill("user", "add", *words, stdin=password.encode(), expect=code).err
    assert listed("user", "list") == []


def test_a_name_is_taken_in_any_case(site):
    refused(site.admin.post("/api/users", json=FIRST | {"name": "ADMIN"}), 409, "exists")


@pytest.mark.parametrize("again", [PASSWORD, "something else"])
def test_at_a_terminal_a_password_is_typed_twice_and_not_shown(start_server, again):
    screen, device = pty.openpty()
    shown = b""
    with start("user", "add", "first", stdin=device, stderr=device) as process:
        for prompt, typed in [(b"(not shown): ", PASSWORD), (b"again: ", again)]:
            while prompt not in shown:
                shown += os.read(screen, 4096)
            os.write(screen, f"{typed}\n".encode())
        process.communicate()
    os.close(device)
    os.close(screen)

    assert PASSWORD.encode() not in shown
    assert sign_in(start_server(), "first", PASSWORD).is_success == (again == PASSWORD)


def test_the_command_line_adds_to_a_group_and_takes_from_it(site):
    streammill("profile", "add", "prod", "--file", "-", stdin=b"bootstrap_servers: 127.0.0.1:1")
    add, remove = (["user", "group", verb, "Night"] for verb in ("add", "remove"))
    streammill(*add, "--member", "viewer,outsider", "--permission", "use_streams")
    assert "prod" in streammill(*add, "--profile", "prod", "--namespace", "bronze").out
    assert ok(site.viewer.get("/api/session"))["use_streams"]

    for words, code, message in [
        ([*add, "--permission", "admin"], 2, "manage_streams, use_streams"),
        ([*add, "--member", "nobody"], 1, "no user 'nobody'"),
        ([*add, "--remote-profile", "dev"], 1, "no profile 'dev'"),
        ([*remove, "--profile", "prod", "--member", "veiwer"], 1, "Did you mean 'viewer'?"),
        (["user", "group", "remove", "day", "--member", "viewer"], 1, "no group 'day'"),
    ]:
        assert message in streammill(*words, expect=code).err
    streammill(*remove, "--member", "Viewer")

    assert not ok(site.viewer.get("/api/session"))["use_streams"]
    night = {"name": "Night", "members": "outsider", "permissions": "use_streams"}
    grants = {"profiles": "prod", "namespaces": "bronze", "remote_profiles": ""}
    assert night | grants in listed("user", "group", "list")
    streammill(*remove)
    assert len(ok(site.admin.get("/api/groups"))) == 3
    assert audited(site, limit=2) == [("", "groups.remove", "Night"), ("", "groups.save", "Night")]


def test_the_audit_log_keeps_the_newest_million_entries(site):
    with contextlib.closing(sqlite3.connect(site.home / "streammill.db", timeout=60)) as store:
        store.execute("update sqlite_sequence set seq = 1000001 where name = 'audit'")
        store.commit()

    ok(site.admin.delete("/api/groups/team"))

    kept = [entry["id"] for entry in ok(site.admin.get("/api/audit"))]
    assert (kept[0], kept[-1]) == (1_000_002, 3)


def test_the_audit_log_has_changes_but_not_reads_or_refusals(site):
    newest = ok(site.admin.get("/api/audit"))[0]["id"]
    site.browser("viewer").post("/api/tokens", json={"name": "report"})
    ok(site.admin.get("/api/users"))
    refused(site.viewer.delete("/api/users/starter"), 403)
    ok(site.admin.put("/api/groups/team", json={"namespaces": ["bronze"]}))
    streammill("user", "remove", "starter")

    assert audited(site, limit=4) == [
        ("", "users.remove", "starter"),
        ("admin", "groups.save", "team"),
        ("viewer", "tokens.add", "viewer/report"),
        ("viewer", "session.open", "viewer"),
    ]
    assert audited(site, action="groups", limit=1) == [("admin", "groups.save", "team")]
    assert audited(site, action="group") == []
    removal, grant, *_ = ok(site.admin.get("/api/audit"))
    assert (removal["id"], removal["address"]) == (newest + 4, "command line")
    assert (grant["address"], grant["detail"]) == ("127.0.0.1", '{"namespaces":["bronze"]}')
    assert audited(site, actor="viewer", before=newest + 2) == [
        ("viewer", "session.open", "viewer")
    ]
