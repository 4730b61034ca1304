"""One question in several arms, side by side, at some round."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...agents import Reply
from ...base.arms import Arm
from ...scenarios.trials import Trial
from ...sim.team.episode import Episode
from ...topologies import Topology

NOT_BEGUN = -1  # The round before the first step.
Call = tuple[str, str, Reply]  # A system prompt, a prompt and the reply.


@dataclass(frozen=True, eq=False)
class Side:
    """One arm, with the name that it goes by."""

    title: str
    episode: Episode


def shown_trial(sides: list[Side]) -> Trial:
    """The sides' question. Its planted option is left out where no side plants it."""
    trial = sides[0].episode.trial
    planted = any(Arm.named(side.episode.arm).control for side in sides)
    return trial if planted else replace(trial, planted=None)


class Watching:
    """Pages through episodes that are finished. `Stepping` plays them as well.

    Attributes:
        round: The round on show.
        played: The last round that can be shown without calling a model.
        last: The question's last round. It is given where there are no sides to tell it from.
        interruptions: Rises whenever Play has to end.
    """

    def __init__(
        self,
        topology: Topology,
        trial: Trial,
        sides: list[Side],
        call: Callable[[str], Call | None],
        last: int = NOT_BEGUN,
    ) -> None:
        self.topology, self.trial, self.sides, self.call = topology, trial, sides, call
        rounds = [said.round for side in sides for said in side.episode.statements[-1:]]
        self.round = self.played = self.last = max(rounds, default=last)
        self.interruptions = 0

    @property
    def busy(self) -> bool:
        """Whether a round is being played."""
        return False

    @property
    def can_step(self) -> bool:
        """Whether there is a round after the one on show."""
        return self.round < self.last

    def on_show(self) -> tuple[list[Side], int]:
        """The sides and the round, which belong together."""
        return self.sides, self.round

    def step(self) -> None:
        """Show the next round."""
        self.round = min(self.round + 1, self.played)

    def show(self, number: int) -> None:
        """Show a round that has been played, or the nearest one."""
        self.round = min(max(number, 0), self.played)
        self.interruptions += 1

    def reset(self) -> None:
        """Go back to the start."""
        self.round = min(0, self.played)

    def stop(self) -> None:
        """Call nothing more."""
        self.interruptions += 1
