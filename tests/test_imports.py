"""What is loaded when, and what is said when an extra is missing."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from deixis import DeixisError, extras

DECLARED = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]["optional-dependencies"]
EXTRAS = sorted(DECLARED.keys() - {"dev", "benchmark"})
HELP_OF_EVERY_COMMAND = """
import sys, deixis
from deixis.cli import app
for command in ([], *([name] for name in app.commands)):
    app([*command, "--help"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""


def test_importing_and_help_load_no_runtime_and_no_extra():
    result = subprocess.run([sys.executable, "-c", HELP_OF_EVERY_COMMAND], capture_output=True, text=True, check=True)
    heavy = {"onnx", "onnxruntime", "tokenizers", "huggingface_hub", "numpy", "PIL"}.union(
        *map(extras.requirements, EXTRAS)
    )
    assert result.stdout.count("Usage:") > 10
    assert {"deixis", "click"} == {"deixis", "click", *heavy} & set(result.stderr.split())


def requirements(extra):
    for requirement in DECLARED[extra]:
        if own := re.fullmatch(r"deixis\[(.*)\]", requirement):
            for included in own[1].split(","):
                yield from requirements(included)
        else:
            yield requirement


@pytest.mark.parametrize("extra", EXTRAS)
def test_a_missing_extra_gives_the_command_that_installs_its_requirements(extra, monkeypatch):
    extras.require(extra, "--thing")  # each package is found by its name
    monkeypatch.setattr(sys, "executable", "/my work/bin/python")
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(DeixisError, match=f'^--thing: needs .* "{extra}"') as refusal:
        extras.require(extra, "--thing")
    words = shlex.split(str(refusal.value).partition("; run: ")[2])
    assert words[:4] == ["/my work/bin/python", "-m", "pip", "install"]
    assert set(map(Requirement, words[4:])) == set(map(Requirement, requirements(extra)))


def test_detections_name_their_extra(model, coffee, monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(DeixisError, match='the extra "supervision"'):
        model.find(coffee, "the cup").to_detections()
