// The one filter. Its keys are those of the address; `census.py` counts the collection by the same facets.

const FACETS = ["theme", "subtheme", "time", "group", "label", "class", "given", "status", "scored"];
const FILTER_KEYS = [...FACETS, "until", "q"];
const facetValues = data.census?.facets ?? {};
const facetPlaces = Object.fromEntries(Object.keys(facetValues).map((facet, place) => [facet, place]));
const valueIn = (cell, facet) => facetValues[facet]?.[cell[facetPlaces[facet]]];

const filterIn = (options) => Object.fromEntries(FILTER_KEYS.map((key) => [key, options[key]?.trim()]).filter(([, value]) => value));
const without = (filter, ...keys) => Object.fromEntries(Object.entries(filter).filter(([key]) => !keys.includes(key)));
const canFilter = data.documents.length > 0;
/** Where the page has no documents, there is no link. */
const filterLink = (filter) => canFilter && address("documents", filter);

/** {cell, n}: how many documents of the collection each cell has. */
const collection = lazy(() => {
  const {cells, weight} = data.census, size = Object.keys(facetValues).length;
  let cell = [];
  return cells.map(([n, ...changed]) => {
    cell = [...cell.slice(0, size - changed.length), ...changed];
    return {cell, n: valueIn(cell, "scored") ? n : n * weight};
  });
});

/** The names under which the address knows a facet's value. A document may have several classes. */
function keysOf(facet, value) {
  if (value === undefined) return [];
  if (facet === "class" || facet === "given") return value.map((number) => data.classes[number]);
  return [`${facet === "theme" ? ownerOf(value) : value}`];
}

function askedKeys(facet, filter) {
  if (facet === "theme") return keysOf(facet, Number(filter.theme));
  const periods = facetValues.time ?? [], first = periods.indexOf(filter.time), last = periods.indexOf(filter.until);
  return facet === "time" && first >= 0 && last > first ? periods.slice(first, last + 1) : [filter[facet]];
}

/** Whether a cell passes the filter, words aside. */
function cellTest(filter) {
  const tests = FACETS.filter((facet) => facet in filter).map((facet) => {
    if (facet === "status" && filter.status === "wrong") return (cell) => isWrong({given: valueIn(cell, "given"), predicted: valueIn(cell, "class")});
    const asked = askedKeys(facet, filter), passes = (facetValues[facet] ?? []).map((value) => keysOf(facet, value).some((key) => asked.includes(key)));
    return (cell) => passes[cell[facetPlaces[facet]]];
  });
  return (cell) => tests.every((test) => test(cell));
}

/** The documents in the page that pass: those that fit the words best, or have most of the theme, first. */
function matching(filter) {
  const passes = cellTest(filter), records = (filter.q ? findDocuments(filter.q) : data.documents).filter(({cell}) => passes(cell));
  return filter.q ? records : ranked(records, (record) => Math.round(5 * shareIn(record, filter)));
}

/** A document's share of the filter's subtheme, or else of its theme. */
function shareIn(record, filter) {
  const facet = filter.subtheme ? "subtheme" : "theme", [asked] = askedKeys(facet, filter);
  return sum((record[`${facet}s`] ?? []).filter(([id]) => keysOf(facet, id)[0] === asked).map(([, share]) => share));
}

/** Those that would pass, but that have the filter's theme or subtheme beside a heavier one. */
function nearlyMatching(filter, matches) {
  if (!filter.theme && !filter.subtheme) return [];
  const main = new Set(matches), share = (record) => shareIn(record, filter);
  return ranked(matching(without(filter, "theme", "subtheme")).filter((record) => !main.has(record) && share(record) > 0), share);
}

/** The documents that were drawn at random, as far as the page holds them all. */
const randomSample = lazy(() => {
  const byTurn = byKey(data.documents, "drawn"), sample = new Set();
  while (byTurn.has(sample.size)) sample.add(byTurn.get(sample.size));
  return sample;
});

/** {n, exact} in the whole collection. For words it is judged from the random sample, with a 95% `range`, or unknown. */
function countMatches(filter, matches) {
  const LEAST_HITS = 5;
  if (holdsAll) return {n: matches.length, exact: true};
  if (filter.q) {
    const hits = matches.filter((record) => randomSample().has(record)).length;
    const [low, n, high] = [-1, 0, 1].map((side) => ( // the root of a count varies by about a half
      clamp((Math.sqrt(hits) + side) ** 2 * data.corpus.worded / randomSample().size, matches.length, data.corpus.worded)));
    return hits < LEAST_HITS ? undefined : {n, range: [low, high], exact: false};
  }
  const passes = cellTest(filter), found = collection().filter(({cell}) => passes(cell));
  return {n: Math.max(sum(found.map(({n}) => n)), matches.length), exact: data.census.weight === 1 || filter.scored === "1"};
}

/** For each key of `facet`, the documents that the filter would give with it. With words, only those in the page. */
function tally(filter, facet) {
  const rest = without(filter, facet, facet === "time" && "until"), passes = cellTest(rest);
  const items = rest.q || holdsAll ? matching(rest).map(({cell}) => ({cell, n: 1})) : collection().filter(({cell}) => passes(cell));
  return new Map(pooled(items.flatMap(({cell, n}) => keysOf(facet, valueIn(cell, facet)).map((key) => [key, n]))));
}
