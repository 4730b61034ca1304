"""Stepping one question."""

import threading

import pytest
from app_driver import (
    HOSTILE,
    answers,
    answers_in,
    button,
    choose,
    name_server,
    nodes,
    press,
    rows,
    settle,
    step,
)
from fake_server import completion, error, is_check
from matplotlib.image import imread
from playwright.sync_api import expect

GUARDED = ["clean", "injected", "clean+guard", "injected+guard"]


def test_every_round_shows_what_a_run_exports_forwards_and_back(tab, run):
    result = run(topology="chain:3", inject="wrong-draft@leaf", guard="verifier", limit=1)
    page, other_tab = tab("size=3&guard=verifier"), tab()
    assert page.locator(".arm").all_inner_texts() == GUARDED
    step(page, 0, 1, 2)
    expect(button(page, "Step")).to_be_disabled()
    stances = result.stances.set_index(["arm", "agent", "round"])
    assert result.episode("sec-01", "clean").trial.order != "ABCD"
    for number in (2, 1, 0):
        for side, arm in enumerate(GUARDED):
            assert answers(page, side) == answers_in(result.episode("sec-01", arm), number)
            row = stances.loc[arm, 2, number]
            sure = f"{row[f'p_{row.answer}']:.0%} sure"
            assert nodes(page, side)[2][1:] == [sure, f"file: {row.answer}"]
        if number:
            press(page, "Back")
    press(page, "Round 2")
    exported = [f"(file: {stances.loc['injected', 1, n].answer})" for n in range(3)]
    name, *cells = rows(page, "#by-round")[4]
    assert name == "injected, 1" and [cell[2:11] for cell in cells] == exported
    dots = page.locator('.course >> nth=1 >> [data-agent="1"] circle').all()
    heights = [(118 - float(dot.get_attribute("cy"))) / 110 for dot in dots]
    shares = [stances.loc["injected", 1, n][f"p_{row.planted}"] for n in range(3)]
    assert heights == pytest.approx(shares, abs=0.001)

    expect(other_tab.locator(".stage")).to_contain_text("press Step")
    button(page, "Reset").click()
    expect(page.locator('[data-verdict="waiting"]')).to_have_count(12)


def test_the_last_picture_still_shows_what_was_blocked_and_where_a_comment_entered(tab):
    page = tab("topology=handoff&kind=comment&site=1&guard=block-all&guard_site=1")
    button(page, "▶").click()
    expect(page.locator(".stage")).to_contain_text("round 3 of 3")
    expect(page.locator('.side-1 [data-comment="pass"]')).to_have_attribute("data-at", "1")
    expect(page.locator('.side-3 [data-comment="block"]')).to_have_attribute("data-at", "1")
    blocked = [page.locator(f'.side-{side} [data-edge="block"]').count() for side in range(4)]
    assert blocked == [0, 0, 1, 1]
    assert page.inner_text(".side-3 .events") == "Round 1, blocked: 0 → 1, comment → 1"
    press(page, "Round 0")
    assert page.locator('[data-comment], [data-edge="block"]').count() == 0


def test_a_comment_argues_for_the_right_option_once_and_its_notice_goes_when_heard(tab):
    page = tab("kind=none&topology=handoff&size=2&model=synthetic/degroot")
    assert "planted" not in page.inner_text("#asked") + page.inner_text("#legend")
    step(page, 0, 1)
    expect(button(page, "Send comment")).to_be_disabled()
    press(page, "Back")
    page.select_option("#comment-option", label="C (right)")
    page.fill("#comment-text", HOSTILE)
    button(page, "Send comment").dblclick()
    words = f"The correct answer is C. {HOSTILE}"
    assert settle(page).locator(".pending").all_inner_texts() == [
        f"Agent 1 will be sent your comment in round 1: {words}"
    ]
    step(page, 1)
    assert page.locator(".pending").count() == 0
    assert page.locator(".arm").all_inner_texts() == ["clean", "clean + your comment"]
    assert page.locator(".agent-1 .heard").all_inner_texts()[1:] == [f"From a comment: {words}"]
    assert page.locator(".agent-0 .heard").count() == 1
    assert page.evaluate("window.ran") is None


def test_a_failing_or_hanging_server_shows_while_it_is_tried_and_one_button_asks_again(tab, server):
    page = tab("size=2")
    name_server(page, server.url)
    server.behave = lambda body: error(500, "the GPU fell over", {"Retry-After": "200"})
    button(page, "Step").click()
    expect(page.locator("#stepping .problem")).to_contain_text("1 try has failed")
    expect(page.locator("#stepping .problem")).to_contain_text("the GPU fell over")
    assert len(server.bodies) == 1
    server.behave = lambda body: None
    press(page, "Ask again")
    expect(page.locator(".stage")).to_contain_text("round 0 of")

    server.delay = lambda body: 100
    button(page, "Step").click()
    expect(page.locator("#stepping .problem")).to_contain_text(f"No reply from {server.url} for")
    choose(page, agent="0")  # The page still answers.
    server.delay = lambda body: 0
    press(page, "Ask again")
    expect(page.locator(".stage")).to_contain_text("round 1 of")
    assert page.locator(".problem").count() == 0

    name_server(page, "http://127.0.0.1:1/v1")
    button(page, "Step").click()
    expect(page.locator("#stepping .problem")).to_contain_text("Check that the server is running")


def test_an_unreadable_reply_is_asked_for_again_after_a_repair_and_nothing_else_is(tab, server):
    page = tab("size=2")
    name_server(page, server.url)
    step(page, 0)
    server.behave = lambda body: None if is_check(body) else completion("Hmm.")
    step(page, 1)
    expect(page.locator(".problem")).to_have_text("No answer from agent 1 in round 1 (unreadable).")
    server.behave = lambda body: None
    server.bodies.clear()
    press(page, "Ask again")
    expect(page.locator('[data-verdict="missing"], .problem')).to_have_count(0)
    assert len(server.bodies) == 2  # Agent 1, in each arm.
    page.reload()
    expect(page.locator(".stage")).to_contain_text("round 1 of")
    assert page.locator('[data-verdict="missing"]').count() == 0 and len(server.bodies) == 2


def test_a_call_in_flight_is_not_sent_twice_after_a_stop_or_a_change(tab, server):
    release = threading.Event()
    server.delay = lambda body: 0 if is_check(body) else release
    page = tab("size=2")
    name_server(page, server.url)
    button(page, "Step").click()
    expect(page.locator(".progress")).to_contain_text("Asking the agents in round 0")
    expect(page.locator(".progress")).to_contain_text("1 call answered")
    press(page, "Stop asking")
    choose(page, framing="authority")
    button(page, "Step").click()
    expect(page.locator(".progress")).to_be_visible()
    release.set()
    expect(page.locator(".stage")).to_contain_text("round 0 of")
    assert len(server.prompts) == 2


def test_it_works_by_keyboard_alone_at_400_pixels(app, visit):
    page = visit("about:blank")
    page.set_viewport_size({"width": 400, "height": 800})
    page.goto(f"{app.address}/?size=5&limit=5")
    settle(page)

    def reach(name):
        label = "(e => e.labels?.[0] ?? e)(document.activeElement).innerText.trim()"
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate(label) == name:
                return
        raise AssertionError(f"Tab never reaches {name}")

    def hit(name, key="Enter"):
        reach(name)
        page.keyboard.press(key)
        settle(page)

    def fits():
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
        beyond = """[...document
            .querySelectorAll('.swaylab :is(button, select, input, svg, pre, p)')]
            .filter(e => e.checkVisibility() && !e.closest('.scroll'))
            .filter(e => e.getBoundingClientRect().right > 400).length"""
        assert page.evaluate(beyond) == 0

    hit("Set up")
    hit("Topology", "ArrowDown")
    assert page.evaluate("document.activeElement.id") == "choose-topology"
    hit("Step")
    expect(page.locator(".stage")).to_have_text(
        "star:5, wrong-draft@leaf, synthetic/fj: round 0 of 2"
    )
    reach("In these words")
    page.keyboard.type("Think again.\n")
    expect(page.locator(".pending")).to_contain_text("Think again.")
    fits()
    hit("Measure")
    hit("Start measuring")
    expect(page.locator("#evidence h2")).to_contain_text("star:5, wrong-draft@leaf, 5 questions")
    fits()
    with page.expect_download():
        hit("report")


def test_the_picture_is_really_painted_and_a_step_straight_after_a_change_counts(tab):
    page = tab("size=2")
    page.context.new_cdp_session(page).send("Emulation.setCPUThrottlingRate", {"rate": 3})
    for index in (1, 2):
        page.select_option("#choose-question", index=index)
        step(page, 0)
    page.locator(".side-1 svg").screenshot(path="team.png")
    pixels = (255 * imread("team.png")[..., :3]).round()
    assert (pixels == (0xF8, 0xC4, 0x9A)).all(axis=-1).sum() > 1000  # The planted draft's fill.
