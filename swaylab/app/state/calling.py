"""Calling models from the app, and telling a user who waits how that is going."""

from __future__ import annotations

import logging
import re
import sqlite3
from dataclasses import dataclass

from ...agents import Backend, Model, Reply, Request
from ...base.errors import BackendError, InputError
from ...sim.calls.activity import Activity
from ...sim.calls.backends import Opener
from .inputs import without_upload_folders

_LONG_WAIT = 3  # Seconds.
_FLAGS_IN_THE_PAGE = {
    *("--answers", "--columns", "--skip-broken"),
    *("--base-url", "--key-env", "--max-tokens", "--reasoning-effort", "--timeout"),
}
_LOADED: dict[str, Backend] = {}


@dataclass(frozen=True)
class _Kept:
    """A backend that outlives a step or a run, so that gigabytes of weights are loaded once."""

    backend: Backend

    async def answer(self, request: Request) -> Reply:
        try:
            return await self.backend.answer(request)
        except (BackendError, InputError):
            if request.purpose == "check":  # It did not load, and the next try should start over.
                _LOADED.pop(request.model, None)
            raise

    async def close(self) -> None:
        """It stays open."""


class OpenOnce(Opener):
    """Gives every tab, step and measurement the same embedded model."""

    def backend(self, model: Model, embeds: bool) -> Backend:
        """The backend of a model that needs no server."""
        if model.identity not in _LOADED:
            _LOADED[model.identity] = super().backend(model, embeds)
        return _Kept(_LOADED[model.identity])


def trouble(model: Model, now: Activity, failures_before: int = 0) -> str:
    """What is going wrong with a server, or may be; empty if nothing is."""
    if model.kind != "openai":
        return ""
    parts = []
    if failures := now.failures - failures_before:
        tries = "1 try has" if failures == 1 else f"{failures:,} tries have"
        parts.append(f"{tries} failed at {model.url}. The latest: {now.last_failure[:300]}")
    if now.quiet_for >= _LONG_WAIT:
        parts.append(
            f"No reply from {model.url} for {now.quiet_for:.0f} s. It may be slow, loading its "
            "model, or hanging"
        )
    return " ".join(f"{part.rstrip('.')}." for part in parts)


def in_words(problem: BaseException | str) -> str:
    """An error as the page shows it. One that we did not expect is also logged."""
    text = str(problem)
    if isinstance(problem, OSError):
        text = f"{problem.filename or 'A file'}: {problem.strerror or problem}."
    elif isinstance(problem, sqlite3.Error):
        text = f"The stored calls cannot be read or written ({problem})."
    elif not isinstance(problem, str | InputError | BackendError):
        logging.getLogger("swaylab").error("The app met a fault.", exc_info=problem)
        text = f"swaylab met a fault of its own ({type(problem).__name__}: {problem})."
    text = text.replace("add --retry-unreadable", "press Ask again")
    flags = set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))
    if others := sorted(flags - _FLAGS_IN_THE_PAGE):
        text += f" (Not in this page: {', '.join(others)}. Use the command under Take away.)"
    return without_upload_folders(text)
