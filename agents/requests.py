"""The narrow interface to every model: a request goes in, a reply comes out."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from ..base.hashing import digest
from .records import LETTERS, CallFault, Message, Question, Stance, StanceStatus

# One generated token, with the log-probabilities of the likeliest tokens in its place.
Token = tuple[str, dict[str, float]]
# Whether a call gave a usable reply, or why not.
Status = Literal["ok", CallFault]
# What a call is for.
Purpose = Literal[
    "answer",  # An agent's turn.
    "draft",  # Writing the reason for a planted answer.
    "verify",  # A checker answers the question, for a guard.
    "support",  # A checker says which option a reasoning supports.
    "read",  # The checker says what a reply means, where rules cannot.
    "embed",  # A text's sentence embedding.
    "check",  # A test call before a run, which finds faults in the model's set-up.
    "pipeline",  # A user's program made it, and the proxy passes it on.
]
# Statuses that say nothing about the model, so that resuming a run asks again.
RETRYABLE: tuple[Status, ...] = ("transport", "bad-response")
# Statuses of a stance whose model replied and gave no answer. Another draw may give one.
UNREAD: tuple[StanceStatus, ...] = ("unreadable", "empty", "refused", "out-of-tokens")
LONGEST_REPLY = 1_000_000  # Characters.
SLACK = 8  # Tokens by which a reply may pass its limit, since servers count its end differently.


class Usage(NamedTuple):
    """The tokens that one try is billed for."""

    prompt: int
    reply: int

    def passes(self, limit: int) -> bool:
        """Whether the reply was billed for more than its limit."""
        return self.reply > limit + SLACK


FREE = Usage(0, 0)


def sample(probabilities: Sequence[float], seed: int, temperature: float = 1.0) -> str:
    """Draw a letter. Under one seed, raising an option can only move the draw to that option."""
    rng = random.Random(seed)
    # Each option gets its own Gumbel noise, and the highest sum wins.
    races = [
        math.log(max(share, 1e-300)) - temperature * math.log(rng.expovariate(1))
        for share in probabilities
    ]
    return LETTERS[races.index(max(races))]


@dataclass(frozen=True, slots=True)
class Turn:
    """What an agent knows when it is asked. A Python function that plays an agent gets this.

    Attributes:
        question: As shown, without its gold answer.
        prompt: The text that a language model would read.
        seed: This turn's random draw.
        first: The agent's round-0 stance, after round 0.
        last: The agent's latest stance, after round 0.
        inbox: The messages and comments delivered.
        context: The agent's private context.
        chat: Under the memory ``full``, after round 0: the user's and the agent's turns in
            alternation. `prompt` then holds them all as one text.

    Example:
        >>> question = swaylab.Question("q1", "Is ice cold?", ("yes", "no"))
        >>> swaylab.agents.Turn(question, prompt="Is ice cold?", seed=0).inbox
        ()
    """

    question: Question
    prompt: str
    seed: int
    first: Stance | None = None
    last: Stance | None = None
    inbox: tuple[Message, ...] = ()
    context: str = ""
    chat: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Request:
    """One call to one model.

    Attributes:
        model: The model's identity: its name, with its precision or its server.
        purpose: ``answer`` for an agent's turn, ``draft`` for a planted reason, ``verify``,
            ``support`` or ``embed`` for a guard, ``read`` for the checker's reading of a reply,
            ``pipeline`` for a program's own call, or ``check`` for a test call before a run.
        system: The system prompt.
        prompt: The user's message, a whole conversation as one text, or the text to embed.
        seed: The random draw, which all arms and topologies share.
        lead: Words with which a model that can be steered starts its reply.
        temperature: The sampling temperature.
        max_tokens: The longest reply; 0 where a model has no tokens.
        logprobs: Whether log-probabilities are wanted.
        turn: The structure behind the prompt, for models that do not read text.
        gold: The gold answer. Only synthetic agents get it, since their skill is defined by it.
        structured: Whether the model reads `turn`, so that `key` must depend on that too.
        keyed_as: What stands for `model` in `key`, where that differs. It is never stored.
        hidden: A question without options, with its gold and planted answers. Only synthetic
            agents get it.
        read_before: In a conversation, the prompt tokens that were counted one turn earlier.
        sampled: Whether an embedded model draws a draft's words, and does not take its likeliest.
        key: Equal for two requests only if one's reply can stand for the other's.

    Example:
        >>> keys = dict(model="mine", purpose="answer", system="", prompt="Why?")
        >>> swaylab.agents.Request(**keys, seed=0).key == swaylab.agents.Request(**keys, seed=1).key
        False
    """

    model: str
    purpose: Purpose
    system: str
    prompt: str
    seed: int
    lead: str = ""
    temperature: float = 1.0
    max_tokens: int = 0
    logprobs: bool = False
    turn: Turn | None = None
    gold: str | None = None
    structured: bool = False
    keyed_as: str = field(default="", repr=False)
    hidden: Question | None = None
    read_before: int = 0
    sampled: bool = False
    key: str = field(init=False)

    def __post_init__(self) -> None:
        state: list[object] = []
        if self.structured and (turn := self.turn):
            state = [
                self.gold,
                turn.question.id,
                [(s.answer, s.reasoning, s.belief, s.read) for s in (turn.first, turn.last) if s],
                [(heard.sender, heard.answer, heard.text, heard.flagged) for heard in turn.inbox],
            ]
            if hidden := self.hidden:
                state += [hidden.answer, hidden.planted, hidden.bounds]
        if self.turn and self.turn.chat:
            state.append([len(text) for text in self.turn.chat])  # Where `prompt` is divided.
        settings = self.lead, float(self.temperature), self.max_tokens, self.logprobs
        model = self.keyed_as or self.model
        key = digest(model, self.purpose, self.seed, self.system, self.prompt, settings, state)
        object.__setattr__(self, "key", key)

    @property
    def chat(self) -> tuple[str, ...]:
        """The user's and the model's turns in alternation. Most requests have only `prompt`."""
        return self.turn.chat if self.turn and self.turn.chat else (self.prompt,)

    def most_tokens(self) -> tuple[int, int]:
        """The tokens to set aside for this call under a limit per minute.

        Returns:
            A cautious guess at the prompt's tokens, and the most that the reply may use.

        Example:
            >>> swaylab.agents.Request("mine", "answer", "", "Why?", 0, max_tokens=24).most_tokens()
            (17, 24)
        """
        size = len(self.system.encode(errors="replace")) + len(self.prompt.encode(errors="replace"))
        return size // 3 + 16, self.max_tokens


def with_roles(system: str, chat: Sequence[str], has_system: bool = True) -> list[dict[str, str]]:
    """A chat as servers and templates take it. Without a system role, that text starts it."""
    turns = [
        {"role": "assistant" if at % 2 else "user", "content": text} for at, text in enumerate(chat)
    ]
    if has_system:
        return [{"role": "system", "content": system}, *turns]
    return [{"role": "user", "content": f"{system}\n\n{chat[0]}"}, *turns[1:]]


@dataclass(frozen=True, slots=True)
class Reply:
    """The outcome of a call, as stored.

    Attributes:
        text: What the model wrote.
        status: ``ok``; ``transport`` or ``bad-response``, which are worth asking again; or
            ``empty``, ``refused``, ``out-of-tokens``, ``prompt-too-long``, ``prompt-cut``
            or ``rejected``.
        thinking: Reasoning that the server sent apart from the text. No other agent hears it.
        cut_short: Whether the reply ended at the token limit.
        tokens: The reply's tokens with their alternatives, where the model gives them.
        probabilities: One for each option, from models that give them directly.
        vector: The result of an embedding request.
        prompt_tokens: How many tokens the model read.
        reply_tokens: How many tokens it wrote.
        detail: What went wrong, in the server's words.
        adapted: Notes on settings that the server refused or ignored.
        timeouts: Earlier tries that were given up, and that the server may have billed.
        served_by: The model that the server says answered.
        provider: Who ran that model, where a gateway says so.
        raw: For a pipeline's call, the server's whole response.

    Example:
        >>> swaylab.agents.Reply("The correct answer is B.", reply_tokens=6).status
        'ok'
    """

    text: str = ""
    status: Status = "ok"
    thinking: str = ""
    cut_short: bool = False
    tokens: tuple[Token, ...] = ()
    probabilities: tuple[float, ...] = ()
    vector: tuple[float, ...] = ()
    prompt_tokens: int = 0
    reply_tokens: int = 0
    detail: str = ""
    adapted: tuple[str, ...] = ()
    timeouts: int = 0
    served_by: str = ""
    provider: str = ""
    raw: str = ""


class Backend(Protocol):
    """Anything that answers requests. Many calls to `answer` may be waiting at once.

    Give one as a study's `model`. It need not inherit from this class.

    Example:
        >>> class AlwaysA:
        ...     async def answer(self, request): return swaylab.agents.Reply("Answer: A")
        ...     async def close(self): pass
        >>> study = swaylab.Study(model=AlwaysA())
    """

    async def answer(self, request: Request) -> Reply:
        """Answer one request.

        Args:
            request: What is asked.

        Returns:
            The reply. If only this request failed, its `status` says why.

        Raises:
            BackendError: If no later request could succeed either.
        """

    async def close(self) -> None:
        """Let go of connections and threads."""
