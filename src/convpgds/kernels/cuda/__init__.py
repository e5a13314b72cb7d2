"""CUDA C kernels, compiled by NVRTC and launched by PyCUDA on torch's own tensors."""
