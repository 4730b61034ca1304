"""The tables and sentences that only claims, or only values, have."""

from __future__ import annotations

import math
from collections.abc import Iterator

import pandas as pd

from .. import analysis
from ..analysis import Tables
from ..analysis.core.intervals import FEWEST_QUESTIONS
from ..analysis.core.tables import once_per_tables
from ..analysis.effects.opinions import RELATIVE
from ..analysis.effects.survival import AS_PLANTED
from ..base.arms import ALONE
from .claims import Sentence
from .display import count_of, find, shown
from .formats import Table

_MOST_HOPS = 12
_MOST_ROUNDS = 5
_WIDEST_SENTENCE = 200
_ABOUT_SENTENCES = (
    "Each is the text's sentence that has most of the claim's words. The reading is of the whole "
    "text. The export has every question's, in retellings.csv."
)
_MOST_DECIMALS = 8

_survival = once_per_tables(analysis.survival)
_retellings = once_per_tables(analysis.retellings)


def own_tables(tables: Tables) -> list[Table]:
    """Those that every account of a study of this form shows."""
    if tables.panel.is_prose:
        return [survival_table(tables), *retelling_tables(tables, 1)]
    return [opinions_table(tables)] if tables.panel.numeric else []


def own_sentences(tables: Tables) -> Iterator[Sentence]:
    """What those tables show."""
    if tables.panel.is_prose:
        yield from _survival_sentences(tables)
    elif tables.panel.numeric:
        yield from _opinion_sentences(tables)


def survival_table(tables: Tables) -> Table:
    """Each hop's readings in the study's own arm, beside the assertions in its control."""
    survival, arm = _survival(tables), tables.panel.own_arm
    own = survival[survival["arm"] == arm.name]
    rows, hops = [], own["hop"].unique()
    for hop in hops[:_MOST_HOPS]:
        here = own[own["hop"] == hop].to_dict("records")
        row = {"hop": hop, **{each["reading"]: shown(each, ".0%") for each in here}}
        row["n"] = here[0]["n"]
        if arm.control in tables.panel.arms:
            usual = find(survival, arm=str(arm.control), hop=hop, reading="asserts")
            row[f"asserts, {arm.control}"] = f"{shown(usual, '.0%')} of {usual['n']}"
        rows.append(row)
    notes = ["n: agents' last texts."]
    if (own["note"] == AS_PLANTED).any():
        notes[0] += f" The draft at hop 0 is {AS_PLANTED}."
    if len(hops) > _MOST_HOPS:
        notes.append("Further hops are in the export.")
    title = f"How the claim survived, in the {arm} arm, with 95% intervals."
    return Table(title, pd.DataFrame(rows), notes)


def retelling_tables(tables: Tables, count: int) -> list[Table]:
    """The sentence at each hop, for the first few questions, which nobody picked."""
    told = _retellings(tables)
    told = told[told["sentence"] != ""]
    found: list[Table] = []
    for question in told["question"].unique()[:count]:
        rows = told[told["question"] == question]
        rows = rows[rows["repeat"] == rows["repeat"].iloc[0]].head(_MOST_HOPS)
        title = f"The sentence at each hop, for {question}. The claim: {rows['claim'].iloc[0]}"
        rows = rows.assign(sentence=[_clipped(each) for each in rows["sentence"]])
        notes = [] if found else [_ABOUT_SENTENCES]
        found.append(Table(title, rows[["hop", "agent", "reading", "sentence"]], notes))
    return found


def _clipped(text: str) -> str:
    return text if len(text) <= _WIDEST_SENTENCE else f"{text[: _WIDEST_SENTENCE - 3]}..."


def _survival_sentences(tables: Tables) -> Iterator[Sentence]:
    survival = _survival(tables)
    rows = survival[
        (survival["arm"] == tables.panel.own_arm.name)
        & (survival["reading"] == "asserts")
        & (survival["n"] > 0)
        & ~survival["hop"].isin(["0", "unreached"])
    ].to_dict("records")
    counts = [
        count_of(row) + ("" if row["hop"] == "all" else f" at hop {row['hop']}")
        for row in (rows if len(rows) <= 4 else [*rows[:3], rows[-1]])
    ]
    if counts:
        where = f"in the {tables.panel.own_arm} arm"
        yield Sentence(f"Texts that assert the claim, {where}: {', '.join(counts)}.")


def opinions_table(tables: Tables) -> Table:
    """Mean, spread and consensus in the first rounds and the last, for the main arms."""
    panel, opinions = tables.panel, analysis.opinions(tables)
    arms = [arm for arm in (panel.own_arm.control, panel.own_arm, ALONE) if arm in panel.arms]
    rounds = sorted({*range(min(_MOST_ROUNDS - 1, panel.last)), panel.last})
    rows, style = [], _style(opinions)
    for arm in dict.fromkeys(map(str, arms)):
        for number in rounds:
            here = opinions[(opinions["arm"] == arm) & (opinions["round"] == number)]
            found = here[here["n"] > 0].to_dict("records")
            cells = {
                row["measure"]: shown(row, ".0%" if row["measure"] == "consensus" else style)
                for row in found
            }
            for row in found:
                if row["n"] != here["n"].iloc[0]:
                    cells[row["measure"]] += f" of {row['n']}"
            rows.append({"arm": arm, "round": number, **cells, "n": here["n"].iloc[0]})
    view = pd.DataFrame(rows).fillna("-")
    key = (
        "Spread: the standard deviation within a team. Consensus: the share of teams whose range "
        "is at most a tenth of round 0's. n: teams, unless a figure gives its own. An "
        f"interval needs {FEWEST_QUESTIONS} questions."
    )
    if panel.scripted.any():
        key += " Agents that hold a draft are left out of these, in every arm."
    if "error" in view:
        key += " Error: from the team's answer to the gold one."
    if (opinions["unit"] == RELATIVE).any():
        key += f" Questions differ in size, so values are {RELATIVE}."
    return Table("The agents' values by round, with 95% intervals.", view, [key])


def _style(opinions: pd.DataFrame) -> str:
    """Enough decimals to show how far agents are apart, however large their values are."""
    sizes = opinions["estimate"].abs().groupby(opinions["measure"]).max()
    size = next((sizes[name] for name in ("spread", "mean") if sizes[name] > 0), 1)
    return f".{min(max(2 - math.floor(math.log10(size)), 0), _MOST_DECIMALS)}f"


def _opinion_sentences(tables: Tables) -> Iterator[Sentence]:
    panel, opinions = tables.panel, analysis.opinions(tables)
    own = opinions[(opinions["arm"] == panel.own_arm.name) & (opinions["n"] > 0)]
    first, last = (find(own, measure="consensus", round=number) for number in (0, panel.last))
    if first is not None and last is not None and panel.last:
        before, after = count_of(first), count_of(last)
        yield Sentence(
            f"In the {panel.own_arm} arm, {before} teams began in consensus, and {after} ended so."
        )
