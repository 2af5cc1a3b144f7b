import math
from pathlib import Path

import numpy as np
import pytest
import torch

import fuzzydsl
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.training.descent import feeding, stepping
from fuzzydsl.training.descent.batches import Batches
from fuzzydsl.training.descent.optimizers import Optimizer
from tests.training.samples import blobs, recipe, wave

TIPPER = (Path(__file__).parents[2] / "examples" / "tipper.fz").read_text()


def fitted(options, data=None, **parts):
    return fuzzydsl.train(recipe(f"fit({options})", **parts), *(data or blobs()))


def column(model, name):
    return [epoch[name] for epoch in model.history.fits[-1].epochs]


def coefficients(model):
    return np.array([formula.coefficients for rule in model.model.rules for formula in rule.formulas()])


@pytest.mark.parametrize(
    ("name", "options", "reference"),
    [
        ("sgd", {"decay": 0.1}, lambda groups: torch.optim.SGD(groups, 0.03)),
        ("sgd", {"decay": 0.1, "momentum": 0.9}, lambda groups: torch.optim.SGD(groups, 0.03, momentum=0.9)),
        ("adam", {"decay": 0.1}, lambda groups: torch.optim.Adam(groups, 0.03)),
        ("adamw", {"decay": 0.1}, lambda groups: torch.optim.AdamW(groups, 0.03)),
    ],
)
def test_optimizers_step_as_torchs_do_and_decay_only_where_asked(name, options, reference):
    generator = torch.Generator().manual_seed(0)
    ours, gradient = torch.randn(80, generator=generator), torch.empty(80)
    theirs = [tensor.clone().requires_grad_() for tensor in ours.chunk(2)]
    optimizer = Optimizer(Choice("optimizer", name, options), ours, gradient, 40)
    other = reference([{"params": theirs[:1], "weight_decay": 0.1}, {"params": theirs[1:], "weight_decay": 0}])
    for _ in range(5):
        for tensor, part in zip(theirs, gradient.normal_(generator=generator).chunk(2), strict=True):
            tensor.grad = part.clone()
        optimizer.step(0.03)
        other.step()
    torch.testing.assert_close(ours, torch.cat(theirs).detach())


def test_a_step_is_that_of_a_users_own_loop():
    X, y = blobs()
    start = fitted("epochs = 3", (X, y)).to_text()
    module = fuzzydsl.compile(start)
    optimizer = torch.optim.SGD(module.parameters(), 0.1)
    for _ in range(30):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(module(torch.tensor(X)), torch.tensor(y)).backward()
        optimizer.step()
    further = fuzzydsl.train(start + "phase more { fit(epochs = 30, batch = all, optimizer = sgd(rate = 0.1)) }", X, y)
    assert further.scores(X) == pytest.approx(module(torch.tensor(X)).detach().numpy(), abs=1e-4)


@pytest.mark.parametrize(
    "spec",
    [
        TIPPER + "phase p { fit(epochs = 12) }",
        TIPPER.replace("centroid", "bisector") + "phase p { fit(epochs = 12) }",
        recipe("fit(epochs = 12, batch_norm, uniform = 1, drop_rules = 0.3, gate = both, penalty = entropy)"),
        recipe(
            "fit(epochs = 12)",
            "inputs * from grid(3, bell)",
            "rules tsk(and = yager, normalise = layer_norm) from coco",
        ),
        recipe("fit(epochs = 12)", "inputs * from grid(3, complex_gaussian)", "rules complex_mamdani from full"),
    ],
)
def test_a_replayed_step_is_the_step_itself(spec, monkeypatch):
    X = np.random.default_rng(0).uniform(0, 10, (65, 2))
    replayed = fuzzydsl.train(spec, X, X.sum(1) + 5)
    monkeypatch.setattr(stepping, "record", lambda step, changing, same_bits: (step(), None))
    assert replayed.scores(X) == pytest.approx(fuzzydsl.train(spec, X, X.sum(1) + 5).scores(X), abs=1e-3)


def test_a_batch_in_pieces_gives_the_same_step(monkeypatch):
    options = "epochs = 25, batch = all, optimizer = sgd(rate = 0.1)"
    whole = fitted(options)
    monkeypatch.setattr(feeding, "PIECE_NUMBERS", 200)
    assert fitted(options).scores(blobs()[0]) == pytest.approx(whole.scores(blobs()[0]), abs=1e-5)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1, 1, 1, 1]),
        ("linear", [1, 0.75, 0.5, 0.25]),
        ("cosine", [(1 + math.cos(math.pi * n / 4)) / 2 for n in range(4)]),
        ("step(2, 0.5)", [1, 1, 0.5, 0.5]),
        ("exponential(0.5)", [1, 0.5, 0.25, 0.125]),
    ],
)
def test_a_schedule_starts_anew_in_each_fit(schedule, factors):
    step = f"fit(epochs = 4, optimizer = adam(rate = 0.02), schedule = {schedule})"
    first, second = fuzzydsl.train(recipe(f"{step}\n{step}"), *blobs()).history.fits
    assert (
        [e["rate"] for e in first.epochs]
        == [e["rate"] for e in second.epochs]
        == pytest.approx(np.multiply(factors, 0.02))
    )


def test_a_cooldown_takes_the_last_fifth():
    assert column(fitted("epochs = 20, schedule = cooldown"), "rate")[15:] == pytest.approx(
        [0.01, 0.01, 0.0075, 0.005, 0.0025]
    )


def test_a_plateau_cuts_the_rate():
    model = fitted("epochs = 5, batch = all, optimizer = sgd(rate = 1e-9), schedule = plateau(2, 0.5)")
    assert column(model, "rate") == pytest.approx(np.multiply([1, 1, 1, 0.5, 0.5], 1e-9), abs=0)


@pytest.mark.parametrize(("kind", "moving"), [("terms", []), ("centres", [1]), ("widths", [0])])
def test_freezing(kind, moving):
    def numbers(options):
        model = fitted(options, inputs="inputs * from grid(3)").model
        return model.input_terms.values.reshape(-1, 2)[model.condition_terms]

    assert (
        np.flatnonzero((numbers("epochs = 0") != numbers(f"epochs = 3, freeze = [{kind}]")).any(0)).tolist() == moving
    )


def test_early_stopping_returns_the_best_epoch():
    rng = np.random.default_rng(0)
    (X, y), (Xv, yv) = blobs(40, 12, informative=2), blobs(60, 12, informative=2, seed=1)
    y = np.where(rng.random(40) < 0.3, (y + 1) % 3, y)
    model = fuzzydsl.train(recipe("fit(epochs = 300, patience = 5, metrics = [accuracy])"), X, y, validation=(Xv, yv))
    (history,), losses = model.history.fits, column(model, "validation_loss")
    assert history.returned_epoch == np.argmin(losses) + 1 == len(losses) - 5 < 295
    assert -np.log(model.predict_proba(Xv)[np.arange(60), yv]).mean() == pytest.approx(min(losses), 1e-4)
    assert history.epochs[history.returned_epoch - 1]["validation_accuracy"] == np.mean(model.predict(Xv) == yv)
    assert [row["epoch"] for row in model.history.as_rows() if row["returned"]] == [history.returned_epoch]


def test_metrics_come_at_their_interval():
    model = fitted("epochs = 6, validation = 0.2, metrics = [rmse], metrics_every = 3", wave())
    assert [epoch["epoch"] for epoch in model.history.fits[0].epochs if "validation_rmse" in epoch] == [3, 6]


def test_batch_norm_folds_into_the_formulas():
    X, y = wave()
    model = fitted("epochs = 8, batch_norm, metrics = [rmse]", (X, y), inputs="inputs * (scale = minmax) from grid(3)")
    assert model.evaluate(X, y)["rmse"] == pytest.approx(column(model, "rmse")[-1], 1e-4)
    assert model.evaluate(X, y)["r2"] > 0.5


def test_the_uniform_penalty_is_its_formula():
    X, _ = blobs()
    parts = {"inputs": "inputs * from grid(3)"}
    plain, uniform = (fitted(f"epochs = 1, batch = all, uniform = {weight}", **parts) for weight in (0, 2))
    shares = fitted("epochs = 0", **parts).predictor(X, False, "weights 0")
    assert column(uniform, "loss")[0] - column(plain, "loss")[0] == pytest.approx(
        2 * ((shares.mean(0) - 1 / 3) ** 2).sum(), 1e-4
    )


def test_drop_rules_acts_in_training_only():
    X, y = blobs()
    model = fitted("epochs = 5, drop_rules = 0.5, metrics = [log_loss]")
    assert not np.allclose(coefficients(model), coefficients(fitted("epochs = 5")), atol=1e-3)
    assert column(model, "log_loss")[-1] == pytest.approx(
        -np.log(model.predict_proba(X)[np.arange(90), y]).mean(), 1e-4
    )


@pytest.mark.parametrize(
    ("options", "weights", "share"),
    [
        ("", None, 0.2),
        (", class_weights = balanced", None, 0.5),
        (", class_weights = {1: 12}", None, 0.75),
        ("", np.where(np.arange(50) < 10, 1.2, 0.1), 0.75),
    ],
)
def test_weights_move_the_probability_of_a_class(options, weights, share):
    spec = recipe(
        f"fit(epochs = 150, batch = all, optimizer = sgd(rate = 1){options})",
        "inputs * from grid(1)",
        "rules tsk(order = 0) from coco",
    )
    model = fuzzydsl.train(spec, np.arange(50.0)[:, None], (np.arange(50) < 10) * 1, weights=weights)
    assert model.predict_proba([[3.0]])[0, 1] == pytest.approx(share, abs=1e-3)


def test_an_anchor_holds_the_starting_values():
    free, anchored = (np.abs(coefficients(fitted(f"epochs = 20, anchor = {weight}"))).max() for weight in (0, 5))
    assert anchored < free / 5


def test_a_loss_that_turns_nan_stops_with_its_cause():
    with pytest.raises(fuzzydsl.TrainingError, match=r"phase 'learn' the loss became .* sgd at rate 1e\+06"):
        fitted("optimizer = sgd(rate = 1e6)", wave())


def test_smoothing_caps_the_confidence():
    model = fitted("epochs = 60, smoothing = 0.3, optimizer = adam(rate = 0.03), schedule = cosine")
    assert np.median(model.predict_proba(blobs()[0]).max(1)) == pytest.approx(1 - 0.3 + 0.3 / 3, abs=0.04)


def test_a_model_that_fits_already_is_not_made_worse():
    X = np.random.default_rng(0).uniform(0, 10, (40, 2))
    y = fuzzydsl.loads(TIPPER).predict(X) + 0.001
    model = fuzzydsl.train(TIPPER + "phase p { fit(epochs = 3) }", X, y)
    assert model.history.fits[0].returned_epoch == 0
    assert model.evaluate(X, y)["rmse"] == pytest.approx(0.001, 1e-3)


def test_rows_that_fill_the_last_batch_are_not_always_the_same(monkeypatch):
    batches, step = [], stepping.Stepper.__call__
    monkeypatch.setattr(stepping.Stepper, "__call__", lambda self, rows: (batches.append(list(rows)), step(self, rows)))
    fitted("epochs = 6, batch = 32", blobs(91))
    epochs = np.array(batches).reshape(6, 3 * 31)
    assert all(set(rows) == set(range(91)) for rows in epochs)
    assert len({tuple(np.flatnonzero(np.bincount(rows) > 1)) for rows in epochs}) == 6


@pytest.mark.parametrize("batch", [0.01, 0.1, 0.3, 1, 2, 7, 64, "auto"])
def test_the_rows_that_come_twice_are_fewer_than_a_batch(batch):
    for rows in (2, 30, 101, 1001):
        drawn = Batches(batch, rows, np.random.default_rng(0), "cpu").drawn()
        assert drawn[0] is None or 0 <= sum(map(len, drawn)) - rows < len(drawn[0])
