"""The results folder: plain Parquet and JSON, on a disk or in an object store."""

from fullgrid.store.folder import Folder
from fullgrid.store.runs import Store, Stored

__all__ = ["Folder", "Store", "Stored"]
