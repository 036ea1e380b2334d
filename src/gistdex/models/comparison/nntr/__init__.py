"""`nntr`: the Neural Network for Text Representation (Keller & Bengio 2005).

    NNTR(w, d) = MLP_T([MLP_W(one-hot w), MLP_D(TF-IDF of d)])                    (equation 2)

is trained to be high where the word occurs in the passage and low elsewhere. A passage's vector is
MLP_D's output. Its score for a query is the normalised sum of NNTR(w, d) over the query's words.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

from gistdex._util.progress import Progress
from gistdex.models.comparison.nntr.network import Network
from gistdex.models.contract import Model
from gistdex.models.settings import setting
from gistdex.text.corpus import Corpus


@dataclass(frozen=True)
class Settings:
    outputs: int = setting(128, "outputs of the document MLP", least=1, most=1024)
    word_outputs: int = setting(0, "outputs of the word MLP; 0 is the same number", most=1024)
    hidden: tuple[int, ...] = setting((256,), "hidden layers of the joint MLP", least=1, most=4096)
    word_hidden: tuple[int, ...] = setting((), "hidden layers of the word MLP", least=1, most=1024)
    document_hidden: tuple[int, ...] = setting(
        (), "hidden layers of the document MLP", least=1, most=1024
    )
    words: int = setting(30_000, "most words in the vocabulary", least=2)
    batch: int = setting(256, "passages in a step", least=1, most=16_384)
    pairs: int = setting(4, "positive words, and negative ones, for a passage", least=1, most=64)
    steps: int = setting(0, "training steps; 0 chooses by the collection's size")
    rate: float = setting(0.01, "the first learning rate, which falls linearly to 0")

    # The preset `published` turns off those of these that depart from the paper, and suits the
    # others, which the paper leaves open, to plain gradient descent.
    svd_start: bool = setting(True, "start from an SVD, not at random")
    activation: str = setting("relu", "what hidden units compute", choices=("relu", "tanh", "abs"))
    min_passages: int = setting(2, "leave out words that are in fewer passages", least=1)
    damping: bool = setting(True, "take log(1 + tf), and scale a passage's TF-IDF to length 1")
    unit_outputs: bool = setting(True, "scale the document MLP's output to length 1")
    dropout: float = setting(0.8, "share of a passage's words hidden in training", most=0.95)
    balance: float = setting(0.4, "a positive pair weighs 1 / df to this power", most=1)
    even_passages: bool = setting(True, "each passage's positive pairs weigh the same in all")
    adam: bool = setting(True, "scale the stochastic gradient by Adam")
    joint_rate: float = setting(0.1, "the joint MLP's rate, as a multiple of the others'")
    query_idf: bool = setting(True, "weigh a query's words by idf")
    burstiness: float = setting(0.7, "and by their cf / df to this power", most=4)
    word_rate: float = setting(1.0, "the rate of the words' table, as a multiple of the others'")

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "retrieval": {"outputs": 10, "hidden": (25,)},
        "filtering": {"outputs": 10, "hidden": (10,)},
        "published": {
            "outputs": 10,
            "hidden": (25,),
            "words": 4_000,
            "batch": 128,
            "pairs": 8,
            "rate": 0.03,
            "svd_start": False,
            "activation": "abs",
            "min_passages": 1,
            "damping": False,
            "unit_outputs": False,
            "dropout": 0,
            "balance": 1,
            "even_passages": False,
            "adam": False,
            "joint_rate": 3,
            "word_rate": 500,
            "query_idf": False,
            "burstiness": 0,
        },
    }


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Network:
    from gistdex.models.comparison.nntr.training import train

    return train(corpus, settings, seed, progress)


MODEL = Model(Settings, Network, _train)
