"""The paper's semi-supervised comparator: masked-word training, then fine-tuning, of DistilBERT.

The sizes below fit two CPU cores. Raise them on a GPU, where this peer should do better.
"""

import numpy as np
import torch
from torch import Tensor
from transformers import (
    AutoModelForMaskedLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    get_linear_schedule_with_warmup,
)

from convpgds.text import Corpus
from convpgds.text.batches import labelled_part, sample_documents, targets_of

NAME = "distilbert/distilbert-base-uncased"
TOKENS = 128  # a document's last ones, which is where a review sums up
BATCH_SIZE = 8
MASKED_DOCUMENTS = 2_000
LABELLED_DOCUMENTS = 1_000
EPOCHS = 3
LEARNING_RATE = 4e-5


def bert_scores(corpus: Corpus, test: np.ndarray) -> Tensor:
    """[n, classes] logits for the documents `test`."""
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("medium")  # bfloat16 products, where they are faster
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(NAME, truncation_side="left")

    def tokens(indices: np.ndarray, **options):
        texts = [corpus.texts[index].replace("<br />", " ") for index in indices]
        return tokenizer(texts, truncation=True, max_length=TOKENS, **options)

    def padded(indices: np.ndarray) -> dict[str, Tensor]:
        return dict(tokens(indices, padding=True, return_tensors="pt"))

    hide = DataCollatorForLanguageModeling(tokenizer)
    language_model = AutoModelForMaskedLM.from_pretrained(NAME).to(device)
    unlabelled = _batches(sample_documents(corpus.train, MASKED_DOCUMENTS), 1)
    _fit(language_model, [hide(tokens(indices)["input_ids"]) for indices in unlabelled])

    classifier = AutoModelForSequenceClassification.from_pretrained(
        NAME, num_labels=len(corpus.codebook.classes)
    ).to(device)
    classifier.base_model.load_state_dict(language_model.base_model.state_dict())
    labelled = sample_documents(labelled_part(corpus, corpus.train), LABELLED_DOCUMENTS)
    batches = _batches(labelled, EPOCHS)
    _fit(classifier, [padded(each) | {"labels": targets_of(corpus, each)} for each in batches])

    with torch.inference_mode():
        chunks = np.array_split(test, -(-len(test) // BATCH_SIZE))
        return torch.cat([_run(classifier.eval(), padded(each)).logits.cpu() for each in chunks])


def _batches(indices: np.ndarray, epochs: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    order = np.concatenate([rng.permutation(indices) for _ in range(epochs)])
    return np.array_split(order, -(-len(order) // BATCH_SIZE))


def _run(model, batch: dict[str, Tensor]):
    used = ("input_ids", "attention_mask", "labels")
    return model(**{name: batch[name].to(model.device) for name in used if name in batch})


def _fit(model, batches: list[dict[str, Tensor]]) -> None:
    optimizer = torch.optim.AdamW(model.train().parameters(), LEARNING_RATE, fused=True)
    schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
    for batch in batches:
        _run(model, batch).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
