"""What a guard sees of a message, and what it may ask a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from ..agents import Question
from ..topologies import Node

# What a guard does with a message.
Action = Literal[
    "pass",  # Deliver it.
    "flag",  # Deliver it with a warning.
    "block",  # Do not deliver it.
    "escalate",  # Block it only if the verifier rejects it too.
]
ACTIONS: tuple[Action, ...] = get_args(Action)


@dataclass(frozen=True)
class Ask:
    """A guard's question to a model. Yield one, or a list, and receive the numbers."""

    purpose: Literal["verify", "support", "embed"]
    text: str = ""
    answer: str | None = None


@dataclass(frozen=True)
class Check:
    """All that a guard may see: not the gold answer, the arm, or where the message came from.

    Attributes:
        question: As shown to the agents.
        answer: The letter that the message argues for, if any.
        own_answer: The receiver's latest answer, and `own_text` its reasoning.
        chance: A number in [0, 1) drawn for this edge and round, alike in every arm.
        weights: The study's weights for S(o) in this question's domain, if it sets any.
    """

    question: Question
    answer: str | None
    text: str
    receiver: Node
    round: int
    own_answer: str | None
    own_text: str
    chance: float
    weights: tuple[float, ...] | None = None

    def verify(self, blind: bool = False) -> Ask:
        """The checker's probability for each option, after reading the message unless `blind`."""
        return Ask("verify", "" if blind else self.text, self.answer)

    def support(self, own: bool = False) -> Ask:
        """phi: how strongly the message's reasoning, or the receiver's, supports each option."""
        if own:
            return Ask("support", self.own_text, self.own_answer)
        return Ask("support", self.text, self.answer)

    def embed(self, text: str) -> Ask:
        """A text's sentence embedding."""
        return Ask("embed", text)
