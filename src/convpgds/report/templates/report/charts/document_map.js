// The documents as points, where `layout.py` put them. Themes are named from afar, and subthemes up close.

const MAP_SIDE = 2000, CLOSE = 2.2, MOST_ZOOM = 24;
const mappedDocuments = data.documents.filter(({place}) => place);
const cameras = new Map(); // by address: the centre and the zoom

/** The middle of the densest part of `points`, which may lie in several clumps. */
function heartOf(points, reach) {
  const around = (point) => points.filter(({x, y}) => Math.abs(x - point.x) + Math.abs(y - point.y) < reach);
  const [best] = ranked(points.slice(0, 25).map(around), (near) => near.length);
  return {x: sum(best.map(({x}) => x)) / best.length, y: sum(best.map(({y}) => y)) / best.length};
}

/** Close enough to show most of `points`. */
function cameraOn(points) {
  const span = (axis) => {
    const values = points.map((point) => point[axis]).sort((a, b) => a - b), stray = Math.floor(0.04 * values.length);
    return [values[stray], values.at(-1 - stray)];
  };
  const [[left, right], [top, bottom]] = [span("x"), span("y")];
  return {x: (left + right) / 2, y: (top + bottom) / 2, zoom: clamp(0.72 * MAP_SIDE / Math.max(right - left, bottom - top), 1, 8)};
}

/** The size of the drawing, and the way from the map's places to its own. */
function lens({x, y, zoom}, width) {
  const height = Math.round(clamp(width, 340, 560)), scales = [width, height].map((side) => zoom * (side - 36) / MAP_SIDE);
  return {height, scales, show: (point) => [width / 2 + scales[0] * (point.x - x), height / 2 + scales[1] * (point.y - y)]};
}

/** As many names as find room, the largest regions' first. That of a few points stands clear of them. */
function regionLabels(regions, show, width, height) {
  const taken = [], most = regions[0]?.points.length;
  return regions.map(({item, points, heart, href}) => {
    const size = Math.round(10.5 + (width < 400 ? 2 : 4) * Math.sqrt(points.length / most)), [cx, cy] = show(heart);
    const all = wrapped(item.name, 115, size), lines = all.length > 3 ? [all[0], all[1], fitted(all.slice(2).join(" "), 115, size)] : all;
    const half = largest(lines.map((line) => textWidth(line, size))) / 2 + 3, tall = size * lines.length / 2 + 1, x = clamp(cx, half, width - half);
    const isFree = (y) => y > tall && y < height - tall && taken.every((box) => Math.abs(box.x - x) > box.half + half || Math.abs(box.y - y) > box.tall + tall);
    const shifts = (points.length > 20 ? [0, 4, 8, 12, 16, 20, 24, 28] : [tall + 6, tall + 16]).flatMap((shift) => [-shift, shift]);
    const y = cx > 0 && cx < width && shifts.map((shift) => cy + shift).find(isFree);
    if (!y) return null;
    taken.push({x, y, half, tall});
    const written = (style) => lines.map((line, n) => fill(label(x, y + size * (n - (lines.length - 1) / 2), line, "middle", style), {style: `font-size: ${size}px`}, []));
    return s("a.region", {href, "aria-label": item.name}, written("halo"), written("name first"));
  });
}

/** `points` are {record, x, y, colour, theme, subtheme}; those that do not match the filter have no colour. */
function drawDocuments(points, regions, camera, width) {
  const {height, show} = lens(camera, width), size = clamp(0.46 * width * camera.zoom ** 0.7 / Math.sqrt(points.length), 3, 10);
  const dots = ([colour, own]) => s(`path.dots.${colour ?? "aside"}`, {
    "stroke-width": colour ? size : 0.7 * size,
    d: own.map(show).filter(([x, y]) => x > 0 && x < width && y > 0 && y < height).map(([x, y]) => `M${x.toFixed(1)} ${y.toFixed(1)}h.1`).join(""),
  });
  const layers = ranked(Map.groupBy(points, ({colour}) => colour), ([colour]) => !colour);
  return canvas(width, height, layers.map(dots), regionLabels(regions, show, width, height));
}

/** Lets the reader drag and zoom the map in `holder`. The wheel alone still scrolls the page. */
function steer(holder, camera, {onpoint, onclick}) {
  const view = () => lens(camera, Number(holder.dataset.width));
  const at = ({clientX, clientY}) => [clientX - holder.getBoundingClientRect().left, clientY - holder.getBoundingClientRect().top];
  const shift = (dx, dy) => {
    const {scales} = view(), edge = MAP_SIDE / 2 / camera.zoom;
    [camera.x, camera.y] = [camera.x - dx / scales[0], camera.y - dy / scales[1]].map((value) => clamp(value, edge / 2, MAP_SIDE - edge / 2));
    if (camera.zoom === 1) camera.x = camera.y = MAP_SIDE / 2;
    holder.classList.toggle("zoomed", camera.zoom > 1);
    repaint(holder);
  };
  const zoom = (factor, [dx, dy] = [0, 0]) => {
    const before = camera.zoom;
    camera.zoom = clamp(before * factor, 1, MOST_ZOOM);
    shift(dx * (1 - camera.zoom / before), dy * (1 - camera.zoom / before));
  };
  let grip, dragged;
  fill(holder, {
    onpointerdown: (event) => { [grip, dragged] = [at(event), false]; },
    onpointermove: (event) => {
      const [x, y] = at(event);
      if (!event.buttons || !grip) onpoint([x, y]);
      else if (dragged || Math.hypot(x - grip[0], y - grip[1]) >= 5) {
        holder.setPointerCapture(event.pointerId);
        shift(x - grip[0], y - grip[1]);
        [grip, dragged] = [[x, y], true];
      }
    },
    onpointerleave: () => { grip = undefined; },
    ondragstart: (event) => event.preventDefault(),
    onclick: (event) => !dragged && !event.target.closest("a") && onclick(at(event)),
    onwheel: (event) => {
      if (!event.ctrlKey && !event.metaKey) return; // a trackpad's pinch comes with ctrlKey
      event.preventDefault();
      const [x, y] = at(event);
      zoom(Math.exp(-clamp(event.deltaY, -30, 30) / 100), [x - holder.dataset.width / 2, y - view().height / 2]);
    },
  }, []);
  return {zoom, shift};
}

function documentMap(filter, matches) {
  const chosen = new Set(matches), inside = Boolean(filter.theme || filter.subtheme);
  const points = mappedDocuments.map((record) => {
    const {theme, subtheme} = mainOf(record), lit = theme && chosen.has(record);
    const colour = lit && (inside && subtheme ? subthemeColour(subtheme, theme) : colourOf(theme));
    return {record, x: record.place[0], y: record.place[1], theme, subtheme, colour: colour || undefined};
  });
  const lit = points.filter(({colour}) => colour);
  if (!cameras.has(location.hash)) cameras.set(location.hash, inside && lit.length ? cameraOn(lit) : {x: MAP_SIDE / 2, y: MAP_SIDE / 2, zoom: 1});
  const camera = cameras.get(location.hash), level = () => ((inside || camera.zoom >= CLOSE) && lit.some(({subtheme}) => subtheme) ? "subtheme" : "theme");
  const regionLink = (point, facet) => filterLink({...filter, theme: point.theme.id, subtheme: facet === "subtheme" ? point.subtheme?.id : null});
  const regionsOf = (facet, reach) => lazy(() => ranked(Map.groupBy(lit, (point) => point[facet]), ([, own]) => own.length).filter(([item]) => item)
    .map(([item, own]) => ({item, points: own, heart: heartOf(own, reach), href: regionLink(own[0], facet)})));
  const regions = {theme: regionsOf("theme", 300), subtheme: regionsOf("subtheme", 120)};

  const rows = () => [["id", "x", "y", "theme", "theme_name", "subtheme", "subtheme_name"],
    ...lit.map(({record, x, y, theme, subtheme}) => [record.id, x, y, theme.id, theme.name, subtheme?.id, subtheme?.name])];
  const note = `A point is one of the ${count(points.length, "document")} in this page that have a theme${lit.length < points.length ? ", and a grey one is not chosen" : ""}. `
    + "Near points are alike. Long distances and directions mean nothing"
    + (holdsAll ? "." : ", and the page holds more than their share of small themes.");
  const element = figure(titled("Map of the documents", filter), (width) => drawDocuments(points, regions[level()](), camera, width), rows, note);
  const holder = element.firstChild, HINT = "Click a name for its documents, or a point to read it.", preview = h("p.preview.small", {dir: "auto"}, HINT);
  holder.classList.toggle("zoomed", camera.zoom > 1);

  const nearest = ([x, y], reach) => {
    const {show} = lens(camera, Number(holder.dataset.width)), distance = (point) => Math.hypot(show(point)[0] - x, show(point)[1] - y);
    return ranked(points.filter((point) => distance(point) <= reach), (point) => -distance(point))[0];
  };
  const {zoom, shift} = steer(holder, camera, {
    onpoint: (place) => {
      const point = nearest(place, 5);
      holder.classList.toggle("pointing", Boolean(point));
      preview.replaceChildren(point ? excerpt(point.record.text, 0, 200) : HINT);
    },
    onclick: (place) => {
      const point = nearest(place, 5), region = nearest(place, 40);
      if (point) location.hash = documentAddress(point.record);
      else if (region?.theme) location.hash = regionLink(region, level());
    },
  });
  const ARROWS = {ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60]};
  const onkeydown = (event) => {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    shift(...ARROWS[event.key]);
  };
  const button = (name, sign, factor) => h("button", {type: "button", "aria-label": name, title: name, onclick: () => zoom(factor)}, sign);
  holder.after(h("div.map-tools", {onkeydown}, preview, button("Zoom in", "+", 1.6), button("Zoom out", "−", 1 / 1.6), button("Show the whole map", "⤢", 0)));
  element.classList.add("document-map");
  return element;
}
