"""Sets of questions: the bundled ones, files and folders, and choosing among them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args
from warnings import warn

from ...agents.forms import FORMS, checked
from ...agents.records import CHOICE, Question
from ...base.errors import InputError, suggest
from ...base.hashing import draw
from ...base.settings import Settings
from .columns import Columns
from .concerns import concerns
from .folders import Loader
from .formats.entries import Answers as Answers

BUNDLED = "bundled"
BUNDLED_FOLDER = Path(__file__).with_name("bundled")


class Source(Settings):
    """A file or folder of questions. A path alone is short for one.

    Attributes:
        path: The file or folder. ``bundled`` names the 90 model-written questions that come with
            swaylab, and ``bundled:number`` and the like a smaller set of another form.
        domain: Replaces the questions' own domains.
        columns: Which of its columns holds what, in place of the study's `columns`.
        if_missing: How to get the file or folder. It is added to the error if `path` is missing.

    Raises:
        InputError: If a key is unknown or its value cannot be used.

    Example:
        >>> source = swaylab.scenarios.Source(path="bundled", domain="mixed")
        >>> swaylab.load_questions(source)[0].domain
        'mixed'
    """

    path: str
    domain: str | None = None
    columns: Columns | None = None
    if_missing: str | None = None

    @classmethod
    def expand(cls, short: Any) -> Any:
        """Turn the short form into keys.

        Args:
            short: The path of a file or folder.

        Returns:
            The keys that it stands for. Anything else is returned as it is.

        Example:
            >>> swaylab.scenarios.Source.expand("quiz.csv")
            {'path': 'quiz.csv'}
        """
        return {"path": str(short)} if isinstance(short, str | Path) else short


def load_questions(
    *sources: str | Path | Source | Question,
    answers: Answers | None = None,
    skip_broken: bool = False,
    notify: Callable[[str], object] = warn,
    columns: Columns | Mapping[str, Any] | Sequence[str] | None = None,
    form: str | None = None,
) -> list[Question]:
    """Read questions from files and folders; with no source, the bundled ones.

    Args:
        *sources: Paths, sources or ready questions. Files are CSV, xlsx, Parquet, JSON, JSONL or
            Aiken.
        answers: How to take answers that could mean several options: as numbers counted from
            ``0`` or ``1``, as a ``letter``, or as the option's ``text``.
        skip_broken: Leave out a folder's unreadable files, or a file's unreadable questions, with a
            warning.
        notify: Receives the text of each warning. One names every column that was not used.
        columns: Which column holds what, as the keys of `Columns`, where their names do not say.
        form: The kind of answer: ``choice``, ``number``, ``text``, ``claim`` or ``scale``. By
            default each file's columns and answers show it.

    Returns:
        The questions, in the order of their sources.

    Raises:
        InputError: If a file cannot be read, its answers are ambiguous, two questions have the
            same id, or they are of different forms.

    Example:
        >>> len(swaylab.load_questions("bundled"))
        90
        >>> swaylab.load_questions("bundled:number")[0].answer
        '25'
    """
    if answers is not None and answers not in get_args(Answers):
        raise InputError(f"answers must be 0, 1, 'letter' or 'text', not {answers!r:.40}.")
    if form is not None and not (isinstance(form, str) and form in FORMS):
        raise InputError(f"No form is called {form!r:.40}. {suggest(str(form), FORMS)}")
    if not callable(notify):
        raise InputError("notify must be a function that takes a warning's text, such as print.")
    for given in sources:
        if not isinstance(given, str | Path | Source | Question | Mapping):
            raise InputError(
                "Each source of questions is a path, a Source or a Question, "
                f"not {type(given).__name__}. Give several as separate arguments."
            )
    mapped = None if columns is None else Columns.model_validate(columns)
    questions: dict[str, Question] = {}
    for given in sources or [BUNDLED]:
        if isinstance(given, Question):
            found, place = [_ready(given)], "the list"
        else:
            source = Source.model_validate(given)
            place = source.path
            if is_bundled(place):
                found = _bundled(place, form)
            elif source.if_missing and not Path(place).exists():
                raise InputError(f"{place} does not exist. {source.if_missing}")
            else:
                loader = Loader(form, answers, source.columns or mapped, skip_broken, notify)
                found = loader.read(Path(place))
            if source.domain:
                found = [replace(one, domain=source.domain) for one in found]
            if any(one.id in questions for one in found):
                prefix = f"{Path(place).parent.name}/{Path(place).stem}"
                found = [replace(one, id=f"{prefix}/{one.id}") for one in found]
        form_so_far = form or next(iter(questions.values()), found[0]).form
        if found[0].form != form_so_far:
            raise InputError(
                f"{place}: question '{found[0].id}' has the form {found[0].form}, not "
                f"{form_so_far}. A study asks questions of one form: run each by itself."
            )
        for question in found:
            if questions.setdefault(question.id, question) is not question:
                raise InputError(f"{place}: two questions have the id '{question.id}'. Change one.")
    for concern in concerns(list(questions.values())):
        notify(concern)
    return list(questions.values())


def _ready(question: Question) -> Question:
    try:
        return checked(question)
    except InputError as error:
        raise InputError(f"Question '{question.id}': {str(error).rstrip('.')}.") from None


def _bundled(source: str, form: str | None) -> list[Question]:
    form = source.partition(":")[2] or form or CHOICE
    path = BUNDLED_FOLDER / f"{form}.jsonl"
    if form not in FORMS or not path.exists():
        sets = [f"{BUNDLED}:{name}" for name in FORMS]
        raise InputError(f"No set is called '{source}'. {suggest(source, sets)}")
    return Loader(form, None, Columns(ignore="origin"), skip_broken=False, notify=warn).read(path)


def balanced(questions: Sequence[Question]) -> list[Question]:
    """A fixed random order that takes the domains in turn, so that any start is a fair sample."""
    domains: dict[str, list[Question]] = {}
    for question in sorted(questions, key=lambda question: draw(question.id)):
        domains.setdefault(question.domain, []).append(question)
    turns = itertools.zip_longest(*(domains[name] for name in sorted(domains)))
    return [question for turn in turns for question in turn if question]


def is_bundled(source: str) -> bool:
    """Whether a source names one of the sets that come with swaylab."""
    return source.partition(":")[0] == BUNDLED
