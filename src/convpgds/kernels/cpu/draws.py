"""Scalar draws applied to flat arrays. Element i uses the stream `fork(key, i)`."""

from convpgds.kernels.cpu import random
from convpgds.kernels.cpu.jit import serial
from convpgds.kernels.cpu.simd import Array


@serial
def log_gamma(key: int, shapes: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = random.log_gamma(random.fork(key, i), shapes[i])


@serial
def crt(key: int, customers: Array, concentrations: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = random.crt(random.fork(key, i), customers[i], concentrations[i])


@serial
def truncated_poisson(key: int, rates: Array, out: Array) -> None:
    for i in range(len(out)):
        out[i] = random.truncated_poisson(random.fork(key, i), rates[i])
