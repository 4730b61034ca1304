"""An embedded model's replies to questions without options."""

import asyncio
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest
import tiny_model

from swaylab import Model, Question
from swaylab.agents import Request, Turn
from swaylab.agents.backends.embedded.batching import Batcher
from swaylab.agents.backends.embedded.chat import ChatModel
from swaylab.agents.backends.embedded.engine import Continuation, Decoding, Engine, Job

TEXT = "abcdefghijklm.\nnopqrstuvwxyz: 42"
QUESTION = Question("q", "How many?", (), form="number")


def request(prompt="How many?", seed=0, lead="", temperature=0.0, max_tokens=400):
    turn = Turn(QUESTION, prompt, seed)
    return Request("tiny", "answer", "", prompt, seed, lead, temperature, max_tokens, turn=turn)


@pytest.fixture
def name(monkeypatch):
    """The name of a model that always writes `TEXT`."""
    monkeypatch.setenv("SWAYLAB_CACHE", "cache")
    return f"local/{tiny_model.save(Path('tiny'), tiny_model.reciting(TEXT))}"


@pytest.fixture
def ask(name):
    async def together(requests):
        backend = ChatModel(Model(name=name, threads=1))
        return await asyncio.gather(*map(backend.answer, requests))

    return lambda *requests: asyncio.run(together(requests))


@pytest.fixture
def batch_sizes(monkeypatch):
    sizes, real = [], Engine.run

    def noting(engine, jobs):
        sizes.append(len(jobs))
        return real(engine, jobs)

    monkeypatch.setattr(Engine, "run", noting)
    return sizes


def test_a_reply_runs_past_a_sentence_a_line_and_24_tokens(ask):
    (reply,) = ask(request())
    assert (reply.text, reply.reply_tokens) == (TEXT, len(TEXT))
    assert not reply.cut_short and not reply.tokens


def test_a_reply_goes_on_from_its_lead(ask):
    assert ask(request(lead="It is x"))[0].text == "It is xyz: 42"


@pytest.mark.parametrize("limit", [5, len(TEXT), len(TEXT) + 1])
def test_a_reply_is_cut_short_unless_its_turn_ended_whatever_shares_its_batch(
    ask, batch_sizes, limit
):
    replies = ask(request("Why?", max_tokens=limit), request("Why not?", max_tokens=limit))
    assert batch_sizes == [2]
    for reply in replies:
        assert (reply.text, reply.cut_short) == (TEXT[:limit], limit <= len(TEXT))


@pytest.mark.parametrize(("temperature", "jobs"), [(0.0, 1), (1.0, 3)])
def test_equal_prompts_share_a_job_only_at_temperature_0(ask, batch_sizes, temperature, jobs):
    ask(*(request(seed=seed, temperature=temperature) for seed in range(3)))
    assert batch_sizes == [jobs]


def test_long_replies_are_batched_from_the_start_as_far_as_memory_allows(ask, batch_sizes):
    ask(*(request(f"{number:97}") for number in range(20)))  # 500 tokens each, with the reply.
    assert batch_sizes == [10, 10]


def test_letters_are_read_before_long_replies_are_begun():
    order = []

    def run(batch):
        order.append(batch[0].decoding)
        return [Continuation([]) for _ in batch]

    reply = Decoding((), 400, one_line=False, temperature=0.0, whole_reply=True)
    letter = Decoding((), 1, one_line=True, temperature=0.0)

    async def both():
        batcher = Batcher(SimpleNamespace(run=run), "model")
        await asyncio.gather(*(batcher.run(Job(each, ("a",)), False) for each in (reply, letter)))

    asyncio.run(both())
    assert order == [letter, reply]


def test_a_study_of_numbers_stores_the_whole_working(run, name):
    questions = [Question("q", "What is six times seven?", (), "42", form="number")]
    stances = run(model=name, questions=questions, topology="vote:1", rounds=0).stances
    assert set(stances.reasoning) == {TEXT}


def test_ctranslate2s_own_thread_is_given_no_hold_on_the_engine(name):
    engine, given = Engine(name.removeprefix("local/"), "int8", 1), {}

    def generate_batch(prompts, **settings):
        given.update(settings)
        return [SimpleNamespace(sequences_ids=[[]])]

    engine._generator = SimpleNamespace(generate_batch=generate_batch)
    engine.run([Job(Decoding((), 1, one_line=False, temperature=0.0), ("a",))])
    alive = weakref.ref(engine)
    del engine
    assert given["callback"] and alive() is None
