"""The dashboard as one file, with as many views worked out beforehand as a few seconds allow."""

import itertools
from typing import Any

from fullgrid.analysis.pages.cell import decisions, detail
from fullgrid.analysis.pages.html import page
from fullgrid.analysis.pages.overview import saved_progress, setup
from fullgrid.analysis.pages.views import view
from fullgrid.errors import counted
from fullgrid.store.snapshot import Snapshot

SECONDS = 5
MOST_CLASS_ROWS, CHARTED = 500, 6
_USUAL = ["macro_f1", "mcc", "accuracy", "weighted_f1", "macro_precision", "macro_recall"]
_OTHERS = ["qwk", "mae", "group_fpr", "average_precision", "roc_auc", "cross_entropy", "brier", "ece"]


def offline_page(snapshot: Snapshot) -> str:
    manifest, measures = snapshot.manifest, _affordable(snapshot)
    reported, views, details = max(CHARTED, MOST_CLASS_ROWS // len(manifest.classes)), [], {}
    for (metric, threshold), on in itertools.product(measures, snapshot.sets):
        seen = snapshot.at_threshold(threshold, metric)
        fitted, own = str(seen.goal), (metric, threshold) == measures[0]  # Views with one goal share their reports.
        views.append(((metric, on, threshold), view(seen, metric, on) | {"fitted": fitted}))
        for place, cell in enumerate(seen.ranked(metric, on)[: reported if own else 1]):
            if (key := (fitted, on, cell.id)) not in details:
                details[key] = detail(seen, cell, on)
            if place < CHARTED and "decisions" not in details[key]:
                details[key]["decisions"] = decisions(seen, cell, on)
    offered = setup(snapshot)
    offered["options"]["metric"], offered["options"]["threshold"] = (
        list(dict.fromkeys(names)) for names in zip(*measures, strict=True)
    )
    saved = {"setup": offered, "progress": saved_progress(snapshot), "views": views, "details": list(details.items())}
    return page("dashboard.html", saved=saved | {"holds": _holds(snapshot, offered["options"], reported)})


def _holds(snapshot: Snapshot, options: dict[str, Any], reported: int) -> str:
    manifest = snapshot.manifest
    both = f" ({manifest.metric} at both thresholds)" * (len(options["threshold"]) > 1)
    cells = f"the best {reported:,} cells" if reported < len(manifest.cells) else "all cells"
    return (
        f"This saved file holds {len(options['metric'])} of {counted(len(snapshot.metrics), 'metric')}{both}. At the "
        f"sweep's own metric and threshold it has reports on {cells}, and threshold charts for the best {CHARTED}. The "
        "live dashboard has everything, and SQL."
    )


def _affordable(snapshot: Snapshot) -> list[tuple[str, str]]:
    """Metrics with thresholds: the sweep's own, then the most used that fit. The same results give the same choice."""
    metric, threshold = snapshot.manifest.metric, snapshot.threshold
    rarest = snapshot.manifest.classes[snapshot.truth.scheme.rarest]
    names = [*_USUAL[:3], *(f"{m}_{rarest}" for m in ("f1", "precision", "recall")), *_USUAL, *_OTHERS]
    wanted = [
        (metric, threshold),
        (metric, "none"),
        (metric, "fitted"),
        *((name, threshold) for name in names if name in snapshot.metrics),
    ]
    chosen: list[tuple[str, str]] = []
    spent = 0.0
    for measure in dict.fromkeys(wanted):
        if spent + (cost := _seconds(snapshot, *measure)) <= SECONDS or not chosen:
            chosen.append(measure)
            spent += cost
    return chosen


def _seconds(snapshot: Snapshot, metric: str, threshold: str) -> float:
    """Roughly what these views cost one core: so much for each run on each set, and for each post that it scored."""
    classes, reads = len(snapshot.manifest.classes), snapshot.metrics[metric].reads
    a_run, a_post = 2e-4, 2e-8
    if threshold == "fitted" or reads != "decisions":
        a_run, a_post = 4e-4, (5e-7 if reads == "order" else 3e-8) * classes
    if threshold == "fitted":
        a_post *= len(snapshot.truth.scheme.questions[0].classes) / 2
    return sum(
        a_run + a_post * len(snapshot.rows(cell, each, on))
        for cell, on in itertools.product(snapshot.manifest.cells, snapshot.sets)
        for each in snapshot.done(cell, on)
    )
