"""Exported text in a real repository, set up with the lines that the manual gives."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

import fuzzydsl
from fuzzydsl.model.printing import to_text

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "review"
PAGE = (ROOT / "docs" / "version-control.md").read_text(encoding="utf-8")
SET_UP = re.search(r"```sh\n(echo '\*\.fz.*?)```", PAGE, re.S)[1]
MODEL = Path("m.fz")
OTHER_MODEL = "fuzzydsl 1\ninput x in [0, 2]\noutput y\nrules tsk { if x is gaussian(0, 1) then y = 2 }\n"


@pytest.fixture(scope="module")
def wine():
    from sklearn.datasets import load_wine

    return load_wine(as_frame=True).frame


@pytest.fixture(scope="module")
def exported(wine):
    return fuzzydsl.train("htsk", wine, params={"rules": 3, "epochs": 2}).to_text()


@pytest.fixture
def commit(shell):
    shell("git init -q -b main")

    def commit(text, branch=None):
        if branch:
            shell(f"git checkout -q -b {branch} main")
        MODEL.write_text(text, encoding="utf-8")
        shell("git add -A && git commit -qm edit")

    return commit


def edited(text, pattern, replacement):
    text, count = re.subn(pattern, replacement, text, count=1, flags=re.S)
    assert count
    return text


def test_one_edit_changes_one_line_even_after_export(exported, commit, shell):
    commit(exported)
    for pattern in (r"(?<=\+ )[\d.]+(?= \* \(proline)", r"(?<=gaussian\()[\d.]+"):
        MODEL.write_text(to_text(fuzzydsl.loads(edited(exported, pattern, "0.123456789012")).model), encoding="utf-8")
        assert shell("git diff --numstat") == "1\t1\tm.fz\n"


def test_further_training_keeps_names_and_order(exported, wine):
    renamed = exported.replace("r1:", "zebra:") + "phase more {\n  fit(epochs = 2)\n}\n"
    further = fuzzydsl.train(renamed, wine[::2]).to_text()

    def outline(text):
        return re.findall(r"^input \S+|^  \w+ *(?== gaussian)|^  \w+: if .*", text, re.M)

    assert outline(further) == outline(fuzzydsl.loads(renamed).to_text()) and "  zebra: if" in further
    assert re.findall(r"gaussian\(.*", further) != re.findall(r"gaussian\(.*", renamed)


def test_neighbouring_exported_rules_merge_with_no_driver(run, commit, shell):
    runpy.run_path(str(EXAMPLE / "make_data.py"))
    base = fuzzydsl.train(EXAMPLE / "recipe.fz", "march.csv").to_text()
    commit(base)
    commit(base.replace("r2:", "fixed r2:"), "theirs")
    commit(base.replace("r1:", "fixed r1:"), "ours")
    shell("git merge --no-edit theirs")
    assert MODEL.read_text() == base.replace("r1:", "fixed r1:").replace("r2:", "fixed r2:")


def test_the_driver_merges_adjacent_lines_and_marks_real_conflicts(tipper, commit, shell):
    first, second = ("tip is cheap", "tip is very cheap"), ("tip is average", "tip is somewhat average")
    commit(tipper)
    commit(tipper.replace("tip is cheap", "tip is generous"), "rival")
    commit(tipper.replace(*second), "theirs")
    commit(tipper.replace(*first), "ours")
    shell("git merge --no-edit theirs", status=1)
    shell("git merge --abort")
    shell(SET_UP)
    shell("git merge --no-edit theirs")
    assert MODEL.read_text() == tipper.replace(*first).replace(*second)
    shell("git merge --no-edit rival", status=1)
    assert MODEL.read_text().count("<<<<<<<") == 1 and shell("git status --short -uno") == "UU m.fz\n"
    assert "m.fz is not merged" in shell("git diff --cached")


def test_the_diff_driver(tipper, commit, shell):
    shell(SET_UP)
    for name in ("gone.fz", "-broken.fz", "old name.fz"):
        Path(name).write_text(tipper if name == "old name.fz" else f"# {name}\nfuzzydsl 1\n")
    commit(tipper.replace("# A bad", "# One bad"))
    MODEL.write_text(tipper.replace("gaussian(5, 1.5)", "gaussian(6, 1.5)"))
    Path("-broken.fz").write_text("fuzzydsl 1\noops\n")
    shell("git rm -q gone.fz && git mv 'old name.fz' 'new name.fz'")
    text = shell("git diff HEAD")
    assert "~ term service is good moved: gaussian(5, 1.5) -> gaussian(6, 1.5)\n1 term moved\n" in text
    assert "a/old name.fz b/new name.fz\nno change in meaning" in text
    assert "+oops" in text and "-# gone.fz" in text


def test_the_diff_driver_with_data_of_another_model(tipper, commit, shell):
    shell(SET_UP)
    Path("other.fz").write_text(OTHER_MODEL)
    Path("holdout.csv").write_text("x,y\n1,2\n")
    commit(tipper)
    MODEL.write_text(tipper.replace("gaussian(5, 1.5)", "gaussian(6, 1.5)"))
    Path("other.fz").write_text(OTHER_MODEL.replace("y = 2", "y = 3"))
    text = shell("git -c diff.fuzzydsl.command='fuzzydsl diff --data holdout.csv --' diff main")
    assert "1 term moved\npredictions are not compared: a/m.fz: holdout.csv has no columns 'service', 'food'" in text
    assert "y: 1 of 1 predictions changed" in text and "rmse: 0 -> 1" in text


def test_the_hook_judges_each_model_on_its_own_data(run, tipper):
    files = {
        "own.fz": OTHER_MODEL + "expect rmse < 0.1\n",
        "examples.fz": tipper,
        "required.fz": OTHER_MODEL.replace("x", "z") + "require y rises with z\n",
        "scored.fz": tipper + "expect rmse < 1\n",
    }
    command = ["test", "--allow-skips", "--data", "holdout.csv", *files]
    result = run(*command, files=files | {"holdout.csv": "x,y\n1,2\n"})
    assert result.exit_code == 0, result.output
    for line in ("own.fz: 1 passed", "examples.fz: 1 passed", "required.fz: 1 passed", "scored.fz: 1 passed, 1 skip"):
        assert line in result.stdout
    result = run(*command, files={"holdout.csv": "x,y\n1,5\n"})
    assert result.exit_code == 1 and "own.fz: 1 failed" in result.stdout
    result = run("test", "--data", "holdout.csv", *files)
    assert result.stderr.startswith("error: scored.fz: holdout.csv has no columns") and result.stderr.count("\n") == 1
    result = run(*command, files={"holdout.csv": "service,meal,tip\n1,2,3\n"})
    assert result.exit_code == 1 and "scored.fz: holdout.csv has no column 'food'" in result.stderr
    assert run(*command, files={"holdout.csv": ""}).exit_code == 1


def test_the_example(run, shell):
    """Its own commands run in this process, which saves importing torch for each."""
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    said = []
    for line in Path("workflow.sh").read_text().splitlines():
        if line.removeprefix("! ").startswith("fuzzydsl "):
            result = run(*shlex.split(line.removeprefix("! "))[1:])
            assert result.exit_code == line.startswith("!"), result.output
            said.append(result.stdout)
        elif line and not line.startswith("#"):
            said.append(shell(line))
    text = "".join(said)
    assert "~ rule r4 changed" in text and text.count("pump.fz: 3 passed") == 2 and "pump.fz is stale" in text
    before, after = re.search(r"\n    rmse: (\S+) -> (\S+)", text).groups()
    assert float(after) < float(before)
    assert re.search(r"fixed r4: .* wear = 100\n", Path("pump.fz").read_text())
    assert len(shell("git log --oneline").splitlines()) == 3


def test_the_hooks_pass_good_files_and_stop_bad_ones(run, tipper):
    hooks = {hook["id"]: hook for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())}
    assert set(re.findall(r"id: (\S+)", PAGE)) == set(hooks)
    bad = {"check": tipper.replace("is poor", "is pour"), "fmt": tipper + "(", "test": tipper.replace("> 20", "> 29")}
    for name, text in bad.items():
        hook = hooks[f"fuzzydsl-{name}"]
        command = shlex.split(hook["entry"])[1:]
        assert re.search(hook["files"], "models/a.fz") and not re.search(hook["files"], "a.fzz")
        assert run(*command, "a.fz", "b.fz", files={"a.fz": tipper, "b.fz": tipper}).exit_code == 0
        assert run(*command, "a.fz", "b.fz", files={"b.fz": text}).exit_code == 1
