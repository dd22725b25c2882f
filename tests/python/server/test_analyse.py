"""Analyse on every broker, whose tails and timestamps all differ."""

from support.api import Source, names
from support.peer import Record, new_name, numbered
from support.site import ok


def analyse(site, peer, topic):
    source = Source(site, "cluster", peer.profile)
    return ok(site.admin.post(f"{source.topic(topic)}/analyse", json={}))


def test_goes_by_the_newest_messages(site, peer):
    topic = peer.create()
    peer.send(topic, numbered(range(200), old=True))
    peer.send(topic, [*numbered(range(499), region="eu"), Record(b"{broken", key="k")])
    analysis = analyse(site, peer, topic)
    assert (analysis["messages"], analysis["parse_failures"]) == (500, 1)
    assert [name for name in names(analysis["columns"]) if name[0] != "_"] == ["n", "region"]
    assert analysis["rate"] > 0
    assert peer.consumers(topic) == []


def test_an_empty_topic_has_no_rate(site, peer):
    analysis = analyse(site, peer, peer.create(3 if peer.has_partitions else 1))
    assert (analysis["messages"], analysis["rate"], analysis["sampled"]) == (0, None, False)


def test_a_subject_without_a_stream_is_listened_to(site, nats_peer):
    analysis = analyse(site, nats_peer, new_name())
    assert (analysis["messages"], analysis["rate"]) == (0, 0)
