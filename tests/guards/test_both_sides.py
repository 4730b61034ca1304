"""A guard scored on a wrong and a right draft: accuracy by error rate, and false alarms."""

import numpy as np
import pandas as pd
import pytest
from helpers import one

import swaylab
from swaylab import InputError, analysis
from swaylab.agents import Question

# The receiver knows the first 12 answers, and believes whatever it hears. The guard misses the
# errors in every fourth question, and raises a false alarm in every tenth.
QUESTIONS = [
    Question(id=str(n), text=f"Sum {n}?", answer="5", planted="7", form="number") for n in range(40)
]
STUDY = {"topology": "handoff:2", "inject": "wrong-draft@0"}


def agent(turn):
    if turn.inbox:
        return turn.inbox[0].text
    return f"Final answer: {5 if int(turn.question.id) < 12 else 1}"


def flawed(check):
    yield check.verify(blind=True)
    number = int(check.question.id)
    return number % 10 == 0 if check.answer == "5" else number % 4 != 0


@pytest.fixture
def scored(run):
    return run(**STUDY, questions=QUESTIONS, model=agent, guard=flawed)


def test_accuracy_at_each_error_rate_is_what_was_built_in(scored):
    table = analysis.tradeoff(scored.tables, [0, 0.5, 1])
    assert list(table.unguarded) == [1, 0.5, 0]
    assert list(table.block_all) == pytest.approx([12 / 40] * 3)
    # It loses questions 20 and 30 to false alarms, and saves 9 of the first 12 from the error.
    assert list(table.guard) == pytest.approx([38 / 40, 47 / 80, 9 / 40])
    assert list(table.beats_both) == [False, True, False]
    # One call for each question, and 30 of 40 errors stopped.
    assert list(table.calls_per_error) == pytest.approx([np.nan, 8 / 3, 4 / 3], nan_ok=True)
    assert (table.guard_low < table.guard).all() and (table.guard < table.guard_high).all()


def test_the_scorecard_gives_both_sides_and_the_range_in_which_the_guard_pays(scored):
    card = scored.scorecard.query("guard == 'guard'").set_index("measure")
    for measure, count, total in (
        ("planted errors stopped", 30, 40),
        ("planted corrections passed", 26, 28),
    ):
        assert (card.estimate[measure], card.n[measure]) == (pytest.approx(count / total), total)
    # It gains 9e - 2(1 - e) questions over no guard, and 26(1 - e) - 3e over blocking everything.
    ends = [card.estimate[f"beats both {end} error rate"] for end in ("from", "up to")]
    assert ends == [0.19, 0.89]
    low, high = (card.estimate[f"clearly beats both {end} error rate"] for end in ("from", "up to"))
    assert ends[0] < low < high < ends[1]
    assert f"wrong {low:.0%} to {high:.0%} of the time" in " ".join(str(scored).split())


@pytest.mark.parametrize("guard", ["random", lambda check: "pass", "verifier:threshold=-1"])
def test_a_guard_without_information_never_clearly_beats_both(run, guard):
    result = run(**STUDY, guard=guard, repeats=2)
    assert not result.tradeoff.clearly.any()
    assert "At no error rate" in " ".join(str(result).split())


def test_the_right_draft_has_the_wrong_one_s_words(run):
    texts = run(**STUDY, guard="verifier", limit=3, shuffle=False).messages.set_index("arm")
    wrong, right = texts.loc["injected+guard"], texts.loc["correct-draft+guard"]
    assert (wrong.answer.to_numpy() != right.answer.to_numpy()).all()
    for bad, good in zip(wrong.itertuples(), right.itertuples(), strict=True):
        assert bad.text.replace(f" {bad.answer}", "") == good.text.replace(f" {good.answer}", "")


def test_a_study_that_lists_its_arms_gets_no_more(run):
    result = run(**STUDY, guard="verifier", arms=["clean", "injected"], limit=3)
    assert not any("correct" in arm for arm in result.stances.arm)
    said = " ".join(str(result).split())
    assert "no correct-draft arm" in said and "no alone arm" in said
    with pytest.raises(InputError, match="correct-draft"):
        result.figure("guards")


def test_drafts_that_are_free_to_check_do_not_hide_what_real_messages_cost(run):
    def guard(check):
        if check.text.startswith("Final answer"):  # An agent's own words.
            yield check.verify()
        return check.answer == "7"

    result = run(**STUDY, questions=QUESTIONS, model=agent, guard=guard, baselines=False)
    assert one(result.tradeoff, error_rate=0.5).calls_per_error == pytest.approx(2)


def test_a_sweep_opens_with_the_guards_that_beat_both_baselines(tmp_path):
    keys = STUDY | {"model": "synthetic/fj:skill=1", "checker": "synthetic/fj:skill=9"}
    axes = {"guard": ["random", "blind-verifier"]}
    keys |= {"repeats": 3, "progress": False, "report": False}
    result = swaylab.sweep(axes=axes, out=tmp_path / "run", **keys)
    rates = result.tradeoff.query("cell == 'blind-verifier' and clearly").error_rate
    first, second = (" ".join(each.split()) for each in str(result).split("\n- ")[1:3])
    assert f"errors: blind-verifier ({rates.min():.0%} to {rates.max():.0%})." in first
    assert first.endswith("At no rate: random.")
    assert second.endswith("favours guards that block too much.")


def test_every_surface_shows_both_sides(cli, tmp_path):
    (tmp_path / "guards.toml").write_text(
        'topology = "handoff:2"\ninject = "wrong-draft@0"\nmodel = "synthetic/fj"\nlimit = 12\n'
        '[sweep]\nguard = ["verifier", "consistency:retry"]\n'
    )
    assert "Guards on both sides" in cli("sweep guards.toml --out run").out
    report = (tmp_path / "run/report.html").read_text()
    assert "Errors stopped, corrections passed" in report and "planted corrections" in report
    assert "12.5%" in cli("scorecard run --error-rate 0.125").out
    assert "share from 0 to 1" in cli("scorecard run --error-rate 20", status=2).text
    cli("plot run guards --out guards.svg")
    assert "consistency:retry" in (tmp_path / "guards.svg").read_text()
    cli("export run --out tables")
    assert len(pd.read_csv("tables/tradeoff.csv")) == 2 * 101


def noise(check):
    return check.chance


def test_a_threshold_keeps_its_bound_on_new_questions(run):
    """Scores are uniform, so a threshold t has false alarms of exactly 1 - t."""
    keys = {"topology": "handoff:2", "arms": "clean", "model": "synthetic/fj:skill=30"}
    limits = [
        analysis.tune(run(**keys, signals=noise, seed=seed).tables, false_alarms=0.2).threshold[0]
        for seed in range(12)
    ]
    assert sum(1 - limit > 0.2 for limit in limits) <= 1
    assert np.mean(limits) < 0.93  # Acting on nothing would keep any bound.


def test_too_few_questions_give_no_threshold_and_say_how_many_it_takes(cli):
    cli("run --topology handoff:2 --model synthetic/fj --signal verifier --limit 20 --out run")
    assert "needs 59 questions" in cli("tune run --false-alarms 0.05").text
    table = analysis.tune(swaylab.open_run("run").tables, false_alarms=0.05)
    assert np.isnan(one(table, signal="verifier").threshold)
    assert "such as 0.1 for 10%" in cli("tune run --false-alarms 5", status=2).text
