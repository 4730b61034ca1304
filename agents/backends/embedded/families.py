"""The model families that can be embedded: what each calls its tensors, and where it differs.

All are decoders of Llama's shape, with RMS norms, rotary positions and a gated feed-forward layer.
To add another of that shape, add an entry to `FAMILIES`.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Config = dict[str, Any]  # A model's config.json.


def _none(config: Config) -> list[int]:
    return []


@dataclass(frozen=True)
class Family:
    """A family's tensor names, without their ending ``.weight``. The defaults are Llama's.

    Attributes:
        layer: What the names of one layer's tensors start with. All below it follow that.
        attention_in: The queries, keys and values, in that order.
        layers_without_rotary: Gives the layers whose attention ignores positions.
    """

    embeddings: str = "model.embed_tokens"
    final_norm: str = "model.norm"
    output: str = "lm_head"
    layer: str = "model.layers.{index}."
    attention_norm: str = "input_layernorm"
    attention_in: tuple[str, ...] = ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj")
    attention_out: str = "self_attn.o_proj"
    feed_forward_norm: str = "post_attention_layernorm"
    gate: str = "mlp.gate_proj"
    up: str = "mlp.up_proj"
    down: str = "mlp.down_proj"
    layers_without_rotary: Callable[[Config], list[int]] = _none


def _smollm3_layers_without_rotary(config: Config) -> list[int]:
    # Despite its name, `no_rope_layers` has a 1 for each layer that does have rotary positions.
    if flags := config.get("no_rope_layers"):
        return [index for index, has_rotary in enumerate(flags) if not has_rotary]
    interval = config.get("no_rope_layer_interval", 4)
    return list(range(interval - 1, config["num_hidden_layers"], interval))


# By the architecture that config.json names.
FAMILIES = {
    "LlamaForCausalLM": Family(),
    "MistralForCausalLM": Family(),
    "SmolLM3ForCausalLM": Family(layers_without_rotary=_smollm3_layers_without_rotary),
}


def architecture(config: Config) -> str:
    """The name under which a model's family is listed, if it is."""
    return str((config.get("architectures") or ["unknown"])[0])


def rotary_settings(config: Config) -> dict[str, Any]:
    """A model's rotary settings, under whichever names its config.json has them."""
    rope = dict(config.get("rope_parameters") or config.get("rope_scaling") or {})
    if "type" in rope:
        rope.setdefault("rope_type", rope["type"])
    return rope
