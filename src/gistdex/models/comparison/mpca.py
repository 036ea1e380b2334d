"""`mpca`: multinomial PCA (Buntine 2002).

    m ~ Dirichlet(alpha),    x ~ Multinomial(L, Omega m)

This is LDA, with m for theta and Omega for beta, written for counts instead of a sequence of words.
The two are one model, so they share their code and give the same results.
"""

from dataclasses import replace

from gistdex.models.comparison import lda

MODEL = replace(
    lda.MODEL, name="mpca", summary="multinomial PCA (Buntine 2002): the same model as lda"
)
