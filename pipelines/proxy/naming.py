"""Which agent made a call. No request says so, so it is told by its system prompt or a header."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from ..wire.calls import Call

AGENT_HEADER = "X-Swaylab-Agent"
UNNAMED = "unnamed"
# What commonly differs between two runs of a program, most specific first.
CHANGING = {
    "a UUID": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "a time": r"(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d(?::\d\d(?:\.\d+)?)?",
    "a date": r"\d{4}-\d\d-\d\d",
    "a clock's reading": r"\b\d{10,}(?:\.\d+)?",
    "a random id": r"\b(?:0x)?[0-9a-f]{12,}\b",
}
ANY_CHANGING = re.compile("|".join(CHANGING.values()))
_SHARED_OPENING = 40  # Characters.


def spaced(text: str) -> str:
    """Text with single spaces, so that a `match` need not copy a prompt's line breaks."""
    return " ".join(text.split())


def excerpt(prompt: str, most: int = 70) -> str:
    """The start of a prompt, in quotes."""
    text = spaced(prompt[: 4 * most])
    return f"'{text}'" if len(text) <= most else f"'{text[:most]}...'"


def shared_start(one: str, other: str) -> int:
    """How many characters two texts begin alike with."""
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (These are no paths.)


def is_same_agent(one: str, other: str) -> bool:
    """Whether two system prompts are one, but for a time or an id, or for text added to one.

    A speaker selector's prompt grows with the conversation. Two agents each have their own words.
    """
    short, long = sorted((spaced(ANY_CHANGING.sub("", each)) for each in (one, other)), key=len)
    opening = shared_start(short, long)
    is_within = set(re.findall(r"\w+", short)) <= set(re.findall(r"\w+", long))
    return short == long or (opening >= _SHARED_OPENING and is_within)


class Names:
    """Names calls by a study's `match` texts."""

    def __init__(self, matches: Mapping[str, str | None]) -> None:
        self._matches = {name: spaced(text) for name, text in matches.items() if text}

    def fitting(self, call: Call) -> list[str]:
        """The agents that a call may be from. One is as it should be."""
        if named := call.headers.get(AGENT_HEADER, "").strip():
            return [named[:100]]
        prompt = spaced(call.system)
        return [name for name, text in self._matches.items() if text in prompt]
