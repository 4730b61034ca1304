"""Write docs/commands.md and docs/api.md from the source: `make docs`.

A test fails if either page is out of date, or if a public name or argument is not explained.
"""

import argparse
import ast
import dataclasses
import importlib
import inspect
import re
import textwrap
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import pydantic

from swaylab.cli.parser import JOBS

DOCS = Path(__file__).parents[1] / "docs"
PACKAGES = (
    "swaylab",
    "swaylab.agents",
    "swaylab.analysis",
    "swaylab.analysis.figures",
    "swaylab.guards",
    "swaylab.scenarios",
    "swaylab.sim",
    "swaylab.topologies",
    "swaylab.report",
    "swaylab.app",
)
WRITTEN_BY = "<!-- Written by `make docs` from the source. Edit that, not this page. -->"
SECTION = re.compile(r"^(Args|Attributes|Returns|Raises|Example):\n", re.M)
WIDTH = 100


def markdown(text):
    """A docstring's prose, with nothing outside code that Markdown would take as a tag."""
    parts = text.replace("``", "`").split("`")
    parts[::2] = [part.replace("<", "&lt;").replace("*", "\\*") for part in parts[::2]]
    return re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", "`".join(parts))


def table(heading, rows):
    lines = [f"| {heading} | |", "|---|---|"]
    for name, text in rows:
        cells = (f"`{name}`", markdown(" ".join(text.split())))
        lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)


def flags_of(command):
    """Each of a command's arguments and flags, as it is typed, with its help."""
    parser = argparse.ArgumentParser(add_help=False)
    command.add_flags(parser)
    flags = {}
    for action in parser._actions:
        value = action.metavar or "|".join(action.choices or [action.dest.upper()])
        if isinstance(action.nargs, int) and action.nargs > 1:
            value = " ".join(value if isinstance(value, tuple) else [value] * action.nargs)
        if action.nargs == "+":
            value += "..."
        if action.nargs == "?":
            value = f"[{value}]"
        words = action.option_strings if action.nargs == 0 else [*action.option_strings, value]
        text = action.help.replace("%%", "%")
        if action.required and action.option_strings:
            text += "; required"
        flags[" ".join(words)] = text
    return flags


def commands_page():
    parts = [
        "# Commands",
        WRITTEN_BY,
        "Defaults are in brackets, and the [glossary](glossary.md) explains the words. Exit status "
        "is 0 when done,\n2 for bad input, and 1 when stopped early and resumable, or with no "
        "usable stance. Results go to stdout, and progress to stderr.\n"
        "`swaylab --version` prints the release.",
    ]
    seen = {}
    for job, commands in JOBS.items():
        parts.append(f"## {job.capitalize()}")
        for command in commands:
            purpose = command.purpose[0].upper() + command.purpose[1:]
            parts += [f"### swaylab {command.name}", f"{purpose}."]
            flags = flags_of(command)
            # Flags that an earlier command has too are given there only.
            shared = [name for name in ("run", "show") if name in seen]
            for name in (name for name in shared if seen[name].items() <= flags.items()):
                parts[-1] += f" It takes everything that [`{name}`](#swaylab-{name}) does."
                flags = {flag: text for flag, text in flags.items() if flag not in seen[name]}
            seen[command.name] = flags
            if flags:
                parts.append(table("argument", flags.items()))
    return "\n\n".join(parts) + "\n"


def sections(docstring):
    """A docstring's opening prose under "", and each Google-style section under its title."""
    prose, *rest = SECTION.split(inspect.cleandoc(docstring) + "\n")
    titled = zip(rest[::2], rest[1::2], strict=True)
    return {"": prose.strip()} | {title: textwrap.dedent(text).strip() for title, text in titled}


def entries(section):
    """The names in a section such as Args, each with its text."""
    return re.findall(r"^\*{0,2}([\w.]+): (.*(?:\n .*)*)", section, re.M)


def described(docstring):
    parts = []
    for title, text in sections(docstring).items():
        if title in ("Args", "Attributes"):
            parts.append(table("argument" if title == "Args" else "attribute", entries(text)))
        elif title == "Raises":
            parts.append(table("raises", entries(text)))
        elif title == "Returns":
            parts.append(f"**Returns:** {markdown(text)}")
        elif title == "Example":
            parts.append(f"```pycon\n{text.replace('  # doctest: +SKIP', '')}\n```")
        else:
            parts.append(markdown(text))
    return parts


def parameters(thing):
    """The parameters of a function or a record; none for a class that users do not construct."""
    if inspect.isclass(thing):
        if issubclass(thing, pydantic.BaseModel) or getattr(thing, "_is_protocol", False):
            return []
        if "__init__" not in vars(thing):
            return []
    found = inspect.signature(thing).parameters.values()
    return [each for each in found if each.name != "self"]


def signature(name, thing):
    if inspect.isclass(thing) and issubclass(thing, pydantic.BaseModel):
        words = ["**keys"] if name == "Study" else ["*", *map(keyword, thing.model_fields.items())]
    else:
        words = []
        for each in parameters(thing):
            if each.kind == each.KEYWORD_ONLY and not any(word[0] == "*" for word in words):
                words.append("*")
            bare = str(each.replace(annotation=each.empty, default=each.empty))
            words.append(bare if each.default is each.empty else f"{bare}={short(each.default)}")
        if inspect.isclass(thing) and not words:
            return None
    line = f"{name}({', '.join(words)})"
    return f"```text\n{textwrap.fill(line, WIDTH, subsequent_indent='    ')}\n```"


def keyword(item):
    name, field = item
    if field.is_required():
        return name
    return f"{name}={short(field.get_default(call_default_factory=True))}"


def short(default):
    text = repr(default)
    return "..." if "<" in text or len(text) > 24 else text


def members(cls):
    """A class's own public methods and properties."""
    for name, member in vars(cls).items():
        if name.startswith("_") or name == "expand":
            continue
        if isinstance(member, property | cached_property):
            yield name, member
        elif inspect.isfunction(member) or isinstance(member, classmethod):
            yield name, getattr(cls, name)


def constant_docstring(package, name):
    """The string that follows a constant's assignment, in its package or in base."""
    folders = [
        Path(each.__file__).parent for each in (package, importlib.import_module("swaylab.base"))
    ]
    for file in (file for folder in folders for file in sorted(folder.rglob("*.py"))):
        body = ast.parse(file.read_text("utf-8")).body
        for statement, following in pairwise(body):
            assigns = isinstance(statement, ast.Assign | ast.AnnAssign)
            if assigns and re.match(rf"{name}\b", ast.unparse(statement)):
                is_text = isinstance(following, ast.Expr) and isinstance(
                    following.value, ast.Constant
                )
                return following.value.value if is_text else ""
    return ""


def public_names():
    """Each package with its public names: the thing, and the package that lists it first."""
    homes = {}
    for package in map(importlib.import_module, PACKAGES):
        things = {name: getattr(package, name) for name in package.__all__}
        names = sorted(things, key=str.lower)
        yield (
            package,
            [(n, things[n], homes.setdefault((n, id(things[n])), package)) for n in names],
        )


def is_code(thing):
    return inspect.isclass(thing) or inspect.isfunction(thing)


def entry(package, name, thing):
    parts = [f"### {package.__name__}.{name}"]
    if not is_code(thing):
        return parts + described(constant_docstring(package, name))
    parts += [signature(name, thing), *described(thing.__doc__)]
    if inspect.isclass(thing):
        properties = [(key, each.__doc__) for key, each in members(thing) if not callable(each)]
        if properties:
            parts.append(table("property", properties))
        for key, method in members(thing):
            if callable(method):
                parts += [f"#### {name}.{key}", signature(key, method), *described(method.__doc__)]
    return parts


def link(package, name):
    anchor = f"{package.__name__}{name}".replace(".", "").lower()
    return f"[`{name}`](#{anchor})"


def api_page():
    parts = [
        "# Python API",
        WRITTEN_BY,
        "Every public name is here, and keeps working in later releases. The examples assume this:",
        f"```text\n{SET_UP}\n```",
    ]
    for package, names in public_names():
        parts += [f"## {package.__name__}", markdown(package.__doc__.split("\n")[0])]
        parts.append(", ".join(link(home, name) for name, _, home in names))
        for name, thing, home in names:
            if home is package:
                parts += entry(package, name, thing)
    return "\n\n".join(filter(None, parts)) + "\n"


SET_UP = """\
from pathlib import Path

import swaylab
from swaylab import analysis

run = swaylab.run(
    topology="chain:3", inject="wrong-draft@0", guard="verifier", model="synthetic/fj", limit=40,
    probe=True,
)
tables = run.tables"""


def unexplained(name, thing):
    """What the docstring of a public function, class or method leaves out."""
    found = sections(thing.__doc__ or "")
    if not found[""]:
        return [f"{name} has no docstring"]
    wanted = [each.name for each in parameters(thing)]
    if inspect.isclass(thing) and issubclass(thing, pydantic.BaseModel) and name != "Study":
        wanted = list(thing.model_fields)  # docs/study-files.md has a study's keys.
    if dataclasses.is_dataclass(thing):
        wanted = [field.name for field in dataclasses.fields(thing)]
    explained = dict(entries(f"{found.get('Args', '')}\n{found.get('Attributes', '')}"))
    gaps = [f"{name} does not explain {each}" for each in wanted if each not in explained]
    returns = not inspect.isclass(thing) and thing.__annotations__["return"] != "None"
    if returns and "Returns" not in found:
        gaps.append(f"{name} does not say what it returns")
    if "." not in name and "Example" not in found:
        gaps.append(f"{name} has no example")
    return gaps


PAGES = {"commands.md": commands_page, "api.md": api_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page(), "utf-8")
