# A segment: some documents, with all that is derived from their text. It never changes.
#
# Tokens. A document is the values of its fields, their words, its title, and then its passages,
# each after its headings. A token is `term number << 3 | kind`. The commonest take one or two
# bytes, as places in a table, and the rest take four. There are no lists of positions: a phrase,
# like a score, is found by reading the tokens of a few documents.
#
# Postings. Each has 16 bits: 10 for the gap from the last document, and 6 for an *impact*, which
# is BM25's tf / (tf + K). An impact of 0 only skips ahead, by 1,024 times its gap. A term that is
# in many of the documents is *dense*, and has a byte for each of them.
#
# A long document also has a *passage index*, so that a search need not read all of it. That lists
# the document's distinct tokens, each with postings of passages, which hold counts.

cdef enum:
    CONTENT  # Only these count towards a length.
    FUNCTION_WORD
    UNPLACED  # A variant, which has no place among the words of a phrase.
    FIELD_WORD
    HEADING_WORD  # The text has it too.
    VALUE
    MARK

cdef enum:
    GAP = MARK  # No phrase runs across a mark.
    END_OF_TITLE = 8 + MARK
    ONE_BYTE_TOKENS = 128
    TABLED_TOKENS = 16384
    FULL_IMPACT = 63
    LONG_DOCUMENT = 32  # In passages.

cdef double K1 = constants.K1, B = constants.B


cdef struct Document:
    i64 row
    u32 first_passage
    u32 id_start
    u32 length
    u32 index_start  # Of its passage index, in units of four bytes.


cdef struct Passage:
    u32 document
    u32 token_start
    u32 text_end  # In characters.


cdef struct Postings:
    const u16* at
    const u16* end
    const u8* dense
    u32 count  # Of the documents.
    i64 document
    u32 impact


cdef struct Tokens:
    const u8* at
    const u8* end
    const u32* table
    u32 last  # The table's last place.


cdef inline u32 take_token(Tokens& tokens) noexcept nogil:
    """Whether it has one byte or two cannot be foreseen, so that takes no branch."""
    cdef u32 word = load32(tokens.at), is_longer = word & 1
    if word & 3 == 3:
        tokens.at += 4
        return word >> 2
    tokens.at += 1 + is_longer
    return tokens.table[min((word & (0xFF | -is_longer & 0xFFFF)) >> 1 >> is_longer, tokens.last)]


cdef inline double saturation(double b, double relative_length) noexcept nogil:
    """BM25's K."""
    return K1 * (1 - b + b * relative_length)


cdef inline Postings sparse_postings(const u8* data, size_t size, u32 count) noexcept nogil:
    return Postings(<const u16*> data, <const u16*> (data + size), NULL, count, 0, 0)


cdef inline u32 step_of(u16 posting) noexcept nogil:
    return posting >> 6 if posting & FULL_IMPACT else <u32> posting << 4


cdef inline bint next_posting(Postings& p) noexcept nogil:
    p.impact = 0
    if p.dense:
        while not p.impact and p.document + 1 < p.count:
            p.document += 1
            p.impact = p.dense[p.document] & FULL_IMPACT
    while not p.impact and p.at < p.end:
        p.document += step_of(p.at[0])
        p.impact = p.at[0] & FULL_IMPACT
        p.at += 1
    return p.impact and p.document < p.count


cdef inline u32 posting_size(u32 gap) noexcept nogil:
    return 1 + ((gap >> 10) + 1022) // 1023


cdef inline u32 put_posting(u16* out, u32 gap, u32 impact) noexcept nogil:
    cdef u32 size = 0, skipped
    while gap > 1023:
        skipped = min(gap >> 10, <u32> 1023)
        out[size] = skipped << 6
        gap -= skipped << 10
        size += 1
    out[size] = gap << 6 | impact
    return size + 1


@cython.final
cdef class Segment:
    cdef readonly File file
    cdef readonly u32 documents, passages
    cdef readonly u64 length  # In content words.
    cdef readonly double reference_length  # The mean length for which its impacts hold.
    cdef Dictionary dictionary
    cdef Section document_table, passage_table, ids, tokens, postings, indexes, table
    cdef const u32* token_table
    cdef u32 last_tabled

    def __init__(self, File file):
        self.file, self.dictionary = file, Dictionary(file)
        self.document_table = file.section("documents")
        self.passage_table = file.section("passages")
        self.ids, self.tokens = file.section("ids"), file.section("tokens")
        self.postings, self.indexes = file.section("postings"), file.section("passage indexes")
        self.table = table = file.section("token table")
        self.token_table = <const u32*> table.at(0, max(table.size, <u64> 4))
        self.last_tabled = table.size // 4 - 1
        # Each table ends in a record that says where the last real one ends.
        self.document_table.at(0, sizeof(Document))
        self.passage_table.at(0, sizeof(Passage))
        self.documents = self.document_table.size // sizeof(Document) - 1
        self.passages = self.passage_table.size // sizeof(Passage) - 1
        self.length, self.reference_length = file.facts["length"], file.facts["reference length"]

    cdef inline const Document* document(self, u64 number) except NULL nogil:
        """The record after it can be read too."""
        cdef const Document* found = <const Document*> self.document_table.at(
            number * sizeof(Document), 2 * sizeof(Document)
        )
        if not found.first_passage < found[1].first_passage <= self.passages:
            self.document_table.fail()
        return found

    cdef inline const Passage* passage(self, u64 number) except NULL nogil:
        cdef const Passage* found = <const Passage*> self.passage_table.at(
            number * sizeof(Passage), 2 * sizeof(Passage)
        )
        if found.document >= self.documents:
            self.passage_table.fail()
        return found

    cdef inline int read_id(self, u32 number, Bytes& id) except -1 nogil:
        cdef const Document* document = self.document(number)
        id.size = <u32> (document[1].id_start - document.id_start)
        id.data = self.ids.at(document.id_start, id.size)
        return 0

    cdef i64 find_row(self, i64 row) except -2 nogil:
        """The number of the document at this row of the store, or -1."""
        if not self.documents or row < self.document(0).row:
            return -1
        # Rows mostly have no gaps, and then the first guess is right.
        cdef i64 low = 0, high = min(<u64> row - self.document(0).row, <u64> self.documents - 1)
        cdef i64 middle = high, found
        while low <= high:
            found = self.document(middle).row
            if found == row:
                return middle
            low, high = middle + 1 if found < row else low, high if found < row else middle - 1
            middle = (low + high) // 2
        return -1

    cdef inline int open_passage(self, u32 number, Tokens& tokens) except -1 nogil:
        cdef const Passage* passage = self.passage(number)
        cdef u32 size = passage[1].token_start - passage.token_start
        # The section ends in three spare bytes, so four can always be loaded.
        tokens.at = self.tokens.at(passage.token_start, <u64> size + 3)
        tokens.end, tokens.table, tokens.last = tokens.at + size, self.token_table, self.last_tabled
        return 0

    cdef i64 read_passage(self, u32 number, vector[u32]& room) except -1 nogil:
        """Decode a passage's tokens into `room`, and return their number."""
        cdef Tokens tokens
        self.open_passage(number, tokens)
        if room.size() < <size_t> (tokens.end - tokens.at):
            room.resize(tokens.end - tokens.at)
        cdef u32* out = room.data()
        while tokens.at < tokens.end:
            out[0] = take_token(tokens)
            out += 1
        return out - room.data()

    cdef int open_postings(self, const Entry& entry, Postings* out) except -1 nogil:
        cdef u64 size = rounded_up(self.documents, 64) if entry.is_dense else 2 * <u64> entry.size
        cdef const u8* data = self.postings.at(2 * <u64> entry.start, size)
        if entry.is_dense:
            out[0] = Postings(NULL, NULL, data, self.documents, -1, 0)
        else:
            out[0] = sparse_postings(data, size, self.documents)
        return 0


cdef struct Loss:
    u32 number
    u32 df
    u32 cf


cdef bint by_number(const Loss& a, const Loss& b) noexcept nogil:
    return a.number < b.number


@cython.final
cdef class Deletions:
    """Which documents of a segment are left, and what the others took from its counts."""

    cdef readonly Segment segment
    cdef readonly u32 documents, passages  # Those that are left.
    cdef readonly u64 length
    cdef vector[u64] live
    cdef vector[Loss] losses

    def __init__(self, Segment segment):
        """Start with no document deleted."""
        self.segment, self.length = segment, segment.length
        self.documents, self.passages = segment.documents, segment.passages
        self.live.assign(segment.documents // 64, ~<u64> 0)
        if segment.documents % 64:
            self.live.push_back((<u64> 1 << segment.documents % 64) - 1)

    cdef inline bint is_live(self, u32 document) noexcept nogil:
        return self.live[document >> 6] >> (document & 63) & 1

    def without(self, vector[i64] rows):
        """A copy in which these are deleted too. Rows that the segment lacks are passed over."""
        cdef Deletions new = Deletions(self.segment)
        new.documents, new.passages, new.length = self.documents, self.passages, self.length
        new.live, new.losses = self.live, self.losses
        # By term: 1 + its place among the losses, and 1 + the last document that had it.
        cdef Zeros places = Zeros(2 * <size_t> self.segment.dictionary.count)
        cdef vector[u32] room
        cdef i64 row, document
        cdef size_t i
        with nogil:
            for i in range(new.losses.size()):
                places.values[2 * new.losses[i].number] = i + 1
            for row in rows:
                document = self.segment.find_row(row)
                if document >= 0 and new.is_live(document):
                    new._delete(document, places.values, room)
            sort(new.losses.begin(), new.losses.end(), by_number)
        return new

    cdef int _delete(self, u32 number, u32* places, vector[u32]& room) except -1 nogil:
        cdef const Document* document = self.segment.document(number)
        cdef u32 passage, term, stem
        cdef size_t i
        self.live[number >> 6] ^= <u64> 1 << (number & 63)
        self.documents -= 1
        self.passages -= passages_in(document)
        self.length -= document.length
        for passage in range(document.first_passage, document[1].first_passage):
            for i in range(self.segment.read_passage(passage, room)):
                if is_counted(room[i]):
                    term = room[i] >> 3
                    stem = self.segment.dictionary.stem_of(term)
                    self._lose(term, number, places + 2 * term)
                    if stem != term:
                        self._lose(stem, number, places + 2 * stem)
        return 0

    cdef inline int _lose(self, u32 term, u32 document, u32* place) except -1 nogil:
        if not place[0]:
            self.losses.push_back(Loss(term, 0, 0))
            place[0] = self.losses.size()
        self.losses[place[0] - 1].df += place[1] != document + 1
        self.losses[place[0] - 1].cf += 1
        place[1] = document + 1
        return 0

    cdef inline Entry corrected(self, Entry entry) noexcept nogil:
        """The entry, with the counts of the documents that are left."""
        cdef vector[Loss].iterator loss = lower_bound(
            self.losses.begin(), self.losses.end(), Loss(entry.number, 0, 0), by_number
        )
        if loss != self.losses.end() and dereference(loss).number == entry.number:
            entry.df -= dereference(loss).df
            entry.cf -= dereference(loss).cf
        return entry


cdef inline bint is_counted(u32 token) noexcept nogil:
    return token & 7 != HEADING_WORD and token & 7 != MARK


cdef inline u32 passages_in(const Document* document) noexcept nogil:
    return document[1].first_passage - document.first_passage


cdef inline bint is_long(const Document* document) noexcept nogil:
    return passages_in(document) > LONG_DOCUMENT


cdef struct PassageIndex:
    u64 start  # Of its tokens.
    u32 count
    u32 passages


cdef int open_index(Segment segment, const Document* document, PassageIndex& index) except -1 nogil:
    index.start = 4 * <u64> document.index_start + 4
    index.count = load32(segment.indexes.at(index.start - 4, 4))
    index.passages = passages_in(document)
    return 0


cdef i64 seek_token(Segment segment, const PassageIndex& index, u32 token) except -1 nogil:
    """The place of the first of the index's tokens that is not below this one."""
    cdef u64 low = 0, high = index.count, middle
    cdef bint is_below
    while low < high:
        middle = (low + high) // 2
        is_below = load32(segment.indexes.at(index.start + 4 * middle, 4)) < token
        low, high = middle + 1 if is_below else low, high if is_below else middle
    return low


cdef i64 open_passages(
    Segment segment, const PassageIndex& index, u64 place, Postings* out
) except -1 nogil:
    """Open the postings of the token at a place, and return that token."""
    cdef u64 ends = index.start + 4 * <u64> index.count
    cdef u32 first = load32(segment.indexes.at(ends + 4 * place - 4, 4)) if place else 0
    cdef u64 size = 2 * <u64> (load32(segment.indexes.at(ends + 4 * place, 4)) - first)
    cdef const u8* data = segment.indexes.at(ends + 4 * <u64> index.count + 2 * <u64> first, size)
    out[0] = sparse_postings(data, size, index.passages)
    return load32(segment.indexes.at(index.start + 4 * place, 4))
