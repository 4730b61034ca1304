"""What making calls needs to know of a study, whether its team is simulated or a pipeline."""

from __future__ import annotations

from typing import Protocol

from ...agents import Model, Prompts
from ...agents.forms.form import Form, Reader
from ..study.keys import Study


class Caller(Protocol):
    """A study whose models have been resolved. `Setup` describes these."""

    study: Study
    form: Form
    prompts: Prompts
    extra_tries: int

    @property
    def models(self) -> list[Model]: ...

    @property
    def checker(self) -> Model: ...

    @property
    def embedder(self) -> Model | None: ...

    @property
    def reader(self) -> Reader | None: ...
