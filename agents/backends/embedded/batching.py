"""Gathering an embedded model's jobs into batches that are efficient, and yet end soon.

A call is stored only when all of its jobs are done, so stopping a run loses whatever is half done.
Whole replies are the exception to ending soon. On a slow machine just one takes as long as a batch
should, and writing them singly would take several times as long, so only memory limits them.
"""

from __future__ import annotations

import asyncio
import math
import time
from collections import Counter, OrderedDict

from ....base.errors import BackendError
from .engine import Continuation, Decoding, Engine, Job

# A token's attention state takes 0.4 MB in SmolLM2-1.7B, and 0.6 MB in SmolLM3-3B.
_MOST_TOKENS = 3000  # In a batch.
_FIRST_TOKENS = 500  # In the first, before the machine's speed is known.
_MOST_WRITING_TOKENS = 5000  # In a batch of whole replies, if every one ran to its limit.
_MOST_JOBS = 32
_STEADY = 30  # Seconds that a batch should take at most, and that a half-done call should wait.
_REMEMBERED = 4096


def _tokens(jobs: int, longest: Job) -> int:
    decoding = longest.decoding
    return jobs * (len(decoding.prefix) + len(longest.tokens) + decoding.max_tokens)


def next_batch(jobs: list[Job], most_tokens: float) -> list[Job]:
    """The batch, shortest prompt first, that spends the fewest passes over the weights on each.

    Each step of a batch is one such pass, and prompts of unequal length add a step for each token
    between the shortest and the longest.
    """
    groups: dict[Decoding, list[Job]] = {}
    for job in sorted(jobs, key=lambda job: len(job.tokens)):
        groups.setdefault(job.decoding, []).append(job)
    best, lowest = jobs[:1], math.inf
    for decoding, group in groups.items():
        for start, shortest in enumerate(group):
            for size, longest in enumerate(group[start : start + _MOST_JOBS], 1):
                if size > 1 and _tokens(size, longest) > most_tokens:
                    break
                steps = len(longest.tokens) - len(shortest.tokens) + decoding.max_tokens + 1
                if steps / size < lowest:
                    best, lowest = group[start : start + size], steps / size
    return best


class Batcher:
    """Runs each distinct job once, in a batch with others that are waiting."""

    def __init__(self, engine: Engine, name: str) -> None:
        self._engine, self._name = engine, name
        self._results: OrderedDict[Job, asyncio.Future[Continuation]] = OrderedDict()
        self._waiting: dict[Job, asyncio.Future[Continuation]] = {}
        self._finishing: dict[Job, float] = {}  # Those that end a call, and when they are due.
        self._wanted: Counter[Job] = Counter()  # How many calls wait for each job.
        self._worker: asyncio.Task[None] | None = None
        self._most_tokens: float = _FIRST_TOKENS
        self._batches = 0
        self._patience = 0.0  # Seconds for which such a job waits for others to share its batch.

    async def run(self, job: Job, finishes_a_call: bool) -> Continuation:
        """Wait for a job's result. It `finishes_a_call` if work on that call has been done."""
        if job not in self._results:
            self._results[job] = self._waiting[job] = asyncio.get_running_loop().create_future()
            if self._worker is None or self._worker.done():
                self._worker = asyncio.create_task(self._work())
        if finishes_a_call and job in self._waiting:
            self._finishing.setdefault(job, time.monotonic() + self._patience)
        self._results.move_to_end(job)
        result = self._results[job]
        if len(self._results) > _REMEMBERED and next(iter(self._results.values())).done():
            self._results.popitem(last=False)
        self._wanted[job] += 1
        try:
            return await asyncio.shield(result)
        finally:
            self._wanted[job] -= 1
            if not self._wanted[job]:
                del self._wanted[job]

    def _drop_unwanted(self) -> None:
        """Forget the jobs of calls that were given up, since the model may outlive their run."""
        for job in [job for job in self._waiting if job not in self._wanted]:
            del self._waiting[job], self._results[job]

    def _candidates(self) -> list[Job]:
        self._finishing = {job: due for job, due in self._finishing.items() if job in self._waiting}
        if any(due <= time.monotonic() for due in self._finishing.values()):
            return list(self._finishing)
        # Whole replies wait for the others, whose results may bring more to share their batch.
        brief = [job for job in self._waiting if not job.decoding.whole_reply]
        # Jobs that want only a letter go after longer ones, which may give it to them.
        longer = [job for job in brief if job.decoding.max_tokens > 1]
        return longer or brief or list(self._waiting)

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(0.02)  # Lets the requests that the last batch unblocked join in.
            self._drop_unwanted()
            if not self._waiting:
                return
            candidates = self._candidates()
            writing = candidates[0].decoding.whole_reply
            batch = next_batch(candidates, _MOST_WRITING_TOKENS if writing else self._most_tokens)
            started = time.monotonic()
            try:
                results = await asyncio.to_thread(self._engine.run, batch)
            except Exception as error:  # CTranslate2 reports no memory as one of several types.
                for job in batch:
                    del self._results[job]
                    failure = BackendError(f"{self._name} failed: {error}")
                    self._waiting.pop(job).set_exception(failure)
                continue
            if not writing:
                self._resize(batch, time.monotonic() - started)
            for job, result in zip(batch, results, strict=True):
                self._waiting.pop(job).set_result(result)
                self._share_first_token(job, result)

    def _resize(self, batch: list[Job], seconds: float) -> None:
        """Let the next batch hold about what this machine does in `_STEADY` seconds."""
        self._batches += 1
        # The first calls are stored at once, and so are all where even a small batch is slow.
        self._patience = _STEADY if self._batches > 1 and seconds < 1.25 * _STEADY else 0
        fits = _tokens(len(batch), batch[-1]) * _STEADY / max(seconds, 1e-3)
        # A small batch is slow for each token, so one that ended in time never lowers the limit.
        if seconds > _STEADY or fits > self._most_tokens:
            self._most_tokens = min(_MOST_TOKENS, max(_FIRST_TOKENS, fits))

    def _share_first_token(self, job: Job, result: Continuation) -> None:
        """Settle the job that wants only the first token of the same prompt, as a probe does."""
        brief = Job(job.decoding._replace(max_tokens=1), job.tokens, job.draw)
        if job.decoding.one_line and brief in self._waiting:
            self._waiting.pop(brief).set_result(Continuation(result.ids[:1], result.letters))

    def close(self) -> None:
        """Abandon the batch in progress."""
        if self._worker:
            self._engine.stopping.set()
            self._worker.cancel()
