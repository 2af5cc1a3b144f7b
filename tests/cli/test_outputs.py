"""Output extensions, short writes, redirection and the encoding of standard output."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import fuzzydsl
from fuzzydsl.cli import main

ROWS = "service,food\n1,2\n"
CLASSIFIER = """fuzzydsl 1
input size in [0, 10] {
  small = triangle(-10, 0, 10)
  large = triangle(0, 10, 20)
}
output kind in {"малый", "größer"}
rules mamdani {
  if size is small then kind is "малый"
  if size is large then kind is "größer"
}
"""


def read_files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def run_process(line, environment=None, **options):
    command = [sys.executable, "-m", "fuzzydsl", *shlex.split(line)]
    return subprocess.run(command, env=os.environ | (environment or {}), stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict tipper.fz - -o out.parquet", ".parquet means Parquet, but this output is CSV; end its name in .csv"),
        *((f"predict tipper.fz - -o out.{extension}", "is CSV") for extension in ("XLSX", "csv.gz", "json", "tsv")),
        ("predict tipper.fz - -o out.zip --force", "is CSV"),
        ("train recipe.fz rows.csv -o m.onnx", "fuzzydsl compile -o"),
        ("train recipe.fz rows.csv -o m.fz --history h.tsv", ".yaml or .json or .csv"),
        ("train recipe.fz rows.csv -o m.fz --metrics m.csv", "is YAML or JSON"),
        ("crossval recipe.fz rows.csv --metrics m.toml", "is YAML or JSON"),
        ("report tipper.fz -o report.pdf", "is HTML"),
        ("new htsk -o mine.json", "is a spec"),
        ("merge tipper.fz tipper.fz tipper.fz -o merged.fis", "fuzzydsl convert"),
    ],
)
def test_an_extension_of_another_format_is_refused(run, line, message):
    before = read_files()
    assert message in run(line, 2, input=ROWS).stderr
    assert read_files() == before


@pytest.mark.parametrize("name", ["out.CSV", "out.txt", "out", "out.2024-01", "out.json.csv"])
def test_other_extensions_are_accepted(run, name):
    assert not run(f"predict tipper.fz - -o {name}", input=ROWS).stderr
    assert Path(name).read_text().startswith("tip\n")


@pytest.mark.parametrize(
    ("method", "name", "message"),
    [("save", "m.onnx", "fuzzydsl.ship"), ("save", "m.pkl", "a pickle"), ("report", "m.pdf", "is HTML")],
)
def test_the_api_refuses_an_extension_of_another_format(run, method, name, message):
    with pytest.raises(fuzzydsl.FuzzyError, match=message):
        getattr(fuzzydsl.load("tipper.fz"), method)(name)
    assert not Path(name).exists()


@pytest.mark.parametrize("unbuffered", ["1", ""])
@pytest.mark.parametrize("line", ["fmt -", "new", "show tipper.fz", "check tipper.fz --json", "--help"])
def test_a_short_write_is_an_error(run, line, unbuffered):
    resource = pytest.importorskip("resource")
    with Path("out").open("wb") as output:
        result = run_process(
            line,
            {"PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            input=Path("tipper.fz").read_text(),
            stdout=output,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        )
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1 and message.endswith("File too large")


@pytest.mark.parametrize("command", ["predict tipper.fz", "train recipe.fz", "report tipper.fz"])
def test_the_file_behind_standard_input_is_an_input(run, command):
    Path("data").write_text(ROWS)
    with Path("data").open() as data:
        result = run_process(f"{command} - -o data", stdin=data)
    assert result.returncode == 1 and "data is an input of this command" in result.stderr
    assert Path("data").read_text() == ROWS


def test_standard_output_cannot_append_to_an_input(run):
    Path("data.csv").write_text(ROWS)
    with Path("data.csv").open("a") as data:
        result = run_process("predict tipper.fz data.csv", stdout=data)
    assert result.returncode == 1 and "standard output is redirected to an input" in result.stderr
    assert Path("data.csv").read_text() == ROWS


@pytest.fixture
def run_in_cp1252(run):
    Path("m.fz").write_text(CLASSIFIER, "utf-8")
    Path("d.csv").write_text("size,kind\n1,малый\n4,малый\n6,малый\n9,größer\n", "utf-8")

    def run_command(line):
        result = CliRunner(charset="cp1252").invoke(main, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout_bytes

    return run_command


@pytest.mark.parametrize(
    "line", ["evaluate m.fz d.csv", "show m.fz d.csv", "explain m.fz size=3", "compile m.fz", "diff tipper.fz m.fz"]
)
def test_text_escapes_the_characters_that_the_encoding_lacks(run_in_cp1252, line):
    text = run_in_cp1252(line).decode("cp1252")
    assert "größer" in text and r"\u043c\u0430\u043b\u044b\u0439" in text


def test_data_is_utf8_whatever_the_encoding(run_in_cp1252):
    assert run_in_cp1252("predict m.fz d.csv").decode() == "kind\nмалый\nмалый\ngrößer\ngrößer\n"
    scores = json.loads(run_in_cp1252("evaluate m.fz d.csv --json").decode())
    assert (scores["accuracy"], scores["classes"][0]["class"]) == (0.75, "малый")


def test_a_process_lists_the_stock_specs_in_cp1252():
    result = run_process("new", {"PYTHONIOENCODING": "cp1252"}, stdout=subprocess.PIPE, encoding="cp1252")
    assert (result.returncode, result.stderr) == (0, "") and "htsk" in result.stdout


def test_json_escapes_an_undecodable_file_name(run):
    assert json.loads(run("check \udcff.fz --json", 1).stdout)["files"][0]["file"] == "\udcff.fz"


@pytest.mark.parametrize(("command", "expected"), [("predict", "True"), ("compile", "False"), ("train", "False")])
def test_objects_are_frozen_at_exit_only_by_commands_that_never_import_triton(command, expected):
    script = (
        "import atexit, gc; count = gc.get_freeze_count(); "
        "atexit.register(lambda: print(gc.get_freeze_count() > count)); from fuzzydsl.cli import main; main()"
    )
    result = subprocess.run([sys.executable, "-c", script, command, "--help"], capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == expected
