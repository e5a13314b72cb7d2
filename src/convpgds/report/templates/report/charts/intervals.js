// Values as marks on the lines of their 95% intervals.

const SHAPES = ["M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", "M-4.5-4.5h9v9h-9z", "M0-6l5.5 10h-11z", "M0-6l6 6-6 6-6-6z"];

/** Round steps through 0 that cover the `marks`, thin ones aside. */
function markLevels(marks, n) {
  const ends = (marks.some(({thin}) => !thin) ? marks.filter(({thin}) => !thin) : marks).flatMap(({share}) => share);
  const [below, above] = [largest(ends.map((end) => -end)), largest(ends)], [, step] = ticks(below + above, n);
  const first = -Math.ceil(below / step - 1e-9), last = Math.max(Math.ceil(above / step - 1e-9), first + 1);
  return Array.from({length: last - first + 1}, (_, place) => (first + place) * step || 0);
}

/** `rows` are {name, href, texts, marks}, and a mark is {share: [value, low, high], colour, tip, href, thin, hollow}.
 *  `axis` says what the values are, `titles` head the rows' `texts`, and `hollow` is what such a mark means, as a thin one is.
 *  `legend` names a row's marks, which then differ in shape as well as in colour. */
function intervalChart(rows, width, {axis, legend = [], titles = [], hollow = "Few documents", format = tickText}) {
  const line = Math.max(24, 11 * legend.length + 10), top = titles.length ? 20 : 2, bottom = top + line * rows.length;
  const sides = titles.slice(0, width < 480 ? 1 : undefined).map((title, n) => 14 + largest([title, ...rows.map(({texts}) => texts[n])].map((text) => textWidth(text))));
  const left = Math.min(largest(rows.map(({name}) => textWidth(name, 13))), 0.42 * (width - sum(sides))) + 14, right = width - sum(sides) - 14;
  const levels = markLevels(rows.flatMap(({marks}) => marks), clamp((right - left) / 70, 2, 8)), [least, most] = [levels[0], levels.at(-1)];
  const x = (value) => left + (right - left) * (clamp(value, least, most) - least) / (most - least);
  const cells = (texts, y, style) => sides.map((_, n) => label(right + 13 + sum(sides.slice(0, n + 1)), y, texts[n], "end", style));
  const shape = (place, style, cx = 0, cy = 0) => s(`path.${style}`, {d: SHAPES[place], transform: `translate(${cx} ${cy})`});

  const mark = (middle) => ({share: [value, low, high], colour, tip: text, href, thin, hollow: open = thin}, place, all) => {
    const y = middle + 10 * (place - (all.length - 1) / 2), tall = all.length > 1 ? 10 : line;
    return s(`${href ? "a" : "g"}.${colour}`, {href}, tip(text),
      low != null && s(thin ? "line.faint" : "line.whisker", {x1: x(low), x2: x(high), y1: y, y2: y}),
      value >= least && value <= most && shape(place, open ? "hollow" : "solid", x(value), y),
      (high ?? value) > most && cutMark(right, y, 90), (low ?? value) < least && cutMark(left, y, -90),
      s("rect.probe", {x: left, y: y - tall / 2, width: width - left, height: tall}));
  };
  const plot = canvas(width, bottom + 40,
    levels.map((level) => [s(level ? "line.grid" : "line.axis", {x1: x(level), x2: x(level), y1: top, y2: bottom}), label(x(level), bottom + 12, format(level), "middle")]),
    label(clamp((left + right) / 2, textWidth(axis) / 2, width), bottom + 30, fitted(axis, width), "middle"),
    cells(titles, 8),
    rows.map(({name, href, texts, marks}, place) => {
      const y = top + line * (place + 0.5);
      return [legend.length > 0 && s("line.grid", {x1: 0, x2: right, y1: y - line / 2, y2: y - line / 2}),
        linked(href, label(left - 12, y, fitted(name, left - 13, 13), "end", "name")), cells(texts, y, "id"), marks.map(mark(y))];
    }));
  const entry = (drawn, sample, meaning) => plot.querySelector(drawn) && [s("g.c7", null, sample), meaning];
  return withKey(plot, [
    ...legend.map((name, place) => [shape(place, `solid.c${place}`), name]),
    entry(".whisker, .faint", s("path.whisker", {d: "M-8 0h16"}), "95% interval"),
    entry(".hollow", shape(0, "hollow"), hollow),
    entry(".cut", cutMark(-2, 0, 90), "Goes past the axis"),
  ]);
}
