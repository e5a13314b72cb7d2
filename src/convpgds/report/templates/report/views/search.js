// The themes, words and topics that fit the words of the filter.

/** How well a theme or a topic fits: each term counts by the weightiest of `sources`, which are [texts, weight]. */
function fitOf(sources, terms) {
  const best = (term) => largest(sources.filter(([texts]) => texts.some((text) => holds(text, term))).map(([, weight]) => weight));
  const any = anyOf(terms), hits = [...new Set(sources.flatMap(([texts]) => texts))].filter((text) => holds(text, any));
  return {score: sum(terms.map(best)) / terms.length, hits};
}

const phrasesOf = (item) => item.phrases.map(({text}) => text);

/** By their names, words and phrases, by the uses of the `words`, and by where the matching documents lie. */
function findThemes(query, terms, words, matches) {
  const uses = sum(words.map(([, n]) => n)), claims = new Map(pooled(words.flatMap(([, n, own]) => own.map(([theme, share]) => [theme, n * share / 100 / uses]))));
  const homes = new Map(pooled(matches.map((record) => [mainOf(record).theme, 1])));
  return allThemes.map((theme) => {
    const {score, hits} = fitOf([[[theme.name], 3], [theme.words.map(([word]) => word), 1.5], [phrasesOf(theme), 1]], terms);
    const finer = theme.subthemes.filter((each) => fitOf([[[each.name], 1], [each.phrases, 0.6]], terms).score > 0.5), n = homes.get(theme) ?? 0;
    const excess = Math.max(n / (matches.length + 2) - theme.share, 0), named = `${theme.id}` === query;
    return {item: theme, hits, finer, n, score: score + Math.min(finer.length, 1) + 3 * (claims.get(theme) ?? 0) + 6 * excess + 20 * named};
  });
}

function findTopics(query, terms) {
  const sources = (topic) => [[phrasesOf(topic), 2], [[...topic.words, ...topic.columns.flat().map(([word]) => word), ...topic.leanings.map(([name]) => name)], 1]];
  return data.topics.map((topic) => {
    const {score, hits} = fitOf(sources(topic), terms);
    return {item: topic, hits, score: score + hits.length / 100 + 20 * (`${topic.id}` === query)};
  });
}

/** Those of `found` that are not far behind the best. */
function leading(found, most) {
  const least = Math.max(0.35 * largest(found.map(({score}) => score)), 0.9);
  return ranked(found.filter(({score}) => score >= least), ({score}) => score).slice(0, most);
}

function searchCards(filter, matches) {
  const query = filter.q, terms = termsOf(query), any = anyOf(terms);
  if (!terms.length) return null;
  const words = [...wordIndex].filter(([word]) => holds(word, any)).map(([word, [n, claims]]) => [word, n, asThemes(claims)]).filter(([, , claims]) => claims.length);
  const foundThemes = leading(findThemes(query, terms, words, matches), 4), foundTopics = leading(findTopics(query, terms), 12);
  const hit = ({item, hits, n, finer = []}) => h("li", null, linkTo(item), " ",
    n > 0 && !filter.theme && h("a.small", {href: filterLink({...filter, theme: item.id})}, `${whole(n)} of the ${whole(matches.length)}`), " ",
    h("span.muted.small", null, between(hits.filter((text) => text !== item.name).slice(0, 5).map(own), ", ")),
    finer.length > 0 && h("div.small.muted", null, "Subthemes: ", between(finer.slice(0, 4).map(subthemeLink), ", ")));
  const hitList = (found) => h("ul.hits", null, found.map(hit));
  const wordTable = () => table(`Words like ${query}`, ["Word", "Uses", "Themes that use it"],
    words.slice(0, 12).map(([word, n, claims]) => [word, wholeCell(n), h("div.links", null, claims.map(([theme, share]) => h("span", null, linkTo(theme), ` ${share}% `)))]),
    () => [["word", "uses", "theme", "theme_name", "share_of_uses"], ...words.flatMap(([word, n, claims]) => claims.map(([{id, name}, share]) => [word, n, id, name, share / 100]))]);
  if (!hasThemes) return card("Phrase topics", foundTopics.length ? hitList(foundTopics) : remark("None has these words."));
  return card("Themes", foundThemes.length ? hitList(foundThemes) : remark("No theme stands out for these words."),
    words.length > 0 && folded(`${count(words.length, "word")} of the themes`, wordTable),
    foundTopics.length > 0 && folded("Phrase topics", () => hitList(foundTopics)));
}
