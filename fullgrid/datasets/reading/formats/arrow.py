"""Parquet files, Arrow tables and Hugging Face datasets. Columns keep their Arrow types."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

SPLIT = "split"
"""The column that names the split of a `DatasetDict` that each row is from."""


def parquet_frames(file: IO[bytes], size: int) -> Iterator[pd.DataFrame]:
    with pq.ParquetFile(file, page_checksum_verification=True) as parquet:
        yield from _frames(parquet.iter_batches(size))


def arrow_frames(source: Any, size: int) -> Iterator[pd.DataFrame]:
    if isinstance(source, pa.Table):
        yield from _frames(source.to_batches(size))
    elif isinstance(source, dict):
        for name, dataset in source.items():
            yield from (frame.assign(**{SPLIT: str(name)}) for frame in arrow_frames(dataset, size))
    else:
        coded = {name: feature for name, feature in (source.features or {}).items() if "ClassLabel" in repr(feature)}
        for frame in _frames(source.with_format("arrow").iter(size)):
            for name, feature in coded.items():
                frame[name] = pd.Series([_named(cell, feature) for cell in frame[name].tolist()], dtype=object)
            yield frame


def _frames(batches: Iterable[Any]) -> Iterator[pd.DataFrame]:
    for batch in batches:
        batch.validate(full=True)
        yield batch.to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)


def _named(cell: Any, feature: Any) -> Any:
    """A cell with each class's name in place of its number. The number -1 stands for no label."""
    inner = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
    if isinstance(cell, list):
        return [_named(item, inner) for item in cell]
    if isinstance(cell, dict):
        return {field: _named(value, inner[field]) for field, value in cell.items()}
    if isinstance(cell, int) and hasattr(feature, "names"):
        return feature.names[cell] if cell >= 0 else None
    return cell
