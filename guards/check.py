"""What a guard sees of a message, and what it may ask a model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

from ..agents import Question
from ..agents.forms.form import TOLERANCE
from ..topologies import Node

# What a guard does with a message.
Action = Literal[
    "pass",  # Deliver it.
    "flag",  # Deliver it with a warning.
    "block",  # Do not deliver it.
    "escalate",  # Block it only if the verifier rejects it too.
    "retry",  # Send it back to its sender with the objection, and check what comes instead.
]
ACTIONS: tuple[Action, ...] = get_args(Action)


@dataclass(frozen=True)
class Ask:
    """A guard's question to a model. Yield one, or a list, and receive the numbers."""

    purpose: Literal["verify", "support", "embed", "ground", "afresh"]
    text: str = ""
    answer: str | None = None
    sender: Node | None = None
    draw: int = 0


@dataclass(frozen=True)
class Objection:
    """A guard's score with its reason, which the action ``retry`` shows to the sender.

    Attributes:
        text: What is wrong with the message.
        score: As if the guard had returned just this.

    Example:
        >>> def too_long(check):
        ...     return swaylab.guards.Objection("It is too long.", score=len(check.text) / 1000)
    """

    text: str
    score: float = 1.0


@dataclass(frozen=True)
class Check:
    """All that a guard may see: not the gold answer, the arm, or whether the message was planted.

    To consult a model, a guard yields the result of `verify`, `ground`, `ask_sender`, `support` or
    `embed`, or a list of them, and receives the numbers.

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
        sender: The node that sent the message, or None for a comment from outside the team.
        evidence: The question's passage and the agents' private contexts, whoever was shown them.
            In a pipeline, the conversation's first prompt and its tools' results.
        tolerance: The study's: numbers that differ by less than this share are the same answer.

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
    sender: Node | None = None
    evidence: str = ""
    tolerance: float = TOLERANCE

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

    def ground(self) -> Ask:
        """Ask the checker whether the `evidence` supports the message.

        Returns:
            What to yield, to receive the checker's probabilities that it does, and does not.

        Example:
            >>> def unsupported(check):
            ...     yes, no = yield check.ground()
            ...     return no
        """
        return Ask("ground", self.text, self.answer)

    def ask_sender(self, draw: int = 0) -> Ask:
        """Put the question to the sender's model afresh, with nothing heard and no earlier answer.

        Args:
            draw: Each number gives another sample.

        Returns:
            What to yield, to receive 1 and 0 if it gives the message's answer, and 0 and 1 if it
            gives another, or if the message is a comment, for which nobody can vouch.

        Example:
            >>> def wavers(check):
            ...     same, different = yield check.ask_sender()
            ...     return different
        """
        return Ask("afresh", self.text, self.answer, self.sender, draw)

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
