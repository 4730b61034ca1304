"""What the proxy has seen of one run of a program."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field
from typing import Literal

from ..wire.calls import Call, Part
from ..wire.editing import words_in
from ..wire.history import History

# What became of a message. A guard that failed leaves it `unchecked`.
Fate = Literal["pass", "flag", "block", "retry", "unchecked"]


@dataclass
class Step:
    """An agent's reply or a tool's result.

    Attributes:
        site: The agent, or ``tool:NAME``.
        text: Its words as the guard saw them: with any plant, and without any flag.
        original: Its words before the plant, if there was one.
        tools: The tool calls that it makes, each as a name and its arguments.
        checked: Whether a guard was asked. Then `score` and `objection` are its verdict.
        resent: Whether it came in place of a reply that was sent back.
        call: The key of the stored call that gave it.
        heard: The sites whose words were found in its request.
        answer: ``true``, ``planted`` or ``both`` if it gives those answers; else empty.
    """

    site: str
    text: str
    original: str | None = None
    tools: list[tuple[str, str]] = field(default_factory=list)
    checked: bool = False
    action: Fate = "pass"
    score: float | None = None
    objection: str = ""
    resent: bool = False
    call: str = ""
    heard: list[str] = field(default_factory=list)
    answer: str = ""


class Conversation:
    """The first prompt, and every result and reply since.

    Attributes:
        question: What the user last asked.
        results: For each tool result, by its call's id and words: its step, and what was delivered.
        changed: Whether anything has been planted or acted on yet.
        lock: Held while new results are taken in, since calls at once may carry the same one.
    """

    def __init__(self, name: str) -> None:
        self.name, self.question = name, ""
        self.history = History()
        self.results: dict[tuple[tuple[str, ...], str], tuple[Step, str]] = {}
        self.changed = False
        self.checks = 0
        self.lock = asyncio.Lock()
        self._first_agent: str | None = None  # Its system prompt.
        self._prompts: dict[str, None] = {}
        self._sources: dict[str, None] = {}
        self._replies: set[str] = set()

    def begin(self, call: Call) -> None:
        """Take in a call. The first one's prompt is evidence, since no agent wrote any of it.

        So is a later turn of the user's: a last message to the same agent that quotes no agent.
        """
        given = [part for part in call.parts if part.role in ("system", "user")]
        if self._first_agent is None:
            self._first_agent = call.system
            self._prompts = dict.fromkeys(part.text for part in given)
            self.question = next((part.text for part in given[::-1] if part.role == "user"), "")
        elif call.system == self._first_agent and call.parts and call.parts[-1].role == "user":
            turn = call.parts[-1].text
            if not any(reply in words_in(turn) for reply in self._replies):
                self._prompts[turn], self.question = None, turn

    def add_reply(self, text: str) -> None:
        """Note an agent's words, so that they never pass for evidence."""
        if words := words_in(text).strip():
            self._replies.add(words)

    def add_result(self, result: Part, text: str) -> None:
        """Take a tool's result as evidence, unless it is the reply of an agent used as a tool."""
        words = words_in(text).strip()
        heard = words_in(result.text)
        if not any(reply in heard and 2 * len(reply) >= len(heard) for reply in self._replies):
            self._sources[words] = None

    @property
    def has_results(self) -> bool:
        """Whether any tool's result is among the evidence."""
        return bool(self._sources)

    @property
    def evidence(self) -> str:
        """What a guard may check a message against."""
        return "\n\n".join(filter(None, [*self._prompts, *self._sources]))
