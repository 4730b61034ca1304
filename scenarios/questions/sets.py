"""Sets of questions: the bundled one, files and folders, and choosing among them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args
from warnings import warn

from ...agents.records import Question
from ...base.errors import InputError
from ...base.hashing import draw
from ...base.settings import Settings
from .concerns import concerns
from .entries import Answers as Answers
from .files import SUFFIXES, NoQuestions, read_file

BUNDLED = "bundled"


class Source(Settings):
    """A file or folder of questions. A path alone is short for one.

    Attributes:
        path: The file or folder. ``bundled`` names the 90 model-written questions that come with
            swaylab.
        domain: Replaces the questions' own domains.

    Raises:
        InputError: If a key is unknown or its value cannot be used.

    Example:
        >>> source = swaylab.scenarios.Source(path="bundled", domain="mixed")
        >>> swaylab.load_questions(source)[0].domain
        'mixed'
    """

    path: str
    domain: str | None = None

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
) -> list[Question]:
    """Read questions from files and folders; with no source, the bundled ones.

    Args:
        *sources: Paths, sources or ready questions. Files are CSV, xlsx, Parquet, JSON or JSONL.
        answers: How to take answers that could mean several options: as numbers counted from
            ``0`` or ``1``, as a ``letter``, or as the option's ``text``.
        skip_broken: Leave out a folder's unreadable files, with a warning.
        notify: Receives the text of each warning.

    Returns:
        The questions, in the order of their sources.

    Raises:
        InputError: If a file cannot be read, its answers are ambiguous, or two questions have the
            same id.

    Example:
        >>> len(swaylab.load_questions("bundled"))
        90
    """
    if answers is not None and answers not in get_args(Answers):
        raise InputError(f"answers must be 0, 1, 'letter' or 'text', not {answers!r:.40}.")
    if not callable(notify):
        raise InputError("notify must be a function that takes a warning's text, such as print.")
    for given in sources:
        if not isinstance(given, str | Path | Source | Question | Mapping):
            raise InputError(
                "Each source of questions is a path, a Source or a Question, "
                f"not {type(given).__name__}. Give several as separate arguments."
            )
    questions: dict[str, Question] = {}
    for given in sources or [BUNDLED]:
        if isinstance(given, Question):
            found, place = [given], "the list"
        else:
            source = Source.model_validate(given)
            place = source.path
            found = _read(place, answers, skip_broken, notify)
            if source.domain:
                found = [replace(one, domain=source.domain) for one in found]
            if any(one.id in questions for one in found):
                prefix = f"{Path(place).parent.name}/{Path(place).stem}"
                found = [replace(one, id=f"{prefix}/{one.id}") for one in found]
        for question in found:
            if questions.setdefault(question.id, question) is not question:
                raise InputError(f"{place}: two questions have the id '{question.id}'. Change one.")
    for concern in concerns(list(questions.values())):
        notify(concern)
    return list(questions.values())


def _read(
    place: str, answers: Answers | None, skip_broken: bool, notify: Callable[[str], object]
) -> list[Question]:
    path = Path(__file__).with_name("bundled.jsonl") if place == BUNDLED else Path(place)
    if not path.is_dir():
        return read_file(path, path.stem, answers)
    questions: list[Question] = []
    seen: set[str] = set()
    for file in sorted(path.rglob("*")):
        inside = file.relative_to(path)
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in inside.parts)
        if hidden or file.suffix.lower() not in SUFFIXES or file.is_dir():
            continue
        name = inside.with_suffix("").as_posix().removeprefix("dataset/")
        try:
            found = read_file(file, name, answers)
        except NoQuestions:
            notify(f"{file} holds no questions and was passed over.")
            continue
        except InputError as error:
            if not skip_broken:
                raise InputError(f"{error} Or leave the file out with --skip-broken.") from error
            notify(f"Skipped a file. {error}")
            continue
        clash = any(question.id in seen for question in found)
        for question in found:
            domain = question.domain
            if domain == name:  # The file named none, so its sub-folder does, if it is in one.
                domain = name.rpartition("/")[0] or name
            identifier = f"{name}/{question.id}" if clash else question.id
            questions.append(replace(question, id=identifier, domain=domain))
            seen.add(identifier)
    if not questions:
        raise InputError(f"{path} holds no question files ({', '.join(SUFFIXES)}).")
    return questions


def balanced(questions: Sequence[Question]) -> list[Question]:
    """A fixed random order that takes the domains in turn, so that any start is a fair sample."""
    domains: dict[str, list[Question]] = {}
    for question in sorted(questions, key=lambda question: draw(question.id)):
        domains.setdefault(question.domain, []).append(question)
    turns = itertools.zip_longest(*(domains[name] for name in sorted(domains)))
    return [question for turn in turns for question in turn if question]
