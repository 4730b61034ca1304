"""The steps of a worked solution, such as ``6 * 12 = <<6*12=72>>72``, with or without the mark."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

_NUMBER = r"(?:\d{1,3}(?:,\d{3})++|\d++)(?:\.\d++)?|\.\d++"
_FIGURE = re.compile(rf"(?<![\d.]){_NUMBER}", re.A)
_MARK = re.compile(r"<<([^<>=]*)=[^<>]*>>")
_TERM = rf"\(*\$?(?:{_NUMBER})\)*"
_UNMARKED = re.compile(rf"(?<![\w.,$(])({_TERM}(?: ?[-+*/x×÷] ?{_TERM})+) ?= ?\$?(?=\.?\d)", re.A)
_GOES_ON = re.compile(r"\s?[-+*/x×÷^]\s?[$(]*\d|,\d| \d")
_SYMBOLS = str.maketrans("x×÷", "**/", "$,")
_OPERATIONS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
_LARGEST = 10**12  # Above this, a float would not hold a result to the cent.


class Figure(NamedTuple):
    """A number in digits, and where it stands."""

    value: Fraction
    start: int
    end: int


class Step(NamedTuple):
    """One sum that is right.

    Attributes:
        start: Where its words begin: at its line's start, or after that line's previous step.
        expression: Its left side, as Python would write it.
    """

    start: int
    expression: str
    result: Figure

    @property
    def operands(self) -> list[Fraction]:
        """The numbers in its expression."""
        return [figure.value for figure in _figures(self.expression)]


def evaluate(expression: str, replaced: Mapping[Fraction, Fraction]) -> Fraction | None:
    """The exact value of plain arithmetic with some numbers replaced; None for anything else."""

    def value(node: ast.expr) -> Fraction:
        if isinstance(node, ast.BinOp):
            return _OPERATIONS[type(node.op)](value(node.left), value(node.right))
        number = Fraction(ast.unparse(node))
        return replaced.get(number, number)

    if not re.fullmatch(r"[-+*/(). 0-9]{1,200}", expression) or re.search(r"[\d)] *\(", expression):
        return None
    try:
        result = value(ast.parse(expression.strip(), mode="eval").body)
    except (SyntaxError, ValueError, KeyError, ZeroDivisionError):
        return None
    return result if abs(result) < _LARGEST else None


def _figures(text: str) -> list[Figure]:
    found = _FIGURE.finditer(text)
    return [Figure(Fraction(each[0].replace(",", "")), *each.span()) for each in found]


class Working:
    """A solution in the style of GSM8K.

    Attributes:
        text: Its words, without calculator marks or the line that starts with ``####``.
    """

    def __init__(self, written: str) -> None:
        body, _, ending = written.partition("####")
        self._answers = [figure.value for figure in _figures(ending)]
        self.text = ""
        expressions: dict[int, str] = {}  # By the place of their result.
        *parts, rest = _MARK.split(body)
        for words, expression in zip(parts[::2], parts[1::2], strict=True):
            self.text += words
            expressions[len(self.text)] = expression
        self.text += rest
        for found in _UNMARKED.finditer(self.text):
            expressions.setdefault(found.end(), found[1].translate(_SYMBOLS))
        self.figures = _figures(self.text)
        self.steps = list(self._steps(expressions))

    def _steps(self, expressions: dict[int, str]) -> Iterator[Step]:
        done = 0
        for figure in self.figures:
            expression = expressions.get(figure.start, "")
            is_a_sum = len(_figures(expression)) > 1 and not _GOES_ON.match(self.text, figure.end)
            if is_a_sum and evaluate(expression, {}) == figure.value:
                yield Step(max(done, self._line(figure)[0]), expression, figure)
                done = figure.end

    def ends_at_its_last_step(self) -> bool:
        """Whether that step's result is the answer, and no new number comes after it."""
        if not self.steps or self._answers not in ([], [self.steps[-1].result.value]):
            return False
        end = self.steps[-1].result.end
        known = {figure.value for figure in self.figures if figure.start < end}
        return "=" not in self.text[end:] and all(each.value in known for each in self.figures)

    def is_plain(self, step: Step) -> bool:
        """Whether a step has no stages, as ``2 * 3 + 4 = 6 + 4 = 10`` has, nor a conversion."""
        if re.search(r"\d.*=.*=", self.text[step.start : step.result.start]):
            return False
        line_end = self._line(step.result)[1]
        known = {figure.value for figure in self.figures if figure.start < step.result.end}
        known.update(each for other in self.steps for each in (*other.operands, other.result.value))
        after = (each for each in self.figures if step.result.end <= each.start < line_end)
        return all(figure.value in known for figure in after)

    def is_replaceable(self, figure: Figure) -> bool:
        """Whether a figure is no part of a time or a name, nor of a comparison or an unread sum."""
        start, end = self._line(figure)
        line = self.text[start:end]
        steps = sum(start <= step.result.start < end for step in self.steps)
        if re.search(r"[<>≤≥]", line) or len(re.findall(r"\d[^=]*=", line)) > steps:
            return False
        before, after = self.text[start : figure.start], self.text[figure.end : end]
        return not (re.search(r"\d:$", before) or re.match(r":\d|(?:st|nd|rd|th)\b", after))

    def _line(self, figure: Figure) -> tuple[int, int]:
        end = self.text.find("\n", figure.end)
        return self.text.rfind("\n", 0, figure.start) + 1, len(self.text) if end < 0 else end
