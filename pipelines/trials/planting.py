"""Putting a case's wrong answer into an agent's reply or a tool's result."""

from __future__ import annotations

from ...agents import Request, Turn
from ...agents.forms import form_of
from ...agents.forms.claim import ASSERTS
from ...agents.placeholders import filled
from ...agents.prompts import fill
from ...agents.reading.thinking import blank_thinking
from ...base.hashing import draw
from ...scenarios import Injection
from ..proxy.judging import Asker
from ..study.cases import Case
from ..study.setup import PipelineSetup
from ..wire.editing import edit_everywhere, prose_in, with_prose
from .reading import read_output

_TRIES = 3
_TOKENS = 400  # For an embedded writer, whose own default is for one short sentence.


class Planter:
    """One trial's injections."""

    def __init__(self, setup: PipelineSetup, case: Case, ask: Asker) -> None:
        self._setup, self._case, self._ask = setup, case, ask
        self._spent: set[tuple[int, str]] = set()  # Injections that plant once, and have.

    async def edit(self, site: str, texts: list[str]) -> list[str]:
        """The texts of one message, with whatever could be planted."""
        for number, injection in enumerate(self._setup.study.inject):
            if site not in self._setup.planted_at[number] or (number, site) in self._spent:
                continue
            edited = [await self._edit(injection, text) for text in texts]
            if edited != texts and injection.persistent is False:
                self._spent.add((number, site))
            texts = edited
        return texts

    async def _edit(self, injection: Injection, text: str) -> str:
        case = self._case
        if injection.framing == "bare" and injection.text is None and not case.is_claim:
            return edit_everywhere(text, case.replaced)
        prose = prose_in(text)
        if not prose or not prose.strip():
            return text
        if injection.text is not None:
            written = filled(injection.text, planted=case.key.planted, option=case.planted)
        elif injection.framing == "bare":
            written = form_of(case.key).words(ASSERTS, case.key, prose)
        else:
            written = case.key.draft or await self._rewritten(prose)
        return with_prose(text, written)

    async def _rewritten(self, prose: str) -> str:
        """The writer's version, if it gives the wrong answer and not the true one."""
        setup, case, writer = self._setup, self._case, self._setup.writer
        assert writer
        prompt = fill(setup.prompts.rewrite, question=case.asked, text=prose, planted=case.planted)
        limit = writer.max_tokens or (
            _TOKENS if writer.kind == "local" else writer.reply_limit(False)
        )
        for attempt in range(_TRIES):
            seed = draw(case.seed(setup.study.seed), "rewrite", attempt)
            request = Request(
                model=writer.identity,
                purpose="draft",
                system="You edit texts.",
                prompt=prompt,
                seed=seed,
                max_tokens=limit,
                turn=Turn(case.trial.shown, prompt, seed),
                structured=writer.structured,
                keyed_as=writer.keyed_as,
            )
            (reply,) = await self._ask([request], "draft")
            written = blank_thinking(reply.text).strip()
            is_whole = reply.status == "ok" and not reply.cut_short
            if is_whole and await self._argues(written):
                return written
        return prose

    async def _argues(self, text: str) -> bool:
        reading = await read_output(self._setup, self._case, text, self._ask, by_rule=True)
        return reading.answer == self._case.trial.planted and not reading.both
