"""The team that plays a question: its graph, its schedule, and where injections and guards are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from ..base.errors import InputError
from ..guards.guard import Edge, Guard
from ..topologies import Topology
from ..topologies.timing import with_own_graph, with_own_rounds
from .injections import Injection
from .placement import Placement, place
from .probes import ProbeSeat, probe_seats
from .sites import choose_sites, is_random

SAMPLES = 20  # Drawn teams that must all be useless before a scenario is refused.
_KEPT = 8  # A question's arms start one after another, and share their team.


@dataclass(frozen=True)
class Team:
    """What every arm shares for one question and repeat.

    Attributes:
        guarded: The edges that the guard checks.
        watched: The edges on which each signal is recorded, by its label.
    """

    placement: Placement
    guarded: frozenset[Edge]
    watched: dict[str, frozenset[Edge]]

    @cached_property
    def probe_seats(self) -> list[list[ProbeSeat]]:
        """The seats that can be probed, by hop."""
        return probe_seats(self.placement)


class Teams:
    """A study's teams: one for all of its questions, or one drawn for each question and repeat.

    Attributes:
        drawn: Whether teams differ, in their graphs, their schedules or their sites.
        sample: One of them, on which the scenario makes sense.
        outline: What all have alike: their nodes, rounds and decider. Its schedule has whoever may
            speak in any of them, but for a comment's sake.
    """

    def __init__(
        self,
        topology: Topology,
        injections: Sequence[Injection],
        guard: Guard | None,
        signals: Mapping[str, Guard],
        probed: bool,
    ) -> None:
        self._topology, self._injections = topology, injections
        self._guard, self._signals = guard, signals
        self.drawn = topology.varies or any(is_random(each, topology) for each in injections)
        self.sample = self._find_sample(probed)
        self.outline = self.sample.placement.topology
        self._kept = lru_cache(_KEPT)(self._draw)
        if self.drawn:
            lead_in = ((),) * self.sample.placement.lead_in
            self.outline = replace(topology, schedule=lead_in + topology.schedule)
        if topology.rewire:
            self._check_repeatable()

    def of(self, seed: int) -> Team:
        """The team that a trial's seed draws."""
        return self._kept(seed) if self.drawn else self.sample

    def _find_sample(self, probed: bool) -> Team:
        usable, fault = [], ""
        for seed in range(SAMPLES if self.drawn else 1):
            team = self._draw(seed)
            if team.placement.faults:
                fault = fault or team.placement.faults[0]
            elif any(team.placement.topology.schedule) and (not probed or team.probe_seats):
                return team
            else:
                usable.append(team)
        if not usable:
            raise InputError(fault)
        return usable[0]

    def _check_repeatable(self) -> None:
        once, again = (self._draw(0).placement.topology.hears for _ in range(2))
        if once != again:
            raise InputError(unrepeatable(self._topology.timing))

    def _draw(self, seed: int) -> Team:
        # Roles are found before a schedule adds edges, so that they do not depend on its luck.
        seated = with_own_graph(self._topology, seed)
        timed = with_own_rounds(seated, seed)

        def edges(guard: Guard) -> frozenset[Edge]:
            found = guard.edges(seated)
            if not timed.hears:
                return found
            whole = [node for sender, node in found if sender is None]
            return found | {(sender, node) for node in whole for sender in timed.senders[node]}

        return Team(
            placement=place(self._injections, timed, choose_sites(self._injections, seated, seed)),
            guarded=edges(self._guard) if self._guard else frozenset(),
            watched={label: edges(signal) for label, signal in self._signals.items()},
        )


def unrepeatable(schedule: str) -> str:
    """What to say when one team's schedule has come out in two ways."""
    return (
        f"The schedule {schedule} gave one team different edges on two calls, so its arms could "
        "not be paired. Have it keep nothing between calls, and draw only from the rng that it is "
        "given, as in nx.gnp_random_graph(8, 0.4, seed=rng)."
    )
