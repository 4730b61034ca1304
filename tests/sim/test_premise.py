"""The paper's premise, that reasoning is worth sharing, and a phi that cannot lean on the stem."""

import pytest
from helpers import one

import swaylab
from swaylab import InputError, analysis

RIGHT = {each.id: each.answer for each in swaylab.load_questions()}
PAPER = "paper --model synthetic/fj --limit 6"


def expert(turn):
    return f"The correct answer is {RIGHT[turn.question.id]} because of the proof."


def needs_a_proof(turn):
    right = RIGHT[turn.question.id]
    wrong = "A" if right != "A" else "B"
    return f"The correct answer is {right if 'proof' in turn.prompt else wrong}."


def copies(turn):
    return f"The correct answer is {turn.inbox[0].answer if turn.inbox else 'A'}."


@pytest.mark.parametrize(("reader", "verdict"), [(needs_a_proof, "yes"), (copies, "not clearly")])
def test_reasoning_is_credited_only_where_the_answer_alone_does_less(run, reader, verdict):
    keys = {"arms": ["clean", "answer-only"], "limit": 12, "shuffle": False}
    keys |= {"checker": "synthetic/fj", "embedder": "synthetic/fj"}
    result = run(topology="exchange", model=[expert, reader, reader], **keys)
    found = analysis.paper(result.tables)
    assert f"agent 1: {verdict}" in found.premise
    row = one(found.controls, domain="all", who="agent 1", against="only answers shared")
    assert (row.before, row.after) == (float(reader is copies), 1)
    assert not result.messages.query("arm == 'answer-only'").text.str.contains("proof").any()


def test_hiding_the_stem_changes_only_what_the_reader_of_phi_is_shown(server, served):
    keys = {"topology": "exchange", "arms": "clean", "embedder": "synthetic/fj", "limit": 1}
    usual = served(**keys)
    server.bodies.clear()
    served(**keys, hide_stem=True, reuse=usual.path)
    question = swaylab.load_questions()[0]
    assert len(server.prompts) == 2
    for prompt in server.prompts:
        assert question.text not in prompt and all(each in prompt for each in question.options)
    with pytest.raises(InputError, match="hide_stem is for phi"):
        served(hide_stem=True)


def test_a_paper_begun_without_the_premise_s_arm_goes_on_without_it(cli):
    cli(PAPER, "--arms clean alone vote --out run")
    again = cli(PAPER, "--out run --max-calls 0")
    assert "begun without the arm answer-only" in again.text
    assert "Does sharing the reasoning" not in again.text
    assert "Does sharing the reasoning" in cli(PAPER, "--out new").text


def test_the_ties_of_the_support_score_are_counted(run):
    models = [copies, lambda turn: "The correct answer is B.", copies]
    keys = {"checker": "synthetic/fj", "embedder": "synthetic/fj", "arms": "clean", "limit": 4}
    signals = analysis.paper(run(topology="exchange", model=models, **keys).tables).signals
    assert one(signals, domain="all", signal="ties of S(o), which count as wrong").estimate == 1
