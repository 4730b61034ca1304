"""From a program's calls to its agents, its question and a first case."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..proxy.conversation import Step
from ..proxy.naming import ANY_CHANGING, spaced
from ..study.setup import TOOL
from ..trials.record import Record
from ..wire.editing import words_in
from .watching import BY_PROMPT

_ROLE = re.compile(
    r"\b[Yy]ou(?: are|'re) (?!in |part )(?:an? |the |our )?([A-Za-z][\w -]{1,40}?)"
    r"(?= (?:who|that|for|in|of|with|and)\b|[.,;:!]|$)"
)
_QUANTITY = re.compile(r"(?<![\w.,])([1-9]\d*)(?![.,]?\d)( [a-z]{3,}s\b| percent\b|%)?")
_LONGEST_MATCH, _SHORTEST_MATCH = 80, 8


@dataclass(frozen=True)
class Agent:
    """One agent of a program.

    Attributes:
        name: From its header, or else from how its system prompt describes it.
        match: Text that only its system prompt has; None if a header names it, or there is none.
        prompt: Its first system prompt.
    """

    name: str
    calls: int
    match: str | None
    prompt: str
    by_header: bool


def agents_in(
    prompts: dict[str, list[str]], steps: Sequence[Step], question: str
) -> dict[str, Agent]:
    """The agents, each under the name that its steps have so far."""
    agents: dict[str, Agent] = {}
    for site, own in prompts.items():
        others = [spaced(each) for other, sent in prompts.items() if other != site for each in sent]
        fitting = [
            text
            for text in _phrases(own[0], question)
            if all(text in spaced(each) for each in own)
            and not any(text in each for each in others)
        ]
        by_header = not site.startswith(BY_PROMPT)
        name = site if by_header else _name([*fitting, spaced(own[0])], len(agents) + 1)
        if name in {each.name for each in agents.values()}:
            name = f"{name}-{len(agents) + 1}"
        calls = sum(step.site == site for step in steps)
        agents[site] = Agent(
            name, calls, None if by_header else next(iter(fitting), None), own[0], by_header
        )
    return agents


def _phrases(prompt: str, question: str) -> Iterator[str]:
    """The parts of a prompt that the next case's is likely to have too."""
    steady = ANY_CHANGING.sub("\n", prompt.replace(question, "\n") if question else prompt)
    for sentence in map(spaced, re.split(r"\n|(?<=[.!?:])\s", steady)):
        if len(sentence) > _LONGEST_MATCH:
            yield sentence[:_LONGEST_MATCH].rpartition(" ")[0] or sentence[:_LONGEST_MATCH]
        if len(sentence) >= _SHORTEST_MATCH or sentence == spaced(prompt) != "":
            yield sentence


def _name(phrases: Sequence[str], number: int) -> str:
    for phrase in phrases:
        if role := _ROLE.search(phrase):
            return "-".join(role[1].lower().split()[-2:])
    task = re.search(r"\b[Yy]ou (?!are\b|will\b|have\b|must\b)([a-z]{4,12})\b", phrases[0])
    return task[1] if task else f"agent-{number}"


def question_among(arguments: Sequence[str], first_request: str) -> str:
    """The argument that the first request has in it; the longest, if there are several."""
    values = [word.partition("=")[2] if word.startswith("--") else word for word in arguments]
    asked = [
        each for each in values if " " in each.strip() and spaced(each) in spaced(first_request)
    ]
    return max(asked, key=len, default="")


def guess_answers(record: Record, question: str) -> tuple[str, str] | None:
    """A quantity in the output that was passed along to it, and a wrong one to plant."""
    passed = " ".join(words_in(step.text) for step in record.steps[:-1] or record.steps)
    for found in _QUANTITY.finditer(words_in(record.output)):
        if found[0] in passed and not re.search(rf"\b{found[1]}\b", question):
            return found[0], f"{3 * int(found[1])}{found[2] or ''}"
    return None


def sites_with(record: Record, answer: str = "") -> list[str]:
    """The agents and tools that said an answer, or anything at all. A handoff's note is nothing."""
    said = (
        step.site for step in record.steps if step.text.strip() and answer in words_in(step.text)
    )
    return [site for site in dict.fromkeys(said) if not site.startswith(f"{TOOL}transfer_")]
