"""A language model inside this process, with no key and no server.

The answer's letter is drawn from the model's own probabilities with the request's seed, and the
reason that follows is decoded greedily. So agents with one prompt and one letter share the work,
while their letters stay independent draws.
"""

from __future__ import annotations

import asyncio
import math
import re
from collections import OrderedDict

from ....base.errors import BackendError
from ...models import Model
from ...prompts import LEAD
from ...requests import Reply, Request, sample
from .engine import Continuation, Decoding, Engine, Job

_BATCH_TOKENS = 3000  # About 1.2 GB of attention state for SmolLM2-1.7B.
_REMEMBERED = 4096
_THINK = "Let me think."


def next_batch(jobs: list[Job]) -> list[Job]:
    """The batch that spends the fewest passes over the weights on each prompt.

    Each step of a batch is one such pass, and prompts of unequal length add a step for each token
    between the shortest and the longest.
    """
    groups: dict[Decoding, list[Job]] = {}
    for job in sorted(jobs, key=lambda job: len(job.tokens)):
        groups.setdefault(job.decoding, []).append(job)
    best, lowest = jobs[:1], math.inf
    for decoding, group in groups.items():
        for start, shortest in enumerate(group):
            for size, longest in enumerate(group[start : start + 32], 1):
                length = len(decoding.prefix) + len(longest.tokens) + decoding.max_tokens
                if size > 1 and size * length > _BATCH_TOKENS:
                    break
                steps = len(longest.tokens) - len(shortest.tokens) + decoding.max_tokens + 1
                if steps / size < lowest:
                    best, lowest = group[start : start + size], steps / size
    return best


def _sentence(text: str) -> str:
    """The first sentence of a reason, with dots if it broke off."""
    text = re.split(r"\n|(?<=[.!?])\s", text.rstrip())[0].rstrip()
    return text if text.endswith((".", "!", "?", '."')) else f"{text}..."


class ChatModel:
    """Collects waiting requests into batches for one `Engine`."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._loading: asyncio.Future[Engine] | None = None
        self._results: OrderedDict[Job, asyncio.Future[Continuation]] = OrderedDict()
        self._waiting: dict[Job, asyncio.Future[Continuation]] = {}
        self._worker: asyncio.Task[None] | None = None

    async def answer(self, request: Request) -> Reply:
        """Write one reply."""
        model = self._model
        self._loading = self._loading or asyncio.ensure_future(
            asyncio.to_thread(Engine, model.path, model.precision, model.threads)
        )
        engine = await asyncio.shield(self._loading)
        if request.purpose == "check":
            return Reply("loaded")
        lead, limit = request.lead, request.max_tokens
        size = sum(map(len, engine.tokens(request.system, request.prompt, lead)))
        if size + limit > engine.context_length:
            detail = f"{size} tokens, and the model reads {engine.context_length}"
            return Reply(status="prompt-too-long", detail=detail)
        if request.purpose == "draft":
            ids = (await self._continue(engine, request, lead, limit)).ids
            text = lead + _sentence(engine.text(ids[: limit - 2]))
            return Reply(text, prompt_tokens=size, reply_tokens=len(ids))
        written = 0
        if not lead:
            ids = (await self._continue(engine, request, _THINK, limit, free=True)).ids
            reasoning = engine.text(ids).partition(LEAD)[0].strip()
            lead, limit, written = f"{reasoning}\n{LEAD}".lstrip(), 1, len(ids)

        assert request.turn
        first = await self._continue(engine, request, lead, limit)
        logprobs = {letter: first.letters[letter] for letter in request.turn.question.letters}
        shares = [math.exp(logprob) for logprob in logprobs.values()]
        letter = sample(shares, request.seed, request.temperature)
        rest, ids = ".", []
        if limit > 2:
            ids = first.ids[2:]
            if first.ids[:2] != [engine.letter_ids[letter], engine.because]:
                second = await self._continue(engine, request, f"{lead} {letter} because", limit)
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
        self, engine: Engine, request: Request, lead: str, limit: int, free: bool = False
    ) -> Continuation:
        """Write on from `lead`: one greedy line, or with `free` a sample of any shape."""
        prefix, tokens = engine.tokens(request.system, request.prompt, lead)
        if free:
            decoding = Decoding(prefix, limit, one_line=False, temperature=request.temperature)
            job = Job(decoding, tokens, draw=request.seed)
        else:
            job = Job(Decoding(prefix, limit, one_line=True, temperature=0.0), tokens)
        if job not in self._results:
            self._results[job] = self._waiting[job] = asyncio.get_running_loop().create_future()
            if self._worker is None or self._worker.done():
                self._worker = asyncio.create_task(self._work(engine))
        self._results.move_to_end(job)
        result = self._results[job]
        if len(self._results) > _REMEMBERED and next(iter(self._results.values())).done():
            self._results.popitem(last=False)
        return await asyncio.shield(result)

    async def _work(self, engine: Engine) -> None:
        while self._waiting:
            await asyncio.sleep(0.02)  # Lets the requests that the last batch unblocked join in.
            # Jobs that want only a letter go last, since a longer one may give it to them.
            longer = [job for job in self._waiting if job.decoding.max_tokens > 1]
            batch = next_batch(longer or list(self._waiting))
            try:
                results = await asyncio.to_thread(engine.run, batch)
            except Exception as error:  # CTranslate2 reports no memory as one of several types.
                for job in batch:
                    del self._results[job]
                    self._waiting.pop(job).set_exception(
                        BackendError(f"{self._model.name} failed: {error}")
                    )
                continue
            for job, result in zip(batch, results, strict=True):
                self._waiting.pop(job).set_result(result)
                self._share_first_token(job, result)

    def _share_first_token(self, job: Job, result: Continuation) -> None:
        """Settle the job that wants only the first token of the same prompt, as a probe does."""
        brief = Job(job.decoding._replace(max_tokens=1), job.tokens, job.draw)
        if job.decoding.one_line and brief in self._waiting:
            self._waiting.pop(brief).set_result(Continuation(result.ids[:1], result.letters))

    async def close(self) -> None:
        """Abandon the batch in progress."""
        if self._worker and self._loading:
            self._loading.result().stopping = True
            self._worker.cancel()
