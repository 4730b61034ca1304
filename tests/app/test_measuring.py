"""Measuring a set-up on many questions."""

import re
import threading
from pathlib import Path

import pytest
from app_driver import (
    answers,
    button,
    choose,
    command,
    measure,
    name_server,
    press,
    rows,
    step,
    upload,
)
from fake_server import completion, error, is_check
from playwright.sync_api import expect

import swaylab

SMALL = "size=2&limit=12&probe="


def number_before(words, text):
    return int(re.search(rf"(\d+) {words}", text)[1])


@pytest.fixture
def held(server):
    """Answer 10 calls, and keep the rest in flight until the event is set."""
    release = threading.Event()
    server.delay = lambda body: 0 if len(server.bodies) <= 10 else release
    yield release
    release.set()


def wait_for_calls(page, count):
    expect(page.locator("#measuring .progress")).to_contain_text(f", {count} new calls")


def test_calls_are_counted_first_and_stop_loses_none_of_them(tab, app, server, held):
    page = tab(SMALL)
    name_server(page, server.url)
    press(page, "Measure")
    needed = number_before("new calls", page.inner_text(".needs"))
    keys = {"topology": "chain:2", "inject": "wrong-draft@leaf", "limit": 12}
    assert needed == swaylab.dry_run(model="openai/fake", base_url=server.url, **keys).calls[0]
    assert not server.bodies

    press(page, "Start measuring")
    wait_for_calls(page, 10)
    page.reload()  # It is still there to be seen and stopped.
    wait_for_calls(page, 10)
    press(page, "Stop")
    expect(page.locator("#measuring")).to_contain_text("in flight have landed")
    held.set()
    expect(page.locator(".ending")).to_contain_text("You stopped it.")
    paid = len(server.bodies)
    assert 10 < paid < needed / 2 and number_before("new calls", page.inner_text(".ending")) == paid

    measure(page)
    expect(page.locator(".needs")).to_have_text("Needs no new call: all are stored.")
    assert number_before("new calls", page.inner_text(".ending")) == len(server.bodies) - paid
    assert len(server.bodies) <= needed + 1  # One more checks the server.
    assert len({str(body) for body in server.bodies}) == len(server.bodies)

    # Fewer questions, and stepping one of them, are paid for already.
    server.bodies.clear()
    choose(page, limit="5")
    measure(page)
    press(page, "Watch")
    step(page, 0, 1, 2)
    assert not server.bodies


def test_a_change_of_set_up_stops_the_spending_and_says_so(tab, server, held):
    page = tab(SMALL)
    name_server(page, server.url)
    press(page, "Measure")
    press(page, "Start measuring")
    wait_for_calls(page, 10)
    press(page, "Watch")
    press(page, "Next")
    assert "Stopping" not in page.inner_text("#measuring")
    choose(page, topology="star")
    expect(page.locator("#measuring")).to_contain_text("Stopping")
    held.set()
    expect(page.locator("#left-behind")).to_contain_text("because the set-up changed")
    assert number_before("new calls", page.inner_text("#left-behind")) == len(server.bodies) < 50


def test_evidence_belongs_to_its_set_up_and_measured_set_ups_are_compared(tab, app):
    questions = "".join(f"Is {n} odd?,yes,no,maybe,{'AB'[n % 2]}\n" for n in range(12))
    Path("odd.csv").write_text(f"question,A,B,C,answer\n{questions}")
    page = tab("size=3")
    upload(page, "questions", Path("odd.csv"))
    measure(page)
    result = swaylab.open_run(app.folder / command(page)[-1])
    lift = result.spread.query("measure == 'lift' and hop == '1' and round == 2").iloc[0]
    table = rows(page, "#evidence .scroll:has(table) >> nth=0 >>")
    assert any(f"{lift.estimate:.2f} [{lift.low:.2f}, {lift.high:.2f}]" in row for row in table)
    assert "own arm is injected." in page.inner_text("#evidence")
    shown = page.inner_text("#evidence")

    press(page, "Watch")
    press(page, "Next")
    press(page, "Measure")
    assert page.inner_text("#evidence") == shown
    choose(page, guard="block-all")
    assert page.locator("#evidence, #downloads").count() == 0
    measure(page)
    assert "own arm is injected+guard." in page.inner_text("#evidence")

    press(page, "Compare")
    accuracy = {row[0]: row[3].split()[0] for row in rows(page, "#ranking")}
    right = result.decisions.query("arm == 'injected'").eval("answer == gold").mean()
    assert accuracy.keys() == {"guard=none", "block-all"}
    assert accuracy["guard=none"] == f"{right:.0%}"
    page.locator("#ranking").get_by_role("button", name="guard=none").click()
    expect(page.locator("#evidence")).to_have_text(shown, use_inner_text=True)
    press(page, "Watch")
    assert page.inner_text(".question") == "Is 1 odd?"


def test_a_failed_measurement_leaves_the_question_and_one_button_mends_it(tab, server):
    page = tab("size=2&limit=5&probe=")
    name_server(page, server.url)
    step(page, 0)
    before = answers(page, 0)
    server.behave = lambda body: error(402)
    press(page, "Measure")
    press(page, "Start measuring")
    expect(page.locator("#ending .problem")).to_contain_text("quota is spent")

    server.behave = lambda body: completion("Hmm.") if "SQL" in str(body) else None
    press(page, "Watch")
    assert answers(page, 0) == before
    step(page, 1)
    press(page, "Measure")
    press(page, "Ask again")
    expect(page.locator("#ending .problem")).to_contain_text("Stances with no answer")

    server.behave = lambda body: None
    press(page, "Ask again")
    expect(page.locator("#evidence")).to_contain_text("of the same 5")
    assert page.locator(".problem").count() == 0

    # What was mended stays mended, for a step and for another measurement.
    paid = len(server.bodies)
    press(page, "Watch")
    page.select_option("#choose-question", index=3)
    expect(page.locator(".question")).to_contain_text("SQL")
    step(page, 0, 1)
    assert page.locator(".problem").count() == 0 and len(server.bodies) == paid
    choose(page, framing="authority")
    measure(page)
    assert "of the same 5" in page.inner_text("#evidence")


def test_a_hanging_measurement_shows_and_can_be_asked_again(tab, server):
    server.delay = lambda body: 0 if is_check(body) else 100
    page = tab("size=2&limit=5&probe=")
    name_server(page, server.url)
    press(page, "Measure")
    press(page, "Start measuring")
    expect(page.locator("#measuring .problem")).to_contain_text("No reply from")
    expect(button(page, "Start measuring")).to_be_disabled()
    server.delay = lambda body: 0
    press(page, "Ask again")
    expect(page.locator("#evidence")).to_contain_text("of the same 5")
