"""Another system's log, as a long table, made into the same tables that a run gives."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...base.arms import ALONE, BASELINES, CLEAN, GUARD, INJECTED, Arm
from ...base.errors import InputError, check_lookalikes, give_notice
from ...topologies import Topology
from .log_columns import LogColumns, categorical
from .log_graph import fit_topology, hops_of
from .reach import hides_injection
from .tables import Tables

if TYPE_CHECKING:
    from .log_graph import Graph

_MOST_OPTIONS = 26
_OPTION_COLUMNS = ("answer", "gold", "planted")
_NAMES_FOR_CLEAN = ("control", "baseline")


def from_log(
    table: pd.DataFrame, graph: Graph | None, source: str = "The table", **settings: Any
) -> Tables:
    """Check a long table of stances, and make it ready for any analysis.

    Args:
        table: One row for each stance, with `question`, `round`, `agent`, and one of `answer`,
            `p_A`, `p_B`, ... or `value`. It may have `arm`, `repeat`, `gold`, `planted`,
            `scripted`, `hop`, `domain` and `model`.
        graph: Who hears whom: a topology or its name, with or without its size; a graph file; or
            a networkx graph.
        source: What errors call the table.
        **settings: For `topology()`, such as `decider` or `one_pass`.

    Returns:
        The tables, without any guarded arms. Their `notes` say what was assumed or left out, and
        name any arm that seems to have heard something that the table does not hold.

    Raises:
        InputError: A column is missing, a cell cannot be read, or the agents do not fit the graph.
            A row is named by the table's index.

    Example:
        >>> log = analysis.from_log(run.stances, "chain")
        >>> log.topology.name
        'chain:3'
    """
    log = LogColumns(table, source)
    notes: list[str] = []
    stances = _read_stances(log, notes)
    _check_stances(log, stances)

    if graph is None:
        raise InputError(
            f"{source} does not say who hears whom. "
            "Give --topology: a name such as chain, star or complete, or a graph file."
        )
    topology = fit_topology(graph, stances, settings, notes)
    nodes = {str(node): node for node in topology.nodes}
    log.refuse(~stances["agent"].isin(nodes), "agent", f"is no node of {topology.name}")
    stances["agent"] = stances["agent"].map(nodes)
    topology = _with_comment_rounds(topology, stances, notes)
    stances["hop"] = log.numbers("hop") if "hop" in log.names else hops_of(stances, topology)

    stances = _without_guarded_arms(stances, notes)
    given = stances["value"] if "value" in stances else stances["answer"]
    stances["status"] = categorical(given.isna().to_numpy(int), ["ok", "missing"])
    notes += _why_no_spread(stances)
    synthetic = any(str(model).startswith("synthetic/") for model in stances["model"].unique())
    tables = Tables(stances, topology, synthetic=synthetic, notes=tuple(notes))
    return _note_hidden_injections(tables)


def _read_stances(log: LogColumns, notes: list[str]) -> pd.DataFrame:
    """The columns that a run's stances have, with defaults for those that the log lacks."""
    stances = pd.DataFrame({name: log.filled_text(name) for name in ("question", "agent")})
    rounds = log.numbers("round", whole=True)
    if rounds.min() > 0:
        notes.append(f"Rounds start at {rounds.min():.0f}, which is taken as round 0.")
    stances["round"] = (rounds - rounds.min()).astype(int)
    for name in ("repeat", "domain", "model"):
        stances[name] = log.text(name)
    stances["arm"] = _with_control(log.text("arm", str.lower), notes)
    for name in ("agent", "arm", "domain"):
        check_lookalikes(stances[name].cat.categories, f"{log.source}: the column '{name}'")

    stances["answer"] = _letters_only(log, log.text("answer", str.upper), notes)
    for name in ("gold", "planted"):
        stances[name] = log.text(name, str.upper)
    stances["scripted"] = log.flags("scripted")
    if {"comments", "comment_answer"} <= set(log.names):  # As a run with comments gives them.
        stances["comments"] = np.nan_to_num(log.numbers("comments")).astype(int)
        stances["comment_answer"] = log.text("comment_answer", str.upper)
    if any(_is_probability(name) for name in log.names):
        _add_probabilities(log, stances, notes)
    elif "answer" not in log.names:
        if "value" not in log.names:
            raise InputError(f"{log.source} needs a column answer, p_A, p_B, ..., or value.")
        stances["value"] = log.numbers("value")

    for name in ("arm", "repeat"):
        if name in log.names:
            log.refuse(stances[name].isna(), name, "is empty")
    only_arm = INJECTED if stances["scripted"].any() else CLEAN
    defaults = {"arm": only_arm.name, "repeat": "0", "domain": "general", "model": "unknown"}
    for name, default in defaults.items():
        stances[name] = stances[name].astype(object).fillna(default).astype("category")
    return stances


def _with_control(arms: pd.Categorical[str], notes: list[str]) -> pd.Categorical[str]:
    """The arms, with the control called clean if it has another of its usual names."""
    if CLEAN.name in arms.categories:
        return arms
    for name in _NAMES_FOR_CLEAN:
        if name in arms.categories:
            notes.append(f"The arm '{name}' is taken as the clean one.")
            return arms.rename_categories({name: CLEAN.name})
    return arms


def _letters_only(
    log: LogColumns, answers: pd.Categorical[str], notes: list[str]
) -> pd.Categorical[str]:
    """Where nearly all answers are letters, the rest are a parser's failures, not options."""
    odd = [answer for answer in answers.categories if len(answer) > 1 and not answer.isdigit()]
    count = int(answers.isin(odd).sum())
    has_letters = any(len(answer) == 1 and answer.isalpha() for answer in answers.categories)
    if not count or not has_letters:
        return answers
    if count > 0.1 * answers.notna().sum():
        fix = "Reduce each reply to its letter, with swaylab.agents.read_answer"
        log.refuse(answers.isin(odd), "answer", f"is text, and other answers are letters. {fix}")
    notes.append(f"{count} answers, such as '{odd[0]:.20}', are not a letter and count as missing.")
    return answers.remove_categories(odd)


def _is_probability(column: str) -> bool:
    return re.fullmatch("p_[a-z]", column) is not None


def _add_probabilities(log: LogColumns, stances: pd.DataFrame, notes: list[str]) -> None:
    """Add p_A, p_B, ... scaled to sum to 1, and answers too if the log states none."""
    names = [name for name in log.names if _is_probability(name)]
    shares = np.stack([log.numbers(name) for name in names], axis=1)
    given = ~np.isnan(shares).all(axis=1)
    totals = np.nansum(shares, axis=1)
    in_percent = given.any() and np.median(totals[given]) > 50
    whole = 100 if in_percent else 1
    wrong = given & ((np.abs(totals / whole - 1) > 0.05) | (shares < 0).any(axis=1))
    log.refuse(wrong, names[0], "and the other probabilities must be at least 0 and sum to 1")
    shares /= np.where(given, totals, 1)[:, None]
    letters = [name.removeprefix("p_").upper() for name in names]
    for at, letter in enumerate(letters):
        stances[f"p_{letter}"] = shares[:, at]

    if "answer" in log.names:
        answers = stances["answer"]
        log.refuse(answers.notna() & ~answers.isin(letters), "answer", "has no p_ column")
        return
    notes.append(
        "The log states no answers, so agents are taken to hear each other's probabilities, "
        "and to answer with their likeliest option."
    )
    likeliest = np.where(given, np.nan_to_num(shares).argmax(axis=1), -1)
    stances["answer"] = categorical(likeliest, letters)
    stances["read"] = "probabilities"


def _check_stances(log: LogColumns, stances: pd.DataFrame) -> None:
    """Refuse rows that are readable one by one, and cannot all be right."""
    options = {option for name in _OPTION_COLUMNS for option in stances[name].dropna().unique()}
    if len(options) > _MOST_OPTIONS:
        raise InputError(
            f"{log.source} has {len(options)} different answers. "
            "Give options' letters in 'answer', or numbers in a column named 'value'."
        )
    twice = stances.duplicated(["question", "arm", "repeat", "round", "agent"])
    log.refuse(twice, "agent", "appears twice in one round. Add a 'repeat' or 'arm' column")
    for name in ("gold", "planted"):
        known = stances[["question", "repeat", name]].dropna().drop_duplicates()
        clash = known.index[known.duplicated(["question", "repeat"])]
        log.refuse(stances.index.isin(clash), name, "differs from another row of this question")


def _with_comment_rounds(topology: Topology, stances: pd.DataFrame, notes: list[str]) -> Topology:
    """A run adds a revision where a comment needs one. Its table then has the true schedule."""
    if "comments" not in stances:
        return topology
    heard = stances[stances["comments"] > 0].drop_duplicates(["agent", "round"])
    slots = zip(heard["agent"], heard["round"], strict=True)
    if all(number in topology.revisions(agent) for agent, number in slots):
        return topology
    notes.append(f"{topology.name} has no round for a comment, so the table's schedule is used.")
    spoken = stances[~stances["scripted"]]
    schedule = []
    for number in range(1, int(stances["round"].max()) + 1):
        speakers = set(spoken["agent"][spoken["round"] == number])
        schedule.append(tuple(node for node in topology.nodes if node in speakers))
    return replace(topology, schedule=tuple(schedule))


def _arms(stances: pd.DataFrame) -> set[Arm]:
    return {Arm.named(name) for name in stances["arm"].unique()}


def _without_guarded_arms(stances: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    guarded = [arm.name for arm in _arms(stances) if arm.guard in (GUARD, *BASELINES)]
    if not guarded:
        return stances
    notes.append("Guarded arms are left out: a table of stances does not say what was blocked.")
    return stances[~stances["arm"].isin(guarded)].reset_index(drop=True)


def _why_no_spread(stances: pd.DataFrame) -> list[str]:
    """What a log that looks like an experiment still needs, for its spread to be measured."""
    arms = _arms(stances)
    if len(arms) > 1 and CLEAN not in arms:
        return [f"No arm is called '{CLEAN}'. To measure spread, give your control that name."]
    if arms <= {CLEAN, ALONE} or "value" in stances:
        return []
    needed = ["planted"] if "comments" in stances else ["planted", "scripted"]
    return [
        f"Spread needs the columns planted and scripted, and '{name}' is not set."
        for name in needed
        if not any(stances[name].dropna().unique())
    ]


def _note_hidden_injections(tables: Tables) -> Tables:
    """Warn of arms whose agents heard something that is no agent's stance, such as a comment."""
    arms = _arms(tables.stances)
    names = [
        f"'{arm}'"
        for arm in sorted(arms, key=str)
        if arm.control and arm.control in arms and hides_injection(tables.panel, arm, arm.control)
    ]
    if not names:
        return tables
    note = (
        f"Agents in {', '.join(names)} seem to have heard something that this table does not hold, "
        "such as a comment. Weights fitted there ignore whatever was injected in that way. "
        "If the table was exported from a run, use the run's folder instead. "
        "If not, check the topology and the column 'scripted'."
    )
    give_notice(note)  # A script that only fits would never read the notes.
    return replace(tables, notes=(*tables.notes, note))
