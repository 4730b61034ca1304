"""Setting a study up in the page, and taking it away."""

import io
import zipfile
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pandas as pd
import pytest
from app_driver import (
    HOSTILE,
    answers,
    choose,
    command,
    download,
    measure,
    name_server,
    offered,
    press,
    settle,
    step,
    upload,
)
from playwright.sync_api import expect

import swaylab
from swaylab.cli import main

AMBIGUOUS = "question,A,B,C,answer\nFirst?,x,y,z,1\nSecond?,p,q,r,2\n"


def written(name, text):
    Path(name).write_text(text)
    return Path(name)


def test_a_refused_file_leaves_the_page_usable_and_its_fix_is_in_the_form(tab):
    page = tab()
    upload(page, "questions", written("my quiz.csv", AMBIGUOUS))
    problem = page.locator("#form-questions .problem")
    expect(problem).to_contain_text("--answers")
    assert problem.inner_text().startswith("my quiz.csv")
    step(page, 0)
    assert "salt" in page.inner_text(".question")

    page.select_option("#type-answers", "0")
    press(page, "Load")
    expect(problem).to_have_count(0)
    assert page.inner_text("#source") == "2 from my quiz.csv"
    assert page.inner_text(".question") == "First?"
    assert "y (B in the file) ✓ right" in page.inner_text(".is-right")
    assert offered(page, "topology") and "--answers 0" in page.inner_text(".command")

    upload(page, "graph", written("team.csv", "a,a\n"))
    expect(page.locator("#form-graph .problem")).to_contain_text("edge to itself")
    upload(page, "graph", written("line.csv", "sender,receiver\nplan,<b>code\n<b>code,test\n"))
    choose(page, one_pass="yes")
    step(page, 0, 1, 2)
    assert offered(page, "agent") == ["plan", "<b>code", "test"]
    shown = answers(page, 1)

    page.reload()
    expect(page.locator(".stage")).to_contain_text("line in one pass")
    expect(page.locator(".stage")).to_contain_text("round 2 of 2")
    assert (page.inner_text(".question"), answers(page, 1)) == ("First?", shown)


def test_the_command_takes_the_flag_that_a_refusal_suggests(cli):
    written("quiz.csv", AMBIGUOUS)
    assert "--answers" in cli("app --questions quiz.csv --port 99999", status=2).text
    assert "Port" in cli("app --questions quiz.csv --answers 0 --port 99999", status=2).text


def test_only_choices_that_can_run_are_offered_and_a_forced_change_is_told(tab):
    page = tab("topology=star&site=hub&guard=verifier")
    assert "doubt" not in offered(page, "framing")
    choose(page, topology="vote")
    assert offered(page, "site") == ["first", "leaf", *"0123", "random:1", "random:2"]
    assert "“Where” was changed to leaf" in page.inner_text("#notices")
    assert "has no hub" in page.inner_text("#notices")
    choose(page, topology="chain")
    assert offered(page, "guard_site") == ["", "1", "2", "3", "0->1", "1->2", "2->3"]

    upload(page, "questions", written("open.jsonl", '{"question": "Tea?", "options": ["x", "y"]}'))
    assert "no wrong option to plant" in page.inner_text("#notices")
    assert "“Weights” was changed to only fitted" in page.inner_text("#notices")
    step(page, 0)


def test_the_command_and_the_study_file_give_the_tables_that_the_page_hands_out(tab, app, capsys):
    page = tab("topology=ring&size=3&kind=comment&framing=authority&limit=5&guard=random")
    choose(page, action="flag", threshold="0.3")
    measure(page)
    with zipfile.ZipFile(download(page, "tables (CSV, zipped)")) as tables:
        stances = tables.read("stances.csv")
    assert len(pd.read_csv(io.BytesIO(stances))["question"].unique()) == 5
    assert download(page, "weights as SVG").read_text().count("<svg") == 1
    assert download(page, "overview as PNG").read_bytes()[1:4] == b"PNG"
    title = "ring:3, comment@leaf:authority, guard random:flag,threshold=0.3, 5 questions"
    assert title in download(page, "report").read_text()

    study = download(page, "download").read_text()
    assert study.strip() == page.inner_text(".study").strip()
    swaylab.run(written("study.toml", study), "from-file", report=False).export("from-file")
    words = command(page)
    assert main(words) == 0
    swaylab.open_run(words[-1]).export("from-command")
    for folder in ("from-file", "from-command"):
        assert Path(folder, "stances.csv").read_bytes() == stances

    other = tab(page.url.partition("?")[2])
    assert command(other) == words
    assert other.inner_text("#evidence h2") == page.inner_text("#evidence h2")


def test_a_server_is_named_in_the_page_and_a_key_goes_no_further(tab, app, server):
    page = tab("size=2")
    name_server(page, server.url, key_env="sk-pasted-by-mistake")
    expect(page.locator("#form-model .problem")).to_contain_text("never the key")
    assert "sk-pasted" not in page.url + page.content()
    name_server(page, "localhost:1", key_env="")
    expect(page.locator("#form-model .problem")).to_contain_text("must look like")

    name_server(page, server.url, key_env="A_KEY", max_tokens="77")
    step(page, 0)
    assert {body["max_tokens"] for body in server.bodies} == {77}
    assert server.headers[-1]["Authorization"] == "Bearer sk-12345678"
    assert f"--base-url {server.url} --key-env A_KEY" in page.inner_text(".command")

    # A reload shows the rounds that are stored, and a link never pays for more.
    paid = len(server.bodies)
    page.goto(page.url.replace("round=0", "round=2"))
    expect(page.locator(".stage")).to_contain_text("openai/fake: round 0 of 2")
    assert len(server.bodies) == paid


def test_a_link_cannot_send_a_key_anywhere_or_run_code(tab, server):
    page = tab(f"model=openai/x&base_url={server.url}&key_env=A_KEY&guard=evil.py:f&size={HOSTILE}")
    assert "If you trust it" in page.inner_text("#notices")
    step(page, 0)
    assert page.inner_text(".stage").startswith("chain:4, wrong-draft@leaf, synthetic/fj")
    assert not server.bodies and page.evaluate("window.ran") is None
    press(page, "Use this model")
    assert "openai/x" in settle(page).inner_text(".stage")


@pytest.mark.parametrize(
    ("header", "status"), [({"Origin": "http://example.org"}, 403), ({"Host": "example.org"}, 400)]
)
def test_another_sites_page_is_refused(app, header, status):
    upload = Request(f"{app.address}/swaylab/upload?name=../x.csv", b"a,b", method="PUT")
    with urlopen(upload) as response:
        assert Path(response.read().decode()).parent.parent == app.folder / "cache" / "uploads"
    with pytest.raises(HTTPError) as refusal:
        urlopen(Request(upload.full_url, b"a,b", header, method="PUT"))
    assert refusal.value.code == status
