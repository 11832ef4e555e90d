"""What a model's files tell, without torch or transformers, and so how its runs are planned."""

import fnmatch
from pathlib import Path
from typing import Any

from fullgrid.errors import InputError
from fullgrid.records import ModelFiles
from fullgrid.trainables.traits import PROCESS_BYTES, Cost, Files, Options, Traits, Workload
from fullgrid.training_set import MEMO_BYTES

LARGE_HIDDEN_SIZE = 1024
WEIGHT_FILES = ("model*.safetensors", "pytorch_model*.bin")
_SMALL_FILES = ("*.json", "*.txt", "*.model", "*.spm", "*.codes")
_MODULE_FOLDERS = "[0-9]_*"
"""Where a sentence model keeps what follows its encoder."""
_VOCABULARIES = ("tokenizer.json", "tekken.json", "*vocab*", "*.model", "*.spm")
_NO_VOCABULARY = ("canine", "perceiver", "t5")
"""Architectures that may read characters or bytes."""
POSITIONS_AFTER_PADDING = frozenset(
    "camembert data2vec-text esm ibert layoutlmv3 lilt longformer luke markuplm mpnet roberta roberta-prelayernorm "
    "xlm-roberta xlm-roberta-xl xmod".split()
)
"""Architectures whose first position is the padding id plus one."""
_RELATIVE_POSITIONS = ("t5", "mt5", "umt5")
_ONE_LAYER_HEADS = ("albert", "bert", "gpt2", "llama", "megatron-bert", "mistral", "mobilebert", "qwen2", "qwen3")


def files_in(folder: Path) -> list[str]:
    return [path.relative_to(folder).as_posix() for path in (*folder.iterdir(), *folder.glob(f"{_MODULE_FOLDERS}/*"))]


def needed_files(names: list[str], source: str) -> list[str]:
    """The files that loading a model needs, with the weights in one format only. Those in subfolders come last."""
    inner = [
        name for file in ("config.json", *WEIGHT_FILES) for name in fnmatch.filter(names, f"{_MODULE_FOLDERS}/{file}")
    ]
    names = sorted(name for name in names if "/" not in name)
    weights = next((found for pattern in WEIGHT_FILES if (found := fnmatch.filter(names, pattern))), None)
    if weights is None or "config.json" not in names:
        raise InputError(f"{source} is not a Hugging Face model: it needs a config.json and PyTorch weights")
    small = [name for name in names if any(fnmatch.fnmatch(name, pattern) for pattern in _SMALL_FILES)]
    return small + weights + sorted(inner)


def encoder_shape(config: dict[str, Any]) -> tuple[int, int]:
    """The hidden size and the number of layers, under whichever names an architecture gives them."""
    hidden = next((config[key] for key in ("hidden_size", "d_model", "dim") if key in config), 768)
    layers = next((config[key] for key in ("num_hidden_layers", "n_layer", "n_layers") if key in config), 12)
    return hidden, layers


def weight_count(config: dict[str, Any]) -> int:
    hidden, layers = encoder_shape(config)
    return 12 * layers * hidden**2 + config.get("vocab_size", 0) * hidden


def first_position(config: dict[str, Any]) -> int:
    kind = config.get("model_type")
    if kind not in POSITIONS_AFTER_PADDING or config.get("position_embedding_type") == "rotary":
        return 0
    return 1 + (1 if kind == "mpnet" else config.get("pad_token_id", 1))


def summary(config: dict[str, Any]) -> dict[str, Any]:
    """The part of a config that is stored with a sweep."""
    kept = {key: value for key, value in config.items() if isinstance(value, int | str)}
    labels = {"named_labels": len(config["id2label"])} if config.get("id2label") else {}
    return kept | labels | {"architectures": list(config.get("architectures") or [])}


def longest_input(config: dict[str, Any]) -> int | None:
    """The most tokens that the model reads, special ones included."""
    kind = config.get("model_type")
    positions = next((config[k] for k in ("max_position_embeddings", "n_positions", "max_seq_len") if k in config), -1)
    if not isinstance(positions, int) or positions <= 0 or kind in _RELATIVE_POSITIONS:
        return None
    return positions - first_position(config)


def head_fits(config: dict[str, Any], n_classes: int | None) -> bool:
    """From a `summary`: whether transformers would load classifier weights of the checkpoint for these classes."""
    kind, names = config.get("model_type"), config["architectures"]
    # RoBERTa and its like give the heads of other tasks other names.
    others = () if kind in POSITIONS_AFTER_PADDING else ("ForTokenClassification", "ForMultipleChoice")
    if names and not any(name.endswith(("ForSequenceClassification", *others)) for name in names):
        return False
    if not names and not (config.get("finetuning_task") or config.get("named_labels")):
        return False
    size = config.get("named_labels") or config.get("num_labels", 2)
    return n_classes in (None, size) or kind not in _ONE_LAYER_HEADS


def check_encoder(files: ModelFiles, max_length: int) -> None:
    """Raises InputError if no run of this model could work."""
    longest = longest_input(files.config)
    if longest is not None and longest < max_length:
        raise InputError(f"max_length is {max_length}, but this model reads at most {longest} tokens")
    needs_vocabulary = files.files and files.config.get("model_type") not in _NO_VOCABULARY
    if needs_vocabulary and not any(fnmatch.filter(files.files, pattern) for pattern in _VOCABULARIES):
        raise InputError(f"{files.source} has no tokenizer: save one beside it with `tokenizer.save_pretrained`")


class EncoderTraits(Traits):
    def defaults(self, given: Options, files: Files, training_posts: int) -> Options:
        """Large encoders collapse at the usual learning rate. The fewer weights train, the higher it must be."""
        large = encoder_shape(files.used[given["checkpoint"]].config)[0] >= LARGE_HIDDEN_SIZE
        for key, rate in (("lora", 1e-3), ("train_layers", 2e-4)):
            if given.get(key) not in (None, "none"):
                return {"learning_rate": rate / 2 if large else rate}
        return {"learning_rate": 1e-5} if large else {}

    def checked(self, options: Options, files: Files) -> Options:
        model, top = files.used[options["checkpoint"]], options["train_layers"]
        check_encoder(model, options["max_length"])
        if top and model.config.get("model_type") == "albert":
            raise InputError("ALBERT's layers share their weights, so train_layers cannot freeze some; try lora")
        if top and model.config and top > (layers := encoder_shape(model.config)[1]):
            raise InputError(f"train_layers is {top}, but this model has {layers} layers")
        return options

    def cost(self, options: Options, files: dict[str, ModelFiles], workload: Workload) -> Cost:
        config = files[options["checkpoint"]].config
        (hidden, layers), top, lora = encoder_shape(config), options.get("train_layers"), options.get("lora")
        stored, passed = weight_count(config), 12 * (top or layers) * hidden**2
        trained = 0 if lora else passed if top else stored
        frozen = min(MEMO_BYTES, int(5 * workload.rows * workload.tokens_per_post * hidden)) if top else 0
        # A trained weight has a gradient, two Adam moments and a bf16 copy. A token keeps some 16 vectors a layer.
        memory = 4 * stored + 14 * trained + 64 * workload.tokens_per_batch * (top or layers) * hidden + frozen
        return Cost(passed * 2 // 3 if lora else passed, PROCESS_BYTES + memory)

    def tokenizers(self, options: Options) -> list[str | None]:
        return [options["checkpoint"]]
