"""The writer's part: the words of an injection, and a wrong answer where a file names none."""

from __future__ import annotations

from dataclasses import replace

from ...agents import Message, Stance, Turn
from ...agents.prompts import fill
from ...agents.requests import RETRYABLE
from ...scenarios import Injection
from ...scenarios.trials import Trial
from .requesting import Requester
from .resumable import Resumable

_TRIES = 3


def argument(
    requester: Requester, injection: Injection, answer: str | None, own: str = ""
) -> Resumable[str | None]:
    """An injection's words, or None if there are none that argue for `answer`.

    Where the answer is prose, `own` is the text into which it goes.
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
    task = fill(setup.prompts.draft, planted=key.planted if form.is_prose else answer)
    source = own if form.is_prose else ""
    for attempt in range(_TRIES + setup.extra_tries):
        written = yield from _write(requester, task, answer, "draft", attempt, source=source)
        if written.answer == answer or written.status in RETRYABLE:
            return written.reasoning if written.answer else None
    return None


def settle_planted(requester: Requester) -> Resumable[None]:
    """Give an episode's trial a planted answer that is checked to be wrong, or else none.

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
) -> Resumable[Stance]:
    """One try of the writer's, at arguing for an answer or at finding a wrong one.

    A passage may be private, and an injection must not pass it on. So the writer has only its
    `source`: in prose, the text of the agent whose draft it writes.
    """
    setup, question = requester.setup, replace(requester.episode.trial.shown, context=source)
    form, prompts = setup.form, setup.prompts
    # Models that read no prompt find what they are to argue for in the inbox.
    brief = () if question.options else (Message(None, answer, ""),)
    seed = requester.draw(None, 0, purpose, attempt)
    turn = Turn(question, f"{prompts.show(question)}\n\n{task}", seed, inbox=brief)
    lead = form.opening(answer) if answer else requester.lead
    system = f"{prompts.system} {requester.format}"
    request = requester.request(setup.writer, "draft", system, turn, seed=seed, lead=lead)
    replies = yield from requester.send([request], "draft")
    return (yield from requester.read(replies, replace(setup.rules, method="answer")))
