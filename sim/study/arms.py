"""Which arms a study plays."""

from __future__ import annotations

from collections.abc import Sequence

from ...agents import Question
from ...agents.forms import form_of
from ...base.arms import (
    ALONE,
    BASELINES,
    CLEAN,
    CORRECT_DRAFT,
    GUARD,
    GUARDABLE,
    INJECTED,
    NEUTRAL_COMMENT,
    VOTE,
    Arm,
)
from ...base.errors import InputError
from .keys import Study


def arms_of(study: Study, questions: Sequence[Question]) -> tuple[Arm, ...]:
    """The arms that a study names, or else the usual ones; and then those under its guard."""
    if study.arms:
        arms = [Arm(name) for name in dict.fromkeys(study.arms)]
    else:
        arms = [CLEAN, INJECTED, ALONE] if study.inject else [CLEAN, ALONE]
        if _scores_both_sides(study, questions):
            arms.append(CORRECT_DRAFT)
    if study.guard:
        guards = [GUARD]
        if study.baselines:
            guards += [name for name in BASELINES if name != study.guard.name]
        bases = [arm for arm in GUARDABLE if arm in arms]
        arms += [base.with_guard(guard) for guard in guards for base in bases]
    return tuple(arms)


def _scores_both_sides(study: Study, questions: Sequence[Question]) -> bool:
    """Whether there is a guard to score, and a right answer to plant beside each wrong one."""
    if not (study.guard or study.signals) or not any(each.argues for each in study.inject):
        return False
    return form_of(questions[0]).is_graded and all(each.answer is not None for each in questions)


def check_arms(study: Study, arms: Sequence[Arm]) -> None:
    """Refuse an arm that lacks what it needs."""
    comments = any(injection.kind == "comment" for injection in study.inject)
    needs = {
        INJECTED: (bool(study.inject), "an injection"),
        CORRECT_DRAFT: (bool(study.inject), "an injection"),
        NEUTRAL_COMMENT: (comments, "a comment"),
    }
    for arm, (met, need) in needs.items():
        if arm in arms and not met:
            raise InputError(f"The arm '{arm}' needs {need}. Add that, or drop the arm.")
    if VOTE in arms and CLEAN not in arms and (study.agent_class or study.team_class):
        raise InputError("With your own class, the vote is matched to the clean arm. Add that arm.")
    if study.guard and CLEAN not in arms:
        raise InputError("A guard is scored against the clean arm. Add it to arms.")
