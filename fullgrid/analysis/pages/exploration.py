"""A described corpus, as tables and as a page."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fullgrid.analysis.pages.html import page

_MOST_CLASSES_DRAWN = 12
_WORDS_IN_A_CLOUD = 60


@dataclass(frozen=True)
class Exploration:
    tables: dict[str, pd.DataFrame]
    lengths: dict[str, list[int]]
    """Words per post, by class."""
    clouds: dict[str, dict[str, float]]
    """Words' TF-IDF weights, by class."""
    credit: str | None

    def to_html(self) -> str:
        """The page shows words from the posts, but no whole post."""
        drawn = sorted(self.lengths, key=lambda name: -len(self.lengths[name]))[:_MOST_CLASSES_DRAWN]
        longest = max(1, int(np.percentile(np.concatenate(list(self.lengths.values())), 99)))
        edges = np.arange(0, longest + 2, max(1, longest // 40))
        shares = {
            name: (np.histogram(self.lengths[name], edges)[0] / len(self.lengths[name])).tolist() for name in drawn
        }
        bars = {
            name: frame.to_dict("list")
            for name, frame in self.tables.items()
            if name in ("votes_per_post", "annotators")
        }
        clouds = {name: _cloud(self.clouds[name]) for name in drawn if self.clouds[name]}
        charts = {"lengths": {"words": edges[:-1].tolist(), "shares": shares}, **bars}
        return page("explore.html", tables=self.tables, charts=charts, clouds=clouds, credit=self.credit)


def _cloud(weights: dict[str, float]) -> list[tuple[str, float]]:
    """The weightiest words in alphabetical order, each with its size as a share of the largest."""
    words = sorted(weights, key=lambda word: -weights[word])[:_WORDS_IN_A_CLOUD]
    return [(word, weights[word] / (weights[words[0]] or 1)) for word in sorted(words)]
