"""The labels that a file writes in front of its options, such as ``A)``, ``(b)`` or ``3.``"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ....agents.records import LETTERS

_LETTER = "[A-Za-zＡ-Ｚａ-ｚ]"
_LABEL = re.compile(
    rf"[(\[（]?(?P<bracketed>{_LETTER})[)\]）、．：][.:]?\s*"
    rf"|\(?(?P<spaced>{_LETTER})(?:[.:]|\s[-–](?=\s\w\w))\s+"
    r"|(?P<tight>[A-Z])\.(?![A-Z]\.)"  # But "A.D. 100" and "a.out" have no label.
    r"|\(?(?P<number>\d{1,2})[.)]\s+"
)
# "(A) and (B)" and "(1) only" speak of other things that have those labels.
_CITING = re.compile(r"(?:and|or|only|&|,)(?:\s+[(\[]|\s*$)", re.I)


class Label(NamedTuple):
    """A capital letter or a number, and the text after it."""

    name: str
    text: str
    bracketed: bool


def split_label(option: str) -> Label | None:
    """The label with which a text begins, if it has one."""
    found = _LABEL.match(option)
    if not found or not found.lastgroup or _CITING.match(option, found.end()):
        return None
    name = unicodedata.normalize("NFKC", found[found.lastgroup]).upper()
    return Label(name, option[found.end() :], bracketed=found.lastgroup == "bracketed")


def without_labels(options: Sequence[str]) -> tuple[list[str], list[str]]:
    """Options without the labels that count them off; and those labels, if they are numbers."""
    if not split_label(options[0]) and not split_label(options[-1]):
        return list(options), []
    labels = [split_label(option) for option in options]
    names = [label.name if label else "" for label in labels]
    numbers = [str(number) for number in range(1, len(options) + 1)]
    if names == numbers:
        return [label.text for label in labels if label], numbers
    in_place = [
        label if label and label.name == letter else None
        for label, letter in zip(labels, LETTERS, strict=False)
    ]
    # One label may be mistyped. Without a bracket, "B. subtilis" could as well be no label at all.
    nearly_all = sum(label.bracketed for label in in_place if label) >= max(3, len(options) - 1)
    if not all(in_place) and not nearly_all:
        return list(options), []
    return [
        _once_more(label) if label else option
        for label, option in zip(in_place, options, strict=True)
    ], []


def _once_more(label: Label) -> str:
    """Some files write a label twice: "A)A)36"."""
    again = split_label(label.text)
    return again.text if again and again.name == label.name and again.bracketed else label.text
