"""Studies that must be refused before anything is paid for."""

from __future__ import annotations

from ...agents import Question
from ...base.arms import CORRECT_DRAFT
from ...base.errors import InputError
from ...topologies.limits import check_panel
from .extents import named_extent, team_calls
from .keys import Study
from .limits import check_study_calls
from .setup import Setup, choose_questions


def set_up(study: Study, questions: list[Question] | None = None) -> Setup:
    """Make a study ready to run, refusing keys that are each valid but make no sense together."""
    questions = questions or choose_questions(study, [])
    if extent := named_extent(study):  # A large graph takes seconds to build.
        check_study_calls(team_calls(study, extent, len(questions)))
    setup = Setup(study, questions)
    _check_questions(setup)
    _check_guard(setup)
    _check_models(setup)
    _check_support_weights(setup)
    check_study_calls(setup.most_calls)
    topology = setup.topology
    check_panel(len(questions) * study.repeats, topology.rounds + 1, len(topology.nodes))
    return setup


def _check_questions(setup: Setup) -> None:
    argues = setup.study.probe or any(injection.argues for injection in setup.study.inject)
    needs_gold = CORRECT_DRAFT in setup.arms
    for question in setup.questions:
        has_wrong_option = question.answer is not None and len(set(question.options)) > 1
        if argues and not question.planted and not has_wrong_option:
            raise InputError(
                f"Question '{question.id}' has no wrong option to plant. Give it a gold "
                "'answer', or name the option in a 'planted' column."
            )
        if needs_gold and question.answer is None:
            raise InputError(f"The correct-draft arm needs an answer for '{question.id}'.")


def _check_guard(setup: Setup) -> None:
    guard, topology = setup.study.guard, setup.topology
    if guard is None:
        return
    revising = {node for nodes in topology.schedule for node in nodes}
    messages = {(sender, node) for node in revising for sender in topology.senders[node]}
    comments = {(None, node) for node, _ in setup.placement.comments}
    if not setup.guarded & (messages | comments):
        raise InputError(
            f"The guard {guard} would check nothing: no message arrives there in {topology.name}. "
            "A guard on a node checks what that node hears."
        )


def _check_models(setup: Setup) -> None:
    study = setup.study
    served = any(model.kind == "openai" for model in setup.models)
    if (study.base_url or study.key_env) and not served:
        raise InputError("base_url and key_env need a model named openai/<name>.")
    embedded = any(member.model.kind == "local" for member in setup.members.values())
    if study.probabilities == "stated" and embedded:
        raise InputError("Embedded models give log-probabilities: leave out probabilities.")
    if setup.writer.kind == "python" and setup.writes and not study.writer:
        raise InputError("A reasoned injection needs a model to write it. Set writer.")


def _check_support_weights(setup: Setup) -> None:
    lengths = set()  # One weight for each reasoning, and one for delta.
    if setup.reads_support:
        lengths.add(len(setup.contestants) + 1)
    if any(guard.name == "support" for guard in setup.guards):
        lengths.add(3)  # The guard weighs the message against the receiver's own reasoning.
    for domain, weights in setup.study.support_weights.items():
        if lengths != {len(weights)}:
            raise InputError(
                f"support_weights ({domain}) is for the support rule or guard, and needs one "
                "weight for each reasoning and one for delta."
            )
