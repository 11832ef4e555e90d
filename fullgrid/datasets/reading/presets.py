"""Corpora that a sweep can name instead of describing."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import platformdirs

from fullgrid.data_block import Data
from fullgrid.datasets.reading.demo import demo_votes
from fullgrid.errors import InputError, unknown
from fullgrid.terminal import say
from fullgrid.validation import validated


@dataclass(frozen=True)
class Preset:
    columns: dict[str, Any]
    credit: str
    file: str = ""
    url: str = ""
    sha256: str = ""


PRESETS = {
    "ghc": Preset(
        {"text": "Text", "label": "Hate", "id": "ID", "annotator": "Annotator"},
        "Gab Hate Corpus, by Kennedy et al. and their annotators (CC BY 4.0), https://osf.io/edua3",
        "GabHateCorpus_annotations.tsv",
        "https://osf.io/download/wuecz/",
        "70b1b0657a1d715a06ff026395afee8e99f05c4ccc166ff577870260b07aa779",
    ),
    "davidson": Preset(
        {"text": "tweet", "votes": ["hate_speech", "offensive_language", "neither"]},
        "Hate speech and offensive language tweets, by Davidson et al. 2017 and their annotators (MIT licence)",
        "davidson_labeled_data.csv",
        "https://raw.githubusercontent.com/t-davidson/hate-speech-and-offensive-language/"
        "cb50f7e9eb855a99abc51423bf40df0e26d6fe30/data/labeled_data.csv",
        "fcb8bc7c68120ae4af04a5b9acd58585513ede11e1548ebf36a5c2040b6f6281",
    ),
    "demo": Preset(
        {"text": "text", "label": "label", "id": "id", "annotator": "annotator"},
        "Synthetic demo corpus: generated posts with simulated annotators",
    ),
}


def cache_folder() -> Path:
    """Where downloads and translations are kept. It holds posts' text, so only its owner may open it."""
    folder = Path(os.environ.get("FULLGRID_CACHE") or platformdirs.user_cache_dir("fullgrid"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def with_preset(data: Data) -> Data:
    """`data` with its preset's file, columns and credit filled in. What the sweep gives itself comes first."""
    if data.preset is None:
        return data
    if data.preset not in PRESETS:
        raise InputError(f"data.preset: {unknown('preset', data.preset, PRESETS)}")
    preset = PRESETS[data.preset]
    path = data.path if data.path is not None else _download(preset) if preset.url else demo_votes()
    described = validated(Data, {**preset.columns, "credit": preset.credit, "path": path})
    return described.changed(data).model_copy(update={"path": path, "preset": None})


def _download(preset: Preset) -> Path:
    import pooch

    target = cache_folder() / preset.file
    if not target.exists():
        say(f"Downloading {preset.url}\n{preset.credit}")
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(preset.url, f"sha256:{preset.sha256}", preset.file, target.parent))
    except (OSError, ValueError) as error:
        reason = "its checksum is not the expected one" if isinstance(error, ValueError) else type(error).__name__
        raise InputError(
            f"could not get {preset.url} ({reason}). Fetch that file yourself and save it as {target}, "
            "or name it in data.path beside the preset"
        ) from None
