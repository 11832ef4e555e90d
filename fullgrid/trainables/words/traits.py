"""Planning the word models."""

import math

from fullgrid.trainables.traits import Files, Options, Traits
from fullgrid.trainables.words.glove import vector_size


class WordTraits(Traits):
    def defaults(self, given: Options, files: Files, training_posts: int) -> Options:
        """Learning from scratch takes some 200 steps, so a small corpus gets more epochs, in all its cells."""
        return {"epochs": min(10, max(3, math.ceil(200 * 32 / training_posts)))}

    def checked(self, options: Options, files: Files) -> Options:
        if not options["embeddings"]:
            return options
        return options | {"embedding_size": vector_size(files.used[options["embeddings"]].source)}

    def tokenizers(self, options: Options) -> list[str | None]:
        return [None]
