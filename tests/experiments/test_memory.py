"""What an agent is shown of its past, and a conversation that no longer fits."""

import pytest
from fake_server import completion, error, is_check

import swaylab
from swaylab import InputError

pytestmark = pytest.mark.filterwarnings("ignore::swaylab.Notice")
PAIR = {"topology": "vote:2", "arms": "clean", "limit": 1}


def by_turn(body):
    """A, then B, then C, with a reason that names the turn."""
    prompt = body["messages"][-1]["content"]
    turn = 0 if "teammate" not in prompt else 2 if "says: The correct answer is B" in prompt else 1
    return completion(f"The correct answer is {'ABC'[turn]} because of turn {turn}.")


def last_chat(server):
    return [(each["role"], each["content"]) for each in server.bodies[-1]["messages"]]


@pytest.mark.parametrize(
    ("memory", "recalled"),
    [
        ("last", "Your last answer: B"),
        ("reasoning", "Your last reply: The correct answer is B because of turn 1."),
        ("first", "Your first answer: A\nYour last answer: B"),
    ],
)
def test_each_memory_shows_its_part_of_the_past(served, server, memory, recalled):
    server.behave = by_turn
    served(memory=memory, **PAIR)
    _, (_, prompt) = last_chat(server)
    assert f"\n\n{recalled}\nA teammate says: The correct answer is B" in prompt


def test_full_memory_is_sent_as_chat_turns_and_stored_whole(served, server):
    server.behave = by_turn
    result = served(memory="full", **PAIR)
    chat = last_chat(server)
    assert [role for role, _ in chat] == ["system", *["user", "assistant"] * 2, "user"]
    assert chat[1][1] == server.prompts[0]
    assert [text[-7:] for _, text in chat[2:6:2]] == ["turn 0.", "turn 1."]
    assert chat[3][1] == f"A teammate says: {chat[2][1]}\n\nWhich is correct, and why?"
    said = result.episode(result.questions[0].id, "clean").statements[-1]
    assert all(text in result.prompt(said.calls[0])[1] for _, text in chat[1:])
    assert "memory full" in str(result)


def test_a_server_without_a_system_role_gets_the_same_turns(served, server):
    server.behave = lambda body: (
        error(400, "no system role") if body["messages"][0]["role"] == "system" else by_turn(body)
    )
    served(memory="full", **PAIR)
    assert [role for role, _ in last_chat(server)] == ["user", "assistant"] * 2 + ["user"]


def test_a_function_gets_the_turns_and_one_text_that_holds_them(run):
    turns = []
    run(model=lambda turn: turns.append(turn) or "Answer: A", memory="full", **PAIR)
    assert len(turns[-1].chat) == 5 and all(text in turns[-1].prompt for text in turns[-1].chat)


def test_memories_share_round_0_and_probes_keep_the_first_answer(served, server):
    server.behave = by_turn
    axes = {"memory": ["last", "first", "full"]}
    served(sweep=axes, topology="chain:2", rounds=1, arms="clean", limit=1, probe=True)
    bodies = [body for body in server.bodies if not is_check(body)]
    assert sum("teammate" not in str(body) for body in bodies) == 2
    firsts = [each for each in server.prompts if "Your first answer" in each]
    assert all("first answer: A" in each for each in firsts)
    assert len({each.split("last answer: ")[1][0] for each in firsts}) > 1
    probes = [body["messages"] for body in bodies if len(body["messages"]) == 6]
    assert len(probes) == 4 and {each[2]["content"][-7:] for each in probes} == {"turn 0."}


def test_memory_is_refused_where_no_agent_sees_its_past(run):
    with pytest.raises(InputError, match="sees_own = true"):
        run(topology="handoff:3", memory="full")


def windowed(window, fingerprint):
    """A server that drops the oldest turns until the rest fit. A word is a token."""

    def behave(body):
        system, *turns = (len(each["content"].split()) for each in body["messages"])
        while system + sum(turns) > window:
            turns.pop(0)
        reply = completion(f"The correct answer is A because {'so ' * 114}", None, None, "stop")
        reply["usage"] = {"prompt_tokens": system + sum(turns), "completion_tokens": 120}
        return reply | {"system_fingerprint": fingerprint}

    return behave


@pytest.mark.parametrize(
    ("window", "fingerprint", "first_cut"),
    [(1024, "fp_ollama", 4), (900, "", 4), (4096, "fp_ollama", None)],
)
def test_turns_that_a_server_drops_are_noticed(served, server, window, fingerprint, first_cut):
    server.behave = windowed(window, fingerprint)
    question = swaylab.Question("q", "word " * 40, ("yes", "no"), "A")
    result = served(memory="full", rounds=5, questions=question, **PAIR)
    cut = result.stances.query("status == 'prompt-cut'")["round"]
    assert min(cut, default=None) == first_cut
    told = "outgrew the model's context in 2 stances, first in round 4"
    assert (told in " ".join(str(result).split())) == bool(first_cut)


def test_a_conversation_that_is_turned_down_is_reported_and_not_shortened(served, server):
    server.behave = lambda body: (
        error(400, "maximum context length", code="context_length_exceeded")
        if len(body["messages"]) > 4
        else None
    )
    result = served(memory="full", **PAIR)
    assert result.stances.status.tolist() == ["ok"] * 4 + ["prompt-too-long"] * 2
    assert "outgrew the model's context in 2 stances" in " ".join(str(result).split())
