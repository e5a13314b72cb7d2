// Each view has an address such as "#theme/3". Back returns to where the reader was in the last one.

/** A view takes the number and the options of its address. Beside it is its section of the menu. */
const VIEWS = new Map([
  ["themes", [hasThemes ? themesView : topicsView, "themes"]],
  ["theme", [themeView, "themes"]],
  ["trends", [trendsView, "trends"]],
  ["documents", [documentsView, "documents"]],
  ["document", [documentView, "documents"]],
  ["topics", [topicsView, "topics"]],
  ["transitions", [topicsView, "topics"]],
  ["topic", [topicView, "topics"]],
  ["scores", [scoresView, "scores"]],
  ["edits", [editsView, "edits"]],
  ["search", [searchView]],
]);
const HOME = data.opening === null ? (hasThemes ? "themes" : "topics") : `topic/${data.opening}`;
const TITLE = document.title;
const searchBox = document.getElementById("search");
const visits = new Map(); // by history entry: how far it was scrolled, and which link was followed
let current, amending = false;

function render() {
  const [, name, number, query] = /^([a-z]*)(?:[/-](\d+))?(?:\?(.*))?$/s.exec(location.hash.slice(1) || HOME) ?? [];
  const options = Object.fromEntries(new URLSearchParams(query)), [view, section] = VIEWS.get(name) ?? [];
  const content = view?.(Number(number), options) || [heading("Not in this page"), h("p", null, holdingNote(), " ", h("a", {href: `#${HOME}`}, "Go to the start"))];
  main.replaceChildren();
  fill(main, null, [content]);
  drawCharts();
  document.title = `${main.querySelector("h2").textContent} – ${TITLE}`;
  for (const link of document.querySelectorAll("header nav a")) link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
  showEdits();
  if (!amending) searchBox.value = name === "search" ? options.q ?? "" : "";
  const sibling = main.querySelector(".siblings [aria-current]");
  sibling?.parentElement.scrollTo(0, sibling.offsetTop - sibling.parentElement.clientHeight / 2);
}

/** Shows the view again after an edit or a new choice, and leaves the reader's place alone. */
function refresh() {
  const {scrollY} = window, focused = document.activeElement.id, editing = document.getElementById("editor")?.open;
  render();
  if (editing) document.getElementById("editor")?.toggleAttribute("open", true);
  (document.getElementById(focused) ?? main.querySelector("h2")).focus({preventScroll: true});
  scrollTo(0, scrollY);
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
  const followed = [...main.querySelectorAll("a")].indexOf(document.activeElement);
  visits.set(current, {top: scrollY, followed});
  if (!history.state) history.replaceState(`${performance.timeOrigin + performance.now()}`, "");
  current = history.state;
  if (amending) {
    refresh();
    amending = false;
    return;
  }
  render();
  const visit = visits.get(current), hit = !visit && main.querySelector(".text mark, .text:has(.passage:not(.lit)) .lit");
  if (event) (main.querySelectorAll("a")[visit?.followed] ?? main.querySelector("h2")).focus({preventScroll: true});
  scrollTo(0, visit?.top ?? 0);
  if (hit && hit.getBoundingClientRect().top > innerHeight - 80) scrollTo(0, hit.getBoundingClientRect().top - 120);
}

let typing;
function search() {
  clearTimeout(typing);
  amend(address("search", {q: searchBox.value}), !location.hash.startsWith("#search"));
}
searchBox.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(search, 150);
});
searchBox.addEventListener("keydown", (event) => event.key === "Enter" && search());
history.scrollRestoration = "manual";
addEventListener("hashchange", arrive);
// A notebook's frame may get its first size after this has run, and that fires no `resize`.
new ResizeObserver(() => requestAnimationFrame(drawCharts)).observe(main);
arrive();
