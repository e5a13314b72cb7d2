"""Labels as people write them: missing ones, accents, times, and the modes of a sample."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from convpgds import HurdleTucker, UserError
from convpgds.tucker.reading import read_tensor
from convpgds.tucker.times import time_positions
from tests.tucker.test_reading import dense

MODES = ["taxon", "subject", "day"]


def study(modes=MODES, taxa=("a", "b", "c"), days=("1", "2")):
    cells = pd.MultiIndex.from_product([taxa, [*"pqrs"], days], names=modes).to_frame(index=False)
    return cells.assign(count=cells.index + 1, diet=np.where(cells[modes[1]] < "r", "x", "y"))


def saved(folder, table, wide):
    """`read_tensor`'s arguments for the table in files."""
    if not wide:
        table.to_csv(folder / "counts.csv", index=False)
        return {"data": folder / "counts.csv", "modes": MODES}
    table = table.assign(id="s" + table.groupby(["subject", "day"]).ngroup().astype(str))
    counts = table.pivot_table("count", "taxon", "id", "sum", fill_value=0, sort=False)
    counts.to_csv(folder / "counts.csv")
    sheet = table.drop_duplicates("id").drop(columns=["taxon", "count"])
    sheet.to_csv(folder / "sheet.csv", index=False)
    return {"data": folder / "counts.csv", "modes": MODES, "metadata": folder / "sheet.csv"}


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("mark", ["NA", "#N/A"])
@pytest.mark.parametrize("mode", MODES)
def test_a_missing_label_is_no_label(tmp_path, mode, mark, wide):
    clean = study()
    stray = clean[:1].assign(**{mode: mark}, count=500)
    stray = stray.assign(subject="only here") if mode == "day" else stray
    files = saved(tmp_path, pd.concat([clean[:1], stray, clean[1:]]), wide)
    tensor, expected = read_tensor(**files, group="diet"), read_tensor(clean, modes=MODES)
    assert tensor.labels == expected.labels
    np.testing.assert_array_equal(dense(tensor), dense(expected))
    assert tensor.group == ("diet", "subject", [*"xxyy"])
    assert "500 of the 800 counts are left out" in tensor.warnings[0]
    order = {"time_order": [1, 2, mark]}
    assert mark in read_tensor(**files, na_is_name=[mode], **order).labels[mode]


@pytest.mark.parametrize("wide", [False, True])
def test_a_missing_group_is_no_group(tmp_path, wide):
    table = study()
    table.loc[table["subject"] == "s", "diet"] = "NA"
    tensor = read_tensor(**saved(tmp_path, table, wide), group="diet")
    assert tensor.group[2] == ["x", "x", "y", "(unknown)"]
    assert "'data.na_is_name=[diet]'" in tensor.warnings[0]
    named = read_tensor(**saved(tmp_path, table, wide), group="diet", na_is_name="diet")
    assert (named.group[2], named.warnings) == (["x", "x", "y", "NA"], [])
    table.loc[0, "diet"] = "NA"  # its other rows give this subject's
    assert read_tensor(**saved(tmp_path, table, wide), group="diet").group[2][0] == "x"


@pytest.mark.parametrize("wide", [False, True])
def test_two_spellings_of_an_accent_are_one_label(tmp_path, wide):
    clean = study().replace({"p": "Jos\xe9", "x": "v\xe9g", "a": "\xe5"})
    mixed = clean.copy()
    mixed[1::2] = clean[1::2].replace({"Jos\xe9": "Jose\u0301", "v\xe9g": "ve\u0301g"})
    mixed.loc[1, "taxon"] = "a\u030a"
    expected = read_tensor(clean, modes=MODES, group="diet")
    for source in (saved(tmp_path, mixed, wide), {"data": mixed, "modes": MODES}):
        tensor = read_tensor(**source, group="diet")
        assert (tensor.labels, tensor.group) == (expected.labels, expected.group)
        np.testing.assert_array_equal(dense(tensor), dense(expected))
        assert tensor.indices_of(mixed[:2]).tolist() == [[0, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize(
    "ordered",
    [
        "-1|2|10.5",
        "w1|w2|w10",
        "V1|V2|V10",
        "2023-12-31|2024-02-01|2024-10-01",
        "2024-01-01T10:15|2024-01-01T10:45|2024-01-02T09:00",
        "3/10/2024|3/25/2024|11/2/2024",
        "25.03.2024|2.11.2024|1.1.2025",
        "2023-Q4|2024-Q1|2024-Q2",
        "Q4 2023|Q1 2024|Q2 2024",
        "Dec 2023|Jan 2024|Apr 2024",
        "2024.9|2024.10|2025.1",
        "0|6h|24h|120h",
        "0,5 h|2 h|10 h",
        "30 min|2 hours|1 day|1 wk|3 months",
        "8:30|9:00|10:00",
        "Day -7|Day \u22121|Day 0|Day +3|day 14",
        "Day \u20137|baseline|Day 3",
        "Day - 1|Day - 7|Day - 14",
        "Day.1|Day.7|Day.14",
        ".25h|.5h|2h",
        "D-7|D-1|D0|D7",
        "day-1|day-7|day-14",
        "Baseline|week 2|Week_4|week 12",
        "1st visit|2nd visit|10th visit",
        "only",
    ],
)
@settings(derandomize=True, deadline=None, max_examples=3)
@given(random=st.randoms(use_true_random=True))
def test_times_are_ordered_however_they_came(ordered, random):
    labels = random.sample(ordered.split("|"), ordered.count("|") + 1)
    positions = time_positions("time", labels, None)
    assert "|".join(np.array(labels)[positions.argsort()]) == ordered
    assert len(set(positions)) == len(labels)


@pytest.mark.parametrize(
    ("labels", "setting"),
    [
        ("pre|post", "time_order"),
        ("Nov|Dec|Jan", "time_order"),
        ("baseline|week 0|week 2", "time_order"),
        ("week 1|week 2|follow-up", "time_order"),
        ("1|2|3|end", "time_order"),
        ("7 days before|3 days before", "time_order"),
        ("11 am|1 pm", "time_order"),
        ("5m|2h", "time_order"),
        ("pre 1|post 1", "time_order"),
        ("Day - 7|Day 0|Day 3", "time_order"),
        ("Day..7|Day.0|Day.3", "time_order"),
        ("D-7|D-1|baseline", "time_order"),
        ("2024-01-05|2024-02-05|2024-03-05|visit 4", "time_order"),
        ("3/10/2024|4/9/2024", "date_order"),
    ],
)
def test_an_order_that_the_labels_leave_open_is_asked_for(labels, setting):
    table = study(days=labels.split("|"))
    with pytest.raises(UserError, match=f"data.{setting}="):
        read_tensor(table, modes=MODES)
    backwards = labels.split("|")[::-1]
    answer = {setting: backwards if setting == "time_order" else "dmy"}
    assert read_tensor(table, modes=MODES, **answer).ordered_times().index.tolist() == backwards


def test_periods_trajectories_and_new_subjects_follow_ordered_categories():
    order = ["before", "during", "after"]
    table = study(days=sorted(order))
    table = pd.concat([table, table.assign(subject=table["subject"] + "2")])
    model = HurdleTucker(2, likelihood="poisson", warmup=4, sweeps=1, chains=1)
    with pytest.raises(UserError, match="time_order"):
        model.fit(table.astype({"day": "category"}), modes=MODES)
    model.fit(table.astype({"day": pd.CategoricalDtype(order, True)}), modes=MODES, group="diet")
    assert model.compare_groups().trajectories["time"][:3].tolist() == order
    assert set(model.project(table.query("subject == 'p'"))["subject"]) == {"p"}


@pytest.mark.parametrize(
    ("modes", "options", "lost"),
    [
        (MODES, {}, None),
        (["bug", "Mouse ID", "day"], {}, None),
        (["bug", "who", "day"], {"group": "diet"}, None),
        (["bug", "who", "day"], {}, "blank"),
        (["bug", "who", "day"], {"absent_samples": "missing"}, "absent"),
    ],
)
def test_the_modes_of_a_sample_are_worked_out(modes, options, lost):
    table = study(modes)  # it has fewer taxa than subjects
    if lost:
        table["count"] = table["count"].mask((table["who"] == "q") & (table["day"] == "2"))
    table = table.dropna() if lost == "absent" else table
    tensor = read_tensor(table, modes=modes, depth="total", **options)
    assert (tensor.sample, tensor.counted_mode()) == (tuple(modes[1:]), modes[0])


def test_a_sample_that_the_data_leaves_open_is_asked_for():
    modes = ["bug", "who", "day"]
    with pytest.raises(UserError, match=r"sample=\[who,day\]' or 'data.sample=\[bug,day\]"):
        read_tensor(study(modes), modes=modes, depth="total")
