"""Another system's log, as a long table, made into the same tables that a run gives."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ...base.arms import ALONE, BASELINES, CLEAN, GUARD, INJECTED, Arm
from ...base.errors import InputError, check_lookalikes
from ...topologies import Node, Topology, topology
from ...topologies.named import FAMILIES
from .intervals import Array
from .panel import codes
from .reach import hides_injection
from .tables import Tables

_BLANK = ("", "na", "n/a", "nan", "none", "null", "<na>", "#n/a", "-", "?")
_TRUTH = {"true": True, "1": True, "yes": True, "y": True, "t": True, "wahr": True, "vrai": True}
_TRUTH |= dict.fromkeys(("false", "0", "no", "n", "f", "falsch", "faux"), False)
_MOST_OPTIONS = 26


def from_log(table: pd.DataFrame, graph: Any, source: str = "The table", **settings: Any) -> Tables:
    """Check a log and give it hops. Errors name a row by the table's index.

    Args:
        table: With question, round, agent, and answer, p_A, p_B, ... or value. It may have arm,
            repeat, gold, planted, scripted, domain and model.
        graph: A topology's name, with or without its size; a graph file; or a networkx graph.
        source: What errors call the table.
        settings: For `topology()`, such as `decider` or `one_pass`.
    """
    log, notes = _Log(table, source), []
    columns = {name: log.text(name, needed=True) for name in ("question", "agent")}
    rounds = log.numbers("round", whole=True)
    if rounds.min() > 0:
        notes.append(f"Rounds start at {rounds.min():.0f}, which is taken as round 0.")
    columns["round"] = (rounds - rounds.min()).astype(int)
    columns |= {name: log.text(name) for name in ("repeat", "domain", "model")}
    columns["arm"] = _with_control(log.text("arm", str.lower), notes)
    for name in ("agent", "arm", "domain"):
        check_lookalikes(columns[name].categories, f"{source}: the column '{name}'")
    columns |= {name: log.text(name, str.upper) for name in ("answer", "gold", "planted")}
    columns["answer"] = _letters_only(log, columns["answer"], notes)
    columns["scripted"] = log.flags("scripted")
    stances = pd.DataFrame(columns | _stance_columns(log, columns["answer"], notes))
    default = INJECTED if columns["scripted"].any() else CLEAN
    for name, value in (
        ("arm", default.name),
        ("repeat", "0"),
        ("domain", "general"),
        ("model", "unknown"),
    ):
        if name in ("arm", "repeat") and name in log.table:
            log.refuse(pd.isna(columns[name]), name, "is empty")
        stances[name] = stances[name].astype(object).fillna(value).astype("category")
    named = set().union(
        *(stances[name].dropna().unique() for name in ("answer", "gold", "planted"))
    )
    if len(named) > _MOST_OPTIONS:
        raise InputError(
            f"{source} has {len(named)} different answers. Give options' letters in 'answer', "
            "or numbers in a column named 'value'."
        )
    twice = stances.duplicated(["question", "arm", "repeat", "round", "agent"]).to_numpy()
    log.refuse(twice, "agent", "appears twice in one round. Add a 'repeat' or 'arm' column")
    for name in ("gold", "planted"):
        known = stances[["question", "repeat", name]].dropna().drop_duplicates()
        clash = known.index[known.duplicated(["question", "repeat"])]
        log.refuse(stances.index.isin(clash), name, "differs from another row of this question")

    agents = list(pd.unique(columns["agent"]))
    built = _topology(graph, agents, int(stances["round"].max()), settings, source, notes)
    names = {str(node): node for node in built.nodes}
    log.refuse(~stances["agent"].isin(names), "agent", f"is no node of {built.name}")
    stances["agent"] = stances["agent"].map(names)
    given_hops = "hop" in log.table
    stances["hop"] = log.numbers("hop") if given_hops else _hops(stances, built)
    arms = {Arm.named(name) for name in stances["arm"].unique()}
    if guarded := {arm for arm in arms if arm.guard in (GUARD, *BASELINES)}:
        notes.append("Guarded arms are left out: a table of stances does not say what was blocked.")
        stances = stances[~stances["arm"].isin([arm.name for arm in guarded])]
        stances = stances.reset_index(drop=True)
    given = stances["value"] if "value" in stances else stances["answer"]
    stances["status"] = pd.Categorical.from_codes(given.isna().astype(int), ["ok", "missing"])
    arms -= guarded
    if len(arms) > 1 and CLEAN not in arms:
        notes.append("No arm is called 'clean'. Rename your control so, to measure spread.")
    elif arms - {CLEAN, ALONE} and "value" not in stances:
        for name in (
            name for name in ("planted", "scripted") if not any(stances[name].dropna().unique())
        ):
            notes.append(f"Spread needs the columns planted and scripted, and '{name}' is not set.")
    synthetic = any(str(model).startswith("synthetic/") for model in stances["model"].unique())
    tables = Tables(stances, built, synthetic=synthetic, notes=tuple(notes))
    if any(arm.control in arms for arm in arms):
        return _note_hidden_injections(tables)
    return tables


def _note_hidden_injections(tables: Tables) -> Tables:
    """Warn of arms whose agents heard something that is no agent's stance, such as a comment."""
    panel = tables.panel
    names = [f"'{arm}'" for arm in panel.arms if hides_injection(panel, arm)]
    if not names:
        return tables
    note = (
        f"Agents in {', '.join(names)} seem to have heard something that this table does not hold, "
        "such as a comment. Weights fitted there ignore whatever was injected in that way. "
        "If the table was exported from a run, use the run's folder instead."
    )
    return replace(tables, notes=(*tables.notes, note))


class _Log:
    """A table's columns, read strictly."""

    def __init__(self, table: pd.DataFrame, source: str) -> None:
        self.table = table.rename(columns=lambda name: str(name).strip().lower())
        self.source = source
        if self.table.columns.has_duplicates:
            twice = self.table.columns[self.table.columns.duplicated()][0]
            raise InputError(f"{source} has two columns named '{twice}'. Rename one.")
        for name in ("question", "round", "agent"):
            if name not in self.table:
                raise InputError(
                    f"{source} has no column '{name}'. It needs question, round, agent."
                )
        if self.table.empty:
            raise InputError(f"{source} has no rows.")

    def refuse(self, wrong: Any, column: str, problem: str) -> None:
        if (wrong := np.asarray(wrong)).any():
            at = int(wrong.argmax())
            value = self.table[column].iloc[at] if column in self.table else ""
            raise InputError(
                f"{self.source}, row {self.table.index[at]}: {column} '{value!s:.40}' {problem}."
            )

    def text(self, name: str, tidy: Callable[[str], str] = str, needed: bool = False) -> Any:
        if name not in self.table:
            return pd.Categorical.from_codes(
                np.full(len(self.table), -1), pd.Index([], dtype=object)
            )
        try:
            numbers, values = pd.factorize(self.table[name])
        except TypeError:
            raise InputError(f"{self.source}: '{name}' holds lists, not single values.") from None
        whole = name != "question"
        words = [
            re.sub(r"^(-?\d+)[.,]0+$", r"\1", text) if whole else text
            for text in map(_strip, values)
        ]
        blank = ("",) if needed or name == "arm" else _BLANK
        cleaned = pd.Categorical([None if word.lower() in blank else tidy(word) for word in words])
        result = pd.Categorical.from_codes(
            np.append(cleaned.codes, -1)[numbers], cleaned.categories
        )
        self.refuse(needed & pd.isna(result), name, "is empty")
        return result

    def numbers(self, name: str, whole: bool = False) -> Array:
        column = self.table[name]
        if not pd.api.types.is_numeric_dtype(column):
            text = column.astype(object).where(column.notna(), "").map(_strip)
            grouped = text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
            if not (text.str.contains(",") & ~grouped).any():
                self.refuse(grouped, name, "could be a decimal or thousands. Use a decimal point")
            percent = text.str.endswith("%")
            column = pd.to_numeric(text.str.rstrip("% ").str.replace(",", "."), errors="coerce")
            self.refuse(column.isna() & ~text.str.lower().isin(_BLANK), name, "is not a number")
            column = column.where(~percent, column / 100)
        values: Array = column.to_numpy(float, na_value=np.nan)
        self.refuse(np.abs(values) > 1e100, name, "is too large")
        if whole:
            self.refuse(~(values >= 0) | (values % 1 != 0), name, "is not a whole number from 0")
        return values

    def flags(self, name: str) -> Array:
        words = self.text(name, str.lower)
        self.refuse(~(pd.isna(words) | words.isin(list(_TRUTH))), name, "is not true or false")
        return np.asarray(words.isin([word for word, truth in _TRUTH.items() if truth]))


def _strip(value: object) -> str:
    return str(value).strip()


def _with_control(arms: Any, notes: list[str]) -> Any:
    for name in () if CLEAN.name in arms.categories else ("control", "baseline"):
        if name in arms.categories:
            notes.append(f"The arm '{name}' is taken as the clean one.")
            return arms.rename_categories({name: CLEAN.name})
    return arms


def _letters_only(log: _Log, answers: Any, notes: list[str]) -> Any:
    """Where nearly all answers are letters, the rest are a parser's failures, not options."""
    odd = [answer for answer in answers.categories if len(answer) > 1 and not answer.isdigit()]
    count = int(answers.isin(odd).sum())
    if not count or not any(len(one) == 1 and one.isalpha() for one in answers.categories):
        return answers
    if count > 0.1 * (~pd.isna(answers)).sum():
        fix = "Reduce each reply to its letter, with swaylab.agents.read_answer"
        log.refuse(answers.isin(odd), "answer", f"is text, and other answers are letters. {fix}")
    notes.append(f"{count} answers, such as '{odd[0]:.20}', are no letter and count as missing.")
    return answers.remove_categories(odd)


def _stance_columns(log: _Log, answers: Any, notes: list[str]) -> dict[str, Any]:
    names = [name for name in log.table if re.fullmatch("p_[a-z]", name)]
    if "answer" not in log.table and not names:
        if "value" not in log.table:
            raise InputError(f"{log.source} needs a column answer, p_A, p_B, ..., or value.")
        return {"value": log.numbers("value")}
    if not names:
        return {}
    shares = np.stack([log.numbers(name) for name in names], axis=1)
    given, totals = ~np.isnan(shares).all(axis=1), np.nansum(shares, axis=1)
    whole = 100 if given.any() and np.median(totals[given]) > 50 else 1
    wrong = given & ((np.abs(totals / whole - 1) > 0.05) | (shares < 0).any(axis=1))
    log.refuse(wrong, names[0], "and the other probabilities must be at least 0 and sum to 1")
    shares /= np.where(given, totals, 1)[:, None]
    letters = [name[2].upper() for name in names]
    columns: dict[str, Any] = {f"p_{letter}": shares[:, at] for at, letter in enumerate(letters)}
    if "answer" in log.table:
        log.refuse(~pd.isna(answers) & ~answers.isin(letters), "answer", "has no p_ column")
        return columns
    notes.append(
        "The log states no answers, so agents are taken to hear each other's probabilities, and "
        "to answer with their likeliest option."
    )
    likeliest = np.where(given, np.nan_to_num(shares).argmax(axis=1), -1)
    return columns | {
        "answer": pd.Categorical.from_codes(likeliest, letters),
        "read": "probabilities",
    }


def _topology(
    graph: Any,
    agents: list[str],
    rounds: int,
    settings: dict[str, Any],
    source: str,
    notes: list[str],
) -> Topology:
    if isinstance(graph, Topology):
        return graph
    if graph is None:
        raise InputError(
            f"{source} does not say who hears whom. Give --topology: a name such as chain, star "
            "or complete, or a graph file."
        )
    kind, _, size = graph.partition(":") if isinstance(graph, str) else ("", "", "")
    family = FAMILIES.get(kind)
    judged, numbered = bool(family and family.judged), all(a.isdecimal() for a in agents)
    seats = sorted(agents, key=int) if numbered else agents
    if family and not size:
        span = int(seats[-1]) + 1 if numbered and int(seats[0]) == 0 else len(seats)
        graph = f"{kind}:{span - judged}"
    if not settings.get("one_pass", family and family.one_pass):
        settings = {"rounds": max(0, rounds - judged)} | settings
    decider = settings.get("decider")
    built = topology(graph, **settings | {"decider": None} if family else settings)
    if not family:
        return built
    if not set(seats) <= set(map(str, built.nodes)) and len(seats) == len(built.nodes):
        notes.append(
            f"Agents take the seats of {built.name} in this order: {', '.join(seats[:12])}."
        )
        built = _renamed(built, [int(seat) if numbered else seat for seat in seats])
    if decider is not None:
        chosen = None if decider == "plurality" else built.find(decider)
        built = Topology.from_dict(built.to_dict() | {"decider": chosen})
    return built


def _renamed(built: Topology, names: list[Node]) -> Topology:
    new: dict[Any, Node] = dict(zip(built.nodes, names, strict=True))
    schedule = tuple(tuple(new[node] for node in nodes) for nodes in built.schedule)
    graph = nx.relabel_nodes(built.graph, new)
    ends = new.get(built.decider), new.get(built.judge)
    return Topology(built.name, graph, schedule, built.one_pass, built.sees_own, *ends)


def _hops(stances: pd.DataFrame, built: Topology) -> Array:
    """Hops from each trial's scripted agents, or from the first node if no agent is scripted."""
    trial = stances.groupby(["question", "repeat"], observed=True).ngroup().to_numpy()
    agent, scripted = codes(stances["agent"], built.nodes), stances["scripted"].to_numpy()
    sources = np.zeros((trial.max() + 1, len(built.nodes)), bool)
    sources[trial[scripted], agent[scripted]] = True
    if not scripted.any():
        sources[:, built.nodes.index(0 if 0 in built.graph else built.find("first"))] = True
    kinds, patterns = pd.factorize(np.array([row.tobytes() for row in sources], object))
    hops = np.full((len(patterns), len(built.nodes)), np.nan)
    for row, pattern in enumerate(patterns):
        found = built.hops(built.nodes[at] for at in np.flatnonzero(np.frombuffer(pattern, bool)))
        hops[row] = [found.get(node, np.nan) for node in built.nodes]
    return np.asarray(hops[kinds[trial], agent])
