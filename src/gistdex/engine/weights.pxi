# The arithmetic of a query's weights. Python decides which terms find a word, and by what share.
#
# Terms that are scored as one word are a *pool*: the term that counts in full, its weight, the idf
# which that multiplies, each term with its share and its counts, and the pool's role.

cdef enum:
    SUPPORT = 0  # As in `gistdex.engine.plan.Role`.


cdef inline str stem_in(str term):
    cdef Py_ssize_t colon = term.find(":")
    return term if colon < 0 else term[:colon]


cdef class Families:
    """The counts of a collection's terms, by stem. A subclass fetches them, in `look_up`.

    `known` can be shared between queries. Most stems that no document has are never asked for
    again, so those are kept out of it.
    """

    cdef dict known
    cdef set absent
    cdef readonly object reader

    def __init__(self, reader, dict known):
        self.reader, self.known, self.absent = reader, known, set()

    cpdef read(self, stems):
        """Many stems cost hardly more than one, above all on a cluster."""
        cdef dict families = {}
        new = [stem for stem in stems if stem not in self.known and stem not in self.absent]
        if new:
            for term, counts in (<dict> self.look_up(new)).items():
                families.setdefault(stem_in(term), {})[term] = counts
            self.known.update(families)
            self.absent.update([stem for stem in new if stem not in families])

    cpdef dict family(self, str stem):
        found = self.known.get(stem)
        if found is None:
            self.read([stem])
            found = self.known.get(stem)
        return found or {}

    cpdef size_t df(self, str term) except? 0:
        counts = self._counts(term)
        return 0 if counts is None else (<tuple> counts)[0]

    cdef object _counts(self, str term):
        return self.family(stem_in(term)).get(term)

    cpdef double idf(self, double df) except? -1:
        """log((N + 1) / (df + 0.5)), as in BM25L."""
        cdef double documents = self.reader.totals.documents
        return log((documents + 1) / (min(df, documents) + 0.5))

    def shares(self, str stem, by_qualifier):
        """The stem's terms, other than spellings, that have a share by what follows the stem."""
        cdef dict shares = {}
        cdef Py_ssize_t size = len(stem)
        cdef str term
        for term in self.family(stem):
            if not term.startswith(":=", size) and (share := by_qualifier[term[size:]]):
                shares[term] = share
        return shares

    cpdef double pooled_idf(self, dict shares) except? -1:
        """The idf of a word in all its forms, which mostly occur in the same documents."""
        cdef double greatest = 0, df = 0, share
        for term, share in shares.items():
            greatest, df = max(greatest, share), max(df, self.df(term) * share)
        return self.idf(df / greatest if greatest else 0)

    def pools(self, dict shares, double idf, int role):
        """A pool of the terms that scores with this idf, or no pool if there is no term."""
        cdef double greatest = 0, share, own
        for term, share in shares.items():
            if share > greatest:
                head, greatest = term, share
        if not greatest:
            return ()
        own = self.idf(self.df(head))
        terms = [(term, share / greatest, self._counts(term)) for term, share in shares.items()]
        return ((head, greatest * idf / own, own, tuple(terms), role),)


@cython.final
cdef class Weights:
    """Adds up pools. `weights` and `pooled` are as in `Plan`."""

    cdef readonly dict weights, pooled
    cdef readonly dict roles  # Of the terms that do more than support.
    cdef readonly dict counts  # A spelling has those of its stem.
    cdef dict idf

    def __init__(self):
        self.weights, self.pooled, self.roles, self.counts, self.idf = {}, {}, {}, {}, {}

    cpdef add(self, tuple pools):
        """A term that is in an earlier pool stays there."""
        cdef double weight, idf
        cdef tuple pool, member
        cdef int role
        for pool in pools:
            head, weight, idf, members, role = pool
            if head in self.pooled:
                head = self.pooled[head][0]
                weight *= idf / <double> self.idf[head]
            self.weights[head] = weight + <double> self.weights.get(head, 0.0)
            self.idf.setdefault(head, idf)
            for member in <tuple?> members:
                term, share, counts = member
                if counts is not None:
                    self.counts[term] = counts
                if term not in self.weights:
                    self.weights[term], self.pooled[term] = 0.0, (head, share)
                if role > <int> self.roles.get(term, SUPPORT):
                    self.roles[term] = role

    def add_words(self, list words, double exact):
        """Their `pools`, and then their `spellings`, each with this share of its stem's weight."""
        cdef double weight
        for word in words:
            self.add(word.pools)
        for word in words:
            for stem, spelling in <tuple?> word.spellings:
                weight = exact * min(<double> self.weights[stem], 1.0)
                self.weights[spelling] = weight + <double> self.weights.get(spelling, 0.0)
                self.counts[spelling] = self.counts[stem]

    def supporting(self):
        return frozenset([term for term in self.weights if term not in self.roles])
