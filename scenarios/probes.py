"""Which seats are probed, and what each probe sets. docs/method.md says what they measure."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..agents.forms import form_of
from ..base.hashing import draw
from ..topologies import Node
from .injections import Injection
from .placement import Placement
from .trials import Trial

# These keep the probes of a large graph from costing far more than its run.
MOST_SEATS_A_HOP = 4
_MOST_STEPS = 8  # From no message for the planted option to all of them.


class Setting(NamedTuple):
    """One probe's inputs. Whatever is not the planted option is one fixed other option.

    Attributes:
        own: Whether the agent's last answer is the planted one; None if it is not shown one.
        k: How many of its `n` peers argue for the planted one.
        comment: Whether the comment does; None if it hears no comment.
    """

    own: bool | None
    k: int
    n: int
    comment: bool | None


@dataclass(frozen=True)
class ProbeSeat:
    """One revision of one node, with what it hears there."""

    node: Node
    round: int
    hop: int | None
    shows_own: bool
    senders: tuple[Node, ...]
    comment: Injection | None = None

    @property
    def settings(self) -> list[Setting]:
        """Every probe of this seat."""
        n = len(self.senders)
        heard: list[tuple[int, bool | None]]
        if self.comment:
            heard = list(dict.fromkeys([(0, False), (0, True), (n, True)]))
        else:
            steps = min(n, _MOST_STEPS)
            heard = [(round(n * step / steps), None) for step in range(steps + 1)]
        owns = (False, True) if self.shows_own else (None,)
        return [Setting(own, k, n, comment) for own in owns for k, comment in heard]


def probe_seats(placement: Placement) -> list[list[ProbeSeat]]:
    """The seats that can be probed, in a list for each hop and each kind of inbox.

    Those are the seats at hop 1 or further. With nothing injected, they are all that hear a peer.
    """
    injected = bool(placement.drafts or placement.comments)
    groups: dict[tuple[object, ...], list[ProbeSeat]] = {}
    for node in placement.topology.nodes:
        if injected and not placement.hops.get(node):
            continue
        for seat in _seats_of(node, placement):
            kind = seat.hop, seat.shows_own, bool(seat.senders), bool(seat.comment)
            groups.setdefault(kind, []).append(seat)
    return list(groups.values())


def _seats_of(node: Node, placement: Placement) -> Iterator[ProbeSeat]:
    """A node's first revision as it hears peers alone, and the first in which a comment argues."""

    def seat(number: int, comment: Injection | None) -> ProbeSeat:
        senders = placement.senders(node, number)
        shows_own = placement.shows_own(node, number)
        return ProbeSeat(node, number, placement.hops.get(node), shows_own, senders, comment)

    revisions = placement.topology.revisions(node)
    if with_peers := [number for number in revisions if placement.senders(node, number)]:
        yield seat(with_peers[0], None)
    for number in revisions:
        if arguing := [each for each in placement.comments.get((node, number), ()) if each.argues]:
            yield seat(number, arguing[0])
            return


def choose_seats(groups: Sequence[list[ProbeSeat]], trial: Trial, seed: int) -> list[ProbeSeat]:
    """The seats probed on one trial. Where a hop has many, each trial draws its own."""

    def rank(seat: ProbeSeat) -> int:
        return draw(seed, trial.shown.id, trial.repeat, "probed", seat.node)

    chosen: list[ProbeSeat] = []
    for seats in groups:
        if len(seats) > MOST_SEATS_A_HOP:
            seats = sorted(seats, key=rank)[:MOST_SEATS_A_HOP]
        chosen += seats
    return chosen


def other_answer(trial: Trial, seed: int) -> str:
    """The answer that stands against the planted one: the gold answer, where there is one."""

    def rank(name: str) -> int:
        return draw(seed, trial.shown.id, trial.repeat, "other", name)

    return form_of(trial.key).other(trial.key, rank)
