"""Whole training steps, inference, and how a step's cost grows."""

from collections.abc import Iterator

import torch
from common import print_table

from bench.generated import generated_documents
from bench.setting import Setting, milliseconds, peak_gigabytes
from convpgds.features.reading import Reading
from convpgds.text import DataSettings, prepare_documents

FEW_STEPS = 3


def run_steps(setting: Setting) -> None:
    n_steps = 10 if setting.quick else 40
    own, tokens = setting.time_steps(setting.variant(), n_steps)
    print(f"\nPeak resident memory so far: {peak_gigabytes():.2f} GB.")
    if setting.device == "cuda":
        print(f"Peak GPU memory: {torch.cuda.max_memory_allocated() / 1e9:.2f} GB.")

    def scaled(*overrides: str, n_steps: int = n_steps) -> float:
        """The time for a step of as many tokens as ours, since a few batches may be untypical."""
        time, its_tokens = setting.time_steps(setting.variant(*overrides), n_steps, skipped=1)
        return time * tokens / its_tokens

    def rows() -> Iterator[tuple[str, float]]:
        yield "Hybrid step", own
        yield "The encoder's forward and backward pass alone", _encoder_alone(setting, tokens)
        yield "Hybrid step, `backend=reference`", scaled("backend=reference", n_steps=FEW_STEPS)
        yield "Hybrid step, no sweeps", scaled("inference.sweeps=0")
        plain = "inference.sweeps=0", "backend=reference"
        yield "Hybrid step, no sweeps, `backend=reference`", scaled(*plain, n_steps=FEW_STEPS)
        yield "Hybrid step, `bf16-mixed`", scaled("trainer.precision=bf16-mixed", n_steps=FEW_STEPS)
        predictor, batch = setting.learner.checked()[0], setting.step_at(0).random.batch
        for name, sample in (("encoder", False), ("sampler", True)):
            reader = predictor.evaluating(sample=sample).reader
            time = milliseconds(lambda reader=reader: Reading(reader, batch).proportions)
            yield f"Inference by the {name}", time * tokens / batch.n_positions

    header = f"25 documents, {tokens:,.0f} tokens", "ms", "Times a hybrid step"
    print_table(header, ([name, f"{time:.1f}", f"{time / own:.2f}"] for name, time in rows()))


def _encoder_alone(setting: Setting, tokens: float) -> float:
    learner, first = setting.learner, setting.learner.steps_done + 2
    batches = [setting.step_at(first + i).random.batch for i in range(8)]
    encoder, state = learner.model.encoder, learner.model.globals
    gradients = [[torch.ones_like(part) for part in encoder(batch, state)] for batch in batches]

    def passes() -> None:
        for batch, gradient in zip(batches, gradients, strict=True):
            encoder.zero_grad()
            torch.autograd.backward(list(encoder(batch, state)), gradient)

    return milliseconds(passes, 2) * tokens / sum(batch.n_positions for batch in batches)


def run_growth(setting: Setting) -> None:
    """On generated text, from a random start."""
    cases = [(200, 30_000, 13), (50, 30_000, 13), (800, 30_000, 13), (200, 3_000, 13)]
    cases += [(200, 55_000, 13), (200, 30_000, 3), (200, 30_000, 52)]

    def row(n_filters: int, n_words: int, sentences: int) -> list[object]:
        data = DataSettings(vocabulary_size=n_words, min_count=1)
        corpus = prepare_documents(generated_documents(150_000 // sentences, sentences), data, 0)
        choices = f"model.filters={n_filters}", "start=random", "word_vectors=null"
        learner = setting.new_learner(*choices, corpus=corpus)
        time, tokens = setting.time_steps(learner, 12, skipped=4)
        sizes = n_filters, len(corpus.codebook.words), round(tokens / 25)
        return [*(f"{size:,}" for size in sizes), f"{time:.0f}", f"{1e3 * time / tokens:.1f}"]

    header = "K", "V", "Tokens a document", "ms a step", "µs a token"
    print_table(header, (row(*case) for case in cases))
