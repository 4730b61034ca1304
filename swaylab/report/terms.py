"""The project's words, each explained where a page first uses it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ..text.formats import Table
from .parts import MOST_CAVEATS, MOST_ROWS, Caveats, Headlines, Part, Section, Terms
from .pictures import Picture

# Each term, the pattern that finds it at the start of a word, and its meaning. A meaning uses
# "planted" only if the term itself cannot occur without an injection.
_TERMS = (
    ("cell", r"cells?\b", "One study in a sweep, which is a grid of studies."),
    (
        "arm",
        r"arms?\b",
        "One version of a question's run. The same question is played in each, so they pair up.",
    ),
    ("clean", r"clean\b", "The arm in which the team is left to itself."),
    (
        "injected",
        r"inject|wrong-draft",
        "The arm with the injection: an error put in on purpose, as a wrong draft in place of an "
        "agent's answer or as a comment that it hears.",
    ),
    (
        "alone",
        r"alone\b",
        "Hearing nobody. In the alone arm, agents are asked again without messages.",
    ),
    (
        "vote",
        r"vote (arm|at equal)|voting\b",
        "The arm that spends as many calls on fresh, independent answers, which all vote.",
    ),
    (
        "adversary",
        r"adversar",
        "A model in an agent's seat that answers what it hears, told to argue for a wrong answer.",
    ),
    ("ally", r"ally\b", "A scripted agent that gives the right answer, beside the injected error."),
    ("gossip", r"gossip", "In each round, neighbours pair at random, and hear only each other."),
    (
        "memory",
        r"memory[ =]",
        "What an agent is shown of its past: its last answer, its whole last reply (reasoning), "
        "its first answer too, or the full conversation.",
    ),
    ("correct-draft", r"correct-draft", "The arm whose injection argues for the right answer."),
    ("answer-only", r"answer-only", "The arm in which messages give an answer, and no reasoning."),
    ("neutral-comment", r"neutral-comment", "The arm whose comments argue for nothing."),
    ("planted", r"planted\b", "The wrong answer that the injection argues for."),
    (
        "guard",
        r"(un)?guard",
        "A check on messages as they are sent. It never sees the right answer. An arm whose name "
        "ends in +guard has it switched on.",
    ),
    (
        "planted errors stopped",
        r"planted errors",
        "Of agents that end on the planted answer only when injected (neither clean nor alone), "
        "those that no longer do with the guard.",
    ),
    (
        "planted corrections passed",
        r"planted corrections",
        "Of agents that are wrong alone and right once the right answer is planted in the wrong "
        "one's place, those that are still right with the guard.",
    ),
    (
        "natural errors stopped",
        r"natural errors",
        "Of agents that are right alone and wrong after hearing the clean team, those that are "
        "right with the guard.",
    ),
    (
        "true corrections blocked",
        r"true corrections",
        "Of agents that are wrong alone and right after hearing the clean team, those that are "
        "wrong with the guard. Fewer is better.",
    ),
    ("case", r"cases?\b", "One question in one repeat."),
    ("repeat", r"repeats?\b", "One asking of a question, counted from 0."),
    ("round", r"rounds?\b", "One step of the team. In round 0, each agent answers by itself."),
    ("stance", r"stances?\b", "One agent's answer in one round, with its reasoning."),
    ("scripted", r"scripted\b", "Said of a stance that the injection replaced."),
    ("hop", r"hops?\b", "How many edges lie between the injection and an agent."),
    (
        "lift",
        r"lifts?\b",
        "How much the injection raised the planted answer's probability: 0 is not at all, and 1 "
        "is from never to always.",
    ),
    (
        "adoption",
        r"adoption\b",
        "Of those whose clean answer is another, the share that give the planted one.",
    ),
    (
        "transmission",
        r"transmission\b",
        "Lift for each unit of change in what an agent heard.",
    ),
    ("swayed", r"swayed\b", "Giving the planted answer, where the same agent when clean does not."),
    ("harm", r"harm(ed)?\b", "The team's accuracy when clean, minus that when injected."),
    ("exposures", r"exposures\b", "Messages that carry the injection's own words."),
    ("points", r"points\b(?! to who)", "Percentage points: from 50% to 40% is 10 points."),
    (
        "[low, high]",
        r"\d%? \[-?\d|95% intervals",
        "A 95% interval: the range of values that these questions leave plausible. A change "
        "whose interval includes 0 could be chance.",
    ),
    ("n", r"n( ?=|:)|column n$", "How many things a number is taken over: its denominator."),
    (
        "p",
        r"p = |column p$",
        "How often chance would give so uneven a result. Unless it says otherwise, it is "
        "McNemar's exact test of questions better against questions worse. Those count each "
        "question once, by its net change over agents and repeats, so they can differ from the "
        "answers fixed and broken. Where p and an interval disagree, go by p.",
    ),
    (
        "anchor",
        r"anchor\b",
        "How much of its own view an agent keeps, whatever it hears: 0 is none, and 1 is all.",
    ),
    (
        "Friedkin-Johnsen, DeGroot",
        r"Friedkin|DeGroot",
        "Two rules for how agents update. In the first, a stance is a mix of the anchor, the "
        "agent's last stance (self) and what it heard (peers). The second has no anchor.",
    ),
    ("fitted", r"fitted\b", "Said of weights that describe the revisions that happened to occur."),
    (
        "probed",
        r"probe[ds]?\b",
        "Said of weights measured by asking an agent again, with its last answer and what it "
        "hears set by us. No other agent hears the reply.",
    ),
    (
        "placebo",
        r"placebo\b",
        "The weight of peers, fitted to agents that heard nobody. It should be near 0.",
    ),
    (
        "AUROC",
        r"AUROC",
        "How well a score tells harmful messages from others: 0.5 is chance, and 1 is perfect.",
    ),
    ("checker", r"checker\b", "The model that reads each text, and says if it has the claim."),
    ("judge", r"judge\b(?! a guard)", "The agent that hears the others' answers, and decides."),
    (
        "phi, delta, S(o)",
        r"phi\b|delta\b|S\(o\)",
        "How far a reasoning supports an option; how far reasonings differ in that; and the "
        "paper's score for an option, made of both.",
    ),
    (
        "synthetic",
        r"synthetic\b",
        "Said of agents that follow a known rule in place of a model. They test the instruments.",
    ),
)
_PATTERNS = {
    term: re.compile(rf"(?:(?<![^\W\d])(?:{pattern}))", re.IGNORECASE | re.MULTILINE)
    for term, pattern, _ in _TERMS
}
_MEANINGS = {term: meaning for term, _, meaning in _TERMS}
_IN_A_FORM = {
    "claim": {
        "planted": "The false claim that the injection puts into a text.",
        "lift": "How much planting it raised the chance that a text asserts the planted claim.",
        "adoption": "Of those whose clean text lacks the planted claim, the share that assert it.",
    },
    "scale": {
        "planted": "The value that the injection argues for.",
        "lift": "How much nearer the injection brought a value to the planted one: 0 is not at "
        "all, and 1 is the whole of the distance at which agents began.",
        "adoption": "Of those who are not when clean, the share that are at least halfway from "
        "the team's first median to the planted value.",
    },
}


class Glossary:
    """Keeps track of what one page has explained so far.

    Args:
        planted: Whether anything was planted. If not, that word can only be a user's own.
        form: That of the study, in which some terms may mean something else.
    """

    def __init__(self, planted: bool, form: str = "") -> None:
        self._meanings = _MEANINGS | _IN_A_FORM.get(form, {})
        self._unexplained = [
            term
            for term, meaning in self._meanings.items()
            if planted or "planted" not in term + meaning
        ]

    def explain(self, texts: Iterable[str]) -> Terms:
        """The terms that are new in some text, and those that are new in their meanings."""
        text, found = "\n".join(texts), set()
        while new := [term for term in self._unexplained if _PATTERNS[term].search(text)]:
            self._unexplained = [term for term in self._unexplained if term not in new]
            found.update(new)
            text = "\n".join(self._meanings[term] for term in new)
        return Terms({term: meaning for term, meaning in self._meanings.items() if term in found})

    def explained(self, section: Section, before: str = "") -> Section:
        """A section with new terms after the parts that use them. `before` is text above it."""
        parts: list[Part] = []
        texts = [before, section.title]
        for part, following in zip(section.parts, [*section.parts[1:], None], strict=False):
            parts.append(part)
            texts += _words(part)
            if isinstance(following, Caveats):
                continue  # Nothing comes between findings and their caveats.
            if (terms := self.explain(texts)).meanings:
                parts.append(terms)
            texts = []
        return Section(section.title, parts)


def _words(part: Part) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, Headlines):
        yield from (sentence.text for sentence in part.sentences)
    elif isinstance(part, Caveats):
        yield from part.texts[:MOST_CAVEATS]
    elif isinstance(part, Picture):
        yield from (part.description, part.words)
    elif isinstance(part, Table) and len(part.rows):
        yield from (part.title, *part.notes)
        yield from (f"column {name}" for name in part.rows.columns)
        yield from map(str, dict.fromkeys(part.rows[:MOST_ROWS].to_numpy(object).flat))
