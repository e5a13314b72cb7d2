// Words that the reader types: what each matches, and the documents that match them all.

const ACCENTS = /[\u0300-\u036f]/g, MOST_TERMS = 12;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Hangul}\p{sc=Arabic}\p{sc=Hebrew}]/u;
const IN_A_WORD = "[a-z0-9\\u00c0-\\u052f]";

/** For each plain letter, those with accents: "e" finds "é". */
const accented = lazy(() => {
  const found = new Map();
  for (const [first, last] of [[0xc0, 0x4ff], [0x1e00, 0x1fff]]) { // Latin, Greek and Cyrillic
    for (let code = first; code <= last; code++) {
      const letter = String.fromCharCode(code), plain = letter.normalize("NFD").replace(ACCENTS, "").toLowerCase();
      if (/^\p{L}$/u.test(plain) && plain !== letter.toLowerCase()) found.set(plain, (found.get(plain) ?? plain) + letter);
    }
  }
  return found;
});

/** Finds `text` at the start of a word, or as `whole` words, whatever the case and the spaces. */
function termSource(text, whole) {
  const letters = [...text].slice(0, 200), bounded = (letter) => /[\p{L}\p{N}]/u.test(letter) && !UNSPACED.test(letter);
  const piece = (letter) => {
    if (letter === " ") return "[\\s,#@/–—-]+"; // "first class" is in "first-class"
    if (letter === "'" || letter === "’") return "['’]";
    const others = accented().get(letter.toLowerCase());
    return others ? `[${others}]` : letter.replace(/[\\^$.*+?()[\]{}|/]/, "\\$&");
  };
  return `${bounded(letters[0]) ? `(?<!${IN_A_WORD})` : ""}${letters.map(piece).join("")}${whole && bounded(letters.at(-1)) ? `(?!${IN_A_WORD})` : ""}`;
}

/** A pattern for each "quoted phrase" and each other word. A plural in -s finds its singular too. */
function termsOf(query) {
  const parts = [...query.normalize("NFC").replace(/\s+/g, " ").matchAll(/["“”„]([^"“”„]*)["“”]?|[^ "“”„]+/g)];
  const source = ([word, phrase]) => {
    if (phrase !== undefined) return phrase.trim() && termSource(phrase.trim(), true);
    return termSource(word) + (/^\p{L}{2,}[^siu]s$/iu.test(word) ? `|${termSource(word.slice(0, -1), true)}` : "");
  };
  return parts.filter(source).slice(0, MOST_TERMS).map((part) => Object.assign(new RegExp(source(part), "gi"), {quoted: part[1] !== undefined}));
}

const anyOf = (terms, joint = "|") => new RegExp(terms.map(({source}) => `(?:${source})`).join(joint), "gi");
const holds = (text, pattern) => text.search(pattern) >= 0;
/** For marking what was found. */
const searchPattern = (query = "") => (termsOf(query).length ? anyOf(termsOf(query)) : undefined);

/** A phrase must be in the text; a word may also be in the id or a column. Those with the words together come first. */
const findDocuments = rememberingLast((query) => {
  const terms = termsOf(query), together = anyOf(terms, "\\S*\\s+"), any = anyOf(terms), found = [];
  for (const record of terms.length ? data.documents : []) {
    const {id, columns, text} = record, about = [id, ...columns].join("\n");
    if (id !== query && !terms.every((term) => holds(text, term) || (!term.quoted && holds(about, term)))) continue;
    const hits = text.match(any)?.length ?? 0;
    found.push([record, 1e6 * (id === query) + 1e3 * (terms.length > 1 && holds(text, together)) + hits / Math.log(50 + text.length)]);
  }
  return ranked(found, ([, score]) => score).map(([record]) => record);
});
