"""Finding, fetching and recognising model files."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from ....base.errors import SetupError

SERVE_IT = (
    "Serve it with Ollama, vLLM or llama.cpp and use --model openai/NAME --base-url URL instead."
)
TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_REVISION_FILE = "revision.txt"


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


def revision_of(folder: Path) -> str:
    """The hub commit that a folder's model came from, or nothing if that is not known."""
    if (folder / _REVISION_FILE).is_file():
        return (folder / _REVISION_FILE).read_text("utf-8").strip()
    # The hub client names each download's folder after its commit.
    if folder.parent.name == "snapshots" and re.fullmatch(r"[0-9a-f]{40}", folder.name):
        return folder.name
    return ""


def keep_revision(source: Path, converted: Path) -> None:
    """Record with a converted model which commit it was made from."""
    if revision := revision_of(source):
        (converted / _REVISION_FILE).write_text(f"{revision}\n", "utf-8")


def load_tokenizer(folder: Path) -> Any:
    """Load a folder's tokenizer with no padding or cutting, on tokenizers 0.2x or 1.x."""
    from tokenizers import Tokenizer

    settings = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    tokenizer = Tokenizer.from_str(json.dumps(settings | {"padding": None, "truncation": None}))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
