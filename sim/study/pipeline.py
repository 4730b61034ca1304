"""A user's own program, as a study describes it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from pydantic import Field, field_validator

from ...agents.credentials import masked, masked_command
from ...base.errors import suggest
from ...base.settings import Settings

PLACEHOLDERS = ("question", "context", "id", "base_url")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]+)\}")
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "fish", "cmd", "powershell", "pwsh")
_RUNS_TEXT = re.compile(r"-[a-z]*c|/c|-command", re.I)


class Pipeline(Settings):
    """A program that calls an OpenAI-compatible server. Give it to a study as `pipeline`.

    Attributes:
        command: The program and its arguments. There is no shell. ``{question}``, ``{context}``
            and ``{id}`` are filled in; without ``{question}``, the question comes on stdin. What
            the program prints is its answer.
        folder: Where it runs: by default the study file's folder, or else the current one.
        env: Further environment variables for it. ``$VARIABLE`` is filled in, and so is
            ``{base_url}``, here and in the command: the proxy's address.
        timeout: The seconds that one trial may take, not counting waits for the model: by default
            the study's `timeout`, or else 120.
        parallel: How many trials run at once: by default the study's `concurrency`, or else 4.
        most_calls: The calls that one trial may make before it is taken to be in a loop.
        mask: Regular expressions for text that changes from run to run, such as a time in a
            prompt. Stored calls are found without regard to it; the model still reads it.
        arguments: Whether the arguments of an agent's tool calls count as part of its reply, to be
            planted in and checked. The real tool then gets the planted value.
        on_failure: What ``serve`` does with a message if the guard itself fails: ``stop`` or
            ``pass``.

    Raises:
        InputError: If a key is unknown, or its value cannot be used.

    Example:
        >>> swaylab.Pipeline(command=["python", "desk.py", "{question}"]).most_calls
        200
    """

    command: tuple[str, ...] = Field(min_length=1)
    folder: str | None = None
    env: dict[str, str] = Field(default_factory=dict)
    timeout: float | None = Field(default=None, gt=0)
    parallel: int | None = Field(default=None, ge=1, le=256)
    most_calls: int = Field(default=200, ge=1)
    mask: tuple[str, ...] = ()
    arguments: bool = False
    on_failure: str = "stop"

    if TYPE_CHECKING:  # Keys may be written more loosely than they are held.

        def __init__(
            self,
            *,
            command: Sequence[str | Path],
            folder: str | Path | None = ...,
            env: Mapping[str, str] = ...,
            timeout: float | None = ...,
            parallel: int | None = ...,
            most_calls: int = ...,
            mask: str | Sequence[str] = ...,
            arguments: bool = ...,
            on_failure: str = ...,
        ) -> None: ...

    @field_validator("command", mode="before")
    @classmethod
    def _a_list_of_words(cls, given: Any) -> Any:
        if not isinstance(given, list | tuple):
            raise ValueError(
                'there is no shell, so give a list, such as ["python", "desk.py", "{question}"]'
            )
        return [_as_text(word) for word in given]

    @field_validator("command")
    @classmethod
    def _safe_placeholders(cls, command: tuple[str, ...]) -> tuple[str, ...]:
        for word in command:
            for name in _PLACEHOLDER.findall(word):
                hint = suggest(name.lower(), PLACEHOLDERS)
                if name not in PLACEHOLDERS and (word == f"{{{name}}}" or "Did you" in hint):
                    raise ValueError(f"nothing is filled in for {{{name}}}. {hint}")
        if PurePath(command[0]).stem.lower() in _SHELLS:
            for flag, script in pairwise(command):
                if _RUNS_TEXT.fullmatch(flag) and set(_PLACEHOLDER.findall(script)) & {
                    *PLACEHOLDERS
                }:
                    raise ValueError(
                        "the shell would run a question's text as code. In its script, write "
                        '"$SWAYLAB_QUESTION" instead'
                    )
        return command

    @field_validator("folder", mode="before")
    @classmethod
    def _path_as_text(cls, given: Any) -> Any:
        return _as_text(given)

    @field_validator("env", mode="before")
    @classmethod
    def _values_as_text(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if any(not name or "=" in str(name) for name in given):
            raise ValueError('write it as a table, such as { MODEL = "gpt-4o-mini" }')
        if taken := {"OPENAI_BASE_URL", "OPENAI_API_BASE"} & set(given):
            raise ValueError(f"{min(taken)} must lead to the proxy. Name the server in base_url")
        return {name: _as_text(value) for name, value in given.items()}

    @field_validator("mask", mode="before")
    @classmethod
    def _patterns(cls, given: Any) -> Any:
        patterns = given if isinstance(given, list | tuple) else [given]
        for pattern in patterns:
            try:
                re.compile(str(pattern))
            except re.error as error:
                raise ValueError(f"'{pattern}' is no regular expression ({error})") from None
        return patterns

    @field_validator("on_failure")
    @classmethod
    def _stop_or_pass(cls, given: str) -> str:
        if given not in ("stop", "pass"):
            raise ValueError(f"it should be 'stop' or 'pass', not '{given}'")
        return given

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        for name, value in super().__repr_args__():
            yield name, masked_command(value) if name == "command" else masked(value)


def _as_text(value: Any) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return str(value) if is_number or isinstance(value, Path) else value
