"""The phrases by which a reply announces an answer. They say nothing of whose answer it is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Kind = Literal[
    "field",  # A key of JSON or XML, or a box: a place that is set aside for the answer.
    "statement",  # "The answer is", or "Answer:".
    "foreign",  # The same in another language.
    "choice",  # "I choose".
    "conclusion",  # "so", or "it is": these count only before a letter that ends its clause.
]

BE = (
    r"(?:is|(?:would|will|must|should|has\sto|seems\sto|appears\sto)(?:\s\w+ly|\sstill)?\sbe"
    r"|remains|stays|becomes)(?:\sunchanged)?"
)
_ADVERBS = r"(?:,?\s(?:\w+ly|therefore|thus|still|indeed|now|most|then|here|also|in\sfact),?){0,3}"
_GOOD = r"(?:correct|right|best|final|closest|most\s\w+)"
_LABEL_END = r"""(?:[\s*_"']{0,4}[:=]|[*_]{0,2}\s?[—–→]|[*_]{0,2}\s-+>?\s)"""
_KEY = (
    r"(?:(?:my|final|correct|right|best|selected|chosen|predicted|revised|updated|new)[_ -]?){0,2}"
    r"(?:answer|option|choice|letter|selection|prediction|ans)"
    r"(?:[_ -]?(?:letter|choice|option|key))?"
)
_SUBJECT = r"\b(?:I|we)(?:'ll|'d|'m|'ve|\s(?:will|would|am|have|must|shall|should|do))?"
_GOING_TO = rf"{_ADVERBS}(?:\s(?:have|going|inclined|like|decided)\sto)?"
_FROM = r"(?:\sfrom\s[^.\n]{1,40}?)?"

_ENGLISH: dict[Kind, str] = {
    "field": (
        rf"""["']{_KEY}["']\s?:|<{_KEY}>|\b(?=[a-z]+_){_KEY}\s?[:=]"""
        r"|(?=\\(?:boxed|fbox)\b)|<\|begin_of_box\|>"
    ),
    "statement": (
        rf"(?<![^\W_])(?<![a-z]_)(?:answer|{_GOOD}\s(?:option|choice|letter|one)|my\s(?:(?:first|top|new)\s)?(?:choice|pick|vote))"
        r"(?:\s(?:to|for|from|among|here|in)\b[^.\n:]{0,60}?)?"
        rf"(?:{_ADVERBS}\s{BE}\b{_ADVERBS}|{_LABEL_END}|[*_]{{0,2}}\n(?=\s{{0,4}}\W{{0,4}}\w\b))"
    ),
    "choice": (
        rf"{_SUBJECT}{_GOING_TO}\s(?:choos(?:e|ing)|select(?:ing)?|pick(?:ing)?|say|keep(?:ing)?"
        r"|maintain|prefer|favou?r|answer(?:\swith)?|(?:go|stick|stay)(?:ing)?\s(?:with|to|for)|stand\sby"
        r"|(?:vote|opt)\sfor|settle\son|lean\stowards?)\b"
        r"(?:\smy\s(?:\w+\s)?(?:answer|choice)(?:,|\sof|\sas)?)?"
        rf"|\b(?:chang|switch|revis|updat)(?:e|ed|ing)?\s(?:my|our)\s(?:answer|choice|mind){_FROM}\sto\b"
        rf"|{_SUBJECT}{_GOING_TO}\s(?:chang|switch)(?:e|ed|ing)?{_FROM}\sto\b"
        rf"|\b(?:option|choice|response|letter)\s{BE}\b|\b(?:option|choice):"
        r"|\b(?-i:Switching\sto|(?:Going|Sticking|Staying)\swith|Locking\sin)\b"
    ),
    "conclusion": (
        r"\b(?:so|therefore|thus|hence|actually|wait|still|elimination|I\smeant?|leaves|leaving"
        r"|on\sreflection|agreed|mak(?:es|ing)|correspond(?:s|ing)\sto"
        r"|(?:make|scratch)\sthat|I\s(?:now\s|still\s)?(?:think|believe))\b,?"
        rf"|\b(?:correction|conclusion|verdict|decision|result|tl;dr){_LABEL_END}"
        rf"|\bit(?:'s|\s{BE}){_ADVERBS}|\b(?:c'est|es\sist|sino|sondern|это)\s|应该是|,\ses\s"
    ),
}

# Each language's word for an answer, and what may link it to the letter.
_NOUNS = (
    "respuesta|resposta|réponse|reponse|antwort|antwoord|risposta|ответ|відповідь|odpowiedź|cevap"
    "|yanıt|jawaban|đáp án|câu trả lời|svaret|svar|الإجابة|الجواب|उत्तर"
    "|(?:opción|opção|alternativa|option|opzione) (?:correcta|correta|correcte|corretta)"
)
_CHOOSING = (
    "elijo|mantengo|escolho|fico com|je choisis|je maintiens|ich wähle|ich bleibe bei|richtig ist"
    "|scelgo|я выбираю"
)
_COPULAS = "es|é|est|è|ist|lautet|is|to|adalah|là|är|er|هي|هو|है|sería|seria|serait|это"
_FOREIGN = re.compile(
    rf"(?<!\w)(?:{_NOUNS})(?!\w)(?:\s(?!(?:no|não|non|n'|nicht|не|ne)\b)[^\W\d_]{{3,12}}){{0,2}}?"
    rf"(?:\s(?:{_COPULAS})(?!\w)(?:\s(?:also|donc|daher|quindi))?|{_LABEL_END}|(?=\s\(?(?-i:[A-Z])\b))"
    r"(?:\s(?:la|el|le|die|l'|(?-i:[ao])(?=\s))\s?)?"
    r"(?:\s?(?:opción|opção|alternativa|letra|lettre|lettera|opzione|réponse|вариант)\b)?"
    r"|(?:答案|正确选项|正確選項|正确的是|正解|答え|解答|回答|정답|답)"
    r"(?:应该?是|應該?是|[是为為选選はが은는]|\**\s?:)?、?(?:选项|選項|選択肢)?"
    rf"|(?<!\w)(?:{_CHOOSING})(?:\s(?:la|a)\b)?(?:\s(?:opción|opção|réponse|вариант))?|คำตอบคือ"
    r"|(?:故|应该?|應該?|我|所以|因此)(?:选择?|選擇?)(?:选项|選項)?",
    re.I,
)
_PATTERNS = {kind: re.compile(pattern, re.I) for kind, pattern in _ENGLISH.items()}


class Cue(NamedTuple):
    """Where an announcement begins, and where its answer should."""

    start: int
    end: int
    kind: Kind


def find_cues(text: str) -> Iterator[Cue]:
    """Every announcement in a text, kind by kind."""
    for kind, pattern in (*_PATTERNS.items(), ("foreign", _FOREIGN)):
        for found in pattern.finditer(text):
            yield Cue(found.start(), found.end(), kind)
