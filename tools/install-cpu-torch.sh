#!/bin/sh
# install-cpu-torch.sh PYTHON: on Linux with no NVIDIA GPU, installs torch's CPU build if it can be had. The default
# build brings gigabytes of CUDA libraries.
python=$1
if [ "$(uname)" != Linux ] || [ -e /dev/nvidiactl ] || [ -e /dev/dxg ] || "$python" -c 'import torch' 2>/dev/null; then
  exit 0
fi
offered=$("$python" -m pip index versions torch 2>/dev/null | grep -o '[0-9.]*+cpu' | head -n 1)
if [ -n "$offered" ]; then
  "$python" -m pip install --quiet "torch==$offered"
else # uv knows where PyTorch keeps its own builds.
  "$python" -m pip install --quiet uv && "$python" -m uv pip install --quiet --python "$python" --torch-backend cpu torch
fi || echo "The CPU build of torch could not be had, so the default build will be installed." >&2
