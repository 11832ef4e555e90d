"""Writing a first sweep file for a corpus."""

import json
import os
from pathlib import Path

from fullgrid.data_block import Data
from fullgrid.datasets.reading.guessing import guess_data
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.errors import InputError, listed
from fullgrid.terminal import say
from fullgrid.validation import validated

_STARTER = """\
data:
{data}
  # The keys above are guesses: check them. The file's columns: {columns}
split: {{validation: 0.1, test: 0.1, seed: 0}}
grid:
  dataset: [{datasets}]
  model: [linear, cnn]  # also lstm, bilstm_attention, or a Hugging Face encoder such as FacebookAI/roberta-base
  augmentation: [none]  # also tfidf, backtranslation, tfidf+backtranslation
  balancing: [none, weights, oversample]
seeds: 5
metric: macro_f1
"""


def init(data: str | Path, to: str | Path = "sweep.yaml", encoding: str | None = None) -> Path:
    """Write a starter sweep file, guessing from the data file's columns. An existing file is never replaced."""
    data, to = Path(data), Path(to)
    if to.exists():
        raise InputError(f"{to} exists; choose another name with --to")
    guessed, columns = guess_data(data, encoding or "utf-8-sig")
    guessed |= {"encoding": encoding} if encoding else {}
    posts = read_corpus(validated(Data, {"path": data, **guessed}))
    block = {"path": str(data) if data.is_absolute() else os.path.relpath(data, to.parent), **guessed}
    starter = _STARTER.format(
        data="\n".join(f"  {key}: {json.dumps(value, ensure_ascii=False)}" for key, value in block.items()),
        columns=json.dumps(listed(columns))[1:-1],
        datasets="majority, consensus, consensus_extended" if (posts.votes > 0).sum(axis=1).max() > 1 else "majority",
    )
    try:
        to.write_text(starter, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {to}: {error.strerror}") from None
    guesses = "; ".join(
        f"{key}: {listed(value) if isinstance(value, list) else value}" for key, value in guessed.items()
    )
    say(
        f"Wrote {to} for {len(posts.ids):,} posts in the classes {listed(posts.classes)}. Check its guesses "
        f"({guesses})."
    )
    return to
