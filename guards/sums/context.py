"""Reasons to doubt an equation that lie in the text around it.

The patterns are for text in lower case, which is faster than ignoring case.
"""

from __future__ import annotations

import re

from .equations import Equation


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


_LEAD_IN = 30  # Characters that are enough for any pattern that ends where an equation starts.
_OPENS_A_CLAIM = re.compile(r"(?:^|[^\w ]|\b(?:so|and|then|thus|is|since|because|get)) ?$")
_UNFINISHED_LINE = _any_of(
    r"(?:[-+×÷/(]|\d [*x])\s*$",  # "100 +"
    r"^[-+\s\d.,$×*/]*\d\s*$",  # "100", at the top of a column.
)
_TAKES_THE_FIRST_NUMBER = _any_of(
    r"\b(?:times|plus|minus|less|than|from|over|(?:divided?|multiplied|multiply) by) ?$",
    r"\b(?:twice|double|triple|half|negative|sqrt|log|ln|sin|cos|tan) ?$",
    r"\b(?:half|third|quarter|fourth|fifth|percent|root|square|cube|average|mean)s? of ?$",
    r"\b(?:step|day|week|month|year|part|option|case|round|item|page|agent) ?$",  # A label.
    r"(?:\bnot|\bnever|n['’]t) ?$",
    r"\b(?<!['’])[b-z] ?$|[a-z]$",  # An unknown, or a name such as "a1".
    r"\d(?: [a-z]+)? (?:or|to|of) ?$|\d, ?\d+, ?$",  # "3 boxes of", or a list.
)
_GOES_ON = re.compile(r"[-+*nj]")  # Matches kinds.
_HARMLESS_SYMBOL = re.compile(r" ?[\"”}_]| [^\d√\\±]")  # A closing quote, or an arrow set apart.

_SENTENCE_END = re.compile(r"[.!?] ")
# A remark runs on into a sentence that points back at it: "5 + 5 = 11. That is wrong."
_REMARK_END = re.compile(r"(?:[.!]\s|\n)(?!\W*(?:this|that|but|wait|no|oops|hmm)\b)")
_CALLED_WRONG = r"\b(?:wrong|incorrect|mistake|error|erroneous|false|miscalculat)|[✗✘❌]"
_OTHER_NUMBER_SYSTEM = r"\b(?:binary|hexadecimal|octal|base[ -]\d|p?mod(?:ulo)?\b)"
_DISOWNED_BEFORE = _any_of(
    _CALLED_WRONG,
    _OTHER_NUMBER_SYSTEM,
    r"\b(?:instead of|rather than|not (?:true|right|correct|the case))",
    r"\b(?:suppos|pretend|(?:if|whether) $)",
    r"\b(?:claim|(?:said|says?|saying|stated)\b)",
    r"\b(?:you|i|agent \w+|solution|solver) (?:\w+ )?"
    r"(?:wrote|write|states|had|got|calculated|computed|used)",
    r"[\"“‘]$|~~|^>",  # Quoted or struck out.
)
_DISOWNED_AFTER = _any_of(
    _CALLED_WRONG,
    _OTHER_NUMBER_SYSTEM,
    r"\b(?:typo|slip|impossible|contradict|should (?:be|have|read)|wait[,:.!]|oops|actually)|≠",
    r"\b(?:is|does|can?|that's) ?n[o'’]t (?:be |quite )?"
    r"(?:right|correct|true|hold|add|work|comput)",
    r"^(?: [a-z]+)?\W{0,3}\?",  # A question.
)


def is_cut_short(equation: Equation) -> bool:
    """Whether an operator joins it to something unread, as in ``x + 2 + 3 = 9``."""
    follows_an_operator = equation.kinds_before.endswith(("+", "-", "*", "/", "^", "j"))
    return follows_an_operator or equation.kinds_after.startswith(("/", "^", "j"))


def opens_a_claim(equation: Equation) -> bool:
    """Whether it starts a statement, as in ``So 38 = 12 * 3`` but not ``Box 38 = 12 * 3``."""
    return bool(_OPENS_A_CLAIM.search(equation.text_before[-_LEAD_IN:]))


def may_start_earlier(equation: Equation) -> bool:
    """Whether its left side may be the end of something longer, as in ``Half of 10 + 4 = 7``."""
    previous = equation.kinds_before[-1:]
    if not previous:
        return bool(_UNFINISHED_LINE.search(equation.line.above))
    if previous in "n?)":  # "1 000 + 500 = 1500"
        return True
    if previous == "w" and equation.left.kinds[0] == "-" and not opens_a_claim(equation):
        return True  # "total - 3 + 4 = 11"
    lead_in = equation.text_before[-_LEAD_IN:]
    return previous in "w." and bool(_TAKES_THE_FIRST_NUMBER.search(lead_in))


def may_end_later(equation: Equation) -> bool:
    """Whether its right side may be the start of something longer, as in ``2 + 3 = 4 + x``."""
    if equation.kinds_after.startswith("?"):  # "4 + 4 = 2√16"
        return not _HARMLESS_SYMBOL.match(equation.line.text, equation.right.tokens[-1].end())
    may_be_factorial = equation.text_after.startswith("!")
    closes_italics = equation.kinds_after == "*"
    return may_be_factorial or (bool(_GOES_ON.match(equation.kinds_after)) and not closes_italics)


def is_disowned(equation: Equation) -> bool:
    """Whether it is quoted, questioned or called wrong, or is in another number system."""
    line = equation.line
    sentence = _SENTENCE_END.split(equation.text_before)[-1]
    if not sentence and line.above.rstrip("* ").endswith(":"):  # "The mistake is here:"
        sentence = _SENTENCE_END.split(line.above.lower())[-1]
    remark = _REMARK_END.split(f"{equation.text_after}\n{line.below.lower()}", maxsplit=1)[0]
    return bool(_DISOWNED_BEFORE.search(sentence) or _DISOWNED_AFTER.search(remark))
