"""Whether SmolLM3 picks the same letters embedded in int8 as on transformers in float32.

Each side has a process of its own, and renders the chat with its own code. Ours starts from an
empty cache, so its peak memory includes converting the model.
"""

import json
import os
import sqlite3
import sys
import tempfile
from contextlib import closing
from datetime import date

from harness import child, peak_megabytes, peer

NAME = "HuggingFaceTB/SmolLM3-3B"
QUESTIONS = 20
DATE = "01 January 2025"  # The one that swaylab gives to chat templates.


def ours(folder):
    """Each question's call, with the probabilities that a study stores for its letters."""
    os.environ["SWAYLAB_CACHE"] = f"{folder}/cache"
    import swaylab
    from swaylab.agents.prompts import LEAD

    study = {"topology": "vote:1", "rounds": 0, "arms": "clean", "limit": QUESTIONS}
    out = f"{folder}/run"
    swaylab.run(model=f"local/{NAME}", temperature=0, out=out, report=False, **study)
    query = "SELECT system, prompt, prompt_tokens, reply FROM calls ORDER BY key"
    with closing(sqlite3.connect(f"{out}/run.sqlite")) as store:
        rows = store.execute(query).fetchall()
    return [
        {
            "system": system,
            "prompt": prompt,
            "lead": LEAD,
            "tokens": size,
            "letters": json.loads(reply)["tokens"][1][1],
        }
        for system, prompt, size, reply in rows
    ]


def float32_model():
    """The model in float32, good for one pass. It would take 12 GB if loaded whole.

    Its weights are published in bfloat16, so widening each layer just before its use is exact.
    """
    import torch
    from transformers import AutoModelForCausalLM

    def widen(layer, inputs):
        layer.float()

    def discard(layer, inputs, output):
        assert output.dtype == torch.float32
        layer.to("meta")

    model = AutoModelForCausalLM.from_pretrained(NAME, dtype=torch.bfloat16)
    assert model.model.rotary_emb.inv_freq.dtype == torch.float32
    for part in (model.model.embed_tokens, model.model.norm, model.lm_head):
        part.float()
    for layer in model.model.layers:
        layer.register_forward_pre_hook(widen)
        layer.register_forward_hook(discard)
    return model


def transformers(calls):
    """The length of each call's prompt, and the log-probabilities of its letters."""
    import torch
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(NAME, padding_side="right")

    def render(call):
        chat = [
            {"role": "system", "content": call["system"]},
            {"role": "user", "content": call["prompt"]},
        ]
        text = tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        text = text.replace(f"{date.today():%d %B %Y}", DATE)
        return text + call["lead"]

    texts = [render(call) for call in calls]
    inputs = tokenizer(texts, return_tensors="pt", padding=True, add_special_tokens=False)
    lengths = inputs.attention_mask.sum(dim=1)
    with torch.no_grad():
        logits = float32_model()(**inputs, logits_to_keep=lengths - 1, use_cache=False).logits
    results = []
    for row, call in enumerate(calls):
        logprobs = logits[row, row].log_softmax(-1)  # Each row has a last position of its own.
        letters = {
            letter: logprobs[tokenizer.encode(f" {letter}")[-1]].item()
            for letter in call["letters"]
        }
        results.append({"tokens": lengths[row].item(), "letters": letters})
    return results


def shares(results):
    """A row for each question: its letters' probabilities, scaled to sum to 1."""
    from scipy.special import softmax

    return softmax([list(result["letters"].values()) for result in results], axis=1)


def main():
    python = peer("transformers", "torch==2.13.0", "transformers")
    with tempfile.TemporaryDirectory() as folder:
        calls, memory = child("agreement.py", "ours", json.dumps(folder))
    results, _ = child("agreement.py", "transformers", json.dumps(calls), python=python)
    small, exact = shares(calls), shares(results)
    agree = (small.argmax(axis=1) == exact.argmax(axis=1)).sum()
    distances = abs(small - exact).sum(axis=1) / 2
    alike = sum(one["tokens"] == other["tokens"] for one, other in zip(calls, results, strict=True))
    print(f"  the same letter: {agree} of {len(calls)}; prompts of the same length: {alike}")
    print(f"  total variation: mean {distances.mean():.3f}, largest {distances.max():.3f}")
    print(f"  swaylab's peak memory, with converting: {memory:.0f} MB")


if __name__ == "__main__":
    side = {"ours": ours, "transformers": transformers}[sys.argv[1]]
    print(json.dumps([side(json.loads(sys.argv[2])), peak_megabytes()]))
