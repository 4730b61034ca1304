"""Which model really answered: a server may pass a name on to any, and a gateway to any host."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from ...base.errors import first_few

# A model's name as the server gave it, and its provider. Either may be empty.
Served = tuple[str, str]
_DATE = re.compile(r"[-@](\d{4}-\d\d-\d\d|\d{8}|\d{3,4})$")
_DECORATION = re.compile(r"(\.gguf|[-:]latest|:(free|nitro|floor|exacto|cheapest|fastest))$")


def _plain(name: str) -> str:
    return _DECORATION.sub("", re.split(r"[/\\]", name.lower())[-1])


def is_same_model(asked: str, answered: str) -> bool:
    """Whether two names differ only as an alias does from its snapshot, or by a vendor's prefix."""
    asked, answered = _plain(asked), _plain(answered)
    return asked in (answered, _DATE.sub("", answered)) or _DATE.sub("", asked) == answered


def about_names(name: str, served: Collection[Served]) -> str:
    """A warning if `name` was answered by another model, or by several; else empty."""
    models = sorted({model for model, _ in served if model})
    providers = sorted({provider for _, provider in served})
    sentences = []
    if len({_plain(model) for model in models}) > 1:
        sentences.append(
            f"{name} was answered by several models ({first_few(models, 5)}), so its results mix "
            "them. Ask for one snapshot by its full name."
        )
    elif models and not is_same_model(name.partition("/")[2], models[0]):
        sentences.append(
            f"{name} was answered by {models[0]}, according to its server. Unless that is another "
            "name for it, the results are not of the model that was asked for."
        )
    if len(providers) > 1:
        named = first_few([provider or "unnamed" for provider in providers], 5)
        sentences.append(
            f"{name} was served by several providers ({named}), whose weights and settings may "
            "differ. On OpenRouter, extra.provider pins one."
        )
    return " ".join(sentences)


def about_shared_models(served: Mapping[str, Collection[Served]]) -> list[str]:
    """A warning for each model that answered under several names."""
    names: dict[str, set[str]] = {}
    for name, each in served.items():
        for model, _ in each:
            names.setdefault(model, set()).add(name)
    return [
        f"{' and '.join(sorted(asked))} were answered by one model, {model}, so comparing them "
        "compares it with itself."
        for model, asked in names.items()
        if model and len(asked) > 1
    ]
