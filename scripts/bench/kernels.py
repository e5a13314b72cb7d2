"""Each kernel beside its reference, and beside the time of its memory traffic alone."""

from collections.abc import Callable
from dataclasses import replace

import torch
from common import print_table

from bench.setting import Setting, milliseconds
from convpgds.inference.conditionals import draw_shrinkage, filter_posterior
from convpgds.inference.local import LocalSampler
from convpgds.inference.sgmcmc import Pace, step_simplex
from convpgds.kernels import load_kernels
from convpgds.kernels.interface import Kernels

Stages = dict[str, tuple[Callable[[], object], int]]
"""For each stage: how to run it, and the bytes that it must read and write at the least."""


def stages(setting: Setting, kernels: Kernels) -> Stages:
    learner = setting.variant().to(setting.device)
    model, stepper, settings = learner.model.globals, learner.stepper, learner.inference
    step = setting.step_at(learner.steps_done)
    batch, sampler = step.random.batch, LocalSampler(kernels, model)
    posterior = [part.detach().requires_grad_() for part in learner.model.encoder(batch, model)]

    def forward():
        return kernels.draw_posterior(batch, model.filters, *posterior, 0)

    def backward():
        torch.autograd.grad(sum(part.sum() for part in draw[1:]), posterior, retain_graph=True)

    def allocate():
        sums, scales = draw.sums.detach().clone(), sampler.held_scales(batch)
        return sampler.draw_counts(batch, draw.weights, sums, scales, 0)

    def update_filters(**changes):
        changed, counted = replace(settings, **changes), filter_posterior(model, statistics.cells)
        state = model.filter_matrix, stepper.filter_mass
        pace = Pace.at(changed, step.rho, learner.steps_done)
        step_simplex(kernels, changed, *state, *counted, pace, 0)

    def update_shrinkage():
        averages = stepper.transitions.round(), stepper.first, stepper.exposure
        draw_shrinkage(kernels, model, *averages, 0)

    draw = forward()
    state = allocate()
    sampler.sweep(state, settings.sweeps, 0)
    statistics, _ = sampler.collect(state, 0)
    w, sums, filters = draw.weights.nbytes, draw.sums.nbytes, model.filters.nbytes
    rows = len(batch.words.unique()) * model.filters[0].nbytes
    pi = model.transitions.nbytes
    return {
        "Weibull draw, likelihood and KL: forward": (forward, 4 * w + rows),
        "The same: backward": (backward, 6 * w + rows),
        "Count allocation": (allocate, w + rows),
        "One local sweep": (lambda: sampler.sweep(state, 1, 0), rows + 2 * sums + pi),
        "Tables and transition counts": (lambda: sampler.collect(state, 0), 2 * sums + 2 * pi),
        "v, xi and beta": (update_shrinkage, 2 * pi),
        "TLASGR update of D": (update_filters, 2 * filters),
        "The same, with noise": (lambda: update_filters(temperature=1.0), 4 * filters),
        "CIR update of D": (lambda: update_filters(simplex_step="cir"), 4 * filters),
    }


def run(setting: Setting) -> None:
    source = torch.ones(64_000_000, device=setting.device)
    target = torch.empty_like(source)
    bandwidth = 2 * source.nbytes / milliseconds(lambda: target.copy_(source))  # bytes a ms
    fast, plain = (
        stages(setting, load_kernels(backend, setting.device)) for backend in ("auto", "reference")
    )
    times = {}

    def row(name: str) -> list[str]:
        (work, n_bytes), budget = fast[name], 0.2 if setting.quick else 0.6
        times[name], reference = milliseconds(work, budget), milliseconds(plain[name][0], budget)
        ratios = reference / times[name], times[name] / (n_bytes / bandwidth)
        return [name, f"{times[name]:.2f}", f"{reference:.1f}", *(f"{x:.1f}" for x in ratios)]

    header = "Stage", "ms", "Reference, ms", "Times as fast", "Times the memory floor"
    print_table(header, map(row, fast))
    noise = milliseconds(lambda: torch.randn_like(setting.learner.model.globals.filters))
    shares = (times[name] / noise for name in ("TLASGR update of D", "The same, with noise"))
    print(f"\nA copy moves {bandwidth / 1e6:.1f} GB/s. torch.randn_like(D) takes {noise:.1f} ms.")
    print("The TLASGR update takes {:.2f} of that, and {:.2f} with noise.".format(*shares))
