"""Choosing a device and a precision, with pretend GPUs, and keeping torch's state apart from the caller's."""

import pickle
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

from fullgrid.hardware import devices
from fullgrid.hardware.devices import gpu_allowed, gpu_failure, probe
from fullgrid.hardware.torch_state import device
from fullgrid.trainables.encoders.model import EncoderModel
from fullgrid.trainables.families import MODELS
from fullgrid.trainables.loop import stepper
from fullgrid.trainables.network import on_device
from fullgrid.trainables.settings import EncoderSettings
from tests.tiny_models import easy_task

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="pretends on a machine without a GPU")
GIB = 2**30
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device\nCompile with...")


@pytest.fixture
def machine(monkeypatch):
    """Takes each GPU's (generation, GiB, error of an operation on it), and gives the list of those that were tried."""

    def pretend(*gpus, start_error=None):
        tried, ones = [], torch.ones

        def start():
            if start_error:
                raise start_error

        def ones_anywhere(*size, device=None, **options):
            if str(device).startswith("cuda"):
                tried.append(torch.device(device).index)
                if error := gpus[tried[-1]][2]:
                    raise error
            return ones(*size, **options)

        def properties(index):
            return SimpleNamespace(name=f"Model {index}", major=gpus[index][0], total_memory=gpus[index][1] * GIB)

        monkeypatch.setattr(devices, "_sign_of_gpu", lambda: True)
        monkeypatch.setattr(torch.cuda, "init", start)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
        monkeypatch.setattr(torch, "ones", ones_anywhere)
        return tried

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices._best_device.cache_clear()
    devices._say_once.cache_clear()
    yield pretend
    devices._best_device.cache_clear()


def test_a_machine_without_a_gpu_is_probed_without_torch():
    code = (
        "import sys; from fullgrid.hardware.devices import probe; import fullgrid.search.planning.model_files;"
        "found = probe(); print(found.kind, found.count, found.memory, {'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "cpu 0 0 set()\n"


@pytest.mark.parametrize(("generation", "precision"), [(6, "fp32"), (7, "fp16"), (8, "bf16"), (9, "bf16")])
def test_a_working_gpu_is_tried_once(machine, generation, precision):
    tried = machine((generation, 24, None), (generation, 16, None))
    found = pickle.loads(pickle.dumps(probe()))
    assert (found.kind, found.precision, found.memory, found.count) == ("cuda", precision, 16 * GIB, 2)
    assert (probe().why_not, tried) == (None, [0, 1])


def test_an_unsupported_gpu_is_passed_over_and_a_full_one_is_not(machine):
    machine((3, 2, NO_KERNEL), (8, 24, torch.OutOfMemoryError("CUDA out of memory.")))
    assert (probe().count, probe().memory, device()) == (1, 24 * GIB, torch.device("cuda:1"))
    assert "GPU 0, Model 0" in probe().why_not


def test_a_gpu_that_is_not_allowed_is_not_touched(machine):
    tried = machine((8, 24, None))
    with gpu_allowed(False):
        model = MODELS["cnn"].function(easy_task(n=32), epochs=1)
    assert (tried, model.notes) == ([], [])
    assert device().type == "cuda"
    assert model.predict(["the park"]).shape == (1, 2)


@pytest.mark.parametrize(
    ("gpus", "start_error", "reason"),
    [
        ([(3, 12, NO_KERNEL)], None, "no kernel image"),
        ([], RuntimeError("The NVIDIA driver on your system is too old (found version 11040)."), "too old"),
        ([], AssertionError("Torch not compiled with CUDA enabled"), "not compiled"),
    ],
)
@pytest.mark.parametrize("family", ["cnn", "encoder"])
def test_training_and_predicting_use_the_cpu_and_say_why(
    machine, encoders, tmp_path, capsys, family, gpus, start_error, reason
):
    machine(*gpus, start_error=start_error)
    options = {"checkpoint": encoders["bert"]} if family == "encoder" else {}
    model = MODELS[family].function(easy_task(n=32), epochs=1, **options)
    assert (probe().kind, probe().count, [reason in note for note in model.notes]) == ("cpu", 0, [True])
    model.save(tmp_path)
    capsys.readouterr()
    for _ in range(2):
        MODELS[family].load(tmp_path).predict_windows(["the park"], False)
    assert capsys.readouterr().err.splitlines() == model.notes


def test_apples_gpu_is_not_counted(machine, monkeypatch):
    monkeypatch.setattr("platform.system", lambda: "Darwin")
    monkeypatch.setattr("platform.machine", lambda: "arm64")
    assert (probe().count, "Apple" in probe().why_not) == (0, True)


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (torch.OutOfMemoryError("Tried to allocate 20.00 MiB"), "memory"),
        (torch.AcceleratorError("CUDA error: out of memory"), "memory"),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), "memory"),
        (RuntimeError("cuDNN error: CUDNN_STATUS_ALLOC_FAILED"), "memory"),
        (RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"), "memory"),
        (RuntimeError("CUDA error: device-side assert triggered"), "fatal"),
        (RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"), "fatal"),
        (RuntimeError("Expected a CUDA tensor"), None),
        (RuntimeError("DefaultCPUAllocator: not enough memory"), None),
        (ValueError("no class named 'CUDA error: out of memory'"), None),
    ],
)
def test_what_a_failure_means(error, kind):
    assert gpu_failure(error) == kind


@pytest.fixture
def precision(monkeypatch):
    """Makes the CPU compute as a GPU of some precision would."""
    return lambda name: monkeypatch.setattr("fullgrid.trainables.network.precision_on", lambda _: name)


def test_fp16_scales_the_loss_and_skips_a_step_that_overflows(precision, encoders):
    data, settings, seen = easy_task(n=8), EncoderSettings(checkpoint=encoders["bert"], dropout=0), {}
    for name in ("fp32", "fp16"):
        precision(name)
        ours = EncoderModel.fresh(settings, 2, 0)
        network, head = ours.network.train(), ours.network.model.classifier.weight
        raw, types = [], []
        head.register_hook(lambda gradient, raw=raw: raw.append(gradient.norm().item()))
        network.register_forward_hook(lambda _, __, logits, types=types: types.append(logits.dtype))
        step = stepper(network, settings, on_gradients=lambda raw=raw, head=head: raw.append(head.grad.norm().item()))
        tensors = [on_device(data.targets), *network.inputs(ours.encode(data.texts))]
        step(1e-3, tensors)
        seen[name] = *raw, *types
    size = seen["fp32"][0]
    assert seen["fp16"] == (pytest.approx(1024 * size, rel=0.02), pytest.approx(size, rel=0.02), torch.float16)
    before = head.detach().clone()
    head.register_hook(lambda gradient: gradient * torch.inf)
    step(1e-3, tensors)
    assert head.equal(before)


def test_other_architectures_avoid_fp16(precision, encoders):
    network = EncoderModel.fresh(EncoderSettings(checkpoint=encoders["xlnet"]), 2, 0).network
    for offered, taken in [("fp16", "fp32"), ("bf16", "bf16")]:
        precision(offered)
        assert network.precision == taken


@pytest.mark.parametrize("family", ["lstm", "bilstm_attention"])
def test_an_lstm_is_kept_out_of_autocast(precision, monkeypatch, family):
    precision("bf16")
    seen, lstm = set(), torch.lstm
    monkeypatch.setattr(
        torch, "lstm", lambda x, *rest: seen.add((x.dtype, torch.is_autocast_enabled("cpu"))) or lstm(x, *rest)
    )
    MODELS[family].function(easy_task(n=8), epochs=1).predict(["the park"])
    assert seen == {(torch.float32, False)}


@pytest.mark.parametrize("family", ["bert", "distilbert"])
def test_attention_never_takes_cudnn(encoders, monkeypatch, family):
    seen, attend = set(), torch.nn.functional.scaled_dot_product_attention
    monkeypatch.setattr(
        "torch.nn.functional.scaled_dot_product_attention",
        lambda *given, **options: seen.add(torch.backends.cuda.cudnn_sdp_enabled()) or attend(*given, **options),
    )
    MODELS["encoder"].function(easy_task(n=8), checkpoint=encoders[family], dropout=0).predict(["the park"])
    assert (seen, torch.backends.cuda.cudnn_sdp_enabled()) == ({False}, True)


def test_no_state_passes_between_a_run_and_its_caller(encoders, monkeypatch):
    def run():
        return MODELS["encoder"].function(easy_task(n=32), checkpoint=encoders["bert"]).predict(["the park"])

    def state():
        flags = torch.get_default_dtype(), torch.get_float32_matmul_precision(), torch.is_grad_enabled()
        return *flags, torch.get_rng_state().tolist(), transformers.logging.get_verbosity()

    plain = run()
    for name in ("WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_NTASKS"):
        monkeypatch.setenv(name, "4")
    torch.set_default_dtype(torch.float64)
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.inference_mode(), torch.autocast("cpu"):
            torch.manual_seed(99)
            before, found = state(), run()
            assert state() == before
    finally:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
    assert np.array_equal(found, plain)
    assert not torch.distributed.is_initialized()
