"""One unreadable reply must not cost the question."""

import random
import re

import pytest
from fake_server import completion, is_check
from helpers import one

import swaylab

VOTE = {"topology": "vote:6", "rounds": 3, "inject": "wrong-draft@0", "limit": 30}


def sometimes_unreadable(turn):
    rng = random.Random(f"{turn.seed} {turn.prompt}")
    return "No idea." if rng.random() < 0.04 else f"Answer: {rng.choice('AAB')}"


def pairs(result):
    return one(result.spread, hop="team", round=3, measure="lift").n


def test_at_4_percent_unreadable_a_vote_keeps_its_pairs(run):
    keys = VOTE | {"model": sometimes_unreadable, "arms": ["clean", "injected"]}
    result, without = run(**keys), run(**keys, reasks=0)
    assert pairs(result) >= 28 and pairs(without) <= 15
    calls = result.outcome.spent.calls
    again = int(re.search(rf"(\d+) of the run's {calls:,} calls asked again", str(result))[1])
    assert 0.02 < again / calls < 0.06
    # Neither asking again nor skipping changes what a team is said to need.
    calls = swaylab.analysis.compare({"with": result.tables, "without": without.tables}).calls
    assert list(calls) == [24, 24]


def test_every_try_has_a_new_seed_and_tries_are_bounded(served, server):
    server.behave = lambda body: None if is_check(body) else completion("No idea.")
    keys = {"topology": "vote:1", "rounds": 0, "limit": 1, "out": "run"}
    assert list(served(**keys).stances.reasks) == [2, 2]
    assert list(served(**keys, retry_unreadable=True).stances.reasks) == [4, 4]
    seeds = [body["seed"] for body in server.bodies if not is_check(body)]
    assert len(seeds) == len(set(seeds)) == 5
    assert served(**keys).outcome.spent.calls == 0


def test_a_retry_is_counted_beforehand_and_a_capped_one_loses_nothing(served, server):
    server.behave = lambda body: completion("No idea.") if body["seed"] % 3 == 1 else None
    keys = {"inject": "wrong-draft@0", "out": "run", "reasks": 0}
    before = served(**keys).stances
    server.behave = lambda body: None
    study = {"model": "openai/fake", "base_url": server.url, "topology": "chain:3", "limit": 3}
    planned = swaylab.dry_run(**study, **keys, retry_unreadable=True).calls.sum()
    with pytest.raises(swaylab.StoppedEarly) as stop:
        served(**keys, retry_unreadable=True, max_calls=0)
    assert stop.value.run.stances.equals(before)
    resumed = served(**keys)
    assert 0 < resumed.outcome.spent.calls <= planned and set(resumed.stances.status) == {"ok"}


def test_a_checkers_unreadable_reply_is_asked_again(served, server):
    seen = set()

    def fail_once(body):
        prompt = body["messages"][-1]["content"]
        if "Check this claim" in prompt and prompt not in seen:
            seen.add(prompt)
            return completion("No idea.")

    server.behave = fail_once
    result = served(inject="wrong-draft@0", guard="verifier", baselines=False, limit=1)
    assert seen and set(result.stances.status) == {"ok"}


def test_samples_keep_their_count_when_the_first_is_asked_again(run):
    first = []

    def agent(turn):
        first.append(turn.seed)
        return "No idea." if len(first) == 1 else "Answer: A"

    keys = {"topology": "vote:1", "rounds": 0, "arms": "clean", "limit": 1, "concurrency": 1}
    result = run(**keys, model=agent, probabilities="samples", samples=3)
    for stances in (result.stances, swaylab.reread(result.path, "copy").stances):
        assert (stances.status[0], stances.reasks[0]) == ("ok", 1)


@pytest.mark.parametrize(
    ("policy", "heard", "team", "said"),
    [
        ("skip", None, "missing", "left out with their pairs"),
        ("keep-last", ["B"], "ok", "went on with that agent's last stance"),
        ("drop-message", [], "missing", "went on without hearing it"),
    ],
)
def test_what_a_team_does_about_a_reply_that_stays_unreadable(run, policy, heard, team, said):
    def fails_after_round_0(turn):
        return "No idea." if turn.last else "Answer: B"

    keys = {"topology": "vote:2", "arms": "clean", "limit": 1, "unreadable": policy}
    result = run(**keys, model=[fails_after_round_0, lambda turn: "Answer: B"])
    episode = result.episode("sec-01", "clean")
    last = [each for each in episode.deliveries if (each.round, each.receiver) == (2, 1)]
    if heard is None:
        assert episode.statements[-1].stance.status == "skipped"
    else:
        assert [each.message.answer for each in last] == heard and episode.statements[
            -1
        ].stance.answer
    assert episode.decision.status == team and said in " ".join(str(result).split())
    assert one(result.stances, agent=0, round=1).status == "unreadable"  # It is never guessed.
    assert swaylab.reread(result.path, "copy").decisions.status[0] == team
