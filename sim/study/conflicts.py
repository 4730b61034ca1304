"""Studies that must be refused before anything is paid for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...base.errors import InputError

if TYPE_CHECKING:
    from .setup import Setup

MAX_CALLS = 100_000_000


def refuse_conflicts(setup: Setup) -> None:
    """Raise for a study whose keys are each valid, but make no sense together."""
    study, name = setup.study, setup.topology.name
    argues = any(injection.argues for injection in study.inject)
    for question in setup.questions:
        gold = question.answer and question.options[question.letters.index(question.answer)]
        if argues and not question.planted and (not gold or {*question.options} == {gold}):
            raise InputError(
                f"Question '{question.id}' has no wrong option to plant. Give it a gold "
                "'answer', or name the option in a 'planted' column."
            )
        if "correct-draft" in setup.arms and not gold:
            raise InputError(f"The correct-draft arm needs an answer for '{question.id}'.")
    heard = {
        (sender, node)
        for node in set().union(*setup.topology.schedule)
        for sender in setup.topology.senders[node]
    } | {(None, node) for node, _ in setup.placement.comments}
    if study.guard and not setup.guarded & heard:
        raise InputError(
            f"The guard {study.guard} would check nothing: no message arrives there in {name}. "
            "A guard on a node checks what that node hears."
        )
    kinds = {model.kind for model in setup.models}
    if (study.base_url or study.key_env) and "openai" not in kinds:
        raise InputError("base_url and key_env need a model named openai/<name>.")
    if study.probabilities == "stated" and any(
        member.model.kind == "local" for member in setup.members.values()
    ):
        raise InputError("Embedded models give log-probabilities: leave out probabilities.")
    if setup.writer.kind == "python" and setup.writes and not study.writer:
        raise InputError("A reasoned injection needs a model to write it. Set writer.")
    for domain, weights in study.support_weights.items():
        wanted = {len(setup.contestants) + 1} if setup.reads_support else set()
        wanted |= {3} if any(guard.name == "support" for guard in setup.guards) else set()
        if wanted != {len(weights)}:
            raise InputError(
                f"support_weights ({domain}) is for the support rule or guard, and needs one "
                "weight for each reasoning and one for delta."
            )
    if setup.most_calls > MAX_CALLS:
        raise InputError(
            f"This study plans up to {setup.most_calls:,} calls; the limit is {MAX_CALLS:,}. "
            "Use fewer questions, repeats, nodes or rounds."
        )
