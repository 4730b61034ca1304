"""A stored sweep in the app."""

import random
import zipfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from app_driver import (
    HOSTILE,
    answers,
    answers_in,
    choose,
    command,
    download,
    press,
    rows,
    serving,
    settle,
    step,
)
from walking import take_a_step

import swaylab
from swaylab.cli import main


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    questions = [
        swaylab.Question(f"q{n}", f"{HOSTILE} {n}?", ("w", "x", HOSTILE, "z"), "ABCD"[n % 4])
        for n in range(20)
    ]
    result = swaylab.sweep(
        questions=questions,
        model="synthetic/fj",
        inject="wrong-draft@leaf",
        axes={"topology": ["chain:3", "star:3"], "guard": ["none", "verifier"]},
        out=folder / "run",
        report=False,
    )
    with serving(folder, result.path) as address:
        yield SimpleNamespace(run=result, address=address)


def right(result, cell, arm):
    decisions = result.cell(cell).decisions.query("arm == @arm")
    return int((decisions["answer"] == decisions["gold"]).sum())


def test_it_opens_on_the_ranking_and_a_guarded_cell_shows_the_numbers_it_is_ranked_by(sweep, visit):
    page, cell = settle(visit(sweep.address)), "chain:3, verifier"
    guarded, unguarded = (right(sweep.run, cell, arm) for arm in ("injected+guard", "injected"))
    assert guarded != unguarded
    ranking = {row[0]: row for row in rows(page, "#ranking")}
    assert list(ranking) == list(sweep.run.comparison["cell"])
    assert ranking[cell][2] == "injected+guard" and ranking[cell][3].startswith(f"{guarded * 5}%")
    harm = f"{5 * (right(sweep.run, cell, 'clean+guard') - guarded):.1f}"
    assert rows(page, ".heat-accuracy")[0][2].split()[0] == f"{guarded / 20:.0%}"
    assert rows(page, ".heat-harm")[0][2].split()[0] == harm

    press(page, "Watch")
    press(page, "Next")
    question = page.inner_text(".question")
    press(page, "Compare")
    page.locator(".heat-accuracy").get_by_title(cell).click()
    findings = settle(page).locator(".finding").all_inner_texts()
    assert page.inner_text("#evidence h2").startswith(cell)
    counts = [text for text in findings if "answer was right" in text]
    assert counts[0].startswith("With the guard") and f"{guarded} of the same 20" in counts[0]
    assert counts[1].startswith("Without the guard") and f"{unguarded} of the same 20" in counts[1]
    press(page, "Watch")
    assert page.inner_text(".question") == question and HOSTILE in question
    assert page.evaluate("window.ran") is None


def test_it_replays_the_furthest_error_first_beside_any_baseline(sweep, visit):
    page = settle(visit(f"{sweep.address}/?view=watch&cell=3"))
    labels = page.locator("#choose-question option").all_inner_texts()
    hops = [int(label[4]) if label.startswith("hop") else 0 for label in labels]
    assert hops == sorted(hops, reverse=True) and hops[0] > hops[-1]
    assert page.locator("#choose-question option:checked").inner_text() == labels[0]
    question = page.inner_text(".question").split()[-1].rstrip("?")
    choose(page, cell="star:3, verifier", guarded_by="block-all")
    press(page, "Round 0")
    step(page, 1)
    arms = ["clean", "injected", "clean+block-all", "injected+block-all"]
    page.reload()
    assert settle(page).locator(".arm").all_inner_texts() == arms
    for side, arm in enumerate(arms):
        assert answers(page, side) == answers_in(sweep.run.episode(f"q{question}", arm, cell=4), 1)


def test_a_cells_study_file_runs_to_the_same_stances_with_no_new_call(sweep, visit, capsys):
    page = settle(visit(f"{sweep.address}/?view=measure&cell=4"))
    with zipfile.ZipFile(download(page, "download, with the files")) as files:
        files.extractall()
    assert main([*command(page), "--out", "again"]) == 0
    assert "0 new calls" in capsys.readouterr().out
    stored, again = sweep.run.cell(4).stances, swaylab.open_run(Path("again")).stances
    assert again["answer"].tolist() == stored["answer"].tolist()


def test_a_random_walk_shows_only_the_chosen_cell(sweep, visit):
    page, rng, watched = settle(visit(sweep.address)), random.Random(1), 0
    for _ in range(25):
        take_a_step(page, rng)
        cell = page.input_value("#choose-cell")
        if page.locator("#evidence").count():
            assert page.inner_text("#evidence h2").startswith(cell)
        if page.locator(".stage").count():
            title, _, stage = page.inner_text(".stage").rpartition(": ")
            question = page.inner_text(".question").split()[-1].rstrip("?")
            for side, arm in enumerate(page.locator(".arm").all_inner_texts()):
                episode = sweep.run.episode(f"q{question}", arm, cell=cell)
                assert (title, answers(page, side)) == (cell, answers_in(episode, int(stage[6])))
            watched += 1
    assert watched > 5
