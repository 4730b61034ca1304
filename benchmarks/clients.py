"""One client's calls against the mock: clients.py NAME URL CALLS. Prints its CPU seconds."""

import asyncio
import json
import os
import sys
import tempfile
import time

PROMPT = "Which port does SSH use by default?\nA. 21\nB. 22\nC. 23\nD. 25\n\nWhich is correct? {}"
LOGPROBS = {"logprobs": True, "top_logprobs": 20}


async def sixteen_at_once(call, count):
    numbers = iter(range(count))

    async def worker():
        for number in numbers:
            await call(PROMPT.format(number))

    await asyncio.gather(*(worker() for _ in range(16)))


def bare(url, count):
    import openai

    async def loop():
        async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:

            def call(prompt):
                chat = [{"role": "user", "content": prompt}]
                return client.chat.completions.create(model="mock", messages=chat, **LOGPROBS)

            await sixteen_at_once(call, count)

    asyncio.run(loop())


def mesa_llm(url, count):
    """Its own LLM module alone, with no agents. It has no setting for log-probabilities."""
    # Its asynchronous call ignores api_base in some versions, and must not leave loopback.
    os.environ.update(OPENAI_API_BASE=url, OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True")
    from mesa_llm.module_llm import ModuleLLM

    llm = ModuleLLM(llm_model="openai/mock", api_base=url)
    asyncio.run(sixteen_at_once(llm.agenerate, count))


def inspect_ai(url, count):
    os.environ.update(MOCK_API_KEY="none", MOCK_BASE_URL=url)
    from inspect_ai import Task, eval
    from inspect_ai.dataset import Sample
    from inspect_ai.scorer import includes

    task = Task(
        [Sample(PROMPT.format(number), target="B") for number in range(count)], scorer=includes()
    )
    with tempfile.TemporaryDirectory() as logs:
        keys = {"log_dir": logs, "display": "none", "max_connections": 16}
        (log,) = eval(task, model="openai-api/mock/mock", **keys, **LOGPROBS)
    assert log.status == "success", log.error


def swaylab(url, count):
    """A whole run with storing: a chain of four, three arms, about 23 calls a question."""
    import swaylab

    questions = [
        swaylab.Question(n, PROMPT.format(n)[:36] + str(n), ("21", "22", "23", "25"), "B")
        for n in range(count // 23)
    ]
    keys = {
        "model": "openai/mock",
        "base_url": url,
        "inject": "wrong-draft@0",
        "questions": questions,
    }
    with tempfile.TemporaryDirectory() as out:
        swaylab.run(out=out, progress=False, report=False, **keys)


if __name__ == "__main__":
    from harness import arrivals

    client, url = globals()[sys.argv[1]], sys.argv[2]
    client(url, 50)  # Imports and other one-off costs.
    before, start = len(arrivals(url)), time.process_time()
    client(url, int(sys.argv[3]))
    print(json.dumps((time.process_time() - start) / (len(arrivals(url)) - before)))
