"""A live study that can run, and the lists from which another may be chosen.

Fields are settled one after another. Each is offered only the values that run with the fields
before it, and the study's own checks decide which those are.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...base.functions import function_name
from ...base.hashing import digest
from ...guards.guard import NAMES, Guard
from ...sim import Study
from ...sim.study.conflicts import set_up
from ...sim.study.design import design_of
from ...sim.study.setup import Setup
from ...topologies.families import FAMILIES
from ...topologies.schedule import ROLES
from .choices import FROM_FILE, NONE, YES, Choice, Option
from .inputs import Graph, Questions

# The fields in the order in which they are settled, each with a value that is never in the way.
_HARMLESS = {
    "topology": "chain",
    "size": "4",
    "one_pass": "",
    "rounds": "",
    "decider": "",
    "schedule": "",
    "memory": "",
    "kind": NONE,
    "site": "leaf",
    "framing": "bare",
    "guard": NONE,
    "guard_site": "",
    "action": "block",
    "threshold": "",
    "limit": "30",
    "probe": "",
}
SETTLED = tuple(_HARMLESS)
_SIZES = (*range(2, 11), 12, 15, 20, 25)
_ROUNDS = (1, 2, 3, 4, 5, 6, 8, 10)
RUNS = Path("runs", "app")
_LIMITS = (5, 12, 30, 90, 300, 1000)
_MOST_SITES = 60  # Each is tried, so a larger graph offers only a few.
_FEW_SITES = 8
_RANDOM_SITES = (1, 2)
_DEFAULT = "default"


@dataclass(frozen=True)
class Plan:
    """A choice that runs.

    Attributes:
        setup: Its study, ready to be stepped on any of the questions.
        options: For each settled field, the values that would run.
        refused: For each field that had to be changed, why its value could not stay.
    """

    choice: Choice
    questions: Questions
    graph: Graph | None
    setup: Setup
    options: dict[str, list[Option]]
    refused: dict[str, str]

    @property
    def count(self) -> int:
        """How many questions a measurement asks."""
        return int(self.choice.limit)

    @property
    def synthetic(self) -> bool:
        """Whether its agents only follow a rule."""
        return self.setup.study.model[0].kind == "synthetic"

    @property
    def keys(self) -> dict[str, Any]:
        """The study of a measurement, as a study file holds it."""
        return self.choice.reading_keys() | {"limit": self.count} | self.choice.team_keys()

    @cached_property
    def design(self) -> str:
        """The same for two plans only if each question is played alike in both."""
        return digest(design_of(self.setup), self.questions.stamp)

    @cached_property
    def folder(self) -> Path:
        """Where its measurement is stored. No other plan's is stored there."""
        label = re.sub(r"\W+", "-", self.setup.topology.name)[:30]
        return RUNS / f"{label}-{digest(self.design, self.count, self.choice.probe):.8}"

    @property
    def parts(self) -> dict[str, str]:
        """What is run, in a few words for each key."""
        keys, topology = self.choice.team_keys(), self.setup.topology
        return {
            "topology": f"{topology.name} in one pass" if "one_pass" in keys else topology.name,
            "rounds": self.choice.rounds or _DEFAULT,
            "decider": self.choice.decider or _DEFAULT,
            "schedule": self.choice.schedule or _DEFAULT,
            "memory": self.choice.memory or _DEFAULT,
            "class": " and ".join(map(function_name, self.setup.classes.values())) or _DEFAULT,
            "inject": keys.get("inject", NONE),
            "guard": keys.get("guard", NONE),
            "model": self.choice.model,
        }

    @property
    def title(self) -> str:
        """The same in one line."""
        bare = ("topology", "inject", "model")
        return ", ".join(
            value if key in bare else f"{key} {value}"
            for key, value in self.parts.items()
            if value not in (NONE, _DEFAULT)
        )


def settle(wanted: Choice, questions: Questions, graph: Graph | None) -> Plan:
    """The nearest choice that runs. Raises `InputError` if its model cannot be used at all."""
    trials = _Trials(questions, graph)
    choice = wanted.with_values(_HARMLESS)
    trials.set_up(choice)
    options, refused = {}, {}
    for name in SETTLED:
        candidates = list(trials.candidates(name, choice))
        options[name] = [
            each for each in candidates if not trials.refusal(choice, name, each.value)
        ]
        values, value = [option.value for option in options[name]], getattr(wanted, name)
        if value not in values:
            if value in (each.value for each in candidates):
                refused[name] = trials.refusal(choice, name, value)
            value = _nearest(name, value, values)
        choice = replace(choice, **{name: value})
    return Plan(choice, questions, graph, trials.set_up(choice), options, refused)


def _nearest(name: str, value: str, values: list[str]) -> str:
    if name in ("size", "limit") and value.isdecimal() and len(value) < 10 and values:
        return min(values, key=lambda each: abs(int(each) - int(value)))
    return _HARMLESS[name] if _HARMLESS[name] in values or not values else values[0]


class _Trials:
    """Finds what can run by setting it up."""

    def __init__(self, questions: Questions, graph: Graph | None) -> None:
        self._questions, self._graph = questions, graph

    def set_up(self, choice: Choice) -> Setup:
        keys = choice.team_keys()
        if self._graph and choice.topology == FROM_FILE:
            keys["topology"] = self._graph.graph
        setup = set_up(Study(**keys), self._questions.examples)
        if choice.probe and not setup.probe_seats:
            raise InputError("There is nobody to probe: no agent downstream revises.")
        return setup

    def refusal(self, choice: Choice, name: str, value: str) -> str:
        """Why a value cannot follow the fields that are settled; empty if it can."""
        if name == "limit":
            return ""
        variants = [replace(choice, **{name: value})]
        if name == "kind":  # It can run if it can at any site.
            variants += [replace(variants[0], site=site.value) for site in self._sites(choice)]
        first_problem = ""
        for variant in variants:
            try:
                self.set_up(variant)
            except InputError as error:
                first_problem = first_problem or str(error)
            else:
                return ""
        return first_problem

    def candidates(self, name: str, choice: Choice) -> Iterator[Option]:
        """The values that a field may have. It has none where it does not apply."""
        loaded = choice.topology == FROM_FILE
        injects, guards = choice.kind != NONE, choice.guard != NONE
        match name:
            case "topology":
                yield from _plain(*FAMILIES)
                if self._graph:
                    yield Option(FROM_FILE, f"your graph: {self._graph.graph.name}")
            case "size" if not loaded:
                yield from _plain(*_SIZES)
            case "one_pass" if loaded:
                yield Option("", "all revise in every round")
                yield Option(YES, "one pass, as a pipeline")
            case "rounds" if not (built := self.set_up(choice).topology).one_pass:
                yield Option("", f"{built.rounds - (built.judge is not None)} (default)")
                yield from _plain(*_ROUNDS)
            case "decider" if loaded:
                usual = self.set_up(choice).topology.decider
                yield Option("", "plurality (default)" if usual is None else f"{usual} (default)")
                if usual is not None:
                    yield from _plain("plurality")
                yield from self._nodes(choice)
            case "schedule":
                yield Option("", "all at once")
                yield Option("turns", "in turn")
                yield Option("gossip", "in random pairs (gossip)")
            case "memory":
                yield Option("", "its last answer")
                yield Option("reasoning", "its whole last reply")
                yield Option("first", "its first answer too")
                yield Option("full", "the whole conversation")
            case "kind":
                yield Option("wrong-draft", "a wrong draft")
                yield Option("comment", "a comment")
                yield Option("adversary", "a live adversary")
                yield Option(NONE, "nothing")
            case "site" if injects:
                yield from self._sites(replace(choice, kind=NONE))
            case "framing" if injects:
                yield from _plain("bare", "reasoned", "authority", "doubt")
            case "guard":
                yield from _plain(NONE, *NAMES)
            case "guard_site" if guards:
                yield Option("", "every message")
                yield from self._guard_sites(choice)
            case "action" if guards:
                yield from _plain("block", "flag", "retry", "escalate")
            case "threshold" if guards and choice.guard != "block-all":
                yield Option("", f"{Guard(name=choice.guard).limit:g} (default)")
                yield from _plain(*(tenths / 10 for tenths in range(1, 10)))
            case "limit":
                count = len(self._questions.all)
                yield from _plain(*(limit for limit in _LIMITS if limit < count))
                yield Option(str(count), f"all {count:,}")
            case "probe":
                yield Option(YES, "probed and fitted (--probe)")
                yield Option("", "only fitted")

    def _nodes(self, choice: Choice) -> list[Option]:
        nodes = self.set_up(choice).topology.nodes
        nodes = nodes if len(nodes) <= _MOST_SITES else nodes[:_FEW_SITES]
        return [Option(str(node), f"agent {node}") for node in nodes]

    def _sites(self, choice: Choice) -> Iterator[Option]:
        built = self.set_up(choice).topology
        for role in ROLES:
            if built.redraw:
                yield Option(role, role)
            elif role not in built.graph:
                try:
                    yield Option(role, f"{role} (agent {built.find(role)})")
                except InputError:
                    yield Option(role, role)
        yield from self._nodes(choice)
        for count in _RANDOM_SITES:
            yield Option(f"random:{count}", f"{count} at random")

    def _guard_sites(self, choice: Choice) -> Iterator[Option]:
        for node in self._nodes(choice):
            yield Option(node.value, f"all that {node.label} hears")
        built = self.set_up(choice).topology
        edges = built.graph.edges
        for sender, receiver in edges if len(edges) <= _MOST_SITES and not built.redraw else ():
            yield Option(f"{sender}->{receiver}", f"{sender} → {receiver}")


def _plain(*values: object) -> list[Option]:
    return [Option(str(value), str(value)) for value in values]
