"""Fitting the lists of questions and the transcripts into the room that a page has left."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..text.claims import Claim
from ..text.overview import Overview
from ..text.prose import printable
from .cases import Case, Reader, cases_of, worst_first
from .listings import Listing, listing_of, ranked_cases
from .sections import CELLS_IN_FULL, cells_in_full

WORST_CASES = 3  # These stand open.
_SHARE_FOR_LISTS = 0.45  # Of the room, where the lists and the transcripts do not both fit.
_FIRST_ROWS = 100  # Of a list that does not fit whole.
# Sizes in bytes, only for planning. What is written is measured.
_A_LIST = 900
_A_ROW = 240
_SHORTEST_LINE = 40


@dataclass
class Evidence:
    """What was found room for, as HTML.

    Attributes:
        claims: The number of each claim's list, for its anchor. `cases` is the same for
            transcripts. What has no number is not on the page, and must not be linked to.
        cut_lists: How many of the lists lack some rows.
        lost_lists: How many are not on the page at all.
    """

    claims: dict[Claim, int] = field(default_factory=dict)
    cases: dict[Case, int] = field(default_factory=dict)
    lists: list[str] = field(default_factory=list)
    transcripts: list[str] = field(default_factory=list)
    cut_lists: int = 0
    lost_lists: int = 0
    shortened: bool = False


def size(html: str) -> int:
    """The bytes that some HTML takes in the file."""
    return len(printable(html).encode())


def gather(
    overview: Overview, claims: Iterable[Claim], read: Reader | None, macros: Any, room: int
) -> Evidence:
    """As much as fits in `room` bytes. `macros` are those of ``parts.html``."""
    listings = {claim: listing_of(claim, overview) for claim in claims}
    wanted = sum(_A_LIST + _A_ROW * listing.available for listing in listings.values())
    evidence = Evidence()
    if read is not None:
        kept_for_lists = min(wanted, int(room * _SHARE_FOR_LISTS))
        room -= _add_transcripts(evidence, overview, read, macros, room - kept_for_lists)
    _add_lists(evidence, listings, macros, room, name_cells=len(overview.cells) > 1)
    return evidence


def _cases(overview: Overview) -> Iterator[Case]:
    """Every case, worst first. The most harmed cells and those shown in full take turns."""

    def of(cell: str) -> Iterator[Case]:
        tables = overview.cells[cell]
        return cases_of(cell, tables, worst_first(tables))

    cells = list(overview.cells)
    if overview.comparable:
        by_harm = overview.comparison.sort_values("harm", ascending=False, kind="stable")
        cells = list(by_harm["cell"])
    first = dict.fromkeys([*cells[:CELLS_IN_FULL], *cells_in_full(overview)])
    turns = deque(map(of, first))
    while turns:
        cases = turns.popleft()
        if case := next(cases, None):
            yield case
            turns.append(cases)
    # Where the ranking has every case, it spares loading each of many cells a second time.
    all_ranked = overview.comparable and overview.cases == len(overview.outcomes) * len(cells)
    for cell in cells:
        if cell not in first:
            yield from ranked_cases(cell, overview)[0] if all_ranked else of(cell)


def _add_transcripts(
    evidence: Evidence, overview: Overview, read: Reader, macros: Any, room: int
) -> int:
    """Add them until one does not fit, and return the bytes used."""
    used, name_cells = 0, len(overview.cells) > 1
    for number, transcript in enumerate(filter(None, map(read, _cases(overview))), 1):
        html = None
        if used + transcript.lines * _SHORTEST_LINE <= room:
            html = macros.transcript(transcript, number, number <= WORST_CASES, name_cells)
        if number == 1 and (html is None or size(html) > room):
            html = macros.transcript(transcript.shortened(), number, True, name_cells)
            evidence.shortened = True
        if html is None or used + (taken := size(html)) > room:
            break
        used += taken
        evidence.cases[transcript.case] = number
        evidence.transcripts.append(html)
    return used


def _add_lists(
    evidence: Evidence, listings: Mapping[Claim, Listing], macros: Any, room: int, name_cells: bool
) -> None:
    """Give every list its first rows, and then complete those that fit, in the page's order."""

    def render(claim: Claim, count: int) -> str:
        listing, cell = listings[claim], claim.cell if name_cells else ""
        rows = list(listing.rows(count))
        html: str = macros.listing(listing, rows, evidence.claims[claim], cell, evidence.cases)
        return html

    each = room // max(len(listings), 1)
    first_rows = min(max((each - _A_LIST) // _A_ROW, 1), _FIRST_ROWS)
    written: dict[Claim, str] = {}
    for number, claim in enumerate(listings, 1):
        evidence.claims[claim] = number
        html = render(claim, first_rows)
        if size(html) > room:
            del evidence.claims[claim]
            evidence.lost_lists += 1
        else:
            written[claim] = html
            room -= size(html)
    for claim, start in written.items():
        total, taken = listings[claim].total, size(start)
        if total <= first_rows:
            continue
        likely = (taken - _A_LIST) * total / first_rows
        if total == listings[claim].available and likely <= room + taken:
            whole = render(claim, total)
            if size(whole) <= room + taken:
                written[claim] = whole
                room -= size(whole) - taken
                continue
        evidence.cut_lists += 1
    evidence.lists = list(written.values())
