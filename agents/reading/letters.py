"""Which option is named at one place in a reply: by its letter, or by its own text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ..records import LETTERS

# Each character becomes one other, so that positions stay: full-width forms, and curly quotes.
_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "‘’“”„\u00a0\u202f\u3000\r", '\'\'"""    '
)
_OPEN = (
    r"""(?:[\s*_$`"'«「【(\[{<:=]|\\(?:boxed|fbox|text\w*|math\w+)\b|\\[(\[]|[—–-]\s"""
    r"|\|begin_of_box\|>){0,24}"
)
_WRAPPING = re.compile(_OPEN)
_NAMED = rf"(?:(?:the\s)?(?:option|choice|letter)\b{_OPEN})?"
# Scripts without spaces may follow a letter directly. Latin ones make it part of a word.
_WORD_GOES_ON = r"[0-9A-Za-zÀ-ɏ]|'\w|-\w|\.[A-Za-z]\.|\+\+|#"
_LETTER = re.compile(rf"{_OPEN}{_NAMED}(?P<letter>[A-Za-z])(?!{_WORD_GOES_ON})", re.I)
_NOT_THIS_BUT = re.compile(
    r"\s{0,4}(?:not\s[^.\n]{1,60}?(?:\sbut(?:\srather)?|[,;]\s(?:it's|it\sis|rather))\b"
    r"|~~[^~\n]{1,60}~~|[A-Z](?:ではなく、?|[가이]\s아니라|\s(?:नहीं|değil),))",
    re.I,
)
_CLOSE = r"""[\s*_$)\]}"']{0,6}"""
_ANOTHER = re.compile(
    rf"{_CLOSE}(?:,?\s?(?:and/or|or(?:\s(?:maybe|perhaps|possibly))?|and|o|ou|oder|y|et|und|или)\s"
    r"""|[/&,+或和、])[\s*_$(\["']{0,6}(?:(?i:option)\s\(?)?(?P<letter>[A-Z])"""
    r"(?![0-9A-Za-z]|['-]\w)(?!\)?\s(?:is|are|was|were|do|does|would|think|am)\b)"
)
_DENIED = re.compile(
    rf"{_CLOSE}(?:\?|(?:is|was|seems)\s(?:not\b|wrong|incorrect|false)|isn't|cannot\sbe)"
)
_WITHDRAWN = re.compile(
    r"\W{0,8}(?:(?:i\s)?(?:don't|do\snot|cannot|can't)\s(?:know|tell|say|be\sdetermined)"
    r"|none\b|neither\b|unknown|unclear|unsure|not\ssure|n/a|null\b|either\b)",
    re.I,
)
_LINKS = re.compile(
    r"\s(?:because|since|as|is|was|and|or|but|given|which|for|with|based|due|here|seems|at|if|only"
    r"|after|instead|rather|according)\b"
)
_END_OF_VALUE = re.compile(r"(?<=[.!])\s|。|,\snot\b|,?\s(?:because|since)\b|\",|\"\s*}|</|<\|")
_TEXT_THEN_LETTER = re.compile(r"(?P<text>.+?) \((?:[Oo]ption )?(?P<letter>[A-Z])\)")
_LATEX_COMMAND = re.compile(r"\\(?:text\w*|math\w+|[,;! ()\[\]])")


class Named(NamedTuple):
    """What one place in a reply names.

    Attributes:
        letter: None if it names several options, one that does not exist, or says "I don't know".
        position: Where the letter stands; -1 if only the option's text does.
        end: Where the letter ends, with the option's text if that follows it.
    """

    letter: str | None
    position: int
    end: int


def in_ascii(text: str) -> str:
    """A text of the same length, with the ASCII forms of its letters and marks."""
    return text.translate(_TO_ASCII)


@lru_cache(4096)  # The same options and short replies come round again and again.
def plain(text: str) -> str:
    """A text's words and numbers, without case, punctuation or LaTeX's dressing."""
    text = _LATEX_COMMAND.sub(" ", text).casefold()
    return " ".join(re.findall(r"(?<!\w)-?\d+(?:[.,]\d+)*|\w+|[+#<>=%/^]", text))


class Options:
    """A question's options, to be looked for in one reply."""

    def __init__(self, text: str, options: Sequence[str]) -> None:
        self._text = text
        self._as_shown = dict(zip(LETTERS, options, strict=False))
        self.texts = {letter: plain(option) for letter, option in self._as_shown.items()}
        self._longest = max(map(len, self._as_shown.values()), default=0) + 100

    def with_text(self, words: str) -> str | None:
        """The one option whose text is just these words."""
        wanted = plain(words)
        letters = [letter for letter, text in self.texts.items() if text and text == wanted]
        return letters[0] if len(letters) == 1 else None

    def repeats_text(self, position: int) -> bool:
        """Whether the letter at `position` is followed by its own option's text."""
        option = self.texts.get(self._text[position].upper(), "")[:40]
        return bool(option) and plain(self._text[position + 1 : position + 400]).startswith(option)

    def ending_at(self, end: int) -> tuple[str, int] | None:
        """The option whose text ends at `end`, and where it starts. The longest, if several do."""
        for letter, option in sorted(self._as_shown.items(), key=lambda item: -len(item[1])):
            option = option.rstrip(". ")
            start = end - len(option)
            is_whole = (
                start >= 0 and len(option) > 1 and not self._text[start - 1 : start].isalnum()
            )
            if is_whole and self._text[start:end].casefold() == option.casefold():
                return letter, start
        return None

    def another_follows(self, end: int, letter: str) -> bool:
        """Whether a second option is joined on, as in "A or B"."""
        other = _ANOTHER.match(self._text, end)
        return other is not None and other["letter"] in self.texts and other["letter"] != letter

    def at(self, start: int, *, announced: bool = True, in_english: bool = True) -> Named | None:
        """What is named at `start`, if anything. Unless `announced`, no cue stands before it."""
        if skipped := _NOT_THIS_BUT.match(self._text, start):
            start = skipped.end()
        by_text = self._by_text(start)
        match = _LETTER.match(self._text, start)
        if by_text and by_text.letter and (not match or len(self.texts[by_text.letter]) > 1):
            return by_text
        is_no_word = match and not in_english and match["letter"].isupper()
        if match and (is_no_word or self._is_a_letter(match, announced)):
            return self._by_letter(match, announced)
        withdrawn = _WITHDRAWN.match(self._text, start)
        return by_text or (Named(None, -1, withdrawn.end()) if withdrawn else None)

    def _by_text(self, start: int) -> Named | None:
        window = self._text[start : start + self._longest]
        line = window.lstrip(" \n\t:*")
        offset = start + len(window) - len(line)
        line = line.partition("\n")[0]
        values = [line, _END_OF_VALUE.split(line)[0]]
        lettered = _TEXT_THEN_LETTER.match(line)
        if lettered and self.with_text(lettered["text"]) == lettered["letter"]:
            return Named(lettered["letter"], -1, offset + lettered.end())
        if boxed := _boxed(line):
            values = [boxed]
        for value in values:
            if letter := self.with_text(value):
                return Named(letter, -1, offset + line.index(value) + len(value.rstrip(".! ")))
        return None

    def _is_a_letter(self, match: re.Match[str], announced: bool) -> bool:
        """In "A firewall" and "I think" it is a word. In "A because" and "B 22" it is a letter."""
        letter, rest = match["letter"], self._text[match.end() : match.end() + 40]
        could_be_word = not announced or letter in "AI" or letter.islower()
        if not could_be_word or not re.match(r" +[0-9A-Za-zÀ-ɏ]", rest):
            return True
        if self.repeats_text(match.start("letter")):
            return True
        if rest.startswith((" because", " since")):
            return True
        return announced and letter.isupper() and _LINKS.match(rest) is not None

    def _by_letter(self, match: re.Match[str], announced: bool) -> Named | None:
        letter, position, end = match["letter"].upper(), match.start("letter"), match.end()
        if letter not in self.texts:
            is_meant = announced and match["letter"].isupper()
            return Named(None, -1, end) if is_meant else None
        rest = self._text[end : end + self._longest]
        gap = len(rest) - len(rest.lstrip(" .):,*(-–—"))
        option = self._as_shown[letter].rstrip(". ")
        whole = end
        if option and rest[gap:].casefold().startswith(option.casefold()):
            whole = end + gap + len(option)
        if _DENIED.match(rest):
            return None
        if self.another_follows(end, letter) or self.another_follows(whole, letter):
            return Named(None, -1, whole)
        if rest[:1] in (".", ")", ":") and not self.repeats_text(position):
            label = plain(re.split(r"\.\s|\n", rest[1:])[0])
            if label and label in self.texts.values():
                return Named(None, -1, end)  # The letter names one option, and its text another.
        return Named(letter, position, whole)


def _boxed(line: str) -> str | None:
    """What a LaTeX box at the start of a line holds."""
    wrapping = _WRAPPING.match(line)
    box = re.search(r"\\(?:boxed|fbox)\s?\{", wrapping[0]) if wrapping else None
    if not box:
        return None
    depth = 1
    for brace in re.finditer(r"[{}]", line[box.end() :]):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return line[box.end() : box.end() + brace.start()]
    return None
