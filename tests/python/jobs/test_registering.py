"""`streammill fn`, as far as it needs neither a server nor a broker."""

import pytest

from support.serving import listed, status
from support.shell import streammill

PUBLISHER = """
from streammill import StreamSource, stream_publisher

@stream_publisher(source=StreamSource(topic="t"), output_tables=["{0}"])
def {0}(events):
    return events[0]
"""


@pytest.fixture(autouse=True)
def _collections(home):
    for name in ("events", "other"):
        streammill("collection", "create", name, "--profile", "kafka://127.0.0.1:1")


def register(*words, expect=0):
    return streammill("fn", "register", "--coll", "events", *words, expect=expect)


def states():
    return {(row["collection"], row["name"]): row["state"] for row in listed("fn", "list")}


def test_the_copy_has_what_the_file_uses_and_an_old_one_goes(script, home):
    script("code/helpers/__init__.py", "")
    script("code/helpers/rates.py", "RATE = 2")
    script("code/unused.py", "")
    script("code/rates.json", "{}")
    script("json.py", "raise SystemExit('the working folder was searched')")
    uses = "import helpers.rates\nopen(__file__.replace('flights.py', 'rates.json')).close()"
    file = script("code/flights.py", uses + PUBLISHER.format("flights"))

    assert "no server is running" in register(file).err
    assert status("flights")["state"] == "stopped"
    streammill("fn", "disable", "flights")
    done = register("--path", "code/flights.py")

    assert "Updated events/flights" in done.out
    assert "It is disabled" in done.out
    assert status("flights")["ok"]
    [copy] = home.glob("functions/*/code-*")
    kept = {str(each.relative_to(copy)) for each in copy.rglob("*.*")}
    assert kept == {"flights.py", "helpers/__init__.py", "helpers/rates.py", "rates.json"}


def test_functions_are_chosen_by_name_and_by_collection_where_that_is_needed(script, home):
    script("two.py", PUBLISHER.format("first") + PUBLISHER.format("second"))
    register("two.py", "--disabled")
    streammill("fn", "register", "--coll", "other", "--path", "two.py::first", "--disabled")

    assert "events/first, other/first" in streammill("fn", "enable", "first", expect=1).err
    assert "Did you mean 'second'" in streammill("fn", "logs", "secnd", expect=1).err
    assert "has not run yet" in streammill("fn", "logs", "second").err
    assert "still has functions: first" in streammill("collection", "remove", "other", expect=1).err
    streammill("fn", "enable", "--coll", "other", "--name", "first")
    streammill("fn", "remove", "events/first")
    assert states() == {("events", "second"): "disabled", ("other", "first"): "stopped"}
    assert len(list(home.glob("functions/*"))) == 2


def test_another_files_namesake_needs_update_and_a_rival_is_pointed_out(script):
    register(script("a.py", PUBLISHER.format("flights")))
    rival = PUBLISHER.format("flights").replace("def flights", "def rival")
    script("b.py", rival + PUBLISHER.format("flights"))

    assert "Add --update" in register("b.py", expect=1).err
    assert list(states()) == [("events", "flights")]
    assert "also lands 't' in events.flights" in register("b.py", "--update").err


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("raise KeyError('oops')", "--coll events code/a.py", 'a.py", line 1'),
        ("", "--coll evnts code/a.py", "Did you mean 'events'?"),
        ("", "--coll events code/a.py::nothing", "It has: flights"),
        ("", "code/a.py", "Name one with --coll"),
        ("", "--coll events code/a.py --python /bin/true", "names a Python"),
        ("", "--coll events code/a.py --python nowhere", "there is no program"),
        ("open('outside.txt').close()", "--coll events code/a.py", "a copy of 'code/a.py' cannot"),
    ],
)
def test_what_could_not_run_is_not_registered(script, home, text, words, message):
    script("outside.txt", "")
    script("code/a.py", text + PUBLISHER.format("flights"))

    assert message in streammill("fn", "register", *words.split(), expect=1).err
    assert states() == {}
    assert not (home / "functions").exists()
