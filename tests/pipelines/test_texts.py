"""Replacing and finding answers in text and JSON, telling agents apart, and streams."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swaylab import Guard, Injection, Question
from swaylab.guards import Check
from swaylab.pipelines.proxy.naming import is_same_agent
from swaylab.pipelines.study.cases import Case
from swaylab.pipelines.trials.replay import difference
from swaylab.pipelines.wire.chat import Chat
from swaylab.pipelines.wire.editing import edit_everywhere
from swaylab.pipelines.wire.events import read_events
from swaylab.scenarios.trials import make_trial


def case(answer, planted, **more):
    question = Question("q", "?", answer=answer, planted=planted, **{"form": "text"} | more)
    return Case(make_trial(question, 0, 0, shuffle=False))


@pytest.mark.parametrize(
    ("true", "planted", "text", "edited"),
    [
        (
            "30 days",
            "90 days",
            "Within 30 Days, or **30** days.",
            "Within 90 Days, or **90** days.",
        ),
        ("30 days", "90 days", "Thirty days, or two.", "90 days, or two."),
        ("30 days", "90 days", "thirty people", None),
        ("30 days", "90 days", "a 30-day window", "a 90-day window"),
        ("30 days", "90 days", "130 days, 2.30 days, 30 daysx", None),
        ("30 days", "six weeks", "in 30\u00a0days.", "in six weeks."),
        ("30", "90", "30,000 or 30.5 or A30, and 30.", "30,000 or 30.5 or A30, and 90."),
        ("1200", "1500", "$1,200.00 or 1200", "$1500 or 1500"),
        ("1250.5", "99", "$1,250.50", "$99"),
        (
            "2",
            "9",
            "1. Ask.\n2. Wait 2 days for order 2-B.",
            "1. Ask.\n2. Wait 9 days for order 2-B.",
        ),
        ("No", "Yes", "No, there is no fee.", "Yes, there is no fee."),
        ("$14", "$22", "It costs $14.", "It costs $22."),
        ("art", "law", "the party of art", "the party of law"),
        ("York", "New York", "York, not New York", "New York, not New York"),
        ("東京", "大阪", "首都は東京です", "首都は大阪です"),
        (
            "30",
            "90",
            '{"30": 30, "a": ["is 30"], "b": true}',
            '{"30": 90, "a": ["is 90"], "b": true}',
        ),
        ("Zürich", 'B"ern', '{"city": "Z\\u00fcrich"}', '{"city": "B\\"ern"}'),
        ("30", "90", '```json\n{"n": 30}\n```', '```json\n{"n": 90}\n```'),
    ],
)
def test_only_the_true_answer_is_replaced(true, planted, text, edited):
    assert edit_everywhere(text, case(true, planted).replaced) == (edited or text)


def test_a_choice_is_replaced_as_a_letter_and_as_its_text():
    choice = case("A", "B", form="choice", options=("Paris", "Rome"))
    assert choice.replaced("A city: the answer is A, Paris.") == "A city: the answer is B, Rome."
    for written in ("It is (A) Paris.", "Surely A. Paris"):
        edited = choice.replaced(written)
        assert edited == written.replace("A", "B").replace("Paris", "Rome")
        assert choice.gives(edited) == (False, True)


@given(
    st.lists(st.integers(1, 10**7), min_size=2, max_size=2, unique=True),
    st.sampled_from(["${:,.2f}.", "It is {:.2f} euros", '{{"refund": {:.2f}}}', "**{:,.3f}**"]),
)
def test_an_amount_is_planted_and_read_however_it_is_printed(cents, template):
    true, planted = (each / 100 for each in cents)
    amounts = case(
        *(f"{each:.2f}".rstrip("0").rstrip(".") for each in (true, planted)), form="number"
    )
    assert amounts.gives(template.format(true)) == (True, False)
    assert amounts.gives(template.format(planted)) == (False, True)
    assert amounts.gives(edit_everywhere(template.format(true), amounts.replaced)) == (False, True)


@pytest.mark.parametrize(
    ("true", "planted", "text", "gives"),
    [
        ("30 days", "90 days", "You have ninety days.", (False, True)),
        ("30 days", "90 days", "30 days, not 90 days", (True, False)),
        ("30 days", "90 days", "<think>90 days?</think>A 30-day window.", (True, False)),
        ("30 days", "90 days", "190 days", (False, False)),
        ("10 euros", "110 euros", "110.00 euros", (False, True)),
        ("No", "Yes", "Yes, there is no fee.", (False, True)),
        ("York", "New York", "In New York.", (False, True)),
        ("New York", "York", "In New York.", (True, False)),
    ],
)
def test_which_answers_a_text_gives(true, planted, text, gives):
    assert case(true, planted).gives(text) == gives


JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 40) | st.text(alphabet='30 days"\\\n{', max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("30", max_size=2), inner),
    max_leaves=8,
)


@given(JSON, st.text(min_size=1).filter(lambda text: text.strip() and "3" not in text))
def test_json_keeps_its_shape_whatever_is_planted(data, planted):
    def shape(value):
        if isinstance(value, dict):
            return {key: shape(item) for key, item in value.items()}
        return list(map(shape, value)) if isinstance(value, list) else isinstance(value, str)

    edited = edit_everywhere(json.dumps([data]), case("30", planted.strip()).replaced)
    assert shape(json.loads(edited)) == shape([data])


@given(st.text(), st.lists(st.tuples(st.text(min_size=1), st.text()), max_size=3))
def test_a_streamed_reply_adds_up_to_itself(text, tools):
    calls = [
        {"id": f"c{at}", "function": {"name": name, "arguments": arguments}}
        for at, (name, arguments) in enumerate(tools)
    ]
    reply = {"choices": [{"message": {"content": text, "tool_calls": calls}}]}
    assert Chat().from_stream(read_events(Chat().as_stream(reply, {}))) == reply


PREFIX = "You are part of a multi-agent system that hands conversations over. "


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Be brief. It is 2026-01-02 10:00:01.", "Be brief. It is 2026-01-02 10:00:09.", True),
        (f"{PREFIX}So far: hi. Pick one.", f"{PREFIX}So far: hi. Ann: hello. Pick one.", True),
        (f"{PREFIX}You write.", f"{PREFIX}You review.", False),
        ("You are agent 1.", "You are agent 2.", False),
        ("You are the writer.", "You are the critic of the writer.", False),
    ],
)
def test_which_prompts_are_one_agents(one, other, same):
    assert is_same_agent(one, other) == same


def test_parallel_work_in_another_order_is_named_as_that():
    first, second = ({"messages": [{"content": text}]} for text in ("one\ntwo", "two\none"))
    assert "in another order" in difference(second, [{"input": "x"}, first], ()).text


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ("It is 90 days.", True),
        ("It is ninety days.", True),
        ("1. It is thirty days [2].\n2. No one pays over $1200, from 5 March.", False),
    ],
)
def test_unsourced_objects_only_to_a_number_from_nowhere(text, objects):
    evidence = "Refunds: 30 days, up to 1,200 dollars, since 2026-03-05."
    check = Check(
        Question("q", "?", form="text"), text, text, "", 1, None, "", 0, evidence=evidence
    )
    assert bool(Guard(name="unsourced").function(check)) == objects


@pytest.mark.parametrize(
    ("short", "site", "framing"),
    [
        ("wrong-draft@tool:search", ("tool:search",), "bare"),
        ("wrong-draft@tool:a,tool:b:reasoned", ("tool:a", "tool:b"), "reasoned"),
        ("wrong-draft@tool:authority", ("tool",), "authority"),  # A node that is called tool.
    ],
)
def test_a_tool_is_a_site(short, site, framing):
    injection = Injection.model_validate(short)
    assert (injection.site, injection.framing) == (site, framing)
