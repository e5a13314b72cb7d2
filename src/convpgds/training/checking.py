"""The check that a run makes of its model every so many steps."""

from dataclasses import replace

from convpgds.analysis.scorecard import Metrics, perplexity_scores, prefixed
from convpgds.analysis.theme_scores import theme_scores
from convpgds.evaluation.classification import classification_scores, log_losses, standard_error
from convpgds.fitted.predictor import Predictor
from convpgds.fitted.topics import shape_scores
from convpgds.labels.calibration import fit_temperature
from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, targets_of

QUICK_TOKENS = 25_000  # for a check's phrases, themes and perplexity


def validate(predictor: Predictor, corpus: Corpus) -> tuple[Predictor, Metrics]:
    """Scores of a described model on the validation part, which also calibrates any head."""
    metrics = shape_scores(predictor.model.globals.filters, predictor.usage)
    metrics |= perplexity_scores(predictor, corpus, "validation", QUICK_TOKENS)
    metrics |= theme_scores(predictor, corpus, "validation", QUICK_TOKENS)
    labelled = labelled_part(corpus, corpus.validation)
    if predictor.plan.has_head and len(labelled):
        logits, targets = predictor.logits(corpus, labelled), targets_of(corpus, labelled)
        predictor = replace(predictor, temperature=fit_temperature(logits, targets))
        scores = classification_scores(logits, targets)
        losses = log_losses(logits / predictor.temperature, targets)
        scores |= {"loss": float(losses.mean()), "loss_error": standard_error(losses)}
        metrics |= prefixed("validation/", scores)
    return predictor, metrics
