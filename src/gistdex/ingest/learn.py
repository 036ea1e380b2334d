"""Learning a model, and making it the index's own."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from gistdex._util.files import FilePath
from gistdex._util.progress import Progress, notices
from gistdex.document import Document
from gistdex.errors import UsageError
from gistdex.formats.options import Reading
from gistdex.ingest.reading import read_given
from gistdex.models.codes import Codec, SparseCodec, check_bits, fit_codec
from gistdex.models.contract import Encoder, Model, TooLittleTextError
from gistdex.models.near import NearWords
from gistdex.models.pretrained.embedder import located
from gistdex.models.registry import DEFAULT_MODEL, model_named
from gistdex.models.settings import parse_settings
from gistdex.store.embeddings import embed
from gistdex.store.model import TrainedModel
from gistdex.store.reader import Reader
from gistdex.store.segments import SegmentFiles
from gistdex.store.store import Store
from gistdex.text.analyzer import Analyzer
from gistdex.text.corpus import Corpus
from gistdex.text.passages import passage_spans
from gistdex.text.stemming import stemmer_version

MOST_PASSAGES = 100_000
FEWEST_PASSAGES = 10
_CODEC_SAMPLE = 20_000
_BACKGROUND = 1_024
_WORDS_SAMPLED, _LEAST_IN_USE = 500, 2 / 3
"""A collection that has less than this share of its model's words is another collection."""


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
        """The recipe with these choices. Another model starts from its own defaults."""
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
    sources: Sequence[FilePath],
    progress: Progress,
    shards: Sequence[Store] = (),
) -> bool:
    """Learn from the index, its shards or a parallel corpus. False if there is too little text."""
    try:
        with store.read() as snapshot, ExitStack() as stack:
            held = [stack.enter_context(shard.read()) for shard in shards] or [snapshot]
            if sources:
                parallel = read_given(snapshot.settings, Reading(), None, sources)
                corpus = parallel_corpus(parallel, snapshot.analyzer, recipe.seed)
            else:
                corpus = sample_corpus(Reader.of(snapshot, held, None), recipe)
            embed_ahead(recipe, progress, *shards or [store])
            learned = train(corpus, recipe, progress)
            documents = None if sources else sum(one.state.documents for one in held)
    except TooLittleTextError:
        notices.warning("there is too little text to learn from, so %s", _without_learning(store))
        return False
    del corpus
    kept = asdict(replace(recipe, device=None))
    settings = {"recipe": kept, "learned_from": documents, "stemmer_version": stemmer_version()}
    install(store, learned, progress, settings)
    return True


def embed_ahead(recipe: Recipe, progress: Progress, *stores: Store) -> None:
    """A pretrained model reads all passages in one stage, so that the time left can be told."""
    if not (make_embedder := model_named(recipe.model).embedder):
        return
    with ExitStack() as stack:
        parts = []
        for store in stores:
            held = stack.enter_context(store.read())
            files = SegmentFiles(held.connection, store.files, held.analyzer, None)
            parts.append((files.embeddings, files.texts(held.view.segments)))
        embed(make_embedder(recipe.model_settings()), parts, progress)


def ask_for_pretrained(store: Store, name: FilePath | None) -> None:
    """Make it the model that is learned next. With no name, one that is there already will do."""
    last = Recipe.stored(store)
    if name is None and model_named(last.model).embedder:
        return
    named = {} if name is None else {"name": located(os.fspath(name))}
    recipe = last.changed("onnx", None, named, None)
    if recipe != last and (make_embedder := model_named(recipe.model).embedder):
        make_embedder(recipe.model_settings())  # A model that cannot be loaded changes nothing.
        with store.write() as batch:
            batch.update_settings(recipe=asdict(recipe), learned_from=0)  # Learning is due.


def _without_learning(store: Store) -> str:
    with store.read() as snapshot:
        return "the old model stays" if snapshot.learned else "search uses keywords alone"


def is_due(reader: Reader) -> bool:
    """Whether there is no model, or the collection has doubled, been replaced or got new stems."""
    settings, learned = reader.settings, reader.learned
    if not learned or settings.learned_from is None:
        return not learned
    has_doubled = reader.totals.documents >= 2 * settings.learned_from
    if has_doubled or settings.stemmer_version != stemmer_version():
        return True
    if not (known := reader.memo("model words in use")):
        words = [term for term in learned.query.terms if " " not in term]
        sample = words[:: len(words) // _WORDS_SAMPLED + 1]
        known["share"] = len(reader.statistics(sample).terms) / len(sample) if sample else 1
    return known["share"] < _LEAST_IN_USE


def sample_corpus(reader: Reader, recipe: Recipe, rows: Sequence[int] | None = None) -> Corpus:
    """The passages of these documents, or of all. Of too many, a random sample."""
    totals, among = reader.totals, np.asarray(reader.rows() if rows is None else rows)
    size = max(1, MOST_PASSAGES * totals.documents // max(totals.passages, 1))
    if len(among) > size:
        among = np.sort(np.random.default_rng(recipe.seed).choice(among, size, replace=False))
    found = reader.corpus(among.tolist(), in_context=True)
    if not model_named(recipe.model).uses_labels:
        return found.passages
    return found.labelled([one.description[0] for one in reader.fetch(among.tolist(), texts=False)])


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
    return TrainedModel.of(name, encoder, codec, codec.encode(vectors[:_BACKGROUND]), near.result())


def install(
    store: Store, learned: TrainedModel, progress: Progress, settings: Mapping[str, Any]
) -> None:
    """Encode without the write lock, then take it for late arrivals and the switch."""
    with store.read() as snapshot, suppress(OSError):  # A writer may sweep the new files away.
        files = SegmentFiles(snapshot.connection, store.files, snapshot.analyzer, learned, progress)
        for segment in snapshot.view.segments:
            files.encoded(segment)
    with store.write(progress) as batch:
        batch.replace_model(learned)
        batch.update_settings(**settings)
