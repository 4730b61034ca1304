from pathlib import Path

import pytest

from swaylab import InputError
from swaylab.base.files import read_text

HEADER = "question,A,B,answer\n"
FILLER = "Which layer routes packets?,network,session,A\n" * 5000


def read(data):
    Path("file").write_bytes(data)
    return read_text(Path("file"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "cell",
    ["é", "👍", "北京", "∀x: x²≥0 ⇒ √x", "{[(<>)]}!@#$%^&*", "\x1b[31mred", "charset=cp1252, é"],
)
def test_unicode_is_read_as_written(cell, encoding):
    text = f'{HEADER}"{cell}",x,y,A\n'
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be"])
def test_a_large_file_whose_only_accent_is_at_the_end(encoding):
    text = f"{HEADER}{FILLER}It’s a café?,yes,no,A\n"
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("row", "encoding"),
    [
        ("中国的首都是哪里,北京,上海,A\n", "gbk"),
        ("日本の首都はどこですか,東京,大阪,A\n", "shift_jis"),
        ("Какая столица России?,Москва,Париж,A\n", "cp1251"),
    ],
)
def test_a_table_in_another_encoding_is_refused(row, encoding):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read((HEADER + row * 3).encode(encoding))


def test_newlines_and_marks_are_tidied():
    assert read(b"\xef\xbb\xbfone,two\r\nthree,four\rfive,six\n\x1a").split("\n") == [
        "one,two",
        "three,four",
        "five,six",
        "",
    ]


def test_a_guessed_encoding_is_shown_to_the_user(cli):
    Path("q.csv").write_bytes((HEADER + "Is it a café?,yes,no,A\n").encode("cp1252"))
    assert (
        "! q.csv was read as cp1252, which is a guess: 'Is it a café" in cli("questions q.csv").err
    )
    Path("q.csv").write_bytes((HEADER + "Is it a café?,yes,no,A\n").encode("utf-16"))
    assert cli("questions q.csv").err == ""


def test_a_lone_euro_sign_in_utf_8_stays_one(recwarn):
    text = (
        "question,answer,planted\nSAY: The order is refundable.,refundable,not refundable\n"
        "SAY: The order is not eligible.,not eligible,eligible\nSAY: It costs €14.,14 euros,22 "
        "euros\n"
        "SAY: The capital is York.,York,New York\nSAY: It is **30** days.,30 days,90 days\n"
    )
    Path("cases.csv").write_text(text, "utf-8")
    assert read_text(Path("cases.csv")) == text and not recwarn
