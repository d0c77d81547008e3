"""The README's code runs, prints what the README shows, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import mlsynth_lit as ml
from mlsynth_lit.reporting.cli import main

ROOT = Path(__file__).resolve().parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def average_row(text):
    return np.array(re.search(r"^average(.*)", text, re.MULTILINE)[1].split(), float)


@pytest.fixture(autouse=True)
def beside_the_data(tmp_path, monkeypatch):
    (tmp_path / "basedata").symlink_to(ROOT / "basedata")
    monkeypatch.chdir(tmp_path)


def test_the_example_prints_what_is_shown(capsys):
    (code,), (shown,), names = blocks("python"), blocks("text"), {}
    exec(code, names)
    printed = capsys.readouterr().out
    assert Path("california.png").stat().st_size

    # Another processor rounds differently, and its chain then goes another way, as with a new seed.
    fits = [ml.SyntheticControl(seed=seed).fit(names["panel"]) for seed in range(1, 7)]
    error = np.sqrt(2) * np.std([(fit.att, *fit.interval()) for fit in fits], axis=0, ddof=1)
    assert (abs(average_row(printed) - average_row(shown)) < 0.1 + 4 * error).all()
    words = [re.sub(r"[-\d.%]+", "", text).split() for text in (shown, printed)]
    assert " ".join(words[0]) in " ".join(words[1])


def test_the_command_writes_its_report():
    (command,) = [block for block in blocks("sh") if block.startswith("mlsynth-lit")]
    assert not main(shlex.split(command.replace("\\\n", ""))[1:])
    assert "California" in Path("california.html").read_text(encoding="utf-8")


def test_links_and_make_targets_exist():
    links = re.findall(r"\]\(([^)#]+)", README)
    assert links and [link for link in links if not (ROOT / link).exists()] == []
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert {"test"} <= set(re.findall(r"^make (\w+)", README, re.MULTILINE)) <= set(targets)
