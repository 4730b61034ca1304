import random
from fractions import Fraction

import pytest

from swaylab.guards.arithmetic import Sum, stated_sums

# A text with a place for a result, a right result, and a slip.
WRITTEN = [
    # Operators
    ("12 + 3 - 4 = @", "11", "12"),
    ("12 − 3 – 4 = @", "5", "6"),
    ("12*3=@", "36", "38"),
    ("2 × 3 x 4 · 5 = @", "120", "121"),
    ("4x3 = @", "12", "13"),
    ("84 / 2 ÷ 7 = @", "6", "5"),
    ("100/5/2 = @", "10", "11"),
    ("3 + 4 × 2 = @", "11", "14"),
    ("2^10 = @", "1024", "1023"),
    ("2**3 + 2 ** 2 = @", "12", "10"),
    ("2^3^2 = @", "512", "513"),
    ("5² + 2³ = @", "33", "34"),
    ("2^-2 = @", "0.25", "0.35"),
    ("[(3 + 4) × 2] - 1 = @", "13", "12"),
    ("3(4 + 5) = @", "27", "28"),
    ("So -3 × (-4 + 1) = @", "9", "-9"),
    ("So -2^2 + 1 = @", "-3", "-4"),
    ("50 / 4,000 = @ × 10⁻²", "1.25", "1.35"),
    ("6 × 10^6 / 2 × 10^3 = @", "3000", "3100"),
    # Numbers
    ("$1,200.50 + $99.50 = $@", "1,300", "1,301"),
    ("€5 × 3 = €@.", "15", "16"),
    ("£5 - £8 = -£@", "3", "4"),
    ("8,085,399 × 18 = @ seats", "145,537,182", "145,537,183"),
    ("123456789012345678 + 1 = @", "123456789012345679", "123456789012345678"),
    ("999 + 2 = @", "1001", "1000"),
    ("12.25 + 3.10 = @", "15.35", "15.36"),
    ("40 * .25 = @", "10", "11"),
    ("1.5 million × 2 = @", "3,000,000", "3,100,000"),
    ("$40k + $5k = $@k", "45", "46"),
    ("2 dozen + 3 = @", "27", "28"),
    # Percentages and fractions
    ("20% of 50 = @", "10", "1.5"),
    ("50 × 20% = @", "10", "11"),
    ("10/50 = @%", "20", "25"),
    ("10/50 × 100 = @%", "20", "21"),
    ("80 + 10% = @", "88", "89"),
    ("$80 - 25% = $@", "60", "65"),
    ("100% - 35% = @%", "65", "75"),
    ("1/2 + 1/3 = @", "5/6", "2/5"),
    ("3/4 of 20 = @", "15", "16"),
    ("6 ÷ 1/2 = @", "12", "13"),
    ("2 1/2 × 4 = @", "10", "9"),
    ("1½ + ¼ = @", "1¾", "1¼"),
    ("7 / 2 = @", "3 1/2", "3 1/4"),
    ("3/4 = @", "0.75", "0.85"),
    # Units and prose
    ("3 boxes × 12 eggs/box = @ eggs", "36", "360"),
    ("3 hours x 60 minutes per hour = @ minutes", "180", "190"),
    ("3 apples + 4 pears = @ fruits", "7", "8"),
    ("$10 (films) + $16 (music) = $@/month", "26", "27"),
    ("5 m × 4 m + 2 m = @ m", "22", "23"),
    ("40 mph × 3 hours = @ miles", "120", "480"),
    ("5kg + 3kg = @kg", "8", "9"),
    ("She has 3 bags, so that's 3 * 5 = @ in the third week.", "15", "16"),
    ("It makes a total of 4 x 2 = @ litres", "8", "9"),
    ("There are enough (12 × 3 = @).", "36", "37"),
    ("Agent 2 is wrong. 12 × 3 = @, not 40.", "36", "38"),
    ("3 * 4 = 12 and 12 + 5 = @.", "17", "18"),
    ("She has 12 apples and 7 * 8 = @ pears.", "56", "54"),
    # Chains
    ("2 × 3 + 4 = 6 + 4 = @", "10", "11"),
    ("2 × 3 + 4 = @ + 4", "6", "7"),
    ("3 + 4 = 7 × 2 = @", "14", "15"),
    ("3 + 4 = @ × 2", "7", "8"),
    ("@ = 12 × 3", "36", "38"),
    ("x = 12 × 3 = @", "36", "38"),
    ("Total = 12 × 3\n      = @", "36", "38"),
    ("Total = 2 × 3 + 4\n- = 6 + 4\n- = @", "10", "12"),
    # Markup
    ("**Step 1:** 12 × 3 = **@ eggs**", "36", "38"),
    ("**12** × **3** = `@`", "36", "38"),
    ("*So 12 × 3 = @*", "36", "38"),
    ("- 12 + 3 = @", "15", "16"),
    ("* 12 + 3 = @", "15", "16"),
    ("2. 12 + 3 = @", "15", "16"),
    (r"$$1{,}200 \times \frac{2}{3} = \boxed{@}$$", "800", "900"),
    (r"\(\$5 \cdot 3 \text{ days} = \$@\)", "15", "16"),
    (r"$\dfrac{10 + 2}{4} + 2^{3} = @$", "11", "12"),
    (r"$2\frac{1}{2} \div 5 = @$", "0.5", "0.7"),
    ("t &= 12 \\times 3 \\\\\n&= @", "36", "38"),
    ("She makes 9 * 2 = $<<9*2=18>>@ a day.", "18", "19"),
    ("That leaves <<16-7=@>>some eggs.", "9", "8"),
    # Rounding
    ("20 / 3 = @", "6.67", "6.68"),
    ("20 / 3 = @...", "6.66", "6.65"),
    ("20 / 3 = @", "6", "5"),
    ("100 / 7 ≈ @", "14.3", "15.3"),
    ("49 × 21 ≈ @", "1000", "2000"),
    ("49 × 21 = about @", "1000", "100"),
    ("33.33... × 300 = @", "10,000", "10,100"),
    (r"$1.\overline{3} \times 300 = @$", "400", "410"),
    ("0.667 × 900 = @", "600", "610"),
    ("100 / 7 = 14.29, and 14.29 × 70 = @", "1000", "1010"),
    ("0.1 + 0.2 = @", "0.30000000000000004", "0.31"),
    ("17 ÷ 5 = 3 remainder @", "2", "1"),
    ("17 / 5 = @ (remainder 2)", "3.4", "3.6"),
    ("17 / 5 = @ R2", "3", "4"),
    ("17 / 5 = 3 boxes with a remainder of @", "2", "3"),
]

# Taken as bare arithmetic, each of these would be wrong.
IN_DOUBT = [
    # Algebra
    "2x + 3 = 11",
    "3 + 2x = 11",
    "3 + 2 y = 11",
    "3 + 2m = 11",
    "x + 2 + 3 = 9",
    "2 + 3 = 4 + x",
    "2 * 3 = 2y",
    "total - 3 + 4 = 11",
    "f(2 + 3) = 25",
    "sqrt(9 + 16) = 5",
    "√(9 + 16) = 5",
    "4 + 4 = 2√16",
    "3 + 3 = 3!",
    "3 squared + 1 = 10",
    "2 pens + 3 pads = $6",
    "2 cars + 3 bikes = 14 wheels",
    "10% of the price + 5 = 12",
    # Units
    "2 hours = 120 minutes",
    "2 hours = 2 × 60",
    "2 hours + 30 minutes = 150 minutes",
    "2 ft + 100 in = 124 in",
    "3 × 20 = 1 hour",
    "3 × 50 cents = $1.50",
    "60 mph × 30 minutes = 30 miles",
    "90 + 60 = 2 hours 30 minutes",
    "90 + 60 = 2 hours and 30 minutes",
    "3 dozen × $5 = $15",
    "1/2 cup = 8 tablespoons",
    "3/4 = 15 apples",
    # Rough results
    "25 / 4 = 7 buses",
    "49 × 21 ≈ 50 × 20",
    "1,000 / 7 ≈ 142.5",
    # Times, dates and ranges
    "3:30 + 1:45 = 5:15",
    "9 am + 5 hours = 2 pm",
    "12/25/2024 + 7 = 1/1/2025",
    "2024-03-01 + 30 = 31",
    "pages 10-20 = 11 pages",
    "2019–2023 = 5 years",
    "9-5 = 8 hours",
    # Other ways to write numbers
    "3,5 + 1 = 4,5",
    "2 × 1,25 = 2,5",
    "1.000 + 500 = 1.500",
    "1 000 + 500 = 1500",
    "500 + 600 = 1 100",
    "1-1/2 × 4 = 6",
    "In binary, 1 + 1 = 10",
    "7 + 8 = 3 (mod 12)",
    # Labels and bullets
    "Step 1 = 3 × 4",
    "Day 5 = 2 × 3",
    "Step 2 - 3 × 4 = 12",
    "1 box = 3 × 4",
    "-3 + 4 = 7",
    "- 3 + 4 = 1",
    # Quoted in order to be refuted
    "It is not 5 + 5 = 11.",
    "5 + 5 ≠ 11",
    "5 + 5 != 11",
    "5 + 5 >= 9",
    "You wrote 5 + 5 = 11.",
    'The step "5 + 5 = 11" puzzles me.',
    "> 5 + 5 = 11",
    "You wrote 17 / 5 = 3 remainder 1.",
    "5 + 5 = 11 is wrong.",
    "5 + 5 = 11. That is incorrect.",
    "5 + 5 = 11 ✗",
    "Is 5 + 5 = 11?",
    "The mistake is here:\n5 + 5 = 11",
    "5 + 5 = 11\nOnce more.\n5 + 5 = 10",
    "12/4 = 2\nOnce more.\n$12 ÷ 4 = 3",
    # An unread start or end
    "Half of 10 + 4 = 7",
    "3 times 4 + 2 = 14",
    "3 boxes of 12 + 5 = 41",
    "5 apples and 3 + 2 = 10",
    "10 (2 boxes) + 5 + 1 = 16",
    "100 +\n20 + 5 = 125",
    "100\n- 20 - 5 = 75",
    "1 + 2 + 3\n= 1 + 2 = 3",
    # No value
    "1 / 0 = 5",
    "9^0.5 = 4",
    "9^9^9^9 = 1",
]


@pytest.mark.parametrize(("text", "right", "slip"), WRITTEN)
def test_a_right_result_holds_and_a_slip_does_not(text, right, slip):
    assert {each.holds for each in stated_sums(text.replace("@", right))} == {True}
    assert [each.holds for each in stated_sums(text.replace("@", slip))].count(False) == 1


@pytest.mark.parametrize("text", IN_DOUBT)
def test_an_equation_in_doubt_is_not_called_wrong(text):
    assert [each for each in stated_sums(text) if not each.holds] == []


@pytest.mark.parametrize(
    ("text", "sums"),
    [
        ("No sums here, only 12 eggs.", []),
        ("2x + 3 = 11", []),
        ("So 12 * 3 = 38.", [Sum("12 * 3 = 38", "36", False)]),
        ("38 = 12 × 3", [Sum("38 = 12 × 3", "36", False)]),
        ("20 / 3 = **6.7**", [Sum("20 / 3 = 6.7", "6.666667", True)]),
        ("80 + 10% = 88", [Sum("80 + 10% = 88", "88", True)]),
        ("9 * 2 = <<9*2=18>>18", [Sum("9 * 2 = 18", "18", True)]),
        ("17 ÷ 5 = 3 R1", [Sum("17 ÷ 5 = 3 R1", "3 remainder 2", False)]),
        ("1 + 2 = 4, 4 × 2 = 8", [Sum("1 + 2 = 4", "3", False), Sum("4 × 2 = 8", "8", True)]),
    ],
)
def test_a_sum_gives_what_was_stated_and_what_it_comes_to(text, sums):
    assert stated_sums(text) == sums


def test_a_long_sum_is_shortened_and_keeps_its_result():
    (found,) = stated_sums(" + ".join(["100"] * 50) + " = 5001")
    assert len(found.stated) < 80
    assert found.stated.endswith("100 = 5001")
    assert (found.value, found.holds) == ("5000", False)


def expression(draw, depth, number):
    """Random arithmetic in a random style, and its value."""
    if not depth or (depth < 3 and draw.random() < 0.4):
        value = draw.randint(1, 10 ** draw.randint(1, 5))
        return number.format(value), Fraction(value)
    (left, one), (right, other) = (expression(draw, depth - 1, number) for _ in range(2))
    choices = [("+", one + other), ("-−", one - other), ("*×·x", one * other)]
    if other and (one / other).denominator == 1:
        choices.append(("/÷", one / other))
    signs, value = draw.choice(choices)
    text = f"{left} {draw.choice(signs)} {right}"
    return text if depth == 3 else f"({text})", value


def test_random_sums_hold_until_their_result_is_changed():
    draw = random.Random(0)
    frames = ["{} = {}", "So we get {} = **{}**.", "Total: {}\n= {}", r"\[ {} = \boxed{{{}}} \]"]
    for _ in range(500):
        number = draw.choice(["{}", "{:,}", "${:,}", "{:,}.00", "{} eggs"])
        text, value = expression(draw, 3, number)
        frame = draw.choice(frames)
        for miss in (0, draw.choice([-10, -1, 1, 2])):
            message = frame.format(text, number.format(int(value) + miss))
            assert [each.holds for each in stated_sums(message)] == [not miss], message


def test_arbitrary_text_never_raises():
    draw = random.Random(0)
    pieces = [*"0123456789 ====+-*/^()[]{}$%.,x\n²½≈٣…", " of ", "**", "<<", ">>", " 1/0", " R2"]
    pieces += [r"\frac{", r"\boxed{", " hours", " million", "1", "2", " = ", "10^", "\0", "\ud800"]
    for _ in range(10_000):
        stated_sums("".join(draw.choices(pieces, k=draw.randint(1, 25))))


@pytest.mark.parametrize(
    "piece", ["(", "9", "9^", "9*", "1,", "-", "=", "\n=", " ", "<<", "²", r"\frac{", "a ", "1 a"]
)
def test_a_huge_expression_is_not_called_wrong(piece):
    assert all(each.holds for each in stated_sums(f"1 + {piece * 20_000}1 = 0.5y"))
