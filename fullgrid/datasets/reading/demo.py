"""The demo's synthetic corpus: made-up posts about a bicycle hire scheme, and simulated annotators."""

import random

import pandas as pd

_THINGS = "bike saddle brake app dock lock basket bell chain gear map helpdesk tyre light pass receipt".split()
_SOUR = "broken useless awful filthy rusty dreadful faulty hopeless wobbly overpriced unsafe miserable".split()
_MILD = "slow stiff noisy odd worn heavy damp fiddly plain late".split()
_SWEET = "lovely smooth handy clean quick sturdy cheap comfortable reliable bright fine great".split()
_WHEN = "today yesterday tonight again lately downtown uphill somehow honestly overall".split()
_ERRANDS = "market library harbour station park office museum river school bakery".split()


def _clause(rng: random.Random, mood: float) -> tuple[str, float]:
    """A remark, and how much of a complaint it is."""
    if rng.random() < 0.25:
        return f"{rng.choice(['rode', 'cycled', 'went'])} to the {rng.choice(_ERRANDS)} {rng.choice(_WHEN)}", 0.0
    words, weight = rng.choices([(_SOUR, 1.0), (_MILD, 0.45), (_SWEET, -0.3)], [mood, 0.3, 1 - mood])[0]
    verb = rng.choice(["was", "is", "felt", "seemed"])
    if rng.random() < 0.15:
        verb, weight = "was not", 0.55 if weight < 0 else -0.1
    return f"the {rng.choice(_THINGS)} {verb} {rng.choice(words)} {rng.choice(_WHEN)}", weight


def demo_votes(n_posts: int = 1500, seed: int = 0) -> pd.DataFrame:
    """A row per vote. Each simulated annotator has a threshold of their own, and is sometimes inattentive."""
    rng = random.Random(seed)
    thresholds = {f"simulated_{number}": rng.gauss(0.95, 0.2) for number in range(1, 9)}
    rows = []
    for post in range(1, n_posts + 1):
        mood = rng.betavariate(0.6, 2.6)
        clauses = [_clause(rng, mood) for _ in range(rng.randint(2, 3))]
        text = rng.choice([" and ", ", ", " but "]).join(words for words, _ in clauses).capitalize() + "."
        for annotator in rng.sample(sorted(thresholds), rng.choice([3, 3, 4, 5])):
            felt = sum(weight for _, weight in clauses) + rng.gauss(0, 0.4)
            rows.append((post, annotator, text, "complaint" if felt > thresholds[annotator] else "other"))
    return pd.DataFrame(rows, columns=["id", "annotator", "text", "label"])
