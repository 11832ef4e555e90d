"""A LoRA step on the CPU, beside peft with Trainer on the same batches and with the same adapters."""

from benchmarks.common import MINILM, ROBERTA
from benchmarks.steps import measured

for name in (MINILM, ROBERTA):
    ours, theirs = (measured(side, name, "8")[0] for side in ("fullgrid", "trainer"))
    print(f"{name:40} fullgrid {1000 * ours:5.0f} ms  peft {1000 * theirs:5.0f} ms  {theirs / ours:.2f}×", flush=True)
