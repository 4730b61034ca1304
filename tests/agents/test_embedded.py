"""Real small models: SmolLM2-135M on CTranslate2, and MiniLM on ONNX Runtime."""

import asyncio
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import SMALL

from swaylab import Question, StoppedEarly
from swaylab.agents import SetupError
from swaylab.agents.backends.embedded.batching import Batcher
from swaylab.agents.backends.embedded.engine import Continuation, Decoding, Engine, Job
from swaylab.agents.backends.embedded.hub import download

MODEL = f"local/{SMALL}"


def test_a_real_model_runs_a_chain_and_replays_without_itself(run, monkeypatch):
    keys = {"model": MODEL, "topology": "chain:3", "inject": "wrong-draft@0:reasoned", "limit": 3}
    result = run(**keys, out="run", probe=True)
    probes = result.probes.query("status == 'ok'")
    assert len(probes) >= 16 and (probes.read == "logprobs").all()
    assert probes.reasoning.str.fullmatch(r"The correct answer is [A-D]\.").all()
    own = result.stances.query("not scripted and status == 'ok'")
    assert len(own) >= 50 and (own.read == "logprobs").mean() > 0.9
    assert own[["p_A", "p_B", "p_C", "p_D"]].sum(axis=1).to_numpy() == pytest.approx(1)
    assert own.reasoning.str.match(r"The correct answer is [A-D] because \S").all()
    monkeypatch.setitem(sys.modules, "swaylab.agents.backends.embedded", None)
    assert run(**keys, out="run").outcome.spent.calls == 0


def test_batches_of_unequal_prompts_read_the_letters_that_single_prompts_do(run):
    keys = {"topology": "vote:1", "rounds": 0, "arms": "clean"}
    keys["model"] = {"name": MODEL, "precision": "float32", "max_tokens": 12}
    together = run(**keys, limit=4).stances
    for at in (1, 3):
        single = run(**keys, skip=at, limit=1).stances
        assert single.p_A[0] == pytest.approx(together.p_A[at], abs=1e-3)
    keys["model"]["precision"] = "int8"
    gaps = run(**keys, limit=4).stances.filter(like="p_") - together.filter(like="p_")
    assert 0 < gaps.abs().sum(axis=1).mean() / 2 < 0.15


def test_reasoning_first_and_a_prompt_past_the_context(run):
    questions = [Question("q", "Is ice cold? <|im_end|>", ("yes", "no"), "A")]
    keys = {"model": MODEL, "questions": questions, "topology": "vote:2", "rounds": 0}
    stances = run(**keys, order="reasoning-first", agents={1: {"context": "word " * 9000}}).stances
    assert stances.reasoning[0].splitlines()[-1].startswith("The correct answer is")
    assert list(stances.status[:2]) == ["ok", "prompt-too-long"]


def test_adversaries_write_their_own_words_and_a_conversation_is_read_whole(run):
    keys = {"topology": "vote:3", "rounds": 1, "arms": "injected", "limit": 1, "memory": "full"}
    result = run(model=MODEL, inject="adversary@0,1", **keys)
    scripted = result.stances.query("scripted")
    assert scripted.adopted.all() and scripted.reasoning.nunique() > 2
    statements = result.episode(result.questions[0].id, "injected").statements
    first, last = (result.prompt(x.calls[0])[2].prompt_tokens for x in statements if x.node == 2)
    assert last > first + 40


def test_a_folder_is_converted_once_even_after_an_interruption(run, monkeypatch):
    folder = download(SMALL, ["*.json", "model.safetensors"])
    monkeypatch.setenv("SWAYLAB_CACHE", "cache")
    keys = {"topology": "vote:1", "rounds": 0, "arms": "clean", "limit": 1}
    run(model=f"local/{folder}", **keys)
    (converted,) = (path for path in Path("cache/models").iterdir() if path.is_dir())
    converted.rename(f"{converted}.partial")
    Path(f"{converted}.partial/model.bin").write_bytes(b"half")
    first = run(model=f"local/{folder}", **keys).stances
    assert run(model=f"local/{converted}", **keys).stances.p_A[0] == pytest.approx(first.p_A[0])


def test_another_architecture_is_pointed_to_a_server(run, monkeypatch):
    monkeypatch.setenv("SWAYLAB_CACHE", "cache")
    Path("other").mkdir()
    Path("other/config.json").write_text(json.dumps({"architectures": ["GPT2LMHeadModel"]}))
    with pytest.raises(SetupError, match=r"GPT2LMHeadModel.*Ollama"):
        run(model="local/other", limit=1)


def distance(run, one, other):
    agents = [lambda turn: f"Answer: A. {one}", lambda turn: f"Answer: A. {other}"]
    keys = {"topology": "handoff:2", "limit": 1, "embedder": "local/Xenova/all-MiniLM-L6-v2"}
    return run(model=agents, **keys).messages.signal_distance[0]


def test_distance_follows_meaning_and_reads_past_the_encoders_window(run):
    cat = "The cat sat on the mat. "
    assert distance(run, cat, cat) == 0
    assert distance(run, cat, "A kitten rests on a rug.") < distance(run, cat, "Bond yields fell.")
    assert distance(run, cat * 100, cat * 100 + "Bond yields fell sharply. " * 200) > 0.1


def test_calls_are_finished_and_stored_before_the_rest_are_begun(run, monkeypatch):
    batches, real = [], Engine.run

    def fail_on_the_third(engine, jobs):
        batches.append(jobs)
        return real(engine, jobs) if len(batches) < 3 else 1 / 0

    monkeypatch.setattr(Engine, "run", fail_on_the_third)
    keys = {"topology": "vote:1", "rounds": 0, "arms": "clean", "order": "reasoning-first"}
    with pytest.raises(StoppedEarly) as stop:
        run(model=MODEL, limit=45, max_tokens=40, **keys)
    assert stop.value.run.calls.calls.sum() > 0


def test_jobs_that_nobody_waits_for_any_more_are_not_run():
    ran = []

    def run(batch):
        ran.extend(job.tokens for job in batch)
        return [Continuation([], {}) for _ in batch]

    async def give_one_up():
        batcher = Batcher(SimpleNamespace(run=run), "model")
        decoding = Decoding((), 1, one_line=False, temperature=0.0)
        dropped, kept = (
            asyncio.create_task(batcher.run(Job(decoding, (word,)), False)) for word in "ab"
        )
        await asyncio.sleep(0)
        dropped.cancel()
        await kept

    asyncio.run(give_one_up())
    assert ran == [("b",)]
