"""Commands and flags. This imports nothing heavy, so that --help is immediate."""

from __future__ import annotations

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from typing import Any

from .. import __version__

_EXAMPLES = """examples:
  swaylab demo --model synthetic/fj
  swaylab run --topology star:4 --inject wrong-draft@leaf --model synthetic/fj --out runs/star
  swaylab fit runs/star --by agent
"""
_TOPOLOGY = (
    "handoff:N, chain:N, star:N, vote:N, exchange, complete:N, ring:N, tree:N, small-world:N, "
    "scale-free:N, or a graph file"
)
_MODEL = "local/HUB_ID_OR_FOLDER, openai/NAME or synthetic/LAW"
_FIGURES = (
    "overview, spread, weights, influence, trajectories, paper; of a sweep: heat-map, harm, cost"
)


def build_parser() -> ArgumentParser:
    """The parser of every command."""
    parser = ArgumentParser(
        "swaylab",
        description="Measure how errors spread through teams of language-model agents.",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"swaylab {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(module: str, name: str, purpose: str) -> ArgumentParser:
        text = f"{purpose[0].upper()}{purpose[1:]}."
        added = commands.add_parser(name, help=purpose, description=text, allow_abbrev=False)
        added.set_defaults(module=module)
        return added

    _running(lambda name, purpose: command("running", name, purpose))
    _analysing(lambda name, purpose: _source(command("analysing", name, purpose)))
    _others(lambda name, purpose: command("sharing", name, purpose))
    return parser


def _running(command: Any) -> None:
    demo = command("demo", "send a wrong draft down a chain of small real models")
    demo.add_argument("--model", nargs=1, metavar="M", help=_MODEL)
    demo.add_argument("--base-url", metavar="URL", help="the server of an openai/ model")
    demo.add_argument("--out", metavar="DIR", help="the run's folder")
    _study(command("run", "run a study, or resume it"))
    _study(command("sweep", "run every cell of a study file's [sweep], and rank them"))
    _study(command("paper", "run the exchange of arXiv:2606.29026, and print its tables"))
    select = command("select", "pick the questions that a model finds hard, using separate draws")
    _study(select, team=False)
    select.add_argument("--draws", type=int, default=5, metavar="N", help="tries a question (5)")
    select.add_argument(
        "--most", type=float, default=0.8, metavar="X", help="the highest share right to keep (0.8)"
    )
    select.add_argument("--save", required=True, metavar="FILE.jsonl", help="where they go")


def _reading(add: Any) -> None:
    add(
        "--answers",
        choices=["0", "1", "letter", "text"],
        help="how to take ambiguous gold answers: counted from 0 or 1, as letters, or as the "
        "options' text",
    )
    add(
        "--skip-broken",
        action="store_true",
        default=None,
        help="leave out a folder's unreadable files",
    )


def _shape(add: Any) -> None:
    add(
        "--one-pass",
        action="store_true",
        default=None,
        help="run a graph without cycles as a pipeline",
    )
    add("--two-way", action="store_true", default=None, help="add the reverse of every edge")
    add("--decider", metavar="NODE", help="whose answer is the team's, or plurality")


def _study(parser: ArgumentParser, team: bool = True) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    parser.add_argument("study", nargs="?", metavar="STUDY.toml", help="flags override its keys")
    add = parser.add_argument_group("questions").add_argument
    add("--questions", metavar="PATH", help="files or folders (the 90 bundled questions)", **many)
    add("--limit", type=int, metavar="N", help="ask only the first N")
    add("--skip", type=int, metavar="N", help="pass over the first N, such as a pilot's")
    add("--seed", type=int, metavar="N", help="of every random draw (0)")
    _reading(add)
    if team:
        add("--repeats", type=int, metavar="N", help="ask each this often, with new draws (1)")
        add = parser.add_argument_group("team").add_argument
        add("--topology", metavar="T", help=f"{_TOPOLOGY} (chain:4)")
        add("--rounds", type=int, metavar="N", help="rounds of revision after round 0")
        _shape(add)
        add(
            "--inject",
            metavar="KIND@SITE",
            help="wrong-draft or comment, at a node or at first, leaf, hub or decider; add "
            ":reasoned, :authority or :doubt for a framing",
            **many,
        )
        add(
            "--arms",
            metavar="ARM",
            help="clean injected alone; also correct-draft, neutral-comment, vote",
            **many,
        )
        add(
            "--guard",
            metavar="NAME[@SITE]",
            help="distance, support, verifier, blind-verifier, random, block-all or "
            "FILE.py:FUNCTION; at a node or an edge ('0->1'); add :flag, :escalate or :threshold=X",
        )
        add(
            "--signal",
            dest="signals",
            metavar="NAME",
            help="record a guard's score without acting on it",
            **many,
        )
    add = parser.add_argument_group("models").add_argument
    add("--model", metavar="M", help=f"{_MODEL}; one for all nodes, or one each", **many)
    add(
        "--base-url",
        metavar="URL",
        help="the server of openai/ models, such as http://localhost:11434/v1",
    )
    add("--key-env", metavar="VAR", help="the environment variable that holds that server's key")
    add("--order", choices=["answer-first", "reasoning-first"], help="within a reply")
    add(
        "--probabilities",
        choices=["logprobs", "answer", "samples", "stated"],
        help="where a stance's come from",
    )
    add = parser.add_argument_group("spending (caps apply to each command)").add_argument
    add("--concurrency", type=int, metavar="N", help="requests in flight to servers (16)")
    add("--max-calls", type=int, metavar="N", help="stop before passing N new calls")
    add("--max-total-tokens", type=int, metavar="N", help="stop before passing N tokens")
    add("--max-cost", type=float, metavar="X", help="stop before passing this cost; needs prices")
    add("--price-in", type=float, metavar="X", help="per million prompt tokens")
    add("--price-out", type=float, metavar="X", help="per million reply tokens")
    add("--out", metavar="DIR", help="the run's folder; the same command on it resumes")
    if team:
        add("--dry-run", action="store_true", help="count calls, tokens and cost, and call nothing")
        add("--reuse", metavar="RUN", default=[], help="draw on other runs' calls", **many)
        add(
            "--retry-unreadable",
            action="store_true",
            help="ask again where a reply was refused or unreadable",
        )
        add("--workers", type=int, metavar="N", help="answer requests on N local Dask workers")
        add("--scheduler", metavar="ADDRESS", help="answer them on an existing Dask cluster")


def _source(parser: ArgumentParser) -> ArgumentParser:
    parser.add_argument("source", metavar="RUN|TABLE.csv", help="a run's folder, or a log")
    parser.add_argument("--cell", help="one cell of a sweep, by name or number")
    add = parser.add_argument_group("for a log").add_argument
    add("--topology", metavar="T", help="who heard whom: a name such as star, or a graph file")
    _shape(add)
    return parser


def _analysing(command: Any) -> None:
    def table(name: str, purpose: str, arm: bool = False) -> Any:
        add = command(name, purpose).add_argument
        add("--json", action="store_true", help="print rows as JSON")
        if arm:
            add("--arm", metavar="A", help="only this arm")
        return add

    command("show", "print the summary of a run or a log")
    command("export", "write every table as CSV").add_argument(
        "--out", required=True, metavar="DIR", help="their folder"
    )
    add = table("fit", "fit the weights of an updating law", arm=True)
    add(
        "--law",
        nargs="+",
        action="extend",
        help="no-change, degroot, fj, fj-prior or log-linear (degroot and fj)",
    )
    add("--by", default="hop", choices=["all", "hop", "agent", "edge", "model"], help="(hop)")
    table("laws", "compare the laws on held-out questions", arm=True)
    add = table("influence", "give the influence matrix, equilibrium and social power", arm=True)
    add("--law", default="fj", choices=["fj", "degroot"], help="(fj)")
    add(
        "--by",
        choices=["all", "agent", "edge"],
        help="how freely weights may differ (the finest that the data identify)",
    )
    add("--figure", metavar="FILE", help="draw the influence graph")
    add = table("forecast", "predict a wrong draft's spread on another graph, with no model calls")
    add("--on", metavar="T", help="the graph to predict for (the source's own)")
    add("--rounds", type=int, metavar="N", help="its rounds of revision")
    add("--on-one-pass", action="store_true", default=None, help="run it as a pipeline")
    add("--on-decider", metavar="NODE", help="whose answer is its team's, or plurality")
    add(
        "--site",
        nargs="+",
        action="extend",
        metavar="NODE",
        help="where the draft is; without it, every node is ranked by harm",
    )
    add("--check", metavar="RUN", help="predict this run (or log, on the graph --on), and compare")
    add("--check-cell", metavar="CELL", help="its cell, if it is a sweep")
    add("--figure", metavar="FILE", help="with --check: draw forecast against observed")
    add = table("plan", "from a pilot, find the questions needed for an interval's width")
    add("--width", type=float, default=0.1, metavar="X", help="from end to end (0.1)")
    table("scorecard", "score a run's guard against the same run unguarded")
    add = table("tune", "learn a threshold for each recorded signal, scored on held-out questions")
    add(
        "--keep",
        type=float,
        default=0.8,
        metavar="X",
        help="the share of true corrections to pass (0.8)",
    )
    add = table("trace", "follow each wrong team answer back to where it entered", arm=True)
    add("--question", metavar="ID", help="only this question")
    add = command("plot", "save a figure as PNG, SVG or PDF").add_argument
    add("figure", metavar="FIGURE", help=_FIGURES)
    add("--out", required=True, metavar="FILE", help="its file")


def _others(command: Any) -> None:
    add = command("compare", "rank finished runs on the questions that they share").add_argument
    add("runs", nargs="+", metavar="RUN", help="runs or sweeps")
    add("--figure", metavar="FILE", help="draw each one's harm, with its interval")
    add("--json", action="store_true", help="print rows as JSON")
    add = command("questions", "show how a file or folder of questions is read").add_argument
    add("path", nargs="?", default="bundled", metavar="PATH", help="(the bundled questions)")
    add("--json", action="store_true", help="print them all as JSON")
    _reading(add)
    add = command("reread", "copy a run with its replies read again, making no calls").add_argument
    add("run", metavar="RUN", help="the run's folder")
    add(
        "--reader",
        metavar="FILE.py:FUNCTION",
        help="takes a reply and the options; gives a letter or None",
    )
    add("--out", required=True, metavar="DIR", help="the copy's folder")
    command("report", "write RUN/report.html").add_argument(
        "run", metavar="RUN", help="the run's folder"
    )
    add = command("app", "explore in the browser, live or from a stored run").add_argument
    add("run", nargs="?", metavar="RUN", help="a run to replay")
    add("--port", type=int, default=8765, metavar="N", help="on 127.0.0.1 (8765)")
    add(
        "--model", nargs="+", action="extend", default=[], metavar="M", help="models to offer first"
    )
    add("--base-url", metavar="URL", help="the server of openai/ models")
    add("--key-env", metavar="VAR", help="the environment variable that holds its key")
    add("--questions", metavar="PATH", help="instead of the bundled questions")
    add("--no-open", action="store_true", help="do not open a browser")
