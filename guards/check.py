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

    To consult a model, a guard yields the result of `verify`, `support` or `embed`, or a list of
    them, and receives the numbers.

    Attributes:
        question: As shown to the agents.
        answer: The letter that the message argues for, if any. Where there are no options, its
            answer in the sender's own words, which for prose is the whole text.
        text: The message's words.
        receiver: The node that would hear the message.
        round: The round in which it would hear it.
        own_answer: The receiver's latest answer, if it has one.
        own_text: The receiver's latest reasoning.
        chance: A number in [0, 1) drawn for this edge and round, alike in every arm.
        weights: The study's weights for `correction_scores` in this question's domain, if any.

    Example:
        >>> def disagrees(check: swaylab.guards.Check) -> bool:
        ...     return check.answer != check.own_answer
        >>> swaylab.Guard(name=disagrees).label
        'disagrees'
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
        """Ask the checker to answer the question itself.

        Args:
            blind: Keep the message from the checker, so that it cannot be persuaded.

        Returns:
            What to yield, to receive the checker's probability for each option. Where there are no
            options, the two numbers are for the message being right, and being wrong.

        Example:
            >>> def doubt(check):
            ...     probabilities = yield check.verify(blind=True)
            ...     return 1 - max(probabilities)
        """
        return Ask("verify", "" if blind else self.text, self.answer)

    def support(self, own: bool = False) -> Ask:
        """Ask the checker how strongly the message's reasoning supports each option.

        Args:
            own: Ask about the receiver's reasoning instead.

        Returns:
            What to yield, to receive one share for each option.

        Example:
            >>> def vaguer(check):
            ...     theirs, ours = yield [check.support(), check.support(own=True)]
            ...     return max(theirs) < max(ours)
        """
        if own:
            return Ask("support", self.own_text, self.own_answer)
        return Ask("support", self.text, self.answer)

    def embed(self, text: str) -> Ask:
        """Ask the embedder for a text's sentence embedding.

        Args:
            text: Any text, such as `text` or `own_text`.

        Returns:
            What to yield, to receive the vector.

        Example:
            >>> def unrelated(check):
            ...     theirs, ours = yield [check.embed(check.text), check.embed(check.own_text)]
            ...     return sum(a * b for a, b in zip(theirs, ours)) <= 0
        """
        return Ask("embed", text)
