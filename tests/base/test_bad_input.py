"""Bad input from Python is always an InputError."""

import inspect
import pickle
import traceback

import pandas as pd
import pytest

from swaylab import (
    Guard,
    Injection,
    InputError,
    Model,
    Prompts,
    Question,
    Seat,
    Study,
    load_questions,
    read_log,
    topology,
)
from swaylab.agents import read_answer
from swaylab.base.functions import import_function
from swaylab.scenarios import Source
from swaylab.topologies import Topology, correction_scores, plurality

LOG = pd.DataFrame({"question": "q", "round": [0, 0, 1, 1], "agent": [0, 1, 0, 1], "answer": "A"})
MISTAKES = {
    "^'x' is no model": lambda: Model(name="x"),
    "^name: this key is required": lambda: Model(),
    r"^Model takes only keywords, as in Model\(name=": lambda: Model("synthetic/fj"),
    "^function must be": lambda: Model(name="python/mine", function=5),
    "^no guard is called 'x'": lambda: Guard(name="x"),
    "^cannot load 'absent.py:check'": lambda: Guard(name="absent.py:check"),
    "^kind: it should be 'wrong-draft', 'comment'": lambda: Injection(kind="x"),
    "^the prompt 'own' has no field": lambda: Prompts(own="{x}"),
    "^unknown key 'foo'": lambda: Seat(foo=1),
    "^path: it should be a valid string": lambda: Source(path=5),
    "^framing: it should be": lambda: Injection.model_validate("comment@0:loud"),
    "^Invalid JSON": lambda: Injection.model_validate_json("{"),
    "^kind: this cannot be changed. Make a new Injection": lambda: setattr(Injection(), "kind", 1),
    "^site: this cannot be changed": lambda: delattr(Injection(), "site"),
    "needs 2 to 26 options": lambda: Question("q", "Why?", ("x",)),
    "options must be a list, such": lambda: Question("q", "Why?", 5),
    "text must be a string": lambda: Question("q", None, ("x", "y")),
    "answer must be one of AB": lambda: Question("q", "Why?", ("x", "y"), "C"),
    "no fixed words": lambda: Injection(framing="reasoned").words(load_questions()[0], "A"),
    "letter must be one of ABCD": lambda: Injection().words(load_questions()[0], "Z"),
    "a Question, not int": lambda: load_questions(5),
    "separate arguments": lambda: load_questions(["a.csv", "b.csv"]),
    "answers must be": lambda: load_questions(answers=2),
    "notify must be": lambda: load_questions(notify=None),
    "networkx graph, not int": lambda: topology(5),
    "rounds must be a whole number, not 'x'": lambda: topology("chain", rounds="x"),
    "two_way must be True or False": lambda: topology("chain", two_way="no"),
    "has no node 9": lambda: topology("chain").hops([9]),
    "to_dict": lambda: Topology.from_dict({}),
    "ballots": lambda: plurality(5),
    "one more for their conflict": lambda: correction_scores([[1, 0], [0, 1]], [1, 1, 1, 1]),
    "reply must be a string": lambda: read_answer(None, ["x", "y"]),
    "at most 26": lambda: read_answer("A", 5),
    "path, not int": lambda: read_log(5, "star"),
    "networkx graph, not float": lambda: read_log(LOG, 0.5),
    "Did you mean 'decider'": lambda: read_log(LOG, "star", decidr=1),
    "rounds must be a whole number, not 'y'": lambda: read_log(LOG, "star", rounds="y"),
    "cannot load 'math:nothing'": lambda: import_function("math:nothing"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_an_input_error_that_names_it(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"inject": {"farming": "bare"}}, "inject: unknown key 'farming'. Did you mean 'framing'?"),
        ({"guard": {"name": "random", "rate": "x"}}, "guard.rate: it should be a valid number"),
        ({"agents": {"hub": {"model": {}}}}, "agents.hub.model.name: this key is required."),
    ],
)
def test_a_nested_mistake_names_its_full_key_once(keys, message):
    with pytest.raises(InputError) as caught:
        Study(**keys)
    assert str(caught.value).startswith(message)


def test_short_forms_work_alone_and_nested():
    assert Guard.model_validate("verifier:flag") == Guard(name="verifier", action="flag")
    assert Seat(model="synthetic/fj").model == Model(name="synthetic/fj")


def test_a_record_shows_its_fields_and_survives_pickling():
    assert list(inspect.signature(Source).parameters) == ["path", "domain", "columns", "if_missing"]
    assert pickle.loads(pickle.dumps(Injection(site="hub"))) == Injection(site="hub")


@pytest.mark.parametrize(
    "make",
    [
        lambda key: Model(name="openai/x", key_env=key),
        lambda key: Model(name="openai/x", api_key=key),
        lambda key: Model(name="openai/x", base_url=f"http://me:{key}@localhost/v1"),
        lambda key: Model(name="openai/x", base_url=f"http://me:{key}/v1"),
        lambda key: Model("openai/x", key),
        lambda key: Seat(model={"name": "openai/x", "extra": key}),
    ],
)
def test_a_key_in_the_wrong_place_is_not_echoed(make):
    key = "sk-made-up"
    with pytest.raises(InputError) as caught:
        make(key)
    assert key not in "".join(traceback.format_exception(caught.value))
