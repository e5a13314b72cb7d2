"""Documents as a pretrained sentence encoder sees them. Needs the `pretrained` extra."""

import numpy as np
import torch
from tqdm import tqdm

from convpgds.errors import UserError
from convpgds.features.pieces import Pieces
from convpgds.text import Corpus

_BATCH, _TOKENS, _CHARACTERS = 32, 128, 2_000


@torch.no_grad()
def encode_pieces(name: str, corpus: Corpus, pieces: Pieces) -> np.ndarray:
    """[n, size] unit vectors: the mean state over each piece's first tokens."""
    try:
        from transformers import AutoModel, AutoTokenizer
    except ImportError as error:
        raise UserError('sentence_encoder needs an extra: pip install ".[pretrained]"') from error
    name = name.removeprefix("hf:")
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        encoder = AutoModel.from_pretrained(name, trust_remote_code=False).eval()
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise UserError(f"Cannot load sentence_encoder={name}: {cause}") from error
    texts, vectors = _openings(corpus, pieces), []
    order = np.argsort([len(text) for text in texts])  # so that little is padding
    batches = np.array_split(order, len(order) // _BATCH + 1)
    for rows in tqdm(batches, "Encoding", disable=None, leave=False):
        options = {"truncation": True, "max_length": _TOKENS, "padding": True}
        tokens = tokenizer([texts[row] for row in rows], return_tensors="pt", **options)
        states = encoder(**tokens).last_hidden_state * tokens["attention_mask"][:, :, None]
        vectors.append(torch.nn.functional.normalize(states.sum(1).float()))
    return torch.cat(vectors).numpy()[np.argsort(order)]


def _openings(corpus: Corpus, pieces: Pieces) -> list[str]:
    """A document's pieces are about equally long, so each begins at its share of the text."""
    openings = []
    for document, n in zip(*np.unique(pieces.documents, return_counts=True), strict=True):
        text = corpus.texts[document]
        starts = (len(text) * piece // n for piece in range(n))
        openings += [text[start : start + _CHARACTERS] for start in starts]
    return openings
