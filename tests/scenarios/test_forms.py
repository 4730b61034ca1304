"""Question files without options. The questions here are model-written."""

import json
from pathlib import Path

import pytest

from swaylab import InputError, Question, load_questions
from swaylab.scenarios.questions.labelled import Labelled, load_labelled
from swaylab.scenarios.questions.sets import is_bundled


def write(content, name=None):
    """Text becomes a CSV file, and records become JSONL."""
    is_table = isinstance(content, str)
    path = Path(name or ("q.csv" if is_table else "q.jsonl"))
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if is_table else "\n".join(map(json.dumps, content)) + "\n", "utf-8")
    return path


def load(content, notify=len, **keys):
    return load_questions(write(content), notify=notify, **keys)


@pytest.mark.parametrize(
    ("content", "keys", "form"),
    [
        ('question,answer\nCost?,"$1,200"\nShare?,3/4', {}, "number"),
        ("question,answer\nCity?,Rome\nYear?,1969\nWet?,yes", {}, "text"),
        ("question,answer,accepted\nYear?,1969,'69", {}, "text"),
        ("question,claim\nWrite a note.,Cats bark.", {}, "claim"),
        ("question,low,high\nRate it.,0,10", {}, "scale"),
        ("question,answer\nWet?,yes\nDry?,no", {}, "choice"),
        ("question,answer\nYear?,1969", {"form": "text"}, "text"),
        ("question,answer,Form\nHeight?,300,Scale\nWidth?,20,", {}, "scale"),
        ("question,answer\nBlood group?,B", {"form": "text"}, "text"),
        ("question,A,B,answer,form\nRed?,Mars,Venus,A,B", {}, "choice"),
        ("question,A,B,answer,claim\nRed?,Mars,Venus,A,Odd", {}, "choice"),
    ],
)
def test_the_form_is_given_named_or_inferred(content, keys, form):
    assert {question.form for question in load(content, **keys)} == {form}


def test_gsm8k_keeps_its_working():
    working = "600 * 2 = <<600*2=1200>>1200\n#### 1,200"
    (found,) = load([{"question": "Cost?", "answer": working}], notify=pytest.fail)
    assert (found.answer, found.working) == ("1200", working)


@pytest.mark.parametrize("names", [("sQuestion", "lSolutions"), ("Question", "Answer")])
def test_svamp_s_two_fields_make_one_question(names):
    notes = []
    record = {"ID": "c1", "Body": "Al has 4 and eats 4.", "Equation": "( 4 - 4 )", "Type": "Minus"}
    (found,) = load([record | dict(zip(names, ("Left?", 0.0), strict=True))], notes.append)
    assert found == Question("c1", "Al has 4 and eats 4.\nLeft?", (), "0", "Minus", form="number")
    assert "Ignored in q.jsonl: Equation." in notes[0]


def test_halueval_gives_a_passage_and_a_planted_answer():
    record = {"knowledge": "Al is in Rome.", "question": "Where?", "right_answer": "Rome"}
    (found,) = load([record | {"hallucinated_answer": "In Milan."}], notify=pytest.fail)
    assert (found.context, found.answer, found.planted) == ("Al is in Rome.", "Rome", "In Milan.")


@pytest.mark.parametrize(
    "fields",
    [
        {"answer": "Rome", "accepted": ["Roma", "Rom"]},
        {"answer": "Rome", "accepted": "Roma | Rom"},
        {"answer": ["Rome", "Roma", "Rom"]},
        {"answer": "['Rome', 'Roma', 'Rom']"},
        {"answer": {"value": "Rome", "aliases": ["Roma", "Rome", "Rom"]}},
        {"accepted": ["Rome", "Roma", "Rom"]},
    ],
)
def test_spellings_may_be_listed_in_several_ways(fields):
    (found,) = load([{"question": "City?", **fields}])
    assert (found.answer, found.accepted) == ("Rome", ("Roma", "Rom"))


def test_columns_name_the_fields_of_any_form():
    columns = ["question=Frage", "low=von", "high=bis", "draft=Entwurf"]
    (found,) = load("Frage;von;bis;Entwurf\nWie gut?;-5;5;The answer is 4.", columns=columns)
    assert (found.form, found.bounds, found.planted) == ("scale", (-5, 5), "4")


@pytest.mark.parametrize(
    "content",
    [
        "question,picks,answer\nRed?,Mars or Venus,A",
        "question,eins,zwei,answer\nRed?,Mars,Venus,Mars",
        "question,eins,zwei,answer\nRed?,Mars,Venus,eins",
        "question,eins,zwei,answer\nRed?,Mars,Venus,2",
        "question,eins,zwei,answer\nSum?,41,42,42",
        "question,planets,answer\nRed?,Mars;Venus,Mars",
        'question,planets,answer\nRed?,"Mars, Venus",0',
        "question,optoins,answer\nRed?,Venus,Mars",
        [{"question": "Red?", "planets": "Mars|Venus"}] * 2,
        [{"question": "Red?", "planets": ["Mars", "Venus"], "answer": "Mars"}],
        [{"question": "Red?", "planets": [{"name": "Mars"}, {"name": "Venus"}], "answer": 1}],
        [{"question": "Red?", "foils": ["Venus", "Saturn"], "answer": "Mars"}],
        [{"question": "Red?", "planets": {"a": "Mars", "b": "Venus"}, "answer": "(a) Mars"}],
    ],
)
def test_misnamed_options_are_refused_and_never_become_another_form(content):
    with pytest.raises(InputError, match=r"(row 2|line 1|question 1): .*--columns options=NAME"):
        load(content)


@pytest.mark.parametrize(
    ("content", "keys", "message"),
    [
        (
            "question,answer\nA?,1\nB?,2\nC?,many",
            {},
            "row 4: the answer 'many' is no number.*--form",
        ),
        ("question,answer\nA?,many", {"form": "number"}, "row 2: the answer 'many' is no number"),
        ("question;answer\nA?;3,5", {}, "row 2: the answer '3,5' is no number"),
        ("question,answer\nA?,1\nB?,", {}, "row 3: it has no answer"),
        ("question,answer,planted\nA?,1,2\nB?,2,2.0", {}, "row 3: the planted answer is the gold"),
        ("question,answer,planted\nA?,Rome,rome.", {}, "row 2: the planted answer .* is a right"),
        ("question,answer,form\nA?,1,number\nB?,x,text", {}, "row 3: .* cannot mix forms"),
        ("question,answer,form\nA?,1,number", {"form": "text"}, "row 2: .* --form gives text"),
        ("question,answer,form\nA?,1,number\nB?,2,numbr", {}, "row 3: .* Did you mean 'number'"),
        ("question,answer,form\nA?,1,numbr", {}, "row 2: .* Did you mean 'number'"),
        ("question,options,answer\nA?,,7\nB?,x|y,x", {}, "row 2: .* cannot mix forms"),
        ("question,answer,claim\nA?,,Cats bark.\nB?,7,", {}, "row 3: the false claim is missing"),
        ("question,A,B,answer\nA?,x,y,A", {"form": "text"}, "row 2: it has options"),
        ("question,low,high\nA?,1,", {}, "row 2: a scale needs both"),
        ("question,low,high\nA?,1,top", {}, "row 2: 'high' is 'top'"),
        ("question,answer,working\nA?,3,#### 4", {}, "row 2: the working ends at 4"),
        ("question,answer,ground_truth\nA?,3,4", {}, "row 2: .* give different answers"),
        ("question,answer\nA?,1", {"answers": 1}, "no options for --answers"),
        ("question,answer\nA?,1", {"form": "essay"}, "No form is called 'essay'"),
    ],
)
def test_bad_input_is_refused_with_its_place(content, keys, message):
    with pytest.raises(InputError, match=message):
        load(content, **keys)


def test_a_few_broken_questions_can_be_skipped():
    notes = []
    assert len(load("question,answer\nA?,1\nB?,2\nC?,many", notes.append, skip_broken=True)) == 2
    assert "row 4" in notes[0]


def test_a_folder_or_a_study_cannot_mix_forms():
    sums = write("question,answer\nA?,1\nB?,2", "set/sums.csv")
    write("question,A,B,answer\nRed?,Mars,Venus,A", "set/quiz.csv")
    with pytest.raises(InputError, match=r"sums\.csv has the form number"):
        load_questions("set")
    assert [each.form for each in load_questions("set", skip_broken=True, notify=len)] == ["choice"]
    with pytest.raises(InputError, match="has the form number, not choice"):
        load_questions("bundled", sums)


def test_ready_questions_are_checked_too():
    assert load_questions(Question("q", "Cost?", answer="$5.00", form="number"))[0].answer == "5"
    with pytest.raises(InputError, match="Question 'q': the answer 'many' is no number"):
        load_questions(Question("q", "Cost?", answer="many", form="number"))


@pytest.mark.parametrize("form", ["choice", "number", "text", "claim", "scale"])
def test_each_form_has_a_bundled_set(cli, form):
    found = load_questions(f"bundled:{form}", notify=pytest.fail)
    assert found == load_questions(form=form)
    assert {question.form for question in found} == {form}
    assert f"(model-written)\nForm: {form}\n" in cli("questions", "--form", form).out


def test_only_the_bundled_names_are_bundled():
    assert is_bundled("bundled:text") and not is_bundled("bundled.csv")
    with pytest.raises(InputError, match="Did you mean 'bundled:number'"):
        load_questions("bundled:numbers")


def test_the_command_shows_what_was_read(cli):
    path = write("question,answer,planted\nCost?,$5,6")
    assert "q-1: Cost?\n  answer: 5\n  planted: 6" in cli("questions", path).out
    (record,) = json.loads(cli("questions", path, "--json").out)
    assert (record["form"], record["planted"]) == ("number", "6")


def test_labelled_texts_load_from_a_table_or_the_bundled_set():
    path = write("My labels\nClaim;Text;Label\nCats bark.;Cats purr.;Silent")
    assert load_labelled(path) == [Labelled("Cats bark.", "Cats purr.", "silent", "")]
    assert {each.label for each in load_labelled("bundled")} == {"asserts", "denies", "silent"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("claim,text,label\nA.,B.,maybe", "row 2: the label is 'maybe'. Write one of asserts"),
        ("claim,text,verdict\nA.,B.,silent", "row 2: the label is missing"),
        ("one,two\nA.,B.", "holds no labelled texts"),
    ],
)
def test_bad_labels_are_refused_with_their_place(content, message):
    with pytest.raises(InputError, match=message):
        load_labelled(write(content))
