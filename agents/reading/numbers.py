"""Finding the number that a reply gives as its answer. When in doubt, there is none."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...base.errors import InputError
from .announcements import Announcement, Reader, sentence_end
from .numerals import Numeral, numeral_at, numerals_in, tidy
from .numerals import number_text as number_text
from .thinking import blank_thinking

_REACH = 400  # Characters that are looked at from one place, which keeps reading linear.

_WRAPPING = r"""(?:[\s*_`"'(\[{<:=≈~]|\$(?![\d.])|\\(?:boxed|fbox)\b|[—–-]\s|\|begin_of_box\|>)"""
_ROUGHLY = (
    r"(?:(?:about|approx\w*\.?|around|roughly|nearly|exactly|just|only|simply|still|actually"
    r"|equal\sto|a\stotal\sof|(?-i:[A-Za-z])\s?=)(?![a-z]))"
)
_BEFORE = re.compile(rf"(?:{_WRAPPING}|{_ROUGHLY}){{0,24}}", re.I)
_CLOSE = r"""[*_$`)\]}>"']{0,6}"""
_LINKING = (
    r"(?:or|and|to|through|but|not|because|since|as|so|if|which|than|is|was|for|in|at|of|with|from"
    r"|on|by|after|over|every|maybe|perhaps|possibly|x|times|plus|minus|divided)"
)
_UNIT = rf"(?: ?(?!{_LINKING}\b|per \d)[^\W\d_]++){{0,3}}"
_SECOND = re.compile(
    rf"{_CLOSE}(?P<unit>{_UNIT}){_CLOSE}(?:[\s,(]{{1,3}}(?P<or>(?:and/)?or|(?=maybe|perhaps|possibly))"
    r"(?:\s?(?:maybe|perhaps|possibly))?\s|\s(?:to|through|and)\s|\s?(?:[–~±]|\\pm\b)\s?|-|\s"
    r"|(?P<list>[,;]\s(?:and\s)?))",
    re.I,
)
_OPEN_ENDED = re.compile(
    rf"{_CLOSE}(?:\?|\+(?!\s?\$?\d)|{_UNIT}\sor\s(?:more|less|fewer|higher|lower)\b"
    r"|\s(?:is|was|seems)(?:n't|\s(?:not|wrong|incorrect))\b)",
    re.I,
)
_OPERATOR = re.compile(
    rf"\)?{_UNIT}\s?(?:[-+*×÷/·^]|(?:x|times|plus|minus|divided\sby)\s)\s?[($]{{0,2}}\d", re.I
)
_EQUALS = re.compile(r"[=≈]|\bequals\b")
_CLAUSE_END = re.compile(r",\s|;|\b(?:because|since)\b", re.I)
_ENDS_CLAUSE = re.compile(rf"{_CLOSE}{_UNIT}{_CLOSE}\s?(?:[.,;!\n]|$)")
_BOUND = re.compile(
    r"(?:\b(?:not|than|least|most|between|either|over|under|above|below|up\sto|agent|step"
    r"|teammate|round|option)|n't(?:\sbe)?|[<>≤≥√^]|\\sqrt\{)[\s*$]{0,4}$",
    re.I,
)
_NO_ANSWER = re.compile(
    r"\b(?:(?:not|cannot|unable\sto)|\w+n't)\s(?:be\s)?(?:know|tell|say|sure|determin|solv|answer"
    r"|calculat|enough|possible|correct|right)|\b(?:unknown|undefined|impossible|insufficient"
    r"|unclear|wrong|incorrect|mistake|disagree)|\?",
    re.I,
)
_STILL_WORKING = re.compile(
    r"\W*(?:first|next|now|let(?:'s|\sus|\sme)|(?:we|I)\s(?:need|must|start|know|have\sto))\b", re.I
)
# A check works back to a number from the question.
_CHECKING = re.compile(r"\b(?:verif(?:y|ying|ication)\b|check(?:ing)?\**:)|[✓✔]", re.I)
_TURN = re.compile(r"\bbut\s(?=I\s)")  # As in "They got 20, but I get 18."
_PLEASANTRY = re.compile(r"\W*(?:(?:I\s)?hope\s|let\sme\sknow|feel\sfree)", re.I)
# A cell's unit is in small letters, which tells "12 eggs" from "12 Angry Men".
_CELL_UNIT = re.compile(
    r"\$?(?:\s?(?:[€£¥]|°\s?[CF]?|USD|EUR|GBP|[kMGT]?[BWJVNLK]|k?Wh|[kMG]?Hz|mL)"
    rf"|(?!(?:st|nd|rd|th)\b)(?:[ /]?(?!(?:{_LINKING}|[ap]\.?m|bc|ad)\b)[a-zµ]++[²³]?){{1,3}})?\.?"
)


class FoundNumber(NamedTuple):
    """The number that a reply gives.

    Attributes:
        percent: Whether it is a percentage. The value of "25%" is 25.
        first: Whether it was given in the reply's first sentence, and that sentence is complete.
    """

    value: float
    percent: bool
    first: bool


def read_number(reply: str) -> float | None:
    """Find the number that a reply gives as its answer.

    It may have a currency, thousands separators or a unit, or be a fraction, a percentage or
    boxed. An answer that the reply quotes, rejects or supposes is not its own. One that corrects
    an earlier one is. A reply that announces no answer must end in its result.

    Args:
        reply: The model's text. Inline thinking is ignored.

    Returns:
        The number, which for "25%" is 25.0. None if the reply gives none, several, a range, or
        one that could be read in two ways, such as "3,5".

    Raises:
        InputError: If the reply is not text.

    Example:
        >>> swaylab.agents.read_number("She sells 600 eggs at $2. The answer is $1,200.")
        1200.0
        >>> swaylab.agents.read_number("The answer is 18 or 20.") is None
        True
    """
    if not isinstance(reply, str):
        raise InputError(f"The reply must be a string, not {type(reply).__name__}.")
    found = find_number(blank_thinking(reply))
    return found.value if found else None


def find_number(text: str) -> FoundNumber | None:
    """Like `read_number`, for a reply whose thinking has been blanked."""
    found = _NumberReader(tidy(text)).settle()
    if found is None or found.answer.value is None:
        return None
    return FoundNumber(found.answer.value, found.answer.percent, found.first)


def parse_number(cell: str) -> float | None:
    """The number that a whole text is, with at most a currency and a unit."""
    text = tidy(cell).strip()
    if text[:1] == text[-1:] == "$":  # LaTeX's marks.
        text = text[1:-1]
    numeral = numeral_at(text, 0)
    if numeral is None or numeral.in_words or not _CELL_UNIT.fullmatch(text, numeral.end):
        return None
    return numeral.value


class _NumberReader(Reader[Numeral]):
    def same(self, one: Numeral, other: Numeral) -> bool:
        if one.value is None or other.value is None:
            return False
        if one.percent != other.percent:
            share, percentage = (other, one) if one.percent else (one, other)
            if math.isclose(100 * (share.value or 0), percentage.value or 0):
                return True
        return math.isclose(one.value, other.value, rel_tol=1e-12)

    def direct(self, position: int) -> tuple[Numeral | None, int] | None:
        numeral = self._after_wrapping(position)
        if numeral is None or (numeral.in_words and self._is_only_a_word(numeral)):
            return None
        if _OPERATOR.match(self.text, numeral.end) and not self._has_rival(numeral):
            result = self._result(numeral.end, self._clause_end(numeral.end))
            if result is None:
                return None, numeral.end
            numeral = result
        return self._alone(numeral), numeral.end

    def indirect(self, position: int) -> tuple[Numeral | None, int] | None:
        start = self._skip_wrapping(position)
        end = self._clause_end(start)
        if _NO_ANSWER.search(self.text, start, end) or _STILL_WORKING.match(self.text, start):
            return None
        numeral = self._in_sentence(start, end)
        return (self._alone(numeral), numeral.end) if numeral else None

    def unannounced(self) -> Announcement[Numeral] | None:
        """The number in the last sentence. One that stands earlier may be only a step."""
        for start, end in self._last_sentences():
            if _PLEASANTRY.match(self.text, start):
                continue
            if _NO_ANSWER.search(self.text, start, end) or _STILL_WORKING.match(self.text, start):
                return None
            if _CHECKING.search(self.text, start, end):
                return None
            turns = [turn.end() for turn in _TURN.finditer(self.text, start, end)]
            numeral = self._in_sentence(max(turns, default=start), end)
            if numeral is None:
                return self._opening() if start else None
            if self.is_hearsay(numeral.start, numeral.end):
                return None
            return Announcement(self._alone(numeral), numeral.start, numeral.end)
        return None

    def _opening(self) -> Announcement[Numeral] | None:
        """A number that is a sentence of its own, before a reason that has none."""
        numeral = self._after_wrapping(0)
        if numeral is None or not _ENDS_CLAUSE.match(self.text, numeral.end):
            return None
        if re.search(r"\d", self.text[numeral.end :]) or self.voices.disowns(0, numeral.end):
            return None
        return Announcement(self._alone(numeral), numeral.start, numeral.end)

    def _last_sentences(self) -> Iterator[tuple[int, int]]:
        """The last few sentences that have any words, from the end backwards."""
        spans = []
        start = max(0, len(self.text) - 3 * _REACH)
        while start < len(self.text):
            end = sentence_end(self.text, start, len(self.text))
            if re.search(r"[^\W_]", self.text[start:end]):
                spans.append((start, end))
            start = end
        return reversed(spans)

    def _in_sentence(self, start: int, end: int) -> Numeral | None:
        """The only number in some words, or else the one that they set apart."""
        numerals = list(numerals_in(self.text, start, end))
        digits = [each for each in numerals if not each.in_words]
        if not digits:
            whole = self._after_wrapping(start)
            if whole and not self._is_only_a_word(whole):
                return whole
            return None
        if (result := self._result(start, end)) is not None:
            digits = [each for each in digits if each.start >= result.start]
            if not any(self._is_bold(each, start) for each in digits):
                return result
        bold = [each for each in digits if self._is_bold(each, start)]
        candidates = bold or digits
        if len(candidates) > 1:  # "So she earns $18 in 7 days" repeats what was just worked out.
            worked_out = self._result(max(0, start - _REACH), start)
            candidates = [each for each in candidates if worked_out and self.same(each, worked_out)]
        if not candidates or any(self._has_rival(each) for each in digits):
            return None
        chosen = candidates[0]
        is_bound = _BOUND.search(self.text, max(start, chosen.start - 20), chosen.start)
        return None if is_bound or _OPERATOR.match(self.text, chosen.end) else chosen

    def _result(self, start: int, end: int) -> Numeral | None:
        """The number after the last equals sign in some words, unless the sum goes on."""
        signs = list(_EQUALS.finditer(self.text, start, end))
        numeral = self._after_wrapping(signs[-1].end()) if signs else None
        return None if numeral is None or _OPERATOR.match(self.text, numeral.end) else numeral

    def _alone(self, numeral: Numeral) -> Numeral | None:
        """A number, unless it is unclear, open-ended or one of several."""
        if numeral.value is None or _OPEN_ENDED.match(self.text, numeral.end):
            return None
        return None if self._has_rival(numeral) else numeral

    def _has_rival(self, numeral: Numeral) -> bool:
        """Whether another number is joined to this one, as in a range, a list or "18 or 20"."""
        link = _SECOND.match(self.text, numeral.end)
        if link is None or self.text.startswith(("(", "=", "≈", "- ", "—", "\n"), link.end()):
            return False
        other = self._after_wrapping(link.end())
        if other is None or self.same(numeral, other) or "\n" in link[0]:
            return False
        if link["or"]:
            # "120 minutes, or 2 hours" is one answer in two units.
            unit = re.match(r"\s[a-z]{2,}", self.text[other.end : other.end + 30])
            both_have_units = bool(
                link["unit"] and unit and _ENDS_CLAUSE.match(self.text, other.end)
            )
            return not (both_have_units and unit and unit[0][:4] != link["unit"][:4])
        if link["list"]:
            return _ENDS_CLAUSE.match(self.text, other.end) is not None
        if link[0] == "-":
            return self._result(numeral.end, self._clause_end(numeral.end)) is None
        return not other.in_words and not _OPERATOR.match(self.text, numeral.end)

    def _is_only_a_word(self, numeral: Numeral) -> bool:
        """As in "one of these" or "one that"."""
        return not (
            _ENDS_CLAUSE.match(self.text, numeral.end)
            or self.text.startswith((" because", " since", " or "), numeral.end)
        ) or self.text.startswith((" that", " more", " less"), numeral.end)

    def _is_bold(self, numeral: Numeral, sentence: int) -> bool:
        return self.text.count("**", sentence, numeral.start) % 2 == 1

    def _skip_wrapping(self, position: int) -> int:
        wrapping = _BEFORE.match(self.text, position)
        return wrapping.end() if wrapping else position

    def _after_wrapping(self, position: int) -> Numeral | None:
        return numeral_at(self.text, self._skip_wrapping(position))

    def _clause_end(self, start: int) -> int:
        end = sentence_end(self.text, start, start + _REACH)
        found = _CLAUSE_END.search(self.text, start, end)
        return found.start() if found else end
