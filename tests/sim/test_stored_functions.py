"""When the stored results of a user's function are used, and what the user is told."""

import subprocess
import sys
from pathlib import Path

import pytest
from fake_server import completion, is_check

import swaylab
from swaylab import Model, StoppedEarly, Study, TeamModel

pytestmark = pytest.mark.filterwarnings("ignore:.*holds an earlier run")
SMALL = {"topology": "chain:2", "limit": 1, "shuffle": False}
SCRIPT = """
import sys, swaylab
settings = {"letter": sys.argv[1]}

def agent(turn):
    words = []
    words.append(settings["letter"])
    return words[0]

model = swaylab.Model(name=sys.argv[2], function=agent)
run = swaylab.run(model=model, topology="chain:2", limit=1, shuffle=False, report=False)
print(run.decisions.answer[0], run.outcome.spent.calls)
"""


@pytest.fixture
def agent():
    """An agent whose dependence on a dict no look at its code shows."""
    settings = {"letter": "A"}

    def say(turn):
        words = []
        words.append(settings["letter"])
        return words[0]

    say.settings = settings
    return say


@pytest.mark.parametrize(("name", "reused"), [("python/mine", False), ("python/mine-v2", True)])
def test_only_a_function_with_a_version_is_reused_by_a_later_process(name, reused):
    Path("script.py").write_text(SCRIPT)
    first, second = (
        subprocess.check_output([sys.executable, "script.py", letter, name], text=True).split()
        for letter in "AB"
    )
    assert second == (["A", "0"] if reused else ["B", first[1]])


def test_a_changed_dict_gives_new_replies_and_the_earlier_run_stays(run, agent):
    first = run(model=agent, out=None, **SMALL)
    agent.settings["letter"] = "B"
    assert swaylab.dry_run(model=agent, **SMALL).calls[0] > 0
    with pytest.warns(UserWarning, match="give it a version"):
        second = run(model=agent, out=None, **SMALL)
    assert (set(first.stances.answer), set(second.stances.answer)) == ({"A"}, {"B"})


@pytest.mark.parametrize("keys", [{"out": "run"}, {"reuse": "run"}])
def test_with_a_folder_stored_replies_are_used_and_the_user_is_told(run, agent, keys):
    run(model=agent, out="run", **SMALL)
    with pytest.warns(UserWarning, match="Stored replies of python/.*say in run are being used"):
        assert run(model=agent, **keys, **SMALL).outcome.spent.calls == 0


def test_a_run_stopped_in_this_process_resumes(run, agent):
    with pytest.raises(StoppedEarly) as stop:
        run(model=agent, out=None, max_calls=2, **SMALL)
    with pytest.warns(UserWarning, match="Stored replies"):
        assert run(model=agent, out=None, **SMALL).path == stop.value.run.path


def test_a_language_model_beside_a_function_is_not_paid_again(server, served, agent):
    keys = SMALL | {"model": [agent, "openai/fake"], "out": None}
    served(**keys)
    paid = len(server.bodies)
    assert served(**keys).outcome.spent.calls > 0 and len(server.bodies) == paid


def test_a_stepped_model_takes_no_functions_replies_from_the_cache(server, agent, monkeypatch):
    monkeypatch.setenv("SWAYLAB_CACHE", "cache")
    study = Study(model=[agent, "openai/fake"], base_url=server.url, **SMALL)
    for letter in "AB":
        agent.settings["letter"] = letter
        model = TeamModel(study)
        model.step()
        assert model.seats[0].answer == letter
    assert len(server.prompts) == 1


def write(name, value):
    """A file whose function stays the same, while a helper of it changes."""
    Path("mine.py").write_text(f"def helper(): return {value!r}\ndef {name}(*_): return helper()\n")


def test_an_edited_guard_file_is_read_again_and_an_unedited_one_resumes(run):
    write("guard", "flag")
    study = Study(guard="mine.py:guard", baselines=False, **SMALL)
    first = run(study=study, out=None)
    assert run(study=study, out=None).path == first.path
    write("guard", "pass")
    second = run(study=study, out=None)
    actions = [set(each.messages.query("arm == 'clean+guard'").action) for each in (first, second)]
    assert actions == [{"flag"}, {"pass"}] and second.outcome.spent.calls == 0
    with pytest.warns(UserWarning, match="Its file has changed"):
        run(study=study, out=first.path)


def test_an_edited_reader_file_is_read_again(run):
    for letter in "AB":
        write("read", letter)
        assert set(run(reader="mine.py:read", out=None, **SMALL).stances.answer) == {letter}


def test_guards_of_one_name_in_two_files_are_both_watched(run):
    Path("other.py").write_text("def guard(check): return 'block'")
    keys = SMALL | {"sweep": {"guard": ["mine.py:guard", "other.py:guard"]}, "out": None}
    write("guard", "flag")
    first = run(**keys)
    write("guard", "pass")
    assert run(**keys).path != first.path


def test_unreadable_replies_are_retried_although_the_run_gets_a_new_folder(server, served):
    keys = SMALL | {"guard": lambda check: False, "out": None}
    server.behave = lambda body: None if is_check(body) else completion("no idea")
    assert "unreadable" in set(served(**keys).stances.status)
    server.behave = lambda body: None
    assert set(served(**keys, retry_unreadable=True).stances.status) == {"ok"}
    assert served(**keys).outcome.spent.calls == 0


def test_an_edited_function_does_not_cost_its_teammates_calls_again(server, served):
    for version, letter in enumerate("AB"):
        agent = Model(name=f"python/v{version}", function=lambda turn, letter=letter: letter)
        served(model=[agent, "openai/fake"], out=None, **SMALL)
    assert len(list(Path("runs").iterdir())) == 2
    assert len({str(body) for body in server.bodies}) == len(server.bodies)
