"""`nntr`: the Neural Network for Text Representation (Keller & Bengio 2005).

    NNTR(w, d) = MLP_T([MLP_W(one-hot w), MLP_D(TF-IDF of d)])                    (equation 2)

is trained to be high where the word occurs in the passage and low elsewhere. A passage's vector is
MLP_D's output. Its score for a query is the normalised sum of NNTR(w, d) over the query's words.
"""

from gistdex.models.comparison.nntr.network import Network
from gistdex.models.comparison.nntr.settings import Settings
from gistdex.models.contract import Model
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Network:
    from gistdex.models.comparison.nntr.training import train

    return train(corpus, settings, seed, progress)


MODEL = Model(
    name="nntr",
    summary="three MLPs that say whether a word belongs in a passage (Keller & Bengio 2005)",
    settings=Settings,
    encoder=Network,
    trainer=_train,
)
