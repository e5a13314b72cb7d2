"""Names, words, phrases and doubts, from texts whose themes are given."""

from collections import Counter

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from convpgds.features.sample import Sample
from convpgds.text import DataSettings, prepare_documents
from convpgds.text.objects import as_documents
from convpgds.themes.background import find_background
from convpgds.themes.description import Level
from convpgds.themes.doubts import SCATTERED
from convpgds.themes.records import Theme
from convpgds.themes.runs import LONGEST, Runs
from tests.features.encoders import Lexicon

OPENINGS = "", "Hi, ", "I think ", "Sorry but ", "Today ", "Well, "
CLOSINGS = "", " today", " again", " as of now", " and I am still waiting", " on the train"


def tickets(*wordings):
    return [f"{a}{text}{b}." for text in wordings for a in OPENINGS for b in CLOSINGS]


def sample_of(texts, **reading):
    data = DataSettings(
        name="file", test_share=0, validation_share=0, workers=1, min_count=1, **reading
    )
    corpus = prepare_documents(as_documents(texts), data, 0)
    rows, copies = corpus.distinct(corpus.train)
    return Sample(corpus, rows, copies=copies)


def describe(subjects, encoder=None, order=slice(None), names=(), **reading):
    """A record for each list of texts."""
    pairs = [(text, m) for m, texts in enumerate(subjects) for text in texts][order]
    sample = sample_of([text for text, _ in pairs], **reading)
    if encoder:
        sample.meaning = normalize(encoder.encode([pairs[row][0] for row in sample.rows]))
    members = np.eye(len(subjects), dtype=np.float32)[[pairs[row][1] for row in sample.rows]]
    counts = sample.pieces.counts.T @ (members * sample.voices[:, None]) + 1e-6
    common = find_background(sample.pieces.counts, members)
    tokens = members * sample.corpus.token_counts[sample.rows, None]
    level = Level(Runs(sample, common), tokens, counts * ~common[:, None], counts.sum(1) * common)
    given = dict(enumerate(names))
    outlines = [
        Theme(m, given.get(m, ""), len(texts) / len(pairs), [], [], [], [], named=m in given)
        for m, texts in enumerate(subjects)
    ]

    def encode(texts):
        return normalize(encoder.encode(texts))

    return level.describe(outlines, "theme", encoder and encode)


def names_of(*arguments, **options):
    return [theme.name for theme in describe(*arguments, **options)]


BANK = [
    tickets("I lost my phone", "I have lost my phone", "my phone was stolen"),
    tickets("I lost my card", "I have lost my card", "my card is missing"),
    tickets("how do I top up", "can I top up", "I could not top up"),
    tickets("the transfer is still pending", "my transfer is still pending"),
    tickets("does Google Pay work", "I cannot use Google Pay", "Google Pay is down"),
]


def test_a_name_is_a_phrase_as_written_that_sets_a_theme_apart():
    themes = describe(BANK)
    expected = [
        "lost my phone",
        "lost my card",
        "top up",
        "transfer is still pending",
        "Google Pay",
    ]
    assert [theme.name for theme in themes] == expected
    leading = {word["word"] for theme in themes for word in theme.words[:2]}
    assert not leading & {"my", "still", "is", "up", "i"}


def test_the_order_of_the_rows_changes_nothing():
    for one, other in zip(describe(BANK), describe(BANK, order=slice(None, None, -1)), strict=True):
        assert (one.name, one.words, one.phrases) == (other.name, other.words, other.phrases)
        last = sum(map(len, BANK)) - 1
        assert one.documents == [str(last - int(name)) for name in other.documents]


def test_a_users_name_stays_and_no_other_theme_takes_it():
    names = names_of(BANK, names=["The lost cards"])
    assert names[0] == "The lost cards"
    assert names[1] != "lost my card"
    assert "card" in names[1]


ANSWERS = [
    ["economy"] * 60 + ["the economy"] * 30 + ["the bad economy"] * 4 + ["recession"] * 20,
    ["health care"] * 30 + ["the lack of health care"] * 8 + ["healthcare"] * 10,
    ["war"] * 40 + ["the war"] * 30 + ["we are in a war and it will not end"] + ["troops"] * 20,
]


def test_short_answers_are_named_as_people_wrote_them_and_need_not_share_words():
    themes = describe(ANSWERS)
    assert [theme.name for theme in themes] == ["economy", "health care", "war"]
    assert [theme.flags for theme in themes] == [[], [], []]
    assert themes[1].phrases[0] == {"text": "health care", "count": 38}


def test_words_that_could_meet_and_do_not_are_doubted():
    rng, words = np.random.default_rng(0), [f"w{a}{b}" for a in "abcde" for b in "klmnopqrst"]
    texts = [" ".join(rng.choice(words, 12)) for _ in range(200)]
    sample = sample_of(texts)
    members = np.eye(2)[np.arange(200) % 2]
    rates = np.eye(2)[np.arange(len(words) + 1) % 2] + 1e-6
    level = Level(Runs(sample, np.arange(len(rates)) == 0), 12 * members, rates, rates[:, 0] * 0)
    outlines = [Theme(m, "", 0.5, [], [], [], []) for m in range(2)]
    assert [t.flags for t in level.describe(outlines, "theme", None)] == [[SCATTERED]] * 2


def test_a_theme_is_not_doubted_for_holding_most_of_the_text():
    rng, words = np.random.default_rng(0), [f"{a}{b}" for a in "wx" for b in "abcdefghijklmnopqrst"]
    large, small = (
        [" ".join(rng.choice(own, 8)) for _ in range(n)]
        for own, n in ((words[:20], 225), (words[20:], 75))
    )
    assert [theme.flags for theme in describe([large, small])] == [[], []]


def sentences(frames, words, n):
    rng = np.random.default_rng(0)
    return [rng.choice(frames).format(*rng.choice(words.split(), 2, False)) for _ in range(n)]


ENGLISH = "The {} is not with the {} at all.", "We have a {} and it was for my {}."
SPANISH = "El {} no es para la {} que yo tengo.", "Tengo un {} y la {} de ellos."
POLISH = "Się {} nie jest przez {} oraz tylko jeszcze.", "Jest {} się nie {} przez tylko oraz."


def test_a_mixed_theme_speaks_its_commonest_language_and_no_grammar():
    delivery = "parcel courier depot van", "paquete mensajero envío almacén"
    billing = "invoice refund fee receipt", "factura reembolso pago recibo"
    themes = describe(
        [
            sentences(ENGLISH, delivery[0], 10) + sentences(SPANISH, delivery[1], 60),
            sentences(ENGLISH, billing[0], 60) + sentences(SPANISH, billing[1], 10),
            sentences(ENGLISH, "seam sleeve zip stain", 40),
        ]
    )
    for theme, words in zip(themes, (delivery[1], billing[0]), strict=False):
        assert {word["word"] for word in theme.words[:4]} == set(words.split())
        assert theme.name.split()[0] in words.split()


def test_a_language_with_no_list_loses_its_grammar_too():
    subjects = "paczka kurier magazyn", "faktura zwrot opłata", "szew rękaw plama"
    for name, words in zip(
        names_of([sentences(POLISH, s, 40) for s in subjects]), subjects, strict=True
    ):
        assert {name.split()[0], name.split()[-1]} <= set(words.split())


def test_a_script_that_is_split_into_characters_is_named_by_whole_words():
    texts = [[f"{a}{word}{b}" for a in "ຂຄງຈຊ" for b in "ປຜຝພຟ"] for word in ("ທະນາ", "ໂຮມ")]
    assert names_of(texts, rules=2) == ["ທະນາ", "ໂຮມ"]
    assert names_of([["猫"] * 20, ["狗"] * 20]) == ["猫", "狗"]  # here one is a word


def test_meaning_chooses_among_the_names_that_words_allow():
    subjects = [["game"] * 30 + ["hockey"] * 20 + ["puck"] * 10 + ["rink"] * 10, ["tax"] * 40]
    assert names_of(subjects) == ["game", "tax"]
    encoder = Lexicon({"ice": "hockey puck rink", "money": "tax"})
    assert names_of(subjects, encoder) == ["hockey", "tax"]


def test_a_theme_of_two_subjects_gets_both_names_and_one_of_two_wordings_does_not():
    subjects = [["dirt"] * 30 + ["crowding"] * 20, ["price"] * 30 + ["cost"] * 20]
    encoder = Lexicon({"mess": "dirt", "room": "crowding", "money": "price cost"})
    encoder.noise.size = 200
    assert names_of(subjects, encoder) == ["dirt & crowding", "price"]


@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.sampled_from(["aa", "bb", "cc."]), min_size=6, max_size=9),
        min_size=1,
        max_size=4,
    )
)
def test_the_runs_are_those_that_a_plain_count_finds(documents):
    sample = sample_of([" ".join(words) for words in documents])
    corpus = sample.corpus
    runs = Runs(sample, np.arange(len(corpus.codebook.words)) == 0)
    plain = Counter(
        tuple(sentence[start : start + n])
        for row in sample.rows
        for sentence in corpus.codebook.tokenizer.split(corpus.texts[row])
        for n in range(1, LONGEST + 1)
        for start in range(len(sentence) - n + 1)
    )
    found = pd.Series(runs.run).value_counts()
    for run, times in found.items():
        words = tuple(corpus.codebook.words[w] for w in runs.words[run, : runs.lengths[run]])
        assert plain[words] == times
        assert times > 1 or len(words) == 1
    assert len(found) or max(plain.values()) >= 5  # only a bound word is no run


def test_a_theme_that_leads_in_no_sentence_is_named_by_its_first_word(monkeypatch):
    nowhere = property(lambda level: np.full(len(level.runs.document_of_sentence), -1))
    monkeypatch.setattr(Level, "theme_of_sentence", nowhere)
    themes = describe([tickets("my parcel is late"), tickets("the refund never came")])
    assert [theme.name for theme in themes] == [theme.words[0]["word"] for theme in themes]
