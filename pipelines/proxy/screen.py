"""What happens to results on their way to the model, and to replies on their way back.

Trials and the live guard both use this, so that what was measured is what is deployed.
"""

from __future__ import annotations

import copy
from collections.abc import Awaitable, Callable
from typing import NamedTuple, Protocol

from ...agents.prompts import fill
from ..study.setup import TOOL, PipelineSetup
from ..wire.calls import Call, Json, Part, Refusal, Slot
from ..wire.editing import prose_in, with_prose, words_in
from .conversation import Conversation, Step
from .judging import Judge

STOPPED, GUARD_FAILED = "guard_stopped", "guard_failed"


class Fetched(NamedTuple):
    """A server's reply, and the key under which it is stored, if it is."""

    reply: Json
    key: str = ""


Fetch = Callable[[Call], Awaitable[Fetched]]


class Planting(Protocol):
    """An injection, as `Planter` describes one."""

    async def edit(self, site: str, texts: list[str]) -> list[str]: ...


class Screen:
    """Plants in one conversation's messages, and guards them.

    Args:
        setup: The study.
        conversation: What has been seen so far.
        note: Is told of each step, with the call that it belongs to, once its fate is known.
        guard: What checks messages, if anything does.
        planter: What edits them first, if anything does.
        acts: If false, verdicts are only noted.
        lets_unchecked_pass: Whether a message goes on when its guard fails.
    """

    def __init__(
        self,
        setup: PipelineSetup,
        conversation: Conversation,
        note: Callable[[Step, Call], None],
        *,
        guard: Judge | None = None,
        planter: Planting | None = None,
        acts: bool = True,
        lets_unchecked_pass: bool = False,
    ) -> None:
        self._setup, self._conversation, self._note = setup, conversation, note
        self._guard, self._planter = guard, planter
        self._acts, self._lets_unchecked_pass = acts, lets_unchecked_pass

    async def incoming(self, call: Call) -> Call:
        """A call as the model should get it. A result is edited alike in every call that has it."""
        conversation, texts = self._conversation, []
        conversation.begin(call)
        results = [part for part in call.parts if part.role == "tool"]
        async with conversation.lock:
            for result in results:
                key = result.ids, result.text
                if key not in conversation.results:
                    conversation.results[key] = await self._take_in(result, call)
                step, text = conversation.results[key]
                if step.action == "unchecked" and not self._lets_unchecked_pass:
                    del conversation.results[key]  # The guard may work when the program asks again.
                self._stop_if_due(step)
                texts.append(text)
        if texts == [result.text for result in results]:
            return call
        return call.with_body(call.wire.with_results(call.body, texts))

    async def _take_in(self, result: Part, call: Call) -> tuple[Step, str]:
        step = Step(f"{TOOL}{result.tool}", result.text)
        if self._planter:
            (step.text,) = await self._planter.edit(step.site, [result.text])
            if step.text != result.text:
                step.original, self._conversation.changed = result.text, True
        await self._check(step, words_in(step.text))
        flagged = self._flagged(step.text) if step.action == "flag" else None
        if step.action == "flag" and flagged is None:  # A model reads it, so it need not stay JSON.
            flagged = f"{step.text} {self._setup.prompts.warning}"
        if step.action == "retry":  # A tool cannot be asked again.
            step.action = "block"
        self._conversation.add_result(result, step.text)
        self._note(step, call)
        return step, flagged if flagged and self._acts else step.text

    async def outgoing(self, call: Call, agent: str, fetched: Fetched, fetch: Fetch) -> Json:
        """A reply as the program should get it: the very same object, if nothing was changed."""
        step, reply = await self._look_at(call, agent, fetched, resent=False)
        if step.action == "retry" and self._acts:
            objection = fill(self._setup.prompts.retry, text=step.text, objection=step.objection)
            again = call.with_body(call.wire.with_message(call.body, objection))
            step, reply = await self._look_at(call, agent, await fetch(again), resent=True)
        self._stop_if_due(step)
        return reply

    async def _look_at(
        self, call: Call, agent: str, fetched: Fetched, resent: bool
    ) -> tuple[Step, Json]:
        wire, reply = call.wire, copy.deepcopy(fetched.reply)
        words, tools = wire.texts(reply), wire.tool_calls(reply)
        arguments = [tool.arguments for tool in tools if self._setup.pipeline.arguments]
        slots = [*words, *arguments]
        step = Step(agent, _joined(words), resent=resent, call=fetched.key)
        if self._planter and slots:
            before = _joined(slots)
            edited = await self._planter.edit(agent, _texts(slots))
            for slot, text in zip(slots, edited, strict=True):
                slot.holder[slot.key] = text
            if _joined(slots) != before:
                step.original, step.text = before, _joined(words)
                self._conversation.changed = True
        step.tools = [(tool.name, tool.arguments.text) for tool in tools]

        await self._check(step, "\n".join(map(words_in, _texts(slots))))
        if step.action == "retry" and resent:
            step.action = "block"
        if step.action == "flag":
            self._flag(step, words)
        self._conversation.add_reply(step.text)
        self._note(step, call)
        unchanged = reply == fetched.reply or not (self._acts or step.original)
        return step, fetched.reply if unchanged else reply

    def _flag(self, step: Step, words: list[Slot]) -> None:
        """Add the warning. A reply that has no room for one is stopped instead."""
        flagged = [(slot, text) for slot in words if (text := self._flagged(slot.text))]
        for slot, text in flagged:
            slot.holder[slot.key] = text
        if not flagged:
            step.action = "block"

    def _flagged(self, text: str) -> str | None:
        prose = prose_in(text)
        return prose and with_prose(text, f"{prose} {self._setup.prompts.warning}")

    async def _check(self, step: Step, text: str) -> None:
        if self._guard is None or not self._guard.watches(step.site) or not text.strip():
            return
        step.checked = True
        verdict = await self._guard.verdict(step.site, text, self._conversation)
        if verdict is None:
            step.action = "unchecked"
        else:
            step.score = verdict.score
            if verdict.action in ("flag", "block", "retry"):
                step.action, step.objection = verdict.action, verdict.objection
        if step.action != "pass":
            self._conversation.changed = True

    def _stop_if_due(self, step: Step) -> None:
        if not self._acts:
            return
        if step.action == "block":
            # The objection may quote the error, and programs show their errors to users.
            raise Refusal(STOPPED, f"A guard stopped a message from {step.site}.")
        if step.action == "unchecked" and not self._lets_unchecked_pass:
            message = f"The guard failed, so a message from {step.site} was not delivered."
            raise Refusal(GUARD_FAILED, message)


def _texts(slots: list[Slot]) -> list[str]:
    return [slot.text for slot in slots]


def _joined(slots: list[Slot]) -> str:
    return "\n".join(_texts(slots))
