# Which documents have some terms or a phrase, and which of them come first in an order.


cdef struct Slot:
    u32 key  # 1 + a term's number, or 0.
    u32 label


@cython.final
cdef class TokenTable:
    """A hash table from a token's term to labels. Nearly every look-up meets an empty slot."""

    cdef vector[Slot] slots, pending
    cdef int shift

    cdef int add(self, u32 first, u32 end, u32 label) except -1 nogil:
        cdef u32 number
        for number in range(first, end):
            self.pending.push_back(Slot(number + 1, label))
        return 0

    cdef int build(self) except -1 nogil:
        """Hold what was added since the last time."""
        cdef Slot slot
        cdef u32 place
        self.shift = 24
        while self.shift > 4 and 3 * self.pending.size() > NONE >> self.shift:
            self.shift -= 1
        self.slots.assign((NONE >> self.shift) + 1, Slot(0, 0))
        for slot in self.pending:
            place = self.first(slot.key - 1 << 3)
            while self.slots[place].key:
                place = self.after(place)
            self.slots[place] = slot
        self.pending.clear()
        return 0

    cdef inline u32 first(self, u32 token) noexcept nogil:
        return <u32> ((token >> 3) * 0x9E3779B1U) >> self.shift

    cdef inline u32 after(self, u32 place) noexcept nogil:
        return place + 1 & NONE >> self.shift

    cdef inline bint holds(self, u32 token, u32 label) noexcept nogil:
        cdef u32 place = self.first(token)
        while self.slots[place].key:
            if self.slots[place].key == (token >> 3) + 1 and self.slots[place].label == label:
                return is_counted(token)
            place = self.after(place)
        return False

    cdef inline u32 label_of(self, u32 token) noexcept nogil:
        """Any one of them, or NONE."""
        cdef u32 place = self.first(token)
        while self.slots[place].key:
            if self.slots[place].key == (token >> 3) + 1 and is_counted(token):
                return self.slots[place].label
            place = self.after(place)
        return NONE


cdef int add_postings(Part part, const Entry& entry, Mask mask) except -1 nogil:
    cdef Postings postings
    part.segment.open_postings(entry, &postings)
    cdef u64* words = mask.words.data() + part.base // 64
    cdef size_t i, document = 0
    if postings.dense:
        for i in range(rounded_up(postings.count, 64) // 64):
            prefetch(postings.dense + 64 * i + 2048)
            words[i] |= nonzero_bits(postings.dense + 64 * i)
    for i in range(postings.end - postings.at):
        document += step_of(postings.at[i])
        if document >= postings.count:
            break
        words[document >> 6] |= <u64> (postings.at[i] & FULL_IMPACT != 0) << (document & 63)
    return 0


@cython.final
cdef class AnyTerm:
    """Gathers terms, and then finds the documents that have any of them."""

    cdef Reader reader
    cdef bint in_title
    cdef vector[vector[Entry]] entries  # By part.

    def __init__(self, Reader reader, bint in_title):
        self.reader, self.in_title = reader, in_title
        self.entries.resize(reader.parts.size())

    cdef AnyTerm named(self, names):
        cdef Term term
        cdef size_t i
        for name in names:
            term = self.reader.term(name)
            for i in range(self.entries.size()):
                if term.entries[i].df:
                    self.entries[i].push_back(term.entries[i])
        return self

    cdef AnyTerm between(self, str low, str high):
        cdef string first, end
        set_key(first, low)
        set_key(end, high)
        self._add_range(first, end)
        return self

    cdef AnyTerm starting(self, starts):
        cdef Strings stems = stems_of_words(self.reader, starts, None)
        cdef string key
        for start in dict.fromkeys(starts):
            set_key(key, start)
            self._add_range(key, past(key))
        return self.named([text_of(stems.get(i)) for i in range(stems.count())])

    cdef int _add_range(self, const string& low, const string& high) except -1:
        cdef Part part
        cdef Cursor cursor
        cdef int found
        for part in self.reader.owned:
            with nogil:
                found = part.dictionary.seek(view_of(low), cursor)
                while found and compare(view_of(cursor.key), view_of(high)) < 0:
                    if cursor.entry.size:
                        self.entries[part.index].push_back(cursor.entry)
                    found = part.dictionary.advance(cursor)
        return 0

    cdef Mask among(self, Mask among):
        cdef Mask found = among.emptied()
        cdef Part part
        cdef Entry entry
        cdef size_t i
        cdef bint had_turn
        with nogil:
            had_turn = self.reader.documents > MANY_DOCUMENTS and leave_turn()
            for i in range(self.entries.size()):
                for entry in self.entries[i]:
                    add_postings(<Part> self.reader.parts[i], entry, found)
            for i in range(found.words.size()):
                found.words[i] &= among.words[i]
            if had_turn:
                take_turn(PATIENCE)
        if self.in_title:
            for part in self.reader.owned:
                checkpoint()
                self._keep_in_title(part, found)
        return found

    cdef int _keep_in_title(self, Part part, Mask found) except -1:
        cdef TokenTable table = TokenTable()
        cdef vector[u32] room
        cdef Entry entry
        cdef i64 document = found.next_in(part, -1)
        cdef size_t count, i
        with nogil:
            for entry in self.entries[part.index]:
                table.add(entry.number, part.dictionary.end_of_spellings(entry.number), 0)
            table.build()
            while document >= 0:
                count = part.segment.read_passage(
                    part.segment.document(document).first_passage, room
                )
                i = 0
                while i < count and room[i] != END_OF_TITLE:
                    if room[i] & 7 != FIELD_WORD and table.holds(room[i], 0):
                        break
                    i += 1
                if i == count or room[i] == END_OF_TITLE:
                    found.discard(part.base + document)
                document = found.next_in(part, document)
        return 0


@cython.final
cdef class PhraseFinder:
    """Reads the tokens of the documents that have all the terms.

    A phrase is made of words, or of variants, or of a field's words. Other tokens do not part it.
    """

    cdef Reader reader
    cdef list names
    cdef bint in_title
    cdef i64 slack  # Negative for a phrase.
    cdef u32 kinds  # A bit for each kind of token that has a place.
    cdef vector[u32] pattern  # The terms, as places among the distinct ones.
    cdef vector[u32] fallback  # Knuth, Morris and Pratt's: what is left of a match that fails.
    cdef vector[i64] latest  # Where each term was last seen.
    cdef TokenTable table
    cdef Entry first  # Of the first term, in the present part.
    cdef vector[u8] may_start  # For each passage of a long document.
    cdef vector[u32] room

    def __init__(self, Reader reader, names, slack, bint in_title):
        cdef size_t i, matched = 0
        self.reader, self.in_title, self.table = reader, in_title, TokenTable()
        self.slack = -1 if slack is None else slack
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        self.names, self.pattern = list(places), [places[name] for name in names]
        qualifier = names[0].partition(":")[2][:1]
        self.kinds = 1 << CONTENT | 1 << FUNCTION_WORD
        if qualifier not in ("", "!"):
            self.kinds = 1 << (FIELD_WORD if qualifier == "@" else UNPLACED)
        self.fallback.resize(self.pattern.size())
        for i in range(1, self.pattern.size()):
            matched = self.fallback[i] = self._extended(matched, self.pattern[i])

    cdef Mask among(self, Mask among):
        cdef Part part
        cdef Term term
        cdef i64 document
        cdef size_t read = 0
        for name in self.names:
            among = AnyTerm(self.reader, False).named([name]).among(among)
        for part in self.reader.owned:
            document = among.next_in(part, -1)
            if document < 0:
                continue
            for label, name in enumerate(self.names):
                term = self.reader.term(name)
                self.table.add(term.entries[part.index].number, term.entries[part.index].end, label)
            self.first = self.reader.term(self.names[0]).entries[part.index]
            with nogil:
                self.table.build()
                while document >= 0:
                    if not self._is_in(part.segment, document):
                        among.discard(part.base + document)
                    document = among.next_in(part, document)
                    read += 1
                    if read % 4096 == 0:
                        check_deadline()
        return among

    cdef int _is_in(self, Segment segment, u32 number) except -1 nogil:
        cdef const Document* document = segment.document(number)
        cdef u32 passage, token, label
        cdef size_t matched = 0, i
        cdef i64 place = 0, start = 0
        self.latest.assign(self.pattern.size() if self.slack >= 0 else 0, -1)
        cdef bint skips = self.slack < 0 and is_long(document) and not self.in_title
        if skips:
            self._find_starts(segment, document)
        for passage in range(document.first_passage, document[1].first_passage):
            if skips and not (matched or self.may_start[passage - document.first_passage]):
                continue
            for i in range(segment.read_passage(passage, self.room)):
                token = self.room[i]
                if token & 7 == MARK:
                    if self.in_title and token == END_OF_TITLE:
                        return False
                    matched, start = 0, place
                elif self.kinds >> (token & 7) & 1:
                    label = self.table.label_of(token)
                    if label == NONE:
                        matched = 0
                    elif self.slack < 0:
                        matched = self._extended(matched, label)
                        if matched == self.pattern.size():
                            return True
                    elif self._are_near(label, place, start):
                        return True
                    place += 1
        return False

    cdef int _find_starts(self, Segment segment, const Document* document) except -1 nogil:
        """A phrase can start only in a passage that has its first term."""
        cdef PassageIndex index
        cdef Postings postings
        open_index(segment, document, index)
        cdef i64 i = seek_token(segment, index, self.first.number << 3)
        self.may_start.assign(index.passages, False)
        while i < index.count and open_passages(segment, index, i, &postings) >> 3 < self.first.end:
            while next_posting(postings):
                self.may_start[postings.document] = True
            i += 1
        return 0

    cdef inline size_t _extended(self, size_t matched, u32 label) noexcept nogil:
        while matched and self.pattern[matched] != label:
            matched = self.fallback[matched - 1]
        return matched + (self.pattern[matched] == label)

    cdef inline bint _are_near(self, u32 label, i64 place, i64 start) noexcept nogil:
        cdef i64 earliest = max(start, place + 1 - <i64> self.latest.size() - self.slack), seen
        self.latest[label] = place
        for seen in self.latest:
            if seen < earliest:
                return False
        return True


cdef struct Named:
    Scored scored
    Bytes id


cdef bint higher_then_by_id(const Named& a, const Named& b) noexcept nogil:
    if a.scored.score != b.scored.score:
        return a.scored.score > b.scored.score
    cdef int order = compare(a.id, b.id)
    return order < 0 if order else a.scored.item < b.scored.item


@cython.final
cdef class Top:
    """Collects the `wanted` best documents or passages, and those that come within a margin.

    If that makes more than `most`, ties break by id. So the result is the same in whatever order,
    and from whatever segments, the items come.
    """

    cdef Reader reader
    cdef vector[Scored] items
    cdef size_t wanted, most, room
    cdef double margin  # A share of the last wanted score.
    cdef double floor  # Nothing below it need be added.
    cdef bint of_passages
    cdef vector[u32] histogram  # Of integer scores, without their `shift` lowest bits.
    cdef size_t shift, lowest, counted  # The lowest bin that is needed, and the sum from there up.

    def __init__(self, Reader reader):
        self.reader = reader

    cdef void start(
        self, size_t wanted, size_t most, double margin, bint of_passages
    ) noexcept nogil:
        self.wanted, self.most, self.margin, self.of_passages = wanted, most, margin, of_passages
        self.floor, self.room = -INFINITY, 2 * wanted
        self.items.clear()

    cdef int expect_integers(self, u16 greatest) except -1 nogil:
        """Prepare for `add_integer`, in which a histogram raises the floor with no sorting."""
        self.shift = self.lowest = self.counted = 0
        while greatest >> self.shift >= 512:
            self.shift += 1
        self.histogram.assign((greatest >> self.shift) + 1, 0)
        self.floor, self.room = 1, 16 * self.wanted
        self.items.reserve(min(self.room + 1, <size_t> 4096))
        return 0

    cdef inline int add(self, double score, u32 item) except -1 nogil:
        if score >= self.floor:
            self.items.push_back(Scored(score, item))
            if self.items.size() > self.room:
                self.prune()
        return 0

    cdef inline int add_integer(self, u16 score, u32 item) except -1 nogil:
        cdef u32* histogram = self.histogram.data()
        if score >> self.shift >= self.lowest and self.wanted:
            histogram[score >> self.shift] += 1
            self.counted += 1
            while self.counted - histogram[self.lowest] >= self.wanted:
                self.counted -= histogram[self.lowest]
                self.lowest += 1
            self.floor = max(self.floor, (self.lowest << self.shift) * (1 - self.margin))
        return self.add(score, item)

    cdef int prune(self) except -1 nogil:
        self._drop_below_floor()
        if self.items.size() <= self.wanted or not self.wanted:
            return 0
        nth_element(
            self.items.begin(), self.items.begin() + self.wanted - 1, self.items.end(), higher_first
        )
        self.floor = max(self.floor, self.items[self.wanted - 1].score * (1 - self.margin))
        self._drop_below_floor()
        if self.items.size() > self.most:
            self._cut_by_id()
        self.room = max(self.room, 2 * self.items.size())
        return 0

    cdef int _drop_below_floor(self) except -1 nogil:
        cdef size_t kept = 0
        cdef Scored item
        for item in self.items:
            self.items[kept] = item
            kept += item.score >= self.floor
        self.items.resize(kept)
        return 0

    cdef int _cut_by_id(self) except -1 nogil:
        """Keep the `most` best. Only the ids of those that tie for the last place are read."""
        cdef vector[Named] named
        cdef Bytes id
        cdef Scored item
        cdef size_t i
        nth_element(
            self.items.begin(), self.items.begin() + self.most - 1, self.items.end(), higher_first
        )
        for item in self.items:
            id = Bytes(NULL, 0)
            if item.score == self.items[self.most - 1].score:
                i = self.reader.owner_of(item.item) if self.of_passages else item.item
                self.reader.read_id(i, id)
            named.push_back(Named(item, id))
        nth_element(named.begin(), named.begin() + self.most - 1, named.end(), higher_then_by_id)
        self.items.resize(self.most)
        for i in range(self.most):
            self.items[i] = named[i].scored
        self.floor = self.items.back().score
        return 0


cdef Mask first_by_id(Reader reader, Mask among, size_t limit):
    cdef Top top = Top(reader)
    cdef Mask found = among.emptied()
    cdef i64 document = among.next(0) if limit else -1
    cdef Scored item
    with nogil:
        top.start(limit, limit, 0, False)
        while document >= 0:
            top.add(0, document)
            document = among.next(document + 1)
        top.prune()
        for item in top.items:
            found.add(item.item)
    return found


cdef list first_by_value(
    Reader reader, Part part, str start, size_t width, bint descending, size_t limit, Mask among
):
    """The terms sort as their values do, so only the first few of them are read."""
    cdef Top top = Top(reader)
    cdef Mask unseen = among & among
    cdef vector[string] values
    cdef vector[Entry] entries
    cdef Cursor cursor
    cdef Postings postings
    cdef string key
    cdef size_t seen = 0, wanted = min(limit, len(among)), i
    cdef i64 first, end, low, high
    set_key(key, start)
    with nogil:
        top.start(limit, limit, 0, False)
        first = number_from(part.dictionary, key)
        key = past(key)
        end = number_from(part.dictionary, key)
        while first < end:
            # A block can be decoded only forwards, so the terms are taken a few blocks at a time.
            low, high = (max(first, end - 64), end) if descending else (first, min(end, first + 64))
            first, end = first if descending else high, low if descending else end
            entries_between(part.dictionary, low, high, entries)
            for i in range(entries.size()):
                i = entries.size() - 1 - i if descending else i
                part.segment.open_postings(entries[i], &postings)
                key.clear()
                while next_posting(postings):
                    if not unseen.has(part.base + postings.document):
                        continue
                    if key.empty():
                        part.dictionary.go_to(entries[i].number, cursor)
                        key = cursor.key.substr(0, width)
                        if values.empty() or values.back() != key:
                            values.push_back(key)
                    unseen.discard(part.base + postings.document)
                    top.add(-<double> values.size(), part.base + postings.document)
                    seen += 1
            if seen >= wanted and not ties_with_next(part, first, end, descending, values, width):
                break
        top.prune()
    return [
        (
            text_of(view_of(values[<size_t> -top.items[i].score - 1])),
            reader.id_of(top.items[i].item),
            reader.row_of(top.items[i].item),
        )
        for i in range(top.items.size())
    ]


cdef int entries_between(Dictionary terms, u32 low, u32 high, vector[Entry]& out) except -1 nogil:
    cdef Cursor cursor
    out.clear()
    cdef int found = terms.go_to(low, cursor)
    while found and cursor.entry.number < high:
        out.push_back(cursor.entry)
        found = terms.advance(cursor)
    return 0


cdef int ties_with_next(
    Part part, i64 first, i64 end, bint descending, vector[string]& values, size_t width
) except -1 nogil:
    cdef Cursor cursor
    if first >= end or values.empty():
        return False
    part.dictionary.go_to(end - 1 if descending else first, cursor)
    return cursor.key.substr(0, width) == values.back()


cdef i64 number_from(Dictionary dictionary, const string& key) except -1 nogil:
    """The number of the first term that does not sort before the key."""
    cdef Cursor cursor
    return cursor.entry.number if dictionary.seek(view_of(key), cursor) else dictionary.count
