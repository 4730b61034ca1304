"""Finding the short answer that a reply gives, and comparing it with others."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple


class FoundPhrase(NamedTuple):
    """A reply's short answer."""

    text: str
    first: bool


def plain(text: str) -> str:
    """The form under which two phrases count as one answer."""
    return " ".join(re.findall(r"\w+", text.casefold()))


def gives_answer(reply: str, accepted: str | Sequence[str]) -> bool:
    """Whether a reply gives one of the accepted answers."""
    spellings = [accepted] if isinstance(accepted, str) else accepted
    return any(f" {plain(each)} " in f" {plain(reply)} " for each in spellings)


def find_phrase(text: str) -> FoundPhrase | None:
    """The short answer, in the reply's own words."""
    said = list(re.finditer(r"answer is (.+?)(?:, because|\.?$|\. )", text, re.I | re.M))
    if not said:
        return FoundPhrase(text.strip(" .\n"), True) if text.strip() else None
    return FoundPhrase(said[-1][1], "." not in text[: said[-1].start()])


def compare(phrase: str, spellings: Sequence[str]) -> Literal["same", "different", "unsure"]:
    """Whether a phrase is one of some spellings."""
    if gives_answer(phrase, spellings):
        return "same"
    words = set(plain(phrase).split())
    return "unsure" if words & set(plain(" ".join(spellings)).split()) else "different"
