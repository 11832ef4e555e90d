import pytest
import torch


@pytest.fixture(scope="session")
def on_gpu():
    return torch.cuda.is_available()


@pytest.fixture(scope="session")
def tolerance(on_gpu):
    """A GPU computes in bf16, which has three digits."""
    return 0.03 if on_gpu else 1e-5
