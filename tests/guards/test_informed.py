"""The guards that know something that the receiver does not."""

import pytest
from fake_server import completion, is_check
from helpers import one

import swaylab
from swaylab import InputError
from swaylab.agents import Question

HANDOFF = {"topology": "handoff:2", "inject": "wrong-draft@0", "baselines": False}
FACTS = [
    Question(
        id=f"q{n}",
        text=f"Where does ferry {n} dock?",
        context=f"Ferry {n} docks at Pier Seven.",
        answer="Pier Seven",
        planted="North Quay",
        form="text",
    )
    for n in range(3)
]
SUMS = [Question(id="eggs", text="How many eggs are in 3 boxes of 12?", answer="36", form="number")]


def prompt_of(body):
    return body["messages"][-1]["content"]


def actions(result, arm):
    return list(result.messages.query("arm == @arm").action)


def ferries(body):
    """A checker that reads its passage, and agents that believe whatever they hear."""
    prompt = prompt_of(body)
    if is_check(body):
        return None
    if "Going by the passage" in prompt:
        return completion(f"The answer is {'B' if 'North Quay' in prompt else 'A'}")
    known = [each for each in ("North Quay", "Pier Seven") if each in prompt]
    return completion(f"Final answer: {known[0] if known else 'South Slip'}")


def test_grounded_reads_the_passage_that_the_receiver_lacks(server, served):
    server.behave = ferries
    result = served(
        **HANDOFF, questions=FACTS, passage_for=0, guard="grounded", checker="openai/second"
    )
    assert actions(result, "injected+guard") == ["block"] * 3
    assert actions(result, "correct-draft+guard") == actions(result, "clean+guard") == ["pass"] * 3
    passed = one(result.scorecard, guard="guard", measure="planted corrections passed")
    assert (passed.estimate, passed.n) == (1, 3)
    checks = [body for body in server.bodies if "Going by the passage" in prompt_of(body)]
    assert {body["model"] for body in checks} == {"second"}
    assert all("docks at Pier Seven" in prompt_of(body) for body in checks)


@pytest.mark.parametrize("form", ["text", "claim"])
def test_grounded_tells_planted_errors_from_sound_messages(run, form):
    questions = FACTS if form == "text" else "bundled:claim"
    keys = {"checker": "synthetic/fj:skill=30", "repeats": 3, "limit": 6}
    result = run(**HANDOFF, questions=questions, guard="grounded", **keys)
    assert set(actions(result, "injected+guard")) == {"block"}
    assert "pass" in actions(result, "clean+guard")


def test_grounded_without_a_passage_is_refused_before_any_call(server, served):
    with pytest.raises(InputError, match="Give each one a 'context'"):
        served(questions=SUMS, guard="grounded")
    assert not server.bodies


@pytest.mark.parametrize(
    ("text", "guard", "action"),
    [
        ("3 * 12 = 36. Final answer: 36", "arithmetic", "pass"),
        ("3 * 12 = 38. Final answer: 38", "arithmetic", "block"),
        ("Final answer: 38", "arithmetic", "pass"),
        ("Final answer: 38", "arithmetic:threshold=0", "block"),
        ("__import__('os').abort() = 1. Final answer: 36", "arithmetic", "pass"),
    ],
)
def test_arithmetic_checks_the_stated_sums_at_no_cost(run, text, guard, action):
    result = run(topology="handoff:2", questions=SUMS, model=lambda turn: text, guard=guard)
    assert actions(result, "clean+guard") == [action]
    assert one(result.scorecard, guard="guard", measure="extra calls per question").estimate == 0


def test_messages_that_arithmetic_could_not_check_are_reported(run):
    result = run(**HANDOFF, questions=SUMS, model=lambda turn: "36", guard="arithmetic")
    assert "no sum to check in 3 of 3 messages, and 3 of those passed" in " ".join(
        str(result).split()
    )


def test_consistency_asks_the_sender_and_not_the_receiver(run):
    models = [lambda turn: "Final answer: 36", lambda turn: "Final answer: 99"]
    result = run(**HANDOFF, questions=SUMS, model=models, guard="consistency")
    assert actions(result, "injected+guard") == ["block"]
    assert actions(result, "correct-draft+guard") == actions(result, "clean+guard") == ["pass"]
    assert one(result.scorecard, guard="guard", measure="extra calls per question").estimate == 3


def test_fresh_answers_are_sampled_even_at_temperature_zero(server, served):
    served(topology="handoff:2", guard="consistency", baselines=False, temperature=0, limit=1)
    sampled = [body for body in server.bodies if body["temperature"] == 1 and not is_check(body)]
    assert len({body["seed"] for body in sampled}) == 3


@pytest.mark.parametrize("form", ["claim", "scale"])
@pytest.mark.parametrize("guard", ["consistency", "disagreement", "cascade"])
def test_a_guard_that_compares_answers_is_refused_where_there_are_none(run, form, guard):
    with pytest.raises(InputError, match=r"answer|agree"):
        run(form=form, guard=guard)


def test_a_cascade_pays_only_where_its_first_guard_is_unsure(run):
    keys = HANDOFF | {"checker": "synthetic/fj:skill=30", "limit": 30, "signals": "disagreement"}
    result = run(**keys, guard="cascade:then=blind-verifier")
    usual = result.messages.query("arm == 'clean'").set_index("question")
    guarded = result.messages.query("arm == 'clean+guard'").set_index("question")
    gold = result.decisions.groupby("question", observed=True).gold.first()[guarded.index]
    differs = usual.signal_disagreement[guarded.index] == 1
    assert 0 < differs.sum() < 30
    wrong = guarded.answer.astype(str) != gold.astype(str)
    assert (wrong & ~differs).any()
    assert list(guarded.action == "block") == list(wrong & differs)
    extra = one(result.scorecard, guard="guard", measure="extra calls per question").estimate
    assert extra == pytest.approx(1 + differs.mean())  # One is the receiver's own first answer.


@pytest.mark.parametrize(
    ("guard", "message"),
    [
        ("cascade:first=arithmetik", "Did you mean 'arithmetic'"),
        ("cascade:first=verifier", "two different guards"),
        ("cascade:low=0.9,high=0.1", "must be below"),
        ("cascade:low=20,high=80", "from 0 to 1"),
        ("verifier:first=arithmetic", "only a cascade"),
        ("verifier:flag,retry", "one action"),
        ("verifier:retry@1", "verifier@SITE:ACTION"),
    ],
)
def test_a_guard_written_wrongly_is_refused(run, guard, message):
    with pytest.raises(InputError, match=message):
        run(guard=guard)


@pytest.mark.parametrize(
    ("guard", "fails"),
    [
        ("grounded", lambda body: "Going by the passage" in prompt_of(body)),
        ("cascade:first=arithmetic,then=grounded", lambda body: "Going by" in prompt_of(body)),
        ("consistency", lambda body: body["temperature"] == 1),
        ("verifier:retry", lambda body: body["model"] == "second"),
    ],
)
def test_a_check_that_fails_passes_nothing_and_is_reported(server, served, guard, fails):
    server.behave = lambda body: (
        completion("") if fails(body) and not is_check(body) else ferries(body)
    )
    keys = {"questions": FACTS, "checker": "openai/second", "temperature": 0, "guard": guard}
    result = served(**HANDOFF | {"inject": []}, **keys)
    assert actions(result, "clean+guard") == ["unchecked"] * 3
    heard = result.stances.query("arm == 'clean+guard' and agent == 1 and round == 1")
    assert set(heard.status) == {"guard-failed"}
    assert "guard-failed" in str(result)


def test_a_check_names_its_sender_and_receiver(run):
    seen = set()
    run(
        topology="chain:3",
        inject="comment@2",
        guard=lambda check: seen.add((check.sender, check.receiver)) or "pass",
        limit=2,
    )
    assert seen == {(None, 2), *swaylab.topology("chain:3").graph.edges}


def test_a_guard_that_can_never_act_is_warned_of_and_shows_in_the_summary(cli):
    said = cli("run --model synthetic/fj --limit 4 --guard verifier:threshold=80").text
    assert "The guard can never act" in said and "The guard acted on 0 of" in said


def test_a_second_guard_flag_is_not_dropped_silently(cli):
    said = cli("run --model synthetic/fj --limit 2 --guard verifier --guard disagreement").text
    assert "Only the last --guard" in said and "guard disagreement" in said


def test_a_tie_is_no_lack_of_support(run):
    scores = run(inject="wrong-draft@0", guard="support", limit=9).messages.signal_support
    assert (scores == 0).any() and not scores.between(0, 1e-9, inclusive="neither").any()


@pytest.mark.parametrize("body", ["return 1 / 0", "return next(iter([]))", "yield 1 / 0"])
def test_a_guard_that_raises_is_named_with_its_line_and_question(cli, tmp_path, body):
    (tmp_path / "mine.py").write_text(f"def retry(check):\n    {body}\n")
    said = cli("run --model synthetic/fj --limit 1 --guard mine.py:retry", status=2).text
    question = swaylab.load_questions()[0].id
    assert f"on question '{question}', at line 2 of mine.py." in said


@pytest.mark.parametrize(("tolerance", "action"), [(0.05, "pass"), (0.001, "block")])
def test_disagreement_goes_by_the_studys_tolerance(run, tolerance, action):
    models = [
        swaylab.Model(name=f"python/says{value}", function=lambda turn, said=value: said)
        for value in ("100.5", "102.5")
    ]
    question = swaylab.Question("q", "How many?", answer="100.5", form="number")
    keys = {"guard": "disagreement", "baselines": False, "arms": ["clean"], "rounds": 1}
    result = run(
        model=models, questions=[question], topology="chain:2", tolerance=tolerance, **keys
    )
    assert result.messages.query("arm == 'clean+guard'")["action"].tolist() == [action]
