import json
import socket
import subprocess
import sys

import joblib
import numpy as np
import pytest
import torch
from click.testing import CliRunner

import fuzzydsl
from fuzzydsl.cli import main
from fuzzydsl.resources import stock_specs
from fuzzydsl.training.descent import batches, optimizers, parameters, stepping
from fuzzydsl.training.descent.learner import Learner
from tests.training.samples import blobs, frame, recipe, wave

QUICK = {"epochs": 5}


def accuracies(result):
    return [fold["accuracy"] for fold in result["folds"]]


def test_selection_happens_inside_the_folds():
    rng = np.random.default_rng(0)
    params = {"select_epochs": 60, "extract_epochs": 30}
    result = fuzzydsl.crossval(
        "fsre_adatsk_wide", rng.normal(size=(60, 400)), np.arange(60) % 2, folds=3, params=params
    )
    assert result["accuracy"] < 0.7


def test_a_time_split_never_learns_from_later_rows():
    x = np.arange(60.0)[:, None] + 0.5
    y = np.where(x[:, 0] < 40, 0.5, 100.5) + np.sin(x[:, 0])
    first, last = fuzzydsl.crossval("anfis", x, y, folds=2, split="time")["folds"]
    assert first["rmse"] < 10 < 90 < last["rmse"]


def test_a_sweep_shows_the_score_against_the_size(tmp_path):
    frame(*wave()).to_csv(tmp_path / "wave.csv", index=False)
    arguments = [
        "sweep",
        "anfis",
        str(tmp_path / "wave.csv"),
        "--vary",
        "terms=1,3",
        "--vary",
        "epochs=0,2",
        "--folds=2",
    ]
    results = json.loads(CliRunner().invoke(main, [*arguments, "--json"]).stdout)
    assert [result["rules"] for result in results] == [1, 1, 9, 9]
    assert results[2]["rmse"] < results[0]["rmse"] / 2
    assert results[2]["unbeaten"] == (results[2]["rmse"] <= results[3]["rmse"])
    assert len(CliRunner().invoke(main, arguments).stdout.splitlines()) == 5


def test_folds_run_on_a_dask_cluster_unchanged():
    distributed = pytest.importorskip("distributed")
    options = {"folds": 4, "params": QUICK}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config("dask"),
    ):
        spread = fuzzydsl.crossval("htsk", *blobs(), **options)
        assert any(client.run(lambda: "fuzzydsl.training.driver" in sys.modules).values())
    assert accuracies(spread) == accuracies(fuzzydsl.crossval("htsk", *blobs(), **options))


def test_two_ranks_learn_what_one_process_does(tmp_path):
    data = frame(*blobs(91))
    data.to_csv(tmp_path / "data.csv", index=False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
    ]
    done = subprocess.run(
        [*launch, "-m", "fuzzydsl", "train", "htsk", "data.csv", "--set", "epochs=10", "-o", "model.fz"],
        cwd=tmp_path, capture_output=True, text=True, timeout=200, check=True,
    )  # fmt: skip
    assert done.stderr.count("wrote model.fz") == 1
    alone = fuzzydsl.train("htsk", data, params={"epochs": 10})
    assert fuzzydsl.load(tmp_path / "model.fz").scores(data) == pytest.approx(alone.scores(data), abs=2e-3)


@pytest.mark.parametrize("spec", sorted(set(stock_specs()) - {"cftl", "fine_tune", "compact", "mcfis"}))
def test_a_step_on_another_device_reads_nothing_back(spec, monkeypatch):
    """A tensor on the meta device has no values to read, and does not mix with one on the CPU."""
    stepped = []

    def with_a_twin(model, options, data, watched, rng, device, team):
        twin = Learner(model, options, data, watched, np.random.default_rng(0), "meta")
        for batch in (None, torch.arange(9, device="meta")):
            twin.step(batch, 0.1)
        stepped.append(twin.parameters.slope.device.type)
        return Learner(model, options, data, watched, rng, device, team)

    monkeypatch.setattr("fuzzydsl.training.steps.fit.Learner", with_a_twin)
    short = {name: 3 for name in fuzzydsl.load(spec).model.plan.params if name.endswith("epochs")}
    fits = fuzzydsl.train(spec, *blobs(), params=short | {"shrink_folds": "none"}).history.fits
    assert fits and stepped == ["meta"] * len(fits)


def test_updates_through_torch_are_those_through_numpy(monkeypatch):
    steps = "".join(f"fit(epochs = 4, optimizer = {one}decay = 0.1))\n" for one in ("adamw(", "sgd(momentum = 0.5, "))
    usual = fuzzydsl.train(recipe(steps), *blobs())
    for module in (batches, optimizers, parameters, stepping):
        monkeypatch.setattr(module, "for_updates", lambda tensor: tensor)
    assert fuzzydsl.train(recipe(steps), *blobs()).scores(blobs()[0]) == pytest.approx(
        usual.scores(blobs()[0]), abs=1e-5
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("spec", [name for name in stock_specs() if name not in ("cftl", "fine_tune")])
def test_training_on_a_gpu(spec):
    assert fuzzydsl.train(spec, *blobs(), device="cuda").evaluate(*blobs(seed=1))["accuracy"] > 0.85
