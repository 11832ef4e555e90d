"""Looking at a corpus before any training."""

from pathlib import Path

from fullgrid.analysis.pages.exploration import Exploration
from fullgrid.api.sweeps import as_sweep
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.records import Step
from fullgrid.registry import load_plugins
from fullgrid.search.planning.levels import variant_step, with_paths
from fullgrid.search.planning.model_files import FileResolver
from fullgrid.sweep import Sweep


def explore(sweep: Sweep | str | Path) -> Exploration:
    """Variant sizes, agreement, lengths, words and lexical diversity of a sweep's whole corpus."""
    from fullgrid.datasets.describe.summary import vote_tables, word_tables

    load_plugins()
    sweep = as_sweep(sweep)
    variants = {name: Step(name=name) for name in ("majority", "consensus", "consensus_extended")}
    files = FileResolver(sweep.locate, {})
    variants |= {level.shown: with_paths(variant_step(level, files), files.used) for level in sweep.grid.dataset}
    posts = read_corpus(sweep.data, sweep.locate)
    tables, lengths, clouds = word_tables(posts)
    return Exploration(vote_tables(posts, variants) | tables, lengths, clouds, posts.credit)
