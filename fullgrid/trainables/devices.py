"""What the rest of fullgrid may ask about the device that models train on. Importing it loads no torch."""

from fullgrid.hardware.devices import Device, gpu_allowed, gpu_failure, probe

__all__ = ["Device", "gpu_allowed", "gpu_failure", "probe"]
