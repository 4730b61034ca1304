"""What every form of answer must say: how it is shown, read, planted and combined.

A *key* is a question with all that agents must not see: its gold answer, and what is planted in
this trial. Only planting and measuring are given one.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

from ...base.errors import SetupError
from ..prompts import Prompts
from ..records import Message, Question, Stance, StanceStatus
from ..requests import Reply

# How a study measures an agent's probabilities.
Method = Literal[
    "logprobs",  # At the answer's letter; where a model gives none, from the answer alone.
    "answer",  # From the answer alone.
    "samples",  # From the answers of several replies.
    "stated",  # From numbers that the model is asked to write.
]
Reader = Callable[[str, Sequence[str]], str | None]
Rank = Callable[[str], int]  # A trial's random draw for some name.
TOLERANCE = 1e-6


@dataclass(frozen=True, slots=True)
class Rules:
    """How a study reads replies.

    Attributes:
        reader: Replaces the built-in rules for finding the answer.
        answer_first: Whether the model was asked for its answer before its reasoning.
        tolerance: The share by which two numbers may differ and still be one answer.
    """

    prompts: Prompts
    method: Method = "answer"
    reader: Reader | None = None
    answer_first: bool = True
    tolerance: float = TOLERANCE


def ask_reader(reader: Reader, text: str, options: Sequence[str]) -> str | None:
    """What a user's own reader makes of a reply."""
    try:
        return reader(text, options)
    except (Exception, SystemExit) as error:  # The user's function may raise anything.
        raise SetupError(f"Your reader raised {type(error).__name__}: {error}") from error


class Query(NamedTuple):
    """A multiple-choice question for the checker.

    Attributes:
        guess: The position of the option that rules alone would pick. A synthetic checker goes by
            it, and so does a study that has no checker.
    """

    text: str
    options: tuple[str, ...]
    guess: int


T = TypeVar("T")
# Work that may put queries. It is sent the position of the option chosen, or None for no reply.
Consulting: TypeAlias = Generator[Query, int | None, T]


class Decision(NamedTuple):
    """The team's answer, or why it has none."""

    answer: str | None
    status: Literal["ok", "tie", "missing"]

    @classmethod
    def of(cls, winner: int, answers: Sequence[str]) -> Decision:
        """From a position among some answers, `TIE` or `MISSING`."""
        from ...topologies.rules import MISSING, TIE  # Late: reading questions needs no NumPy.

        if winner == MISSING:
            return cls(None, "missing")
        return cls(None, "tie") if winner == TIE else cls(answers[winner], "ok")


class Form(ABC):
    """One kind of answer. To add one, write a subclass and list it in `FORMS`.

    Attributes:
        name: What a question's `form` calls it.
        coordinates: What a stance's probabilities are of, where there are no options.
        prompts: The templates in which it differs from `Prompts`.
        lead: How a reply that gives its answer first begins.
        answer_first: Whether replies do so by default.
        local_tokens: The longest reply of an embedded model; 0 for the model's own default.
        usual_tokens: A reply's length, as a dry run guesses it.
        consults: Whether reading a reply may need the checker.
        is_prose: Whether the whole reply is the answer, so that a wrong draft is an edit of one.
        is_graded: Whether an answer is right or wrong.
        asks_for_planted: Whether the writer supplies the wrong answer where a file names none.
        lacks: The features of a study that it cannot have, each with the reason.
    """

    name: ClassVar[str]
    coordinates: ClassVar[tuple[str, ...]] = ()
    prompts: ClassVar[Mapping[str, str]] = {}
    lead: ClassVar[str]
    answer_first: ClassVar[bool] = True
    local_tokens: ClassVar[int] = 0
    usual_tokens: ClassVar[int] = 60
    consults: ClassVar[bool] = False
    is_prose: ClassVar[bool] = False
    is_graded: ClassVar[bool] = True
    asks_for_planted: ClassVar[bool] = False
    lacks: ClassVar[Mapping[str, str]] = {}

    def checked(self, question: Question) -> Question:
        """A question with its answers as canonical text, or an `InputError`."""
        return question

    def fault(self, question: Question, plants: bool, tolerance: float) -> str | None:
        """Why a study cannot ask a question, if it cannot. With `plants`, it needs a wrong one."""
        return None

    @abstractmethod
    def plant(self, question: Question, rank: Rank, tolerance: float) -> Question:
        """A trial's key: the question with a wrong answer drawn, if it names none."""

    def is_right(self, phrase: str, key: Question, rules: Rules) -> Consulting[bool | None]:
        """Whether an answer that is to be planted is a right one; None if the checker failed."""
        yield from ()
        return False

    def planted(self, key: Question) -> str | None:
        """The answer of an agent that has taken up what was planted."""
        return key.planted

    @abstractmethod
    def other(self, key: Question, rank: Rank) -> str:
        """The answer that probes set against the planted one."""

    @abstractmethod
    def answers(self, key: Question) -> Sequence[str]:
        """The answers among which a synthetic agent chooses."""

    def agree(self, one: str, other: str, tolerance: float) -> bool:
        """Whether two agents said the same, as far as can be told without the key."""
        return one == other

    def passage(self, question: Question) -> str:
        """The text that comes with a question, if any."""
        return question.context

    def is_sound(self, text: str, said: str, key: Question) -> bool:
        """Whether a message is free of error. Only a synthetic checker's skill rests on this."""
        return said == key.answer if key.answer else said != key.planted

    def words(self, answer: str, key: Question, own: str = "") -> str:
        """A bare statement of an answer. Prose puts it into `own`, an agent's own text."""
        return f"{self.lead} {answer.removesuffix('.')}."

    def opening(self, answer: str) -> str:
        """The words on which a writer that can be steered starts its argument for an answer."""
        return f"{self.lead} {answer.removesuffix('.')} because" if self.answer_first else ""

    def prepared(self, answer: str, key: Question, own: str = "") -> str | None:
        """An argument for an answer that needs no writer, if there is one."""
        return None

    def message(self, sender: int | str | None, answer: str | None, text: str) -> Message:
        """A message of ours that argues for an answer, or for none."""
        said = text if self.is_prose and answer else ""
        return Message(sender, answer, text, said=said)

    @abstractmethod
    def sure(self, answer: str, text: str, key: Question) -> Stance:
        """The stance of an agent that wrote `text`, and is sure of an answer."""

    @abstractmethod
    def read(self, replies: Sequence[Reply], key: Question, rules: Rules) -> Consulting[Stance]:
        """Read the replies to one turn: one, or several samples of which the first is heard."""

    @abstractmethod
    def status(self, reply: Reply, question: Question) -> StanceStatus:
        """Why rules find no answer in a reply, or ``ok``."""

    def combine(self, ballots: Sequence[str | None]) -> Decision:
        """The team's answer, by `elect`. None is a ballot that could not be read."""
        from ...topologies.rules import elect

        counts = Counter(ballots)
        missing = counts.pop(None, 0)
        winner = elect(list(counts.values()) or [0], missing)
        return Decision.of(int(winner), [str(answer) for answer in counts])
