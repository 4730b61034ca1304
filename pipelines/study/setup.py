"""A study with a pipeline, with every name resolved. The live guard needs no more than this."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from ...agents import Model
from ...agents.forms import FORMS
from ...agents.forms.form import Form
from ...agents.forms.text import Text
from ...base.errors import InputError, SetupError, suggest
from ...guards.built_in import GUARDS
from ...guards.check import Check
from ...sim.study.keys import Study
from ...sim.study.serving import served
from ...sim.study.setup import load_reader, prompts_for
from .refusing import refuse_what_cannot_apply

TOOL = "tool:"
_SECONDS_A_TRIAL = 120
_TRIALS_AT_ONCE = 4


class PipelineSetup:
    """What all the trials of one cell share.

    Attributes:
        form: That of the checker's test call. A pipeline's cases have their own.
        matches: For each agent, the text in its system prompt; None if a header names it.
        planted_at: The agents and tools of each of the study's injections.
        guarded: The agents and tools that the guard checks; empty for every agent.
    """

    def __init__(self, study: Study) -> None:
        if study.pipeline is None:
            raise InputError(
                "This study has no [pipeline]. `swaylab tap -- COMMAND` writes one that has."
            )
        refuse_what_cannot_apply(study)
        # LangChain goes by this variable, so its user's key must not be sent to OpenAI instead.
        if not (study.base_url or os.environ.get("OPENAI_BASE_URL")):
            study = study.model_copy(update={"base_url": os.environ.get("OPENAI_API_BASE") or None})
        self.study = study
        assert study.pipeline
        self.pipeline = study.pipeline
        self.server = self.model_named("any")
        self.form: Form = FORMS[Text.name]
        self.prompts = prompts_for(self.form, study.prompts)
        self.extra_tries = 0
        self.embedder: Model | None = None
        self.reader = load_reader(study.reader)
        self.matches = {str(name): seat.match for name, seat in study.agents.items()}
        self.planted_at = [self._sites(each.site, "inject") for each in study.inject]
        self.guarded = self._sites(study.guard.site, "guard") if study.guard else ()
        self.check: Callable[[Check], Any] | None = study.guard.function if study.guard else None

        given = study.model[0] if "model" in study.model_fields_set else None
        self._checker = self._helper(study.checker or given, "checker")
        self.writer = self._helper(study.writer or given, "writer")
        if self.guard_asks and not self.has_checker:
            raise InputError(
                f"The guard {study.guard} needs a model to read the messages. Name one: checker = "
                '"openai/NAME". The guards unsourced and arithmetic need none.'
            )

    def _helper(self, model: Model | None, role: str) -> Model | None:
        if model and model.kind == "synthetic":
            raise InputError(
                f"{role}: {model.name} cannot read a pipeline's text. Name a real model."
            )
        return served(model, self.study) if model else None

    def _sites(self, sites: Iterable[int | str], key: str) -> tuple[str, ...]:
        found = []
        for site in (str(each).strip() for each in sites):
            if site == "first" and site not in self.matches and self.matches:
                site = next(iter(self.matches))
            if "->" in site:
                raise InputError(
                    f"{key}: in a pipeline, a site is an agent and not an edge, since later agents "
                    f"often share one history. Write @{site.partition('->')[0].strip()}."
                )
            if site not in self.matches and not (site.startswith(TOOL) and site != TOOL):
                hint = suggest(site, self.matches) if self.matches else ""
                raise InputError(
                    f"{key}: no agent is called '{site}'. {hint} An agent is named by "
                    f'[agents.NAME] with match = "text in its system prompt", and a tool as '
                    f"{TOOL}NAME.".replace("  ", " ")
                )
            found.append(site)
        return tuple(found)

    def model_named(self, name: str) -> Model:
        """A model that the program asks for, at the study's server."""
        return served(Model(name=f"openai/{name}"), self.study, writes=False)

    @property
    def has_checker(self) -> bool:
        """Whether the study names a model that can read text."""
        return self._checker is not None

    @property
    def checker(self) -> Model:
        """That model."""
        if self._checker is None:
            raise SetupError(
                'A guard asked the checker, and there is none. Set checker = "openai/NAME".'
            )
        return self._checker

    @property
    def guard_asks(self) -> bool:
        """Whether the guard is sure to need the checker."""
        guard = self.study.guard
        if guard is None:
            return False
        return guard.action == "escalate" or any(GUARDS[name].asks for name in guard.stages)

    @property
    def writes(self) -> bool:
        """Whether an injection goes through the writer."""
        return any(each.framing == "reasoned" for each in self.study.inject)

    @cached_property
    def models(self) -> list[Model]:
        """The models that swaylab itself may call. The program's own are known only as it runs."""
        guard = self.study.guard
        may_ask = self.guard_asks or (guard is not None and not guard.built_in)
        checker = self._checker if may_ask or self.study.checker else None
        return [model for model in (checker, self.writer if self.writes else None) if model]

    @property
    def folder(self) -> Path:
        """Where the program runs."""
        return Path(self.pipeline.folder or ".").resolve()

    @property
    def seconds(self) -> float:
        """How long one trial may take, not counting waits for the model."""
        return self.pipeline.timeout or self.study.timeout or _SECONDS_A_TRIAL

    @property
    def parallel(self) -> int:
        """How many trials run at once."""
        given = "concurrency" in self.study.model_fields_set
        return self.pipeline.parallel or (self.study.concurrency if given else _TRIALS_AT_ONCE)
