"""Whether a pilot saw revisions like those of the teams to forecast, and which pilot would."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...base.errors import InputError
from ..core.intervals import FEWEST_QUESTIONS, Array
from ..dynamics.held_out import heard_arms
from .layout import Layout
from .measures import Target
from .pilot import Pilot
from .starts import startable

_MOST_SIZES = 4  # A pilot probes so many inbox sizes: as many seats as one hop has probed.
_WORTH_SAYING = 0.02  # The share of revisions that must be outside.
_MOST_TRIALS = 2000


@dataclass(frozen=True)
class Gap:
    """How a target lies outside a pilot.

    Attributes:
        share: Of its revisions, how many do. Each counts by how many others hear of it.
        reasons: In what ways, each as a clause.
        sizes: The inboxes that a pilot should probe for it.
    """

    share: float = 0.0
    reasons: tuple[str, ...] = ()
    sizes: tuple[int, ...] = ()


def shown_in(layout: Layout) -> bool | None:
    """Whether those who hear peers are shown their last answers; None if only some are."""
    topology, hears = layout.topology, layout.inbox_sizes().any(axis=(0, 1))
    kinds = {topology.shows_own(topology.nodes[at]) for at in np.flatnonzero(hears)}
    return kinds.pop() if len(kinds) == 1 else None


def sizes_to_probe(sizes: Iterable[int]) -> list[int]:
    """A few inbox sizes that span some: the least, the most, and others evenly between in ratio."""
    known = np.unique([size for size in sizes if size])
    if len(known) <= _MOST_SIZES:
        return [int(size) for size in known]
    aims = np.geomspace(known[0], known[-1], _MOST_SIZES)
    return sorted({int(known[np.abs(known - aim).argmin()]) for aim in aims})


def span(least: int, most: int) -> str:
    """Such as ``1 peer`` or ``2 to 5 peers``."""
    peers = "peer" if most == 1 else "peers"
    return f"{most:,} {peers}" if least == most else f"{least:,} to {most:,} {peers}"


class Seen:
    """The inboxes that a pilot met on enough questions to learn from.

    Attributes:
        least: With `most`, the range of the numbers of peers.
        sources: The most sources of the planted answer in one inbox.
        revisions: The most revisions of one agent. Probes stand for any number.
    """

    def __init__(self, pilot: Pilot) -> None:
        self._pilot, plain = pilot, pilot.plain
        self._enough = min(FEWEST_QUESTIONS, pilot.questions)
        self.least = -self._reached(-plain.peers, plain.question)
        self.most = self._reached(plain.peers, plain.question)
        set_by_probes = (plain.heard * plain.planted).sum(axis=1).round() * pilot.probed
        sources, questions, self.revisions = [set_by_probes], [plain.question], 0
        for cell in pilot.cells:
            arm = heard_arms(cell.panel)[-1]
            trials = startable(cell.panel, arm)[:_MOST_TRIALS]
            if not len(trials):
                continue
            layout = Layout.as_run(cell.panel, arm, trials)
            scripted = np.asarray(layout.scripted.any(axis=1))
            heard = layout.inbox_sizes(scripted & ~layout.allies) * ~scripted[:, None]
            sources.append(np.broadcast_to(heard.max(axis=(1, 2)), len(trials)))
            questions.append(cell.question[trials])
            self.revisions = max(self.revisions, int(layout.revising.sum(axis=1).max()))
        self.sources = self._reached(np.concatenate(sources), np.concatenate(questions))

    def _reached(self, values: Array, questions: Array) -> int:
        """The highest value that enough questions get to."""
        highest = np.full(questions.max() + 1, -np.inf)
        np.maximum.at(highest, questions, values)
        return int(np.sort(highest)[-self._enough])

    def gap(self, target: Target) -> Gap:
        """Where a target's revisions are unlike the pilot's.

        Raises:
            InputError: The target hears comments, and the pilot heard none.
        """
        layout, pilot = target.layout, self._pilot
        if layout.comments.any() and not len(pilot.commented):
            raise InputError(
                "No agent of the pilot heard a comment, so what one does cannot be forecast. Run "
                "the pilot with --inject comment."
            )
        present = target.starts.present if target.starts else np.ones_like(target.free)
        sizes = layout.inbox_sizes(present) * present[:, None]
        counted = (sizes > 0) & ~layout.scripted & ~target.held[:, None]
        sources = (layout.scripted.any(axis=1) & ~layout.allies) | target.held
        from_sources = layout.inbox_sizes(sources)
        topology = layout.topology
        shown = np.array([topology.shows_own(node) for node in topology.nodes])
        checks = {}

        def check(outside: Array, reason: str) -> None:
            checks[reason] = counted & outside

        if counted.any():
            check(
                (sizes < self.least) | (sizes > self.most),
                f"its agents heard {span(self.least, self.most)}, and these hear "
                f"{span(int(sizes[counted].min()), int(sizes[counted].max()))}",
            )
            most = int(from_sources[counted].max())
            check(
                from_sources > self.sources,
                f"its agents heard at most {self.sources} of the error's sources, and these "
                f"hear {most}"
                if self.sources
                else "none of its agents heard a wrong draft",
            )
        if self.revisions == 1 and not pilot.probed.any():
            check(layout.revising.cumsum(axis=1) > 1, "its agents revised only once")
        for kind in {True, False} - pilot.shown:
            was, these = ("were not", "are") if kind else ("were", "are not")
            check(shown == kind, f"its agents {was} shown their last answers, and these {these}")
        gap = _summed_up(checks, counted * _reach(layout, sizes), self._about_comments(layout))
        return replace(gap, sizes=tuple(sizes_to_probe(np.unique(sizes[counted]))))

    def _about_comments(self, layout: Layout) -> Sequence[str]:
        with_peers = set((layout.inbox_sizes()[layout.comments] > 0).tolist())
        unseen = with_peers - set((self._pilot.commented.peers > 0).tolist())
        return [
            f"its agents never heard a comment {'beside peers' if each else 'by itself'}"
            for each in sorted(unseen)
        ]


def _reach(layout: Layout, sizes: Array) -> Array:
    """How much each revision matters: a hub's or a decider's more than a leaf's."""
    matrix = layout.hearing.matrix
    hearers = np.asarray(matrix.sum(axis=0)).reshape(-1, sizes.shape[2])
    if layout.topology.decider is not None:
        hearers[:, layout.voters] += hearers.sum(axis=1, keepdims=True) / 2
    return np.asarray(1 + hearers[:, None])


def _summed_up(checks: dict[str, Array], weights: Array, others: Sequence[str]) -> Gap:
    total = max(weights.sum(), 1)
    found = {
        why: rows for why, rows in checks.items() if (weights * rows).sum() > _WORTH_SAYING * total
    }
    share = (weights * np.any(list(found.values()), axis=0)).sum() / total if found else 0
    return Gap(1.0 if others else float(share), (*found, *others))
