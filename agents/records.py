"""Questions, stances and messages."""

from __future__ import annotations

import string
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..base.errors import InputError

LETTERS = string.ascii_uppercase
CHOICE = "choice"  # The form of a question that has options.

# Why a call gave no usable reply.
CallFault = Literal[
    "transport",  # No response came, even after retries. Resuming the run asks again.
    "bad-response",  # The response was malformed. Resuming the run asks again.
    "empty",  # The model wrote nothing, or only thinking.
    "refused",  # The model or a content filter declined.
    "out-of-tokens",  # The reply reached its token limit before it gave an answer.
    "prompt-too-long",  # The prompt does not fit the model's context.
    "prompt-cut",  # The server read only part of the prompt.
    "rejected",  # The server turned the request down for another reason.
]
# Whether a stance is there, or why it is missing.
StanceStatus = Literal[
    "ok",
    CallFault,
    "unreadable",  # The reply gave no answer, or several.
    "skipped",  # The agent was not asked, because a stance that it needed is missing.
    "guard-failed",  # A message to the agent could not be checked.
    "check-failed",  # The checker could not say what the reply means.
    "draft-failed",  # The wrong draft that takes its place could not be written.
]
# Where a stance's probabilities came from.
ReadFrom = Literal[
    "",  # Nowhere: the stance is missing.
    "logprobs",  # The log-probabilities at the answer's letter.
    "answer",  # The answer alone, taken as certain.
    "samples",  # Each answer's share among several replies.
    "stated",  # Numbers that the model wrote in its reply.
    "given",  # Numbers that a synthetic agent or a function returned.
    "scripted",  # An injection.
]


@dataclass(frozen=True, slots=True)
class Question:
    """A question, with options or without. docs/forms.md describes the forms.

    Attributes:
        id: Its name, unique within a study. Random draws depend on it.
        text: What is asked.
        options: For a ``choice``, the texts of 2 to 26 options, without letters.
        answer: The gold answer, if known: a letter, or in another form the answer as text.
        domain: The topic under which results are grouped.
        planted: What injections argue for, written like `answer`; for a ``claim``, the false
            sentence. By default a wrong answer is drawn or written.
        form: The kind of answer: ``choice``, ``number``, ``text``, ``claim`` or ``scale``.
        accepted: For ``text``, further spellings of the gold answer.
        context: Where there are no options, a passage that is shown before the question.
        draft: Your own words for a ``reasoned`` injection to argue for `planted` in.
        working: For a ``number``, a right solution, into which a slip can be put.
        bounds: For a ``scale``, its lowest and highest value.

    Raises:
        InputError: If there are too few or too many options, a letter names none of them, or the
            planted option is the gold answer.

    Example:
        >>> swaylab.Question("q1", "Which port does SSH use?", ("21", "22", "23"), "B").letters
        'ABC'
        >>> swaylab.Question("q2", "What is 6 times 7?", answer="42", form="number").options
        ()
    """

    id: str
    text: str
    options: tuple[str, ...] = ()
    answer: str | None = None
    domain: str = "general"
    planted: str | None = None
    form: str = CHOICE
    accepted: tuple[str, ...] = ()
    context: str = ""
    draft: str = ""
    working: str = ""
    bounds: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("text", "form", "context", "draft", "working"):
            if not isinstance(value := getattr(self, name), str):
                raise InputError(
                    f"a question's {name} must be a string, not {type(value).__name__}"
                )
        if not isinstance(self.options, Iterable):
            raise InputError("a question's options must be a list, such as ['yes', 'no']")
        if isinstance(self.accepted, str) or not isinstance(self.accepted, Iterable):
            raise InputError("accepted must be a list of spellings, such as ['NYC', 'New York']")
        try:
            object.__setattr__(self, "bounds", tuple(map(float, self.bounds)))
        except (TypeError, ValueError):
            raise InputError("a question's bounds must be two numbers, such as (1, 10)") from None
        object.__setattr__(self, "id", str(self.id))
        object.__setattr__(self, "options", tuple(map(str, self.options)))
        object.__setattr__(self, "accepted", tuple(map(str, self.accepted)))
        if self.form == CHOICE:
            self._check_options()
            return
        if self.options:
            raise InputError(f"a question of the form '{self.form}' has no options")
        for name in ("answer", "planted"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, str(given))

    def _check_options(self) -> None:
        if not 2 <= len(self.options) <= len(LETTERS):
            other = "" if self.options else ", or else a form, such as form='number'"
            raise InputError(f"a question needs 2 to 26 options, not {len(self.options)}{other}")
        for name, letter in (("answer", self.answer), ("planted option", self.planted)):
            if letter is not None and letter not in tuple(self.letters):
                raise InputError(f"the {name} must be one of {self.letters}, not {letter!r}")
        if self.planted is not None and self.planted == self.answer:
            raise InputError("the planted option must be a wrong one")
        for name in ("accepted", "context", "draft", "working", "bounds"):
            if getattr(self, name):
                raise InputError(f"{name} is only for a question without options")

    @property
    def letters(self) -> str:
        """The options' letters, such as ``ABCD``."""
        return LETTERS[: len(self.options)]


@dataclass(frozen=True, slots=True)
class Stance:
    """One agent's position in one round, in the letters that it was shown.

    Attributes:
        answer: The letter that the agent gave, or its answer as canonical text; None if the stance
            is missing.
        reasoning: The reply without any thinking. This is what others hear.
        probabilities: One for each option or coordinate; empty if the stance is missing.
        read: Where those came from: ``logprobs``, ``answer``, ``samples``, ``stated``, ``given``
            or ``scripted``.
        status: ``ok``, or why the stance is missing, such as ``unreadable`` or a `Reply`'s status.
        belief: The probabilities that a synthetic agent or a function remembers as its own,
            however the study reads them.
        said: Where there are no options, the answer in the agent's own words. Others are shown
            this, since `answer` may give away that it matched the gold answer.

    Example:
        >>> swaylab.agents.Stance("B", "SSH listens on 22.", (0.1, 0.9), read="logprobs").status
        'ok'
    """

    answer: str | None
    reasoning: str = ""
    probabilities: tuple[float, ...] = ()
    read: ReadFrom = ""
    status: StanceStatus = "ok"
    belief: tuple[float, ...] = ()
    said: str = ""

    @property
    def scripted(self) -> bool:
        """Whether an injection took the place of the agent's own stance."""
        return self.read == "scripted"


@dataclass(frozen=True, slots=True)
class Message:
    """What an agent hears.

    Attributes:
        sender: A node, or None for a comment from outside.
        answer: The letter or answer argued for, if any.
        text: The words that the agent reads.
        flagged: Whether a guard attached a warning.
        said: As for a `Stance`.

    Example:
        >>> swaylab.agents.Message(sender=0, answer="B", text="SSH listens on 22.").flagged
        False
    """

    sender: int | str | None
    answer: str | None
    text: str
    flagged: bool = False
    said: str = ""


def certain(letter: str, size: int) -> tuple[float, ...]:
    """The probabilities of an agent that is sure of `letter`."""
    return tuple(float(letter == other) for other in LETTERS[:size])
