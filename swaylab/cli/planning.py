"""``swaylab plan``"""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from .. import analysis
from ..base.errors import InputError
from ..pilots import plan_pilot
from ..sim.runs.estimate import estimate
from ..sim.runs.folders import choose_destination
from ..sim.study.file import load_study
from ..sim.study.grid import lay_out
from ..text import display
from ..text.prose import command, paragraphs
from .sources import caveats_of, is_log, open_source, present, shape_of
from .spending import estimate_sentences

_ROUGH = "A small pilot gives a rough guide."


def plan(args: Namespace) -> None:
    """Write a pilot; or from one, plan a study's size for each figure or for a gap."""
    if args.graphs or Path(args.source).suffix == ".toml":
        _pilot(args)
    elif args.save or args.limit is not None or args.skip is not None:
        raise InputError("--save, --limit and --skip are for a pilot. Name its graphs with --for.")
    elif args.gap:
        _gap(args)
    else:
        _figures(args)


def _figures(args: Namespace) -> None:
    results = open_source(args)
    table = results.each(lambda tables: analysis.plan(tables, args.width))
    if table.empty:
        raise InputError("This pilot has no lift or accuracy whose interval could be planned for.")
    title = f"Questions needed for 95% intervals {args.width:g} wide. {_ROUGH}"
    present(args, table, caveats_of(results), title, table.round(2))


def _gap(args: Namespace) -> None:
    results = open_source(args)
    if len(results.cells) < 2:
        raise InputError("--gap is between two cells of a sweep, and this has only one.")
    first, second = map(results.cell_name, args.gap)
    if first == second:
        raise InputError(f"Both cells of the gap are {first}. Name two.")
    table = analysis.plan_gap(results.cells[first], results.cells[second], args.width)
    view = table[["figure", "questions", "needed", "needed_to_detect"]].copy()
    view.insert(1, "gap", [display.shown(row) for row in table.to_dict("records")])
    title = (
        f"{first} minus {second}, paired by question. Needed: the questions in each cell for a 95% "
        f"interval {args.width:g} wide; or for an 80% chance to detect a gap of this size. {_ROUGH}"
    )
    doubts = [f"For {row['figure']}, {row['note']}." for _, row in table.iterrows() if row["note"]]
    present(args, table, [*doubts, *caveats_of(results)], paragraphs([title]), view)


def _pilot(args: Namespace) -> None:
    if args.gap:
        raise InputError(
            "--gap is for a sweep that was run. Give it without --for or a study file."
        )
    if is_log(args.source) and Path(args.source).suffix != ".toml":
        raise InputError(
            "A log's agents cannot be asked again. Give a study file or a run with their model; or "
            "log more teams, whose agents hear as many peers as those to be forecast."
        )
    if args.topology or args.messages:
        raise InputError("--topology and --messages are for a log. Name the graphs with --for.")
    sizes = {key: value for key in ("limit", "skip") if (value := getattr(args, key)) is not None}
    path = plan_pilot(
        args.source,
        args.graphs or (),
        args.save or "pilot.toml",
        cell=args.cell,
        **sizes,
        **shape_of(args),
    )
    grid = lay_out(load_study(path))
    reuse = [Path(args.source)] if Path(args.source).is_dir() else []
    found = estimate(grid, choose_destination(grid, None, reuse), False)
    setup = grid.setups[0]
    heard = ", ".join(map(str, sorted(set(map(len, setup.topology.senders.values())) - {0})))
    out = Path("runs") / path.stem
    lent = ["--reuse", *reuse] if reuse else []
    steps = [
        command("sweep" if grid.study.sweep else "run", path, "--out", out, *lent),
        command("rank", out, "--on", *(args.graphs or ["GRAPH"])),
    ]
    sentences = [
        f"Wrote {path}: on {len(setup.questions):,} questions, it probes agents whose numbers of "
        f"peers are {heard}.",
        *estimate_sentences(grid, found),
    ]
    present(args, found.table.assign(study=str(path)), (), paragraphs(sentences), "\n".join(steps))
