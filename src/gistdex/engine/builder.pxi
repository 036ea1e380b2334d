# From texts, or from other segments, to a segment.
#
# The caller gathers a batch of texts while a second thread cuts the last one into pieces. Python
# names the terms of each new piece, and those names travel with a later batch. The second thread
# then numbers them, puts them in place of the pieces, and counts them.

from libcpp.algorithm cimport swap

from gistdex._util.processes import meanwhile

cdef enum:
    DENSE_SHARE = 9  # A term is dense if at least one in so many documents has it.
    FEWEST_FOR_DENSE = 1024
    MOST_PIECE_BYTES = 48_000_000
    BATCH_BYTES = 2_000_000
    PIECE = 7  # As the kind of a token.

# A *piece* is a run of these bytes. All the others are ASCII characters that bear on no term.
cdef bint[256] IN_PIECE = [False] * 128 + [True] * 128
for _byte in (string_module.ascii_letters + string_module.digits + "-_'.&@/,+#$:>").encode():
    IN_PIECE[_byte] = True


cdef struct NewTerm:
    u32 stem  # The term whose postings it is in: its own, unless it is a spelling.
    u32 kind
    u32 df
    u32 cf
    u32 uses  # As a token.
    u32 last  # 1 + the last document that had it.
    u32 tf  # In that document.
    u32 postings  # Their size, and later where the next one goes.


cdef struct Run:  # Of a batch: some named terms and marks, and then a text.
    u64 tokens_end
    u64 text_end
    u32 language
    bint ends_passage
    Passage passage


cdef cppclass Keys:  # Of terms that have no numbers yet.
    string bytes
    vector[u64] ends


cdef inline Bytes key_at(const Keys& keys, size_t place) noexcept nogil:
    cdef u64 start = keys.ends[place - 1] if place else 0
    return Bytes(view_of(keys.bytes).data + start, keys.ends[place] - start)


cdef cppclass Batch:
    vector[u32] tokens  # A mark, or else CONTENT or HEADING_WORD for the next of `named`.
    Keys named
    string text
    vector[Run] runs
    Keys of_pieces  # The terms of the pieces that an earlier batch brought,
    vector[u32] piece_sizes  # and how many each piece has.


cdef struct CutPassage:  # It waits for the terms of its pieces.
    Passage passage
    u32 size
    u32 pieces  # How many distinct ones there were by its end.


cdef void empty(Batch& batch) noexcept nogil:
    """It keeps its memory, for the batch after the next."""
    batch.tokens.clear()
    batch.named.bytes.clear()
    batch.named.ends.clear()
    batch.text.clear()
    batch.runs.clear()
    batch.of_pieces.bytes.clear()
    batch.of_pieces.ends.clear()
    batch.piece_sizes.clear()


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
    cdef string key, ids
    cdef vector[Document] documents
    cdef u32 passage_count
    cdef size_t token_count
    cdef Batch gathered
    cdef size_t pieces_named
    cdef object cutting  # The future of the second thread, which until then owns all below.
    cdef Batch batch
    cdef Strings pieces  # In a language other than the first, a space and its number come first.
    cdef vector[u32] piece_tokens, piece_ends
    cdef vector[CutPassage] cut_passages
    cdef vector[u32] cut_tokens
    cdef Strings keys
    cdef vector[NewTerm] terms
    cdef vector[Passage] passages  # Until `finish`, their starts count tokens, and not bytes.
    cdef vector[u32] tokens, lengths
    cdef u64 uncounted_bytes  # Of the marks and the words of headings, as they will be stored.

    def __init__(self, list readers):
        self.readers, self.keys, self.pieces = readers, Strings(), Strings()
        self.piece_ends.push_back(0)

    @property
    def size(self):
        """The number of documents so far, and roughly that of tokens."""
        return self.documents.size(), self.token_count

    def add(self, i64 row, str id, int language, terms, str title, passages):
        """`terms` come from the fields, with "" for a gap. Each of the `passages` is the terms of
        its headings and definitions, its text, and where it ends in the document's text.
        """
        cdef vector[u32]* tokens = &self.gathered.tokens
        encoded = utf8(id)
        self._start_document(row, bytes_of(encoded))
        for name in terms:
            tokens.push_back(<u32> CONTENT if name else <u32> GAP)
            if name:
                self._note(name, self.gathered.named)
        self._gather(utf8(title), language, False, 0)
        tokens.push_back(END_OF_TITLE)
        for headings, text, end in passages:
            for name in headings:
                tokens.push_back(HEADING_WORD)
                self._note(name, self.gathered.named)
            self._gather(utf8(text), language, True, end)
        if self.gathered.text.size() > BATCH_BYTES:
            self._hand_over()

    def extend(self, Deletions left):
        """Take the documents that are left of a segment, with no need to analyse them again."""
        cdef Segment segment = left.segment
        cdef Zeros own = Zeros(segment.dictionary.count)  # By the segment's number, 1 + ours.
        cdef const Document* document
        cdef vector[u32] room
        cdef u32 number, passage, end
        cdef Bytes id
        cdef size_t i
        self._settle()
        with nogil:
            for number in range(segment.documents):
                if not left.is_live(number):
                    continue
                document = segment.document(number)
                segment.read_id(number, id)
                self._start_document(document.row, id)
                for passage in range(document.first_passage, document[1].first_passage):
                    end = segment.passage(passage).text_end
                    self._start_passage(Passage(self.documents.size() - 1, 0, end))
                    for i in range(segment.read_passage(passage, room)):
                        self._append(self._taken(room[i], segment.dictionary, own.values))
                self.passage_count = self.passages.size()
        self.token_count = self.tokens.size()

    def finish(self, dict facts, u64 other_documents, u64 other_length):
        """The pieces of the file. The other numbers are those of the rest of the collection."""
        self._settle()
        inversion = Inversion(self)
        sections = inversion.sections(other_documents, other_length)
        own = {"length": inversion.length, "reference length": inversion.reference_length}
        return pack(facts | own | {"identity": os.urandom(8).hex()}, sections)

    cdef int _start_document(self, i64 row, Bytes id) except -1 nogil:
        self.documents.push_back(Document(row, self.passage_count, self.ids.size(), 0, 0))
        self.ids.append(<const char*> id.data, id.size)
        return 0

    cdef int _gather(self, bytes text, int language, bint ends_passage, u32 end) except -1:
        cdef Batch* batch = &self.gathered
        cdef Passage passage = Passage(self.documents.size() - 1, 0, end)
        batch.text.append(PyBytes_AS_STRING(text), len(text) + 1)  # The final 0 ends a piece.
        batch.runs.push_back(
            Run(batch.tokens.size(), batch.text.size(), language, ends_passage, passage)
        )
        self.passage_count += ends_passage
        return 0

    cdef int _note(self, str name, Keys& keys) except -1:
        set_key(self.key, name)
        keys.bytes.append(self.key)
        keys.ends.push_back(keys.bytes.size())
        return 0

    cdef int _hand_over(self) except -1:
        self._wait()
        if self.pieces.arena.size() > MOST_PIECE_BYTES:
            return self._settle()
        new = self._new_pieces()
        swap(self.batch, self.gathered)
        self.cutting = meanwhile(self.cut)
        return self._analyse(new)

    cdef int _settle(self) except -1:
        """Turn all that was added into tokens, and forget the pieces."""
        self._wait()
        for _ in range(2):  # The second batch brings the terms of the first one's pieces.
            swap(self.batch, self.gathered)
            self.cut()
            self._analyse(self._new_pieces())
        self.pieces, self.pieces_named, self.token_count = Strings(), 0, self.tokens.size()
        self.piece_tokens.clear()
        self.piece_ends.assign(1, 0)
        return 0

    cdef int _wait(self) except -1:
        if self.cutting is not None:
            self.cutting.result()
            self.cutting, self.token_count = None, self.tokens.size()
        return 0

    def cut(self):
        """Take in the batch, and empty it."""
        cdef size_t i
        with nogil:
            for i in range(self.batch.of_pieces.ends.size()):
                self.piece_tokens.push_back(self._token(key_at(self.batch.of_pieces, i), CONTENT))
            for i in range(self.batch.piece_sizes.size()):
                self.piece_ends.push_back(self.piece_ends.back() + self.batch.piece_sizes[i])
            self._cut_texts()
            self._replace_pieces()
            empty(self.batch)

    cdef int _cut_texts(self) except -1 nogil:
        cdef const u8* text = view_of(self.batch.text).data
        cdef size_t at = 0, known = 0, named = 0, first = self.cut_tokens.size(), start, end
        cdef u32 token
        cdef Run run
        cdef string key
        for run in self.batch.runs:
            for known in range(known, run.tokens_end):
                token = self.batch.tokens[known]
                if token & 7 != MARK:
                    token = self._token(key_at(self.batch.named, named), token)
                    named += 1
                self.cut_tokens.push_back(token)
            known = run.tokens_end
            while at < run.text_end:
                start = at
                while IN_PIECE[text[at]]:
                    at += 1
                end, at = at, at + 1
                # These bear on no term at the end, and without them far fewer pieces differ.
                while end > start and text[end - 1] in b".,:'->":
                    end -= 1
                if end > start:
                    self._add_piece(Bytes(text + start, end - start), run.language, key)
            if run.ends_passage:
                end = self.cut_tokens.size()
                self.cut_passages.push_back(
                    CutPassage(run.passage, end - first, self.pieces.count())
                )
                first = end
        return 0

    cdef inline int _add_piece(self, Bytes piece, u32 language, string& key) except -1 nogil:
        if language:
            key.assign(1, <char> b" ")
            key.push_back(<char> language)
            key.append(<const char*> piece.data, piece.size)
            piece = view_of(key)
        self.cut_tokens.push_back(self.pieces.intern(piece) << 3 | PIECE)
        return 0

    cdef list _new_pieces(self):
        cdef size_t first = self.pieces_named, i
        self.pieces_named = self.pieces.count()
        return [text_of(self.pieces.get(i)) for i in range(first, self.pieces.count())]

    cdef int _analyse(self, list pieces) except -1:
        cdef str piece
        for piece in pieces:
            if piece.startswith(" "):
                names = self.readers[ord(piece[1])](piece[2:])
            else:
                names = self.readers[0](piece)
            for name in names:
                self._note(name, self.gathered.of_pieces)
            self.gathered.piece_sizes.push_back(len(names))
        return 0

    cdef int _replace_pieces(self) except -1 nogil:
        """Append the tokens of the passages whose pieces all have their terms by now."""
        cdef const u32* ends = self.piece_ends.data()
        cdef size_t done = 0, start = 0, i
        cdef CutPassage waiting
        cdef u32 token, at
        for waiting in self.cut_passages:
            if waiting.pieces >= self.piece_ends.size():
                break
            self._start_passage(waiting.passage)
            for i in range(start, start + waiting.size):
                token = self.cut_tokens[i]
                if token & 7 != PIECE:
                    self._append(token)
                    continue
                for at in range(ends[token >> 3], ends[(token >> 3) + 1]):
                    self._append(self.piece_tokens[at])
            done, start = done + 1, start + waiting.size
        self.cut_passages.erase(self.cut_passages.begin(), self.cut_passages.begin() + done)
        self.cut_tokens.erase(self.cut_tokens.begin(), self.cut_tokens.begin() + start)
        return 0

    cdef int _start_passage(self, Passage passage) except -1 nogil:
        passage.token_start = self.tokens.size()
        self.passages.push_back(passage)
        self.lengths.resize(passage.document + 1)
        return 0

    cdef inline int _append(self, u32 token) except -1 nogil:
        """Add a token to the last passage, and count it."""
        cdef u32 document = self.lengths.size() - 1
        self.tokens.push_back(token)
        if not is_counted(token):
            self.uncounted_bytes += 1 if token & 7 == MARK else 4
            return 0
        cdef NewTerm* term = &self.terms[token >> 3]
        term.uses += 1
        self.lengths[document] += token & 7 == CONTENT
        count_occurrence(term, document)
        if term.stem != token >> 3:
            count_occurrence(&self.terms[term.stem], document)
        return 0

    cdef inline i64 _token(self, Bytes key, u32 place) except -1 nogil:
        """The token of a term. `place` is HEADING_WORD in a heading, and otherwise CONTENT."""
        cdef u32 term = self._term(key), kind = self.terms[term].kind
        return term << 3 | (place if place == HEADING_WORD and kind != VALUE else kind)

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
    """The end of a build, which writes the dictionary, the postings and the tokens."""

    cdef Builder built
    cdef NewTerm* terms
    cdef u32 documents
    cdef u64 length, token_bytes, posting_units
    cdef double reference_length
    cdef vector[u32] numbers, forms  # By term: its place in the dictionary, and its stored token.
    cdef vector[u32] token_table, indexes
    cdef vector[Passage] passages
    cdef DictionaryWriter dictionary

    def __init__(self, Builder built):
        cdef u32 i
        self.built, self.terms, self.token_bytes = built, built.terms.data(), built.uncounted_bytes
        self.documents, self.dictionary = built.documents.size(), DictionaryWriter()
        for i in range(built.lengths.size()):
            built.documents[i].length = built.lengths[i]
            self.length += built.lengths[i]
        built.passages.push_back(Passage(0, built.tokens.size(), 0))
        built.documents.push_back(Document(0, built.passages.size() - 1, built.ids.size(), 0, 0))

    cdef dict sections(self, u64 other_documents, u64 other_length):
        cdef Builder built = self.built
        with nogil:
            self._list_terms()
        documents = max(self.documents + other_documents, 1)
        self.reference_length = max(<double> (self.length + other_length) / documents, 1.0)
        postings = bytes(2 * self.posting_units)
        cdef u8* postings_data = <u8*> bytes_of(postings).data
        storing = meanwhile(self.stored_tokens, built.tokens.size() > BATCH_BYTES)
        with nogil:
            self._write_postings(postings_data)
        tokens = storing.result()
        built.tokens.clear()
        built.tokens.shrink_to_fit()
        return self.dictionary.sections() | {
            "documents": copied(built.documents.data(), built.documents.size() * sizeof(Document)),
            "passages": copied(self.passages.data(), self.passages.size() * sizeof(Passage)),
            "ids": copied(built.ids.data(), built.ids.size()),
            "token table": copied(self.token_table.data(), 4 * self.token_table.size()),
            "tokens": tokens,
            "postings": postings,
            "passage indexes": copied(self.indexes.data(), 4 * self.indexes.size()),
        }

    def stored_tokens(self):
        with nogil:
            self._choose_token_forms()
        tokens = bytes(self.token_bytes + 3)
        cdef u8* data = <u8*> bytes_of(tokens).data
        with nogil:
            self._write_passage_indexes()
            self._write_tokens(data)
        return tokens

    cdef inline u32 _first_token(self, u32 document) noexcept nogil:
        return self.built.passages[self.built.documents[document].first_passage].token_start

    cdef inline bint _is_dense(self, const NewTerm* term) noexcept nogil:
        return self.documents >= FEWEST_FOR_DENSE and term.df * DENSE_SHARE >= self.documents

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
        self.forms.resize(commonest.size())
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
            self.forms[term] = place << min(size, <u32> 2) | size - 1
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
        self.passages = self.built.passages
        for number in range(self.passages.size() - 1):
            passage = &self.passages[number]
            i, passage.token_start = passage.token_start, at
            for i in range(i, passage[1].token_start):
                token = self.built.tokens[i]
                if token & 7 == MARK:
                    stored = token >> 3 << 1
                elif token & 7 == HEADING_WORD:
                    stored = (self.numbers[token >> 3] << 3 | HEADING_WORD) << 2 | 3
                else:
                    stored = self.forms[token >> 3]
                memcpy(out + at, &stored, 4)
                at += 4 if stored & 3 == 3 else 1 + (stored & 1)
        self.passages.back().token_start = at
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
