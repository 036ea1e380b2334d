# Finding a query's terms in a text, to show them. A *chunk* is what lies between white space.

cdef enum:
    LEAD = 6  # How many chunks a snippet shows before its first mark.


cdef struct Chunk:
    Py_ssize_t start, end


cdef struct Mark:
    u32 chunk
    u32 term
    Py_ssize_t start, end


@cython.final
cdef class Marker:
    """Finds terms in texts. `weights` says how much each counts in choosing a snippet.

    `marks_of` maps a chunk to its terms, each with its span. If `starts` are given, an ASCII chunk
    is looked up only if a word or a part of one begins with one of them. The words of a hyphenated
    chunk are then looked up apart, and `joined_term` gives the term that they have together.
    `sift` takes a text and its marks, and says which to keep.

    Offsets are in characters.
    """

    cdef dict places
    cdef list names
    cdef vector[double] weights
    cdef object marks_of, joined_term, sift
    cdef vector[string] starts
    cdef bint looks_up_all
    cdef u32[128] seconds  # For each first character of a start, a bit for each second one.
    cdef Strings seen  # The chunks that were looked up, in texts of one byte a character.
    cdef vector[Chunk] ranges  # For each, where its marks are among the `known`.
    cdef vector[Mark] known
    cdef u64[16] gram_starts  # A bit for the low ten bits of each term's first character.

    def __init__(self, dict weights, marks_of, starts, joined_term, sift=None):
        cdef const u8* start
        cdef u32 character
        cdef str name
        self.names, self.places, self.seen = list(weights), {}, Strings()
        self.marks_of, self.joined_term, self.sift = marks_of, joined_term, sift
        self.looks_up_all = starts is None
        for name, weight in weights.items():
            self.places[name] = self.weights.size()
            self.weights.push_back(weight)
            character = <Py_UCS4> name[0] if name else 0
            self.gram_starts[character >> 6 & 15] |= <u64> 1 << (character & 63)
        for name in starts or ():
            if name and PyUnicode_MAX_CHAR_VALUE(name) < <Py_UCS4> 128:
                start = <const u8*> PyUnicode_DATA(name)
                self.starts.push_back(string(<const char*> start, len(name)))
                self.seconds[start[0]] |= <u32> 1 << (start[1] & 31) if start[1] else NONE

    def holding(self, str text):
        """The number of the chunk and the term, for each occurrence of a term."""
        cdef vector[Chunk] chunks
        cdef vector[Mark] marks
        self._find(text, chunks, marks)
        return [(mark.chunk, self.names[mark.term]) for mark in marks]

    def spans(self, str text):
        """The span of every occurrence, in order and without overlaps."""
        cdef vector[Chunk] chunks
        cdef vector[Mark] marks
        self._find(text, chunks, marks)
        return merged_spans(marks)

    def snippet(self, str text, size_t size, Py_ssize_t most):
        """`best_window`, `trimmed` to at most so many characters."""
        window, spans, first, chunks = self.best_window(text, size)
        return trimmed(window, spans, first > 0, first + size < chunks, most)

    cpdef tuple best_window(self, str text, size_t size):
        """The `size` chunks that show the most: their text with single spaces, the spans in that,
        the number of the first of them, and how many chunks the whole text has.
        """
        cdef vector[Chunk] chunks
        cdef vector[Mark] marks, shown
        cdef vector[Py_UCS4] joined
        cdef vector[Py_ssize_t] shifts
        cdef Mark mark
        cdef int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef Py_ssize_t at
        self._find(text, chunks, marks)
        joined.reserve(min(<size_t> len(text), 16 * size))
        shifts.reserve(min(size, chunks.size()))
        shown.reserve(marks.size())
        cdef size_t first = self._best_start(marks, chunks.size(), size), i
        for i in range(first, min(first + size, chunks.size())):
            if i > first:
                joined.push_back(" ")
            shifts.push_back(<Py_ssize_t> joined.size() - chunks[i].start)
            for at in range(chunks[i].start, chunks[i].end):
                joined.push_back(PyUnicode_READ(kind, data, at))
        for mark in marks:
            if first <= mark.chunk < first + size:
                at = shifts[mark.chunk - first]
                shown.push_back(Mark(mark.chunk, mark.term, mark.start + at, mark.end + at))
        window = ""
        if joined.size():
            window = PyUnicode_FromKindAndData(4, joined.data(), joined.size())
        return window, merged_spans(shown), first, chunks.size()

    cdef int _find(self, str text, vector[Chunk]& chunks, vector[Mark]& marks) except -1:
        cdef int kind = PyUnicode_KIND(text)
        cdef void* data = PyUnicode_DATA(text)
        cdef Py_ssize_t size = len(text), at = 0, start
        cdef u32 character, greatest, shape, last_shape
        cdef u8[64] letters  # The chunk's letters and digits, in lower case.
        cdef u64 beginnings  # A bit for each of those at which a word or a part can begin.
        cdef size_t count
        chunks.reserve(size // 5)
        marks.reserve(64)
        while at < size:
            if kind == 1 and not self.looks_up_all:
                at = self._pass_other_words(<const u8*> data, at, chunks)
            start, count, greatest, beginnings, last_shape = at, 0, 0, 0, 0
            while at < size:
                character = PyUnicode_READ(kind, data, at)
                if Py_UNICODE_ISSPACE(character):
                    break
                greatest |= character
                shape, letters[count & 63] = SHAPES[character & 127], LOWER_CASE[character & 127]
                beginnings |= <u64> (BEGINS[last_shape] >> shape & 1) << (count & 63)
                count += shape != 0
                last_shape = shape
                at += 1
            if at > start:
                chunks.push_back(Chunk(start, at))
                if greatest >= 0x3041:
                    self._look_up_grams(text, start, at, chunks.size() - 1, marks)
                elif (
                    self.looks_up_all or greatest > 127 or count > 63
                    or self._is_likely(letters, count, beginnings)
                ):
                    self._look_up(text, start, at, chunks.size() - 1, marks)
            at += 1
        if self.sift is not None:
            kept = self.sift(text, [(self.names[m.term], m.start, m.end) for m in marks])
            for count, place in enumerate(kept):
                marks[count] = marks[place]
            marks.resize(len(kept))
        return 0

    cdef inline Py_ssize_t _pass_other_words(
        self, const u8* text, Py_ssize_t at, vector[Chunk]& chunks
    ) except -1:
        """Skip the words in lower case whose first two letters rule them out, as most are."""
        cdef Py_ssize_t end
        while True:
            end = at
            while <u8> (text[end] - 97) < 26:  # Python ends each string with a 0.
                end += 1
            if end == at or text[end] != 32 or self.seconds[text[at]] >> (text[at + 1] & 31) & 1:
                return at
            chunks.push_back(Chunk(at, end))
            at = end + 1

    cdef inline bint _is_likely(self, const u8* letters, size_t count, u64 beginnings) noexcept:
        cdef size_t at, i
        while beginnings:
            at = lowest_bit(beginnings)
            beginnings &= beginnings - 1
            if self.seconds[letters[at]] >> (letters[at + 1] & 31 if at + 1 < count else 0) & 1:
                for i in range(self.starts.size()):
                    if starts_with(Bytes(letters + at, count - at), view_of(self.starts[i])):
                        return True
        return False

    cdef int _look_up_grams(
        self, str text, Py_ssize_t start, Py_ssize_t end, u32 chunk, vector[Mark]& marks
    ) except -1:
        """A paragraph of Chinese is one chunk. Its terms are its characters, alone and in pairs, so
        only what lies between them is analysed.
        """
        cdef Py_ssize_t at, last
        cdef u32 character
        if text.find("\u3099", start, end) >= 0 or text.find("\u309a", start, end) >= 0:
            return self._look_up(text, start, end, chunk, marks)  # Its kana are decomposed.
        for at in range(start, end):
            character = <Py_UCS4> text[at]
            if not is_gram(character):
                continue
            if start < at:
                self._look_up(text, start, at, chunk, marks)
            start = at + 1
            if self.gram_starts[character >> 6 & 15] >> (character & 63) & 1:
                for last in range(at + 1, min(at + 2, end) + 1):
                    if (place := self.places.get(text[at:last])) is not None:
                        marks.push_back(Mark(chunk, place, at, last))
        return self._look_up(text, start, end, chunk, marks) if start < end else 0

    cdef int _look_up(
        self, str text, Py_ssize_t start, Py_ssize_t end, u32 chunk, vector[Mark]& marks
    ) except -1:
        cdef Mark mark
        cdef size_t number, i
        while start < end and text[start] in '([{"':
            start += 1
        while start < end and text[end - 1] in '.,;:?!)]}"':
            end -= 1
        if PyUnicode_KIND(text) != 1:
            return self._analyse(text[start:end], start, chunk, marks)
        number = self.seen.intern(Bytes(<const u8*> PyUnicode_DATA(text) + start, end - start))
        self.ranges.resize(self.seen.count(), Chunk(-1, -1))
        if self.ranges[number].start < 0:
            i = marks.size()
            self._analyse(text[start:end], 0, 0, marks)  # Other threads can run meanwhile.
            self.ranges[number] = Chunk(self.known.size(), self.known.size() + marks.size() - i)
            self.known.insert(self.known.end(), marks.begin() + i, marks.end())
            marks.resize(i)
        for i in range(self.ranges[number].start, self.ranges[number].end):
            mark = self.known[i]
            marks.push_back(Mark(chunk, mark.term, start + mark.start, start + mark.end))
        return 0

    cdef int _analyse(self, str text, Py_ssize_t start, u32 chunk, vector[Mark]& marks) except -1:
        cdef Py_ssize_t first, last
        if not self.looks_up_all and is_hyphenated(text):
            return self._analyse_apart(text, start, chunk, marks)
        for term, first, last in self.marks_of[text]:
            if (place := self.places.get(term)) is not None:
                marks.push_back(Mark(chunk, place, start + first, start + last))
        return 0

    cdef int _analyse_apart(
        self, str text, Py_ssize_t start, u32 chunk, vector[Mark]& marks
    ) except -1:
        """Mark a hyphenated chunk by its words, which are mostly known or ruled out."""
        cdef Py_ssize_t at = start
        cdef str word
        for word in text.split("-"):
            if word[1:] != word[1:].lower() or self._may_have_term(word):
                self._analyse(word, at, chunk, marks)
            if at == start and self._may_have_term(joined := text.replace("-", "")):
                if (place := self.places.get(self.joined_term(joined))) is not None:
                    marks.push_back(Mark(chunk, place, start, start + len(text)))
            at += len(word) + 1
        return 0

    cdef bint _may_have_term(self, str word) except -1:
        letters = utf8(word.lower())
        return self._is_likely(bytes_of(letters).data, len(letters), 1)

    cdef size_t _best_start(self, vector[Mark]& marks, size_t length, size_t size) except? 0:
        """The start of the earliest window that shows the greatest weight of distinct terms."""
        cdef vector[u32] counts = vector[u32](self.weights.size())
        cdef double weight = 0, best_weight = 0
        cdef size_t best = 0, left = 0
        cdef Mark mark
        if length <= size:
            return 0
        for mark in marks:
            weight += 0 if counts[mark.term] else self.weights[mark.term]
            counts[mark.term] += 1
            # A mark leaves once it is too far behind, or a later one has its term.
            while marks[left].chunk < mark.chunk and (
                marks[left].chunk + size <= mark.chunk + LEAD or counts[marks[left].term] > 1
            ):
                counts[marks[left].term] -= 1
                weight -= 0 if counts[marks[left].term] else self.weights[marks[left].term]
                left += 1
            if weight > best_weight + 1e-9:
                best = 0 if mark.chunk < size else max(marks[left].chunk, <u32> LEAD) - LEAD
                best_weight = weight
        return min(best, length - size)


# For an ASCII letter or digit, itself in lower case. For other characters, 0.
cdef u8[128] LOWER_CASE = [ord(chr(c).lower()) if chr(c).isalnum() else 0 for c in range(128)]
# For an ASCII character, 1 if it is a small letter, 2 if a capital, 3 if a digit, or else 0.
cdef u8[128] SHAPES = [chr(c).islower() + 2 * chr(c).isupper() + 3 * chr(c).isdigit()
                       for c in range(128)]
# By a character's shape, a bit for each shape that can begin a part of a word after it.
cdef u8[4] BEGINS = [0b1110, 0b1100, 0b1100, 0b0110]


cdef bint is_hyphenated(str text) except -1:
    """Whether it is a few words in ASCII letters, with a hyphen between each and the next."""
    if "-" not in text or len(text) > 63 or PyUnicode_MAX_CHAR_VALUE(text) > <Py_UCS4> 127:
        return False
    return all([word.isalpha() for word in text.split("-")])


cdef inline bint is_gram(u32 c) noexcept:
    """Whether it is a common Chinese character, a kana or a Hangul syllable, which never folds."""
    return (
        0x4E00 <= c <= 0x9FFF or 0xAC00 <= c <= 0xD7A3
        or 0x3041 <= c <= 0x3096 or 0x30A1 <= c <= 0x30FA or c == 0x30FC
    )


cpdef tuple trimmed(str text, list spans, bint cut_before, bint cut_after, Py_ssize_t most):
    """The text and its spans, with an ellipsis at each cut. Its longest span is never cut off."""
    cdef Py_ssize_t start = 0, end = len(text), longest = 0, shift, a, b
    if end > most:
        for a, b in spans:
            if b - a > longest:
                start, longest = a, b - a
        start = max(0, min(start - most // 3, end - most))
        end = start + most
    before = "… " if cut_before or start else ""
    after = " …" if cut_after or end < len(text) else ""
    shift = len(before) - start
    return f"{before}{text[start:end]}{after}", [
        (max(a, start) + shift, min(b, end) + shift) for a, b in spans if start < b and a < end
    ]


cdef list merged_spans(vector[Mark]& marks):
    """N-grams and the parts of an identifier overlap, and become one span."""
    cdef vector[Chunk] spans
    cdef Chunk span
    cdef Mark mark
    spans.reserve(marks.size())
    for mark in marks:
        span = Chunk(mark.start, mark.end)
        while not spans.empty() and span.start <= spans.back().end:
            span = Chunk(min(span.start, spans.back().start), max(span.end, spans.back().end))
            spans.pop_back()
        spans.push_back(span)
    return [(span.start, span.end) for span in spans]
