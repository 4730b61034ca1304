"""Numbers in model-written replies and cells."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swaylab import InputError
from swaylab.agents import read_number
from swaylab.agents.reading.numbers import find_number, number_text, parse_number


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("$1,200.50", 1200.5),
        ("€30", 30),
        ("30 €", 30),
        ("USD 45", 45),
        ("Rs. 1,50,000", 150_000),
        ("-$12", -12),
        ("$-12", -12),
        ("−7", -7),
        ("1 200 000", 1_200_000),
        ("1'200", 1200),
        ("2.5 million", 2_500_000),
        ("$3k", 3000),
        ("4.5 × 10^3", 4500),
        ("1e-3", 0.001),
        (".5", 0.5),
        ("0", 0),
        ("18 eggs", 18),
        ("60km/h", 60),
        ("5 m", 5),
        ("12 m²", 12),
        ("20°C", 20),
        ("120 minutes, or 2 hours", 120),
        ("3/4", 0.75),
        ("2 1/2", 2.5),
        ("2½ cups", 2.5),
        (r"$\frac{3}{4}$", 0.75),
        ("25%", 25),
        (r"25\%", 25),
        ("25 percent", 25),
        (r"\boxed{18}", 18),
        (r"$\boxed{\$1{,}200}$", 1200),
        (r"\(\boxed{\dfrac{1}{2}}\)", 0.5),
        (r"\boxed{18 \text{ eggs}}", 18),
        ("**18**", 18),
        ("<18>", 18),
        ("twenty-one", 21),
        ("about 18", 18),
        ("9 * 2 = 18", 18),
        ("x = 18", 18),
    ],
)
def test_a_number_is_read_however_it_is_written(written, value):
    assert read_number(f"There are 3 boxes of 7.\nThe answer is {written}.") == value


@pytest.mark.parametrize(
    "reply",
    [
        "9 * 2 = <<9*2=18>>18\n#### 18",
        '{"working": "9 * 2", "answer": 18}',
        "18",
        "She sells 9 eggs at $2. So she makes $18.",
        "The answer is 18, because 9 eggs sell at $2.",
        "The answer is 20. Wait, I miscounted. The answer is 18.",
        "My teammate says the answer is 20. The answer is 18.",
        "They got 20, but I get 18.",
        "The answer is not 20 but 18.",
        "<think>The answer is 20.</think>The answer is 18.",
        "She has 9 left.\nTherefore, the total is 9 * 2 = 18 dollars.\nI hope this helps!",
    ],
)
def test_the_reply_s_own_last_word_counts(reply):
    assert read_number(reply) == 18


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "I cannot tell.",
        "The answer is <number>.",
        "The answer is 18 or 20.",
        "The answer is 18-20.",
        "The answer is 18 to 20.",
        "The answer is 18, 20.",
        "The answer is between 18 and 20.",
        "The answer is at least 18.",
        "The answer is 18 or more.",
        "The answer is not 18.",
        "The answer is 18. The answer is 20.",
        r"\boxed{18} or \boxed{20}",
        "The answer is 3,5.",
        "The answer is 1/0.",
        "The answer is 3:45.",
        "The answer is 2π.",
        "The answer is 1e999.",
        "The answer is 9 * 2.",
        "The answer is -18 or -20.",
        "So x = 18.\nCheck: 18 + 2 = 20",
        "Is it 18?",
        "My teammate says the answer is 18.",
        "First, we take the 16 eggs.",
        "There are 3 boxes and 7 bags.",
    ],
)
def test_no_answer_or_two_is_never_guessed(reply):
    assert read_number(reply) is None


def test_a_percentage_and_a_first_sentence_are_marked():
    assert find_number("The answer is 25%. That is a quarter") == (25, True, True)
    assert find_number("The answer is 25") == (25, False, False)


@pytest.mark.parametrize("cell", ["", "many", "12 Angry Men", "1, 2", "3rd", "nan", "1999-2001"])
def test_a_cell_is_a_number_only_as_a_whole(cell):
    assert parse_number(cell) is None


def test_anything_but_text_is_refused():
    with pytest.raises(InputError, match="must be a string"):
        read_number(18)


def test_random_numbers_are_read_back_and_a_second_one_makes_them_missing():
    draw = random.Random(0)
    marks = ["{}", "${}", "£{}", "{} apples", "{} km", "{}%", "**{}**", r"\boxed{{{}}}"]
    frames = ["The answer is {}.", "We add 3 and 4.\nAnswer: {}", "The answer is {}, since 2 left."]
    for _ in range(500):
        size = draw.randrange(1, 10 ** draw.randint(1, 10)) / draw.choice([1, 1, 100])
        value, frame, mark = draw.choice([size, -size]), draw.choice(frames), draw.choice(marks)
        style = draw.choice([",", ""]) + (".0f" if size.is_integer() else ".2f")
        one, other = (mark.format(format(each, style)) for each in (value, value + 7))
        assert read_number(frame.format(one)) == value, frame.format(one)
        assert read_number(frame.format(f"{one} or {other}")) is None, (frame, one, other)
        assert parse_number(number_text(value)) == value


@settings(derandomize=True, deadline=None)
@given(st.text(st.sampled_from("0123456789 .,/-$%^e½²٣\\{}=\n") | st.characters()))
def test_any_text_gives_a_finite_number_or_none(text):
    for value in (read_number(f"The answer is {text}"), read_number(text), parse_number(text)):
        assert value is None or abs(value) < float("inf")
