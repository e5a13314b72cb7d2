// Search over words, themes, topics and the documents that the page holds.

const ACCENTS = /[\u0300-\u036f]/g;
const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}\p{sc=Arabic}\p{sc=Hebrew}]/u;
const plainLetter = (letter) => letter.normalize("NFD").replace(ACCENTS, "").toLowerCase();

/** For each plain letter, those with accents: "e" finds "é". */
function accentedLetters() {
  const found = new Map();
  for (const [first, last] of [[0xc0, 0x4ff], [0x1e00, 0x1fff]]) { // Latin, Greek and Cyrillic
    for (let code = first; code <= last; code++) {
      const letter = String.fromCharCode(code), plain = plainLetter(letter);
      if (/^\p{L}$/u.test(plain) && plain !== letter.toLowerCase()) found.set(plain, (found.get(plain) ?? plain) + letter);
    }
  }
  return found;
}
let accented;

/** Finds `query` at the start of a word, whatever the case and the spaces. */
function searchPattern(query) {
  const letters = [...query.normalize("NFC").trim().replace(/\s+/g, " ")].slice(0, 200);
  const piece = (letter) => {
    if (letter === " ") return "\\s+";
    if (letter === "'" || letter === "’") return "['’]";
    const others = (accented ??= accentedLetters()).get(letter.toLowerCase());
    return others ? `[${others}]` : letter.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&");
  };
  const start = /^[\p{L}\p{N}]/u.test(letters[0]) && !UNSPACED.test(letters[0]) ? "(?<![a-z0-9\\u00c0-\\u052f])" : "";
  return letters.length ? new RegExp(start + letters.map(piece).join(""), "gi") : undefined;
}

/** Documents that hold the words together come before those that hold them apart. */
function findDocuments(query, pattern) {
  const apart = query.split(/\s+/).slice(0, 12).map(searchPattern), found = [];
  for (const record of data.documents) {
    const together = record.text.match(pattern)?.length ?? 0, about = [record.id, ...record.columns].join("\n");
    const named = record.id === query ? 1e6 : about.search(pattern) >= 0;
    if (together || named || (apart.length > 1 && apart.every((each) => record.text.search(each) >= 0))) {
      found.push([record, named + together / Math.log(50 + record.text.length)]);
    }
  }
  return ranked(found, ([, score]) => score).map(([record]) => record);
}

function searchView(_, options) {
  const query = (options.q ?? "").trim(), pattern = searchPattern(query);
  if (!pattern) return [heading("Search"), h("p", null, "Type a word, a phrase, or the id of a document in the box above.")];
  const has = (text) => text.search(pattern) >= 0, texts = (item) => item.phrases.map(({text}) => text);
  const words = [...wordIndex].filter(([word]) => has(word)).map(([word, [n, claims]]) => [word, n, asThemes(claims)]).filter(([, , claims]) => claims.length);
  const matches = (items, terms) => items.map((item) => [item, [...new Set(terms(item))].filter(has)]).filter(([{id}, hits]) => hits.length || `${id}` === query);
  const foundThemes = matches(allThemes, (theme) => [theme.name, ...theme.words.map(([word]) => word), ...texts(theme), ...theme.subthemes.map(({name}) => name)]);
  const foundTopics = matches(data.topics, (topic) => [...texts(topic), ...topic.words, ...topic.columns.flat().map(([word]) => word), ...topic.leanings.map(([name]) => name)]);
  const records = findDocuments(query, pattern);

  const hitList = (found) => h("ul.hits", null, ranked(found, ([, hits]) => hits.length).slice(0, 12).map(([item, hits]) => h("li", null, linkTo(item), " ",
    h("span.muted.small", null, between(hits.filter((hit) => hit !== item.name).slice(0, 5).map(own), ", ")))));
  const wordRows = ranked(words, ([word, n]) => (word === query.toLowerCase() ? Infinity : n)).slice(0, 6).map(([word, n, claims]) => (
    [word, wholeCell(n), h("div.links", null, claims.map(([theme, share]) => h("span", null, linkTo(theme), ` ${share}% `)))]));
  const snippet = (record) => {
    const q = has(record.text) ? query : query.split(/\s+/)[0], its = searchPattern(q);
    return documentItem(record, {q}, emphasised(excerpt(record.text, Math.max(record.text.search(its) - 90, 0), 260), null, its));
  };
  const tally = [hasThemes && count(foundThemes.length, "theme"), count(foundTopics.length, "phrase topic"), data.documents.length && count(records.length, "document")];
  return [
    heading("Search: ", own(clipped(query, 80))),
    h("p", {role: "status"}, `${tally.filter(Boolean).join(", ")}. ${holdingNote()}`),
    columns(foundThemes.length > 0 && card("Themes", hitList(foundThemes)),
      words.length > 0 && card("Words", table(`Words like ${query}`, ["Word", "Uses", "Themes that use it"], wordRows)),
      !foundThemes.length && foundTopics.length > 0 && card("Phrase topics", hitList(foundTopics))),
    records.length > 0 && card("Documents", documentPages(records, "search", options, snippet)),
    foundThemes.length > 0 && foundTopics.length > 0 && card("Phrase topics", hitList(foundTopics)),
  ];
}
