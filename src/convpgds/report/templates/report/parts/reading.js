// A document's original text, coloured by theme, by topic, by evidence or by attention.

const WORD = /[\p{L}\p{M}\p{N}]+(?:['’][\p{L}]+)?/gu;
const prose = (...children) => h("p.prose", {dir: "auto"}, children);

/** A theme keeps its colour in a document, unless a heavier one there has the same. */
function distinctColours(items) {
  const colours = new Map(), free = new Set([0, 1, 2, 3, 4, 5, 6].map((number) => `c${number}`));
  const leading = items.slice(0, free.size);
  for (const item of leading) if (free.delete(colourOf(item))) colours.set(item, colourOf(item));
  for (const item of leading) if (!colours.has(item)) free.delete(colours.set(item, [...free][0]).get(item));
  return colours;
}

/** {theme, start, end, probability} that cover the whole text. Some have no theme. */
function stretchesOf({text, passages}) {
  const stretches = [];
  const add = (theme, end, probability) => {
    const last = stretches.at(-1), start = last?.end ?? 0;
    if (last && last.theme === theme) Object.assign(last, {end, probability: Math.min(probability, last.probability)});
    else stretches.push({theme, start, end, probability});
  };
  const gap = (end) => {
    const last = stretches.at(-1);
    if (text.slice(last?.end ?? 0, end).trim().length > 40) add(undefined, end);
    else if (last) last.end = end;
  };
  for (const [start, end, id, probability] of passages) {
    gap(start);
    add(shownTheme(id), end, probability / 100);
  }
  gap(text.length);
  return stretches.length ? stretches : [{start: 0, end: text.length}];
}

/** `text`, with the words that belong mostly to `theme` in bold, and any matches marked. */
function emphasised(text, theme, pattern) {
  const belongs = (word) => theme.words.some(([top]) => top === word)
    || wordIndex.get(word)?.[1].some(([id, share]) => share >= 50 && ownerOf(id) === theme.id);
  const bold = (piece) => (theme && typeof piece === "string" ? wrapMatches(piece, WORD, (word) => belongs(word.toLowerCase()) && h("b", null, word)) : piece);
  return (pattern ? wrapMatches(text, pattern, (match) => h("mark", null, match)) : [text]).map(bold);
}

/** With `only`, the passages of other themes stay pale. */
function byTheme(record, {colours = new Map(), only, pattern}) {
  return stretchesOf(record).map(({theme, start, end, probability}) => {
    const lit = theme && (!only || theme === only), colour = theme && (colours.get(theme) ?? colourOf(theme));
    return h("div.passage", {class: lit && `lit ${colour}`},
      h("div.margin", null, theme && [linkTo(theme, colour), " ", h("span.muted", null, `${percent(probability, 0)} sure`)]),
      prose(emphasised(record.text.slice(start, end).trim(), lit && theme, pattern)));
  });
}

/** Returns a function that gives the text up to a place, with each word put through `wrap`. */
function wordWalker({text, words}, wrap) {
  let done = 0, next = 0, start = words[0];
  return (stop) => {
    const pieces = [];
    for (; 2 * next < words.length && start < stop; next++) {
      const end = start + words[2 * next + 1];
      pieces.push(text.slice(done, start), wrap(text.slice(start, end), next));
      [done, start] = [end, end + words[2 * next + 2]];
    }
    pieces.push(text.slice(done, stop));
    done = Math.max(done, stop);
    return pieces;
  };
}

/** A run of one topic ends with that topic's number. */
function byTopic(record, colours) {
  const wrap = (word, place) => {
    const id = record.filters[place], colour = colours.get(topicsById.get(id));
    return colour ? h(`span.word.${colour}`, {"data-topic": record.filters[place + 1] !== id && `${id}`}, word) : word;
  };
  return prose(wordWalker(record, wrap)(record.text.length));
}

/** `kind` is "evidence" or "attention". Each sentence has a line, with its own number beside it. */
function bySentence(record, kind) {
  const {sentences, [kind]: levels} = record.why, evidence = kind === "evidence";
  const side = (value) => (!evidence ? "heeded" : value > 0 ? "for" : "against");
  const wrap = (word, place) => {
    const level = Math.abs(levels[place]);
    return level ? h(`span.word.${side(levels[place])}`, {class: level > 3 && "strong", style: `--level: ${level / 9}`}, word) : word;
  };
  const walk = wordWalker(record, wrap), values = sentences.map((sentence) => sentence[evidence ? 2 : 3] / 100);
  const most = largest(values.map(Math.abs)) || 1;
  if (!sentences.length) return prose(record.text);
  return values.map((value, place) => h("div.sentence", null,
    h(`span.number.bar.${side(value)}`, {style: `--share: ${Math.abs(value) / most}`}, evidence ? signed(value) : percent(value, 0)),
    prose(walk(sentences[place + 1]?.[0] ?? record.text.length)),
    evidence && record.why.meaning !== 0 && h("span.small.aside", null, `meaning\u00a0${signed(sentences[place][4] / 100)}`)));
}
