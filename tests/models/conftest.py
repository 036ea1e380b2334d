"""Small settings for every model, and a transformer small enough to build on the spot."""

import pytest

from gistdex.models.registry import MODEL_NAMES
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from tests import planted
from tests.models.small import (
    SETTINGS,
    save_onnx,
    save_transformer,
    skip_without_its_extra,
    texts_of,
)


@pytest.fixture(scope="session")
def transformer_path(tmp_path_factory):
    pytest.importorskip("sentence_transformers")
    return save_transformer(tmp_path_factory.mktemp("transformer"))


@pytest.fixture(scope="session")
def onnx_path(tmp_path_factory):
    skip_without_its_extra("onnx")
    save_onnx(folder := tmp_path_factory.mktemp("onnx"))
    return folder


@pytest.fixture(scope="session", params=MODEL_NAMES)
def name(request):
    skip_without_its_extra(request.param)
    return request.param


@pytest.fixture(scope="session")
def small(name, request):
    """The settings under which the model learns the planted topics in a moment."""
    if folder := {"pretrained": "transformer_path", "onnx": "onnx_path"}.get(name):
        return SETTINGS[name] | {"name": str(request.getfixturevalue(folder))}
    return SETTINGS[name]


@pytest.fixture(scope="session")
def corpus():
    return Corpus.from_texts(texts_of(planted.records()), Analyzer("english"))
