"""`gist` set to learn broad topics, which classify, cluster and hash better than they rank."""

from gistdex.models import gist
from gistdex.models.gist import WordTable
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus

_PASSAGES_PER_STEP, _FEWEST_STEPS, _MOST_STEPS = 25, 200, 1_000


def train_broad(corpus: Corpus, seed: int, progress: Progress) -> WordTable:
    settings = gist.Settings(
        dimensions=128,
        words=60_000,
        temperature=0.35,
        shortest=8,
        longest=32,
        openings=0.0,
        removal=0.9,
        dropout=0.3,
        batch=512,
        steps=min(max(len(corpus) // _PASSAGES_PER_STEP, _FEWEST_STEPS), _MOST_STEPS),
        rate=0.01,
    )
    encoder = gist.MODEL.train(corpus, settings, seed, progress)
    assert isinstance(encoder, WordTable)
    return encoder
