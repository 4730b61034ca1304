"""The demo's calls on the embedded backend, against untuned CTranslate2 and plain transformers.

The two rivals take one request at a time, so their time is the sum over requests. It is measured on
evenly spaced requests, each made to write as many tokens as ours did, and scaled by tokens.
"""

import json
import os
import shutil
import sqlite3
import sys
import time

from harness import HERE, child, peak_megabytes, peer, timed

NAME = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
LEAD = "The correct answer is"


def ours(out):
    """The demo, less its probes, from an empty cache: converting, running, and running again."""
    from swaylab.agents.backends.embedded.convert import prepare
    from swaylab.cli import main

    def demo():
        study = "--topology chain:3 --inject wrong-draft@0:reasoned --limit 12"
        assert main(["run", *study.split(), "--out", out]) == 0

    return [timed(lambda: prepare(NAME, "int8")), timed(demo), timed(demo)]


def untuned(calls):
    import ctranslate2

    from swaylab.agents.backends.embedded.convert import prepare
    from swaylab.agents.backends.embedded.engine import Engine

    engine = Engine(NAME, "int8", 0)  # Only for its chat template.
    generator = ctranslate2.Generator(str(prepare(NAME, "int8")), compute_type="int8")
    start = time.perf_counter()
    for system, prompt, _, written in calls:
        tokens = [token for part in engine.tokens(system, prompt, LEAD) for token in part]
        keys = {"include_prompt_in_result": False, "return_logits_vocab": True}
        generator.generate_batch([tokens], max_length=written, min_length=written, **keys)
    return time.perf_counter() - start


def transformers(calls):
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.float32)
    start = time.perf_counter()
    for system, prompt, _, written in calls:
        chat = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
        text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
        inputs = tokenizer(text + LEAD, return_tensors="pt")
        model.generate(**inputs, max_new_tokens=written, min_new_tokens=written, do_sample=False)
    return time.perf_counter() - start


def main():
    python = peer("transformers", "torch==2.13.0", "transformers")
    folder = HERE.parent / "build" / "demo"
    shutil.rmtree(folder, ignore_errors=True)
    os.environ["SWAYLAB_CACHE"] = str(folder / "cache")
    (converting, seconds, again), memory = child("embedded.py", "ours", json.dumps(f"{folder}/run"))
    query = "SELECT system, prompt, prompt_tokens, reply_tokens FROM calls ORDER BY key"
    calls = sqlite3.connect(folder / "run/run.sqlite").execute(query).fetchall()
    print(f"  converting: {converting:.0f} s; a second run: {again:.0f} s; peak {memory:.0f} MB")
    print(f"  swaylab: {len(calls)} calls in {seconds:.0f} s, with loading and the report")
    for name, count, keys in (("untuned", 12, {}), ("transformers", 6, {"python": python})):
        some = calls[:: len(calls) // count][:count]
        scale = sum(sum(call[2:]) for call in calls) / sum(sum(call[2:]) for call in some)
        theirs = child("embedded.py", name, json.dumps(some), **keys)[0] * scale
        print(
            f"  {name}: {theirs:.0f} s, from {count} calls; swaylab is {theirs / seconds:.1f} "
            "times as fast"
        )


if __name__ == "__main__":
    print(json.dumps([globals()[sys.argv[1]](json.loads(sys.argv[2])), peak_megabytes()]))
