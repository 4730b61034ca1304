"""A model with the study's settings for all models filled in."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from ...agents import Model
from .keys import Study

_TOKENS_TO_THINK = 8192  # Thinking counts toward a reply's limit, and 1,024 tokens seldom do.


def served(model: Model, study: Study, writes: bool = True) -> Model:
    """Give a model whatever the study sets and it does not. It `writes` unless it only embeds.

    A key or a header never follows a model to a server of its own.
    """
    defaults: dict[str, Any] = {}
    if model.kind in ("openai", "python"):
        defaults |= {"price_in": study.price_in, "price_out": study.price_out}
    if model.kind in ("openai", "local") and writes:
        defaults["max_tokens"] = study.max_tokens
    own = {key: getattr(model, key) for key in model.model_fields_set}
    own = {key: value for key, value in own.items() if value is not None}
    if model.kind == "openai":
        defaults["timeout"] = study.timeout
        if model.base_url is None:
            defaults |= {key: getattr(study, key) for key in ("base_url", "key_env", "same_as")}
            own["headers"] = study.headers | model.headers
        if study.reasoning_effort and writes:
            own["extra"] = {"reasoning_effort": study.reasoning_effort} | model.extra
            defaults["max_tokens"] = study.max_tokens or _TOKENS_TO_THINK
    if not defaults:
        return model
    return Model(**{key: value for key, value in defaults.items() if value is not None} | own)


def unused_settings(study: Study, models: Iterable[Model]) -> Iterator[str]:
    """A warning for each of the study's settings for models that none of them takes."""
    kinds = {model.kind for model in models}
    for key in ("same_as", "headers", "max_tokens", "reasoning_effort", "timeout"):
        takers = {"openai", "local"} if key == "max_tokens" else {"openai"}
        if getattr(study, key) and not kinds & takers:
            names = " and ".join(f"{kind}/" for kind in sorted(takers))
            yield f"{key} has no effect here: it is for {names} models."
