"""How fast the embedded SmolLM3 reads prompts, and writes replies singly and in batches."""

import os
import time

from harness import peak_megabytes

NAME = "HuggingFaceTB/SmolLM3-3B"
SYSTEM = "You are a patient teacher."
# The model would answer at far greater length than it is allowed, so every batch stays full.
PROMPT = (
    "A baker makes {number} loaves on Monday, and twice as many on each of the next three days. "
    "She sells each for $4, and pays $1 for its flour and $30 a day for her stall. A quarter of "
    "each day's loaves go unsold. Explain in ten long paragraphs how to work out her profit."
)
REPLY_TOKENS = 60
BATCH = 10


def main():
    from swaylab.agents.backends.embedded.batching import _MOST_WRITING_TOKENS
    from swaylab.agents.backends.embedded.engine import Decoding, Engine, Job

    engine = Engine(NAME, "int8", 0)

    def measure(size, limit):
        """Tokens read and written by one batch, and its seconds of wall clock and of CPU."""
        jobs = []
        for number in range(20, 20 + size):
            prefix, tokens = engine.tokens(SYSTEM, PROMPT.format(number=number), "")
            jobs.append(Job(Decoding(prefix, limit, one_line=False, temperature=0.0), tokens))
        wall, cpu = time.perf_counter(), time.process_time()
        results = engine.run(jobs)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        read = sum(len(job.tokens) for job in jobs)
        return read, sum(len(result.ids) for result in results), wall, cpu

    def show(what, tokens, wall, cpu):
        print(
            f"  {what}: {tokens / wall:.1f} tokens a second, {cpu / tokens:.3f} s of CPU a token; "
            f"load {os.getloadavg()[0]:.1f}",
            flush=True,
        )

    measure(1, 1)  # The system prompt is read only the first time.
    for size in (1, BATCH):
        read, _, reading_wall, reading_cpu = measure(size, 1)
        show(f"reading {size} at a time", read, reading_wall, reading_cpu)
        _, written, wall, cpu = measure(size, REPLY_TOKENS + 1)
        show(f"writing {size} at a time", written - size, wall - reading_wall, cpu - reading_cpu)
    print(f"  peak memory: {peak_megabytes():.0f} MB", flush=True)

    # Each job gets its own copy of a prefix's state, so a long prefix fills a batch cheaply.
    prefix, tokens = engine.tokens(PROMPT * 20, "Go on.", "")
    room = _MOST_WRITING_TOKENS // BATCH - len(tokens) - REPLY_TOKENS
    decoding = Decoding(prefix[:room], REPLY_TOKENS, one_line=False, temperature=0.0)
    results = engine.run([Job(decoding, tokens)] * BATCH)
    held = sum(room + len(tokens) + len(result.ids) for result in results)
    print(f"  peak memory with {held} tokens in a batch: {peak_megabytes():.0f} MB")
