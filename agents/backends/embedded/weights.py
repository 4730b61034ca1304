"""Rewriting a model's weights for CTranslate2, one matrix at a time."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ....base.errors import SetupError
from .families import FAMILIES, Config, Family, architecture, rotary_settings
from .hub import SERVE_IT, TOKENIZER_FILES, load_tokenizer
from .quantising import Matrix, quantise, rotation

_NO_ROTARY = np.int32(-1)  # As a layer's `rotary_dim`, where 0 stands for the whole head.


def _tensors(source: Path, family: Family) -> Callable[[str], Matrix]:
    """Index the safetensors files; the result reads one tensor from disk as float32."""
    import ml_dtypes  # noqa: F401  (Importing it teaches NumPy bfloat16.)
    from safetensors import safe_open

    files: dict[str, Path] = {}
    for file in sorted(source.glob("*.safetensors")):
        with safe_open(file, "numpy") as tensors:
            files |= dict.fromkeys(tensors.keys(), file)

    def read(name: str) -> Matrix:
        key = f"{name}.weight"
        if name == family.output and key not in files:  # The model ties it to its embeddings.
            key = f"{family.embeddings}.weight"
        if key not in files:
            raise SetupError(f"{source} has no tensor {key} in a .safetensors file. {SERVE_IT}")
        # An open file is mapped into memory, and would keep every tensor read from it there.
        with safe_open(files[key], "numpy") as tensors:
            stored = tensors.get_tensor(key)
        return np.asarray(stored, np.float32)

    return read


def _empty_spec(config: Config, family: Family) -> Any:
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
    for index in family.layers_without_rotary(config):
        spec.decoder.layer[index].self_attention.rotary_dim = _NO_ROTARY
    spec.decoder.scale_embeddings = False
    spec.config.layer_norm_epsilon = config["rms_norm_eps"]
    return spec


def convert(source: Path, target: Path, config: Config, precision: str) -> None:
    """Write the model in `source`, whose config.json is `config`, into the folder `target`."""
    family = FAMILIES[architecture(config)]
    spec = _empty_spec(config, family)
    _fill_weights(spec.decoder, _tensors(source, family), family, config["hidden_size"], precision)
    _fill_vocabulary(spec, source, config)
    spec.validate()
    spec.save(str(target))
    for file in TOKENIZER_FILES:
        if (source / file).is_file():
            shutil.copyfile(source / file, target / file)


def _fill_weights(
    decoder: Any, read: Callable[[str], Matrix], family: Family, width: int, precision: str
) -> None:
    from rich.console import Console
    from rich.progress import track

    turn = rotation(width) if precision == "int8" else lambda matrix: matrix

    def fill(part: Any, matrix: Matrix) -> None:
        # Quantising each matrix as it is read keeps the peak near the size of the result.
        matrix = np.ascontiguousarray(matrix)
        if precision == "int8":
            part.weight, part.weight_scale = quantise(matrix)
        else:
            part.weight = matrix

    def reading(norm: str, *names: str) -> Matrix:
        """Matrices that read from the residual stream, stacked."""
        matrix = np.concatenate([read(name) for name in names])
        matrix *= read(norm)  # The norm's gain moves here, as it would not rotate.
        return turn(matrix)

    def writing(name: str) -> Matrix:
        """A matrix that writes to the residual stream."""
        return turn(read(name).T).T

    fill(decoder.embeddings, turn(read(family.embeddings)))
    fill(decoder.projection, reading(family.final_norm, family.output))
    decoder.layer_norm.gamma = np.ones(width, np.float32)
    layers = list(enumerate(decoder.layer))
    for index, layer in track(layers, "Converting the model, once", console=Console(stderr=True)):
        at, attention, ffn = family.layer.format(index=index), layer.self_attention, layer.ffn
        first, second = at + family.attention_norm, at + family.feed_forward_norm
        attention.layer_norm.gamma = ffn.layer_norm.gamma = np.ones(width, np.float32)
        fill(attention.linear[0], reading(first, *(at + name for name in family.attention_in)))
        fill(attention.linear[1], writing(at + family.attention_out))
        fill(ffn.linear_0, reading(second, at + family.gate))
        fill(ffn.linear_0_noact, reading(second, at + family.up))
        fill(ffn.linear_1, writing(at + family.down))


def _fill_vocabulary(spec: Any, source: Path, config: Config) -> None:
    tokenizer = load_tokenizer(source)
    tokens = [tokenizer.id_to_token(i) or f"<unused{i}>" for i in range(config["vocab_size"])]
    spec.register_vocabulary(tokens)
    ends = np.atleast_1d(config["eos_token_id"]).tolist()
    spec.config.bos_token = tokens[config.get("bos_token_id") or 0]
    spec.config.eos_token = spec.config.unk_token = tokens[ends[0]]
    spec.config.add_attribute("end_tokens", [tokens[end] for end in ends])
    spec.config.add_attribute("context_length", config.get("max_position_embeddings"))
