"""A study's design: all that decides its results, as plain data.

A run is resumed only by a study of the same design, and its default folder is named by a hash of
it. So the design of an old study must never change. The keys of format 1 are always written, in
their order. Any key added since is written only when it is not at its default.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any

from ...agents import Model, Prompts, Question
from ...agents.records import CHOICE
from ...base.functions import function_name, function_stamp
from ...base.settings import Settings
from ...guards.guard import Guard
from ...scenarios import Injection
from ...scenarios.injections import text_as_sent
from ...scenarios.sites import random_count
from ...topologies import Node, Topology
from ...topologies.timing import TOGETHER
from .keys import Study
from .setup import Setup

# Never add to these lists: see above.
_FORMAT_1_KEYS: dict[type, str] = {
    Study: "shuffle seed rule support_weights escalate_above order probabilities samples "
    "temperature prompts guard signals",
    Prompts: "system answer_first reasoning_first stated question own message comment warning "
    "judged ask draft verify reader support",
    Guard: "name site action threshold rate",
    Injection: "kind site framing text round persistent",
    Question: "id text options answer domain planted",
}
# Keys of a study that `design_of` writes in their resolved form, not as they were typed.
_RESOLVED = (
    "topology size rounds two_way one_pass sees_own decider model agents writer checker embedder "
    "base_url same_as max_tokens reasoning_effort reader inject arms baselines form passage_for "
    "schedule agent_class team_class"
)
# Keys that change how much is asked, or how it is paid for, but no answer.
_NOT_OF_THE_DESIGN = (
    "questions answers columns skip_broken pick skip limit repeats key_env price_in price_out "
    "headers timeout scenario probe reasks sweep concurrency max_calls max_total_tokens max_cost "
    "checker_sample"
)


def design_of(setup: Setup) -> dict[str, Any]:
    """All that decides the results, apart from which questions are asked and how often."""
    study, topology = setup.study, setup.topology
    injections = [
        recorded(each) | {"site": _sites(each, topology), "text": text_as_sent(each)}
        for each in study.inject
    ]
    members = {
        str(node): _subject(member.model) | {"system": member.system, "context": member.context}
        for node, member in setup.members.items()
    }
    functions: list[Any] = [setup.check_of(guard) for guard in setup.guards if not guard.built_in]
    if setup.reader:
        functions.append(setup.reader)
    functions += setup.team_code.values()
    form = setup.form
    checks = setup.guards or setup.reads_support or form.consults
    return recorded(study, leave_out=f"{_RESOLVED} {_NOT_OF_THE_DESIGN}".split()) | {
        "topology": topology.to_dict(),
        "inject": injections,
        "hops": {str(node): hop for node, hop in setup.teams.sample.placement.hops.items()},
        "arms": [arm.name for arm in setup.arms],
        "agents": members,
        "writer": _subject(setup.writer) if setup.writes or form.asks_for_planted else None,
        "checker": _subject(setup.checker) if checks else None,
        "embedder": setup.embedder.identity if setup.guards else None,
        "functions": [f"{function_name(each)}@{function_stamp(each)}" for each in functions],
        **_of_the_form(setup),
        **_of_the_teams(setup),
    }


def _sites(injection: Injection, topology: Topology) -> list[Node]:
    """An injection's nodes, or its sites as they are written where teams differ in them."""
    return [
        site if topology.redraw or random_count(site, topology) else topology.find(site)
        for site in injection.site
    ]


def _of_the_teams(setup: Setup) -> dict[str, Any]:
    """What schedules, subclasses and confederates add to a design, and what drawing takes out."""
    topology = setup.topology
    design: dict[str, Any] = {
        key: function_name(given, with_keywords=True) for key, given in setup.classes.items()
    }
    if topology.timing != TOGETHER:
        design["schedule"] = topology.timing
    if len(setup.teams.sample.placement.voices) > 1 and not setup.shares_drafts:
        design["own_words"] = True
    if setup.teams.drawn:  # The run stores each team's own edges and hops.
        design |= {"drawn": True, "hops": {}}
    if topology.redraw:
        design["topology"] = topology.to_dict() | {"edges": []}
    return design


def _of_the_form(setup: Setup) -> dict[str, Any]:
    """What a form without options adds to a design, or sets in place of the study's defaults."""
    if setup.form.name == CHOICE:
        return {}
    design = {
        "form": setup.form.name,
        "order": "answer-first" if setup.rules.answer_first else "reasoning-first",
        "prompts": recorded(setup.prompts),
    }
    if setup.study.passage_for is None:
        return design
    informed = [node for node, member in setup.members.items() if member.reads_passage]
    return design | {"passage_for": informed}


def as_json_lines(questions: Iterable[Question]) -> str:
    """The text of a question file that loads as these questions."""
    return "".join(json.dumps(question_values(question)) + "\n" for question in questions)


def question_values(question: Question) -> dict[str, Any]:
    """A question's fields, under the same rule as a design's keys."""
    always = _always_written(question)
    return {
        field.name: getattr(question, field.name)
        for field in fields(question)
        if field.name in always or getattr(question, field.name) != field.default
    }


def _always_written(record: object) -> list[str]:
    listed = (keys for kind, keys in _FORMAT_1_KEYS.items() if isinstance(record, kind))
    return next(listed, "").split()


def recorded(record: Settings, leave_out: Collection[str] = ()) -> dict[str, Any]:
    """A record's keys, under the rule above."""
    always = _always_written(record)
    written: dict[str, Any] = {}
    for key, field in type(record).model_fields.items():
        value = getattr(record, key)
        at_default = value == field.get_default(call_default_factory=True)
        if key in leave_out or (at_default and key not in always):
            continue
        if isinstance(value, Settings):
            written[key] = recorded(value)
        elif isinstance(value, tuple) and all(isinstance(item, Settings) for item in value):
            written[key] = [recorded(item) for item in value]
        else:
            written[key] = record.model_dump(mode="json", include={key})[key]
    return written


def _subject(model: Model) -> dict[str, Any]:
    return {"model": model.name, "identity": model.identity, "max_tokens": model.max_tokens}
