// A grid of numbers, each on a shade of its size.

/** `rows` are {name, href}, `titles` name the columns, and `cell(i, j)` is {level, text, tip, href}.
 *  `axes` say what the rows and the columns are. */
function heatMap(rows, titles, cell, width, axes) {
  const left = Math.min(largest(rows.map(({name}) => textWidth(name, 13)).concat(textWidth(axes[0]))), clamp(0.4 * width, 110, 240)) + 10;
  const longest = Math.min(largest(titles.map((title) => textWidth(title))), 150), LINE = 26;
  const level = longest + 8 <= clamp((width - left) / titles.length, 30, 110);
  const overhang = level ? 0 : 0.6 * longest, side = Math.floor(clamp((width - left - overhang - 1) / titles.length, 30, 110));
  const top = level ? 42 : 0.8 * longest + 38;
  const title = (text, j) => {
    const x = left + side * (j + 0.5);
    return level ? label(x, top - 12, text, "middle", "name") : fill(label(0, 0, fitted(text, longest + 1), "start"), {transform: `translate(${x} ${top - 8}) rotate(-50)`}, []);
  };
  const square = (i, j) => {
    const {level: shade, text, tip: words, href} = cell(i, j), x = left + side * j, y = top + LINE * i;
    return s(href ? "a" : "g", {href}, tip(words),
      s("rect.heat", {x: x + 1, y: y + 1, width: side - 2, height: LINE - 2, rx: 3, "fill-opacity": (0.04 + 0.56 * clamp(shade, 0, 1)).toFixed(2)}),
      label(x + side / 2, y + LINE / 2, text, "middle", "id"));
  };
  return canvas(Math.ceil(left + side * titles.length + overhang), top + LINE * rows.length,
    label(left - 8, top - 12, fitted(axes[0], left - 9), "end"), label(left, 8, axes[1]), titles.map(title), rows.map(({name, href}, i) => [
      linked(href, label(left - 8, top + LINE * (i + 0.5), fitted(name, left - 9, 13), "end", "name")), titles.map((_, j) => square(i, j))]));
}
