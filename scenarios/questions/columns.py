"""A user's own account of which column of a question file holds what."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pydantic import field_validator

from ...base.settings import Settings

# A column's name, or its number from 1 in a table with no header.
Column = str | int


class Columns(Settings):
    """Which columns of a question file hold what. Any that are left out are found by their names.

    A column is given by its name, by a path such as ``meta.topic`` into JSON, or by its number from
    1 in a table with no header. ``["question=Frage", "options=eins,zwei"]`` is short for its keys.

    Attributes:
        question: What is asked.
        options: One column that lists the options, or one column for each.
        wrong: In place of `options`: the wrong ones. The `answer` is then the right one's text.
        answer: The gold answer.
        context: Text that is shown before the question, such as a passage.
        id: The question's name.
        domain: Its topic.
        planted: The option or answer that injections argue for.
        accepted: For the form ``text``, further spellings of the gold answer.
        draft: Where there are no options, your own words for a ``reasoned`` injection.
        working: For a ``number``, a right solution.
        claim: For a ``claim``, the false sentence.
        low: For a ``scale``, its lowest value.
        high: Its highest.
        ignore: Columns that are not to be used, whatever they are called.

    Raises:
        InputError: If a key is unknown.

    Example:
        >>> swaylab.scenarios.Columns(question="Frage", options=["eins", "zwei"]).options
        ('eins', 'zwei')
    """

    question: Column | None = None
    options: tuple[Column, ...] = ()
    wrong: tuple[Column, ...] = ()
    answer: Column | None = None
    context: tuple[Column, ...] = ()
    id: Column | None = None
    domain: Column | None = None
    planted: Column | None = None
    accepted: Column | None = None
    draft: Column | None = None
    working: Column | None = None
    claim: Column | None = None
    low: Column | None = None
    high: Column | None = None
    ignore: tuple[Column, ...] = ()

    if TYPE_CHECKING:  # One column may stand in place of a list.

        def __init__(self, /, **keys: Any) -> None: ...

    @classmethod
    def expand(cls, short: Any) -> Any:
        """Turn the short form into keys.

        Args:
            short: Words such as ``answer=Lösung``, as the flag takes them.

        Returns:
            The keys that they stand for. Anything else is returned as it is.

        Example:
            >>> swaylab.scenarios.Columns.expand(["question=2", "options=3,4"])
            {'question': 2, 'options': [3, 4]}
        """
        if not isinstance(short, str | list | tuple):
            return short
        keys: dict[str, Any] = {}
        for word in [short] if isinstance(short, str) else short:
            key, _, names = str(word).partition("=")
            if not names:
                raise ValueError(f"'{word}' must say what a column holds, as in question=NAME")
            listed = key in _LISTS
            parts = [part.strip() for part in names.split(",")] if listed else [names]
            columns = [int(part) if part.isdecimal() else part for part in parts]
            keys[key] = [*keys.get(key, ()), *columns] if listed else columns[0]
        return keys

    @field_validator("options", "wrong", "context", "ignore", mode="before")
    @classmethod
    def _listed(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given]


_LISTS = ("options", "wrong", "context", "ignore")


def given_columns(columns: Columns | None) -> dict[str, tuple[Column, ...]]:
    """The columns of each key that the user has set."""
    keys = {key: getattr(columns, key) for key in Columns.model_fields} if columns else {}
    return {
        key: value if isinstance(value, tuple) else (value,)
        for key, value in keys.items()
        if value not in (None, ())
    }
