"""The errors that users see, and help in wording them."""

from __future__ import annotations

import difflib
import re
import unicodedata
import warnings
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the place and the fix.

    It is a `ValueError`.

    Example:
        >>> swaylab.topology("chian")  # doctest: +ELLIPSIS
        Traceback (most recent call last):
        swaylab.base.errors.InputError: No topology ... Did you mean 'chain'?
    """


class BackendError(RuntimeError):
    """A model cannot go on (a spent quota, a server that is gone). Stored calls are kept.

    Raise it from a `Backend` of your own to stop the run, which can then be resumed.

    Example:
        >>> print(swaylab.BackendError("The quota is spent. Add credit."))
        The quota is spent. Add credit.
    """


class SetupError(BackendError):
    """A model is set up wrongly (a bad key, an unknown name). The message names the fix.

    Unlike other backend errors, it will not pass by waiting.

    Example:
        >>> issubclass(swaylab.agents.SetupError, swaylab.BackendError)
        True
    """


class Notice(UserWarning):
    """Something was taken on trust, and the user may know better.

    It is the category of swaylab's warnings about stored replies, guessed encodings and the like.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings(action="error", category=swaylab.Notice):
        ...     questions = swaylab.load_questions()
    """


def give_notice(text: str) -> None:
    """Warn every time, where Python would show a warning only once."""
    warnings.warn_explicit(text, Notice, "swaylab", 0)


def printable(text: object) -> str:
    """Text with its control characters written out, such as ``\\x1b``."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def first_few(names: Sequence[str], most: int, separator: str = ", ") -> str:
    """Some names, ending in dots if there are more than `most`."""
    shown = list(names[:most])
    if len(names) > most:
        shown.append("...")
    return separator.join(shown)


def suggest(word: object, known: Iterable[object]) -> str:
    """End an error message with the nearest known spelling, or with the list of them."""
    names = [str(name) for name in known]
    if close := difflib.get_close_matches(str(word), names, n=1, cutoff=0.65):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {first_few(names, 30)}."


def check_lookalikes(names: Iterable[object], place: object) -> None:
    """Refuse names that differ only as typing makes them differ, such as Coder and coder."""
    seen: dict[str, object] = {}
    for name in names:
        key = " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split()).rstrip(".")
        if (other := seen.setdefault(key, name)) != name:
            raise InputError(f"{place} has both {other!a} and {name!a}. Spell them alike.")


def with_notes(message: str, error: BaseException) -> str:
    """A message, and under it the notes that were added to an error on its way up."""
    return "\n".join([message, *getattr(error, "__notes__", ())])
