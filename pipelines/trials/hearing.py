"""Who heard whom, as far as their words show it.

This finds quotation and never paraphrase, so its edges illustrate. Spread is measured by planting.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from ..proxy.conversation import Step
from ..study.setup import TOOL
from ..wire.calls import Call
from ..wire.editing import words_in

_RUN = 4  # Words.
_SHORTEST_QUOTED = 12  # Characters.


class _Said(NamedTuple):
    site: str
    text: str
    own_runs: set[tuple[str, ...]]  # Those that the speaker had not itself heard.
    tools: set[str]


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", re.sub(r"\\[nt]", " ", words_in(text)).casefold())
    return set(zip(*(words[at:] for at in range(_RUN)), strict=False))


class Hearing:
    """One trial's replies."""

    def __init__(self) -> None:
        self._said: list[_Said] = []

    def senders(self, step: Step, call: Call) -> list[str]:
        """The sites that a step heard, in the call that it belongs to."""
        if step.site.startswith(TOOL):
            name = step.site.removeprefix(TOOL)
            return [said.site for said in self._said if name in said.tools][-1:]
        runs = set().union(*(_runs(part.text) for part in call.parts))
        spoken = [words_in(part.text).strip() for part in call.parts if part.role != "tool"]
        results = [f"{TOOL}{part.tool}" for part in call.parts if part.role == "tool"]
        # Where several agents said the very same, the last of them is taken to be quoted.
        quoted = {said.text: said.site for said in self._said if _is_quoted(said.text, spoken)}
        senders = [said.site for said in self._said if said.own_runs & runs]

        words = "\n".join(map(words_in, [step.text, *(each for _, each in step.tools)]))
        tools = {name for name, _ in step.tools}
        self._said.append(_Said(step.site, words_in(step.text).strip(), _runs(words) - runs, tools))
        heard = dict.fromkeys([*results, *senders, *quoted.values()])
        return [site for site in heard if site != step.site]


def _is_quoted(text: str, messages: list[str]) -> bool:
    if len(text) < _SHORTEST_QUOTED:
        return bool(text) and text in messages
    return any(text in message for message in messages)
