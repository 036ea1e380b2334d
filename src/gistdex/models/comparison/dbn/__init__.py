"""`dbn`: semantic hashing with a deep belief network (Salakhutdinov & Hinton 2007).

The lowest layer is a constrained Poisson model of a passage of L words, and binary restricted
Boltzmann machines stand on it:

    v | h ~ Poisson(L softmax(k + W h)),    P(h_j = 1 | v) = sigmoid(b_j + W_j . v)

Each is trained in turn by CD-1. The stack is then unrolled into an autoencoder and fine-tuned with
Gaussian noise added to the code layer's input, which drives the code units towards 0 and 1. A
text's code is those units, thresholded.
"""

from gistdex.models.comparison.dbn.network import BeliefNetwork
from gistdex.models.comparison.dbn.settings import Settings
from gistdex.models.contract import Model
from gistdex.models.openmp import import_torch_extra
from gistdex.progress import Progress
from gistdex.text.corpus import Corpus


def _train(corpus: Corpus, settings: Settings, seed: int, progress: Progress) -> BeliefNetwork:
    import_torch_extra("torch", "torch", "training dbn")
    from gistdex.models.comparison.dbn.training import train

    return train(corpus, settings, seed, progress)


MODEL = Model(
    name="dbn",
    summary="semantic hashing: a deep autoencoder of bits (Salakhutdinov & Hinton 2007)",
    settings=Settings,
    encoder=BeliefNetwork,
    trainer=_train,
    bits=128,
)
