# A plan's terms in the engine's own form, and the documents that their postings nominate.
#
# Impacts are summed in 16 bits, a block of documents at a time. The sums are only close to BM25,
# so a few more documents than asked for are nominated, and their exact scores make the cut.

cdef enum:
    BLOCK = 16_384
    MOST_NOMINATING = 800  # Words. With more, the sums could overflow.
    LONG_POSTINGS = 300  # For each place of depth.
    SPARE_TOKENS = 40_000  # How many may be read for documents beyond the depth.

cdef extern from *:
    const u64 IN_EACH_QUARTER "0x0001000100010001u"

cdef double SPARED_WEIGHT = 0.2, MARGIN = 0.025

# By impact, the tf / K that it stands for.
cdef float[64] ODDS = [impact / (FULL_IMPACT + 0.25 - impact) for impact in range(64)]


cdef struct Word:  # One or more terms, whose counts are pooled.
    double weight  # With the idf, as are the other three.
    double extended_weight
    double pair_weight
    double nominating_weight
    int follows  # The word before this one in the query, or -1.
    u32 plan
    u64 df


cdef struct WordTerm:
    int word  # Or -1, if it is only looked for.
    double share  # What an occurrence adds to the word's count.
    double nearness  # The same in the extended score, in which near words count too.
    bint is_match  # A text with no such term has a plain score of 0.
    double in_place  # What a term that is only looked for adds to a passage as a place.
    const Entry* entries  # By part.


cdef struct Form:
    u32 word
    bint is_main
    float share
    Postings postings


cdef bint by_word_then_main(const Form& a, const Form& b) noexcept nogil:
    return a.word < b.word if a.word != b.word else a.is_main < b.is_main


@cython.final
cdef class KeywordQuery:
    """The terms of one plan, or of many that are scored together. A plan's own come first."""

    cdef Reader reader
    cdef vector[Word] words
    cdef vector[WordTerm] terms
    cdef double weight  # Of all the words.
    cdef list held

    def __init__(self, Reader reader, plans):
        self.reader, self.held = reader, []
        self.words.reserve(32)
        self.terms.reserve(128)
        for number, plan in enumerate(plans):
            self._add_plan(plan, number)

    cdef int _add_plan(self, plan, u32 number) except -1:
        cdef dict weights = plan.weights, pooled = plan.pooled or {}
        cdef list terms = [self.reader.term(name) for name in weights]
        cdef dict places = self._add_words(plan, terms, number)
        cdef frozenset supporting = plan.supporting
        cdef double share
        cdef Term term
        self.held += terms
        for term in terms:
            head, share = term.name, 1
            if (pool := pooled.get(head)) is not None:
                head, share = <tuple> pool
            self.terms.push_back(WordTerm(
                places.get(head, -1), share, share, term.name not in supporting, 0,
                term.entries.data(),
            ))
        for name, share in (plan.noted or {}).items():
            self.held.append(term := self.reader.term(name))
            self.terms.push_back(WordTerm(-1, 0, 0, False, share, term.entries.data()))
        cdef vector[u64] taken
        for term in terms if plan.near else ():
            taken.push_back(term.identity)
        for name, near in (plan.near or {}).items():
            if (place := places.get(name)) is not None:
                self._add_near(self.reader.term(name).near_terms(self.reader, near), place, taken)
        return 0

    cdef dict _add_words(self, plan, list terms, u32 number):
        """Returns the place of each term that has a weight."""
        cdef dict weights = plan.weights, counts = plan.statistics.terms, places = {}, shared = {}
        cdef double documents = plan.statistics.documents, burstiness = plan.parameters.burstiness
        cdef double pairs = plan.parameters.pairs, weight, df, cf, stem_weight
        cdef vector[double] own = list(weights.values()), idf
        cdef size_t first = self.words.size(), i
        cdef int place, before = -1
        cdef Term term
        for i, term in enumerate(terms):
            if own[i] and term.stem is not term.name:
                shared[term.stem] = own[i] + <double> shared.get(term.stem, 0.0)
        for i, term in enumerate(terms):
            if not own[i]:
                continue
            df, cf = (<tuple> (both := counts[term.name]))[0], (<tuple> both)[1]
            places[term.name] = self.words.size()
            idf.push_back(log((documents + 1) / (df + 0.5)))
            weight = own[i] * idf.back()
            self.words.push_back(Word(0, 0, 0, weight, -1, number, <u64> df))
            # A stem shares its weight with its spellings, so a word as typed scores as in BM25.
            if (of_spellings := shared.get(term.stem)) is not None:
                stem_weight = weights.get(term.stem, 0.0)
                weight *= stem_weight / (stem_weight + <double> of_spellings)
            self.words.back().weight = weight
            self.weight += weight
            self.words.back().extended_weight = weight * pow(cf / df, burstiness)
        for name in plan.terms:
            place = places.get(name, -1)
            if place != before and min(place, before) >= 0:
                self.words[place].follows = before
                weight = (idf[place - first] + idf[before - first]) / 2
                self.words[place].pair_weight = pairs * weight
            before = place
        return places

    cdef int _add_near(self, NearTerms near, int word, vector[u64]& taken) except -1:
        """A term that the plan has, or that is near an earlier word, is `taken`."""
        cdef const Entry* entries = near.entries.data()
        cdef size_t i
        self.held.append(near)
        for i in range(near.weights.size()):
            if find(taken.begin(), taken.end(), near.identities[i]) == taken.end():
                taken.push_back(near.identities[i])
                self.terms.push_back(WordTerm(word, 0, near.weights[i], False, 0, entries))
            entries += self.reader.parts.size()
        return 0

    cdef int choose_nominating(self, size_t depth, bint spares) except -1 nogil:
        """Common words of little weight take most of the time, and find few candidates. With
        `spares` they nominate none. They still count when the candidates are scored.
        """
        cdef vector[Scored] order
        cdef vector[u8] has_match = vector[u8](self.words.size())
        cdef double spare = 0
        cdef size_t i, cut = 0
        cdef bint are_enough = False
        for i in range(self.terms.size()):
            if self.terms[i].word >= 0 and self.terms[i].is_match:
                has_match[self.terms[i].word] = True
        for i in range(self.words.size()):
            self.words[i].nominating_weight *= has_match[i]
            if self.words[i].nominating_weight > 0:
                order.push_back(Scored(self.words[i].df / self.words[i].nominating_weight, i))
                spare += SPARED_WEIGHT * self.words[i].nominating_weight
        sort(order.begin(), order.end(), higher_first)
        while spares and cut < order.size():
            spare -= self.words[order[cut].item].nominating_weight
            if spare < 0 or self.words[order[cut].item].df < LONG_POSTINGS * depth:
                break
            cut += 1
        for i in range(cut, order.size()):
            are_enough |= self.words[order[i].item].df > 2 * depth
        cut = cut if are_enough else 0
        cut = max(cut, order.size() - min(order.size(), <size_t> MOST_NOMINATING))
        for i in range(cut):
            self.words[order[i].item].nominating_weight = 0
        return 0


@cython.final
cdef class PostingsScan:
    cdef KeywordQuery query
    cdef Mask among
    cdef Top top
    cdef vector[u16] weights  # By word.
    cdef vector[Form] forms
    cdef vector[u16] sums
    cdef vector[float] odds  # By document of the block, what a word's other forms come to.
    cdef vector[u32] pooled  # The documents that have such forms, each above its earlier sum.

    def __init__(self, KeywordQuery query, Mask among):
        self.query, self.among, self.top = query, among, Top(query.reader)

    cdef int run(self, size_t depth, double mean_length) except -1 nogil:
        """Leaves the nominees in `top`."""
        cdef double total = 0, shortest = mean_length, longest = mean_length, weight
        cdef size_t count = 0, i
        cdef void* part
        for i in range(self.query.words.size()):
            total += self.query.words[i].nominating_weight
            count += self.query.words[i].nominating_weight > 0
        for i in range(self.query.words.size() if count else 0):
            weight = self.query.words[i].nominating_weight / total * (0xFFFF // FULL_IMPACT - count)
            self.weights.push_back(max(<int> (weight + 0.5), <int> (weight > 0)))
        for part in self.query.reader.parts:
            shortest = min(shortest, (<Part> part).segment.reference_length)
            longest = max(longest, (<Part> part).segment.reference_length)
        self.top.start(
            depth,
            depth + <size_t> (SPARE_TOKENS / max(mean_length, 50.0)),
            min(MARGIN + count / 2000.0 + log(longest / shortest) / 3, 1.0),
            False,
        )
        self.top.expect_integers(0xFFFF)
        for part in self.query.reader.parts:
            if count and self.among.next_in(<Part> part, -1) >= 0:
                self._scan(<Part> part)
        return self.top.prune()

    cdef int _scan(self, Part part) except -1 nogil:
        cdef size_t documents = part.segment.documents, first = 0, size, i, start
        self._gather_forms(part)
        self.sums.resize(min(rounded_up(documents, 64), <size_t> BLOCK))
        while first < documents and not self.forms.empty():
            size = min(rounded_up(documents - first, 64), <size_t> BLOCK)
            memset(self.sums.data(), 0, 2 * size)
            start = 0
            for i in range(self.forms.size()):
                if i + 1 == self.forms.size() or self.forms[i + 1].word != self.forms[i].word:
                    self._add_word(&self.forms[start], i + 1 - start, first, size)
                    start = i + 1
            self._collect(part.base + first, size)
            first += BLOCK
        return 0

    cdef int _gather_forms(self, Part part) except -1 nogil:
        """A word's main form is the commonest that counts in full. It is put last."""
        cdef vector[Scored] mains = vector[Scored](self.weights.size(), Scored(0, 0))
        cdef WordTerm term
        cdef Entry entry
        cdef Scored main
        cdef Postings postings
        self.forms.clear()
        self.forms.reserve(self.query.terms.size())
        for term in self.query.terms:
            entry = term.entries[part.index]
            if term.word >= 0 and term.is_match and self.weights[term.word] and entry.df:
                if term.share == 1 and entry.df > mains[term.word].score:
                    mains[term.word] = Scored(entry.df, self.forms.size())
                part.segment.open_postings(entry, &postings)
                self.forms.push_back(Form(term.word, False, term.share, postings))
        for main in mains:
            if main.score:
                self.forms[main.item].is_main = True
        sort(self.forms.begin(), self.forms.end(), by_word_then_main)
        return 0

    cdef int _add_word(self, Form* forms, size_t count, size_t first, size_t size) except -1 nogil:
        cdef Form* main = &forms[count - 1] if forms[count - 1].is_main else NULL
        cdef u16* sums = self.sums.data()
        cdef u16 weight = self.weights[forms.word], before
        cdef u32 entry, document
        cdef size_t i
        cdef float odds
        for i in range(count - (main != NULL)):
            self._pool(forms[i], first, size)
        if main and main.postings.dense:
            add_impacts(sums, main.postings.dense + first, weight, size)
        elif main:
            add_sparse(sums, main.postings, weight, first, size)
        # Where there are other forms, what the main one has added is replaced by the pooled sum.
        for entry in self.pooled:
            document, before = entry >> 16, <u16> entry
            odds = self.odds[document] + ODDS[<u16> (sums[document] - before) // weight & 63]
            sums[document] = before + max(1, <int> (weight * FULL_IMPACT * odds / (1 + odds)))
            self.odds[document] = 0
        self.pooled.clear()
        return 0

    cdef inline int _pool(self, Form& form, size_t first, size_t size) except -1 nogil:
        cdef Postings ahead = form.postings
        cdef size_t document
        if self.odds.size() < size:
            self.odds.resize(size)
        while next_posting(ahead) and <size_t> ahead.document < first + size:
            form.postings, document = ahead, ahead.document - first
            if not self.odds[document]:
                self.pooled.push_back(document << 16 | self.sums[document])
            self.odds[document] += form.share * ODDS[ahead.impact] + <float> 1e-6
        return 0

    cdef inline int _collect(self, u32 base, size_t size) except -1 nogil:
        cdef const u16* sums = self.sums.data()
        cdef size_t start = 0, i
        cdef u64 bits = 0
        while True:
            start = next_reaching(sums, start, size, <u16> self.top.floor, &bits)
            if start >= size:
                return 0
            bits &= self.among.words[(base + start) >> 6]
            while bits:
                i = start + lowest_bit(bits)
                self.top.add_integer(sums[i], base + i)
                bits &= bits - 1
            start += 64


cdef inline void add_sparse(
    u16* sums, Postings& postings, u16 weight, size_t first, size_t size
) noexcept nogil:
    cdef const u16* at = postings.at
    cdef const u16* end = postings.end
    cdef size_t document = postings.document - first, following
    cdef u64 four, impacts, ends, has_skip
    cdef int i
    while at < end:
        # Four postings are 64 bits. If none is a skip, one product gives all their documents.
        while end - at >= 4:
            four = load64(at)
            impacts = four & FULL_IMPACT * IN_EACH_QUARTER
            ends = (four >> 6 & 1023 * IN_EACH_QUARTER) * IN_EACH_QUARTER
            has_skip = (impacts - IN_EACH_QUARTER) & IN_EACH_QUARTER << 15
            if has_skip or document + (ends >> 48) >= size:
                break
            prefetch(at + 256)
            impacts *= weight
            for i in range(4):
                sums[document + <u16> (ends >> 16 * i)] += <u16> (impacts >> 16 * i)
            document += ends >> 48
            at += 4
        if at == end or (following := document + step_of(at[0])) >= size:
            break
        document = following
        sums[document] += weight * (at[0] & FULL_IMPACT)
        at += 1
    postings.at, postings.document = at, document + first
