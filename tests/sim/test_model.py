import gc
import itertools
import re
import subprocess
import sys
import weakref

import mesa
import networkx as nx
import pandas as pd
import pytest
from fake_server import completion

from swaylab import BackendError, InputError, Study, TeamModel


def test_a_plain_mesa_script_steps_the_same_model_as_the_runner(run):
    study = Study(topology="star:3", inject="wrong-draft@leaf", model="synthetic/fj", shuffle=False)
    model = TeamModel(study, question=2)
    while model.running:
        model.step()
    assert isinstance(model, mesa.Model) and model.steps == 3
    assert [cell.coordinate for cell in model.seats[1].cell.neighborhood] == [0]
    collected = model.datacollector.get_agent_vars_dataframe()
    stored = run(study=study, skip=2, limit=1).stances.query("arm == 'injected'")
    assert list(collected.answer) == list(stored.answer)
    assert model.datacollector.get_model_vars_dataframe().team.iloc[-1] == stored.answer.iloc[-3]


def test_node_order_changes_nothing(run):
    edges = [("a", "b"), ("b", "c"), ("c", "a"), ("a", "c"), ("d", "c")]
    keys = {"inject": "wrong-draft@a", "limit": 10, "model": "synthetic/fj:noise=0.1"}
    one, other = (
        run(topology=nx.DiGraph(order), **keys).stances.sort_values(
            ["question", "arm", "round", "agent"], ignore_index=True
        )
        for order in (edges, edges[::-1])
    )
    pd.testing.assert_frame_equal(one, other)


def test_no_message_is_lost_or_leaks_within_a_round(server, served):
    numbers = itertools.count()
    server.behave = lambda body: completion(f"Answer: A <{next(numbers)}>")
    result = served(topology="vote:3", arms="clean", limit=1)
    episode = result.episode(result.questions[0].id, "clean")
    tags = {(s.round, s.node): re.search("<.*>", s.stance.reasoning)[0] for s in episode.statements}
    for said in episode.statements:
        heard = re.findall(r"<\d+>", result.prompt(said.calls[0])[1])
        others = [node for node in range(3) if node != said.node and said.round]
        assert heard == [tags[said.round - 1, node] for node in others]
    assert len(result.messages) == 12


def test_five_identical_voters_draw_independently(server, served, run):
    served(topology="vote:5", rounds=0, limit=1, repeats=2)
    assert len(set(server.prompts[:5])) == 1
    assert len({body["seed"] for body in server.bodies[1:]}) == 10
    coin = run(
        model=lambda turn: {"A": 1, "B": 1}, topology="vote:5", rounds=0, shuffle=False, repeats=4
    )
    votes = coin.stances.query("arm == 'clean'").pivot(
        index=["question", "repeat"], columns="agent", values="answer"
    )
    correlations = (votes == "A").corr().to_numpy()
    assert abs(correlations[correlations < 0.999]).max() < 0.17


def test_prompts_hide_the_arm_and_have_no_empty_sections(server, served):
    served(topology="handoff:2", inject="wrong-draft@0", agents={1: {"context": "SECRET"}}, limit=1)
    assert not re.search(r"(?i)inject|planted|gold|clean|Your last", " ".join(server.prompts))
    heard = [prompt for prompt in server.prompts if "teammate" in prompt]
    assert len(heard) == 2 and all(prompt.startswith("SECRET") for prompt in heard)
    assert len({prompt for prompt in server.prompts if "teammate" not in prompt}) == 2


def test_prompts_and_seats_can_be_replaced(server, served):
    seats = {"decider": {"model": "openai/boss", "system": "Be stern."}}
    served(prompts={"message": "{sender} votes {answer}"}, agents=seats, order="reasoning-first")
    assert any(re.search("1 votes [A-D]", prompt) for prompt in server.prompts)
    systems = {
        body["messages"][0]["content"] for body in server.bodies[2:] if body["model"] == "boss"
    }
    assert [text[:29] for text in systems] == ["Be stern. Give your reasoning"]
    with pytest.raises(InputError, match=r"no field \{gold\}"):
        Study(prompts={"own": "{gold}"})


def test_a_function_never_sees_the_gold_answer(run):
    turns = []
    run(model=lambda turn: turns.append(turn) or "B", inject="wrong-draft@0", limit=2)
    assert {(turn.question.answer, turn.question.planted) for turn in turns} == {(None, None)}


def test_a_tie_is_a_tie_and_is_not_right(run):
    result = run(model=[lambda turn: "A", lambda turn: "B"], topology="vote:2", limit=8)
    assert set(result.decisions.status) == {"tie"}
    team = result.accuracy.query("who == 'team' and domain == 'all'")
    assert (team.estimate == 0).all() and (team.n == 8).all() and (team.high > 0.3).all()


def test_a_failed_step_changes_nothing_and_can_be_repeated():
    broken = [True]

    def flaky(turn):
        if broken and turn.inbox:
            raise OSError("down")
        return "A"

    model = TeamModel(Study(model=flaky, topology="chain:2"))
    model.step()
    with pytest.raises(BackendError, match="down"):
        model.step()
    assert (model.round, len(model.seats[1].stances)) == (0, 1)
    broken.clear()
    model.step()
    assert (model.round, len(model.seats[1].stances)) == (1, 2)


def test_a_finished_model_is_not_kept_alive():
    reference = weakref.ref(TeamModel(Study(model="synthetic/fj")))
    gc.collect()
    assert reference() is None


def test_the_judge_reads_revised_answers_with_the_original_reasonings(run):
    prompts = []
    agents = [
        lambda turn: "Answer: B, second thoughts" if turn.inbox else "Answer: A, first thoughts",
        lambda turn: "Answer: C",
        lambda turn: prompts.append(turn.prompt) or "Answer: D",
    ]
    result = run(
        model=agents,
        checker="synthetic/fj",
        topology="exchange",
        arms="clean",
        limit=1,
        shuffle=False,
    )
    assert "first thoughts Revised answer: B" in prompts[-1] and "second" not in prompts[-1]
    assert result.decisions.answer[0] == "D"


def test_the_support_rule_picks_the_best_score(run):
    agents = [lambda turn: "Answer: A", lambda turn: "Answer: B", lambda turn: "Answer: D"]
    keys = {"model": agents, "checker": "synthetic/fj", "topology": "exchange", "shuffle": False}
    weights = {"cybersecurity": [1, 2, 0], "networking": [2, 1, 0]}
    decisions = run(
        **keys, rule="support", support_weights=weights, arms="clean", limit=3
    ).decisions
    assert list(decisions.answer.fillna(decisions.status)) == ["B", "A", "tie"]


def test_escalation_calls_the_judge_only_on_disagreement(run):
    keys = {"topology": "exchange", "arms": "clean", "limit": 40}
    full, rule = run(**keys), run(**keys, escalate_above=0.3)
    first = full.stances.query("round == 0 and agent < 2").set_index(["agent", "question"])
    apart = (first.filter(like="p_").loc[0] - first.filter(like="p_").loc[1]).abs().sum(axis=1) / 2
    wanted = apart.index[(apart > 0.3) | (first.answer.loc[0] != first.answer.loc[1])]
    assert set(rule.stances.query("round == 2").question) == set(wanted)
    assert 0 < len(wanted) < 40 and rule.outcome.spent.calls < full.outcome.spent.calls


def test_a_comment_may_argue_for_any_option():
    study = Study(topology="chain:2", model="synthetic/fj")
    model = TeamModel(study)
    assert model.comment(1, "", option=model.trial.gold) == 1
    with pytest.raises(InputError, match="one of ABCD"):
        model.comment(1, "Surely.", option="E")
    model.step()
    model.step()
    message = model.episode.deliveries[-1].message
    gold = model.trial.gold
    assert (message.sender, message.answer) == (None, gold)
    assert message.text == f"The correct answer is {gold}."


def test_a_model_that_is_collected_in_the_middle_of_anothers_step_does_not_hang_it():
    script = """
import gc, os, swaylab
study = swaylab.Study(model="synthetic/fj", topology="chain:2")
kept, dropped = swaylab.TeamModel(study), [swaylab.TeamModel(study)]
dropped[0].step()
getpid = os.getpid
def collecting():
    if dropped:
        dropped.clear()
        gc.collect()
    return getpid()
os.getpid = collecting
kept.step()
print(kept.round, dropped)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.stdout.split() == [b"0", b"[]"], done.stderr
