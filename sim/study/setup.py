"""A study made ready to run, with every name resolved."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ...agents import Model, Prompts, Question
from ...agents.forms import form_of
from ...agents.forms.form import Form, Reader, Rules
from ...agents.models import DEFAULT_EMBEDDER
from ...agents.placeholders import filled
from ...base.arms import PROBE, Arm
from ...base.errors import InputError
from ...base.functions import file_version, function_name, import_function
from ...base.hashing import draw
from ...guards.built_in import GUARDS
from ...guards.check import Check
from ...guards.guard import Guard
from ...scenarios import load_questions
from ...scenarios.probes import MOST_SEATS_A_HOP
from ...scenarios.questions.labelled import load_labelled
from ...scenarios.questions.sets import balanced
from ...scenarios.teams import Team, Teams
from ...scenarios.trials import Trial
from ...topologies import Node, Topology
from ...topologies.schedule import fixed_node
from ...topologies.timing import gossip
from .arms import arms_of, check_arms
from .classes import load_classes
from .keys import Study
from .keywords import Seat
from .serving import served


@dataclass(frozen=True)
class Member:
    """A node's model, system prompt and private context, and whether it reads passages."""

    model: Model
    system: str
    context: str
    reads_passage: bool


@dataclass(frozen=True)
class UserCode:
    """A function of the user's that plays a part: an agent, guard, reader, schedule or class.

    Attributes:
        version: What the user called this version of it, or a hash of its file; else None.
        identity: That of its calls, if it plays a model.
    """

    label: str
    function: Any
    version: str | None
    identity: str | None = None


def choose_questions(study: Study, notes: list[str]) -> list[Question]:
    """Read the study's questions and take its share of them. Warnings go to `notes`."""
    questions = load_questions(
        *study.questions,
        answers=study.answers,
        columns=study.columns,
        skip_broken=study.skip_broken,
        notify=notes.append,
        form=study.form,
    )
    ordered = balanced(questions) if study.pick == "balanced" else questions
    if study.skip >= len(ordered):
        raise InputError(f"skip is {study.skip}, and there are only {len(ordered)} questions.")
    chosen = ordered[study.skip :][: study.limit]
    domains, asked = ({question.domain for question in each} for each in (questions, chosen))
    if study.pick == "first" and len(asked) < len(domains) <= len(chosen) / 2:
        notes.append(
            f"These {len(chosen):,} questions are from {len(asked):,} of the {len(domains):,} "
            "domains. To take from each in turn, give --pick balanced."
        )
    return chosen


def load_reader(reader: str | Reader | None) -> Reader | None:
    """A user's reader of replies, which may be given as ``file.py:function``."""
    if not (reader is None or isinstance(reader, str) or callable(reader)):
        raise InputError(
            "reader must be a function of a reply and its options, or FILE.py:FUNCTION."
        )
    try:
        return import_function(reader) if isinstance(reader, str) else reader
    except InputError as error:
        raise InputError(f"reader: {error}.") from None


def prompts_for(form: Form, given: Prompts) -> Prompts:
    """A study's prompts, with the form's own in place of those that were left alone."""
    defaults = Prompts()
    own = {
        name: template
        for name, template in form.prompts.items()
        if getattr(given, name) == getattr(defaults, name)
    }
    return given.model_copy(update=own) if own else given


def _signals(study: Study, topology: Topology) -> dict[str, Guard]:
    signals = {signal.label: signal for signal in study.signals}
    if len(signals) < len(study.signals):
        raise InputError("Two signals have one name. List its sites in one: NAME@0->1,2->3.")
    if study.embedder or topology.judge is not None:
        signals.setdefault("distance", Guard(name="distance"))
    return signals


class Setup:
    """What all the Mesa models of one study share. `conflicts.set_up` makes one and checks it.

    Attributes:
        form: That of all its questions, and `rules` how their replies are read.
        prompts: The study's, with the form's defaults.
        teams: The graph, schedule and sites of each question, and `topology` their outline.
        contestants: The nodes, but for a judge.
        signals: The guards whose scores are only recorded, by label.
        classes: The user's subclasses, under the keys that gave them.
        shares_drafts: Whether all reasoned drafts have the same words, as in a run begun so.
        random_rate: How often the random baseline blocks. The runner sets the guard's own rate,
            once that is known.
        probe_seats: The seats to probe in a sample team, by hop; empty without probes.
        extra_tries: Draws that `--retry-unreadable` has added to the study's `reasks`.
    """

    def __init__(self, study: Study, questions: list[Question]) -> None:
        self.study, self.questions = study, questions
        self.form = form = form_of(questions[0])
        self.prompts = prompts_for(form, study.prompts)
        built = study.build_topology()
        self.signals = _signals(study, built)
        self.teams = Teams(built, study.inject, study.guard, self.signals, study.probe)
        self.topology = self.teams.outline
        self.contestants = tuple(node for node in built.nodes if node != built.judge)
        self.members = self._seat()

        # The first seat that reads text also writes drafts. It checks messages if no judge does.
        seated = [member.model for member in self.members.values()]
        helper = next((model for model in seated if model.kind != "python"), seated[0])
        self.writer = served(study.writer, study) if study.writer else helper
        judge = None if built.judge is None else self.members[built.judge].model
        self.checker = served(study.checker, study) if study.checker else judge or helper
        real = any(model.kind != "synthetic" for model in seated)
        default = Model(name=DEFAULT_EMBEDDER if real else "synthetic/fj")
        self.embedder = served(study.embedder or default, study, writes=False)

        self.reads_support = study.rule == "support" or (
            built.judge is not None and "support" not in form.lacks
        )
        self.arms = arms_of(study, questions)
        check_arms(study, self.arms)
        self.random_rate = 0.5
        self.probe_seats = self.teams.sample.probe_seats if study.probe else []
        self.shares_drafts = False
        self.extra_tries = 0

        # Files are read once, here, so that an edit in mid-run changes nothing.
        reader = load_reader(study.reader)
        self.checker_sample = load_labelled(study.checker_sample) if study.checker_sample else []
        answer_first = form.answer_first
        if "order" in study.model_fields_set and not form.is_prose:
            answer_first = study.order == "answer-first"
        self.rules = Rules(self.prompts, study.probabilities, reader, answer_first, study.tolerance)
        self._checks = {
            guard.name: guard.function
            for guard in self.guards
            if isinstance(guard.name, str) and not guard.built_in
        }
        self.classes = load_classes(study)
        self.user_code = self._user_code()

    def team_of(self, trial: Trial) -> Team:
        """The team that plays a trial, in every arm."""
        if not self.teams.drawn:
            return self.teams.sample
        return self.teams.of(draw(self.study.seed, trial.shown.id, trial.repeat, "team"))

    @property
    def team_code(self) -> dict[str, Callable[..., Any]]:
        """The user's schedule and subclasses, under the keys that gave them."""
        rewire = self.topology.rewire
        if rewire is None or rewire is gossip:
            return self.classes
        return {"schedule": rewire, **self.classes}

    def _user_code(self) -> list[UserCode]:
        found = [
            UserCode(model.name, model.function, model.version, model.identity)
            for model in (*self.models, self.embedder)
            if model.kind == "python"
        ]
        found += [
            UserCode(f"the guard {guard.label}", self.check_of(guard), file_version(guard.name))
            for guard in self.guards
            if not guard.built_in
        ]
        for key, code in self.team_code.items():
            label = f"the {key.replace('_', ' ')} {function_name(code)}"
            found.append(UserCode(label, code, file_version(getattr(self.study, key))))
        if self.reader:
            label = f"the reader {function_name(self.reader)}"
            found.append(UserCode(label, self.reader, file_version(self.study.reader)))
        return found

    def check_of(self, guard: Guard) -> Callable[[Check], Any]:
        """A guard's function, as it was when the study was set up."""
        if isinstance(guard.name, str) and guard.name in self._checks:
            return self._checks[guard.name]
        return guard.function

    def _seat(self) -> dict[Node, Member]:
        study, nodes = self.study, self.topology.nodes
        if len(study.model) not in (1, len(nodes)):
            raise InputError(
                f"{self.topology.name} has {len(nodes)} nodes, but {len(study.model)} models were "
                "given. Give one for all, or one for each."
            )
        models = itertools.cycle([served(model, study) for model in study.model])
        seats = {fixed_node(self.topology, at, "agents"): seat for at, seat in study.agents.items()}
        readers = nodes if study.passage_for is None else study.passage_for
        informed = {fixed_node(self.topology, site, "passage_for") for site in readers}
        members, plain = {}, Seat()
        for node, model in zip(nodes, models, strict=False):
            seat = seats.get(node, plain)
            system = self.prompts.system if seat.system is None else filled(seat.system)
            model = served(seat.model, study) if seat.model else model
            members[node] = Member(model, system, seat.context, node in informed)
        return members

    def evidence(self, question: Question) -> str:
        """What a guard may check a message against: the passage, and all private contexts."""
        return "\n\n".join(filter(None, [self.form.passage(question), *self._contexts]))

    @cached_property
    def _contexts(self) -> list[str]:
        return list(dict.fromkeys(member.context for member in self.members.values()))

    @property
    def reader(self) -> Reader | None:
        """The user's own reader of replies, if there is one."""
        return self.rules.reader

    @property
    def writes(self) -> bool:
        """Whether the writer may be needed."""
        may_be_asked = self.form.asks_for_planted and self.plants
        if may_be_asked and any(question.planted is None for question in self.questions):
            return True
        return any(each.is_written_once or each.kind == "adversary" for each in self.study.inject)

    def adversary_at(self, node: Node) -> Model:
        """The seat's own model, unless the study names a writer or a function sits there."""
        own = self.members[node].model
        return self.writer if self.study.writer or own.kind == "python" else own

    @cached_property
    def plants(self) -> bool:
        """Whether anything argues for a planted answer."""
        return self.study.probe or any(injection.argues for injection in self.study.inject)

    @property
    def has_checker(self) -> bool:
        """Whether the checker can read text. A function that only plays an agent cannot."""
        return self.checker.kind != "python" or self.study.checker is not None

    @property
    def guards(self) -> list[Guard]:
        """The guard, and every signal that is only recorded."""
        return [*self.signals.values(), *filter(None, [self.study.guard])]

    @property
    def stages(self) -> list[str]:
        """The built-in guards among those, or within a cascade."""
        return [name for guard in self.guards for name in guard.stages]

    @property
    def played_arms(self) -> tuple[Arm, ...]:
        """The team's arms, and then the probes."""
        return (*self.arms, PROBE) if self.probe_seats else self.arms

    @property
    def episodes(self) -> int:
        """How many times a question is played, over all repeats and arms."""
        return len(self.questions) * self.study.repeats * len(self.played_arms)

    @property
    def most_calls(self) -> int:
        """The agents' calls if no arm shared any."""
        study, topology = self.study, self.topology
        turns = len(topology.nodes) + sum(map(len, topology.schedule))
        team_calls = len(self.arms) * turns * self._calls_a_turn
        return len(self.questions) * study.repeats * (team_calls + self.probe_calls)

    @cached_property
    def probe_calls(self) -> int:
        """About how many calls one trial's probes make."""
        seats = (seat for alike in self.probe_seats for seat in alike[:MOST_SEATS_A_HOP])
        return sum(len(seat.settings) for seat in seats) * self._calls_a_turn

    @property
    def _calls_a_turn(self) -> int:
        return self.study.samples if self.study.probabilities == "samples" else 1

    @cached_property
    def models(self) -> list[Model]:
        """The chat models that the study calls, or that a user's guard may call."""
        checks = any(GUARDS[name].asks == "checker" for name in self.stages) or any(
            not guard.built_in or guard.action == "escalate" for guard in self.guards
        )
        models = [member.model for member in self.members.values()]
        if self.writes:
            models.append(self.writer)
        if checks or self.reads_support or self.form.consults:
            models.append(self.checker)
        if self.embeds and self.embedder.kind == "openai":
            models.append(self.embedder)
        return list({id(model): model for model in models}.values())

    @property
    def embeds(self) -> bool:
        """Whether the study surely needs embeddings."""
        return any(GUARDS[name].asks == "embedder" for name in self.stages)

    def weights(self, domain: str) -> tuple[float, ...] | None:
        """The weights of S(o) in a domain, or None for the defaults."""
        return self.study.support_weights.get(domain) or self.study.support_weights.get("all")
