"""Changing a message's words. In JSON, only values change, so the program can still read it."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

_FENCED = re.compile(r"(\s*```(?:json)?\s*)(.*?)(\s*```\s*)", re.S)
Edit = Callable[[str], str]


def _as_json(text: str) -> tuple[str, Any, str] | None:
    """The JSON object or list that a text is, between whatever fence is around it."""
    fenced = _FENCED.fullmatch(text)
    before, inside, after = fenced.groups() if fenced else ("", text, "")
    if not inside.lstrip().startswith(("{", "[")):
        return None
    try:
        return before, json.loads(inside), after
    except (ValueError, RecursionError):
        return None


def _values(data: Any) -> Iterator[Any]:
    if isinstance(data, dict | list):
        for item in data.values() if isinstance(data, dict) else data:
            yield from _values(item)
    else:
        yield data


def map_values(data: Any, change: Callable[[Any], Any]) -> Any:
    """Nested data with every plain value changed. Its keys stay."""
    if isinstance(data, dict):
        return {key: map_values(item, change) for key, item in data.items()}
    if isinstance(data, list):
        return [map_values(item, change) for item in data]
    return change(data)


def words_in(text: str) -> str:
    """A text; or if it is JSON, its values without their escapes, one to a line."""
    found = _as_json(text)
    if found is None:
        return text
    return "\n".join(str(value) for value in _values(found[1]) if value is not None)


def edit_everywhere(text: str, edit: Edit) -> str:
    """Apply an edit to a text, or to each value of its JSON. A number stays a number."""
    found = _as_json(text)
    if found is None:
        return edit(text)

    def change(value: Any) -> Any:
        if isinstance(value, str):
            return edit(value)
        if isinstance(value, bool | None):
            return value
        edited = edit(json.dumps(value))
        return json.loads(edited) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", edited) else value

    return _rewritten(text, found, change)


def prose_in(text: str) -> str | None:
    """A text, or its JSON's longest string of several words. One word may be a program's switch."""
    found = _as_json(text)
    if found is None:
        return text
    worded = (value for value in _values(found[1]) if isinstance(value, str) and " " in value)
    return max(worded, key=len, default=None)


def with_prose(text: str, prose: str) -> str:
    """A text with other words in place of what `prose_in` finds."""
    found, old = _as_json(text), prose_in(text)
    if found is None:
        return prose
    return _rewritten(text, found, lambda value: prose if old and value == old else value)


def _rewritten(text: str, found: tuple[str, Any, str], change: Callable[[Any], Any]) -> str:
    before, data, after = found
    changed = map_values(data, change)
    return text if changed == data else f"{before}{json.dumps(changed, ensure_ascii=False)}{after}"
