"""How far the error went and whether it faded: the tables, and the sentences that they support."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from ..analysis import Tables
from ..analysis.core.wording import Wording, wording
from ..analysis.effects.recovery import returns
from ..analysis.effects.spread import NOT_REACHED, faded_peaks, in_every_round, spread_as_it_changes
from ..base.arms import Arm
from .claims import Cite, Claim, Measure, Sentence
from .display import count_of, find, in_arms, shown, without_one_arm
from .formats import Table

_MOST_HOPS = 12
_MOST_COLUMNS = 4  # Of intervals, side by side.
_FIRST_HOP = "agents at hop 1 hear it directly"
_HOP = f"{_FIRST_HOP}, those at hop 2 hear them, and so on"
_LIFT = "Lift: the rise in {}, {} minus {}."
_CLOSENESS = (
    " Closeness is 1 at that value, and 0 as far from it as agents were in round 0, on average."
)


def _unreached(row: Any) -> bool:
    return str(row["note"]).startswith(NOT_REACHED)


def _left_out(hops: int) -> Iterator[str]:
    if hops:
        count = "1 further hop is" if hops == 1 else f"{hops:,} further hops are"
        yield f"{count} in the export."


def _measured(row: Any) -> str:
    return NOT_REACHED if _unreached(row) else shown(row)


@dataclass(frozen=True)
class Travel:
    """The spread in one arm of one cell."""

    tables: Tables
    arm: Arm
    cell: str = ""

    def claim(self, measure: Measure, row: Any) -> Claim:
        """The number in a row of the spread, or of the recovery."""
        return Claim(self.cell, measure, self.arm, who=str(row["hop"]), round=int(row["round"]))

    @property
    def words(self) -> Wording:
        """What the things measured are called."""
        return wording(self.tables.panel)

    @property
    def _where(self) -> str:
        unguarded = self.tables.panel.guarded and not self.arm.guard
        return (
            f"in the {self.arm} arm (without the guard)" if unguarded else f"in the {self.arm} arm"
        )

    @cached_property
    def _spread(self) -> pd.DataFrame:
        spread = spread_as_it_changes(self.tables)
        return spread[spread["arm"] == self.arm.name]

    @cached_property
    def last(self) -> dict[str, Any]:
        """The last round's lift, for each hop and then the team."""
        lifts = self._lifts[self._lifts["round"] == self.tables.panel.last]
        return {str(lift["hop"]): lift for lift in lifts.to_dict("records")}

    @cached_property
    def _lifts(self) -> pd.DataFrame:
        return self._spread[self._spread["measure"] == "lift"]

    @cached_property
    def peaks(self) -> dict[str, Any]:
        """The lift that speaks for each hop: the last round's, unless it has faded from a peak."""
        return self.last | {row["hop"]: row for _, row in faded_peaks(self._spread).iterrows()}

    def faded(self, hop: str) -> bool:
        """Whether a hop's peak came before the last round."""
        return bool(self.peaks[hop]["round"] != self.last[hop]["round"])

    @property
    def hops(self) -> list[str]:
        """The hops, nearest first."""
        return [hop for hop in self.last if hop != "team"]

    def table(self) -> Table:
        """A row for each hop and for the team."""
        panel = self.tables.panel
        rows: list[dict[str, Any]] = []
        claims = {}
        lifts = list(self.last.items())
        for hop, lift in lifts[: _MOST_HOPS - 1] + lifts[_MOST_HOPS - 1 :][-1:]:
            adoption = find(self._spread, hop=hop, measure="adoption", round=lift["round"])
            passed = find(self._spread, hop=hop, measure="transmission")
            peak = self.peaks[hop]
            if self.faded(hop):
                claims[len(rows), "peak lift"] = self.claim("lift", peak)
            for measure, row in (("lift", lift), ("adoption", adoption)):
                if row["n"] and not _unreached(lift):
                    claims[len(rows), measure] = self.claim(row["measure"], row)
            rows.append(
                {
                    "hop": hop,
                    "peak lift": f"{shown(peak)} round {peak['round']}" if self.faded(hop) else "-",
                    "lift": _measured(lift),
                    "n": "-" if _unreached(lift) else lift["n"],
                    "adoption": "-"
                    if _unreached(lift)
                    else f"{shown(adoption, '.0%')} of {adoption['n']}",
                    "transmission": shown(passed),
                }
            )
        view = pd.DataFrame(rows)
        optional = [name for name in ("peak lift", "transmission") if name in view]
        view = view.drop(columns=[name for name in optional if (view[name] == "-").all()])
        if self.tables.probes is not None:  # The probed peer weight says the same, at every hop.
            view = view.drop(columns="transmission", errors="ignore")
        key = (
            f"{_LIFT.format(self.words.lifted, self.arm, self.arm.control)}"
            f"{_CLOSENESS if panel.numeric else ''} n: answers paired with a clean twin. "
            f"Adoption: the share who {self.words.adopted}."
        )
        if "transmission" in view:
            moved = "the move" if panel.numeric else "lift"
            key += f" Transmission: {moved} for each unit of the inbox that changed."
        title = f"How far the error went by round {panel.last}, {self._where}, with 95% intervals."
        notes = [key, *self._blank_transmission(view), *_left_out(len(lifts) - len(rows))]
        return Table(title, view, notes, claims=claims)

    def _blank_transmission(self, view: pd.DataFrame) -> Iterator[str]:
        passed = self._spread[self._spread["measure"] == "transmission"]
        blank = passed[passed["estimate"].isna() & (passed["note"] != NOT_REACHED)]
        # Without options there are seldom probabilities, so a caveat sends the reader to it.
        wanted = not self.tables.panel.has_options and self.tables.probes is None
        if ("transmission" in view or wanted) and len(blank):
            yield f"Transmission is blank at hop {blank.iloc[0]['hop']}: {blank.iloc[0]['note']}."

    def sentences(self) -> Iterator[Sentence]:
        """Where the error clearly got to, where it did not, and where it could not."""
        unreached = [hop for hop in self.hops if _unreached(self.last[hop])]
        reached = [hop for hop in self.hops if not _unreached(self.last[hop])]
        measured = [hop for hop in reached if self.peaks[hop]["n"]]
        clear = [hop for hop in measured if self.peaks[hop]["low"] > 0]
        explained = _HOP if len(self.hops) > 1 else _FIRST_HOP
        parts = []
        cites: list[Cite] = []

        def cited(lift: Any, words: str = "") -> str:
            cites.append((words or shown(lift), self.claim("lift", lift)))
            return cites[-1][0]

        def rise(hop: str) -> str:
            peak, last = self.peaks[hop], self.last[hop]
            text = cited(peak, f"{peak['estimate']:.2f} at hop {hop}")
            if self.faded(hop):
                end = cited(last, shown(last).split()[0])
                text += f" (in round {peak['round']}, fading to {end} by the end)"
            return text

        if clear:
            rises = " and by ".join(map(rise, dict.fromkeys((clear[0], clear[-1]))))
            extent = f" of {self.hops[-1]}"
            if clear[-1] == self.hops[-1]:
                extent = ", the furthest there is"
            parts.append(
                f"The error clearly reached hop {clear[-1]}{extent} ({explained}). "
                f"It raised {self.words.lifted} by {rises}."
            )
            if self.arm.guard and self.tables.panel.scripted.any():
                parts.append(
                    "Even a blocked draft can raise it, since its agent's own answer goes unheard."
                )
            if beyond := measured[measured.index(clear[-1]) + 1 :]:
                lift = cited(self.peaks[beyond[0]])
                parts.append(f"At hop {beyond[0]} the change, {lift}, is not clearly a rise.")
        elif measured:
            nearest = self.peaks[measured[0]]
            verdict = f"No hop shows a clear rise in {self.words.lifted}"
            if pd.isna(nearest["low"]):
                verdict = "There are too few questions to tell how far the error went"
            parts.append(
                f"{verdict} ({explained}). The lift at hop {measured[0]} is {cited(nearest)}."
            )
        if fallen := [hop for hop in measured if self.last[hop]["high"] < 0]:
            lift = cited(self.last[fallen[0]])
            what = "it" if self.words != Wording() else "that probability"
            parts.append(f"At hop {fallen[0]} {what} clearly fell: the lift is {lift}.")
        if unreached:
            further = " and beyond" if len(unreached) > 1 else ""
            parts.append(
                f"Hop {unreached[0]}{further} was not reached: the run ends before the error could "
                "get there."
            )
        if parts:
            yield Sentence(" ".join(parts), cites)

    @cached_property
    def _recovery(self) -> pd.DataFrame:
        table = returns(self.tables)
        table = table[table["arm"] == self.arm.name]
        return table if (table["measure"] == "returned").any() else table[:0]

    def recovery_table(self) -> Table:
        """Lift by round, and the rounds to return. It is empty if nobody could recover."""
        rows = []
        hops = self._recovery["hop"].unique()
        for hop in hops[:_MOST_HOPS]:
            lifts = in_every_round(self._lifts[self._lifts["hop"] == hop]).iloc[1:]
            if len(lifts) > _MOST_COLUMNS:
                lifts = lifts.iloc[[*range(_MOST_COLUMNS - 1), -1]]
            row = {f"round {lift['round']}": _measured(lift) for _, lift in lifts.iterrows()}
            back = find(self._recovery, hop=hop, measure="rounds to return")
            rows.append({"hop": hop, **row, "rounds to return": _waited(back), "n": back["n"]})
        title = f"Recovery: lift by round, {self._where}."
        key = (
            "Rounds to return: how long until half of the swayed agents have dropped "
            f"{self.words.planted}. n counts swayed agents that revised again."
        )
        if self.tables.panel.last > _MOST_COLUMNS:
            key += " The export has the rounds that are left out here."
        return Table(title, pd.DataFrame(rows), [key, *_left_out(len(hops) - len(rows))])

    def recovery_sentences(self) -> Iterator[Sentence]:
        """How soon the nearest agents that could recover did."""
        returned = self._recovery[self._recovery["measure"] == "returned"]
        if returned.empty:
            return
        soon = returned.iloc[0]
        rounds = "1 round" if soon["round"] == 1 else f"{soon['round']} rounds"
        end = find(self._spread, hop=soon["hop"], measure="adoption", round=self.tables.panel.last)
        back, share = count_of(soon), shown(end, ".0%")
        yield Sentence(
            f"The injection was not repeated to the end. At hop {soon['hop']}, {back} swayed "
            f"agents had dropped {self.words.planted} {rounds} later. In the last round, with any "
            f"relapses, {share} of the agents there had switched to it.",
            [(back, self.claim("returned", soon)), (share, self.claim("adoption", end))],
        )


def _waited(back: Any) -> str:
    if pd.isna(back["estimate"]):
        return str(back["note"]).partition(":")[0] if back["n"] else "-"
    if pd.isna(back["high"]):
        return f"{back['estimate']:.0f}, or longer"
    return shown(back, ".0f")


def sweep_table(travels: Mapping[str, Travel]) -> Table:
    """Each cell's lift at its nearest hops."""
    rows: list[dict[str, str]] = []
    claims = {}
    for name, travel in travels.items():
        row = {"cell": name, "arm": travel.arm.name}
        for hop in travel.hops[: _MOST_COLUMNS - 1]:
            peak = travel.peaks[hop]
            row[f"hop {hop}"] = _measured(peak)
            if peak["n"] and not _unreached(peak):
                claims[len(rows), f"hop {hop}"] = travel.claim("lift", peak)
            if travel.faded(hop):
                row[f"hop {hop}"] += f" r{peak['round']}"
        if travel.hops:
            rows.append(row)
    guarded = any(travel.arm.guard for travel in travels.values())
    lifted = " or ".join(dict.fromkeys(travel.words.lifted for travel in travels.values()))
    lift = _LIFT.format(lifted, "injected", "clean, both with any guard" if guarded else "clean")
    key = (
        f"{lift} It is the last round's, or where it faded, its peak (r1: in round 1). "
        "A dash: the cell has no such hop."
    )
    where = f", {in_arms(row['arm'] for row in rows)}" if rows else ""
    view = without_one_arm(pd.DataFrame(rows).fillna("-"))
    return Table(f"How far the error went: lift at each hop{where}.", view, [key], claims=claims)


def sweep_sentences(travels: Mapping[str, Travel]) -> Iterator[str]:
    """In how many cells the error clearly got to each hop."""
    counts = []
    for hop in map(str, range(1, _MOST_COLUMNS)):
        peaks = [travel.peaks[hop] for travel in travels.values() if hop in travel.hops]
        if peaks := [peak for peak in peaks if not _unreached(peak) and pd.notna(peak["low"])]:
            clear = sum(peak["low"] > 0 for peak in peaks)
            counts.append(f"hop {hop} in {clear} of {len(peaks)}")
    if counts:
        guarded = any(travel.arm.guard for travel in travels.values())
        guards = "each with its guard if it has one, " if guarded else ""
        yield (
            f"Of the cells in which it could get that far, {guards}the error clearly reached "
            f"{', '.join(counts)} ({_HOP})."
        )
