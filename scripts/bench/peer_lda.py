"""tomotopy's LDA from a Parquet file to topics, with nothing of ours imported.

python peer_lda.py FILE TOPICS SEED WORKERS reads stop_words.txt, and writes lda.json.
"""

import json
import re
import sys
from pathlib import Path

import tomotopy
from pyarrow import parquet

ITERATIONS = 1_000


def main(path: str, n_topics: int, seed: int, workers: int) -> None:
    stop_words = set(Path("stop_words.txt").read_text().split())
    model, rows = tomotopy.LDAModel(k=n_topics, min_df=5, seed=seed), []
    for row, text in enumerate(parquet.read_table(path, columns=["text"])["text"].to_pylist()):
        words = [word for word in re.findall(r"\w\w+", text.lower()) if word not in stop_words]
        if model.add_doc(words) is not None:
            rows.append(row)
    model.train(ITERATIONS, workers=workers)
    result = {
        "rows": rows,
        "shares": [document.get_topic_dist().tolist() for document in model.docs],
        "words": [[word for word, _ in model.get_topic_words(k, 10)] for k in range(n_topics)],
        "tokens": model.num_words,
    }
    Path("lda.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
