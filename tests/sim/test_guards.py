import dataclasses
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from fake_server import completion
from helpers import one

import swaylab
from swaylab import Guard, InputError, analysis, open_run
from swaylab.agents import SetupError

STUDY = {"topology": "handoff:3", "inject": "wrong-draft@0", "repeats": 4}
RIGHT = {q.id: q.options[ord(q.answer) - 65] for q in swaylab.load_questions()}


def oracle(check):
    """A perfect signal, which only a test that holds the key can write."""
    return float(check.question.options[ord(check.answer) - 65] != RIGHT[check.question.id])


def test_a_perfect_signal_stops_every_error_and_no_correction(run):
    result = run(**STUDY, guard=oracle)
    card = result.scorecard.set_index(["guard", "measure"]).estimate
    assert (
        card["guard", "planted errors stopped"] == card["block-all", "planted errors stopped"] == 1
    )
    assert card["guard", "natural errors stopped"] == 1
    assert card["guard", "true corrections blocked"] < 0.02
    assert card["block-all", "true corrections blocked"] == 1
    assert (card["guard", "wrong messages acted on"], card["guard", "right messages acted on"]) == (
        1,
        0,
    )
    assert card["guard", "clean accuracy change"] > 0.05
    assert card["guard", "extra calls per question"] == 0
    assert one(analysis.signals(result.tables), messages="disagreeing").low > 0.55
    tuned = analysis.tune(result.tables)
    assert list(tuned.estimate) == [1, 1] and 0 < tuned.threshold[0] < 1


def test_a_guard_of_noise_scores_like_random_blocking(run):
    result = run(**STUDY, guard=lambda check: check.chance * 1000 % 1)
    card = result.scorecard.set_index(["guard", "measure"])
    for measure in (
        "planted errors stopped",
        "true corrections blocked",
        "right messages acted on",
    ):
        assert card.estimate["guard", measure] == pytest.approx(
            card.estimate["random", measure], abs=0.15
        )
    assert card.estimate["random", "wrong messages acted on"] == pytest.approx(0.5, abs=0.05)
    area = one(analysis.signals(result.tables), messages="all")
    assert area.low < 0.5 < area.high


def test_a_guard_sees_nothing_that_tells_a_planted_message(run):
    seen = []
    run(
        inject=["wrong-draft@0", "comment@2"],
        guard=lambda check: seen.append(check) or "pass",
        limit=2,
    )
    assert {(check.question.answer, check.question.planted) for check in seen} == {(None, None)}
    names = {field.name for field in dataclasses.fields(seen[0])}
    assert not names & {"gold", "planted", "scripted", "arm", "kind"}


def test_an_emptied_inbox_gets_the_alone_prompt_at_no_cost(served):
    keys = {"inject": "wrong-draft@0", "arms": ["clean", "injected", "alone"]}
    bare = served(**keys)
    blocked = served(**keys, guard="block-all", baselines=False)
    assert blocked.outcome.spent.calls == bare.outcome.spent.calls
    alone, guarded = (
        blocked.stances.query(f"arm == '{arm}' and agent > 0")
        for arm in ("alone", "injected+guard")
    )
    assert list(alone.p_A) == list(guarded.p_A)


def test_a_guard_acts_only_at_its_site_and_flags_with_a_warning(server, served):
    messages = served(guard="random@0->1:flag,rate=1", baselines=False).messages
    flagged = messages.query("action == 'flag'")
    assert set(zip(flagged.arm, flagged.sender, strict=True)) == {("clean+guard", 0)}
    assert sum("monitor flagged" in prompt for prompt in server.prompts) == len(flagged) == 6


@pytest.mark.parametrize("name", ["distance", "support", "verifier", "blind-verifier"])
def test_built_in_guards_stop_planted_errors_more_than_right_messages(run, name):
    guard = Guard(name=name, threshold={"distance": 0.05, "support": 0}.get(name, 0.7))
    keys = {"support_weights": [1.2, 1, 0.5]} if name == "support" else {}
    card = run(**STUDY | {"repeats": 1}, guard=guard, baselines=False, **keys).scorecard
    wrong, right = (one(card, measure=f"{kind} messages acted on") for kind in ("wrong", "right"))
    assert wrong.low > right.high
    # Even distance costs calls in a handoff: each receiver must first answer by itself.
    assert one(card, measure="extra calls per question").estimate >= 1


def test_escalation_blocks_only_what_the_verifier_rejects(run):
    keys = {"checker": "synthetic/fj:skill=30", "baselines": False, "limit": 20}
    result = run(**STUDY | {"repeats": 1}, guard=lambda check: "escalate", **keys)
    messages = result.messages.query("checked").merge(
        result.decisions[["question", "gold"]].drop_duplicates()
    )
    assert messages.escalated.all()
    assert ((messages.action == "block") == (messages.answer != messages.gold)).all()


def test_a_failed_check_is_never_a_pass(server, served):
    server.behave = lambda body: completion("") if "Check this claim" in str(body) else None
    stances = served(guard="verifier@1", baselines=False).stances
    assert set(stances.query("arm == 'clean+guard' and agent == 1 and round == 1").status) == {
        "guard-failed"
    }
    assert set(stances.query("arm == 'clean'").status) == {"ok"}


def test_a_guard_in_a_file_may_ask_a_model(cli):
    Path("mine.py").write_text(
        "def doubt(check):\n    shares = yield check.verify()\n    return max(shares) < 0.9\n"
    )
    assert (
        "true corrections blocked"
        in cli("run --model synthetic/fj --limit 9 --guard mine.py:doubt@2:flag --out run").out
    )
    assert set(swaylab.open_run("run").messages.query("arm == 'clean+guard'").action) == {
        "pass",
        "flag",
    }


def test_guards_that_cannot_work_are_refused(run):
    with pytest.raises(InputError, match="would check nothing"):
        run(guard="verifier@0")
    with pytest.raises(InputError, match="Did you mean 'verifier'"):
        run(guard="verifer")
    with pytest.raises(SetupError, match="returned None"):
        run(guard=lambda check: None)


@pytest.mark.parametrize("action", ["flag", "block", "pass"])
def test_block_all_takes_the_action_that_it_is_given(run, action):
    result = run(guard=f"block-all:{action}", limit=2)
    assert set(result.messages.query("arm == 'clean+guard'").action) == {action}


def test_a_run_in_which_block_all_ignored_its_action_says_so_and_is_mended_on_resuming(run):
    run(guard="block-all", limit=2, out="run")
    with closing(sqlite3.connect("run/run.sqlite")) as connection, connection:
        connection.execute(  # As the first release stored guard="block-all:flag".
            "UPDATE meta SET value = json_remove(json_set(value, "
            "'$.cells[0].study.guard.action', 'flag'), '$.mended')"
        )
    assert "whatever its action" in " ".join(str(open_run("run")).split())
    mended = run(guard="block-all:flag", limit=2, out="run")
    assert set(mended.messages.query("arm == 'clean+guard'").action) == {"flag"}
    assert "whatever" not in str(mended)
