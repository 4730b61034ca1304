"""Reading a study from TOML."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from ...base.errors import InputError
from ...base.files import MAX_NESTING, check_depth, check_nesting, read_text, too_deep
from ...base.paths import as_path
from ...scenarios.questions.sets import is_bundled
from ...topologies.families import is_name
from .keys import Study
from .keywords import StudyKeys
from .overrides import override

_STRING_OR_COMMENT = re.compile(
    r'"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{3,5}'
    r"|'''(?:[^']++|'(?!''))*+'{3,5}"
    r'|"(?:[^"\\\n]++|\\.)*+"'
    r"|'[^'\n]*+'"
    r"|#.*"
)
_OF_CODE = ("guard", "name", "signals", "reader", "schedule", "agent_class", "team_class")
_DOTTED_KEY = re.compile(r"[\w-]++(?:[ \t]*+\.[ \t]*+[\w-]++)*+")


def load_study(path: str | Path, **keys: Unpack[StudyKeys]) -> Study:
    """Read a study file. Paths in it count from its folder.

    Args:
        path: A TOML file.
        keys: Keys that override the file's.

    Returns:
        The study.

    Raises:
        InputError: The file cannot be read or used. The message names the line.

    Example:
        >>> _ = Path("study.toml").write_text('topology = "star:4"')
        >>> swaylab.load_study("study.toml", limit=10).topology
        'star:4'
    """
    return override(_read(as_path(path, "The study file"), ()), keys)


def as_study(study: Study | str | Path | None, keys: Mapping[str, Any]) -> Study:
    """A study from a record, a file or nothing, with some keys overridden."""
    if isinstance(study, str | Path):
        study = load_study(study)
    elif not isinstance(study, Study | None):
        raise InputError(
            f"The study must be a Study or the path of a study file, not {type(study).__name__}. "
            "Give a study's keys as keywords."
        )
    return override(study or Study(), keys)


def _read(path: Path, extending: tuple[Path, ...]) -> Study:
    if path.resolve() in extending:
        raise InputError(f"{path} extends itself. Remove one 'extends'.")
    if len(extending) > MAX_NESTING:
        raise too_deep(f"The chain of 'extends' from {extending[0]}")
    text = read_text(path)
    _check_written_depth(text, path)
    try:
        written = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Text goes in straight quotes; write a Windows path with / or in 'single quotes'."
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from error
    check_depth(written, path)  # A table's name, its keys and their brackets add up.
    base = Study()
    if "extends" in written:
        base = _read(path.parent / str(written.pop("extends")), (*extending, path.resolve()))
    try:
        return base.replace(**_anchor(written, "", path.parent))
    except InputError as error:
        raise InputError(f"{path}{_line_of(str(error), text)}: {error}") from None


def _check_written_depth(text: str, path: Path) -> None:
    """Refuse deep brackets and long dotted keys, which would take the parser all memory."""

    def blank(found: re.Match[str]) -> str:
        return "" if found[0].startswith("#") else "text" + "\n" * found[0].count("\n")

    bare = _STRING_OR_COMMENT.sub(blank, text)
    check_nesting(bare, path)
    for key in _DOTTED_KEY.finditer(bare):
        if key[0].count(".") >= MAX_NESTING:
            line = bare.count("\n", 0, key.start()) + 1
            raise too_deep(f"{path}, line {line}: the key")


def _line_of(problem: str, text: str) -> str:
    """Words such as ``, line 3`` for the key that a problem names, if the file has that key."""
    named = re.match(r".*unknown key '(.*?)'|[\w.]*?(\w+):", problem)
    if not named:
        return ""
    key = re.escape(named[1] or named[2])
    found = re.search(rf"^[ \t\[]*{key}\b|\b{key}\s*=", text, re.M)
    if not found:
        return ""
    line = text.count("\n", 0, found.end()) + 1
    return f", line {line}"


def _anchor(value: Any, key: str, folder: Path) -> Any:
    """Make the file's paths independent of the working directory."""
    if key == "columns":
        return value
    if key == "pipeline":
        if isinstance(value, dict) and isinstance(own := value.get("folder", "."), str):
            return value | {"folder": str(folder / Path(own).expanduser())}
        return value
    if isinstance(value, dict):
        return {name: _anchor(item, name, folder) for name, item in value.items()}
    if isinstance(value, list):
        return [_anchor(item, key, folder) for item in value]
    if not isinstance(value, str):
        return value
    if key in ("model", "name", "writer", "checker", "embedder") and value.startswith("local/."):
        return f"local/{(folder / value.removeprefix('local/')).resolve()}"
    is_path = (
        (key in ("questions", "path", "checker_sample") and not is_bundled(value))
        or (key == "topology" and not is_name(value) and "." in value)
        or (key in _OF_CODE and ".py:" in value)
    )
    return str(folder / Path(value).expanduser()) if is_path else value
