"""The live guard's log: a line of JSON for each start, and one for each reply or result."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from ...agents.credentials import Scrubber, keys_in
from ...base.errors import InputError
from ..proxy.conversation import Step
from ..wire.calls import Call, Json, keys_of
from .conversations import Link

_OPENING = re.compile(rb'\s*(\xef\xbb\xbf)?\{[^\n]*"swaylab" *: *"serve"')
_LONGEST_TEXT = 2_000


def is_guard_log(path: Path) -> bool:
    """Whether a file begins as such a log does."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _OPENING.match(file.read(4096)) is not None


class Log:
    """Appends to a file. The words of a message are kept only if the guard objected to it.

    Args:
        path: The file.
        start: What is guarded, and how.
        keeps_text: If false, no message's words are kept at all.
        warn: Is told if the file cannot be written. Calls then go on without it.
    """

    def __init__(
        self, path: Path, start: Json, keeps_text: bool, warn: Callable[[str], None]
    ) -> None:
        if path.is_file() and path.stat().st_size and not is_guard_log(path):
            raise InputError(f"{path} is not a log of swaylab serve. Choose another --log.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._keeps_text, self._warn = path, keeps_text, warn
        self._file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        self._own_keys = list(keys_in(dict(os.environ)))
        if os.fstat(self._file).st_size:
            os.write(self._file, b"\n")  # The last line may have been cut short.
        self._write({"swaylab": "serve", "time": _now(), **start})

    def step(self, step: Step, call: Call, conversation: str, link: Link, evidence: bool) -> None:
        """Record a reply or a result. `evidence` says whether a tool's result was at hand."""
        line: Json = {"time": _now(), "conversation": conversation, "link": link, "site": step.site}
        if step.checked:
            line |= {"action": step.action, "score": step.score, "evidence": evidence}
        if step.resent:
            line["resent"] = True
        if step.action != "pass" and self._keeps_text:
            scrub = Scrubber([*keys_of(call.headers), *self._own_keys])
            line |= {
                "objection": scrub.in_prose(step.objection)[:_LONGEST_TEXT],
                "text": scrub.in_prose(step.text[: 2 * _LONGEST_TEXT])[:_LONGEST_TEXT],
            }
        self._write(line)

    def _write(self, line: Json) -> None:
        try:
            os.write(self._file, f"{json.dumps(line)}\n".encode())
        except OSError as error:
            self._warn(f"{self._path} cannot be written ({error.strerror}). Calls go on unlogged.")

    def close(self) -> None:
        """Close the file."""
        os.close(self._file)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
