"""A language model with made-up weights and one token for each character, saved as on the hub."""

import json
from itertools import pairwise
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

WIDTH, HEADS, SHARED_HEADS, LAYERS = 64, 4, 2, 4
HEAD = WIDTH // HEADS
END = "<end>"
TOKENS = [END, *map(chr, range(32, 127)), "\n"]
TEMPLATE = "{% for message in messages %}{{ message.content }}<end>{% endfor %}>"
Weights = dict[str, np.ndarray]


def random_weights() -> Weights:
    """Weights under Llama's names, with the output tied to the embeddings."""
    rng = np.random.default_rng(0)
    shapes = {
        "self_attn.q_proj": (WIDTH, WIDTH),
        "self_attn.k_proj": (SHARED_HEADS * HEAD, WIDTH),
        "self_attn.v_proj": (SHARED_HEADS * HEAD, WIDTH),
        "self_attn.o_proj": (WIDTH, WIDTH),
        "mlp.gate_proj": (2 * WIDTH, WIDTH),
        "mlp.up_proj": (2 * WIDTH, WIDTH),
        "mlp.down_proj": (WIDTH, 2 * WIDTH),
    }
    weights = {
        "model.embed_tokens": rng.normal(0, 0.2, (len(TOKENS), WIDTH)),
        "model.norm": rng.uniform(0.5, 1.5, WIDTH),
    }
    for layer in range(LAYERS):
        for name, shape in shapes.items():
            weights[f"model.layers.{layer}.{name}"] = rng.normal(0, 0.15, shape)
        for name in ("input_layernorm", "post_attention_layernorm"):
            weights[f"model.layers.{layer}.{name}"] = rng.uniform(0.5, 1.5, WIDTH)
    return weights


def reciting(text: str) -> Weights:
    """Weights that write a text in which no character repeats, and then end their turn."""
    weights = random_weights()
    for name, matrix in weights.items():
        if name.endswith(("o_proj", "down_proj")):
            matrix[:] = 0  # Each token then depends only on the one before it.
    embeddings = weights["model.embed_tokens"]
    weights["lm_head"] = np.zeros_like(embeddings)
    for before, after in pairwise([TEMPLATE[-1], *text, END]):
        weights["lm_head"][TOKENS.index(after)] = 10 * embeddings[TOKENS.index(before)]
    return weights


def save(folder: Path, weights: Weights, template: str = TEMPLATE, **settings: object) -> Path:
    """Write a model's files. The `settings` go into its config.json."""
    config = {
        "architectures": ["SmolLM3ForCausalLM"],
        "hidden_size": WIDTH,
        "num_attention_heads": HEADS,
        "num_key_value_heads": SHARED_HEADS,
        "num_hidden_layers": LAYERS,
        "rms_norm_eps": 1e-6,
        "rope_theta": 10_000,
        "vocab_size": len(TOKENS),
        "eos_token_id": TOKENS.index(END),
        "max_position_embeddings": 4096,
    }
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [{"id": TOKENS.index(END), "content": END, "special": True} | flags],
        "normalizer": None,
        "pre_tokenizer": None,
        "post_processor": None,
        "decoder": {"type": "Fuse"},
        "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(TOKENS)}, "merges": []},
    }
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config | settings))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "chat_template.jinja").write_text(template)
    tensors = {f"{name}.weight": each.astype(np.float32) for name, each in weights.items()}
    save_file(tensors, folder / "model.safetensors")
    return folder


def next_token(weights: Weights, tokens: list[str], without_rotary: list[int]) -> np.ndarray:
    """The log-probabilities of the next token, worked out in plain NumPy."""
    embeddings = weights["model.embed_tokens"]
    state = embeddings[[TOKENS.index(token) for token in tokens]]
    for index in range(LAYERS):
        at = f"model.layers.{index}."
        layer = {name.removeprefix(at): each for name, each in weights.items()}
        normed = _norm(state, layer["input_layernorm"])
        state = state + _attend(normed, layer, rotary=index not in without_rotary)
        normed = _norm(state, layer["post_attention_layernorm"])
        gate, up = normed @ layer["mlp.gate_proj"].T, normed @ layer["mlp.up_proj"].T
        state = state + (gate / (1 + np.exp(-gate)) * up) @ layer["mlp.down_proj"].T
    logits = embeddings @ _norm(state, weights["model.norm"])[-1]
    return logits - np.logaddexp.reduce(logits)


def _norm(state: np.ndarray, gain: np.ndarray) -> np.ndarray:
    return gain * state / np.sqrt((state**2).mean(axis=-1, keepdims=True) + 1e-6)


def _attend(state: np.ndarray, layer: Weights, rotary: bool) -> np.ndarray:
    length = len(state)
    queries, keys, values = (
        (state @ layer[f"self_attn.{part}_proj"].T).reshape(length, -1, HEAD).swapaxes(0, 1)
        for part in "qkv"
    )
    if rotary:
        queries, keys = _rotate(queries), _rotate(keys)
    keys, values = (each.repeat(HEADS // SHARED_HEADS, axis=0) for each in (keys, values))
    scores = np.tril(np.exp(queries @ keys.swapaxes(1, 2) / np.sqrt(HEAD)))
    mixed = scores / scores.sum(axis=-1, keepdims=True) @ values
    return mixed.swapaxes(0, 1).reshape(length, WIDTH) @ layer["self_attn.o_proj"].T


def _rotate(heads: np.ndarray) -> np.ndarray:
    angles = np.outer(np.arange(heads.shape[1]), 10_000 ** (-np.arange(0, HEAD, 2) / HEAD))
    cos, sin = np.cos(angles), np.sin(angles)
    first, second = np.split(heads, 2, axis=-1)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
