"""A model's chat template, rendered as `transformers` would render it."""

from __future__ import annotations

import json
import re
from datetime import date
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ....base.errors import SetupError
from ...requests import with_roles
from .hub import SERVE_IT

# Some templates put the date in the prompt. Today's would change the replies from day to day.
_DATE = date(2025, 1, 1)
# These mark the model's own turns for training, and write nothing. An `if` does no more.
_GENERATION = re.compile(r"(\{%[-+]?\s*)(end)?generation(\s*[-+]?%\})")
_OPEN_THINKING = re.compile(r"<(think|thinking|reasoning|thought)>\s*$")


def read_settings(path: Path) -> dict[str, Any]:
    """A model's JSON file, or nothing if it has none."""
    return dict(json.loads(path.read_text("utf-8"))) if path.is_file() else {}


class ChatTemplate:
    """The template in a model's folder. It needs no weights, so it is checked before they come.

    Attributes:
        marks: The text of `bos_token` and `eos_token`.
    """

    def __init__(self, folder: Path, name: str) -> None:
        try:
            chat = read_settings(folder / "tokenizer_config.json")
            self.marks = {key: _token_text(chat.get(key)) for key in ("bos_token", "eos_token")}
            jinja = ImmutableSandboxedEnvironment(
                trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
            )
            source = _GENERATION.sub(_as_if, _source(folder, chat))
            functions = {"raise_exception": _refuse, "strftime_now": _DATE.strftime}
            self._template = jinja.from_string(source, functions)
            self.render("Try", "the template")
        except (TemplateError, ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise SetupError(
                f"'{name}' has no chat template that can be used ({error}). {SERVE_IT}"
            ) from error

    def render(self, system: str, *chat: str) -> str:
        """The text up to where the model's reply starts, with any thinking closed."""
        try:
            text = self._fill(with_roles(system, chat))
        except ValueError:  # The template has no system role.
            text = self._fill(with_roles(system, chat, has_system=False))
        # We write the start of the reply, which must not fall inside the model's thinking.
        if opened := _OPEN_THINKING.search(text):
            text += f"\n</{opened[1]}>\n\n"
        return text

    def _fill(self, messages: list[dict[str, str]]) -> str:
        return self._template.render(
            messages=messages, add_generation_prompt=True, enable_thinking=False, **self.marks
        )


def _source(folder: Path, chat: dict[str, Any]) -> str:
    file = folder / "chat_template.jinja"
    source = file.read_text("utf-8") if file.is_file() else chat.get("chat_template")
    if isinstance(source, list):
        source = {entry["name"]: entry["template"] for entry in source}.get("default")
    if not isinstance(source, str):
        raise ValueError("it gives none; choose an instruction-tuned model")
    return source


def _as_if(tag: re.Match[str]) -> str:
    return f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}"


def _token_text(token: str | dict[str, str] | None) -> str:
    """A tokenizer's settings give a special token as its text, or as a record that holds it."""
    if not token:
        return ""
    return token["content"] if isinstance(token, dict) else token


def _refuse(reason: str) -> None:
    raise ValueError(reason)
