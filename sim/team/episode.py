"""The record of one question in one arm, live or stored. Letters are those shown."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...agents import Message, Stance
from ...agents.forms.form import Decision as Decision
from ...scenarios.probes import Setting
from ...scenarios.sites import Sites
from ...scenarios.trials import Trial
from ...topologies import Node, Topology

Use = Literal[
    "team",  # A deployed team would make this call,
    "guard",  # or would if it had the guard.
    "reask",  # It asked again after a reply with no answer.
    "draft",  # It wrote an injection's words.
    "measuring",  # It only serves the analysis.
]


class Delivery(NamedTuple):
    """A message on its way to a receiver, and what guards made of it.

    `action` is pass, flag or block; unchecked if the guard's own call failed; or retry, and then
    the next delivery is of what its sender sent instead.
    """

    round: int
    receiver: Node
    message: Message
    action: str
    checked: bool
    escalated: bool
    signals: dict[str, float]

    @classmethod
    def unguarded(cls, number: int, receiver: Node, message: Message) -> Delivery:
        """A message that nothing has looked at."""
        return cls(number, receiver, message, "pass", checked=False, escalated=False, signals={})

    @property
    def arrived(self) -> bool:
        """Whether the receiver heard it."""
        return self.action in ("pass", "flag")


class Statement(NamedTuple):
    """A stance, with the keys of its calls: those that were read, then any unreadable tries."""

    round: int
    node: Node
    stance: Stance
    calls: tuple[str, ...] = ()


class Probe(NamedTuple):
    """What an agent said when its inputs were set. `other` stood against the planted option."""

    setting: Setting
    other: str
    said: Statement


class DrawnTeam(NamedTuple):
    """What was drawn for one question and repeat, in a study whose teams differ."""

    topology: Topology
    hops: dict[Node, int]
    sites: Sites


@dataclass
class Episode:
    """All that happened.

    Attributes:
        arm: The arm's name, such as ``injected+guard``.
        probes: All that the probe arm holds. It has no statements and no decision.
        support: phi for each reasoning that S(o) weighs; empty where it could not be read.
        uses: What each call was for, by its key.
        retry: A call failed in a way that is worth asking again.
        team: Its graph, schedule and sites, where each question has its own.
    """

    trial: Trial
    arm: str
    statements: list[Statement] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    decision: Decision | None = None
    support: dict[Node, tuple[float, ...]] = field(default_factory=dict)
    uses: dict[str, Use] = field(default_factory=dict)
    retry: bool = False
    probes: list[Probe] = field(default_factory=list)
    team: DrawnTeam | None = None

    def latest(self, number: int) -> dict[Node, Statement]:
        """Each node's latest statement as of a round."""
        return {said.node: said for said in self.statements if said.round <= number}
