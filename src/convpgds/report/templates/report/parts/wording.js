// Numbers and users' text, as they stand in a sentence.

const whole = (number) => Math.round(number).toLocaleString("en");
const count = (number, noun, plural = `${noun}s`) => `${whole(number)} ${number === 1 ? noun : plural}`;
const percent = (share, digits = share > 0 && share < 0.0995 ? 1 : 0) => `${(100 * share).toFixed(digits)}%`;
const signed = (number) => `${number < 0 ? "−" : "+"}${Math.abs(number).toFixed(2)}`;
const points = (share) => (100 * share).toFixed(1).replace("-0.0", "0.0").replace("-", "−");
const compact = (number) => number.toLocaleString("en", {notation: number < 10_000 ? "standard" : "compact"});
const roughly = (number) => Number(Math.round(number).toPrecision(2));
/** Such as "12% (10% to 15%)", or in `brief` "12% (10–15)". The bounds have the digits of the value. */
function withInterval([share, low, high], brief = false) {
  const digits = share < 0.0995 || high - low < 0.03 ? 1 : 0, [value, least, most] = [share, low, high].map((each) => percent(each, digits));
  return low == null ? value : `${value} (${brief ? `${least}–${most}`.replaceAll("%", "") : `${least} to ${most}`})`;
}
const sentences = (...texts) => texts.filter(Boolean).join(" ");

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
