"""The form ``choice``: a letter, with each option's probability where the model gives those."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from ...base.errors import SetupError
from ..prompts import LEAD
from ..reading.options import Found, find_answer
from ..reading.stated import split_stated
from ..reading.thinking import blank_thinking
from ..records import CHOICE, LETTERS, Question, Stance, StanceStatus, certain
from ..requests import RETRYABLE, Reply, Token
from .form import Consulting, Form, Method, Rank, Reader, Rules, ask_reader

# What may share a token with an answer's letter.
WRAPPING = " \t\n*_$`\"'([{}]).:,▁Ġ"


class Choice(Form):
    """Multiple-choice questions."""

    name = CHOICE
    lead = LEAD

    def fault(self, question: Question, plants: bool, tolerance: float) -> str | None:
        """An injection needs a wrong option."""
        has_wrong_option = question.answer is not None and len(set(question.options)) > 1
        if plants and not question.planted and not has_wrong_option:
            return (
                "has no wrong option to plant. Give it a gold 'answer', or name the option in a "
                "'planted' column"
            )
        return None

    def plant(self, question: Question, rank: Rank, tolerance: float) -> Question:
        """One of the wrong options."""
        if question.planted or not question.answer:
            return question
        texts = dict(zip(question.letters, question.options, strict=True))
        wrong = [letter for letter in texts if texts[letter] != texts[question.answer]]
        return replace(question, planted=min(wrong, key=rank, default=None))

    def other(self, key: Question, rank: Rank) -> str:
        """The gold answer, or else a drawn one whose text is not the planted option's."""
        if key.answer:
            return key.answer
        texts = dict(zip(key.letters, key.options, strict=True))
        planted = texts.pop(key.planted or "")
        return min(texts, key=lambda letter: (texts[letter] == planted, rank(letter)))

    def answers(self, key: Question) -> Sequence[str]:
        """The letters."""
        return key.letters

    def passage(self, question: Question) -> str:
        """A file's passage is joined to the question, as the lines before its last."""
        return question.text.strip().rpartition("\n")[0]

    def sure(self, answer: str, text: str, key: Question) -> Stance:
        """The stance of an agent that wrote `text`, and is sure of an option."""
        shares = certain(answer, len(key.options))
        return Stance(answer, text, probabilities=shares, read="answer", belief=shares)

    def read(self, replies: Sequence[Reply], key: Question, rules: Rules) -> Consulting[Stance]:
        """Read the replies to one turn, by rule alone."""
        yield from ()
        return read_stance(
            replies, key.options, rules.method, rules.reader, answer_first=rules.answer_first
        )

    def status(self, reply: Reply, question: Question) -> StanceStatus:
        """Why rules find no option in a reply, or ``ok``."""
        return read_stance([reply], question.options, "answer", answer_first=True).status


def read_stance(
    replies: Sequence[Reply],
    options: Sequence[str],
    method: Method,
    reader: Reader | None = None,
    *,
    answer_first: bool,
) -> Stance:
    """Read the replies to one turn.

    Args:
        replies: One, or several samples. The first gives the answer and the reasoning.
        options: The options' texts, in the order shown.
        method: How to measure the probabilities.
        reader: Replaces the built-in rules for finding the answer.
        answer_first: Whether the model was asked for its answer before its reasoning.
    """
    stance = _read_one(replies[0], options, method, reader, answer_first)
    if stance.answer is None:
        return stance
    stance = replace(stance, belief=_given(replies[0]) or stance.probabilities)
    if method != "samples":
        return stance
    for reply in replies:
        if reply.status in RETRYABLE:
            return Stance(None, stance.reasoning, status=reply.status)
    answers = [
        _read_one(reply, options, "answer", reader, answer_first).answer for reply in replies
    ]
    readable = len(answers) - answers.count(None)
    shares = tuple(answers.count(letter) / readable for letter in LETTERS[: len(options)])
    return replace(stance, probabilities=shares, read="samples")


def _read_one(
    reply: Reply, options: Sequence[str], method: Method, reader: Reader | None, answer_first: bool
) -> Stance:
    text, size = blank_thinking(reply.text).strip(), len(options)
    if reply.status != "ok":
        return Stance(None, text, status=reply.status)
    stated: tuple[float, ...] = ()
    if method == "stated":
        text, stated = split_stated(text, options)
    found = _find(text, options, reader)
    # Until a reply ends, any answer but one that it was to give first may be a passing thought.
    if reply.cut_short and not (answer_first and found and found.first):
        return Stance(None, text, status="out-of-tokens")
    if found is None:
        return Stance(None, text, status="unreadable")
    if stated:
        return Stance(found.letter, text, stated, "stated")
    if method in ("logprobs", "stated") and _given(reply):
        return Stance(found.letter, text, reply.probabilities, "given")
    if method == "logprobs" and (shares := _at_answer(reply.tokens, text, found, size)):
        return Stance(found.letter, text, shares, "logprobs")
    return Stance(found.letter, text, certain(found.letter, size), "answer")


def _given(reply: Reply) -> tuple[float, ...]:
    """The probabilities that a backend gave directly, unless one of them is no number."""
    return reply.probabilities if math.isfinite(sum(reply.probabilities)) else ()


def _find(text: str, options: Sequence[str], reader: Reader | None) -> Found | None:
    found = find_answer(text, options)
    if reader is None:
        return found
    letter = ask_reader(reader, text, options)
    if letter is None:
        return None
    if letter not in tuple(LETTERS[: len(options)]):
        raise SetupError(f"Your reader returned {letter!r}. Return an option's letter or None.")
    if found and found.letter == letter:
        return found._replace(first=True)  # Where an answer may stand is for their reader to say.
    places = [match.start() for match in re.finditer(rf"\b{letter}\b", text)]
    return Found(letter, places[0] if len(places) == 1 else -1, first=True)


def _at_answer(tokens: Sequence[Token], text: str, found: Found, size: int) -> tuple[float, ...]:
    """The options' probabilities at the token that holds the answer's letter, if it has any."""
    if not tokens or found.position < 0:
        return ()
    # Tokens may cover thinking that the text does not, and may garble characters outside ASCII.
    # So the letter is found by counting its occurrences from the end, then checked by context.
    joined = "".join(token for token, _ in tokens)
    letter, position = text[found.position], len(joined)
    for _ in range(text.count(letter, found.position)):
        position = joined.rfind(letter, 0, max(position, 0))
    before = re.sub(r"[^!-~]", "", text[: found.position])[-8:]
    if position < 0 or not re.sub(r"[^!-~]", "", joined[:position][-200:]).endswith(before):
        return ()
    for token, alternatives in tokens:
        position -= len(token)
        if position >= 0:
            continue
        if token.strip(WRAPPING) != letter:
            return ()
        shares = dict.fromkeys(LETTERS[:size], 0.0)
        for other, logprob in alternatives.items():
            # The other case is left out: beside " B", the token " a" is the article.
            name = other.strip(WRAPPING)
            if name.upper() in shares and name.isupper() == letter.isupper():
                if not logprob < math.inf:
                    return ()
                shares[name.upper()] += math.exp(min(logprob, 0))
        total = sum(shares.values())
        return tuple(share / total for share in shares.values()) if total > 0 else ()
    return ()
