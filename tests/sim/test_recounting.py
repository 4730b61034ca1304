"""Stored episodes are decided again by the rule that live ones follow."""

import sqlite3
from contextlib import closing

import swaylab

TWO_OF_THREE = {
    "topology": "vote:3",
    "rounds": 0,
    "agents": {2: {"context": "mute"}},
    "model": swaylab.Model(name="python/v1", function=lambda turn: "?" if turn.context else "A"),
    "out": "run",
}


def test_resuming_a_run_of_the_first_release_leaves_one_rule_for_missing_ballots(run):
    run(**TWO_OF_THREE, limit=2)
    with closing(sqlite3.connect("run/run.sqlite")) as connection, connection:
        connection.execute("UPDATE meta SET value = json_remove(value, '$.mended')")
        connection.execute("UPDATE episodes SET answer = NULL, status = 'missing'")
    assert set(swaylab.open_run("run").decisions.status) == {"missing"}
    assert set(run(**TWO_OF_THREE, limit=2, max_calls=0).decisions.status) == {"ok"}


def test_rereading_the_same_replies_changes_no_decision(run):
    stored = run(topology="chain:3", rounds=0, escalate_above=1, limit=20)
    assert swaylab.reread(stored.path, "copy").decisions.equals(stored.decisions)
