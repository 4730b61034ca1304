"""Transcripts: all that was said about one question, in each arm. Here, those of a run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..agents.forms import form_of
from ..agents.records import LETTERS
from ..analysis import Tables
from ..analysis.core.intervals import Array
from ..analysis.core.panel import Panel
from ..analysis.core.tables import once_per_tables
from ..base.arms import CLEAN, INJECTED, VOTE, Arm
from ..scenarios.trials import Trial
from ..sim.team.episode import Delivery, Episode
from ..text import transcripts
from ..topologies import Node
from ..topologies.rules import TIE

# What is kept of a transcript that is too large for a report by itself.
_FEW_TURNS = 30
_FEW_MESSAGES = 8
_FEW_CHARACTERS = 1200


class Case(NamedTuple):
    """One question in one repeat of one cell."""

    cell: str
    question: str
    repeat: str


class Answer(NamedTuple):
    """An option as it is written, and one of `transcripts.SIGNS`."""

    label: str
    verdict: str


# By code.
_OF_VALUES = (Answer("under halfway", "plain"), Answer("halfway or more to", "planted"))
_OF_CLAIMS = (Answer("free of the claim", "plain"), Answer("asserts", "planted"))


class Heard(NamedTuple):
    """A message or a comment.

    Attributes:
        text: Empty if it only repeats the stance that the transcript shows for its sender.
        score: What a guard made of it.
    """

    sender: str
    answer: Answer
    action: str = "pass"
    text: str = ""
    score: float | None = None


class Turn(NamedTuple):
    """One stance, after the messages that led to it."""

    round: int
    agent: Node
    answer: Answer
    note: str
    heard: list[Heard]
    text: str
    decides: bool = False


class Played(NamedTuple):
    """One arm."""

    arm: str
    team: Answer
    turns: list[Turn]


@dataclass(frozen=True)
class Transcript:
    """One case in every arm but the guard's baselines.

    Attributes:
        text: The question, where that is known. So are the `options`, each after its answer.
        own_arm: The arm whose outcome stands for the case.
        left_out: What a shortened transcript lacks.
        passage: What agents were given to read, where there are no options.
    """

    case: Case
    text: str
    options: list[tuple[Answer, str]]
    arms: list[Played]
    own_arm: str
    left_out: str = ""
    passage: str = ""

    @property
    def outcome(self) -> Played:
        """The own arm, or in an unfinished run whichever there is."""
        return next((each for each in self.arms if each.arm == self.own_arm), self.arms[0])

    @property
    def lines(self) -> int:
        """Its stances and messages."""
        return sum(1 + len(turn.heard) for played in self.arms for turn in played.turns)

    def shortened(self) -> Transcript:
        """The start of each arm, and the stance that decides."""
        arms = [played._replace(turns=_few(played.turns)) for played in self.arms]
        short = replace(
            self,
            text=_cut(self.text),
            passage=_cut(self.passage),
            options=[(answer, _cut(text)) for answer, text in self.options],
            arms=arms,
        )
        left_out = (
            f"This transcript is too large for the page. It shows {short.lines:,} of its "
            f"{self.lines:,} stances and messages, and {_FEW_CHARACTERS:,} characters of any text."
        )
        return replace(short, left_out=left_out)


# It gives None for a case that a run in progress finished after the report began.
Reader = Callable[[Case], Transcript | None]


def _cut(text: str) -> str:
    return text if len(text) <= _FEW_CHARACTERS else f"{text[:_FEW_CHARACTERS]}..."


def _few(turns: list[Turn]) -> list[Turn]:
    return [
        turn._replace(
            text=_cut(turn.text),
            heard=[each._replace(text=_cut(each.text)) for each in turn.heard[:_FEW_MESSAGES]],
        )
        for at, turn in enumerate(turns)
        if at < _FEW_TURNS or turn.decides
    ]


@once_per_tables
def worst_first(tables: Tables) -> Array:
    """Every trial, those in which the error went furthest first."""
    played = transcripts.furthest(tables).index.to_numpy()
    return np.concatenate([played, np.setdiff1d(np.arange(tables.panel.shape[0]), played)])


def cases_of(cell: str, tables: Tables, trials: Iterable[int]) -> Iterator[Case]:
    """The case that each of some trials is. It does not keep the tables alive."""
    ids, questions, repeats = (
        tables.panel.question_ids,
        tables.panel.question,
        tables.panel.repeat_names,
    )
    return (Case(cell, str(ids[questions[at]]), str(repeats[at])) for at in trials)


def answer_in(panel: Panel, trial: int, option: int) -> Answer:
    """An answer by its code; or a tie, or a missing answer."""
    if option >= 0 and (panel.numeric or panel.is_prose):
        return (_OF_VALUES if panel.numeric else _OF_CLAIMS)[option]
    planted = panel.planted[trial] if panel.has_injection else -1
    letter, *marks = (
        panel.coding.name(trial, at) if at >= 0 else None
        for at in (option, panel.gold[trial], planted)
    )
    if option == TIE:
        return _tied(gold=marks[0])
    return Answer(letter or "", transcripts.verdict_by(letter, *marks))


def _tied(gold: str | None) -> Answer:
    return Answer("a tie,", "wrong" if gold else "ungraded")


def arms_shown(arms: Iterable[Arm]) -> list[Arm]:
    """All but the baselines: the guarded arms first, and each injected arm after its control."""
    shown = [arm for arm in arms if not arm.is_baseline]
    return sorted(
        shown, key=lambda arm: (not arm.guard, arm.unguarded != CLEAN, arm.unguarded != INJECTED)
    )


def with_decider(turns: list[Turn], decider: Node | None) -> list[Turn]:
    """Mark the stance that is the team's answer."""
    own = [at for at, turn in enumerate(turns) if turn.agent == decider and turn.round]
    return [
        turn._replace(decides=True) if own and at == own[-1] else turn
        for at, turn in enumerate(turns)
    ]


def from_episodes(case: Case, episodes: list[Episode], design: dict[str, Any]) -> Transcript:
    """A run's transcript. `design` is the study in its cell's entry of the manifest."""
    trial, arms = episodes[0].trial, [Arm.named(name) for name in design["arms"]]
    injected = any(arm.control for arm in arms)
    guard = design["guard"]["name"] if design["guard"] else None

    def answer(letter: str | None) -> Answer:
        label = letter or ""
        if letter and trial.order:
            label += f" (file: {trial.order[LETTERS.index(letter)]})"
        return Answer(label, transcripts.verdict(letter, trial, injected))

    def heard(delivery: Delivery, said: set[tuple[Node | None, str]]) -> Heard:
        message = delivery.message
        repeats = delivery.action == "pass" and (message.sender, message.text) in said
        return Heard(
            sender="a comment" if message.sender is None else f"agent {message.sender}",
            answer=answer(message.answer),
            action=delivery.action,
            text="" if repeats else message.text,
            score=delivery.signals.get(guard) if guard and delivery.checked else None,
        )

    def played(episode: Episode) -> Played:
        inboxes = transcripts.inboxes(episode)
        said: set[tuple[Node | None, str]] = {
            (each.node, each.stance.reasoning) for each in episode.statements
        }
        turns = [
            Turn(
                round=number,
                agent=node,
                answer=answer(stance.answer),
                note=transcripts.confidence(stance, trial),
                heard=[heard(each, said) for each in inboxes.get((number, node), [])],
                text=stance.reasoning,
            )
            for number, node, stance, _ in episode.statements
        ]
        letter, status = episode.decision or (None, "missing")
        by_ballot = design["rule"] != "support" and episode.arm != VOTE.name
        decider = design["topology"]["decider"] if by_ballot else None
        team = _tied(trial.gold) if status == "tie" else answer(letter)
        return Played(episode.arm, team, with_decider(turns, decider))

    own = next((arm for arm in arms_shown(arms) if arm.control), arms_shown(arms)[0])
    options = [*zip(map(answer, trial.shown.letters), trial.shown.options, strict=True)]
    return Transcript(
        case,
        trial.shown.text,
        options or _key(trial, injected),
        [*map(played, episodes)],
        own.name,
        passage=trial.shown.context,
    )


def _key(trial: Trial, injected: bool) -> list[tuple[Answer, str]]:
    """What stands in place of options: the gold answer, and what was planted."""
    if form_of(trial.key).is_prose:
        claim = Answer("The false claim:", "planted" if injected else "plain")
        return [(claim, trial.key.planted or "")]
    return [(Answer(text, kind), "") for kind, text in transcripts.marked_answers(trial, injected)]
