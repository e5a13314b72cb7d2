"""A copy of a model, with room for more words and more themes."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from convpgds.fitted.phrases import Usage
from convpgds.fitted.predictor import Predictor
from convpgds.networks.assembly import Model
from convpgds.text import Codebook


def grown(predictor: Predictor, codebook: Codebook, leaves: Sequence[int]) -> Predictor:
    """`codebook` goes on from the predictor's, and each new theme has so many `leaves`.

    New words, themes, subthemes and filters come last. They start with no weight in the global
    variables, and the classifier ignores them.
    """
    old, sizes = predictor.model, predictor.plan.model
    each = (sizes.filters - sizes.background) // sizes.leaves if leaves else 0
    added = each * sum(leaves)
    larger = replace(
        sizes,
        themes=sizes.themes + len(leaves),
        subthemes=sizes.subthemes and sizes.subthemes + sum(leaves),
        filters=sizes.filters + added,
    )
    plan = replace(predictor.plan, model=larger)
    model = Model.from_plan(plan, len(codebook.words), len(codebook.classes))
    model = model.requires_grad_(False).eval().to(predictor.device)

    for name, value in model.globals.state_dict().items():
        before = getattr(old.globals, name)
        value.zero_()[tuple(map(slice, before.shape))] = before
    if added:
        owners = torch.arange(sizes.leaves, larger.leaves).repeat_interleave(each)
        model.globals.theme_of_filter[sizes.filters :] = owners
    if added and sizes.subthemes:
        parents = torch.arange(sizes.themes, larger.themes).repeat_interleave(torch.tensor(leaves))
        model.globals.theme_of_subtheme[sizes.leaves :] = parents
    if old.encoder is not None and model.encoder is not None:
        _copy_encoder(old.encoder, model.encoder, old.encoder.word_table, added)
    if old.head is not None and model.head is not None:
        _copy_head(old.head, model.head)
    if old.other_half is not None and model.other_half is not None:
        model.other_half.weight[: sizes.filters] = old.other_half.weight

    probe, (weights, phrases) = predictor.probe, predictor.usage
    if probe is not None:
        wider = probe.linear._replace(weights=nn.functional.pad(probe.linear.weights, (0, added)))
        probe = replace(probe, linear=wider)
    return replace(
        predictor,
        plan=plan,
        codebook=codebook,
        model=model,
        usage=Usage([*weights, *[0.0] * added], [*phrases, *[[]] * added]),
        probe=probe,
        chains=[],  # they know nothing of the new text
    )


def _copy_encoder(old: nn.Module, new: nn.Module, table: nn.Embedding | None, added: int) -> None:
    """A new word has the unknown word's vector, as it had; a new filter is read as the average."""
    values = new.state_dict()
    for name, before in old.state_dict(keep_vars=True).items():
        value = values[name]
        if table is not None and before is table.weight:
            value.copy_(before[0])[: len(before)] = before
            continue
        for axis in _longer_axes(before, value):
            more = value.shape[axis] - before.shape[axis]
            # An axis can hold several blocks of filters, such as their means and their shapes.
            blocks = more // added if added and more % added == 0 else 1
            parts = before.unflatten(axis, (blocks, -1))
            mean = parts.mean(axis + 1, keepdim=True).repeat_interleave(more // blocks, axis + 1)
            before = torch.cat([parts, mean], axis + 1).flatten(axis, axis + 1)
        value.copy_(before)


def _copy_head(old: nn.Module, new: nn.Module) -> None:
    """A head's inputs grow with the root of the number of filters, so its weights shrink."""
    values = new.state_dict()
    for name, before in old.state_dict().items():
        value = values[name]
        scale = (before.numel() / value.numel()) ** 0.5
        value.zero_()[tuple(map(slice, before.shape))] = before * scale


def _longer_axes(before: Tensor, after: Tensor) -> list[int]:
    return [axis for axis in range(before.ndim) if before.shape[axis] != after.shape[axis]]
