"""Questions without options in the app."""

import pytest
from app_driver import button, choose, command, measure, nodes, press, step, unfold
from playwright.sync_api import expect


@pytest.mark.parametrize("form", ["number", "text", "claim", "scale"])
def test_a_bundled_set_is_stepped_commented_on_and_measured(tab, run, form):
    result = run(form=form, topology="chain:3", inject="wrong-draft@leaf", limit=1)
    page = tab("size=3")
    unfold(page, "questions")
    page.select_option("#type-form", form)
    press(page, "Load")
    expect(page.locator(".question")).to_have_text(result.questions[0].text)
    step(page, 0, 1, 2)
    last = result.stances.query("arm == 'injected' and round == 2").set_index("agent")["answer"]
    for agent in (1, 2):
        assert last[agent].startswith(nodes(page, 1)[agent][1].removesuffix("…"))
    assert "letter" not in page.locator("#legend").inner_text()

    press(page, "Round 0")
    choose(page, agent="2")
    page.locator("#comment-option").select_option(index=1)
    button(page, "Send comment").click()
    expect(page.locator(".pending")).to_contain_text(
        result.episode(result.questions[0].id, "clean").trial.key.planted
    )
    measure(page)
    assert command(page)[:3] == ["run", "--form", form]
    shown = {"claim": "How the claim survived", "scale": "values by round"}
    expect(page.locator("body")).to_contain_text(shown.get(form, "How far the error went"))
