# Many segments as one collection. The calls that it answers are in the files that follow.
#
# Outside the engine, a document goes by its *row*: its row in its shard's store, times the number
# of shards, plus the shard's number. Inside, the documents of all segments are numbered in one run.

cdef enum:
    MOST_TERMS_KEPT = 100_000


@cython.final
cdef class Part:
    """A segment, and its place in one reader."""

    cdef Segment segment
    cdef Dictionary dictionary
    cdef Deletions left
    cdef Vectors vectors
    cdef u32 index, shard
    cdef u32 base  # The number of its first document. It is a multiple of 64.
    cdef u32 passage_base


@cython.final
@cython.no_gc
cdef class Term:
    """A term's entry in each part, kept so that it is looked up once."""

    cdef str name
    cdef str stem  # For a spelling. Any other term has its own name here.
    cdef vector[Entry] entries  # The number is NONE where the part lacks it.
    cdef u64 identity  # The last part that has it, and its number there, or else 0.
    cdef object counts  # None if no document has it.
    cdef NearTerms near

    cdef NearTerms near_terms(self, Reader reader, tuple pairs):
        if self.near is None or (self.near.pairs is not pairs and self.near.pairs != pairs):
            self.near = NearTerms(reader, pairs)
        return self.near


@cython.final
@cython.no_gc
cdef class NearTerms:
    """What a `Plan.near` gives for one term, with the entries of those terms end to end."""

    cdef tuple pairs
    cdef vector[double] weights
    cdef vector[u64] identities
    cdef vector[Entry] entries

    def __init__(self, Reader reader, tuple pairs):
        cdef Term term
        self.pairs = pairs
        for name, weight in pairs:
            term = reader.term(name)
            self.weights.push_back(weight)
            self.identities.push_back(term.identity)
            self.entries.insert(self.entries.end(), term.entries.begin(), term.entries.end())


@cython.final
cdef class Mask:
    """A set of a reader's documents. It never holds a deleted one, and never changes."""

    cdef vector[u64] words

    def __len__(self):
        return count_bits(self.words.data(), self.words.size())

    def __and__(self, Mask other):
        cdef Mask result = self._copy(other)
        cdef size_t i
        for i in range(self.words.size()):
            result.words[i] &= other.words[i]
        return result

    def __or__(self, Mask other):
        cdef Mask result = self._copy(other)
        cdef size_t i
        for i in range(self.words.size()):
            result.words[i] |= other.words[i]
        return result

    def __sub__(self, Mask other):
        cdef Mask result = self._copy(other)
        cdef size_t i
        for i in range(self.words.size()):
            result.words[i] &= ~other.words[i]
        return result

    def sample(self, size_t size):
        """A mask of at most so many of the documents, evenly spread."""
        cdef Mask result = self.emptied()
        cdef size_t total = len(self), seen = 0
        cdef i64 document = self.next(0)
        while document >= 0:
            seen += size
            if seen >= total:
                seen -= total
                result.add(document)
            document = self.next(document + 1)
        return result

    cdef Mask _copy(self, Mask operand):
        if operand.words.size() != self.words.size():
            raise ValueError("the masks belong to different readers")
        cdef Mask result = Mask.__new__(Mask)
        result.words = self.words
        return result

    cdef Mask without(self, unordered_set[u32]& documents):
        cdef Mask result = self._copy(self)
        for document in documents:
            result.discard(document)
        return result

    cdef Mask emptied(self):
        cdef Mask result = Mask.__new__(Mask)
        result.words.resize(self.words.size())
        return result

    cdef inline bint has(self, u32 document) noexcept nogil:
        return self.words[document >> 6] >> (document & 63) & 1

    cdef inline void add(self, u32 document) noexcept nogil:
        self.words[document >> 6] |= <u64> 1 << (document & 63)

    cdef inline void discard(self, u32 document) noexcept nogil:
        self.words[document >> 6] &= ~(<u64> 1 << (document & 63))

    cdef inline i64 next(self, u64 start) noexcept nogil:
        """The first document from `start` on, or -1."""
        cdef size_t i = start >> 6
        if i >= self.words.size():
            return -1
        cdef u64 word = self.words[i] & ~<u64> 0 << (start & 63)
        while not word:
            i += 1
            if i == self.words.size():
                return -1
            word = self.words[i]
        return 64 * i + lowest_bit(word)

    cdef inline i64 next_in(self, Part part, i64 last) noexcept nogil:
        """The part's next document after `last`, by the part's own numbers, or -1."""
        cdef i64 found = self.next(part.base + last + 1) - <i64> part.base
        return found if 0 <= found < part.segment.documents else -1


@cython.final
cdef class Reader:
    """The segments of a collection. It never changes, and any number of threads may use it.

    `shards` has, for each shard, the `Deletions` and the `Vectors` of its segments, in order.
    """

    cdef readonly u64 documents, passages, length
    cdef readonly Mask everything
    cdef readonly QueryModel model
    cdef list owned
    cdef vector[void*] parts  # The same, for use without the interpreter's lock.
    cdef vector[u32] bases, passage_bases
    cdef u32 shards
    cdef dict known

    def __init__(self, shards, QueryModel model):
        cdef Part part
        cdef u32 passages = 0
        self.shards, self.model, self.owned, self.known = len(shards), model, [], {}
        self.everything = Mask.__new__(Mask)
        for shard, segments in enumerate(shards):
            for left, vectors in segments:
                part = Part.__new__(Part)
                part.left, part.vectors, part.shard = left, vectors, shard
                part.segment, part.dictionary = part.left.segment, part.left.segment.dictionary
                if model is not None and part.vectors is None:
                    raise ValueError("a segment has no vectors")
                part.index, part.base = self.parts.size(), 64 * self.everything.words.size()
                part.passage_base = passages
                passages += part.segment.passages
                self._admit(part)

    cdef int _admit(self, Part part) except -1:
        self.owned.append(part)
        self.parts.push_back(<void*> part)
        self.bases.push_back(part.base)
        self.passage_bases.push_back(part.passage_base)
        self.everything.words.insert(
            self.everything.words.end(), part.left.live.begin(), part.left.live.end()
        )
        self.documents += part.left.documents
        self.passages += part.left.passages
        self.length += part.left.length
        return 0

    def terms(self, lookup, Mask among):
        """The counts of the terms that a `Lookup` finds. `among` stands for its condition."""
        return look_up(self, lookup, among if among is None else self.checked(among))

    def with_terms(self, names, bint in_title, Mask among not None):
        """The documents that have any of the terms. These methods return a part of `among`."""
        return AnyTerm(self, in_title).named(names).among(self.checked(among))

    def with_range(self, str low, str high, Mask among not None):
        """The documents that have a term from `low` on, and before `high`."""
        return AnyTerm(self, False).between(low, high).among(self.checked(among))

    def with_prefix(self, starts, names, bint in_title, Mask among not None):
        """The documents with a term, or a word's stem, that starts so, or with one of `names`."""
        found = AnyTerm(self, in_title).named(names).starting(starts)
        return found.among(self.checked(among))

    def with_phrase(self, names, slack, bint in_title, Mask among not None):
        """The terms in a row or, with `slack`, in any order with so many others among them."""
        return PhraseFinder(self, names, slack, in_title).among(self.checked(among))

    def with_rows(self, vector[i64] rows):
        cdef Mask result = self.everything.emptied()
        cdef i64 row, document
        for row in rows:
            document = self.find_row(row)
            if document >= 0:
                result.add(document)
        return result

    def rows(self, Mask mask not None):
        """The documents' rows, by shard, and ascending within each."""
        cdef vector[i64] rows
        cdef i64 document = self.checked(mask).next(0)
        with nogil:
            while document >= 0:
                rows.push_back(self.row_of(document))
                document = mask.next(document + 1)
        return array_of(INT64S, rows.data(), rows.size())

    def ids(self, Mask mask not None):
        """The documents' ids, in the order of `rows`."""
        cdef i64 document = self.checked(mask).next(0)
        ids = []
        while document >= 0:
            ids.append(self.id_of(document))
            document = mask.next(document + 1)
        return ids

    def first_by_value(self, str start, size_t width, bint descending, size_t limit, Mask among):
        """Some `(term, id, row)`, which include the first `limit` by the terms that start so.

        Only `width` bytes of a term decide its place, and ties break by id.
        """
        among = self.checked(among)
        return [
            placed
            for part in self.owned
            for placed in first_by_value(self, part, start, width, descending, limit, among)
        ]

    def first_by_id(self, size_t limit, Mask among):
        return first_by_id(self, self.checked(among), limit)

    def search(self, plan, size_t depth, Mask among, coarse=None):
        """The union of the `depth` best by keyword and by meaning, each scored in both ways.

        `coarse` replaces the scan of binary codes: see `SemanticQuery`.
        """
        among = self.everything if among is None else self.checked(among)
        return search(self, plan, depth, among, coarse)

    def score(self, plan, vector[i64] rows, coarse=None):
        """These documents as candidates, in this order."""
        return score(self, plan, self.documents_at(rows), coarse)

    def bm25(self, plans, vector[i64] rows):
        """Each document's plain score under each plan, a document at a time, in one reading."""
        return bm25_table(self, plans, self.documents_at(rows))

    def corpus(self, vector[i64] rows, bint in_context):
        """The stems of the documents' content words, by passage: see `CorpusReader`."""
        return CorpusReader(self, in_context).read(self.documents_at(rows))

    cdef Mask checked(self, Mask mask):
        if mask is None or mask.words.size() != self.everything.words.size():
            raise ValueError("the mask belongs to another reader")
        return mask

    cdef Term term(self, str name):
        cdef Term term = self.known.get(name)
        if term is not None:
            return term
        cdef Part part
        cdef Cursor cursor
        cdef Entry entry
        cdef string key
        cdef u64 df = 0, cf = 0
        set_key(key, name)
        term = Term.__new__(Term)
        term.name, term.stem = name, stem_in(name) if is_spelling(view_of(key)) else name
        for part in self.owned:
            entry = Entry(NONE, 0, 0, 0, 0, False, NONE)
            if part.dictionary.find(view_of(key), cursor):
                entry = part.left.corrected(cursor.entry)
                entry.end = part.dictionary.end_of_spellings(entry.number)
                term.identity = <u64> (part.index + 1) << 32 | entry.number
            df, cf = df + entry.df, cf + entry.cf
            term.entries.push_back(entry)
        term.counts = new_counts(df, cf) if df else None
        if len(self.known) >= MOST_TERMS_KEPT:
            self.known = {}
        if len(name) <= 64:
            self.known[name] = term
        return term

    cdef vector[u32] documents_at(self, vector[i64]& rows) except *:
        cdef vector[u32] documents
        cdef i64 row, document
        for row in rows:
            document = self.find_row(row)
            if document < 0:
                raise KeyError(row)
            documents.push_back(document)
        return documents

    cdef i64 find_row(self, i64 row) except -2:
        """The number of a live document, or -1."""
        cdef Part part
        cdef i64 found
        for part in self.owned:
            if row >= 0 and part.shard == row % self.shards:
                found = part.segment.find_row(row // self.shards)
                if found >= 0 and part.left.is_live(found):
                    return part.base + found
        return -1

    cdef inline void* part_of(self, u32 document) noexcept nogil:
        return self.parts[last_not_above(self.bases, document)]

    cdef inline void* part_of_passage(self, u32 passage) noexcept nogil:
        return self.parts[last_not_above(self.passage_bases, passage)]

    cdef inline i64 owner_of(self, u32 passage) except -1 nogil:
        cdef void* part = self.part_of_passage(passage)
        passage -= (<Part> part).passage_base
        return (<Part> part).base + (<Part> part).segment.passage(passage).document

    cdef inline void expect_owner(self, u32 passage) noexcept nogil:
        cdef void* part = self.part_of_passage(passage)
        passage -= (<Part> part).passage_base
        (<Part> part).segment.passage_table.expect(passage * sizeof(Passage), sizeof(Passage))

    cdef inline int read_id(self, u32 document, Bytes& id) except -1 nogil:
        cdef void* part = self.part_of(document)
        return (<Part> part).segment.read_id(document - (<Part> part).base, id)

    cdef str id_of(self, u32 document):
        cdef Bytes id
        self.read_id(document, id)
        return text_of(id)

    cdef inline i64 row_of(self, u32 document) except? -1 nogil:
        cdef void* part = self.part_of(document)
        cdef u64 row = (<Part> part).segment.document(document - (<Part> part).base).row
        return row * self.shards + (<Part> part).shard


cdef inline size_t last_not_above(const vector[u32]& starts, u32 value) noexcept nogil:
    cdef size_t low = 0, high = starts.size(), middle
    while high - low > 1:
        middle = (low + high) // 2
        low = middle if starts[middle] <= value else low
        high = high if starts[middle] <= value else middle
    return low


cdef int check_deadline() except -1 with gil:
    checkpoint()
    return 0


cdef object NEW_TUPLE = tuple.__new__  # A named tuple's own constructor is written in Python.


cdef inline object new_counts(u64 df, u64 cf):
    return NEW_TUPLE(Counts, (df, cf))


@cython.final
cdef class CorpusReader:
    """Gives the distinct stems, the tokens as places among those, where each passage starts among
    the tokens, where each document starts among the passages, the length of each title, and where
    each passage ends in its document's text.

    A title belongs to the first passage. In context, each passage has the title and its headings.
    """

    cdef Reader reader
    cdef bint in_context
    cdef Strings stems
    cdef list tables
    cdef vector[u32*] columns  # For each part, by term: 1 + the place of its stem.
    cdef vector[int32_t] tokens
    cdef vector[i64] offsets, firsts, title_lengths, text_ends
    cdef vector[u32] room

    def __init__(self, Reader reader, bint in_context):
        self.reader, self.in_context, self.stems = reader, in_context, Strings()
        self.tables = [Zeros((<Part> part).dictionary.count) for part in reader.owned]
        for table in self.tables:
            self.columns.push_back((<Zeros> table).values)
        self.offsets.push_back(0)
        self.firsts.push_back(0)

    cdef tuple read(self, vector[u32] documents):
        cdef u32 document
        with nogil:
            for document in documents:
                self._read_document(<Part> self.reader.part_of(document), document)
        return (
            [text_of(self.stems.get(i)) for i in range(self.stems.count())],
            array_of(INT32S, self.tokens.data(), self.tokens.size()),
            array_of(INT64S, self.offsets.data(), self.offsets.size()),
            array_of(INT64S, self.firsts.data(), self.firsts.size()),
            array_of(INT64S, self.title_lengths.data(), self.title_lengths.size()),
            array_of(INT64S, self.text_ends.data(), self.text_ends.size()),
        )

    cdef int _read_document(self, Part part, u32 number) except -1 nogil:
        cdef const Document* document = part.segment.document(number - part.base)
        cdef size_t start = self.tokens.size(), title = 0, i
        cdef u32 passage, token
        cdef int32_t column
        for passage in range(document.first_passage, document[1].first_passage):
            if self.in_context:
                for i in range(start + title - min(title, <size_t> LONGEST_CONTEXT), start + title):
                    column = self.tokens[i]
                    self.tokens.push_back(column)
            for i in range(part.segment.read_passage(passage, self.room)):
                token = self.room[i]
                if token & 7 == CONTENT or (self.in_context and token & 7 == HEADING_WORD):
                    self.tokens.push_back(self._column(part, token >> 3))
                elif token == END_OF_TITLE:
                    title = self.tokens.size() - start
            self.offsets.push_back(self.tokens.size())
            self.text_ends.push_back(part.segment.passage(passage).text_end)
        self.firsts.push_back(self.offsets.size() - 1)
        self.title_lengths.push_back(title)
        return 0

    cdef inline i64 _column(self, Part part, u32 term) except -1 nogil:
        cdef u32* columns = self.columns[part.index]
        if term >= part.dictionary.count or not columns[term]:
            columns[term] = 1 + self._new_column(part, term)
        return columns[term] - 1

    cdef i64 _new_column(self, Part part, u32 term) except -1 nogil:
        cdef Cursor cursor
        part.dictionary.go_to(term, cursor)
        return self.stems.intern(Bytes(view_of(cursor.key).data, stem_size(view_of(cursor.key))))


cdef enum:
    LONGEST_CONTEXT = 48  # How many of a title's words a later passage takes.
