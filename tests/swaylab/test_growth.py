"""The ways in which large studies save time and memory change no number, and hide nothing."""

from collections import Counter
from pathlib import Path

import pytest
from helpers import one

import swaylab
from swaylab.runs import Run


def exported(results, folder):
    return {path.name: path.read_text() for path in results.export(folder)}


def test_working_in_pieces_changes_no_number(run, monkeypatch):
    path = run(topology="star:3", inject="comment@leaf", signals="verifier", limit=12).path
    whole = swaylab.open_run(path)
    expected = str(whole), exported(whole, "whole"), swaylab.analysis.compare_laws(whole.tables)
    monkeypatch.setattr("swaylab.analysis.core.arrays._PIECE", 17)
    monkeypatch.setattr("swaylab.sim.runs.columns._CHUNK", 7)
    monkeypatch.setattr("swaylab.text.spreadsheet._ROWS_AT_ONCE", 50)
    pieced = swaylab.open_run(path)
    assert (str(pieced), exported(pieced, "pieced")) == expected[:2]
    assert swaylab.analysis.compare_laws(pieced.tables).equals(expected[2])


def test_a_summary_needs_none_of_the_columns_that_it_does_not_load(run):
    result = run(topology="chain:3", inject="comment@1", guard="verifier", probe=True, limit=6)
    assert str(result) == str(result.cell(1))


@pytest.mark.parametrize("use", [str, lambda results: results.export("tables")])
def test_a_sweep_loads_each_cell_once(use, monkeypatch):
    study = swaylab.Study(
        model="synthetic/fj", topology="chain:2", limit=1, sweep={"seed": range(18)}
    )
    result = swaylab.sweep(study, out="sweep", progress=False, report=False)
    loads, load = Counter(), Run._tables

    def counted(self, number, **options):
        loads[number] += 1
        return load(self, number, **options)

    monkeypatch.setattr(Run, "_tables", counted)
    use(swaylab.open_run(result.path))
    assert loads == dict.fromkeys(range(18), 1)


def test_a_long_pipeline_exports_every_round_and_its_summary_says_what_is_left_out(run):
    result = run(topology="handoff:15", inject="wrong-draft@0", limit=5)
    assert "3 further hops are in the export." in str(result)
    assert "3 further hops are in the export." in Path(result.report()).read_text()
    lifts = result.spread.query("measure == 'lift' and hop == '3'")
    assert list(lifts["round"]) == list(range(15))
    assert list(lifts["note"] == "not reached yet") == [True] * 3 + [False] * 12
    assert set(lifts["estimate"][3:]) == {one(lifts, round=3)["estimate"]}
    assert one(result.spread, measure="transmission", hop="3")["round"] == 3
