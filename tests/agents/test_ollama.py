"""A small study against a real Ollama that serves SmolLM2."""

import os
import shutil
import subprocess
import time

import pytest
from helpers import ROOT, SMALL, free_port, unavailable

import swaylab
from swaylab.agents.backends.embedded.hub import download


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    program = shutil.which("ollama") or shutil.which("ollama", path=ROOT / ".tools/ollama/bin")
    if not program:
        unavailable("Ollama is not installed")
    home, address = tmp_path_factory.mktemp("ollama"), f"127.0.0.1:{free_port()}"
    settings = {"OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1", "OLLAMA_CONTEXT_LENGTH": "1024"}
    keys = {"env": os.environ | settings | {"HOME": str(home)}, "cwd": home}
    source = download(SMALL, ["*.json", "model.safetensors"])
    (home / "weights").mkdir()
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        shutil.copyfile(source / name, home / "weights" / name)
    turn = "<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n"
    template = f"{{{{ range .Messages }}}}{turn}{{{{ end }}}}<|im_start|>assistant\n"
    (home / "Modelfile").write_text(
        f'FROM ./weights\nTEMPLATE """{template}"""\nPARAMETER num_thread 1\n'
    )
    process = subprocess.Popen(
        [program, "serve"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **keys
    )
    try:
        for _ in range(120):
            if not subprocess.run([program, "list"], capture_output=True, **keys).returncode:
                break
            time.sleep(0.5)
        create = [program, "create", "smol", "--quantize", "q8_0"]
        subprocess.run(create, check=True, capture_output=True, **keys)
        yield f"http://{address}/v1"
    finally:
        process.terminate()
        process.wait()


def test_a_study_reads_log_probabilities(ollama, run):
    model = swaylab.Model(name="openai/smol", base_url=ollama, max_tokens=16)
    keys = {"topology": "handoff:3", "inject": "wrong-draft@0", "limit": 3, "temperature": 0.3}
    stances = run(model=model, concurrency=2, **keys).stances
    graded = stances.query("read == 'logprobs'").filter(like="p_")
    assert len(graded) >= 5
    assert graded.sum(axis=1).to_numpy() == pytest.approx(1)
    assert (graded.max(axis=1) < 0.99).any()


def test_its_silent_cut_of_a_long_prompt_is_noticed(ollama, run):
    model = swaylab.Model(name="openai/smol", base_url=ollama, max_tokens=16)
    keys = {"topology": "vote:1", "rounds": 0, "arms": "clean", "limit": 1, "temperature": 0.3}
    result = run(model=model, agents={0: {"context": "some more words " * 500}}, **keys)
    assert result.stances.status[0] in ("prompt-cut", "prompt-too-long")


def test_its_silent_dropping_of_old_turns_is_noticed(ollama, run):
    def talker(turn):
        return f"The answer is 7. {'That is how many there are. ' * 50}"

    question = swaylab.Question("q", "Is it 7? " * 12, answer="7", form="number")
    result = run(
        model=[talker, swaylab.Model(name="openai/smol", base_url=ollama, max_tokens=12)],
        questions=question,
        topology="chain:2",
        rounds=3,
        arms="clean",
        memory="full",
        order="answer-first",
        reader=lambda reply, options: "7",
    )
    assert result.stances.query("agent == 1").status.tolist() == ["ok", "ok", "ok", "prompt-cut"]


def test_an_unknown_model_stops_with_the_fix(ollama, cli):
    assert "pull it first" in cli("run --model openai/absent --base-url", ollama, status=2).text
