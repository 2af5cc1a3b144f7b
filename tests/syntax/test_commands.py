"""The commands `check` and `fmt`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from fuzzydsl.cli import main

GOOD = Path(__file__).parent / "good"
TIPPER = (GOOD / "tipper.fz").read_text()
MESSY = TIPPER.replace(" = ", "=")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {
        "a/tidy.fz": TIPPER,
        "a/b/messy.fz": MESSY,
        "a/.hidden/x.fz": "?",
        "broken.fz": "input (\n",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def run(*words, stdin=None):
    return CliRunner().invoke(main, words, input=stdin, catch_exceptions=False)


def test_check_takes_folders_and_stock_names():
    result = run("check", "a", "htsk")
    assert (result.exit_code, result.stdout) == (0, "a/tidy.fz: ok\na/b/messy.fz: ok\nhtsk: ok\n")


def test_check_goes_on_past_a_bad_file():
    result = run("check", "broken.fz", "absent.fz", "a/tidy.fz")
    assert result.exit_code == 1 and result.stdout.endswith("a/tidy.fz: ok\n")
    assert "broken.fz:1:7: error:" in result.stderr and "there is no file absent.fz" in result.stderr


def test_warnings_fail_only_when_strict():
    text = TIPPER.replace("service = 10, ", "")
    result = run("check", "-", "--json", stdin=text)
    (warning,) = json.loads(result.stdout)["files"][0]["diagnostics"]
    assert (result.exit_code, warning["severity"], warning["line"]) == (0, "warning", text.count("\n"))
    assert run("check", "-", "--strict", stdin=text).exit_code == 1


def test_check_follows_a_transfer():
    Path("more.fz").write_text('fuzzydsl 1\nrules from transfer("broken.fz")\n')
    assert "broken.fz:1:7" in run("check", "more.fz").stderr


def test_coverage_prints_a_gap_and_fails():
    assert run("check", "--coverage", "a/tidy.fz", "htsk").exit_code == 0
    narrow = TIPPER.replace("gaussian(5, 1.5)", "singleton(0)").replace("gaussian(0, 1.5)", "triangle(0, 0, 1)")
    result = run("check", "--coverage", "-", stdin=narrow.replace("gaussian(10, 1.5)", "triangle(9, 10, 10)"))
    assert result.exit_code == 1 and "no rule fires for tip at service = 5, food = 5" in result.stdout


def test_fmt_check_changes_nothing():
    result = run("fmt", "--check", "--json", "a")
    assert result.exit_code == 1 and Path("a/b/messy.fz").read_text() == MESSY
    assert [file["changed"] for file in json.loads(result.stdout)["files"]] == [False, True]


def test_fmt_rewrites_only_what_parses_and_needs_it():
    untouched = Path("a/tidy.fz").stat().st_ino
    result = run("fmt", "broken.fz", "a")
    assert (result.exit_code, result.stdout) == (1, "a/b/messy.fz: formatted\n")
    assert Path("a/b/messy.fz").read_text() == TIPPER and Path("broken.fz").read_text() == "input (\n"
    assert Path("a/tidy.fz").stat().st_ino == untouched


def test_fmt_prints_standard_input_and_stock_specs():
    assert run("fmt", "-", stdin=MESSY).stdout == TIPPER
    assert "model htsk" in run("fmt", "htsk").stdout


@pytest.mark.parametrize(("command", "heavy"), [("fmt", {"numpy"}), ("check", set())])
def test_no_heavy_library_is_imported(command, heavy):
    words = [sys.executable, "-X", "importtime", "-m", "fuzzydsl", command, str(GOOD.parents[2] / "specs" / "htsk.fz")]
    words += ["--check"] * (command == "fmt")
    imports = subprocess.run(words, capture_output=True, text=True, cwd=GOOD.parents[2]).stderr.split()
    assert "click" in imports and not (heavy | {"torch", "pandas", "sklearn", "rich", "lark"}).intersection(imports)
