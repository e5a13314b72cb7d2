// Numbers and users' text, as they stand in a sentence.

const whole = (number) => Math.round(number).toLocaleString("en");
const count = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;
const percent = (share, digits = share > 0 && share < 0.0995 ? 1 : 0) => `${(100 * share).toFixed(digits)}%`;
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;
const interval = (low, high) => `${percent(low)} to ${percent(high)}`;

/** Users' text, whose direction must not spread to what stands around it. */
const own = (text) => h("bdi", null, text);
const between = (items, separator) => items.map((item, place) => (place ? [separator, item] : item));
const clipped = (text, length) => (text.length > length ? `${text.slice(0, length - 1).toWellFormed()}…` : text);

/** `text` with each match of the global `pattern` put through `wrap`. */
function wrapMatches(text, pattern, wrap) {
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(pattern)) {
    const element = wrap(match[0]);
    if (!element) continue;
    pieces.push(text.slice(done, match.index), element);
    done = match.index + match[0].length;
  }
  return [...pieces, text.slice(done)];
}

/** About `length` characters of `text` from `start`, cut between words. */
function excerpt(text, start, length) {
  let piece = text.slice(start, start + length).toWellFormed();
  const more = start + length < text.length;
  if (start && /\S/.test(text[start - 1])) piece = piece.replace(/^\S{1,20}\s/, "");
  if (more) piece = piece.replace(/\s\S{0,20}$/, "");
  return `${start ? "… " : ""}${piece.replace(/\s+/g, " ").trim()}${more ? " …" : ""}`;
}
