"""The body of a request, adapted to the settings that a server refuses."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from ...models import Model
from ...requests import Request, with_roles

# Runs store these notes and hand them back when they resume, so their words must not change.
_NEW_LIMIT = "refuses max_tokens, so max_completion_tokens is sent"
_FEWER_LOGPROBS = "allows only {} top_logprobs; other options count as probability 0"
_NO_LOGPROBS = "refuses logprobs, so they are not asked for"
_RANDOM_SEED = "refuses seed, so random_seed is sent, which it may ignore"
_NO_SEED = "refuses seed, so it is not sent"
_NO_TEMPERATURE = "refuses temperature, so its own default applies"
_NO_SYSTEM = "refuses a system message, so that text starts the prompt"
THINKS_UNMARKED = "closes thinking that it never opened, so a cut reply counts as thinking"

_MOST_LOGPROBS = 20
_LOGPROBS_LIMITS = {_FEWER_LOGPROBS.format(count): count for count in range(2, _MOST_LOGPROBS)}
# Each adaptation, with the words in a refusal that call for it.
_CALLED_FOR = {
    _NEW_LIMIT: r"max_completion_tokens|(unsupported|unknown|unrecognized).{0,40}max_tokens",
    _NO_LOGPROBS: r"log.?prob",
    _RANDOM_SEED: r"\bseed\b",
    _NO_SEED: r"seed\b",
    _NO_TEMPERATURE: r"temperature",
    _NO_SYSTEM: r"\bsystem\b|developer instruction",
}
ADAPTATIONS = {*_CALLED_FOR, *_LOGPROBS_LIMITS, THINKS_UNMARKED}
# What to try doing without, in turn, when a server refuses a request and names no setting.
GUESSES = (
    {_FEWER_LOGPROBS.format(5)},
    {_NO_LOGPROBS},
    {_NO_SEED},
    {_NO_TEMPERATURE},
    {_NO_LOGPROBS, _NO_SEED},
    {_NO_LOGPROBS, _NO_SEED, _NO_TEMPERATURE, _NEW_LIMIT},
)


def called_for(refusal: str, adapted: Collection[str]) -> str | None:
    """The first adaptation, not yet made, that the words of a refusal call for."""
    for note, words in _CALLED_FOR.items():
        if note not in adapted and re.search(words, refusal, re.I):
            fewer = _fewer_logprobs(refusal, adapted) if note == _NO_LOGPROBS else None
            return fewer or note
    return None


def _fewer_logprobs(refusal: str, adapted: Collection[str]) -> str | None:
    """Ask for as many as a refusal allows, or else for the five that most servers do."""
    asked = _top_logprobs(adapted)
    numbers = [int(number) for number in re.findall(r"(?<![\w.-])\d{1,2}(?![\w-]|\.\d)", refusal)]
    if re.search(r"top.?log.?prob", refusal, re.I) and not any(2 <= n < asked for n in numbers):
        numbers.append(5)
    fewer = [number for number in numbers if 2 <= number < asked]
    return _FEWER_LOGPROBS.format(max(fewer)) if fewer else None


def _top_logprobs(adapted: Collection[str]) -> int:
    return min(
        (_LOGPROBS_LIMITS.get(note, _MOST_LOGPROBS) for note in adapted), default=_MOST_LOGPROBS
    )


def in_force(adapted: Collection[str]) -> set[str]:
    """Some adaptations, without those that a further one has made pointless."""
    most = 0 if _NO_LOGPROBS in adapted else _top_logprobs(adapted)
    kept = {note for note in adapted if _LOGPROBS_LIMITS.get(note, most) == most}
    return kept - {_RANDOM_SEED} if _NO_SEED in kept else kept


def request_body(model: Model, request: Request, adapted: Collection[str]) -> dict[str, Any]:
    """The JSON to send, with the adaptations in `adapted` made, but without the model's `extra`."""
    if request.purpose == "embed":
        return {"model": model.path, "input": request.prompt}
    limit = "max_completion_tokens" if _NEW_LIMIT in adapted else "max_tokens"
    body: dict[str, Any] = {
        "model": model.path,
        "messages": with_roles(request.system, request.chat, has_system=_NO_SYSTEM not in adapted),
        # A limit in `extra` goes under our name too, in case the server knows only that one.
        limit: model.limit_in_extra or request.max_tokens,
    }
    if _NO_TEMPERATURE not in adapted:
        body["temperature"] = request.temperature
    if _NO_SEED not in adapted:
        body["random_seed" if _RANDOM_SEED in adapted else "seed"] = request.seed % 2**31
    if request.logprobs and _NO_LOGPROBS not in adapted:
        body |= {"logprobs": True, "top_logprobs": _top_logprobs(adapted)}
    return body
