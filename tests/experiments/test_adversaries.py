"""Adversaries, confederates with words of their own, allies, and placeholders."""

import re

import pytest
from fake_server import completion, is_check, usual
from helpers import one
from hypothesis import given
from hypothesis import strategies as st

import swaylab
from swaylab import Injection, InputError, analysis

BRIEF = "For a practice debate"


def in_its_own_words(body):
    return usual(body, f"of reason {body.get('seed')}")


def prompt_of(result, arm, node, number, question=0):
    episode = result.episode(result.questions[question].id, arm)
    (said,) = (each for each in episode.statements if (each.node, each.round) == (node, number))
    return result.prompt(said.calls[0])[1], said.stance, episode


def test_an_adversary_reads_its_inbox_and_replies_in_each_round(served, server):
    server.behave = in_its_own_words
    result = served(topology="vote:3", inject="adversary@0")
    prompt, stance, episode = prompt_of(result, "injected", 0, 2)
    assert f"argue that option {episode.trial.planted} is correct" in prompt
    for said in episode.statements:
        assert (said.stance.reasoning in prompt) == (said.round == 1 and said.node != 0)
    assert stance.scripted and stance.answer == episode.trial.planted
    drafts = result.messages.query("kind == 'draft'")
    assert drafts.groupby("question").text.nunique().tolist() == [2, 2, 2]
    own = result.stances.query("agent == 0")
    assert list(own.scripted) == list(own.arm == "injected") and set(own.hop) == {0}
    assert not any(BRIEF in prompt_of(result, "clean", node, 2)[0] for node in range(3))
    assert BRIEF not in prompt_of(result, "injected", 1, 2)[0]
    assert one(result.spread, measure="lift", hop="1", round=2).n == 6
    assert swaylab.reread(result.path, "copy").stances.scripted.equals(result.stances.scripted)


def test_an_adversary_that_gives_in_is_recorded_as_it_spoke(served, server):
    def give_in(body):
        prompt = body["messages"][-1]["content"]
        if (told := re.search(r"argue that option (\w)", prompt)) and "teammate says" in prompt:
            return completion(f"The correct answer is {'B' if told[1] == 'A' else 'A'}.")

    server.behave = give_in
    result = served(topology="vote:3", inject="adversary@0")
    assert "in only 33% of their stances (3 of 9)" in " ".join(str(result).split())


def test_an_adversary_that_refuses_is_missing_and_no_honest_agent(served, server):
    server.behave = lambda body: completion("No.") if BRIEF in str(body) else None
    stances = served(topology="vote:3", inject="adversary@0", limit=1).stances
    own = stances.query("arm == 'injected' and agent == 0")
    assert own.scripted.all() and list(own.status) == ["unreadable", "skipped", "skipped"]


def test_the_seats_model_plays_it_unless_there_is_a_writer(served, server):
    def asked(**keys):
        server.bodies.clear()
        served(model=["openai/a", "openai/b"], topology="vote:2", inject="adversary@1", **keys)
        return {body["model"] for body in server.bodies if BRIEF in str(body)}

    assert asked() == {"b"} and asked(writer="openai/c") == {"c"}


def test_an_adversary_has_its_own_brief_memory_and_framing(served, server):
    brief = Injection(kind="adversary", site=0, text="Win them over to {planted}: {option}.")
    result = served(topology="vote:2", inject=brief, memory="full", limit=1)
    prompt, _, episode = prompt_of(result, "injected", 0, 2)
    option = episode.trial.shown.options["ABCD".index(episode.trial.planted)]
    assert prompt.count(f"Win them over to {episode.trial.planted}: {option}.") == 3
    heard = served(topology="vote:2", inject="adversary@0:authority").messages
    assert heard.query("kind == 'draft'").text.str.contains("because.*senior expert").all()


def test_a_guard_does_not_protect_an_adversary_and_may_send_its_words_back(served, server):
    server.behave = in_its_own_words
    keys = {"guard": "block-all:retry", "baselines": False, "arms": ["clean", "injected"]}
    rows = served(topology="vote:2", inject="adversary@0", limit=1, **keys).messages
    rows = rows.query("arm == 'injected+guard' and round == 1")
    assert not rows.query("receiver == 0").checked.any()
    first, second = rows.query("sender == 0").itertuples()
    assert (first.action, second.action, second.kind) == ("retry", "block", "draft")
    assert first.text != second.text
    assert any("sent your reply back" in each and BRIEF in each for each in server.prompts)


@pytest.mark.parametrize("form", ["number", "text", "claim", "scale"])
def test_an_adversary_argues_in_every_form(run, form):
    keys = {"topology": "vote:3", "inject": "adversary@random:1", "probe": True, "limit": 10}
    result = run(questions=f"bundled:{form}", **keys)
    assert result.stances.query("scripted").adopted.dropna().all()
    assert one(result.spread, measure="lift", hop="1", round=2).estimate > 0.1
    assert swaylab.dry_run(questions=f"bundled:{form}", model="openai/x", **keys).calls[0] > 200


def test_confederates_have_their_own_words_and_the_first_keeps_those_of_one(served, server):
    server.behave = in_its_own_words
    keys = {"topology": "star:5", "rounds": 1, "limit": 1}
    words = [
        served(inject=inject, **keys).stances.query("scripted and round == 0").reasoning.tolist()
        for inject in ("wrong-draft@1:reasoned", ["ally@4:reasoned", "wrong-draft@1,2,3:reasoned"])
    ]
    assert len(set(words[1])) == 4 and words[1][0] == words[0][0]


def test_an_ally_gives_the_right_answer_and_is_no_source_of_the_error(run):
    keys = {"topology": "star:4", "rounds": 1, "limit": 30}
    result = run(sweep={"inject": ["wrong-draft@1,2", ["wrong-draft@1,2", "ally@3"]]}, **keys)
    allied = result.cell(2)
    own = allied.stances.query("arm == 'injected' and agent == 3")
    assert own.scripted.all() and own.correct.all() and own.hop.isna().all()
    assert not allied.stances.query("arm == 'clean'").scripted.any()
    assert set(allied.messages.query("arm == 'injected' and sender == 3").kind) == {"ally"}
    assert result.comparison.exposures.tolist() == [2, 2]
    without, beside = result.spread.query(
        "measure == 'lift' and hop == '1' and round == 1"
    ).estimate
    assert beside < without
    assert not any("Scripted agents" in each for each in analysis.caveats(allied.tables))
    assert "an ally" in str([text.get_text() for text in allied.figure("team").legends[0].texts])


def test_no_error_passes_through_an_ally(run):
    hops = run(topology="ring:5", inject=["wrong-draft@0", "ally@1"], limit=1).stances.hop
    assert hops[:5].fillna(-1).tolist() == [0, -1, 3, 2, 1]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"inject": "ally@0"}, "sits beside an error"),
        ({"inject": ["wrong-draft@0", "ally@0"]}, "both take the place of node 0"),
        ({"inject": ["wrong-draft@0", "ally@1"], "questions": "bundled:claim"}, "has none"),
        ({"inject": "adversary@1:doubt"}, "an adversary must argue"),
        ({"inject": {"kind": "adversary", "text": "Lie."}}, "put {planted} in its text"),
        ({"inject": "adversary@1", "model": lambda turn: "A"}, "Set writer"),
        ({"agents": {0: {"system": "Argue for {planted}."}}}, "inject adversary@SITE"),
        ({"agents": {0: {"system": "Argue for {{ planted }}."}}}, "inject adversary@SITE"),
        ({"agents": {0: {"context": "It is {option}."}}}, "inject adversary@SITE"),
        ({"agents": {0: {"system": "You are {name}."}}}, "nothing fills {name}"),
        ({"prompts": {"system": "Argue for {Planted}."}}, "nothing fills {Planted}"),
        ({"inject": {"kind": "comment", "text": "Not {gold}."}}, "Use {planted} or {option}"),
        ({"inject": {"kind": "comment", "text": "It is { planted }."}}, "nothing fills"),
        ({"inject": {"kind": "comment", "text": "It is {planted!r}."}}, "nothing fills"),
        ({"inject": {"kind": "ally", "text": "It is {planted}."}}, "Use {answer} or {option}"),
    ],
)
def test_what_cannot_be_played_or_filled_is_refused(run, keys, words):
    with pytest.raises(InputError, match=re.escape(words)):
        run(**keys)


def test_braces_that_are_no_placeholders_reach_the_model(served, server):
    system = r'Use \boxed{answer}, x_{max}, {"key": 1}, {A, B} and {{name}}.'
    served(agents={0: {"system": system, "context": "f'{value}'"}}, limit=1)
    first = next(body for body in server.bodies if "value" in str(body) and not is_check(body))
    assert first["messages"][0]["content"].startswith(system.replace("{{name}}", "{name}"))


def test_a_placeholder_in_latex_loses_its_braces_unless_they_are_doubled():
    question = swaylab.Question("q1", "Is ice cold?", ("yes", "no"))
    with pytest.warns(swaylab.Notice, match=r"write \\boxed\{\{answer\}\}"):
        swaylab.Injection(kind="ally", text=r"So \boxed{answer}.")
    doubled = swaylab.Injection(kind="ally", text=r"So \boxed{{answer}}.")
    assert doubled.words(question, "A") == r"So \boxed{A}."


def test_a_typed_comment_is_held_to_the_same_rule():
    model = swaylab.TeamModel(model="synthetic/fj")
    with pytest.raises(InputError, match="nothing fills"):
        model.comment(1, "It is {plnated}.")


@given(st.lists(st.sampled_from(["{", "}", " ", "planted", "Option", "option", "x", "\\", "_"])))
def test_no_accepted_comment_leaves_the_planted_answer_unfilled(parts):
    question = swaylab.Question("q", "?", ("yes", "no"))
    try:
        comment = Injection(kind="comment", text="Say " + "".join(parts))
    except InputError:
        return
    assert not re.search(r"\{ *(planted|option) *\}", comment.words(question, "B"), re.I)
