"""The body of a request, adapted to the settings that a server refuses."""

from __future__ import annotations

import re
from typing import Any

from ...models import Model
from ...requests import Request

# Runs store these notes and hand them back when they resume, so their words must not change.
_NEW_LIMIT = "refuses max_tokens, so max_completion_tokens is sent"
_FIVE_LOGPROBS = "allows only 5 top_logprobs; other options count as probability 0"
_NO_LOGPROBS = "refuses logprobs, so they are not asked for"
_NO_SEED = "refuses seed, so it is not sent"
_NO_TEMPERATURE = "refuses temperature, so its own default applies"
_NO_SYSTEM = "refuses a system message, so that text starts the prompt"
# Each adaptation, with the words in a refusal that call for it.
ADAPTATIONS = {
    _NEW_LIMIT: r"max_completion_tokens|(unsupported|unknown|unrecognized).{0,40}max_tokens",
    _FIVE_LOGPROBS: r"top_?logprobs.{0,80}\b5\b",
    _NO_LOGPROBS: r"log.?prob",
    _NO_SEED: r"\bseed\b",
    _NO_TEMPERATURE: r"temperature",
    _NO_SYSTEM: r"\bsystem\b|developer instruction",
}
# What to try doing without, in turn, when a server refuses a request and names no setting.
GUESSES = (
    {_NO_LOGPROBS},
    {_NO_SEED},
    {_NO_TEMPERATURE},
    {_NO_LOGPROBS, _NO_SEED},
    {_NO_LOGPROBS, _NO_SEED, _NO_TEMPERATURE, _NEW_LIMIT},
)


def called_for(refusal: str, adapted: set[str]) -> str | None:
    """The first adaptation, not yet made, that the words of a refusal call for."""
    for note, words in ADAPTATIONS.items():
        if note not in adapted and re.search(words, refusal, re.I):
            return note
    return None


def request_body(model: Model, request: Request, adapted: set[str]) -> dict[str, Any]:
    """The JSON to send, with the adaptations in `adapted` made."""
    if request.purpose == "embed":
        return {"model": model.path, "input": request.prompt, **model.extra}
    chat = [("system", request.system), ("user", request.prompt)]
    if _NO_SYSTEM in adapted:
        chat = [("user", f"{request.system}\n\n{request.prompt}")]
    limit = "max_completion_tokens" if _NEW_LIMIT in adapted else "max_tokens"
    body: dict[str, Any] = {
        "model": model.path,
        "messages": [{"role": role, "content": text} for role, text in chat],
        limit: request.max_tokens,
    }
    if _NO_TEMPERATURE not in adapted:
        body["temperature"] = request.temperature
    if _NO_SEED not in adapted:
        body["seed"] = request.seed % 2**31
    if request.logprobs and _NO_LOGPROBS not in adapted:
        body |= {"logprobs": True, "top_logprobs": 5 if _FIVE_LOGPROBS in adapted else 20}
    return body | model.extra
