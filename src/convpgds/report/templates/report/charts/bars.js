// Named bars, one to a line; and columns, one to a period.

/** `bars` are {name, value, text, colour, href, pale}, and `axis` says what their length is. */
function barChart(bars, width, axis) {
  const LINE = 22, most = largest(bars.map(({value}) => value)) || 1, bottom = LINE * bars.length + 4;
  const left = Math.min(largest(bars.map(({name}) => textWidth(name, 13))), 0.55 * width) + 10;
  const room = width - left - largest(bars.map(({text}) => textWidth(text))) - 8;
  return canvas(width, bottom + 18, bars.map(({name, value, text, colour, href, pale}, place) => {
    const y = LINE * (place + 0.5) + 2, length = Math.max(room * value / most, 1);
    return linked(href,
      label(left - 8, y, fitted(name, left - 9, 13), "end", "name"),
      s(`rect.solid.${colour}`, {class: pale && "pale", x: left, y: y - 6, width: length, height: 12, rx: 3}),
      label(left + length + 6, y, text),
      s("rect.probe", {y: y - LINE / 2, width, height: LINE}));
  }), s("line.axis", {x1: left, x2: left, y1: 2, y2: bottom}), label(Math.max(Math.min(left, width - textWidth(axis)), 0), bottom + 9, axis));
}

/** The names of as many bins as fit under an axis at height `y`; or of the first and the last, if `ends`. */
function binNames(bins, x, y, width, ends) {
  const names = bins.map((name) => name.replace(/^(\d{4})-\d{4}$/, "$1")), room = textWidth(names[0]) + 14, edge = room / 2 - 7, named = [];
  const at = (bin) => clamp(x(bin), edge, width - edge);
  names.forEach((_, bin) => {
    if (!bin || (ends ? bin === names.length - 1 : at(bin) - at(named.at(-1)) >= room)) named.push(bin);
  });
  return named.map((bin) => [s("line.axis", {x1: x(bin), x2: x(bin), y1: y, y2: y + 4}), label(at(bin), y + 13, names[bin], "middle")]);
}

/** Counts as columns between the heights `top` and `bottom`, with their axis at `left`. `bars` are {value, pale}. */
function countColumns(bars, x, side, {left, right, top, bottom}) {
  const most = ticks(Math.max(largest(bars.map(({value}) => value)), 2), 1).at(-1), y = (n) => bottom - (bottom - top) * n / most;
  return [
    [0, most].map((n) => [s(n ? "line.grid" : "line.axis", {x1: left, x2: right, y1: y(n), y2: y(n)}), label(left - 6, y(n), compact(n), "end")]),
    bars.map(({value, pale}, bin) => s("rect.solid.volume", {class: pale && "pale", x: x(bin) - 0.38 * side, width: 0.76 * side, y: y(value), height: bottom - y(value)})),
  ];
}

/** `bars` are as for `barChart`, in order of time. */
function columnChart(bars, width, colour, axis) {
  const box = {left: 40, right: width - 4, top: 26, bottom: 110}, side = (box.right - box.left) / bars.length, x = (bin) => box.left + side * (bin + 0.5);
  return canvas(width, 134, s(`g.${colour}`, null,
    label(0, 7, axis), countColumns(bars, x, side, box), binNames(bars.map(({name}) => name), x, box.bottom, width),
    bars.map(({name, text, href}, bin) => linked(href, tip(`${name}: ${text}`), s("rect.probe", {x: x(bin) - side / 2, y: box.top, width: side, height: box.bottom - box.top})))));
}
