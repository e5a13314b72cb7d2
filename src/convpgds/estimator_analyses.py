"""The methods of `ConvPGDS` that ask more of its themes. Each mirrors a command."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from convpgds.analysis import frames, search, trends
from convpgds.analysis.effects import Formula, effects, in_one, measure
from convpgds.analysis.effects.chains import note_on_chains
from convpgds.analysis.effects.covariates import as_table, column_of
from convpgds.analysis.passages import note_on_truncation, passages, with_names
from convpgds.analysis.prevalence import marked_by, prevalence
from convpgds.analysis.shares import document_shares, joined
from convpgds.analysis.successions import successions
from convpgds.analysis.trends import Trends
from convpgds.errors import UserError
from convpgds.fitted.predictor import Predictor
from convpgds.io.yaml_files import read_yaml
from convpgds.report.contents import check_page, gather
from convpgds.report.effects import describe_effects
from convpgds.report.objects import corpus_of, documents_of
from convpgds.report.page import claim_page, save_page
from convpgds.report.percentages import describe_percentages
from convpgds.report.writing import Page, to_page
from convpgds.text import Corpus, prepare_documents
from convpgds.text.objects import as_documents, name_labels
from convpgds.themes.editing import apply_edits
from convpgds.themes.edits import parse_edits

Texts = Iterable[str | Sequence[str] | None]  # each a string, or a list of its tokens or sentences


class Analyses:
    """In a table, `id` is a text's place from 0, or its index in a pandas Series."""

    predictor_: Predictor
    _values: list[Any]  # the user's labels, in the order of the model's classes

    def documents(self, texts: Texts, level: str = "themes") -> pd.DataFrame:
        """The table of `documents.csv`: each text's theme and subtheme, their names, and shares."""
        tables = (frames.theme_table(self.predictor_, c, level=level) for c in self._chunks(texts))
        return _with_own_ids(pd.concat(tables, ignore_index=True), texts)

    def passages(self, texts: Texts, chains: bool = True) -> pd.DataFrame:
        """id, start, end, theme, probability, text, theme_name: the stretches of one theme."""
        tables, done = [], 0
        for chunk in self._whole_chunks(texts):
            table = passages(self.predictor_, chunk, chunk.test, chains)
            tables.append(table.set_axis(table.index + done))
            done += len(chunk)
        return _with_own_ids(pd.concat(tables), texts)

    def successions(self, texts: Texts) -> pd.DataFrame:
        """theme, next, count, expected, lift, low, high, clear and names: what follows what."""
        return with_names(successions(self.passages(texts)), self.predictor_)

    def trends(
        self,
        texts: Texts,
        time: Any = None,
        group: Any = None,
        *,
        period: str | int = "auto",
        date_order: str | None = None,
        level: str = "themes",
    ) -> pd.DataFrame:
        """theme, time, group, share, low, high, documents, theme_name.

        `time` and `group` hold a value for each text. A warning counts any that are left out.
        With `level="subthemes"` each row is a subtheme's, and names its theme too.
        """
        table = self._trends(texts, time, group, period, date_order, level).table
        return frames.labelled_at(level, table[trends.COLUMNS], self.predictor_)

    def differences(
        self,
        texts: Texts,
        group: Any,
        time: Any = None,
        *,
        period: str | int = "auto",
        date_order: str | None = None,
        level: str = "themes",
    ) -> pd.DataFrame:
        """theme, time, group, other, difference, low, high, theme_name: a group less another."""
        table = self._trends(texts, time, group, period, date_order, level).differences
        return frames.labelled_at(level, table, self.predictor_)

    def effects(
        self,
        texts: Texts,
        formula: str,
        data: pd.DataFrame | Mapping[str, Any],
        *,
        weight: Any = None,
        cluster: Any = None,
        date_order: str | None = None,
        level: str = "themes",
    ) -> pd.DataFrame:
        """theme, theme_name, term, estimate, low, high, p and more: shares regressed on `data`.

        `data` has a row for each text. `weight` and `cluster` each name one of its columns, or hold
        a value for each text. A warning counts any rows that are left out.
        """
        return self._effects(
            texts, Formula.parse(formula), data, weight, cluster, date_order, level
        )[0]

    def effect_curves(
        self,
        texts: Texts,
        formula: str,
        data: pd.DataFrame | Mapping[str, Any],
        *,
        weight: Any = None,
        cluster: Any = None,
        date_order: str | None = None,
        level: str = "themes",
    ) -> pd.DataFrame:
        """theme, theme_name, term, group, x, share, low, high: along each `s()` of `effects`."""
        (parsed := Formula.parse(formula)).require_smooth()
        return self._effects(texts, parsed, data, weight, cluster, date_order, level)[1]

    def similar(self, text: str, texts: Texts, n: int = 10) -> pd.DataFrame:
        """id, similarity, text: the `n` of `texts` that are most like `text`, less its copies."""
        query = next(self._chunks([text]))
        return _with_own_ids(search.similar(self.predictor_, query, self._chunks(texts), n), texts)

    def best_documents(
        self, theme: int | str, texts: Texts, n: int = 10, *, level: str = "themes"
    ) -> pd.DataFrame:
        """id, share, text: the `n` of `texts` that best show a theme: an id, a name or a word.

        Where several themes match, their shares are added, and a warning names them.
        """
        predictor = self._at(level)
        themes, chunks = search.matching_themes(predictor, theme), self._chunks(texts)
        if len(themes) > 1:
            warnings.warn(f"{search.describe_match(theme, themes)} All count.", stacklevel=2)
        return _with_own_ids(search.best_documents(predictor, themes, chunks, n), texts)

    def suggest(
        self,
        texts: Texts,
        n: int | None = None,
        labels: Iterable[Any] | None = None,
        *,
        random: bool = False,
        margin: float | None = None,
        seed: int = 0,
    ) -> pd.DataFrame:
        """id, text, a blank label, guess: the `n` texts most worth labelling, best first.

        Those that already have `labels`, as `fit` takes them, are passed over. `n` is 40, unless
        the texts are to be a `random` sample for `prevalence`: then 300, or enough for a `margin`.
        """
        from convpgds.analysis.prevalence.drawing import draw
        from convpgds.analysis.suggestions import suggest, worksheet

        check_is_fitted(self)
        documents = as_documents(texts, None if labels is None else name_labels(labels).rows)
        if random:
            file = marked_by(None, documents)
            places, _, _, guesses, _ = draw(self.predictor_, file, n, margin, seed)
            chosen, notes = [documents[place] for place in places], list[str]()
        elif margin is not None or seed:
            raise UserError("margin and seed are for a random sample; give random=True.")
        else:
            wanted = 40 if n is None else n
            places, chosen, guesses, notes = suggest(self.predictor_, documents, wanted)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        table = worksheet(self.predictor_, chosen, guesses).assign(label=None)
        if self.predictor_.can_classify and not self.predictor_.codebook.multilabel:
            values = dict(zip(self.predictor_.codebook.classes, self._values, strict=True))
            table["guess"] = [values.get(name) for name in guesses]
        return _with_own_ids(table.set_axis(places), texts)

    def prevalence(
        self,
        texts: Texts,
        labels: Iterable[Any] | None = None,
        time: Any = None,
        group: Any = None,
        weight: Any = None,
        *,
        sample: Any = None,
        random: bool | None = None,
        census: bool = False,
        period: str | int = "auto",
        date_order: str | None = None,
        level: str | None = None,
    ) -> pd.DataFrame:
        """class, time, group, share, low, high, counted, checked, documents: as the command.

        `labels`, as `fit` takes them, are the checked random sample. If only some of them are,
        `sample` says which: true or false for each text, or the column that `suggest` wrote.
        """
        check_is_fitted(self)
        given = labels, time, group, weight, sample
        labels, time, group, weight, sample = (_in_step(values, texts) for values in given)
        named = name_labels(() if labels is None else labels)
        documents = as_documents(texts, None if labels is None else named.rows)
        options: dict[str, Any] = {"period": period, "date_order": date_order, "level": level}
        options |= {"times": time, "groups": group, "weights": weight, "census": census}
        result = prevalence(self.predictor_, marked_by(sample, documents), random=random, **options)
        for note in result.notes:
            warnings.warn(note, stacklevel=2)
        values = named.values | dict(
            zip(self.predictor_.codebook.classes, self._values, strict=True)
        )
        return result.table.assign(**{"class": [values.get(c, c) for c in result.table["class"]]})

    def edit(self, edits: Mapping[str, Any] | Path | str | None = None, **more: Any) -> Self:
        """Name, merge, hide and show themes: `edit("edits.yaml")` or `edit(names={3: "Tax"})`.

        `subthemes` takes the same edits, and `move`: `edit(subthemes={"move": {12: 3}})`.
        """
        check_is_fitted(self)
        self.predictor_.require_themes()
        if edits is not None and more:
            raise UserError("Give the edits as one argument or by name, but not both.")
        given = read_yaml(Path(edits).expanduser()) if isinstance(edits, Path | str) else edits
        themes = self.predictor_.all_themes
        edited = apply_edits(themes, parse_edits(more or given, themes))
        self.predictor_ = replace(self.predictor_, all_themes=edited)
        return self

    def report(
        self,
        texts: Texts | None = None,
        labels: Iterable[Any] | None = None,
        *,
        time: Any = None,
        group: Any = None,
        keep: pd.DataFrame | None = None,
        sample: Any = None,
        formula: str | None = None,
        data: pd.DataFrame | Mapping[str, Any] | None = None,
        weight: Any = None,
        cluster: Any = None,
        out: Path | str | None = None,
        overwrite: bool = False,
        title: str | None = None,
        include_text: bool = True,
        documents: int | None = None,
        period: str | int = "auto",
        date_order: str | None = None,
    ) -> Page:
        """The page of `convpgds report`. A notebook shows it inline, and `out` saves it.

        `labels`, `time`, `group` and the frame `keep` hold a value or a row for each text. Scores
        are measured on these texts. Without texts, the page shows the model alone.
        With `sample`, as for `prevalence`, it shows corrected percentages; and with `formula` and
        `data`, as for `effects`, those. Only they allow for `weight` and `cluster`.
        """
        check_is_fitted(self)
        check_page(documents, include_text, period, date_order)
        if isinstance(texts, Path | str):
            raise UserError("report takes a list of texts first. To name its file, give out=.")
        if formula is None and not (
            data is cluster is None and (weight is None or sample is not None)
        ):
            raise UserError("data and cluster need formula=, and weight needs that or sample=.")
        columns = {str(name): values for name, values in pd.DataFrame(keep).items()}
        options: dict[str, Any] = {"period": period, "date_order": date_order, "kept": [*columns]}
        for role, values in (("time", time), ("group", group)):
            if values is not None:
                options[role] = name = str(getattr(values, "name", None) or role)
                columns[name] = values
        inputs = self.predictor_.plan.files
        with nullcontext() if out is None else claim_page(out, overwrite, inputs) as path:
            corpus = None
            if texts is not None:
                columns = {name: _in_step(values, texts) for name, values in columns.items()}
                corpus = corpus_of(self.predictor_, texts, _in_step(labels, texts), columns)
            elif columns or formula or not (labels is sample is None):
                raise UserError("Labels and columns describe texts, so give the texts too.")
            contents = gather(
                self.predictor_, corpus, None, documents, include_text=include_text, **options
            )
            if formula is not None and corpus is not None and texts is not None:
                self.predictor_.require_themes()
                table, design = _covariates(texts, Formula.parse(formula), data, weight, cluster)
                contents.effects = describe_effects(
                    self.predictor_, corpus, formula, table, **design, date_order=date_order
                )
                weight = design["weights"]
            if sample is not None and corpus is not None and texts is not None:
                file = marked_by(_in_step(sample, texts), documents_of(corpus))
                if not file.has_sample:
                    raise UserError("No text of the sample has a label.")
                contents.percentages = describe_percentages(
                    self.predictor_, file, contents.compared, _in_step(weight, texts)
                )
            page = to_page(contents, title)
            if path is not None:
                save_page(path, page.html)
        return page

    def _update(self, texts: Texts, labels: Any, progress: bool, **most: int) -> None:
        from convpgds.training.updating.update import UNUSED_LABELS, update

        if labels is not None and any(row is not None for row in name_labels(labels).rows):
            warnings.warn(UNUSED_LABELS, stacklevel=4)
        old = self.predictor_
        data = replace(old.plan.data, test_share=0, validation_share=0, documents=None)
        corpus = prepare_documents(as_documents(texts), data, old.plan.seed, old.codebook)
        result = update(old, corpus, progress=progress, **most)
        self.predictor_, self.changes_ = result.predictor, result.changes

    def _trends(
        self,
        texts: Texts,
        time: Any,
        group: Any,
        period: str | int,
        date_order: str | None,
        level: str,
    ) -> Trends:
        trends.check_options(period, date_order)
        time, group = (_in_step(values, texts) for values in (time, group))
        chunks, predictor = self._whole_chunks(texts), self._at(level)
        shares = joined(document_shares(predictor, chunk, chunk.test) for chunk in chunks)
        result = trends.trends(
            shares, times=time, groups=group, period=period, date_order=date_order
        )
        for note in result.notes:
            warnings.warn(note, stacklevel=3)
        return result

    def _effects(
        self,
        texts: Texts,
        formula: Formula,
        data: Any,
        weight: Any,
        cluster: Any,
        date_order: str | None,
        level: str,
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        self._at(level)
        table, design = _covariates(texts, formula, data, weight, cluster)
        chunks, predictor = self._whole_chunks(texts), self.predictor_
        chains = in_one(measure(predictor, chunk, chunk.test, level) for chunk in chunks)
        found = effects(chains, formula, table, **design, date_order=date_order)
        for note in found.notes + note_on_chains(predictor):
            warnings.warn(note, stacklevel=3)
        return found.labelled(predictor, level)

    def _at(self, level: str) -> Predictor:
        check_is_fitted(self)
        return self.predictor_.at_level(level)

    def _whole_chunks(self, texts: Texts) -> Iterator[Corpus]:
        """`_chunks`, for a table that has no status to say that a text was cut."""
        n_cut = 0
        for chunk in self._chunks(texts):
            n_cut += chunk.status(chunk.test).count("truncated")
            yield chunk
        for note in note_on_truncation(self.predictor_, n_cut):
            warnings.warn(note, stacklevel=3)

    def _chunks(self, texts: Texts) -> Iterator[Corpus]:
        check_is_fitted(self)
        return frames.in_chunks(as_documents(texts), self.predictor_.codebook)


def _with_own_ids(table: pd.DataFrame, texts: Texts) -> pd.DataFrame:
    """From a table indexed by the texts' places. Ids keep their type, so that a join works."""
    places = table.index.to_numpy(np.int64)
    ids = texts.index[places].to_flat_index() if isinstance(texts, pd.Series) else places
    return table.reset_index(drop=True).assign(id=ids)


def _covariates(
    texts: Any, formula: Formula, data: Any, weight: Any, cluster: Any
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """The formula's table; and the `weights` and `clusters`, which may name its columns."""
    table, given = (
        _in_step(as_table(data, formula), texts),
        {"weights": weight, "clusters": cluster},
    )
    return table, {
        key: _in_step(column_of(table, each) if isinstance(each, str) else each, texts)
        for key, each in given.items()
    }


def _in_step(values: Any, texts: Texts) -> Any:
    """Values go by position, which two Series with the same labels in another order would hide."""
    if isinstance(values, pd.Series | pd.DataFrame) and isinstance(texts, pd.Series):
        own, theirs = values.index, texts.index
        if not own.equals(theirs) and len(own) == len(theirs) and own.isin(theirs).all():
            raise UserError("The texts and their dates or groups are in different orders.")
    return values
