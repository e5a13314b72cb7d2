// Shares as marks on the lines of their 95% intervals.

const SHAPES = ["M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0", "M-4.5-4.5h9v9h-9z", "M0-6l5.5 10h-11z", "M0-6l6 6-6 6-6-6z"];

/** `rows` are {name, href, marks}, and a mark is {share: [value, low, high], colour, tip}.
 *  `legend` names a row's marks, which then differ in shape as well as in colour. */
function intervalChart(rows, width, legend = []) {
  const line = Math.max(24, 11 * legend.length + 10), marks = rows.flatMap((row) => row.marks);
  const left = Math.min(largest(rows.map(({name}) => textWidth(name, 13))), 0.42 * width) + 14, right = width - (legend.length ? 18 : 46);
  const levels = ticks(largest(marks.map(({share: [value, , high]}) => high ?? value)), clamp((right - left) / 70, 2, 8));
  const x = (share) => left + (right - left) * share / levels.at(-1);
  const shape = (place, colour, cx, cy) => s(`path.solid.${colour}`, {d: SHAPES[place], transform: `translate(${cx} ${cy})`});

  let [keyX, keyY] = [8, 10];
  const keys = legend.map((whole, place) => {
    const name = fitted(whole, width - 30, 13), length = textWidth(name, 13) + 34;
    if (place && keyX + length > width) [keyX, keyY] = [8, keyY + 20];
    keyX += length;
    return [shape(place, `c${place}`, keyX - length, keyY), label(keyX - length + 12, keyY, name, "start", "name")];
  });
  const top = legend.length ? keyY + 16 : 2, bottom = top + line * rows.length;
  const mark = (middle) => ({share: [value, low, high], colour, tip: text}, place, all) => {
    const y = middle + 10 * (place - (all.length - 1) / 2);
    return s("g", null, tip(text), low != null && s(`line.whisker.${colour}`, {x1: x(low), x2: x(high), y1: y, y2: y}),
      shape(place, colour, x(value), y), !legend.length && label(width - 2, y, percent(value), "end", "name"));
  };
  return canvas(width, bottom + 22, keys,
    levels.map((level) => [s(level ? "line.grid" : "line.axis", {x1: x(level), x2: x(level), y1: top, y2: bottom}), label(x(level), bottom + 12, tickText(level), "middle")]),
    rows.map(({name, href, marks: its}, place) => {
      const y = top + line * (place + 0.5);
      return [legend.length > 0 && s("line.grid", {x1: 0, x2: right, y1: y - line / 2, y2: y - line / 2}),
        linked(href, label(left - 12, y, fitted(name, left - 13, 13), "end", "name")), its.map(mark(y))];
    }));
}
