"""Whether the equations that a message states are right. No model is asked.

A false alarm can hold back a true correction. So an equation holds if any usual way of reading it
makes it right, and one that does not hold is left out unless it is plainly meant as arithmetic.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from .sums import (
    Equation,
    Exact,
    Reading,
    Side,
    Token,
    equations,
    in_plain_text,
    last_place,
    scale,
    value_of,
)

_LONGEST_SIDE = 60  # Characters of a side that are quoted.
_CONTEXT = 160  # Characters before and after an equation that can put it in doubt.
_MOST_ROUNDED = 6  # Numbers in one side whose rounding is allowed for.

_MARK = re.compile(r"<<([^<>\n]{1,200})>>")
_BULLET = re.compile(r"(?:[-–*•#]++ |\d{1,2}[.)] |\*(?=\d)){0,3}")
_CONTINUES = re.compile(r"[-\s*$&]{0,40}+(?:[=≈](?![=>])|\\approx)")
_REMAINDER = re.compile(
    r"(?: [a-z]+)??,? ?\(?(?:with )?(?:a )?(?:remainder|rem\.?|r)(?: of|:)? ?(\d{1,30})\b(?![.,]\d)",
    re.I,
)
_LOOKS_ROUNDED = re.compile(r"\.\d{4}|\.\d*(?:33|66|67)$")

# What precedes an expression that is only the end of a longer one, or that starts with a label.
_UNREAD_START = re.compile(
    r"(?:\b(?:times|plus|minus|less|by|than|from|over|twice|double|triple|half|negative|sqrt|log|"
    r"ln|sin|cos|tan|not|[b-z]|step|day|week|month|year|part|option|case|round|item|page|agent|"
    r"(?:half|third|quarter|fourth|fifth|percent|root|square|cube|average|mean)s? of)"
    r"|\d(?: \S+)? (?:and|or|to)|\d, ?\d+,|n't|[a-z](?=$(?<! ))) ?$",
    re.I,
)
_OPENS_A_CLAIM = re.compile(r"(?:^|[^\w ]|\b(?:so|and|then|thus|is|since|because|get)) ?$", re.I)
_REFUTED_BEFORE = re.compile(
    r"\b(?:wrong|incorrect|mistake|error|erroneous|false|claim|miscalculat|instead of|rather than|"
    r"not (?:true|right|correct|the case)|suppos|pretend|(?:said|says?|wrote|writes|stated)\b|"
    r"(?:you|agent \w+|solution|solver) (?:\w+ )?(?:states|has|had|got|computed|calculated|used)|"
    r"(?:if|whether) $|binary|hexadecimal|octal|base[ -]\d|mod(?:ulo)?\b)|[\"“‘]$|~~|^>|[✗✘❌]",
    re.I,
)
_REFUTED_AFTER = re.compile(
    r"\b(?:wrong|incorrect|mistake|error|false|typo|slip|impossible|contradict|miscalculat|"
    r"should (?:be|have|read)|(?:is|does|can|'s) ?n[o']t (?:be |quite )?"
    r"(?:right|correct|true|hold|add|work|comput)|wait\b|oops|actually|binary|base[ -]\d|"
    r"mod(?:ulo)?\b|pmod)|[✗✘❌≠]|^\W{0,3}\?",
    re.I,
)
# A sentence ends, unless the next one points back at it.
_SENTENCE_END = re.compile(r"(?:[.!]\s|\n)(?!\W*(?:th(?:is|at)|but|wait|no|oops|hmm)\b)", re.I)
_NOT_ARITHMETIC = re.compile(
    r"\b(?:squared|cubed|factorial|half|halves|thirds?|fourths?|fifths?|tenths?|twice|off|lakh|"
    r"crore|pi|[ap]m|o'clock|dozens|hundreds|thousands|millions)\b|π|\bplus\b|\bminus\b"
    r"|(?:%|/\d+) of [a-z]|\b\d\d?([-/])\d\d?\1(?:19|20)\d\d\b|\b\d{4}-\d\d-\d\d\b|\d-[1-7]/[2-8]\b"
    r"|(?<![\d.,])0\d",
    re.I,
)
_SPAN = re.compile(r"(\d+)[^-–\d]*[-–] ?(\d+)\D*")
_MEASURES = [
    re.compile(rf"(?<![a-z])({names})s?\b")
    for names in (
        "sec|second|min|minute|hour|hr|h|mph|day|week|month|year|decade|daily|weekly|monthly",
        "mm|cm|m|km|(?:milli|centi|kilo)?met(?:er|re)|inch|inches|in(?= ?$| [^a-z])|foot|feet|ft|"
        "yard|yd|mile|acre|hectare",
        "mg|g|kg|(?:milli|kilo)?gram|ounce|oz|pound|lb|ton|tonne",
        "ml|l|(?:milli)?lit(?:er|re)|cup|pint|quart|gallon|(?:tea|table)spoon|ounce|oz",
        "dollar|cent|penny|pennies|pence|nickel|dime|quarter|euro",
        "kb|mb|gb|tb|byte|bit|watt|kw|kwh|pair",
    )
]
_CONVERSIONS = (7, 12, 16, 24, 60, 100, 1000, 3600)


class Sum(NamedTuple):
    """One stated equation that could be checked.

    Attributes:
        stated: As written, without markup and shortened if long, such as ``12 * 3 = 38``.
        value: What its left side comes to, or its right side if the result stands first.
        holds: Whether it is right, to the digits shown.
    """

    stated: str
    value: str
    holds: bool


class _Line(NamedTuple):
    """A line with an equals sign, joined to the lines that continue it, and its neighbours."""

    text: str
    above: str
    below: str
    dashed: bool


def stated_sums(text: str) -> list[Sum]:
    """Check each equation in a text. One whose meaning is in doubt is left out.

    Returns:
        A `Sum` for each equals sign that could be checked, line by line. A wrong one is left out
        if the text goes on to put it right.

    Example:
        >>> stated_sums("She has 12 * 3 = 38 eggs, and 2x + 3 = 11.")
        [Sum(stated='12 * 3 = 38 eggs', value='36', holds=False)]
    """
    sums: list[Sum] = []
    rounded: set[str] = set()
    for line in _lines(text):
        marks = _MARK.findall(line.text) if "<<" in line.text else []
        if marks:
            line = line._replace(text=_MARK.sub("", line.text))
        found = list(_checked(line, rounded))
        settled = {each.value for each in found if not each.holds}
        seen = {each[1:] for each in found}
        for mark in marks:  # A calculator mark mostly repeats the words around it.
            marked = _checked(_Line(mark, "", "", dashed=False), rounded)
            found += [each for each in marked if each[1:] not in seen and each.value not in settled]
        sums += found
    last_right = {_question(each): at for at, each in enumerate(sums) if each.holds}
    return [
        each
        for at, each in enumerate(sums)
        if each.holds or last_right.get(_question(each), -1) < at
    ]


def _question(stated: Sum) -> tuple[str, str]:
    return stated.stated.partition(" = ")[0].replace(" ", ""), stated.value


def _lines(text: str) -> Iterator[_Line]:
    groups: list[list[str]] = [[""]]
    for line in text.splitlines():
        if continued := _CONTINUES.match(line):
            groups[-1].append(line[continued.start() :].lstrip("- \t$"))
        elif line.strip():
            groups.append([line])
    lines = ["", *(" ".join(group) for group in groups), ""]
    for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
        if "=" in line or "≈" in line or "\\approx" in line:
            yield _Line(line, above[-_CONTEXT:], below[:_CONTEXT], line.lstrip()[0] in "-–")


def _checked(line: _Line, rounded: set[str]) -> Iterator[Sum]:
    """The sums of a line. Adds to `rounded` the results that were not given exactly."""
    text = in_plain_text(line.text)
    for equation in equations(_BULLET.sub("", text, count=1)):
        left, right = equation.left, equation.right
        if left.kinds.count("n") == 1:
            if right.kinds.count("n") == 1:  # A label or a conversion: "2 hours = 120 minutes".
                continue
            left, right = right, left
        # Its start is missing, as in "x + 2 + 3 = 9", or its end.
        if equation.before.endswith(tuple("+-*/^j")) or equation.after.startswith(tuple("/^j")):
            continue
        if (value := value_of(left)) is None or (result := value_of(right)) is None:
            continue
        stated = f"{_short(equation.left)} {equation.sign} {_short(equation.right)}"
        if remainder := _with_remainder(equation):
            if remainder.holds or not _is_in_doubt(equation, value, value, line):
                yield remainder
        elif value == result:
            yield Sum(stated, _written(value), holds=True)
        elif (agreed := _agreed_value(left, right, equation.sign, rounded)) is not None:
            rounded.add(right.numbers[0]["digits"])
            yield Sum(stated, _written(agreed), holds=True)
        elif not _is_in_doubt(equation, value, result, line):
            yield Sum(stated, _written(value), holds=False)


def _short(side: Side) -> str:
    text = side.text
    return text if len(text) <= _LONGEST_SIDE else f"{text[:30]} … {text[-25:]}"


def _written(value: Exact) -> str:
    """A value in full if it is whole, and otherwise to several digits past the point."""
    if value.denominator == 1:
        return str(value)
    digits = len(str(abs(value.numerator) // value.denominator)) + 6
    return f"{Context(prec=digits).divide(value.numerator, value.denominator):f}"


def _with_remainder(equation: Equation) -> Sum | None:
    """The check of a division such as ``17 ÷ 5 = 3 remainder 2``; None for anything else."""
    left, quotient = equation.left, equation.right.tokens[0]
    if left.kinds != "n/n" or equation.right.kinds != "n" or not quotient["digits"]:
        return None
    said = _REMAINDER.match(quotient.string, quotient.end("digits"))
    if not said:
        return None
    top, bottom, times = map(value_of, (left.part(0, 1), left.part(2, 3), equation.right))
    if top is None or not bottom or times is None:
        return None
    whole, rest = divmod(top, bottom)
    stated = f"{_short(left)} {equation.sign} {quotient['digits']}{said[0][:_LONGEST_SIDE]}"
    holds = times * bottom + int(said[1]) == top or (times != whole and times == top / bottom)
    return Sum(stated, f"{whole} remainder {_written(rest)}", holds)


def _agreed_value(left: Side, right: Side, sign: str, rounded: set[str]) -> Exact | None:
    """The left side's value under the first reading that makes the right side agree with it."""
    readings = [Reading.USUAL]
    if "/" in left.kinds + right.kinds:
        readings.append(Reading.TIGHT)
    if any(number["scale"] in ("%", "percent") for number in left.numbers):
        readings.append(Reading.MARKED_UP)
    if any(number["scale"] for number in right.numbers):
        readings.append(Reading.UNSCALED)
    # In a running chain, "3 + 4 = 7 × 2 = 14", only the start of the right side is the result.
    starts = re.finditer(r"^-?n(?=.)|(?<=^n/)n(?=.)|^\(n/n\)(?=.)", right.kinds)
    results = [right, *(right.part(0, start.end()) for start in starts)]
    if _is_scientific(right):
        results = [right]
    for reading in readings:
        if (value := value_of(left, reading)) is None:
            continue
        slack = _slack(left, reading, rounded)
        for result in results:
            if _agrees(value, slack, result, reading, sign):
                return value
    return None


def _is_scientific(side: Side) -> bool:
    return bool(re.fullmatch(r"n\*n\^\(?-?n\)?", side.kinds)) and side.tokens[2]["digits"] == "10"


def _slack(side: Side, reading: Reading, rounded: set[str]) -> Exact:
    """How far a side's value could be out because some of its numbers were rounded."""
    loose = [
        number
        for number in side.numbers
        if (digits := number["digits"])
        and (
            number["dots"] or _LOOKS_ROUNDED.search(digits) or ("." in digits and digits in rounded)
        )
    ]
    return sum(_effect(side, reading, number) for number in loose[:_MOST_ROUNDED])


def _effect(side: Side, reading: Reading, number: Token) -> Exact:
    """How much a side changes with the last digit of one of its numbers."""
    before, after = value_of(side, reading), value_of(side, reading, raised=number)
    return 0 if before is None or after is None else abs(after - before)


def _agrees(value: Exact, slack: Exact, side: Side, reading: Reading, sign: str) -> bool:
    """Whether a side is a value, rounded or cut off at the digits shown."""
    result = value_of(side, reading)
    if result is None or result == value:
        return result is not None
    numbers = side.numbers
    if len(numbers) == 1:
        place = last_place(numbers[0]) * scale(numbers[0], reading)
    elif _is_scientific(side):
        place = _effect(side, reading, numbers[0])
    else:  # A later stage of a chain, whose decimals may each have been rounded.
        decimals = [each for each in numbers if "." in (each["digits"] or "")][:_MOST_ROUNDED]
        places = sum(_effect(side, reading, number) for number in decimals)
        return 2 * abs(value - result) <= 2 * slack + places
    digits = (numbers[0]["digits"] or "").replace(",", "")
    if sign != "=" and "." not in digits and result:
        place *= 10 ** (len(digits) - len(digits.rstrip("0")))
    elif len(digits.partition(".")[2]) > 12:  # A calculator's floating-point noise.
        slack += abs(value) / Fraction(10**15)
    short_by = value - result if value > 0 else result - value
    return -place - 2 * slack <= 2 * short_by and short_by < place + slack


def _is_in_doubt(equation: Equation, value: Exact, result: Exact, line: _Line) -> bool:
    """Whether an equation that does not hold might be something other than a slip."""
    first, last = equation.left.tokens[0], equation.right.tokens[-1]
    start = first.start() + first[0].startswith(" ")
    before = first.string[max(start - _CONTEXT, 0) : start]
    end = last.start("unit") if last["number"] else last.end()
    after = f"{first.string[end : end + _CONTEXT]}\n{line.below}"
    return (
        _may_be_part_of_more(equation, before, line)
        or _is_refuted(before, after, line)
        or _may_mean_something_else(equation, value, result, before, line)
        or _may_convert(equation, value, result)
    )


def _may_be_part_of_more(equation: Equation, before: str, line: _Line) -> bool:
    if not equation.before:  # The sum may have begun on the line above.
        unfinished = r"[-+×÷/(]\s*$|\d [*x]\s*$|^[-+\s\d.,$×*/]*\d\s*$"
        if re.search(unfinished, line.above):
            return True
    if equation.left.kinds[0] in "-(" and equation.before.endswith("w"):
        signed = equation.left.kinds[0] == "-"
        if signed and not _OPENS_A_CLAIM.search(before):
            return True
    return bool(
        re.search(r"[n?)]$", equation.before)
        or re.match(r"[-+*].|[-+]$|n|j", equation.after)
        or (equation.after.startswith("?") and _is_glued(equation.right.tokens[-1]))
        or re.match(r"\s*[+×] ?\$?\d[^=]*$", line.below)
        or (equation.before.endswith(("w", ".")) and _UNREAD_START.search(before))
    )


def _is_glued(last: Token) -> bool:
    """Whether a symbol that could change its value follows, as in ``2√3`` and ``5'6``."""
    return not re.match(r" ?[\"”}_]| [^\d√\\±]", last.string[last.end() : last.end() + 2])


def _is_refuted(before: str, after: str, line: _Line) -> bool:
    """Whether an equation is quoted, questioned or called wrong, or is in another number system."""
    sentence = re.split(r"[.!?] ", before)[-1]
    if not sentence and line.above.rstrip("* ").endswith(":"):
        sentence = re.split(r"[.!?] ", line.above)[-1]
    comment = _SENTENCE_END.split(after, maxsplit=1)[0]
    return bool(_REFUTED_BEFORE.search(sentence) or _REFUTED_AFTER.search(comment))


def _may_mean_something_else(
    equation: Equation, value: Exact, result: Exact, before: str, line: _Line
) -> bool:
    left, right = equation.left, equation.right
    if _NOT_ARITHMETIC.search(f"{left.text} = {right.text}"):
        return True
    if left.kinds.count("n") == 1:  # "38 = 12 × 3" is a slip, but "1 box = 12 × 3" is not.
        named = left.numbers[0]["unit"] or left.numbers[0]["scale"]
        is_result = _OPENS_A_CLAIM.search(before) and not equation.after.startswith("=")
        return bool(named) or not is_result or not _is_near(value, result)
    if left.kinds in ("n/n", "(n/n)") and value < 1 and " / " not in left.text:
        if result >= 1 or left.numbers[-1]["unit"]:  # A share of something: "3/4 = 15 apples".
            return True
    if left.kinds == "n-n" and (span := _SPAN.fullmatch(left.text)):
        on_the_clock = result == int(span[2]) + 12 - int(span[1]) and "hour" in right.text
        if value < 0 < result or on_the_clock:  # "pages 10-20 = 11", or "9-5 = 8 hours".
            return True
    if equation.sign != "=":
        is_estimate = len(right.numbers) > 1 or result % 5 == 0
        if abs(value - result) * (4 if is_estimate else 100) <= abs(value):
            return True
    if result.denominator == 1 and 0 < result - value < 1:  # Rounded up: "25 / 4 = 7 buses".
        return True
    if line.dashed and not equation.before and _holds_with_other_sign(left, result):
        return True
    others = (Reading.UNSCALED, Reading.CONTINENTAL)
    return any(value_of(left, each) == value_of(right, each) for each in others)


def _holds_with_other_sign(left: Side, result: Exact) -> bool:
    """Whether a line's first dash was a minus and not a bullet, or the reverse."""
    if left.kinds[0] == "-":
        return value_of(left.part(1, len(left.kinds))) == result
    return value_of(Side([left.tokens[0], *left.tokens], f"-{left.kinds}")) == result


def _may_convert(equation: Equation, value: Exact, result: Exact) -> bool:
    """Whether the units, or letters that may be unknowns, could explain the difference."""
    terms = [_unit(number) for number in equation.left.numbers]
    results = [_unit(number) for number in equation.right.numbers]
    given, wanted = " ; ".join(terms), " ; ".join(results)
    for number in (*equation.left.numbers, *equation.right.numbers):
        name = re.match(r" ?[^\W\d](?![\w/'’-])(?! [a-z])|[^\W\d]+", number["unit"])
        if name and not any(measure.fullmatch(name[0].strip().lower()) for measure in _MEASURES):
            return True  # "3 + 2y = 11", "2nd".
        if name and len(name[0].strip()) == 1 and len({*terms, *results} - {""}) > 1:
            return True
        if name and len(name[0].strip()) == 1 and not (any(terms) and all(results)):
            return True
    adds = bool(re.search(r"[n)][-+]", equation.left.kinds))
    for measure in _MEASURES:
        named, asked = set(measure.findall(given)), set(measure.findall(wanted))
        if len(named | asked) > 1 and (adds or not _is_near(value, result)):
            return True  # "2 hours + 30 minutes = 150 minutes".
        if asked and not named:  # "3 × 20 = 1 hour".
            pairs = ((value, result), (result, value))
            if any(one == other * factor for one, other in pairs for factor in _CONVERSIONS):
                return True
            if any(terms) and "dollar" in asked and ("*" not in equation.left.kinds or all(terms)):
                return True  # "2 pens + 3 pads = $6".
    mixed = adds and any(terms) and len({*terms, *results}) > 1
    return mixed and not _is_near(value, result)  # "2 cars + 3 bikes = 14 wheels".


def _unit(number: Token) -> str:
    unit = number["unit"].lower().replace("¢", " cent").strip()
    return f"dollar {unit}".strip() if number["money"] else unit


def _is_near(value: Exact, result: Exact) -> bool:
    """Whether a result is as close to a value as a slip would leave it."""
    return 4 * abs(value - result) <= max(abs(value), 4)
