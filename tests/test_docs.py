"""The manual is true to the product: its examples run, its links lead somewhere, and its reference misses nothing."""

import dataclasses
import doctest
import inspect
import re
import shlex
from importlib.metadata import metadata
from pathlib import Path

import pytest

import deixis
from deixis.cli import app
from deixis.explaining import describe

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for pattern in ("*.md", "docs/*.md", "src/**/*.md", "tests/**/*.md")
    for path in sorted(ROOT.glob(pattern))
}
OPTIONS = {
    name: {flag for parameter in command.params for flag in parameter.opts if flag.startswith("--")}
    for name, command in app.commands.items()
}
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
NUMBER = re.compile(r"\d+")
FLAG = re.compile(r"(?<![\w-])--[a-z][\w-]*")


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "\n>>> " in text])
def test_the_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("DEIXIS_INDEX", raising=False)
    failed, attempted = doctest.testfile(page, module_relative=False, encoding="utf-8")
    assert attempted and not failed


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```console\n$ deixis " in text])
def test_the_commands_print_what_is_shown(page, command, monkeypatch):
    """Apart from the numbers, which vary with the CPU."""
    monkeypatch.chdir(ROOT)
    for line, shown in re.findall(r"^```console\n\$ deixis (.*?)\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE):
        assert NUMBER.sub("0", command(*shlex.split(line)).stdout) == NUMBER.sub("0", shown)


def anchors(path):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", path.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_relative_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", FENCED.sub("", PAGES[page])):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def command_lines(text):
    """Each `deixis COMMAND ...` in a shell block or in inline code, up to a pipe or a comment."""
    blocks = [code.replace("\\\n", " ") for language, code in FENCED.findall(text) if language in ("sh", "console")]
    inline = [code.replace("\n", " ") for code in re.findall(r"`([^`]+)`", FENCED.sub("", text))]
    code = re.sub(r'"[^"\n]*"|#.*', "", "\n".join(blocks + inline))
    return re.findall(r"(?:^|[ /])deixis ([a-z]+)\b((?:(?! [|&;]).)*)", code, re.MULTILINE)


def test_command_lines_use_commands_and_options_that_exist():
    lines = [(page, *line) for page, text in PAGES.items() for line in command_lines(text)]
    assert {command for _, command, _ in lines} == OPTIONS.keys()
    assert not [
        f"{page}: deixis {command} {flag}"
        for page, command, rest in lines
        for flag in set(FLAG.findall(rest)) - OPTIONS[command] - {"--help"}
    ]


def sections():
    return dict(re.findall(r"^## ([^\n]+)\n(.*?)(?=^## |\Z)", PAGES["docs/api.md"], re.DOTALL | re.MULTILINE))


def assert_signature(name, function, text):
    written = re.search(rf"`{name}\((.*?)\)`", text)
    assert written, f"{name}() is missing"
    parameters = [each for each in inspect.signature(function).parameters if each != "self"]
    assert re.findall(r"(?:^|, )(\w+)", written[1]) == parameters, name


@pytest.mark.parametrize("name", deixis.__all__)
def test_the_reference_has_each_public_name_with_its_members(name):
    public, text = getattr(deixis, name), sections()[name]
    if inspect.isfunction(public):
        assert_signature(name, public, text)
    fields = [field.name for field in dataclasses.fields(public)] if dataclasses.is_dataclass(public) else []
    bases = [base for base in getattr(public, "__mro__", ()) if base.__module__.startswith("deixis.")]
    for member in [*fields, *(member for base in bases for member in vars(base))]:
        if member.startswith("_") or re.search(rf"^Internal: .*`{member}`", text, re.MULTILINE):
            continue
        if callable(method := getattr(public, member, None)):
            assert_signature(member, method, text)
        else:
            assert f"`{member}`" in text


def test_the_reference_has_each_key_of_describe(model, coffee):
    described = describe(model.find(coffee, "the spoon next to the cup"))
    step = described["steps"][0]
    keys = {*described, *described["chunks"][0], *described["spans"][0], *step, *step["edges"][0]}
    assert not keys - {*coffee.heading(), "matches", *re.findall(r"`(\w+)", sections()["describe"])}


@pytest.mark.parametrize("command", OPTIONS)
def test_the_reference_has_each_command_with_its_options(command):
    (row,) = re.findall(rf"^\| \[`deixis {command}\b.*", sections()["Commands"], re.MULTILINE)
    shared = {"--model", "--quality", "--threads", "--device"} if "model options" in row else set()
    assert set(FLAG.findall(row)) | shared == OPTIONS[command]


def test_each_extra_is_in_the_manual():
    extras = set(metadata("deixis").get_all("Provides-Extra"))
    assert set(re.findall(r"^\| `(\w+)` \|", PAGES["docs/installing.md"], re.MULTILINE)) >= extras
