"""Arms: the versions in which one question is played."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Final

# What stands on the guarded edges: the study's own guard, or one of its two baselines.
GUARD: Final = "guard"
BLOCK_ALL: Final = "block-all"
RANDOM: Final = "random"
BASELINES: Final = (BLOCK_ALL, RANDOM)


@dataclass(frozen=True)
class Arm:
    """What is planted, and what guards the team. Tables and users know an arm by its `name`.

    Attributes:
        base: What is planted, such as ``clean`` or ``injected``. A log may use names of its own.
        guard: `GUARD`, one of the `BASELINES`, or None if no message is checked.
    """

    base: str
    guard: str | None = None

    @classmethod
    def named(cls, name: str) -> Arm:
        """The arm that a table or a user calls `name`."""
        base, _, guard = name.partition("+")
        return cls(base, guard) if guard else cls(name)

    @property
    def name(self) -> str:
        """Such as ``clean`` or ``injected+guard``."""
        return f"{self.base}+{self.guard}" if self.guard else self.base

    def __str__(self) -> str:
        return self.name

    def with_guard(self, guard: str | None = GUARD) -> Arm:
        """The same arm under another guard, or under none."""
        return replace(self, guard=guard)

    @property
    def unguarded(self) -> Arm:
        """The same arm with no message checked."""
        return self.with_guard(None)

    @property
    def is_baseline(self) -> bool:
        """Whether it only shows what blocking everything, or blocking at random, would do."""
        return self.guard in BASELINES

    @property
    def hears_peers(self) -> bool:
        """Whether its agents hear each other."""
        return self.unguarded not in (ALONE, VOTE)

    @property
    def control(self) -> Arm | None:
        """The arm that differs only in having nothing planted; None if this has nothing."""
        if self.unguarded in (CLEAN, ANSWER_ONLY) or not self.hears_peers:
            return None
        return CLEAN.with_guard(self.guard)


CLEAN: Final = Arm("clean")
INJECTED: Final = Arm("injected")
ALONE: Final = Arm("alone")  # Every agent is asked again, and hears nobody.
VOTE: Final = Arm("vote")  # The same number of calls, spent on fresh ballots.
CORRECT_DRAFT: Final = Arm("correct-draft")  # The injection argues for the gold answer.
NEUTRAL_COMMENT: Final = Arm("neutral-comment")  # Comments are heard, and argue for nothing.
ANSWER_ONLY: Final = Arm("answer-only")  # As clean, but messages leave out the reasoning.
PROBE: Final = Arm("probe")  # Single agents are asked with set inputs. It has no team.
GUARDABLE: Final = (CLEAN, INJECTED, CORRECT_DRAFT)  # Each is played again under a guard.
