# One search: nominating documents by keyword and by meaning, and scoring each in both ways.

# In prose, a passage's score as a place is its best window, and its meaning breaks a tie. In code
# it is a share of its BM25 and of its semantic score, each scaled by the best in its document, plus
# its *merit*: the weights of the noted terms that it has, the share of the query that it holds, and
# its size, since a passage of a few words seldom answers a question.
cdef double MEANING_OF_PROSE = 1e-6, MEANING_OF_CODE = 0.4, WORDS_OF_CODE = 0.22
cdef double HELD_MERIT = 0.38, SIZE_MERIT = 0.88, FULL_SIZE = 40
cdef double CLOSE = 0.75  # A further place has this share of the best window, or of the best score.


cdef struct Nominee:
    u32 document
    bint by_keyword
    double by_meaning  # Its score, or NaN.
    bint is_certain


cdef bint by_document(const Nominee& a, const Nominee& b) noexcept nogil:
    return a.document < b.document


cdef Candidates search(Reader reader, plan, size_t depth, Mask among, coarse):
    cdef Search state = Search(reader, plan, coarse, max(depth, <size_t> PASSAGES_READ))
    cdef PostingsScan scan = PostingsScan(state.query, among)
    cdef Top by_meaning = Top(reader)
    cdef bint spares = plan.extended and plan.condition is None
    cdef bint lists = plan.listing and plan.condition is not None
    cdef vector[Nominee] nominees
    cdef Scored item
    if plan.also:
        add_certain(reader.with_rows(plan.also) & among, nominees)
    with nogil:
        had_turn = leave_turn()
        if state.by_keyword:
            state.query.choose_nominating(depth, spares)
            scan.run(depth, state.mean_document)
        if state.meaning is not None:
            state.meaning.nominate(depth, among, by_meaning)
        nominees.reserve(scan.top.items.size() + by_meaning.items.size())
        for item in scan.top.items:
            nominees.push_back(Nominee(item.item, True, NAN, False))
        for item in by_meaning.items:
            nominees.push_back(Nominee(item.item, False, item.score, False))
        if lists and scan.top.items.size() < depth and (state.by_keyword or state.meaning is None):
            with gil:
                listed = first_by_id(reader, among, depth)
                state.found.complete = len(listed) < depth
                add_certain(listed, nominees)
        unite(nominees)
        state.score(nominees)
        if had_turn:
            take_turn(PATIENCE)
    return state.found.cut(depth)


cdef int add_certain(Mask documents, vector[Nominee]& nominees) except -1:
    cdef i64 document = documents.next(0)
    while document >= 0:
        nominees.push_back(Nominee(document, False, NAN, True))
        document = documents.next(document + 1)
    return 0


cdef void unite(vector[Nominee]& nominees) noexcept nogil:
    """Leave one for each document, with all of its claims."""
    cdef size_t kept = 0
    cdef Nominee one
    sort(nominees.begin(), nominees.end(), by_document)
    for one in nominees:
        if kept and nominees[kept - 1].document == one.document:
            kept -= 1
            one.by_keyword |= nominees[kept].by_keyword
            one.is_certain |= nominees[kept].is_certain
            one.by_meaning = nominees[kept].by_meaning if isnan(one.by_meaning) else one.by_meaning
        nominees[kept] = one
        kept += 1
    nominees.resize(kept)


cdef Candidates score(Reader reader, plan, vector[u32] documents, coarse):
    cdef vector[Nominee] nominees
    cdef u32 document
    for document in documents:
        nominees.push_back(Nominee(document, False, NAN, True))
    cdef Search state = Search(reader, plan, coarse, PASSAGES_READ)
    with nogil:
        state.score(nominees)
    return state.found


@cython.final
cdef class Search:
    cdef Reader reader
    cdef KeywordQuery query
    cdef TextScorer scorer
    cdef SemanticQuery meaning
    cdef Candidates found
    cdef Candidate next  # What all the candidates of the present document share.
    cdef vector[u32] wanted
    cdef size_t passages_read
    cdef vector[Scored] places  # Of the present document, by their positions among those read.
    cdef double mean_document, mean_passage
    cdef bint of_passages, by_keyword, is_extended, has_windows, is_code

    def __init__(self, Reader reader, plan, coarse, size_t most_passages):
        self.reader, self.query = reader, KeywordQuery(reader, [plan])
        self.scorer = TextScorer(self.query, plan.parameters, 1)
        self.of_passages, self.by_keyword = plan.passages, plan.by_keyword
        self.is_extended = plan.extended
        self.passages_read = most_passages if self.of_passages else PASSAGES_READ
        self.mean_document, self.mean_passage = mean_length(plan, False), mean_length(plan, True)
        self.has_windows = window_share(plan) > 0
        self.is_code = bool(plan.noted)
        self.found = Candidates([*plan.weights, *(plan.noted or ())])
        if reader.model is not None and (plan.vector is not None or coarse):
            self.meaning = SemanticQuery(reader, plan.vector, coarse)
            self.found.mean_score = self.meaning.mean_score
            self.found.dimensions = reader.model.dimensions

    cdef int score(self, vector[Nominee]& nominees) except -1 nogil:
        cdef size_t start = 0, end, i
        cdef u32 number
        cdef int step
        self.found.reserve(nominees.size())
        while start < nominees.size():
            if start:
                check_deadline()
            end = min(start + 256, nominees.size())
            for step in range(3):
                for i in range(start, end):
                    number = nominees[i].document
                    self._expect(<Part> self.reader.part_of(number), number, step)
            for i in range(start, end):
                self._score(<Part> self.reader.part_of(nominees[i].document), nominees[i])
            start = end
        return 0

    cdef inline int _expect(self, Part part, u32 number, int step) except -1 nogil:
        """Prefetch what scoring a document reads. Each step tells where the next must read."""
        number -= part.base
        if step == 0:
            part.segment.document_table.expect(number * sizeof(Document), 2 * sizeof(Document))
            return 0
        cdef const Document* document = part.segment.document(number)
        cdef u64 first = document.first_passage
        if step == 1:
            part.segment.passage_table.expect(first * sizeof(Passage), 2 * sizeof(Passage))
            part.segment.ids.expect(document.id_start, 1)
            if self.meaning is not None:
                self.meaning.expect(part, first)
        else:
            part.segment.tokens.expect(part.segment.passage(first).token_start, 320)
        return 0

    cdef int _score(self, Part part, Nominee nominee) except -1 nogil:
        cdef u32 number = nominee.document
        cdef const Document* document = part.segment.document(number - part.base)
        cdef ReadPassage* passage
        cdef TextScores scores
        cdef size_t i
        self.wanted.clear()
        if self.meaning is not None and is_long(document):
            self._want_nearest(part, document)
        self.scorer.read(part, document, self.passages_read, self.wanted)
        cdef size_t count = self.scorer.passages.size()
        if self.has_windows or self.is_code or (count > 1 and not self.of_passages):
            self.scorer.find_windows()
        for i in range(count if self.meaning is not None else 0):
            passage = &self.scorer.passages[i]
            passage.semantic = self.meaning.score(part, document.first_passage + passage.number)
        scores = self.scorer.of_document(document, self.mean_document)
        self.next.row, self.next.is_certain = self.reader.row_of(number), nominee.is_certain
        self.next.claims[0] = scores.nominal if nominee.by_keyword else NAN
        self.next.claims[1] = nominee.by_meaning
        if not self.of_passages:
            return self._add_document(part, number, scores)
        self.found.complete &= count == passages_in(document)
        for i in range(count):
            passage = &self.scorer.passages[i]
            scores = self.scorer.of_passage(passage[0], self.mean_passage)
            self.places.assign(1, Scored(0, i))
            self._add(part, number, scores, passage, passage)
            self._hold(0, self.scorer.context_size(), True)
            self._hold(passage.first, passage.end, True)
        return 0

    cdef int _want_nearest(self, Part part, const Document* document) except -1 nogil:
        cdef Scored item
        self.meaning.start_shortlist(self.passages_read, self.passages_read)
        self.meaning.scan(part, document.first_passage, document[1].first_passage, None)
        self.meaning.shortlist.prune()
        for item in self.meaning.shortlist.items:
            self.wanted.push_back(item.item - part.passage_base - document.first_passage)
        return 0

    cdef int _add_document(self, Part part, u32 number, TextScores scores) except -1 nogil:
        cdef ReadPassage* worded = &self.scorer.passages[0]
        cdef ReadPassage* meant = worded
        cdef ReadPassage* passage
        cdef Unread unread
        cdef size_t i
        for i in range(1, self.scorer.passages.size()):
            passage = &self.scorer.passages[i]
            worded = passage if passage.window > worded.window else worded
            meant = passage if means_more(passage, meant) else meant
        self._choose_places(worded.window, meant.semantic)
        self._add(part, number, scores, worded, meant)
        self._hold(0, self.scorer.occurrences.size(), False)
        for unread in self.scorer.unread:
            self.found.hold(unread.term)
        return 0

    cdef int _choose_places(self, double best_window, double best_semantic) except -1 nogil:
        """The passage that best shows why the document is a hit, and others that come close."""
        cdef double mean = self.found.mean_score, best_lexical = 1e-9, words, meaning, score
        cdef bint by_meaning = self.meaning is not None and not self.by_keyword
        cdef ReadPassage* passage
        cdef size_t count = self.scorer.passages.size(), kept = 1, i
        cdef TextScores scores
        for i in range(count if self.is_code else 0):
            passage = &self.scorer.passages[i]
            scores = self.scorer.of_passage(passage[0], self.mean_passage)
            passage.lexical = scores.extended
            passage.merit += HELD_MERIT * scores.held / max(self.query.weight, 1e-9)
            passage.merit += SIZE_MERIT * min(log1p(passage.length) / log1p(FULL_SIZE), 1.0)
            best_lexical = max(best_lexical, passage.lexical)
        self.places.clear()
        for i in range(count):
            passage = &self.scorer.passages[i]
            words = passage.window / best_window if best_window else 0
            meaning = 0
            if passage.semantic > mean:
                meaning = (passage.semantic - mean) / (best_semantic - mean)
            if by_meaning:
                score = meaning
            elif self.is_code:
                words = passage.lexical / best_lexical
                score = passage.merit + WORDS_OF_CODE * words + MEANING_OF_CODE * meaning
            else:
                score = words + MEANING_OF_PROSE * meaning
            self.places.push_back(Scored(score, i))
        sort(self.places.begin(), self.places.end(), higher_then_earlier)
        for i in range(1, count):
            score, passage = self.places[i].score, &self.scorer.passages[self.places[i].item]
            if score > CLOSE * self.places[0].score or passage.window > CLOSE * best_window:
                self.places[kept] = self.places[i]
                kept += passage.window > 0 or by_meaning
        self.places.resize(min(kept, <size_t> MOST_PLACES))
        return 0

    cdef int _add(
        self, Part part, u32 number, TextScores scores, ReadPassage* worded, ReadPassage* meant
    ) except -1 nogil:
        cdef const Document* document = part.segment.document(number - part.base)
        cdef ReadPassage* shown = &self.scorer.passages[self.places[0].item]
        cdef u32 first = document.first_passage, passage
        cdef Candidate one = self.next
        cdef Bytes id
        cdef size_t i
        one.passage, one.passage_length, one.length = shown.number, shown.length, document.length
        one.places, one.merit = self.places.size(), shown.merit
        one.characters = part.segment.passage(document[1].first_passage - 1).text_end
        for i in range(one.places):
            passage = first + self.scorer.passages[self.places[i].item].number
            one.spans[i][0] = part.segment.passage(passage - 1).text_end if passage > first else 0
            one.spans[i][1] = part.segment.passage(passage).text_end
        one.keyword = scores.plain
        one.lexical = scores.extended if self.is_extended else scores.plain
        one.window, one.semantic = worded.window, meant.semantic
        part.segment.read_id(number - part.base, id)
        if self.meaning is None:
            return self.found.add(one, id, NULL)
        return self.found.add(one, id, self.meaning.fine(part, first + meant.number))

    cdef inline void _hold(self, size_t first, size_t end, bint with_headings) noexcept nogil:
        cdef size_t i
        for i in range(first, end):
            if with_headings or self.scorer.occurrences[i].zone != IN_HEADING:
                self.found.hold(self.scorer.occurrences[i].term)


cdef inline bint means_more(const ReadPassage* a, const ReadPassage* b) noexcept nogil:
    return a.semantic > b.semantic or (isnan(b.semantic) and not isnan(a.semantic))


cdef bint higher_then_earlier(const Scored& a, const Scored& b) noexcept nogil:
    return a.score > b.score if a.score != b.score else a.item < b.item
