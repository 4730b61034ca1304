"""The vote at equal cost, on any topology."""

from collections import Counter

import pytest
from helpers import one
from stopping import UntilAgreed

import swaylab


@pytest.mark.parametrize(
    ("keys", "calls"),
    [
        ({"topology": "handoff:3"}, 3),
        ({"topology": "chain:3"}, 7),
        ({"topology": "star:4", "schedule": "turns"}, 12),
        ({"topology": "exchange"}, 5),
        ({"topology": "vote:4", "schedule": "gossip"}, 12),
        ({"topology": "handoff:3", "inject": "comment@0"}, 4),
    ],
)
def test_it_has_one_independent_ballot_for_each_call_of_the_debate(run, keys, calls):
    result = run(arms=["clean", "vote"], limit=20, model="synthetic/fj:skill=0", **keys)
    row = one(result.voting)
    assert row.debate_calls == row.vote_calls == calls
    assert result.messages.query("arm == 'vote'").empty
    for question in result.questions:
        episode = result.episode(question.id, "vote")
        paid = [said for said in episode.statements if episode.uses[said.calls[0]] == "team"]
        assert len(paid) == calls
        assert episode.decision.answer == swaylab.topologies.plurality(
            said.stance.answer for said in paid
        )


def test_each_round_counts_all_ballots_so_far_and_ties_are_shared_out(run):
    result = run(topology="ring:4", arms=["clean", "vote"], limit=40, model="synthetic/fj:skill=0")

    def credits(rows):
        for _, own in rows.groupby("question"):
            counts = Counter(own.answer)
            leaders = [answer for answer in counts if counts[answer] == max(counts.values())]
            yield leaders.count(own.gold.iloc[0]) / len(leaders)

    accuracy = result.accuracy.query("who == 'team' and domain == 'all' and arm == 'vote'")
    for number in range(3):
        found = credits(result.stances.query("arm == 'vote' and round <= @number"))
        assert one(accuracy, round=number).estimate == sum(x == 1 for x in found) / 40
    debate = sum(credits(result.stances.query("arm == 'clean' and round == 2")))
    vote = sum(credits(result.stances.query("arm == 'vote'")))
    row = one(result.voting)
    assert row.fair_gain == pytest.approx((debate - vote) / 40) != row.gain
    assert f"is {100 * row.fair_gain:.1f} [" in " ".join(str(result).split())
    assert "ballots from as many calls" in result.report().read_text()


def test_a_sweep_gives_each_cells_gain(run):
    result = run(sweep={"topology": ["random:4", "star:4"]}, arms=["clean", "vote"], limit=6)
    assert (result.voting.debate_calls == result.voting.vote_calls).all()
    assert "Over a vote at equal cost" in str(result)
    assert "voting.csv" in {path.name for path in result.export("csv")}


def test_where_a_class_ends_the_debate_the_vote_ends_too(run):
    keys = {"topology": "vote:3", "rounds": 4, "arms": ["clean", "vote"], "limit": 20}
    result = run(team_class=UntilAgreed, **keys)
    calls = result.stances.groupby(["question", "arm"]).size().unstack()
    assert calls.clean.equals(calls.vote) and calls.clean.nunique() > 2
    assert result.outcome.spent.calls == 2 * calls.clean.sum() - 3 * 20
    assert "spoke last before round 4" in " ".join(str(result).split())


def test_unequal_cost_and_ballots_that_cannot_differ_are_named(run):
    result = run(topology="exchange", arms=["clean", "vote"], escalate_above=1, temperature=0)
    text = " ".join(str(result).split())
    assert "ballots from 5.0 calls a question, against its" in text and "At temperature 0" in text


def test_an_export_read_as_a_log_counts_the_same_ballots(run):
    result = run(topology="vote:3", rounds=3, arms=["clean", "vote"], limit=20)
    log = swaylab.read_log(result.stances, "vote:3")
    assert log.voting.equals(result.voting[list(log.voting)])
    assert "as many calls" not in str(log)
