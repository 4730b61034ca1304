"""Keys that mean nothing for a pipeline. None is dropped silently."""

from __future__ import annotations

from ...base.arms import CLEAN, INJECTED
from ...base.errors import InputError
from ...guards.built_in import GUARDS
from ...sim.study.keys import Study

# The keys of a study that apply. Any other is for a simulated team.
_APPLY = (
    "questions form answers columns skip_broken pick skip limit shuffle repeats seed pipeline "
    "model agents writer checker base_url key_env same_as headers max_tokens reasoning_effort "
    "timeout price_in price_out prompts reader reasks inject scenario arms guard baselines sweep "
    "concurrency max_calls max_total_tokens max_cost"
)
_NEED_AN_ANSWER = ("blind-verifier", "consistency")


def refuse_what_cannot_apply(study: Study) -> None:
    """Raise an `InputError` for the first setting that a pipeline could not honour."""
    for key in sorted(study.model_fields_set - set(_APPLY.split())):
        if getattr(study, key) != Study.model_fields[key].get_default(call_default_factory=True):
            raise InputError(
                f"{key} is for a simulated team. In a pipeline, your program decides who speaks "
                "and how. Leave it out."
            )
    usual = {CLEAN.name, INJECTED.name} if study.inject else {CLEAN.name}
    if study.arms is not None and set(study.arms) != usual:
        raise InputError("arms: a pipeline is played clean and injected, and no other way.")
    if len(study.model) > 1:
        raise InputError(
            "model: your program names its own. Give one, to check and write, or none."
        )
    _check_agents(study)
    _check_injections(study)
    _check_guard(study)


def _check_agents(study: Study) -> None:
    for name, seat in study.agents.items():
        if seat.model or seat.system is not None or seat.context:
            raise InputError(
                f"agents.{name}: your program sets its agents' models and prompts. Give only "
                "match, the text by which to know this one's system prompt."
            )
        if ":" in str(name) or "," in str(name):
            raise InputError(f"agents.{name}: a name cannot hold ':' or ','. Choose another.")


def _check_injections(study: Study) -> None:
    for each in study.inject:
        if each.kind != "wrong-draft" or each.framing not in ("bare", "reasoned"):
            raise InputError(
                f"inject: a pipeline cannot take {each}. Write wrong-draft@SITE to replace the "
                "true answer, or wrong-draft@SITE:reasoned to have the writer put the wrong one in."
            )
        if each.round is not None:
            raise InputError(
                "inject: a pipeline has no rounds. To plant only once, set persistent = false."
            )


def _check_guard(study: Study) -> None:
    for name in study.guard.stages if study.guard else ():
        if GUARDS[name].compares or name in _NEED_AN_ANSWER:
            usable = [each for each in GUARDS if not GUARDS[each].compares]
            usable = [each for each in usable if each not in _NEED_AN_ANSWER]
            raise InputError(
                f"guard: {name} compares one answer with another, and a pipeline's messages are "
                f"free text. Choose from {', '.join(usable)}, a cascade of two, or your own."
            )
