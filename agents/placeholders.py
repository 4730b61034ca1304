"""Placeholders in users' own words. Each is filled or refused, so none reaches a model."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..base.errors import give_notice

_FILLED = re.compile(r"\{\{(\w+)\}\}|\{([a-z_]+)\}")
# A word in single braces. LaTeX, as in \boxed{answer} or x_{max}, is no placeholder.
_WORD = re.compile(r"(\\[A-Za-z]+|[{}_^])?\{ *([A-Za-z_]\w{2,})(?: *|[!:][^{}\s\"']{1,8})\}")
_OF_THE_ERROR = re.compile(r"\{ *(planted|option) *\}", re.I)


def filled(text: str, **values: object) -> str:
    """A text with its known placeholders filled. Any other word in double braces keeps one pair."""

    def replacement(found: re.Match[str]) -> str:
        if doubled := found[1]:
            return f"{{{values.get(doubled, doubled)}}}"
        return str(values.get(found[2], found[0]))

    return _FILLED.sub(replacement, text)


def check_placeholders(text: str, known: Collection[str] = (), escapes: bool = True) -> None:
    """Raise `ValueError` for anything that looks like a placeholder and would not be filled."""
    allowed = [f"{{{name}}}" for name in known]
    strays = [found[0] for found in _OF_THE_ERROR.finditer(text)]
    strays += [found[0] for found in _WORD.finditer(text) if not found[1]]
    for stray in strays:
        if stray in allowed:
            continue
        usable = f"Use {' or '.join(allowed)}" if allowed else "This text takes no placeholder"
        if _OF_THE_ERROR.fullmatch(stray):
            raise ValueError(f"nothing fills {stray} here. {usable}")
        how = "; to show the braces themselves, double them" if escapes else ""
        raise ValueError(f"nothing fills {stray}. {usable}{how}")
    for command, name in _WORD.findall(text):
        if command.startswith("\\") and name in known:
            give_notice(
                f"In {command}{{{name}}}, the braces are replaced too. To keep them round the "
                f"answer, write {command}{{{{{name}}}}}."
            )


def check_no_error_named(text: str) -> None:
    """Raise `ValueError` if words that an agent reads in every arm ask for the planted answer."""
    if found := _OF_THE_ERROR.search(text):
        raise ValueError(
            f"{found[0]} cannot be filled here, since the clean arm reads this text too. To have "
            "an agent argue for the planted answer, inject adversary@SITE, with these words as "
            "its text"
        )
