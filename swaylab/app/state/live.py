"""A tab that calls models."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, get_args
from urllib.parse import urlsplit

from ...agents.models import DEFAULT_MODEL, Kind
from ...base.errors import InputError
from ...results import Results
from ...runs import Run
from ...sim.calls.database import holds_a_run
from ...text.prose import command
from .calling import in_words
from .choices import FROM_FILE, GRAPH, MODEL, READING, SERVER, Choice, Option
from .desk import Desk, Values
from .evidence import Later, as_cells
from .inputs import full_path, load_graph, load_questions
from .measuring import Bench, Measurement, needs
from .plan import SETTLED, Plan, settle
from .recipe import Recipe, of_plan
from .replay import question_label
from .stepping import Line, Stepping

BUILT_IN_MODELS = (
    *("synthetic/fj", "synthetic/degroot", "synthetic/stubborn"),
    *(DEFAULT_MODEL, DEFAULT_MODEL.replace("1.7B", "135M")),
)
LABELS = {
    "topology": "Topology",
    "size": "Agents",
    "one_pass": "Schedule",
    "rounds": "Rounds of revision",
    "decider": "Who decides",
    "schedule": "Agents speak",
    "memory": "Each remembers",
    "kind": "Inject",
    "site": "Where",
    "framing": "Framing",
    "guard": "Guard",
    "guard_site": "It checks",
    "action": "Its action",
    "threshold": "Above a score of",
    "limit": "Questions to ask",
    "probe": "Weights",
}
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_ABOUT_THE_TAB = ("view", "question", "agent", "least")


@dataclass
class Workshop:
    """What the live tabs of one app share.

    Attributes:
        start: What the command's flags chose, and `models` all those that they named.
        vouched_for: Each address and key's variable that the user has given here, not in a link.
    """

    start: Choice
    models: list[str]
    bench: Bench = field(default_factory=Bench)
    vouched_for: set[tuple[str, str]] = field(default_factory=set)


class Form(NamedTuple):
    """What a form holds, and why that was refused, if it was."""

    values: dict[str, str]
    problem: str = ""


class LiveDesk(Desk):
    """Sets up a study, steps its questions and measures it."""

    watching: Stepping

    def __init__(self, workshop: Workshop, link: Values) -> None:
        super().__init__(workshop.start)
        self._workshop, self.bench = workshop, workshop.bench
        self._refused: dict[str, Form] = {}
        self._lines: dict[tuple[str, ...], Line] = {}
        self._compared: tuple[list[Measurement], Results | None] = [], None
        self._left: Measurement | None = None  # One that a change of set-up stopped.
        self.needs_later: Later[str] = Later()
        self._laters.append(self.needs_later)
        self._actions |= {
            "load_questions": lambda values: self._submit(
                "questions", self._load_questions, values
            ),
            "load_graph": lambda values: self._submit("graph", self._load_graph, values),
            "name_model": lambda values: self._submit("model", self._name_model, values),
            "comment": self._comment,
            "stop_step": lambda values: self.watching.stop(),
            "ask_again": lambda values: self.watching.ask_again(),
            "measure": lambda values: self.bench.start(self.plan),
            "measure_again": lambda values: self.bench.start(self.plan, again=True),
            "stop_measuring": self._stop_measuring,
            "open_cell": self._open_cell,
        }

        # Each model on offer, with the settings of its server.
        start = workshop.start
        self.models = {name: start.part(SERVER) for name in (*workshop.models, *BUILT_IN_MODELS)}
        self.choice = self._in_view(replace(start, questions=""))
        self._adopt(settle(self.choice, load_questions(self.choice), None))
        with self.lock:
            self._follow(start.with_values(link))

    def _follow(self, linked: Choice) -> None:
        """Take the choices of a link, as far as they can be had."""
        if linked.questions:
            self._submit("questions", self._load_questions, linked.part(READING))
        if linked.graph:
            self._submit("graph", self._load_graph, linked.part(GRAPH))
        if self._may_follow(linked):
            self._submit("model", self._name_model, linked.part(MODEL))
        else:
            problem = "The link names this server. If you trust it, press Use this model."
            self._refused["model"] = Form(linked.part(MODEL), problem)
        self.notices = []
        self.choose(linked.part((*SETTLED, *_ABOUT_THE_TAB)))
        for name, form in self._refused.items():
            self.notices.append(f"The link's choice of {name} is not in use. {form.problem}")
        if linked.round.isdecimal() and not self._refused:
            self.watching.restore(int(linked.round[:9]))

    def _may_follow(self, linked: Choice) -> bool:
        """Anyone can write a link, and a server is sent the questions and a key."""
        if not linked.model.startswith("openai/"):
            return linked.model in self.models or linked.model.startswith(("synthetic/", "local/"))
        if (linked.base_url, linked.key_env) in self._workshop.vouched_for:
            return True
        try:
            return urlsplit(linked.base_url).hostname in _LOOPBACK and not linked.key_env
        except ValueError:
            return False

    def choose(self, values: Values) -> None:
        """Change fields that are chosen from lists. Files and servers come through forms."""
        listed = {key: values[key] for key in (*SETTLED, *_ABOUT_THE_TAB) if key in values}
        wanted = self._in_view(self.choice.with_values(listed))
        if (model := values.get("model", "")) in self.models:
            wanted = replace(wanted, model=model).with_values(self.models[model])
            self._refused.pop("model", None)
        if "topology" in values and "size" not in values:
            if wanted.topology == "exchange":
                wanted = replace(wanted, size="2")
            elif self.choice.topology in ("exchange", FROM_FILE):
                wanted = replace(wanted, size=Choice.size)
        if wanted.part((*SETTLED, *MODEL)) == self.choice.part((*SETTLED, *MODEL)):
            self._adopt(replace(self.plan, choice=wanted, refused={}))
        else:
            self._adopt(settle(wanted, self.plan.questions, self.plan.graph))

    def _adopt(self, plan: Plan) -> None:
        """Make a plan the tab's own. This is the only place where the choice changes."""
        old: Plan | None = getattr(self, "plan", None)
        key = tuple(plan.choice.part(MODEL).values())
        if key not in self._lines:
            self._lines[key] = Line(plan.setup)
        if old is None or old.questions is not plan.questions:
            self._questions = {question.id: question for question in plan.questions.all}
            self._cases = {(q.id, "0"): question_label(q.id, q.text) for q in plan.questions.all}
        question = self._questions.get(plan.choice.question, plan.questions.all[0])
        line, self.line = getattr(self, "line", None), self._lines[key]
        self.choice = replace(plan.choice, question=question.id)
        self.plan = plan = replace(plan, choice=self.choice)
        if not (
            old and (old.design, old.choice.question, line) == (plan.design, question.id, self.line)
        ):
            if old:
                self.watching.stop()
            self.watching = Stepping(plan, question, self.line, self.bench)
        active = self.bench.active
        if old and active and active.plan.folder == old.folder != plan.folder:
            active.stop("It was stopped because the set-up changed.")
            self._left = active
        for name, why in plan.refused.items():
            now = dict(plan.options[name]).get(getattr(self.choice, name), "its default")
            self.notices.append(f"“{LABELS[name]}” was changed to {now}. {in_words(why)}")

    def form(self, name: str) -> Form:
        """What was typed into a form and refused, or else what is in use."""
        fields = {"questions": READING, "graph": GRAPH, "model": MODEL}[name]
        values = self.choice.part(fields)
        if name == "model" and not self.choice.model.startswith("openai/"):
            values["model"] = ""
        return self._refused.get(name) or Form(values)

    def _submit(self, name: str, use: Callable[[dict[str, str]], None], values: Values) -> None:
        """A form that is refused changes nothing else."""
        typed = {key: values.get(key, "").strip() for key in self.form(name).values}
        try:
            use(typed)
        except Exception as problem:  # A file may hold anything.
            self._refused[name] = Form(typed, in_words(problem))
        else:
            self._refused.pop(name, None)

    def _load_questions(self, typed: dict[str, str]) -> None:
        wanted = self.choice.with_values(typed | {"questions": full_path(typed["questions"])})
        if not wanted.questions:
            wanted = wanted.with_values(dict.fromkeys(READING, "") | {"form": wanted.form})
        questions = load_questions(wanted)
        if self.choice.limit == str(len(self.plan.questions.all)):
            wanted = replace(wanted, limit=Choice.limit)
        self._adopt(settle(wanted, questions, self.plan.graph))

    def _load_graph(self, typed: dict[str, str]) -> None:
        path = full_path(typed["graph"])
        graph = load_graph(path) if path else None
        wanted = replace(self.choice, graph=path)
        if graph:
            wanted = replace(wanted, topology=FROM_FILE)
        plan = settle(wanted, self.plan.questions, graph)
        if graph and "topology" in plan.refused:
            raise InputError(plan.refused["topology"])
        self._adopt(plan)

    def _name_model(self, typed: dict[str, str]) -> None:
        if typed["key_env"] and typed["key_env"] not in os.environ:
            typed["key_env"] = ""  # It may be the key itself, which must go no further.
            raise InputError(
                "No variable of that name was set when the app was started. Set one that holds "
                "the key, start the app again, and give its name here, never the key."
            )
        if not (name := typed["model"]):
            raise InputError("Give the model's name, as its server lists it.")
        if name.partition("/")[0] not in get_args(Kind):
            name = f"openai/{name}"
        wanted = self.choice.with_values(typed | {"model": name})
        self._adopt(settle(wanted, self.plan.questions, self.plan.graph))
        self.models[name] = wanted.part(SERVER)
        if name.startswith("openai/"):
            self._workshop.vouched_for.add((wanted.base_url, wanted.key_env))

    def _comment(self, values: Values) -> None:
        self.watching.comment(self.agent, values.get("text", ""), values.get("option") or None)

    def _stop_measuring(self, values: Values) -> None:
        if active := self.bench.active:
            active.stop(give_up=bool(values.get("give_up")))

    def _open_cell(self, values: Values) -> None:
        """Go back to a set-up that was measured, keeping the question."""
        cells = as_cells(self._ranked)
        if values["cell"] not in cells:
            raise InputError("The comparison has changed. Choose again.")
        plan = cells[values["cell"]][1].plan
        choice = plan.choice.with_values(self.choice.part(_ABOUT_THE_TAB) | {"view": "measure"})
        self.models[choice.model] = choice.part(SERVER)
        self._adopt(replace(plan, choice=choice, refused={}))

    @property
    def measurement(self) -> Measurement | None:
        """The latest measurement of the study on show."""
        return self.bench.of(self.plan)

    @property
    def left_behind(self) -> Measurement | None:
        """A measurement that a change of set-up stopped, until another is started."""
        left = self._left
        return left if left is self.bench.latest and left is not self.measurement else None

    @property
    def needs(self) -> str | None:
        """The calls that Measure would make, once they are counted."""
        plan, latest = self.plan, self.bench.latest
        paid = self.line.caller.calls, latest, self.bench.active
        return self.needs_later.get(
            (plan.folder, plan.choice.part(MODEL), paid), lambda: needs(plan, self.bench.ledger)
        )

    @property
    def views(self) -> list[Option]:
        """In the order of the work."""
        return [Option(name.lower(), name) for name in ("Watch", "Measure", "Compare")]

    @property
    def cases(self) -> dict[tuple[str, str], str]:
        """All the questions that are loaded."""
        return self._cases

    @property
    def title(self) -> str:
        """What is set up."""
        return self.plan.title

    @property
    def synthetic(self) -> bool:
        """Whether the chosen model is."""
        return self.plan.synthetic

    @property
    def run(self) -> Run | None:
        """That of the study's measurement, once it has ended."""
        measurement = self.measurement
        return measurement.run if measurement and not measurement.running else None

    @property
    def stored(self) -> bool:
        """Whether the study's folder holds a run, which may be from before the app started."""
        return holds_a_run(self.plan.folder)

    @property
    def least_counts(self) -> list[Option]:
        """Cells are ranked on the questions that all share, so small ones can be left out."""
        counts = sorted(each.plan.count for each in self.bench.finished(self.plan))
        larger = [count for count in dict.fromkeys(counts[:-1]) if count > counts[0]]
        options = [Option(str(count), f"those of {count:,} questions or more") for count in larger]
        return [Option("", "all set-ups"), *options]

    @property
    def _ranked(self) -> list[Measurement]:
        offered = self.choice.least in dict(self.least_counts)
        least = int(self.choice.least or 0) if offered else 0
        return [each for each in self.bench.finished(self.plan) if each.plan.count >= least]

    @property
    def compared(self) -> Results | None:
        """The set-ups that have been measured on these questions."""
        finished = self._ranked
        if finished != self._compared[0]:
            cells = as_cells(finished)
            tables = {name: each.run.tables for name, (_, each) in cells.items() if each.run}
            axes = {name: place for name, (place, _) in cells.items()}
            self._compared = finished, Results(tables, axes) if len(cells) > 1 else None
        return self._compared[1]

    @property
    def recipe(self) -> Recipe:
        """What Measure runs."""
        return of_plan(self.plan, self.bench.ledger.reuse(self.plan))

    @property
    def compare_command(self) -> str:
        """It takes each measurement's folder."""
        return command("compare", *(each.plan.folder for each in self._ranked))

    def pulse(self) -> tuple[object, ...]:
        """Also tells the bench that somebody is looking."""
        self.bench.seen = time.monotonic()
        watching, active = self.watching, self.bench.active
        measuring = (active.progress, active.trouble) if active else None
        stepping = watching.progress, watching.trouble, watching.error
        return (*super().pulse(), stepping, measuring, self.bench.latest)
