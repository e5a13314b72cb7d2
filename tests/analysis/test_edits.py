"""The edits file as people type it, and what edits do to the themes' records."""

import json

import pytest

from convpgds.errors import UserError
from convpgds.io.yaml_files import MAX_BYTES, read_yaml
from convpgds.themes.editing import apply_edits
from convpgds.themes.edits import Edits, parse_edits
from convpgds.themes.records import Theme

THEMES = [
    Theme(
        m,
        name,
        share,
        [{"word": name, "weight": 0.6}, {"word": "tax", "weight": 0.4}],
        [{"text": "the tax", "count": m + 1}],
        [f"{name}1", f"{name}2"],
        [2 * m, 2 * m + 1],
        ["Weak."],
    )
    for m, (name, share) in enumerate([("war", 0.4), ("oil", 0.3), ("gas", 0.2), ("art", 0.1)])
]
CLEAN = "names:\n  0: Guerre à tous\nmerge:\n  - [1, 2]\nhide: [3]\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "edits.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return parse_edits(read_yaml(path), THEMES)

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        json.dumps({"names": {0: "Guerre à tous"}, "merge": [[1, 2]], "hide": [3]}),
        "---\nRename:  # me\n- theme_0: “Guerre à tous”\nMerge: [1, 2]\nhide: 3 #junk\nshow:\n---",
        "name: {War: 'Guerre à tous'}\nmerge: 1, 2\nhide:\n- art",
        "names:\n  '0': Guerre à tous\nmerge:\n  1: [2]\nhide: [theme 3]",
        "names:\n  0: Guerre à tous\nmerge:\n  - 1 + 2\nhide: [3, 3]",
    ],
)
def test_each_way_of_typing_gives_the_same_edits(read, content):
    assert read(content) == Edits({0: "Guerre à tous"}, [[1, 2]], [3], [])


@pytest.mark.parametrize(
    "name", ["no", "null", "1.10", "010", "2024-01-01", "C# code", "${x}", "🛢"]
)
def test_a_name_stays_as_written(read, name):
    assert read(f"names:\n  0: {name}").names == {0: name}
    assert read(json.dumps({"names": {0: name}})).names == {0: name}


BOMB = "a: &a [x, x]\n" + "".join(f"a{i}: &a{i} [*a, *a]\n" for i in range(40))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("# nothing", "no edits"),
        ("names:\n0: War", "Indent it"),
        ("names:\n\t0: War", "line 2: .*tabs"),
        ("names:\n  0:War", "with the space"),
        ("names:\n  0: War: cold", "line 2: .*quote text"),
        ("names:\n  0: Route #1", "line 2: # starts a comment"),
        ("names:\n  0: [War]", "must be text"),
        ("names: {0: War, peace}", "'peace', which is no theme"),
        ("names:\n  0: War\n  0: Peace", "line 3: '0' is given twice"),
        ("names: {0: War, war: Peace}", "named twice"),
        ("names: {0: à}".encode("cp1252"), "UTF-8"),
        ("delete: [1]", "'delete' is no edit"),
        ("hide: [9]", "The ids are 0, 1, 2, 3"),
        ("hide: [1]\nshow: [1]", "both hide and show"),
        ("hide: [1]\n---\nhide: [2]", "several documents"),
        ("merge: [[1, 2], [3]]", "two themes or more"),
        ("merge: [[1, 2], [2, 3]]", "two merges"),
        ("merge: [1, 2]\nhide: 2", "hide or show 1"),
        ("merge: [1, 2]\nnames: {1: A, 2: B}", "different names"),
        ("hide: !!python/object/apply:os.getcwd []", "tags are not read"),
        pytest.param(BOMB, "aliases", id="aliases"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
        pytest.param(CLEAN + " " * MAX_BYTES, "over the limit", id="large"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def edited(themes, **edits):
    return apply_edits(themes, parse_edits(edits, themes))


def test_a_merged_theme_pools_its_parts_and_hidden_shares_are_spread():
    war, fuel, art = edited(THEMES, merge=[[1, 2]], names={2: "Fuel"}, hide=[3])
    assert (fuel.id, fuel.name, fuel.named, fuel.topics) == (1, "Fuel", True, [2, 3, 4, 5])
    assert [word["word"] for word in fuel.words] == ["tax", "oil"]
    assert fuel.phrases == [{"text": "the tax", "count": 5}]
    assert fuel.documents == ["oil1", "gas1"]
    assert (war.share, fuel.share, art.hidden) == (pytest.approx(4 / 9), pytest.approx(5 / 9), True)


def test_showing_undoes_hiding_and_one_theme_must_stay():
    again = edited(edited(THEMES, hide=[0, 2]), show=[0, 2])
    assert [theme.share for theme in again] == pytest.approx([theme.share for theme in THEMES])
    with pytest.raises(UserError, match="every theme"):
        edited(THEMES, hide=range(4))
