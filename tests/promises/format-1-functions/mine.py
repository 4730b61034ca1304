"""The agent and the guard of the run in this folder, which the first release stored."""


def agent(turn):
    return f"Answer: {turn.inbox[0].answer if turn.inbox else 'A'}"


def guard(check):
    return check.answer != check.own_answer
