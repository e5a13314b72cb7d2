// What `payload.py` wrote, and ways to look it up.

const data = JSON.parse(document.getElementById("data").textContent);
const hasThemes = data.themes.length > 0;
const byKey = (items, key) => new Map(items.map((item) => [item[key], item]));
const topicsById = byKey(data.topics, "id");
const documentsByRow = byKey(data.documents, "row");
const documentsById = Map.groupBy(data.documents, ({id}) => id);
const holdsAll = data.documents.length >= data.corpus.documents;
const wordIndex = new Map(data.words.map(([word, ...rest]) => [word, rest]));

const sum = (values) => values.reduce((total, value) => total + value, 0);
const largest = (values) => values.reduce((most, value) => Math.max(most, value), 0);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
/** A sorted copy, with the highest `score` first. */
const ranked = (items, score) => [...items].sort((a, b) => score(b) - score(a));
const heldDocuments = (rows) => rows.map((row) => documentsByRow.get(row)).filter(Boolean);
const isWrong = (record) => Boolean(record.given && record.predicted) && `${record.given}` !== `${record.predicted}`;

/** `make`, called at most once. */
function lazy(make) {
  let made;
  return () => (made ??= make());
}

/** `work`, which is not done again for the argument that it had last. */
function rememberingLast(work) {
  let last;
  return (argument) => (last = last?.argument === argument ? last : {argument, result: work(argument)}).result;
}

/** Sums the values of [key, value] pairs with the same key. The largest comes first. */
function pooled(pairs) {
  const sums = new Map();
  for (const [key, value] of pairs) sums.set(key, (sums.get(key) ?? 0) + value);
  return ranked(sums, ([, value]) => value);
}
