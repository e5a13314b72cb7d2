import doctest

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone

from convpgds import HurdleTucker, UserError
from convpgds.tucker import estimator
from convpgds.tucker.example import planted_state
from convpgds.tucker.model import dense_rates

TRUTH = planted_state((16, 14, 12), total=50_000)
COUNTS = np.random.default_rng(0).poisson(dense_rates(TRUTH))
SMALL = COUNTS[:6, :5, :4]


def quick(**settings):
    short = {"likelihood": "poisson", "warmup": 20, "sweeps": 8, "thin": 2, "chains": 1}
    return HurdleTucker(**{"core": 3, **short, **settings})


def assert_same_fit(first, second):
    columns = ["log_likelihood", "active"]
    pd.testing.assert_frame_equal(first.trace()[columns], second.trace()[columns], check_exact=True)
    pd.testing.assert_frame_equal(first.core_entries(), second.core_entries(), check_exact=True)
    pd.testing.assert_frame_equal(first.impute(), second.impute(), check_exact=True)


@pytest.fixture(scope="module")
def planted():
    return HurdleTucker(100, sweeps=200, chains=1, heldout=0.2).fit(COUNTS)


def test_a_planted_core_is_recovered(planted):
    assert planted.likelihood_ == "poisson"
    names = []
    for truth, found in zip(TRUTH.factors, planted.factors().values(), strict=True):
        distances = np.abs(truth[:, :, None] - found.to_numpy()[:, None]).sum(axis=0) / 2
        rows, columns = linear_sum_assignment(distances)
        assert found.shape[1] == 4
        assert distances[rows, columns].max() < 0.1
        names.append(found.columns[columns])
    core = planted.core_entries().set_index(list(planted.factors()))["mean"]
    entries = [tuple(n[i] for n, i in zip(names, e, strict=True)) for e in TRUTH.entries]
    assert set(core.index[:5]) == set(entries)
    assert core[entries].to_numpy() == pytest.approx(TRUTH.values, rel=0.15)
    assert planted.metrics()["core/active"] <= 10


def test_heldout_scores_are_near_those_of_the_truth(planted):
    cells, metrics = planted.heldout_cells(), planted.metrics()
    rates = dense_rates(TRUTH)[*cells.iloc[:, :3].to_numpy().T]
    best = stats.poisson.logpmf(cells["count"], rates).mean()
    assert best - 0.1 < metrics["heldout/log_likelihood"] < best + 0.03
    assert metrics["heldout/cells"] == round(0.2 * COUNTS.size) > metrics["heldout/non_zeros"]
    imputed = planted.impute(cells)
    covered = cells["count"].between(imputed["lower"], imputed["upper"]).mean()
    assert 0.88 < covered == metrics["heldout/coverage"] < 0.99
    assert (imputed["lower"] - stats.poisson.ppf(0.05, imputed["mean"])).abs().median() <= 1


def test_tensorlys_form_gives_the_rates(planted):
    core, factors = planted.to_tensorly()
    rates = np.einsum("abc,ia,jb,kc->ijk", core, *factors, optimize=True)
    cells = planted.heldout_cells()
    expected = planted.impute(cells)["mean"].to_numpy()
    assert rates[*cells.iloc[:, :3].to_numpy().T] == pytest.approx(expected, rel=0.02, abs=0.1)
    lower, mean, upper = (planted.factors(each)["mode_0"] for each in ("lower", "mean", "upper"))
    assert ((lower < mean) & (mean < upper))[mean > 0.05].sum().sum() == (mean > 0.05).sum().sum()


def test_tensorly_accepts_its_form(planted):
    rates = pytest.importorskip("tensorly").tucker_to_tensor(planted.to_tensorly())
    assert rates.sum() == pytest.approx(COUNTS.sum(), rel=0.02)


@pytest.mark.parametrize("sampler", ["motif", "naive", "dense"])
def test_a_masked_value_changes_nothing(sampler):
    mask = np.random.default_rng(0).random(SMALL.shape) < 0.8
    fits = [quick(sampler=sampler).fit(np.where(mask, SMALL, x), mask=mask) for x in (0, 1e9, -0.5)]
    assert_same_fit(fits[0], fits[1])
    assert_same_fit(fits[0], fits[2])
    assert len(fits[0].impute()) == (~mask).sum()


@pytest.mark.parametrize("unit", ["cells", "samples"])
@pytest.mark.parametrize(
    ("likelihood", "depth"), [("poisson", None), ("negative_binomial", "total")]
)
def test_a_heldout_value_changes_only_the_score(likelihood, depth, unit):
    reading = {"sample": ["mode_1", "mode_2"], "time": "mode_2", "depth": depth}
    first = quick(heldout=0.3, heldout_unit=unit, likelihood=likelihood).fit(SMALL, **reading)
    changed = SMALL.copy()
    changed[*first.fit_.heldout_cells.T] += 1000
    second = clone(first).fit(changed, **reading)
    cells = first.heldout_cells().drop(columns="count")
    pd.testing.assert_frame_equal(first.impute(cells), second.impute(cells), check_exact=True)
    assert_same_fit(first, second)
    assert first.metrics()["heldout/log_likelihood"] > second.metrics()["heldout/log_likelihood"]


def test_a_heldout_zero_is_scored():
    model = next(
        model
        for seed in range(20)
        if not (model := quick(heldout=0.25, seed=seed).fit(5 * np.eye(2))).fit_.heldout_counts[0]
    )
    assert model.metrics()["heldout/cells"] == 1
    assert model.metrics()["heldout/log_likelihood"] < 0


@pytest.mark.parametrize(
    ("stop", "likelihood"),
    [(5, "poisson"), (23, "poisson"), (2, "negative_binomial"), (13, "negative_binomial")],
)
def test_a_resumed_fit_equals_an_unbroken_one(tmp_path, stop, likelihood):
    def interrupt(fit):
        if len(fit.chains[0].trace) == stop:
            raise KeyboardInterrupt

    settings = {"chains": 2, "heldout": 0.1, "hurdle_factors": True, "likelihood": likelihood}
    model = quick(**settings, core=np.array([3, 2, 9]))
    with pytest.raises(KeyboardInterrupt):
        model.fit(SMALL, time="mode_2", callback=interrupt)
    model.save(tmp_path / "fit.ckpt")
    resumed = HurdleTucker.load(tmp_path / "fit.ckpt").resume(sweeps=15)
    unbroken = quick(**settings, core=[3, 2, 9], sweeps=15).fit(SMALL, time="mode_2")
    assert_same_fit(resumed, unbroken)


@pytest.mark.parametrize(
    ("counts", "settings"),
    [
        (SMALL * 1_000_000 + 1, {}),
        (SMALL * np.array([1, 0, 1, 1]), {}),
        (SMALL * np.array([1, np.nan, 1, 1]), {"hurdle_factors": True}),
        (SMALL[:, :1] + 9, {}),
        (SMALL[..., 0] + 9, {"core": 1, "warmup": 0}),
        (np.full((2, 2, 2, 2, 2, 2), 20), {"core": 2000, "warmup": 4}),
    ],
    ids=["millions", "zero slice", "missing slice", "one label", "matrix", "core above 2^63"],
)
def test_awkward_tensors_work(counts, settings):
    model = quick(**settings).fit(counts)
    seen = model.fit_.tensor.labelled(np.argwhere(~np.isnan(counts)))
    total = np.nansum(counts)
    assert model.impute(seen)["mean"].sum() == pytest.approx(total, abs=5 * total**0.5)
    assert np.isfinite(model.trace().to_numpy()).all()
    assert all(np.allclose(factor.sum(), 1) for factor in model.factors().values())


def test_hurdle_factors_hold_exact_zeros():
    counts = SMALL * np.array([1, 0, 1, 1])
    for hurdle in (True, False):
        lower = quick(hurdle_factors=hurdle).fit(counts).factors("lower")["mode_2"]
        assert (lower.loc[1] == 0).any() == hurdle


def test_a_single_count_can_be_reported(tmp_path):
    quick().fit(np.ones((1, 1)), modes=["site", "day"]).report(tmp_path / "report.html")
    assert "Patterns of day" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"core": [2, 2]}, "one for each of the 3 modes"),
        ({"core": [2, 0, 2]}, "core along mode_1 is 0"),
        ({"core": 2.5}, "core is 2.5"),
        ({"core": 1000, "sampler": "naive"}, "sampler=naive allows"),
        ({"sweeps": 10**9}, "Raise thin"),
        ({"heldout": 10}, "heldout is 10; it must be less than 1"),
        ({"heldout": 0.1, "heldout_unit": "samples"}, "data.sample"),
        ({"factor_shape": 0}, "factor_shape is 0"),
        ({"likelihood": "normal"}, "likelihood is 'normal'.*'poisson', 'negative_binomial'"),
        ({"likelihood": "negative_binomial", "dispersion": "taxon"}, "dispersion is 'taxon'"),
        ({"likelihood": "negative_binomial", "subject_effects": True}, "data.time"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        quick(**settings).fit(SMALL)


def test_bad_requests_are_named(planted):
    with pytest.raises(UserError, match="not fitted"):
        quick().factors()
    with pytest.raises(UserError, match="nothing to fit"):
        quick().fit(SMALL * 0)
    with pytest.raises(UserError, match="no mode_1 '99'"):
        planted.impute(planted.heldout_cells().assign(mode_1=99))
    with pytest.raises(UserError, match="200 are done already"):
        planted.resume(sweeps=5)


def test_the_docstring_example_runs():
    assert doctest.testmod(estimator) == (0, 3)
