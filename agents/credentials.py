"""Keys among a model's settings: finding them, and keeping them out of whatever is written."""

from __future__ import annotations

import ast
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl

from ..base.errors import SetupError

MASK = "[key]"
_SHORTEST = 8  # Anything shorter is a placeholder, such as "ollama", and occurs in plain text too.
_NAME_OF_A_KEY = re.compile(
    r"(?<!cache)(?<!cache[-_])key$|^token$|(api|access|auth|bearer|hf|private|security|session).?token"
    r"|secret|passw|authorization|credential|cookie|auth$|(?-i:[A-Z]_TOKEN$)",
    re.I,
)
# These are no secrets, and masking them would make two different studies look alike.
_OF_A_TABLE = re.compile(r"(sort|order|group|index|foreign|partition)(.?by)?.?key$", re.I)
_SHAPE_OF_A_KEY = re.compile(r"(Bearer |sk[-_]|AIza|gsk_|hf_|xai-)\S{8,}$")
_VARIABLE = re.compile(r"\$(?:([A-Z_][A-Z0-9_]*)\b|\{([A-Za-z_]\w*)\})")


def _is_key(name: str, value: str) -> bool:
    named = _NAME_OF_A_KEY.search(name) and not _OF_A_TABLE.search(name)
    return bool(named or _SHAPE_OF_A_KEY.match(value))


def masked(settings: Any, name: str = "") -> Any:
    """Nested settings with a mask in place of each key. ``$VARIABLE`` only names one, and stays."""
    if isinstance(settings, Mapping):
        return {inner: masked(value, str(inner)) for inner, value in settings.items()}
    if isinstance(settings, list):
        return [masked(item, name) for item in settings]
    if isinstance(settings, str) and _is_key(name, settings) and not _VARIABLE.fullmatch(settings):
        return MASK
    return settings


def address_has_key(address: str) -> bool:
    """Whether a URL has a user, a password, or a query other than Azure's version."""
    place, _, query = address.partition("?")
    names = {name for name, _ in parse_qsl(query, keep_blank_values=True)}
    host = place.partition("://")[2].partition("/")[0]
    return "@" in host or bool(names - {"api-version"})


def keys_in_command(command: Sequence[str]) -> Iterator[str]:
    """The keys among a program's arguments, as in ``--api-key KEY`` or ``--api-key=KEY``."""
    for before, word in zip(["", *command], command, strict=False):
        name, equals, value = word.partition("=")
        if not equals or " " in name:
            name, value = before if before.startswith("-") else "", word
        if value and _is_key(name, value):
            yield value


def masked_command(command: Sequence[str]) -> list[str]:
    """A program's arguments with a mask in place of each key."""
    words = list(command)
    for key in keys_in_command(command):
        words = [MASK if word == key else word.replace(f"={key}", f"={MASK}") for word in words]
    return words


def keys_in(settings: Any, name: str = "") -> Iterator[str]:
    """The keys in nested settings."""
    if isinstance(settings, Mapping):
        for inner, value in settings.items():
            yield from keys_in(value, str(inner))
    elif isinstance(settings, list):
        for item in settings:
            yield from keys_in(item, name)
    elif isinstance(settings, str) and _is_key(name, settings):
        yield settings


def keys_in_headers(headers: Mapping[str, str]) -> Iterator[str]:
    """The values of the variables that headers name, and their parts that may be keys."""
    for name, text in headers.items():
        for variable in _VARIABLE.finditer(text):
            yield with_variables(variable[0], name)
        for part in re.findall(r"[\w+/.~-]+=*(?![\w+/.~=-])", text):
            if _is_key(name, part) or _is_unmistakable(part):
                yield part


def _is_unmistakable(key: str) -> bool:
    """Whether a key could not be a word of a model's own, as "anything" or "not-needed" could."""
    return len(key) >= 20 or any(character.isdigit() for character in key)


def with_keys_filled(settings: Any, name: str = "") -> Any:
    """Nested settings, in which a key that is given as ``$VARIABLE`` has that variable's value."""
    if isinstance(settings, Mapping):
        return {inner: with_keys_filled(value, str(inner)) for inner, value in settings.items()}
    if isinstance(settings, list):
        return [with_keys_filled(item, name) for item in settings]
    if isinstance(settings, str) and _is_key(name, settings) and _VARIABLE.fullmatch(settings):
        return with_variables(settings, name)
    return settings


def with_variables(text: str, setting: str) -> str:
    """Text with the value of each ``$VARIABLE`` in its place."""

    def value_of(found: re.Match[str]) -> str:
        variable = found[1] or found[2]
        if value := os.environ.get(variable, "").strip():
            return value
        raise SetupError(f"{setting} needs the variable {variable}. Set it.")

    return _VARIABLE.sub(value_of, text)


def masked_identity(identity: str) -> str:
    """A model's identity without the keys that release 1 wrote into it."""
    start, found, rest = identity.partition(" [(")
    if found and identity.startswith("openai/"):
        with suppress(ValueError, SyntaxError):
            extra = dict(ast.literal_eval(f"[({rest}"))
            return f"{start} {sorted(masked(extra).items())}"
    return identity


def masked_manifest(text: str) -> dict[str, Any]:
    """Read a run's manifest without the keys that release 1 wrote into it."""
    manifest = dict(json.loads(text))
    changed = [name for name in manifest.get("models", ()) if masked_identity(name) != name]
    if not changed:
        return manifest
    for name in changed:
        text = text.replace(json.dumps(name), json.dumps(masked_identity(name)))
    manifest = dict(json.loads(text))
    for model in manifest["models"].values():
        model["extra"] = masked(model["extra"])
    return manifest


class Scrubber:
    """Removes keys from what a server says, however it has escaped them."""

    def __init__(self, keys: Iterable[str]) -> None:
        tokens = {key.removeprefix("Bearer ") for key in keys}
        long_first = sorted((key for key in tokens if len(key) >= _SHORTEST), key=len, reverse=True)
        self._any = _pattern_for(long_first)
        self._unmistakable = _pattern_for(filter(_is_unmistakable, long_first))

    def __call__(self, text: str) -> str:
        """The text with a mask in place of each key."""
        return self._any.sub(MASK, text) if self._any else text

    def in_prose(self, text: str) -> str:
        """The same for what a model wrote. A placeholder key that is a plain word stays."""
        return self._unmistakable.sub(MASK, text) if self._unmistakable else text


def _pattern_for(keys: Iterable[str]) -> re.Pattern[str] | None:
    pattern = "|".join("".join(map(_spellings, key)) for key in keys)
    return re.compile(pattern, re.I) if pattern else None


def _spellings(character: str) -> str:
    """A pattern for a character as it stands, in JSON (also nested), in a URL and in HTML."""
    code = ord(character)
    plain = re.escape(character)
    if not character.isalnum():
        plain = rf"\\{{0,8}}{plain}|&[a-z]{{3,8}};"
    return rf"(?:{plain}|\\{{1,8}}u{code:04x}|%(?:25)*{code:02x}|&#x?0*(?:{code}|{code:x});)"
