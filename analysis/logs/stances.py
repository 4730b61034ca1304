"""Another system's log, as a long table, made into the same tables that a run gives."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ...base.arms import BASELINES, CLEAN, GUARD, INJECTED
from ...base.errors import InputError, check_lookalikes
from ...topologies import Topology
from ..core.intervals import Array
from ..core.panel import arms_of
from ..core.tables import Tables
from .answers import add_answers, answers_in
from .columns import LogColumns, categorical
from .messages import NEEDED as NEEDED_IN_MESSAGES
from .messages import add_comments, read_messages
from .notes import about_the_design, note_early_ends, note_hidden_injections, why_no_spread
from .seats import hops_of
from .teams import find_graphs

if TYPE_CHECKING:
    from .seats import Graph

NEEDED = ("question", "round", "agent")
_NAMES_FOR_CLEAN = ("control", "baseline")
_WORDS = ("reasoning", "reply", "message", "response")  # Names for what an agent wrote.
# The further columns of a run's export, which nobody needs to be told are ignored.
_EXPORTED = ("status", "read", "shown", "reasks")
_VERDICTS = ("correct", "adopted")  # Likewise, where a table has both.


def from_log(
    table: pd.DataFrame,
    graph: Graph | None,
    source: str = "The table",
    *,
    messages: pd.DataFrame | None = None,
    **settings: Any,
) -> Tables:
    """Check a long table of stances, and make it ready for any analysis.

    Args:
        table: One row for each stance, with `question`, `round`, `agent`, and one of `answer`,
            `p_A`, `p_B`, ... or `value`. It may have `arm`, `repeat`, `gold`, `planted`,
            `scripted`, `hop`, `domain`, `model`, `reasoning`, `form` and `claim`.
        graph: Who hears whom: a topology or its name, with or without its size; a graph file,
            which may give each team its own edges; or a networkx graph. With `messages`, it may be
            None.
        source: What errors call the table.
        messages: One row for each message, with `question`, `sender`, `receiver` and the `round` in
            which it was heard. It may have `arm`, `repeat`, `answer`, `text`, `action` and `kind`.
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
    log = LogColumns(table, source, NEEDED)
    notes: list[str] = []
    rounds = log.numbers("round", whole=True)
    first_round = int(rounds.min())
    if first_round:
        notes.append(f"Rounds start at {first_round}, which is taken as round 0.")
    stances = _read_stances(log, rounds - first_round, notes)
    _check_stances(log, stances)
    if messages is not None:
        given = LogColumns(
            messages, messages.attrs.get("source", "The table of messages"), NEEDED_IN_MESSAGES
        )
        messages = read_messages(given, stances, first_round, notes)
        add_comments(stances, messages)
    elif graph is None:
        raise InputError(
            f"{source} does not say who hears whom. Give --topology: a name such as chain, star "
            "or complete, or a graph file. Or give a table of --messages."
        )
    _name_the_control(stances, messages, notes)

    topology, team_edges = find_graphs(graph, stances, messages, settings, notes)
    nodes = {str(node): node for node in topology.nodes}
    log.refuse(~stances["agent"].isin(nodes), "agent", f"is no node of {topology.name}")
    stances["agent"] = stances["agent"].map(nodes)
    team_edges, messages = (_with_nodes(each, nodes) for each in (team_edges, messages))
    _check_edges(messages, topology)
    topology = _with_comment_rounds(topology, stances, notes)
    if "hop" in log.names:
        stances["hop"] = log.numbers("hop")
    else:
        stances["hop"] = hops_of(stances, topology, team_edges)

    stances, messages = _without_guarded_arms(stances, messages, notes)
    notes += [*about_the_design(stances, topology), *why_no_spread(stances)]
    notes += log.ignored(_EXPORTED + (_VERDICTS if set(_VERDICTS) <= set(log.names) else ()))
    tables = Tables(
        stances,
        topology,
        messages,
        synthetic=any(str(model).startswith("synthetic/") for model in stances["model"].unique()),
        notes=tuple(notes),
        imported=True,
        team_edges=team_edges,
    )
    return note_hidden_injections(note_early_ends(tables))


def _read_stances(log: LogColumns, rounds: Array, notes: list[str]) -> pd.DataFrame:
    """The columns that a run's stances have, with defaults for those that the log lacks."""
    stances = pd.DataFrame({name: log.filled_text(name) for name in ("question", "agent")})
    stances["round"] = rounds.astype(int)
    for name in ("repeat", "domain", "model"):
        stances[name] = log.text(name)
    stances["arm"] = log.text("arm", str.lower)
    for name in ("agent", "arm", "domain"):
        check_lookalikes(stances[name].cat.categories, f"{log.source}: the column '{name}'")

    add_answers(log, stances, notes)
    stances["scripted"] = log.flags("scripted")
    if {"comments", "comment_answer"} <= set(log.names):  # As a run with comments gives them.
        stances["comments"] = np.nan_to_num(log.numbers("comments")).astype(int)
        stances["comment_answer"] = answers_in(log, "comment_answer", stances)
    if "status" not in stances:
        given = stances["value"] if "value" in stances else stances["answer"]
        stances["status"] = categorical(given.isna().to_numpy(int), ["ok", "missing"])
    if set(_WORDS) & set(log.names):
        stances["reasoning"] = log.prose(*_WORDS)

    for name in ("arm", "repeat"):
        if name in log.names:
            log.refuse(stances[name].isna(), name, "is empty")
    only_arm = INJECTED if stances["scripted"].any() else CLEAN
    defaults = {"arm": only_arm.name, "repeat": "0", "domain": "general", "model": "unknown"}
    for name, default in defaults.items():
        stances[name] = stances[name].astype(object).fillna(default).astype("category")
    return stances


def _name_the_control(
    stances: pd.DataFrame, messages: pd.DataFrame | None, notes: list[str]
) -> None:
    """Call the control clean, if it has another of its usual names."""
    arms = stances["arm"].cat.categories
    name = next((name for name in _NAMES_FOR_CLEAN if name in arms), None)
    if name is None or CLEAN.name in arms:
        return
    notes.append(f"The arm '{name}' is taken as the clean one.")
    stances["arm"] = stances["arm"].cat.rename_categories({name: CLEAN.name})
    if messages is not None:
        messages["arm"] = messages["arm"].replace(name, CLEAN.name)


def _check_stances(log: LogColumns, stances: pd.DataFrame) -> None:
    """Refuse rows that are readable one by one, and cannot all be right."""
    twice = stances.duplicated(["question", "arm", "repeat", "round", "agent"])
    log.refuse(twice, "agent", "appears twice in one round. Add a 'repeat' or 'arm' column")
    for name in ("gold", "planted"):
        known = stances[["question", "repeat", name]].dropna().drop_duplicates()
        clash = known.index[known.duplicated(["question", "repeat"])]
        log.refuse(stances.index.isin(clash), name, "differs from another row of this question")


def _with_nodes(table: pd.DataFrame | None, nodes: dict[str, Any]) -> pd.DataFrame | None:
    """A table whose senders and receivers are the topology's nodes, and no longer their names."""
    if table is None:
        return None
    ends = {
        end: pd.Series([nodes.get(name) for name in table[end]], table.index, dtype=object)
        for end in ("sender", "receiver")
    }
    return table.assign(**ends)


def _check_edges(messages: pd.DataFrame | None, topology: Topology) -> None:
    if messages is None:
        return
    edges = messages[["sender", "receiver"]].dropna().drop_duplicates()
    for sender, receiver in edges.itertuples(index=False):
        if not topology.graph.has_edge(sender, receiver):
            raise InputError(
                f"A message goes from {sender} to {receiver}, which is no edge of {topology.name}. "
                "Leave out the topology, and the messages will give it."
            )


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


def _without_guarded_arms(
    stances: pd.DataFrame, messages: pd.DataFrame | None, notes: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    guarded = [arm.name for arm in arms_of(stances) if arm.guard in (GUARD, *BASELINES)]
    if not guarded:
        return stances, messages
    notes.append("Guarded arms are left out: only the run's own folder can score a guard.")
    if messages is not None:
        messages = messages[~messages["arm"].isin(guarded)].reset_index(drop=True)
    return stances[~stances["arm"].isin(guarded)].reset_index(drop=True), messages
