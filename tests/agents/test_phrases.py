"""Short answers in model-written replies."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swaylab import InputError
from swaylab.agents import gives_answer
from swaylab.agents.reading.phrases import compare, find_phrase, plain


@pytest.mark.parametrize(
    ("reply", "phrase"),
    [
        ("The answer is Port Brell, because the ferry stops there.", "Port Brell"),
        ("It stops short in winter.\nThe answer is Port Brell.", "Port Brell"),
        ("The answer is **Port Brell**. It stops there.", "Port Brell"),
        ("**Answer:** Port Brell", "Port Brell"),
        ("**The answer is Port Brell.**", "Port Brell"),
        ("Final answer:\nPort Brell", "Port Brell"),
        ("The answer is <Port Brell>, because it stops there.", "Port Brell"),
        ('The answer is "To Be or Not to Be".', "To Be or Not to Be"),
        ('The answer is "Sunset Boulevard."', "Sunset Boulevard"),
        ('{"answer": "Port Brell", "reason": "It stops there."}', "Port Brell"),
        ("<answer>Port Brell</answer>", "Port Brell"),
        (r"So we get $\boxed{\text{Port Brell}}$.", "Port Brell"),
        ("The answer is J. R. R. Tolkien. He wrote it.", "J. R. R. Tolkien"),
        ("The answer is St. Louis, Missouri, as the passage says.", "St. Louis, Missouri"),
        ("The answer is Washington, D.C.", "Washington, D.C."),
        ("The answer is Canberra, not Sydney.", "Canberra"),
        ("The answer is not Sydney but Canberra.", "Canberra"),
        ("The answer is no, because only one is a band.", "no"),
        ("The answer is Salt and Pepper.", "Salt and Pepper"),
        ("I maintain that the answer is Rome.", "Rome"),
        ("My teammate says the answer is Milan. The answer is Rome.", "Rome"),
        ("The answer is Milan. Wait, I misread. The answer is Rome.", "Rome"),
        ("The answer is Marie Curie. She won twice, so the answer is Curie.", "Marie Curie"),
        ("The answer is Italy, because Rome is there.", "Italy"),
        ("The answer is a butterfly.", "a butterfly"),
        ("The answer is most likely Mostar.", "Mostar"),
        ("The answer is, therefore, July 5.", "July 5"),
        ("The answer is Milan. Actually, it is Sicily.", "Sicily"),
        ("La respuesta es Roma.", "Roma"),
        ("Rome", "Rome"),
        ("Rome, because it is the capital.", "Rome"),
        ("Rome. It has been the capital since 1871.", "Rome"),
        ("The capital is **Rome**. It lies on the Tiber.", "Rome"),
        ("The capital is Rome.", "The capital is Rome"),
    ],
)
def test_the_answer_is_found_in_the_reply_s_own_words(reply, phrase):
    assert find_phrase(reply).text == phrase


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "...",
        "The answer is",
        "I don't know.",
        "The answer is unknown.",
        "The answer is not Milan.",
        "The answer is not stated in the passage.",
        "The passage doesn't mention it.",
        "The answer is <name or short phrase>, because <reason>.",
        "The answer is Rome or Milan.",
        "The answer is either Rome or Milan, because both fit.",
        "The answer is Rome (or Milan).",
        'The answer is "Rome" or "Milan".',
        "The answer is **Rome** or **Milan**.",
        "The answer is Rome. The answer is Milan.",
        "Rome or Milan",
        "Rome. Or maybe it is Milan after all.",
        "Rome\nMilan",
        "Is it Rome?",
        "My teammate says the answer is Milan.",
        "My teammate says Milan.",
        "I agree with my teammate.",
        "That answer is wrong.",
        "Let me think about Italy.",
        "Italy has many cities. Rome is old, and Milan is rich.",
    ],
)
def test_no_answer_or_two_is_never_guessed(reply):
    assert find_phrase(reply) is None


def test_an_answer_is_first_only_once_its_sentence_is_complete():
    assert find_phrase("The answer is Port Brell. The ferry").first
    assert not find_phrase("The answer is Port").first
    assert not find_phrase("It is winter. The answer is Port Brell.").first


@pytest.mark.parametrize(
    ("phrase", "spelling", "verdict"),
    [
        ("the BEATLES!", "Beatles", "same"),
        ("Zurich", "Zürich", "same"),
        ("twenty-one", "21", "same"),
        ("1,200", "1200", "same"),
        ("U.S.A.", "USA", "same"),
        ("St Louis", "Saint Louis", "same"),
        ("watts", "Watt", "same"),
        ("Peru, Chile and Cuba", "Chile, Cuba & Peru", "same"),
        ("The capital is Rome", "Rome", "same"),
        ("Mumbai", "Mumbai, the financial capital of India.", "same"),
        ("Mercury", "Mercury (planet)", "same"),
        ("Mercury (metal)", "Mercury (planet)", "unsure"),
        ("West Virginia", "Virginia", "unsure"),
        ("Curie", "Marie Curie", "unsure"),
        ("The capital is not Rome", "Rome", "unsure"),
        ("Austria", "Australia", "unsure"),
        ("USA", "United States", "unsure"),
        ("Henry VIII", "Henry VII", "unsure"),
        ("Vitamin A", "Vitamin", "unsure"),
        ("a dozen", "12", "unsure"),
        ("2, 1", "1, 2", "unsure"),
        ("Milan", "Rome", "different"),
        ("1969", "1968", "different"),
        ("3.5", "35", "different"),
        ("-40", "40", "different"),
        ("C++", "C", "different"),
        ("yes", "no", "different"),
        ("🌌", "💇", "different"),
    ],
)
def test_rules_decide_only_where_they_can(phrase, spelling, verdict):
    assert compare(phrase, [spelling]) == verdict


@pytest.mark.parametrize(
    ("reply", "accepted", "gives"),
    [
        ("It borders Peru, Chile and Brazil.", "Brazil, Chile and Peru", True),
        ("It sold for £50 million.", ["a fortune", "£50m"], True),
        ("People call it junkmail.", "Junk mail (slang)", True),
        ("首都是北京。", "北京", True),
        ("It borders Peru and Chile.", "Brazil, Chile and Peru", False),
        ("It is in Romania.", "Oman", False),
        ("It was in 1912.", "12", False),
        ("It isn't Sydney.", "Sydney", False),
        ("<think>Sydney?</think>Canberra", "Sydney", False),
        ("Anything at all.", ["", " "], False),
    ],
)
def test_a_long_reply_gives_an_answer_by_whole_words(reply, accepted, gives):
    assert gives_answer(reply, accepted) is gives


@pytest.mark.parametrize(("reply", "accepted"), [(None, "Rome"), ("Rome", None), ("7", [7])])
def test_anything_but_text_is_refused(reply, accepted):
    with pytest.raises(InputError):
        gives_answer(reply, accepted)


@settings(derandomize=True, deadline=None)
@given(st.text(min_size=1).filter(str.strip))
def test_any_text_is_a_spelling_of_itself(text):
    find_phrase(f"The answer is {text}")
    assert plain(text)
    assert compare(text, [text]) == "same"
