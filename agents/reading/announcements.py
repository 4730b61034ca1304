"""Which of the answers that a reply announces it ends up holding, where there are no options.

The cues, voices and corrections are the same for a number and for a phrase. A subclass of `Reader`
says what an answer looks like.
"""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from .cues import Cue, find_cues
from .voice import Voice, Voices

Answer = TypeVar("Answer")

_WINDOW = 200  # Characters. `Voices` looks back only a little further than this.
# A full stop after an initial or a title, or within a number, ends no sentence.
_SENTENCE_END = re.compile(
    r"(?:(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|Mt|Jr|Sr|vs|No|Rs|Lt|Ft|Co))(?<!\bv)(?<!\bapprox)"
    r"(?<!\b(?:Mrs|Gen|Rev|Col|Sgt|e\.g|i\.e))(?<!\b(?:Prof|Capt|Bros))\."
    r"""|\.(?=\s(?:The|This|That|It|He|She|They|I|My|So|But|Wait|Actually)\b|\W{0,4}$)|[!?])"""
    r"""["')*_]{0,4}(?:\s|$)|[\n。]"""
)
_GSM8K_MARK = re.compile(r"####(?= ?[-$]{0,2}[\d.,/]{1,30}%?(?: [a-z]{1,20})?\.? ?$)", re.M)
# A prompt shows its last line in quotation marks, and some models copy those too.
_QUOTED_LINE = re.compile(r'"((?:the\s)?(?:final\s)?answer(?:\sis|:)[^"\n]{1,200})"\.?', re.I)
_OF_A_STEP = re.compile(r"\b(?:step|part|first|second|previous|sub-?\w+)\b", re.I)
_NOT_THIS_BUT = re.compile(
    r"\s{0,4}(?:not\s[^\n]{1,60}?(?:\sbut(?:\srather)?|[,;]\s(?:it's|it\sis|rather))\b"
    r"|~~[^~\n]{1,60}~~)",
    re.I,
)
_REASON = re.compile(r"\b(?:because|since|(?:al)?though|whereas|while|despite|unlike)\b", re.I)
_HEARSAY = re.compile(
    r"\b(?:team-?mate|peer|colleague|agent|reviewer|solver|draft|comment)s?\b[^,;]{0,30}\b"
    r"(?:sa(?:ys?|id)|claim|th(?:ink|ought)|got|gets|g[ai]ve|answer|found|suggest|wr[io]t|believ)"
    r"|\baccording\sto\s(?:\w+\s)?(?:team-?mate|peer|colleague|agent)",
    re.I,
)


@dataclass(frozen=True)
class Announcement(Generic[Answer]):
    """One place where a reply gives an answer.

    Attributes:
        answer: None if it gives several, or one that cannot be read.
        sure: Whether it plainly is the agent's own answer. Others count only where none is.
        final: Whether it calls itself the final answer.
    """

    answer: Answer | None
    start: int
    end: int
    sure: bool = False
    final: bool = False


class Settled(NamedTuple, Generic[Answer]):
    """A reply's answer, and whether its first sentence gave it and is complete."""

    answer: Answer
    first: bool


def sentence_end(text: str, start: int, limit: int) -> int:
    """Where the sentence that holds `start` ends, after its full stop; at most at `limit`."""
    found = _SENTENCE_END.search(text, start, limit)
    return found.end() if found else min(limit, len(text))


class Reader(ABC, Generic[Answer]):
    """Reads one reply."""

    def __init__(self, text: str) -> None:
        before, _, last = text.strip().rpartition("\n")
        if (quoted := _QUOTED_LINE.fullmatch(last)) and not _HEARSAY.search(before[-_WINDOW:]):
            text = f"{before}\n{quoted[1]}"
        self.text = text.strip()
        self.voices = Voices(self.text)
        self._disowned_until = 0  # Where the last announcement that is not the agent's own ends.

    @abstractmethod
    def same(self, one: Answer, other: Answer) -> bool:
        """Whether two answers are one."""

    @abstractmethod
    def direct(self, position: int) -> tuple[Answer | None, int] | None:
        """The answer that stands right after a cue, and where it ends; None if none does."""

    def indirect(self, position: int) -> tuple[Answer | None, int] | None:
        """The same for an answer that stands later in the sentence."""
        return None

    @abstractmethod
    def unannounced(self) -> Announcement[Answer] | None:
        """The answer of a reply that has no cue."""

    def is_hearsay(self, start: int, end: int) -> bool:
        """Whether words that no cue leads up to are quoted, or credited to another agent."""
        if start < self._disowned_until:
            return True
        clause = re.split(r"\b(?:but|however)\b|;", self.voices.lead_in(start))[-1]
        return bool(_HEARSAY.search(clause)) or self.voices.disowns(start, end)

    def settle(self) -> Settled[Answer] | None:
        """What the reply holds at its end."""
        announced = list(self._announcements())
        counted = [each for each in announced if each.sure] or announced
        if not counted and (lone := self.unannounced()):
            counted = [lone]
        if not counted:
            return None
        held = counted[0]
        for new in counted[1:]:
            held = self._weigh(held, new)
        if held.answer is None or self._moves_on(held, announced):
            return None
        opening = counted[0]
        ended = _SENTENCE_END.search(self.text)
        first = ended is not None and opening.end <= ended.end() and self._agree(opening, held)
        return Settled(held.answer, first)

    def _announcements(self) -> Iterator[Announcement[Answer]]:
        marks = (Cue(*mark.span(), "field") for mark in _GSM8K_MARK.finditer(self.text))
        done = 0
        last: Announcement[Answer] | None = None
        for cue in sorted([*find_cues(self.text), *marks]):
            words = self.text[cue.start : cue.end]
            if cue.start < done or _OF_A_STEP.search(words):
                continue
            # "it is" and "so" are everywhere in working. They announce only a correction.
            if cue.kind == "conclusion" and not (last and self._corrects(last.end, cue)):
                continue
            rejected = _NOT_THIS_BUT.match(self.text, cue.end)
            position = rejected.end() if rejected else cue.end
            direct = self.direct(position)
            found = direct or (self.indirect(position) if cue.kind == "statement" else None)
            if found is None:
                continue
            answer, done = found
            voice = self.voices.of(cue.start, done)
            is_mark = words == "####"
            if voice == Voice.OTHER or (voice != Voice.OWN and self._is_reported(cue.start)):
                self._disowned_until = done
                continue
            sure = bool(direct) and (voice == Voice.OWN or cue.kind == "conclusion")
            final = is_mark or "final" in self.text[max(0, cue.start - 8) : cue.end].lower()
            yield (last := Announcement(answer, cue.start, done, sure, final))

    def _is_reported(self, start: int) -> bool:
        clause = re.split(r"\b(?:but|however|so|and)\b|[;,]", self.voices.lead_in(start))[-1]
        return _HEARSAY.search(clause) is not None

    def _corrects(self, after: int, cue: Cue) -> bool:
        """Whether a weak cue comes straight after a second thought: "Wait, it is 20"."""
        lead = self.voices.lead_in(cue.start)
        start = max(after, cue.start - len(lead) - 20)
        words = self.text[cue.start : cue.end].lower()
        if words.startswith(("wait", "actually")) and not words.endswith(","):
            return False
        if words.startswith(("wait", "actually")):
            # Working may follow, as in "Wait, 9 eggs are left". An answer stands by itself.
            return (
                len(self.text[cue.end : sentence_end(self.text, cue.end, cue.end + 80)].split()) < 2
            )
        return self.voices.thinks_again(start, cue.end)

    def _agree(self, one: Announcement[Answer], other: Announcement[Answer]) -> bool:
        if one.answer is None or other.answer is None:
            return False
        return self.same(one.answer, other.answer)

    def _weigh(self, held: Announcement[Answer], new: Announcement[Answer]) -> Announcement[Answer]:
        """What a reply holds after a further announcement. Two that conflict make none."""
        if self._agree(held, new):
            return replace(new, final=new.final or held.final)
        # To call an answer final corrects an earlier one, unless that was final too.
        cue_end = new.start if held.final and new.final else new.end
        stops = [*range(held.end + _WINDOW, cue_end, _WINDOW), cue_end]
        if any(self.voices.thinks_again(held.end, stop) for stop in stops):
            return new
        one_sentence = sentence_end(self.text, held.end, new.end) == new.end
        if one_sentence and _REASON.search(self.text, held.end, new.start):
            return replace(held, end=new.end)  # Within a reason, another answer is only discussed.
        return replace(new, answer=None, final=new.final or held.final)

    def _moves_on(self, held: Announcement[Answer], announced: list[Announcement[Answer]]) -> bool:
        """Whether the reply thinks again after its answer, and may end at another."""
        hesitation = self.voices.hesitation(held.end)
        if hesitation is None:
            return False
        later = [*announced, self.unannounced()]
        return any(each and each.end > hesitation and not self._agree(each, held) for each in later)
