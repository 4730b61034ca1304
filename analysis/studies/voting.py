"""A team's debate against the same number of calls spent on independent ballots."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...base.arms import CLEAN, VOTE, Arm
from ...topologies.rules import TIE
from ..core.intervals import Array, change, rate
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables
from ..effects.accuracy import graded_in, right_in_pairs
from ..guarding.costs import cost_per_question


def has_a_vote(panel: Panel) -> bool:
    """Whether there is a vote at equal cost, and a debate to grade it against."""
    return {CLEAN, VOTE} <= set(panel.arms) and panel.has_gold


@takes_tables
def voting(tables: Tables) -> pd.DataFrame:
    """The team's accuracy in the clean arm against that in the arm ``vote``, question by question.

    Both make as many calls, unless `escalate_above` ends debates early or the rule ``support``
    adds a checker's. A debate's prompts are longer, so it uses more tokens.

    Args:
        tables: The results.

    Returns:
        One row: `n` pairs; the accuracies `debate` and `vote`, in which a tie is not right; the
        debate's `gain`; and `fair_gain`, which is that if ties were broken at random. Each has
        `_low` and `_high`. Then each side's `_ties`, and its `_calls` and `_tokens` a question.

    Raises:
        InputError: The arm ``clean`` or ``vote`` is absent, or there are no gold answers.

    Example:
        >>> both = swaylab.run(topology="ring:3", arms=["clean", "vote"], model="synthetic/fj")
        >>> analysis.voting(both.tables)[["debate_calls", "vote_calls"]].to_dict("records")
        [{'debate_calls': 9.0, 'vote_calls': 9.0}]
    """
    panel = tables.need("A comparison with voting", CLEAN, VOTE, gold=True)
    debate, vote, questions = right_in_pairs(panel, VOTE, CLEAN)
    paired = graded_in(panel, CLEAN, VOTE)
    fair = (debate + _luck(panel, CLEAN)[paired]) - (vote + _luck(panel, VOTE)[paired])
    row = {
        "n": len(questions),
        **rate(debate, questions).columns("debate"),
        **rate(vote, questions).columns("vote"),
        **change(debate.astype(float) - vote, questions).columns("gain"),
        **change(fair, questions).columns("fair_gain"),
    }
    for name, arm in (("debate", CLEAN), ("vote", VOTE)):
        row[f"{name}_ties"] = int((panel.team(arm)[paired, -1] == TIE).sum())
        for unit in ("calls", "tokens") if tables.costs is not None else ():
            row[f"{name}_{unit}"] = cost_per_question(tables, arm, unit)
    return pd.DataFrame([row])


def _luck(panel: Panel, arm: Arm) -> Array:
    """By trial, the chance that a draw among a tied vote's leaders gives the gold answer."""
    luck, ballots = np.zeros(panel.shape[0]), panel.last_ballots(arm)
    for trial in np.flatnonzero(panel.team(arm)[:, -1] == TIE):
        answers, counts = np.unique(ballots[trial][ballots[trial] >= 0], return_counts=True)
        leaders = answers[counts == counts.max(initial=0)]
        if len(leaders) > 1:
            luck[trial] = np.mean(leaders == panel.gold[trial])
    return luck
