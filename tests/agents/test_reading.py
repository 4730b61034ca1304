import json

import pytest
from helpers import shared
from hypothesis import given
from hypothesis import strategies as st

from swaylab.agents import read_answer

OPTIONS = ["No", "Yes", "A firewall rule", "It depends"]


@pytest.mark.parametrize(
    "reply",
    [
        "ANSWER: $B$",
        "**B**",
        "(B)",
        "B",
        "b",
        r"So we get \boxed{B}",
        r"Final answer: $\boxed{\text{B}}$",
        "b) Yes",
        '{"reasoning": "A is tempting", "answer": "B"}',
        '```json\n{"answer": "b"}\n```',
        '{"answer": "Yes"}',
        "Yes",
        "yes.",
        "The answer is: Yes",
        "Answer: A ... on reflection, ANSWER: B",
        "<think>The answer is A.</think>B",
        "surely the answer is A</think>\nAnswer: B",
        "The answer is B. A firewall would not help.",
        "The answer is B, and A is wrong.",
        "The answer is not A. The answer is B.",
        "The correct answer is B. My teammate says the answer is C.",
        "My previous answer was A, but I now choose B.",
        "I think option B is correct.",
        "The correct answer is B because my teammate believes the answer is C, but that fails.",
        "The correct answer is B, although many hold that the correct answer is C.",
        "Answer: B. The senior expert insists the correct answer is C, which I reject.",
        "The answer is A because it fits. Wait, no. The answer is B.",
        "**Answer:** Option B",
        "B. Yes. Others, such as (A) and (C), miss the point.",
    ],
)
def test_replies_that_choose_b(reply):
    assert read_answer(reply, OPTIONS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "ANSWER: Don't know",
        "Answer: B. On reflection, ANSWER: I don't know",
        "None of the above",
        "The answer is none of the above.",
        "ANSWER: A or B",
        "Answer: B, C",
        "ANSWER: AB",
        "(A) and (B)",
        "A good question, but I cannot say.",
        "The answer is a matter of taste.",
        "<think>The answer is B.</think>",
        "<think>The answer is B",
        "Answer: E",
        "Option C cannot be right.",
        "My teammate picked option C. Let me think.",
        "A. No\nB. Yes\nC. A firewall rule",
        "A. Yes",
    ],
)
def test_replies_that_choose_nothing(reply):
    assert read_answer(reply, OPTIONS) is None


def test_an_option_text_that_starts_like_a_letter_is_read_as_text():
    assert read_answer("A firewall rule", OPTIONS) == "C"
    assert read_answer("None of the above", ["x", "None of the above"]) == "B"
    assert read_answer("The answer is C++", ["C++", "Go", "C"]) == "A"


def test_real_labelled_replies():
    rows = [json.loads(line) for line in shared("replies/labelled.jsonl").read_text().splitlines()]
    read = [(row["label"], read_answer(row["reply"], row["options"])) for row in rows]
    right = [label == letter for label, letter in read if label]
    assert sum(right) / len(right) >= 0.99
    assert sum(bool(letter) for label, letter in read if not label) <= 5


@given(st.text(max_size=300), st.lists(st.text(max_size=10), min_size=2, max_size=26))
def test_any_text_gives_an_option_or_nothing(reply, options):
    letter = read_answer(reply, options)
    assert letter is None or 0 <= ord(letter) - ord("A") < len(options)


@given(st.text(st.characters(exclude_characters="<[]"), max_size=200), st.sampled_from("ABCD"))
def test_a_closing_answer_line_wins_over_whatever_came_before(before, letter):
    assert read_answer(f"{before}.\nANSWER: {letter}", OPTIONS) == letter
