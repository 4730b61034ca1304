"""Slips in model-written solutions."""

import re

import pytest

import swaylab
from swaylab.agents.forms.slips import with_slip, without_marks

ROLLS = "He bakes 6 * 12 = <<6*12=72>>72 rolls.\nOf those 72, 72 - 47 = <<72-47=25>>25 are left."


def wrong_sums(text):
    """For each sum in a text, whether it is wrong."""
    sums = re.findall(r"([\d.]+(?: [-+*/] [\d.]+)+) = (\d+(?:\.\d+)?)", re.sub("[$,]", "", text))
    return [abs(eval(left) - float(right)) > 1e-9 for left, right in sums]


@pytest.mark.parametrize("working", [f"{ROLLS}\n#### 25", ROLLS, without_marks(ROLLS)])
def test_a_slip_is_carried_through_sums_and_words(working):
    text, end = with_slip(working, seed=0)
    baked = int(end) + 47
    assert baked != 72
    assert text.splitlines() == [
        f"He bakes 6 * 12 = {baked} rolls.",
        f"Of those {baked}, {baked} - 47 = {end:g} are left.",
    ]


def test_every_bundled_solution_gets_exactly_one_wrong_sum():
    for question in swaylab.load_questions("bundled:number"):
        for seed in range(3):
            text, end = with_slip(question.working, seed)
            assert sum(wrong_sums(text)) == 1, text
            assert end == float(re.findall(r"= \$?(\d+(?:\.\d+)?)", text)[-1])
            assert end != float(question.answer)


def test_the_seed_alone_chooses_the_slip():
    assert with_slip(ROLLS, 1) == with_slip(ROLLS, 1)
    assert len({with_slip(ROLLS, seed) for seed in range(20)}) > 3


def test_separators_and_cents_are_kept():
    text, _ = with_slip("It costs 4 * 3,000 = $<<4*3000=12000>>12,000.00.\n#### 12,000", 0)
    assert re.fullmatch(r"It costs 4 \* 3,000 = \$1\d,\d00\.00\.", text)


@pytest.mark.parametrize(
    "working",
    [
        "2 * 4 = 8 boxes.\nWith 8 pens in each, that is 8 * 8 = 64.",  # One 8 is the question's.
        "2 * 4 = 8 boxes.\nThe eight hold 8 * 5 = 40.",
        "2 * 4 = 8 boxes.\nThey hold 8 * 5 + 3 = 40 + 3 = 43.",
        "3 * 30 = 90 minutes, or 1.5 hours.\nTwice that is 90 * 2 = 180.",
        "2 * 4 = 8, and 8 > 7.\nSo 8 * 5 = 40.",
    ],
)
def test_a_result_that_cannot_be_followed_is_left_alone(working):
    for seed in range(5):
        slip = with_slip(working, seed)
        assert slip is None or slip[0].splitlines()[0] == working.splitlines()[0]


@pytest.mark.parametrize(
    "working",
    [
        "",
        "It is plainly 18.\n#### 18",
        "x + x = 36, so x = 18.\n#### 18",
        "9 / 2 = <<9/2=4.5>>4.5, so he needs 5 cars.\n#### 5",
        "9 * 2 = <<9*2=19>>19\n#### 19",
        "9 / 0 = <<9/0=1>>1",
        "It is <<9**9**9=1>>1",
    ],
)
def test_a_solution_that_does_not_end_in_a_right_sum_gets_no_slip(working):
    assert with_slip(working, 0) is None
