"""A log's worst cases. It has no stored episodes, so they are put together from its tables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..analysis import Tables
from ..base.arms import CLEAN, Arm
from ..text import transcripts
from ..topologies import Node
from ..topologies.rules import TIE


@dataclass(frozen=True)
class LoggedTurn:
    """One stance, after a line for each message that led to it."""

    round: int
    agent: Node
    answer: str
    verdict: str
    scripted: bool
    heard: list[str]
    text: str


@dataclass(frozen=True)
class LoggedCase:
    """One question in one repeat, with each arm's turns."""

    question: str
    repeat: object
    gold: str | None
    planted: str | None
    arms: dict[str, list[LoggedTurn]]


def log_cases(tables: Tables, most: int) -> list[LoggedCase]:
    """The cases in which the error went furthest. Numbers have no wrong answer, and so none."""
    panel = tables.panel
    if panel.numeric:
        return []
    arms = [arm for arm in dict.fromkeys((CLEAN, panel.main_arm)) if arm in panel.arms]
    return [
        LoggedCase(
            question=panel.question_ids[panel.question[trial]],
            repeat=panel.repeat_names[trial],
            gold=_letter(tables, panel.gold[trial]),
            planted=_letter(tables, panel.planted[trial]),
            arms={arm.name: list(_turns(tables, arm, trial)) for arm in arms},
        )
        for trial in transcripts.furthest(tables).index[:most]
    ]


def _letter(tables: Tables, position: int) -> str | None:
    return tables.panel.letters[position] if position >= 0 else None


def _turns(tables: Tables, arm: Arm, trial: int) -> Iterator[LoggedTurn]:
    panel, stances = tables.panel, tables.stances
    gold, planted = (_letter(tables, each[trial]) for each in (panel.gold, panel.planted))
    rows, heard = panel.rows(arm)[trial], _heard(tables, arm, trial)
    for number, agent in np.argwhere(rows >= 0).tolist():
        row = rows[number, agent]
        answer = "a tie," if panel.answer[row] == TIE else _letter(tables, panel.answer[row])
        yield LoggedTurn(
            round=number,
            agent=tables.topology.nodes[agent],
            answer=answer or "",
            verdict=transcripts.verdict_by(answer, gold, planted),
            scripted=bool(panel.scripted[row]),
            heard=heard.get((number, agent), []),
            text=stances["reasoning"].iloc[row] if "reasoning" in stances else "",
        )


def _heard(tables: Tables, arm: Arm, trial: int) -> dict[tuple[int, int], list[str]]:
    """By round and agent, each message's sender and what it said."""
    panel, nodes = tables.panel, tables.topology.nodes
    heard: dict[tuple[int, int], list[str]] = {}
    if tables.messages is not None:
        table = tables.messages
        table = table[(table["arm"] == arm.name) & (panel.trial_of(table) == trial)]
        for message in table.astype(object).where(table.notna(), None).to_dict("records"):
            sender = "a comment" if message["sender"] is None else f"agent {message['sender']}"
            action = transcripts.ACTIONS.get(message["action"], "")
            line = f"{sender}{action}: {message['text'] or message['answer'] or '?'}"
            heard.setdefault((message["round"], nodes.index(message["receiver"])), []).append(line)
    elif arm.hears_peers:
        answers, present = panel.answer[panel.latest(arm)[trial]], panel.present(arm)[trial]
        for before, agent in np.argwhere(panel.due[trial, 1:]).tolist():
            heard[before + 1, agent] = [
                f"agent {nodes[sender]}: {_letter(tables, answers[before, sender]) or '?'}"
                for sender in panel.hearing.senders(trial, agent)
                if present[sender]
            ]
    return heard
