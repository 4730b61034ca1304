"""Putting a form's multiple-choice query to the checker."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from ...agents import Prompts, Question, Reply, Request, Turn
from ...agents.forms.choice import read_stance
from ...agents.forms.form import Query
from ...agents.records import LETTERS
from ...agents.requests import UNREAD
from ...base.hashing import draw
from ..calls.caller import Caller
from .episode import Use
from .resumable import Resumable

Send = Callable[[list[Request], Use], Resumable[list[Reply]]]
_LETTERED = Prompts()


class Chosen(NamedTuple):
    """The position of the option that the checker chose, and its probability for each."""

    chosen: int
    probabilities: tuple[float, ...]


def put_query(
    setup: Caller, query: Query, purpose: Literal["read", "verify"], seed: int, send: Send, use: Use
) -> Resumable[Chosen | None]:
    """The checker's verdict, or None if it gives none however often it is asked."""
    question = Question("query", query.text, query.options)
    prompt, checker = _LETTERED.show(question), setup.checker
    for attempt in range(1 + setup.study.reasks + setup.extra_tries):
        turn = Turn(question, prompt, draw(seed, attempt))
        request = Request(
            model=checker.identity,
            purpose=purpose,
            system=setup.prompts.reader,
            prompt=prompt,
            seed=turn.seed,
            lead="The answer is",
            # An instrument should give its likeliest reading. Only a further try needs chance.
            temperature=1.0 if attempt else 0.0,
            max_tokens=1 if checker.kind == "local" else checker.reply_limit(answer_first=True),
            logprobs=purpose == "verify",
            turn=turn,
            gold=LETTERS[query.guess] if checker.kind == "synthetic" else None,
            structured=checker.structured,
            keyed_as=checker.keyed_as,
        )
        replies = yield from send([request], "reask" if attempt else use)
        stance = read_stance(replies, query.options, "logprobs", answer_first=True)
        if stance.answer:
            return Chosen(LETTERS.index(stance.answer), stance.probabilities)
        if stance.status not in UNREAD:
            break
    return None
