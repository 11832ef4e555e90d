"""The top of the ranking, as a notebook shows `Results`."""

from fullgrid.analysis.pages.html import page, table_of
from fullgrid.analysis.reports.ranking import ranking
from fullgrid.analysis.reports.status import status
from fullgrid.store.snapshot import Snapshot

ROWS = 10


def ranking_html(snapshot: Snapshot) -> str:
    """A fragment with no script and no style sheet. Errors are left out, since notebooks get shared."""
    report = ranking(snapshot, top=ROWS).noting(snapshot.manifest.credited(""))
    return page("notebook.html", summary=status(snapshot).caption.splitlines()[0], ranking=table_of(report))
