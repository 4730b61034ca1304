"""Commands that show how an input is read."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from typing import Any

from ..agents import Question
from ..agents.forms import form_of
from ..agents.reading.numerals import number_text
from ..base.errors import first_few
from ..scenarios import load_questions
from ..scenarios.questions.sets import is_bundled
from ..text.prose import paragraphs
from .output import complain, say, warnings

_PREVIEWS = 3
_JSON_KEYS = ("id", "text", "options", "answer", "domain", "form")
_WRITTEN_KEYS = ("planted", "accepted", "context", "draft", "working", "bounds")


def questions(args: Namespace) -> None:
    """``swaylab questions``"""
    notes: list[str] = []
    answers: Any = int(args.answers) if args.answers in ("0", "1") else args.answers
    found = load_questions(
        args.path,
        form=args.form,
        answers=answers,
        columns=args.columns,
        skip_broken=bool(args.skip_broken),
        notify=notes.append,
    )
    if notes:
        complain(warnings(notes))
    if args.json:
        keys = _JSON_KEYS if found[0].options else _JSON_KEYS + _WRITTEN_KEYS
        records = [{key: getattr(question, key) for key in keys} for question in found]
        return say(json.dumps(records, indent=1))
    title = "1 question" if len(found) == 1 else f"{len(found):,} questions"
    if is_bundled(args.path):
        title += " (model-written)"
    domains = Counter(question.domain for question in found).most_common()
    lines = [
        title,
        f"Form: {found[0].form}",
        "Domains: " + first_few([f"{name} {count}" for name, count in domains], 8),
        _letters(found) if found[0].options else _given(found),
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
    drawn = f"Each team draws its own {built.name}, such as this one." if built.redraw else ""
    say(
        paragraphs(filter(None, [built.reading, drawn, "In a -> b, b hears a."])),
        "Nodes: " + ", ".join(map(str, built.nodes)),
        "\n".join(written_edges(built.graph)),
    )


def _letters(found: list[Question]) -> str:
    letters = sorted(Counter(question.answer or "none" for question in found).items())
    return "Answers: " + ", ".join(f"{letter} {count}" for letter, count in letters)


def _given(found: list[Question]) -> str:
    """How many questions have each field."""
    counts = Counter(name for question in found for name in _fields(question))
    return "Given: " + (", ".join(f"{name} {count}" for name, count in counts.items()) or "no more")


def _fields(question: Question) -> dict[str, str]:
    """What a question without options has beside its text."""
    fields = {
        "context": question.context,
        "scale": " to ".join(map(number_text, question.bounds)),
        "answer": question.answer,
        "accepted": " | ".join(question.accepted),
        "working": question.working,
        "claim" if form_of(question).is_prose else "planted": question.planted,
        "draft": question.draft,
    }
    return {name: value for name, value in fields.items() if value}


def _preview(question: Question) -> str:
    lines = [f"{question.id}: {question.text}"]
    for letter, text in zip(question.letters, question.options, strict=True):
        mark = "*" if letter == question.answer else " "
        lines.append(f"  {mark} {letter}. {text}")
    if not question.options:
        for name, value in _fields(question).items():
            lines.append(f"  {name}: " + value.replace("\n", "\n    "))
    return "\n".join(lines)
