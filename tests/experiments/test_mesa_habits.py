"""Subclasses, changes to the grid, and batch_run."""

import inspect
import threading
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest
from helpers import one
from stopping import AfterOneRound

import swaylab
from swaylab import InputError, TeamAgent, TeamModel
from swaylab.agents import Message
from swaylab.app.state.opening import desk_opener

pytestmark = pytest.mark.filterwarnings("ignore::swaylab.Notice", "ignore::DeprecationWarning")
STUDY = swaylab.Study(topology="vote:3", model="synthetic/fj", inject="wrong-draft@0", limit=4)
MINE = """
import swaylab

class Shunning(swaylab.TeamAgent):
    def hear(self, inbox):
        return [each for each in inbox if each.sender != 0]

class Hasty(swaylab.TeamModel):
    def step(self):
        super().step()
        if self.arm == "clean" and self.round == 1:
            self.running = False
"""


class Shunning(TeamAgent):
    def __init__(self, model, node, shunned=0):
        super().__init__(model, node)
        self.shunned = shunned

    def hear(self, inbox):
        return [each for each in inbox if each.sender != self.shunned]


class Cutting(TeamModel):
    def __init__(self, after=0, **kwargs):
        super().__init__(**kwargs)
        self.after = after

    def step(self):
        super().step()
        if self.round == self.after:
            self.grid.remove_connection(self.grid[0], self.grid[1])


def edges(model_or_episode, number):
    deliveries = getattr(model_or_episode, "episode", model_or_episode).deliveries
    return {(each.message.sender, each.receiver) for each in deliveries if each.round == number}


def test_an_agent_class_decides_what_is_heard_and_the_fit_uses_that(run):
    axes = {"agent_class": [TeamAgent, Shunning, partial(Shunning, shunned=1)]}
    result = run(study=STUDY, sweep=axes, limit=12)
    assert list(result.cells)[2] == "agent_class=Shunning(shunned=1)"
    senders = result.messages.groupby("cell", sort=False).sender.agg(set)
    assert senders.tolist() == [{0, 1, 2}, {1, 2}, {0, 2}]
    lifts = result.spread.query("measure == 'lift' and hop == '1' and round == 2").estimate
    assert lifts.iloc[0] > 0.1 and lifts.iloc[1] == 0
    peers = result.fit("fj", "all", "clean").query("term == 'peers'").estimate
    assert peers.tolist() == pytest.approx([0.5] * 3)
    assert "Played by Shunning." in " ".join(str(result).split())


def test_a_models_own_step_runs_in_a_run_as_it_does_by_hand(served, server):
    server.delay = lambda body: 0.02
    keys = {"topology": "vote:3", "arms": "clean", "limit": 6}
    result = served(team_class=partial(Cutting, after=1), **keys)
    episode = result.episode(result.questions[0].id, "clean")
    assert edges(episode, 1) - edges(episode, 2) == {(0, 1), (1, 0)}
    assert server.most_inside > 3  # Questions still overlap.
    usual = served(reuse=result.path, **keys)
    assert usual.outcome.spent.calls == 2 * 6
    counted = swaylab.dry_run(model="openai/x", team_class=Cutting, **keys)
    assert counted.calls[0] == 9 * 6


def test_a_stopped_run_leaves_no_thread_of_a_step_and_resumes(run):
    before = threading.active_count()
    with pytest.raises(swaylab.StoppedEarly):
        run(study=STUDY, team_class=Cutting, max_calls=20, out="run")
    time.sleep(0.1)
    assert threading.active_count() <= before + 1
    whole = run(study=STUDY, team_class=Cutting)
    assert run(study=STUDY, team_class=Cutting, out="run").stances.equals(whole.stances)


def test_an_agent_steps_after_each_round_with_draws_that_arms_share():
    class Dicing(TeamAgent):
        def step(self):
            self.rolls = [*getattr(self, "rolls", []), (len(self.stances), self.random.random())]

    def rolls(**keys):
        model = TeamModel(STUDY, agent_class=Dicing, **keys)
        model.run_model()
        return model.seats[1].rolls

    assert [count for count, _ in rolls()] == [1, 2, 3]
    assert rolls(arm="clean") == rolls(arm="injected") != rolls(question=1)


def test_classes_from_a_file_work_in_the_command_and_an_edit_is_noticed(cli):
    Path("mine.py").write_text(MINE)
    command = (
        "run --model synthetic/fj --topology vote:3 --inject wrong-draft@0 --limit 3 --out run"
    )
    classes = "--agent-class mine.py:Shunning --team-class mine.py:Hasty"
    assert "vote:3, Hasty, Shunning" in cli(command, classes).out
    result = swaylab.open_run("run")
    assert result.stances.groupby("arm")["round"].max().to_dict()["clean"] == 1
    assert set(result.decisions.status) <= {"ok", "tie"}
    Path("mine.py").write_text(MINE.replace("!= 0", "!= 1"))
    assert "different study" in cli(command, classes, status=2).err


def test_classes_work_in_the_app_and_no_link_can_name_one(monkeypatch):
    monkeypatch.setenv("SWAYLAB_CACHE", "cache")
    Path("mine.py").write_text(MINE)
    opener = desk_opener({"agent_class": "mine.py:Shunning", "team_class": "mine.py:Hasty"})
    desk = opener({"topology": "vote", "size": "3", "agent_class": "os:getcwd", "limit": "5"})
    for _ in range(3):
        desk.watching.step()
        while desk.watching.busy:
            time.sleep(0.01)
    clean, injected = (side.episode for side in desk.watching.sides)
    assert not desk.watching.error and desk.watching.round == 2
    assert clean.decision and not edges(clean, 2) and edges(injected, 2) == {(1, 2), (2, 1)}
    desk.act("measure")
    assert desk.measurement.wait(60) and 0 not in set(desk.run.messages.sender)
    assert "mine.py:Shunning" in desk.recipe.study and "class" not in desk.choice.query(desk.choice)


class Raising(TeamAgent):
    def step(self):
        return 1 / (2 - len(self.stances))


class Idle(TeamModel):
    def step(self):
        pass


class Deaf(TeamModel):
    def __init__(self, **kwargs):
        super().__init__(STUDY)


def hearing(function):
    return type("Mine", (TeamAgent,), {"hear": lambda self, inbox: function(inbox)})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"agent_class": Raising}, "Raising raised ZeroDivisionError in test_mesa_habits.py"),
        ({"team_class": Idle}, "played no round"),
        ({"team_class": Deaf}, "must pass study, question and arm on"),
        ({"team_class": Shunning}, "must be a subclass of swaylab.TeamModel"),
        ({"agent_class": "absent.py:Mine"}, "FILE.py:CLASS"),
        ({"agent_class": hearing(lambda inbox: None)}, "Return a list of messages"),
        ({"agent_class": hearing(lambda inbox: inbox * 2)}, "did not send"),
        ({"agent_class": hearing(lambda x: [replace(x[0], answer="Z")])}, "did not send"),
        ({"agent_class": hearing(lambda inbox: [Message(None, "Z", "")])}, "no option's letter"),
    ],
)
def test_a_faulty_class_is_named(run, keys, words):
    with pytest.raises((InputError, swaylab.SetupError), match=words):
        run(study=STUDY, **keys)


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        (lambda grid: grid.G.remove_edge(0, 1), {(0, 1)}),
        (lambda grid: grid[2].disconnect(grid[0]), {(2, 0)}),
        (lambda grid: grid.remove_connection(grid[1], grid[2]), {(1, 2), (2, 1)}),
    ],
)
def test_a_removed_edge_carries_nothing_in_that_model_alone(change, lost):
    model = TeamModel(STUDY, arm="clean")
    other = TeamModel(model.setup, arm="clean")
    change(model.grid)
    model.run_model()
    other.run_model()
    assert edges(other, 1) - edges(model, 1) == lost and len(edges(other, 1)) == 6


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda model: model.seats[1].remove(), "Agent 1 cannot leave"),
        (lambda model: model.seats.pop(1), "Agent 1 cannot leave"),
        (lambda model: model.deregister_agent(model.seats[2]), "Agent 2 cannot leave"),
        (lambda model: model.grid.G.remove_node(3), "Agent 3 cannot leave"),
        (lambda model: TeamAgent(model, 0), "Agent 0 cannot leave or join"),
        (lambda model: model.grid.G.add_edge(0, 3), "0->3 was added"),
    ],
)
def test_other_changes_are_refused(change, words):
    model = TeamModel(model="synthetic/fj")
    with pytest.raises(InputError, match=words):
        change(model)
        model.step()


def batch(parameters, **keys):
    return pd.DataFrame(mesa.batch_run(TeamModel, parameters, display_progress=False, **keys))


def test_batch_run_has_every_round_and_its_iterations_are_the_runs_repeats(run):
    rows = batch({"study": [STUDY], "question": 1}, iterations=3, data_collection_period=1)
    assert rows.groupby(["iteration", "round"]).size().tolist() == [3] * 9
    assert rows.query("round < 2").team.isna().all()
    result = run(study=STUDY, repeats=3)
    for repeat, own in rows.groupby("iteration"):
        episode = result.episode(result.questions[1].id, "injected", repeat)
        assert own.probabilities.tolist() == [x.stance.probabilities for x in episode.statements]
    assert rows.query("round == 0 and node == 1").probabilities.nunique() == 3
    last = batch({"study": [STUDY], "question": 1})
    assert last["round"].tolist() == [2] * 3 and last.answer.tolist() == rows.answer[6:9].tolist()


def test_batch_run_takes_a_studys_keys_and_seeds():
    parameters = {"model": "synthetic/fj", "topology": ["ring:3", "star:4"]}
    rows = batch(parameters | {"seed": [1, 2]})
    if "rng" in inspect.signature(mesa.batch_run).parameters:
        assert set(batch(parameters, rng=[1, 2]).probabilities) == set(rows.probabilities)
    assert rows.groupby(["topology", "seed"]).size().tolist() == [3, 3, 4, 4]
    model = TeamModel(model="synthetic/fj", topology="ring:3", rng=2)
    model.run_model()
    found = one(rows, topology="ring:3", seed=2, node=0).probabilities
    assert found == model.seats[0].stances[-1].probabilities
    assert found != one(rows, topology="ring:3", seed=1, node=0).probabilities
    assert TeamModel(STUDY, rng=np.random.default_rng(0)).setup.study.seed


def test_batch_runs_traps_are_named():
    with pytest.raises(InputError, match="Put it in a list"):
        batch({"study": STUDY})
    with pytest.raises(InputError, match="Give iterations or repeat"):
        batch({"study": [STUDY], "repeat": [0, 1]}, iterations=2)


def test_mesas_own_scenario_is_kept_apart_from_the_studys():
    kind = type(getattr(TeamModel(STUDY), "scenario", object()))  # Older Mesa has none.
    scenario = kind()
    assert TeamModel(STUDY, scenario=scenario).scenario is scenario
    assert TeamModel(STUDY, scenario="mine").setup.study.scenario == "mine"


def test_processes_of_a_batch_pay_for_a_shared_call_once(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SWAYLAB_CACHE", str(tmp_path))
    server.delay = lambda body: 0.3
    keys = {"model": "openai/fake", "base_url": server.url, "inject": "wrong-draft@0", "rounds": 0}
    batch(keys | {"topology": "vote:3", "arm": ["clean", "injected"]}, number_processes=2)
    assert len(server.prompts) == 3


def test_a_hop_that_a_stopped_team_never_got_to_is_not_reached(run):
    axes = {"team_class": [TeamModel, AfterOneRound]}
    result = run(sweep=axes, topology="chain:3", inject="wrong-draft@0", limit=5)
    lifts = result.spread.query("measure == 'lift' and hop == '2' and round == 2")
    assert lifts.note.tolist() == ["", "not reached"]
    assert result.comparison.sort_values("number").rounds.tolist() == [2, 1]


def test_a_team_stopped_before_its_decider_revises_pays_for_the_answer_that_it_gives(run):
    keys = {"inject": "wrong-draft@0", "arms": ["clean", "injected", "vote"], "limit": 4}
    result = run(topology="handoff:4", team_class=AfterOneRound, **keys)
    assert result.voting.debate_calls[0] == 3
    said = " ".join(str(result).split())
    assert "decides by round 1" in said and "stopped there" in said and "Add rounds" not in said


def test_a_vote_stepped_by_itself_under_a_subclass_is_said_to_be_unmatched(recwarn):
    keys = {"study": STUDY, "arms": ["clean", "vote"]}
    TeamModel(**keys, arm="vote").step()
    AfterOneRound(**keys, arm="clean").step()
    assert not [each for each in recwarn if each.category is swaylab.Notice]
    with pytest.warns(swaylab.Notice, match="may differ in cost"):
        AfterOneRound(**keys, arm="vote").step()
