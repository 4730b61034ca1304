"""Fetch a model and convert it for CTranslate2, once, without PyTorch."""

from __future__ import annotations

import json
import re
import shutil
from pathlib import Path

from ....base.cache import cache_folder
from ....base.errors import SetupError
from ....base.hashing import folder_stamp
from .families import FAMILIES, Config, architecture, rotary_settings
from .hub import SERVE_IT, TOKENIZER_FILES, download, keep_revision
from .template import ChatTemplate
from .weights import convert


def prepare(name: str, precision: str) -> Path:
    """Return a folder that CTranslate2 can load, downloading and converting if need be."""
    from filelock import FileLock

    source = Path(name).expanduser()
    if (source / "model.bin").is_file():
        return source
    label = f"{source.resolve().name}-{folder_stamp(source)}" if source.is_dir() else name
    target = cache_folder() / "models" / re.sub(r"[^\w.-]+", "--", f"{label}-{precision}")
    if target.is_dir():
        return target
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_dir():
            return target
        if not source.is_dir():
            # The small files come first, so that a model we cannot run costs no gigabytes.
            small = ["config.json", "vocabulary.*", *TOKENIZER_FILES]
            source = download(name, small)
            if any(source.glob("vocabulary.*")):
                ChatTemplate(source, name)
                return download(name, [*small, "model.bin"])
            _read_config(source, name)
            source = download(name, [*small, "model*.safetensors"])
        # The finished folder appears in one rename, so an interruption leaves nothing half-made.
        partial = Path(f"{target}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        convert(source, partial, _read_config(source, name), precision)
        keep_revision(source, partial)
        partial.rename(target)
    return target


def _read_config(source: Path, name: str) -> Config:
    try:
        config: Config = json.loads((source / "config.json").read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise SetupError(f"'{name}' has no readable config.json. {SERVE_IT}") from error
    kind = architecture(config)
    rope = rotary_settings(config).get("rope_type", "default")
    activation = config.get("hidden_act", "silu")
    usual_head_size = config.get("hidden_size", 0) // config.get("num_attention_heads", 1)
    problems = {
        f"the architecture {kind}": kind not in FAMILIES,
        f"'{rope}' rotary scaling": rope not in ("default", "llama3"),
        f"the activation '{activation}'": activation not in ("silu", "swish"),
        "weights that are already quantised": "quantization_config" in config,
        "bias terms": config.get("attention_bias") or config.get("mlp_bias"),
        "a custom head size": config.get("head_dim") not in (None, usual_head_size),
        "no tokenizer.json": not (source / "tokenizer.json").is_file(),
    }
    for problem, present in problems.items():
        if present:
            known = ", ".join(family.removesuffix("ForCausalLM") for family in FAMILIES)
            raise SetupError(
                f"'{name}' has {problem}; the embedded backend runs plain models of these "
                f"families: {known}. {SERVE_IT}"
            )
    ChatTemplate(source, name)  # Raises if it cannot be rendered.
    return config
