"""The values in one file's records, with an account of the columns that went unused."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .options import as_text

SOUNDS_GOLD = re.compile(r"answer|correct|(?:^|_)(?:gold|truth|expected|solution)(?:_|$)")
UNNAMED = "one with no name"


def flat(record: Any) -> dict[str, Any]:
    """A record with the fields of a nested question beside its own, or a ValueError."""
    if not isinstance(record, dict):
        raise ValueError("expected an object with a question and its options")
    if isinstance(nested := record.get("question"), dict):
        record = {key: value for key, value in record.items() if key != "question"}
        record |= {f"question.{key}": value for key, value in nested.items()}
    return dict(record)


def is_filled(value: Any) -> bool:
    """Whether a cell holds anything. Zero is something."""
    return value not in (None, "")


class Cells:
    """Gives out the values of one record at a time, and remembers which columns were asked for."""

    def __init__(self) -> None:
        self.record: dict[str, Any] = {}
        self.used: set[str] = set()
        self._seen: dict[str, None] = {}

    @property
    def ignored(self) -> list[str]:
        """The columns that no record so far has used, and that the user has not set aside."""
        return [name or UNNAMED for name in self._seen if name not in self.used]

    def meet(self, names: Iterable[str], ignore: Iterable[str]) -> None:
        """Take note of some columns, and of those that the user has set aside."""
        self._seen |= dict.fromkeys(names)
        self.used.update(ignore)

    def value(self, name: str) -> Any:
        """The value in a column, or at a path such as ``meta.topic``."""
        self.used.add(name)
        if name in self.record:
            return self.record[name]
        value: Any = self.record
        for key in name.split("."):
            if not isinstance(value, dict) or key not in value:
                raise ValueError(f"there is no '{name}'")
            value = value[key]
        self.used.add(name.partition(".")[0])
        return value

    def first(self, names: tuple[str, ...]) -> Any:
        """The value of the first of some columns that is filled."""
        for name in names:
            if name not in self.record or is_filled(self.record[name]):
                return self.value(name)
        self.used.update(names[:1])
        return None

    def text(self, names: tuple[str, ...]) -> str:
        """The same as tidy text."""
        return as_text(self.first(names))

    def passages(self, names: tuple[str, ...]) -> list[str]:
        """The text in each of some columns that is filled."""
        return [text for name in names if (text := as_text(_joined(self.value(name))))]

    def question(self, names: tuple[str, ...]) -> str:
        """What is asked, which may be written as chat messages."""
        asked = self.first(names)
        if isinstance(asked, list) and all(isinstance(each, dict) for each in asked):
            asked = _joined([message.get("content") for message in asked])
        if not (text := as_text(asked)):
            raise ValueError(
                "the question's text is missing. Put it in a field named 'question', or name "
                "yours with --columns question=NAME"
            )
        return text


def _joined(text: Any) -> Any:
    is_lines = isinstance(text, list) and all(isinstance(line, str) for line in text)
    return "\n".join(text) if is_lines else text
