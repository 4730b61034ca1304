"""Starting the app, and doing in a page what a user does."""

import os
import re
import shlex
import socket
import subprocess
import time
from contextlib import contextmanager

from helpers import COMMAND, free_port
from playwright.sync_api import expect

HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'> {{ 7*7 }}"
expect.set_options(timeout=45_000)

# Solara can forget one thread twice, when two tabs close at once. Both are gone by then.
SOLARAS_RACE = re.compile(r"del current_context\[key\]\n.*\nKeyError: 'Thread-")


def wait_for_port(process, port):
    while process.poll() is None:
        with socket.socket() as probe:
            if not probe.connect_ex(("127.0.0.1", port)):
                return
        time.sleep(0.2)


@contextmanager
def serving(folder, *flags):
    """The address of an app that works and keeps its calls in `folder`."""
    port = free_port()
    command = [*COMMAND, "app", *map(str, flags), "--port", str(port), "--no-open"]
    settings = {"SWAYLAB_CACHE": str(folder / "cache"), "HOST": "0.0.0.0", "A_KEY": "sk-12345678"}
    with (folder / "app.log").open("w+") as log:
        process = subprocess.Popen(command, cwd=folder, env=os.environ | settings, stderr=log)
        try:
            wait_for_port(process, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()
        log.seek(0)
        written = log.read()
        assert written.count("Traceback") == len(SOLARAS_RACE.findall(written)), written


def settle(page):
    """Wait until the page has the answer to its last action."""
    page.wait_for_selector(".swaylab #take-away")
    page.wait_for_function("!document.querySelector('[aria-busy], .waiting')")
    return page


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def press(page, name):
    button(page, name).click()
    settle(page)


def choose(page, **values):
    for name, value in values.items():
        page.select_option(f"#choose-{name}", value)
        settle(page)


def offered(page, name):
    return page.locator(f"#choose-{name} option").evaluate_all("all => all.map(o => o.value)")


def step(page, *numbers):
    for number in numbers:
        button(page, "Step").click()
        expect(page.locator(".stage")).to_contain_text(f"round {number} of")


def unfold(page, form):
    page.locator(f"#form-{form}").evaluate("details => details.open = true")


def upload(page, form, file):
    unfold(page, form)
    page.set_input_files(f"#send-{form}", file)
    expect(page.locator(f"#type-{form}")).to_have_value(re.compile(re.escape(file.name) + "$"))
    settle(page)


def name_server(page, url, **fields):
    unfold(page, "model")
    for name, text in ({"base_url": url, "model": "fake"} | fields).items():
        page.fill(f"#type-{name}", text)
    press(page, "Use this model")


def measure(page):
    press(page, "Measure")
    press(page, "Start measuring")
    expect(page.locator("#evidence")).to_be_visible()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path()


def command(page):
    """The words of the last command on show, after the program's name."""
    return shlex.split(page.inner_text(".command").splitlines()[-1])[1:]


def rows(page, table):
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText.trim()))"
    return page.locator(f"{table} tbody tr").evaluate_all(cells)


def nodes(page, side):
    """What each node of a picture says."""
    read = "all => all.map(node => [...node.querySelectorAll('text')].map(t => t.textContent))"
    return page.locator(f".side-{side} [data-node]").evaluate_all(read)


def answers(page, side):
    return [texts[0][0] for texts in nodes(page, side)]


def answers_in(episode, number):
    return [said.stance.answer for said in episode.latest(number).values()]
