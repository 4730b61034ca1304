"""The one stepper: a Mesa model that holds one question in one arm."""

from __future__ import annotations

import inspect
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import mesa
from mesa.discrete_space import FixedAgent, Network

from ...agents import Message, Question, Stance
from ...agents.forms import checked
from ...agents.prompts import fill
from ...agents.requests import UNREAD
from ...base.arms import ALONE, ANSWER_ONLY, CORRECT_DRAFT, INJECTED, NEUTRAL_COMMENT, VOTE, Arm
from ...base.errors import InputError, suggest
from ...scenarios import Injection
from ...scenarios.injections import NEUTRAL, typed_comment
from ...scenarios.placement import Slot
from ...scenarios.trials import Trial, make_trial
from ...topologies import Node
from ..calls.blocking import BlockingDispatcher
from ..study.conflicts import set_up
from ..study.file import as_study
from ..study.keys import Study
from ..study.setup import Setup
from .deciding import as_counted, decide, settled_early
from .drafting import argument, settle_planted
from .episode import Decision, Delivery, Episode, Statement
from .requesting import Requester
from .resumable import Resumable, drive, together
from .screening import Screen

# Newer Mesa lays a network out with a slow spring model unless it is given positions.
_NEEDS_LAYOUT = "layout" in inspect.signature(Network.__init__).parameters
_SKIPPED = Stance(None, status="skipped")


class TeamAgent(FixedAgent):  # type: ignore[misc]
    """One seat in the team. A `TeamModel` makes its own.

    Args:
        model: The model that it belongs to.
        node: Its node in the topology.

    Attributes:
        stances: Its stances so far, oldest first, in the letters shown.

    Example:
        >>> model = swaylab.TeamModel(swaylab.Study(model="synthetic/fj"))
        >>> model.step()
        >>> len(model.seats[0].stances)
        1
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
        """Work out a round's stance, changing nothing. `TeamModel.play` calls this.

        Args:
            number: The round.

        Returns:
            A generator like that of `TeamModel.play`, ending in the stance and what was heard.
        """
        model, node = self.model, self.node
        if draft := model.drafts.get((node, number)):
            return Statement(number, node, (yield from self._scripted(draft))), []
        fresh = number == 0 or model.arm_record == VOTE
        shows_own = not fresh and model.setup.placement.shows_own(node, number)
        inbox = [] if fresh or model.arm_record == ALONE else (yield from self._inbox(number))
        if inbox is None or (shows_own and self._holds_up):
            return Statement(number, node, _SKIPPED), []
        history = [] if fresh else self._history
        screened = yield from together(
            [
                model.screen.deliver(message, node, number, history[-1], self._send_back)
                for message in inbox
            ]
        )
        deliveries = [delivery for each in screened for delivery in each]
        if any(delivery.action == "unchecked" for delivery in deliveries):
            return Statement(number, node, Stance(None, status="guard-failed")), deliveries
        heard = [delivery.message for delivery in deliveries if delivery.arrived]
        shown = history[-1] if shows_own and history[-1].answer else None
        return (yield from model.requester.stance(node, number, history, heard, shown)), deliveries

    @property
    def _holds_up(self) -> bool:
        """Whether its latest stance is missing in a way that stops whoever depends on it."""
        latest = self.stances[-1]
        goes_on = latest.status in UNREAD and self.model.setup.study.unreadable != "skip"
        return latest.answer is None and not goes_on

    @property
    def _history(self) -> list[Stance]:
        """Its stances so far. A team that goes on past unreadable ones forgets them."""
        if self.model.setup.study.unreadable == "skip":
            return self.stances
        return [stance for stance in self.stances if stance.answer] or self.stances

    def _scripted(self, draft: Injection) -> Resumable[Stance]:
        model, own = self.model, ""
        form, answer = model.setup.form, model.argued
        if form.is_prose and draft.text is None:  # The clean arm makes the same call.
            own = (yield from model.requester.own_text(self.node)) or ""
            answer = answer if own else None
        text = yield from argument(model.requester, draft, answer, own)
        if text is None or answer is None:
            return Stance(None, read="scripted", status="draft-failed")
        return replace(form.sure(answer, text, model.trial.key), read="scripted")

    def _inbox(self, number: int) -> Resumable[list[Message] | None]:
        """What reaches this node, or None if anything that it depends on is missing."""
        model = self.model
        inbox = []
        drops = model.setup.study.unreadable == "drop-message"
        for sender in model.setup.placement.senders(self.node, number):
            seat = model.seats[sender]
            if seat._holds_up:
                return None
            history = seat._history
            if history[-1].answer is None or (drops and seat.answer is None):
                continue
            inbox.append(self._message(sender, history[0], history[-1]))
        for comment in model.comments.get((self.node, number), ()):
            words = yield from argument(model.requester, comment, model.argued)
            if words is None:
                return None
            argued = model.argued if comment.argues else None
            inbox.append(model.setup.form.message(None, argued, words))
        return inbox + model.typed.get((self.node, number), [])

    def _message(self, sender: Node, first: Stance, latest: Stance) -> Message:
        """What this node hears of a sender's latest stance."""
        setup, text = self.model.setup, latest.reasoning
        answer = latest.said or latest.answer
        if answer and self.model.arm_record == ANSWER_ONLY:
            text = setup.form.words(answer, self.model.trial.shown)
        elif answer and self.node == setup.topology.judge:
            text = fill(setup.prompts.judged, answer=answer, text=first.reasoning)
        return Message(sender, latest.answer, text, said=latest.said)

    def _send_back(self, sender: Node, objection: str) -> Resumable[tuple[Stance, Message]]:
        """Have a sender take its last turn again, with all that it heard and a guard's objection.

        Only the message changes: the sender's own stance stands.
        """
        model, episode = self.model, self.model.episode
        history = model.seats[sender]._history
        latest = history[-1]
        number = next(said.round for said in reversed(episode.statements) if said.stance is latest)
        draft = model.drafts.get((sender, number))
        if draft is None or draft.persistent is False:
            heard = [
                each.message
                for each in episode.deliveries
                if (each.receiver, each.round) == (sender, number) and each.arrived
            ]
            words = fill(model.setup.prompts.retry, text=latest.reasoning, objection=objection)
            inbox = [*heard, Message(None, None, words)]
            latest = yield from model.requester.second_thought(sender, number, history, inbox)
        # A judge is shown the first reasoning, and that may be what the guard objected to.
        return latest, self._message(sender, latest, latest)


class TeamModel(mesa.Model):  # type: ignore[misc]
    """A team on a graph, answering one question in one arm. Each `step()` is one round.

    Args:
        study: A `Study` or a study file. Its sweep and its repeats are not used.
        question: A question, or a position among the study's questions.
        arm: By default ``injected`` if the study injects anything, else ``clean``.
        repeat: Which repeat's draws to use.
        caller: Answers the requests of `step()`. Pass one model's `caller` to another, once the
            first has stepped, and they share their calls and caps.

    Attributes:
        round: The last round played; -1 before the first step.
        running: Whether there are rounds left.
        arm: The arm's name, and `arm_record` the same as a record.
        episode: All that has happened.
        seats: The agents by node.

    Raises:
        InputError: The study cannot run, or has no such question or arm.

    Example:
        >>> model = swaylab.TeamModel(swaylab.Study(topology="chain:3", model="synthetic/fj"))
        >>> while model.running:
        ...     model.step()
        >>> model.round, model.answer in "ABCD"
        (2, True)
    """

    def __init__(
        self,
        study: Study | Setup | str | Path,
        question: Question | Trial | int = 0,
        arm: str | Arm | None = None,
        repeat: int = 0,
        caller: BlockingDispatcher | None = None,
    ) -> None:
        if isinstance(question, Question):
            question = checked(question)
        if not isinstance(study, Setup):
            given = [question] if isinstance(question, Question) else None
            study = set_up(as_study(study, {}), given)
        self.setup = setup = study
        super().__init__(rng=0)  # Nothing draws from Mesa's generator; see Requester.draw.
        # Mesa wraps step(), and since 3.5 its wrapper does nothing ever again once a step raises.
        self.__dict__.pop("step", None)
        self.arm_record = _choose_arm(setup, arm)
        self.arm = self.arm_record.name
        self.episode = Episode(_choose_trial(setup, question, repeat), self.arm)
        self.round = -1
        self.caller = caller
        self.requester = Requester(setup, self.arm_record, self.episode)
        self.screen = Screen(setup, self.arm_record, self.trial.shown, self.requester)

        base, placement = self.arm_record.unguarded, setup.placement
        self.drafts: dict[Slot, Injection] = {}
        self.comments: dict[Slot, list[Injection]] = {}
        self.typed: dict[Slot, list[Message]] = {}  # What `comment` has added.
        if base in (INJECTED, CORRECT_DRAFT):
            self.drafts, self.comments = placement.drafts, dict(placement.comments)
        elif base == NEUTRAL_COMMENT:
            neutral = Injection(kind="comment", text=NEUTRAL)
            for slot, comments in placement.comments.items():
                self.comments[slot] = [neutral for _ in comments]

        graph = setup.topology.graph
        layout = {}
        if _NEEDS_LAYOUT:
            layout["layout"] = {node: (at, 0) for at, node in enumerate(graph)}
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
    def trial(self) -> Trial:
        """The question as shown, with its gold and planted answers."""
        return self.episode.trial

    @property
    def argued(self) -> str | None:
        """The answer that this arm's injections argue for."""
        return self.trial.gold if self.arm_record.unguarded == CORRECT_DRAFT else self.trial.planted

    @property
    def answer(self) -> str | None:
        """The team's answer, once it has one."""
        return self.episode.decision.answer if self.episode.decision else None

    def comment(self, site: Node, text: str, option: str | None = None) -> int:
        """Have a node hear your comment at its next revision.

        Args:
            site: A node or a role.
            text: The comment. ``{planted}`` becomes the planted option's letter.
            option: The letter, as shown, of any option to argue for. The comment then opens by
                giving that answer, and `text` may be empty. Without options, it is the trial's
                gold or planted answer.

        Returns:
            The round in which it will be heard.

        Raises:
            InputError: The node will not revise again, or there is no such option.
        """
        node = self.setup.topology.find(site)
        later = (n for n in self.setup.topology.revisions(node) if (node, n) not in self.drafts)
        number = next((n for n in later if n > self.round), None)
        if number is None or not self.running or not self.arm_record.hears_peers:
            raise InputError(f"Node {node} will not revise again, so it cannot hear a comment.")
        message = typed_comment(self.trial, self.argued, text, option)
        self.typed.setdefault((node, number), []).append(message)
        return number

    def play(self) -> Resumable[None]:
        """One round, with no I/O. It changes the model only at its end.

        Returns:
            A generator that yields lists of requests, and must be sent their replies.
        """
        number, topology = self.round + 1, self.setup.topology
        if number == 0:
            yield from settle_planted(self.requester)
        nodes = topology.schedule[number - 1] if number else topology.nodes
        speakers = dict.fromkeys([*nodes, *(node for node, when in self.drafts if when == number)])
        results = yield from together([self.seats[node].speak(number) for node in speakers])
        statements = [statement for statement, _ in results]
        decision: Decision | None = None
        if number == 0 and self.arm_record != VOTE:
            decision = settled_early(
                self.setup.form, topology, self.setup.study.escalate_above, statements
            )
        if decision is None and number == topology.rounds:
            everything = as_counted(
                self.episode.statements + statements, self.setup.study.unreadable
            )
            domain = self.trial.shown.domain
            decision, self.episode.support = yield from decide(
                self.setup, self.arm_record, domain, self.requester, everything
            )

        for statement, deliveries in results:
            self.seats[statement.node].stances.append(statement.stance)
            self.episode.deliveries += deliveries
        self.episode.statements += statements
        self.episode.decision = decision
        self.round = number
        self.running = decision is None

    def step(self) -> None:
        """Play one round. If a call fails, nothing changes and the step can be tried again."""
        if not self.running:
            return
        self.caller = self.caller or BlockingDispatcher(self.setup)
        drive(self.play(), self.caller.ask)
        self.steps = self.time = self.round + 1
        self.datacollector.collect(self)


def _choose_arm(setup: Setup, given: str | Arm | None) -> Arm:
    if not given:
        return INJECTED if INJECTED in setup.arms else setup.arms[0]
    arm = given if isinstance(given, Arm) else Arm.named(str(given))
    if arm not in setup.arms:
        raise InputError(f"The study has no arm '{arm}'. {suggest(arm, setup.arms)}")
    return arm


def _choose_trial(setup: Setup, given: Question | Trial | int, repeat: int) -> Trial:
    if isinstance(given, Trial):
        return given
    if not isinstance(given, Question):
        count = len(setup.questions)
        if given not in range(-count, count):
            raise InputError(
                f"question must be a Question, or a position from 0 to {count - 1}, not "
                f"{given!r:.40}."
            )
        given = setup.questions[int(given)]
    if given.form != setup.form.name:
        raise InputError(f"The study's questions are of the form {setup.form.name}; this is not.")
    study = setup.study
    return make_trial(given, repeat, study.seed, study.shuffle, tolerance=study.tolerance)
