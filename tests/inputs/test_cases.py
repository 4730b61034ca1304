"""Small model-written inputs in the shapes that real files have, each with its right reading."""

import json
from pathlib import Path

import pytest
from fake_server import completion, error, is_check

import swaylab
from swaylab.agents import read_answer

CASES = Path(__file__).with_name("cases")
EXPECTED = json.loads((CASES / "expected.json").read_text("utf-8"))
# Where a refusal would do as well as a reading, these are the ones that are refused.
REFUSED = ("quiz.gift", "nodes-edges.json")


def cases(kind, refused=False):
    names = [
        name
        for name, case in EXPECTED.items()
        if case["type"] == kind and ("refuse_naming" in case or name in REFUSED) == refused
    ]
    assert names
    return pytest.mark.parametrize(("name", "case"), [(n, EXPECTED[n]) for n in names], ids=names)


def names_the_cause(message, case):
    return any(word in message for word in case.get("refuse_naming") or case["or_refuse_naming"])


@pytest.mark.parametrize("case", json.loads((CASES / "replies.json").read_text("utf-8")))
def test_replies(case):
    assert read_answer(case["reply"], case["options"]) == case["expected"]


@cases("questions")
def test_questions(cli, run, name, case):
    found = json.loads(cli("questions", CASES / name, "--json").out)
    assert len(found) == case["count"]
    assert (found[0]["options"], found[0]["answer"]) == (case["options"], case["answer"])
    assert case.get("text_contains", "") in found[0]["text"]
    if case.get("order_kept"):
        (shown,) = set(run(questions=CASES / name, repeats=4, topology="vote:1").stances.shown)
        assert list(shown) == sorted(shown)


@cases("questions", refused=True)
def test_refused_questions(cli, name, case):
    assert names_the_cause(cli("questions", CASES / name, status=2).err.replace(name, ""), case)


@cases("graph")
def test_graphs(name, case):
    graph = swaylab.topology(CASES / name).graph
    assert sorted(map(str, graph)) == case["nodes"]
    assert sorted([str(sender), str(to)] for sender, to in graph.edges) == case["edges"]


@cases("graph", refused=True)
def test_refused_graphs(cli, name, case):
    assert names_the_cause(cli("graph", CASES / name, status=2).err.replace(name, ""), case)


@cases("log")
def test_logs(name, case):
    stances = swaylab.read_log(CASES / name, "complete").stances
    assert (list(stances.answer), set(stances.gold)) == (case["answers"], {case["gold"]})


@cases("log", refused=True)
def test_refused_logs(cli, name, case):
    message = cli("show", CASES / name, "--topology complete", status=2).err
    assert names_the_cause(message.replace(name, ""), case)


@cases("mock")
def test_what_a_server_sends(cli, server, name, case):
    mock = json.loads((CASES / name).read_text("utf-8"))
    sends = mock["server_sends"]

    def behave(body):
        if is_check(body):
            return None
        if "http_status" in sends:
            return error(sends["http_status"], sends["body"]["error"]["message"])
        return completion(sends["content"], finish=sends.get("finish_reason", "stop"))

    server.behave = behave
    question = {"question": "Which?", "options": mock["options"], "answer": "A"}
    Path("q.json").write_text(json.dumps(question))
    keys = mock["study"] | {"questions": "q.json", "model": "openai/x", "base_url": server.url}
    Path("s.toml").write_text("\n".join(f"{key} = {json.dumps(keys[key])}" for key in keys))
    printed = cli("run s.toml --out run", status=0 if case.get("answer") else 1).text
    stance = swaylab.open_run("run").stances.fillna("").iloc[0]
    assert case.get("output_contains", "") in printed
    assert stance.answer == (case.get("answer") or "")
    assert stance.status == case.get("status", "ok" if stance.answer else "rejected")
    if "p_B" in case:
        assert stance.p_B == pytest.approx(case["p_B"])
    if "peer_prompt_lacks" in case:
        heard = [prompt for prompt in server.prompts if "A teammate says" in prompt]
        assert heard and not any(case["peer_prompt_lacks"] in prompt for prompt in heard)
