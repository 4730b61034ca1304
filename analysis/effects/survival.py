"""What becomes of a false claim as agents rewrite the text that holds it."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ...base.arms import Arm
from ...base.errors import InputError
from ...base.sentences import nearest_sentence
from ..core.arrays import codes
from ..core.coding import READINGS
from ..core.groups import agent_groups
from ..core.intervals import Estimate, rate
from ..core.panel import Panel
from ..core.tables import Tables, takes_tables

AS_PLANTED = "as planted, and not read by the checker"


def _of_claims(tables: Tables, purpose: str, *arms: str) -> Panel:
    panel = tables.need(purpose, *arms)
    if not panel.is_prose:
        raise InputError(f"{purpose} is for the form claim, and this is {panel.form}.")
    return panel


@takes_tables
def survival(tables: Tables) -> pd.DataFrame:
    """The shares of last texts that assert the claim, deny it or are silent on it, by hop.

    The clean arm shows how often the claim is found where nobody planted it.

    Args:
        tables: The results of a study of claims.

    Returns:
        Columns `arm`, `hop` (as text: a number, ``unreached``, or ``all`` if nothing was planted),
        `reading`, `estimate`, `low`, `high`, `n`, `note`, and the count of texts that are
        `missing` and so left out.

    Raises:
        InputError: The form is another.

    Example:
        >>> told = swaylab.run(
        ...     questions="bundled:claim", inject="wrong-draft@first", model="synthetic/fj", limit=5
        ... )
        >>> analysis.survival(told.tables)["reading"].unique().tolist()
        ['asserts', 'denies', 'silent']
    """
    panel = _of_claims(tables, "Survival")
    readings = np.append(codes(tables.stances["answer"], READINGS), -1)
    rows = []
    for arm in panel.arms:
        hops = agent_groups(panel, "hop", arm)
        members = hops.members()
        for hop, name in hops.names.items():
            trials, agents = members[hop]
            present = panel.present(arm)[trials, agents]
            last = panel.latest(arm)[trials, -1, agents][present]
            known = readings[last] >= 0
            questions, lost = panel.question[trials[present][known]], int((~known).sum())
            for at, reading in enumerate(READINGS):
                share = rate(readings[last][known] == at, questions)
                if known.any() and panel.scripted[last[known]].all():
                    share = Estimate(share.estimate, n=share.n, note=AS_PLANTED)
                rows.append((arm.name, name.removeprefix("hop "), reading, *share, lost))
    return pd.DataFrame(rows, columns=["arm", "hop", "reading", *Estimate._fields, "missing"])


@takes_tables
def retellings(tables: Tables, arm: str | None = None) -> pd.DataFrame:
    """For each agent's last text, the sentence that has most of the claim's words.

    The sentence is found by its words alone. The `reading` is the checker's, of the whole text.

    Args:
        tables: The results of a study of claims.
        arm: By default the injected one, with any guard.

    Returns:
        Columns `question`, `arm`, `repeat`, `hop`, `agent`, `reading`, `claim` and `sentence`, in
        order of question and hop. The sentence is empty if a log lacks the texts or the claims.

    Raises:
        InputError: The form is another, or there is no such arm.

    Example:
        >>> told = swaylab.run(
        ...     questions="bundled:claim", inject="wrong-draft@first", model="synthetic/fj", limit=5
        ... )
        >>> analysis.retellings(told.tables)["hop"].tolist()[:4]
        [0, 1, 2, 3]
    """
    chosen = Arm.named(arm) if arm else tables.panel.own_arm
    panel = _of_claims(tables, "A retelling", chosen.name)
    hops = panel.hops_in(chosen)
    order = np.argsort(np.where(hops < 0, hops.max() + 1, hops), axis=1, kind="stable")
    rows = np.take_along_axis(panel.latest(chosen)[:, -1], order, axis=1).reshape(-1)
    names = ["question", "arm", "repeat", "hop", "agent", "answer", "claim", "reasoning"]
    last = tables.stances.iloc[rows[rows >= 0]].reindex(columns=names).reset_index(drop=True)
    last = last.astype(dict.fromkeys(last.columns.drop(["repeat", "hop"]), object))
    texts = zip(last.pop("reasoning").fillna(""), last["claim"].fillna(""), strict=True)
    last["sentence"] = [nearest_sentence(text, claim) if claim else "" for text, claim in texts]
    return last.rename(columns={"answer": "reading"})
