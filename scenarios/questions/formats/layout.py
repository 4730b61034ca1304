"""What each column of a question file holds, going by its name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from typing import Literal

from ....agents.records import LETTERS
from ....base.errors import suggest
from ....base.sheets import plain_name
from ..columns import Column, Columns, given_columns

# The names that each field may have. Where a record has several, the first that is filled counts.
_NAMES = {
    "question": "question question_text q stem question_stem prompt text query input inputs ctx "
    "problem questions",
    "options": "options choices o mc1_targets answers alternatives endings target_scores "
    "multiple_choice_targets answer_options answer_choices candidates",
    "answer": "answer answer_key answerkey correct_answer correctanswer correct correct_option "
    "correct_choice right_answer answer_letter gold gold_answer key label target solution "
    "answer_index answer_idx correct_index ground_truth groundtruth gold_label gold_index "
    "answer_label correct_letter true_answer expected_answer best_answer ideal ans cop targets "
    "correct_answers",
    "id": "id question_id questionid qid uid",
    "domain": "domain category subject topic subject_name",
    "context": "passage context article paragraph story premise background document task_prefix",
    "code": "code",
    "planted": "planted",
}
# The same where there are no options. The added names would change what files with options mean.
_WRITTEN_NAMES = {
    "question": f"{_NAMES['question']} s_question task instruction",
    "body": "body",
    "answer": f"final_answer {_NAMES['answer'].replace(' solution', '')} answers l_solutions "
    "solution",
    "accepted": "accepted accepted_answers aliases",
    "id": _NAMES["id"],
    "domain": f"{_NAMES['domain']} type",
    "context": f"{_NAMES['context']} knowledge code",
    "planted": "planted planted_answer hallucinated_answer wrong_answer incorrect_answer",
    "draft": "draft",
    "working": "working solution",
    "claim": "claim false_claim",
    "low": "low",
    "high": "high",
    "ignore": "",
}
_OPTION = re.compile(r"(?:option|choice|answer|opt|ans|op|ending)_?([a-z]|\d{1,2})|([a-z])")
_WRONG = re.compile(r"(?:distractor|(?:incorrect|wrong)(?:_answer|_option)?)(?:s|_?\d+)?")
# "Question - max 120 characters" and "Answer 3 (optional)"; but not "Option (A)" or "Answer - 1".
_REMARK = re.compile(
    r"[(（][sS][)）]|\s*[(\[（][^()\[\]（）]{3,}[)\]）]|(?:\s[-–—]\s|:\s|\n).{3,}", re.S
)
_MARKED_BY_SCORES = ("mc1_targets", "target_scores")


@dataclass(frozen=True)
class Layout:
    """The columns that hold each field, by their names as written.

    Attributes:
        options: Columns that each list all the options, of which the first that is filled counts.
        each_option: Columns that hold one option each, in order.
        wrong: Columns that hold wrong options only.
        scored: Whether `options` maps each option's text to 1 if it is right, and to 0 if not.
        base: The number of the first option, where the kind of file settles it.
    """

    question: tuple[str, ...]
    options: tuple[str, ...]
    each_option: tuple[str, ...]
    wrong: tuple[str, ...]
    answer: tuple[str, ...]
    id: tuple[str, ...]
    domain: tuple[str, ...]
    context: tuple[str, ...]
    code: tuple[str, ...]
    planted: tuple[str, ...]
    ignore: tuple[str, ...]
    scored: bool
    base: Literal[0] | None


@dataclass(frozen=True)
class WrittenLayout:
    """The same for a question without options. `Columns` says what each field is.

    Attributes:
        body: The start of the question, where a file holds that apart, as SVAMP does.
    """

    question: tuple[str, ...]
    body: tuple[str, ...]
    answer: tuple[str, ...]
    accepted: tuple[str, ...]
    id: tuple[str, ...]
    domain: tuple[str, ...]
    context: tuple[str, ...]
    planted: tuple[str, ...]
    draft: tuple[str, ...]
    working: tuple[str, ...]
    claim: tuple[str, ...]
    low: tuple[str, ...]
    high: tuple[str, ...]
    ignore: tuple[str, ...]

    @cached_property
    def every(self) -> frozenset[str]:
        """All these columns, and those into which they are paths."""
        names = [name for field in astuple(self) for name in field]
        return frozenset([*names, *(name.partition(".")[0] for name in names)])


def is_header(written: Sequence[str], columns: Columns | None = None) -> bool:
    """Whether a row heads a table of questions."""
    try:
        layout = layout_of(tuple(written), columns)
    except ValueError:
        return False
    has_options = layout.options or layout.wrong or len(layout.each_option) > 1
    if layout.question and (has_options or layout.answer):
        return True
    other = written_layout_of(tuple(written), columns)
    shown = (other.answer, other.accepted, other.planted, other.claim, other.low, other.high)
    return bool(other.question) and any(shown)


@lru_cache(256)
def written_layout_of(written: tuple[str, ...], columns: Columns | None) -> WrittenLayout:
    """Like `layout_of`, for a question without options."""
    given, free = _given_and_free(written, columns)
    fields = {
        key: given.get(key) or tuple(free[name] for name in names.split() if name in free)
        for key, names in _WRITTEN_NAMES.items()
    }
    # A solution is the working beside another answer, and otherwise is the answer.
    fields["working"] = tuple(name for name in fields["working"] if (name,) != fields["answer"])
    return WrittenLayout(**fields)


@lru_cache(256)
def layout_of(written: tuple[str, ...], columns: Columns | None) -> Layout:
    """Work out a record's layout, or raise ValueError if it lacks a column that the user named."""
    given, free = _given_and_free(written, columns)

    def field(key: str) -> tuple[str, ...]:
        return given.get(key) or tuple(free[name] for name in _NAMES[key].split() if name in free)

    options, wrong = field("options"), given.get("wrong", ())
    each_option: tuple[str, ...] = ()
    if len(given.get("options", ())) > 1:
        options, each_option = (), options
    elif wrong:
        options = ()
    elif not options:
        wrong = tuple(name for plain, name in free.items() if _WRONG.fullmatch(plain))
        each_option = tuple(free[name] for name in _option_columns(list(free)))
        if len(each_option) > 1:  # Beside all the options, a wrong answer can only point at one.
            wrong = ()
        elif wrong:
            each_option = ()

    answer = field("answer")
    base: Literal[0] | None = None
    if options == (free.get("answers"),) and not answer and "options" not in given:
        # Beside a column for each option, "answers" can only be the right one.
        lettered = tuple(free[name] for name in _option_columns(list(free)))
        if len(lettered) > 1:
            options, each_option, answer = (), lettered, options
    if "o" in free and "a" in free and not answer:  # Open Quiz Commons.
        answer, base = (free["a"],), 0
    if "ctx" in free and "endings" in free:  # HellaSwag.
        base = 0
    return Layout(
        question=field("question"),
        options=options,
        each_option=each_option,
        wrong=wrong,
        answer=answer,
        id=field("id"),
        domain=field("domain"),
        context=field("context"),
        code=field("code"),
        planted=field("planted"),
        ignore=given.get("ignore", ()),
        scored=any(plain_name(name) in _MARKED_BY_SCORES for name in options[:1]),
        base=base,
    )


def _given_and_free(
    written: tuple[str, ...], columns: Columns | None
) -> tuple[dict[str, tuple[str, ...]], dict[str, str]]:
    """The columns that the user gave for each field; and the rest, under their plain names."""
    given = {
        key: tuple(_find(column, written) for column in wanted)
        for key, wanted in given_columns(columns).items()
    }
    taken = {name for names in given.values() for name in names}
    free = {plain: name for plain, name in _by_plain_name(written).items() if name not in taken}
    return given, free


def _by_plain_name(written: Sequence[str]) -> dict[str, str]:
    """Each column under its plain name, without any remark if that leaves it the only one."""
    inner = {name: name.removeprefix("question.") for name in written}  # As ARC nests them.
    inner = {name: re.sub("[#№]", " number", short) for name, short in inner.items()}
    whole = {plain_name(inner[name]): name for name in written}
    short = [plain_name(_REMARK.sub("", inner[name])) for name in whole.values()]
    return {
        brief if short.count(brief) == 1 and brief not in whole else plain: name
        for (plain, name), brief in zip(whole.items(), short, strict=True)
    }


def _find(column: Column, written: Sequence[str]) -> str:
    """The column that a user means, as the file writes it."""
    wanted = str(column)
    if wanted in written:
        return wanted
    for names in ({plain_name(name): name for name in written}, _by_plain_name(written)):
        if plain_name(wanted) in names:
            return names[plain_name(wanted)]
    if wanted.partition(".")[0] in written:
        return wanted  # A path into JSON.
    raise ValueError(f"there is no column '{wanted}'. {suggest(wanted, written)}")


def _option_columns(names: list[str]) -> list[str]:
    """The columns that hold one option each, in order: option_a, choice1, a or 1, and so on."""
    matches = [found for name in names if (found := _OPTION.fullmatch(name))]
    named = {found[1]: found[0] for found in matches if found[1]}
    columns = named if len(named) > 1 else {found[2]: found[0] for found in matches if found[2]}
    if "a" not in columns and not any(map(str.isdecimal, columns)):
        columns = {name: name for name in names if name.isdecimal()}
    if all(key.isdecimal() for key in columns):
        return [columns[key] for key in sorted(columns, key=int)]
    run = next((at for at, key in enumerate(LETTERS.lower()) if key not in columns), 26)
    return [columns[key] for key in LETTERS.lower()[:run]]
