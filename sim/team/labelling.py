"""Having the checker read texts whose right reading is known, to measure how often it errs."""

from __future__ import annotations

from ...agents import Reply, Request
from ...agents.forms.claim import READINGS, reading_query
from ...base.hashing import draw
from ...scenarios.questions.labelled import Labelled
from ...scenarios.questions.sets import BUNDLED
from ..study.setup import Setup
from .episode import Use
from .queries import put_query
from .resumable import Resumable, together


def read_sample(setup: Setup) -> Resumable[list[dict[str, str | None]]]:
    """Each labelled text of a study, with the checker's `reading`, or None if it gave none."""
    return together([_read(setup, each) for each in setup.checker_sample])


def _send(requests: list[Request], use: Use) -> Resumable[list[Reply]]:
    return (yield requests)


def _read(setup: Setup, labelled: Labelled) -> Resumable[dict[str, str | None]]:
    """The checker is asked just as it is about agents' texts."""
    query = reading_query(labelled.text, labelled.claim, setup.prompts)
    seed = draw(setup.study.seed, "read")
    verdict = yield from put_query(setup, query, "read", seed, _send, "measuring")
    reading = None if verdict is None else READINGS[verdict.chosen]
    by_model = setup.study.checker_sample == BUNDLED
    return labelled._asdict() | {"reading": reading, "labels": "a model's" if by_model else "given"}
