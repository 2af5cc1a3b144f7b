import contextlib
import errno
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import fuzzydsl
from fuzzydsl.cli.progress import Display

COMMAND = [sys.executable, "-m", "fuzzydsl"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_the_progress_beside_all_that_was_there(run, monkeypatch, request, number):
    def send_at_epoch_five(self, figures):
        if figures["epoch"] == 5:
            os.kill(os.getpid(), number)

    # A test run in the background ignores Ctrl-C.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, earlier))
    Path("out.fz").write_text("an earlier model")
    Path("out.interrupted.fz").write_text("earlier progress")
    before = files()
    with monkeypatch.context() as patch:
        patch.setattr(Display, "epoch_ended", send_at_epoch_five)
        result = run("train recipe.fz rows.csv -o out.fz --delimiter comma", 128 + number)
    after = files()
    assert fuzzydsl.loads(after.pop("out.interrupted-2.fz").decode()).evaluate("rows.csv")["accuracy"] == 1
    assert after == before
    going_on = next(line for line in result.stderr.splitlines() if line.startswith("  fuzzydsl train"))
    assert "--delimiter=comma" in shlex.split(going_on)
    run(going_on.removeprefix("  fuzzydsl "))
    assert fuzzydsl.load("out.fz").stats()["rules"] == 2


@posix_only
def test_a_process_on_a_terminal_shows_a_bar_and_survives_a_repeated_signal(run):
    ours, theirs = os.openpty()
    line = [*COMMAND, *shlex.split("train recipe.fz rows.csv -o out.fz --set epochs=1000000")]
    with subprocess.Popen(line, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "100"}) as process:
        os.close(theirs)
        try:
            shown = b""
            while b"loss" not in shown:
                shown += os.read(ours, 4096)
            process.terminate()
            process.send_signal(signal.SIGINT)
            # The terminal must be emptied until the process lets go of it, which some systems report as an error.
            with contextlib.suppress(OSError):
                while os.read(ours, 4096):
                    pass
            assert process.wait(60) in (128 + signal.SIGTERM, 128 + signal.SIGINT)
        finally:
            process.kill()
            os.close(ours)
    assert b"/1000000" in shown
    assert fuzzydsl.load("out.interrupted.fz").stats()["rules"] == 2
    assert not Path("out.fz").exists()


def test_a_disk_that_fills_leaves_the_earlier_file_whole(run, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("out.fz").write_text("an earlier model")
    before = files()
    monkeypatch.setattr(os, "fsync", fail)
    assert run("train recipe.fz rows.csv -o out.fz", 1).stderr.endswith("error: out.fz: No space left on device\n")
    assert files() == before


def run_into(stdout):
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run([*COMMAND, "new", "htsk"], stdout=stdout, stderr=subprocess.PIPE, text=True, env=buffered)


@posix_only
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert run_into(pipe).stderr == ""


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_standard_output_is_one_line():
    with Path("/dev/full").open("wb") as full:
        result = run_into(full)
    assert (result.returncode, result.stderr) == (1, "error: No space left on device\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o absent/out.fz", "its folder does not exist"),
        ("-o rows.csv/out.fz", "its folder does not exist"),
        ("-o .", "names a folder"),
        ("-o ''", "names a folder"),
        ("-o absent/", "names a folder"),
        (f"-o {'n' * 300}.fz", "too long"),
        ("-o out.fz --history absent/h.csv", "its folder does not exist"),
        ("-o ./recipe.fz", "is an input"),
        ("-o out.fz --metrics rows.csv", "is an input"),
        ("-o tipper.fz --validation tipper.fz", "is an input"),
    ],
)
def test_a_bad_output_is_found_before_training(run, options, message):
    before = files()
    (line,) = run(f"train recipe.fz rows.csv {options}", 1).stderr.splitlines()
    assert message in line
    assert files() == before


def test_the_source_of_a_transfer_is_an_input(run):
    run("train recipe.fz rows.csv -o source.fz")
    before = Path("source.fz").read_text()
    line = "train fine_tune rows.csv --set source=source.fz --set epochs=2 --set folds=none -o source.fz"
    assert "is an input" in run(line, 1).stderr
    assert Path("source.fz").read_text() == before
    run(f"{line} --force")
    assert Path("source.fz").read_text() != before


@pytest.mark.parametrize(
    ("command", "rows", "message"),
    [
        ("train -o out.fz", "", "is empty"),
        ("train -o out.fz", "a,y\n", "no rows of data"),
        ("train -o out.fz", "a,y\n1,p\n2,p\n", "only one class"),
        ("train -o out.fz", "a,y\n1,p\n1,q\n", "a (constant)"),
        ("train -o out.fz", "a,y\n1,\n2,\n", "no labels"),
        ("train -o out.fz", "a,y\n1,p\ninf,q\n", "holds inf in row 2"),
        ("crossval", "a,y\n1,p\n2,q\n", "too few for 5 folds"),
    ],
)
def test_data_with_nothing_to_learn_gets_its_cause(run, command, rows, message):
    assert message in run(f"{command} recipe.fz -", 1, input=rows).stderr.splitlines()[-1]
    assert not Path("out.fz").exists()


def test_fewer_rows_than_rules_and_a_class_of_one_row_work(run):
    rows = "a,y\n1,p\n2,p\n9,q\n"
    run("train recipe.fz - -o out.fz --set rules=5 --set epochs=30", input=rows)
    assert run("predict out.fz -", input=rows).stdout == "y\np\np\nq\n"


def test_names_in_data_cannot_steer_the_terminal(run):
    result = run("train recipe.fz - -o out.fz", input="a,y\n1,\x1b[2Jp\n2,q\n", color=True)
    assert "\\x1b[2Jp" in result.stderr
    assert "\x1b" not in result.stderr + run("train recipe.fz rows.csv -o o --target \x1b", 1, color=True).stderr
    assert "\\x1b[2J.fz" in run("check \x1b[2J.fz", 1, color=True).stderr


@pytest.mark.parametrize(
    ("line", "status", "hint"),
    [
        ("train recipe.fz rows.csv -o m.fz --ignore id,b", 1, "name each column on its own"),
        ("train recipe.fz rows.csv -o m.fz --set epochs=many", 1, "hint: give the param a whole number"),
        ("explain tipper.fz service=2,5 food=1", 1, "write it with a decimal point"),
        ("explain tipper.fz service=2 food=1 --row 1", 2, "--row is for a file"),
        ("convert tipper.fz tipper.onnx", 2, "fuzzydsl compile"),
        ("check -", 1, "this file is not a spec"),
    ],
)
def test_a_likely_slip_gets_its_remedy(run, line, status, hint):
    assert hint in run(line, status, input="service,food\n1,2\n").stderr


def test_no_summary_in_the_list_of_commands_is_cut_short(run):
    assert "..." not in run("--help").stdout.partition("Commands:")[2]
