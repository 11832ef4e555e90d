"""The dashboard as one file, with every metric's view worked out beforehand."""

from fullgrid.analysis.pages import views
from fullgrid.analysis.pages.html import page
from fullgrid.scoring.metrics import METRICS
from fullgrid.store.snapshot import Snapshot
from fullgrid.terminal import Progress

_MOST_CLASSES_WITH_OWN_METRICS = 5


def offline_page(snapshot: Snapshot) -> str:
    manifest = snapshot.manifest
    few = len(manifest.classes) <= _MOST_CLASSES_WITH_OWN_METRICS
    metrics = list(dict.fromkeys([*(name for name in snapshot.metrics if few or name in METRICS), manifest.metric]))
    saved: dict[str, dict[str, object]] = {part: {} for part in snapshot.sets}
    with Progress("Dashboard", "metrics", len(metrics)) as progress:
        for metric in metrics:
            for part in snapshot.sets:
                saved[part][metric] = views.view(snapshot, metric, part)
            progress.advance(1)
    details = {part: {cell.id: views.detail(snapshot, cell, part) for cell in manifest.cells} for part in snapshot.sets}
    state = {"setup": views.setup(snapshot, metrics), "progress": views.progress(snapshot, whole_errors=False)}
    return page("dashboard.html", saved=state | {"views": saved, "details": details})
