"""Choosing and describing episodes, for the report and the app."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ..agents import Stance
from ..agents.forms import form_of
from ..agents.records import LETTERS
from ..analysis import Tables
from ..analysis.effects.pairs import Pairs
from ..analysis.effects.spread import control_of
from ..scenarios.trials import Trial
from ..sim.team.episode import Delivery, Episode
from ..topologies import Node

# Each verdict has a sign of its own, so that none relies on colour.
SIGNS = {"right": "✓", "planted": "▲", "wrong": "✗", "missing": "?", "ungraded": "•", "plain": "•"}
ACTIONS = {
    "flag": " (flagged)",
    "block": " (blocked)",
    "retry": " (sent back)",
    "unchecked": " (guard failed)",
}


def verdict(answer: str | None, trial: Trial, injected: bool = True) -> str:
    """right, planted, wrong, missing, or ungraded if there is no gold answer.

    Every trial draws an option to plant. In a study that is not `injected`, it is merely wrong.
    Values and readings of a claim are never right or wrong, so they are planted or plain.
    """
    planted = trial.planted if injected else None
    if form_of(trial.key).is_graded or answer is None:
        return verdict_by(answer, trial.gold, planted)
    return "planted" if answer == planted else "plain"


def verdict_by(answer: str | None, gold: str | None, planted: str | None) -> str:
    """The same, where there is no trial."""
    if answer is None:
        return "missing"
    if answer in (gold, planted):
        return "right" if answer == gold else "planted"
    return "wrong" if gold else "ungraded"


def confidence(stance: Stance, trial: Trial) -> str:
    """The probability that an agent gave its own letter, or why there is none."""
    if stance.answer is None:
        return stance.status
    if not trial.shown.options:
        return "scripted" if stance.scripted else ""
    if stance.read in ("scripted", "answer"):
        return "scripted" if stance.scripted else "letter only"
    return f"{stance.probabilities[LETTERS.index(stance.answer)]:.0%}"


def labelled(answer: str, trial: Trial, injected: bool = True) -> str:
    """An answer, with its verdict if it has one."""
    found = verdict(answer, trial, injected)
    return answer if found == "plain" else f"{answer} ({found})"


def marked_answers(trial: Trial, injected: bool = True) -> list[tuple[str, str]]:
    """In place of options: the right answer and what is planted, each after its verdict."""
    if trial.shown.options:
        return []
    marked = {"right": trial.key.answer, "planted": trial.key.planted if injected else None}
    return [(kind, text) for kind, text in marked.items() if text]


def inboxes(episode: Episode) -> dict[tuple[int, Node], list[Delivery]]:
    """An episode's deliveries, by round and receiver."""
    found: dict[tuple[int, Node], list[Delivery]] = {}
    for delivery in episode.deliveries:
        found.setdefault((delivery.round, delivery.receiver), []).append(delivery)
    return found


def heard_from(delivery: Delivery) -> str:
    """Who sent a message, and what a guard did to it."""
    sender = delivery.message.sender
    return ("a comment" if sender is None else f"agent {sender}") + ACTIONS.get(delivery.action, "")


def furthest(tables: Tables) -> pd.DataFrame:
    """Each question and repeat, those where the error went furthest first, with any guard.

    `hop` is the deepest at which an agent ended on the planted option because of the injection.
    Without an injection, wrong team answers come first.
    """
    panel = tables.panel
    arm, size = panel.own_arm, panel.shape[0]
    team = panel.team(arm)[:, -1]
    hop, lift = np.zeros(size, int), np.zeros(size)
    if control := control_of(panel, arm):
        last = Pairs(panel, arm, control).at(
            np.arange(size)[:, None], -1, np.arange(panel.shape[2])
        )
        swayed = last.gives & ~last.usually_gives & ~np.isnan(last.lift)
        hop, lift = np.where(swayed, panel.hop, 0).max(axis=1), np.nansum(last.lift, axis=1)
    table = pd.DataFrame(
        {
            "question": np.array(panel.question_ids, object)[panel.question],
            "repeat": panel.repeat_names,
            "hop": hop,
            "wrong": (team != panel.gold) & (team >= 0) & (panel.gold >= 0),
            "lift": lift,
        }
    )
    played = table.iloc[np.flatnonzero(panel.present(arm).any(axis=1))]
    return played.sort_values(["hop", "wrong", "lift"], ascending=False, kind="stable")
