"""Reading a study from TOML."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

from ...base.errors import InputError
from ...base.files import check_nesting, read_text
from ...scenarios.questions.sets import BUNDLED
from ...topologies.named import FAMILIES
from .keys import Study
from .overrides import override


def load_study(path: str | Path, **keys: Any) -> Study:
    """Read a study file. Paths in it count from its folder, and `keys` override it."""
    return override(_read(Path(path), ()), keys)


def _read(path: Path, extending: tuple[Path, ...]) -> Study:
    if path.resolve() in extending:
        raise InputError(f"{path} extends itself. Remove one 'extends'.")
    text = read_text(path)
    check_nesting(text, path)
    try:
        written = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Text goes in straight quotes; write a Windows path with / or in 'single quotes'."
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from error
    base = Study()
    if "extends" in written:
        base = _read(path.parent / str(written.pop("extends")), (*extending, path.resolve()))
    try:
        return base.replace(**_anchor(written, "", path.parent))
    except InputError as error:
        unknown = re.match(r".*unknown key '(.*?)'|[\w.]*?(\w+):", str(error))
        key = re.escape(unknown[1] or unknown[2]) if unknown else "(?!)"
        found = re.search(rf"^[ \t\[]*{key}\b|\b{key}\s*=", text, re.M)
        line = f", line {text.count(chr(10), 0, found.end()) + 1}" if found else ""
        raise InputError(f"{path}{line}: {error}") from None


def _anchor(value: Any, key: str, folder: Path) -> Any:
    """Make the file's paths independent of the working directory."""
    if isinstance(value, dict):
        return {name: _anchor(item, name, folder) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchor(item, key, folder) for item in value]
    if not isinstance(value, str):
        return value
    if key in ("model", "name", "writer", "checker", "embedder") and value.startswith("local/."):
        return f"local/{(folder / value.removeprefix('local/')).resolve()}"
    is_path = (
        (key in ("questions", "path") and value != BUNDLED)
        or (key == "topology" and value.partition(":")[0] not in FAMILIES and "." in value)
        or (key in ("guard", "name", "signals", "reader") and ".py:" in value)
    )
    return str(folder / Path(value).expanduser()) if is_path else value
