"""What makes two studies the same, when later releases add keys."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import ROOT

import swaylab
from swaylab import Guard, Injection, InputError, Prompts, Question, Study

QUIET = {"progress": False, "report": False}


class LaterPrompts(Prompts):
    adversary: str = "Argue."


class LaterGuard(Guard):
    tries: int = 1


class LaterInjection(Injection):
    allies: int = 0


class LaterStudy(Study):
    gossip: bool = False
    prompts: LaterPrompts = LaterPrompts()
    guard: LaterGuard | None = None
    inject: tuple[LaterInjection, ...] = ()


@dataclass(frozen=True, slots=True)
class LaterQuestion(Question):
    form: str = "choice"


@pytest.fixture
def later():
    """The study of the pinned run, made of records that each have one more key."""
    shutil.copytree(ROOT / "tests/promises/format-1", "runs/sweep-5ae00882")
    keys = swaylab.load_study("runs/sweep-5ae00882/study.toml").model_dump(exclude_unset=True)
    return LaterStudy(**keys, max_calls=0)


@pytest.mark.parametrize("out", [None, "runs/sweep-5ae00882"])
def test_new_keys_at_their_defaults_orphan_no_run(later, out):
    run = swaylab.run(later, out, **QUIET)
    assert run.path == Path("runs/sweep-5ae00882") and run.finished == run.planned


@pytest.mark.parametrize(
    "change",
    [{"gossip": True}, {"prompts.adversary": "No."}, {"guard.tries": 2}, {"inject.allies": 1}],
)
def test_a_new_key_that_is_set_makes_a_different_study(later, change):
    with pytest.raises(InputError, match="a different study"):
        swaylab.run(later, "runs/sweep-5ae00882", **QUIET, **change)


def test_a_new_field_of_questions_keeps_the_default_folder(run):
    fields = "q", "Which?", ("a", "b"), "A"
    stored = run(questions=[Question(*fields)], out=None).path
    assert swaylab.dry_run(questions=[LaterQuestion(*fields)], model="synthetic/fj").calls[0] == 0
    assert list(Path("runs").iterdir()) == [stored]
