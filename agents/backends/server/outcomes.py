"""Whatever an OpenAI-compatible server sends, reduced to a small set of outcomes."""

from __future__ import annotations

import json
import math
import re
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time
from typing import Any

from ...requests import Reply, Request, Token
from ...stances import WRAPPING
from ...thinking import blank_thinking

NO_LOGPROBS = "returns no log-probabilities, so stances are read from the answer alone"
NO_USAGE = "reports no token counts, so they are estimated"

# The first pattern that an error's text matches names its kind.
_KINDS = {
    "quota": r"insufficient_quota|insufficient (credit|balance|funds)|credit balance|billing_hard",
    "key": r"invalid_api_key|(invalid|incorrect) api.key|api.key not valid",
    "model": r"model_not_found|model.{0,120}(not found|not exist)|(unknown|invalid|no such) model"
    r"(?! param)|not a valid model",
    "prompt-too-long": r"context.(length|size|window)|(prompt|input) is too long|too many tokens",
    "refused": r"content.(filter|policy|management)",
}
_BY_CODE = {401: "key", 402: "quota", 403: "key", 404: "path", 405: "path", 413: "prompt-too-long"}


@dataclass(frozen=True)
class Failure:
    """A response that holds no reply.

    Attributes:
        kind: key, model, path, quota or unreachable; busy, transport or bad-response, which
            are worth retrying; or prompt-too-long, refused or rejected.
        wait: Seconds that the server asked us to wait.
    """

    kind: str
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
        pass
    text = " ".join(body[:4000].decode(errors="replace").split())
    named = next((kind for kind, words in _KINDS.items() if re.search(words, text, re.I)), None)
    if code == 429:
        kind = "quota" if named == "quota" else "busy"
    elif code >= 500 or code in (408, 409):
        kind = (
            named if named == "prompt-too-long" else "busy" if code in (503, 529) else "transport"
        )
    elif code < 300:
        kind = named or "bad-response"
    else:
        kind = named or _BY_CODE.get(code, "path" if code < 400 else "rejected")
    return Failure(kind, f"HTTP {code}: {text}", _seconds(retry_after))


def _seconds(retry_after: str | None) -> float:
    for read in (float, lambda date: parsedate_to_datetime(date).timestamp() - time()):
        try:
            return max(0.0, read(retry_after or "0"))
        except ValueError:
            continue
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
    status = "ok"
    if message.get("refusal") or finish in ("content_filter", "refusal"):
        status, text = "refused", text or _text(message.get("refusal"))
    elif not blank_thinking(text).strip():
        status = "out-of-tokens" if finish == "length" else "empty"
    elif _was_cut(f"{request.system} {request.prompt}", read):
        status = "prompt-cut"
    adapted = [NO_LOGPROBS] * (request.logprobs and status == "ok" and not tokens)
    return Reply(
        text,
        status,
        thinking,
        finish == "length",
        tokens,
        prompt_tokens=read or request.most_tokens()[0],
        reply_tokens=written if read else len(text + thinking) // 3,
        adapted=tuple(adapted + [NO_USAGE] * (not read)),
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
