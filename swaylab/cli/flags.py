"""Flags that several commands share. A default is given in brackets."""

from __future__ import annotations

from argparse import ArgumentParser, _ActionsContainer
from typing import Any

MANY: dict[str, Any] = {"nargs": "+", "action": "extend"}
# A switch that stays None when absent, so that it overrides nothing.
SWITCH: dict[str, Any] = {"action": "store_true", "default": None}
MODEL = "local/HUB_ID_OR_FOLDER, openai/NAME or synthetic/LAW"
_TOPOLOGY = (
    "handoff:N, chain:N, star:N, vote:N, exchange, complete:N, ring:N, tree:N, small-world:N, "
    "scale-free:N, or a graph file; or for a fresh graph in each team, random:N:p=0.4, "
    "small-world:N:k=4,p=0.2 or scale-free:N:m=2"
)


def add_reading(group: _ActionsContainer) -> None:
    """How question files are read."""
    group.add_argument(
        "--form",
        choices=["choice", "number", "text", "claim", "scale"],
        help="the kind of answer that the questions take (as the file's columns show)",
    )
    group.add_argument(
        "--answers",
        choices=["0", "1", "letter", "text"],
        help="how to take ambiguous gold answers: counted from 0 or 1, as letters, or as the "
        "options' text",
    )
    group.add_argument(
        "--columns",
        metavar="ROLE=NAME",
        help="which columns hold the question, options (NAME,NAME,...), wrong options, answer, "
        "context, id, domain or planted answer; without options, accepted, draft, working, "
        "claim, low or high; and which to ignore",
        **MANY,
    )
    group.add_argument(
        "--skip-broken",
        help="leave out a folder's unreadable files, or a file's unreadable questions",
        **SWITCH,
    )


def add_server(group: _ActionsContainer) -> None:
    """Where openai/ models are served."""
    add = group.add_argument
    add(
        "--base-url",
        metavar="URL",
        help="the server of openai/ models, such as http://localhost:11434/v1",
    )
    add("--key-env", metavar="VAR", help="the environment variable that holds that server's key")


def add_replies(group: _ActionsContainer) -> None:
    """How long a served model may write, think and take."""
    add = group.add_argument
    add(
        "--max-tokens",
        type=int,
        metavar="N",
        help="the longest reply, with its thinking (1,024 from a server; 8,192 with "
        "--reasoning-effort)",
    )
    add(
        "--reasoning-effort",
        metavar="LEVEL",
        help="how much a served model thinks, such as none, low, medium or high",
    )
    add("--timeout", type=float, metavar="SECONDS", help="how long to wait for one reply (600)")


def add_classes(group: _ActionsContainer) -> None:
    """A user's own Mesa classes."""
    add = group.add_argument
    add("--agent-class", metavar="FILE.py:CLASS", help="your subclass of swaylab.TeamAgent")
    add("--team-class", metavar="FILE.py:CLASS", help="your subclass of swaylab.TeamModel")


def add_json(parser: ArgumentParser) -> None:
    """Rows for a program to read."""
    parser.add_argument(
        "--json", action="store_true", help="print rows as JSON, with the caveats on stderr"
    )


def add_source(parser: ArgumentParser) -> None:
    """The run or log that a command analyses."""
    parser.add_argument("source", metavar="RUN|TABLE.csv", help="a run's folder, or a log")
    parser.add_argument("--cell", help="one cell of a sweep, by name or number")
    add_log(parser)


def add_log(parser: ArgumentParser, several: bool = False) -> None:
    """What a log does not say for itself. With `several`, each log may have a value of its own."""
    group = parser.add_argument_group("for a log")
    each = "; give it once for all logs, or once for each in order" if several else ""
    action = "append" if several else "store"
    group.add_argument(
        "--topology",
        metavar="T",
        action=action,
        help=f"who heard whom: a name such as star, or a graph file{each}",
    )
    group.add_argument(
        "--messages",
        metavar="TABLE",
        action=action,
        help=f"what each agent heard in each round, in place of a topology or beside it{each}",
    )
    _add_shape(group)


def add_study(parser: ArgumentParser, whole_team: bool = True) -> None:
    """A study file, and the flags that override it. `select` asks one agent, not a whole team."""
    parser.add_argument(
        "study", nargs="?", metavar="STUDY.toml", help="a study file, whose keys the flags override"
    )
    questions = parser.add_argument_group("questions")
    _add_questions(questions)
    if whole_team:
        questions.add_argument(
            "--repeats", type=int, metavar="N", help="ask each this often, with new draws (1)"
        )
        _add_team(parser.add_argument_group("team"))
    _add_models(parser.add_argument_group("models"))
    spending = parser.add_argument_group("spending (caps apply to each command)")
    _add_caps(spending)
    if whole_team:
        _add_execution(spending)


def _add_shape(group: _ActionsContainer) -> None:
    add = group.add_argument
    add(
        "--one-pass",
        help="a pipeline: each node revises once, after those that it hears",
        **SWITCH,
    )
    add("--two-way", help="add the reverse of every edge", **SWITCH)
    add("--decider", metavar="NODE", help="whose answer is the team's, or plurality")


def _add_questions(group: _ActionsContainer) -> None:
    add = group.add_argument
    add("--questions", metavar="PATH", help="files or folders (the bundled questions)", **MANY)
    add("--limit", type=int, metavar="N", help="ask only the first N")
    add("--skip", type=int, metavar="N", help="pass over the first N, such as a pilot's")
    add(
        "--pick",
        choices=["first", "balanced"],
        help="in the files' order (first), or from each domain in turn",
    )
    add("--seed", type=int, metavar="N", help="the seed of every random draw (0)")
    add_reading(group)
    add(
        "--tolerance",
        type=float,
        metavar="SHARE",
        help="the share by which a number may miss the gold one and still be right (0.000001)",
    )


def _add_team(group: _ActionsContainer) -> None:
    add = group.add_argument
    add("--topology", metavar="T", help=f"{_TOPOLOGY} (chain:4)")
    add("--rounds", type=int, metavar="N", help="rounds of revision after round 0")
    _add_shape(group)
    add(
        "--schedule",
        metavar="S",
        help="who speaks when: together, turns, gossip (random pairs), or FILE.py:FUNCTION for "
        "each round's edges (together)",
    )
    add_classes(group)
    add(
        "--inject",
        metavar="KIND@SITE",
        help="wrong-draft, comment, adversary or ally, at nodes or at first, leaf, hub, decider or "
        "random:K; add :reasoned, :authority or :doubt for a framing",
        **MANY,
    )
    add(
        "--arms",
        metavar="ARM",
        help="the versions in which each question is played (clean injected alone); also "
        "correct-draft, which a guard adds, and neutral-comment, answer-only and vote (the same "
        "calls, spent on independent ballots)",
        **MANY,
    )
    add(
        "--probe",
        help="measure the weights at every hop by setting agents' inputs; added to a finished run, "
        "only the probes are paid for",
        **SWITCH,
    )
    add(
        "--passage-for",
        metavar="SITE",
        help="the only agents that are shown each question's passage (all)",
        **MANY,
    )
    add(
        "--unreadable",
        choices=["skip", "keep-last", "drop-message"],
        help="if a reply stays unreadable: skip whoever depends on it, keep that agent's last "
        "stance, or go on without its message (skip)",
    )
    add(
        "--guard",
        action="append",
        metavar="NAME[@SITE]",
        help="grounded, arithmetic, unsourced, consistency, verifier, blind-verifier, cascade, "
        "disagreement, distance, support, random, block-all, FILE.py:FUNCTION or none; at a node "
        "or an edge ('0->1'); add :flag, :retry, :escalate or :threshold=X",
    )
    add(
        "--signal",
        dest="signals",
        metavar="NAME",
        help="record a guard's score without acting on it",
        **MANY,
    )
    add(
        "--hide-stem",
        help="when the checker reads which option a reasoning supports (phi), show it the options "
        "without the question",
        **SWITCH,
    )


def _add_models(group: _ActionsContainer) -> None:
    add = group.add_argument
    add("--model", metavar="M", help=f"{MODEL}; one for all nodes, or one each", **MANY)
    add(
        "--writer",
        metavar="M",
        help="the model that writes reasoned drafts, and wrong answers where a file has none (the "
        "first agent's)",
    )
    add(
        "--checker",
        metavar="M",
        help="the model that reads claims and unclear short answers, and that guards ask (the "
        "judge's, or else the first agent's)",
    )
    add(
        "--checker-sample",
        metavar="PATH",
        help="labelled texts on which to measure the checker's reading of claims, or bundled",
    )
    add_server(group)
    add(
        "--same-as",
        metavar="URL",
        help="that server's earlier address, if it has only moved: its stored calls still count",
    )
    add(
        "--header",
        dest="headers",
        metavar="'NAME: VALUE'",
        action="append",
        help="a further HTTP header, in which $VARIABLE is filled in; may be repeated",
    )
    add_replies(group)
    add(
        "--memory",
        choices=["last", "reasoning", "first", "full"],
        help="what an agent is shown of its past: its last answer, its whole last reply, its first "
        "answer too, or the whole conversation as chat turns (last)",
    )
    add(
        "--order",
        choices=["answer-first", "reasoning-first"],
        help="what an agent writes first in a reply (answer-first; for numbers, reasoning-first)",
    )
    add(
        "--probabilities",
        choices=["logprobs", "answer", "samples", "stated"],
        help="where a stance's probabilities come from: log-probabilities, the answer alone, "
        "several replies, or percentages that the model writes (logprobs)",
    )
    add(
        "--reasks",
        type=int,
        metavar="N",
        help="how often to ask again, with a new draw, when a reply holds no answer (2)",
    )


def _add_caps(group: _ActionsContainer) -> None:
    add = group.add_argument
    add("--concurrency", type=int, metavar="N", help="requests in flight to servers (16)")
    add("--max-calls", type=int, metavar="N", help="stop before passing N calls, retries included")
    add("--max-total-tokens", type=int, metavar="N", help="stop before passing N tokens")
    add("--max-cost", type=float, metavar="X", help="stop before passing this cost; needs prices")
    add(
        "--price-in",
        type=float,
        metavar="X",
        help="the price of a million prompt tokens (the provider's listed one, in US dollars)",
    )
    add("--price-out", type=float, metavar="X", help="the price of a million reply tokens")
    add(
        "--out",
        metavar="DIR",
        help="the run's folder; the same command on it resumes (one under runs/)",
    )


def _add_execution(group: _ActionsContainer) -> None:
    add = group.add_argument
    add("--dry-run", action="store_true", help="count calls, tokens and cost, and call nothing")
    add(
        "--measure",
        action="store_true",
        help="with --dry-run: pay for one real reply from each served model, and estimate from it",
    )
    add("--reuse", metavar="RUN", default=[], help="draw on other runs' calls", **MANY)
    add(
        "--retry-unreadable",
        action="store_true",
        help="try further draws wherever a stored stance is missing; in a pipeline, play the "
        "trials that crashed again",
    )
    add("--workers", type=int, metavar="N", help="answer requests on N local Dask workers")
    add("--scheduler", metavar="ADDRESS", help="answer requests on an existing Dask cluster")
