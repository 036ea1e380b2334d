# A segment's terms in order, each with its counts and the place of its postings.
#
# A term's *key* is its name (see `gistdex.text.terms`) in UTF-8, with a low byte in place of the
# colon. So a stem is followed at once by its spellings, and then by the rest of its family:
#
#     univers   univers\1universe   univers\1university   univers\2@tags   univers\2~   universal
#
# Two other kinds of key come before all of those. \3 starts the value of a field. \4 starts
# "word\1stem", which lists the spellings in their own order.
#
# Terms are in blocks of 16. Within a block, a key is stored as what it adds to the one before.

cdef enum:
    SPELLING_MARK = 1
    QUALIFIER_MARK = 2
    VALUE_MARK = 3
    WORD_MARK = 4
    TERMS_IN_A_BLOCK = 16


cdef struct Entry:
    u32 number  # The term's place in the order.
    u32 df
    u32 cf
    u32 start  # Of its postings, in units of two bytes.
    u32 size
    bint is_dense
    u32 end  # Once it is known, as `Dictionary.end_of_spellings` gives it.


cdef struct TermBlock:
    u64 prefix  # Of its first key.
    u32 offset
    u32 postings


cdef cppclass Cursor:
    string key
    Entry entry
    const u8* at
    const u8* end


cdef int set_key(string& key, str name) except -1:
    cdef bytes encoded = utf8(name)
    key.assign(<const char*> encoded, len(encoded))
    cdef size_t colon = key.find(<char> b":")
    if colon < key.size() and key[0] != VALUE_MARK:
        if key[colon + 1] == b"=":
            key.erase(colon, 1)
            key[colon] = SPELLING_MARK
        else:
            key[colon] = QUALIFIER_MARK
    return 0


cdef str name_of(Bytes key):
    cdef size_t size = stem_size(key)
    if size == key.size:
        return text_of(key)
    colon = ":=" if key.data[size] == SPELLING_MARK else ":"
    rest = text_of(Bytes(key.data + size + 1, key.size - size - 1))
    return f"{text_of(Bytes(key.data, size))}{colon}{rest}"


cdef inline size_t stem_size(Bytes key) noexcept nogil:
    """Where the key's qualifier starts, or else its size."""
    cdef size_t i
    if key.size and key.data[0] != VALUE_MARK:
        for i in range(key.size):
            if key.data[i] == SPELLING_MARK or key.data[i] == QUALIFIER_MARK:
                return i
    return key.size


cdef inline bint is_spelling(Bytes key) noexcept nogil:
    cdef size_t size = stem_size(key)
    return size < key.size and key.data[size] == SPELLING_MARK


cdef int swap_sides(Bytes key, string& swapped) except -1 nogil:
    """Append "b\1a", given "a\1b"."""
    cdef size_t size = stem_size(key)
    if size < key.size:
        swapped.append(<const char*> key.data + size + 1, key.size - size - 1)
    swapped.push_back(SPELLING_MARK)
    swapped.append(<const char*> key.data, size)
    return 0


cdef int put_varint(string& out, u64 value) except -1 nogil:
    while value >= 128:
        out.push_back(<char> (value | 128))
        value >>= 7
    out.push_back(<char> value)
    return 0


cdef inline u64 take_varint(Cursor& cursor) noexcept nogil:
    cdef u64 value = 0
    cdef int shift = 0
    while cursor.at < cursor.end and shift < 64:
        value |= <u64> (cursor.at[0] & 127) << shift
        cursor.at += 1
        if cursor.at[-1] < 128:
            break
        shift += 7
    return value


@cython.final
cdef class DictionaryWriter:
    cdef string terms, last_key, to_stem
    cdef vector[TermBlock] blocks
    cdef u32 last_stem

    cdef int add(self, Bytes key, Entry entry) except -1 nogil:
        """Keys come in order, and their postings lie end to end."""
        cdef size_t shared = 0
        if entry.number % TERMS_IN_A_BLOCK == 0:
            self.blocks.push_back(TermBlock(prefix_of(key), self.terms.size(), entry.start))
            self.last_key.clear()
        while shared < min(key.size, self.last_key.size()):
            if key.data[shared] != <u8> self.last_key[shared]:
                break
            shared += 1
        put_varint(self.terms, shared)
        put_varint(self.terms, key.size - shared)
        self.terms.append(<const char*> key.data + shared, key.size - shared)
        put_varint(self.terms, entry.df)
        put_varint(self.terms, entry.cf - entry.df)
        put_varint(self.terms, <u64> entry.size << 1 | entry.is_dense)
        self.last_key.assign(<const char*> key.data, key.size)
        if key.data[0] == WORD_MARK or not is_spelling(key):
            self.last_stem = entry.number
        self.to_stem.push_back(<char> min(entry.number - self.last_stem, <u32> 255))
        return 0

    cdef dict sections(self):
        self.blocks.push_back(TermBlock(0, self.terms.size(), 0))
        return {
            "terms": copied(self.terms.data(), self.terms.size()),
            "term blocks": copied(self.blocks.data(), self.blocks.size() * sizeof(TermBlock)),
            "to stem": copied(self.to_stem.data(), self.to_stem.size()),
        }


@cython.final
cdef class Dictionary:
    cdef Section terms, blocks
    cdef Section to_stem  # For a spelling, how far back its stem is. 255 means at least so far.
    cdef u32 count

    def __init__(self, File file):
        self.terms, self.blocks = file.section("terms"), file.section("term blocks")
        self.to_stem = file.section("to stem")
        self.count = self.to_stem.size

    cdef inline const TermBlock* _block(self, u64 number) except NULL nogil:
        return <const TermBlock*> self.blocks.at(number * sizeof(TermBlock), 2 * sizeof(TermBlock))

    cdef int open_block(self, u32 number, Cursor& cursor) except -1 nogil:
        """Stand on the block's first term. These methods return 0 once past the last term."""
        if <u64> number * TERMS_IN_A_BLOCK >= self.count:
            return 0
        cdef const TermBlock* block = self._block(number)
        cdef u32 size = block[1].offset - block.offset
        cursor.at = self.terms.at(block.offset, size)
        cursor.end = cursor.at + size
        cursor.entry.number, cursor.entry.start = number * TERMS_IN_A_BLOCK, block.postings
        cursor.key.clear()
        return self._decode(cursor)

    cdef inline int advance(self, Cursor& cursor) except -1 nogil:
        cursor.entry.number += 1
        if cursor.entry.number >= self.count:
            return 0
        if cursor.entry.number % TERMS_IN_A_BLOCK == 0:
            return self.open_block(cursor.entry.number // TERMS_IN_A_BLOCK, cursor)
        cursor.entry.start += cursor.entry.size
        return self._decode(cursor)

    cdef inline int _decode(self, Cursor& cursor) except -1 nogil:
        cdef u64 shared = take_varint(cursor)
        cdef u64 size = take_varint(cursor)
        if shared > cursor.key.size() or size > <u64> (cursor.end - cursor.at):
            self.terms.fail()
        cursor.key.resize(shared)
        cursor.key.append(<const char*> cursor.at, size)
        cursor.at += size
        cursor.entry.df = take_varint(cursor)
        cursor.entry.cf = cursor.entry.df + take_varint(cursor)
        size = take_varint(cursor)
        cursor.entry.size, cursor.entry.is_dense = size >> 1, size & 1
        return 1

    cdef int seek(self, Bytes key, Cursor& cursor) except -1 nogil:
        """Stand on the first term that is not before the key."""
        cdef u64 prefix = prefix_of(key), other
        cdef u32 low = 0, high = rounded_up(self.count, TERMS_IN_A_BLOCK) // TERMS_IN_A_BLOCK
        cdef u32 middle
        cdef bint is_past
        while high - low > 1:
            middle = low + (high - low) // 2
            other = self._block(middle).prefix
            is_past = other > prefix
            if other == prefix:
                self.open_block(middle, cursor)
                is_past = compare(view_of(cursor.key), key) > 0
            low, high = low if is_past else middle, middle if is_past else high
        cdef int found = self.open_block(low, cursor)
        while found and compare(view_of(cursor.key), key) < 0:
            found = self.advance(cursor)
        return found

    cdef int skip_to(self, Bytes key, Cursor& cursor) except -1 nogil:
        """Seek a later key. If the terms were out of order, that could lead back, in a circle."""
        cdef u32 start = cursor.entry.number
        cdef int found = self.seek(key, cursor)
        if found and cursor.entry.number <= start:
            self.terms.fail()
        return found

    cdef inline int find(self, Bytes key, Cursor& cursor) except -1 nogil:
        return self.seek(key, cursor) and compare(view_of(cursor.key), key) == 0

    cdef int go_to(self, u32 number, Cursor& cursor) except -1 nogil:
        if number >= self.count:
            self.terms.fail()
        self.open_block(number // TERMS_IN_A_BLOCK, cursor)
        while cursor.entry.number < number:
            self.advance(cursor)
        return 1

    cdef inline i64 stem_of(self, u32 number) except -1 nogil:
        """A spelling's stem. Any other term is its own."""
        cdef u32 back = 255
        while back == 255:
            back = self.to_stem.at(number, 1)[0]
            if back > number:
                self.to_stem.fail()
            number -= back
        return number

    cdef inline i64 end_of_spellings(self, u32 number) except -1 nogil:
        """The tokens that count as a term have the numbers from its own up to this one."""
        cdef u32 end = number + 1
        if self.to_stem.at(number, 1)[0] == 0:
            while end < self.count and self.to_stem.at(end, 1)[0]:
                end += 1
        return end
