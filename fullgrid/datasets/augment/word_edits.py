"""The `tfidf` augmentation: small edits to the words of a post that say least about it."""

import math
import re
from collections import Counter

import numpy as np

NEGATION = re.compile(
    r"no|not|nor|never|none|nobody|nothing|nowhere|neither|without|hardly|barely|scarcely|cannot|\w+n['’]t"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should|must|ai)nt"
)
_PLAIN_WORD = re.compile(r"""["'(“]*([^\W\d_]+(?:['’][^\W\d_]+)?)[.,;:!?"')”]*""")


def _word(token: str) -> str:
    """The word in a token, or "" for what is left alone: links, mentions, hashtags, numbers."""
    match = _PLAIN_WORD.fullmatch(token)
    return match[1].lower() if match else ""


def edit_posts(
    texts: list[str], corpus: list[str], rng: np.random.Generator, rate: float, model: str | None
) -> list[str]:
    """Replace, insert, swap or delete about `rate` of each text's words, from the half with the lowest TF-IDF."""
    frequency = Counter(word for text in corpus for word in set(map(_word, text.split())))
    idf = {word: math.log(len(corpus) / n) for word, n in frequency.items() if word and not NEGATION.fullmatch(word)}
    synonyms: dict[str, list[str]] = {}
    if model:
        from fullgrid.datasets.augment.synonyms import near_neighbours

        synonyms = near_neighbours(sorted(idf), model)
    return [_edited(text.split(), idf, synonyms, rate, rng) or text for text in texts]


def _edited(
    tokens: list[str], idf: dict[str, float], synonyms: dict[str, list[str]], rate: float, rng: np.random.Generator
) -> str | None:
    words = [_word(token) for token in tokens]
    counts = Counter(words)
    editable = sorted(
        (i for i, word in enumerate(words) if word in idf), key=lambda i: counts[words[i]] * idf[words[i]]
    )
    targets = editable[: len(editable) // 2]
    if not targets:
        return None
    for target in rng.permutation(targets)[: max(1, round(rate * len(tokens)))].tolist():
        token, choices = tokens[target], synonyms.get(_word(tokens[target]), [])
        beside = [i for i in (target - 1, target + 1) if 0 <= i < len(tokens) and words[i] in idf and tokens[i]]
        edits = ["delete"] + ["swap"] * bool(beside) + ["replace", "insert"] * bool(choices)
        edit = edits[rng.integers(len(edits))]
        if edit == "delete":
            tokens[target] = ""
        elif edit == "swap":
            other = beside[rng.integers(len(beside))]
            tokens[target], tokens[other] = tokens[other], token
        else:
            synonym = choices[rng.integers(len(choices))]
            replaced = token.lower().replace(_word(token), synonym, 1)
            tokens[target] = replaced if edit == "replace" else f"{synonym} {token}"
    return " ".join(filter(None, tokens))
