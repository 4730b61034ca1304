"""The records of a file without options as questions of one form."""

from __future__ import annotations

import re
from typing import Any

from ....agents.forms import checked
from ....agents.forms.claim import Claim
from ....agents.forms.number import Number
from ....agents.forms.scale import Scale
from ....agents.forms.text import Text
from ....agents.reading.numbers import parse_number
from ....agents.reading.numerals import numerals_in, tidy
from ....agents.reading.phrases import plain
from ....agents.records import Question
from ....base.sheets import plain_name
from ..columns import Columns
from .cells import SOUNDS_GOLD, Cells, flat, is_filled
from .layout import WrittenLayout, written_layout_of
from .options import as_text, unpack

# GSM8K ends each worked solution with a line such as "#### 18".
_RESULT = re.compile(r"####(?P<number>[^#\n]*)\Z")
_FORMULA_ERROR = re.compile(r"#(?:N/A|(?:DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!|NAME\?)")
_EITHER_MARK = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
# The keys under which TriviaQA and SQuAD hold an answer's spellings.
_SPELLING_KEYS = ("value", "text", "aliases")


def result_of(working: str) -> str | None:
    """What stands after the ``####`` that ends a worked solution, if one does."""
    found = _RESULT.search(working)
    return found["number"].strip() if found else None


def spellings_in(answer: Any) -> list[str]:
    """The spellings in a field that holds one answer, or lists several."""
    if isinstance(answer, dict) and any(key in answer for key in _SPELLING_KEYS):
        return [each for key in _SPELLING_KEYS for each in spellings_in(answer.get(key))]
    if isinstance(answer, str) and answer.startswith(("['", '["')):  # A list in a table's cell.
        answer = unpack(answer, "answer")
    listed = answer if isinstance(answer, list) else [answer]
    return [text for each in listed if (text := as_text(each))]


class WrittenReader:
    """Reads one file's records.

    Args:
        form: That of all its questions.
        inferred: Whether nobody named the form, so that a fault may lie in the inference.
        semicolons: Whether they separate its cells, as where the decimal mark is a comma.
    """

    def __init__(
        self, cells: Cells, columns: Columns | None, form: str, inferred: bool, semicolons: bool
    ) -> None:
        self._semicolons = semicolons
        self._cells, self._columns = cells, columns
        self._form, self._inferred = form, inferred

    def read(self, record: Any, default_id: str, default_domain: str) -> Question:
        """Make a question of one record, or raise ValueError with what is wrong."""
        cells = self._cells
        cells.record = flat(record)
        layout = written_layout_of(tuple(cells.record), self._columns)
        cells.meet(cells.record, layout.ignore)
        text = "\n".join([*cells.passages(layout.body), cells.question(layout.question)])
        spellings, working = self._spellings(layout), ""
        if self._form in (Number.name, Scale.name):
            spellings, working = self._number(spellings, layout)
        question = Question(
            id=cells.text(layout.id) or default_id,
            text=text,
            answer=spellings[0] if spellings else None,
            domain=cells.text(layout.domain) or default_domain,
            planted=self._planted(layout),
            form=self._form,
            accepted=tuple(spellings[1:]),
            context="\n".join(cells.passages(layout.context)),
            draft=cells.text(layout.draft),
            working=working,
            bounds=self._bounds(layout),
        )
        if question.answer is not None:
            self._refuse_second_answer(question, layout)
        elif self._form in (Number.name, Text.name) and not (question.planted or question.draft):
            raise ValueError(
                "it has no answer. Put it in 'answer', or name yours with --columns answer=NAME"
            )
        for cell in (question.answer, question.planted):
            self._refuse_unclear(cell or "")
        return checked(question)

    def _refuse_unclear(self, cell: str) -> None:
        """What a spreadsheet makes of an answer."""
        if _FORMULA_ERROR.fullmatch(cell):
            raise ValueError(f"'{cell}' is a spreadsheet's error, and no answer. Mend the formula")
        is_number = self._form in (Number.name, Scale.name)
        if is_number and self._semicolons and _EITHER_MARK.fullmatch(cell):
            raise ValueError(
                f"in a file with semicolons, '{cell:.30}' could have decimals or thousands. Write "
                "thousands with no mark, or decimals with a point and a further 0"
            )

    def _spellings(self, layout: WrittenLayout) -> list[str]:
        """The gold answer, and then its other spellings."""
        spellings = spellings_in(self._cells.first(layout.answer))
        if self._form == Text.name:
            accepted = self._cells.first(layout.accepted)
            if isinstance(accepted, str):
                accepted = unpack(accepted, "accepted")
            spellings += spellings_in(accepted)
        return list(dict.fromkeys(spellings))

    def _number(self, answers: list[str], layout: WrittenLayout) -> tuple[list[str], str]:
        """The gold answer, if any, without its working; and the working."""
        if len(answers) > 1:
            raise ValueError(f"it has {len(answers)} answers, and a number has one. Keep one")
        answer, working = "".join(answers), ""
        if (result := result_of(answer)) is not None:
            answer, working = result, answer
        if self._form != Number.name:
            working = ""
        elif (own := self._cells.text(layout.working)) != answer:
            working = own or working
        result = result_of(working)
        answer = answer or result or ""
        if (answers or answer) and parse_number(answer) is None:
            other = ", or give --form text if the file mixes numbers and words"
            raise ValueError(
                f"the answer '{answer:.60}' is no number. Write it like 1200 or 3.5"
                + (other if self._inferred and self._form == Number.name else "")
            )
        if result is not None and parse_number(result) != parse_number(answer):
            raise ValueError(f"the working ends at {result}, and the answer is {answer}. Mend one")
        tidied = tidy(working)
        stated = {each.value for each in numerals_in(tidied, 0, len(tidied))}
        if working and answer and parse_number(answer) not in stated:
            raise ValueError(f"the working never comes to the answer, {answer}. Mend one")
        return [answer] if answer else [], working

    def _planted(self, layout: WrittenLayout) -> str | None:
        names = (*layout.claim, *layout.planted) if self._form == Claim.name else layout.planted
        return self._cells.text(names) or None

    def _bounds(self, layout: WrittenLayout) -> tuple[float, ...]:
        if self._form != Scale.name:
            return ()
        bounds = []
        for name, columns in (("low", layout.low), ("high", layout.high)):
            if written := self._cells.text(columns):
                if (value := parse_number(written)) is None:
                    raise ValueError(f"'{name}' is '{written:.60}', which is no number. Mend it")
                bounds.append(value)
        return tuple(bounds)

    def _refuse_second_answer(self, question: Question, layout: WrittenLayout) -> None:
        """Of two columns that give different answers, one may be somebody's attempt."""
        record = self._cells.record
        filled = [name for name in layout.answer if is_filled(record.get(name))]
        known = {_meaning(each) for each in (question.answer or "", *question.accepted)}
        for name in filled[1:]:
            is_gold = SOUNDS_GOLD.search(plain_name(name)) and name not in layout.working
            if is_gold and not known & set(map(_meaning, spellings_in(record[name]))):
                raise ValueError(
                    f"'{filled[0]}' and '{name}' give different answers. Say which is the gold "
                    "answer: --columns answer=NAME"
                )


def _meaning(answer: str) -> float | str:
    value = parse_number(result_of(answer) or answer)
    return plain(answer) if value is None else value
