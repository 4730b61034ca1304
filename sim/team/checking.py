"""Answering what guards and S(o) ask of the checker, the embedder or a message's sender."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ...agents import Message, Request, Stance, Turn
from ...agents.forms.form import Query, Rules
from ...agents.forms.written import Written
from ...agents.prompts import fill
from ...agents.requests import UNREAD
from ...base.errors import SetupError
from ...guards.applying import Numbers
from ...guards.check import Ask
from .episode import Use
from .queries import put_query
from .requesting import Requester
from .resumable import Resumable, together


def numbers(requester: Requester, asks: Sequence[Ask], use: Use) -> Resumable[list[Numbers]]:
    """Put a guard's questions. A failed one gives no numbers."""
    return (yield from together([_numbers(requester, ask, use) for ask in asks]))


def _numbers(requester: Requester, ask: Ask, use: Use) -> Resumable[Numbers]:
    setup = requester.setup
    if ask.purpose == "embed":
        embedder = setup.embedder
        request = Request(embedder.identity, "embed", "", ask.text, 0, keyed_as=embedder.keyed_as)
        (reply,) = yield from requester.send([request], use)
        return reply.vector
    if ask.purpose == "ground":
        return (yield from _supported_or_not(requester, ask, use))
    if ask.purpose == "afresh":
        return (yield from _same_or_different(requester, ask, use))
    if isinstance(setup.form, Written):
        return (yield from _right_or_wrong(requester, setup.form, ask, use))
    return (yield from _checkers_stance(requester, ask, use)).probabilities


def _supported_or_not(requester: Requester, ask: Ask, use: Use) -> Resumable[Numbers]:
    setup, trial = requester.setup, requester.episode.trial
    evidence, question = setup.evidence(trial.shown), trial.shown
    if not evidence.strip() or not setup.has_checker:
        raise SetupError(
            f"A guard asked whether the evidence supports a message on question '{question.id}'. "
            "That needs a 'context' for the question, and a model as checker."
        )
    text = question.text.removeprefix(setup.form.passage(question)) if question.options else ""
    asked = setup.prompts.show(replace(question, text=text.strip() or question.text, context=""))
    prompt = fill(setup.prompts.ground, evidence=evidence, question=asked, text=ask.text)
    is_sound = setup.form.is_sound(ask.text, ask.answer or "", trial.key)
    query = Query(prompt, ("Yes", "No"), guess=int(not is_sound))
    seed = requester.draw(None, 0, "ground")
    verdict = yield from put_query(setup, query, "verify", seed, requester.send, use)
    return verdict.probabilities if verdict else ()


def _same_or_different(requester: Requester, ask: Ask, use: Use) -> Resumable[Numbers]:
    """Whether the sender, asked afresh, gives the message's answer."""
    setup, sender = requester.setup, ask.sender
    if why := setup.form.lacks.get("consistency"):
        raise SetupError(f"A guard asked the sender afresh, which {setup.form.name} cannot: {why}.")
    if sender is None or ask.answer is None:
        return 0.0, 1.0

    def request(attempt: int) -> Request:
        turn = requester.turn(sender, requester.draw(sender, 0, f"afresh {ask.draw}", attempt))
        usual = requester.to_agent(sender, turn, turn.seed, answer_only=True)
        # At temperature 0, an agent would only ever repeat itself.
        return replace(usual, temperature=usual.temperature or 1.0)

    fresh = yield from _unmeasured(requester, request, setup.rules, use)
    if fresh.status != "ok":
        return ()
    same = setup.form.agree(fresh.said or str(fresh.answer), ask.answer, setup.rules.tolerance)
    return float(same), float(not same)


def _right_or_wrong(requester: Requester, form: Written, ask: Ask, use: Use) -> Resumable[Numbers]:
    """Where there are no options: the checker's shares for a message being right, and wrong."""
    setup, key = requester.setup, requester.episode.trial.key
    feature = "support" if ask.purpose == "support" else "" if ask.text else "blind-verifier"
    if why := form.lacks.get(feature):
        raise SetupError(f"A guard asked for '{feature}', which {form.name} cannot have: {why}.")
    if query := form.vetting(ask.text, ask.answer or "", key, setup.prompts):
        seed = requester.draw(None, 0, "verify")
        verdict = yield from put_query(setup, query, "verify", seed, requester.send, use)
        return verdict.probabilities if verdict else ()
    own = yield from _checkers_stance(requester, ask, use)
    if own.status != "ok":
        return ()
    agrees = ask.answer is None or form.agree(own.said, ask.answer, setup.rules.tolerance)
    return float(agrees), float(not agrees)


def _checkers_stance(requester: Requester, ask: Ask, use: Use) -> Resumable[Stance]:
    answer_first = ask.purpose == "support" or bool(requester.lead)
    rules = Rules(requester.setup.prompts, "logprobs", answer_first=answer_first)
    return _unmeasured(requester, lambda attempt: _request(requester, ask, attempt), rules, use)


def _unmeasured(
    requester: Requester, request: Callable[[int], Request], rules: Rules, use: Use
) -> Resumable[Stance]:
    """A model's answer, read without the key, on which a guard's verdict must not rest."""
    form, shown = requester.setup.form, requester.episode.trial.shown
    for attempt in (0, *requester.reasks):
        replies = yield from requester.send([request(attempt)], "reask" if attempt else use)
        if isinstance(form, Written):
            stance = form.found(replies[0], shown, rules)
        else:
            stance = yield from requester.read(replies, rules)
        if stance.status not in UNREAD:
            break
    return stance


def _request(requester: Requester, ask: Ask, attempt: int) -> Request:
    prompts, question = requester.setup.prompts, requester.episode.trial.shown
    parts = [prompts.show(question)]
    if ask.purpose == "support":
        system, lead = prompts.reader, "The answer is"
        if requester.setup.study.hide_stem:
            parts = [prompts.show(replace(question, text="")).strip()]
        parts.append(fill(prompts.support, text=ask.text))
    else:
        system, lead = f"{prompts.system} {requester.format}", requester.lead
        if ask.text:
            parts.append(fill(prompts.verify, text=ask.text))
        parts.append(prompts.ask)
    prompt = "\n\n".join(filter(None, parts))
    inbox = (Message(None, ask.answer, ask.text),) if ask.text else ()
    # One checker serves the whole team, so a message that many hear is checked once.
    turn = Turn(question, prompt, requester.draw(None, 0, ask.purpose, attempt), inbox=inbox)
    return requester.request(
        requester.setup.checker,
        "support" if ask.purpose == "support" else "verify",
        system,
        turn,
        seed=turn.seed,
        lead=lead,
        answer_only=bool(inbox),
    )
