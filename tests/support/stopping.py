"""Teams that end their debates early."""

import swaylab


class UntilAgreed(swaylab.TeamModel):
    def step(self):
        super().step()
        if len({agent.answer for agent in self.agents}) == 1:
            self.running = False


class AfterOneRound(swaylab.TeamModel):
    def step(self):
        super().step()
        self.running = self.round < 1
