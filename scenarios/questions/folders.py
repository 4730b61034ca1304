"""Reading a file of questions or a folder of them, and saying what was left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...agents.records import Question
from ...base.errors import InputError, first_few
from ...base.files import JSON_SUFFIXES, read_text, suffix_of, unzipped_name
from .columns import Columns
from .files import NoQuestions, read_file
from .formats.blocks import has_blocks
from .formats.entries import Answers

_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")


@dataclass(frozen=True)
class Loader:
    """Reads sources by the settings that `load_questions` describes."""

    answers: Answers | None
    columns: Columns | None
    skip_broken: bool
    notify: Callable[[str], object]

    def read(self, path: Path) -> list[Question]:
        """The questions of a file or folder."""
        if path.is_dir():
            return self._folder(path)
        name = unzipped_name(path).stem
        contents = read_file(path, name, self.answers, self.columns, self.skip_broken)
        if contents.skipped:
            count = len(contents.skipped)
            total, listed = count + len(contents.questions), first_few(contents.skipped, 3, "; ")
            self.notify(f"Skipped {count:,} of the {total:,} questions in {path}: {listed}.")
        self._name_count(path, contents.counted_from)
        self._name_ignored(path, contents.ignored)
        return contents.questions

    def _name_count(self, path: Path, first: Answers | None) -> None:
        if first is not None:
            self.notify(
                f"The gold answers in {path} were taken as the options' numbers, counted from "
                f"{first}, since that suits most. Check them, and confirm with --answers {first}."
            )

    def _name_ignored(self, path: Path, ignored: list[str]) -> None:
        if ignored:
            self.notify(
                f"Ignored in {path}: {', '.join(ignored)}. Agents see none of that. "
                "To use a column, say what it holds, as in --columns context=NAME."
            )

    def _folder(self, path: Path) -> list[Question]:
        questions: list[Question] = []
        seen: set[str] = set()
        ignored: dict[str, None] = {}
        for file in _question_files(path):
            inside = unzipped_name(file).relative_to(path)
            name = inside.with_suffix("").as_posix().removeprefix("dataset/")
            try:
                contents = read_file(file, name, self.answers, self.columns, skip_broken=False)
            except NoQuestions:
                self.notify(f"{file} holds no questions and was passed over.")
                continue
            except InputError as error:
                if not self.skip_broken:
                    raise InputError(
                        f"{error} Or leave the file out with --skip-broken."
                    ) from error
                self.notify(f"Skipped a file. {error}")
                continue
            self._name_count(file, contents.counted_from)
            ignored |= dict.fromkeys(contents.ignored)
            clash = any(question.id in seen for question in contents.questions)
            for question in contents.questions:
                domain = question.domain
                if domain == name:  # The file named none, so its sub-folder does, if it is in one.
                    domain = name.rpartition("/")[0] or name
                identifier = f"{name}/{question.id}" if clash else question.id
                questions.append(replace(question, id=identifier, domain=domain))
                seen.add(identifier)
        if not questions:
            raise InputError(f"{path} holds no question files ({', '.join(_SUFFIXES)}, .txt).")
        self._name_ignored(path, list(ignored))
        return questions


def _question_files(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.rglob("*")):
        parts = file.relative_to(folder).parts
        if file.is_dir() or any(part.startswith((".", "~$", "__MACOSX")) for part in parts):
            continue
        if suffix_of(file) in _SUFFIXES or (suffix_of(file) == ".txt" and _is_a_quiz(file)):
            yield file


def _is_a_quiz(file: Path) -> bool:
    """Most text files beside questions are licences and notes."""
    try:
        return has_blocks(read_text(file))
    except InputError:
        return False
