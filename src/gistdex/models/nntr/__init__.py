"""`nntr`: the Neural Network for Text Representation (Keller & Bengio 2005).

    NNTR(w, d) = MLP_T([MLP_W(one-hot w), MLP_D(TF-IDF of d)])                    (equation 2)

is trained to be high where the word occurs in the passage and low elsewhere. A passage's vector is
MLP_D's output. Its score for a query is the normalised sum of NNTR(w, d) over the query's words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from gistdex.arrays import unit_rows
from gistdex.models.contract import Encoder, Model
from gistdex.models.nntr.perceptron import Layers, forward
from gistdex.models.settings import setting
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK = 256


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

    # The departures from the paper. The preset `published` turns them all off.
    svd_start: bool = setting(True, "start from an SVD, not at random")
    activation: str = setting("relu", "what hidden units compute", choices=("relu", "tanh"))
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

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "retrieval": {"outputs": 10, "hidden": (25,)},
        "filtering": {"outputs": 10, "hidden": (10,)},
        "published": {
            "outputs": 10,
            "hidden": (25,),
            "words": 1_000_000,
            "batch": 64,
            "pairs": 16,
            "steps": 2_000,
            "rate": 0.5,
            "svd_start": False,
            "activation": "tanh",
            "min_passages": 1,
            "damping": False,
            "unit_outputs": False,
            "dropout": 0,
            "balance": 1,
            "even_passages": False,
            "adam": False,
            "joint_rate": 1,
            "query_idf": False,
            "burstiness": 0,
        },
    }


@dataclass(frozen=True, eq=False)
class Network(Encoder):
    word: Layers
    document: Layers
    joint: Layers
    activation: str
    damping: bool
    unit_outputs: bool
    query_weights: np.ndarray
    """What each word weighs in a query."""

    dot_product: ClassVar[bool] = False

    def inputs(self, corpus: Corpus) -> "csr_array":
        """TF-IDF: (passages, vocabulary)."""
        if not self.damping:
            return self.vocabulary.counts(corpus).multiply(self.vocabulary.idf).tocsr()
        x = self.vocabulary.weights(corpus)
        x.data /= np.repeat(np.sqrt(x.power(2).sum(axis=1)), np.diff(x.indptr))
        return x

    def encode(self, corpus: Corpus) -> np.ndarray:
        x = self.inputs(corpus)
        # In float32 a batch and a single row would round differently.
        sums = (x @ self.document[0]).astype(np.float64)
        vectors = forward(self.document, sums, self.activation)[-1].astype(np.float32)
        vectors[np.diff(x.indptr) == 0] = 0
        return unit_rows(vectors) if self.unit_outputs else vectors

    def encode_query(self, terms: Sequence[str], text: str = "") -> np.ndarray | None:
        """A row for each word: its weight, then what it adds to the joint MLP's first layer."""
        words, counts = self.vocabulary.bag(terms)
        if not len(words):
            return None
        weights = counts * self.query_weights[words]
        u = forward(self.word, self.word[0][words], self.activation)[-1]
        return np.column_stack([weights / weights.sum(), u @ self.joint[0][: u.shape[1]]])

    def score(self, query: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        scores = np.zeros(len(vectors), np.float32)
        for start in range(0, len(vectors), _BLOCK):
            block = slice(start, start + _BLOCK)
            sums = vectors[block] @ self.joint[0][-vectors.shape[1] :]
            for word in query:
                nntr = forward(self.joint, sums + word[1:], self.activation)[-1][:, 0]
                scores[block] += word[0] * nntr
        return scores

    def word_vectors(self) -> np.ndarray:
        u = forward(self.word, self.word[0].copy(), self.activation)[-1]
        return u - u.mean(axis=0)


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> Network:
    from gistdex.models.nntr.training import train

    return train(corpus, settings, seed, progress)


MODEL = Model(
    name="nntr",
    summary="three MLPs that say whether a word belongs in a passage (Keller & Bengio 2005)",
    settings=Settings,
    encoder=Network,
    trainer=_train,
)
