"""What an agent is shown of its own past."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .prompts import Prompts, heard_lines, own_line, paragraphs
from .records import Message, Question, Stance

Memory = Literal[
    "last",  # Its last answer.
    "reasoning",  # Its whole last reply.
    "first",  # Its first answer, and its last.
    "full",  # All that it has heard and said, as the turns of a chat.
]


class Past(NamedTuple):
    """One earlier turn of an agent's: what it heard, and the stance that it then took."""

    heard: Sequence[Message]
    stance: Stance


def conversation(
    prompts: Prompts,
    memory: Memory,
    question: Question,
    context: str,
    past: Sequence[Past],
    inbox: Sequence[Message],
) -> tuple[str, ...]:
    """The user's and the agent's turns in alternation, ending with the prompt to be answered.

    With no `past` to show, and under any memory but ``full``, that prompt is all there is.
    """
    if not past:
        return (prompts.turn(question, context, None, inbox),)
    if memory == "full":
        inboxes = [*(each.heard for each in past), inbox]
        turns = [prompts.turn(question, context, None, inboxes[0])]
        for earlier, heard in zip(past, inboxes[1:], strict=True):
            turns.append(earlier.stance.reasoning)
            turns.append(paragraphs(heard_lines(prompts, heard), prompts.ask))
        return tuple(turns)
    own = [own_line(prompts.reply if memory == "reasoning" else prompts.own, past[-1].stance)]
    if memory == "first":
        own.insert(0, own_line(prompts.first, past[0].stance))
    recalled = "\n".join(filter(None, [*own, heard_lines(prompts, inbox)]))
    return (paragraphs(context, prompts.show(question), recalled, prompts.ask),)


def as_one_text(turns: Sequence[str]) -> str:
    """A conversation as it is stored, and as it is given to a model that takes no turns."""
    if len(turns) == 1:
        return turns[0]
    return "\n\n".join(f"[{'you' if at % 2 else 'user'}]\n{text}" for at, text in enumerate(turns))
