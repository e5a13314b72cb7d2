"""A model with two levels, whose themes and subthemes are known."""

from dataclasses import replace

import numpy as np
import torch

from convpgds import ConvPGDS
from convpgds.features.sample import Sample
from convpgds.report.objects import corpus_of
from convpgds.themes.description import blank_themes
from convpgds.training.finishing import described

SUBJECTS = {
    ("food", "baking"): "flour oven yeast dough crust loaf",
    ("food", "frying"): "onions garlic pan butter sizzle pepper",
    ("sea", "sailing"): "sails anchor mast rudder keel deck",
    ("sea", "fishing"): "nets trawler herring bait catch cod",
    ("money", "lending"): "loans interest debt credit lender mortgage",
}
SIZES = 40, 30, 30, 20, 20


def collection(subjects=SUBJECTS, sizes=SIZES, seed=0):
    """Texts, each with words of one subject between some grammar."""
    rng, texts = np.random.default_rng(seed), []
    for words, n in zip(subjects.values(), sizes, strict=True):
        for _ in range(n):
            pairs = rng.choice(["the", "a", "and", "with"], 6), rng.choice(words.split(), 6)
            texts.append(" ".join(np.stack(pairs, 1).ravel()) + ".")
    return texts


TEXTS = [*collection(), *["Flour and yeast."] * 5, "", "the and with"]


def subject_of(record, subjects=SUBJECTS):
    return next(key for key, words in subjects.items() if record.words[0]["word"] in words.split())


def two_levels():
    """Themes 0, 1 and 2 are food, sea and money. Also the id of each subtheme, by its subject."""
    overrides = ["model.subthemes=5", "model.filters=14", "model.background=4", "data.workers=1"]
    model = ConvPGDS(n_themes=3, overrides=overrides).fit(TEXTS)
    predictor = model.predictor_
    subjects = [subject_of(each) for each in predictor.at_level("subthemes").themes]
    assert set(subjects) == set(SUBJECTS)
    parents = [["food", "sea", "money"].index(theme) for theme, _ in subjects]
    predictor.model.globals.theme_of_subtheme.copy_(torch.tensor(parents))
    corpus = corpus_of(predictor, TEXTS, None, {})
    corpus.train = np.flatnonzero(corpus.token_counts)
    outlined = replace(predictor, all_themes=blank_themes(predictor.model.globals))
    model.predictor_ = described(outlined, Sample.of_training(corpus))
    return model, {name: number for number, (_, name) in enumerate(subjects)}
