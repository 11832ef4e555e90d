"""Trainer's arguments at fullgrid's default settings, for every peer."""

from typing import Any


def trainer_arguments(folder: str, **others: Any) -> Any:
    from transformers import TrainingArguments

    quiet = {"save_strategy": "no", "logging_strategy": "no", "report_to": [], "disable_tqdm": True}
    return TrainingArguments(folder, per_device_train_batch_size=32, warmup_steps=0.06, **quiet, **others)
