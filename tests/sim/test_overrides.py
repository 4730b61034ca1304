"""A key that is overridden means the same on every route."""

from pathlib import Path

import pytest

import swaylab
from swaylab import InputError, Study

BASE = {"model": "synthetic/fj", "limit": 1}
FILE = 'model = "synthetic/fj"\nlimit = 1\n'


def topologies(run):
    return [tables.topology.name for tables in run.cells.values()]


@pytest.fixture(params=["flag", "file", "record", "loaded", "replaced", "extended"])
def with_topology(request, cli):
    """Run a study file with its topology overridden, by one route."""

    def go(text, topology):
        Path("s.toml").write_text(FILE + text)
        Path("child.toml").write_text(f'extends = "s.toml"\ntopology = "{topology}"')
        study, keys = "s.toml", {"topology": topology}
        match request.param:
            case "flag":
                cli(f"run s.toml --topology {topology} --out run")
                return swaylab.open_run("run")
            case "record":
                study = swaylab.load_study("s.toml")
            case "loaded":
                study, keys = swaylab.load_study("s.toml", **keys), {}
            case "replaced":
                study, keys = swaylab.load_study("s.toml").replace(**keys), {}
            case "extended":
                study, keys = "child.toml", {}
        return swaylab.run(study, report=False, progress=False, **keys)

    return go


@pytest.mark.parametrize(
    ("text", "topology", "expected"),
    [
        ("size = 3", "star:6", ["star:6"]),
        ("size = 3", "star", ["star:3"]),
        ("size = 3", "edges.csv", ["edges"]),
        ('[sweep]\ntopology = ["chain:3", "vote:3"]', "star:6", ["star:6"]),
        ("[sweep]\nsize = [3, 5]", "star:6", ["star:6"]),
        ("[sweep]\nsize = [3, 5]", "star", ["star:3", "star:5"]),
    ],
)
def test_an_overriding_topology_is_the_one_that_runs(with_topology, text, topology, expected):
    Path("edges.csv").write_text("a,b")
    assert topologies(with_topology(text, topology)) == expected


def test_a_cell_has_the_size_in_its_label_and_an_unused_size_is_named():
    axes = {"topology": ["chain:8", "star:6", "vote"]}
    result = swaylab.sweep(axes=axes, size=3, report=False, **BASE)
    assert topologies(result) == ["chain:8", "star:6", "vote:3"]
    assert "size = 3 does not apply to chain:8" in str(result)


def test_a_size_axis_wins_over_a_topology_axis_and_that_is_said(run):
    result = run(sweep={"size": [3, 4], "topology": ["chain:8"]}, limit=1)
    assert topologies(result) == ["chain:3", "chain:4"]
    assert "The size axis replaces the size in 'chain:8'" in str(result)


def test_sweep_names_the_axes_that_an_override_drops():
    with pytest.warns(UserWarning, match="not swept: inject.site"):
        swaylab.sweep(Study(sweep={"inject.site": [1, 2]}), inject="comment@1", **BASE)


@pytest.mark.parametrize(
    "axes", [{"guard.name": ["none", "verifier"]}, {"inject.site": ["none", 0]}]
)
def test_none_on_the_axis_of_a_part_is_a_control_cell(run, axes):
    result = run(sweep=axes, limit=1)
    assert len(result.cells) == 2 and result.design(1)["study"]["arms"] == ["clean", "alone"]


def test_a_flag_can_switch_the_injection_off(cli):
    Path("s.toml").write_text(FILE + 'inject = "comment@1"')
    cli("run s.toml --inject none --out run")
    assert set(swaylab.open_run("run").stances.arm) == {"clean", "alone"}


def test_an_override_fixes_the_axes_of_its_parts_and_replace_keeps_them(run):
    study = Study(inject="wrong-draft", sweep={"inject.site": [0, 1]}, limit=1)
    assert not run(study=study, inject="comment@2").axes
    assert len(run(study=study.replace(inject="comment")).cells) == 2


def test_a_part_of_a_key_and_none_can_override(run):
    study = Study(inject="comment@1", guard="verifier", limit=1)
    design = run(study=study, guard="none", **{"inject.site": 2}).design()
    assert design["scenario"] == "comment@2" and design["study"]["guard"] is None


def test_no_label_names_a_guard_or_injection_that_did_not_run(run):
    study = Study(inject="wrong-draft", scenario="a draft", sweep={"inject.site": [0, 1]}, limit=1)
    assert not run(study=study.replace(inject="none")).axes
    assert run(study=study, inject="comment@1").design()["scenario"] == "comment@1"
    with pytest.raises(InputError, match="varies nothing"):
        run(guard="none", sweep={"guard.threshold": [0.1, 0.9]})
