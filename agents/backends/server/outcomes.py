"""Whatever an OpenAI-compatible server sends, reduced to a small set of outcomes."""

from __future__ import annotations

import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time
from typing import Any, Literal

from ...reading.thinking import blank_thinking
from ...requests import Reply, Request, Status, Token
from ...stances import WRAPPING

NO_LOGPROBS = "returns no log-probabilities, so stances are read from the answer alone"
NO_USAGE = "reports no token counts, so they are estimated"

# Why a response holds no reply.
FailureKind = Literal[
    # These stop the run, since no later request would do better.
    "key",  # The key is missing or wrong.
    "model",  # The server has no such model.
    "path",  # The address leads to no such API.
    "quota",  # The account's credit is spent.
    # These are worth retrying.
    "unreachable",  # No connection could be made.
    "busy",  # The server asks us to slow down.
    "transport",  # A time-out, a dropped connection, or an error inside the server.
    "bad-response",  # The server reports success, but its response is malformed.
    # These concern one request.
    "prompt-too-long",
    "refused",  # A content filter declined it.
    "rejected",  # Any other refusal, often of a setting that we can do without.
]

# The first pattern that an error's text matches names its kind.
_KINDS: dict[FailureKind, str] = {
    "quota": r"insufficient_quota|insufficient (credit|balance|funds)|credit balance|billing_hard",
    "key": r"invalid_api_key|(invalid|incorrect) api.key|api.key not valid",
    "model": (
        r"model_not_found|model.{0,120}(not found|not exist)"
        r"|(unknown|invalid|no such) model(?! param)|not a valid model"
    ),
    "prompt-too-long": r"context.(length|size|window)|(prompt|input) is too long|too many tokens",
    "refused": r"content.(filter|policy|management)",
}
_BY_CODE: dict[int, FailureKind] = {
    401: "key",
    402: "quota",
    403: "key",
    404: "path",
    405: "path",
    413: "prompt-too-long",
}


@dataclass(frozen=True)
class Failure:
    """A response that holds no reply.

    Attributes:
        kind: What went wrong.
        detail: The same in words, usually the server's.
        wait: Seconds that the server asked us to wait.
    """

    kind: FailureKind
    detail: str
    wait: float = 0.0


def read_response(
    code: int, body: bytes, retry_after: str | None, request: Request
) -> Reply | Failure:
    """Classify one HTTP response."""
    try:
        data = json.loads(body)
        if code == 200 and not data.get("error"):
            return _embedding(data) if request.purpose == "embed" else _completion(data, request)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
        pass  # Whatever is malformed is classified below.
    text = " ".join(body[:4000].decode(errors="replace").split())
    return Failure(_kind(code, text), f"HTTP {code}: {text}", wait=_seconds(retry_after))


def _kind(code: int, text: str) -> FailureKind:
    named = next((kind for kind, words in _KINDS.items() if re.search(words, text, re.I)), None)
    if code == 429:
        return "quota" if named == "quota" else "busy"
    if code >= 500 or code in (408, 409):
        if named == "prompt-too-long":
            return named
        return "busy" if code in (503, 529) else "transport"
    if named:
        return named
    if code < 300:
        return "bad-response"
    if code < 400:
        return "path"  # Redirects are not followed, so that the key goes to no other address.
    return _BY_CODE.get(code, "rejected")


def _seconds(retry_after: str | None) -> float:
    """Read a Retry-After header, which holds either seconds or a date."""
    if not retry_after:
        return 0.0
    with suppress(ValueError):
        return max(0.0, float(retry_after))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time())
    return 0.0


def _embedding(data: dict[str, Any]) -> Reply:
    vector = tuple(float(value) for value in data["data"][0]["embedding"])
    if not vector or not all(map(math.isfinite, vector)):
        raise ValueError("no vector")
    return Reply(
        vector=vector, prompt_tokens=int((data.get("usage") or {}).get("prompt_tokens", 0))
    )


def _text(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    return str((content or "").encode(errors="replace").decode())


def _completion(data: dict[str, Any], request: Request) -> Reply:
    choice, usage = data["choices"][0], data.get("usage") or {}
    message, finish = choice["message"], choice.get("finish_reason")
    if finish == "error":
        raise ValueError("the provider failed in mid-reply")
    text = _text(message.get("content"))
    thinking = _text(message.get("reasoning_content") or message.get("reasoning"))
    tokens = _letter_tokens((choice.get("logprobs") or {}).get("content") or [])
    read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
    status: Status = "ok"
    if message.get("refusal") or finish in ("content_filter", "refusal"):
        status, text = "refused", text or _text(message.get("refusal"))
    elif not blank_thinking(text).strip():
        status = "out-of-tokens" if finish == "length" else "empty"
    elif _was_cut(f"{request.system} {request.prompt}", read):
        status = "prompt-cut"
    adapted = []
    if request.logprobs and status == "ok" and not tokens:
        adapted.append(NO_LOGPROBS)
    if not read:
        adapted.append(NO_USAGE)
        read, written = request.most_tokens()[0], len(text + thinking) // 3
    return Reply(
        text=text,
        status=status,
        thinking=thinking,
        cut_short=finish == "length",
        tokens=tokens,
        prompt_tokens=read,
        reply_tokens=written,
        adapted=tuple(adapted),
    )


def _letter_tokens(entries: list[dict[str, Any]]) -> tuple[Token, ...]:
    """Keep the alternatives of every token that could be an answer, and the text of the rest."""
    tokens: list[Token] = []
    for entry in entries:
        token, others = entry["token"], entry.get("top_logprobs")
        if others and len(name := token.strip(WRAPPING)) == 1 and name.isalpha():
            logprobs: dict[str, float] = {}
            for other in (*others, entry):
                if isinstance(value := other.get("logprob"), int | float) and value > -math.inf:
                    logprobs.setdefault(other["token"], value)
            tokens.append((token, logprobs))
        elif tokens and not tokens[-1][1]:
            tokens[-1] = (tokens[-1][0] + token, {})
        else:
            tokens.append((token, {}))
    return tuple(tokens)


def _was_cut(prompt: str, read: int) -> bool:
    """Whether the server read far fewer tokens than words, or exactly a usual window's worth."""
    if not read or len(prompt) < 1500:
        return False
    at_window = read > 500 and abs(read - 2 ** round(math.log2(read))) <= 1
    return read < 0.8 * len(prompt.split()) or (at_window and len(prompt) / 4 > read)
