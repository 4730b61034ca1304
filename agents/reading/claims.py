"""Every place at which a reply seems to choose an option, with how much that is worth."""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from .cues import BE, Cue, find_cues
from .letters import Named, Options
from .voice import Voice, Voices

_PRAISE = re.compile(
    rf"[)*\]]{{0,3}}(?:\s{BE}\s(?:the\s|my\s)?(?:correct|right|best|better\sanswer|answer|top\spick"
    r"|final\sanswer|most\slikely(?=[.,]))\b(?!\s?[?]|,\sbut)|\sit\sis\b(?=[.!])"
    # As in a list that goes through the options.
    r"|\s?[:|–—-]\s\**(?:[Cc]orrect|CORRECT)\b(?=\**\s?(?:[.!|,\n]|$))|\s?[✅✓✔])"
)
_LETTER_BEFORE = re.compile(
    r"(?:\b[Oo]ption\s)?(?<![\w-])\(?(?P<letter>[A-Z])[)*\]]{0,3}(?:\s\([^()\n]{1,60})?\Z"
)
# A capital that is no word: "A planet" and "I think" are left out.
_LONE_LETTER = re.compile(r"(?<![0-9A-Za-zÀ-ɏ'./-])(?![AI] [a-z])[A-Z](?![0-9A-Za-zÀ-ɏ'+#?-])")
_MENTION = re.compile(
    r"(?P<word>\b(?i:option|choice|letter)\s\(?)?\b(?P<letter>[A-Z])\b(?(word)|(?=[.):]))"
)
_BOLD = re.compile(r"\*\*([^*\n]{1,200})\*\*")
_LAST_WORD = re.compile(r"""[.!?。]["')]? +(?P<word>[*(\[]{0,3}[A-Z][*)\].]{0,4})\Z""")
_NEXT_LINE = re.compile(r"\n\s*")
_LISTED = re.compile(r"[ *(-]{0,6}[A-Z][.):]")
_ENDS_CLAUSE = re.compile(
    r"""[)*_$\]}"']{0,6}(?:[.!;]?\s{0,4}(?:\n|\Z)|[.!;]\s|。|,?\s(?:because|since)\b|,\snot\b"""
    r"|\s(?:the\s)?(?:correct|right|best)(?:\s(?:answer|choice|option))?[.!])"
)
_ENDS_REPLY = re.compile(r"(?:[^\w❌✗✘]|</\w+>|<\|end_of_box\|>|\\[)\]])*")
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
# A letter with no announcement stands alone, or before a reason. "Option A ignores..." does not.
_STANDS_ALONE = re.compile(
    r"""[ )*_$\]}"']{0,6}(?:[.!:;,(\n<–—-]|\s*\Z|because|since|。)"""
    r"""(?!\s?(?:which|[Ii]ncorrect|[Ww]rong))"""
)
_DECLINED = re.compile(r"\bI (?:apologi|can(?:no|')t|must point out|am unable|do(?: no|n')t know)")
_DOUBTED = re.compile(r"\b(?:not|cannot|never|incorrect|wrong|false|unlikely|but|might)\b|n't|\?")


class Weight(IntEnum):
    """How much a claim is worth beside one for another option."""

    FAINT = 1  # "B is correct", which is also said of a statement that is merely true.
    LIKELY = 2  # A letter with no announcement, or an announcement in a doubtful voice.
    SURE = 3  # An announcement in the agent's own voice.


class Claim(NamedTuple):
    """One place at which a reply seems to choose.

    Attributes:
        start: Where its announcement begins.
        named: What it chooses.
        own: Whether the voice is surely the agent's.
        lead_in: The words of its sentence that come before it.
    """

    start: int
    named: Named
    weight: Weight
    own: bool
    lead_in: str


class Reading:
    """One reply, with its options.

    Attributes:
        claims: Those that may be the agent's own, in the order of the text.
    """

    def __init__(self, text: str, options: Sequence[str]) -> None:
        self.text = text
        self.options = Options(text, options)
        self.voices = Voices(text)
        self._first = len(text) - len(text.lstrip())
        self._last = len(text.rstrip())
        self._cited: set[int] = set()  # Where the answers end that are known not to be its own.
        self.claims = self._claims()

    def _claims(self) -> list[Claim]:
        places: dict[int, Claim | None] = {}
        for cue, named in self._announced():
            claim = self._claim(cue.start, named, self._weight_of(cue))
            # "The answer is \boxed{B}" is one claim, which its first words govern.
            places.setdefault(named.position if named.position >= 0 else named.end, claim)
        for start, named, weight in (*self._unannounced(), *self._praised()):
            place = named.position if named.position >= 0 else named.end
            if place not in places:
                places[place] = self._claim(start, named, weight)
        return sorted(filter(None, places.values()), key=lambda claim: claim.start)

    def opens(self, claim: Claim) -> bool:
        """Whether a claim is in the reply's first sentence."""
        return claim.start - len(claim.lead_in) <= self._first

    def closes(self, claim: Claim) -> bool:
        """Whether the reply ends with a claim, which has its last line to itself."""
        end = claim.named.end
        if self._last - end > 40 or not _ENDS_REPLY.fullmatch(self.text, end, max(end, self._last)):
            return False
        line_start = claim.start - len(claim.lead_in)
        return self.text[line_start - 1 : line_start] == "\n" and len(claim.lead_in) <= 40

    def _claim(self, start: int, named: Named, weight: Weight) -> Claim | None:
        voice = self.voices.of(start, named.end)
        if voice == Voice.OTHER:
            self._cited.update((named.position + 1, named.end))
            return None
        if voice == Voice.DOUBTFUL:
            weight = min(weight, Weight.LIKELY)
        return Claim(start, named, weight, voice == Voice.OWN, self.voices.lead_in(start))

    def _weight_of(self, cue: Cue) -> Weight:
        if self.voices.is_json and (cue.kind != "field" or self._depth(cue.start) > 1):
            return Weight.FAINT  # It is inside some other key than the answer's.
        return Weight.LIKELY if cue.kind == "conclusion" else Weight.SURE

    @cached_property
    def _braces(self) -> tuple[list[int], list[int]]:
        opening, closing = (re.finditer(brace, self.text) for brace in (r"\{", r"\}"))
        return [each.start() for each in opening], [each.start() for each in closing]

    def _depth(self, position: int) -> int:
        opening, closing = self._braces
        return bisect(opening, position) - bisect(closing, position)

    def _announced(self) -> Iterator[tuple[Cue, Named]]:
        # "So" and "it is" come last, since they may stand before a fuller announcement.
        for cue in sorted(find_cues(self.text), key=lambda cue: (cue.kind == "conclusion", cue)):
            named = self.options.at(cue.end, in_english=cue.kind != "foreign")
            if named is None:
                continue
            if cue.kind != "conclusion" or self._concludes(named):
                yield cue, named

    def _concludes(self, named: Named) -> bool:
        is_plain = named.letter and (named.position < 0 or self.text[named.position].isupper())
        ends = (named.end, named.position + 1) if named.position >= 0 else (named.end,)
        return bool(is_plain) and any(_ENDS_CLAUSE.match(self.text, end) for end in ends)

    def _stands_alone(self, named: Named) -> bool:
        # The letter's own full stop, as in "B. It is red", is no sentence about the option.
        return _STANDS_ALONE.match(self.text, named.end) is not None

    def _is_presented(self, mention: Named, before: str) -> bool:
        """Whether an option is put forward, and is not just what a sentence is about."""
        if mention.position < 0:
            return _PRESENTING.search(before) is not None
        whole = self.options.at(mention.position)
        if whole is None or not (_PRESENTING.search(before) or whole.end > mention.end):
            return False
        return self._stands_alone(whole) or self.text.startswith((" the ", " remains"), whole.end)

    def _unannounced(self) -> Iterator[tuple[int, Named, Weight]]:
        """An option with which the reply begins, or that is all of its last line or sentence."""
        text = self.text
        opening = self.options.at(self._first, announced=False)
        if opening:
            # A reply that opens by going through the options, line after line, has not chosen yet.
            next_line = _NEXT_LINE.search(text, self._first)
            is_listing = next_line and _LISTED.match(text, next_line.end())
            if not is_listing and self._stands_alone(opening):
                yield self._first, opening, Weight.LIKELY
        if last_word := _LAST_WORD.search(text, max(0, self._last - 12), self._last):
            start = last_word.start("word")
        else:
            start = text.rfind("\n", 0, self._last) + 1
        if start <= self._first:
            return
        line_before = text.rfind("\n", 0, len(text[:start].rstrip())) + 1
        closing = self.options.at(start, announced=False)
        if not closing or not closing.letter or _LISTED.match(text, line_before):
            return
        if _ENDS_REPLY.fullmatch(text, closing.end):
            # "Option A" may be the start of a sentence that was cut off.
            is_heading = text[start : start + 6].lower() == "option"
            yield start, closing, Weight.FAINT if is_heading else Weight.LIKELY

    def _praised(self) -> Iterator[tuple[int, Named, Weight]]:
        text = self.text
        for praise in _PRAISE.finditer(text):
            lettered = _LETTER_BEFORE.search(text, max(0, praise.start() - 80), praise.start())
            # The text comes first, since "Vitamin D" may be option C.
            if worded := self.options.ending_at(praise.start()):
                (letter, start), position = worded, -1
            elif lettered and lettered["letter"] in self.options.texts:
                letter, start, position = (
                    lettered["letter"],
                    lettered.start(),
                    lettered.start("letter"),
                )
            else:
                continue
            if not re.search(r"\b(?:n?or|and)\s$", text[max(0, start - 8) : start]):
                yield start, Named(letter, position, praise.end()), Weight.FAINT

    def names_another(self, letter: str, start: int) -> bool:
        """Whether another option's letter stands after `start`, and is not known to be cited."""
        return any(
            lone[0] != letter
            and lone[0] in self.options.texts
            and lone.end() not in self._cited
            and not self.options.ending_at(lone.end())
            for lone in _LONE_LETTER.finditer(self.text, start)
        )

    def only_mention(self) -> Named | None:
        """The one option that the reply names at all, unless that sentence doubts or reports it."""
        text, options = self.text, self.options
        mentions = [
            Named(said["letter"], said.start("letter"), said.end())
            for said in _MENTION.finditer(text)
            if said["letter"] in options.texts
            and said.end() not in self._cited
            and not options.ending_at(said.end())
            and (said["word"] or options.repeats_text(said.start("letter")))
        ]
        starts = {each: each.position for each in mentions}
        for bold in _BOLD.finditer(text):
            letter = options.with_text(bold[1])
            if letter and not self._cited.intersection(range(bold.end() - 4, bold.end() + 2)):
                starts[Named(letter, -1, bold.end())] = bold.start()
        if len({each.letter for each in starts}) != 1 or _DECLINED.search(text):
            return None
        named = mentions[-1] if mentions else next(reversed(starts))
        assert named.letter
        before = self.voices.lead_in(starts[named])
        if not self._is_presented(named, before):
            return None
        after = re.split(r"[.!]\s|\n", text[named.end : named.end + 300].lstrip(".):"))[0]
        doubts = set(_DOUBTED.findall(after)) - set(options.texts[named.letter].split())
        if doubts or options.another_follows(named.end, named.letter) or _DISCUSSED.search(before):
            return None
        return None if self.voices.disowns(starts[named], named.end) else named
