"""Finding the short answer that a reply gives. When in doubt, there is none."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ...base.errors import InputError
from .announcements import Announcement, Reader, sentence_end
from .cues import find_cues
from .spellings import Wording
from .spellings import compare as compare
from .spellings import plain as plain
from .thinking import blank_thinking

_REACH = 400  # Characters. Anything longer is no short answer.
_NAME_WORDS = 6  # At most, in an opening sentence that is the answer by itself.

# A cue takes in what looks like an adverb after its verb, as "Italy" and "Mostar" do.
_TAKEN_IN = re.compile(
    r"(?:,?\s(?:\w+ly|therefore|thus|still|indeed|now|most|then|here|also|in\sfact),?){1,3}$", re.I
)
_ADVERBS = re.compile(
    r"(?:,?\s?(?:(?:most\s)?(?:probab|like|actual|definite|clear|certain|simp|real|obvious"
    r"|undoubted|sure|apparent|ultimate|final)ly|therefore|thus|still|indeed|now|then|also"
    r"|in\sfact|Actually)\b,?(?=[\s:]))*"
)
_LEAD = re.compile(r"(?:[\s:=—–]|-\s|[*_]{1,2}(?=[\s:])|\$(?=\\)|\|?<\|begin_of_box\|>){0,12}")
_SET_APART = re.compile(
    r"\*\*(.+?)\*\*|\\(?:boxed|fbox)\{(?:\\text\w*\{)?([^{}]+)\}+\$?|[\"“]([^\"”\n]+)[\"”]|`(.+?)`"
    r"|<([^<>/]+)>|\*(.+?)\*"
)
_BOLD = re.compile(r"\*\*([^*\n]{1,100})\*\*")
_REASON = re.compile(
    r"[,;(]?\s\(?(?:because|since\s(?!\d)|given\sthat|according\sto|based\son"
    r"|as\s(?:stated|mentioned|per|the\spassage)|rather\sthan|instead\sof)"
    r"|,\s(?:as|which|who|where|so|but|(?:al)?though|(?:and\s)?not|and\s(?:I|it|my|that))\s"
    r"|\s\(not\s|;|\s[-–]\s(?!\d)|\s?—|</|<\|"
)
_RIVAL = re.compile(r"\b(?:or|either|maybe|perhaps|possibly)\s|\w\s/\s\w")
_ASIDE = re.compile(r"\((?!or\s|maybe\s|possibly\s)[^()]*\)|\"[^\"]*\"|“[^”]*”")
_DECLINES = re.compile(
    r"\b(?:I|we)(?:'m|\sam|\sdo|\sreally)?\s?(?:not|n't|can't|cannot|unable|have\sno)\b"
    r"|\b(?:cannot|can't|impossible\sto|no\sway\sto)\s(?:be\s)?(?:determin|answer|know|tell|sa[yi])"
    r"|\b(?:not|n't)\s(?:\w+ly\s)?(?:sure|known|enough|mention|specif|stat|provid|given|say|clear)"
    r"|n't\s(?:mention|specify|state|say)|\bno\s(?:idea|answer|information)\b"
    r"|\b(?:is|was)\s(?:wrong|incorrect|not\s(?:right|correct))\W*$"
    r"|^\W*(?:(?:it\sis\s)?(?:unknown|unclear|uncertain)\W*$|N/A\W*$|(?:I'm\s)?sorry,|it\sdepends)",
    re.I,
)
# What follows a cue without being an answer, as in "that answer is wrong".
_ABOUT_AN_ANSWER = re.compile(
    r"(?:(?:in)?correct|wrong|unchanged|the\ssame|as\sfollows|clear|obvious|simple|it|that|this"
    r"|name\sor\sshort\sphrase|(?:my|your|their|the)\s(?:\w+\s)?(?:answer|choice))\W*$"
    r"|(?:based\son|because|supported\sby|(?:found|stated|given)\sin|in\sthe\s(?:passage|text))\b",
    re.I,
)
_DENIES = re.compile(r"(?:not|neither|never)\s")
_CHATTER = re.compile(
    r"\W*(?:(?:sure|okay|ok|well|hmm+|certainly|of\scourse|thanks|thank\syou|hello|agreed"
    r"|(?:good|great)\s\w+)\W*$|(?:let(?:'s|\sus|\sme)|(?-i:I)\s(?:dis)?agree|(?:I|we)\sneed"
    r"|first,|step\s\d|here(?:'s|\sis))\b)",
    re.I,
)
_VERB = re.compile(r"\b(?:is|are|was|were|ha[sd]|have|do(?:es)?|says?|I|we|it|\w{3,}ed)\b")


class FoundPhrase(NamedTuple):
    """The short answer that a reply gives.

    Attributes:
        first: Whether it was given in the reply's first sentence, and that sentence is complete.
    """

    text: str
    first: bool


def gives_answer(reply: str, accepted: str | Sequence[str]) -> bool:
    """Say whether a reply gives one of the accepted answers, anywhere in its text.

    Case, accents, punctuation, small words, plurals and the order of nearby words do not matter,
    and numbers may be spelled out. An answer straight after "not" does not count. Synonyms are
    not known, so list them.

    Args:
        reply: The model's text. Inline thinking is ignored.
        accepted: The right answer, or each of its spellings.

    Returns:
        True if the reply gives any of them.

    Raises:
        InputError: If the reply or an answer is not text.

    Example:
        >>> swaylab.agents.gives_answer("It was James J. Braddock.", ["James Braddock"])
        True
        >>> swaylab.agents.gives_answer("It is Canberra, not Sydney.", "Sydney")
        False
    """
    if not isinstance(reply, str):
        raise InputError(f"The reply must be a string, not {type(reply).__name__}.")
    spellings = [accepted] if isinstance(accepted, str) else accepted
    if not isinstance(spellings, Sequence) or not all(isinstance(each, str) for each in spellings):
        raise InputError(
            "accepted must be a string or a list of them, such as ['NYC', 'New York']."
        )
    return any(map(Wording(blank_thinking(reply)).gives, spellings))


def find_phrase(text: str) -> FoundPhrase | None:
    """The answer, in its own words, of a reply whose thinking has been blanked."""
    found = _PhraseReader(text.replace("’", "'")).settle()
    return FoundPhrase(found.answer, found.first) if found else None


class _PhraseReader(Reader[str]):
    def same(self, one: str, other: str) -> bool:
        # A reply that says "Marie Curie" and then "Curie" has not changed its mind.
        is_shortened = plain(one).endswith(f" {plain(other)}")
        return is_shortened or compare(one, [other]) == "same"

    def direct(self, position: int) -> tuple[str | None, int] | None:
        start = self._start(position)
        end = self._clause_end(start)
        apart = _SET_APART.match(self.text, start, start + _REACH)
        if apart and not re.match(r"[\s,]*\w|-", self.text[apart.end() : max(end, apart.end())]):
            phrase, end = _trimmed(apart[apart.lastindex or 0]), apart.end()
            is_title = apart[0][0] in '"“' and not self.voices.is_json
        else:
            phrase, is_title = _trimmed(self.text[start:end]), False
        # In "I say that the answer is Rome", the second cue is the one to read.
        if not phrase or _ABOUT_AN_ANSWER.match(phrase) or _DENIES.match(phrase) or _cued(phrase):
            return None
        is_open = self.text.endswith("?", 0, end) or self.text.startswith(("?", " or "), end)
        if is_open or end >= start + _REACH or (not is_title and _is_no_one_answer(phrase)):
            return None, end
        return phrase, end

    def unannounced(self) -> Announcement[str] | None:
        """A reply that is one sentence, sets one phrase in bold, or opens with a bare name."""
        if _DECLINES.search(self.text) or _cued(self.text[: 5 * _REACH]):
            return None
        start, end = 0, sentence_end(self.text, 0, _REACH)
        is_all = not re.search(r"\w", self.text[end:])
        if self.voices.hesitation(0) is not None:
            return Announcement(None, 0, len(self.text))
        if _CHATTER.match(self.text[:end]) or self.text[:end].rstrip().endswith(":"):
            return None
        bold = list(_BOLD.finditer(self.text))
        if len(bold) == 1 and bold[0].start() < end and not _is_no_one_answer(self.text[:end]):
            if not re.search(r"(?:not|n't)\s", self.text[: bold[0].start()]):
                start = bold[0].start()
        elif not is_all and not _is_a_name(self.text[: self._clause_end(0)], self.text[end:]):
            return None
        found = self.direct(start)
        if found is None or self.is_hearsay(found[1], found[1]):
            return None
        return Announcement(found[0], start, found[1])

    def _start(self, cue_end: int) -> int:
        taken = _TAKEN_IN.search(self.text, max(0, cue_end - 60), cue_end)
        start = taken.start() if taken else cue_end
        for pattern in (_ADVERBS, _LEAD):
            if found := pattern.match(self.text, start):
                start = found.end()
        return start

    def _clause_end(self, start: int) -> int:
        end = sentence_end(self.text, start, start + _REACH)
        reason = _REASON.search(self.text, start, end)
        return reason.start() if reason else start + len(self.text[start:end].rstrip())


def _trimmed(phrase: str) -> str:
    """A phrase without the marks around it. "Jr." and "D.C." keep their stop."""
    phrase = re.sub(r"\*\*|^[\s*_`]+|[\s*_`,:!。]+$", "", phrase)
    if not re.search(r"(?:\.[A-Z]|\b[JS]r)\.$", phrase):
        phrase = phrase.rstrip(".*_ ")
    if quoted := re.fullmatch(r"[\"“']([^\"“”]+?)[.,]?[\"”']", phrase):
        phrase = quoted[1]
    return phrase


def _cued(text: str) -> bool:
    return any(cue.kind in ("field", "statement") for cue in find_cues(text))


def _is_no_one_answer(phrase: str) -> bool:
    return bool(_RIVAL.search(_ASIDE.sub(" ", phrase)) or _DECLINES.search(phrase))


def _is_a_name(opening: str, rest: str) -> bool:
    """Whether a first sentence is no more than a name, and the next is not just another."""
    is_short = len(opening.split()) <= _NAME_WORDS and not _VERB.search(opening)
    following = rest[: sentence_end(rest.lstrip(), 0, _REACH) + 1]
    goes_on = len(following.split()) > 3 and not re.match(r"\W*(?:or|maybe|perhaps)\b", rest, re.I)
    return is_short and goes_on and not re.match(r"\W*\d+[.)]\s|[-*•]\s", opening + rest[:2])
