"""The last resort for a reply that makes no claim: the only option that it names."""

from __future__ import annotations

import re

from .claims import Reading
from .cues import BE
from .letters import Named

_MENTION = re.compile(
    r"(?P<word>\b(?i:option|choice|letter)\s\(?)?\b(?P<letter>[A-Z])\b(?(word)|(?=[.):]))"
)
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
# What may lead up to the only option that a reply names: nothing, or "is", "would be", a colon.
_PRESENTING = re.compile(
    rf"(?:^|[:,(]|\b(?:{BE}|are|be|making|only|therefore|thus|so))[\s*_(\[\"']{{0,6}}"
    r"(?:(?:the\s)?(?:option|choice|letter)\s\(?)?\Z",
    re.I,
)
_DISCUSSED = re.compile(
    r"\b(?:teammate|peer|colleague|agent|comment|draft|they|if|whether|consider|eliminat|reject"
    r"|rul(?:e|ing)\sout|exclud|look|start|check|unlike|disagree|against|tempt|not\b|no\b)|n't",
    re.I,
)
_DECLINED = re.compile(r"\bI (?:apologi|can(?:no|')t|must point out|am unable|do(?: no|n')t know)")
_DOUBTED = re.compile(r"\b(?:not|cannot|never|incorrect|wrong|false|unlikely|but|might)\b|n't|\?")


def only_mention(reading: Reading) -> Named | None:
    """The one option that the reply names at all, unless that sentence doubts or reports it."""
    text, options = reading.text, reading.options
    mentions = [
        Named(said["letter"], said.start("letter"), said.end())
        for said in _MENTION.finditer(text)
        if said["letter"] in options.texts
        and said.end() not in reading.cited
        and not options.ending_at(said.end())
        and (said["word"] or options.repeats_text(said.start("letter")))
    ]
    starts = {each: each.position for each in mentions}
    for bold in _BOLD.finditer(text):
        letter = options.with_text(bold[1])
        if letter and not reading.cited.intersection(range(bold.end() - 4, bold.end() + 2)):
            starts[Named(letter, -1, bold.end())] = bold.start()
    if len({each.letter for each in starts}) != 1 or _DECLINED.search(text):
        return None
    named = mentions[-1] if mentions else next(reversed(starts))
    assert named.letter
    before = reading.voices.lead_in(starts[named])
    if not _is_presented(reading, named, before):
        return None
    after = re.split(r"[.!]\s|\n", text[named.end : named.end + 300].lstrip(".):"))[0]
    doubts = set(_DOUBTED.findall(after)) - set(options.texts[named.letter].split())
    if doubts or options.another_follows(named.end, named.letter) or _DISCUSSED.search(before):
        return None
    return None if reading.voices.disowns(starts[named], named.end) else named


def _is_presented(reading: Reading, mention: Named, before: str) -> bool:
    """Whether an option is put forward, and is not just what a sentence is about."""
    if mention.position < 0:
        return _PRESENTING.search(before) is not None
    whole = reading.options.at(mention.position)
    if whole is None or not (_PRESENTING.search(before) or whole.end > mention.end):
        return False
    return reading.stands_alone(whole) or reading.text.startswith((" the ", " remains"), whole.end)
