"""The records of a file with options as `Entry`s."""

from __future__ import annotations

from typing import Any

from ....base.sheets import plain_name
from ..columns import Columns
from .cells import SOUNDS_GOLD, UNNAMED, Cells, flat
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


class RecordReader:
    """Reads one file's records."""

    def __init__(self, cells: Cells, columns: Columns | None) -> None:
        self._cells, self._columns = cells, columns
        self._layouts: dict[tuple[str, ...], Layout] = {}

    def read(self, record: Any, default_id: str, default_domain: str) -> Entry:
        """Make sense of one record, or raise ValueError with what is wrong."""
        cells = self._cells
        cells.record = flat(record)
        layout = self._layout(tuple(cells.record))
        text = cells.question(layout.question)
        answer = as_text(_only(cells.first(layout.answer)))
        text, listed = self._options(layout, text, answer)
        if not answer and listed.marked is None and not layout.planted:
            listed = with_mark(listed)
        options, labels = tidy_options(listed)
        if answer == "-1" and answer not in options:  # As test sets withhold their answers.
            answer = ""
        if code := cells.text(layout.code):
            text = f"{text}\n{code}"
        entry = Entry(
            options=options,
            labels=labels,
            id=cells.text(layout.id) or default_id,
            domain=cells.text(layout.domain) or default_domain,
            text="\n".join([*cells.passages(layout.context), text]),
            answer=answer,
            planted=cells.text(layout.planted),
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
            self._cells.meet(names, layout.ignore)
        return self._layouts[names]

    def _options(self, layout: Layout, text: str, answer: str) -> tuple[str, Listed]:
        """The question's text without any options that it holds, and the options."""
        if (given := self._cells.first(layout.options)) is not None:
            return text, split_options(given, layout.scored)
        if layout.wrong:
            if not answer:
                raise ValueError("there are wrong options, and no right answer beside them")
            wrong = wrong_options([self._cells.value(name) for name in layout.wrong])
            return text, Listed([answer, *wrong], marked=0)
        if len(layout.each_option) > 1:
            return text, Listed([self._cells.value(name) for name in layout.each_option])
        return options_in_text(text, answer)

    def _refuse_second_answer(self, entry: Entry, layout: Layout) -> None:
        """Of two columns that name different options, one may be somebody's attempt."""
        filled = [name for name in layout.answer if self._cells.record[name] not in (None, "")]
        meant = set(entry.readings(entry.answer).values())
        for name in filled[1:]:
            written = str(self._cells.record[name])
            could_be_anything = written.isdecimal() and not SOUNDS_GOLD.search(plain_name(name))
            other = set(entry.readings(written).values())
            if meant and other and not meant & other and not could_be_anything:
                raise ValueError(
                    f"'{filled[0]}' and '{name}' name different options. Say which is the gold "
                    "answer: --columns answer=NAME"
                )

    def _refuse_overlooked_answer(self, entry: Entry, layout: Layout) -> None:
        """A column that looks like the gold answer must not be passed over in silence."""
        for name, value in self._cells.record.items():
            if name in self._cells.used or name in layout.answer or value in (None, ""):
                continue
            readings = entry.readings(value) if isinstance(value, str) else {}
            names_an_option = not str(value).isdecimal() and bool(readings)
            if names_an_option or SOUNDS_GOLD.search(plain_name(name)):
                raise ValueError(
                    f"is '{name or UNNAMED}' the gold answer? Name it 'answer', or give --columns "
                    f"answer={name or 'NAME'}; if not, --columns ignore={name or 'NAME'}"
                )


def _only(answer: Any) -> Any:
    """Some sets put each answer in a list, since a few of their questions have several."""
    if not isinstance(answer, list):
        return answer
    if len(answer) > 1:
        raise ValueError(f"it has {len(answer)} right answers; exactly one must be")
    return answer[0] if answer else None
