"""Finding, fetching and recognising model files."""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ..errors import SetupError


def cache_folder() -> Path:
    """Where converted models live: $SWAYLAB_CACHE, or swaylab/ in the user's cache."""
    if chosen := os.environ.get("SWAYLAB_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "swaylab"


def download(name: str, patterns: list[str]) -> Path:
    """Fetch the matching files of a hub model. An interrupted download is never used."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # The hub client raises many unrelated types.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise SetupError(
            f"'{name}' is no folder and could not be downloaded from huggingface.co ({reason}). "
            "Check the name and the connection; a gated model needs HF_TOKEN."
        ) from error


def load_tokenizer(folder: Path) -> Any:
    """Load a folder's tokenizer with no padding or cutting, on tokenizers 0.2x or 1.x."""
    from tokenizers import Tokenizer

    settings = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    tokenizer = Tokenizer.from_str(json.dumps(settings | {"padding": None, "truncation": None}))
    return getattr(tokenizer, "compile", lambda: tokenizer)()


def folder_stamp(folder: Path) -> str:
    """Tell one set of weights in a folder from another, without reading all of them."""
    digest = hashlib.sha256()
    for file in sorted([*folder.glob("*.safetensors"), *folder.glob("model.bin")]):
        size = file.stat().st_size
        digest.update(f"{file.name}{size}".encode())
        with file.open("rb") as stream:
            for part in range(64):
                stream.seek(size * part // 64)
                digest.update(stream.read(4096))
    return digest.hexdigest()[:12]
