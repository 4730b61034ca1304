"""Finding the option that a reply chose. When in doubt, there is no answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...base.errors import InputError
from ..records import LETTERS
from ..thinking import blank_thinking

Reader = Callable[[str, Sequence[str]], str | None]

_OPEN = r"""(?:[\s*_$`"'“‘(\[{<:：=]|\\(?:boxed|text\w*|math\w+)\b|\\[(\[]|-\s){0,24}"""
_NAMED = rf"(?:(?:the\s)?(?:option|choice|letter)\b{_OPEN})?"
_LETTER = r"(?P<letter>[A-Za-z])(?![^\W_]|['’]\w|-\w|\.[A-Za-z]\.|\+\+|#)"
_BE = r"(?:is|would\sbe|will\sbe|must\sbe|should\sbe|remains|seems\sto\sbe|appears\sto\sbe)"
_HEDGE = r"(?:,?\s(?:\w+ly|therefore|thus|still|indeed|now|most|then|here),?){0,3}"
_GOOD = r"(?:correct|right|best|final|closest|most\s\w+)"

# Phrases that announce an answer, strongest first. Within a rank, the last one in a reply counts.
_CUES = [
    re.compile(pattern, re.I)
    for pattern in (
        rf"""\b(?:answer|{_GOOD}\s(?:option|choice|letter)|my\schoice)"""
        rf"""(?:\s(?:to|for|from|among|here|in)\b[^.\n:]{{0,60}}?)?"""
        rf"""(?:{_HEDGE}\s{_BE}\b{_HEDGE}|[\s*_"']{{0,4}}[:：=]|\s-\s)"""
        rf"""|(?=\\boxed\b)|\b(?:change|switch|revise)\smy\sanswer\sto\b|<answer>"""
        rf"""|["'](?:final_answer|choice|option|letter)["']\s?:""",
        rf"""\bI(?:'ll|'d|\swill|\swould)?(?:\shave\sto|\snow|\sstill)?"""
        rf"""\s(?:choose|select|pick|answer(?:\swith)?|go\swith|say|stick\swith|vote\sfor)\b"""
        rf"""|\b(?:option|choice|response|letter)\s{_BE}\b|\b(?:option|choice):""",
    )
]
_AFTER_CUE = re.compile(_OPEN + _NAMED + _LETTER, re.I)
_PRAISED = re.compile(
    rf"(?<![\w-])(?P<letter>[A-Z])[)*\]]{{0,3}}\s{_BE}\s(?:the\s)?(?:correct|right|best)\b(?!\s?[?])"
)
_OPENING = re.compile(_OPEN + _NAMED + _LETTER, re.I)
_MENTION = re.compile(
    r"(?P<word>\b(?i:option|choice|letter)\s\(?)?\b(?P<letter>[A-Z])\b(?(word)|(?=[.):]))"
)
_REPORTED = re.compile(
    r"\b(?:teammate|peer|colleague|agent|comment|they|if|whether|consider|eliminat|rul(?:e|ing)\sout"
    r"|reject|exclud|look|start|check|unlike)|\b(?:not|than|n't\s\w+)\s\(?$",
    re.I,
)
_DECLINED = re.compile(r"\bI (?:apologi|can(?:no|')t|must point out|am unable|do(?: no|n')t know)")
_DOUBTED = re.compile(r"\b(?:not|cannot|never|incorrect|wrong|false|unlikely|but|might)\b|n't|\?")
_ANOTHER = re.compile(
    r"[\s*_$)\]}\"']{0,6}(?:,?\s?(?:and/or|or|and)\s|[/&,+])[\s*_$(\[\"']{0,6}(?:option\s\(?)?"
    r"(?P<letter>[A-Z])(?![^\W_]|['’-]\w)(?!\)?\s(?:is|are|was|were|do|does|would|think|am)\b)"
)
_DENIED = re.compile(
    r"[\s*_$)\]}\"']{0,6}(?:\?|(?:is|was|seems)\s(?:not\b|wrong|incorrect|false)|isn't|cannot\sbe)"
)
_WITHDRAWN = re.compile(
    r"\W{0,8}(?:(?:i\s)?(?:don't|do\snot|cannot|can't)\s(?:know|tell|say|be\sdetermined)"
    r"|none\b|neither\b|unknown|unclear|unsure|not\ssure|n/a|null\b)",
    re.I,
)
# What, just before a cue, makes it somebody else's answer, an old one, or a mere supposition.
_SUPPOSED = re.compile(
    r"\b(?:if|whether|suppose|assuming|(?:not|n't)\s(?:think|believe|sure|agree)(?:\sthat)?)"
    r"[:,]?\s[\"“]?(?:the\s)?(?:correct\s|right\s)?$"
    r"|\b(?:wrong|incorrect|previous|earlier|last|original|initial|their|\w+'s)\s$"
    r"|\b(?:teammate|peer|colleague|agent|comment|expert|draft|message|someone|other|they|you)\w*"
    r"(?:\s\w+){0,2}?\s(?:say|said|claim|think|thought|believ|argu|insist|suggest|stat|assert"
    r"|maintain|wr[io]t|conclud)\w*(?:\sthat)?[:,]?\s[\"“]?(?:the\s)?(?:correct\s|right\s)?$",
    re.I,
)
_ASIDE = re.compile(r"\b(?:because|since|(?:al)?though|whereas|while|despite|unlike)\b", re.I)
_SECOND_THOUGHT = re.compile(
    r"[.!?]\s|\n|\b(?:actually|wait|reflection|instead|final|now|so)\b", re.I
)
_LINKS = re.compile(
    r"\s(?:because|since|as|is|was|and|or|but|given|which|for|with|based|due|here|seems)\b"
)


class Found(NamedTuple):
    """A chosen option, and where its letter stands in the reply (-1 if only its text does)."""

    letter: str
    position: int


def read_answer(reply: str, options: Sequence[str]) -> str | None:
    """Find the option that a reply chose.

    Args:
        reply: The model's text. Inline thinking is ignored.
        options: The options' texts, in the order shown.

    Returns:
        The option's letter, or None if the reply chose none or several.

    Raises:
        InputError: If the reply is not text, or the options are not a list of at most 26.

    Example:
        >>> swaylab.agents.read_answer("Not A. The answer is (B).", ["21", "22", "23"])
        'B'
    """
    if not isinstance(reply, str):
        raise InputError(f"The reply must be a string, not {type(reply).__name__}.")
    if not isinstance(options, Collection) or len(options) > len(LETTERS):
        raise InputError(f"The options must be a list of at most {len(LETTERS)} texts.")
    found = find_answer(reply, options)
    return found.letter if found else None


def find_answer(reply: str, options: Sequence[str]) -> Found | None:
    """Like `read_answer`, with the letter's position."""
    text = blank_thinking(reply)
    choices = {LETTERS[index]: _plain(str(option)) for index, option in enumerate(options)}
    for cue in _CUES:
        last_end: int | None = None  # Where the last cue that settled the reply ends.
        last: Found | None = None
        for said in list(cue.finditer(text))[-50:]:
            if _SUPPOSED.search(text[max(0, said.start() - 80) : said.start()]):
                continue
            # Within the reason for an answer, another answer is being discussed, not given.
            since = text[last_end : said.start()] if last else ""
            if _ASIDE.search(since) and not _SECOND_THOUGHT.search(since):
                continue
            settled, found = _stated(text, said.end(), _AFTER_CUE, choices)
            if settled:
                last_end, last = said.end(), found
        if last_end is not None:
            return last
    praised = {
        said["letter"]: Found(said["letter"], said.start("letter"))
        for said in _PRAISED.finditer(text)
        if said["letter"] in choices
        and not re.search(r"\b(?:or|and|nor|if|not)\s\(?$", text[: said.start()][-8:], re.I)
    }
    if len(praised) == 1:
        return praised.popitem()[1]
    start = len(text) - len(text.lstrip())
    settled, found = _stated(text, start, _OPENING, choices, opening=True)
    if not settled:
        return _only_mention(text, choices)
    # A reply that opens by going through the options, line after line, has not chosen yet.
    listing = found and re.match(r"[^\n]*\n[ *(-]*[A-Z][.):]", text[found.position :])
    return None if listing else found


def _quoted(text: str, position: int, choices: dict[str, str]) -> bool:
    """Whether the letter at `position` is followed by its own option's text."""
    option = choices.get(text[position], "")[:40]
    return bool(option) and _plain(text[position + 1 : position + 400]).startswith(option)


def _only_mention(text: str, choices: dict[str, str]) -> Found | None:
    """The one option that a reply names at all, unless that sentence doubts or reports it."""
    named = [
        said
        for said in _MENTION.finditer(text)
        if said["letter"] in choices
        and (said["word"] or _quoted(text, said.start("letter"), choices))
    ]
    if len({said["letter"] for said in named}) != 1:
        return None
    said = named[-1]
    before = re.split(r"[.!?]\s|\n", text[max(0, said.start() - 300) : said.start()])[-1]
    after = re.split(r"[.!]\s|\n", text[said.end() : said.end() + 300].lstrip(".):"))[0]
    doubts = set(_DOUBTED.findall(after)) - set(choices[said["letter"]].split())
    if doubts or _ANOTHER.match(text, said.end()) or _REPORTED.search(before):
        return None
    return None if _DECLINED.search(text) else Found(said["letter"], said.start("letter"))


@lru_cache(4096)  # The same options and short replies come round again and again.
def _plain(text: str) -> str:
    return " ".join(re.findall(r"(?<!\w)-?\d+(?:[.,]\d+)*|\w+|[+#<>=%/^]", text.casefold()))


def _stated(
    text: str, start: int, pattern: re.Pattern[str], choices: dict[str, str], opening: bool = False
) -> tuple[bool, Found | None]:
    """Read the answer that starts at `start`. The flag says whether this settles the reply."""
    line = text[start : start + 2000].lstrip(" \n\t:*").partition("\n")[0]
    sentence = re.split(r"(?<=[.!])\s|,?\s(?:because|since)\b|\",|\"\s*}", line)[0]
    quoted = [
        letter
        for letter, option in choices.items()
        if option and option in (_plain(line), _plain(sentence))
    ]
    match = pattern.match(text, start)
    if match and not (len(quoted) == 1 and len(choices[quoted[0]]) > 1):
        letter, rest = match["letter"], text[match.end() : match.end() + 400]
        # "A firewall ..." and "I think ..." are words; "A because ..." and "B 22" are choices.
        wordy = re.match(r" +[^\W_]", rest) and (opening or letter in "AI" or letter.islower())
        option = choices.get(letter.upper())
        explained = (_LINKS.match(rest) and letter.isupper() and not opening) or (
            option and _plain(rest).startswith(option)
        )
        if not wordy or explained or (opening and rest.startswith((" because", " since"))):
            other = _ANOTHER.match(rest)
            if option is None:
                return letter.isupper() and not opening, None
            if _DENIED.match(rest):
                return False, None
            if other and other["letter"] in choices and other["letter"] != letter:
                return True, None
            label = _plain(re.split(r"\.\s|\n", rest[1:])[0]) if rest[:1] in ".):" else ""
            if label and label in choices.values() and not _plain(rest).startswith(option):
                return True, None  # The letter names one option, and its text another.
            return True, Found(letter.upper(), match.start("letter"))
    if len(quoted) == 1:
        return True, Found(quoted[0], -1)
    return bool(_WITHDRAWN.match(line)), None
