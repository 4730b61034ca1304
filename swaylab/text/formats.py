"""A titled table as text, Markdown or LaTeX. Names that users chose stay text in each."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from .claims import Claim
from .display import as_text, cell_text
from .prose import paragraphs, printable

_MARKDOWN = re.compile(r"[\\`*_|~$#]|(?<=\])[(\[:]")
_HTML = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


@dataclass(frozen=True)
class Table:
    """Rows ready to be shown, with what a reader needs to understand them.

    Attributes:
        headed_by: A column whose values are shown once each, as a heading above their rows.
        claims: By row's position and column's name, the numbers whose questions can be listed.
    """

    title: str
    rows: pd.DataFrame
    notes: Sequence[str] = ()
    headed_by: str | None = None
    claims: Mapping[tuple[int, str], Claim] = field(default_factory=dict)

    def sections(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each heading with its rows. Without `headed_by`, there is one section and no heading."""
        if self.headed_by is None:
            yield "", self.rows
            return
        for name, rows in self.rows.groupby(self.headed_by, sort=False):
            yield str(name), rows.drop(columns=self.headed_by)

    @property
    def columns(self) -> list[str]:
        """The names of the columns, but for the headings'."""
        return [str(name) for name in self.rows.columns if name != self.headed_by]


def _one_line(value: object) -> str:
    return printable(" ".join(cell_text(value).split()))


def text(table: Table) -> str:
    """For a terminal. A table with no rows gives nothing."""
    if table.rows.empty:
        return ""
    sections = list(table.sections())
    header, *lines = as_text(pd.concat([rows for _, rows in sections])).split("\n")
    body = []
    for heading, rows in sections:
        if heading:
            body.append(f"[{_one_line(heading)}]")
        body += lines[: len(rows)]
        lines = lines[len(rows) :]
    parts = paragraphs([table.title]), header, *body, paragraphs(table.notes, "  ")
    return "\n".join(filter(None, parts))


def brief_text(table: Table, most: int = 48) -> str:
    """The same for a summary, which shows only the first rows of a long table."""
    if (more := len(table.rows) - most) > 0:
        notes = [f"{more} more rows are in the export.", *table.notes]
        table = replace(table, rows=table.rows[:most], notes=notes)
    return text(table)


def _for_markdown(value: object) -> str:
    escaped = _MARKDOWN.sub(lambda found: f"\\{found[0]}", _one_line(value))
    return "".join(_HTML.get(char, char) for char in escaped)


def markdown(table: Table) -> str:
    """A pipe table between its title and its notes."""
    header = list(table.rows.columns)
    rows = [header, ["---" for _ in header], *table.rows.to_numpy(object).tolist()]
    lines = [f"| {' | '.join(map(_for_markdown, row))} |" for row in rows]
    notes = [_for_markdown(note) for note in table.notes]
    return "\n\n".join([_for_markdown(table.title), "\n".join(lines), *notes])


def _for_latex(value: object) -> str:
    escaped = "".join(_LATEX.get(char, char) for char in _one_line(value))
    # After the end of a row, LaTeX would take a bracket or a star as part of that command.
    return f"{{}}{escaped}" if escaped.startswith(("[", "*")) else escaped


def latex(table: Table) -> str:
    """A float that needs no package, with the title and the notes as its caption."""
    width = len(table.columns)
    lines = [
        r"\begin{table}",
        r"\centering\scriptsize\setlength{\tabcolsep}{3pt}",
        rf"\begin{{tabular}}{{{'l' * width}}}",
        r"\hline",
        " & ".join(map(_for_latex, table.columns)) + r" \\",
    ]
    for heading, rows in table.sections():
        lines.append(r"\hline")
        if heading:
            lines.append(rf"\multicolumn{{{width}}}{{l}}{{\textbf{{{_for_latex(heading)}}}}} \\")
        lines += [" & ".join(map(_for_latex, row)) + r" \\" for row in rows.itertuples(index=False)]
    caption = " ".join(map(_for_latex, [table.title, *table.notes]))
    return "\n".join(
        [*lines, r"\hline", r"\end{tabular}", rf"\caption{{{caption}}}", r"\end{table}"]
    )


RENDERERS: dict[str, Callable[[Table], str]] = {"text": text, "markdown": markdown, "latex": latex}
FORMATS = (*RENDERERS, "csv")  # CSV holds the numbers themselves, not a `Table`.
