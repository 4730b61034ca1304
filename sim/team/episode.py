"""The record of one question in one arm, live or stored. Letters are those shown."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from ...agents import Message, Stance
from ...scenarios.trials import Trial
from ...topologies import Node


class Delivery(NamedTuple):
    """A message on its way to a receiver, and what guards made of it.

    `action` is pass, flag or block, or unchecked if the guard's own call failed.
    """

    round: int
    receiver: Node
    message: Message
    action: str
    checked: bool
    escalated: bool
    signals: dict[str, float]


class Statement(NamedTuple):
    """A stance, with the keys of the calls behind it."""

    round: int
    node: Node
    stance: Stance
    calls: tuple[str, ...] = ()


class Decision(NamedTuple):
    """The team's answer. `status` is ok, tie or missing."""

    answer: str | None
    status: str


@dataclass
class Episode:
    """All that happened.

    Attributes:
        support: phi for each reasoning that S(o) weighs; empty where it could not be read.
        uses: What each call was for: team, guard, draft or measuring.
        retry: A call failed in a way that is worth asking again.
    """

    trial: Trial
    arm: str
    statements: list[Statement] = field(default_factory=list)
    deliveries: list[Delivery] = field(default_factory=list)
    decision: Decision | None = None
    support: dict[Node, tuple[float, ...]] = field(default_factory=dict)
    uses: dict[str, str] = field(default_factory=dict)
    retry: bool = False

    def latest(self, number: int) -> dict[Node, Statement]:
        """Each node's latest statement as of a round."""
        return {said.node: said for said in self.statements if said.round <= number}
