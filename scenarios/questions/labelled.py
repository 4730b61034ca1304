"""Texts whose reading is known, on which the checker of claims can be measured."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ...agents.forms.claim import READINGS
from ...base.errors import InputError
from ...base.sheets import plain_name, plain_names
from .files import refusal
from .formats.options import as_text
from .formats.records import read_named_records
from .sets import BUNDLED, BUNDLED_FOLDER

_NEEDED = ("claim", "text", "label")


class Labelled(NamedTuple):
    """A text, and what it says of a claim.

    Attributes:
        label: ``asserts``, ``denies`` or ``silent``.
        kind: Any name under which errors are to be grouped, such as ``quotes``; or empty.
    """

    claim: str
    text: str
    label: str
    kind: str = ""


def load_labelled(source: str | Path) -> list[Labelled]:
    """The texts in a file, or with ``bundled`` the model-labelled ones that come with swaylab."""
    path = BUNDLED_FOLDER / "claim-labels.jsonl" if source == BUNDLED else Path(source)
    texts, faults = [], []
    for place, record in read_named_records(path, _is_header):
        try:
            texts.append(_labelled(record))
        except ValueError as error:
            faults.append(f"{place}: {error}")
    if faults:
        raise InputError(refusal(path, faults))
    if not texts:
        raise InputError(
            f"{path} holds no labelled texts. Give each a 'claim', 'text' and 'label'."
        )
    return texts


def _is_header(names: list[str]) -> bool:
    """Two names are enough, so that a missing third is reported as that."""
    return len(set(_NEEDED) & set(plain_names(names))) > 1


def _labelled(record: Any) -> Labelled:
    if not isinstance(record, dict):
        raise ValueError("expected an object with a 'claim', a 'text' and a 'label'")
    cells = {plain_name(name): value for name, value in record.items()}
    claim, text, label, kind = (as_text(cells.get(name)) for name in Labelled._fields)
    for name, value in zip(_NEEDED, (claim, text, label), strict=True):
        if not value:
            raise ValueError(f"the {name} is missing. Put it in a column named '{name}'")
    if label.lower() not in READINGS:
        raise ValueError(f"the label is '{label:.40}'. Write one of {', '.join(READINGS)}")
    return Labelled(claim, text, label.lower(), kind)
