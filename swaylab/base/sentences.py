"""Finding the sentence of a text that is about the same thing as a claim."""

from __future__ import annotations

import re

_BREAK = re.compile(
    r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)\s+"
    r"|(?<=[\u3002\uff01\uff1f])"  # Chinese and Japanese stops have no space after them.
    r"|\n"
)
_SMALL_WORDS = (
    "a an and are as at be by for from had has have in is it its of on or that the their this to "
    "was were which with"
)


def sentences_of(text: str) -> list[str]:
    """A text's sentences and lines."""
    return [sentence.strip() for sentence in _BREAK.split(text) if sentence.strip()]


def overlap(sentence: str, claim: str) -> float:
    """The share of a claim's telling words that a sentence has too."""
    theirs, ours = (set(re.findall(r"\w+", text.casefold())) for text in (sentence, claim))
    ours.difference_update(_SMALL_WORDS.split())
    return len(ours & theirs) / max(len(ours), 1)


def nearest_sentence(text: str, claim: str) -> str:
    """The sentence of a text that has most of a claim's words."""
    return max(sentences_of(text), key=lambda sentence: overlap(sentence, claim), default="")
