"""The generated reference: up to date, complete, and with examples that run."""

import doctest
import inspect
import pkgutil

import pytest
import reference

import swaylab
from swaylab.sim.study.keywords import StudyKeys

PUBLIC = [
    (package, name, thing)
    for package, names in reference.public_names()
    for name, thing, home in names
    if home is package
]


def documented():
    for _, name, thing in PUBLIC:
        if reference.is_code(thing):
            yield name, thing
        if inspect.isclass(thing):
            yield from ((f"{name}.{key}", each) for key, each in reference.members(thing))


@pytest.mark.parametrize("file", reference.PAGES)
def test_a_generated_page_is_up_to_date(file):
    is_current = (reference.DOCS / file).read_text("utf-8") == reference.PAGES[file]()
    assert is_current, "run `make docs`"


def test_every_public_name_and_argument_is_explained():
    gaps = [
        name
        for package, name, thing in PUBLIC
        if not reference.is_code(thing) and not reference.constant_docstring(package, name)
    ]
    for name, thing in documented():
        if callable(thing):
            gaps += reference.unexplained(name, thing)
        elif not thing.__doc__:
            gaps.append(name)
    assert gaps == []


def test_every_example_gives_what_it_shows():
    given = {}
    exec(reference.SET_UP, given)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for name, thing in documented():
        runner.run(doctest.DocTestParser().get_doctest(thing.__doc__ or "", given, name, None, 0))
    assert runner.failures == 0 and runner.tries > len(PUBLIC) / 2


def test_the_typed_keywords_are_the_keys_of_a_study():
    assert list(StudyKeys.__annotations__) == list(swaylab.Study.model_fields)


def test_help_lists_every_command_under_its_job(cli):
    printed = cli(status=2).out
    assert "judge guards:\n  scorecard" in printed
    for command in (command for commands in reference.JOBS.values() for command in commands):
        assert f"\n  {command.name} " in printed
        assert callable(pkgutil.resolve_name(f"swaylab.cli.{command.module}:{command.name}"))
