"""The dashboard as one file, with as many views worked out beforehand as a few seconds allow."""

import itertools

from fullgrid.analysis.pages.cell import detail
from fullgrid.analysis.pages.html import page
from fullgrid.analysis.pages.sweep import saved_progress, setup
from fullgrid.analysis.pages.views import view
from fullgrid.errors import counted
from fullgrid.store.snapshot import Snapshot

SECONDS = 6
MOST_CLASS_ROWS = 1000
_USUAL = ["macro_f1", "mcc", "accuracy", "weighted_f1", "macro_precision", "macro_recall"]
_OF_PROBABILITIES = ["average_precision", "roc_auc", "cross_entropy", "brier", "ece"]


def offline_page(snapshot: Snapshot) -> str:
    manifest, offered, metrics = snapshot.manifest, setup(snapshot), _affordable(snapshot)
    views = [((metric, on), view(snapshot, metric, on)) for metric in metrics for on in snapshot.sets]
    ranked = snapshot.ranked(manifest.metric, snapshot.sets[0])
    cells = ranked[: max(1, MOST_CLASS_ROWS // len(manifest.classes))]
    details = [((cell.id, on), detail(snapshot, cell, on)) for cell in cells for on in snapshot.sets]
    holds = f"This saved file holds {len(metrics)} of {counted(len(snapshot.metrics), 'metric')}"
    holds += f", and reports on the best {counted(len(cells), 'cell')}" * (len(cells) < len(ranked))
    offered["options"]["metric"] = metrics
    saved = {"setup": offered, "progress": saved_progress(snapshot), "views": views, "details": details}
    return page("dashboard.html", saved=saved | {"holds": f"{holds}. The live dashboard has all, and SQL."})


def _affordable(snapshot: Snapshot) -> list[str]:
    """The sweep's own metric, then the most used ones that fit. The same results always give the same choice."""
    rarest = snapshot.manifest.classes[snapshot.truth.scheme.rarest]
    of_rarest = [f"{measure}_{rarest}" for measure in ("f1", "precision", "recall")]
    chosen, spent = [], 0.0
    for name in dict.fromkeys([snapshot.manifest.metric, *_USUAL[:3], *of_rarest, *_USUAL, *_OF_PROBABILITIES]):
        if spent + (cost := _seconds(snapshot, name)) <= SECONDS or not chosen:
            chosen.append(name)
            spent += cost
    return chosen


def _seconds(snapshot: Snapshot, metric: str) -> float:
    """Roughly what a metric's views cost one core: so much for each run on each set, and for each post it scored."""
    classes = len(snapshot.manifest.classes)
    a_run, a_post = (2e-4 + 1e-5 * classes, 2e-8) if snapshot.metrics[metric].of_counts else (1e-3, 2e-6 * classes)
    return sum(
        a_run + a_post * len(snapshot.rows(cell, each, on))
        for cell, on in itertools.product(snapshot.manifest.cells, snapshot.sets)
        for each in snapshot.done(cell, on)
    )
