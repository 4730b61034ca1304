"""Every flag and argument of the first release. Later changes must pass this unedited.

interface-1.json was written from that release's own parser and signatures. More may be added to
the product; nothing in that file may go, move or change its default.
"""

import argparse
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

from swaylab.cli import build_parser

PINNED = json.loads(Path(__file__).with_name("interface-1.json").read_text())


def parameters(arguments):
    namespace = {}
    exec(f"def pinned({arguments}): pass", namespace)
    return list(inspect.signature(namespace["pinned"]).parameters.values())


@pytest.mark.parametrize("name", PINNED["calls"])
def test_a_function_takes_the_same_arguments(name):
    now = dict(inspect.signature(pkgutil.resolve_name(name)).parameters)
    now.pop("self", None)
    old = parameters(PINNED["calls"][name])
    for position, was in enumerate(old):
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            assert was.kind in [each.kind for each in now.values()]
            continue
        if was.kind == was.POSITIONAL_OR_KEYWORD:
            assert list(now)[position] == was.name and now[was.name].kind == was.kind
        assert now[was.name].kind != was.POSITIONAL_ONLY
        if was.default is ...:
            assert now[was.name].default is not was.empty
        elif was.default is not was.empty:
            assert now[was.name].default == was.default
    for added in (each for each in now.values() if each.name not in [was.name for was in old]):
        variable = added.kind in (added.VAR_POSITIONAL, added.VAR_KEYWORD)
        assert variable or added.default is not added.empty, f"{added.name} is newly required"


@pytest.mark.parametrize("name", PINNED["keys"])
def test_a_record_takes_the_same_keys(name):
    assert set(PINNED["keys"][name].split()) <= set(pkgutil.resolve_name(name).model_fields)


@pytest.mark.parametrize("name", PINNED["properties"])
def test_a_class_has_the_same_properties(name):
    assert set(PINNED["properties"][name].split()) <= set(dir(pkgutil.resolve_name(name)))


@pytest.mark.parametrize("command", PINNED["commands"])
def test_a_command_takes_the_same_flags(command):
    (commands,) = [
        action.choices
        for action in build_parser()._actions
        if isinstance(action, argparse._SubParsersAction)
    ]
    actions = commands[command]._actions
    now = {name: each for each in actions for name in each.option_strings or [each.dest]}
    pinned = PINNED["commands"][command]
    places = [name for name in pinned if not name.startswith("-")]
    assert [name for name in now if not name.startswith("-")][: len(places)] == places
    for name, was in pinned.items():
        action = now[name]
        assert action.nargs == was.get("nargs") or (action.nargs == "+" and "nargs" not in was), (
            name
        )
        assert set(was.get("choices", ())) <= set(action.choices or was.get("choices", ())), name
        assert action.choices is None or "choices" in was, name
        assert getattr(action.type, "__name__", "str") == was.get("type", "str"), name
        assert (action.default or None) == was.get("default"), name
    required = {name for name, action in now.items() if action.required}
    assert required <= {name for name, was in pinned.items() if was.get("required")}
