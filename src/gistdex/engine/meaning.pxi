# The documents that are nearest to a query's vector. Codes make a shortlist of passages, and the
# fine vectors of those give their scores.

cdef enum:
    SHORTLIST = 5  # Passages, for each place of depth.
    FEW_PASSAGES = 2048  # With no more than these, all are on the shortlist.
    CODES_PER_ROOT = 40  # Of n grouped codes, a query reads 40 sqrt(n) ...
    CODES_PER_PLACE = 160  # ... and at least so many for each place on the shortlist.
    CODES_AT_ONCE = 512


@cython.final
cdef class SemanticQuery:
    """Codes that are not bits, and scores that are no dot products, are scored by the caller.

    `coarse` then has, for each segment, a float32 score for each passage. With them comes the mean
    score if they are final, or None if they only make the shortlist.
    """

    cdef Reader reader
    cdef Direction direction  # None if the coarse scores are final.
    cdef vector[u64] pattern
    cdef list buffers
    cdef vector[const float*] coarse
    cdef double mean_score
    cdef size_t fine_size
    cdef Top shortlist

    def __init__(self, Reader reader, vector, coarse):
        cdef QueryModel model = reader.model
        cdef Buffer buffer
        cdef size_t i
        self.reader, self.shortlist, self.buffers = reader, Top(reader), []
        self.fine_size = fine_size(model.dimensions)
        scores, mean_score = coarse or ((), None)
        for part, own in zip(reader.owned if coarse else (), scores, strict=True):
            self.buffers.append(buffer := Buffer(own))
            self.coarse.push_back(<const float*> buffer.of_size(4 * (<Part> part).segment.passages))
        if mean_score is not None:
            self.mean_score = mean_score
            return
        buffer, self.direction = Buffer(vector), Direction()
        cdef const float* values = <const float*> buffer.of_size(4 * model.dimensions)
        self.direction.set(values, model.dimensions)
        for i in range(model.dimensions):
            self.mean_score += <double> values[i] * model.centre[i]
        if not coarse:
            if not model.scans:
                raise ValueError("the engine cannot scan this model's codes")
            model.pattern_of(values, self.pattern)

    cdef inline const u8* fine(self, Part part, u32 passage) except NULL nogil:
        return part.vectors.fine.at(<u64> passage * self.fine_size, self.fine_size)

    cdef inline void expect(self, Part part, u32 passage) noexcept nogil:
        part.vectors.fine.expect(<u64> passage * self.fine_size, self.fine_size)

    cdef inline double score(self, Part part, u32 passage) except? -2 nogil:
        """NaN for a passage with no word that the model knows."""
        cdef const u8* fine = self.fine(part, passage)
        if self.direction is None:
            return NAN if isnan(step_in(fine)) else self.coarse[part.index][passage]
        return self.mean_score + step_in(fine) * self.direction.times_levels(fine)

    cdef int nominate(self, size_t depth, Mask among, Top best) except -1 nogil:
        cdef size_t size = SHORTLIST * depth, documents = self.reader.documents
        if among is not self.reader.everything:
            documents = count_bits(among.words.data(), among.words.size())
        cdef double share = <double> documents / max(self.reader.documents, <u64> 1)
        cdef unordered_set[u32] found
        if share * self.reader.passages <= FEW_PASSAGES:
            size = max(size, <size_t> FEW_PASSAGES)
        best.start(depth, depth, 0, False)
        if documents:
            self._nominate(depth, size, among, share, found, best)
        return best.prune()

    cdef int _nominate(
        self, size_t depth, size_t size, Mask among, double share,
        unordered_set[u32]& found, Top best,
    ) except -1 nogil:
        """A few long documents can fill the shortlist. It is then made again without them."""
        self._make_shortlist(size, among, share)
        self._rank_shortlist(depth, found, best)
        if found.size() < depth and self.shortlist.items.size() >= size:
            with gil:
                checkpoint()
                self._nominate(depth, 2 * size, among.without(found), share, found, best)
        return 0

    cdef int _rank_shortlist(
        self, size_t depth, unordered_set[u32]& found, Top best
    ) except -1 nogil:
        cdef vector[Scored] ranked
        cdef Scored item
        cdef void* part
        cdef double last = INFINITY
        cdef u32 document
        cdef size_t i
        ranked.reserve(self.shortlist.items.size())
        found.reserve(2 * min(depth, self.shortlist.items.size()))
        for item in self.shortlist.items:
            part = self.reader.part_of_passage(item.item)
            self.expect(<Part> part, item.item - (<Part> part).passage_base)
        for item in self.shortlist.items:
            part = self.reader.part_of_passage(item.item)
            item.score = self.score(<Part> part, item.item - (<Part> part).passage_base)
            if not isnan(item.score):
                ranked.push_back(item)
        sort(ranked.begin(), ranked.end(), higher_first)
        for i in range(min(depth, ranked.size())):
            self.reader.expect_owner(ranked[i].item)
        for item in ranked:
            if found.size() >= depth and item.score < last:
                break
            document, last = self.reader.owner_of(item.item), item.score
            if found.insert(document).second:
                best.add(item.score, document)
        return 0

    cdef int start_shortlist(self, size_t size, size_t most) except -1 nogil:
        self.shortlist.start(size, most, 0, True)
        if self.coarse.empty():
            self.shortlist.expect_integers(min(1 + 64 * self.pattern.size(), <size_t> 0xFFFF))
        return 0

    cdef int _make_shortlist(self, size_t size, Mask among, double share) except -1 nogil:
        cdef double wanted = CODES_PER_ROOT * sqrt(self.reader.passages)
        wanted = max(wanted, CODES_PER_PLACE * <double> size)
        cdef double read = wanted / share / self.reader.passages  # As a share of the lists.
        cdef vector[u64] lists
        cdef void* part
        self.start_shortlist(size, 2 * size)
        for part in self.reader.parts:
            if (<Part> part).vectors.lists and read < 0.5 and self.coarse.empty():
                self._rank_lists(<Part> part, lists)
            elif share > 0.5:
                self.scan(<Part> part, 0, (<Part> part).segment.passages, among)
            else:
                self._scan_allowed(<Part> part, among)
        cdef size_t done = 0, end = min(1 + <size_t> (read * lists.size()), lists.size()), i
        while done < end:
            nth_element(lists.begin() + done, lists.begin() + end - 1, lists.end())
            sort(lists.begin() + done, lists.begin() + end)
            for i in range(done, end):
                self._expect_list(lists[min(i + 1, end - 1)])
                part = self.reader.parts[lists[i] >> 24 & 0xFFFFFF]
                self._scan_list(<Part> part, lists[i] & 0xFFFFFF, among)
            done = end
            if self.shortlist.items.size() < size:
                end = min(2 * end, lists.size())
        return self.shortlist.prune()

    cdef int _rank_lists(self, Part part, vector[u64]& lists) except -1 nogil:
        """Append `distance << 48 | part << 24 | list` for each of the part's lists."""
        cdef size_t words = self.pattern.size() // 2
        cdef size_t count = min(part.vectors.lists, <size_t> 0xFFFF)
        cdef const u64* centres = <const u64*> part.vectors.centres.at(0, 8 * words * count)
        cdef vector[u16] scores = vector[u16](count)
        cdef size_t first = lists.size(), i
        compare_codes(centres, count, words, self.pattern.data(), scores.data())
        lists.resize(first + count)
        for i in range(count):
            lists[first + i] = <u64> (0xFFFF - scores[i]) << 48 | <u64> part.index << 24 | i
        return 0

    cdef int _expect_list(self, u64 entry) except -1 nogil:
        cdef void* part = self.reader.parts[entry >> 24 & 0xFFFFFF]
        cdef const u32* bounds = <const u32*> (<Part> part).vectors.list_starts.at(
            4 * (entry & 0xFFFFFF), 8
        )
        cdef u64 size = 4 * self.pattern.size(), count = min(bounds[1] - bounds[0], <u32> 512)
        (<Part> part).vectors.listed_codes.expect(size * bounds[0], size * count)
        return 0

    cdef int _scan_list(self, Part part, u64 number, Mask among) except -1 nogil:
        cdef const u32* bounds = <const u32*> part.vectors.list_starts.at(4 * number, 8)
        return self._scan_codes(part, bounds[0], bounds[1], True, among)

    cdef int _scan_allowed(self, Part part, Mask among) except -1 nogil:
        cdef i64 number = among.next_in(part, -1)
        cdef const Document* document
        while number >= 0:
            document = part.segment.document(number)
            self.scan(part, document.first_passage, document[1].first_passage, None)
            number = among.next_in(part, number)
        return 0

    cdef int scan(self, Part part, u32 first, u32 end, Mask among) except -1 nogil:
        """Offer these passages to the shortlist, if their documents are `among` some."""
        cdef u32 passage
        cdef float score
        if self.coarse.empty():
            return self._scan_codes(part, first, end, False, among)
        for passage in range(first, end):
            score = self.coarse[part.index][passage]
            if score >= self.shortlist.floor and self._is_among(part, passage, among):
                self.shortlist.add(score, part.passage_base + passage)
        return 0

    cdef int _scan_codes(
        self, Part part, u64 first, u64 end, bint listed, Mask among
    ) except -1 nogil:
        cdef void* section = <void*> part.vectors.codes
        if listed:
            section = <void*> part.vectors.listed_codes
        cdef size_t words = self.pattern.size() // 2, count, start, i
        cdef u16[CODES_AT_ONCE + 64] scores
        cdef const u64* codes
        cdef u64 bits = 0
        cdef u32 passage
        while first < end:
            count = min(end - first, <u64> CODES_AT_ONCE)
            codes = <const u64*> (<Section> section).at(8 * words * first, 8 * words * count)
            compare_codes(codes, count, words, self.pattern.data(), scores)
            memset(scores + count, 0, 128)
            start = next_reaching(scores, 0, count, <u16> self.shortlist.floor, &bits)
            while start < count:
                i = start + lowest_bit(bits)
                passage = first + i
                if listed:
                    passage = load32(part.vectors.listed_passages.at(4 * <u64> passage, 4))
                if self._is_among(part, passage, among):
                    self.shortlist.add_integer(scores[i], part.passage_base + passage)
                bits &= bits - 1
                if not bits:
                    start = next_reaching(
                        scores, start + 64, count, <u16> self.shortlist.floor, &bits
                    )
            first += count
        return 0

    cdef inline int _is_among(self, Part part, u32 passage, Mask among) except -1 nogil:
        if passage >= part.segment.passages:
            part.vectors.codes.fail()
        cdef bint are_all = among is None or (
            among is self.reader.everything and part.left.documents == part.segment.documents
        )
        return are_all or among.has(part.base + part.segment.passage(passage).document)
