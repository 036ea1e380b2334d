# Finding terms in the dictionaries, and counting the documents that have them.

cdef enum:
    SPELLING_SAMPLE = 200


cdef struct Tallied:
    u64 df
    u64 cf
    Bytes key


cdef bint commonest_first(const Tallied& a, const Tallied& b) noexcept nogil:
    return a.df > b.df if a.df != b.df else compare(a.key, b.key) < 0


cdef dict look_up(Reader reader, lookup, Mask among):
    cdef Tally tally
    cdef string key
    cdef size_t edits, fixed
    kind = lookup.kind
    if kind is EXACT and among is None and lookup.limit is None:
        return {
            name: counts for name in lookup.keys if (counts := reader.term(name).counts) is not None
        }
    tally = Tally(reader, among)
    if kind is COMPLETIONS:
        tally.add_completions(lookup.keys)
        return tally.result(lookup.limit)
    for name in dict.fromkeys(lookup.keys):
        set_key(key, name)
        if kind is EXACT:
            tally.add_range(key, key + string(1, <char> 0))
        elif kind is FAMILY:
            tally.add_range(key, key + string(1, <char> (QUALIFIER_MARK + 1)))
        elif kind is PREFIX:
            tally.add_range(key, past(key))
        elif kind is INFIX:
            with nogil:
                tally.add_containing(key)
        else:
            tally.add_near(name, lookup.edits, lookup.fixed)
    return tally.result(lookup.limit)


cdef object EXACT = Kind.EXACT, FAMILY = Kind.FAMILY, PREFIX = Kind.PREFIX
cdef object COMPLETIONS = Kind.COMPLETIONS, INFIX = Kind.INFIX


cdef inline string past(string start) noexcept nogil:
    """A key that sorts after all the keys that start so, since UTF-8 never has this byte."""
    start.push_back(<char> 0xFF)
    return start


cdef inline string word_key(Bytes word) noexcept nogil:
    cdef string key = string(1, <char> WORD_MARK)
    key.append(<const char*> word.data, word.size)
    return key


cdef inline int spelling_key(const string& word, string& key) except -1 nogil:
    """Turn "\4word\1stem" into "stem\1word"."""
    key.clear()
    return swap_sides(Bytes(view_of(word).data + 1, word.size() - 1), key)


cdef i64 count_among(Part part, const Entry& entry, Mask among) except -1 nogil:
    cdef Postings postings
    part.segment.open_postings(entry, &postings)
    cdef const u64* words = among.words.data() + part.base // 64
    cdef size_t count = 0, i
    if postings.dense:
        for i in range(rounded_up(postings.count, 64) // 64):
            if words[i]:
                count += popcount(words[i] & nonzero_bits(postings.dense + 64 * i))
        return count
    while next_posting(postings):
        count += words[postings.document >> 6] >> (postings.document & 63) & 1
    return count


cdef i64 count_spelling(Part part, u32 number, Mask among) except -1 nogil:
    """A spelling has no postings, so it is looked for in the first documents that have its stem."""
    cdef Cursor stem
    part.dictionary.go_to(part.dictionary.stem_of(number), stem)
    cdef Postings postings
    part.segment.open_postings(stem.entry, &postings)
    cdef vector[u32] room
    cdef size_t read = 0, found = 0
    while read < SPELLING_SAMPLE and next_posting(postings):
        if among.has(part.base + postings.document):
            read += 1
            found += has_token(part.segment, postings.document, number << 3 | CONTENT, room)
    return found * count_among(part, stem.entry, among) // max(read, <size_t> 1)


cdef int has_token(Segment segment, u32 number, u32 token, vector[u32]& room) except -1 nogil:
    cdef const Document* document = segment.document(number)
    cdef Postings postings
    cdef PassageIndex index
    cdef u32 passage
    cdef size_t i
    if is_long(document):
        open_index(segment, document, index)
        i = seek_token(segment, index, token)
        return i < index.count and open_passages(segment, index, i, &postings) == token
    for passage in range(document.first_passage, document[1].first_passage):
        for i in range(segment.read_passage(passage, room)):
            if room[i] == token:
                return True
    return False


@cython.final
cdef class Tally:
    """The counts of some terms, summed over a reader's parts."""

    cdef Reader reader
    cdef Mask among
    cdef Strings keys
    cdef vector[Tallied] counts
    cdef size_t steps

    def __init__(self, Reader reader, Mask among):
        self.reader, self.among, self.keys = reader, among, Strings()

    cdef dict result(self, limit):
        cdef size_t count = self.counts.size(), i
        for i in range(count):
            self.counts[i].key = self.keys.get(i)
        if limit is not None:
            count = min(count, <size_t> limit)
            nth_element(
                self.counts.begin(), self.counts.begin() + count, self.counts.end(), commonest_first
            )
            sort(self.counts.begin(), self.counts.begin() + count, commonest_first)
        return {
            name_of(self.counts[i].key): new_counts(self.counts[i].df, self.counts[i].cf)
            for i in range(count)
        }

    cdef int add_range(self, const string& low, const string& high, bint stems=False) except -1:
        """Count the terms between two keys. With `stems`, qualified terms are left out."""
        cdef Part part
        cdef Cursor cursor
        for part in self.reader.owned:
            if not part.dictionary.seek(view_of(low), cursor):
                continue
            # Most ranges are a few terms, for which the lock is not worth giving up.
            if self._scan(part, cursor, high, stems, 50):
                with nogil:
                    self._scan(part, cursor, high, stems, NONE)
        return 0

    cdef int _scan(
        self, Part part, Cursor& cursor, const string& high, bint stems, u32 most
    ) except -1 nogil:
        """True if it stopped early."""
        for _ in range(most):
            if compare(view_of(cursor.key), view_of(high)) >= 0:
                return False
            if not stems or stem_size(view_of(cursor.key)) == cursor.key.size():
                self._add(part, cursor)
            if not part.dictionary.advance(cursor):
                return False
        return True

    cdef int add_completions(self, starts) except -1:
        cdef string key
        cdef Strings stems = stems_of_words(self.reader, starts, self.among)
        cdef size_t i
        for start in dict.fromkeys(starts):
            set_key(key, start)
            self.add_range(key, past(key), True)
        for i in range(stems.count()):
            key.assign(<const char*> stems.get(i).data, stems.get(i).size)
            self.add_range(key, key + string(1, <char> 0))
        return 0

    cdef int add_containing(self, const string& infix) except -1 nogil:
        cdef string first = string(1, <char> (WORD_MARK + 1))
        cdef Cursor cursor
        cdef size_t size, at
        cdef int found
        cdef void* part
        for part in self.reader.parts:
            found = (<Part> part).dictionary.seek(view_of(first), cursor)
            while found:
                at = cursor.key.find(infix)
                if at < cursor.key.size() and not is_spelling(view_of(cursor.key)):
                    size = stem_size(view_of(cursor.key))
                    if at + infix.size() <= size and cursor.key.size() > infix.size():
                        self._add(<Part> part, cursor)
                found = (<Part> part).dictionary.advance(cursor)
        return 0

    cdef int add_near(self, str word, size_t edits, size_t fixed) except -1:
        """The words are in order, so all that share a hopeless start are skipped at once."""
        cdef Distance distance = Distance(word, edits)
        start = utf8(word[:fixed])
        cdef string low = word_key(bytes_of(start)), key
        cdef Part part
        cdef Cursor cursor, spelling
        cdef Bytes other
        cdef int found
        for part in self.reader.owned:
            with nogil:
                found = part.dictionary.seek(view_of(low), cursor)
                while found and starts_with(view_of(cursor.key), view_of(low)):
                    other = Bytes(view_of(cursor.key).data + 1, stem_size(view_of(cursor.key)) - 1)
                    if distance.to(other) <= edits:
                        spelling_key(cursor.key, key)
                        if part.dictionary.find(view_of(key), spelling):
                            self._add(part, spelling)
                    if distance.hopeless:
                        key = past(cursor.key.substr(0, 1 + distance.hopeless))
                        found = part.dictionary.skip_to(view_of(key), cursor)
                    else:
                        found = part.dictionary.advance(cursor)
        return 0

    cdef int _add(self, Part part, Cursor& cursor) except -1 nogil:
        cdef u32 place
        self.steps += 1
        if self.steps % 16_384 == 0:
            check_deadline()
        if count_live(part, cursor, self.among):
            place = self.keys.intern(view_of(cursor.key))
            if place == self.counts.size():
                self.counts.push_back(Tallied(0, 0, Bytes(NULL, 0)))
            self.counts[place].df += cursor.entry.df
            self.counts[place].cf += cursor.entry.cf
        return 0


cdef i64 count_live(Part part, Cursor& cursor, Mask among) except -1 nogil:
    """Give the cursor's term the counts of the documents that matter, and return its df."""
    cursor.entry = part.left.corrected(cursor.entry)
    if among is not None and cursor.entry.df:
        if is_spelling(view_of(cursor.key)):
            cursor.entry.df = count_spelling(part, cursor.entry.number, among)
        else:
            cursor.entry.df = count_among(part, cursor.entry, among)
        cursor.entry.cf = cursor.entry.df
    return cursor.entry.df


cdef Strings stems_of_words(Reader reader, starts, Mask among):
    """The stems that start in none of these ways, though a word of theirs does: "universit"."""
    cdef vector[string] prefixes = [utf8(start) for start in starts]
    cdef Strings stems = Strings()
    cdef Part part
    cdef Cursor cursor, spelling
    cdef string low, key, prefix, other
    cdef Bytes stem
    cdef int found
    cdef bint is_covered
    for part in reader.owned:
        with nogil:
            for prefix in prefixes:
                low = word_key(view_of(prefix))
                found = part.dictionary.seek(view_of(low), cursor)
                while found and starts_with(view_of(cursor.key), view_of(low)):
                    spelling_key(cursor.key, key)
                    stem, is_covered = Bytes(view_of(key).data, stem_size(view_of(key))), False
                    for other in prefixes:
                        is_covered |= starts_with(stem, view_of(other))
                    if not is_covered and part.dictionary.find(view_of(key), spelling):
                        if count_live(part, spelling, among):
                            stems.intern(stem)
                    found = part.dictionary.advance(cursor)
    return stems


def is_near(str word, others, size_t edits):
    """Whether one of the other words is at most so many edits away."""
    cdef Distance distance = Distance(word, edits)
    for other in others:
        encoded = utf8(other)
        if distance.to(bytes_of(encoded)) <= edits:
            return True
    return False


@cython.final
cdef class Distance:
    """Counts the characters that are dropped, added, changed, or swapped with the next."""

    cdef vector[u32] word
    cdef vector[u32] table  # The last three rows.
    cdef size_t most
    cdef size_t hopeless  # How many bytes of the last word ruled it out, or 0.

    def __init__(self, str word, size_t most):
        self.word = [int.from_bytes(utf8(character), "big") for character in word]
        self.most = most
        self.table.resize(3 * (self.word.size() + 1))

    cdef size_t to(self, Bytes other) noexcept nogil:
        """A distance above `most` is not exact."""
        cdef size_t width = self.word.size() + 1, at = 0, i
        cdef u32* row = &self.table[0]
        cdef u32* last = &self.table[width]
        cdef u32* earlier = &self.table[2 * width]
        cdef u32 character = 0, before, least
        self.hopeless = 0
        for i in range(width):
            row[i] = i
        while at < other.size:
            before, character = character, other.data[at]
            at += 1
            while at < other.size and other.data[at] & 0xC0 == 0x80:
                character = character << 8 | other.data[at]
                at += 1
            row, last, earlier = earlier, row, last
            least = row[0] = last[0] + 1
            for i in range(1, width):
                row[i] = last[i - 1] + (self.word[i - 1] != character)
                row[i] = min(row[i], last[i] + 1, row[i - 1] + 1)
                if i > 1 and self.word[i - 1] == before and self.word[i - 2] == character:
                    row[i] = min(row[i], earlier[i - 2] + 1)
                least = min(least, row[i])
            if least > self.most:
                self.hopeless = at
                return least
        return row[width - 1]
