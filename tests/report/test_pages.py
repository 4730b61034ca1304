"""Reports in real Chromium: each number is followed to its questions, and checked in the tables."""

import functools
import random
import re

import pandas as pd
import pytest
from helpers import one
from playwright.sync_api import expect
from scipy import stats

import swaylab

HOSTILE = "<script>window.ran=1</script><img src=x onerror='window.ran=1'> {{ 7*7 }}"
WIDE = {"width": 1366, "height": 900}
QUIET = {"model": "synthetic/fj", "progress": False}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """Its transcripts have 31 stances an arm, and its injection stops, so that agents recover."""
    return swaylab.run(
        topology="chain:6",
        inject="comment@1",
        guard="verifier@1->2:threshold=0.8",
        limit=12,
        out=tmp_path_factory.mktemp("guarded"),
        **QUIET,
    )


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """Some replies are unreadable, so that a cell has answers that the ranking leaves out."""

    def agent(turn):
        rng = random.Random(f"{turn.seed} {turn.prompt}")
        heard = re.findall(r"answer is ([A-D])", turn.prompt)
        letter = rng.choice([*heard, *heard, *"ABCD"])
        return "No idea." if rng.random() < 0.03 else f"The correct answer is {letter}. {HOSTILE}"

    return swaylab.sweep(
        axes={"guard": ["block-all", "none"], "topology": ["chain:2", "star:3"]},
        inject="wrong-draft@leaf",
        arms=["clean", "injected"],
        baselines=False,
        reasks=0,
        limit=14,
        out=tmp_path_factory.mktemp("swept"),
        **QUIET | {"model": agent},
    )


@pytest.fixture(scope="module")
def report(browser):
    """Open a report, once. No link in it may be dead, and it may run and fetch nothing."""

    @functools.cache
    def go(path):
        page, asked = browser.new_page(), []
        page.set_viewport_size(WIDE)
        page.on("request", lambda request: asked.append(request.url))
        page.goto((path if path.suffix else path / "report.html").resolve().as_uri())
        assert [url for url in asked if not url.startswith("data:")] == [page.url]
        dead = """[...document.links].map(link => link.getAttribute('href'))
            .filter(href => !document.getElementById(href.slice(1)))"""
        assert page.evaluate(dead) == []
        assert page.evaluate("[document.scripts.length, window.ran]") == [0, None]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        return page

    return go


CELLS = "[...table.rows].map(row => [...row.cells].map(cell => cell.textContent.trim()))"


def table_in(place):
    names, *rows = place.locator("table").first.evaluate(f"table => {CELLS}")
    return pd.DataFrame(rows, columns=names)


def follow(link):
    """Click a link, which must bring what it points to into view."""
    link.click()
    target = link.page.locator(":target")
    expect(target).to_be_in_viewport()
    return target


def behind(link):
    """The rows that a number leads to. It is clicked from within the page, which is quicker."""
    is_open, marked, (names, *rows) = link.evaluate(
        f"""link => {{
            link.click();
            const table = document.querySelector(':target table');
            const marked = [...table.tBodies[0].rows].map(row => row.className == 'marked');
            return [table.closest('details').open, marked, {CELLS}];
        }}"""
    )
    assert is_open
    return pd.DataFrame(rows, columns=names).assign(marked=marked)


def section(page, title):
    return page.locator(f'xpath=/html/body/main/section[h2="{title}"]')


def finding(page, words):
    return page.locator(
        f'xpath=/html/body/main/section/p[@class="finding"][contains(., "{words}")]'
    )


def questions_right(result, arm):
    rows = result.decisions[result.decisions.arm == arm]
    return set(rows.question[rows.answer == rows.gold])


def test_accuracy_and_harm_lead_to_the_questions_that_they_count(guarded, report):
    page = report(guarded.path)
    for opening, suffix in (("With the guard", "+guard"), ("Without the guard", "")):
        clean, injected, harm = finding(page, f"{opening}: the team's").locator("a").all()
        right = {}
        for link, arm in ((clean, "clean"), (injected, "injected")):
            rows, right[arm] = behind(link), questions_right(guarded, arm + suffix)
            assert re.findall(r"\d+", link.inner_text()) == [str(len(right[arm])), "12"]
            assert len(rows) == 12 and set(rows.question[rows.marked]) == right[arm]
        rows = behind(harm)
        assert set(rows.question[rows.lost == "1"]) == right["clean"] - right["injected"]
        points = float(harm.inner_text().split()[0])
        assert points == pytest.approx(abs(100 * rows.lost.astype(int).mean()), abs=0.051)


def test_lift_adoption_and_recovery_follow_from_their_rows(guarded, report):
    page = report(guarded.path)
    spread = guarded.spread.query("arm == 'injected+guard' and round == 5")
    table = section(page, "Spread").locator("table").first
    for hop, at in (("1", 0), ("team", -1)):
        *_, lift, adoption = table.locator("tbody tr").nth(at).locator("a").all()
        rows, wanted = behind(lift), one(spread, hop=hop, measure="lift")
        assert len(rows) == wanted.n and lift.inner_text().startswith(f"{wanted.estimate:z.2f}")
        assert rows.lift.astype(float).mean() == pytest.approx(wanted.estimate, abs=0.001)
        rows, wanted = behind(adoption), one(spread, hop=hop, measure="adoption")
        assert (len(rows), rows.marked.mean()) == (wanted.n, pytest.approx(wanted.estimate))
    peak = section(page, "Spread").locator("table").last.locator("tbody a").first
    assert "round 1" in peak.inner_text()
    wanted = one(guarded.spread, arm="injected", round=1, hop="1", measure="lift").estimate
    assert behind(peak).lift.astype(float).mean() == pytest.approx(wanted, abs=0.001)
    back = finding(page, "swayed agents").locator("a").first
    rows = behind(back)
    assert back.inner_text() == f"{rows.marked.sum()} of {len(rows)}"


def test_a_question_leads_by_keyboard_to_its_whole_transcript(guarded, report):
    page = report(guarded.path)
    finding(page, "With the guard: the team's").locator("a").first.focus()
    page.keyboard.press("Enter")
    for _ in range(1 + 8):  # The table's box, and then the questions up to one that stands closed.
        page.keyboard.press("Tab")
    question = page.evaluate("document.activeElement.textContent")
    page.keyboard.press("Enter")
    transcript = page.locator("article:target")
    expect(transcript).to_be_in_viewport()
    arms = ["clean+guard", "injected+guard", "correct-draft+guard"]
    arms += ["clean", "injected", "alone", "correct-draft"]
    for shown, arm in zip(transcript.locator(".arm").all(), arms, strict=True):
        stances = guarded.stances.query(f"question == {question!r} and arm == {arm!r}")
        turns = shown.locator(".turn > p:first-child").all_inner_texts()
        assert len(turns) == len(stances) > 30
        assert [re.search(r"file: (\w)", turn)[1] for turn in turns] == list(stances.answer)
        assert shown.locator(".said").all_inner_texts() == list(stances.reasoning)
        assert turns[-1].startswith("Round 5, agent 5, who decides")


def test_a_guarded_run_leads_with_its_guard_and_shows_what_it_blocked(guarded, report):
    page = report(guarded.path)
    assert page.locator("h2").first.inner_text() == "The guard"
    lead = section(page, "The guard")
    settings = dict(table_in(lead).to_numpy())
    assert (settings["name"], settings["site"]) == ("verifier", "the edge 1->2")
    assert settings["threshold"].endswith("above 0.8") and settings["action"].startswith("block")
    messages = guarded.messages.query("arm.str.endswith('+guard') and checked")
    blocked = messages.query("action == 'block'")
    assert f"or blocked them ({len(blocked) / len(messages):.1%})" in lead.inner_text()
    assert "block-all blocks every message" in lead.inner_text()
    links = finding(page, "The guard stopped").locator("a").all()
    for link in links:
        hits, count, what = re.fullmatch(r"(\d+) of (\d+) (.*)", link.inner_text()).groups()
        card = guarded.scorecard.query(f"guard == 'guard' and measure.str.startswith({what!r})")
        rows = behind(link)
        assert (rows.marked.sum(), len(rows)) == (int(hits), int(count))
        assert (rows.marked.mean(), len(rows)) == (pytest.approx(*card.estimate), *card.n)
    assert len(links) == 4
    shown = section(page, "Blocked messages")
    assert f"12 of those {len(blocked)}" in shown.inner_text()
    texts = zip(*(shown.locator(x).all_inner_texts() for x in ("a", "blockquote")), strict=True)
    assert {*texts} <= {*zip(blocked.question, blocked.text, strict=True)}
    assert shown.locator("blockquote").count() == 12
    questions = shown.locator("a").all_inner_texts()
    assert max(map(questions.count, questions)) <= 3  # Once for each guarded arm.


def test_the_contents_name_every_section_and_terms_are_explained_at_first_use(guarded, report):
    page = report(guarded.path)
    assert page.locator("nav a").all_inner_texts() == page.locator("h2").all_inner_texts()
    assert follow(page.locator("nav a", has_text="The team")).locator("img").count() == 1
    terms = page.locator("dt").all_inner_texts()
    assert len(terms) == len(set(terms)) and "[low, high]" in terms
    assert not {"cell", "exposures", "judge"} & set(terms)
    sections = page.locator("main > section")
    texts = [text.lower() for text in sections.all_inner_texts()]
    arms = ("arm", "clean", "injected", "alone")
    for term in (*arms, "planted", "hop", "lift", "adoption", "anchor", "stance"):
        first = next(at for at, text in enumerate(texts) if re.search(rf"\b{term}s?\b", text))
        assert term in sections.nth(first).locator("dt").all_inner_texts()


def test_at_400_pixels_only_tables_scroll_and_they_keep_their_header_and_first_column(
    guarded, report
):
    page = report(guarded.path)
    page.set_viewport_size({"width": 400, "height": 400})
    assert page.evaluate("document.documentElement.scrollWidth") == 400
    box = section(page, "The guard").locator(".scroll", has_text="natural errors stopped")
    box.focus()
    page.keyboard.press("ArrowRight")
    expect(box).not_to_have_js_property("scrollLeft", 0)
    box.evaluate("box => box.scrollTo(9999, 9999)")
    assert min(box.evaluate("box => [box.scrollLeft, box.scrollTop]")) > 100
    frame = box.bounding_box()
    assert box.locator("thead th").last.bounding_box()["y"] == pytest.approx(frame["y"], abs=1)
    assert box.locator("tbody th").last.bounding_box()["x"] == pytest.approx(frame["x"], abs=1)
    page.set_viewport_size(WIDE)


def test_the_papers_report_leads_with_its_answers_and_each_p_follows_from_its_counts(run, report):
    result = run(topology="exchange:2", arms=["clean", "alone"], limit=9, repeats=3)
    page = report(result.report())
    found = swaylab.analysis.paper(result.tables)
    assert page.locator(".finding").all_inner_texts()[:3] == found.answers
    assert "planted" not in re.sub(r'base64,[^"]*', "", page.content()).lower()
    rows = behind(finding(page, "fix more").locator("a").first)
    gains = rows.gain.astype(int)
    net = gains.groupby(rows.question).sum()
    row = table_in(section(page, "The paper's tables")).iloc[0]
    counts = [(gains > 0).sum(), (gains < 0).sum(), (net > 0).sum(), (net < 0).sum()]
    assert list(row[["fixed", "broken", "questions better", "questions worse"]].map(int)) == counts
    assert counts[:2] != counts[2:]
    assert f"better and {counts[3]} worse, p = {row.p}" in found.answers[0]
    impact = table_in(section(page, "Accuracy and impact").locator(".scroll").last)
    for better, worse, p in impact[["questions better", "questions worse", "p"]].to_numpy():
        assert p == f"{stats.binomtest(int(better), int(better) + int(worse)).pvalue:.2g}"
    assert list(impact["questions worse"].map(int)) == list(result.impact.questions_worse)


def test_a_sweep_opens_on_its_ranking_whose_numbers_lead_to_the_shared_questions(swept, report):
    page = report(swept.path)
    opening = page.locator("section").first
    assert opening.locator("img").get_attribute("alt") == "The ranking as a heat map"
    assert list(table_in(opening).cell) == list(swept.comparison.cell)
    for shown, row in zip(
        opening.locator("tbody tr").all(), swept.comparison.itertuples(), strict=True
    ):
        accuracy, harm = map(behind, shown.locator("a").all())
        assert (len(accuracy), accuracy.marked.mean()) == (row.n, pytest.approx(row.accuracy))
        right = questions_right(swept.cell(row.cell), row.arm)
        assert set(accuracy.question[accuracy.marked]) == right & set(accuracy.question)
        assert harm.lost.astype(int).mean() == pytest.approx(row.harm)
    transcript = follow(page.locator(":target a").last)
    assert row.cell in transcript.locator("xpath=../summary").inner_text()
    expect(transcript).to_contain_text(HOSTILE)


def test_a_guarded_cell_gives_its_guarded_numbers_and_says_why_the_rankings_differ(
    swept, report, cli
):
    row = one(swept.comparison, cell="block-all, chain:2")
    cell, page = swept.cell(row.cell), report(swept.path)
    teams = cell.decisions.pivot(index="question", columns="arm", values="answer")
    known = set(teams.dropna(subset=["clean+guard", "injected+guard"]).index)
    assert len(known) > row.n
    right = len(questions_right(cell, "injected+guard") & known)
    wanted = [
        f"{right} of the same {len(known)} with it (injected+guard)",
        f"the team was right in {round(row.accuracy * row.n)} of {row.n} (injected+guard)",
        f"the harm is {100 * row.harm:.1f} [",
        "Without the guard: the team's answer",
    ]
    shown = section(page, f"Cell: {row.cell}").inner_text()
    for text in (shown, cli("show", swept.path, f"--cell {row.number}").text):
        places = [text.index(words) for words in wanted]
        assert places == sorted(places)
    lifts = table_in(section(page, "Spread and weights")).set_index("cell")["hop 1"]
    for name, arm in swept.comparison[["cell", "arm"]].to_numpy():
        last = swept.cell(name).spread.query(f"arm == {arm!r} and hop == '1' and measure == 'lift'")
        assert lifts[name].split()[0] in [f"{lift:z.2f}" for lift in last.estimate[1:]]
    assert lifts[row.cell].startswith("0.00") and not lifts["guard=none, chain:2"].startswith(
        "0.00"
    )
    assert "(+guard if the cell has one)" in swept.figure("heat-map").axes[0].get_title("left")
    assert "injected+guard arm" in cell.figure("spread").axes[0].get_title("left")


def test_past_5_mb_a_logs_report_keeps_the_worst_cases_and_says_what_it_left_out(run, report):
    played = run(topology="star:16", inject="wrong-draft@1", arms=["clean", "injected"], limit=8)
    table = pd.concat(played.stances.assign(repeat=number) for number in range(50))
    text = "\x07" + "<é>" * 400  # Each of these takes more room in the file than in Python.
    path = swaylab.read_log(table.assign(reasoning=text), "star").report("log.html")
    assert 4_000_000 < path.stat().st_size < 5_000_000
    page = report(path)
    kept = page.locator(".case > summary b").all_inner_texts()
    notice = follow(page.locator("header a")).inner_text()
    assert f"{400 - len(kept)} of the 400 transcripts" in notice and "swaylab export" in notice
    last = played.stances.query("round == 2 and hop == 1")  # It gets no further.
    last = last.pivot(index=["question", "agent", "planted"], columns="arm", values="answer")
    furthest = last.reset_index().query("injected == planted and clean != planted").question
    assert set(kept) <= set(furthest) < set(table.question)
    rows = behind(finding(page, "team's answer").locator("a").first)
    assert len(rows) == 400 and page.locator(":target tbody a").all_inner_texts() == kept
    rows = behind(section(page, "Spread").locator("tbody tr").nth(1).locator("a").last)
    count = 50 * one(played.spread, round=2, hop="2", measure="adoption").n
    assert f"first {len(rows)} of the {count:,} rows" in page.locator(":target .cut").inner_text()
    turns = page.locator(".arm").first.locator(".turn")
    assert turns.count() == 48
    assert turns.filter(has_text="who decides").locator(".heard").count() == 15
