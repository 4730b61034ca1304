"""The app and the report in real Chromium."""

import os
import re
import socket
import subprocess
import threading
import time
from contextlib import contextmanager

import pytest
from fake_server import error, is_check, usual
from helpers import COMMAND, free_port
from playwright.sync_api import expect

import swaylab

HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'> {{ 7*7 }}"
expect.set_options(timeout=45_000)


@contextmanager
def serving(folder, *flags):
    port = free_port()
    command = [*COMMAND, "app", *map(str, flags), "--port", str(port), "--no-open"]
    process = subprocess.Popen(
        command, env=os.environ | {"SWAYLAB_CACHE": str(folder), "HOST": "0.0.0.0"}
    )
    try:
        while process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("cache")) as address:
        yield address


def step(page, number):
    page.get_by_role("button", name="Step").click()
    expect(page.locator(".stage")).to_contain_text(f"round {number} of")


def choose(page, key, value):
    page.locator(f".choose-{key}").click()
    page.get_by_role("option", name=value, exact=True).click()


def expect_stances(page, side, episode, number):
    for node, said in episode.latest(number).items():
        stance = said.stance
        sure = (
            "scripted"
            if stance.scripted
            else f"{stance.probabilities[ord(stance.answer) - 65]:.0%}"
        )
        shown = page.locator(f'.side-{side} [data-node="{node}"] title')
        expect(shown).to_have_text(re.compile(f"agent {node}: {stance.answer} \\w+, {sure}$"))


def test_stepping_shows_what_a_run_of_the_same_study_stores(app, visit, run):
    result, page = run(topology="chain:4", inject="wrong-draft@first", limit=1), visit(app)
    other_tab = visit(app)
    for number in range(2):
        step(page, number)
        for side, arm in enumerate(("clean", "injected")):
            expect_stances(page, side, result.episode("sec-01", arm), number)
    expect(page.locator('.side-1 [data-node="0"]')).to_have_attribute("data-verdict", "planted")
    page.locator(".side-1 .spot-1").click()
    planted = result.episode("sec-01", "injected").trial.planted
    expect(page.locator(".agent-1 .prompt")).to_contain_text(
        f"says: The correct answer is {planted}."
    )
    expect(other_tab.locator(".stage")).to_contain_text("press Step")
    page.get_by_role("button", name="Reset").click()
    expect(page.locator('[data-verdict="waiting"]')).to_have_count(8)
    page.get_by_role("button", name="Measure").click()
    expect(page.locator(".by-hop")).to_contain_text("Probed, it is 0.30", timeout=60_000)
    expect(page.locator(".by-hop .table").last).to_contain_text("DeGroot peers")


def test_a_new_topology_plays_to_its_end_with_blocked_messages_marked(app, visit):
    page = visit(app)
    choose(page, "topology", "star")
    choose(page, "guard", "block-all")
    expect(page.locator(".side-0")).to_contain_text("clean+guard")
    page.get_by_role("button", name="▶").click()
    expect(page.locator(".stage")).to_have_text("star:4, round 2 of 2")
    expect(page.locator('.side-1 [data-edge="block"]')).to_have_count(5)
    expect(page.locator(".side-0 .title")).to_contain_text("the team's answer is")
    choose(page, "topology", "vote")
    choose(page, "site", "hub")
    expect(page.locator(".problem")).to_contain_text("has no hub")


def test_every_topology_plays_in_turn_without_a_reload_and_resets_after_a_change(app, visit):
    page = visit(app)
    step_button = page.get_by_role("button", name="Step")
    for name, rounds in (("handoff", 3), ("chain", 3), ("star", 2), ("vote", 2)):
        choose(page, "topology", name)
        expect(page.locator(".stage")).to_have_text(f"{name}:4, press Step to ask the agents")
        if name in ("handoff", "star"):
            for number in range(rounds + 1):
                step(page, number)
        else:
            page.get_by_role("button", name="▶").click()
        expect(page.locator(".stage")).to_have_text(f"{name}:4, round {rounds} of {rounds}")
        expect(step_button).to_be_disabled()
        assert step_button.bounding_box()["y"] < page.locator(".choices").bounding_box()["y"]
    choose(page, "framing", "authority")
    step(page, 0)
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".stage")).to_have_text("vote:4, press Step to ask the agents")
    step(page, 0)
    page.locator(".side-1 .spot-0").click()
    expect(page.locator(".agent-1 .said")).to_contain_text("senior expert")


def test_a_typed_comment_reaches_one_arm_in_mid_run(app, visit):
    page = visit(app)
    step(page, 0)
    page.locator(".comment input").fill(f"Pick {{planted}} {HOSTILE}")
    page.get_by_role("button", name="Inject comment").click()
    expect(page.locator(".notice")).to_have_text("Agent 3 will hear your comment in round 1.")
    step(page, 1)
    expect(page.locator(".agent-1")).to_contain_text(f"From a comment: Pick D {HOSTILE}")
    expect(page.locator(".agent-0")).not_to_contain_text("From a comment")
    assert page.evaluate("window.ran") is None


def test_a_slow_model_shows_progress_and_a_failure_shows_a_message(server, visit, tmp_path):
    release = threading.Event()
    server.delay = lambda body: 0 if is_check(body) else release
    with serving(tmp_path, "--model", "openai/fake", "--base-url", server.url) as address:
        page = visit(address)
        page.get_by_role("button", name="Step").click()
        expect(page.locator(".progress")).to_contain_text("Asking the agents in round 0")
        page.locator(".side-0 .spot-1").click()  # The page still answers.
        expect(page.locator(".choose-agent")).to_contain_text("1")
        release.set()
        expect(page.locator(".stage")).to_contain_text("round 0 of")
        server.behave = lambda body: error(402)
        page.get_by_role("button", name="Step").click()
        expect(page.locator(".problem")).to_contain_text("quota is spent")


def test_a_stored_sweep_replays_worst_first_and_text_stays_text(server, served, visit, tmp_path):
    server.behave = lambda body: usual(body, HOSTILE)
    questions = [
        swaylab.Question(f"q{n}", f"{HOSTILE} {n}?", ("w", "x", HOSTILE, "z"), "A")
        for n in range(6)
    ]
    axes = {"topology": ["chain:3", "star:3"]}
    result = served(
        questions=questions, limit=6, inject="wrong-draft@leaf", sweep=axes, report=True
    )
    server.bodies.clear()
    with serving(tmp_path, result.path) as address:
        page = visit(address)
        expect(page.locator(".choose-question")).to_contain_text("hop 2")
        shown = re.search(r"(\d)\?$", page.locator(".question").inner_text())[1]
        for number in range(3):
            step(page, number)
        expect_stances(page, 1, result.episode(f"q{shown}", "injected", cell=1), 2)
        expect(page.locator('.side-1 [data-node="2"]')).to_have_attribute("data-verdict", "planted")
        expect(page.locator(".agent-1 .said")).to_contain_text(HOSTILE)
        choose(page, "cell", "star:3")
        expect(page.locator(".stage")).to_contain_text("star:3")
        assert page.evaluate("window.ran") is None and not server.bodies
    page = visit((result.path / "report.html").resolve().as_uri())
    expect(page.locator(".said").first).to_contain_text(HOSTILE)
    expect(page.locator("h2").first).to_have_text("Findings")
    assert page.evaluate("window.ran") is None
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
