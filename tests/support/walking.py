"""One random action in the app, chosen from whatever the page offers."""

import re

from app_driver import button, settle
from playwright.sync_api import expect

# Play is left out, since the page would change while it is checked. So are models that download.
_OFFERS = """() => [...document.querySelectorAll('.swaylab :is(button, select[data-chooses])')]
    .map((element, at) => ({element, at}))
    .filter(({element}) => element.checkVisibility() && !element.disabled)
    .filter(({element}) => element.innerText.trim() != '▶')
    .map(({element, at}) => ({
        at,
        name: element.id || element.innerText.trim(),
        options: [...element.options ?? []].filter(o => !o.value.startsWith('local/'))
            .filter(o => !(+o.value > 7 && element.name != 'limit')).map(o => o.index),
    }))"""
_WEIGHTS = {"Step": 14, "Start measuring": 7, "Watch": 5, "Measure": 3}
_WEIGHTS |= dict.fromkeys(("Send comment", "Back", "Compare"), 2)


def take_a_step(page, rng):
    """Do it, wait for the page, and require that it shows no fault and offers a way on."""
    offers = page.evaluate(_OFFERS)
    (offer,) = rng.choices(offers, [_WEIGHTS.get(each["name"], 1) for each in offers])
    control = page.locator(".swaylab :is(button, select[data-chooses])").nth(offer["at"])
    if rng.random() < 0.02:
        page.reload()
    elif offer["options"]:
        control.select_option(index=rng.choice(offer["options"]))
    elif offer["name"] == "Step":  # Mesa's buttons do not mark the page as busy.
        before = page.inner_text(".stage")
        control.click()
        expect(page.locator(".stage")).not_to_have_text(before)
    elif offer["name"] == "Reset":
        start = "press Step" if "Set up" in page.inner_text(".setup") else "round 0 of"
        control.click()
        expect(page.locator(".stage")).to_contain_text(start)
        expect(page.locator(".pending")).to_have_count(0)
    else:
        if offer["name"] == "Send comment":
            page.select_option("#comment-option", index=rng.randrange(3))
        control.click()
    settle(page).wait_for_function("!document.querySelector('.banner')")
    if page.locator("#start").count():  # The page's parts are drawn one after another.
        expect(button(page, "Start measuring")).to_be_enabled()
    text = settle(page).inner_text("body")
    assert "Traceback" not in text and "fault of its own" not in text, text
    assert not page.locator(".problem").all_inner_texts()
    names = {each["name"] for each in page.evaluate(_OFFERS)}
    if page.locator(".stage").count():
        ended = re.search(r"round (\d+) of \1$", page.inner_text(".stage"))
        assert ("Step" in names) != bool(ended) and "Reset" in names
    return offer["name"]
