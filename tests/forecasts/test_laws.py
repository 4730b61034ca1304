"""One entry in LAWS serves the fit, the comparison, forecasts and synthetic agents."""

import numpy as np
import pytest
from helpers import one

from swaylab import InputError, analysis
from swaylab.analysis.dynamics.choices import Choices
from swaylab.analysis.dynamics.likelihood import fit_rule

KEYS = {"topology": "vote:3", "inject": "wrong-draft@0", "arms": ["clean", "injected"], "limit": 30}


def test_a_law_of_your_own_is_played_fitted_compared_and_forecast(run, monkeypatch):
    def rule(weights, view):
        return weights["keep"] * view.first + view.heard ** weights["herd"]

    law = analysis.Law(("keep", "herd"), rule=rule, usual={"keep": 1, "herd": 1})
    monkeypatch.setitem(analysis.LAWS, "mine", law)
    result = run(model="synthetic/mine:keep=3,herd=2", **KEYS)
    weights = result.fit("mine", by="all", arm="clean").set_index("term")
    assert weights.estimate.to_dict() == pytest.approx({"keep": 3, "herd": 2}, rel=0.1)
    assert analysis.compare_laws(result.tables).law[0] == "mine"
    checked = analysis.check_forecast(result.tables, result.tables, law=["fj", "mine"])
    assert "mine alone" in " ".join(checked.attrs["method"])
    assert one(checked, node=1).observed_low < one(checked, node=1).estimate < 0.36


def answers_of_teams(seed, weights, teams=300, each=12):
    """Bare answers that follow the majority law, each team with its own luck."""
    rng, rows = np.random.default_rng(seed), teams * each
    team, eye = np.repeat(np.arange(teams), each), np.eye(4)
    peers = rng.integers(1, 7, rows)
    said = eye[rng.integers(4, size=rows)]
    inputs = {
        "first": said,
        "last": said,
        "said": said,
        "heard": rng.multinomial(peers, [0.45, 0.35, 0.1, 0.1]),
        "prior": rng.dirichlet(np.ones(4), teams)[team],
        "gold": eye[np.zeros(rows, int)],
        "planted": eye[np.ones(rows, int)],
        "comment": 0 * said,
        "offered": np.ones_like(said),
        "peers": peers,
        "team": team,
        "question": team,
    }
    pulls = analysis.LAWS["majority"].pull(weights, Choices(result=said, **inputs).view)
    pulls[:, 1] *= np.exp(weights["spread"] * rng.normal(size=teams))[team]
    return Choices(result=rng.multinomial(1, pulls / pulls.sum(axis=1, keepdims=True)), **inputs)


@pytest.mark.parametrize("seed", range(3))
def test_the_majority_law_is_recovered_from_bare_answers(seed):
    rng = np.random.default_rng(seed)
    law = analysis.LAWS["majority"]
    truth = {term: usual * rng.uniform(0.6, 1.7) for term, usual in law.usual.items()}
    found = fit_rule(law, answers_of_teams(seed, truth)).estimates()
    assert sum(found[term].low < value < found[term].high for term, value in truth.items()) >= 7
    for term in ("power", "spread"):
        assert found[term].estimate == pytest.approx(truth[term], rel=0.15)
        assert found[term].high < 1.5 * found[term].low


def test_a_weight_that_one_inbox_size_cannot_show_says_so(chain):
    table = chain.fit("majority", by="all", arm="injected")
    assert "mostly its prior" in one(table, term="damping").note
    assert not one(table, term="floor").note


def test_a_rule_is_refused_where_it_does_not_apply(run, chain):
    with pytest.raises(InputError, match="counts all senders alike"):
        chain.fit("majority", by="edge")
    with pytest.raises(InputError, match="options and gold"):
        run(form="number", topology="chain:2", limit=3).fit("majority")
    with pytest.raises(InputError, match="law of probabilities"):
        run(model="synthetic/majority", form="scale", topology="chain:2", limit=2)
    with pytest.raises(InputError, match="write NAME=NUMBER"):
        run(model="synthetic/majority:planted=2")
    with pytest.raises(InputError, match="Did you mean 'majority'"):
        chain.forecast("chain:3", law="majorty")
