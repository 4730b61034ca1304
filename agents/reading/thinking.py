"""The thinking that some models write inside a reply. It is neither read nor passed on."""

from __future__ import annotations

import re

# Model families spell their markers differently, but all name them for what they hold.
_NAME = r"(?:think|thought|reasoning|reflection|scratch|monologue|analysis)"
_TAG = (
    rf"[<◁]\|?/?(?:[\w:]{{0,24}}[_:])?{_NAME}\w{{0,16}}\|?[>▷]"
    r"|\[/?(?:think|thinking|thought)\]"
)
_MARKER = re.compile(
    # gpt-oss writes in channels, and all but `final` are private. Some servers drop the brackets.
    r"(?P<closes>(?:<\|start\|>assistant)?<\|channel\|>final\b|assistantfinal|<channel\|>"
    r"|<unused95>|\[BEGIN FINAL RESPONSE\]"
    r"|\.\.\.done thinking\.|^Here(?: is|'s) my response:)"
    r"|(?P<opens><\|channel\|?>|<unused94>|\A\s{0,8}(?:(?-i:analysis(?=[A-Z]))|Thinking\.\.\.\n"
    r"|Here(?: is|'s) my thought process:))"
    rf"|(?P<tag>{_TAG})",
    re.I | re.M,
)
_CLOSING_TAG = re.compile(r"/|(?<![a-z])(?:end|stop)(?![a-z])", re.I)
# What is left of a chat template. The marks around a boxed answer stay, for the reader.
_CONTROL_TOKEN = re.compile(r"<\|(?!\w{1,8}_of_box\|)\w{1,30}\|>|\[END FINAL RESPONSE\]")


def blank_thinking(reply: str) -> str:
    """Replace inline thinking with spaces, so that positions in the reply stay as they were."""
    parts, done = [], 0
    for start, end in _thinking(reply):
        parts += [reply[done:start], " " * (end - start)]
        done = end
    text = "".join([*parts, reply[done:]])
    return _CONTROL_TOKEN.sub(lambda token: " " * len(token[0]), text)


def starts_inside_thinking(reply: str) -> bool:
    """Whether a reply closes thinking that it never opened, because its prompt did."""
    first = _MARKER.search(reply)
    return first is not None and first["tag"] is not None and _closes(first)


def _closes(marker: re.Match[str]) -> bool:
    return bool(marker["closes"] or (marker["tag"] and _CLOSING_TAG.search(marker["tag"])))


def _thinking(reply: str) -> list[tuple[int, int]]:
    """The start and end of each stretch of thinking, in order."""
    spans: list[tuple[int, int]] = []
    opened: list[re.Match[str]] = []
    for marker in _MARKER.finditer(reply):
        if not _closes(marker):
            # Only another kind of tag nests. Thinking may well mention its own tag.
            if not opened or (marker["tag"] and all(marker[0] != each[0] for each in opened[-8:])):
                opened.append(marker)
        elif not opened:
            spans = [(0, marker.end())]  # Some templates put the opening marker in the prompt.
        elif marker["closes"] or _name(marker) in (_name(opened[0]), None) or len(opened) == 1:
            spans.append((opened[0].start(), marker.end()))
            opened = []
        else:
            opened.pop()
    if opened:
        spans.append((opened[0].start(), len(reply)))
    return spans


def _name(marker: re.Match[str]) -> str | None:
    found = re.search(_NAME, marker[0].lower())
    return found[0] if found else None
