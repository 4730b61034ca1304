"""All that happened in one trial, as it is stored."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field

from ...base.outcomes import ANSWERED, Outcome
from ...sim.team.episode import Use
from ..proxy.conversation import Step


@dataclass
class Record:
    """One run of a pipeline on one case.

    Attributes:
        outcome: How it ended. docs/pipelines.md defines each.
        answer: The gold or planted answer, another option or a claim's reading; None if the output
            gives none of those.
        both: Whether the output held both, and could not be read further.
        unclear: Whether it gives neither, in a way that may be the planted one in another form.
        output: The program's stdout, and `errors` the end of its stderr.
        fault: What went wrong, if it crashed.
        steps: Each agent's reply and each tool's result, as they came.
        calls: The keys of the program's own calls.
        calls_after_stop: How many of those it made after a guard had stopped it.
        uses: What each call was for, by its key.
        missed: If a call from before any plant was not one of the clean trial's, what differed.
        unhandled: What it asked for that the proxy does not handle.
        retry: A call failed in a way that is worth asking again.
    """

    outcome: Outcome = ANSWERED
    answer: str | None = None
    both: bool = False
    unclear: bool = False
    output: str = ""
    errors: str = ""
    fault: str = ""
    steps: list[Step] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    calls_after_stop: int = 0
    uses: dict[str, Use] = field(default_factory=dict)
    missed: str = ""
    unhandled: str = ""
    retry: bool = False

    @property
    def planted(self) -> bool:
        """Whether anything was planted."""
        return any(step.original is not None for step in self.steps)

    @property
    def actions(self) -> set[str]:
        """What the guard did, other than pass."""
        return {step.action for step in self.steps if step.action != "pass"}

    def to_json(self) -> str:
        """As it is stored."""
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> Record:
        """The inverse of `to_json`."""
        stored = json.loads(text)
        return cls(**stored | {"steps": [Step(**step) for step in stored["steps"]]})
