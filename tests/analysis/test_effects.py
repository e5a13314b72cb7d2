"""The regression, from shares that are given. `test_effects_command.py` goes through a model."""

import builtins
import unicodedata

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power
from scoring import effects as study
from scoring.effects import known

from convpgds.analysis.effects import LEVEL, Formula, effects
from convpgds.analysis.effects.regression import Regression
from convpgds.analysis.trends import trends
from convpgds.errors import UserError
from convpgds.report.drawing import save_figures
from convpgds.report.effect_figure import effect_figure

N, NAMES = 300, {0: "tax", 1: "war", 2: "jobs"}


def survey(seed=0):
    """Treatment adds 20 points to the first theme, and the second peaks in the middle of 2022."""
    rng = np.random.default_rng(seed)
    days = rng.integers(730, size=N)
    table = pd.DataFrame({"treatment": rng.integers(2, size=N), "age": rng.integers(18, 80, N)})
    table["party"] = rng.choice(["Dem", "Ind", "Rep"], N)
    table["date"] = (np.datetime64("2021-07-01") + days).astype(str)
    table["weight"], table["who"] = rng.uniform(0.5, 3, N).round(3), np.arange(N) // 3
    tax, war = 0.2 + 0.2 * table["treatment"], 0.1 + 0.3 * np.sin(np.pi * days / 730)
    means = np.c_[tax, war, 1 - tax - war]
    return table, known(np.array([rng.dirichlet(5 * mean) for mean in means]))


TABLE, SHARES = survey()


def fit(formula, data=TABLE, shares=SHARES, **more):
    return effects([shares], Formula.parse(formula), data, **more)


def numbers(found):
    return found.table[["estimate", "low", "high", "p"]].to_numpy()


def test_estimates_are_those_of_statsmodels():
    found = fit("treatment * party + log(age)", weights=TABLE["weight"]).table
    for theme, own in found.groupby("theme"):
        data = TABLE.assign(y=SHARES.means[theme])
        theirs = sm.formula.wls(
            "y ~ treatment * party + np.log(age)", data, weights=data["weight"]
        ).fit()
        theirs = theirs.params.rename(lambda name: name.replace("T.", "").replace("np.", ""))
        np.testing.assert_allclose(own["estimate"], theirs[own["term"]])
        assert len(own) == len(theirs) - 1


def test_without_clusters_the_sandwich_is_hc2():
    matrix, y = (
        sm.add_constant(TABLE[["treatment", "age"]].to_numpy(float)),
        SHARES.means.to_numpy(),
    )
    regression = Regression(matrix, np.ones(N), np.arange(N))
    found = regression.estimate(np.eye(3), y, 0 * y, 0 * y)
    np.testing.assert_allclose(found.robust[:, 0], sm.OLS(y[:, 0], matrix).fit().HC2_se)


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.lists(st.integers(1, 9), min_size=8, max_size=14))
def test_clustered_errors_are_those_of_the_plain_formulas(seed, sizes):
    rng, clusters = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    n, clusters = len(clusters), rng.permutation(clusters)
    x, w = np.c_[np.ones(n), rng.normal(size=(n, 2))], rng.uniform(0.5, 2, n)
    y = rng.dirichlet([1, 1], n) + rng.normal(0, 0.3, len(sizes))[clusters, None]
    found = Regression(x, w, clusters).estimate(np.eye(3)[1:2], y, 0 * y, 0 * y)

    solve = np.linalg.solve(x.T * w @ x, x.T * w)
    leave, same, root = np.eye(n) - x @ solve, clusters[:, None] == clusters, np.sqrt(w)
    residuals, others = leave @ y, same & ~np.eye(n, dtype=bool)
    shared = (residuals @ residuals.T)[others].sum() / max(others.sum(), 1)
    correlation = np.clip(shared / np.square(residuals).sum(1).mean(), 0, 0.99)
    working = np.eye(n) + correlation * others
    correction = fractional_matrix_power(root[:, None] * leave / root * same, -0.5).real
    scores = np.eye(len(sizes))[clusters].T * (correction @ (solve[1] / root) * root) @ leave
    covariance = scores @ working @ scores.T
    seen = covariance.trace() / (solve[1] @ working @ solve[1])
    expected = np.sqrt(np.square(scores @ y).sum(0) / seen)
    np.testing.assert_allclose(found.robust[0], expected, rtol=1e-6)
    np.testing.assert_allclose(found.freedom, covariance.trace() ** 2 / np.square(covariance).sum())


def test_findings_are_the_planted_effects_in_words():
    found = fit("treatment + age + party")
    findings = found.findings(NAMES)
    assert set(zip(findings["theme"], findings["term"], strict=True)) == {
        (0, "treatment"),
        (2, "treatment"),
    }
    tax = found.table.iloc[0]
    assert tax["low"] < 0.2 < tax["high"]
    assert findings["sentence"][0] == (
        f"“tax” is {100 * tax['estimate']:.1f} points higher where treatment is 1 than where it is "
        f"0 (95%: {100 * tax['low']:.1f} to {100 * tax['high']:.1f}; p < 0.001)."
    )
    tests = np.where(found.table["term"].str.startswith("party"), 18, 9)
    np.testing.assert_allclose(found.table["p"], (found.table["p_alone"] * tests).clip(upper=1))
    apart = (found.table["low"] > 0) | (found.table["high"] < 0)
    assert apart.equals(found.table["p_alone"] < LEVEL)


def test_an_interaction_says_where_each_part_is_measured():
    found = fit("treatment * age").table.set_index("term")["meaning"][:3]
    middle = TABLE["age"].quantile(0.5, "lower")
    assert found.to_dict() == {
        "treatment": f"treatment being 1 and not 0, given that age is {middle}",
        "age": "1 more of age, given that treatment is 0",
        "treatment:age": "how 1 more of age changes the effect of treatment being 1 and not 0",
    }
    plain = fit("treatment * age", TABLE.assign(age=TABLE["age"] - middle))
    np.testing.assert_allclose(numbers(plain), numbers(fit("treatment * age")))


def test_doubt_in_the_shares_widens_the_intervals():
    doubtful = SHARES._replace(variances=SHARES.means * (1 - SHARES.means) / 3)
    sure, unsure = (fit("treatment", shares=each).table for each in (SHARES, doubtful))
    np.testing.assert_allclose(sure["estimate"], unsure["estimate"])
    assert (unsure["high"] - unsure["low"] > 1.4 * (sure["high"] - sure["low"])).all()


def test_two_groups_differ_as_trends_says():
    ours, theirs = fit("treatment").table, trends(SHARES, groups=TABLE["treatment"]).differences
    np.testing.assert_allclose(ours["estimate"], -theirs["difference"])
    np.testing.assert_allclose(ours["low"], -theirs["high"], atol=0.005)


def test_copies_in_a_cluster_add_no_certainty():
    rows = np.arange(N).repeat(4)
    copies = type(SHARES)(*(part.iloc[rows] for part in SHARES))
    clustered = fit("treatment + age", TABLE.iloc[rows], copies, clusters=rows)
    np.testing.assert_allclose(
        numbers(clustered)[:, :3], numbers(fit("treatment + age"))[:, :3], atol=1e-3
    )


def test_a_smooth_term_finds_a_peak_that_a_line_misses(tmp_path):
    assert 1 not in set(fit("date + treatment").findings(NAMES)["theme"])
    found = fit("s(date) + treatment")
    assert "s(date)" in set(found.findings(NAMES).query("theme == 1")["term"])
    war = found.curves.query("theme == 1")
    days = (war["x"] - pd.Timestamp("2021-07-01")).dt.days
    truth = 0.1 + 0.3 * np.sin(np.pi * days / 730)
    assert ((war["low"] < truth) & (truth < war["high"])).mean() > 0.8
    assert (war["high"] - war["low"]).median() < 0.12
    crossed = fit("s(date) * treatment + s(age, 3) + party")
    tax = crossed.curves.query("theme == 0 and term == 's(date)'").groupby("group")["share"].mean()
    assert tax["treatment = 1"] - tax["treatment = 0"] == pytest.approx(0.2, abs=0.05)
    save_figures({tmp_path / "a.svg": effect_figure(crossed, NAMES | {0: "$a_{$ <b>"})})
    drawn = (tmp_path / "a.svg").read_text("utf-8")
    assert all(text in drawn for text in ("treatment = 1", "party[Rep]", "$a_{$ &lt;b&gt; [0]"))


@pytest.mark.parametrize("written", ["%d/%m/%Y", "%Y%m%d", "%d %B %Y"])
def test_dates_are_read_as_written(written):
    other = TABLE.assign(date=pd.to_datetime(TABLE["date"]).dt.strftime(written))
    np.testing.assert_allclose(numbers(fit("date", other)), numbers(fit("date")))


def test_a_file_as_typed_gives_the_result_of_a_clean_one():
    typed = TABLE.astype(str).assign(weight=TABLE["weight"].astype(str).str.replace(".", ","))
    typed.loc[:20, "party"] = " " + typed["party"][:21].str.upper()
    typed.loc[30, "age"], typed.loc[31, "party"], typed.loc[32, "weight"] = "NA", None, "0"
    typed.loc[33, "who"] = ""
    shares = SHARES._replace(means=SHARES.means.drop(34).reindex(TABLE.index))
    found = fit("age + party", typed, shares, weights=typed["weight"], clusters=typed["who"])
    clean = TABLE.drop(range(30, 35))
    kept = type(SHARES)(*(part.loc[clean.index] for part in SHARES))
    expected = fit("age + party", clean, kept, weights=clean["weight"], clusters=clean["who"])
    pd.testing.assert_frame_equal(found.table, expected.table)
    assert sum(note.endswith(": 1 row.") for note in found.notes) == 5
    assert found.summary.startswith("From 295 documents in 99 clusters, which their weights")


@pytest.mark.parametrize(
    ("values", "formula", "terms"),
    [
        (["anger", "Control", "fear"], "x", ["x[anger]", "x[fear]"]),
        ([10, 9, 2], "C(x)", ["x[9]", "x[10]"]),
        (["a b", "c", "d"], "C(x, ref='C')", ["x[a b]", "x[d]"]),
        (pd.Categorical([1, 2, 3], [3, 1, 2]), "x", ["x[1]", "x[2]"]),
        (["1", "2", "3+"], "x", ["x[2]", "x[3+]"]),
        (["EU", "NA", "AS"], "x", ["x[EU]", "x[NA]"]),
        (["no", "NA", "yes"], "x", ["x[yes]"]),
        (["18 bis 24", "25 bis 34", "35 bis 99"], "x", ["x[25 bis 34]", "x[35 bis 99]"]),
        ([True, False, True], "x", ["x[True]"]),
    ],
)
def test_a_category_is_compared_with_the_level_that_one_expects(values, formula, terms):
    data = pd.DataFrame({"x": pd.Series(values).repeat(N // 3)})
    assert list(fit(formula, data).table["term"].unique()) == terms


def test_what_the_data_cannot_tell_gets_no_number():
    data = TABLE.assign(months=12 * TABLE["age"], odd=["b", *"a" * (N - 1)])
    found = fit("treatment + age + months + odd", data)
    assert set(found.table["term"]) == {"treatment", "odd[b]"}
    assert found.table.query("term == 'odd[b]'")[["low", "high", "p"]].isna().all(axis=None)
    assert [note.split(" for ")[1][:6] for note in found.notes] == ["odd[b]", "age, m"]
    with pytest.raises(UserError, match="one cluster alone decides"):
        fit("treatment", clusters=np.where(TABLE["treatment"], -1, TABLE["who"]))


def test_a_category_of_a_hundred_levels_is_held_fixed():
    found = fit("treatment + C(who)", clusters=TABLE["who"])
    theirs = sm.formula.ols("y ~ treatment + C(who)", TABLE.assign(y=SHARES.means[0])).fit()
    assert found.table["term"].tolist() == ["treatment"] * 3
    assert found.table["estimate"][0] == pytest.approx(theirs.params["treatment"])
    assert found.table["low"][0] == pytest.approx(theirs.conf_int()[0]["treatment"], abs=0.01)
    assert "who has 100 levels" in found.notes[0]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("one", "one is '1' in all 300 rows"),
        ("age + months", "collinear"),
        ("C(who)", "nothing to report"),
        ("treatment + C(row)", "as many unknowns"),
        ("typo", "typo has 'old', and 1 row in all with text"),
        ("blank", "No document is left"),
        ("log(treatment)", "needs numbers above 0"),
        ("s(party)", "party has .* that are not dates"),
        ("C(party, Green)", "has no 'Green'"),
        ("C(who) * C(age)", "The limits are"),
        ("sex", "no column 'sex'"),
        ("tax ~ age", "only what follows the ~"),
        ("age:party", r"write age \* party"),
        ("age + s(age) + C(age)", "two forms"),
        ("s(age) * s(date)", "cannot be crossed"),
        ("s(age, 99)", "from 2 to 20"),
        ("(age + party", "brackets"),
        ("age +", "ends too soon"),
        ("a*b*c*d*e", "cross 4 at once"),
        ("", "must be text"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(formula, message):
    data = TABLE.assign(one=1, months=12 * TABLE["age"], row=range(N), blank=None)
    with pytest.raises(UserError, match=message):
        fit(formula, data.assign(typo=["old", *TABLE["age"][1:]]))


@pytest.mark.parametrize(
    ("column", "formula"),
    [
        ("Age of the respondent", "age  of the respondent"),
        (unicodedata.normalize("NFD", "l'âge"), "l'âge"),
        ("年齢", "~ 年齢"),
        ("Q1 - age", "Q1 - age"),
        ("class", "class"),
        ("Q1: age (years)", "`Q1: age (years)`"),
        ("print('ran')", "`print('ran')`"),
        ("`{1/0}`", "'`{1/0}`'"),
    ],
)
def test_any_name_is_only_a_name(column, formula, monkeypatch):
    expected = fit("age * party")
    data = TABLE.rename(columns={"age": column}).replace({"Rep": "print('ran')"})
    with monkeypatch.context() as patch:
        for name in ("eval", "exec", "print"):
            patch.setattr(builtins, name, None)
        found = fit(f"{formula} * party", data)
    np.testing.assert_allclose(numbers(found), numbers(expected))


@pytest.mark.parametrize("formula", ["print('ran')", "I(age * 2)", "s(print(1))", "{print(1)}"])
def test_a_formula_is_no_code(formula):
    with pytest.raises(UserError, match="Cannot read the formula"):
        Formula.parse(formula)


@given(st.lists(st.sampled_from([*"ab+*:()`'~,{}-|. 01", "s(", "C(", "**"]), max_size=12))
def test_any_text_is_a_formula_or_is_refused(pieces):
    try:
        formula = Formula.parse(text := "".join(pieces))
    except UserError:
        return
    assert formula.columns
    assert all(column in text for column in formula.columns)


def test_an_effect_is_followed_into_other_chains():
    means = SHARES.means.to_numpy()
    split = known(np.c_[means[:, 2], means[:, 0] / 2, means[:, 1], means[:, 0] / 2])
    unlike = known(np.random.default_rng(0).permutation(means))
    found = effects([SHARES, split, unlike], Formula.parse("treatment"), TABLE)
    assert found.table["holds_in"].tolist() == [2, 0, 2]
    np.testing.assert_allclose(found.table["estimate_2"], found.table["estimate"])
    assert found.table["estimate_3"].isna().all()
    assert found.findings(NAMES)["sentence"][0].endswith("It holds in only 2 of 3 chains.")
    np.testing.assert_array_equal(numbers(found), numbers(fit("treatment")))


def test_a_small_group_that_lacks_a_rare_theme_is_no_finding():
    rare = np.eye(2)[(np.arange(N) < 15).astype(int)]
    found = fit("x", pd.DataFrame({"x": (np.arange(N) >= N - 25).astype(int)}), known(rare))
    assert (found.table["p_alone"] > 0.1).all()


@pytest.mark.slow
@pytest.mark.parametrize("setting", study.SETTINGS[1::2], ids=lambda setting: setting.name)
def test_intervals_cover_and_shuffles_find_nothing(setting):
    table, mixtures = study.population(500, 24, seed=5)
    matrix = sm.add_constant(table[["treatment", "confounder"]].to_numpy())
    truth, runs = np.linalg.lstsq(matrix, mixtures)[0][1], 150
    covered, _, alarms = study.coverage(table, known(mixtures), truth, setting, runs, seed=5)
    error = np.sqrt(0.05 * 0.95 / runs)
    assert covered == pytest.approx(0.95, abs=3 * error / 2)  # five themes are worth four
    assert alarms < 0.05 + 2 * error


@pytest.mark.parametrize(
    "groups",
    [
        TABLE[["party", "treatment"]],
        TABLE[["party", "treatment"]].to_numpy(),
        [TABLE["party"], TABLE["treatment"]],
        np.float32(TABLE["age"] % 7 / 6),
        TABLE["weight"].round(2),
    ],
)
def test_trends_points_here_for_several_groups_or_a_measurement(groups):
    with pytest.raises(UserError, match="`effects`"):
        trends(SHARES, groups=groups)


def test_trends_still_compares_ratings_and_numbered_groups():
    assert not trends(SHARES, groups=TABLE["age"] % 9 / 2).notes
    assert not trends(SHARES, groups=TABLE[["party"]]).notes
    assert "`effects`" in trends(SHARES, groups=TABLE["who"]).notes[0]
