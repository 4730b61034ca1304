"""One HTTP response, reduced to a reply or a failure, and to what it was billed."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import pydantic_core

from ...credentials import Scrubber
from ...reading.thinking import blank_thinking
from ...requests import FREE, LONGEST_REPLY, Reply, Request, Status, Token, Usage
from .failures import Failure, read_failure
from .logprobs import letter_tokens
from .usage import fewest_tokens, lost_turns, prompt_tokens, read_usage, was_cut

# Runs store these notes, so their words must not change.
NO_LOGPROBS = "returns no log-probabilities, so stances are read from the answer alone"
NO_USAGE = "reports no token counts, so they are estimated"
BAD_USAGE = "reports token counts that cannot be right, so they are estimated"
BAD_LOGPROBS = (
    "returns log-probabilities that are not finite, cannot be right, or are none but the answer's "
    "own, so such stances are read from the answer alone"
)
OVER_THE_LIMIT = (
    "bills more tokens than its limit on a reply, so a cap can only allow for that, by holding "
    "back four times the longest reply so far"
)

# What servers give as a reply's finish_reason.
_AT_THE_LIMIT = re.compile(r"length|max.?(output.?)?tokens|context.?window", re.I)
_FILTERED = re.compile(r"filter|refus|safety|recitation|prohibited|blocklist|sensitive|spii", re.I)
_BROKEN_OFF = re.compile(
    r"error|abort|insufficient|cancel|time.?(d.?)?(out|limit)|interrupt|incomplete|unload|fail"
    r"|malformed",
    re.I,
)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class Attempt(NamedTuple):
    """What came of sending a request once.

    Attributes:
        usage: What it was billed, or None if that is not known.
        longest: With no `usage`, the most tokens of a reply that is plainly past its limit.
    """

    outcome: Reply | Failure
    usage: Usage | None = None
    longest: int = 0


class ResponseReader:
    """Reads the responses to one request.

    Args:
        request: What was asked.
        limit: The most tokens that its reply was allowed.
        scrub: Removes our keys from a text.
    """

    def __init__(self, request: Request, limit: int, scrub: Scrubber) -> None:
        self._request, self._limit, self._scrub = request, limit, scrub

    def read(self, code: int, body: bytes, headers: Mapping[str, str]) -> Attempt:
        """Classify a response."""
        data = _parse(body)
        with suppress(*_MALFORMED):  # Whatever is malformed is classified below.
            if code == 200 and not data.get("error"):
                embeds = self._request.purpose == "embed"
                return self._embedding(data) if embeds else self._completion(data)
        # Keys go before the text is shortened, which could leave half of one.
        text = " ".join(self._scrub(body[:20_000].decode(errors="replace")).split())
        failure = read_failure(code, data, text[:4000], headers)
        detail = self._scrub(failure.detail[:20_000].encode(errors="replace").decode())
        failure = replace(failure, detail=detail[:400])
        usage = read_usage(data, self._request, self._limit)
        free = was_turned_away(code, failure, self._request)
        return Attempt(failure, usage or (FREE if free else None))

    def _clean(self, text: str) -> str:
        return self._scrub.in_prose(text.encode(errors="replace").decode())

    def _name(self, name: Any) -> str:
        return self._clean(name)[:200] if isinstance(name, str) else ""

    def _embedding(self, data: dict[str, Any]) -> Attempt:
        vector = tuple(float(value) for value in data["data"][0]["embedding"])
        if not vector or not all(map(math.isfinite, vector)):
            raise ValueError("no vector")
        usage = read_usage(data, self._request, self._limit)
        read = usage.prompt if usage else self._request.most_tokens()[0]
        reply = Reply(vector=vector, prompt_tokens=read, served_by=self._name(data.get("model")))
        return Attempt(reply, usage)

    def _completion(self, data: dict[str, Any]) -> Attempt:
        request, choice = self._request, data["choices"][0]
        message, finish = choice["message"], str(choice.get("finish_reason") or "")
        content = message.get("content")
        written = _text(content)
        thought = _text(message.get("reasoning_content") or message.get("reasoning"))
        thought = thought or _thinking_chunks(content)
        usage = read_usage(data, request, self._limit, written + thought)
        longest = 0
        if usage is None and Usage(0, fewest_tokens(written + thought)).passes(self._limit):
            longest = len((written + thought).encode())
        if len(written) > LONGEST_REPLY:
            detail = f"the reply has more than {LONGEST_REPLY:,} characters"
            return Attempt(Failure("too-large", detail), usage, longest)
        if why := why_interrupted(choice, data):
            detail = f"the reply broke off ({self._name(why)})"
            return Attempt(Failure("interrupted", detail), usage, longest)

        text, cut_short = self._clean(written), bool(_AT_THE_LIMIT.search(finish))
        # Tokens would spell out a key that was taken from the text.
        tokens = letter_tokens(choice.get("logprobs")) if text == written else ()
        status: Status = "ok"
        detail = ""
        if message.get("refusal") or _FILTERED.search(finish):
            status, text = "refused", text or self._clean(_text(message.get("refusal")))
            detail = f"finish_reason {self._name(finish)}" if _FILTERED.search(finish) else ""
        elif not blank_thinking(text).strip():
            status = "out-of-tokens" if cut_short else "empty"
        elif was_cut(request, read := prompt_tokens(data)):
            status, detail = "prompt-cut", f"it read only {read:,} tokens of the prompt"
        elif lost_turns(request, read, at_ollama=data.get("system_fingerprint") == "fp_ollama"):
            status, detail = "prompt-cut", f"it dropped the oldest turns, and read {read:,} tokens"

        notes = []
        if request.logprobs and status == "ok" and text == written and not tokens:
            notes.append(NO_LOGPROBS)
        elif request.logprobs and status == "ok" and _lost_alternatives(tokens):
            notes.append(BAD_LOGPROBS)
        if usage is None:
            notes.append(BAD_USAGE if data.get("usage") else NO_USAGE)
        if longest or (usage and usage.passes(self._limit)):
            notes.append(OVER_THE_LIMIT)
        counted = usage or Usage(request.most_tokens()[0], len(written + thought) // 3)
        reply = Reply(
            text=text,
            status=status,
            thinking=self._clean(thought),
            cut_short=cut_short,
            tokens=tokens,
            prompt_tokens=counted.prompt,
            reply_tokens=counted.reply,
            detail=detail,
            adapted=tuple(notes),
            served_by=self._name(data.get("model")),
            provider=self._name(data.get("provider")),
        )
        return Attempt(reply, usage, longest)


def was_turned_away(code: int, failure: Failure, request: Request) -> bool:
    """Whether a request surely cost nothing. Even a 400 may follow the model's writing."""
    if not 300 <= code < 500:
        return False
    if failure.kind == "rejected":  # The check's are of settings, before anything is written.
        return request.purpose == "check"
    return failure.kind not in ("transport", "refused", "out-of-tokens")


def _parse(body: bytes) -> Any:
    """A body's JSON, or None if it is none."""
    with suppress(ValueError):
        return pydantic_core.from_json(body)  # Twice as fast, on a reply's log-probabilities.
    with suppress(ValueError, RecursionError):
        return json.loads(body)  # This also takes half a surrogate pair, as a token can be.
    return None


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    if not isinstance(content, str | None):
        raise TypeError("no text")
    return (content or "").encode(errors="replace").decode()


def _thinking_chunks(content: Any) -> str:
    """Mistral gives thinking as a part of the content."""
    parts = content if isinstance(content, list) else ()
    return "".join(_text(part.get("thinking")) for part in parts if part.get("type") == "thinking")


def why_interrupted(choice: dict[str, Any], data: dict[str, Any]) -> str:
    """What shows that a reply stopped before its model had finished; empty if nothing does."""
    for name in ("finish_reason", "native_finish_reason"):
        if _BROKEN_OFF.search(reason := str(choice.get(name) or "")):
            return f"finish_reason {reason}"
    if choice.get("error"):
        return "the provider failed"
    # Ollama sends what it has, with no reason and counts of 0, when its model dies or loops.
    usage = data.get("usage")
    nothing_counted = isinstance(usage, dict) and usage.get("total_tokens") == 0
    if choice.get("finish_reason", "") is None and nothing_counted:
        return "no finish_reason"
    return ""


def _lost_alternatives(tokens: tuple[Token, ...]) -> bool:
    """Whether a reply has log-probabilities, but none that could give a stance."""
    if not tokens or any(alternatives for _, alternatives in tokens):
        return False
    return any(re.search(r"\b[A-Z]\b", token) for token, _ in tokens)
