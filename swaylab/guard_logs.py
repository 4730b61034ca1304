"""The log of ``swaylab serve``, read back."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from .analysis.core.intervals import rate
from .base.errors import InputError, first_few, printable
from .base.paths import as_path
from .pipelines.live.log import is_guard_log
from .pipelines.proxy.naming import UNNAMED
from .text import formats
from .text.formats import Table
from .text.pipeline import share
from .text.prose import paragraphs
from .text.spreadsheet import write_csv

_COLUMNS = "time guard shadow conversation link site action score evidence resent objection text"
_ACTIONS = {
    "flag": "flagged",
    "retry": "sent back",
    "block": "stopped",
    "unchecked": "guard failed",
}
_OBJECTIONS = ("flag", "retry", "block")
_SHOWN, _REPORTED = 5, 100


class GuardLog:
    """What a live guard saw and did. `read_guard_log` returns one. It prints as a summary.

    Attributes:
        path: The file.
        messages: A row for each reply and tool result. `action` is blank where none was checked.

    Example:
        >>> swaylab.read_guard_log("runs/serve.jsonl").messages  # doctest: +SKIP
    """

    def __init__(self, path: str | Path) -> None:
        self.path = as_path(path, "A log")
        if not is_guard_log(self.path):
            raise InputError(
                f"{self.path} is not a log of swaylab serve. Give the file of its --log."
            )
        self._broken: list[int] = []
        self._sites: dict[str, list[str]] = {}
        self.messages = pd.DataFrame(self._rows(), columns=_COLUMNS.split())

    def _rows(self) -> Iterator[dict[str, Any]]:
        start: dict[str, Any] = {}
        with self.path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, text in enumerate(file, 1):
                try:
                    line = json.loads(text) if text.strip() else None
                    if line is not None and "swaylab" in line:
                        name = "@".join(filter(None, [line["guard"], ",".join(line["sites"])]))
                        start = {"guard": name, "shadow": bool(line["shadow"])}
                        self._sites[name] = line["sites"]
                    elif line is not None:
                        yield start | line | {"site": str(line["site"]), "resent": "resent" in line}
                except (ValueError, LookupError, TypeError, RecursionError):
                    self._broken.append(number)

    def _periods(self) -> Iterator[tuple[str, bool, pd.DataFrame]]:
        """The messages under each guard, in shadow or not."""
        for _, rows in self.messages.groupby(["guard", "shadow"], sort=False):
            yield rows["guard"].iloc[0], bool(rows["shadow"].iloc[0]), rows

    @property
    def _title(self) -> str:
        rows = self.messages
        if rows.empty:
            return "live guard: no calls yet"
        times = pd.to_datetime(rows["time"], utc=True, format="ISO8601", errors="coerce")
        first, last = (str(each)[:16] for each in (times.min(), times.max()))
        conversations = rows["conversation"].nunique()
        return (
            f"live guard: {len(rows):,} messages in {conversations:,} conversations, {first} to "
            f"{last} UTC"
        )

    @cached_property
    def _sentences(self) -> list[str]:
        found = []
        for guard, shadow, rows in self._periods():
            judged = rows[rows["action"].isin(["pass", *_OBJECTIONS]) & ~rows["resent"]]
            objected = judged["action"].isin(_OBJECTIONS).to_numpy()
            estimate = rate(objected, pd.factorize(judged["conversation"])[0])
            text = (
                f"{guard} objected to {share(estimate, 'message')}."
                if estimate.n
                else f"{guard} judged no message."
            )
            found.append(f"In shadow, {text} All were delivered as they were." if shadow else text)
        return found

    def _tables(self, objections: int) -> list[Table]:
        counts = [
            {"guard": f"{guard} (shadow)" if shadow else guard, "site": site, "messages": len(own)}
            | {"checked": int(own["action"].notna().sum())}
            | {words: int((own["action"] == action).sum()) for action, words in _ACTIONS.items()}
            for guard, shadow, rows in self._periods()
            for site, own in rows.groupby("site", sort=False)
        ]
        notes = (
            ["In shadow, these are what it would have done."]
            if self.messages["shadow"].any()
            else []
        )
        latest = self.messages[self.messages["action"].isin(_OBJECTIONS)].dropna(subset="text")[
            ::-1
        ]
        shown = latest.head(objections)[["site", "objection", "text"]]
        if objections == _SHOWN:
            shown = shown.map(lambda text: " ".join(str(text).split())[:44])
        title = f"The latest {len(shown)} of {len(latest):,} objections."
        return [
            Table("What the guard did, by site.", pd.DataFrame(counts), notes),
            Table(title, shown),
        ]

    @cached_property
    def _caveats(self) -> list[str]:
        found = [
            "Nobody knows the true answers here. An objection may be a false alarm, and a message "
            "that passed may be wrong: a study measures both."
        ]
        for guard, _, rows in self._periods():
            if absent := [site for site in self._sites[guard] if site not in set(rows["site"])]:
                found.append(
                    f"No call was from {', '.join(absent)}, which {guard} guards. Check its match."
                )
        unnamed = (self.messages["site"] == UNNAMED) & self.messages["action"].isna()
        if unnamed.any():
            found.append(
                f"{unnamed.sum():,} of the replies were to calls that fit no agent's match, and "
                "went unchecked. If a guarded agent's prompt has changed, change its match."
            )
        checked = self.messages.dropna(subset="action")
        if alone := int(((checked["link"] == "new") & checked["evidence"].eq(False)).sum()):
            found.append(
                f"{alone:,} of {len(checked):,} checked messages began a conversation, so their "
                "only evidence was their own prompt. If other calls came before them, send the "
                "header X-Swaylab-Conversation."
            )
        if self._broken:
            lines = first_few([str(number) for number in self._broken], 5)
            found.append(f"These lines could not be read, and are left out: {lines}.")
        return list(dict.fromkeys(found))

    def report(self, out: str | Path | None = None) -> Path:
        """Write the report.

        Args:
            out: A folder, or a file that ends in ``.html``. By default ``NAME-report``.

        Returns:
            The report's path.
        """
        from .report.pipeline import write_plain_page

        place = Path(f"{self.path.stem}-report") if out is None else as_path(out, "out")
        file = place if place.suffix.lower() in (".html", ".htm") else place / "report.html"
        return write_plain_page(
            self._title, self._sentences, self._caveats, self._tables(_REPORTED), file
        )

    def export(self, out: str | Path) -> list[Path]:
        """Write `messages` as CSV.

        Args:
            out: Its folder.

        Returns:
            The file, in a list.
        """
        return [write_csv(self.messages, as_path(out, "out") / "messages.csv")]

    def __str__(self) -> str:
        tables = map(formats.text, self._tables(_SHOWN))
        parts = [
            self._title,
            paragraphs(self._sentences, "- "),
            *tables,
            paragraphs(self._caveats, "! "),
        ]
        return printable("\n\n".join(filter(None, parts)))

    __repr__ = __str__


def read_guard_log(path: str | Path) -> GuardLog:
    """Read the log that `serve` writes.

    Args:
        path: The file.

    Returns:
        What the guard saw and did.

    Raises:
        InputError: The file is no such log.

    Example:
        >>> print(swaylab.read_guard_log("runs/serve.jsonl"))  # doctest: +SKIP
    """
    return GuardLog(path)
