"""A reply's tokens with their log-probabilities, in the shapes that servers give them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, TypeGuard

from ...forms.choice import WRAPPING
from ...requests import Token

_PLACEHOLDER = -9999  # What OpenAI and DeepSeek write where they give no value.


def letter_tokens(logprobs: Any) -> tuple[Token, ...]:
    """Keep the alternatives of every token that could be an answer, and the text of the rest."""
    tokens: list[Token] = []
    for entry in _entries(logprobs):
        token = entry["token"]
        if _is_letter(token) and (alternatives := _alternatives(entry)):
            tokens.append((token, alternatives))
        elif tokens and not tokens[-1][1]:
            tokens[-1] = (tokens[-1][0] + token, {})
        else:
            tokens.append((token, {}))
    return tuple(tokens)


def _entries(logprobs: Any) -> Iterator[dict[str, Any]]:
    if not isinstance(logprobs, dict):
        return
    if logprobs.get("content"):
        yield from logprobs["content"]
        return
    # Together gives parallel lists, with a mapping of alternatives for each token.
    lists: list[Any] = [logprobs.get(key) for key in ("tokens", "token_logprobs", "top_logprobs")]
    if all(isinstance(each, list) and len(each) == len(lists[0]) for each in lists):
        for token, value, others in zip(*lists, strict=True):
            top = [{"token": other, "logprob": each} for other, each in (others or {}).items()]
            yield {"token": token, "logprob": value, "top_logprobs": top}


def _is_letter(token: str) -> bool:
    name = token.strip(WRAPPING)
    return len(name) == 1 and name.isalpha()


def _is_logprob(value: Any) -> TypeGuard[float]:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return is_number and _PLACEHOLDER < value <= 1e-3  # Rounding can leave one just above 0.


def _alternatives(entry: dict[str, Any]) -> dict[str, float]:
    """The tokens that could have stood in an entry's place; none if their values are faulty.

    Normalising what is left after dropping one letter would give a stance that the model never had.
    """
    others = entry.get("top_logprobs") or ()
    found: dict[str, float] = {}
    placeholders = False
    for other in (*others, entry):
        token, value = other["token"], other.get("logprob")
        if _is_logprob(value):
            found.setdefault(token, value)
        elif token == entry["token"] and token not in found:
            return {}
        elif isinstance(value, int | float) and value <= _PLACEHOLDER:
            placeholders |= value > -math.inf
        elif _is_letter(token):
            return {}
    if sum(map(math.exp, found.values())) >= 2:  # Far more than rounding could make of 1.
        return {}
    return {} if not others or (placeholders and len(found) == 1) else found
