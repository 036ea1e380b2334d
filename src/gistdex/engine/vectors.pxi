# What a model makes of a segment's passages, and of a query.
#
# Each passage has a *code*, of usually 16 bytes, which is scanned to find candidates. It also has
# a *fine vector*, which is read from disk only for those. That is its difference from the
# collection's mean vector, as a float32 step and 4 bits for each dimension. A step of NaN marks a
# passage with no word that the model knows.
#
# In a large segment, binary codes are also grouped into *lists* around centres, so that a query
# reads only the nearest few lists. The centres come from k-means with Hamming distance, in which
# each bit of a centre is the majority's.

cdef enum:
    FEWEST_TO_GROUP = 30_000
    SAMPLE_FOR_A_LIST = 48
    GROUPING_ROUNDS = 6
    MOST_WITH_NEAR_WORDS = 128

cdef double LISTS_PER_ROOT = 1.6


cdef inline size_t fine_size(size_t dimensions) noexcept nogil:
    return 4 + (dimensions + 1) // 2


cdef inline float step_in(const u8* fine) noexcept nogil:
    cdef float step
    memcpy(&step, fine, 4)
    return step


def fine_vectors(const float[:, ::1] vectors, const float[::1] centre):
    cdef size_t dimensions = centre.shape[0], size = fine_size(dimensions), i
    if <size_t> vectors.shape[1] != dimensions:
        raise ValueError("the vectors and their centre have different sizes")
    result = bytes(vectors.shape[0] * size)
    cdef u8* out = <u8*> bytes_of(result).data
    with nogil:
        for i in range(<size_t> vectors.shape[0]):
            quantise(&vectors[i, 0], &centre[0], dimensions, out + i * size)
    return result


cdef void quantise(const float* vector, const float* centre, size_t size, u8* out) noexcept nogil:
    cdef size_t half = (size + 1) // 2, i
    cdef float greatest = 1e-30, step = NAN, difference, squares = 0, products = 1e-30
    cdef bint is_known = False
    cdef int level
    for i in range(size):
        is_known |= vector[i] != 0
        greatest = max(greatest, <float> fabs(vector[i] - centre[i]))
    if is_known:
        step = 8 / greatest
        for i in range(size):
            difference = vector[i] - centre[i]
            level = min(<int> (difference * step + 8), 15)
            out[4 + i - (half if i >= half else 0)] |= level << (4 if i >= half else 0)
            squares += difference * difference
            products += difference * (2 * level - 15)
        step = squares / products  # With it, rounding leaves a vector's product with itself.
    memcpy(out, &step, 4)


@cython.final
cdef class Direction:
    """A vector in integers, to multiply with fine vectors. Equal ones get exactly equal results."""

    cdef vector[int16_t] values
    cdef double unit

    cdef int set(self, const float* vector, size_t dimensions) except -1 nogil:
        cdef double greatest = 1e-30
        cdef size_t i
        for i in range(dimensions):
            greatest = max(greatest, fabs(vector[i]))
        self.unit = greatest / 8191
        self.values.assign(rounded_up(dimensions, 2), 0)
        for i in range(dimensions):
            self.values[i] = <int16_t> (vector[i] / self.unit + (0.5 if vector[i] > 0 else -0.5))
        return 0

    cdef inline double times_levels(self, const u8* fine) noexcept nogil:
        return self.unit * dot_levels(fine + 4, self.values.data(), self.values.size() // 2)


def grouped(codes, size_t passages):
    """The sections that list a segment's binary codes, if many, by their nearest centres."""
    if passages < FEWEST_TO_GROUP:
        return {}
    cdef Buffer given = Buffer(codes)
    cdef size_t words = given.size // passages // 8, i, place
    cdef const u64* code = <const u64*> given.of_size(8 * words * passages)
    cdef size_t lists = <size_t> (LISTS_PER_ROOT * sqrt(passages))
    cdef vector[u64] centres, in_order
    cdef vector[u32] nearest, starts, members
    with nogil:
        find_centres(code, passages, words, lists, centres)
        starts.resize(lists + 2)
        for i in range(passages):
            nearest.push_back(nearest_code(centres.data(), lists, words, code + i * words))
            starts[nearest[i] + 2] += 1
        for i in range(2, lists + 2):
            starts[i] += starts[i - 1]
        members.resize(passages)
        in_order.resize(passages * words)
        for i in range(passages):
            place = starts[nearest[i] + 1]
            starts[nearest[i] + 1] += 1
            members[place] = i
            memcpy(&in_order[place * words], code + i * words, 8 * words)
    return {
        "centres": copied(centres.data(), 8 * centres.size()),
        "list starts": copied(starts.data(), 4 * (lists + 1)),
        "listed passages": copied(members.data(), 4 * passages),
        "listed codes": copied(in_order.data(), 8 * in_order.size()),
    }


cdef int find_centres(
    const u64* codes, size_t count, size_t words, size_t lists, vector[u64]& centres
) except -1 nogil:
    cdef size_t bits = 64 * words, sample = min(count, SAMPLE_FOR_A_LIST * lists), i, bit, own
    cdef vector[int] votes
    cdef const u64* code
    for i in range(lists):
        code = codes + i * count // lists * words
        centres.insert(centres.end(), code, code + words)
    for _ in range(GROUPING_ROUNDS):
        votes.assign(lists * bits, 0)
        for i in range(sample):
            code = codes + i * count // sample * words
            own = nearest_code(centres.data(), lists, words, code)
            for bit in range(bits):
                votes[own * bits + bit] += 2 * <int> (code[bit >> 6] >> (bit & 63) & 1) - 1
        for bit in range(lists * bits):  # A tie leaves the bit as it is.
            if votes[bit] > 0:
                centres[bit >> 6] |= <u64> 1 << (bit & 63)
            elif votes[bit] < 0:
                centres[bit >> 6] &= ~(<u64> 1 << (bit & 63))
    return 0


@cython.final
cdef class Vectors:
    """The codes and the fine vectors of one segment under one model."""

    cdef readonly File file
    cdef Section codes, fine, centres, list_starts, listed_passages, listed_codes
    cdef size_t lists

    def __init__(self, File file):
        self.file, self.codes, self.fine = file, file.section("codes"), file.section("fine")
        if "centres" in file:
            self.centres, self.list_starts = file.section("centres"), file.section("list starts")
            self.listed_passages = file.section("listed passages")
            self.listed_codes = file.section("listed codes")
            self.lists = max(self.list_starts.size // 4, <u64> 1) - 1

    def kept(self, Deletions left, str name):
        """The records of a section that belong to the documents that are left."""
        cdef Section section = self.file.section(name)
        cdef size_t size = section.size // max(left.segment.passages, <u32> 1), length
        cdef const Document* document
        cdef string records
        cdef u32 number
        with nogil:
            for number in range(left.segment.documents):
                if left.is_live(number):
                    document = left.segment.document(number)
                    length = size * passages_in(document)
                    records.append(
                        <const char*> section.at(size * document.first_passage, length), length
                    )
        return copied(records.data(), records.size())


ctypedef fused Weight:
    int8_t
    float


def summed_rows(
    const int32_t[::1] columns,
    const int64_t[::1] offsets,
    const Weight[:, ::1] table,
    const float[::1] weights,
    float[:, ::1] out,
):
    """Make each row of `out` the vector of the text `columns[offsets[i]:offsets[i + 1]]`."""
    cdef vector[int32_t] words
    cdef Py_ssize_t text, i
    if out.shape[1] != table.shape[1] or weights.shape[0] != table.shape[0]:
        raise ValueError("the table, its weights and the result have different sizes")
    with nogil:
        for text in range(out.shape[0]):
            words.clear()
            for i in range(offsets[text], offsets[text + 1]):
                prefetch(&table[columns[i], 0])  # This also checks the column.
                words.push_back(columns[i])
            sum_words(words, &table[0, 0], &weights[0], table.shape[1], &out[text, 0])


cdef void sum_words(
    vector[int32_t]& words, const Weight* table, const float* weights, size_t size, float* out
) noexcept nogil:
    """normalise(sum_w log(1 + n(w)) weights[w] table[w]), whatever the order of the words."""
    cdef size_t i = 0, count
    cdef float weight
    cdef double squares = 0
    sort(words.begin(), words.end())
    memset(out, 0, 4 * size)
    while i < words.size():
        count = 1
        while i + count < words.size() and words[i + count] == words[i]:
            count += 1
        weight = weights[words[i]] * (LOG_2 if count == 1 else log1p(count))
        if Weight is float:
            add_floats(out, table + words[i] * size, weight, size)
        else:
            add_bytes(out, table + words[i] * size, weight, size)
        i += count
    for i in range(size):
        squares += out[i] * out[i]
    weight = 1 / max(sqrt(squares), 1e-20)
    for i in range(size):
        out[i] *= weight


cdef double LOG_2 = log(2)


@cython.final
cdef class QueryModel:
    """What a search needs of a stored model. It spares a short process the import of NumPy."""

    cdef readonly list terms
    cdef readonly dict columns
    cdef readonly size_t dimensions
    cdef readonly bint embeds  # Whether it has a table of words, as `gist` has.
    cdef readonly bint scans  # Whether scores are dot products, and codes are bits.
    cdef Section table, weights, near_columns, near_weights
    cdef vector[float] centre
    cdef vector[float] decoder  # Transposed: for each dimension, a weight for each bit.
    cdef size_t bits, near_count
    cdef list near  # By column, once it has been asked for.

    def __init__(self, File file):
        self.terms = orjson.loads(file.read("terms"))
        self.columns = dict(zip(self.terms, range(len(self.terms))))
        self.centre = file.read("centre").cast("f")
        self.dimensions = self.centre.size()
        if not (self.dimensions and self.terms):
            raise DamagedError.of(file.name)
        self.embeds, self.scans = "word weights" in file, "bit weights" in file
        if self.embeds:
            self.table, self.weights = file.section("encoder.table"), file.section("word weights")
        if self.scans:
            decoder = file.section("bit weights")
            self.bits = decoder.size // 4 // self.dimensions
            if not self.bits:
                decoder.fail()
            self.decoder.resize(self.bits * self.dimensions)
            memcpy(self.decoder.data(), decoder.at(0, decoder.size), 4 * self.decoder.size())
        if "near.columns" in file:
            self.near_columns = file.section("near.columns")
            self.near_weights = file.section("near.weights")
            self.near_count = self.near_columns.size // 4 // len(self.terms)
            self.near = [None] * len(self.terms)

    def embed(self, terms):
        """The vector of a query, or None if the model knows none of its terms."""
        cdef vector[int32_t] words
        words.reserve(len(terms))
        for term in terms:
            if (column := self.columns.get(term)) is not None:
                words.push_back(column)
                self.table.at(<u64> words.back() * self.dimensions, self.dimensions)
                self.weights.at(4 * <u64> words.back(), 4)
        if words.empty():
            return None
        cdef array result = clone(FLOATS, self.dimensions, False)
        cdef const float* weights = <const float*> self.weights.data
        sum_words(
            words, <const int8_t*> self.table.data, weights, self.dimensions, result.data.as_floats
        )
        return result

    def extend(self, plan):
        """Give a plan its near words, and the share of it that the model understands."""
        cdef double documents = plan.statistics.documents, weight, total = 0, known = 0
        cdef dict counts = plan.statistics.terms, near = {}
        cdef vector[Scored] words
        cdef size_t i
        cdef str term
        for term, weight in (<dict?> plan.weights).items():
            if weight and <Py_UCS4> ":" not in term:
                weight *= log1p(documents / <double> counts[term][0])
                total += weight
                if (column := self.columns.get(term)) is not None:
                    known += weight
                    words.push_back(Scored(weight, column))
        stable_sort(words.begin(), words.end(), higher_first)
        if plan.parameters.near_words and self.near_count:
            for i in range(min(words.size(), <size_t> MOST_WITH_NEAR_WORDS)):
                near[self.terms[words[i].item]] = self._near_words(words[i].item)
        plan.extended, plan.understood, plan.near = True, known / total if total else 0.0, near

    cdef tuple _near_words(self, u64 column):
        if self.near[column] is not None:
            return self.near[column]
        cdef size_t size = 4 * self.near_count, i
        cdef const u32* others = <const u32*> self.near_columns.at(size * column, size)
        cdef const float* weights = <const float*> self.near_weights.at(size * column, size)
        self.near[column] = tuple(
            [(self.terms[others[i]], weights[i]) for i in range(self.near_count) if weights[i]]
        )
        return self.near[column]

    cdef int pattern_of(self, const float* query, vector[u64]& out) except -1 nogil:
        """The code that would score best, and then a mask of the half of its bits that matter most.

        A score is linear in a code's bits, so distance from this pattern stands in for it.
        """
        cdef size_t words = rounded_up(self.bits, 64) // 64, i
        cdef vector[float] weights, sizes
        weights.resize(self.bits)
        sizes.reserve(self.bits)
        for i in range(self.dimensions):
            add_floats(weights.data(), &self.decoder[i * self.bits], query[i], self.bits)
        for i in range(self.bits):
            sizes.push_back(fabs(weights[i]))
        nth_element(sizes.begin(), sizes.begin() + (self.bits - 1) // 2, sizes.end())
        cdef float median = sizes[(self.bits - 1) // 2]
        out.assign(2 * words, 0)
        for i in range(self.bits):
            out[i >> 6] |= <u64> (weights[i] > 0) << (i & 63)
            out[words + (i >> 6)] |= <u64> (fabs(weights[i]) > median) << (i & 63)
        return 0
