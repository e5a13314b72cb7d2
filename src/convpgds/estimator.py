"""`ConvPGDS`: the text model as a scikit-learn estimator. The commands run the same code."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from convpgds.analysis import frames
from convpgds.analysis.coding import THRESHOLD, code, predictions
from convpgds.analysis.explanation import Explanation, explain
from convpgds.config.overrides import load_settings, overridden_keys, quoted
from convpgds.config.request import Request
from convpgds.errors import UserError, check_choice
from convpgds.estimator_analyses import Analyses, Texts
from convpgds.features.vectoriser import Choice
from convpgds.fitted.checkpoint import read_checkpoint, save_checkpoint, to_predictor
from convpgds.fitted.migrations import migrate
from convpgds.fitted.predictor import Predictor
from convpgds.io.runs import claim_path
from convpgds.kernels.devices import choose_device
from convpgds.labels.seeds import parse_seeds
from convpgds.text import prepare_documents
from convpgds.text.document import Labels
from convpgds.text.objects import as_documents, name_labels
from convpgds.themes.doubts import NOISE
from convpgds.themes.records import parents_of

Result = TypeVar("Result")

_MODELS = ("cpfa", "conv_pgds", "bi_conv_pgds")  # by their number of chains
_KEYS = {
    "model": "model",
    "inference": "inference",
    "loss": "loss",
    "filters": "model.filters",
    "n_themes": "model.themes",
    "width": "model.width",
    "max_steps": "trainer.max_steps",
    "seed": "seed",
}


def _also_x_and_y(method: Callable[..., Result]) -> Callable[..., Result]:
    """Accept scikit-learn's names for the texts and the labels."""

    @wraps(method)
    def renamed(*arguments: Any, **named: Any) -> Result:
        ours = {"X": "texts", "y": "labels"}
        return method(*arguments, **{ours.get(name, name): each for name, each in named.items()})

    return renamed


class ConvPGDS(Analyses, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Themes, phrase topics, their dynamics and an explainable classifier, from raw strings.

    An argument left at None takes the default of `convpgds train --help`. `overrides` holds any
    others, as the command takes them: `["data.stop_words=english"]`. With `"out=DIR"` among them,
    the run's checkpoints and TensorBoard events are kept. `n_themes` may be "auto". `seeds` maps
    a theme's name to words, a sentence or None, or names such a YAML file; it can stand for labels.
    `sentence_encoder` reads the texts' meaning: "auto", a Hugging Face model, a folder, any
    object with `encode(texts)`, or None for words alone.

    >>> texts = ["Loved it. Great fun.", "Dull plot. Awful acting.", "Great acting."] * 10
    >>> model = ConvPGDS(filters=4, max_steps=20).fit(texts, [1, 0, None] * 10)
    >>> model.classes_.tolist(), model.transform(["Great plot."]).shape
    ([0, 1], (1, 4))
    """

    def __init__(
        self,
        filters: int | None = None,
        *,
        n_themes: int | str | None = None,
        seeds: Mapping[Any, Iterable[str]] | Path | str | None = None,
        sentence_encoder: Choice | None = "auto",
        width: int | None = None,
        model: str | None = None,
        inference: str | None = None,
        loss: str | None = None,
        max_steps: int | None = None,
        seed: int = 0,
        overrides: Sequence[str] = (),
        verbose: bool = False,
    ) -> None:
        self.filters, self.n_themes, self.seeds, self.width = filters, n_themes, seeds, width
        self.model, self.inference, self.loss = model, inference, loss
        self.sentence_encoder, self.max_steps, self.seed = sentence_encoder, max_steps, seed
        self.overrides, self.verbose = overrides, verbose

    @_also_x_and_y
    def fit(self, texts: Texts, labels: Iterable[Any] | None = None) -> Self:
        """A label of None or NaN means unlabelled, and lists give several labels a document."""
        from convpgds.training.run import train  # Lightning is slow to import

        named = name_labels(() if labels is None else labels)
        documents = as_documents(texts, None if labels is None else named.rows)
        with TemporaryDirectory(prefix="convpgds-") as folder:
            request = self._request(folder, named.several, labels is not None)
            corpus = prepare_documents(documents, request.data, request.seed)
            as_file = self.seeds is None or "model.seeds" in request.given
            seeds = None if as_file else parse_seeds(self.seeds)
            encoder = None if "sentence_encoder" in request.given else self.sentence_encoder
            say = print if self.verbose else None
            result = train(request, corpus, say, seeds=seeds, encoder=encoder)
        assert result is not None
        if result[0].plan.noise:
            warnings.warn(NOISE, stacklevel=3)
        keys = self.seeds if isinstance(self.seeds, Mapping) else ()
        values = {str(key): key for key in keys} | named.values
        self._adopt(result[0], [values.get(name, name) for name in result[0].codebook.classes])
        return self

    @_also_x_and_y
    def partial_fit(self, texts: Texts, labels: Iterable[Any] | None = None, **most: int) -> Self:
        """Go on with new texts, as `convpgds update`; or `fit`, the first time.

        `new_themes` and `new_words` set how many may be added, and `changes_` says what moved.
        """
        if not hasattr(self, "predictor_"):
            return self.fit(texts, labels)
        self._update(texts, labels, self.verbose, **most)
        return self

    def transform(self, texts: Texts) -> Any:
        """[n, filters] topic proportions. Rows sum to 1.

        A text with no known word has a row of zeros, as from scikit-learn's own vectorisers, since
        the next step of a pipeline may refuse NaN.
        """
        chunks = self._chunks(texts)
        rows = np.nan_to_num(np.vstack([self.predictor_.proportions(c, c.test) for c in chunks]))
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        if (
            isinstance(texts, pd.Series)
            and (chosen or get_config()["transform_output"]) == "pandas"
        ):
            return pd.DataFrame(rows, texts.index)  # scikit-learn 1.6 would drop a Series' index
        return rows

    def transform_themes(self, texts: Texts, level: str = "themes") -> pd.DataFrame:
        """A column of shares for each `theme_<id>`, or each `subtheme_<id>`. A Series' index stays.

        A row sums to 1, or is NaN if its text has no word of any theme.
        """
        chunks, predictor = self._chunks(texts), self._at(level)
        shares = np.concatenate([predictor.theme_shares(chunk, chunk.test) for chunk in chunks])
        index = texts.index if isinstance(texts, pd.Series) else None
        return pd.DataFrame(shares, index, frames.theme_columns(self.predictor_, level))

    def fit_transform(self, texts: Texts, y: Any = None, labels: Any = None) -> Any:
        texts = list(texts) if isinstance(texts, Iterator) else texts  # it is read twice
        return self.fit(texts, labels if y is None else y).transform(texts)

    @_also_x_and_y
    def predict_proba(self, texts: Texts) -> np.ndarray:
        """[n, classes] calibrated probabilities, in the order of `classes_`.

        A text with no known word and no vector has a row of NaN.
        """
        parts = [self.predictor_.probabilities(chunk, chunk.test) for chunk in self._chunks(texts)]
        return np.concatenate(parts)[:, self._order]

    @_also_x_and_y
    def predict(self, texts: Texts) -> Any:
        """An array of labels; or, with several labels a document, a list of lists.

        A text with no known word and no vector gets None, which makes an array one of objects. So
        does one that is unlike every class, where the classes came from seeds or names alone.
        """
        chunks = self._chunks(texts)
        labels = [own for c in chunks for own in self._as_values(code(self.predictor_, c).labels)]
        if self.predictor_.codebook.multilabel:
            return labels
        array = np.empty(len(labels), object if None in labels else self.classes_.dtype)
        array[:] = labels
        return array

    def classify(
        self, texts: Texts, labels: Iterable[Any] | None = None, threshold: float = THRESHOLD
    ) -> pd.DataFrame:
        """label, p_<class>.., status and confidence, as `convpgds predict`. A Series' index stays.

        The status is `unsure` below `threshold`, and `other` for a text unlike every class. A text
        that has one of `labels`, as `fit` takes them, keeps it.
        """
        check_is_fitted(self)
        if not 0 <= threshold <= 1:
            raise UserError(f"threshold is {threshold}, and must be from 0 to 1.")
        documents = as_documents(texts, None if labels is None else name_labels(labels).rows)
        tables = []
        for chunk in frames.in_chunks(documents, self.predictor_.codebook, with_labels=True):
            coded = code(self.predictor_, chunk, keep_labels=True)
            table = predictions(self.predictor_, chunk, coded, threshold).drop(columns="id")
            tables.append(
                table.assign(label=pd.Series(self._as_values(coded.labels), dtype=object))
            )
        table = pd.concat(tables, ignore_index=True)
        return table.set_axis(texts.index) if isinstance(texts, pd.Series) else table

    @_also_x_and_y
    def score(self, texts: Texts, labels: Iterable[Any], sample_weight: Any = None) -> float:
        """Accuracy on the texts that have a label and get a class.

        With several labels, all must be right.
        """
        chunks, predictor = self._chunks(texts), self.predictor_
        guesses = [
            own for c in chunks for own in predictor.labels(predictor.probabilities(c, c.test))
        ]
        predicted = name_labels(self._as_values(guesses), marks=False).rows
        pairs = list(zip(name_labels(labels).rows, predicted, strict=True))
        if n := sum(given is not None and guess is None for given, guess in pairs):
            note = f"The score leaves out labelled texts with no known word: {n:,}."
            warnings.warn(note, stacklevel=3)
        hits = np.array([np.nan if None in (a, b) else a == b for a, b in pairs], float)
        weights = np.ones(len(hits)) if sample_weight is None else np.asarray(sample_weight)
        known = ~np.isnan(hits)
        return float(np.average(hits[known], weights=weights[known])) if known.any() else np.nan

    def explain(self, texts: Texts, label: Any = None) -> list[Explanation]:
        """Why each text gets its likeliest class, or how it stands towards `label`.

        An explanation's id is the text's place from 0, or its index in a pandas Series. Its status
        is that of `classify`.
        """
        chunks, target = self._chunks(texts), None
        self.predictor_.require_classifier()
        if label is not None:
            check_choice("label", label, self._values)
            target = self._values.index(label)
        values = dict(zip(self.predictor_.codebook.classes, self._values, strict=True))
        found = []
        for chunk in chunks:
            statuses = code(self.predictor_, chunk).statuses(chunk.status(chunk.test)).tolist()
            pairs = zip(explain(self.predictor_, chunk, chunk.test, target), statuses, strict=True)
            found += [replace(why, label=values.get(why.label), status=own) for why, own in pairs]
        return found

    def themes(self, level: str = "themes") -> pd.DataFrame:
        """A row for each theme, with the fields of `themes.json` as columns.

        With `level="subthemes"`, a row for each subtheme, and the id of its `theme`.
        """
        table = pd.DataFrame([theme.to_record() for theme in self._at(level).themes])
        if level == "themes":
            return table
        parents = table["id"].map(parents_of(self.predictor_.themes))
        return table.drop(columns="subthemes").assign(theme=parents)

    def topics(self) -> list[dict[str, Any]]:
        """For each topic its id, weight, columns of words and phrases, as `convpgds topics`."""
        check_is_fitted(self)
        return self.predictor_.topics()

    def transitions(self, direction: str = "forward") -> pd.DataFrame:
        """From each topic to the next sentence's, or `backward` the previous. Rows sum to 1."""
        check_is_fitted(self)
        return frames.transitions(self.predictor_, direction).copy()

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array(frames.topic_columns(self.predictor_), object)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write a checkpoint that `load` and the commands open. It cannot be resumed."""
        check_is_fitted(self)
        plan = self.predictor_.plan
        if all(type(value) in (bool, int, float, str) for value in self._values):
            plan = replace(plan, extra=plan.extra | {"class_values": self._values})
        with claim_path(path, overwrite, plan.files) as claimed:
            save_checkpoint(claimed, replace(self.predictor_, plan=plan), None)

    @classmethod
    def load(
        cls, checkpoint: Path | str, backend: str = "auto", sentence_encoder: Choice = "auto"
    ) -> Self:
        """Open any text checkpoint. It predicts with every setting that it was trained with.

        Only those that are named arguments here carry over to `clone` and a new `fit`.
        `sentence_encoder` is the object that it learned with, or the folder that its model is in.
        """
        predictor = to_predictor(read_checkpoint(checkpoint), None, backend, choose_device(backend))
        predictor, plan = predictor.encoding_with(sentence_encoder), predictor.plan
        if sentence_encoder == "auto" and plan.sentence_encoder:
            sentence_encoder = plan.sentence_encoder
        by_words = plan.model.themes and not plan.vector_size
        estimator = cls(
            plan.model.filters,
            n_themes=plan.model.themes or None,
            seeds=plan.seed_words or None,
            sentence_encoder=None if by_words else sentence_encoder,
            width=plan.model.width,
            model=_MODELS[plan.model.directions],
            inference=plan.inference.method,
            loss=plan.loss.name,
            max_steps=plan.trainer.max_steps,
            seed=plan.seed,
        )
        estimator._adopt(predictor, plan.extra.get("class_values", predictor.codebook.classes))
        return estimator

    def _request(self, scratch: str, several_labels: bool, labelled: bool) -> Request:
        own = [self.overrides] if isinstance(self.overrides, str) else list(self.overrides or ())
        values = {key: getattr(self, name) for name, key in _KEYS.items()}
        values |= {"data": "file", "data.test_share": 0}
        if (self.n_themes or self.seeds) and not labelled:
            values["data.validation_share"] = 0  # as in `explore`, so order plays no part
        if isinstance(self.seeds, Path | str):
            values["model.seeds"] = quoted(str(self.seeds))
        if self.sentence_encoder is None:
            values["sentence_encoder"] = "null"
        values["trainer.enable_progress_bar"] = self.verbose
        if "out" not in overridden_keys(own):
            values |= {"out": quoted(scratch), "+trainer.logger": False}
        ours = [f"{key}={value}" for key, value in values.items() if value is not None]
        request = load_settings(Request, ours + own + ["data.multilabel=true"] * several_labels)
        if request.trainer.strategy == "ddp":
            raise UserError("ConvPGDS runs in one process. For trainer=ddp, use `convpgds train`.")
        return request

    def _as_values(self, labels: list[Labels]) -> list[Any]:
        """The user's own values for the names of classes: lists, with several labels a document."""
        codebook = self.predictor_.codebook
        places = {codebook.classes[number]: place for place, number in enumerate(self._order)}
        values = self.classes_.tolist()

        def of(names: tuple[str, ...]) -> Any:
            ordered = sorted(names, key=lambda name: places.get(name, len(places)))
            own = [values[places[name]] if name in places else name for name in ordered]
            return own if codebook.multilabel else own[0]

        return [None if names is None else of(names) for names in labels]

    def _adopt(self, predictor: Predictor, values: list[Any]) -> None:
        """`values` are the user's labels, in the model's order. scikit-learn wants them sorted."""
        self.predictor_, self._values, self._order = predictor, values, list(range(len(values)))
        with suppress(TypeError):
            self._order = sorted(self._order, key=values.__getitem__)
        ordered = [values[number] for number in self._order]
        numbers = {type(value) for value in values} in ({bool}, {int}, {float})
        self.classes_ = np.array(ordered, None if numbers else object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = False
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """Kernels cannot be pickled, so the model travels as a checkpoint's content."""
        state = dict(super().__getstate__())
        if "predictor_" in state:
            with TemporaryDirectory(prefix="convpgds-") as folder:
                save_checkpoint(Path(folder) / "model.ckpt", self.predictor_, None)
                state["predictor_"] = read_checkpoint(Path(folder) / "model.ckpt")
            state["_given_encoder"] = self.predictor_.source.given
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "predictor_" in state:
            predictor, state = to_predictor(migrate(state["predictor_"])), dict(state)
            source = replace(predictor.source, given=state.pop("_given_encoder", None))
            state["predictor_"] = replace(predictor, source=source)
        super().__setstate__({"sentence_encoder": None} | state)  # as an earlier release had
