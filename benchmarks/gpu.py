"""RoBERTa-base runs per hour on one GPU, beside Trainer in the same precision.

    python -m benchmarks.gpu [--posts N] [--small]

It needs neither Ray nor a download.
The model has random weights and the posts are random words, with lengths like those of Gab posts. A run is two
epochs and scoring, in a worker that is already warm. With `train_layers` that is the worker's second run, and with
`features` it includes embedding. `--small` shrinks the model, to try the script on a CPU.
"""

import argparse
import multiprocessing
import tempfile
import time
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from benchmarks.trainer import partly_frozen, trainer_arguments
from fullgrid.hardware.devices import probe
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.families import MODELS
from fullgrid.trainables.settings import EncoderSettings
from fullgrid.training_set import Memo, TrainingSet

WORDS = 50_265
LEVELS: list[dict[str, int]] = [{}, {"train_layers": 2}, {"lora": 8}]


def save_model(folder: str, small: bool) -> None:
    backend = Tokenizer(
        models.WordLevel(
            {word: i for i, word in enumerate(["<s>", "<pad>", "</s>", "a", *map(str, range(4, WORDS))])}, "a"
        )
    )
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="<pad>").save_pretrained(folder)
    sizes = {"hidden_size": 48, "num_hidden_layers": 2, "intermediate_size": 64} if small else {}
    config = transformers.RobertaConfig(vocab_size=WORDS, max_position_embeddings=514, type_vocab_size=1, **sizes)
    transformers.RobertaModel(config).save_pretrained(folder)


def one_run(side: str, folder: str, texts: list[str], labels: np.ndarray, level: dict[str, int], memo: Memo) -> None:
    held_out = texts[: len(texts) // 4]
    if side != "Trainer":
        targets, weights = np.eye(2, dtype=np.float32)[labels], np.ones(2, np.float32)
        data = TrainingSet(texts, targets, np.arange(len(texts)), weights, 0, cuda_graphs=side == "graphs", memo=memo)
        if side == "features":
            MODELS["linear"].function(data, features=folder, max_length=64).predict(held_out)
        else:
            EncoderModel.fit("encoder", data, EncoderSettings(checkpoint=folder, **level)).predict(held_out)
        return
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    ids = tokenizer(texts, truncation=True, max_length=64)["input_ids"]
    rows = [{"input_ids": each, "label": int(label)} for each, label in zip(ids, labels, strict=True)]
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, use_kernels=False)
    with tempfile.TemporaryDirectory() as scratch:
        mixed = {name: probe().precision == name for name in ("bf16", "fp16")}
        arguments = trainer_arguments(scratch, num_train_epochs=2, per_device_eval_batch_size=32, **mixed)
        trainer = transformers.Trainer(
            partly_frozen(model, **level), arguments, train_dataset=rows, processing_class=tokenizer
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        trainer.predict(rows[: len(held_out)])


def worker(side: str, level: dict[str, int], folder: str, posts: int, start: Any, results: Any) -> None:
    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    lengths = np.clip(rng.lognormal(3.2, 0.8, posts).astype(int), 1, 200)
    texts = [" ".join(map(str, 4 + rng.zipf(1.2, length) % (WORDS - 4))) for length in lengths]
    labels = rng.integers(2, size=posts)
    memo, warm_up = Memo(), posts if "train_layers" in level and side != "Trainer" else 128
    one_run(side, folder, texts[:warm_up], labels[:warm_up], level, memo)
    start.wait(600)
    began = time.perf_counter()
    one_run(side, folder, texts, labels, level, memo)
    results.put((time.perf_counter() - began, torch.cuda.max_memory_reserved() if probe().count else 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=22_000)
    parser.add_argument("--small", action="store_true")
    arguments, context, baseline = parser.parse_args(), multiprocessing.get_context("spawn"), None
    cases = [("Trainer", 1), ("eager", 1), ("graphs", 1), ("eager", 8), ("graphs", 4)]
    cases = cases if probe().count else cases[:2]
    plan = [(level, *case) for level in LEVELS for case in (cases[:3] if level else [*cases, ("features", 1)])]
    with tempfile.TemporaryDirectory() as folder:
        save_model(folder, arguments.small)
        for level, side, at_once in plan:
            start, results = context.Barrier(at_once), context.SimpleQueue()
            workers = [
                context.Process(target=worker, args=(side, level, folder, arguments.posts, start, results))
                for _ in range(at_once)
            ]
            for each in workers:
                each.start()
            for each in workers:
                each.join()
            if any(each.exitcode for each in workers):
                print(f"{side} × {at_once} {level or ''}: failed")
                continue
            seconds, memory = np.max([results.get() for _ in workers], axis=0)
            rate = 3600 * at_once / seconds
            baseline = rate if side == "Trainer" or not baseline else baseline
            print(
                f"{side:8} × {at_once} {level or ''}: {rate:6.0f} runs an hour, {rate / baseline:.2f}×, "
                f"{memory / 2**30:.1f} GiB a run",
                flush=True,
            )


if __name__ == "__main__":
    main()
