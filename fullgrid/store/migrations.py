"""Reading what earlier releases stored as if it were in today's format. The files themselves stay as they are."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from fullgrid.records import Run
from fullgrid.scoring.labels import rarest_first

_MODEL_FILES_IN_FORMAT_1 = """README.md fullgrid_model.json model.safetensors terms.json words.json config.json
tokenizer.json tokenizer_config.json special_tokens_map.json""".split()


def manifest(given: dict[str, Any]) -> dict[str, Any]:
    """It keeps its `format`, which tells planning that its cells' ids are older than the revisions."""
    if given["format"] > 1:
        return given
    design = {"validation": 0.1, "seed": given["split_seed"]}
    return given | {"posts": given["corpus"], "design": design, "model_files": given["assets"]}


def run(record: Run, format: int, n_classes: int) -> Run:
    """Format 1 chose the positive class part by part, so these two scores are computed anew."""
    for scores in record.metrics.values() if format == 1 and n_classes == 2 else []:
        for metric in ("average_precision", "roc_auc"):
            scores.pop(metric, None)
    return record


def posts(table: pa.Table) -> pa.Table:
    """Format 1 had one fixed validation part, and kept no groups and no order of ties."""
    if "fold" in table.column_names:
        return table
    size, classes = len(table), json.loads(table.schema.metadata[b"classes"])
    votes = np.stack([table[f"votes_{name}"].to_numpy() for name in classes], axis=1)
    # The order came from the corpus before any post was left out, so the posts that won a tie have the last word.
    labels, tied = pc.index_in(table["label"], pa.array(classes)).to_numpy(), votes == votes.max(axis=1, keepdims=True)
    beat = sparse.csr_array((np.ones(size), (labels, np.arange(size))), (len(classes), size)) @ tied > 0
    np.fill_diagonal(beat, False)
    ties, left = [], rarest_first(votes).tolist()
    while left:
        ties.append(left.pop(int(beat[np.ix_(left, left)].any(axis=0).argmin())))
    added = {"fold": np.full(size, -1, np.int16), "unit": np.arange(size), "group": pa.repeat("", size)}
    for name, column in (added | {"gold": np.zeros(size, bool)}).items():
        table = table.append_column(name, [column])
    return table.rename_columns({"aside": "stopping"}).replace_schema_metadata({"ties": json.dumps(ties)})


def description(given: dict[str, Any]) -> dict[str, Any]:
    """It keeps its `format`, which tells that the model knows words as plain letters and digits."""
    if given["format"] > 1:
        return given
    between = [name for name in given["classes"] if name not in (given["rarest"], given["largest"])]
    return given | {"ties": [[given["rarest"], *between, given["largest"]]], "files": _MODEL_FILES_IN_FORMAT_1}
