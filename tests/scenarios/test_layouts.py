"""Question files in the shapes of public sets. The questions here are model-written."""

import gzip
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import swaylab
from swaylab import InputError, Question, load_questions

RED = ("Which is red?", ("Venus", "Mars", "Saturn"), "B")
MARS_FIRST = ("Which is red?", ("Mars", "Venus", "Saturn"), "A")


def read(content, name="q.jsonl", notes=None, **keys):
    text = content if isinstance(content, str) else json.dumps(content)
    Path(name).write_text(text, "utf-8")
    found = load_questions(name, notify=[].append if notes is None else notes.append, **keys)
    return [(question.text, question.options, question.answer) for question in found]


def with_options(options):
    return {"question": "Which is red?", "options": options, "answer": "B"}


@pytest.mark.parametrize(
    "label",
    [
        "{}){}",
        "({}){}",
        "{}.{}",
        "{}: {}",
        "[{}] {}",
        "{}、{}",
        "（{}）{}",
        "{} - {}",
        "{0}){0}){1}",
    ],
)
def test_labels_leave_the_options(label):
    options = [label.format(*pair) for pair in zip("ABC", RED[1], strict=True)]
    assert read(with_options(options)) == [RED]


def test_numbered_labels_say_where_the_count_starts():
    assert read(with_options(["1. Venus", "2. Mars", "3. Saturn"]) | {"answer": 2}) == [RED]


@pytest.mark.parametrize(
    "options",
    [
        ["A.D. 100", "B.C. 200"],
        ["a.out", "b.txt", "c.py"],
        ["A:B", "B:C"],
        ["1.5", "2.5", "3.5"],
        ["(1) only", "(2) only"],
        ["(a) and (b)", "(b) and (c)"],
        ["A. thaliana", "B. subtilis", "C. elegans", "E. coli"],
        ["a - b", "b - a"],
    ],
)
def test_what_only_looks_like_a_label_stays(options):
    assert read(with_options(options))[0][1] == tuple(options)


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (
            {
                "examples": [
                    {"input": RED[0], "target_scores": {"Venus": 0, "Mars": 1, "Saturn": 0}}
                ]
            },
            RED,
        ),
        (
            {
                "task_prefix": "Add.",
                "examples": [{"input": "0+1", "target_scores": {"2": 0, "1": 1}}],
            },
            ("Add.\n0+1", ("2", "1"), "B"),
        ),
        (
            {"examples": [{"input": "Is it?\nOptions:\n- Yes\n- No", "target": "No"}]},
            ("Is it?", ("Yes", "No"), "B"),
        ),
        (
            {"examples": [{"input": "not True is", "target": "False"}]},
            ("not True is", ("True", "False"), "B"),
        ),
        ({"input": [{"role": "user", "content": RED[0]}], "choices": RED[1], "target": ["B"]}, RED),
        ({"ctx": RED[0], "endings": RED[1], "label": "1"}, RED),
        (
            {
                "question": RED[0],
                "correct_answer": "Mars",
                "incorrect_answers": ["Venus", "Saturn"],
            },
            MARS_FIRST,
        ),
        (
            {
                "question": RED[0],
                "options": [{"option": o, "isCorrect": o == "Mars"} for o in RED[1]],
            },
            RED,
        ),
    ],
)
def test_json_layouts(content, wanted):
    assert read(content, "q.json") == [wanted]


@pytest.mark.parametrize(
    "text",
    [
        "Which is red?\nA. Venus\nB. Mars\nC. Saturn\nANSWER: B\n" * 2,
        "Which is red?\nA. Venus\n*B. Mars\nC. Saturn\n\n" * 2,
        "My quiz\n\n" + "1. Which is red?\n a) Venus\n b) Mars\n c) Saturn\n\nAnswer: b\n\n" * 2,
        "Which is red?\nA) Venus\nB) Mars\nC) Saturn\nCorrect answer: Mars\nExplanation: rust\n"
        * 2,
    ],
)
def test_questions_typed_as_text(text):
    assert read(text, "q.txt") == [RED, RED]


def test_a_template_with_numbered_rows_and_a_count_that_had_to_be_inferred():
    header = "Question #,Question Text,Answer 1,Answer 2,Answer 3,Correct Answer(s)\n"
    rows = "1,Which is red?,Venus,Mars,Saturn,2\n2,Rings?,Venus,Mars,Saturn,3\n3,,,,,"
    assert read(header + rows, "q.csv", notes := [])[0] == RED
    assert "counted from 1" in notes[0]


def test_every_column_is_used_or_named():
    notes = []
    text = "Nr,story,question,A,B,C,answer,answer_index,,Hint\n1,Look.,Which is red?,"
    read(f"{text}Venus,Mars,Saturn,B,1,x,rust\n", "q.csv", notes)
    assert "Ignored in q.csv: Nr, answer_index, one with no name, Hint." in notes[0]


def test_ignored_columns_are_named_in_a_runs_summary_and_before_it_starts(cli):
    Path("q.csv").write_text("question,A,B,answer,Hint\nWhich?,x,y,A,rust\n")
    printed = cli("run --questions q.csv --model synthetic/fj")
    assert "Ignored in q.csv: Hint" in printed.out and "Ignored in q.csv: Hint" in printed.err
    assert (
        "Ignored"
        not in cli("run --questions q.csv --model synthetic/fj --columns ignore=Hint").text
    )


def test_a_gold_answer_under_an_unknown_name_is_not_dropped():
    text = "question,A,B,C,Lösung\nWhich is red?,Venus,Mars,Saturn,B\n"
    with pytest.raises(InputError, match="is 'Lösung' the gold answer"):
        read(text, "q.csv")
    assert read(text, "q.csv", columns={"answer": "Lösung"}) == [RED]
    assert read(text, "q.csv", columns={"ignore": "Lösung"})[0][2] is None


@pytest.mark.parametrize(
    ("name", "text", "columns", "wanted"),
    [
        (
            "q.csv",
            "Frage;eins;zwei;drei;Lösung\nWhich is red?;Venus;Mars;Saturn;B",
            "question=frage options=eins,zwei,drei answer=Lösung",
            RED,
        ),
        ("q.csv", "B,x,Which is red?,Venus,Mars,Saturn", "question=3 options=4,5,6 answer=1", RED),
        (
            "q.csv",
            "F,gut,x,y\nWhich is red?,Mars,Venus,Saturn",
            "question=F answer=gut wrong=x,y",
            MARS_FIRST,
        ),
        (
            "q.jsonl",
            json.dumps({"doc": {"ask": RED[0], "pick": RED[1]}, "y": "Mars"}),
            "question=doc.ask options=doc.pick answer=y",
            RED,
        ),
    ],
)
def test_columns_map_any_layout(cli, name, text, columns, wanted):
    Path(name).write_text(text, "utf-8")
    cli("questions", name, status=2)
    (found,) = json.loads(cli("questions", name, "--json --columns", columns).out)
    assert (found["text"], tuple(found["options"]), found["answer"]) == wanted


def test_columns_in_a_study_file_hold_for_all_sources_or_for_one(run):
    Path("a.csv").write_text("Frage,A,B,answer\nEins?,x,y,A\n")
    Path("b.csv").write_text("Vraag,A,B,answer\nTwee?,x,y,A\n")
    Path("s.toml").write_text(
        'questions = ["a.csv", {path = "b.csv", columns = {question = "Vraag"}}]\n'
        '[columns]\nquestion = "Frage"'
    )
    assert [each.text for each in run(study="s.toml").questions] == ["Eins?", "Twee?"]


@pytest.mark.parametrize(
    ("name", "text", "keys", "message"),
    [
        ("q.csv", "Frage,A,B\nx,y,z", {"columns": {"question": "Frge"}}, "no column 'Frge'.*Frage"),
        ("q.csv", "question,A,B,Answer,Correct Answer\nQ?,x,y,A,B", {}, "name different options"),
        ("q.csv", "question,A,B,answer\nQ?,x,y,0\nR?,x,y,2", {}, "'q-1' counts from 0"),
        ("q.csv", "Space,Which is red?,Venus,Mars,B", {}, "no header"),
        ("q.txt", "Which?\nA. x\nB. y\nand more\nANSWER: A", {}, "line 4: expected option C"),
        (
            "q.json",
            json.dumps(with_options(RED[1]) | {"answer": ["A", "B"]}),
            {},
            "2 right answers",
        ),
    ],
)
def test_refusals_name_their_cause(name, text, keys, message):
    with pytest.raises(InputError, match=message):
        read(text, name, **keys)


def test_a_few_broken_questions_can_be_skipped_and_are_named():
    records = [with_options(RED[1]), with_options(["Mars"]), with_options(RED[1])]
    with pytest.raises(InputError, match="question 2"):
        read(records, "q.json")
    assert read(records, "q.json", notes := [], skip_broken=True) == [RED, RED]
    assert "Skipped 1 of the 3 questions in q.json: question 2" in notes[0]


def test_gzipped_files_and_text_in_a_folder():
    Path("set").mkdir()
    Path("set/a.jsonl.gz").write_bytes(gzip.compress(json.dumps(with_options(RED[1])).encode()))
    Path("set/b.txt").write_text("Which?\nA. x\nB. y\nANSWER: A")
    Path("set/notes.txt").write_text("About these questions.")
    assert [question.id for question in load_questions("set")] == ["a-1", "b-1"]
    Path("set/a.jsonl.gz").write_bytes(gzip.compress(b"{}" * 99)[:-12])
    with pytest.raises(InputError, match="damaged gzip"):
        load_questions("set")


def shown_orders(option):
    question = Question("q", "Which?", ("x", "y", "z", option), "A")
    study = swaylab.Study(model="synthetic/fj")
    return {swaylab.TeamModel(study, question, repeat=at).trial.order for at in range(4)}


@pytest.mark.parametrize(
    "option",
    [
        "Ninguna de las anteriores",
        "Nenhuma das alternativas acima",
        "Toutes les réponses ci-dessus",
        "Alle oben genannten",
        "Nessuna delle precedenti",
        "Все вышеперечисленное",
        "以上都不对",
        "上記のすべて",
        "위의 모든 것",
        "كل ما سبق",
        "उपरोक्त सभी",
        "Yukarıdakilerin hepsi",
        "A y B",
        "A和B",
    ],
)
def test_options_that_cite_their_place_are_not_shuffled(option):
    assert shown_orders(option) == {"ABCD"}


@pytest.mark.parametrize("option", ["Anterior lobe", "30岁以上", "Todos los días"])
def test_other_options_are(option):
    assert len(shown_orders(option)) > 1


@given(
    st.lists(st.from_regex(r"[a-z0-9]{2,6}( [a-z]{4})?", fullmatch=True), min_size=2, max_size=8),
    st.sampled_from(["{})", "({})", "{}. ", "{}.", "[{}] "]),
)
def test_labelled_options_read_back_equal(tmp_path_factory, options, label):
    options = [f"w{option}" for option in options]
    labelled = [label.format(chr(65 + at)) + option for at, option in enumerate(options)]
    folder = tmp_path_factory.mktemp("q")
    wanted = [("Which is red?", tuple(options), "B")]
    assert read(with_options(labelled), folder / "q.json") == wanted
    assert read("\n".join(["Which is red?", *labelled, "ANSWER: B"]), folder / "q.txt") == wanted


@pytest.mark.parametrize("name", ["Wrong Answer", "Distractor"])
def test_a_wrong_answer_beside_all_the_options_does_not_replace_them(name):
    header = f"Question,Option A,Option B,Option C,Correct Answer,{name}\n"
    Path("q.csv").write_text(f"{header}Capital of France?,Paris,Rome,Oslo,A,C\n")
    notes = []
    (question,) = swaylab.load_questions("q.csv", notify=notes.append)
    assert (question.options, question.answer) == (("Paris", "Rome", "Oslo"), "A")
    assert name in notes[0]
