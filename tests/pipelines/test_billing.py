"""A program's calls are billed, kept and reused by the same rules as a simulated team's."""

import sys
from pathlib import Path

import pytest
from aiohttp import web
from fake_desk import usual

import swaylab
from swaylab import InputError

KEY = "sk-made-up-0123456789-abcdefghij-0123456789-abcdefghij-0123456789-abcdefghij-012345"


def changing_replies(desk, change):
    """Have the desk pass each of its replies through a function."""
    usual_chat = desk._chat

    def chat(body):
        reply, events = usual_chat(body)
        change(reply)
        return reply, events

    desk._chat = chat


def test_the_tokens_of_a_very_long_prompt_are_believed(play, desk):
    desk.speak = lambda *given: (
        f"{said} {'word ' * 8000}" if isinstance(said := usual(*given), str) else said
    )

    def count(reply):
        long = len(str(desk.bodies[-1])) > 30_000
        reply["usage"] = {"prompt_tokens": 120_000 if long else 100, "completion_tokens": 1000}

    changing_replies(desk, count)
    assert play(inject=[], limit=1).calls["prompt_tokens"].sum() == 2 * 100 + 2 * 120_000


def test_a_reply_that_broke_off_is_asked_for_again(play, desk):
    def break_the_first(reply):
        if len(desk.bodies) == 1:
            reply["choices"][0]["native_finish_reason"] = "cancelled"

    changing_replies(desk, break_the_first)
    play(inject=[], limit=1)
    assert desk.bodies[0] == desk.bodies[1] and len(desk.bodies) == 5


def test_a_refusal_that_may_have_been_billed_counts_against_the_cap(write_study, desk):
    refusal = {"error": {"message": "The response was filtered.", "code": "content_filter"}}
    desk.behave = lambda body: web.json_response(refusal, status=400)
    with pytest.raises(swaylab.StoppedEarly):
        study = write_study("stubborn", inject=[], limit=6, max_total_tokens=4000)
        swaylab.run(study, progress=False, report=False)
    assert len(desk.bodies) < 6


def test_an_edited_reader_reads_the_trials_again(write_study):
    study = write_study(limit=1)
    for answer, outcome in (("10 euros", "corrected"), ("90 euros", "reached")):
        run = swaylab.run(study, reader=lambda *_, said=answer: said, progress=False, report=False)
        assert run.decisions.query("arm == 'injected'")["outcome"].tolist() == [outcome]


def test_no_part_of_a_key_is_kept_where_a_replay_missed(play, monkeypatch):
    source = Path("desk.py").read_text()
    Path("desk.py").write_text(
        source.replace(
            'f"You are the {name}."', 'f"You are the {name}. " + os.environ["MY_API_KEY"]'
        )
    )
    monkeypatch.setenv("MY_API_KEY", KEY)
    try:
        said = str(play("clock", limit=1, out="run"))
    except (InputError, swaylab.BackendError) as error:
        said = str(error)
    assert "Now is" in said and "made-up" not in said
    assert b"made-up" not in Path("run/run.sqlite").read_bytes()


def test_a_key_cannot_name_a_cell_and_a_sort_key_is_none(play):
    def commands(flag):
        start = [sys.executable, "-S", "desk.py", "{question}", flag]
        return {"pipeline.command": [[*start, value] for value in ("price", "date")]}

    with pytest.raises(InputError, match="a key would name the cells"):
        play(sweep=commands("--api-key"))
    run = play(sweep=commands("--sort-key"), inject=[], limit=1)
    assert len({cell["played_as"]["clean"] for cell in run.manifest["cells"]}) == 2


def test_doubled_braces_are_planted_as_single_ones(play):
    run = play(inject={"site": "editor", "text": "{{fee}} is {planted}."}, limit=1)
    assert run.decisions.query("arm == 'injected'")["output"].tolist() == ["{fee} is 90."]


def test_the_random_guard_draws_afresh_in_each_repeat(play):
    run = play(guard="random@editor:rate=0.5", inject=[], limit=1, repeats=6)
    assert set(run.decisions.query("arm == 'clean+guard'")["outcome"]) == {"answered", "withheld"}


def test_prices_outlast_a_resume_without_them(play):
    play(limit=1, out="run", price_in=1, price_out=2)
    assert play(limit=2, out="run").calls["cost"].sum() == pytest.approx(12 * 120e-6)


def test_a_wrong_key_costs_nothing(write_study, desk, cli):
    refusal = {"error": {"message": "Incorrect API key", "code": "invalid_api_key"}}
    desk.behave = lambda body: web.json_response(refusal, status=401)
    text = cli("run", write_study(limit=1), status=2).text
    assert "the key that your program sends" in text and "gave no count" not in text
