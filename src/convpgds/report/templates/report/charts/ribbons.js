// What comes before a theme or a topic, and what after it.

/** `before` and `after` are {item, value, text}. On a narrow screen one stands above the other. */
function ribbonChart(centre, before, after, width) {
  const LINE = 30, most = largest([...before, ...after].map(({value}) => value)), stacked = width < 600;
  const heightOf = (links) => LINE * Math.max(links.length, 1), tallest = Math.max(heightOf(before), heightOf(after));
  const hub = (x, y) => s(`g.${colourOf(centre)}`, null,
    s("circle.backing", {cx: x, cy: y, r: 19}), s("circle.wash", {cx: x, cy: y, r: 19}), label(x, y, `${centre.id}`, "middle", "name first"));

  const side = (title, links, sign, x, top, height) => {
    const middle = top + 24 + height / 2, end = x + sign * (stacked ? 62 : 110), anchor = sign > 0 ? "start" : "end";
    const room = (sign > 0 ? width - end : end) - 58;
    const ribbon = ({item, value, text}, place) => {
      const y = middle + LINE * (place - (links.length - 1) / 2), bend = (x + end) / 2;
      return s(`a.${colourOf(item)}`, {href: addressOf(item)}, tip(item.name),
        s("path.ribbon", {d: `M${x} ${middle}C${bend} ${middle} ${bend} ${y} ${end} ${y}`, "stroke-width": 2 + 14 * value / most}),
        label(end + sign * 8, y, text, anchor), label(end + sign * 54, y, fitted(item.name, room, 13), anchor, "name"));
    };
    return [label(end + sign * 8, top + 10, title, anchor, "name first"),
      links.length ? links.map(ribbon) : label(end + sign * 8, middle, "Nothing stands out", anchor), hub(x, middle)];
  };
  if (!stacked) return canvas(width, tallest + 30, side("Before", before, -1, width / 2, 0, tallest), side("After", after, 1, width / 2, 0, tallest));
  const split = heightOf(before) + 36;
  return canvas(width, split + heightOf(after) + 30, side("Before", before, -1, width - 21, 0, heightOf(before)), side("After", after, 1, 21, split, heightOf(after)));
}
