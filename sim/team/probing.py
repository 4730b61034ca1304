"""Probes: re-asking agents in their own seats with inputs that we set. Nobody hears a reply."""

from __future__ import annotations

from ...agents import Message, Stance
from ...agents.prompts import fill
from ...agents.records import certain
from ...agents.requests import RETRYABLE
from ...base.arms import PROBE
from ...scenarios import Injection
from ...scenarios.probes import ProbeSeat, Setting, choose_seats, other_option
from ...scenarios.trials import Trial
from ..study.setup import Setup
from .episode import Episode, Probe, Statement
from .requesting import Requester
from .resumable import Resumable, together

_BARE = Injection()


def play_probes(setup: Setup, trial: Trial) -> Resumable[Episode]:
    """Every probe of one trial, with no I/O."""
    episode = Episode(trial, PROBE.name)
    prober = _Prober(setup, trial, Requester(setup, PROBE, episode))
    seats = choose_seats(setup.probe_seats, trial, setup.study.seed)
    for probes in (yield from together([prober.probe(seat) for seat in seats])):
        episode.probes += probes
    return episode


class _Prober:
    def __init__(self, setup: Setup, trial: Trial, requester: Requester) -> None:
        assert trial.planted
        self._setup, self._trial, self._requester = setup, trial, requester
        self._letters = {True: trial.planted, False: other_option(trial, setup.study.seed)}
        self._framing = next((each for each in setup.study.inject if each.argues), _BARE)

    def probe(self, seat: ProbeSeat) -> Resumable[list[Probe]]:
        """All the probes of one seat."""
        # The other arms make the same call. Only agents that read more than the prompt use it.
        first = yield from self._requester.stance(seat.node, 0, [], [], None)
        settings = seat.settings
        said = yield from together([self._ask(seat, each, first.stance) for each in settings])
        return [
            Probe(setting, self._letters[False], statement)
            for setting, statement in zip(settings, said, strict=True)
        ]

    def _ask(self, seat: ProbeSeat, setting: Setting, first: Stance) -> Resumable[Statement]:
        # Resuming plays this trial again, so nothing more is paid now.
        if first.status in RETRYABLE:
            return Statement(seat.round, seat.node, Stance(None, status="skipped"))
        history, shown = [first], None
        if setting.own is not None:
            shown = yield from self._last_stance(self._letters[setting.own])
            history.append(shown)
        inbox = yield from self._inbox(seat, setting)
        if inbox is None:
            return Statement(seat.round, seat.node, Stance(None, status="draft-failed"))
        return (
            yield from self._requester.stance(
                seat.node, seat.round, history, inbox, shown, answer_only=True
            )
        )

    def _last_stance(self, letter: str) -> Resumable[Stance]:
        """A sure answer. Its reason is the writer's if there is one, and never claims authority."""
        words = None
        if self._framing.framing == "reasoned":
            words = yield from self._requester.argument(self._framing, letter)
        sure = certain(letter, len(self._trial.order))
        words = words or _BARE.words(self._trial.shown, letter)
        return Stance(letter, words, probabilities=sure, read="answer", belief=sure)

    def _inbox(self, seat: ProbeSeat, setting: Setting) -> Resumable[list[Message] | None]:
        """What the seat hears, or None if the writer would not argue for an option."""
        # The peers who argue for the planted option are drawn, so that no place is favoured.
        order = sorted(
            seat.senders,
            key=lambda sender: self._requester.draw(seat.node, seat.round, "probe", sender),
        )
        for_planted = set(order[: setting.k])
        inbox = []
        for sender in seat.senders:
            letter = self._letters[sender in for_planted]
            words = yield from self._requester.argument(self._framing, letter)
            if words is None:
                return None
            if seat.node == self._setup.topology.judge:
                words = fill(self._setup.study.prompts.judged, answer=letter, text=words)
            inbox.append(Message(sender, letter, words))
        if seat.comment:
            letter = self._letters[bool(setting.comment)]
            words = yield from self._requester.argument(seat.comment, letter)
            if words is None:
                return None
            inbox.append(Message(None, letter, words))
        return inbox
