"""Everything that a study says, in one record. A study file holds the same keys."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from pydantic import Field, InstanceOf, field_validator

from ...agents import Model, Prompts, Question
from ...agents.credentials import masked
from ...agents.forms import FORMS
from ...agents.forms.form import TOLERANCE, Method
from ...agents.memory import Memory
from ...agents.models import DEFAULT_MODEL
from ...base.errors import InputError, suggest
from ...base.files import check_depth
from ...base.settings import Settings
from ...guards.guard import Guard
from ...scenarios import Columns, Injection, Source
from ...scenarios.questions.sets import Answers
from ...topologies import Topology, named
from ...topologies.families import is_name, resized
from ...topologies.timing import TOGETHER
from .keywords import ArmName, Order, Seat, StudyKeys, Unreadable
from .limits import MAX_CELLS, check_cells
from .overrides import override
from .pipeline import Pipeline


class Study(Settings):
    """Questions, team, topology, scenario, guard, seed and repeats. With `sweep`, a grid of them.

    It takes the keys of a study file, which docs/study-files.md describes one by one. Wherever a
    key takes a list, one item may stand alone.

    Raises:
        InputError: A key is unknown, or its value cannot be used.

    Example:
        >>> swaylab.Study(topology="star:4", inject="comment@leaf", limit=20).inject[0].kind
        'comment'
    """

    questions: tuple[InstanceOf[Question] | Source, ...] = ()
    form: str | None = None
    answers: Answers | None = None
    columns: Columns | None = None
    skip_broken: bool = False
    pick: Literal["first", "balanced"] = "first"
    skip: int = Field(default=0, ge=0)
    limit: int | None = Field(default=None, ge=1)
    shuffle: bool = True
    repeats: int = Field(default=1, ge=1)
    seed: int = 0
    tolerance: float = Field(default=TOLERANCE, ge=0, le=0.25)
    passage_for: tuple[int | str, ...] | None = None

    pipeline: Pipeline | None = None
    topology: Any = "chain:4"
    size: int | None = Field(default=None, ge=1)
    rounds: int | None = None
    two_way: bool = False
    one_pass: bool | None = None
    sees_own: bool | None = None
    decider: int | str | None = None
    schedule: str | Callable[..., Any] = TOGETHER
    agent_class: str | Callable[..., Any] | None = None
    team_class: str | Callable[..., Any] | None = None
    rule: Literal["topology", "support"] = "topology"
    support_weights: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    hide_stem: bool = False
    escalate_above: float | None = Field(default=None, ge=0, le=1)

    model: tuple[Model, ...] = Field(default=(Model(name=DEFAULT_MODEL),), min_length=1)
    agents: dict[int | str, Seat] = Field(default_factory=dict)
    writer: Model | None = None
    checker: Model | None = None
    checker_sample: str | None = None
    embedder: Model | None = None
    base_url: str | None = None
    key_env: str | None = None
    same_as: str | None = None
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    max_tokens: int | None = Field(default=None, ge=1, le=10**6)
    reasoning_effort: str | None = Field(default=None, pattern=r"^[a-z]{1,16}$")
    timeout: float | None = Field(default=None, gt=0)
    price_in: float | None = Field(default=None, ge=0)
    price_out: float | None = Field(default=None, ge=0)

    memory: Memory = "last"
    order: Order = "answer-first"
    probabilities: Method = "logprobs"
    samples: int = Field(default=5, ge=2, le=1000)
    temperature: float = Field(default=1.0, ge=0, le=2)
    prompts: Prompts = Prompts()
    reader: str | Callable[..., str | None] | None = None
    reasks: int = Field(default=2, ge=0, le=10)
    unreadable: Unreadable = "skip"

    inject: tuple[Injection, ...] = ()
    scenario: str | None = None
    arms: tuple[ArmName, ...] | None = Field(default=None, min_length=1)
    probe: bool = False
    guard: Guard | None = None
    baselines: bool = True
    signals: tuple[Guard, ...] = ()

    sweep: dict[str, tuple[Any, ...]] = Field(default_factory=dict)

    concurrency: int = Field(default=16, ge=1, le=1000)
    max_calls: int | None = Field(default=None, ge=0)
    max_total_tokens: int | None = Field(default=None, ge=0)
    max_cost: float | None = Field(default=None, ge=0)

    if TYPE_CHECKING:  # Keys may be written more loosely than they are held.

        def __init__(self, /, **keys: Unpack[StudyKeys]) -> None: ...

    @field_validator(
        "questions", "model", "inject", "arms", "signals", "passage_for", mode="before"
    )
    @classmethod
    def _listed(cls, given: Any, info: Any) -> Any:
        if given is None and info.field_name in ("questions", "inject", "signals"):
            return ()
        return given if isinstance(given, list | tuple | None) else [given]

    @field_validator("form")
    @classmethod
    def _known_form(cls, given: str | None) -> str | None:
        if given is not None and given not in FORMS:
            raise ValueError(f"no form is called '{given}'. {suggest(given, FORMS).rstrip('.')}")
        return given

    @field_validator("checker_sample", mode="before")
    @classmethod
    def _path_as_text(cls, given: Any) -> Any:
        return str(given) if isinstance(given, Path) else given

    @field_validator("answers", mode="before")
    @classmethod
    def _counted_from(cls, given: Any) -> Any:
        return int(given) if given in ("0", "1") else given

    @field_validator("headers", mode="before")
    @classmethod
    def _from_lines(cls, given: Any) -> Any:
        """Flags give headers as lines. One that is faulty is not repeated: it may hold a key."""
        if not isinstance(given, list | tuple):
            return given
        parts = [str(line).partition(":") for line in given]
        if not all(colon for _, colon, _ in parts):
            raise ValueError("write each as 'Name: value', in single quotes")
        return {name.strip(): value.strip() for name, _, value in parts}

    @field_validator("support_weights", mode="before")
    @classmethod
    def _for_every_domain(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"all": given}

    @field_validator("sweep", mode="before")
    @classmethod
    def _dotted(cls, given: Any) -> Any:
        """TOML nests ``inject.site = [...]``; axes keep the dotted name."""
        if not isinstance(given, dict):
            return given
        check_depth(given, "it")
        axes: dict[str, Any] = {}
        for key, values in given.items():
            if isinstance(values, dict):
                axes |= {f"{key}.{inner}": rest for inner, rest in cls._dotted(values).items()}
            else:
                values = values.tolist() if hasattr(values, "tolist") else values  # NumPy's arrays.
                axes[key] = values if isinstance(values, list | tuple | range) else [values]
                check_cells(len(axes[key][: MAX_CELLS + 1]))  # Before a range becomes a tuple.
        return axes

    @field_validator("topology")
    @classmethod
    def _topology_like(cls, given: Any) -> Any:
        if not isinstance(given, str | Path) and not hasattr(given, "graph"):
            raise ValueError("give a name such as chain:4 or a graph file; [sweep] takes a list")
        return given

    @field_validator("*", mode="before")
    @classmethod
    def _no_flags_for_numbers(cls, given: Any, info: Any) -> Any:
        if isinstance(given, bool) and "bool" not in str(cls.model_fields[info.field_name]):
            raise ValueError("this is not a true-or-false setting")
        return given

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        for name, value in super().__repr_args__():
            if name == "sweep":  # Its models are still tables, with any keys in them.
                value = {axis: tuple(map(masked, each)) for axis, each in self.sweep.items()}
            yield name, value

    def build_topology(self) -> Topology:
        """Build the study's topology, with its size, rounds and decider.

        Returns:
            The graph with its schedule.
        """
        spec = self.topology
        if self.size is not None:
            if not is_name(spec):
                raise InputError("size applies only to a named topology, such as chain.")
            spec = resized(spec, self.size)
        return named.topology(
            spec,
            rounds=self.rounds,
            two_way=self.two_way,
            one_pass=self.one_pass,
            sees_own=self.sees_own,
            decider=self.decider,
            schedule=self.schedule,
        )

    def replace(self, /, **keys: Unpack[StudyKeys]) -> Study:
        """Change some keys, by the rules for overrides in docs/study-files.md.

        Args:
            keys: The new values.

        Returns:
            A new study.

        Example:
            >>> swaylab.Study(size=3).replace(topology="star:6").build_topology().name
            'star:6'
        """
        return override(self, keys, keep_parts=True)
