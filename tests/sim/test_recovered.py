"""A stored cell gives back a study that has its design."""

import networkx as nx
import pytest

import swaylab
from swaylab.sim.study.recovered import recover


def recovered(result):
    return recover(result.design(), result.manifest, result.questions)


@pytest.mark.parametrize(
    "keys",
    [
        {"topology": "chain:3", "rounds": 5, "two_way": True, "decider": "plurality", "seed": 4},
        {"topology": "handoff:3", "inject": "comment@0:authority", "sees_own": True, "probe": True},
        {"topology": "chain:3", "inject": "comment@first", "rounds": 1, "repeats": 2},
        {"topology": "exchange", "rounds": 2, "arms": ["clean", "vote"], "rule": "support"},
        {"topology": nx.DiGraph([("a", "b"), ("a", "c")]), "one_pass": True, "decider": "c"},
        {"inject": "wrong-draft@0:reasoned", "guard": "verifier@0->1:flag", "baselines": False},
        {"model": ["synthetic/fj", "synthetic/degroot"], "size": 2, "signals": "verifier"},
        {"agents": {"first": {"context": "A hint."}}, "prompts": {"system": "Be brief."}},
    ],
)
def test_the_recovered_study_resumes_the_run_with_no_call(run, keys):
    stored = run(limit=1, **keys)
    again = run(limit=1, out=stored.path, **recovered(stored))
    assert again.outcome.spent.calls == 0 and again.planned == stored.planned


def test_a_served_model_comes_back_without_its_headers(served, server):
    keys = recovered(served(limit=1, max_tokens=50, headers={"X-Key": "sk-123456789"}))
    assert keys["model"] == {"name": "openai/fake", "base_url": server.url, "max_tokens": 50}


def test_a_run_of_a_function_has_no_study_file(run):
    with pytest.raises(swaylab.InputError, match="Python functions"):
        recovered(run(model=lambda turn: "A", limit=1))
