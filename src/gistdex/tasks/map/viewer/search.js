// Finding documents by the starts of words in their titles, key words, labels and ids.

const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

// Returns a function from a query to the places of its matches, or to null for an empty query.
export function searcher({ ids, titles, words, labels, label }) {
  const texts = ids.map((id, i) => folded(`${titles[i]} ${words[i]} ${labels[label[i]] ?? ""} ${id}`));
  const places = Int32Array.from(ids.keys());
  return (query) => {
    const wanted = folded(query).split(/\s+/).filter(Boolean).map(pattern);
    return wanted.length ? places.filter((i) => wanted.every((word) => word.test(texts[i]))) : null;
  };
}

function pattern(word) {
  // Scripts without spaces have no word starts to look for.
  const start = /^[a-z]/.test(word) ? "(?<![a-z])" : "";
  return new RegExp(start + word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
}
