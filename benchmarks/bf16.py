"""A training step of real encoders on the CPU with `cpu_precision: bf16`, beside the same step in fp32."""

from benchmarks.steps import MODELS, measured
from fullgrid.trainables.network import cpu_has_bf16


def main() -> None:
    if not cpu_has_bf16():
        print("Skipped: this processor has no bf16.")
        return
    for name in MODELS:
        exact, rough = (measured(side, name)[0] for side in ("fullgrid", "bf16"))
        print(f"{name:40} fp32 {1000 * exact:5.0f} ms  bf16 {1000 * rough:5.0f} ms  {exact / rough:.2f}×", flush=True)


if __name__ == "__main__":
    main()
