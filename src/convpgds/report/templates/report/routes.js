// Each view has an address such as "#theme/3". Back returns to where the reader was in the last one.

/** A view takes the subject and the options of its address. Beside it is its section of the menu. */
const VIEWS = new Map([
  ["themes", [hasThemes ? themesView : topicsView, "themes"]],
  ["theme", [themeView, "themes"]],
  ["trends", [trendsView, "trends"]],
  ["percentages", [percentagesView, "percentages"]],
  ["effects", [effectsView, "effects"]],
  ["documents", [documentsView, "documents"]],
  ["document", [documentView, "documents"]],
  ["topics", [topicsView, "topics"]],
  ["transitions", [topicsView, "topics"]],
  ["topic", [topicView, "topics"]],
  ["scores", [scoresView, "scores"]],
  ["edits", [editsView, "edits"]],
  ["search", [documentsView, "documents"]],
]);
const HOME = data.opening === null ? (hasThemes ? "themes" : "topics") : `topic/${data.opening}`;
const TITLE = document.title;
const searchBox = document.getElementById("search");
const visits = new Map(); // by history entry: what `place` said when the reader left it
let current, amending = false;

function route() {
  const [, name, subject = "", query] = /^([a-z]*)(?:[/-]([^?]*))?(?:\?(.*))?$/s.exec(location.hash.slice(1) || HOME) ?? [];
  const decoded = new URLSearchParams(`=${subject.replace(/[+&]/g, encodeURIComponent)}`).get(""); // which, unlike decodeURIComponent, never throws
  return {name, subject: decoded, options: Object.fromEntries(new URLSearchParams(query))};
}

/** How far the view is scrolled, which of its folds are open, and which link has the focus. */
const place = () => ({
  top: scrollY,
  open: [...main.querySelectorAll("details")].map(({open}) => open),
  followed: [...main.querySelectorAll("a")].indexOf(document.activeElement),
});

function render({open = []} = {}) {
  const {name, subject, options} = route(), [view, section] = VIEWS.get(name) ?? [];
  const content = view?.(subject, options) || [heading("Not in this page"), h("p", null, holdingNote(), " ", h("a", {href: `#${HOME}`}, "Go to the start"))];
  main.replaceChildren();
  fill(main, null, [content]);
  const folds = main.getElementsByTagName("details"); // it grows as they open
  open.forEach((was, n) => was && folds[n] && unfold(folds[n]));
  drawCharts();
  document.title = `${main.querySelector("h2").textContent} – ${TITLE}`;
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
  showEdits();
  if (!amending || document.activeElement !== searchBox) searchBox.value = view === documentsView ? options.q ?? "" : "";
  const sibling = main.querySelector(".siblings [aria-current]");
  sibling?.parentElement.scrollTo(0, sibling.offsetTop - sibling.parentElement.clientHeight / 2);
}

/** Shows the view again after an edit or a new choice, and leaves the reader's place alone. */
function refresh() {
  const before = place(), focused = document.activeElement.id;
  render(before);
  const same = document.getElementById(focused);
  (same && !same.disabled ? same : main.querySelector("h2")).focus({preventScroll: true});
  scrollTo(0, before.top);
}

/** Goes to `hash` as the reader types or chooses. Unless it is a `step`, Back will skip this view. */
function amend(hash, step = false) {
  const target = location.href.split("#")[0] + hash;
  if (target === location.href) return;
  amending = true;
  if (step) location.hash = hash;
  else location.replace(target);
}

function arrive(event) {
  visits.set(current, place());
  if (!history.state) history.replaceState(`${performance.timeOrigin + performance.now()}`, "");
  current = history.state;
  if (amending) {
    refresh();
    amending = false;
    return;
  }
  const visit = visits.get(current);
  render(visit);
  const hit = !visit && main.querySelector(".text mark, .text:has(.passage:not(.lit)) .lit");
  if (event) (main.querySelectorAll("a")[visit?.followed] ?? main.querySelector("h2")).focus({preventScroll: true});
  scrollTo(0, visit?.top ?? 0);
  if (hit && hit.getBoundingClientRect().top > innerHeight - 80) scrollTo(0, hit.getBoundingClientRect().top - 120);
}

let typing;
function search() {
  clearTimeout(typing);
  const {name, options} = route(), filter = VIEWS.get(name)?.[0] === documentsView ? filterIn(options) : {};
  amend(address("search", {...filter, q: searchBox.value}), name !== "search");
}
searchBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 150);
});
searchBox.addEventListener("keydown", (event) => event.key === "Enter" && search());
history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
addEventListener("storage", ({key}) => { // from another tab
  if (key !== STORE) return;
  loadEdits();
  applyEdits();
  refresh();
});
// A notebook's frame may get its first size after this has run, and that fires no `resize`.
new ResizeObserver(() => requestAnimationFrame(drawCharts)).observe(main);
arrive();
