"""Planning `linear`."""

import re

from fullgrid.errors import InputError
from fullgrid.records import ModelFiles, Step
from fullgrid.trainables.encoders.configs import check_encoder, encoder_shape
from fullgrid.trainables.settings import CHARACTERS, WORDS, LinearSettings
from fullgrid.trainables.traits import PROCESS_BYTES, Cost, Files, Options, Traits, Workload

EMBEDDER = "fullgrid.trainables.encoders.sentences:Embedder"
_E5 = re.compile(r"hub:intfloat/(multilingual-)?e5-(small|base|large)(-v2)?@")
"""These models' cards ask for a prompt that their files do not name."""


def encoders_of(features: list[str] | None) -> list[str]:
    return [name for name in features or [] if name not in (WORDS, CHARACTERS)]


class LinearTraits(Traits):
    deterministic = True

    def checked(self, options: Options, files: Files) -> Options:
        """Neither the order of `features` nor a setting that none of them reads may tell ids apart."""
        features = sorted({_reference(name, files) for name in options["features"] or [WORDS]})
        encoders, options = encoders_of(features), options | {"features": None if features == [WORDS] else features}
        for encoder in encoders:
            check_encoder(files.used[encoder], options["max_length"] or 0)
        if not encoders:
            options |= {"max_length": None, "prompt": None}
        elif options["prompt"] is None and all(map(_E5.match, encoders)):
            options["prompt"] = "query: "
        return options if WORDS in features else options | {"ngrams": LinearSettings().ngrams}

    def cost(self, options: Options, files: dict[str, ModelFiles], workload: Workload) -> Cost:
        features, tokens = options.get("features") or [WORDS], workload.rows * workload.tokens_per_post
        words, characters = (WORDS in features) * tokens * options["ngrams"], (CHARACTERS in features) * tokens * 12
        width = sum(encoder_shape(files[encoder].config)[0] for encoder in encoders_of(features))
        terms = 9 * words**0.72 + 9 * characters**0.65  # Heaps' law.
        values = words + characters + width * workload.rows
        # The solver keeps a dozen copies of the weights, and half as many of the posts' scores.
        solver = (8 if features == [WORDS] else 4) * workload.classes * (12 * (terms + width) + 6 * workload.rows)
        memory = PROCESS_BYTES // 2 + int(solver + 200 * terms + 30 * values)
        return Cost(round(self.weights * values / (2 * tokens)), memory)

    def tokenizers(self, options: Options) -> list[str | None]:
        return [*encoders_of(options.get("features"))]

    def embedders(self, options: Options) -> list[Step]:
        reading = {key: options.get(key) for key in ("max_length", "prompt")}
        return [Step(name=EMBEDDER, options={"folder": x, **reading}) for x in encoders_of(options.get("features"))]


def _reference(name: str, files: Files) -> str:
    try:
        return name if name in (WORDS, CHARACTERS, *files.used) else files.model(name, whole=True)
    except InputError as error:
        raise InputError(f"features: {error}. A feature is {WORDS}, {CHARACTERS} or an encoder") from None
