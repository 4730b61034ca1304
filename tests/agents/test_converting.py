"""Fetching and converting embedded models, tried on one with made-up weights."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import tiny_model
from scipy.special import log_softmax

from swaylab.agents import SetupError
from swaylab.agents.backends.embedded.engine import Decoding, Engine, Job

STUDY = {"model": "local/maker/tiny", "topology": "vote:1", "rounds": 0, "arms": "clean"}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYLAB_CACHE", str(tmp_path / "cache"))


class Hub:
    """Serves the folder `published` as one commit of any model, and notes what was fetched."""

    def __init__(self):
        self.commit, self.fetched = "a" * 40, set()

    def download(self, name, allow_patterns):
        snapshot = Path("snapshots", self.commit).resolve()
        snapshot.mkdir(parents=True, exist_ok=True)
        for pattern in allow_patterns:
            for file in Path("published").glob(pattern):
                shutil.copy(file, snapshot)
                self.fetched.add(file.name)
        return str(snapshot)


@pytest.fixture
def hub(monkeypatch):
    fake = Hub()
    monkeypatch.setattr("huggingface_hub.snapshot_download", fake.download)
    return fake


@pytest.mark.parametrize(
    ("settings", "without_rotary", "precision", "tolerance"),
    [
        ({"architectures": ["LlamaForCausalLM"]}, [], "float32", 1e-3),
        ({"no_rope_layers": [1, 0, 1, 1]}, [1], "float32", 1e-3),
        ({"no_rope_layer_interval": 2}, [1, 3], "float32", 1e-3),
        ({"no_rope_layers": [1, 0, 1, 1]}, [1], "int8", 0.6),
    ],
)
def test_a_converted_model_computes_what_its_family_does(
    settings, without_rotary, precision, tolerance
):
    weights = tiny_model.random_weights()
    engine = Engine(str(tiny_model.save(Path("tiny"), weights, **settings)), precision, 1)
    prefix, tokens = engine.tokens("Be brief.", "Is ice cold?", "It is")
    (result,) = engine.run([Job(Decoding(prefix, 1, one_line=True, temperature=0.0), tokens)])
    exact = tiny_model.next_token(weights, [*prefix, *tokens], without_rotary)
    expected = [exact[tiny_model.TOKENS.index(letter)] for letter in result.letters]
    found = log_softmax(list(result.letters.values()))
    assert found == pytest.approx(log_softmax(expected), abs=tolerance)


def test_a_template_gets_one_date_and_no_thinking():
    template = "{{ strftime_now('%d %B %Y') }} {{ 'off' if enable_thinking is false else 'on' }}"
    folder = tiny_model.save(Path("tiny"), tiny_model.random_weights(), template)
    prefix, tokens = Engine(str(folder), "int8", 1).tokens("", "", "")
    assert "".join(prefix + tokens) == "01 January 2025 off"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"template": "{{ undefined_function() }}"}, "no chat template.*undefined_function"),
        ({"architectures": ["GPT2LMHeadModel"]}, "families: Llama, Mistral, SmolLM3"),
        ({"hidden_act": "gelu"}, "the activation 'gelu'"),
    ],
)
def test_no_weights_are_fetched_for_a_model_that_cannot_run(run, hub, fault, message):
    tiny_model.save(Path("published"), tiny_model.random_weights(), **fault)
    with pytest.raises(SetupError, match=message):
        run(limit=1, **STUDY)
    assert "config.json" in hub.fetched and "model.safetensors" not in hub.fetched


def test_the_manifest_lists_each_hub_revision_that_was_loaded(run, hub):
    tiny_model.save(Path("published"), tiny_model.random_weights())

    def revisions(limit):
        return run(limit=limit, out="run", **STUDY).manifest["revisions"]["local/maker/tiny int8"]

    assert revisions(limit=1) == ["a" * 40]
    hub.commit = "b" * 40
    assert revisions(limit=2) == ["a" * 40]  # The converted copy is still the one in use.
    shutil.rmtree("cache")
    assert revisions(limit=2) == ["a" * 40]  # Every call is stored, so nothing is loaded.
    assert revisions(limit=3) == ["a" * 40, "b" * 40]


def test_a_run_that_recorded_no_revision_resumes_with_no_new_call(run, hub):
    tiny_model.save(Path("published"), tiny_model.random_weights())
    run(limit=1, out="run", **STUDY)
    with closing(sqlite3.connect("run/run.sqlite")) as store, store:
        store.execute("UPDATE meta SET value = json_remove(value, '$.revisions')")
    resumed = run(limit=1, out="run", **STUDY)
    assert resumed.outcome.spent.calls == 0 and resumed.manifest["revisions"] == {}
