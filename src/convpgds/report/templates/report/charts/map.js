// Themes or topics as circles. Area is share, and those with words in common lie together.

const MOST_MAPPED = 48, LEAST_RADIUS = 24;

const isList = ({name}) => name.includes(", ");

/** At most three lines, broken after commas where there are any. */
function nameLines(name, width, size) {
  const lines = [];
  for (const word of name.split(" ")) {
    const last = lines.at(-1), fits = last && !last.endsWith(",") && textWidth(`${last} ${word}`, size) <= width;
    if (fits || lines.length === 3) lines.push(`${lines.pop()} ${word}`);
    else lines.push(word);
  }
  return lines.map((line) => fitted(line.replace(/,$/, ""), 1.25 * width, size));
}

/** Pushes circles apart until none overlap, while each is drawn less and less to its own place. */
function separate(nodes, width, height) {
  const ROUNDS = 240;
  for (let round = 0; round < ROUNDS; round++) {
    const pull = 0.08 * Math.max(1 - 1.5 * round / ROUNDS, 0);
    nodes.forEach((node, place) => {
      node.x += pull * (node.home[0] - node.x);
      node.y += pull * (node.home[1] - node.y);
      for (const other of nodes.slice(0, place)) {
        const dx = node.x - other.x || 0.1, dy = node.y - other.y || 0.1, distance = Math.hypot(dx, dy);
        const push = Math.max(node.reach + other.reach + 5 - distance, 0) / distance / 2;
        [node.x, node.y, other.x, other.y] = [node.x + push * dx, node.y + push * dy, other.x - push * dx, other.y - push * dy];
      }
    });
    for (const node of nodes) {
      node.x = clamp(node.x, node.reach + 3, width - node.reach - 3);
      node.y = clamp(node.y, node.reach + 3, height - node.reach - 3);
    }
  }
}

function drawMap(items, links, width) {
  const shareOf = (item) => item.share ?? item.weight, total = sum(items.map(shareOf)) || 1;
  const area = Math.min(0.38 * width * Math.max(width, 600), 14_000 * items.length);
  const nodes = items.map((item) => {
    const radius = Math.max(Math.sqrt(area * shareOf(item) / total / Math.PI), LEAST_RADIUS), size = Math.round(clamp(radius / 3.7, 11, 16));
    const lines = nameLines(item.name, Math.max(1.6 * radius, 64), size);
    const corner = () => largest(lines.map((line, place) => Math.hypot(0.46 * textWidth(line, size), 1.15 * size * (place + 1.3 - lines.length / 2))));
    while (isList(item) && lines.length > 1 && corner() > radius) lines.pop();
    return {item, radius, size, lines, reach: Math.max(radius, corner())};
  });
  const covered = sum(nodes.map(({reach}) => Math.PI * (reach + 3) ** 2));
  const height = Math.round(Math.max(covered / 0.47 / width, 0.6 * width, 2 * largest(nodes.map(({reach}) => reach)) + 8));
  for (const node of nodes) {
    node.home = [width, height].map((side, axis) => node.reach + (side - 2 * node.reach) * node.item.place[axis]);
    [node.x, node.y] = node.home;
  }
  separate(nodes, width, height);

  const nodeOf = byKey(nodes, "item"), closest = largest(links.map(([, , overlap]) => overlap)) || 1;
  const line = ([a, b, overlap]) => s("line.link", {
    x1: nodeOf.get(a).x, y1: nodeOf.get(a).y, x2: nodeOf.get(b).x, y2: nodeOf.get(b).y, "stroke-width": 1 + 4 * (overlap / closest) ** 2,
  });
  const bubble = ({item, x, y, radius, size, lines}) => {
    const at = (place) => y + 1.15 * size * (place - lines.length / 2);
    return s(`a.bubble.${colourOf(item)}`, {href: addressOf(item)},
      tip(`${item.name}: ${percent(shareOf(item))}`),
      s("circle.backing", {cx: x, cy: y, r: radius}),
      s("circle.wash", {cx: x, cy: y, r: radius}),
      label(x, at(0), `${item.id}`, "middle", "id"),
      lines.map((text, place) => fill(label(x, at(place + 1), text, "middle", place && isList(item) ? "name" : "name first"), {style: `font-size: ${size}px`}, [])));
  };
  return canvas(width, height, links.map(line), nodes.map(bubble));
}

/** `find` gives the item of an id. Each is joined to the two that it is most like. */
function likenessMap(all, noun, find) {
  const items = all.filter((item) => item.place).slice(0, MOST_MAPPED), links = new Map();
  for (const item of items) {
    for (const [id, overlap] of item.alike.slice(0, 2)) {
      const other = find(id);
      if (other !== item && items.includes(other)) links.set(`${[item.id, other.id].sort()}`, [item, other, overlap]);
    }
  }
  const rows = () => [[noun, `${noun}_name`, "other", "other_name", "overlap"], ...[...links.values()].map(([a, b, overlap]) => [a.id, a.name, b.id, b.name, overlap])];
  const title = items.length < all.length ? `Which of the ${items.length} largest ${noun}s are alike` : `Which ${noun}s are alike`;
  return items.length > 1 && figure(title, (width) => drawMap(items, [...links.values()], width), rows,
    sentences("Area shows the share.", links.size > 0 && `Lines join ${noun}s that use the same words.`));
}
