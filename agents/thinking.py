"""The thinking that some models write inside a reply. It is neither read nor passed on."""

from __future__ import annotations

import re

_THINKING = re.compile(
    r"<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)",
    re.S | re.I,
)
_CLOSING_TAG = "</think>"


def blank_thinking(reply: str) -> str:
    """Replace inline thinking with spaces, so that positions in the reply stay as they were."""
    if "<" not in reply and "[" not in reply:
        return reply
    reply = _THINKING.sub(lambda found: " " * len(found[0]), reply)
    # Some templates put the opening tag in the prompt, so the reply holds only the closing one.
    thinking, tag, rest = reply.rpartition(_CLOSING_TAG)
    return " " * len(thinking + tag) + rest
