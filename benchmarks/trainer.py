"""Trainer's arguments at fullgrid's default settings, for every peer."""

from typing import Any


def trainer_arguments(folder: str, **others: Any) -> Any:
    from transformers import TrainingArguments

    quiet = {"save_strategy": "no", "logging_strategy": "no", "report_to": [], "disable_tqdm": True}
    return TrainingArguments(folder, per_device_train_batch_size=32, warmup_steps=0.06, **quiet, **others)


def partly_frozen(model: Any, lora: int | None = None, train_layers: int | None = None) -> Any:
    """A BERT or RoBERTa with peft's adapters on queries and values, or with all but its top layers frozen."""
    if train_layers:
        model.base_model.requires_grad_(False).encoder.layer[-train_layers:].requires_grad_(True)
    if not lora:
        return model
    from peft import LoraConfig, get_peft_model

    return get_peft_model(model, LoraConfig(task_type="SEQ_CLS", r=lora, lora_alpha=2 * lora))
