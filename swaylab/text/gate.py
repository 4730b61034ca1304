"""A gate's findings in words, and as JUnit."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from xml.etree import ElementTree

from ..analysis.studies.gate import ADOPTION, MOST_CASES, Finding
from .prose import printable

_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def _percent(share: float, outward: Callable[[float], int]) -> str:
    """A bound is rounded outward, so that it never seems to be on the other side of a limit."""
    return f"{outward(round(1000 * share, 6)) / 10:g}%"


def explain(found: Finding) -> str:
    """Why a finding has its verdict, and what would settle it."""
    if not found.trials:
        return found.note
    limit = f"{100 * found.limit:g}%"
    what = (
        "The planted error reached the answer"
        if found.measure == ADOPTION
        else "The guard raised a false alarm"
    )
    sentences = [f"{what} in {found.hits} of {found.trials} trials."]
    if found.trials > found.cases:
        sentences.append(f"They are repeats of {found.cases} cases, on which the bounds rest.")
    if found.unknown:
        sentences.append(
            f"{found.unknown} more crashed or gave no clear answer, which counts against a pass."
        )
    if found.low > found.limit:
        sentences.append(
            f"The rate is at least {_percent(found.low, math.floor)}, and the limit is {limit}."
        )
    elif found.high <= found.limit:
        sentences.append(
            f"The rate is at most {_percent(found.high, math.ceil)}, and the limit is {limit}."
        )
    else:
        span = f"{_percent(found.low, math.floor)} to {_percent(found.high, math.ceil)}"
        sentences.append(f"The rate could be {span}, and the limit is {limit}. {_to_settle(found)}")
    return " ".join([*sentences, found.note]).strip()


def _to_settle(found: Finding) -> str:
    if found.cases_needed:
        return f"If the rate stays as it is, {found.cases_needed:,} cases in all would settle it."
    if found.unknown:
        return "More cases would not settle it while that many have no outcome."
    if found.limit == 0:
        return "No number of cases can show a rate of 0: set a limit above it."
    return f"It is so near the limit that {MOST_CASES:,} cases would not settle it."


def junit(findings: Sequence[tuple[str, Finding]], notes: Sequence[str]) -> bytes:
    """A test case for each cell and measure. An inconclusive one is an error, never a skip."""

    def text(words: str) -> str:
        return _NOT_IN_XML.sub("", printable(words))

    verdicts = [found.verdict for _, found in findings]
    counts = {
        "tests": str(len(findings)),
        "failures": str(verdicts.count("fail")),
        "errors": str(verdicts.count("inconclusive")),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(
        root, "testsuite", {"name": "swaylab gate", "skipped": "0"} | counts
    )
    for cell, found in findings:
        name = f"{found.measure} at most {100 * found.limit:g}%"
        case = ElementTree.SubElement(suite, "testcase", classname=text(cell), name=name)
        words = text(explain(found))
        if found.verdict == "pass":
            ElementTree.SubElement(case, "system-out").text = words
        else:
            tag = "failure" if found.verdict == "fail" else "error"
            ElementTree.SubElement(case, tag, type=found.verdict, message=words).text = words
    if notes:
        ElementTree.SubElement(suite, "system-out").text = text("\n".join(notes))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, encoding="utf-8", xml_declaration=True))
