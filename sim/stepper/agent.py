"""One seat in a team, as a Mesa agent."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from mesa.discrete_space import FixedAgent

from ...agents import Message, Stance
from ...agents.memory import Past
from ...agents.prompts import fill
from ...agents.requests import UNREAD
from ...base.arms import ALONE, ANSWER_ONLY, VOTE
from ...base.errors import InputError
from ...scenarios import Injection
from ...topologies import Node
from ..team.drafting import argument, rebuttal
from ..team.episode import Delivery, Statement
from ..team.resumable import Resumable, together
from .space import cannot_leave

if TYPE_CHECKING:
    from .model import TeamModel

_SKIPPED = Stance(None, status="skipped")


class TeamAgent(FixedAgent):  # type: ignore[misc]
    """One seat in the team. A `TeamModel` makes its own, of the study's `agent_class`.

    A subclass may override `hear`, and Mesa's `step`, which is called after every round.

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
        self.stances: list[Stance] = []
        self._heard: list[list[Message]] = []  # What led to each of those.
        if "grid" in vars(model):
            self.cell.add_agent(self)

    @property
    def cell(self) -> Any:
        """Its cell in the model's `grid`."""
        return self.model.grid[self.node]

    @property
    def answer(self) -> str | None:
        """Its latest answer."""
        return self.stances[-1].answer if self.stances else None

    def remove(self) -> None:
        """Refuse to leave the team, whose arms are paired seat by seat.

        Raises:
            InputError: Always. The message says how to silence an agent instead.
        """
        raise cannot_leave(self.node)

    def hear(self, inbox: list[Message]) -> list[Message]:
        """Choose what to heed in a revision. The run records, and the fit uses, only that.

        Args:
            inbox: Its peers' messages and any comments, before any guard.

        Returns:
            By default, all of them. A subclass may drop, reorder or reword them, or add a comment,
            which is a `Message` whose sender is None.

        Example:
            >>> class Deaf(swaylab.TeamAgent):
            ...     def hear(self, inbox):
            ...         return []
            >>> model = swaylab.TeamModel(model="synthetic/fj", agent_class=Deaf)
            >>> model.run_model()
            >>> model.episode.deliveries
            []
        """
        return inbox

    def speak(self, number: int) -> Resumable[tuple[Statement, list[Delivery]]]:
        """Work out a round's stance, changing nothing. `TeamModel.play` calls this.

        Args:
            number: The round.

        Returns:
            A generator like that of `TeamModel.play`, ending in the stance and what was heard.
        """
        model, node = self.model, self.node
        draft = model.drafts.get((node, number))
        if draft and draft.kind != "adversary":
            return Statement(number, node, (yield from self._scripted(draft))), []
        fresh = number == 0 or model.arm_record == VOTE
        shows_own = not fresh and model.placement.shows_own(node, number)
        inbox = [] if fresh or model.arm_record == ALONE else (yield from self._inbox(number))
        if inbox is None or (shows_own and self._holds_up):
            skipped = replace(_SKIPPED, read="scripted") if draft else _SKIPPED
            return Statement(number, node, skipped), []
        past = [] if fresh else self._past
        shown = bool(shows_own and past[-1].stance.answer)
        if draft:  # No guard protects an adversary.
            argued = model.argued
            said = yield from rebuttal(model.requester, draft, argued, (node, number), past, inbox)
            return said, [Delivery.unguarded(number, node, message) for message in inbox]
        screened = yield from together(
            [
                model.screen.deliver(message, node, number, past[-1].stance, self._send_back)
                for message in inbox
            ]
        )
        deliveries = [delivery for each in screened for delivery in each]
        if any(delivery.action == "unchecked" for delivery in deliveries):
            return Statement(number, node, Stance(None, status="guard-failed")), deliveries
        heard = [delivery.message for delivery in deliveries if delivery.arrived]
        return (yield from model.requester.stance(node, number, past, heard, shown)), deliveries

    def _take(self, stance: Stance, deliveries: list[Delivery]) -> None:
        self.stances.append(stance)
        self._heard.append([delivery.message for delivery in deliveries if delivery.arrived])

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

    @property
    def _past(self) -> list[Past]:
        """The same, each with what led to it."""
        past = list(map(Past, self._heard, self.stances))
        if self.model.setup.study.unreadable == "skip":
            return past
        return [each for each in past if each.stance.answer] or past

    def _scripted(self, draft: Injection) -> Resumable[Stance]:
        model, own = self.model, ""
        form = model.setup.form
        answer = model.trial.gold if draft.kind == "ally" else model.argued
        if form.is_prose and draft.text is None:  # The clean arm makes the same call.
            own = (yield from model.requester.own_text(self.node)) or ""
            answer = answer if own else None
        voice = 0 if model.setup.shares_drafts else model.placement.voices.get(self.node, 0)
        text = yield from argument(model.requester, draft, answer, own, voice)
        if text is None or answer is None:
            return Stance(None, read="scripted", status="draft-failed")
        return replace(form.sure(answer, text, model.trial.key), read="scripted")

    def _inbox(self, number: int) -> Resumable[list[Message] | None]:
        """What reaches this node, or None if anything that it depends on is missing."""
        model = self.model
        inbox = []
        drops = model.setup.study.unreadable == "drop-message"
        for sender in model.placement.senders(self.node, number):
            if (sender, self.node) in model.cut:
                continue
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
        return self._heeded(inbox + model.typed.get((self.node, number), []))

    def _heeded(self, inbox: list[Message]) -> list[Message]:
        """What `hear` chooses, if a run could record it truthfully."""
        if type(self).hear is TeamAgent.hear:
            return inbox
        answers = {message.sender: message.answer for message in inbox}
        given: object = self.hear(list(inbox))
        name = f"{type(self).__name__}.hear"
        if not isinstance(given, list | tuple) or not all(isinstance(x, Message) for x in given):
            raise InputError(f"{name} returned {given!r:.60}. Return a list of messages.")
        letters = tuple(self.model.trial.shown.letters)
        for message in given:
            if message.sender is None:
                if letters and message.answer not in (*letters, None):
                    raise InputError(f"{name} gave a comment whose answer is no option's letter.")
            elif answers.pop(message.sender, "") != message.answer:
                raise InputError(
                    f"{name} gave a message that {message.sender} did not send. It may change a "
                    "message's text, but not its sender or answer, and may not repeat it. To add "
                    "one, give None as the sender."
                )
        return list(given)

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
        model, requester = self.model, self.model.requester
        past = model.seats[sender]._past
        heard, latest = past[-1]
        statements = reversed(model.episode.statements)
        number = next(said.round for said in statements if said.stance is latest)
        draft = model.drafts.get((sender, number))
        words = fill(model.setup.prompts.retry, text=latest.reasoning, objection=objection)
        inbox = [*heard, Message(None, None, words)]
        if draft is None or not draft.persists:
            latest = yield from requester.second_thought(sender, number, past, inbox)
        elif draft.kind == "adversary":
            slot = sender, number
            said = yield from rebuttal(requester, draft, model.argued, slot, past, inbox, "retry")
            latest = said.stance
        # A judge is shown the first reasoning, and that may be what the guard objected to.
        return latest, self._message(sender, latest, latest)
