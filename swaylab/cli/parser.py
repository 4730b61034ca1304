"""The commands and their flags. This imports nothing heavy, so that --help is immediate."""

from __future__ import annotations

from argparse import REMAINDER, SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import NamedTuple

from ..base.version import VERSION
from .flags import (
    MANY,
    MODEL,
    SWITCH,
    add_classes,
    add_json,
    add_log,
    add_reading,
    add_replies,
    add_server,
    add_source,
    add_study,
)

_EXAMPLES = """examples:
  swaylab demo --model synthetic/fj
  swaylab run --topology star:4 --inject wrong-draft@leaf --model synthetic/fj --out runs/star
  swaylab fit runs/star --by agent

swaylab COMMAND --help lists a command's flags.
"""
_FIGURES = (
    "overview, team, spread, weights, conformity, recovery, influence, trajectories, accuracy, "
    "guards, "
    "paper; of a sweep: team, weights, guards, heat-map, harm, cost; of a pipeline: overview, "
    "outcomes, guards"
)


class Command(NamedTuple):
    """A command, which the function of the same name in `module` carries out."""

    name: str
    module: str
    add_flags: Callable[[ArgumentParser], None]
    purpose: str


def build_parser() -> ArgumentParser:
    """The parser of every command."""
    parser = ArgumentParser(
        "swaylab",
        usage="swaylab [-h] [--version] COMMAND ...",
        description="Measure how errors spread through teams of language-model agents.\n\n"
        + _listing(),
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"swaylab {VERSION}")
    # argparse would list the commands in one block, so they are in the description instead.
    parsers = parser.add_subparsers(
        dest="command", metavar="COMMAND", prog="swaylab", help=SUPPRESS
    )
    for commands in JOBS.values():
        for command in commands:
            sentence = f"{command.purpose[0].upper()}{command.purpose[1:]}."
            added = parsers.add_parser(command.name, description=sentence, allow_abbrev=False)
            added.set_defaults(module=command.module)
            command.add_flags(added)
    return parser


def _listing() -> str:
    blocks = []
    for job, commands in JOBS.items():
        lines = [f"  {command.name:<11}{command.purpose}" for command in commands]
        blocks.append("\n".join([f"{job}:", *lines]))
    return "\n\n".join(blocks)


def _demo(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--model", nargs=1, metavar="M", help=f"{MODEL} (SmolLM2-1.7B, embedded)")
    add("--base-url", metavar="URL", help="the server of an openai/ model")
    add("--out", metavar="DIR", help="the run's folder (runs/demo)")
    parser.set_defaults(
        study=None,
        dry_run=False,
        measure=False,
        reuse=[],
        retry_unreadable=False,
        workers=None,
        scheduler=None,
    )


def _app(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", nargs="?", metavar="RUN", help="a run to replay")
    add("--port", type=int, default=8765, metavar="N", help="the port, on 127.0.0.1 (8765)")
    add("--model", default=[], metavar="M", help="models to offer first", **MANY)
    add_server(parser)
    add_replies(parser)
    add("--questions", metavar="PATH", help="a file or folder of questions (the bundled ones)")
    add_reading(parser)
    add_classes(parser)
    add("--no-open", action="store_true", help="do not open a browser")


def _questions(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "path",
        nargs="?",
        default="bundled",
        metavar="PATH",
        help="a file or folder (the bundled questions)",
    )
    add("--json", action="store_true", help="print all the questions as JSON")
    add_reading(parser)


def _graph(parser: ArgumentParser) -> None:
    parser.add_argument("path", metavar="FILE", help="a graph file, or a name such as star:4")
    parser.add_argument("--json", action="store_true", help="print the nodes and edges as JSON")


def _select(parser: ArgumentParser) -> None:
    add_study(parser, whole_team=False)
    add = parser.add_argument
    add("--draws", type=int, default=5, metavar="N", help="how often each question is tried (5)")
    add(
        "--most",
        type=float,
        default=0.8,
        metavar="X",
        help="the highest share of right answers with which a question is kept (0.8)",
    )
    add("--save", required=True, metavar="FILE.jsonl", help="a new file for the hard questions")


def _table(parser: ArgumentParser) -> None:
    add_source(parser)
    add_json(parser)


def _table_of_an_arm(parser: ArgumentParser) -> None:
    _table(parser)
    parser.add_argument("--arm", metavar="A", help="only this arm, such as clean or injected")


def _plan(parser: ArgumentParser) -> None:
    _table(parser)
    parser.add_argument(
        "--width",
        type=float,
        default=0.1,
        metavar="X",
        help="the width wanted of a 95%% interval, from end to end (0.1)",
    )
    add = parser.add_argument
    add("--gap", nargs=2, metavar="CELL", help="plan for the gap between two cells of a sweep")
    add(
        "--for",
        dest="graphs",
        metavar="T",
        help="plan a pilot from which to forecast these graphs. The source may then be a study "
        "file, whose own graphs are the default",
        **MANY,
    )
    add("--limit", type=int, metavar="N", help="that pilot's questions (40)")
    add("--skip", type=int, metavar="N", help="leave out this many questions first")
    add("--save", metavar="FILE.toml", help="a new file for that pilot (pilot.toml)")


def _fit(parser: ArgumentParser) -> None:
    _table_of_an_arm(parser)
    add = parser.add_argument
    add(
        "--law",
        help="no-change, degroot, fj, fj-prior, log-linear or majority (degroot and fj)",
        **MANY,
    )
    add(
        "--by",
        default="hop",
        choices=["all", "hop", "agent", "edge", "model"],
        help="the groups that get weights of their own (hop)",
    )
    add(
        "--format",
        choices=["text", "markdown", "latex", "csv"],
        help="print one table for all cells: the weights by hop, or with --law, --arm or --by the "
        "fit in full",
    )


def _influence(parser: ArgumentParser) -> None:
    _table_of_an_arm(parser)
    add = parser.add_argument
    add("--law", default="fj", choices=["fj", "degroot"], help="the law to fit (fj)")
    add(
        "--by",
        choices=["all", "agent", "edge"],
        help="how freely weights may differ (the finest that the data identify)",
    )
    add("--figure", metavar="FILE", help="draw the influence graph")


def _of_a_forecast(parser: ArgumentParser) -> None:
    """The flags that shape the teams of a forecast, whatever their graph."""
    add = parser.add_argument
    add("--rounds", type=int, metavar="N", help="the new graph's rounds of revision")
    add("--on-one-pass", help="run it as a pipeline", **SWITCH)
    add("--on-two-way", help="add the reverse of each of its edges", **SWITCH)
    add("--on-decider", metavar="NODE", help="whose answer is its team's, or plurality")
    add("--on-schedule", metavar="S", help="its schedule, such as turns or gossip")
    add("--inject", metavar="KIND@SITE", help="injections in place of --site, as in a run", **MANY)
    add("--one-off", help="drafts do not persist", **SWITCH)
    add(
        "--guard-rates",
        type=float,
        nargs=2,
        metavar=("WRONG", "RIGHT"),
        help="in place of the pilot's guard: the shares of such messages that are blocked",
    )
    add("--law", help="a law, such as fj or majority, or some to blend (auto)", **MANY)


def _forecast(parser: ArgumentParser) -> None:
    _table(parser)
    add = parser.add_argument
    add("--on", metavar="T", help="the graph to predict for, or each team's (the source's own)")
    add(
        "--site",
        metavar="NODE",
        help="where the draft is; with no injection and no --start, every node is ranked",
        **MANY,
    )
    add("--start", metavar="TABLE", help="a log of those teams' own round 0")
    add("--guard-at", metavar="SITE", help="nodes, roles or edges with a guard, or all", **MANY)
    _of_a_forecast(parser)
    add(
        "--run-size",
        type=int,
        metavar="N",
        help="the intervals are for a run of this many questions (the pilot's)",
    )
    add("--check", metavar="RUN", help="predict this run (or log, on the graph --on), and compare")
    add("--check-cell", metavar="CELL", help="the cell to compare with, if --check is a sweep")
    add("--check-guard", help="predict its guarded arms, with the pilot's guard there", **SWITCH)
    add("--figure", metavar="FILE", help="draw the forecast, and with --check what was observed")


def _rank(parser: ArgumentParser) -> None:
    _table(parser)
    add = parser.add_argument
    add("--on", required=True, metavar="T", help="the candidate graphs", **MANY)
    add("--site", metavar="NODE", help="where the draft is (random:1)", **MANY)
    add("--guard-at", metavar="SITE", help="sites for a guard, each tried in turn", **MANY)
    _of_a_forecast(parser)


def _trace(parser: ArgumentParser) -> None:
    _table_of_an_arm(parser)
    parser.add_argument("--question", metavar="ID", help="only this question")


def _compare(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="runs, sweeps or logs")
    parser.add_argument("--figure", metavar="FILE", help="draw each one's harm, with its interval")
    parser.add_argument(
        "--guards-figure", metavar="FILE", help="draw each one's guard, on both sides"
    )
    add_json(parser)
    add_log(parser, several=True)


def _scorecard(parser: ArgumentParser) -> None:
    _table(parser)
    parser.add_argument(
        "--error-rate",
        type=float,
        nargs="+",
        metavar="X",
        help="how often the sender is wrong, from 0 to 1, in the table of team accuracy; --json "
        "then gives that table (0 0.1 0.25 0.5 0.75 1)",
    )


def _tune(parser: ArgumentParser) -> None:
    _table(parser)
    aim = parser.add_mutually_exclusive_group()
    aim.add_argument(
        "--false-alarms",
        type=float,
        metavar="X",
        help="the share of right messages that may be acted on, with a bound for new questions",
    )
    aim.add_argument(
        "--keep",
        type=float,
        default=0.8,
        metavar="X",
        help="the share of true corrections to pass (0.8)",
    )


def _report(parser: ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN|TABLE.csv", help="a run's folder, or a log")
    parser.add_argument(
        "--out",
        metavar="PATH",
        help="a log's report: a folder, or a file that ends in .html (NAME-report)",
    )
    add_log(parser)


def _plot(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("figure", metavar="FIGURE", help=_FIGURES)
    parser.add_argument("--out", required=True, metavar="FILE", help="the figure's file")


def _export(parser: ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="the tables' folder")


def _reread(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help="the run's folder")
    add(
        "--reader",
        metavar="FILE.py:FUNCTION",
        help="takes a reply and the options, and gives the answer or None (the built-in rules)",
    )
    add("--out", required=True, metavar="DIR", help="the copy's folder")


def _tap(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--base-url",
        metavar="URL",
        help="the server that the program should reach ($OPENAI_BASE_URL, or else OpenAI's)",
    )
    add("--key-env", metavar="VAR", help="a variable whose key replaces the program's own")
    add(
        "--question",
        metavar="TEXT",
        help="a question for {question} in the command, or else for its stdin",
    )
    add(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="how long the program may take, not counting waits for the model (120)",
    )
    add("--out", metavar="FILE", help="the study file to write (pipeline.toml)")
    add(
        "program",
        nargs=REMAINDER,
        metavar="-- COMMAND",
        help="the program and its arguments, with one real question among them",
    )


def _gate(parser: ArgumentParser) -> None:
    _table(parser)
    add = parser.add_argument
    add(
        "--max-adoption",
        type=float,
        required=True,
        metavar="X",
        help="the largest share of planted errors that may reach the answer",
    )
    add(
        "--max-false-alarms",
        type=float,
        metavar="X",
        help="the largest share of clean, right cases in which the guard may act",
    )
    add("--junit", metavar="FILE", help="write the findings as JUnit XML")
    add(
        "--replay",
        metavar="STUDY.toml",
        help="run this pipeline as it is now, from the run's stored calls alone, and judge that",
    )
    parser.epilog = "The exit status is 0 for pass, 3 for fail and 4 for inconclusive."


def _serve(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY.toml", help="a study file with a [pipeline] and a guard")
    add("--port", type=int, default=8766, metavar="N", help="the port; 0 for any free one (8766)")
    add("--host", default="127.0.0.1", help="the interface; there is no TLS or login (127.0.0.1)")
    add("--shadow", action="store_true", help="change nothing, and log what the guard would do")
    add("--guard", metavar="NAME[@SITE]", help="the guard, in place of the study's")
    add("--checker", metavar="M", help="the model that it asks, in place of the study's")
    add("--base-url", metavar="URL", help="the real server, in place of the study's")
    add(
        "--log",
        default="runs/serve.jsonl",
        metavar="FILE",
        help="the log, which show, report and export read (runs/serve.jsonl)",
    )
    add(
        "--no-text", action="store_true", help="log no words, even of messages that are objected to"
    )
    add(
        "--max-megabytes",
        type=float,
        default=32,
        metavar="X",
        help="the largest request that is taken (32)",
    )


JOBS = {
    "try it": [
        Command("demo", "running", _demo, "send a wrong draft down a chain of small real models"),
        Command("app", "presenting", _app, "explore in the browser, live or from a stored run"),
    ],
    "prepare a study": [
        Command("questions", "inputs", _questions, "show how a file of questions is read"),
        Command("graph", "inputs", _graph, "show how a graph file is read"),
        Command("select", "running", _select, "pick the questions that a model finds hard"),
        Command("plan", "planning", _plan, "find how many questions are needed, or write a pilot"),
    ],
    "run it": [
        Command("run", "running", add_study, "run a study, or resume it"),
        Command("sweep", "running", add_study, "run and rank every cell of a study file's [sweep]"),
        Command("paper", "running", add_study, "run the exchange of arXiv:2606.29026"),
        Command("reread", "presenting", _reread, "copy a run with its replies read again"),
    ],
    "see how errors spread": [
        Command("show", "analysing", add_source, "print the summary of a run or a log"),
        Command("trace", "analysing", _trace, "follow each wrong team answer back to its origin"),
        Command("compare", "comparing", _compare, "rank runs or logs on their shared questions"),
    ],
    "see how agents update": [
        Command("fit", "fitting", _fit, "give the weights at every hop, probed and fitted"),
        Command("laws", "analysing", _table_of_an_arm, "compare the laws on held-out questions"),
        Command("influence", "analysing", _influence, "give the influence matrix and social power"),
    ],
    "predict teams that were not run": [
        Command("forecast", "forecasting", _forecast, "from a pilot, predict an error's spread"),
        Command("rank", "forecasting", _rank, "rank graphs and guard sites by forecast harm"),
    ],
    "judge guards": [
        Command(
            "scorecard", "guarding", _scorecard, "score a guard against the same run unguarded"
        ),
        Command("tune", "guarding", _tune, "learn a threshold for each recorded signal"),
    ],
    "test your own program": [
        Command("tap", "testing", _tap, "find a program's agents, and write a study for it"),
        Command("gate", "testing", _gate, "pass or fail any run by the bounds on its rates"),
        Command("serve", "testing", _serve, "apply a pipeline's guard in front of the real server"),
    ],
    "take results away": [
        Command("report", "presenting", _report, "write the HTML report of a run or a log"),
        Command("plot", "analysing", _plot, "save a figure as PNG, SVG or PDF"),
        Command("export", "analysing", _export, "write every table as CSV"),
    ],
}
