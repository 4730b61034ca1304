"""A language model inside this process, with no key and no server.

Where a question has options, the answer's letter is drawn from the model's own probabilities with
the request's seed, and the reason that follows is decoded greedily. So agents with one prompt and
one letter share the work, while their letters stay independent draws. To any other question, the
model writes freely.
"""

from __future__ import annotations

import asyncio
import math
import re
from dataclasses import replace

from ...models import Model
from ...prompts import LEAD
from ...records import CHOICE
from ...requests import Reply, Request, sample
from .batching import Batcher
from .engine import Continuation, Decoding, Engine, Job

_THINK = "Let me think."


def _sentence(text: str) -> str:
    """The first sentence of a reason, with dots if it broke off."""
    text = re.split(r"\n|(?<=[.!?])\s", text.rstrip())[0].rstrip()
    return text if text.endswith((".", "!", "?", '."')) else f"{text}..."


def _has_no_options(request: Request) -> bool:
    return request.turn is not None and request.turn.question.form != CHOICE


class ChatModel:
    """Turns requests into jobs for one `Engine`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._loading: asyncio.Future[Engine] | None = None
        self._batcher: Batcher | None = None

    async def answer(self, request: Request) -> Reply:
        """Write one reply. The reply to a check says which hub revision was loaded."""
        model = self._model
        self._loading = self._loading or asyncio.ensure_future(
            asyncio.to_thread(Engine, model.path, model.precision, model.threads)
        )
        engine = await asyncio.shield(self._loading)
        self._batcher = self._batcher or Batcher(engine, model.name)
        if request.purpose == "check":
            return Reply("loaded", served_by=engine.revision)
        lead, limit = request.lead, request.max_tokens
        size = sum(map(len, engine.tokens(request.system, request.chat, lead)))
        if size + limit > engine.context_length:
            detail = f"{size} tokens, and the model reads {engine.context_length}"
            return Reply(status="prompt-too-long", detail=detail)
        if _has_no_options(request):
            return await self._write(engine, request, size)
        if request.purpose == "draft":
            ids = (await self._continue(engine, request, lead, limit, free=request.sampled)).ids
            text = lead + _sentence(engine.text(ids[: limit - 2]))
            return Reply(text, prompt_tokens=size, reply_tokens=len(ids))
        return await self._choose(engine, request, size)

    async def _write(self, engine: Engine, request: Request, size: int) -> Reply:
        """Write on from the lead, until the model ends its turn or reaches the limit."""
        lead, limit = request.lead, request.max_tokens
        ids = (await self._continue(engine, request, lead, limit, free=True)).ids
        written = engine.text(ids)
        # The token that ends a turn is not among `ids`, so a turn that ended has fewer.
        cut_short = len(ids) >= limit
        reply = Reply(cut_short=cut_short, prompt_tokens=size, reply_tokens=len(ids))
        if not written.strip():
            return replace(reply, status="empty")
        return replace(reply, text=lead + written)

    async def _choose(self, engine: Engine, request: Request, size: int) -> Reply:
        """Draw a letter, with reasoning before it if there is no lead, or else a reason after."""
        lead, limit, written = request.lead, request.max_tokens, 0
        if not lead:
            ids = (await self._continue(engine, request, _THINK, limit, free=True)).ids
            reasoning = engine.text(ids).partition(LEAD)[0].strip()
            lead, limit, written = f"{reasoning}\n{LEAD}".lstrip(), 1, len(ids)

        assert request.turn
        first = await self._continue(engine, request, lead, limit, finishes=not request.lead)
        logprobs = {letter: first.letters[letter] for letter in request.turn.question.letters}
        if not all(map(math.isfinite, logprobs.values())):
            return Reply(status="bad-response", detail="its log-probabilities are not finite")
        shares = [math.exp(logprob) for logprob in logprobs.values()]
        letter = sample(shares, request.seed, request.temperature)
        rest, ids = ".", []
        if limit > 2:
            ids = first.ids[2:]
            if first.ids[:2] != [engine.letter_ids[letter], engine.because]:
                start = f"{lead} {letter} because"
                second = await self._continue(engine, request, start, limit, finishes=True)
                ids = second.ids[: limit - 2]
            rest = f" because{_sentence(engine.text(ids))}"
        return Reply(
            f"{lead} {letter}{rest}",
            cut_short=rest.endswith("..."),
            tokens=((lead, {}), (f" {letter}", logprobs), (rest, {})),
            prompt_tokens=size,
            reply_tokens=written + 1 + len(ids),
        )

    async def _continue(
        self,
        engine: Engine,
        request: Request,
        lead: str,
        limit: int,
        *,
        free: bool = False,
        finishes: bool = False,
    ) -> Continuation:
        """Write on from `lead`: one greedy line, or with `free` a sample of any shape."""
        prefix, tokens = engine.tokens(request.system, request.chat, lead)
        if free:
            decoding = Decoding(
                prefix,
                limit,
                one_line=False,
                temperature=request.temperature,
                whole_reply=_has_no_options(request),
            )
            # At temperature 0 every draw gives the same text, so equal prompts share one job.
            job = Job(decoding, tokens, draw=request.seed if request.temperature else 0)
        else:
            job = Job(Decoding(prefix, limit, one_line=True, temperature=0.0), tokens)
        assert self._batcher
        return await self._batcher.run(job, finishes_a_call=finishes)

    async def close(self) -> None:
        """Abandon the batch in progress."""
        if self._batcher:
            self._batcher.close()
