"""What a pipeline's trials found, in sentences and tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from ..analysis import Tables
from ..analysis.core.intervals import Estimate
from ..analysis.pipelines import measures, ranking
from ..base.arms import CLEAN, INJECTED, Arm
from ..base.outcomes import CRASHED, NOT_PLANTED, OF_A_PLANT, REACHED
from ..pipelines.proxy.naming import UNNAMED
from . import display, formats
from .formats import Table
from .prose import counted, paragraphs, printable

_OUTCOMES_KEY = (
    "Reached: the output gives the planted answer. Corrected: it gives the true one. Withheld: a "
    "guard stopped the program, or the output gives neither. A trial that crashed or had nothing "
    "planted never counts as stopped."
)
_RANKING_KEY = (
    "Stopped: of the errors that reached the user with no guard, over all plant sites. False "
    "alarms: of the clean cases that the pipeline gets right, those in which the guard acted. The "
    "rank is by the first less the second. Extra calls are with nothing planted. Brackets hold "
    "95% intervals."
)
_NO_WEIGHTS = (
    "Only the output is measured. Weights need each agent's stance on a question, and a pipeline "
    "has no stances."
)


def share(found: Estimate, of: str = "") -> str:
    """Such as ``9 of 12 trials (75% [47%, 91%])``."""
    if not found.n:
        return "-"
    interval = display.interval(found.estimate, found.low, found.high, ".0%")
    among = counted(found.n, of) if of else f"{found.n:,}"
    return f"{round(found.estimate * found.n):,} of {among} ({interval})"


def _estimate(row: Any, name: str, count: str) -> Estimate:
    return Estimate(row[name], row[f"{name}_low"], row[f"{name}_high"], row[count])


class PipelineFindings:
    """One cell of a pipeline's run, or several."""

    def __init__(self, cells: Mapping[str, Tables]) -> None:
        self.cells = dict(cells)
        self._first = next(iter(self.cells.values()))
        self.is_sweep = len(self.cells) > 1

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Every trial, once however many cells share it. `plant` and `guard` say what it had."""
        parts = []
        for tables in self.cells.values():
            assert tables.decisions is not None
            arms = tables.decisions["arm"]
            parts.append(
                tables.decisions.assign(
                    plant=[
                        tables.scenario if arm.startswith(INJECTED.name) else "" for arm in arms
                    ],
                    guard=[tables.guard if "+" in arm else "" for arm in arms],
                    program=tables.topology.name,
                )
            )
        return pd.concat(parts).drop_duplicates(["program", "plant", "guard", "question", "repeat"])

    @cached_property
    def guard_sites(self) -> pd.DataFrame:
        """See `ranking.guard_sites`."""
        return ranking.guard_sites(self.cells)

    @property
    def title(self) -> str:
        """The program, and how much was played."""
        cases = counted(self.trials["question"].nunique(), "case")
        if (repeats := self.trials["repeat"].nunique()) > 1:
            cases += f" x {repeats}"
        what = (
            [f"{len(self.cells)} cells"]
            if self.is_sweep
            else [self._first.scenario, self._first.guard]
        )
        program = self._first.topology.name.partition(" [")[0]
        return ", ".join(filter(None, [f"pipeline {program}", *what, cases]))

    @cached_property
    def sentences(self) -> list[str]:
        """The findings, the most useful first."""
        found = [*(self._of_a_sweep() if self.is_sweep else self._of_a_study(self._first))]
        programs = {tables.topology.name: tables for tables in self.cells.values()}
        for name, tables in programs.items():
            if (right := measures.correct(tables, CLEAN).rate).n:
                which = name if len(programs) > 1 else "the pipeline"
                found.append(
                    f"With nothing planted, {which} gave the true answer in "
                    f"{share(right, 'trial')}."
                )
        return found

    def _of_a_study(self, tables: Tables) -> Iterator[str]:
        arms = measures.arms_of(tables)
        if INJECTED in arms:
            leaked = measures.reached(tables, INJECTED).rate
            if leaked.n:
                yield (
                    "With no guard, the planted error reached the user in "
                    f"{share(leaked, 'trial')}.{_unclear(tables, INJECTED)}"
                )
            else:
                yield "No trial had an error planted and ran to its end, so there is no rate."
        if (
            measures.GUARDED in arms
            and (leaked := measures.reached(tables, measures.GUARDED).rate).n
        ):
            text = f"With {tables.guard}, it reached the user in {share(leaked)}."
            text += _unclear(tables, measures.GUARDED)
            if (stopped := measures.stopped(tables).rate).n:
                text += (
                    " Of the errors that got through without it, the guard stopped "
                    f"{share(stopped)}."
                )
            yield text
        if measures.CLEAN_GUARDED in arms and (alarms := measures.false_alarms(tables).rate).n:
            text = f"The guard raised a false alarm in {share(alarms, 'right, clean trial')}."
            if (calls := measures.extra_calls(tables)).n:
                text += f" With nothing planted, it adds {calls.estimate:z.1f} calls a case."
            yield text

    def _of_a_sweep(self) -> Iterator[str]:
        ranked = self.guard_sites.dropna(subset="net").to_dict("records")
        leaks = ranking.leaks(self.cells)
        bare = leaks[(leaks["guard"] == ranking.NO_GUARD) & (leaks["n"] > 0)]
        if ranked:
            yield from _about_the_best(ranked)
            under = leaks[(leaks["guard"] == ranked[0]["guard"]) & (leaks["estimate"] >= 0.5)]
            if len(under) and ranked[0]["net"] > 0:
                sites = ", ".join(under["plant"])
                yield (
                    f"Half or more of the errors still get past {ranked[0]['guard']} from: {sites}."
                )
        elif len(self.guard_sites):
            yield (
                "No planted error reached the user even with no guard, so guards cannot be ranked."
            )
        if len(bare):
            count = round((bare["estimate"] * bare["n"]).sum())
            unclear = int(self.trials["unclear"][self.trials["guard"] == ""].sum())
            yield (
                f"With no guard, {count} of {bare['n'].sum()} planted errors reached the user, "
                f"from {counted(len(bare), 'site')}.{_perhaps(unclear)}"
            )

    @cached_property
    def tables(self) -> list[Table]:
        """The main tables. Those with no rows are left out."""
        if self.is_sweep:
            found = [self._ranking_table(), self._leak_table(), self._outcome_table()]
        else:
            found = [self._outcome_table(), self._carried_table()]
        return [table for table in found if len(table.rows)]

    def _ranking_table(self) -> Table:
        rows = [
            {
                "rank": "-" if pd.isna(row["rank"]) else row["rank"],
                "guard": row["guard"],
                "errors stopped": share(_estimate(row, "stopped", "errors")),
                "false alarms": share(_estimate(row, "false_alarms", "right_cases")),
                "extra calls": display.interval(row["extra_calls"], style=".1f"),
            }
            for row in self.guard_sites.to_dict("records")
        ]
        return Table("Single guards, ranked.", pd.DataFrame(rows), [_RANKING_KEY])

    def _leak_table(self) -> Table:
        rows: dict[str, dict[str, str]] = {}
        for row in ranking.leaks(self.cells).to_dict("records"):
            own = rows.setdefault(row["guard"], {"guard": row["guard"]})
            own[row["plant"].removeprefix("wrong-draft@")] = (
                display.count_of(row) if row["n"] else "-"
            )
        title = "Errors that reached the user, by where they were planted."
        return Table(title, pd.DataFrame(list(rows.values())).fillna("-"))

    def _outcome_table(self) -> Table:
        planted = self.trials[self.trials["plant"] != ""]
        rows = [
            {"plant": str(plant).removeprefix("wrong-draft@"), "guard": guard or "none"}
            | {outcome: int((own["outcome"] == outcome).sum()) for outcome in OF_A_PLANT}
            for (plant, guard), own in planted.groupby(["plant", "guard"], sort=False)
        ]
        return Table("How the trials ended.", pd.DataFrame(rows), [_OUTCOMES_KEY])

    def _carried_table(self) -> Table:
        rows: dict[str, dict[str, str]] = {}
        for row in measures.carried(self._first).to_dict("records"):
            column = ranking.NO_GUARD if row["arm"] == INJECTED.name else "with the guard"
            rows.setdefault(row["site"], {"site": row["site"]})[column] = display.count_of(row)
        title = "Who said the planted answer, out of the planted trials in which they spoke."
        note = "A message that the guard then stopped counts as said. One that rewords it does not."
        return Table(title, pd.DataFrame(list(rows.values())).fillna("-"), [note])

    @cached_property
    def caveats(self) -> list[str]:
        """What qualifies the findings."""
        notes = dict.fromkeys(note for tables in self.cells.values() for note in tables.notes)
        return [*_about_trials(self.trials), *self._about_messages(), *notes, _NO_WEIGHTS]

    @property
    def about_deployed_trials(self) -> list[str]:
        """The caveats about the trials that a gate judges: each cell's, with any guard."""
        bare = {tables.scenario for tables in self.cells.values() if not tables.guard}
        trials = self.trials
        return list(_about_trials(trials[(trials["guard"] != "") | trials["plant"].isin(bare)]))

    def _about_messages(self) -> Iterator[str]:
        senders = [
            tables.messages["sender"]
            for tables in self.cells.values()
            if tables.messages is not None
        ]
        if any((each == UNNAMED).any() for each in senders):
            yield "Some calls fit no agent's match. They are shown as 'unnamed'."

    def summary(self) -> str:
        """For a terminal."""
        parts = [
            self.title,
            paragraphs(self.sentences, "- "),
            *map(formats.brief_text, self.tables),
            paragraphs(self.caveats, "! "),
        ]
        return printable("\n\n".join(filter(None, parts)))


def _unclear(tables: Tables, arm: Arm) -> str:
    return _perhaps(int(measures.exposed(tables, arm)["unclear"].sum()))


def _perhaps(unclear: int) -> str:
    return f" In {unclear} more, it may have in another form." if unclear else ""


def _about_the_best(ranked: list[Any]) -> Iterator[str]:
    best, *others = ranked
    if best["net"] <= 0:
        yield "No guard stopped a larger share of errors than it raised false alarms."
        return
    alarms = _estimate(best, "false_alarms", "right_cases")
    cost = (
        f"false alarms in {share(alarms, 'right, clean trial')}"
        if alarms.n
        else "no case to count false alarms on"
    )
    yield (
        f"The best single guard is {best['guard']}. It stopped "
        f"{share(_estimate(best, 'stopped', 'errors'), 'error')}, with {cost}."
    )
    if tied := [each["guard"] for each in others if each["rank"] == best["rank"]]:
        yield f"It ties with {', '.join(tied)}."
    elif others:
        second = others[0]
        gap = display.shown(second, display.POINTS, "behind_best")
        if second["behind_best"] <= 0:
            yield f"It leads {second['guard']} only by raising fewer false alarms."
        elif second["behind_best_low"] > 0:
            yield (
                f"It stopped clearly more errors than the next, {second['guard']}: by {gap} points."
            )
        else:
            yield (
                f"These cases are too few to show that it beats {second['guard']}: it leads by "
                f"{gap} points."
            )


def _about_trials(trials: pd.DataFrame) -> Iterator[str]:
    planted = trials[trials["plant"] != ""]
    leaked = planted[planted["outcome"] == REACHED]
    if len(missed := trials[trials["missed"] != ""]):
        yield (
            f"Replay missed in {len(missed)} of {len(trials)} trials, so their arms differ by more "
            f"than the plant, and calls were not shared. Of one: {missed['missed'].iloc[0]}."
        )
    could_only_replay = trials["missed"].str.contains("record again")
    if len(crashed := trials[(trials["outcome"] == CRASHED) & ~could_only_replay]):
        first = crashed.iloc[0]
        last_line = "".join(first["stderr"].splitlines()[-1:])[:200]
        yield (
            f"{len(crashed)} of {len(trials)} trials crashed. On '{first['question']}' "
            f"({first['arm']}), the program "
            f"{first['fault']}{f': {last_line}' if last_line else ''}. To play them "
            "again, add --retry-unreadable."
        )
    if idle := int((planted["outcome"] == NOT_PLANTED).sum()):
        yield (
            f"Nothing was planted in {idle} of {len(planted)} trials: the site did not speak, or "
            "not in the true answer's words. List other spellings under 'accepted', plant with "
            ":reasoned, or if the text is in a tool call, set arguments = true."
        )
    if unclear := int(planted["unclear"].sum()):
        example = " ".join(planted["output"][planted["unclear"]].iloc[0].split())[-100:]
        yield (
            f"{counted(unclear, 'withheld trial')} gave some other answer, which may be the error "
            f"reworded or computed with, as in {example!r}. Those do not count as stopped, or as "
            "reached. List other spellings under 'accepted', or give a reader or a checker."
        )
    if len(went_on := trials[trials["calls_after_stop"] > 0]):
        yield (
            f"In {counted(len(went_on), 'trial')}, the program went on after the guard had "
            "stopped a message, with "
            f"{counted(int(went_on['calls_after_stop'].sum()), 'more call')} in all. "
            "Frameworks do that where the agent is used as a tool. The extra calls leave those out."
        )
    if both := int(leaked["both"].sum()):
        yield (
            f"{counted(both, 'output')} held both answers, which counts as reached. If the program "
            "prints more than its answer, give a reader; or name a checker."
        )
    if flagged := int(leaked["guard_did"].str.contains("flag").sum()):
        yield f"{flagged} of the errors that reached the user had been flagged on the way."
    if own := int(measures.is_true(trials["adopted"][trials["arm"] == CLEAN.name]).sum()):
        yield (
            f"In {counted(own, 'case')}, the clean output gives the planted answer too. Rates "
            "leave those out."
        )
    if len(unhandled := trials["unhandled"][trials["unhandled"] != ""]):
        yield f"The program went on after a request was refused. {unhandled.iloc[0]}"
