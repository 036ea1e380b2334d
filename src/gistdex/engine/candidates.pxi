# Documents or passages with their raw scores, and the fusion of those into one.


cdef enum:
    MOST_PLACES = 5

most_places = MOST_PLACES


cdef struct Candidate:
    i64 row
    u32 passage  # The number of the best one.
    u32 length, passage_length  # In content words.
    u32 characters, places
    u32 spans[MOST_PLACES][2]  # Of the best passages, in the text.
    u32 id_end
    double keyword, lexical, window, semantic, merit
    double claims[2]  # By keyword and by meaning: the score that nominated its document, or NaN.
    bint is_certain  # Whether it stays, whatever its claims.


@cython.final
cdef class Candidates:
    """Scored documents. They refer to no segment, so they can go to another process."""

    cdef public bint complete  # Whether a greater depth would bring no more.
    cdef public double mean_score  # The mean semantic score in the collection.
    cdef readonly size_t dimensions  # Of the fine vectors, or 0 if there are none.
    cdef list names  # Of the plan's terms.
    cdef size_t terms
    cdef vector[Candidate] items
    cdef string id_bytes
    cdef string records  # For each: a bit for each term that it has, and its fine vector.

    def __init__(self, list names):
        self.names, self.terms, self.complete = names, len(names), True

    def __len__(self):
        return self.items.size()

    def __reduce__(self):
        items = copied(self.items.data(), self.items.size() * sizeof(Candidate))
        columns = items, <bytes> self.id_bytes, <bytes> self.records
        state = self.complete, self.mean_score, self.dimensions, *columns
        return Candidates, (self.names,), state

    def __setstate__(self, state):
        self.complete, self.mean_score, self.dimensions, items, self.id_bytes, self.records = state
        cdef const Candidate* first = <const Candidate*> bytes_of(items).data
        self.items.assign(first, first + len(items) // sizeof(Candidate))

    @staticmethod
    def joined(parts):
        """The candidates of one plan from several readers, together."""
        cdef Candidates part = parts[0], whole = part._emptied()
        cdef size_t i
        for part in parts:
            if (part.terms, part.dimensions) != (whole.terms, whole.dimensions):
                raise ValueError("the candidates are of different plans")
            whole.complete &= part.complete
            for i in range(part.items.size()):
                whole._copy(part, i)
        return whole

    @property
    def ids(self):
        return [text_of(self._id(i)) for i in range(self.items.size())]

    @property
    def rows(self):
        return array("q", [one.row for one in self.items])

    @property
    def passages(self):
        return array("q", [one.passage for one in self.items])

    @property
    def keyword(self):
        """The plain score."""
        return array("d", [one.keyword for one in self.items])

    @property
    def lexical(self):
        """What is fused: the plain score, or the extended one."""
        return array("d", [one.lexical for one in self.items])

    @property
    def window(self):
        return array("d", [one.window for one in self.items])

    @property
    def semantic(self):
        """NaN where there is no code, or the plan has no vector."""
        return array("d", [one.semantic for one in self.items])

    @property
    def lengths(self):
        """The documents' lengths, in content words."""
        return [one.length for one in self.items]

    @property
    def characters(self):
        """The sizes of the documents' texts."""
        return [one.characters for one in self.items]

    @property
    def passage_lengths(self):
        return [one.passage_length for one in self.items]

    @property
    def merits(self):
        """The merit of each one's best place, if the plan notes terms."""
        return [one.merit for one in self.items]

    def holding(self, weights):
        """Each candidate's sum of the weights of the plan's terms that it has."""
        cdef array sums = clone(DOUBLES, self.items.size(), True)
        cdef size_t term, i
        cdef double weight
        for term in range(self.terms):
            weight = weights.get(self.names[term], 0)
            for i in range(self.items.size() if weight else 0):
                sums.data.as_doubles[i] += weight * (self._record(i)[term >> 3] >> (term & 7) & 1)
        return sums

    def cut(self, size_t depth):
        """The `depth` documents with the best claims of each kind."""
        cdef vector[u8] stays = vector[u8](self.items.size())  # By each document's first place.
        cdef vector[Named] claims
        cdef size_t i, kind
        cdef bint are_too_many = False
        claims.reserve(self.items.size())
        for kind in range(2):
            claims.clear()
            for i in range(self.items.size()):
                if not (self._continues(i) or isnan(self.items[i].claims[kind])):
                    claims.push_back(Named(Scored(self.items[i].claims[kind], i), self._id(i)))
            self.complete &= claims.size() < depth
            if claims.size() > depth:
                nth_element(claims.begin(), claims.begin() + depth, claims.end(), higher_then_by_id)
                are_too_many = True
            for i in range(min(claims.size(), depth)):
                stays[claims[i].scored.item] = True
        if not are_too_many:
            return self
        cdef Candidates kept = self._emptied()
        kept.reserve(self.items.size())
        for i in range(self.items.size()):
            stays[i] = stays[i - 1] if self._continues(i) else stays[i]
            if stays[i] or self.items[i].is_certain:
                kept._copy(self, i)
        return kept

    def rescore(self, keyword=None, semantic=None):
        """Put in scores that the engine does not compute."""
        cdef size_t i
        for i in range(self.items.size()):
            if keyword is not None:
                self.items[i].keyword = self.items[i].lexical = keyword[i]
            if semantic is not None and not isnan(self.items[i].semantic):
                self.items[i].semantic = semantic[i]

    def vectors(self):
        """End to end, each fine vector's difference from the collection's mean, or else zeros."""
        cdef array result = clone(FLOATS, self.items.size() * self.dimensions, True)
        cdef size_t size = self.dimensions, i
        for i in range(self.items.size() if size else 0):
            if not isnan(step := step_in(self.fine(i))):
                add_levels(result.data.as_floats + i * size, self.fine(i), size, step)
        return result

    def order(self, scores):
        """The positions from the best score down. Ties break by id, and then by passage."""
        return [item.item for item in self._in_order(scores, self.items.size())]

    def best(self, scores, size_t count):
        """The first of that order, as `Ranked`."""
        return [self.ranked(item.item, item.score) for item in self._in_order(scores, count)]

    cpdef ranked(self, size_t position, double score):
        cdef Candidate* one = &self.items.at(position)
        cdef const u8* bits = self._record(position)
        cdef size_t i
        held = frozenset([self.names[i] for i in range(self.terms) if bits[i >> 3] >> (i & 7) & 1])
        places = tuple([(one.spans[i][0], one.spans[i][1]) for i in range(one.places)])
        id = text_of(self._id(position))
        values = id, one.row, one.passage, places, score, one.keyword, one.semantic, held, ()
        return NEW_TUPLE(Ranked, values)

    cdef vector[Scored] _in_order(self, scores, size_t count) except *:
        cdef Buffer buffer = Buffer(scores)
        cdef const double* values = <const double*> buffer.of_size(8 * self.items.size())
        cdef vector[Named] named
        cdef vector[Scored] first
        cdef size_t i
        named.reserve(self.items.size())
        for i in range(self.items.size()):
            score = -INFINITY if isnan(values[i]) else values[i]
            named.push_back(Named(Scored(score, i), self._id(i)))
        first.resize(min(count, named.size()))
        partial_sort(named.begin(), named.begin() + first.size(), named.end(), higher_then_by_id)
        for i in range(first.size()):
            first[i] = Scored(values[named[i].scored.item], named[i].scored.item)
        return first

    cdef int reserve(self, size_t count) except -1 nogil:
        self.items.reserve(count)
        self.id_bytes.reserve(16 * count)
        self.records.reserve(count * ((self.terms + 7) // 8 + fine_size(self.dimensions)))
        return 0

    cdef int add(self, Candidate one, Bytes id, const u8* fine) except -1 nogil:
        self.id_bytes.append(<const char*> id.data, id.size)
        one.id_end = self.id_bytes.size()
        self.items.push_back(one)
        self.records.append((self.terms + 7) // 8, <char> 0)
        if self.dimensions:
            self.records.append(<const char*> fine, fine_size(self.dimensions))
        return 0

    cdef inline void hold(self, u32 term) noexcept nogil:
        """Note that the last candidate has a term."""
        if term < self.terms:
            (<u8*> self._record(self.items.size() - 1))[term >> 3] |= 1 << (term & 7)

    cdef Candidates _emptied(self):
        cdef Candidates empty = Candidates(self.names)
        empty.complete, empty.mean_score = self.complete, self.mean_score
        empty.dimensions = self.dimensions
        return empty

    cdef inline bint _continues(self, size_t i) noexcept nogil:
        """Whether it is a further passage of the document before it."""
        return i and self.items[i].row == self.items[i - 1].row

    cdef int _copy(self, Candidates other, size_t i) except -1:
        self.add(other.items[i], other._id(i), other.fine(i))
        memcpy(<u8*> self._record(self.items.size() - 1), other._record(i), (self.terms + 7) // 8)
        return 0

    cdef inline Bytes _id(self, size_t i) noexcept nogil:
        cdef u32 start = self.items[i - 1].id_end if i else 0
        return Bytes(view_of(self.id_bytes).data + start, self.items[i].id_end - start)

    cdef inline const u8* _record(self, size_t i) noexcept nogil:
        cdef size_t fine = fine_size(self.dimensions) if self.dimensions else 0
        return view_of(self.records).data + i * ((self.terms + 7) // 8 + fine)

    cdef inline const u8* fine(self, size_t i) noexcept nogil:
        return self._record(i) + (self.terms + 7) // 8


cdef void add_levels(float* sums, const u8* fine, size_t dimensions, float weight) noexcept nogil:
    cdef size_t half = (dimensions + 1) // 2, i
    for i in range(half):
        sums[i] += weight * (2 * (fine[4 + i] & 15) - 15)
    for i in range(dimensions - half):
        sums[half + i] += weight * (2 * (fine[4 + i] >> 4) - 15)


cdef inline double length_of_levels(const u8* fine, size_t dimensions) noexcept nogil:
    """An odd number of dimensions leaves half a byte empty, which reads as -15."""
    return sqrt(square_levels(fine + 4, (dimensions + 1) // 2) - 225 * (dimensions % 2))


cdef double FIRST_PASS_TRUST = 0.5, SHARPNESS = 4


@cython.final
cdef class Fusion:
    """L x lexical / best lexical + (1 - L) x (semantic - mean) / (best semantic - mean).

    In the extended score, a share of the whole goes to the best window, the more the longer the
    documents are. A share of the second part goes to likeness to the leading hits, which say more
    about the subject than a short query does. A document that has no vector has the mean score.

    All is taken from the `head`, the first candidates, so that it never depends on the page.
    """

    cdef readonly double keyword_weight
    cdef double best_lexical, best_window, best_lift, mean_score, trust, window_share, feedback
    cdef Direction leaders  # Their mean direction from the collection's mean vector.

    def __init__(self, Candidates head not None, plan, double keyword_weight):
        cdef Candidate one
        self.keyword_weight, self.mean_score, self.trust = keyword_weight, head.mean_score, 1
        for one in head.items:
            self.best_lexical = max(self.best_lexical, one.lexical)
            self.best_window = max(self.best_window, one.window)
            if one.semantic - self.mean_score > self.best_lift:
                self.best_lift = one.semantic - self.mean_score
        self.best_lexical, self.best_window = self.best_lexical or 1, self.best_window or 1
        self.best_lift = self.best_lift or 1
        if plan.extended:
            self.trust, self.window_share = plan.understood, window_share(plan)
            self.feedback = plan.parameters.feedback
            self._find_leaders(head, plan.parameters.feedback_hits)

    def scores(self, Candidates candidates not None):
        cdef array result = clone(DOUBLES, candidates.items.size(), False)
        cdef size_t dimensions = candidates.dimensions, i
        cdef double semantic, likeness
        if self.leaders is not None and self.leaders.values.size() != rounded_up(dimensions, 2):
            raise ValueError("the candidates are of another plan")
        for i in range(candidates.items.size()):
            semantic = self._lift(candidates.items[i])
            if self.leaders is not None and not isnan(candidates.items[i].semantic):
                likeness = self.leaders.times_levels(candidates.fine(i))
                likeness /= length_of_levels(candidates.fine(i), dimensions)
                semantic += self.feedback * (likeness - semantic)
            result.data.as_doubles[i] = self._mixed(candidates.items[i], semantic)
        return result

    cdef int _find_leaders(self, Candidates head, size_t count) except -1:
        cdef vector[Named] first_pass
        cdef vector[float] direction = vector[float](head.dimensions)
        cdef double score, total = 0
        cdef size_t i, place
        for i in range(head.items.size()):
            score = self._mixed(head.items[i], FIRST_PASS_TRUST * self._lift(head.items[i]))
            if score > 0 and not isnan(head.items[i].semantic):
                first_pass.push_back(Named(Scored(score, i), head._id(i)))
        sort(first_pass.begin(), first_pass.end(), higher_then_by_id)
        count = min(count, first_pass.size())
        if not count:
            return 0
        score = first_pass[count - 1].scored.score
        while count < first_pass.size() and first_pass[count].scored.score == score:
            count += 1  # Ties lead together.
        for i in range(count):
            total += pow(first_pass[i].scored.score, SHARPNESS)
        for i in range(count):
            place = first_pass[i].scored.item
            score = pow(first_pass[i].scored.score, SHARPNESS) / total
            score /= length_of_levels(head.fine(place), head.dimensions)
            add_levels(direction.data(), head.fine(place), head.dimensions, score)
        self.leaders = Direction()
        return self.leaders.set(direction.data(), head.dimensions)

    cdef inline double _lift(self, const Candidate& one) noexcept:
        return 0 if isnan(one.semantic) else (one.semantic - self.mean_score) / self.best_lift

    cdef inline double _mixed(self, const Candidate& one, double semantic) noexcept:
        cdef double score = self.keyword_weight * (one.lexical / self.best_lexical)
        score += (1 - self.keyword_weight) * self.trust * semantic
        return score + self.window_share * (one.window / self.best_window - score)
