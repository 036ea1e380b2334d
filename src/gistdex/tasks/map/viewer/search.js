// Searching a saved map. A point is found by what it shows: its title, label, id and top words.
//
// A map that was saved with its words also finds what the index would. Its `data.search` has the
// `terms`, their `postings`, the term of each of the collection's `words`, and the `ignored` ones.

const NO_WORDS = { terms: [], postings: [], words: {}, ignored: [] };
const NEEDS_THE_INDEX = /["“”()*~]|\w:\S|\bNEAR\b|\bOR\s+(?:-|NOT\b)|(?:(?:^|\s)-|\bNOT\s+)\S+\s+OR\b/;
const SHORTEST_STEM = 3;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/u;

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").normalize().toLowerCase();
const wordsIn = (text) => folded(text).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];

// Returns a function from a query to its `points`, which are null if it has no words, or to a `refusal`.
// A point must have all the words, or one of those around an OR, and none that follows - or NOT.
export function searcher({ ids, titles, labels, label, words: shown, search }) {
  const { terms, postings, words, ignored } = search ?? NO_WORDS;
  const numbers = new Map([...terms.map((term, number) => [folded(term), number]), ...Object.entries(words)]);
  const stems = new Map(terms.map((term, number) => [folded(term), number]));
  const names = ids.map((id, i) => ` ${wordsIn(`${titles[i]} ${labels[label[i]] ?? ""} ${id} ${search ? "" : shown[i]}`).join(" ")} `);
  const points = Int32Array.from(ids.keys());

  // The stemmer is not here, so a form that no document has goes to the longest stem that begins it.
  function stemOf(word) {
    for (let length = word.length - 1; length >= Math.max(SHORTEST_STEM, word.length / 2); length--) {
      if (stems.has(word.slice(0, length))) return [stems.get(word.slice(0, length))];
    }
    return [];
  }

  // Each item holds the terms of which a document must have one.
  function termsOf(word, mayBeUnfinished) {
    if (numbers.has(word)) return [[numbers.get(word)]];
    if (UNSPACED.test(word)) return piecesOf([...word]);
    const longer = mayBeUnfinished ? [...numbers].filter(([other]) => other.startsWith(word)) : [];
    return [longer.length ? [...new Set(longer.map(([, number]) => number))] : stemOf(word)];
  }

  // Scripts without spaces are indexed in pairs of characters.
  function piecesOf(characters) {
    const pairs = characters.slice(1).map((second, place) => characters[place] + second);
    return (pairs.length ? pairs : characters).map((pair) => (numbers.has(pair) ? [numbers.get(pair)] : []));
  }

  function having(word, mayBeUnfinished) {
    const found = termsOf(word, mayBeUnfinished).map((alternatives) => {
      const flags = new Uint8Array(ids.length);
      for (const number of alternatives) mark(postings[number], flags);
      return flags;
    });
    const start = UNSPACED.test(word) && !search ? word : ` ${word}`;
    const name = search || !(mayBeUnfinished || start === word) ? `${start} ` : start;
    return (i) => found.every((flags) => flags[i]) || names[i].includes(name);
  }

  function havingAll(text, isLast) {
    const typed = wordsIn(text), content = typed.filter((word) => !ignored.includes(word));
    const tests = (content.length ? content : typed).map((word) => having(word, isLast && word === typed.at(-1)));
    return (i) => tests.every((test) => test(i));
  }

  return (query) => {
    if (NEEDS_THE_INDEX.test(query)) return { refusal: "A saved map takes only words, OR and -word." };
    const clauses = query.replace(/\bAND\b/g, " ").replace(/\bNOT\s+/g, "-").match(/\S+(?:\s+OR\s+\S+)*/g) ?? [];
    const typed = clauses.filter((clause) => clause !== "OR" && wordsIn(clause).length);
    const content = typed.filter((clause) => !wordsIn(clause).every((word) => ignored.includes(word)));
    if (!search && typed.some((clause) => clause.startsWith("-"))) {
      return { refusal: "This map holds only each document’s top words, so it cannot exclude one." };
    }
    const tests = (content.length ? content : typed).map((clause) => {
      const isExcluded = clause.startsWith("-"), isLast = !isExcluded && query.endsWith(clause);
      const options = clause.split(/\s+OR\s+/).map((text, place, all) => havingAll(text, isLast && place === all.length - 1));
      return (i) => options.some((test) => test(i)) !== isExcluded;
    });
    return { points: tests.length ? points.filter((i) => tests.every((test) => test(i))) : null };
  };
}

// Postings are the gaps between points, as base 64 of LEB128 numbers.
function mark(encoded, flags) {
  let point = 0, shift = 0;
  for (const character of atob(encoded)) {
    const byte = character.charCodeAt(0);
    point += (byte & 127) << shift;
    shift = byte & 128 ? shift + 7 : 0;
    if (!shift) flags[point] = 1;
  }
}
