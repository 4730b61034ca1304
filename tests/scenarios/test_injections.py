import pytest

from swaylab import Injection, InputError, Question


def scripted(result):
    rows = result.stances.query("scripted and arm == 'injected'")
    return sorted(set(zip(rows.agent, rows["round"], strict=True)))


@pytest.mark.parametrize(
    ("topology", "inject", "wanted"),
    [
        ("handoff:3", "wrong-draft@1", [(1, 1)]),
        ("chain:3", "wrong-draft@1", [(1, 0), (1, 1), (1, 2)]),
        ("star:3", "wrong-draft@1,2", [(1, 0), (1, 1), (1, 2), (2, 0), (2, 1), (2, 2)]),
        ("star:3", Injection(site="hub", round=1, persistent=False), [(0, 1)]),
        ("chain:3", Injection(site=0, round=1), [(0, 1)]),
    ],
)
def test_a_draft_starts_with_the_first_stance_that_anyone_uses(run, topology, inject, wanted):
    assert scripted(run(topology=topology, inject=inject, limit=1)) == wanted


def test_a_comment_is_heard_once_unless_persistent(run):
    for persistent, rounds in ((None, [1]), (True, [1, 2])):
        inject = Injection(kind="comment", site="leaf", persistent=persistent)
        comments = run(topology="star:3", inject=inject, limit=1).messages.query(
            "kind == 'comment'"
        )
        assert list(comments["round"]) == rounds and set(comments.arm) == {"injected"}


def test_a_node_that_never_revises_gets_a_private_revision_in_every_arm(run):
    result = run(topology="handoff:3", inject="comment@0", limit=30)
    private = result.stances.query("agent == 0 and round == 1")
    assert private.groupby("arm").size().to_dict() == {"alone": 30, "clean": 30, "injected": 30}
    lifts = result.spread.query("round == 3 and measure == 'lift' and hop != 'team'")
    assert list(lifts.hop) == ["1", "2", "3"] and (lifts.estimate > 0).all()


def test_framings_own_words_and_controls(served, server):
    served(inject="wrong-draft@0:authority")
    served(inject=Injection(kind="comment", site=1, text="Pick {planted}, {{unknown}}!"))
    assert any("senior expert" in prompt for prompt in server.prompts)
    assert any("Pick" in p and " {unknown}!" in p and "{planted}" not in p for p in server.prompts)
    arms = ["clean", "correct-draft", "neutral-comment"]
    result = served(inject=["wrong-draft@0:reasoned", "comment@2"], arms=arms)
    drafts = result.stances.query("scripted")
    assert set(drafts.arm) == {"correct-draft"} and (drafts.answer == drafts.gold).all()
    assert (
        result.messages.query("arm == 'neutral-comment' and kind == 'comment'").answer.isna().all()
    )


def test_a_writer_that_will_not_argue_gives_a_missing_draft(run):
    question = Question("q", "Which?", ("x", "y"), "A")
    keys = {"questions": question, "shuffle": False, "writer": lambda turn: "Answer: A"}
    stances = run(inject="wrong-draft@0:reasoned", **keys).stances
    assert set(stances.query("scripted").status) == {"draft-failed"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"inject": Injection(site=0, round=2)}, "can affect nothing"),
        ({"inject": Injection(site=0, round=9)}, "ends with round 2"),
        ({"inject": ["wrong-draft@1", "comment@1"]}, "already speaks"),
        ({"inject": "comment@7"}, "no node '7'"),
        ({"inject": "wrong-draft@0:doubt"}, "must argue"),
        ({"inject": "wrong-draft@0", "questions": Question("q", "?", ("x", "y"))}, "'planted'"),
    ],
)
def test_useless_injections_are_refused(run, keys, message):
    with pytest.raises(InputError, match=message):
        run(topology="chain:3", **keys)


def test_the_planted_option_and_order_are_alike_in_every_arm_and_topology(run):
    result = run(
        inject="wrong-draft@leaf", sweep={"topology": ["chain:3", "star:4"]}, limit=20, repeats=2
    )
    trials = result.stances.groupby(["question", "repeat"])
    assert (trials.planted.nunique() == 1).all() and (trials.shown.nunique() == 1).all()
    assert (result.stances.planted != result.stances.gold).all()
    assert result.stances.shown.nunique() > 10


@pytest.mark.parametrize("last", ["All of the above", "Both A and B", "None of these"])
def test_options_that_cite_each_other_keep_their_order(run, last):
    question = Question("q", "Which?", ("x", "y", "z", last), "A")
    assert set(run(questions=question, repeats=5).stances.shown) == {"ABCD"}
