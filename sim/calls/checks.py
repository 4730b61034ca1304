"""Finding out that a model gives no answers before much is spent on it."""

from __future__ import annotations

from ...agents import Model, Prompts, Question, Reply, Request, Turn
from ...agents.forms import form_of
from ...agents.records import StanceStatus
from ...base.errors import BackendError, SetupError
from ..study.keys import Study
from .caller import Caller

_CHECK = Question("check", "Which of these is a number?", ("blue", "seven"))
# Any letter shows that a model can give one, also one that is not on offer.
_MORE_OPTIONS = tuple(f"option {number}" for number in range(3, 9))
_ANY_LETTER = Question(_CHECK.id, _CHECK.text, (*_CHECK.options, *_MORE_OPTIONS))
_REFUSALS = ("refused", "rejected", "prompt-too-long")
_FEWEST_DRAWS = 3
_QUESTIONS_IN_A_ROW = 8


def check_request(model: Model, setup: Caller, draw: int = 0) -> Request:
    """A test call with the settings of a study's own. Whatever its form, this has options."""
    study, has_options = setup.study, not setup.form.coordinates
    prompts = setup.prompts if has_options else Prompts()
    prompt = prompts.turn(_CHECK, context="", own=None, inbox=[])
    return Request(
        model=model.identity,
        purpose="check",
        system=prompts.answer_first,
        prompt=prompt,
        seed=draw,
        temperature=study.temperature,
        max_tokens=model.reply_limit(answer_first=True),
        logprobs=study.probabilities == "logprobs" and has_options,
        turn=Turn(_CHECK, prompt, seed=draw),
        keyed_as=model.keyed_as,
    )


def embedding_check(model: Model) -> Request:
    """A test call to a model that gives embeddings."""
    return Request(model.identity, "embed", "", _CHECK.text, seed=0, keyed_as=model.keyed_as)


def check_draws(study: Study) -> int:
    """How often a model may be asked the test question."""
    return max(_FEWEST_DRAWS, 1 + study.reasks)


def fault(reply: Reply, own_reader: bool, question: Question = _ANY_LETTER) -> StanceStatus:
    """Why a reply gives no answer, or ``ok``. A user's own reader may read what ours cannot."""
    if own_reader:
        return reply.status
    return form_of(question).status(reply, question)


def failed_check(model: Model, request: Request, reply: Reply, own_reader: bool) -> SetupError:
    """The error for a model that gave no answer to the test question."""
    why = _explain(model, request, reply, fault(reply, own_reader))
    return SetupError(
        f"{model.name} gave no answer to a test question, so nothing more was spent. {why}"
    )


def _explain(model: Model, request: Request, reply: Reply, status: StanceStatus) -> str:
    if status == "out-of-tokens":
        limit = model.longest_reply(request.max_tokens)
        where = "the limit in extra" if model.limit_in_extra else "max_tokens (--max-tokens)"
        return (
            f"It used all of its {limit:,} tokens first, as a model that thinks often does. Raise "
            f"{where}, or lower reasoning_effort (--reasoning-effort)."
        )
    if status == "unreadable":
        has_options = request.turn and request.turn.question.options
        lacking = "option is chosen" if has_options else "single answer is given"
        return (
            f"It wrote {reply.text.strip()[:200]!r}, in which no {lacking}. Change the "
            "model or the prompts, allow more --reasks, or give a reader of your own."
        )
    words = reply.detail or reply.text.strip()[:200]
    return (
        f"Its reply was {status}{f' ({words})' if words else ''}. Check the model and the server."
    )


class Watch:
    """Stops a run whose model passed its check, but gives no answers to the real questions.

    Once a model has answered one, later failures are its questions' own and stop nothing, unless
    they are one text over and over: some gateways reply with a notice when a budget is spent.

    Args:
        model: The model.
        own_reader: Whether the user's reader may find answers where ours finds none.
        proven: Whether the run holds replies of the model already.
    """

    def __init__(self, model: Model, own_reader: bool, proven: bool) -> None:
        self._model, self._own_reader, self._proven = model, own_reader, proven
        self._has_answered = False
        self._in_a_row: set[str] = set()  # Questions.
        self._last_text = ""

    def see(self, request: Request, reply: Reply) -> BackendError | None:
        """Take in a new reply. Returns the reason to stop, if there now is one."""
        if request.purpose != "answer" or not request.turn:
            return None
        question = request.turn.question
        if self._has_answered:
            return self._if_repeated(question, reply)
        status = fault(reply, self._own_reader, question)
        self._has_answered = status == "ok"
        # A server's refusals come faster than its answers, so a row of them proves nothing.
        if self._has_answered or self._proven or (reply.detail and status in _REFUSALS):
            return None
        self._in_a_row.add(question.id)
        if len(self._in_a_row) < _QUESTIONS_IN_A_ROW:
            return None
        return BackendError(
            f"{self._model.name} has answered none of its first {_QUESTIONS_IN_A_ROW} questions. "
            f"{_explain(self._model, request, reply, status)} A change to the study needs another "
            "--out."
        )

    def _if_repeated(self, question: Question, reply: Reply) -> BackendError | None:
        if reply.text != self._last_text or reply.status != "ok":
            self._last_text, self._in_a_row = reply.text, set()
        self._in_a_row.add(question.id)
        if len(self._in_a_row) < _QUESTIONS_IN_A_ROW:
            return None
        self._in_a_row = set()
        if fault(reply, self._own_reader, question) == "ok":
            return None
        return BackendError(
            f"{self._model.name} now gives every question the same reply, which is no answer: "
            f"{reply.text.strip()[:200]!r}. Once that is mended, add --retry-unreadable."
        )
