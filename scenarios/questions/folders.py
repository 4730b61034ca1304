"""Reading a file of questions or a folder of them, and saying what was left out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...agents.records import CHOICE, Question
from ...base.errors import InputError, first_few
from ...base.files import JSON_SUFFIXES, read_text, suffix_of, unzipped_name
from .columns import Columns
from .files import Contents, NoQuestions, read_file
from .formats.blocks import has_blocks
from .formats.entries import Answers

_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet")


@dataclass(frozen=True)
class Loader:
    """Reads sources by the settings that `load_questions` describes."""

    form: str | None
    answers: Answers | None
    columns: Columns | None
    skip_broken: bool
    notify: Callable[[str], object]

    def read(self, path: Path) -> list[Question]:
        """The questions of a file or folder."""
        if path.is_dir():
            return self._folder(path)
        name = unzipped_name(path).stem
        contents = self._file(path, name, self.skip_broken)
        if contents.skipped:
            count = len(contents.skipped)
            total, listed = count + len(contents.questions), first_few(contents.skipped, 3, "; ")
            self.notify(f"Skipped {count:,} of the {total:,} questions in {path}: {listed}.")
        self._name_count(path, contents.counted_from)
        self._name_ignored(path, contents.ignored, contents.inferred)
        return contents.questions

    def _file(self, path: Path, name: str, skip_broken: bool) -> Contents:
        return read_file(
            path,
            name,
            form=self.form,
            answers=self.answers,
            columns=self.columns,
            skip_broken=skip_broken,
        )

    def _name_count(self, path: Path, first: Answers | None) -> None:
        if first is not None:
            self.notify(
                f"The gold answers in {path} were taken as the options' numbers, counted from "
                f"{first}, since that suits most. Check them, and confirm with --answers {first}."
            )

    def _name_ignored(self, path: Path, ignored: list[str], inferred: str | None) -> None:
        if not ignored:
            return
        note = (
            f"Ignored in {path}: {', '.join(ignored)}. Agents see none of that. "
            "To use a column, say what it holds, as in --columns context=NAME."
        )
        if inferred:
            note += f" No options were found, so the form is {inferred}."
        self.notify(note)

    def _files(self, path: Path) -> Iterator[tuple[Path, str, Contents]]:
        """Each file of a folder that can be read, with its name and contents."""
        for file in _question_files(path):
            inside = unzipped_name(file).relative_to(path)
            name = inside.with_suffix("").as_posix().removeprefix("dataset/")
            try:
                yield file, name, self._file(file, name, skip_broken=False)
            except NoQuestions:
                self.notify(f"{file} holds no questions and was passed over.")
            except InputError as error:
                self._skip(str(error))

    def _skip(self, fault: str) -> None:
        if not self.skip_broken:
            raise InputError(f"{fault} Or leave the file out with --skip-broken.")
        self.notify(f"Skipped a file. {fault}")

    def _folder(self, path: Path) -> list[Question]:
        files = list(self._files(path))
        if not files:
            raise InputError(f"{path} holds no question files ({', '.join(_SUFFIXES)}, .txt).")
        forms = Counter(question.form for *_, contents in files for question in contents.questions)
        usual = CHOICE if CHOICE in forms else forms.most_common(1)[0][0]
        questions: list[Question] = []
        seen: set[str] = set()
        ignored: dict[str, None] = {}
        inferred = None
        for file, name, contents in files:
            if (form := contents.questions[0].form) != usual:
                self._skip(
                    f"{file} has the form {form}, and others beside it have {usual}. "
                    "Keep each form in a folder of its own, or name the one form with --form."
                )
                continue
            self._name_count(file, contents.counted_from)
            ignored |= dict.fromkeys(contents.ignored)
            inferred = inferred or contents.inferred
            clash = any(question.id in seen for question in contents.questions)
            for question in contents.questions:
                domain = question.domain
                if domain == name:  # The file named none, so its sub-folder does, if it is in one.
                    domain = name.rpartition("/")[0] or name
                identifier = f"{name}/{question.id}" if clash else question.id
                questions.append(replace(question, id=identifier, domain=domain))
                seen.add(identifier)
        self._name_ignored(path, list(ignored), inferred)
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
