"""BERTopic's defaults from a Parquet file to topics, with nothing of ours imported.

python peer_bertopic.py FILE writes topics.json: each row's topic, or -1 for an outlier.
"""

import json
import sys
from pathlib import Path

from bertopic import BERTopic
from pyarrow import parquet


def main(path: str) -> None:
    texts = parquet.read_table(path, columns=["text"])["text"].to_pylist()
    topics, _ = BERTopic().fit_transform(texts)  # a seed would hold UMAP to one thread
    Path("topics.json").write_text(json.dumps(list(map(int, topics))))


if __name__ == "__main__":
    main(sys.argv[1])
