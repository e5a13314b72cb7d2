"""The negative binomial, depths and subject effects. A test's false alarms are 0.001 or rarer."""

from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from convpgds import HurdleTucker
from convpgds.tucker import dispersion, gibbs, grid, jumps, kernels
from convpgds.tucker.depth import depths_at, with_depths
from convpgds.tucker.dispersion import dispersed_sweep
from convpgds.tucker.example import planted_state
from convpgds.tucker.levels import GivenLevels
from convpgds.tucker.model import Prior, State, all_indices, dense_rates, draw_from_prior
from convpgds.tucker.observed import Observed
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.tensor import CountTensor
from convpgds.tucker.trust import FEWEST_EFFECTIVE
from tests import geweke
from tests.tucker.test_contraction import random_state
from tests.tucker.test_gibbs import statistics

SHAPE, SAMPLE = (2, 3, 2), ("mode_1", "mode_2")
PRIOR = Prior((2, 2, 2), 0.8, 3.0, 1.5, expected_active=3, hurdle_factors=False, dispersed=0)
DEPTHS = np.array([[0.3, 1.0], [2.5, 0.7], [1.2, 0.1]])
MISSING = np.array([[-1, 0, 1], [1, 2, 0]])
SEEN = np.ones(SHAPE, bool)
SEEN[:, 0, 1] = SEEN[1, 2, 0] = False


def observed(counts, whole):
    labels = {f"mode_{mode}": list(range(length)) for mode, length in enumerate(SHAPE)}
    counts = counts * SEEN
    tensor = CountTensor(labels, np.argwhere(counts), counts[counts > 0], MISSING, SAMPLE)
    return Observed.from_tensor(replace(tensor, depths=DEPTHS), whole)


def law(state):
    """SciPy's parameters for every cell."""
    shapes = dense_rates(state) * DEPTHS * (1 if state.effects is None else state.effects)
    return np.maximum(shapes, 1e-300), 1 / (1 + state.odds[:, None, None])


def disagreements(prior, samples):
    random, sweep = np.random.default_rng(0), partial(gibbs.sweep, sampler="motif")

    def with_data(state):
        return state, random.negative_binomial(*law(state))

    def step(joint, key):
        data = observed(joint[1], whole=prior.subjects is not None)
        return with_data(dispersed_sweep(key, prior, joint[0], data, sweep)[0])

    def measured(joint):
        state, counts = joint
        p = state.odds / (1 + state.odds)
        own = {"p": p.mean(), "p squared": p[1] ** 2, "zeros": np.mean(counts == 0)}
        own["p by loading"] = np.mean(p * np.tanh(2 * state.factors[0].mean(axis=1)))
        if state.effects is not None:
            own |= {"effects": np.tanh(state.effects).mean(), "a": 1 / (1 + state.effect_shape)}
        return statistics(joint) | own

    def simulate(_):
        return with_data(draw_from_prior(prior, SHAPE, random))

    return geweke.disagreements(geweke.run(simulate, step, measured, samples))


@pytest.mark.slow
@pytest.mark.parametrize("changes", [{"hurdle_factors": True}, {"subjects": 1}], ids=str)
def test_the_sweep_keeps_the_joint_distribution(changes):
    assert disagreements(replace(PRIOR, **changes), 2500) == {}


@pytest.mark.slow
def test_tables_drawn_at_half_their_concentration_fail(monkeypatch):
    right = kernels.draw_tables
    monkeypatch.setattr(kernels, "draw_tables", lambda key, n, shapes: right(key, n, shapes / 2))
    assert disagreements(PRIOR, 1000)


def disagreements_of_jumps(kind, samples):
    """Geweke's test of one kind of jump alone. It cannot reach every state, so each starts afresh.

    Each statistic must then change by 0 on average.
    """
    random, changes = np.random.default_rng(0), []
    prior = replace(PRIOR, core_rate=0.02, factor_shape=0.5, expected_active=4, subjects=1)

    def measured(state, counts):
        fit = stats.nbinom.logpmf(counts, *law(state))[SEEN].mean()
        found = {"fit": np.tanh(fit / 3), "effects": np.tanh(np.log(state.effects) ** 2).mean()}
        found |= {"active": len(state.values), "values": np.tanh(state.values / 10).sum()}
        found["volumes"] = np.tanh(kernels.volumes(state.entries, state.column_sums)[0]).mean()
        for mode, factor in enumerate(state.factors[:2]):
            found[f"size {mode}"] = np.tanh(factor.sum(axis=1)).mean()
            found[f"purity {mode}"] = np.mean(factor.max(axis=1) / factor.sum(axis=1))
        return pd.Series(found)

    while len(changes) < samples:
        state = draw_from_prior(prior, SHAPE, random)
        if len(state.values) and state.effect_shape > 2:  # jumps change neither condition
            counts = random.negative_binomial(*law(state))
            given = replace(prior, core_rate=dispersion.draw_core_rate(random, prior, state))
            target = GivenLevels(given, state, observed(counts, whole=True))
            x = getattr(jumps, kind)(random, given, target, target.start)
            change = measured(target.state_at(random, x), counts) - measured(state, counts)
            changes.append(change.round(9).to_dict())
    return geweke.disagreements(geweke.z_scores([dict.fromkeys(changes[0], 0)], changes))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["jump_rows", "jump_entries"])
def test_jumps_keep_the_joint_distribution(kind):
    assert disagreements_of_jumps(kind, 1000) == {}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "owner", "name", "wrong"),
    [
        ("jump_rows", jumps, "_split_anew", lambda right, *given: right(*given[:-1], 1)),
        ("jump_rows", GivenLevels, "pair_fits", lambda right, *given: 0 * right(*given)),
        ("jump_entries", jumps, "_split_ratio", lambda right, *given: right(*given) - np.log(2)),
    ],
)
def test_wrong_jumps_fail(monkeypatch, kind, owner, name, wrong):
    right = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: wrong(right, *given))
    assert disagreements_of_jumps(kind, 400)


def test_jumps_move_a_subject_to_the_component_that_fits_it():
    random, shape = np.random.default_rng(0), (20, 4, 5)
    prior = Prior((2, 2, 1), 1.0, 1e-3, 0.1, 2, False, dispersed=0, subjects=1)
    halves = [np.eye(2).repeat(n // 2, axis=0) / n + 1e-4 for n in shape[:2]]
    values, own = np.full(2, 8000.0), (np.ones(20), np.ones((20, 4, 1)), 2.0)
    truth = State(
        [*halves, np.full((5, 1), 0.2)], np.array([[0, 0, 0], [1, 1, 0]]), values, values, *own
    )
    data = Observed.from_tensor(read_tensor(random.poisson(dense_rates(truth))), whole=True)
    state = replace(truth, factors=[halves[0], halves[1][[3, 1, 2, 3]], truth.factors[2]])
    exposures = [dense_rates(each).sum(axis=2, keepdims=True) for each in (truth, state)]
    state = replace(state, effects=np.divide(*exposures))
    for _ in range(10):
        target = GivenLevels(prior, state, data)
        state = target.state_at(random, jumps.jump_rows(random, prior, target, target.start))
    assert state.factors[1].argmax(axis=1).tolist() == [0, 0, 1, 1]


def test_a_chain_goes_on_from_its_best_start():
    model, seen = HurdleTucker(2, likelihood="negative_binomial", warmup=20, sweeps=1, chains=1), []

    def watch(fit):
        seen.append((fit.chains[0].state, fit.chains[0].rivals))
        if fit.done == 3:
            fit.chains[0].rivals[2].trace[0] = (1e9, 1, 0)

    model.fit(np.random.default_rng(0).poisson(9, (5, 4, 3)), time="mode_2", callback=watch)
    assert [len(rivals) for _, rivals in seen[2:4]] == [7, 0]
    assert seen[3][0] is seen[2][1][2].state


def test_the_ridge_steps_prior_ratio_is_scipys():
    """Geweke's test is too weak to notice this term."""
    random = np.random.default_rng(0)
    factor, (odds, scales) = random.gamma(2, size=(3, 2)), random.gamma(2, size=(2, 3))

    def density(factor, odds):
        """Of each row's logs. A uniform p makes the log odds logistic."""
        logs = np.log(factor * PRIOR.factor_rate(len(factor)))
        loadings = stats.loggamma.logpdf(logs, PRIOR.factor_shape).sum(1)
        return loadings + stats.logistic.logpdf(np.log(odds))

    plain = density(factor * scales[:, None], odds / scales) - density(factor, odds)
    np.testing.assert_allclose(dispersion._log_prior_ratio(PRIOR, factor, odds, scales), plain)


def with_effects(modes, seed=2):
    """A prior, a state and its data, with taxon, subject and time as the given modes."""
    random = np.random.default_rng(seed)
    prior = replace(PRIOR, core_rate=0.1, expected_active=8, dispersed=modes[0], subjects=modes[1])
    state = draw_from_prior(prior, SHAPE, random)
    return prior, state, random.poisson(3, SHAPE) * 10 ** random.integers(0, 4, SHAPE)


@pytest.mark.parametrize("modes", [*permutations(range(3))], ids=str)
def test_the_density_given_levels_is_the_models(modes):
    prior, state, counts = with_effects(modes)
    counts.transpose(modes)[1, 1] = 0
    empty = ~(counts * SEEN).any(modes[2], keepdims=True)
    target = GivenLevels(prior, state, observed(counts, whole=True))

    def plain(x):
        """The joint density of the logs, over that of the effects summed out given the rest.

        Levels are a shear of log effects, with no Jacobian.
        """
        moved, a = target.state_at(np.random.default_rng(0), x), state.effect_shape
        odds = np.expand_dims(moved.odds, modes[1:])
        shapes = dense_rates(moved) * DEPTHS * moved.effects
        total = stats.nbinom.logpmf(counts, shapes, 1 / (1 + odds))[SEEN].sum()
        gammas = [(f, prior.factor_shape, prior.factor_rate(len(f))) for f in moved.factors]
        gammas += [(moved.values, prior.core_shape, prior.core_rate), (moved.effects, a, a)]
        exposures = (shapes * SEEN * np.log1p(odds)).sum(modes[2], keepdims=True)
        given = stats.loggamma.logpdf(np.log(a * moved.effects + exposures), a)
        total -= given[empty].sum()
        return total + sum(stats.loggamma.logpdf(np.log(v * r), s).sum() for v, s, r in gammas)

    x = target.start * np.exp(np.random.default_rng(0).normal(0, 0.5, len(target.start)))
    gain = target.log_density(x) - target.log_density(target.start)
    assert gain == pytest.approx(plain(x) - plain(target.start))
    steps = np.exp(1e-5 * np.eye(len(x)))
    slopes = [(target.log_density(x * s) - target.log_density(x / s)) / 2e-5 for s in steps]
    np.testing.assert_allclose(target.gradient(x), slopes, atol=0.02)


@pytest.mark.parametrize("subjects", [None, 1])
def test_the_traced_log_likelihood_is_scipys(subjects):
    random, prior = np.random.default_rng(1), replace(PRIOR, expected_active=8, subjects=subjects)
    state = draw_from_prior(replace(prior, core_rate=0.1), SHAPE, random)
    counts = random.negative_binomial(*law(state))
    traced = dispersed_sweep(0, prior, state, observed(counts, subjects == 1), gibbs.sweep)[1]
    assert counts.any()
    assert traced == pytest.approx(stats.nbinom.logpmf(counts, *law(state))[SEEN].sum())


@pytest.mark.parametrize("whole", [False, True])
def test_exposures_with_depths_match_plain_sums(whole):
    state, data = random_state(SHAPE, (3, 2, 4), 0), observed(np.ones(SHAPE, int), whole)
    np.testing.assert_allclose(grid.rates(state), dense_rates(state))

    def total(**changes):
        return np.sum(dense_rates(replace(state, **changes)) * DEPTHS * SEEN)

    volumes = kernels.volumes(state.entries, state.column_sums)[0]
    plain = [total(values=one) for one in np.eye(len(state.values))]
    np.testing.assert_allclose(gibbs._observed(volumes, state, state.tree(), data), plain)
    for mode, factor in enumerate(state.factors):
        ones = np.eye(factor.size).reshape(-1, *factor.shape)
        plain = [
            total(factors=[*state.factors[:mode], f, *state.factors[mode + 1 :]]) for f in ones
        ]
        exposures = gibbs.factor_exposures(state, state.tree(), data, mode)
        np.testing.assert_allclose(exposures.ravel(), plain, atol=1e-12)


@pytest.mark.parametrize(
    ("count", "shape"),
    [(3_000_000, 0.05), (3_000_000, 150), (1_000_000, 1e5), (40, 100), (3, 2000), (500, 1e9)],
)
def test_tables_have_the_exact_mean_and_variance(count, shape):
    draws, limit = 2000, stats.norm.isf(1e-5)
    tables = kernels.draw_tables(0, np.full(draws, float(count)), np.full(draws, float(shape)))
    chances = shape / (shape + np.arange(count))
    variance = np.sum(chances * (1 - chances))
    assert abs(tables.mean() - chances.sum()) < limit * np.sqrt(variance / draws)
    assert abs(tables.var() - variance) < limit * np.sqrt((2 * variance**2 + variance) / draws)


def test_tables_by_blocks_follow_the_plain_distribution():
    plain = np.ones(1)
    for chance in 120 / (120 + np.arange(400)):
        plain = np.convolve(plain, [1 - chance, chance])
    tables = kernels.draw_tables(1, np.full(20_000, 400.0), np.full(20_000, 120.0)).astype(int)
    gap = np.abs(np.bincount(tables, minlength=401).cumsum() / len(tables) - plain.cumsum()).max()
    assert gap < stats.kstwo.isf(1e-3, len(tables))


def test_a_total_allows_for_the_cells_that_are_missing():
    depths = np.arange(1.0, 41).reshape(8, 5)
    counts = np.multiply.outer([90, 6, 4], depths)
    counts[0, 3, 4] = counts[:, 0, 0] = np.nan
    tensor = with_depths(read_tensor(counts, sample=SAMPLE, depth="total"))
    depths[0, 0] = np.nan
    np.testing.assert_allclose(tensor.depths, 100 * depths, rtol=0.01)
    assert depths_at(tensor, np.zeros((1, 3), int)) == 1


@pytest.mark.parametrize("likelihood", ["poisson", "negative_binomial"])
def test_with_a_depth_factors_describe_composition(likelihood):
    random = np.random.default_rng(0)
    depths = np.exp(random.normal(size=(6, 5))) * np.array([10, 10, 10, 1, 1, 1])[:, None]
    counts = random.poisson(np.multiply.outer(np.arange(5, 100, 10), depths))
    model = HurdleTucker(1, likelihood=likelihood, warmup=40, sweeps=20, thin=2, chains=1)
    model.fit(counts, sample=SAMPLE, depth="total")
    assert model.factors()["mode_1"][0].to_numpy() == pytest.approx(1 / 6, rel=0.1)
    means = model.impute(model.fit_.tensor.labelled(all_indices(counts.shape)))["mean"]
    assert means.to_numpy().reshape(counts.shape).sum(0) == pytest.approx(counts.sum(0), rel=0.15)


def test_a_poisson_fit_of_overdispersed_counts_names_the_setting(caplog):
    random = np.random.default_rng(0)
    model = HurdleTucker(2, likelihood="poisson", warmup=20, sweeps=10, chains=1)
    model.fit(random.poisson(30, (10, 8, 6)))
    assert "negative_binomial" not in caplog.text
    model.fit(random.negative_binomial(3, 1 / 11, (10, 8, 6)))
    assert "likelihood=negative_binomial" in caplog.text
    assert "likelihood=negative_binomial" in model.warnings()[0]


@pytest.mark.parametrize(
    ("variance", "chosen"),
    [(1.001, "poisson"), (1.6, "negative_binomial"), (500, "negative_binomial")],
)
def test_the_likelihood_follows_the_counts_and_its_intervals_hold_them(variance, chosen):
    means = np.einsum("i,j,k", np.arange(1, 13), np.linspace(1, 3, 10), np.linspace(2, 4, 10))
    counts = np.random.default_rng(0).negative_binomial(means / (variance - 1), 1 / variance)
    model = HurdleTucker(2, warmup=100, sweeps=40, thin=2, chains=1, heldout=0.2).fit(counts)
    assert model.likelihood_ == chosen
    assert ("vary no more" in model.fit_.describe_likelihood()) == (chosen == "poisson")
    assert model.metrics()["heldout/coverage"] > 0.9 - 3.1 * np.sqrt(0.09 / 240)


def test_a_right_model_of_rare_events_expects_its_low_coverage_of_non_zeros():
    counts = np.random.default_rng(0).poisson(dense_rates(planted_state((30, 30, 30), 1500)))
    short = {"warmup": 150, "sweeps": 40, "thin": 2, "chains": 1}
    metrics = HurdleTucker(6, likelihood="poisson", heldout=0.3, **short).fit(counts).metrics()
    expected, error = (
        metrics["heldout/expected_non_zero_coverage"],
        0.5 / metrics["heldout/non_zeros"] ** 0.5,
    )
    assert metrics["heldout/non_zero_coverage"] == pytest.approx(expected, abs=3.3 * error)
    assert expected < 0.75


@pytest.mark.slow
def test_intervals_cover_at_their_stated_rate():
    random, truth = np.random.default_rng(0), planted_state((30, 16, 10), total=30_000)
    truth = replace(truth, factors=[0.8 * f + 0.2 / len(f) for f in truth.factors])
    odds = np.exp(random.uniform(2, 7, (30, 1, 1)))
    shapes = dense_rates(truth) * random.gamma(4, 1 / 4, (30, 16, 1))
    counts = random.negative_binomial(shapes, 1 / (1 + odds))
    model = HurdleTucker(
        6, likelihood="negative_binomial", warmup=400, sweeps=400, chains=1, heldout=0.3
    )
    metrics = model.fit(counts, time="mode_2").metrics()
    assert metrics["heldout/coverage"] == pytest.approx(0.9, abs=0.035)  # 3.3 errors, and ties
    expected = metrics["heldout/expected_non_zero_coverage"]
    assert metrics["heldout/non_zero_coverage"] == pytest.approx(expected, abs=0.035)

    cells = tuple(model.fit_.heldout_cells.T)
    best = stats.nbinom.logpmf(counts, shapes, 1 / (1 + odds))[cells].mean()
    assert best - 0.35 < metrics["heldout/log_likelihood"] < best
    draws = model.fit_.draws()
    means = [dense_rates(model.fit_.in_counts(draw)) * draw.effects for draw in draws]
    lower, upper = np.quantile(means, [0.05, 0.95], axis=0)
    covered = np.mean((lower < shapes * odds) & (shapes * odds < upper))
    assert covered == pytest.approx(0.9, abs=0.06)  # 480 effects, each shared by 10 cells
    assert metrics["diagnostics/effective_samples"] > FEWEST_EFFECTIVE
