"""Short made-up articles, each with a subject and with a mood that has nothing to do with it."""

from collections import Counter

import numpy as np

_LEADS = {
    "markets": ["profit", "stocks", "shares"],
    "science": ["software", "physics", "orbit"],
    "sport": ["game", "team", "season"],
}
SUBJECTS = {
    name: [*leads, *(name[:3] + a + b for a in "bdgklmnp" for b in "aeiouy")]
    for name, leads in _LEADS.items()
}
_MOODS = {"glad": ["happily", "luckily"], "sad": ["sadly", "alas"]}
_GRAMMAR = ["the", "of", "and", "in", "a", "was"]


def newsroom(n, seed):
    """Texts, subjects and moods. Only sport has the phrase `home run`, but all have both words."""
    random, rows = np.random.default_rng(seed), []
    for number in range(n):
        subject, mood = list(SUBJECTS)[number % 3], str(random.choice(list(_MOODS)))
        sentences = ["A home run" if subject == "sport" and number % 2 else "A run at home"]
        for _ in range(3):
            own = subject if random.random() < 0.9 else str(random.choice(list(SUBJECTS)))
            pairs = zip(random.choice(_GRAMMAR, 3), random.choice(SUBJECTS[own], 3), strict=True)
            words = [random.choice(_MOODS[mood]), *(word for pair in pairs for word in pair)]
            sentences.append(" ".join(words).capitalize())
        rows.append((". ".join(sentences) + ".", subject, mood))
    return [list(column) for column in zip(*rows, strict=True)]


def keep_labels(labels, n):
    """The first `n` of each class, and None for the rest."""
    seen = Counter()
    return [label if seen.update([label]) or seen[label] <= n else None for label in labels]
