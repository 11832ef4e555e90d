"""An exported model: predicting, evaluating and explaining. None of it needs Ray."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from fullgrid.analysis.pages.explanation import Explanation
from fullgrid.analysis.reports import evaluation
from fullgrid.analysis.reports.evaluation import Evaluation
from fullgrid.api.decision import believed, decided, described
from fullgrid.api.model_folder import read_description, trained_on
from fullgrid.api.rows import predicted_rows
from fullgrid.data_block import SHAPES, Data
from fullgrid.datasets.cleaning import clean, surviving
from fullgrid.datasets.further_tests import class_place, harmless_class, in_classes_of
from fullgrid.datasets.reading.posts import MAX_POST_LENGTH, read_corpus
from fullgrid.datasets.reading.tables import as_text, name_of
from fullgrid.datasets.reading.terms import read_terms
from fullgrid.errors import InputError, about, short, unknown
from fullgrid.registry import load_plugins
from fullgrid.scoring.answers import Answers
from fullgrid.scoring.labels import scheme_for
from fullgrid.terminal import Progress, say
from fullgrid.text import SEPARATOR, token_spans
from fullgrid.trainables.families import MODELS
from fullgrid.validation import validated

Source: TypeAlias = str | Path | pd.DataFrame
MAX_EXPLAINED_LENGTH, MAX_SAMPLES = 10_000, 100_000
_TEXTS_AT_ONCE = 2000


class Classifier:
    def __init__(self, folder: str | Path, threshold: float | None = None, of: object | None = None) -> None:
        """`threshold` replaces the model's own, for the class `of`: by default the model's, or each of its labels."""
        load_plugins()
        self.folder = folder = Path(folder).expanduser()
        self.description = read_description(folder)
        self._plain_words = self.description.format == 1
        self.classes = self.description.classes
        self.decisions = list(self.description.decisions)
        kind = scheme_for(self.description.multi_label)
        self._scheme = kind(self.classes, np.repeat([self.description.largest == x for x in self.classes], kind.width))
        if threshold is not None:
            if not 0 <= threshold <= 1:
                raise InputError(f"a threshold is a probability from 0 to 1, not {threshold:g}")
            asked, c = self._scheme.place(self._focus(of))
            for q in range(len(self.decisions)) if of is None else [asked]:
                changes = {"of": self._scheme.questions[q].classes[c], "threshold": threshold, "purpose": "this call"}
                self.decisions[q] = self.decisions[q].model_copy(update=changes)
        family = self.description.recipe.model.name
        if (load := MODELS[family].load) is None:
            raise InputError(f"the model {family} was registered without `load=`")
        try:
            self._model = load(folder)
        except Exception as error:  # Each library has errors of its own for a damaged file.
            raise InputError(f"cannot load the model in {folder}: {short(error, 300)}") from error

    def clean(self, texts: Iterable[str]) -> list[str]:
        """Texts as the model is given them: with the sweep's cleaning."""
        return clean(as_text(pd.Series(list(texts), dtype=object)), self.description.recipe.cleaning, self._plain_words)

    def class_named(self, name: object) -> int:
        if (place := class_place(name, self.classes)) is None:
            raise unknown("class", name, self.classes)
        return place

    def _focus(self, name: object | None) -> int:
        """The class of interest: the one named, or else that of the model's threshold, or the rarest in training."""
        own = self.decisions[0].of if len(self.decisions) == 1 else None
        return self.class_named((own or self.description.rarest) if name is None else name)

    def score(self, texts: Sequence[str], windows: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Probabilities, calibrated if the model is, and whether each text was cut."""
        probabilities = np.zeros((len(texts), len(self.classes)), np.float32)
        cut = np.array([len(text) > MAX_POST_LENGTH for text in texts], bool)
        texts = [text[:MAX_POST_LENGTH] for text in texts]
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            part, cleaned = slice(start, start + _TEXTS_AT_ONCE), self.clean(texts[start : start + _TEXTS_AT_ONCE])
            if not hasattr(self._model, "predict_windows"):
                probabilities[part] = self._model.predict(cleaned)
                continue
            scored, owners, long = self._model.predict_windows(cleaned, windows)
            probabilities[part] = self._scheme.of_windows(scored, owners)
            cut[part] |= long & (not windows)
        return believed(self.decisions, self._scheme, probabilities), cut

    def predict(self, texts: str | Iterable[str | tuple[str, ...]], windows: bool = False) -> pd.DataFrame:
        """`predicted`, `p_<class>` and `truncated` for each text. An empty text gets no prediction.

        With several labels a post, `predicted_<label>` is 1 or 0.
        A post of several columns is a tuple, such as (context, reply).
        Long texts are cut as in the sweep; with `windows`, all of each is read.
        """
        if isinstance(texts, pd.DataFrame):
            raise InputError("predict takes texts, such as one column; for a whole DataFrame, use predict_file")
        given = (
            texts
            if isinstance(texts, pd.Series)
            else pd.Series([texts] if isinstance(texts, str) else list(texts), dtype=object)
        )
        given = (
            given.map(lambda post: SEPARATOR.join(post) if isinstance(post, tuple) else post)
            if given.dtype == object
            else given
        )
        column = pd.Series(as_text(given), given.index, dtype=object)
        filled = (column != "").to_numpy()
        probabilities, cut = np.full((len(column), len(self.classes)), np.nan), np.zeros(len(column), bool)
        probabilities[filled], cut[filled] = self.score(column[filled].tolist(), windows)
        predicted = self._scheme.columns("predicted", decided(self.decisions, self._scheme, probabilities))
        kind = "Int64" if self._scheme.multi_label else "string"
        said = {name: pd.array(np.where(filled, own.to_pylist(), None), kind) for name, own in predicted.items()}
        shares = {f"p_{name}": probabilities[:, c].round(7) for c, name in enumerate(self.classes)}
        return pd.DataFrame({**said, **shares, "truncated": cut}, column.index)

    def predict_file(
        self,
        source: Source,
        text: str | list[str] | None = None,
        windows: bool = False,
        encoding: str = "utf-8-sig",
        **keys: Any,
    ) -> Iterator[pd.DataFrame]:
        """Chunks of the file's rows, each with its own columns and those of `predict`. A .txt file is a post a line."""
        return predicted_rows(lambda texts: self.predict(texts, windows), source, text, encoding, **keys)

    def top(self, chunks: Iterable[pd.DataFrame], n: int, of: object | None = None) -> pd.DataFrame:
        """Of `predict_file`'s rows, the `n` likeliest to be of a class, by default the rarest."""
        if n < 1:
            raise InputError(f"top must be 1 or more, not {n}")
        column, kept = f"p_{self.classes[self._focus(of)]}", list[pd.DataFrame]()

        def best() -> pd.DataFrame:
            return pd.concat(kept).dropna(subset=column).sort_values(column, ascending=False, kind="stable").head(n)

        for chunk in chunks:
            kept.append(chunk)
            if sum(map(len, kept)) > 2 * n:
                kept[:] = [best()]
        return best()

    def evaluate(
        self,
        source: Source,
        by: str | None = None,
        terms: str | Path | Mapping[str, list[str]] | None = None,
        harmless: object | None = None,
        windows: bool = False,
        **data: Any,
    ) -> Evaluation:
        """Score the model against a file's labels. `data` takes the keys of a sweep's `data` block.

        `by` names a column to slice by. `terms` gives, for groups of people, the false-positive rate on posts of
        the `harmless` class (by default the largest in training) that name them.
        """
        scheme, usual = self._scheme, self._scheme.multi_label and not data.keys() & {*SHAPES, "preset"}
        block = validated(Data, {"path": source, "group": by, **({"labels": self.classes} if usual else {}), **data})
        groups = read_terms(Path(terms), block.encoding) if isinstance(terms, str | Path) else terms
        scheme = replace(scheme, harmless=harmless_class(scheme, harmless))
        orders = zip(scheme.questions, self.description.ties, strict=True)
        ties = np.array([question.classes.index(name) for question, order in orders for name in order])
        posts = read_corpus(block, known=self.classes)
        with about(name_of(block.path)):
            posts = in_classes_of(posts, scheme, ties, "--map {old}={new}")
        labels, texts, scored = posts.labels, posts.texts.tolist(), []
        if (seen := trained_on(self.folder, self.clean(texts))) is not None and seen.any():
            say(
                f"The model trained on {seen.sum():,} of these {len(seen):,} posts, so the scores flatter it. "
                "For fair ones, give it other posts, or see the test score in its README.md."
            )
        with Progress("Predicting", "posts", len(texts)) as progress:
            for start in range(0, len(texts), _TEXTS_AT_ONCE):
                scored.append(self.score(texts[start : start + _TEXTS_AT_ONCE], windows))
                progress.advance(len(scored[-1][0]))
        probabilities, cut = map(np.concatenate, zip(*scored, strict=True))
        if cut.any():
            say(f"{cut.sum():,} of {len(cut):,} posts were cut to the model's length (--windows reads them whole).")
        answers = Answers.of_decisions(scheme, labels, decided(self.decisions, scheme, probabilities))
        if rule := described(self.decisions):
            say(rule)
        safe, flagged = ~scheme.harmful(labels), scheme.harmful(answers.predicted)
        return Evaluation(
            evaluation.class_report(answers),
            evaluation.overall(answers),
            evaluation.confusion(answers).frame(),
            evaluation.slices(answers, by, posts.groups) if by else None,
            evaluation.false_alarms(posts.texts[safe].tolist(), flagged[safe], dict(groups), scheme.harmless_name)
            if groups
            else None,
        )

    def explain(self, text: str, of: object | None = None, samples: int = 1000, seed: int = 0) -> Explanation:
        """LIME weights for a class, by default the rarest, of those words and symbols that the model reads."""
        from fullgrid.trainables.lime import unit_weights

        if len(text) > MAX_EXPLAINED_LENGTH:
            raise InputError(f"the text must have at most {MAX_EXPLAINED_LENGTH:,} characters")
        text = as_text(pd.Series([text], dtype=object))[0]
        spans = self._model.units(text) if hasattr(self._model, "units") else token_spans(text, self._plain_words)
        spans = surviving(text, spans, self.description.recipe.cleaning, self._plain_words)
        if not spans:
            raise InputError("the text must have a word or symbol in it that the model reads")
        if not 10 <= samples <= MAX_SAMPLES or seed < 0:
            raise InputError(f"samples must be from 10 to {MAX_SAMPLES:,}, and the seed 0 or more")
        target = self._focus(of)
        edges = [0, *(edge for span in spans for edge in span), len(text)]
        pieces = [text[start:end] for start, end in itertools.pairwise(edges)]
        weights, fit = unit_weights(lambda texts: self.score(texts)[0], pieces, target, samples, seed)
        probabilities, cut = self.score([text])
        if cut[0]:
            say("The text is longer than the model reads, so its later words count only as others are dropped.")
        q = self._scheme.place(target)[0]
        said = decided(self.decisions, self._scheme, probabilities).ravel()[q]
        predicted = self._scheme.questions[q].classes[said]
        return Explanation(pieces, weights, self.classes[target], float(probabilities[0, target]), fit, predicted)
