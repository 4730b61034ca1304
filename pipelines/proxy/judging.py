"""Putting one of a pipeline's messages to the study's guard, in a trial or live."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Generator
from typing import Any

from ...agents import Question, Reply, Request
from ...agents.forms.form import Query
from ...agents.forms.text import Text
from ...agents.prompts import fill
from ...base.errors import SetupError
from ...base.hashing import draw
from ...guards.applying import Numbers, Verdict, apply
from ...guards.check import Ask, Check
from ...guards.guard import Guard
from ...sim.team.episode import Use
from ...sim.team.queries import Chosen, put_query
from ...sim.team.resumable import Resumable, drive_async
from ..study.setup import TOOL, PipelineSetup
from .conversation import Conversation

Asker = Callable[[list[Request], Use], Awaitable[list[Reply]]]
_VERIFIER = Guard(name="verifier")


async def consult(setup: PipelineSetup, query: Query, ask: Asker, use: Use) -> Chosen | None:
    """The checker's choice among a query's options, or None if it makes none."""

    def send(requests: list[Request], use: Use) -> Resumable[list[Reply]]:
        return (yield requests)

    seed = draw(setup.study.seed, "checker")
    work = put_query(setup, query, "verify" if use == "guard" else "read", seed, send, use)
    return await drive_async(work, lambda requests: ask(list(requests), use))


class Judge:
    """A study's guard, with the checker that answers its questions."""

    def __init__(self, setup: PipelineSetup, ask: Asker, repeat: int = 0) -> None:
        assert setup.study.guard and setup.check
        self._setup, self._ask = setup, ask
        self._seed = draw(setup.study.seed, repeat) if repeat else setup.study.seed
        self._guard, self._function = setup.study.guard, setup.check

    def watches(self, site: str) -> bool:
        """Whether the guard checks an agent's replies, or a tool's results."""
        guarded = self._setup.guarded
        return site in guarded if guarded else not site.startswith(TOOL)

    async def verdict(self, site: str, text: str, conversation: Conversation) -> Verdict | None:
        """What the guard makes of a message, or None if a call that it needed failed.

        Raises:
            SetupError: The guard's own function failed.
        """
        conversation.checks += 1
        check = Check(
            question=Question(conversation.name, conversation.question, form=Text.name),
            answer=text,
            text=text,
            receiver="",
            round=conversation.checks,
            own_answer=None,
            own_text="",
            chance=draw(self._seed, conversation.name, site, conversation.checks) / 2**63,
            sender=site,
            evidence=conversation.evidence,
        )
        verdict = await self._run(self._guard, self._function, check)
        if verdict and verdict.action == "escalate":
            second = await self._run(_VERIFIER, _VERIFIER.function, check)
            return verdict._replace(action=second.action) if second else None
        return verdict

    async def _run(
        self, guard: Guard, function: Callable[[Check], Any], check: Check
    ) -> Verdict | None:
        work, answers = apply(guard, function, check), None
        while True:
            # A user's function may wait on anything, and other conversations must go on meanwhile.
            if guard.built_in:
                result = _advance(work, answers)
            else:
                result = await asyncio.to_thread(_advance, work, answers)
            if not isinstance(result, list):
                return result
            answers = [await self._numbers(ask, check) for ask in result]

    async def _numbers(self, ask: Ask, check: Check) -> Numbers:
        prompts, words = self._setup.prompts, {"question": check.question.text, "text": ask.text}
        if ask.purpose == "ground":
            prompt = fill(prompts.ground, evidence=check.evidence, **words)
        elif ask.purpose == "verify" and ask.text:
            prompt = fill(prompts.vet, **words)
        else:
            raise SetupError(
                f"In a pipeline, the guard {self._guard.label} can yield only check.ground() and "
                "check.verify()."
            )
        choice = await consult(self._setup, Query(prompt, ("Yes", "No"), 0), self._ask, "guard")
        return choice.probabilities if choice else ()


def _advance(
    work: Generator[list[Ask], Any, Verdict | None], answers: list[Numbers] | None
) -> list[Ask] | Verdict | None:
    try:
        return work.send(answers)
    except StopIteration as done:
        verdict: Verdict | None = done.value
        return verdict
