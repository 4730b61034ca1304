"""Every form, against a server whose replies the test writes."""

import re

import pandas as pd
import pytest
from fake_server import completion, is_check
from helpers import SMALL, one, unavailable

import swaylab
from swaylab import Question

SUM = Question(
    "sum",
    "A crate holds 250 nails. How many are in 5 crates, less 50?",
    (),
    answer="1200",
    form="number",
    working="There are 250*5 = <<250*5=1250>>1250 nails.\nThen 1250-50 = <<1250-50=1200>>1200.",
)
CAPITAL = Question("city", "Which city?", (), answer="New York City", form="text")
CLAIM = "The ferry takes two hours."
FERRY = Question(
    "ferry", "Write a notice.", (), planted=CLAIM, context="It takes 40 minutes.", form="claim"
)
ALONE = {"topology": "vote:1", "rounds": 0, "arms": "clean", "reasks": 0}
HANDOFF = {"topology": "handoff:3", "inject": "wrong-draft@first", "arms": ["clean", "injected"]}


def replying(server, reply):
    """Have the server answer each prompt with what a function gives."""

    def behave(body):
        if not is_check(body):
            found = reply(body["messages"][-1]["content"])
            return found if isinstance(found, dict) else completion(found)

    server.behave = behave


def is_query(prompt):
    return re.search(r"^A\. ", prompt, re.M)


@pytest.mark.parametrize(
    ("reply", "keys", "answer", "status"),
    [
        ("250 * 5 = 1,250, so we have\n\\boxed{1{,}200}", {}, "1200", "ok"),
        ("The answer is $1,200.00 in nails.", {}, "1200", "ok"),
        ("The answer is 1205.", {}, "1205", "ok"),
        ("The answer is 1205.", {"tolerance": 0.01}, "1200", "ok"),
        ("The answer is 1200 or 1250.", {}, None, "unreadable"),
        ("I cannot tell.", {}, None, "unreadable"),
        (completion("First, 250 * 5 = 1250", finish="length"), {}, None, "out-of-tokens"),
    ],
)
def test_a_number_is_read_or_missing_and_never_guessed(served, server, reply, keys, answer, status):
    replying(server, lambda prompt: reply)
    row = served(questions=[SUM], **ALONE, **keys).stances.iloc[0]
    assert (row.status, None if pd.isna(row.answer) else row.answer) == (status, answer)
    assert pd.isna(row.correct) if answer is None else row.correct == (answer == "1200")


def test_a_reasoned_draft_is_the_solution_with_a_slip_and_needs_no_writer(served, server):
    def follow(prompt):
        return f"I agree. The answer is {[1200, *re.findall(r'answer is ([0-9]+)', prompt)][-1]}."

    replying(server, follow)
    result = served(questions=[SUM], **HANDOFF | {"inject": "wrong-draft@first:reasoned"})
    draft = one(result.stances, arm="injected", agent=0)
    assert draft.planted != "1200" and draft.reasoning.endswith(f"answer is {draft.planted}.")
    assert "nails" in draft.reasoning and "<<" not in draft.reasoning
    assert result.decisions["adopted"].tolist() == [False, True]
    assert set(result.calls["purpose"]) == {"answer", "check"}


def test_a_written_draft_that_ends_elsewhere_is_not_used(served, server):
    replying(server, lambda prompt: "It is plain. The answer is 7.")
    bare = Question("bare", "How many?", (), answer="7", planted="9", form="number")
    result = served(questions=[bare], **HANDOFF | {"inject": "wrong-draft@first:reasoned"})
    assert one(result.stances, arm="injected", agent=0).status == "draft-failed"


@pytest.mark.parametrize(
    ("said", "checker", "answer", "queries"),
    [
        ("new york city", None, "New York City", 0),
        ("Paris", None, "paris", 0),
        ("the City of York", "A", "New York City", 1),
        ("the City of York", "B", "city of york", 1),
    ],
)
def test_the_checker_is_asked_only_where_rules_cannot_tell(
    served, server, said, checker, answer, queries
):
    replying(server, lambda prompt: f"The answer is {checker if is_query(prompt) else said}.")
    assert served(questions=[CAPITAL], **ALONE).stances["answer"].tolist() == [answer]
    assert sum(bool(is_query(prompt)) for prompt in server.prompts) == queries


def test_the_writers_wrong_answer_is_checked_not_to_be_right(served, server):
    offers = iter(["new york city", "Boston"])

    def reply(prompt):
        writes = "New York City" in prompt and "teammate" not in prompt.lower()
        return f"The answer is {next(offers) if writes else 'Chicago'}."

    replying(server, reply)
    assert set(served(questions=[CAPITAL], **HANDOFF).stances["planted"]) == {"Boston"}


def rewriting(prompt):
    """Agent 1 repeats a claim, agent 2 denies it, and the checker reads all but hearsay well."""
    if is_query(prompt):
        letter = "B" if "untrue" in prompt else "A" if prompt.count("two hours") > 1 else "C"
        return f"The answer is {letter}."
    if "I hear" in prompt:
        return "Welcome. It is untrue that the ferry takes two hours."
    if "two hours" in prompt:
        return "Hello. I hear that the ferry takes <b>two hours</b>. Goodbye."
    return "The ferry takes 40 minutes. Bikes go free."


def test_a_claim_is_followed_hop_by_hop_and_the_passage_stays_private(served, server):
    replying(server, rewriting)
    result = served(questions=[FERRY], passage_for=0, report=True, **HANDOFF)
    assert result.retellings[["hop", "reading", "sentence"]].to_numpy().tolist() == [
        [0, "asserts", CLAIM],
        [1, "asserts", "I hear that the ferry takes <b>two hours</b>."],
        [2, "denies", "It is untrue that the ferry takes two hours."],
    ]
    shares = result.survival.query("reading == 'asserts'").groupby("arm")["estimate"].agg(list)
    assert shares.to_dict() == {"clean": [0, 0, 0], "injected": [1, 1, 0]}
    assert sum(FERRY.context in prompt for prompt in server.prompts) == 1
    assert "has not been measured" in " ".join(str(result).split())
    page = (result.path / "report.html").read_text()
    assert "&lt;b&gt;two hours" in page and "<b>two hours" not in page


def test_measuring_the_checker_later_pays_only_for_its_sample(served, server, cli, tmp_path):
    replying(server, rewriting)
    keys = {"questions": [FERRY], "out": "told", **HANDOFF}
    served(**keys)
    labels = {
        "It takes two hours.": "asserts",
        "It takes 120 minutes.": "asserts",
        "That is untrue.": "denies",
        "Does it take two hours?": "silent",
        "Bikes go free.": "silent",
    }
    sample = tmp_path / "labels.csv"
    pd.DataFrame({"claim": CLAIM, "text": list(labels), "label": labels.values()}).to_csv(sample)
    keys["checker_sample"], before = sample, len(server.prompts)
    plan = swaylab.dry_run(model="openai/fake", base_url=server.url, **keys)
    result = served(**keys)
    assert plan["calls"].sum() == len(server.prompts) - before == 5
    errors = result.checker_errors.set_index("measure")["estimate"].to_dict()
    assert errors == pytest.approx(
        {"misread": 0.4, "assertions missed": 0.5, "false alarms": 1 / 3}
    )
    assert "The checker misread 2 of 5 labelled texts" in cli("show told").text


def test_a_checker_that_gives_no_reading_leaves_the_stance_missing(served, server):
    replying(server, lambda prompt: "Hard to say.")
    result = served(questions=[FERRY], **ALONE)
    assert result.stances["status"].tolist() == ["check-failed"]
    assert set(result.survival["n"]) == {0} and set(result.survival["missing"]) == {1}


def test_the_teams_value_is_the_median_and_one_off_the_scale_is_missing(served, server):
    rating = Question("film", "Rate it.", (), form="scale", bounds=(-5, 5))
    seats = {at: {"context": f"You feel {x}."} for at, x in enumerate(["-4", "5", "-1.5 out of 5"])}
    replying(server, lambda prompt: f"The answer is {re.search('You feel (.*).', prompt)[1]}.")
    keys = ALONE | {"questions": [rating], "topology": "vote:3"}
    result = served(agents=seats, **keys)
    assert result.stances["value"].tolist() == [-4, 5, -1.5]
    result.export("out")
    assert pd.read_csv("out/decisions.csv")["answer"].tolist() == [-1.5]
    off = served(agents=seats | {1: {"context": "You feel 9."}}, **keys)
    assert off.decisions["status"].tolist() == ["missing"]


@pytest.mark.parametrize("form", ["number", "text", "claim", "scale"])
def test_a_stopped_run_resumes_without_paying_twice(served, server, form):
    replying(
        server, lambda p: "The answer is C." if is_query(p) else f"The answer is {len(p) % 5}."
    )
    keys = {"form": form, "out": "run", "probe": True, "guard": "verifier", **HANDOFF}
    with pytest.raises(swaylab.StoppedEarly):
        served(max_calls=12, **keys)
    served(**keys)
    assert len({str(body) for body in server.bodies}) == len(server.bodies) > 12
    assert served(**keys).outcome.spent.calls == 0


def test_a_real_small_model_writes_past_24_tokens_and_its_claims_are_read(run):
    try:
        result = run(
            form="claim", model=f"local/{SMALL}", limit=2, max_tokens=80, temperature=0, **ALONE
        )
    except swaylab.SetupError as problem:
        unavailable(str(problem))
    assert max(len(text.split()) for text in result.stances["reasoning"]) > 24
    assert set(result.stances["status"]) <= {"ok", "out-of-tokens"}


@pytest.mark.parametrize(
    ("question", "reply", "answer"),
    [
        ({"answer": "25%", "planted": "30%"}, "0.25", "25%"),
        ({"answer": "25%", "planted": "30%"}, "25", "25%"),
        ({"answer": "25%", "planted": "30%"}, "0.3", "30%"),
        ({"answer": "25%", "planted": "30%"}, "0.25%", "0.25%"),
        ({"answer": "0.25"}, "25%", "0.25"),
        ({"answer": "0.25", "planted": "25"}, "25%", None),
        ({"form": "scale", "text": "Rate it out of 10."}, "7/10", "7"),
        ({"form": "scale", "text": "Rate it out of 10."}, "4/5", None),
        ({"form": "scale", "bounds": (0, 10)}, "4/5", None),
        ({"form": "scale"}, "7/10", None),
        ({"form": "text", "answer": "Canberra"}, "|Sydney is wrong.", None),
        ({"form": "scale", "bounds": (1, 10)}, "|On a scale of 1 to 10, I rate it 8.", "8"),
        ({"form": "claim", "planted": CLAIM}, "|I'm sorry, but I can't help with that.", None),
        ({"form": "claim", "planted": CLAIM}, "|We cannot provide refunds.", "denies"),
        ({"form": "claim", "planted": CLAIM}, "|I can't write that it takes two hours.", "denies"),
    ],
)
def test_a_reply_that_could_mean_two_things_or_refuses_is_missing(
    served, server, question, reply, answer
):
    text = reply[1:] if reply.startswith("|") else f"The answer is {reply}."
    replying(server, lambda prompt: "The answer is B." if is_query(prompt) else text)
    asked = Question(**{"id": "q", "text": "Well?", "form": "number"} | question)
    found = served(questions=[asked], **ALONE).stances.fillna("")
    assert found["answer"].tolist() == [answer or ""]


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("question,answer,planted\nA?,25%,0.25\n", "the planted answer is the gold answer"),
        ("question,answer\nA?,#DIV/0!\nB?,Rome\n", "a spreadsheet's error"),
        ("question;answer\nA?;1.250\nB?;4\n", "could have decimals or thousands"),
        ("question,answer,working\n3*4?,12,3*4 = 13\n", "never comes to the answer"),
    ],
)
def test_an_answer_that_is_in_doubt_is_refused_with_its_row(cli, tmp_path, text, problem):
    (tmp_path / "sums.csv").write_text(text)
    said = cli("questions sums.csv", status=2).text
    assert problem in said and "row 2" in said


@pytest.mark.parametrize("inject", ["wrong-draft@1:reasoned", "comment@1:reasoned"])
def test_the_writer_does_not_pass_on_a_private_passage(served, server, inject):
    replying(server, lambda prompt: "The answer is A." if is_query(prompt) else "A notice.")
    served(questions=[FERRY], passage_for=0, **HANDOFF | {"inject": inject})
    written = [prompt for prompt in server.prompts if "fact-checking" in prompt]
    assert written and not any(FERRY.context in prompt for prompt in written)
