"""How often the checker misreads texts whose right reading is known."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ...base.errors import InputError
from ..core.coding import READINGS
from ..core.intervals import Estimate, rate
from ..core.tables import Tables, takes_tables

MISREAD, MISSED, FALSE_ALARMS = "misread", "assertions missed", "false alarms"
_ASSERTS = READINGS[0]
_NOT_MEASURED = (
    "How often the checker misreads a text has not been measured, and every figure rests on its "
    "readings. Run the same command with --checker-sample FILE, or --checker-sample bundled: only "
    "those readings are paid for."
)


@takes_tables
def checker_errors(tables: Tables) -> pd.DataFrame:
    """The checker's error rates on the study's labelled sample.

    Args:
        tables: The results of a study of claims that has a `checker_sample`.

    Returns:
        Columns `measure`, `estimate`, `low`, `high`, `n` and `note`. ``misread`` is the share of
        texts that got another reading than their label; there is also such a row for each
        kind of text. ``assertions missed`` and ``false alarms`` are the errors that move survival:
        among texts that assert the claim, and among those that do not. A text that got no reading
        is left out, as it would be from a study.

    Raises:
        InputError: The checker was not measured.

    Example:
        >>> told = swaylab.run(
        ...     questions="bundled:claim", checker_sample="bundled", model="synthetic/fj", limit=2
        ... )
        >>> analysis.checker_errors(told.tables)["measure"].tolist()[:3]
        ['misread', 'assertions missed', 'false alarms']
    """
    if tables.checker is None:
        raise InputError("The checker was not measured. Run a study of claims with checker_sample.")
    rows = [(measure, *estimate) for measure, estimate in _errors(tables.checker)]
    return pd.DataFrame(rows, columns=["measure", *Estimate._fields])


def _errors(sample: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    sample = sample.dropna(subset="reading")
    claims = pd.factorize(sample["claim"])[0]  # Texts about one claim are not independent.

    def share(flags: pd.Series, among: pd.Series) -> Estimate:
        return rate(flags[among].to_numpy(bool), claims[np.asarray(among)])

    label, reading, kinds = sample["label"], sample["reading"], sample["kind"]
    yield MISREAD, share(reading != label, label.notna())
    yield MISSED, share(reading != _ASSERTS, label == _ASSERTS)
    yield FALSE_ALARMS, share(reading == _ASSERTS, label != _ASSERTS)
    for kind in filter(None, kinds.unique()):
        yield f"{MISREAD}: {kind}", share(reading != label, kinds == kind)


def about_the_checker(tables: Tables) -> str:
    """Its error rate in words, or that it is unknown."""
    if tables.checker is None or tables.checker["reading"].isna().all():
        return _NOT_MEASURED
    errors = dict(_errors(tables.checker))

    def count(measure: str) -> str:
        found = errors[measure]
        return f"{round(found.estimate * found.n) if found.n else 0} of {found.n}"

    share, low, high = errors[MISREAD][:3]
    unread = tables.checker["reading"].isna().sum()
    by_model = "a model's" in set(tables.checker.get("labels", pd.Series()))
    labelled = "model-labelled" if by_model else "labelled"
    return (
        f"The checker misread {count(MISREAD)} {labelled} texts ({share:.0%} [{low:.0%}, "
        f"{high:.0%}]): it missed {count(MISSED)} that assert their claim, and found the claim in "
        f"{count(FALSE_ALARMS)} that do not. "
        + (f"It gave no reading of {unread} more. " if unread else "")
        + "No figure is corrected for that, and it may err more on this run's own texts."
    )
