# The exact scores of candidates: BM25, and the two closer readings that hybrid mode fuses.
#
#     plain    = sum_w weight(w) idf(w) tf / (tf + K)
#     extended = sum_w weight(w) idf(w) burstiness(w) (n / (n + K) + presence min(n, 1))
#                + pairs x the BM25 of the query's word pairs, where they stand side by side
#     window   = the best, over short windows of the text, of sum_w weight(w) idf(w) tf / (tf + k)
#
# K is BM25's saturation for the text's length. n counts the occurrences of w, and of the words near
# it, by their prominence: that is greater near the start of a text, and greater still in its title.
# A bursty word, which comes again once it has come, is more likely a subject. The words of the
# title, the fields and the headings above count in every window.
#
# Of a long document, only the most promising passages are read. Its passage index gives the counts
# in the others.

cdef enum:
    IN_TEXT
    IN_TITLE
    IN_FIELD
    IN_HEADING

cdef enum:
    PASSAGES_READ = 12  # Of a long document, by keyword and again by code.
    SIEVE_SIZE = 8192

cdef double WINDOW_SATURATION = 0.5


cdef struct Occurrence:
    u32 term
    u32 place  # How many content words of its passage stand before it.
    u32 zone


cdef struct ReadPassage:
    u32 number  # In its document.
    u32 first, end  # Among the occurrences.
    u32 length
    double window
    double semantic
    double merit  # What speaks for it as a place in code, whatever the other passages have.
    double lexical


cdef struct Unread:
    u32 term
    u32 passage
    u32 count


cdef struct WordCounts:
    double tf
    double n
    double pairs
    double in_window
    double in_context
    i64 last_place


cdef struct TextScores:
    double plain
    double extended
    double nominal  # The exact value of the sum by which postings nominate.
    double held  # The sum of the weights of the words that the text has.


cdef inline double settled(double score) noexcept nogil:
    """Sums in another order differ in later decimals, and must still tie."""
    return rint(score * 1e10) / 1e10


cdef double window_share(plan) except -1:
    """The best window's share of the score. In short texts it only repeats BM25, and less well."""
    cdef double length = (mean_length(plan, plan.passages) - 150) / (400 - 150)
    return plan.parameters.window * min(max(length, 0), 1) if plan.extended else 0


cdef double mean_length(plan, bint of_passages) except -1:
    totals = plan.statistics
    texts = totals.passages if of_passages else totals.documents
    return totals.length / texts if totals.length else 1


@cython.final
cdef class TextScorer:
    """Reads one document at a time, and then scores it, or any of its passages."""

    cdef KeywordQuery query
    cdef TokenTable table
    cdef i64 tabled_part
    cdef double b, presence, opening, opening_words, title
    cdef u32 window_words
    cdef u8[SIEVE_SIZE] sieve  # By the low bits of a term's number, whether the table may have it.
    cdef vector[u64] sifted
    cdef vector[Occurrence] occurrences
    cdef vector[ReadPassage] passages
    cdef vector[Unread] unread
    cdef vector[WordCounts] counts
    cdef vector[u32] counted  # The words that the present text has.
    cdef i64 clock  # A place that runs on from one text to the next.
    cdef vector[double] plain  # By plan.
    cdef vector[u8] is_match

    def __init__(self, KeywordQuery query, parameters, size_t plans):
        self.query, self.table, self.tabled_part = query, TokenTable(), -1
        self.b, self.presence = parameters.length_normalisation, parameters.presence
        self.opening, self.opening_words = parameters.opening, parameters.opening_words
        self.title, self.window_words = parameters.title, parameters.window_words
        self.counts.assign(query.words.size(), WordCounts(0, 0, 0, 0, 0, -2))
        self.counted.reserve(query.words.size())
        self.occurrences.reserve(256)
        self.sifted.resize(512)
        self.plain.resize(plans)
        self.is_match.resize(plans)

    cdef int read(
        self, Part part, const Document* document, size_t most, vector[u32]& wanted
    ) except -1 nogil:
        """Read a document or, if long, its first passage, the `most` best and those `wanted`."""
        cdef u32 number
        if self.tabled_part != part.index:
            self._turn_to(part)
        self.occurrences.clear()
        self.passages.clear()
        self.unread.clear()
        if is_long(document):
            self._choose(part, document, most, wanted)
        else:
            wanted.clear()
            for number in range(passages_in(document)):
                wanted.push_back(number)
        for number in wanted:
            self._read_passage(part.segment, document.first_passage, number)
        return 0

    cdef int _turn_to(self, Part part) except -1 nogil:
        cdef const Entry* entry
        cdef u32 number
        cdef size_t i
        part.segment.table.expect(0, part.segment.table.size)
        memset(self.sieve, 0, SIEVE_SIZE)
        self.sieve[END_OF_TITLE >> 3] = True
        for i in range(self.query.terms.size()):
            entry = &self.query.terms[i].entries[part.index]
            self.table.add(entry.number, entry.end, i)
            for number in range(entry.number, entry.end):
                self.sieve[number & SIEVE_SIZE - 1] = True
        self.tabled_part = part.index
        return self.table.build()

    cdef int _choose(
        self, Part part, const Document* document, size_t most, vector[u32]& wanted
    ) except -1 nogil:
        cdef u32 count = passages_in(document), passage
        cdef vector[double] promise = vector[double](count)
        cdef vector[Scored] best
        cdef size_t i, kept = 0
        for i in range(self.query.terms.size()):
            self._look_up(part, document, i, promise)
        for passage in range(count):
            if promise[passage]:  # An earlier passage wins a tie.
                best.push_back(Scored(promise[passage] * (1 - 1e-12 * passage), passage))
        most = min(most, best.size())
        nth_element(best.begin(), best.begin() + most, best.end(), higher_first)
        wanted.push_back(0)
        for i in range(most):
            wanted.push_back(best[i].item)
        sort(wanted.begin(), wanted.end())
        wanted.erase(unique(wanted.begin(), wanted.end()), wanted.end())
        for passage in wanted:
            promise[passage] = -1
        for i in range(self.unread.size()):
            self.unread[kept] = self.unread[i]
            kept += promise[self.unread[i].passage] >= 0
        self.unread.resize(kept)
        return 0

    cdef int _look_up(
        self, Part part, const Document* document, u32 place, vector[double]& promise
    ) except -1 nogil:
        """Note where a term is, and what it could add to the best window of each passage."""
        cdef WordTerm* term = &self.query.terms[place]
        cdef double weight = self.query.words[term.word].weight if term.word >= 0 else 0, tf
        cdef Postings postings
        cdef const Entry* entry = &term.entries[part.index]
        cdef PassageIndex index
        if entry.number == NONE:
            return 0
        open_index(part.segment, document, index)
        cdef i64 i = seek_token(part.segment, index, entry.number << 3), token
        while i < index.count:
            token = open_passages(part.segment, index, i, &postings)
            if token >> 3 >= entry.end:
                break
            while next_posting(postings):
                tf = term.share * postings.impact
                promise[postings.document] += term.in_place * self.query.weight
                promise[postings.document] += weight * tf / (tf + WINDOW_SATURATION)
                if is_counted(token):
                    self.unread.push_back(Unread(place, postings.document, postings.impact))
            i += 1
        return 0

    cdef int _read_passage(self, Segment segment, u32 first, u32 number) except -1 nogil:
        cdef Tokens tokens
        segment.open_passage(first + number, tokens)
        if self.sifted.size() <= <size_t> (tokens.end - tokens.at):
            self.sifted.resize(tokens.end - tokens.at + 1)
        cdef u64* sifted = self.sifted.data()
        cdef const u8* sieve = self.sieve
        cdef u32 start = self.occurrences.size(), zone = IN_TEXT if number else IN_TITLE, token
        cdef u64 place = 0
        cdef size_t count = 0, i
        while tokens.at < tokens.end:  # It has no branch, since none could be predicted.
            token = take_token(tokens)
            sifted[count] = place << 32 | token
            count += sieve[token >> 3 & SIEVE_SIZE - 1]
            place += token & 7 == CONTENT
        for i in range(count):
            if <u32> sifted[i] == END_OF_TITLE:
                zone = IN_TEXT
            self._note(<u32> sifted[i], sifted[i] >> 32, zone)
        count = self.occurrences.size()
        self.passages.push_back(ReadPassage(number, start, count, place, 0, NAN, 0, 0))
        return 0

    cdef inline int _note(self, u32 token, u32 place, u32 zone) except -1 nogil:
        cdef u32 at = self.table.first(token), kind = token & 7
        zone = IN_FIELD if kind == FIELD_WORD else IN_HEADING if kind == HEADING_WORD else zone
        while self.table.slots[at].key:
            if self.table.slots[at].key == (token >> 3) + 1 and kind != MARK:
                self.occurrences.push_back(Occurrence(self.table.slots[at].label, place, zone))
            at = self.table.after(at)
        return 0

    cdef TextScores of_document(self, const Document* document, double mean) noexcept nogil:
        cdef double usual = <double> document.length / passages_in(document)
        cdef double place = 0
        cdef u32 following = 0
        cdef ReadPassage passage
        cdef Unread unread
        for passage in self.passages:
            place += usual * (passage.number - following)
            self.clock += passage.number != following
            self._count(passage, place)
            place, following = place + passage.length, passage.number + 1
        for unread in self.unread:
            self._add(unread.term, unread.count, self._prominence(usual * (unread.passage + 0.5)))
        return self._total(document.length / mean)

    cdef TextScores of_passage(self, const ReadPassage& passage, double mean) noexcept nogil:
        self._count(passage, 0)
        return self._total(passage.length / mean)

    cdef inline double _prominence(self, double place) noexcept nogil:
        return 1 + self.opening * self.opening_words / (self.opening_words + place)

    cdef int _count(self, const ReadPassage& passage, double start) except -1 nogil:
        cdef Occurrence found
        cdef WordTerm* term
        cdef double prominence
        cdef int before
        cdef size_t i
        for i in range(passage.first, passage.end):
            found, term = self.occurrences[i], &self.query.terms[self.occurrences[i].term]
            if found.zone == IN_HEADING or term.word < 0:
                continue
            prominence = self._prominence(start + found.place)
            prominence += self.title * (found.zone == IN_TITLE)
            self._add(found.term, 1, 1 if found.zone == IN_FIELD else prominence)
            if term.share == 1:
                before = self.query.words[term.word].follows
                if before >= 0 and self.counts[before].last_place == self.clock + found.place - 1:
                    self.counts[term.word].pairs += 1
                self.counts[term.word].last_place = self.clock + found.place
        self.clock += passage.length
        return 0

    cdef inline int _add(self, u32 place, u32 count, double prominence) except -1 nogil:
        cdef WordTerm* term = &self.query.terms[place]
        if term.word < 0 or not term.nearness:
            return 0
        if not self.counts[term.word].n:
            self.counted.push_back(term.word)
        self.counts[term.word].tf += count * term.share
        self.counts[term.word].n += count * term.nearness * prominence
        self.is_match[self.query.words[term.word].plan] |= term.is_match
        return 0

    cdef TextScores _total(self, double relative_length) noexcept nogil:
        """The plain score is that of the first plan. `plain` has those of all."""
        cdef double plain_k = saturation(B, relative_length)
        cdef double k = saturation(self.b, relative_length), plain, extended
        cdef TextScores scores = TextScores(0, 0, 0, 0)
        cdef WordCounts* own
        cdef Word* word
        cdef u32 number
        memset(self.plain.data(), 0, 8 * self.plain.size())
        for number in self.counted:
            word, own = &self.query.words[number], &self.counts[number]
            plain = own.tf / (own.tf + plain_k)
            extended = own.n / (own.n + k) + self.presence * min(own.n, 1.0)
            self.plain[word.plan] += self.is_match[word.plan] * word.weight * plain
            scores.held += word.weight * min(own.tf, 1.0)
            scores.nominal += word.nominating_weight * plain
            scores.extended += word.extended_weight * extended
            scores.extended += word.pair_weight * own.pairs / (own.pairs + k)
            own.tf = own.n = own.pairs = 0
        memset(self.is_match.data(), 0, self.is_match.size())
        self.counted.clear()
        self.clock += 2  # No pair spans two texts.
        scores.plain, scores.extended = settled(self.plain[0]), settled(scores.extended)
        scores.nominal, scores.held = settled(scores.nominal), settled(scores.held)
        return scores

    cdef size_t context_size(self) noexcept nogil:
        """How many of the occurrences are in the fields and the title."""
        cdef size_t size = 0
        while size < self.passages[0].end and self.occurrences[size].zone in (IN_TITLE, IN_FIELD):
            size += 1
        return size

    cdef void find_windows(self) noexcept nogil:
        cdef size_t context = self.context_size(), i, left, at
        cdef double everywhere = 0, score, best
        cdef Occurrence* found = self.occurrences.data()
        cdef ReadPassage* passage
        for at in range(context):
            everywhere += self._slide(found[at], 1)
        for at in range(context):
            self._keep_context(found[at], True)
        for i in range(self.passages.size()):
            passage = &self.passages[i]
            left, score, best = max(context, <size_t> passage.first), everywhere, everywhere
            for at in range(left, passage.end):
                score += self._slide(found[at], 1)
                while left < at and (
                    found[left].zone != IN_TEXT
                    or found[at].place - found[left].place >= self.window_words
                ):
                    score += self._slide(found[left], -1) if found[left].zone == IN_TEXT else 0
                    left += 1
                best = max(best, score)
            passage.window = settled(best)
            for at in range(passage.first, passage.end):
                passage.merit += self.query.terms[found[at].term].in_place
                self._keep_context(found[at], False)
        for at in range(context):
            self._slide(found[at], 0)

    cdef inline double _slide(self, const Occurrence& found, int change) noexcept nogil:
        """Let an occurrence enter the window or leave it, and return the change in the score.

        With a change of 0, its word starts afresh.
        """
        cdef WordTerm* term = &self.query.terms[found.term]
        if term.word < 0 or not term.share:
            return 0
        cdef WordCounts* own = &self.counts[term.word]
        cdef double before = own.in_window, k = WINDOW_SATURATION
        own.in_window += change * term.share
        if not change:
            own.in_window = own.in_context = 0
        cdef double gain = own.in_window / (own.in_window + k) - before / (before + k)
        return self.query.words[term.word].weight * gain

    cdef inline void _keep_context(self, const Occurrence& found, bint saves) noexcept nogil:
        cdef int word = self.query.terms[found.term].word
        if word >= 0 and saves:
            self.counts[word].in_context = self.counts[word].in_window
        elif word >= 0:
            self.counts[word].in_window = self.counts[word].in_context


cdef array bm25_table(Reader reader, plans, vector[u32] documents):
    cdef size_t width = len(plans), i
    cdef array table = clone(DOUBLES, documents.size() * width, True)
    if not width:
        return table
    cdef TextScorer scorer = TextScorer(KeywordQuery(reader, plans), plans[0].parameters, width)
    cdef double mean = mean_length(plans[0], False)
    cdef double* out = table.data.as_doubles
    cdef const Document* document
    cdef vector[u32] wanted
    cdef void* part
    with nogil:
        for i in range(documents.size()):
            part = reader.part_of(documents[i])
            document = (<Part> part).segment.document(documents[i] - (<Part> part).base)
            wanted.clear()
            scorer.read(<Part> part, document, 0, wanted)
            scorer.of_document(document, mean)
            memcpy(out + i * width, scorer.plain.data(), 8 * width)
    return table
