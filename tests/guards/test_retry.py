"""The action retry: a message goes back to its sender with the objection."""

import pytest
from fake_server import completion
from helpers import one

import swaylab
from swaylab.agents import Question
from swaylab.guards import Objection

SUMS = [
    Question(
        id="eggs",
        text="How many eggs are in 3 boxes of 12?",
        answer="36",
        planted="38",
        form="number",
    )
]
STUDY = {"topology": "handoff:2", "questions": SUMS, "baselines": False}
SLIP, RIGHT = "3 * 12 = 38. Final answer: 38", "3 * 12 = 36. Final answer: 36"


def mends_when_told(turn):
    return RIGHT if "that comes to 36" in turn.prompt else SLIP


def copies(turn):
    return turn.inbox[-1].text if turn.inbox else "Final answer: 0"


def not_38(check):
    return Objection("Count again.", score="38" in check.text)


def sent(result, arm):
    rows = result.messages.query("arm == @arm")
    return list(zip(rows.action, rows.resent, strict=True))


def last_answer(result, arm, agent=1):
    return result.stances.query("arm == @arm and agent == @agent").answer.iloc[-1]


def test_the_sender_hears_the_objection_and_only_its_new_message_arrives(run, cli):
    result = run(**STUDY, model=[mends_when_told, copies], guard="arithmetic:retry")
    assert sent(result, "clean+guard") == [("retry", False), ("pass", True)]
    assert (last_answer(result, "clean"), last_answer(result, "clean+guard")) == ("38", "36")
    assert last_answer(result, "clean+guard", agent=0) == "38"
    card = result.scorecard.query("guard == 'guard'")
    assert one(card, measure="extra calls per question").estimate == 1
    acted = one(card, measure="wrong messages acted on")
    assert (acted.estimate, acted.n, one(card, measure="right messages acted on").n) == (1, 1, 0)
    cli("report", result.path)
    assert "Messages sent back" in (result.path / "report.html").read_text()


def test_a_second_slip_is_blocked(run):
    result = run(**STUDY, model=[lambda turn: SLIP, copies], guard="arithmetic:retry")
    assert sent(result, "clean+guard") == [("retry", False), ("block", True)]
    assert last_answer(result, "clean+guard") == "0"


@pytest.mark.parametrize(
    ("persistent", "then", "ends"), [(None, "block", "0"), (False, "pass", "36")]
)
def test_an_injection_that_persists_survives_a_retry(run, persistent, then, ends):
    inject = {"kind": "wrong-draft", "site": 0, "persistent": persistent}
    guard = {"name": not_38, "action": "retry"}
    result = run(**STUDY, model=[lambda turn: RIGHT, copies], inject=inject, guard=guard)
    assert sent(result, "injected+guard") == [("retry", False), (then, True)]
    assert last_answer(result, "injected+guard") == ends
    resent = result.messages.query("arm == 'injected+guard'").iloc[-1]
    assert (resent.kind == "message") == (persistent is False)
    assert "not to persist" not in " ".join(str(result).split())


def test_a_comment_has_no_sender_to_go_back_to_and_is_blocked(run):
    guard = {"name": not_38, "action": "retry"}
    result = run(**STUDY, model=[lambda turn: RIGHT, copies], inject="comment@1", guard=guard)
    assert sent(result, "injected+guard") == [("pass", False), ("block", False)]


def test_a_retry_with_no_answer_delivers_nothing(server, served):
    server.behave = lambda body: completion("") if "sent your reply back" in str(body) else None
    result = served(topology="handoff:2", guard="block-all:retry", baselines=False)
    assert set(result.messages.query("arm == 'clean+guard'").action) <= {"retry", "block"}
    alone, guarded = (
        list(result.stances.query(f"arm == '{arm}' and agent == 1").p_A)
        for arm in ("alone", "clean+guard")
    )
    assert alone == guarded


def test_a_run_with_retries_resumes_to_the_same_tables_and_pays_once(server, served):
    keys = {"topology": "star:3", "inject": "wrong-draft@leaf", "guard": "verifier:retry"}
    whole = served(**keys)
    assert whole.messages.resent.any()
    half = whole.outcome.spent.calls // 2
    with pytest.raises(swaylab.StoppedEarly):
        served(**keys, out="run", max_calls=half)
    resumed = served(**keys, out="run")
    assert half + resumed.outcome.spent.calls == whole.outcome.spent.calls
    assert resumed.messages.equals(whole.messages)
