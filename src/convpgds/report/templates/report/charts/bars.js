// Named bars, one to a line.

/** `bars` are {name, value, text, colour, href}. */
function barChart(bars, width) {
  const LINE = 22, most = largest(bars.map(({value}) => value)) || 1;
  const left = Math.min(largest(bars.map(({name}) => textWidth(name, 13))), 0.55 * width) + 10;
  const room = width - left - largest(bars.map(({text}) => textWidth(text))) - 8;
  return canvas(width, LINE * bars.length + 4, bars.map(({name, value, text, colour, href}, place) => {
    const y = LINE * (place + 0.5) + 2, length = Math.max(room * value / most, 1);
    return linked(href,
      label(left - 8, y, fitted(name, left - 9, 13), "end", "name"),
      s(`rect.solid.${colour}`, {x: left, y: y - 6, width: length, height: 12, rx: 3}),
      label(left + length + 6, y, text));
  }));
}
