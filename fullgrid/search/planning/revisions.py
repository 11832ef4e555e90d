"""Changes of method that alter only some cells. Each is part of the ids of just those, so other runs still count."""

import html
import re
from collections.abc import Callable

import numpy as np

from fullgrid.datasets.cleaning import clean
from fullgrid.records import ModelFiles, Recipe
from fullgrid.scoring.labels import majority_labels
from fullgrid.search.planning.cell_data import CellData
from fullgrid.search.planning.model_files import has_head, has_other_padding
from fullgrid.text import tokens
from fullgrid.trainables.families import ENCODER

_SPECIAL_TOKEN = re.compile(r"</?s>|<(pad|unk|mask|sep|cls)>|\[(CLS|SEP|MASK|PAD|UNK)\]")


def _words(data: CellData, recipe: Recipe) -> bool:
    """Words hold their combining marks, and scripts without spaces are cut into letters."""
    reads_words = recipe.model.code is None and recipe.model.name != ENCODER

    def differ() -> bool:
        texts = [text for text in data.corpus.texts[data.own_rows] if not html.unescape(text).isascii()]
        now, before = (clean(texts, recipe.cleaning, plain) for plain in (False, True))
        return (
            any(tokens(a) != tokens(b, plain=True) for a, b in zip(now, before, strict=True))
            if reads_words
            else now != before
        )

    return (reads_words or bool(recipe.cleaning)) and data.once(("words", reads_words, *recipe.cleaning), differ)


def _cleaned_twins(data: CellData, recipe: Recipe) -> bool:
    """Training posts that cleaning makes the twins of held-out ones are left out."""
    with_them, without = (
        data.selection(recipe.model_copy(update={"augmentation": [], "cleaning": steps}), None, recipe.stops_early)
        for steps in ([], recipe.cleaning)
    )
    return len(with_them.places) != len(without.places)


def _ties(data: CellData, recipe: Recipe) -> bool:
    """Balancing and `TrainingSet.labels` settle tied targets as the corpus does."""
    targets = data.targets(recipe.dataset, None)
    kept = targets.any(axis=1)
    targets, majority = targets[kept], data.corpus.majority[kept]
    now, first = majority_labels(targets, data.corpus.ties), targets.argmax(axis=1)
    balanced = np.where(targets[np.arange(len(targets)), majority] == targets.max(axis=1), majority, first)
    return bool((recipe.model.code and (now != first).any()) or (recipe.balancing and (now != balanced).any()))


def _new_head(data: CellData, recipe: Recipe) -> bool:
    """A checkpoint's own classification head is replaced."""
    return _of_checkpoint(data, recipe, "head", lambda files: has_head(files, len(data.corpus.classes)))


def _padding(data: CellData, recipe: Recipe) -> bool:
    """A decoder finds a post's last token by the tokenizer's padding id, where its config names another."""
    return _of_checkpoint(data, recipe, "padding", has_other_padding)


def _special_tokens(data: CellData, recipe: Recipe) -> bool:
    """Tokenizers built on SentencePiece's unigram model leave a post's `</s>` as text, as the others did."""

    def spelt_out(files: ModelFiles) -> bool:
        unigram = files.config.get("model_type") in ("xlm-roberta", "camembert", "xlnet", "albert", "deberta-v2")
        return unigram and any(map(_SPECIAL_TOKEN.search, data.corpus.texts[data.own_rows]))

    return "tweet" not in recipe.cleaning and _of_checkpoint(data, recipe, "special", spelt_out)


def _of_checkpoint(data: CellData, recipe: Recipe, name: str, holds: Callable[[ModelFiles], bool]) -> bool:
    reference = str(recipe.model.options.get("checkpoint"))
    return recipe.model.name == ENCODER and data.once((name, reference), lambda: holds(data.files[reference]))


REVISIONS: dict[str, Callable[[CellData, Recipe], bool]] = {
    "words": _words,
    "cleaned twins": _cleaned_twins,
    "ties": _ties,
    "new head": _new_head,
    "padding": _padding,
    "special tokens": _special_tokens,
}


def revisions_of(data: CellData, recipe: Recipe, tuned: bool) -> list[str]:
    """Folds are newer than all of these, but score a tuned cell on fewer posts than the same recipe in the grid."""
    if data.split.n_folds:
        return ["tuned"] if tuned else []
    if data.corpus.multi_label:  # So are several labels a post.
        return []
    return [name for name, applies in REVISIONS.items() if applies(data, recipe)]
