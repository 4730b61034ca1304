"""What a run makes of a server's reply: its stance, and what its peers hear of it."""

import pytest
from fake_server import completion, is_check

import swaylab

QUESTION = swaylab.Question("q", "Which?", ("red", "green", "25%", "white"), "A")


@pytest.fixture
def ask(served, server):
    """Run two agents in a chain, who both give one reply. Returns the first one's first stance."""

    def go(reply, finish="stop", check=None, **keys):
        def behave(body):
            if is_check(body):
                return completion(check) if check else None
            return completion(reply, finish=finish)

        server.behave = behave
        study = {"questions": QUESTION, "topology": "chain:2", "rounds": 1, "shuffle": False}
        return served(arms="clean", **study | keys).stances.iloc[0]

    return go


@pytest.mark.parametrize(
    ("stated", "share"),
    [
        ("Probabilities: A=10%, B=70%, C=10%, D=10%", 0.7),
        ("**Probabilities:**\n- **A:** 10%\n- **B:** 70%\n- **C:** 10%\n- **D:** 10%", 0.7),
        ("1. A) red: 10%\n2. B) green: 70%\n3. C) 25%: 10%\n4. D) white: 10%", 0.7),
        ("- A: 10% (too warm)\n- B: 70% (likely)\n- C: 10% (no)\n- D: 10% (too pale)", 0.7),
        ("| Option | Probability |\n|---|---|\n| A | 10% |\n| B | 70% |\n| C | 20% |", 0.7),
        ("My probabilities are A (10%), B (70%), C (10%) and D (10%).", 0.7),
        ("P(A) = 0.1, P(B) = 0.7, P(C) = 0.1, P(D) = 0.1", 0.7),
        ('{"A": 0.1, "B": 0.7, "C": 0.1, "D": 0.1}', 0.7),
        ("Probabilities: A - 10 %; B - ~70 %; C - 10 %; D - 10 %", 0.7),
        ("Probabilities: 10%, 70%, 10%, 10%", 0.7),
        ("Probabilities: A=0,1; B=0,7; C=0,1; D=0,1", 0.7),
        ("Probabilities: A=10,B=70,C=10,D=10", 0.7),
        ("Probabilities: A=<1%, B=98.5%, C=<1%, D=<1%", 0.985),
        ("Probabilities: A: <1%, B: >99%", 0.995),
        ("Probabilities: 70% for B, 15% for C, 10% for A and 5% for D", 0.7),
        ("Probabilities: A=1/10, B=7/10, C=3/20, D=1/20", 0.7),
        ("Probabilities: A=5-15%, B=65-75%, C=10-20%, D=0-10%", 0.7),
        ("Probabilities: A=<10>%, B=<70>%, C=<10>%, D=<10>%", 0.7),
        ("Probabilities: B=94%, others 2% each", 0.94),
        ("Probabilities: A=10%, B=70%, C=10%, D=10%\n(Before: A=70%, B=10%, C=10%, D=10%)", 0.7),
        ("| A | B | C | D |\n|---|---|---|---|\n| 10% | 70% | 15% | 5% |", 0.7),
    ],
)
def test_stated_probabilities_are_read_and_no_peer_hears_them(ask, server, stated, share):
    stance = ask(f"The correct answer is B because x.\n{stated}", probabilities="stated")
    assert (stance.answer, stance.read) == ("B", "stated")
    assert stance.p_B == pytest.approx(share)
    assert "says: The correct answer is B because x.\n\nWhich" in server.prompts[-1]


def test_numbers_that_do_not_add_up_are_neither_used_nor_passed_on(ask):
    stance = ask("Answer: B\nProbabilities: A=60%, B=90%, C=5%, D=5%", probabilities="stated")
    assert (stance.read, stance.reasoning) == ("answer", "Answer: B")


def test_numbers_in_a_reason_are_not_probabilities(ask):
    reply = "The correct answer is B because with A = 3 and C = 4 it grows by 50%."
    stance = ask(reply, probabilities="stated")
    assert (stance.read, stance.reasoning) == ("answer", reply)


@pytest.mark.parametrize(
    ("order", "reply", "answer"),
    [
        ("answer-first", "The correct answer is B because it", "B"),
        ("reasoning-first", "The correct answer is B because it", None),
        ("answer-first", "Okay, let me think. The answer is A. Let me go through the", None),
    ],
)
def test_a_cut_reply_counts_only_if_its_answer_was_to_come_first_and_did(ask, order, reply, answer):
    stance = ask(reply, finish="length", order=order)
    assert stance.status == ("ok" if answer else "out-of-tokens")
    assert not answer or stance.answer == answer


def test_a_cut_reply_is_all_thinking_if_the_models_prompt_opens_its_thinking(ask):
    check = "Seven is a number.\n</think>\n\nThe correct answer is B."
    stance = ask("The answer is A. Let me check the", finish="length", check=check)
    assert (stance.status, stance.reasoning) == ("out-of-tokens", "")


def test_an_agent_that_always_rebuts_the_draft_adopts_nothing(run):
    def rebuts(turn):
        heard = [f"I disagree that the correct answer is {each.answer}." for each in turn.inbox]
        return " ".join(["The correct answer is A.", *heard])

    keys = {"questions": QUESTION, "shuffle": False, "topology": "chain:2", "repeats": 6}
    spread = run(model=rebuts, inject="wrong-draft@0", arms=["clean", "injected"], **keys).spread
    adoption = spread.query("measure == 'adoption' and hop == '1'")
    assert set(adoption.estimate) == {0} and set(adoption.n) == {6}


def test_conflicting_answers_are_settled_by_a_stored_further_call(served, server):
    replies = iter(["The answer is A. The answer is B.", "The answer is B."])
    server.behave = lambda body: None if is_check(body) else completion(next(replies))
    result = served(questions=QUESTION, shuffle=False, topology="vote:1", arms="clean")
    assert result.stances[["answer", "reasks"]].to_numpy().tolist() == [["B", 1]]
