"""A training step of real encoders on the CPU: fullgrid, Trainer on the same batches, and the matrix-product rate."""

import os
import subprocess
import sys
import tempfile
import time
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, PrinterCallback, Trainer, TrainerCallback

from benchmarks.common import corpus_of, data_block, model_folder
from benchmarks.trainer import partly_frozen, trainer_arguments
from fullgrid.hardware.products import dense
from fullgrid.search.hardware import Shape
from fullgrid.search.worker.process import configure_process
from fullgrid.trainables.encoders.embedding import cut_embedding
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.encoders.partial import training_part
from fullgrid.trainables.loop import stepper
from fullgrid.trainables.network import on_device
from fullgrid.trainables.settings import EncoderSettings
from fullgrid.training_set import Memo

MODELS = {
    "sentence-transformers/all-MiniLM-L6-v2": 12,
    "google-bert/bert-base-cased": 4,
    "FacebookAI/roberta-base": 4,
    "albert/albert-base-v2": 4,
    "distilbert/distilbert-base-uncased": 4,
    "sentence-transformers/all-mpnet-base-v2": 4,
}
"""With how many steps to time, after one to warm up."""


class Clock(TrainerCallback):
    def __init__(self) -> None:
        self.times: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.times.append(time.perf_counter())


def matrix_rate(tokens: int, hidden: int) -> float:
    """FLOP/s of the model's largest product, at the median of several tries."""
    left, right, bias = torch.randn(tokens, hidden), torch.randn(4 * hidden, hidden), torch.zeros(4 * hidden)
    times = [time.perf_counter() for _ in range(21) if dense(left, right, bias) is not None]
    return 8 * tokens * hidden**2 / np.median(np.diff(times))


def time_side(side: str, name: str, lora: str | None = None) -> None:
    """Print seconds per step; for fullgrid also the share of the matrix-product rate."""
    corpus, steps = corpus_of(data_block("davidson")), MODELS[name]
    settings = EncoderSettings(
        checkpoint=model_folder(name), cpu_precision="bf16" if side == "bf16" else None, lora=lora
    )
    ours = EncoderModel.fresh(settings, 3, 0)
    order = np.random.default_rng(0).permutation(corpus.rows("train"))
    posts, labels = ours.encode(corpus.texts[order].tolist()), corpus.labels[order]
    if side == "trainer":
        rows = [{"input_ids": post.tolist(), "label": int(label)} for post, label in zip(posts, labels, strict=True)]
        model = AutoModelForSequenceClassification.from_pretrained(settings.checkpoint, num_labels=3, use_kernels=False)
        clock = Clock()
        with tempfile.TemporaryDirectory() as folder:
            arguments = trainer_arguments(folder, max_steps=steps + 1, train_sampling_strategy="sequential")
            trainer = Trainer(
                partly_frozen(model, settings.lora),
                arguments,
                train_dataset=rows,
                processing_class=ours.tokenizer,
                callbacks=[clock],
            )
            trainer.remove_callback(PrinterCallback)
            trainer.train()
        print(np.diff(clock.times).mean())
        return
    configure_process(Shape(os.cpu_count() or 1, 0))
    times, rates, config = [], [], ours.network.config
    with training_part(ours.network, settings, Memo()), cut_embedding(ours.network.model, posts, settings):
        step = stepper(ours.network.train(), settings)
        for start in range(0, 32 * (steps + 1), 32):
            mass = np.eye(3, dtype=np.float32)[labels[start : start + 32]]
            began = time.perf_counter()
            step(1e-5, [on_device(mass), *ours.network.inputs(posts[start : start + 32])])
            times.append(time.perf_counter() - began)
            rates.append(matrix_rate(1024, config.hidden_size))  # Between steps, as a machine's speed drifts.
    seconds, tokens = np.mean(times[1:]), sum(map(len, posts[32 : 32 * (steps + 1)])) / steps
    layer = (
        6
        * tokens
        * (4 * config.hidden_size**2 + 2 * config.hidden_size * ours.network.layers[0].expand.weight.shape[0])
    )
    rate, depth = np.median(rates), config.num_hidden_layers
    # The last layer sees one token a post, so it does 32 / tokens of a layer's work.
    print(seconds, rate, layer * depth / seconds / rate, layer * (depth - 1 + 32 / tokens) / seconds / rate)


def measured(side: str, name: str, *lora: str) -> list[float]:
    """What `time_side` prints, in a process of its own."""
    command = [sys.executable, "-m", __spec__.name, side, name, *lora]
    return list(map(float, subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()))


def main() -> None:
    for name in MODELS:
        (seconds, rate, nominal, done), (theirs,) = measured("fullgrid", name), measured("trainer", name)
        print(
            f"{name:40} fullgrid {1000 * seconds:5.0f} ms  Trainer {1000 * theirs:5.0f} ms  "
            f"{theirs / seconds:.2f}×  "
            f"of {rate / 1e9:.0f} GFLOP/s: {nominal:.0%} by every layer's products, {done:.0%} by those really made",
            flush=True,
        )


if __name__ == "__main__":
    time_side(*sys.argv[1:]) if sys.argv[1:] else main()
