"""The lines of a message that may state a sum, without their markdown and LaTeX."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ...agents.reading.numerals import tidy

CONTEXT = 160  # Characters before and after an equation that can put it in doubt.
SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"

_LOWERED = str.maketrans(SUPERSCRIPTS, "0123456789-")
_SUPERSCRIPT_POWER = re.compile(rf"(?<=[\d)])[{SUPERSCRIPTS}]+")
_STARTS_WITH_EQUALS = re.compile(r"[-\s*$&]{0,40}+(?:[=≈](?![=>])|\\approx)")
_BULLET = re.compile(r"(?:[-–*•#]++ |\d{1,2}[.)] |\*(?=\d)){0,3}")
_CALCULATOR_MARK = re.compile(r"<<([^<>\n]{1,200})>>")
# For speed, a rewrite is tried only on a line that contains its clue.
_REWRITES = [
    (clue, re.compile(pattern), replacement)
    for clue, pattern, replacement in (
        ("**", r"\*\*(?:(?<=[\d)]\*\*)(?=-?[\d(])|(?<=[\d)] \*\*)(?= -?[\d(]))", "^"),  # 2**3
        ("**", r"\*\*", ""),  # Bold.
        ("`", "`", ""),
        ("&", r"&(?= ?[=≈])", ""),
        ("\\", r"\\overline\{(\d{1,9})\}", r"\1\1..."),  # Recurring digits.
        ("\\", r"(?<![\d.])(\d{1,9}) ?\\frac\{(\d{1,9})\}\{(\d{1,9})\}", r"(\1 \2/\3)"),  # 2½
        ("\\", r"\\frac\{([\d.,]{1,40})\}\{([\d.,]{1,40})\}", r"(\1/\2)"),
        ("\\", r"\\frac\{([^{}]{1,200})\}\{([^{}]{1,200})\}", r"((\1)/(\2))"),
        ("^{", r"\^\{([^{}]{1,40})\}", r"^(\1)"),
        ("\\", r"\\boxed\{([^{}]{1,200})\}", r"\1"),
    )
]


class Line(NamedTuple):
    """A line with an equals sign.

    Attributes:
        text: The line in plain text, with single spaces and no bullet.
        above: The end of the line above, as written.
        below: The start of the line below, as written.
        dashed: Whether it began with a dash, which may be a bullet or a minus.
        marks: The calculator marks taken out of it: ``9*2=18`` from ``<<9*2=18>>``.
    """

    text: str
    above: str = ""
    below: str = ""
    dashed: bool = False
    marks: tuple[str, ...] = ()


def lines_with_equals(message: str) -> Iterator[Line]:
    """Each line with an equals sign. One that starts with the sign is joined to the one above."""
    groups: list[list[str]] = [[]]
    for line in message.splitlines():
        if _STARTS_WITH_EQUALS.match(line):
            groups[-1].append(line.lstrip("- \t$"))
        elif line.strip():
            groups.append([line])
    lines = ["", *(" ".join(group) for group in groups), ""]
    for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
        if "=" in line or "≈" in line or "\\approx" in line:
            yield Line(
                text=_in_plain_text(_CALCULATOR_MARK.sub("", line)),
                above=above[-CONTEXT:],
                below=below[:CONTEXT],
                dashed=line.lstrip().startswith(("-", "–")),
                marks=tuple(map(_in_plain_text, _CALCULATOR_MARK.findall(line))),
            )


def _in_plain_text(line: str) -> str:
    if "\\" in line or "{,}" in line:
        line = tidy(line.replace("\\\\", " "))  # Two backslashes end a line of LaTeX.
    for clue, pattern, replacement in _REWRITES:
        if clue in line:
            line = pattern.sub(replacement, line)
    if not line.isascii():
        line = _SUPERSCRIPT_POWER.sub(lambda power: f"^{power[0].translate(_LOWERED)}", line)
    return _BULLET.sub("", " ".join(line.split()), count=1)
