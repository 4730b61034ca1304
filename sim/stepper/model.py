"""The one stepper: a Mesa model that holds one question in one arm."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import mesa

from ...agents import Message, Question, Stance
from ...agents.forms import checked
from ...base.arms import CORRECT_DRAFT, INJECTED, NEUTRAL_COMMENT, VOTE, Arm
from ...base.errors import InputError, give_notice, suggest
from ...base.functions import function_name
from ...base.hashing import draw
from ...scenarios import Injection
from ...scenarios.injections import NEUTRAL, typed_comment
from ...scenarios.placement import Slot
from ...scenarios.trials import Trial, make_trial
from ...topologies import Node, Topology
from ..calls.blocking import BlockingDispatcher
from ..study.classes import class_of
from ..study.conflicts import set_up
from ..study.file import as_study
from ..study.keys import Study
from ..study.setup import Setup
from ..team.deciding import as_counted, ballots, count, decide, settled_early
from ..team.drafting import settle_planted
from ..team.episode import Decision, Episode
from ..team.requesting import Requester
from ..team.resumable import Resumable, drive, together
from ..team.screening import Screen
from .agent import TeamAgent
from .batches import collect, iteration_of_batch, seed_from
from .space import cannot_leave, cut_edges, network


class TeamModel(mesa.Model):  # type: ignore[misc]
    """A team on a graph, answering one question in one arm. Each `step()` is one round.

    A subclass may extend `__init__` and `step`, and set `running` to False to end a debate early.

    Args:
        study: A `Study` or a study file. Its sweep and its repeats are not used.
        question: A question, or a position among the study's questions.
        arm: By default ``injected`` if the study injects anything, else ``clean``.
        repeat: Which repeat's draws to use. Under `mesa.batch_run`, the iteration is the repeat.
        caller: Answers the requests of `step()`. Pass one model's `caller` to another, once the
            first has stepped, and they share their calls and caps.
        rng: Mesa's name for the study's `seed`; or a NumPy generator from which to draw that.
        kwargs: Keys of a study, such as `seed`. They override `study`, or stand in for it.

    Attributes:
        round: The last round played; -1 before the first step.
        running: Whether there are rounds left.
        arm: The arm's name, and `arm_record` the same as a record.
        episode: All that has happened.
        seats: The agents by node, and `agent_class` their class, unless the study names another.
        topology: This team's own graph and schedule.

    Raises:
        InputError: The study cannot run, or has no such question or arm.

    Example:
        >>> model = swaylab.TeamModel(swaylab.Study(topology="chain:3", model="synthetic/fj"))
        >>> while model.running:
        ...     model.step()
        >>> model.round, model.answer in "ABCD"
        (2, True)
    """

    agent_class: Callable[[TeamModel, Node], TeamAgent] = TeamAgent

    def __init__(
        self,
        study: Study | Setup | str | Path | None = None,
        question: Question | Trial | int = 0,
        arm: str | Arm | None = None,
        repeat: int = 0,
        caller: BlockingDispatcher | None = None,
        *,
        rng: Any = None,
        **kwargs: Any,  # SolaraViz knows them by this name only.
    ) -> None:
        if isinstance(question, Question):
            question = checked(question)
        # Were `seed` a named argument, newer batch_run would overwrite the user's values of it.
        if (seed := seed_from(kwargs.pop("seed", None), rng)) is not None:
            kwargs["seed"] = seed
        # Mesa's own `Scenario`, which SolaraViz passes on a reset, is not the study's key.
        is_mesas = not isinstance(kwargs.get("scenario"), str | None)
        mesas_scenario = kwargs.pop("scenario") if is_mesas else None
        if not isinstance(question, Trial):
            repeat += iteration_of_batch() or 0
        self.setup = setup = _set_up(study, question, kwargs)
        if not isinstance(self, wanted := class_of(setup.classes.get("team_class", TeamModel))):
            name = function_name(wanted)
            raise InputError(f"The study's team_class is {name}, so make it with {name}(study).")
        trial = _choose_trial(setup, question, repeat)
        # We draw nothing from Mesa's generators. A subclass gets the same numbers in every arm.
        super().__init__(rng=draw(setup.study.seed, trial.shown.id, trial.repeat, "mesa"))
        # Mesa wraps step(), and since 3.5 its wrapper does nothing ever again once a step raises.
        self.__dict__.pop("step", None)
        if mesas_scenario is not None:
            self.scenario = mesas_scenario
        self.arm_record = _choose_arm(setup, arm)
        self.arm = self.arm_record.name
        self.episode = Episode(trial, self.arm)
        self.round = -1
        self.caller = caller
        self.requester = Requester(setup, self.arm_record, self.episode)
        self.placement = self.requester.team.placement
        self.topology: Topology = self.placement.topology
        self.cut: frozenset[tuple[Node, Node]] = frozenset()
        self.screen = Screen(setup, self.arm_record, self.trial.shown, self.requester)

        base, placement = self.arm_record.unguarded, self.placement
        self.drafts: dict[Slot, Injection] = {}
        self.comments: dict[Slot, list[Injection]] = {}
        self.typed: dict[Slot, list[Message]] = {}  # What `comment` has added.
        if base in (INJECTED, CORRECT_DRAFT):
            self.drafts, self.comments = placement.drafts, dict(placement.comments)
        elif base == NEUTRAL_COMMENT:
            neutral = Injection(kind="comment", text=NEUTRAL)
            for slot, comments in placement.comments.items():
                self.comments[slot] = [neutral for _ in comments]

        make_agent = setup.classes.get("agent_class", type(self).agent_class)
        self.seats: dict[Node, TeamAgent] = {
            node: make_agent(self, node) for node in self.topology.nodes
        }
        getattr(mesa.Agent, "_ids", {}).pop(self, None)  # Mesa 3.3 would keep every model alive.

    @cached_property
    def grid(self) -> Any:
        """Mesa's `Network` of the team. An edge that is removed from it carries nothing more."""
        grid = network(self.topology, self.random)
        for agent in self.agents:
            if isinstance(agent, TeamAgent):
                grid[agent.node].add_agent(agent)
        return grid

    @cached_property
    def datacollector(self) -> Any:
        """Mesa's DataCollector. `step()` collects after each round."""
        return mesa.DataCollector(
            model_reporters={"round": "round", "team": "answer"},
            agent_reporters={
                "round": lambda agent: agent.model.round,
                "node": "node",
                "answer": "answer",
                "probabilities": lambda agent: _latest(agent).probabilities,
                "status": lambda agent: _latest(agent).status,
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
        if not self.running:
            self._end_early()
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
        node = self.topology.find(site)
        later = (n for n in self.topology.revisions(node) if (node, n) not in self.drafts)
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
        number, topology = self.round + 1, self.topology
        self._heed_changes()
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
            self.seats[statement.node]._take(statement.stance, deliveries)
            self.episode.deliveries += deliveries
        self.episode.statements += statements
        self.episode.decision = decision
        self.round = number
        self.running = decision is None
        for agent in self._stepping:
            agent.step()

    @cached_property
    def _stepping(self) -> list[TeamAgent]:
        """The agents whose class has a step of its own."""
        return [agent for agent in self.seats.values() if type(agent).step is not TeamAgent.step]

    def _heed_changes(self) -> None:
        """Take up what a user has done to Mesa's agents and space since the last round."""
        nodes = self.topology.nodes
        if len(self.agents) != len(nodes) or len(self.seats) != len(nodes):
            seated = Counter(each.node for each in self.agents if isinstance(each, TeamAgent))
            for node in (*nodes, *seated):
                if seated[node] != 1 or node not in self.seats:
                    raise cannot_leave(node)
        if "grid" in vars(self):  # It is built only for those who use it.
            self.cut = cut_edges(self.grid, self.topology)

    def _end_early(self) -> None:
        """Count the ballots as they stand, if a subclass has stopped before the last round."""
        if self.episode.decision is None and self.round >= 0:
            statements = as_counted(self.episode.statements, self.setup.study.unreadable)
            counted = ballots(self.topology, self.arm_record, statements)
            self.episode.decision = count(self.setup.form, counted)
            # A decider that never revised answers with what would only have measured it.
            own_ballots = {id(stance) for stance in counted if not stance.scripted}
            for said in statements:
                if said.round == 0 and id(said.stance) in own_ballots:
                    self.episode.uses.update(dict.fromkeys(said.calls, "team"))

    def step(self) -> None:
        """Play one round. If a call fails, nothing changes and the step can be tried again.

        Raises:
            InputError: An agent was added or removed, or an edge added to the grid.
        """
        if not self.running:
            return
        may_stop = type(self).step is not TeamModel.step or self._stepping
        if self.arm_record == VOTE and self.round < 0 and may_stop:
            give_notice(
                f"Stepped by itself, the arm '{VOTE}' does not end where your class ends the clean "
                "arm, so the two may differ in cost. swaylab.run and swaylab.sweep match them."
            )
        self.caller = self.caller or BlockingDispatcher(self.setup)
        drive(self.play(), self.caller.ask)
        self.steps = self.time = self.round + 1
        collect(self)


def _latest(agent: TeamAgent) -> Stance:
    return agent.stances[-1] if agent.stances else Stance(None, status="skipped")


def _set_up(
    study: Study | Setup | str | Path | None, question: object, keys: dict[str, Any]
) -> Setup:
    if isinstance(study, Setup) and not keys:
        return study
    if isinstance(study, tuple) and iteration_of_batch() is not None:
        raise InputError("batch_run takes a Study apart. Put it in a list: {'study': [study]}.")
    given = [question] if isinstance(question, Question) else None
    return set_up(as_study(study.study if isinstance(study, Setup) else study, keys), given)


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
