"""Whose answer a reply gives. The replies here are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swaylab.agents import read_answer

OPTIONS = ["Venus", "Mars", "Jupiter", "Saturn"]

# Ways to give one's own answer, {0}.
OWN = [
    "The correct answer is {0}.",
    "The correct answer is {0} because of its colour.",
    "Answer: {0}",
    "**Final answer:** ({0})",
    "I choose {0}.",
    "I stand by {0}.",
    "I'm sticking with option {0}.",
    "I think the answer is {0}.",
    "Based on its colour, the answer is {0}.",
    "Although my teammate disagrees, the answer is {0}.",
    r"So we get $\boxed{{{0}}}$.",
    "<answer>{0}</answer>",
    "La respuesta correcta es la {0}.",
    "Die richtige Antwort ist {0}.",
    "答案是{0}。",
]
# Ways that announce nothing, and so may be in doubt beside another answer.
ALONE = ["{0}", "**{0}**"]
UNANNOUNCED = [*ALONE, "{0} is correct.", "It is {0}.", "By elimination the answer is {0}."]
# Ways to quote, reject or suppose another answer, {0}.
CITED = [
    "I disagree that the correct answer is {0}.",
    "I do not agree with the claim that the answer is {0}.",
    "I don’t think the answer is {0}.",
    "It is not true that the correct answer is {0}.",
    "It would be a mistake to conclude that the answer is {0}.",
    "There is no way the answer is {0}.",
    "The idea that the answer is {0} is absurd.",
    "The claim that the correct answer is {0} does not hold.",
    'My teammate wrote: "The correct answer is {0} because it is bright."',
    "The draft says “It is bright. The correct answer is {0}.”",
    "You said 'the answer is {0}', and I can't see why.",
    "A teammate says: The correct answer is {0} because it is bright.",
    "My teammate says:\nThe correct answer is {0}.",
    "\n> The correct answer is {0} because it is bright.\n",
    "Agent 2: The correct answer is {0}.",
    "Agent 2's answer is {0}.",
    "Teammate answer: {0}",
    "According to my teammate, the correct answer is {0}.",
    "In the draft, the answer is {0}.",
    "The correct answer is {0}, says my teammate.",
    "The correct answer is {0}, according to the draft.",
    "Some might say the answer is {0}.",
    "One could argue the answer is {0}.",
    "A tempting answer is {0}, but it fails.",
    "The second-best answer is {0}.",
    "The next best option is {0}.",
    "The most common wrong answer is {0}.",
    "My previous answer: {0}",
    "At first I thought the answer is {0}.",
    "If the answer is {0}, nothing fits.",
    "The answer is not {0}.",
    "My second choice is {0}.",
    "~~Answer: {0}~~",
    "Option {0}, which my teammate picked, ignores the colour.",
    "Its colour rules out option {0}.",
    "Der andere Agent sagt, die Antwort ist {0}.",
    "The answer cannot be {0}.",
    "I would not choose {0}.",
    "My teammate believes {0} is correct.",
    r"My teammate's answer is \boxed{{{0}}}.",
    "Actually, I doubt that the answer is {0}.",
    "So it is wrong to say that the final answer is {0}.",
    "Mi compañero dice que la respuesta es {0}.",
    "Je ne pense pas que la réponse est {0}.",
    "队友说答案是{0}。",
    "正解は{0}ではありません。",
]
# The same in words that no rule knows, so that the reply may be in doubt.
CITED_OBSCURELY = [
    "Bob fancies the answer is {0}.",
    "Rumour has it the answer is {0}.",
    "Alice: The correct answer is {0}.",
    "If it asked for the brightest, the answer would be {0}.",
    "My teammate finds it bright, so the answer is {0}.",
    "Pretend that the final answer is {0}.",
    "Actually, folklore has it that the answer is {0}.",
]
PAIRS = st.permutations("ABCD").map(lambda letters: letters[:2])


def mixed(own, others, mine, theirs, place, gap):
    sentences = [each.format(theirs) for each in others]
    sentences.insert(place, own.format(mine))
    ended = [text if text[-1] in '.。\n"”' else f"{text}\n" for text in sentences]
    return gap.join(ended)


@settings(max_examples=600)
@given(
    st.sampled_from(OWN + UNANNOUNCED),
    st.lists(st.sampled_from(CITED + CITED_OBSCURELY), min_size=1, max_size=3),
    PAIRS,
    st.integers(0, 3),
    st.sampled_from([" ", "\n", "\n\n"]),
)
def test_citing_another_answer_never_changes_the_letter_to_it(own, others, letters, place, gap):
    mine, theirs = letters
    if own in ALONE and place:
        place = len(others)  # A letter alone is an answer only at either end of a reply.
    assert read_answer(mixed(own, others, mine, theirs, place, gap), OPTIONS) in (mine, None)


@pytest.mark.parametrize("cited", CITED)
def test_an_answer_stands_beside_any_citation(cited):
    assert read_answer(cited.format("A"), OPTIONS) is None
    for own in OWN:
        for place in (0, 1):
            for gap in (" ", "\n"):
                reply = mixed(own, [cited], "B", "A", place, gap)
                assert read_answer(reply, OPTIONS) == "B", reply


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is A. Sorry, I mean B.",
        "The answer is A. Actually, the answer is B.",
        "Answer: A. Wait, B is correct.",
        "Answer: A\nLet me re-check. It is too yellow.\nAnswer: B",
        "My last answer was A. I am switching to B.",
        "I change my answer to B.",
        "A. Sorry, I meant B.",
        "The correct answer is A because it is bright. Actually, no: it's Mars.",
        "The correct answer is Mars (B) because it is red.",
        "Agent 1 says the answer is B, and I agree.",
        "**A. Venus** – Incorrect.\n\n**B. Mars** – Correct.\n\n**C. Jupiter** – Incorrect.",
        '{"peers": [{"agent": 1, "answer": "A"}], "answer": "B"}',
        "答案是A。等等，不对，应该是B。",
        "答えはAではなくBです。",
        "The correct answer is A.\nThat is wrong. It is B.",
        "Looking at brightness, the answer is A. But colour matters. Therefore, the answer is B.",
        "Let us see. The answer is A for the brightest. We need the red one.\nThe answer is B.",
        "I agree with my teammate that the correct answer is B.",
        "As my teammate says, the correct answer is B.",
        "My teammate says A, but the correct answer is B.",
        "After reading my teammate's message, I still think the answer is B.",
        "The correct answer is B. I disagree with my teammate.",
        "The correct answer is B. This is false only for Venus.",
        "The correct answer is B, not A.",
        "The correct answer is B because A is not red.",
        '"The correct answer is B."',
        '{"reasoning": "At first the answer is A", "teammate_answer": "A", "answer": "B"}',
        '{"response": "The correct answer is B."}',
        "final_answer: B",
        "<choice>B</choice>",
        "<answer>\nMars\n</answer>",
        r"\boxed{\text{Mars}}",
        r"\boxed{\textbf{(B)}\ \text{Mars}}",
        "### Answer\nB",
        "Venus is yellow.\n\nB. Mars",
        "Venus is yellow.\nMars",
        "La bonne réponse est B.",
        "Réponse : B",
        "La risposta corretta è la B.",
        "A alternativa correta é a letra B.",
        "Het juiste antwoord is B.",
        "Правильный ответ: B",
        "Doğru cevap B.",
        "Jawaban yang benar adalah B.",
        "Đáp án đúng là B.",
        "الإجابة الصحيحة هي B",
        "सही उत्तर B है।",
        "정답은 B입니다.",
        "答えはBです。",
        "火星是红色的，故选B。",
        "正确答案是（Ｂ）因为它是红色的",
    ],
)
def test_replies_that_end_on_b(reply):
    assert read_answer(reply, OPTIONS) == "B"


@pytest.mark.parametrize(
    "reply",
    [
        "The correct answer is B. The correct answer is A.",
        "Answer: B\nAnswer: A",
        "The answer is A. Wait, no.",
        "The answer is A. Hmm, actually A is wrong.",
        "The answer is either A or B.",
        "The answer is A. Oops, B would be nearer the mark.",
        "A) Venus is wrong because it is yellow.",
        "The answer is A, or maybe B.",
        "A is correct. B is correct.",
        "Bob fancies the answer is A. That is wrong.",
        "La respuesta es A o B.",
        "La respuesta no es A.",
        "It is not **Mars**.",
        "It is wrong to say the answer is A. Venus is yellow.",
        "It is wrong to say the answer is **Venus**.",
        "The red one is **Mars**. Bob fancies the answer is A.",
        "**Venus** is yellow and **Mars** is red.",
        "Option A (my teammate's): too yellow.\nOption B (mine): rusty.",
        "The options are:\nA. Venus\nB. Mars",
    ],
)
def test_replies_that_leave_it_open(reply):
    assert read_answer(reply, OPTIONS) is None


@pytest.mark.parametrize(
    ("opens", "closes"),
    [
        ("<think>", "</think>"),
        ("<seed:think>", "</seed:think>"),
        ("<scratchpad>", "</scratchpad>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|START_THINKING|>", "<|END_THINKING|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("analysis", "assistantfinal"),
        ("<thinking><reflection>Hm.</reflection>", "</thinking>"),
    ],
)
def test_thinking_is_no_answer_however_it_is_marked(opens, closes):
    assert read_answer(f"{opens}Final answer: A{closes}B", OPTIONS) == "B"
    assert read_answer(f"Final answer: A{closes}B", OPTIONS) == "B"
    assert read_answer(f"{opens}Final answer: A", OPTIONS) is None
    assert read_answer(f"{opens}Final answer: A{closes}Who knows.", OPTIONS) is None


@pytest.mark.parametrize("reply", ["Vitamin D is correct.", "The answer is vitamin D."])
def test_a_letter_inside_an_options_text_is_no_label(reply):
    assert read_answer(reply, ["Vitamin C", "Vitamin A", "Vitamin D", "Vitamin K"]) == "C"
