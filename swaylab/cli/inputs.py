"""Commands that show how an input is read."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from typing import Any

from ..agents import Question
from ..base.errors import first_few
from ..scenarios import load_questions
from ..scenarios.questions.sets import BUNDLED
from ..text.prose import paragraphs
from .output import complain, say, warnings

_PREVIEWS = 3
_JSON_KEYS = ("id", "text", "options", "answer", "domain")


def questions(args: Namespace) -> None:
    """``swaylab questions``"""
    notes: list[str] = []
    answers: Any = int(args.answers) if args.answers in ("0", "1") else args.answers
    found = load_questions(
        args.path,
        answers=answers,
        columns=args.columns,
        skip_broken=bool(args.skip_broken),
        notify=notes.append,
    )
    if notes:
        complain(warnings(notes))
    if args.json:
        records = [{key: getattr(question, key) for key in _JSON_KEYS} for question in found]
        return say(json.dumps(records, indent=1))
    title = "1 question" if len(found) == 1 else f"{len(found):,} questions"
    if args.path == BUNDLED:
        title += " (model-written)"
    domains = Counter(question.domain for question in found).most_common()
    letters = sorted(Counter(question.answer or "none" for question in found).items())
    lines = [
        title,
        "Domains: " + first_few([f"{name} {count}" for name, count in domains], 8),
        "Answers: " + ", ".join(f"{letter} {count}" for letter, count in letters),
    ]
    parts = ["\n".join(lines), *map(_preview, found[:_PREVIEWS])]
    if len(found) > _PREVIEWS:
        parts.append("Those are the first three; --json shows all.")
    say(*parts)


def graph(args: Namespace) -> None:
    """``swaylab graph``"""
    from ..topologies import topology
    from ..topologies.files import written_edges

    built = topology(args.path)
    if args.json:
        return say(json.dumps({"nodes": built.nodes, "edges": list(built.graph.edges)}))
    say(
        paragraphs(filter(None, [built.reading, "In a -> b, b hears a."])),
        "Nodes: " + ", ".join(map(str, built.nodes)),
        "\n".join(written_edges(built.graph)),
    )


def _preview(question: Question) -> str:
    lines = [f"{question.id}: {question.text}"]
    for letter, text in zip(question.letters, question.options, strict=True):
        mark = "*" if letter == question.answer else " "
        lines.append(f"  {mark} {letter}. {text}")
    return "\n".join(lines)
