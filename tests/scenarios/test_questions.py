import csv
import datetime
import io
import json
from collections import Counter
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from helpers import shared
from hypothesis import given
from hypothesis import strategies as st

from swaylab import InputError, load_questions

WANTED = [("Café, or tea?", ("tea", "café", "no"), "B"), ("Two\nlines", ("x", "y", "z"), "C")]
ROWS = [
    ["question", "A", "B", "C", "answer"],
    *([text, *options, key] for text, options, key in WANTED),
]


def read(path, **keys):
    found = load_questions(path, notify=lambda note: None, **keys)
    return [(question.text, question.options, question.answer) for question in found]


def save(rows, separator=",", encoding="utf-8", name="q.csv"):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    Path(name).write_bytes(text.getvalue().encode(encoding))
    return name


def test_the_bundled_questions_give_nothing_away():
    questions = load_questions()
    assert set(Counter(question.domain for question in questions).values()) == {30}
    assert set(Counter(question.answer for question in questions).values()) == {22, 23}
    longest = sum(max(q.options, key=len) == q.options[ord(q.answer) - 65] for q in questions)
    assert 15 <= longest <= 30


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_separators_and_encodings(separator, encoding):
    assert read(save(ROWS, separator, encoding)) == WANTED


@pytest.mark.parametrize(
    "rows",
    [
        [["My quiz"], [], ROWS[0], ROWS[1], [""] * 5, ROWS[2]],
        [[" QUESTION ", "Option A", "Option B", "Option C", "Correct Answer"], *ROWS[1:]],
        [["Question Text", "choice1", "choice2", "choice3", "answerKey"], *ROWS[1:]],
        [row[::-1] for row in ROWS],
        ROWS[1:],
        [["prompt", "choices", "label"], *([t, json.dumps(o), k] for t, o, k in WANTED)],
        [["question", "options", "answer"], *([t, str(list(o)), k.lower()] for t, o, k in WANTED)],
        [
            ["question", "options", "answer"],
            *([t, " | ".join(o), o[ord(k) - 65]] for t, o, k in WANTED),
        ],
        [ROWS[0], *([t, *o, ord(k) - 64] for t, o, k in WANTED)],
    ],
)
def test_tables_as_people_lay_them_out(rows):
    assert read(save(rows)) == WANTED


@pytest.mark.parametrize(
    "record",
    [
        lambda t, o, k: {"question": t, "options": o, "answer": k},
        lambda t, o, k: {"text": t, "options": dict(zip("CBA", o[::-1], strict=True)), "answer": k},
        lambda t, o, k: {
            "question": t,
            "choices": {"text": o, "label": list("123")},
            "answerKey": str(ord(k) - 64),
        },
        lambda t, o, k: {
            "question": t,
            "options": [f"{a}) {b}" for a, b in zip("ABC", o, strict=True)],
            "answer": k,
        },
        lambda t, o, k: {"q": t, "o": o, "a": ord(k) - 65},
    ],
)
def test_json_shapes(record):
    records = [record(*question) for question in WANTED]
    Path("q.jsonl").write_text("\n\n".join(map(json.dumps, records)))
    Path("q.json").write_text(json.dumps({"data": records}, indent=1))
    assert read("q.jsonl") == read("q.json") == WANTED


def test_workbooks_and_parquet():
    pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_excel("q.xlsx", startrow=2, index=False)
    pd.DataFrame(WANTED, columns=["question", "choices", "answer"]).to_parquet("q.parquet")
    assert read("q.xlsx") == read("q.parquet") == WANTED


def test_an_option_that_a_spreadsheet_made_a_date_is_refused():
    book = openpyxl.Workbook()
    for row in (ROWS[0], ["Half?", datetime.date(2026, 1, 2), "1/3", "1/4", "A"]):
        book.active.append(row)
    book.save("q.xlsx")
    with pytest.raises(InputError, match=r"row 2.*format the cells as text"):
        read("q.xlsx")


def test_numbers_that_could_count_from_0_or_1_are_not_guessed():
    name = save([ROWS[0], ["One?", "x", "y", "z", 1], ["Two?", "x", "y", "z", 2]])
    with pytest.raises(InputError, match="--answers 0 or --answers 1"):
        read(name)
    assert [key for *_, key in read(name, answers=0)] == ["B", "C"]
    assert [key for *_, key in read(name, answers=1)] == ["A", "B"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("question,A,B,answer\nWhy,x,y,E\n", "row 2: the answer 'E'"),
        ("question,A,B,answer\nWhy, oh why,x,y,A\n", "row 2 has more cells"),
        ('question,A,B,answer\n"Why,x,y,A\nHow,x,y,B\n', "line 2: a quotation mark"),
        ("question,A,B,C,answer\nWhy,x,,z,A\n", "option 2 is empty"),
        ("question,A,B,the answer\nWhy,x,y,A\n", "gold answer"),
        ("Frage,eins,zwei\nWarum,x,y\n", "no header"),
        ("", "is empty"),
    ],
)
def test_a_broken_table_names_its_place(text, message):
    Path("q.csv").write_text(text)
    with pytest.raises(InputError, match=f"q.csv.*{message}"):
        read("q.csv")


def test_uneven_answers_and_duplicates_draw_warnings():
    notes = []
    load_questions(save([ROWS[0], *[ROWS[1]] * 30]), notify=notes.append)
    assert "30 of 30 answers are B" in notes[0] and "Duplicate questions: 29" in notes[1]


@pytest.mark.parametrize(
    ("name", "count"),
    [("mmlu", 212), ("mmlu-pro", 200), ("truthfulqa", 817), ("commonsenseqa", 100)],
)
def test_public_sets_load_as_they_are(name, count):
    questions = read(shared(f"questions/{name}"))
    assert len(questions) == count and all(key for *_, key in questions)


def test_a_folder_with_a_broken_file_names_it_or_skips_it(cli):
    folder = shared("questions/open-quiz-commons")
    assert "data_sanitization.json, line 78" in cli("questions", folder, status=2).err
    questions = json.loads(cli("questions", folder, "--skip-broken --json").out)
    assert len(questions) == 2015
    assert list(questions[0]) == ["id", "text", "options", "answer", "domain", "form"]


CELL = st.text(st.sampled_from('ab ,;"\n|é='), min_size=1, max_size=8).map(lambda text: f"w{text}w")


@given(
    st.lists(
        st.tuples(CELL, st.tuples(CELL, CELL, CELL), st.sampled_from("ABC")), min_size=1, max_size=4
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, questions, separator):
    rows = [ROWS[0], *([text, *options, key] for text, options, key in questions)]
    assert read(save(rows, separator, name=tmp_path_factory.mktemp("q") / "q.csv")) == questions


@given(st.binary(max_size=200), st.sampled_from(["csv", "json", "jsonl", "xlsx", "parquet"]))
def test_random_bytes_get_a_message(tmp_path_factory, data, suffix):
    (path := tmp_path_factory.mktemp("q") / f"q.{suffix}").write_bytes(data)
    with pytest.raises(InputError, match=f"q.{suffix}"):
        read(path)


def test_a_limit_that_leaves_out_domains_says_so(cli):
    rows = [f"Question {n}?,yes,no,A,{'early' if n < 6 else 'late'}\n" for n in range(12)]
    Path("q.csv").write_text("".join(["question,A,B,answer,domain\n", *rows]))
    line = "run --questions q.csv --limit 4 --model synthetic/fj --dry-run"
    assert "from 1 of the 2 domains" in cli(line).text
    assert "domains" not in cli(line, "--pick balanced").text
