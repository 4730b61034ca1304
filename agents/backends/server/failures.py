"""Responses that hold no reply, classified by what they mean and not only by their status."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from time import time
from typing import Any, Literal

# Why a response holds no reply.
FailureKind = Literal[
    # These stop the run, since no later request would do better.
    "key",  # The key is missing or wrong.
    "model",  # The server has no such model.
    "path",  # The address leads to no such API.
    "quota",  # The account's credit or budget is spent.
    # These are worth retrying.
    "unreachable",  # No connection could be made.
    "busy",  # The server asks us to slow down.
    "timeout",  # No reply came in time.
    "transport",  # A dropped connection, or an error inside the server.
    "interrupted",  # The reply broke off, and not at its token limit.
    "bad-response",  # The server reports success, but its response is malformed.
    # These concern one request.
    "too-large",  # The response is past our limit on size.
    "out-of-tokens",  # The model wrote, and was at its limit before it had anything to send.
    "prompt-too-long",
    "refused",  # A content filter declined it.
    # These may concern one request, a setting that we can do without, or the whole account.
    "forbidden",  # A 403 that gives no reason that we know.
    "rejected",  # Any other refusal.
]

# The first pattern that an error's text matches names its kind.
_KINDS: dict[FailureKind, str] = {
    "refused": (
        r"content.(filter|policy|management)|moderation|(was|been) flagged|flagged (as|by|for)"
        r"|data_inspection_failed|content exists risk|guardrail"
    ),
    "quota": (
        r"insufficient.(user.)?(quota|credit|balance|funds)|credit balance"
        r"|billing_(hard|not_active)"
        r"|(usage|spend|spending|key|monthly|credit) (limit|cap)|payment required"
        r"|(?<!thinking.)budget.{0,12}(exceeded|exhausted|reached)|(exceeded|over).{0,12}budget"
        r"|(out of|all available|more|included|no remaining) credits|quotaId.{0,40}PerDay"
        r"|余额不足"
    ),
    "key": r"invalid_api_key|(invalid|incorrect) api.key|api.key not valid",
    "model": (
        r"model_not_found|model.{0,120}(not found|not exist)"
        r"|(unknown|invalid|no such) model(?! param)|not a valid model"
    ),
    "prompt-too-long": (
        r"context.(length|size|window)|(prompt|input) is too long|too many tokens(?! per|, please)"
        r"|input token count.{0,40}exceeds"
    ),
    "out-of-tokens": r"could not finish|output limit was reached|max completion tokens reached",
    "busy": r"capacity.exceeded|(at|over|no) capacity|overloaded|rate.limit|throttl",
}
_BY_CODE: dict[int, FailureKind] = {
    401: "key",
    402: "quota",
    403: "forbidden",
    404: "path",
    405: "path",
    408: "transport",
    409: "transport",
    413: "prompt-too-long",
    424: "transport",
    425: "busy",
    429: "busy",
    498: "busy",
    499: "transport",
    503: "busy",
    529: "busy",
}
# Fields in which a server repeats the request, whose words say nothing of the failure.
_ECHO = re.compile(r'"(flagged_input|input|content|prompt)"\s*:\s*"(?:[^"\\]|\\.)*"?')
_UNITS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "hou": 3600}
_SPAN = r"(\d{1,9}(?:\.\d{1,12})?) ?(milliseconds?|ms|sec(?:ond)?s?|s|min(?:ute)?s?|m|hours?|h)"
_WAIT = re.compile(
    rf"(?:retry.?delay\W{{1,6}}|(?:retry|try again|wait) (?:in |after |for )?)"
    rf"((?:{_SPAN}(?![a-z]) ?){{1,3}})",
    re.I,
)
_WAIT_FIELD = re.compile(r'"retry.?after(?:.?seconds)?"\s*:\s*"?(\d{1,9}(?:\.\d+)?)', re.I)


@dataclass(frozen=True)
class Failure:
    """A response that holds no reply.

    Attributes:
        kind: What went wrong.
        detail: The same in words, usually the server's.
        wait: Seconds that the server asked us to wait, if it named any.
        text: The start of the response, which may name a setting that `detail` does not.
        fix: What to do about a wrong key, where that is not as for a study's own model.
    """

    kind: FailureKind
    detail: str
    wait: float | None = None
    text: str = ""
    fix: str = ""


def read_failure(code: int, data: Any, text: str, headers: Mapping[str, str]) -> Failure:
    """Classify a response by its status, its JSON (if any), its text and its headers."""
    error = _error_in(data)
    meant = code
    if code == 200 and isinstance(inner := error.get("code"), int) and 400 <= inner < 600:
        meant = inner  # A gateway that has already said 200 gives the real status inside.
    said = _ECHO.sub("", text)
    wait = _wait_in_headers(headers)
    if (in_body := _wait_in_body(said)) is not None:
        wait = max(wait or 0, in_body)
    return Failure(_kind(meant, said), f"HTTP {code}: {_message(error) or text}", wait, said)


def _error_in(data: Any) -> dict[str, Any]:
    if isinstance(data, list) and data:
        data = data[0]
    if not isinstance(data, dict):
        return {}
    error = data.get("error", data)
    return error if isinstance(error, dict) else {"message": error}


def _message(error: dict[str, Any]) -> str:
    """The server's own sentence, with what a gateway passes on from its provider."""
    metadata = error.get("metadata")
    parts = [error.get("message"), metadata.get("raw") if isinstance(metadata, dict) else None]
    return " ".join(" ".join(part.split()) for part in parts if isinstance(part, str))


def _kind(code: int, text: str) -> FailureKind:
    named = next((kind for kind, words in _KINDS.items() if re.search(words, text, re.I)), None)
    usual = _BY_CODE.get(code, "transport" if code >= 500 else "rejected")
    if named == "quota" or usual == "quota":
        return "quota"
    if usual in ("busy", "transport"):
        return "prompt-too-long" if named == "prompt-too-long" and code != 429 else usual
    if named and code != 413:
        return named
    if code < 300:
        return "bad-response"
    if code < 400:
        return "path"  # Redirects are not followed, so that the key goes to no other address.
    if usual == "forbidden" and re.search("log.?prob", text, re.I):
        return "rejected"
    return usual


def _wait_in_headers(headers: Mapping[str, str]) -> float | None:
    """Retry-After holds either seconds or a date."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time())
    return None


def _wait_in_body(text: str) -> float | None:
    """The longest wait that a text names, as in "retry in 59s" or "try again in 1m30s"."""
    waits = [float(seconds) for seconds in _WAIT_FIELD.findall(text)]
    for found in _WAIT.finditer(text):
        spans = re.findall(_SPAN, found[1].lower())
        waits.append(sum(float(number) * _UNITS[unit[:3]] for number, unit in spans))
    return max(waits, default=None)
