"""How large a study is, worked out before any of it is built."""

from __future__ import annotations

from collections.abc import Sequence

from ...agents import Question
from ...base.errors import InputError
from ...topologies.families import resized
from ...topologies.named import Extent, extent_of_name
from .arms import arms_of
from .keys import Study

_OF_THE_TOPOLOGY = "topology size rounds two_way one_pass sees_own decider schedule"


def named_extent(study: Study) -> Extent | None:
    """The extent of a study's topology, if that follows from its name."""
    if not isinstance(study.topology, str):
        return None
    name = study.topology
    if study.size is not None:
        name = resized(name, study.size)
    return extent_of_name(name, study.rounds, study.two_way, study.one_pass)


class Extents:
    """The extents of a sweep's topologies. One that has no name is built, but only once."""

    def __init__(self) -> None:
        self._built: dict[tuple[object, ...], Extent | None] = {}

    def of(self, study: Study) -> Extent | None:
        """None if the topology cannot be built. The cell is then listed with that error."""
        if extent := named_extent(study):
            return extent
        key = tuple(getattr(study, name) for name in _OF_THE_TOPOLOGY.split())
        if key not in self._built:
            try:
                self._built[key] = Extent.of(study.build_topology())
            except InputError:
                self._built[key] = None
        return self._built[key]


def team_calls(study: Study, extent: Extent, questions: Sequence[Question]) -> int:
    """`Setup.most_calls`, less probes and the revisions that are added for a comment."""
    calls_a_turn = study.samples if study.probabilities == "samples" else 1
    arms = len(arms_of(study, questions))
    return len(questions) * study.repeats * arms * extent.turns * calls_a_turn
