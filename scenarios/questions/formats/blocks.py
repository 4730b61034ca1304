"""Questions typed as plain text: each one's words, its lettered options, and its answer.

That covers Aiken, which ends each with ``ANSWER: B``, and files that start each with a letter.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ....agents.records import LETTERS
from ....base.errors import InputError
from .labels import split_label

_FIELD = re.compile(r"(?P<name>[^\W\d_][^\W\d]{1,20}(?: [^\W\d]{1,20})?) ?[:：=] ?(?P<value>.*)")
_NUMBERING = re.compile(r"(?:Q(?:uestion)? ?\d{0,5}[:.)]|\d{1,5}[.)])\s+", re.I)
_GIFT = re.compile(r"\{\s*[=~][^{}]{0,2000}[=~][^{}]{0,2000}\}")


@dataclass
class _Block:
    """One question. Its words are in paragraphs, and `fields` has lines such as ``ANSWER: B``."""

    line: int
    paragraphs: list[list[str]] = field(default_factory=lambda: [[]])
    options: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)


def refuse_gift(text: str, path: Path) -> None:
    """Raise if a text is in Moodle's other format, whose options are in braces."""
    if _GIFT.search(text):
        raise InputError(f"{path} is in the GIFT format. Export it as Aiken, or as a table.")


def has_blocks(text: str) -> bool:
    """Whether some line starts with option A, and the next with option B."""
    lines = [line.strip() for line in text[:100_000].split("\n") if line.strip()]
    names = "".join(_letter(line) or "." for line in lines)
    return "AB" in names


def block_records(text: str, path: Path) -> Iterator[tuple[str, Any]]:
    """Each question's place, and its record."""
    blocks = _blocks(text, path)
    # What stands apart at the top is a title, unless later questions have paragraphs too.
    if len(blocks[0].paragraphs) > 1 and all(len(block.paragraphs) == 1 for block in blocks[1:]):
        *title, own = blocks[0].paragraphs
        blocks[0].paragraphs = [own]
        blocks[0].fields[f"the title '{title[0][0]:.40}'"] = ""
    for block in blocks:
        lines = [line for paragraph in block.paragraphs for line in paragraph]
        if len(lines) > 1 and re.fullmatch("[A-Za-z]", lines[0]):
            block.fields.setdefault("answer", lines.pop(0))
        words = "\n".join(lines)
        numbering = _NUMBERING.match(words)
        question = words[numbering.end() :] if numbering else words
        record = {**block.fields, "question": question, "options": block.options}
        yield f"line {block.line}", record


def _letter(line: str) -> str | None:
    label = split_label(line.removeprefix("*"))
    return label.name if label and label.name in LETTERS else None


def _blocks(text: str, path: Path) -> list[_Block]:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    filled = [(number, line) for number, line in lines if line]
    blocks = [_Block(filled[0][0])]
    for at, (number, line) in enumerate(filled):
        block, letter = blocks[-1], _letter(line)
        after_gap = at > 0 and number - filled[at - 1][0] > 1
        next_letter = _letter(filled[at + 1][1]) if at + 1 < len(filled) else None
        named = _FIELD.fullmatch(line)
        if not block.options:
            if letter == "A" and next_letter == "B":
                block.options.append(line)
            elif after_gap and block.paragraphs[-1]:
                block.paragraphs.append([line])
            else:
                block.paragraphs[-1].append(line)
        elif letter == LETTERS[len(block.options) % 26] and not block.fields:
            block.options.append(line)
        elif named and next_letter != "A" and not _NUMBERING.match(line):
            block.fields[named["name"]] = named["value"]
        elif after_gap or block.fields or _NUMBERING.match(line):
            blocks.append(_Block(number, [[line]]))
        else:
            raise InputError(
                f"{path}, line {number}: expected option {LETTERS[len(block.options) % 26]}, "
                "'ANSWER: X' or a blank line. Keep each option on one line."
            )
    return blocks
