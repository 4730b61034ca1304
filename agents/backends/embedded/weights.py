"""Rewriting a Llama-family model's weights for CTranslate2, one matrix at a time."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....base.errors import SetupError
from .hub import SERVE_IT, TOKENIZER_FILES, load_tokenizer

# x86 processors without VNNI add pairs of 8-bit products in 16 bits. With weights up to 127 the
# sums overflow and SmolLM2-1.7B writes gibberish; 2 * 255 * 64 fits on every processor.
_WEIGHT_RANGE = 64


def rotary_settings(config: dict[str, Any]) -> dict[str, Any]:
    """A model's rotary settings, under whichever names its config.json has them."""
    rope = dict(config.get("rope_parameters") or config.get("rope_scaling") or {})
    if "type" in rope:
        rope.setdefault("rope_type", rope["type"])
    return rope


def _tensors(source: Path) -> Callable[[str], NDArray[np.float32]]:
    """Index the safetensors files; the result reads one tensor from disk as float32."""
    import ml_dtypes  # noqa: F401  (Importing it teaches NumPy bfloat16.)
    from safetensors import safe_open

    files: dict[str, Path] = {}
    for file in sorted(source.glob("*.safetensors")):
        with safe_open(file, "numpy") as tensors:
            files |= dict.fromkeys(tensors.keys(), file)

    def read(key: str) -> NDArray[np.float32]:
        if key == "lm_head.weight" and key not in files:
            key = "model.embed_tokens.weight"
        if key not in files:
            raise SetupError(f"{source} has no tensor {key} in a .safetensors file. {SERVE_IT}")
        # An open file is mapped into memory, and would keep every tensor read from it there.
        with safe_open(files[key], "numpy") as tensors:
            stored = tensors.get_tensor(key)
        return np.asarray(stored, np.float32)

    return read


def _empty_spec(config: dict[str, Any]) -> Any:
    from ctranslate2 import specs

    rope, heads = rotary_settings(config), config["num_attention_heads"]
    shared_heads = config.get("num_key_value_heads") or heads
    scaling = {}
    if rope.get("rope_type") == "llama3":
        scaling = {
            "rotary_scaling_type": specs.RotaryScalingType.Llama3,
            "rotary_scaling_factor": rope["factor"],
            "original_max_position_embeddings": rope["original_max_position_embeddings"],
        }
    spec = specs.TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        activation=specs.Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=rope.get("rope_theta", config.get("rope_theta", 10_000)),
        num_heads_kv=None if shared_heads == heads else shared_heads,
        **scaling,
    )
    if scaling:
        for layer in spec.decoder.layer:
            layer.self_attention.rotary_low_freq_factor = float(rope["low_freq_factor"])
            layer.self_attention.rotary_high_freq_factor = float(rope["high_freq_factor"])
    spec.decoder.scale_embeddings = False
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    return spec


def _rotation(width: int) -> Callable[[NDArray[np.float32]], NDArray[np.float32]]:
    """A fixed rotation of the residual stream, applied to each row of a matrix.

    It leaves the exact model unchanged, and spreads the few huge channels that would otherwise
    use up the 8-bit range (Ashkboos et al., arXiv:2404.00456). Two small factors keep it cheap.
    """
    side = max(size for size in range(1, int(width**0.5) + 1) if width % size == 0)
    rng = np.random.RandomState(0)
    left, right = (
        np.linalg.qr(rng.normal(size=(size, size)))[0].astype(np.float32)
        for size in (side, width // side)
    )

    def turn(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
        blocks = (matrix.reshape(-1, len(right)) @ right).reshape(-1, side, len(right))
        return np.asarray(left @ blocks).reshape(matrix.shape)

    return turn


def convert(source: Path, target: Path, config: dict[str, Any], precision: str) -> None:
    """Write the model in `source`, whose config.json is `config`, into the folder `target`."""
    from rich.console import Console
    from rich.progress import track

    read, spec = _tensors(source), _empty_spec(config)

    width = config["hidden_size"]
    turn = _rotation(width) if precision == "int8" else lambda matrix: matrix

    def fill(part: Any, matrix: NDArray[np.float32]) -> None:
        # Quantising each matrix as it is read keeps the peak near the size of the result.
        matrix = np.ascontiguousarray(matrix)
        if precision == "int8":
            largest = np.maximum(np.abs(matrix).max(axis=1), np.float32(1e-8))
            part.weight_scale = _WEIGHT_RANGE / largest
            matrix *= part.weight_scale[:, None]
            part.weight = np.rint(matrix, out=matrix).astype(np.int8)
        else:
            part.weight = matrix

    def reading(norm: str, *keys: str) -> NDArray[np.float32]:
        """Matrices that read from the residual stream, stacked."""
        matrix = np.concatenate([read(f"{key}.weight") for key in keys])
        matrix *= read(f"{norm}.weight")  # The norm's gain moves here, as it would not rotate.
        return turn(matrix)

    def writing(key: str) -> NDArray[np.float32]:
        """A matrix that writes to the residual stream."""
        return turn(read(f"{key}.weight").T).T

    decoder = spec.decoder
    fill(decoder.embeddings, turn(read("model.embed_tokens.weight")))
    fill(decoder.projection, reading("model.norm", "lm_head"))
    decoder.layer_norm.gamma = np.ones(width, np.float32)
    layers = list(enumerate(decoder.layer))
    for index, layer in track(layers, "Converting the model, once", console=Console(stderr=True)):
        at, attention, ffn = f"model.layers.{index}", layer.self_attention, layer.ffn
        first, second = f"{at}.input_layernorm", f"{at}.post_attention_layernorm"
        attention.layer_norm.gamma = ffn.layer_norm.gamma = np.ones(width, np.float32)
        fill(attention.linear[0], reading(first, *(f"{at}.self_attn.{p}_proj" for p in "qkv")))
        fill(attention.linear[1], writing(f"{at}.self_attn.o_proj"))
        fill(ffn.linear_0, reading(second, f"{at}.mlp.gate_proj"))
        fill(ffn.linear_0_noact, reading(second, f"{at}.mlp.up_proj"))
        fill(ffn.linear_1, writing(f"{at}.mlp.down_proj"))

    tokenizer = load_tokenizer(source)
    tokens = [tokenizer.id_to_token(i) or f"<unused{i}>" for i in range(config["vocab_size"])]
    spec.register_vocabulary(tokens)
    ends = np.atleast_1d(config["eos_token_id"]).tolist()
    spec.config.bos_token = tokens[config.get("bos_token_id") or 0]
    spec.config.eos_token = spec.config.unk_token = tokens[ends[0]]
    spec.config.add_attribute("end_tokens", [tokens[end] for end in ends])
    spec.config.add_attribute("context_length", config.get("max_position_embeddings"))
    spec.validate()
    spec.save(str(target))
    for file in TOKENIZER_FILES:
        if (source / file).is_file():
            shutil.copyfile(source / file, target / file)
