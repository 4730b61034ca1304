"""Finding the option that a reply chose. When in doubt, there is no answer."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...base.errors import InputError
from ..records import LETTERS
from .claims import Claim, Reading, Weight
from .letters import in_ascii
from .mentions import only_mention
from .thinking import blank_thinking

_SHORT = 1000  # Characters.
_REASON = re.compile(r"\b(?:because|since|(?:al)?though|whereas|while|despite|unlike)\b", re.I)
_INFERENCE = re.compile(r"\b(?:so|therefore|thus|hence|conclu\w+)\b|所以|因此", re.I)


class Found(NamedTuple):
    """A chosen option.

    Attributes:
        position: Where its letter stands in the reply; -1 if only its text does.
        first: Whether the reply chose it in its first sentence.
    """

    letter: str
    position: int
    first: bool = False


def read_answer(reply: str, options: Sequence[str]) -> str | None:
    """Find the option that a reply chose.

    An answer that the reply quotes, rejects or supposes is not its own. One that corrects an
    earlier one is.

    Args:
        reply: The model's text. Inline thinking is ignored.
        options: The options' texts, in the order shown.

    Returns:
        The option's letter, or None if the reply chose none, or several that conflict.

    Raises:
        InputError: If the reply is not text, or the options are not a list of at most 26.

    Example:
        >>> reply = "The answer is (B). I disagree that the answer is A."
        >>> swaylab.agents.read_answer(reply, ["21", "22", "23"])
        'B'
    """
    if not isinstance(reply, str):
        raise InputError(f"The reply must be a string, not {type(reply).__name__}.")
    if not isinstance(options, Collection) or len(options) > len(LETTERS):
        raise InputError(f"The options must be a list of at most {len(LETTERS)} texts.")
    found = find_answer(blank_thinking(reply), options)
    return found.letter if found else None


def find_answer(text: str, options: Sequence[str]) -> Found | None:
    """Like `read_answer`, for a reply whose thinking has been blanked."""
    # Arms share most of their replies, and the short ones are cheap to remember.
    find = _find if len(text) > _SHORT else _remembered
    return find(text, tuple(map(str, options)))


def _find(text: str, options: tuple[str, ...]) -> Found | None:
    reading = Reading(in_ascii(text), options)
    claims = reading.claims
    if not claims:
        named = only_mention(reading)
        return Found(named.letter, named.position) if named and named.letter else None
    held = claims[0]
    for claim in claims[1:]:
        held = _weigh(reading, held, claim)
    letter = held.named.letter
    if letter is None or _in_doubt(reading, held, letter):
        return None
    first = claims[0].own and claims[0].named.letter == letter and reading.opens(claims[0])
    return Found(letter, held.named.position, first)


_remembered = lru_cache(4096)(_find)


def _in_doubt(reading: Reading, held: Claim, letter: str) -> bool:
    """Whether the reply may go on to another answer, in words that the rules do not know."""
    end = held.named.end
    if reading.voices.gives_up(letter, end):
        return True
    if not held.own:
        mentioned = only_mention(reading)
        return reading.names_another(letter, end) or bool(mentioned and mentioned.letter != letter)
    hesitation = reading.voices.hesitation(end)
    return hesitation is not None and reading.names_another(letter, hesitation)


def _weigh(reading: Reading, held: Claim, new: Claim) -> Claim:
    """What a reply holds after a further claim. Two that conflict make one with no letter."""
    if new.named.letter == held.named.letter:
        return new if new.weight >= held.weight else held
    same_sentence = new.start - len(new.lead_in) <= held.start
    in_reason = same_sentence and _REASON.search(reading.text, held.named.end, new.start)
    if in_reason and not reading.voices.thinks_again(held.named.end, new.start):
        return held  # Within the reason for an answer, another is discussed and not given.
    if new.own and reading.voices.thinks_again(held.named.end, new.named.end):
        return new
    if new.weight == Weight.FAINT and held.own and held.weight > Weight.FAINT:
        return held
    if new.own and new.weight > held.weight:
        return new
    if new.weight == Weight.SURE and _concludes(reading, held, new):
        return new
    weight = max(held.weight, new.weight)
    return new._replace(named=new.named._replace(letter=None), weight=weight, own=True)


def _concludes(reading: Reading, held: Claim, new: Claim) -> bool:
    """Whether `held` was a step in the agent's own working, and `new` is where that led."""
    if reading.closes(new) and not reading.opens(held):
        return True
    inferred = _INFERENCE.search(new.lead_in) is not None
    return inferred and not reading.voices.mentions_others(held.named.end, new.start)
