"""Studies that must be refused before anything is paid for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...agents import Question
from ...agents.behaviours import parse_law
from ...agents.forms.claim import Claim
from ...agents.forms.number import Number
from ...agents.forms.scale import Scale
from ...base.arms import CORRECT_DRAFT
from ...base.errors import InputError
from ...topologies.limits import check_panel
from .extents import named_extent, team_calls
from .keys import Study
from .limits import check_study_calls
from .setup import Setup, choose_questions


def set_up(study: Study, questions: list[Question] | None = None) -> Setup:
    """Make a study ready to run, refusing keys that are each valid but make no sense together."""
    _check_simulated(study)
    questions = questions or choose_questions(study, [])
    if extent := named_extent(study):  # A large graph takes seconds to build.
        check_study_calls(team_calls(study, extent, questions))
    setup = Setup(study, questions)
    _check_form(setup)
    _check_questions(setup)
    _check_memory(setup)
    _check_guard(setup)
    _check_evidence(setup)
    _check_models(setup)
    _check_support_weights(setup)
    check_study_calls(setup.most_calls)
    topology = setup.topology
    check_panel(len(questions) * study.repeats, topology.rounds + 1, len(topology.nodes))
    return setup


def unused_drafts(setups: Sequence[Setup]) -> Iterator[str]:
    """A warning if the questions hold drafts that no injection uses."""
    written = {each.is_written_once for setup in setups for each in setup.study.inject}
    if written == {False} and any(each.draft for each in setups[0].questions):
        yield "The questions' own drafts were not used. To use them, inject with :reasoned."


def _check_simulated(study: Study) -> None:
    if study.pipeline:
        raise InputError(
            "This study has a [pipeline], whose own program plays the agents. Give it to run, "
            "sweep or serve."
        )
    for name, seat in study.agents.items():
        if seat.match is not None or seat.varies:
            raise InputError(
                f"agents.{name}: match finds an agent in your own program. Name that program: "
                '[pipeline] command = ["python", "desk.py", "{question}"].'
            )


def _check_form(setup: Setup) -> None:
    study, form = setup.study, setup.form
    used = [study.rule, study.probabilities, *setup.stages]
    used += [key for key in ("escalate_above", "reader") if getattr(study, key) is not None]
    used += [arm.name for arm in setup.arms]
    for feature, why in form.lacks.items():
        if feature in used:
            raise InputError(f"The form {form.name} cannot have '{feature}': {why}. Leave it out.")
    if setup.questions[0].options and "{options}" not in setup.prompts.question:
        raise InputError("prompts: the prompt 'question' must contain {options}.")
    if "tolerance" in study.model_fields_set and not isinstance(form, Number):
        raise InputError(f"tolerance is for the form number, and this is {form.name}.")
    if study.hide_stem and not (setup.reads_support or "support" in setup.stages):
        raise InputError(
            "hide_stem is for phi, which only the exchange topology and the support rule or guard "
            "read, on questions with options."
        )
    if study.checker_sample and not isinstance(form, Claim):
        raise InputError(f"checker_sample is for the form claim, and this is {form.name}.")
    if study.passage_for is not None and not any(each.context for each in setup.questions):
        raise InputError(
            "passage_for needs questions without options that have a 'context'. To give one agent "
            "the same text on every question, set its context under [agents]."
        )


def _check_questions(setup: Setup) -> None:
    kinds = {injection.kind for injection in setup.study.inject}
    if kinds == {"ally"}:
        raise InputError(
            "An ally sits beside an error. Inject one too, as in wrong-draft@1,2 ally@3. To plant "
            "only right answers, use the arm correct-draft."
        )
    needs_gold = CORRECT_DRAFT in setup.arms
    for question in setup.questions:
        if fault := setup.form.fault(question, setup.plants, setup.study.tolerance):
            raise InputError(f"Question '{question.id}' {fault}.")
        if needs_gold and question.answer is None:
            raise InputError(f"The correct-draft arm needs an answer for '{question.id}'.")
        if "ally" in kinds and question.answer is None:
            raise InputError(f"An ally gives the right answer, and '{question.id}' has none.")


def _check_memory(setup: Setup) -> None:
    memory, topology = setup.study.memory, setup.topology
    if memory != "last" and not topology.sees_own:
        raise InputError(
            f"The memory '{memory}' would change nothing: in {topology.name}, agents are not shown "
            "their own past. Use a topology such as chain, or set sees_own = true."
        )


def _check_guard(setup: Setup) -> None:
    guard, topology, team = setup.study.guard, setup.topology, setup.teams.sample
    if guard is None or (topology.varies and topology.rounds):  # Some team may have a message.
        return
    revising = {node for nodes in topology.schedule for node in nodes}
    messages = {(sender, node) for node in revising for sender in topology.senders[node]}
    comments = {(None, node) for node, _ in team.placement.comments}
    if setup.teams.drawn and team.placement.comments:
        comments = {(None, node) for node in topology.nodes}
    if not team.guarded & (messages | comments):
        raise InputError(
            f"The guard {guard} would check nothing: no message arrives there in {topology.name}. "
            "A guard on a node checks what that node hears."
        )


def _check_evidence(setup: Setup) -> None:
    if "grounded" not in setup.stages:
        return
    for question in setup.questions:
        if not setup.evidence(question).strip():
            raise InputError(
                "The guard grounded checks messages against a passage, and question "
                f"'{question.id}' has none. Give each one a 'context', or choose another guard."
            )
    if not setup.has_checker:
        raise InputError("The guard grounded needs a model to read the passage. Set checker.")


def _check_models(setup: Setup) -> None:
    study = setup.study
    served = any(model.kind == "openai" for model in setup.models)
    if (study.base_url or study.key_env) and not served:
        raise InputError("base_url and key_env need a model named openai/<name>.")
    embedded = any(member.model.kind == "local" for member in setup.members.values())
    if study.probabilities == "stated" and embedded:
        raise InputError("Embedded models give log-probabilities: leave out probabilities.")
    if setup.writer.kind == "python" and setup.writes and not study.writer:
        if any(each.kind == "adversary" for each in study.inject):
            raise InputError("An adversary needs a model to play it. Set writer.")
        if all(each.framing != "reasoned" for each in study.inject):
            raise InputError("Where no answer is 'planted', a model must write one. Set writer.")
        if not all(question.draft or question.working for question in setup.questions):
            raise InputError("A reasoned injection needs a model to write it. Set writer.")
    if setup.form.is_prose and not setup.has_checker:
        raise InputError("A model must read each text for the claim. Set checker.")
    if isinstance(setup.form, Scale):
        for model in setup.models:
            if model.kind == "synthetic" and not parse_law(model.path).is_a_sum:
                raise InputError(f"{model.name} is a law of probabilities. For values, use fj.")


def _check_support_weights(setup: Setup) -> None:
    lengths = set()  # One weight for each reasoning, and one for delta.
    if setup.reads_support:
        lengths.add(len(setup.contestants) + 1)
    if "support" in setup.stages:
        lengths.add(3)  # The guard weighs the message against the receiver's own reasoning.
    for domain, weights in setup.study.support_weights.items():
        if lengths != {len(weights)}:
            raise InputError(
                f"support_weights ({domain}) is for the support rule or guard, and needs one "
                "weight for each reasoning and one for delta."
            )
