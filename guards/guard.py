"""A guard as users describe it: which check, where, and what it does."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, field_serializer, field_validator, model_validator

from ..base.errors import InputError, suggest
from ..base.functions import function_name, import_function
from ..base.settings import Settings
from ..topologies import Node, Topology
from .built_in import CASCADE, GUARDS, cascade
from .check import ACTIONS, Action, Check

Edge = tuple[Node | None, Node]  # A comment has no sender.

# The end of a short form, such as ":flag,threshold=0.8".
_OPTIONS = re.compile(rf":((?:(?:{'|'.join(ACTIONS)}|stop|\w+=[^,:]*),?)+)$")
NAMES = (*GUARDS, CASCADE)
_OF_A_CASCADE = ("first", "then", "low", "high")


def _names_a_function(head: str, tail: str) -> bool:
    """Whether what looks like an action is a function's name: "mine.py:retry" or "mine:stop"."""
    is_module = re.fullmatch(r"[\w.]+", head) is not None and head not in NAMES
    return head.endswith(".py") or (is_module and tail == "stop")


class Guard(Settings):
    """A guard and its place. In a study, ``"verifier@0->1:flag,threshold=0.8"`` is short for one.

    Attributes:
        name: One of the built-in guards that docs/guards.md lists, ``file.py:function``, or a
            function. The function takes a `Check` and returns a score, an `Objection`, True to
            act, or an action's name.
        site: Edges such as ``0->1``, or nodes and roles, all of whose incoming messages and
            comments are checked. By default, everything is. In a pipeline, the agents or tools
            whose own replies or results are checked; by default, every agent.
        action: What happens when the score is above `threshold`: ``block`` (or ``stop``),
            ``flag`` (deliver with a warning), ``escalate`` (block only if the verifier rejects it
            too), ``retry`` (send it back to the sender with the objection) or ``pass``.
        threshold: The score above which it acts: by default 0.25 for ``distance``, 0 for
            ``support``, and otherwise 0.5.
        rate: For ``random``: the share of messages acted on.
        first: For ``cascade``: the cheap built-in guard, by default ``disagreement``.
        then: The built-in guard that it pays for where the first is unsure, by default
            ``verifier``. The `threshold` is for this one's score.
        low: It passes a message whose first score is at most this.
        high: It acts on a message whose first score is above this.

    Raises:
        InputError: If a key is unknown, its value cannot be used, or the function cannot be loaded.

    Example:
        >>> print(swaylab.Guard(name="verifier", site="0->1", action="flag"))
        verifier@0->1
    """

    name: str | Callable[..., Any]
    site: tuple[int | str, ...] = ()
    action: Action = "block"
    threshold: float | None = None
    rate: float | None = Field(default=None, ge=0, le=1)
    first: str | None = None
    then: str | None = None
    low: float | None = None
    high: float | None = None

    if TYPE_CHECKING:  # Keys may be written more loosely than they are held.

        def __init__(
            self,
            *,
            name: str | Callable[..., Any],
            site: Node | Sequence[Node] = ...,
            action: Action = ...,
            threshold: float | None = ...,
            rate: float | None = ...,
            first: str | None = ...,
            then: str | None = ...,
            low: float | None = ...,
            high: float | None = ...,
        ) -> None: ...

    @classmethod
    def expand(cls, short: Any) -> Any:
        """Turn the short form into keys.

        Args:
            short: ``NAME[@SITE][:ACTION,KEY=VALUE]``, or a function.

        Returns:
            The keys that it stands for. Anything else is returned as it is.

        Example:
            >>> swaylab.Guard.expand("verifier@hub:flag")
            {'name': 'verifier', 'action': 'flag', 'site': 'hub'}
        """
        if callable(short):
            return {"name": short}
        if not isinstance(short, str):
            return short
        keys: dict[str, Any] = {}
        options = _OPTIONS.search(short)
        if options and not _names_a_function(short[: options.start()], options[1]):
            short = short[: options.start()]
            for option in options[1].split(","):
                key, equals, value = option.partition("=")
                if equals:
                    keys[key] = value
                elif keys.setdefault("action", option) != option and option:
                    raise ValueError(f"a guard has one action, not {keys['action']} and {option}")
        name, at, site = short.partition("@")
        if at:
            keys.setdefault("site", site)
        return {"name": name} | keys

    @field_validator("site", mode="before")
    @classmethod
    def _list_sites(cls, site: Any) -> Any:
        return str(site).split(",") if isinstance(site, str | int) else site

    @field_validator("action", mode="before")
    @classmethod
    def _stop_is_block(cls, action: Any) -> Any:
        return "block" if action == "stop" else action

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.name, str) and self.name not in NAMES:
            name, colon, action = self.name.partition(":")
            if name in NAMES and action.partition(":")[0] in ACTIONS:
                raise ValueError(f"write it in this form: {name}@SITE:ACTION,threshold=X")
            if name in NAMES:
                raise ValueError(f"no action is called '{action}'. {suggest(action, ACTIONS)}")
            if not colon:
                hint = suggest(self.name, NAMES)
                raise ValueError(f"no guard is called '{self.name}'. {hint.rstrip('.')}")
            import_function(self.name)
        if self.rate is not None and self.name != "random":
            raise ValueError("only the random guard has a rate; others have a threshold")
        if self.name == CASCADE:
            self._check_cascade()
        elif given := [key for key in _OF_A_CASCADE if getattr(self, key) is not None]:
            raise ValueError(f"only a cascade has '{given[0]}', as in cascade:first=arithmetic")
        return self

    def _check_cascade(self) -> None:
        for name in self.stages:
            if name not in GUARDS:
                hint = suggest(name, GUARDS).rstrip(".")
                raise ValueError(f"a cascade joins built-in guards, and '{name}' is none. {hint}")
        if len(set(self.stages)) == 1:
            raise ValueError(f"a cascade needs two different guards, and both are {self.stages[0]}")
        low, high = self.unsure
        if max(low, high) > 1 and self.stages[0] != "support":
            raise ValueError("a cascade's low and high are scores from 0 to 1, such as 0.2")
        if not low < high:
            raise ValueError(f"a cascade's low ({low:g}) must be below its high ({high:g})")

    @field_serializer("name")
    def _name_function(self, name: object) -> str:
        return self.label

    @property
    def label(self) -> str:
        """The name under which its scores are recorded."""
        if isinstance(self.name, str):
            return self.name.rpartition(":")[2]
        return function_name(self.name).rpartition(".")[2]

    @property
    def built_in(self) -> bool:
        """Whether it is one of swaylab's own."""
        return isinstance(self.name, str) and self.name in NAMES

    @property
    def stages(self) -> tuple[str, ...]:
        """The built-in guards that give its score: itself, a cascade's two, or none."""
        if self.name == CASCADE:
            return self.first or "disagreement", self.then or "verifier"
        return (str(self.name),) if self.built_in else ()

    @property
    def unsure(self) -> tuple[float, float]:
        """A cascade's `low` and `high`, with its first guard's defaults."""
        low, high = GUARDS[self.stages[0]].unsure
        return low if self.low is None else self.low, high if self.high is None else self.high

    @property
    def function(self) -> Callable[[Check], Any]:
        """The check itself. One in a file is read as that file is now."""
        if not isinstance(self.name, str):
            return self.name
        if self.name == CASCADE:
            (first, then), (low, high) = self.stages, self.unsure
            return partial(cascade, first=GUARDS[first], then=GUARDS[then], low=low, high=high)
        return GUARDS[self.name].function if self.built_in else import_function(self.name)

    @property
    def limit(self) -> float:
        """The score above which the guard acts."""
        if self.rate is not None:
            return 1 - self.rate
        default = GUARDS[self.stages[-1]].threshold if self.built_in else 0.5
        return default if self.threshold is None else self.threshold

    @property
    def is_idle(self) -> bool:
        """Whether its threshold is one that no score of a built-in guard is above."""
        bounded = self.built_in and not {"support", "block-all"} & set(self.stages)
        return bounded and self.threshold is not None and self.threshold >= 1

    def edges(self, topology: Topology) -> frozenset[Edge]:
        """The edges that it checks.

        Args:
            topology: Where its sites are looked up.

        Returns:
            Pairs of sender and receiver. The sender None stands for comments.

        Raises:
            InputError: If a site is no node, role or edge of the topology.

        Example:
            >>> swaylab.Guard(name="verifier", site="0->1").edges(swaylab.topology("chain:3"))
            frozenset({(0, 1)})
        """
        edges: set[Edge] = set()
        for site in self.site or topology.nodes:
            start, arrow, end = (part.strip() for part in str(site).rpartition("->"))
            receiver = topology.find(end)
            if not arrow:
                edges.update((sender, receiver) for sender in (None, *topology.senders[receiver]))
            elif topology.redraw:
                raise InputError(
                    f"Each team draws its own {topology.name}, and may lack the edge {site}. Guard "
                    "a node or a role."
                )
            elif topology.graph.has_edge(sender := topology.find(start), receiver):
                edges.add((sender, receiver))
            else:
                raise InputError(f"{topology.name} has no edge {site} to guard. Choose another.")
        return frozenset(edges)

    def __str__(self) -> str:
        if not self.site:
            return self.label
        return f"{self.label}@{','.join(map(str, self.site))}"
