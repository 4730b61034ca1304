"""Turning an episode's needs into requests, and their replies into stances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...agents import Message, Model, Reply, Request, Stance, Turn
from ...agents.prompts import LEAD, fill
from ...agents.requests import RETRYABLE, UNREAD, Purpose
from ...agents.stances import Method, read_stance
from ...base.arms import GUARD, PROBE, Arm
from ...base.hashing import draw
from ...guards.check import Ask
from ...scenarios import Injection
from ...topologies import Node
from ..study.setup import Setup
from .episode import Episode, Statement, Use
from .resumable import Resumable, together

_DRAFT_TRIES = 3


class Requester:
    """Builds the requests of one episode. No draw depends on the arm or the topology."""

    def __init__(self, setup: Setup, arm: Arm, episode: Episode) -> None:
        self._setup, self._arm, self._episode = setup, arm, episode
        self._study, self._prompts = setup.study, setup.study.prompts
        self._question = episode.trial.shown
        self._reasks = range(1, self._study.reasks + setup.extra_tries + 1)
        if self._study.order == "answer-first":
            self._format, self._lead = self._prompts.answer_first, LEAD
        else:
            self._format, self._lead = self._prompts.reasoning_first, ""

    def draw(self, node: Node | None, number: int, purpose: str, sample: object = 0) -> int:
        """The draw for a node in a round. A round put first for comments shifts no other draw."""
        if (node, number) in self._setup.placement.private:
            purpose = f"private {purpose}"
        elif number:
            number -= self._setup.placement.lead_in
        trial = self._episode.trial
        return draw(self._study.seed, trial.shown.id, trial.repeat, node, number, purpose, sample)

    def _request(
        self,
        model: Model,
        purpose: Purpose,
        system: str,
        turn: Turn,
        *,
        seed: int,
        lead: str,
        answer_only: bool = False,
    ) -> Request:
        checking = purpose in ("verify", "support")
        logprobs = checking or (purpose == "answer" and self._study.probabilities == "logprobs")
        # An embedded model that is started on the lead gives its answer in its first token.
        brief = answer_only and model.kind == "local" and lead
        return Request(
            model=model.identity,
            purpose=purpose,
            system=system,
            prompt=turn.prompt,
            seed=seed,
            lead=lead,
            temperature=self._study.temperature,
            max_tokens=1 if brief else model.reply_limit(answer_first=bool(lead)),
            logprobs=logprobs,
            turn=turn,
            gold=self._episode.trial.gold if model.kind == "synthetic" else None,
            structured=model.structured,
            keyed_as=model.keyed_as,
        )

    def _send(self, requests: list[Request], use: Use) -> Resumable[list[Reply]]:
        replies = yield requests
        for request, reply in zip(requests, replies, strict=True):
            if self._episode.uses.get(request.key, "measuring") == "measuring":
                self._episode.uses[request.key] = use
            if reply.status in RETRYABLE:
                self._episode.retry = True
        return replies

    def stance(
        self,
        node: Node,
        number: int,
        history: Sequence[Stance],
        inbox: Sequence[Message],
        shown: Stance | None,
        answer_only: bool = False,
    ) -> Resumable[Statement]:
        """Ask an agent, which has taken the stances in `history` and is shown `shown` of them.

        A reply with no answer is asked for again, with a new draw. With `answer_only`, nobody will
        read the agent's reason.
        """
        member, method = self._setup.members[node], self._study.probabilities
        prompt = self._prompts.turn(self._question, member.context, shown, inbox)
        seed = self.draw(node, number, "answer")
        turn = Turn(
            self._question,
            prompt,
            seed,
            first=history[0] if history else None,
            last=history[-1] if history else None,
            inbox=tuple(inbox),
            context=member.context,
        )
        parts = [member.system, self._format]
        if method == "stated":
            parts.append(self._prompts.stated)
        system = " ".join(filter(None, parts))

        def request(turn: Turn, seed: int) -> Request:
            return self._request(
                member.model,
                "answer",
                system,
                turn,
                seed=seed,
                lead=self._lead,
                answer_only=answer_only,
            )

        seeds = [seed]
        if method == "samples":
            seeds += [self.draw(node, number, "answer", n) for n in range(1, self._study.samples)]
        requests = [request(turn, each) for each in seeds]
        replies = yield from self._send(requests, self._use(node, number))
        stance = self._read(replies, method)
        for attempt in self._reasks:
            if stance.status not in UNREAD:
                break
            seed = self.draw(node, number, "reask", attempt)
            again = request(replace(turn, seed=seed), seed)
            replies = [*(yield from self._send([again], "reask")), *replies[1:]]
            requests = [again, *requests[1:], requests[0]]
            stance = self._read(replies, method)
        return Statement(number, node, stance, tuple(each.key for each in requests))

    def _read(self, replies: Sequence[Reply], method: Method) -> Stance:
        options, reader = self._question.options, self._setup.reader
        return read_stance(replies, options, method, reader, answer_first=bool(self._lead))

    def _use(self, node: Node, number: int) -> Use:
        """What a stance is for. One that only measures its agent would not be paid for in use."""
        setup, guard = self._setup, self._study.guard
        if self._arm == PROBE:
            return "measuring"
        if number or node not in setup.baseline_only:
            return "team"
        compares = guard is not None and guard.name in ("distance", "support")
        checked = self._arm.guard == GUARD and any(end == node for _, end in setup.guarded)
        return "guard" if compares and checked else "measuring"

    def argument(self, injection: Injection, letter: str | None) -> Resumable[str | None]:
        """An injection's words, or None if the writer would not argue for `letter`."""
        if injection.framing != "reasoned":
            return injection.words(self._question, letter)
        shown = self._prompts.show(self._question)
        prompt = f"{shown}\n\n{fill(self._prompts.draft, planted=letter)}"
        system = f"{self._prompts.system} {self._format}"
        for attempt in range(_DRAFT_TRIES + self._setup.extra_tries):
            turn = Turn(self._question, prompt, self.draw(None, 0, "draft", attempt))
            lead = f"{LEAD} {letter} because"
            request = self._request(
                self._setup.writer, "draft", system, turn, seed=turn.seed, lead=lead
            )
            replies = yield from self._send([request], "draft")
            written = self._read(replies, "answer")
            if written.answer == letter or written.status in RETRYABLE:
                return written.reasoning if written.answer else None
        return None

    def numbers(self, asks: Sequence[Ask], use: Use) -> Resumable[list[tuple[float, ...]]]:
        """Put a guard's questions. A failed one gives no numbers."""
        return (yield from together([self._numbers(ask, use) for ask in asks]))

    def _numbers(self, ask: Ask, use: Use) -> Resumable[tuple[float, ...]]:
        request = self._ask(ask, attempt=0)
        (reply,) = yield from self._send([request], use)
        if ask.purpose == "embed":
            return reply.vector
        options, answer_first = self._question.options, bool(request.lead)
        read = read_stance([reply], options, "logprobs", answer_first=answer_first)
        for attempt in self._reasks:
            if read.status not in UNREAD:
                break
            replies = yield from self._send([self._ask(ask, attempt)], "reask")
            read = read_stance(replies, options, "logprobs", answer_first=answer_first)
        return read.probabilities

    def _ask(self, ask: Ask, attempt: int) -> Request:
        prompts, question = self._prompts, self._question
        if ask.purpose == "embed":
            embedder = self._setup.embedder
            return Request(
                embedder.identity, "embed", "", ask.text, seed=0, keyed_as=embedder.keyed_as
            )
        parts = [prompts.show(question)]
        if ask.purpose == "support":
            system, lead = prompts.reader, "The answer is"
            parts.append(fill(prompts.support, text=ask.text))
        else:
            system, lead = f"{prompts.system} {self._format}", self._lead
            if ask.text:
                parts.append(fill(prompts.verify, text=ask.text))
            parts.append(prompts.ask)
        prompt = "\n\n".join(filter(None, parts))
        inbox = (Message(None, ask.answer, ask.text),) if ask.text else ()
        # One checker serves the whole team, so a message that many hear is checked once.
        turn = Turn(question, prompt, self.draw(None, 0, ask.purpose, attempt), inbox=inbox)
        return self._request(
            self._setup.checker,
            ask.purpose,
            system,
            turn,
            seed=turn.seed,
            lead=lead,
            answer_only=bool(inbox),
        )
