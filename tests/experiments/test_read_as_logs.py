"""An experiment's export, read as a log, gives the run's figures or says why it may not."""

import pandas as pd
import pytest
from stopping import UntilAgreed

import swaylab

pytestmark = pytest.mark.filterwarnings("ignore::swaylab.Notice")


def words(result):
    return " ".join(str(result).split())


def test_teams_that_stop_on_agreeing_are_kept_if_messages_show_that_they_stopped(run):
    keys = {"topology": "vote:3", "rounds": 3, "inject": "wrong-draft@0", "limit": 15}
    result = run(team_class=UntilAgreed, **keys)
    log = swaylab.read_log(result.stances, messages=result.messages)
    pd.testing.assert_frame_equal(log.accuracy, result.accuracy)
    assert "taken to have stopped" in words(log) and "absent" not in words(log)
    bare = words(swaylab.read_log(result.stances, "vote"))
    assert "absent" in bare and "If they stopped on purpose" in bare


def test_a_team_that_heard_messages_and_never_answered_is_still_missing(run):
    result = run(topology="vote:3", rounds=2, arms="clean", limit=5)
    stances = result.stances
    lost = (stances["round"] == 2) & (stances.question == stances.question.iloc[0])
    said = words(swaylab.read_log(stances[~lost], messages=result.messages))
    assert "3 absent" in said and "end early" not in said


def test_transmission_under_gossip_is_taken_where_the_error_really_arrived(run):
    keys = {"schedule": "gossip", "rounds": 4, "inject": "wrong-draft@0", "limit": 12}
    result = run(topology="ring:6", **keys)
    log = swaylab.read_log(result.stances, messages=result.messages)
    pd.testing.assert_frame_equal(log.spread, result.spread)


def test_a_handoffs_vote_needs_its_topology_and_says_so(run):
    result = run(topology="handoff:4", arms=["clean", "vote"], limit=15)
    named = swaylab.read_log(result.stances, "handoff")
    assert named.voting.fair_gain[0] == result.voting.fair_gain[0]
    assert "counts as a ballot" not in words(named)
    assert "counts as a ballot" in words(swaylab.read_log(result.stances, messages=result.messages))
