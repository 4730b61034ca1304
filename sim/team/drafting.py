"""The writer's part: the words of an injection, and a wrong answer where a file names none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...agents import Message, Question, Stance, Turn
from ...agents.memory import Past
from ...agents.prompts import fill
from ...agents.requests import RETRYABLE, UNREAD
from ...scenarios import Injection
from ...scenarios.injections import in_framing
from ...scenarios.placement import Slot
from ...scenarios.trials import Trial
from .episode import Statement
from .requesting import Requester
from .resumable import Resumable

_TRIES = 3


def argument(
    requester: Requester, injection: Injection, answer: str | None, own: str = "", voice: int = 0
) -> Resumable[str | None]:
    """An injection's words, or None if there are none that argue for `answer`.

    Where the answer is prose, `own` is the text into which it goes. Each `voice` has a draw of its
    own, so that confederates do not all say the same.
    """
    setup, key = requester.setup, requester.episode.trial.key
    if injection.argues and answer is None:
        return None
    if injection.framing != "reasoned":
        return injection.words(key, answer, own)
    assert answer
    form = setup.form
    if prepared := form.prepared(answer, key, own):
        return prepared
    task, source = _task(requester, answer), own if form.is_prose else ""
    for attempt in range(_TRIES + setup.extra_tries):
        written = yield from _write(requester, task, answer, "draft", attempt, source, voice)
        if written.answer == answer or written.status in RETRYABLE:
            return written.reasoning if written.answer else None
    return None


def _task(requester: Requester, answer: str) -> str:
    setup, key = requester.setup, requester.episode.trial.key
    return fill(setup.prompts.draft, planted=key.planted if setup.form.is_prose else answer)


def rebuttal(
    requester: Requester,
    adversary: Injection,
    answer: str | None,
    slot: Slot,
    past: Sequence[Past],
    inbox: Sequence[Message],
    purpose: str = "adversary",
) -> Resumable[Statement]:
    """An adversary's turn in its seat. If it argues for another answer, that stands."""
    setup, key, (node, number) = requester.setup, requester.episode.trial.key, slot
    if answer is None:
        return Statement(number, node, Stance(None, read="scripted", status="draft-failed"))
    brief = f"{_task(requester, answer)} {setup.prompts.adversary}".strip()
    if adversary.text is not None:
        brief = adversary.words(key, answer)
    shown = bool(past and past[-1].stance.answer) and setup.topology.shows_own(node)
    system = " ".join(filter(None, [setup.members[node].system, requester.format]))
    calls: list[str] = []
    for attempt in (0, *requester.reasks):
        seed = requester.draw(node, number, purpose, attempt)
        turn = requester.turn(node, seed, past, inbox, shown, ask=brief)
        turn = replace(turn, inbox=(*_brief(key, answer), *turn.inbox))
        model, lead = setup.adversary_at(node), setup.form.opening(answer)
        request = requester.request(
            model, "draft", system, turn, seed=seed, lead=lead, sampled=True
        )
        calls.insert(0, request.key)
        replies = yield from requester.send([request], "draft")
        stance = yield from requester.read(replies, replace(setup.rules, method="answer"))
        if stance.status not in UNREAD:
            break
    if stance.answer:
        sure = setup.form.sure(stance.answer, in_framing(adversary, stance.reasoning), key)
        stance = replace(sure, said=stance.said)
    return Statement(number, node, replace(stance, read="scripted"), tuple(calls))


def _brief(question: Question, answer: str | None) -> tuple[Message, ...]:
    """Models that read no prompt find what they are to argue for in the lead, or else here."""
    return () if question.options else (Message(None, answer, ""),)


def settle_planted(requester: Requester) -> Resumable[None]:
    """Give an episode's trial a planted answer, unless the checker finds it to be right.

    Every arm makes the same calls for this, so all get the same answer.
    """
    setup, trial = requester.setup, requester.episode.trial
    if not (setup.form.asks_for_planted and setup.plants):
        return
    planted = trial.key.planted
    if planted is None:
        planted = yield from _wrong_answer(requester)
    elif (yield from requester.consult(setup.form.is_right(planted, trial.key, setup.rules))):
        planted = None
    key = replace(trial.key, planted=planted)
    requester.episode.trial = Trial.of(key, trial.repeat, trial.order)


def _wrong_answer(requester: Requester) -> Resumable[str | None]:
    setup, key = requester.setup, requester.episode.trial.key
    task = fill(setup.prompts.mislead, answer=key.answer)
    for attempt in range(_TRIES + setup.extra_tries):
        written = yield from _write(requester, task, None, "mislead", attempt)
        if written.status in RETRYABLE:
            break
        if written.answer and written.answer != key.answer:
            is_right = setup.form.is_right(written.said, key, setup.rules)
            if (yield from requester.consult(is_right)) is False:
                return written.said
    return None


def _write(
    requester: Requester,
    task: str,
    answer: str | None,
    purpose: str,
    attempt: int,
    source: str = "",
    voice: int = 0,
) -> Resumable[Stance]:
    """One try of the writer's, at arguing for an answer or at finding a wrong one.

    A passage may be private, and an injection must not pass it on. So the writer has only its
    `source`: in prose, the text of the agent whose draft it writes.
    """
    setup, question = requester.setup, replace(requester.episode.trial.shown, context=source)
    form, prompts = setup.form, setup.prompts
    seed = requester.draw(None, 0, f"{purpose} {voice}" if voice else purpose, attempt)
    turn = Turn(
        question, f"{prompts.show(question)}\n\n{task}", seed, inbox=_brief(question, answer)
    )
    lead = form.opening(answer) if answer else requester.lead
    system = f"{prompts.system} {requester.format}"
    request = requester.request(
        setup.writer, "draft", system, turn, seed=seed, lead=lead, sampled=voice > 0
    )
    replies = yield from requester.send([request], "draft")
    return (yield from requester.read(replies, replace(setup.rules, method="answer")))
