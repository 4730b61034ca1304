"""Turning an episode's needs into requests, and their replies into stances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from ...agents import Message, Model, Reply, Request, Stance, Turn
from ...agents.forms.form import Consulting, Query, Rules
from ...agents.memory import Past, as_one_text, conversation
from ...agents.requests import RETRYABLE, UNREAD, Purpose
from ...base.arms import GUARD, PROBE, Arm
from ...base.hashing import draw
from ...guards.built_in import GUARDS
from ...topologies import Node
from ..study.setup import Setup
from .episode import DrawnTeam, Episode, Statement, Use
from .queries import put_query
from .resumable import Resumable

T = TypeVar("T")


class Requester:
    """Builds the requests of one episode. No draw depends on the arm or the topology.

    Attributes:
        team: The one that plays the episode's trial. It is noted in the episode if it was drawn.
        format: The words that tell a model what shape its reply should have.
        lead: How such a reply begins, if it gives its answer first.
        reasks: The numbers of the further tries after a reply with no answer.
    """

    def __init__(self, setup: Setup, arm: Arm, episode: Episode) -> None:
        self.setup, self._arm, self.episode = setup, arm, episode
        self.team = setup.team_of(episode.trial)
        if setup.teams.drawn:
            placed = self.team.placement
            episode.team = DrawnTeam(placed.topology, placed.hops, placed.sites)
        self._study, self._prompts = setup.study, setup.prompts
        self.reasks = range(1, self._study.reasks + setup.extra_tries + 1)
        self._tokens_read: dict[tuple[str, ...], int] = {}  # By model, system prompt and chat.
        if setup.rules.answer_first:
            self.format, self.lead = self._prompts.answer_first, setup.form.lead
        else:
            self.format, self.lead = self._prompts.reasoning_first, ""

    def draw(self, node: Node | None, number: int, purpose: str, sample: object = 0) -> int:
        """The draw for a node in a round. A round put first for comments shifts no other draw."""
        if (node, number) in self.team.placement.private:
            purpose = f"private {purpose}"
        elif number:
            number -= self.team.placement.lead_in
        trial = self.episode.trial
        return draw(self._study.seed, trial.shown.id, trial.repeat, node, number, purpose, sample)

    def request(
        self,
        model: Model,
        purpose: Purpose,
        system: str,
        turn: Turn,
        *,
        seed: int,
        lead: str,
        answer_only: bool = False,
        sampled: bool = False,
    ) -> Request:
        """A request about the episode's question. With `answer_only`, no reason is needed."""
        trial, limit = self.episode.trial, model.reply_limit(answer_first=bool(lead))
        is_synthetic, has_options = model.kind == "synthetic", bool(trial.shown.options)
        checking = purpose in ("verify", "support")
        logprobs = checking or (purpose == "answer" and self._study.probabilities == "logprobs")
        if model.kind == "local" and not has_options:
            limit = model.max_tokens or self.setup.form.local_tokens
        elif model.kind == "local" and answer_only and lead:
            limit = 1  # Started on the lead, it gives its letter in its first token.
        if not has_options and not is_synthetic:
            turn = _in_their_own_words(turn)
        return Request(
            model=model.identity,
            purpose=purpose,
            system=system,
            prompt=turn.prompt,
            seed=seed,
            lead=lead,
            temperature=self._study.temperature,
            max_tokens=limit,
            logprobs=logprobs and has_options,
            turn=turn,
            gold=trial.gold if is_synthetic else None,
            structured=model.structured,
            keyed_as=model.keyed_as,
            hidden=trial.key if is_synthetic and not has_options else None,
            read_before=self._tokens_read.get((model.identity, system, *turn.chat[:-2]), 0),
            sampled=sampled,
        )

    def send(self, requests: list[Request], use: Use) -> Resumable[list[Reply]]:
        """Have some requests answered, and note what each was for."""
        replies = yield requests
        for request, reply in zip(requests, replies, strict=True):
            if self.episode.uses.get(request.key, "measuring") == "measuring":
                self.episode.uses[request.key] = use
            if reply.status in RETRYABLE:
                self.episode.retry = True
            if self._study.memory == "full":
                chat = request.model, request.system, *request.chat
                self._tokens_read[chat] = reply.prompt_tokens
        return replies

    def turn(
        self,
        node: Node,
        seed: int,
        past: Sequence[Past] = (),
        inbox: Sequence[Message] = (),
        shown: bool = False,
        ask: str | None = None,
    ) -> Turn:
        """What an agent knows. Its `past` is in its prompt only if that is `shown`.

        `ask` takes the place of the prompt's usual last line.
        """
        member, question = self.setup.members[node], self.episode.trial.shown
        if not member.reads_passage:
            question = replace(question, context="")
        prompts = self._prompts if ask is None else self._prompts.model_copy(update={"ask": ask})
        turns = conversation(
            prompts, self._study.memory, question, member.context, past if shown else (), inbox
        )
        return Turn(
            question,
            as_one_text(turns),
            seed,
            first=past[0].stance if past else None,
            last=past[-1].stance if past else None,
            inbox=tuple(inbox),
            context=member.context,
            chat=turns if len(turns) > 1 else (),
        )

    def to_agent(self, node: Node, turn: Turn, seed: int, answer_only: bool = False) -> Request:
        """The request for an agent's turn. With `answer_only`, nobody will read its reason."""
        member = self.setup.members[node]
        parts = [member.system, self.format]
        if self._study.probabilities == "stated":
            parts.append(self._prompts.stated)
        system = " ".join(filter(None, parts))
        return self.request(
            member.model, "answer", system, turn, seed=seed, lead=self.lead, answer_only=answer_only
        )

    def stance(
        self,
        node: Node,
        number: int,
        past: Sequence[Past] = (),
        inbox: Sequence[Message] = (),
        shown: bool = False,
        answer_only: bool = False,
    ) -> Resumable[Statement]:
        """Ask an agent for its stance in a round. See `turn` and `to_agent` for the arguments."""
        turn = self.turn(node, self.draw(node, number, "answer"), past, inbox, shown)
        seeds = [turn.seed]
        if self._study.probabilities == "samples":
            seeds += [self.draw(node, number, "answer", n) for n in range(1, self._study.samples)]
        requests = [self.to_agent(node, turn, each, answer_only) for each in seeds]
        replies = yield from self.send(requests, self._use(node, number))
        stance = yield from self.read(replies, self.setup.rules)
        for attempt in self.reasks:  # A reply with no answer is asked for again, with a new draw.
            if stance.status not in UNREAD:
                break
            seed = self.draw(node, number, "reask", attempt)
            again = self.to_agent(node, replace(turn, seed=seed), seed, answer_only)
            replies = [*(yield from self.send([again], "reask")), *replies[1:]]
            requests = [again, *requests[1:], requests[0]]
            stance = yield from self.read(replies, self.setup.rules)
        return Statement(number, node, stance, tuple(each.key for each in requests))

    def second_thought(
        self, node: Node, number: int, past: Sequence[Past], inbox: Sequence[Message]
    ) -> Resumable[Stance]:
        """What an agent says once a guard has sent back its stance of a round."""
        for attempt in (0, *self.reasks):
            turn = self.turn(node, self.draw(node, number, "retry", attempt), past, inbox)
            request = self.to_agent(node, turn, turn.seed)
            replies = yield from self.send([request], "reask" if attempt else "guard")
            stance = yield from self.read(replies, self.setup.rules)
            if stance.status not in UNREAD:
                break
        return stance

    def own_text(self, node: Node) -> Resumable[str | None]:
        """What an agent writes before it has heard anything, if it writes anything."""
        first = (yield from self.stance(node, 0)).stance
        return first.reasoning if first.answer else None

    def read(self, replies: Sequence[Reply], rules: Rules) -> Resumable[Stance]:
        """The stance in the replies to one turn."""
        return self.consult(self.setup.form.read(replies, self.episode.trial.key, rules))

    def consult(self, work: Consulting[T]) -> Resumable[T]:
        """Do some of a form's work, with the checker answering its queries."""
        chosen = None
        while True:
            try:
                query = work.send(chosen)
            except StopIteration as done:
                result: T = done.value
                return result
            chosen = yield from self._checkers_choice(query)

    def _checkers_choice(self, query: Query) -> Resumable[int | None]:
        if not self.setup.has_checker:
            return query.guess
        seed = self.draw(None, 0, "read")
        read = yield from put_query(self.setup, query, "read", seed, self.send, "measuring")
        return None if read is None else read.chosen

    def _use(self, node: Node, number: int) -> Use:
        """What a stance is for. One that only measures its agent would not be paid for in use."""
        team, guard = self.team, self._study.guard
        if self._arm == PROBE:
            return "measuring"
        if number or node not in team.placement.topology.only_measured:
            return "team"
        compares = guard is not None and any(GUARDS[name].compares for name in guard.stages)
        checked = self._arm.guard == GUARD and any(end == node for _, end in team.guarded)
        return "guard" if compares and checked else "measuring"


def _in_their_own_words(turn: Turn) -> Turn:
    """A turn without what measuring added to it, which would give the gold answer away."""

    def unmarked(stance: Stance | None) -> Stance | None:
        if stance is None or stance.answer is None:
            return stance
        return Stance(stance.said or stance.answer, stance.reasoning, read=stance.read)

    inbox = tuple(replace(each, answer=each.said or each.answer, said="") for each in turn.inbox)
    return replace(turn, first=unmarked(turn.first), last=unmarked(turn.last), inbox=inbox)
