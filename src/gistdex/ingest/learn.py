"""Learning a model, and making it the index's own."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from gistdex.codes.binary import check_bits, fit_codec
from gistdex.codes.codec import Codec
from gistdex.codes.sparse import SparseCodec
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.options import Reading
from gistdex.ingest.reading import read_sources, stored_reader
from gistdex.models.contract import Encoder, Model, TooLittleTextError
from gistdex.models.near import NearWords
from gistdex.models.registry import DEFAULT_MODEL, model_named
from gistdex.models.settings import parse_settings
from gistdex.progress import Progress, notices
from gistdex.store.model import TrainedModel
from gistdex.store.snapshot import Snapshot
from gistdex.store.store import Store
from gistdex.store.vectors.encoding import encoded_blocks
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.passages import passage_spans

MOST_PASSAGES = 100_000
FEWEST_PASSAGES = 10
_CODEC_SAMPLE = 20_000
_BACKGROUND = 1_024


@dataclass(frozen=True)
class Recipe:
    """How a model is learned. The index keeps the last one."""

    model: str = DEFAULT_MODEL
    bits: int | None = None
    """None takes what suits the model."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Only those that the user set."""
    seed: int = 0
    device: str | None = None
    """Where to train. It belongs to the machine, so it is not kept."""

    @classmethod
    def stored(cls, store: Store) -> Self:
        with store.read() as snapshot:
            return cls(**snapshot.settings.recipe)

    def changed(
        self,
        model: str | None,
        bits: int | None,
        settings: Mapping[str, Any],
        seed: int | None,
        device: str | None = None,
    ) -> Self:
        """What is not given stays, except that another model starts from its own defaults."""
        name = model_named(model or self.model).name
        last = self if name == self.model else replace(self, model=name, bits=None, settings={})
        recipe = replace(
            last,
            bits=last.bits if bits is None else check_bits(bits),
            settings={**last.settings, **{key: _plain(value) for key, value in settings.items()}},
            seed=last.seed if seed is None else seed,
            device=device,
        )
        recipe.model_settings()
        if (codes := recipe.settings.get("codes", "binary")) not in ("binary", "sparse"):
            raise UsageError(f"codes are binary or sparse, not {codes!r}")
        if recipe.sparse and not model_named(name).encoder.dot_product:
            raise UsageError(f"{name} does not score by a dot product: use codes=binary")
        if recipe.seed < 0:
            raise UsageError(f"the seed cannot be negative, and it is {recipe.seed}")
        return recipe

    @property
    def sparse(self) -> bool:
        return self.settings.get("codes") == "sparse"

    def model_settings(self) -> Any:
        own = {key: value for key, value in self.settings.items() if key != "codes"}
        return parse_settings(self.model, model_named(self.model).settings, own)


def _plain(value: Any) -> Any:
    """Settings are kept as JSON, which has no paths."""
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def learn(
    store: Store,
    recipe: Recipe,
    sources: Sequence[str | os.PathLike[str]],
    progress: Progress,
    shards: Sequence[Store] = (),
) -> bool:
    """Learn from the index, its shards or a parallel corpus. False if there is too little text."""
    try:
        with store.read() as snapshot, ExitStack() as stack:
            held = [stack.enter_context(shard.read()) for shard in shards] or [snapshot]
            if sources:
                reader = stored_reader(snapshot.settings, Reading())
                parallel = read_sources(reader, sources)
                corpus = parallel_corpus(parallel, snapshot.analyzer, recipe.seed)
                for file in reader.unreadable:
                    notices.warning("skipped %s", file.message)
            else:
                share = MOST_PASSAGES // len(held)
                corpus = Corpus.joined([sample_corpus(one, recipe, share) for one in held])
            learned = train(corpus, recipe, progress)
            documents = None if sources else sum(one.totals.documents for one in held)
    except TooLittleTextError:
        notices.warning("there is too little text to learn from, so %s", _without_learning(store))
        return False
    del corpus
    kept = asdict(replace(recipe, device=None))
    install(store, learned, progress, {"recipe": kept, "learned_from": documents})
    return True


def _without_learning(store: Store) -> str:
    with store.read() as snapshot:
        return "the old model stays" if snapshot.learned else "search uses keywords alone"


def is_due(store: Store, documents: int | None = None) -> bool:
    """Whether there is no model, or the collection has doubled since it gave one."""
    with store.read() as snapshot:
        if not snapshot.learned:
            return True
        learned_from = snapshot.settings.learned_from
        return (
            learned_from is not None
            and (documents or snapshot.totals.documents) >= 2 * learned_from
        )


def sample_corpus(snapshot: Snapshot, recipe: Recipe, most: int = MOST_PASSAGES) -> Corpus:
    """The passages of a random sample of documents, about `most` of them."""
    totals = snapshot.totals
    if totals.passages <= most:
        rows = snapshot.rows.live()
    else:
        size = max(1, most * totals.documents // totals.passages)
        rows = snapshot.rows.sample(size, np.random.default_rng(recipe.seed))
    analyses, labelled = snapshot.rows.analyses(rows), model_named(recipe.model).uses_labels
    return snapshot.rows.corpus_of(analyses, in_context=True, labelled=labelled)


def parallel_corpus(documents: Iterable[Document], analyzer: Analyzer, seed: int) -> Corpus:
    """An even sample of a stream's passages, in bounded memory."""
    rng = np.random.default_rng(seed)
    passages = (
        (f"{'' if start else document.title}\n{document.text[start:end]}", document.labels)
        for document in documents
        for start, end in passage_spans(document.text)
    )
    kept: list[tuple[str, tuple[str, ...]]] = []
    for seen, passage in enumerate(passages):
        if seen < MOST_PASSAGES:
            kept.append(passage)
        elif (place := rng.integers(seen + 1)) < MOST_PASSAGES:
            kept[place] = passage
    return Corpus.from_texts((text for text, _ in kept), analyzer, [labels for _, labels in kept])


def train(corpus: Corpus, recipe: Recipe, progress: Progress) -> TrainedModel:
    if len(corpus) < FEWEST_PASSAGES:
        raise TooLittleTextError(f"{len(corpus)} passages are too few to learn from: add more")
    model = model_named(recipe.model)
    bits = model.bits if recipe.bits is None else recipe.bits
    settings = recipe.model_settings()
    if recipe.device:
        model = _on_device(model, recipe.device)
    encoder = model.train(corpus, settings, recipe.seed, progress, bits=bits).compacted()
    return with_codes(model.name, encoder, corpus, bits, recipe)


def _on_device(model: Model, device: str) -> Model:
    trainer: Callable[..., Encoder] = model.trainer
    if "device" not in inspect.signature(trainer).parameters:
        raise UsageError(f"{model.name} trains on the CPU only: leave out --device")
    return replace(model, trainer=partial(trainer, device=device))


def with_codes(
    name: str, encoder: Encoder, corpus: Corpus, bits: int, recipe: Recipe
) -> TrainedModel:
    """Fit the codec to a sample of the corpus, while a second thread finds the near words."""
    # The codec's many small products are quicker without BLAS's own threads.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as pool:
        near = pool.submit(NearWords.of, encoder)
        sample = np.random.default_rng(recipe.seed).permutation(len(corpus))[:_CODEC_SAMPLE]
        vectors = encoder.encode(corpus.select(sample))
        vectors = vectors[vectors.any(axis=1)]
        if not len(vectors):
            raise TooLittleTextError("the documents share too few words to learn from: add more")
        if recipe.sparse:
            codec: Codec = SparseCodec.fit(vectors, len(corpus), recipe.bits, recipe.seed)
        else:
            codec = fit_codec(vectors, bits, recipe.seed, rotate=not encoder.signs_are_bits)
    return TrainedModel(name, encoder, codec, codec.encode(vectors[:_BACKGROUND]), near.result())


def install(
    store: Store, learned: TrainedModel, progress: Progress, settings: Mapping[str, Any]
) -> None:
    """Encode without the write lock, then take it for late arrivals and the switch."""
    with store.read() as snapshot:
        last_row = snapshot.totals.last_row
        blocks = list(encoded_blocks(snapshot.rows, snapshot.rows.live(), learned, progress))
        compacted = snapshot.state.keywords
    with store.write() as batch:
        rows = batch.before.rows
        if batch.state.keywords != compacted:  # `compact` has forgotten what was removed meanwhile.
            blocks, last_row = [], 0
        blocks += encoded_blocks(rows, rows.live(after=last_row), learned, progress)
        batch.replace_model(learned, blocks)
        batch.update_settings(**settings)
