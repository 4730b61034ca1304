"""A server's token counts: whether to believe them, and what they show about the prompt."""

from __future__ import annotations

import math
import re
from typing import Any

from ...requests import Request, Usage

# No call of ours comes near these, whatever a server adds to the prompt or a model thinks.
_MOST_ADDED_TO_A_PROMPT = 100_000
_MOST_BEYOND_THE_LIMIT = 500_000
_MOST_CHARACTERS_A_TOKEN = 60
# Tokenisers make at least about one token of each such piece.
_PIECE = re.compile(
    r"[^\w\r\n]?(?:"
    r"[\u2e80-\ud7ff]{1,3}"  # Chinese, Japanese or Korean.
    r"|[A-Za-z\u00c0-\u1fff]{1,24}"  # A word in another script, with its vowel signs.
    r")|\d{1,3}|[^\s\w]{1,64}"
)
_SHORTEST_CUT_PROMPT = 1500  # Characters.
_SMALLEST_WINDOW = 512  # Tokens.


def _count(value: Any) -> int | None:
    """A number of tokens, or None for anything that cannot be one."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return int(value) if 0 <= value < 2**40 and value == int(value) else None


def prompt_tokens(data: Any) -> int:
    """How many tokens the server says that it read; 0 if it does not say."""
    usage = data.get("usage") if isinstance(data, dict) else None
    if not isinstance(usage, dict):
        return 0
    cached = _count(usage.get("cache_read_input_tokens")) or 0
    read = _count(usage.get("prompt_tokens")) or 0
    return read + cached if cached > read else read  # Then it left the cached ones out.


def read_usage(
    data: Any, request: Request, limit: int, written: str = "", *, all_read: bool = True
) -> Usage | None:
    """What a response says was billed, or None if that is absent or cannot be believed.

    Args:
        data: The response.
        request: What it answers.
        limit: The most tokens that the reply was allowed.
        written: The reply's text and thinking.
        all_read: The prompt is all text for the model. A program's whole body holds far more.
    """
    read, size = prompt_tokens(data), len(request.system) + len(request.prompt)
    if not read or read > 4 * size + _MOST_ADDED_TO_A_PROMPT:
        return None
    usage = data["usage"]
    reported = [usage.get(name) for name in ("completion_tokens", "total_tokens")]
    if any(value is not None and _count(value) is None for value in reported):
        return None
    visible, total = (_count(value) or 0 for value in reported)
    details = usage.get("completion_tokens_details")
    thought = _count(details.get("reasoning_tokens")) if isinstance(details, dict) else None
    if thought and thought > visible:
        visible += thought  # They cannot be a part of it.
    # Gemini and xAI count thinking in the total alone.
    reply = max(visible, total - read)
    too_few = len(written) > reply * _MOST_CHARACTERS_A_TOKEN or (
        all_read and size > read * _MOST_CHARACTERS_A_TOKEN and not was_cut(request, read)
    )
    if too_few or reply > limit + _MOST_BEYOND_THE_LIMIT:
        return None
    return Usage(read, reply)


def fewest_tokens(text: str) -> int:
    """About the fewest tokens that any tokeniser makes of a text."""
    return sum(1 for _ in _PIECE.finditer(text))


def was_cut(request: Request, read: int) -> bool:
    """Whether the server read fewer tokens than any tokeniser would make of the prompt."""
    prompt = f"{request.system} {request.prompt}"
    if read < 16 or len(prompt) < _SHORTEST_CUT_PROMPT:
        return False  # So few tokens are a placeholder, and no window.
    fewest = fewest_tokens(prompt)
    # Ollama keeps either its whole window, or half of it and a few tokens from the start.
    at_window = read > 500 and -1 <= read - 2 ** round(math.log2(read)) <= 16
    return read < (0.95 if at_window else 0.75) * fewest


def lost_turns(request: Request, read: int, at_ollama: bool) -> bool:
    """Whether a conversation has grown by less than its new turns, so that old ones were dropped.

    Ollama drops as few whole turns as will make it fit, and that may be only the question.
    """
    chat, before = request.chat, request.read_before
    if (
        before < _SMALLEST_WINDOW / 2
        or read == before
        or len(request.prompt) < _SHORTEST_CUT_PROMPT
    ):
        return False
    added = fewest_tokens(" ".join(chat[-2:]))
    if read < before + 0.75 * added:
        return read >= 16
    # The turns so far show how many tokens this server makes of such text.
    rate = before / fewest_tokens(" ".join([request.system, *chat[:-2]]))
    expected, margin = before + rate * added, rate * fewest_tokens(chat[0]) / 2
    window = max(_SMALLEST_WINDOW, 2 ** math.ceil(math.log2(read)))
    overflows = before > window / 2 and expected + margin > window
    return at_ollama and overflows and read < expected - margin
