"""What a model's config.json tells, without torch or transformers."""

from typing import Any

POSITIONS_AFTER_PADDING = frozenset(
    "camembert data2vec-text esm ibert layoutlmv3 lilt longformer luke markuplm mpnet roberta roberta-prelayernorm "
    "xlm-roberta xlm-roberta-xl xmod".split()
)
"""Architectures whose first position is the padding id plus one."""
_RELATIVE_POSITIONS = ("t5", "mt5", "umt5")
_ONE_LAYER_HEADS = ("albert", "bert", "gpt2", "llama", "megatron-bert", "mistral", "mobilebert", "qwen2", "qwen3")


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
    if kind in POSITIONS_AFTER_PADDING and config.get("position_embedding_type") != "rotary":
        return positions - 1 - (1 if kind == "mpnet" else config.get("pad_token_id", 1))
    return positions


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
