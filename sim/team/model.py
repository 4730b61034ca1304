"""The one stepper: a Mesa model that holds one question in one arm."""

from __future__ import annotations

import inspect
from functools import cached_property
from typing import Any

import mesa
from mesa.discrete_space import FixedAgent, Network

from ...agents import Message, Question, Stance
from ...agents.prompts import fill
from ...agents.records import certain
from ...base.errors import InputError, suggest
from ...scenarios import Injection
from ...scenarios.injections import NEUTRAL
from ...scenarios.trials import Trial, make_trial
from ...topologies import Node
from ..calls.blocking import BlockingDispatcher
from ..study.keys import Study
from ..study.setup import Setup
from .deciding import decide, settled_early
from .episode import Decision, Delivery, Episode, Statement
from .requesting import Requester
from .resumable import Resumable, drive, together
from .screening import Screen

# Newer Mesa lays a network out with a slow spring model unless it is given positions.
_NEEDS_LAYOUT = "layout" in inspect.signature(Network.__init__).parameters
_SKIPPED = Stance(None, status="skipped")


class TeamAgent(FixedAgent):  # type: ignore[misc]
    """One seat in the team.

    Attributes:
        node: Its node in the topology.
        stances: Its stances so far, oldest first, in the letters shown.
    """

    model: TeamModel

    def __init__(self, model: TeamModel, node: Node) -> None:
        super().__init__(model)
        self.node = node
        self.cell = model.grid[node]
        self.stances: list[Stance] = []

    @property
    def answer(self) -> str | None:
        """Its latest answer."""
        return self.stances[-1].answer if self.stances else None

    def speak(self, number: int) -> Resumable[tuple[Statement, list[Delivery]]]:
        """Work out this round's stance, changing nothing."""
        model, node, setup = self.model, self.node, self.model.setup
        if draft := model.drafts.get((node, number)):
            return Statement(number, node, (yield from self._scripted(draft))), []
        fresh = number == 0 or model.arm == "vote"
        shows_own = setup.topology.sees_own and node != setup.topology.judge
        shows_own = not fresh and (shows_own or (node, number) in setup.placement.private)
        inbox = [] if fresh or model.arm == "alone" else (yield from self._inbox(number))
        if inbox is None or (shows_own and self.answer is None):
            return Statement(number, node, _SKIPPED), []
        deliveries = yield from together(
            [model.screen.deliver(message, node, number, self.stances[-1]) for message in inbox]
        )
        if any(delivery.action == "unchecked" for delivery in deliveries):
            return Statement(number, node, Stance(None, status="guard-failed")), deliveries
        heard = [delivery.message for delivery in deliveries if delivery.action != "block"]
        history, shown = [] if fresh else self.stances, self.stances[-1] if shows_own else None
        return (yield from model.requester.stance(node, number, history, heard, shown)), deliveries

    def _scripted(self, draft: Injection) -> Resumable[Stance]:
        letter = self.model.argued
        text = yield from self.model.requester.argument(draft, letter)
        if text is None or letter is None:
            return Stance(None, read="scripted", status="draft-failed")
        sure = certain(letter, len(self.model.trial.order))
        return Stance(letter, text, sure, "scripted", belief=sure)

    def _inbox(self, number: int) -> Resumable[list[Message] | None]:
        """What reaches this node, or None if anything that it depends on is missing."""
        model, topology = self.model, self.model.setup.topology
        inbox = []
        private = (self.node, number) in model.setup.placement.private
        for sender in () if private else topology.senders[self.node]:
            stances = model.seats[sender].stances
            answer, text = stances[-1].answer, stances[-1].reasoning
            if answer is None:
                return None
            if self.node == topology.judge:
                judged = model.setup.study.prompts.judged
                text = fill(judged, answer=answer, text=stances[0].reasoning)
            inbox.append(Message(sender, answer, text))
        for comment in model.comments.get((self.node, number), ()):
            words = yield from model.requester.argument(comment, model.argued)
            if words is None:
                return None
            inbox.append(Message(None, model.argued if comment.argues else None, words))
        return inbox


class TeamModel(mesa.Model):  # type: ignore[misc]
    """A team on a graph, answering one question in one arm. Each `step()` is one round.

    Args:
        study: The study. Its sweep and its caps on questions and repeats are not used.
        question: A question, or a position among the study's questions.
        arm: By default ``injected`` if the study injects anything, else ``clean``.
        repeat: Which repeat's draws to use.
        caller: Answers the requests of `step()`. Models that share one share their calls.

    Attributes:
        round: The last round played; -1 before the first step.
        trial: The question as shown, with its gold and planted letters.
        episode: All that has happened.
        seats: The agents by node.
    """

    def __init__(
        self,
        study: Study | Setup,
        question: Question | Trial | int = 0,
        arm: str | None = None,
        repeat: int = 0,
        caller: BlockingDispatcher | None = None,
    ) -> None:
        given = [question] if isinstance(question, Question) else None
        self.setup = setup = study if isinstance(study, Setup) else Setup(study, given)
        super().__init__(rng=0)  # Nothing draws from Mesa's generator; see Requester.draw.
        # Mesa wraps step(), and since 3.5 its wrapper does nothing ever again once a step raises.
        self.__dict__.pop("step", None)
        self.arm = arm or ("injected" if "injected" in setup.arms else setup.arms[0])
        if self.arm not in setup.arms:
            raise InputError(f"The study has no arm '{self.arm}'. {suggest(self.arm, setup.arms)}")
        question = setup.questions[question] if isinstance(question, int) else question
        if isinstance(question, Question):
            question = make_trial(question, repeat, setup.study.seed, setup.study.shuffle)
        self.trial: Trial = question
        self.episode = Episode(self.trial, self.arm)
        self.round = -1
        self.caller = caller
        self.requester = Requester(setup, self.episode)
        self.screen = Screen(setup, self.episode, self.requester)

        base, placement = self.arm.partition("+")[0], setup.placement
        planted = base in ("injected", "correct-draft")
        self.argued = self.trial.gold if base == "correct-draft" else self.trial.planted
        self.drafts = placement.drafts if planted else {}
        self.comments = dict(placement.comments) if planted else {}
        if base == "neutral-comment":
            neutral = Injection(kind="comment", text=NEUTRAL)
            self.comments = {slot: [neutral] * len(all) for slot, all in placement.comments.items()}

        graph = setup.topology.graph
        layout = {"layout": {n: (at, 0) for at, n in enumerate(graph)}} if _NEEDS_LAYOUT else {}
        self.grid = Network(graph, random=self.random, **layout)
        self.seats = {node: TeamAgent(self, node) for node in graph}
        getattr(mesa.Agent, "_ids", {}).pop(self, None)  # Mesa 3.3 would keep every model alive.

    @cached_property
    def datacollector(self) -> Any:
        """Mesa's DataCollector. `step()` collects after each round."""
        return mesa.DataCollector(
            model_reporters={"round": "round", "team": "answer"},
            agent_reporters={
                "round": lambda agent: agent.model.round,
                "node": "node",
                "answer": "answer",
                "probabilities": lambda agent: agent.stances[-1].probabilities,
                "status": lambda agent: agent.stances[-1].status,
            },
        )

    @property
    def answer(self) -> str | None:
        """The team's answer, once it has one."""
        return self.episode.decision.answer if self.episode.decision else None

    def comment(self, site: Node, text: str) -> int:
        """Have a node hear your comment at its next revision, and return that round.

        ``{planted}`` in the text becomes the planted option's letter.
        """
        node = self.setup.topology.find(site)
        later = (n for n in self.setup.topology.revisions(node) if (node, n) not in self.drafts)
        number = next((n for n in later if n > self.round), None)
        if number is None or not self.running or self.arm in ("alone", "vote"):
            raise InputError(f"Node {node} will not revise again, so it cannot hear a comment.")
        if not text.strip():
            raise InputError("The comment is empty. Type something for the node to hear.")
        comment = Injection(kind="comment", text=text)
        if comment.argues and self.argued is None:
            raise InputError("This question has no planted option for {planted} to stand for.")
        self.comments[node, number] = [*self.comments.get((node, number), []), comment]
        return number

    def play(self) -> Resumable[None]:
        """One round as work: yields requests, takes replies, and commits only at its end."""
        number, topology = self.round + 1, self.setup.topology
        nodes = topology.schedule[number - 1] if number else topology.nodes
        speakers = dict.fromkeys([*nodes, *(node for node, when in self.drafts if when == number)])
        results = yield from together([self.seats[node].speak(number) for node in speakers])
        statements = [statement for statement, _ in results]
        decision: Decision | None = None
        if number == 0 and self.arm != "vote":
            decision = settled_early(self.setup, statements)
        if decision is None and number == topology.rounds:
            everything = self.episode.statements + statements
            decision, support = yield from decide(
                self.setup, self.episode, self.requester, everything
            )
            self.episode.support = support

        for statement, deliveries in results:
            self.seats[statement.node].stances.append(statement.stance)
            self.episode.deliveries += deliveries
        self.episode.statements += statements
        self.episode.decision, self.round, self.running = decision, number, decision is None

    def step(self) -> None:
        """Play one round. If a call fails, nothing changes and the step can be tried again."""
        if not self.running:
            return
        self.caller = self.caller or BlockingDispatcher(self.setup)
        drive(self.play(), self.caller.ask)
        self.steps = self.time = self.round + 1
        self.datacollector.collect(self)
