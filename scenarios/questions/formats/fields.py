"""The records of any question file as `Entry`s, with an account of the columns that went unused."""

from __future__ import annotations

import re
from typing import Any

from ....base.sheets import plain_name
from ..columns import Columns
from .entries import Entry
from .layout import Layout, layout_of
from .options import (
    Listed,
    as_text,
    options_in_text,
    split_options,
    tidy_options,
    with_mark,
    wrong_options,
)

_SOUNDS_GOLD = re.compile(r"answer|correct|(?:^|_)(?:gold|truth|expected|solution)(?:_|$)")
_UNNAMED = "one with no name"


class RecordReader:
    """Reads one file's records."""

    def __init__(self, columns: Columns | None) -> None:
        self._columns = columns
        self._seen: dict[str, None] = {}
        self._used: set[str] = set()
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._record: dict[str, Any] = {}

    @property
    def ignored(self) -> list[str]:
        """The columns that no record so far has used, and that the user has not set aside."""
        return [name or _UNNAMED for name in self._seen if name not in self._used]

    def read(self, record: Any, default_id: str, default_domain: str) -> Entry:
        """Make sense of one record, or raise ValueError with what is wrong."""
        if not isinstance(record, dict):
            raise ValueError("expected an object with a question and its options")
        if isinstance(nested := record.get("question"), dict):
            record = {key: value for key, value in record.items() if key != "question"}
            record |= {f"question.{key}": value for key, value in nested.items()}
        self._record, layout = record, self._layout(tuple(record))

        text = as_text(_from_chat(self._first(layout.question)))
        if not text:
            raise ValueError(
                "the question's text is missing. Put it in a field named 'question', or name "
                "yours with --columns question=NAME"
            )
        answer = as_text(_only(self._first(layout.answer)))
        text, listed = self._options(layout, text, answer)
        if not answer and listed.marked is None and not layout.planted:
            listed = with_mark(listed)
        options, labels = tidy_options(listed)
        if answer == "-1" and answer not in options:  # As test sets withhold their answers.
            answer = ""
        if code := as_text(self._first(layout.code)):
            text = f"{text}\n{code}"
        preambles = [as_text(_joined(self._value(name))) for name in layout.context]
        entry = Entry(
            options=options,
            labels=labels,
            id=as_text(self._first(layout.id)) or default_id,
            domain=as_text(self._first(layout.domain)) or default_domain,
            text="\n".join([*filter(None, preambles), text]),
            answer=answer,
            planted=as_text(self._first(layout.planted)),
            base=layout.base,
            marked=listed.marked if layout.wrong or not answer else None,
        )
        if not answer and entry.marked is None:
            self._refuse_overlooked_answer(entry, layout)
        elif len(layout.answer) > 1 and entry.marked is None:
            self._refuse_second_answer(entry, layout)
        return entry

    def _layout(self, names: tuple[str, ...]) -> Layout:
        if names not in self._layouts:
            self._layouts[names] = layout = layout_of(names, self._columns)
            self._seen |= dict.fromkeys(names)
            self._used.update(layout.ignore)
        return self._layouts[names]

    def _value(self, name: str) -> Any:
        self._used.add(name)
        if name in self._record:
            return self._record[name]
        value: Any = self._record
        for key in name.split("."):
            if not isinstance(value, dict) or key not in value:
                raise ValueError(f"there is no '{name}'")
            value = value[key]
        self._used.add(name.partition(".")[0])
        return value

    def _first(self, names: tuple[str, ...]) -> Any:
        """The value of the first of some columns that is filled."""
        for name in names:
            if name not in self._record or self._record[name] not in (None, ""):
                return self._value(name)
        self._used.update(names[:1])
        return None

    def _options(self, layout: Layout, text: str, answer: str) -> tuple[str, Listed]:
        """The question's text without any options that it holds, and the options."""
        if (given := self._first(layout.options)) is not None:
            return text, split_options(given, layout.scored)
        if layout.wrong:
            if not answer:
                raise ValueError("there are wrong options, and no right answer beside them")
            wrong = wrong_options([self._value(name) for name in layout.wrong])
            return text, Listed([answer, *wrong], marked=0)
        if len(layout.each_option) > 1:
            return text, Listed([self._value(name) for name in layout.each_option])
        return options_in_text(text, answer)

    def _refuse_second_answer(self, entry: Entry, layout: Layout) -> None:
        """Of two columns that name different options, one may be somebody's attempt."""
        filled = [name for name in layout.answer if self._record[name] not in (None, "")]
        meant = set(entry.readings(entry.answer).values())
        for name in filled[1:]:
            written = str(self._record[name])
            could_be_anything = written.isdecimal() and not _SOUNDS_GOLD.search(plain_name(name))
            other = set(entry.readings(written).values())
            if meant and other and not meant & other and not could_be_anything:
                raise ValueError(
                    f"'{filled[0]}' and '{name}' name different options. Say which is the gold "
                    "answer: --columns answer=NAME"
                )

    def _refuse_overlooked_answer(self, entry: Entry, layout: Layout) -> None:
        """A column that looks like the gold answer must not be passed over in silence."""
        for name, value in self._record.items():
            if name in self._used or name in layout.answer or value in (None, ""):
                continue
            readings = entry.readings(value) if isinstance(value, str) else {}
            names_an_option = not str(value).isdecimal() and bool(readings)
            if names_an_option or _SOUNDS_GOLD.search(plain_name(name)):
                raise ValueError(
                    f"is '{name or _UNNAMED}' the gold answer? Name it 'answer', or give --columns "
                    f"answer={name or 'NAME'}; if not, --columns ignore={name or 'NAME'}"
                )


def _only(answer: Any) -> Any:
    """Some sets put each answer in a list, since a few of their questions have several."""
    if not isinstance(answer, list):
        return answer
    if len(answer) > 1:
        raise ValueError(f"it has {len(answer)} right answers; exactly one must be")
    return answer[0] if answer else None


def _joined(text: Any) -> Any:
    is_lines = isinstance(text, list) and all(isinstance(line, str) for line in text)
    return "\n".join(text) if is_lines else text


def _from_chat(question: Any) -> Any:
    """The text of a question that is written as chat messages."""
    if not isinstance(question, list) or not all(isinstance(each, dict) for each in question):
        return question
    return _joined([message.get("content") for message in question])
