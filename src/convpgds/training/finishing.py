"""What a trained model gains from its training text: phrases, described themes, and classifiers."""

from dataclasses import replace

import numpy as np

from convpgds.analysis.frames import class_marks
from convpgds.features.sample import Sample
from convpgds.fitted.phrases import measure_usage
from convpgds.fitted.predictor import Predictor
from convpgds.inference.held import HeldSampler
from convpgds.io import progress
from convpgds.labels.baseline import fit_baseline
from convpgds.labels.blending import MAX_DOCUMENTS, blend
from convpgds.labels.calibration import fit_temperature
from convpgds.labels.classifiers import HeadClassifier
from convpgds.labels.probe import labelled_probe
from convpgds.labels.scope import Scope
from convpgds.labels.supervision import Supervision
from convpgds.labels.tied import teach_classes
from convpgds.text import Corpus
from convpgds.text.batches import (
    labelled_part,
    sample_by_tokens,
    sample_documents,
    targets_of,
    taught_rows,
)
from convpgds.themes.description import blank_themes, describe_themes
from convpgds.themes.sizes import with_sizes

PHRASE_TOKENS = 500_000
_PHRASE_SWEEPS = 8


def finish(predictor: Predictor, supervision: Supervision) -> Predictor:
    """The model as a run leaves it. It must not move again."""
    corpus, plan = supervision.sample.corpus, predictor.plan
    with progress.stage("Describing what was learned"):
        predictor = described(predictor.remembering(corpus), supervision.sample)
    predictor = _with_text_classifiers(predictor, supervision.sample)
    if plan.has_head and plan.vector_size:
        predictor = replace(predictor, scope=_scope_of_labels(supervision.sample))
    if not plan.tie_themes:
        return with_labelled_probe(predictor, corpus)
    with progress.stage("Teaching the classifier"):
        classifier, scope, scores = teach_classes(supervision)
    return replace(predictor, text_classifier=classifier, scope=scope, cross_validation=scores)


def _with_text_classifiers(predictor: Predictor, sample: Sample) -> Predictor:
    """The baseline, and the classifier beside a head. What an earlier finish left is replaced."""
    corpus, plan = sample.corpus, predictor.plan
    head = predictor.model.head if plan.text_classifier else None
    predictor = replace(predictor, text_classifier=None, baseline=None)
    has_labels = plan.classifier and corpus.labelled[corpus.train].any()
    if not has_labels or not (head or plan.evaluation.baseline):
        return predictor
    taught = taught_rows(corpus, ("train", *plan.also_learned)) if plan.also_learned else None
    baseline = fit_baseline(
        corpus, plan.loss.class_weights, plan.trainer.enable_progress_bar, taught
    )
    predictor = replace(predictor, baseline=baseline if plan.evaluation.baseline else None)
    if head is None:
        return predictor
    with progress.stage("Fitting the text classifier"):
        rows = labelled_part(corpus, corpus.validation)
        logits = predictor.reader.gather(corpus, rows, HeadClassifier(head, 1.0).logits)
        temperature = fit_temperature(logits, targets_of(corpus, rows))
        weight, beside, _ = blend(sample, logits / temperature, baseline, plan.loss)
    return replace(predictor, temperature=temperature / weight, text_classifier=beside)


def _scope_of_labels(sample: Sample) -> Scope:
    corpus = sample.corpus
    rows = sample_documents(labelled_part(corpus, corpus.train), MAX_DOCUMENTS)
    marks = class_marks(corpus, rows).astype(np.float32)
    return Scope.around(sample.source.of_documents(corpus, rows), marks)


def described(predictor: Predictor, sample: Sample, quick: int | None = None) -> Predictor:
    """With the filters' phrases and any themes. Their sizes are those of the whole corpus.

    A `quick` description reads only that many tokens, for the sizes too, and no vectors for names.
    """
    model, corpus, plan = predictor.model.globals, sample.corpus, predictor.plan
    sampler = HeldSampler(predictor.kernels, model, _PHRASE_SWEEPS, kept=0)
    rows = sample_by_tokens(corpus, corpus.train, quick or PHRASE_TOKENS)
    predictor = replace(predictor, usage=measure_usage(sampler, corpus, rows))
    if not model.settings.themes:
        return predictor
    if quick:
        n = np.searchsorted(corpus.token_counts[sample.rows].cumsum(), quick) + 1
        sample = Sample(corpus, sample.rows[:n], copies=sample.copies[:n])
    reading = predictor if predictor.memory else predictor.remembering(corpus)
    themes = predictor.all_themes or blank_themes(model, plan.theme_names)
    counted = sample.rows if quick else np.arange(len(corpus))
    themes = with_sizes(themes, model, reading.themes_in_blocks(corpus, counted))
    tokens = reading.document_themes(corpus, sample.rows)
    return replace(predictor, all_themes=describe_themes(themes, model, sample, tokens, plan.noise))


def with_labelled_probe(predictor: Predictor, corpus: Corpus) -> Predictor:
    plan = predictor.plan
    options = plan.loss.class_weights == "balanced", plan.trainer.enable_progress_bar
    return replace(predictor, probe=labelled_probe(predictor.reader, corpus, *options))
