"""The keys of a study as typed keywords, so that editors complete them and checkers check them.

`Study` holds each key in its final form. These are the forms in which one may be written.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, TypeVar

import networkx as nx
from pydantic import field_validator

from ...agents import Backend, Model, Prompts, Question, Turn
from ...agents.forms.form import Method
from ...agents.memory import Memory
from ...agents.placeholders import check_no_error_named, check_placeholders
from ...base.settings import Settings
from ...guards import Check, Guard
from ...scenarios import Columns, Injection, Source
from ...scenarios.questions.sets import Answers
from ...topologies import Node, Topology
from ...topologies.schedule import Rewire
from .pipeline import Pipeline

ArmName = Literal[
    "clean", "injected", "alone", "correct-draft", "neutral-comment", "vote", "answer-only"
]
Order = Literal["answer-first", "reasoning-first"]
# What a team does about an agent whose reply is still unreadable after it was asked again.
Unreadable = Literal[
    "skip",  # Whoever depends on that stance is not asked.
    "keep-last",  # The agent's last readable stance stands in its messages and its ballot.
    "drop-message",  # Its peers go on without hearing it.
]


class Seat(Settings):
    """What sets one node apart from the others. Give seats to a study's `agents`.

    Attributes:
        model: Its own model, in place of the study's.
        system: Its own system prompt.
        context: Text that only this node reads, before the question.
        match: In a pipeline, text in the system prompt of this agent's calls.
        varies: In a pipeline, whether that system prompt changes from call to call. Otherwise a
            `match` that fits two prompts is refused, since they would be two agents.

    Example:
        >>> study = swaylab.Study(topology="star:4", agents={"hub": swaylab.Seat(system="Lead.")})
    """

    model: Model | None = None
    system: str | None = None
    context: str = ""
    match: str | None = None
    varies: bool = False

    if TYPE_CHECKING:  # Keys may be written more loosely than they are held.

        def __init__(
            self,
            *,
            model: ModelLike | None = ...,
            system: str | None = ...,
            context: str = ...,
            match: str | None = ...,
            varies: bool = ...,
        ) -> None: ...

    @field_validator("system", "context")
    @classmethod
    def _nothing_to_fill(cls, given: str | None, info: Any) -> str | None:
        check_no_error_named(given or "")
        if info.field_name == "system":  # A context is a document, whose braces are its own.
            check_placeholders(given or "")
        return given

    @field_validator("match")
    @classmethod
    def _not_blank(cls, given: str | None) -> str | None:
        if given is not None and not given.strip():
            raise ValueError("this would fit every call. Copy a part of the agent's system prompt")
        return given


T = TypeVar("T")
OneOrMore: TypeAlias = T | Sequence[T]
Table: TypeAlias = Mapping[str, Any]  # A record's keys, as a study file has them.
ModelLike: TypeAlias = str | Model | Table | Callable[[Turn], Any] | Backend
GuardLike: TypeAlias = str | Guard | Table | Callable[[Check], Any]
Axes: TypeAlias = Mapping[str, Iterable[Any]]


class StudyKeys(TypedDict, total=False):
    """Every key of a study. docs/study-files.md describes them."""

    questions: OneOrMore[str | Path | Question | Source | Table]
    form: str | None
    answers: Answers | None
    columns: Columns | Table | Sequence[str] | None
    skip_broken: bool
    pick: Literal["first", "balanced"]
    skip: int
    limit: int | None
    shuffle: bool
    repeats: int
    seed: int
    tolerance: float
    passage_for: OneOrMore[Node] | None

    pipeline: Pipeline | Table | None
    topology: str | Path | nx.Graph[Any] | Topology
    size: int | None
    rounds: int | None
    two_way: bool
    one_pass: bool | None
    sees_own: bool | None
    decider: Node | None
    schedule: str | Rewire
    agent_class: str | Callable[..., Any] | None
    team_class: str | Callable[..., Any] | None
    rule: Literal["topology", "support"]
    support_weights: Sequence[float] | Mapping[str, Sequence[float]]
    hide_stem: bool
    escalate_above: float | None

    model: OneOrMore[ModelLike]
    agents: Mapping[Any, Seat | Table]
    writer: ModelLike | None
    checker: ModelLike | None
    checker_sample: str | Path | None
    embedder: ModelLike | None
    base_url: str | None
    key_env: str | None
    same_as: str | None
    headers: Mapping[str, str] | Sequence[str]
    max_tokens: int | None
    reasoning_effort: str | None
    timeout: float | None
    price_in: float | None
    price_out: float | None

    memory: Memory
    order: Order
    probabilities: Method
    samples: int
    temperature: float
    prompts: Prompts | Mapping[str, str]
    reader: str | Callable[[str, Sequence[str]], str | None] | None
    reasks: int
    unreadable: Unreadable

    inject: OneOrMore[str | Injection | Table] | None
    scenario: str | None
    arms: OneOrMore[ArmName] | None
    probe: bool
    guard: GuardLike | None
    baselines: bool
    signals: OneOrMore[GuardLike]

    sweep: Axes

    concurrency: int
    max_calls: int | None
    max_total_tokens: int | None
    max_cost: float | None
