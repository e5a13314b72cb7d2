import sys

import icu4py
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from convpgds.text import DataSettings, prepare
from convpgds.text.segmenter import _HINT, _RUN, SEGMENTED
from convpgds.text.tokenizer import Tokenizer
from tests.text.reading import CASES, corpus_at, warnings_of

WORDS = {
    "ອາຫານແຊບຫຼາຍນ້ຳ໑໒": "ອາຫານ ແຊບ ຫຼາຍ ນ້ຳ ໑໒",
    "ភាសាខ្មែរពិរោះណាស់": "ភាសាខ្មែរ ពិរោះ ណាស់",
    "မြန်မာစကားပြော": "မြန်မာ စကားပြော",
    "เผ็ดมากต้มยำไม่อร่อย ๑๒๓บาท": "เผ็ด มาก ต้มยำ ไม่ อร่อย ๑๒๓ บาท",
    "银行的利率和iPhone15的价格👎": "银行 的 利率 和 iphone15 的 价格 👎",
    "ｺﾝﾋﾟｭｰﾀｰのバッテリーがすぐ切れる": "コンピューター の バッテリー が すぐ 切れる",
}


@pytest.mark.parametrize("text", WORDS)
def test_scripts_without_spaces_give_words(text):
    assert Tokenizer().split(text) == [WORDS[text].split()]


def test_the_dictionaries_are_those_that_stored_checkpoints_were_trained_with():
    assert icu4py.icu_version_info[0] == 78  # others need a new version of the rules


def test_offsets_hold_after_a_rare_character():
    text = "𠮷田さんの電池"
    (tokens,) = Tokenizer().spans(text)
    assert [text[token.start : token.end] for token in tokens] == [t.word for t in tokens]
    assert tokens[-1] == ("電池", 5, 7)


@pytest.mark.parametrize("rules", [1, 2])
def test_earlier_rules_keep_their_characters(rules):
    assert Tokenizer(rules=rules).split("电池很好。ต้มยำ") == [
        ["电", "池", "很", "好"],
        ["ต้", "ม", "ย\u0e4d\u0e32"],
    ]


def test_a_codebook_of_characters_finds_its_own_corpus_beside_one_of_words():
    words, characters = corpus_at("thai.csv"), corpus_at("thai.csv", rules=2)
    assert {"ก๋วยเตี๋ยว", "โรงแรม", "ต้มยำ"} <= set(words.codebook.words)
    assert "characters" not in warnings_of(words)
    again = prepare(DataSettings(path=CASES / "thai.csv"), 0, characters.codebook)
    assert again.fingerprint == characters.fingerprint != words.fingerprint


@given(st.text(max_size=40) | st.text("aé हिंदी한국👍.'", max_size=20))
def test_other_scripts_are_split_as_before(text):
    text = regex.sub(SEGMENTED, "", text)
    assert Tokenizer().spans(text) == Tokenizer(rules=2).spans(text)


def test_the_hint_misses_no_character():
    every = " ".join(map(chr, range(min(sys.maxunicode, 0x40000))))
    assert all(_HINT.match(run[0]) for run in regex.finditer(_RUN, every, regex.V1))


def test_only_earlier_rules_warn_of_characters():
    assert "single characters" in warnings_of(corpus_at("thai.csv", rules=2))
