"""What only `pretrained` does. Its transformer is built here, so nothing is downloaded."""

import shutil

import numpy as np
import pytest

from gistdex.errors import GistdexError
from gistdex.models.pretrained.on_torch import transformer_named
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from tests.models.small import SETTINGS, UNKNOWN_TO_THE_COLLECTION, save_transformer, trained

SentenceTransformer = pytest.importorskip("sentence_transformers").SentenceTransformer

SMALL = SETTINGS["pretrained"]


def test_a_score_mixes_the_two_cosines(corpus, transformer_path):
    joined = trained("pretrained", corpus, **SMALL, name=transformer_path, share=0.3)
    gist = trained("gist", corpus, **SMALL)
    transformer = SentenceTransformer(str(transformer_path), local_files_only=True)
    query, *passages = transformer.encode(["mast keel", *corpus.texts()], normalize_embeddings=True)
    own = gist.encode(corpus) @ gist.encode_query(["mast", "keel"])
    scores = joined.encode(corpus) @ joined.encode_query(["mast", "keel"], "mast keel")
    np.testing.assert_allclose(scores, 0.3 * (passages @ query) + 0.7 * own, atol=1e-5)


@pytest.mark.parametrize(("bits", "size"), [(None, 64), (128, 16)])
def test_it_finds_a_word_that_only_the_transformer_knows(learned, transformer_path, bits, size):
    assert not learned.search(UNKNOWN_TO_THE_COLLECTION, alter=False)
    learned.learn("pretrained", bits=bits, settings=SMALL | {"name": transformer_path})
    hits = learned.search(UNKNOWN_TO_THE_COLLECTION, 5, alter=False)
    assert ["mast" in f"{hit.title} {hit.passage.text}" for hit in hits] == [True] * 5
    assert learned.info()["code_bytes"] == size


def test_a_text_that_is_no_unicode_is_still_encoded(corpus, transformer_path):
    joined = trained("pretrained", corpus, **SMALL, name=transformer_path)
    assert joined.encode(Corpus.from_texts(["mast \udc80"], Analyzer("english"))).any()


def test_a_folder_that_changes_or_goes_is_noticed(learned, transformer_path, tmp_path, monkeypatch):
    folder = shutil.copytree(transformer_path, tmp_path / "mine")
    monkeypatch.chdir(tmp_path)
    learned.learn("pretrained", settings=SMALL | {"name": "mine"})
    monkeypatch.chdir(folder)

    def search_anew():
        transformer_named.cache_clear()
        return learned.search("mast")

    assert search_anew()
    save_transformer(folder, seed=1)
    with pytest.raises(GistdexError, match="has changed since"):
        search_anew()
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(folder)
    with pytest.raises(GistdexError, match="no model folder"):
        search_anew()
    assert learned.search("mast", mode="keyword")


def test_a_folder_that_holds_no_model_leaves_the_old_one(learned, tmp_path):
    with pytest.raises(GistdexError, match="cannot load the model"):
        learned.learn("pretrained", settings={"name": tmp_path})
    assert learned.info()["model"] == "gist"
