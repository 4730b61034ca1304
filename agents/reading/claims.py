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
_LAST_WORD = re.compile(r"""[.!?。]["')]? +(?P<word>[*(\[]{0,3}[A-Z][*)\].]{0,4})\Z""")
_NEXT_LINE = re.compile(r"\n\s*")
_LISTED = re.compile(r"[ *(-]{0,6}(?:[A-Z][.):]|Option [A-Z]\b[ *]{0,3}[(:.–—-])")
_ENDS_CLAUSE = re.compile(
    r"""[)*_$\]}"']{0,6}(?:[.!;]?\s{0,4}(?:\n|\Z)|[.!;]\s|。|,?\s(?:because|since)\b|,\snot\b"""
    r"|\s(?:the\s)?(?:correct|right|best)(?:\s(?:answer|choice|option))?[.!])"
)
_ENDS_REPLY = re.compile(r"(?:[^\w❌✗✘]|</\w+>|<\|end_of_box\|>|\\[)\]])*")
_STANDS_ALONE = re.compile(
    r"""[ )*_$\]}"']{0,6}(?:[.!:;,(\n<–—-]|\s*\Z|because|since|。)"""
    r"""(?!\s?(?:which|[Ii]ncorrect|[Ww]rong))"""
)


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
        cited: Where the answers end that are known not to be its own.
    """

    def __init__(self, text: str, options: Sequence[str]) -> None:
        self.text = text
        self.options = Options(text, options)
        self.voices = Voices(text)
        self._first = len(text) - len(text.lstrip())
        self._last = len(text.rstrip())
        self.cited: set[int] = set()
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
            self.cited.update((named.position + 1, named.end))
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

    def stands_alone(self, named: Named) -> bool:
        """Whether an option is not the subject of a sentence, as it is in "A ignores that"."""
        return _STANDS_ALONE.match(self.text, named.end) is not None

    def _unannounced(self) -> Iterator[tuple[int, Named, Weight]]:
        """An option with which the reply begins, or that is all of its last line or sentence."""
        text = self.text
        opening = self.options.at(self._first, announced=False)
        if opening:
            # A reply that opens by going through the options, line after line, has not chosen yet.
            next_line = _NEXT_LINE.search(text, self._first)
            is_listing = next_line and _LISTED.match(text, next_line.end())
            if not is_listing and self.stands_alone(opening):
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
                letter, start = lettered["letter"], lettered.start()
                position = lettered.start("letter")
            else:
                continue
            if not re.search(r"\b(?:n?or|and)\s$", text[max(0, start - 8) : start]):
                yield start, Named(letter, position, praise.end()), Weight.FAINT

    def names_another(self, letter: str, start: int) -> bool:
        """Whether another option's letter stands after `start`, and is not known to be cited."""
        return any(
            lone[0] != letter
            and lone[0] in self.options.texts
            and lone.end() not in self.cited
            and not self.options.ending_at(lone.end())
            for lone in _LONE_LETTER.finditer(self.text, start)
        )
