"""Sentences: building them, wrapping them, and keeping them from driving a terminal."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Iterable, Mapping

from ..base.errors import printable as printable

WIDTH = 100


def counted(count: int, noun: str) -> str:
    """Such as ``1 call`` or ``1,200 calls``."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def paragraphs(sentences: Iterable[str], mark: str = "") -> str:
    """Sentences wrapped for a terminal, one to a paragraph."""
    indent = " " * len(mark)
    return "\n".join(
        textwrap.fill(
            text,
            WIDTH,
            initial_indent=mark,
            subsequent_indent=indent,
            break_on_hyphens=False,
            break_long_words=False,
        )
        for text in sentences
    )


def skipped_sentences(skipped: Mapping[str, str]) -> list[str]:
    """The cells of a sweep that were skipped, with each reason once."""
    cells: dict[str, list[str]] = {}
    for name, why in skipped.items():
        cells.setdefault(why, []).append(name)
    return [f"Skipped {'; '.join(names)}: {why}" for why, names in cells.items()]


def command(*words: object) -> str:
    """A line for a shell, in which each word stays one word."""
    return printable(shlex.join(["swaylab", *map(str, words)]))
