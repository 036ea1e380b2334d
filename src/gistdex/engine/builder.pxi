# From texts, or from other segments, to a segment.

cdef enum:
    DENSE_SHARE = 12  # A term is dense if at least one in so many documents has it.
    FEWEST_FOR_DENSE = 1024
    MOST_PIECE_BYTES = 48_000_000

# A *piece* is a run of these bytes. All the others are ASCII characters that bear on no term.
cdef bint[256] IN_PIECE = [False] * 128 + [True] * 128
for _byte in (string_module.ascii_letters + string_module.digits + "-_'.&@/,+#$:>").encode():
    IN_PIECE[_byte] = True


cdef struct NewTerm:
    u32 stem  # The term whose postings it is in: its own, unless it is a spelling.
    u32 kind
    u32 df
    u32 cf
    u32 uses  # As a token. Later, how that token is stored.
    u32 last  # 1 + the last document that had it.
    u32 tf  # In that document.
    u32 postings  # Their size, and later where the next one goes.


cdef struct SortedTerm:
    u64 prefix
    Bytes key
    u32 term


cdef bint by_key(const SortedTerm& a, const SortedTerm& b) noexcept nogil:
    return a.prefix < b.prefix if a.prefix != b.prefix else compare(a.key, b.key) < 0


@cython.final
cdef class Builder:
    """Takes documents in the order of their rows, and is spent by `finish`.

    `readers` has a function for each language, from a piece of text to the names of its terms.
    Each is called once for each distinct piece.
    """

    cdef list readers
    cdef Strings keys
    cdef vector[NewTerm] terms
    cdef Strings pieces  # Each starts with the number of its language.
    cdef vector[u32] piece_tokens, piece_ends
    cdef string key, piece, ids
    cdef vector[Document] documents
    cdef vector[Passage] passages  # Until `finish`, their starts count tokens, and not bytes.
    cdef vector[u32] tokens

    def __init__(self, list readers):
        self.readers, self.keys = readers, Strings()
        self._forget_pieces()

    @property
    def size(self):
        """The numbers of documents and of tokens so far."""
        return self.documents.size(), self.tokens.size()

    def add(self, i64 row, str id, int language, terms, str title, passages):
        """`terms` come from the fields, with "" for a gap. Each of the `passages` is the terms of
        its headings and definitions, its text, and where it ends in the document's text.
        """
        if self.pieces.arena.size() > MOST_PIECE_BYTES:
            self._forget_pieces()
        encoded = utf8(id)
        self._start_document(row, bytes_of(encoded))
        cdef u32 start = self.tokens.size(), token
        for name in terms:
            self.tokens.push_back(self._named(name) if name else <u32> GAP)
        self._read(utf8(title), language)
        self.tokens.push_back(END_OF_TITLE)
        for headings, text, end in passages:
            for name in headings:
                token = self._named(name)
                self.tokens.push_back(token if token & 7 == VALUE else token & ~7 | HEADING_WORD)
            self._read(utf8(text), language)
            self.passages.push_back(Passage(self.documents.size() - 1, start, end))
            start = self.tokens.size()

    def extend(self, Deletions left):
        """Take the documents that are left of a segment, with no need to analyse them again."""
        cdef Segment segment = left.segment
        cdef Zeros own = Zeros(segment.dictionary.count)  # By the segment's number, 1 + ours.
        cdef const Document* document
        cdef vector[u32] room
        cdef u32 number, passage
        cdef Bytes id
        cdef size_t i
        with nogil:
            for number in range(segment.documents):
                if not left.is_live(number):
                    continue
                document = segment.document(number)
                segment.read_id(number, id)
                self._start_document(document.row, id)
                for passage in range(document.first_passage, document[1].first_passage):
                    self.passages.push_back(Passage(
                        self.documents.size() - 1,
                        self.tokens.size(),
                        segment.passage(passage).text_end,
                    ))
                    for i in range(segment.read_passage(passage, room)):
                        self.tokens.push_back(self._taken(room[i], segment.dictionary, own.values))

    def finish(self, dict facts, u64 other_documents, u64 other_length):
        """The pieces of the file. The other numbers are those of the rest of the collection."""
        self._forget_pieces()
        inversion = Inversion(self)
        sections = inversion.sections(other_documents, other_length)
        own = {"length": inversion.length, "reference length": inversion.reference_length}
        return pack(facts | own | {"identity": os.urandom(8).hex()}, sections)

    cdef int _start_document(self, i64 row, Bytes id) except -1 nogil:
        self.documents.push_back(Document(row, self.passages.size(), self.ids.size(), 0, 0))
        self.ids.append(<const char*> id.data, id.size)
        return 0

    cdef int _read(self, bytes text, int language) except -1:
        cdef const u8* data = bytes_of(text).data  # Python ends it with a 0, which ends a piece.
        cdef size_t size = len(text), at = 0, start, i
        cdef u32 piece
        with nogil:
            while at < size:
                start = at
                while IN_PIECE[data[at]]:
                    at += 1
                if at > start:
                    # Without the stop that ends a clause, there are far fewer distinct pieces.
                    i = at - (data[at - 1] in b".,:")
                    piece = self._piece(Bytes(data + start, i - start), language)
                    for i in range(self.piece_ends[piece], self.piece_ends[piece + 1]):
                        self.tokens.push_back(self.piece_tokens[i])
                at += 1
        return 0

    cdef inline i64 _piece(self, Bytes piece, int language) except -1 nogil:
        cdef Bytes key = piece
        if language:
            self.piece.assign(1, <char> b" ")
            self.piece.push_back(<char> language)
            self.piece.append(<const char*> piece.data, piece.size)
            key = view_of(self.piece)
        cdef u32 number = self.pieces.intern(key)
        if number + 1 == self.piece_ends.size():
            self._analyse(piece, language)
        return number

    cdef int _analyse(self, Bytes piece, int language) except -1 with gil:
        for name in self.readers[language](text_of(piece)):
            self.piece_tokens.push_back(self._named(name))
        self.piece_ends.push_back(self.piece_tokens.size())
        return 0

    cdef void _forget_pieces(self):
        self.pieces = Strings()
        self.piece_tokens.clear()
        self.piece_ends.assign(1, 0)

    cdef i64 _named(self, str name) except -1:
        """The token of a term."""
        set_key(self.key, name)
        cdef u32 term = self._term(view_of(self.key))
        return term << 3 | self.terms[term].kind

    cdef inline i64 _taken(self, u32 token, Dictionary dictionary, u32* own) except -1 nogil:
        cdef u32 number = token >> 3
        if token & 7 == MARK:
            return END_OF_TITLE if token == END_OF_TITLE else GAP
        if number >= dictionary.count or not own[number]:
            own[number] = 1 + self._term_at(number, dictionary)
        return (own[number] - 1) << 3 | token & 7

    cdef i64 _term_at(self, u32 number, Dictionary dictionary) except -1 nogil:
        cdef Cursor cursor
        dictionary.go_to(number, cursor)
        return self._term(view_of(cursor.key))

    cdef i64 _term(self, Bytes key) except -1 nogil:
        cdef u32 term = self.keys.intern(key), stem, kind = CONTENT
        if term < self.terms.size():
            return term
        cdef size_t size = stem_size(key)
        if key.size and key.data[0] == VALUE_MARK:
            kind = VALUE
        elif size + 1 < key.size and key.data[size] == QUALIFIER_MARK:
            kind = UNPLACED
            if key.data[size + 1] == b"!" or key.data[size + 1] == b"@":
                kind = FUNCTION_WORD if key.data[size + 1] == b"!" else FIELD_WORD
        self.terms.push_back(NewTerm(term, kind, 0, 0, 0, 0, 0, 0))
        if is_spelling(key):
            stem = self._term(Bytes(key.data, size))
            self.terms[term].stem = stem
        return term


@cython.final
cdef class Inversion:
    """The end of a build: two passes over the tokens, one to count and one to write."""

    cdef Builder built
    cdef NewTerm* terms
    cdef u32 documents
    cdef u64 length, token_bytes, posting_units
    cdef double reference_length
    cdef vector[u32] numbers  # By term, its place in the dictionary.
    cdef vector[u32] token_table, indexes
    cdef DictionaryWriter dictionary

    def __init__(self, Builder built):
        self.built, self.terms = built, built.terms.data()
        self.documents, self.dictionary = built.documents.size(), DictionaryWriter()
        built.passages.push_back(Passage(0, built.tokens.size(), 0))
        built.documents.push_back(Document(0, built.passages.size() - 1, built.ids.size(), 0, 0))

    cdef dict sections(self, u64 other_documents, u64 other_length):
        cdef Builder built = self.built
        with nogil:
            self._count()
            self._list_terms()
            self._choose_token_forms()
        documents = max(self.documents + other_documents, 1)
        self.reference_length = max(<double> (self.length + other_length) / documents, 1.0)
        postings, tokens = bytes(2 * self.posting_units), bytes(self.token_bytes + 3)
        cdef u8* postings_data = <u8*> bytes_of(postings).data
        cdef u8* tokens_data = <u8*> bytes_of(tokens).data
        with nogil:
            self._write_postings(postings_data)
            self._write_passage_indexes()
            self._write_tokens(tokens_data)
        return self.dictionary.sections() | {
            "documents": copied(built.documents.data(), built.documents.size() * sizeof(Document)),
            "passages": copied(built.passages.data(), built.passages.size() * sizeof(Passage)),
            "ids": copied(built.ids.data(), built.ids.size()),
            "token table": copied(self.token_table.data(), 4 * self.token_table.size()),
            "tokens": tokens,
            "postings": postings,
            "passage indexes": copied(self.indexes.data(), 4 * self.indexes.size()),
        }

    cdef inline u32 _first_token(self, u32 document) noexcept nogil:
        return self.built.passages[self.built.documents[document].first_passage].token_start

    cdef inline bint _is_dense(self, const NewTerm* term) noexcept nogil:
        return self.documents >= FEWEST_FOR_DENSE and term.df * DENSE_SHARE >= self.documents

    cdef int _count(self) except -1 nogil:
        cdef u32 document, i, token, length
        cdef NewTerm* term
        for document in range(self.documents):
            length = 0
            for i in range(self._first_token(document), self._first_token(document + 1)):
                token = self.built.tokens[i]
                if not is_counted(token):
                    self.token_bytes += 1 if token & 7 == MARK else 4
                    continue
                term = self.terms + (token >> 3)
                term.uses += 1
                length += token & 7 == CONTENT
                count_occurrence(term, document)
                if term.stem != token >> 3:
                    count_occurrence(self.terms + term.stem, document)
            self.built.documents[document].length = length
            self.length += length
        return 0

    cdef int _list_terms(self) except -1 nogil:
        """Put the terms in order, and give each the room for its postings."""
        cdef vector[SortedTerm] ordered
        cdef string word
        cdef u32 count = self.built.terms.size(), i
        cdef Bytes key
        cdef Entry entry
        cdef NewTerm* term
        for i in range(count):
            if self.terms[i].stem != i:
                word.assign(1, <char> WORD_MARK)
                swap_sides(self.built.keys.get(i), word)
                self.built.keys.intern(view_of(word))
        for i in range(self.built.keys.count()):
            key = self.built.keys.get(i)
            ordered.push_back(SortedTerm(prefix_of(key), key, i))
        sort(ordered.begin(), ordered.end(), by_key)
        self.numbers.resize(count)
        for i in range(ordered.size()):
            entry = Entry(i, 0, 0, self.posting_units, 0, False, 0)
            if ordered[i].term < count:
                self.numbers[ordered[i].term] = i
                term = self.terms + ordered[i].term
                entry.df, entry.cf = term.df, term.cf
                if term.stem == ordered[i].term:
                    entry.is_dense, entry.size = self._is_dense(term), term.postings
                if entry.is_dense:
                    entry.size = rounded_up(self.documents, 64) // 2
                term.postings, term.last = entry.start, 0
                self.posting_units += entry.size
            self.dictionary.add(ordered[i].key, entry)
        return 0

    cdef int _choose_token_forms(self) except -1 nogil:
        cdef vector[u64] commonest
        cdef u32 term, place, token, size
        cdef u64 entry
        for term in range(self.numbers.size()):
            commonest.push_back(<u64> (NONE - self.terms[term].uses) << 32 | term)
        sort(commonest.begin(), commonest.end())
        self.token_table.push_back(GAP)
        self.token_table.push_back(END_OF_TITLE)
        for entry in commonest:
            term, place = <u32> entry, self.token_table.size()
            token = self.numbers[term] << 3 | self.terms[term].kind
            size = 1 if place < ONE_BYTE_TOKENS else 2
            if place < TABLED_TOKENS and self.terms[term].uses > 1:
                self.token_table.push_back(token)
            else:
                place, size = token, 4
            self.token_bytes += <u64> size * self.terms[term].uses
            self.terms[term].uses = place << min(size, <u32> 2) | size - 1
        return 0

    cdef int _write_postings(self, u8* out) except -1 nogil:
        cdef vector[NewTerm*] held
        cdef NewTerm* term
        cdef u32 document, i, token, impact, gap
        cdef double k
        for document in range(self.documents):
            for i in range(self._first_token(document), self._first_token(document + 1)):
                token = self.built.tokens[i]
                if is_counted(token):
                    term = self.terms + self.terms[token >> 3].stem
                    if not term.tf:
                        held.push_back(term)
                    term.tf += 1
            k = saturation(B, self.built.documents[document].length / self.reference_length)
            for term in held:
                impact = max(1, <int> (FULL_IMPACT * <double> term.tf / (term.tf + k) + 0.5))
                if self._is_dense(term):
                    out[2 * <u64> term.postings + document] = impact
                else:
                    gap, term.last = document - term.last, document
                    term.postings += put_posting(<u16*> out + term.postings, gap, impact)
                term.tf = 0
            held.clear()
        return 0

    cdef int _write_passage_indexes(self) except -1 nogil:
        cdef vector[u64] pairs
        cdef Document* document
        cdef const Passage* passage
        cdef u32 number, place, i, token
        for number in range(self.documents):
            document = &self.built.documents[number]
            if not is_long(document):
                continue
            pairs.clear()
            for place in range(passages_in(document)):
                passage = &self.built.passages[document.first_passage + place]
                for i in range(passage.token_start, passage[1].token_start):
                    token = self.built.tokens[i]
                    if token & 7 != MARK:
                        token = self.numbers[token >> 3] << 3 | token & 7
                        pairs.push_back(<u64> token << 32 | place)
            document.index_start = self.indexes.size()
            put_passage_index(pairs, self.indexes)
        return 0

    cdef int _write_tokens(self, u8* out) except -1 nogil:
        cdef u32 at = 0, i, token, stored
        cdef size_t number
        cdef Passage* passage
        for number in range(self.built.passages.size() - 1):
            passage = &self.built.passages[number]
            i, passage.token_start = passage.token_start, at
            for i in range(i, passage[1].token_start):
                token = self.built.tokens[i]
                if token & 7 == MARK:
                    stored = token >> 3 << 1
                elif token & 7 == HEADING_WORD:
                    stored = (self.numbers[token >> 3] << 3 | HEADING_WORD) << 2 | 3
                else:
                    stored = self.terms[token >> 3].uses
                memcpy(out + at, &stored, 4)
                at += 4 if stored & 3 == 3 else 1 + (stored & 1)
        self.built.passages.back().token_start = at
        self.built.tokens.clear()
        self.built.tokens.shrink_to_fit()
        return 0


cdef inline void count_occurrence(NewTerm* term, u32 document) noexcept nogil:
    term.cf += 1
    if term.last != document + 1:
        term.df += 1
        term.postings += posting_size(document - term.last + 1 if term.last else document)
        term.last = document + 1


cdef int put_passage_index(vector[u64]& pairs, vector[u32]& out) except -1 nogil:
    """Append the number of distinct tokens, those tokens, where the postings of each end, and the
    postings. `pairs` has `token << 32 | passage` for each occurrence.
    """
    cdef vector[u32] tokens, ends
    cdef vector[u16] postings
    cdef size_t i = 0, at
    cdef u32 count, last = 0, passage
    sort(pairs.begin(), pairs.end())
    while i < pairs.size():
        count, passage = 1, <u32> pairs[i]
        while count < FULL_IMPACT and i + count < pairs.size() and pairs[i + count] == pairs[i]:
            count += 1
        if tokens.empty() or tokens.back() != pairs[i] >> 32:
            tokens.push_back(pairs[i] >> 32)
            ends.push_back(0)
            last = 0
        at = postings.size()
        postings.resize(at + posting_size(passage - last))
        put_posting(&postings[at], passage - last, count)
        ends[ends.size() - 1], last = postings.size(), passage
        i += count
    postings.resize(rounded_up(postings.size(), 2))
    out.push_back(tokens.size())
    out.insert(out.end(), tokens.begin(), tokens.end())
    out.insert(out.end(), ends.begin(), ends.end())
    for i in range(0, postings.size(), 2):
        out.push_back(load32(&postings[i]))
    return 0
