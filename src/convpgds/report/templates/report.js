const search = document.getElementById("search");
const panel = (row) => document.getElementById(row.hash.slice(1));
const folded = (text) => text.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").trim();
const rows = [...document.querySelectorAll(".row")];
const wordsOf = new Map(rows.map((row) => {
  const parts = [...panel(row).querySelectorAll(".phrases .chip, .columns li, .leaning")];
  return [row, parts.map((part) => folded(part.firstChild.textContent)).join("\n")];
}));

function select(chosen) {
  for (const row of rows) {
    row.classList.toggle("chosen", row === chosen);
    panel(row).hidden = row !== chosen;
  }
  const list = chosen.parentElement, top = chosen.offsetTop - list.scrollTop;
  if (top < 0 || top + chosen.offsetHeight > list.clientHeight) list.scrollTop += top - 100;
}

function filter() {
  const query = folded(search.value);
  for (const row of rows) row.hidden = row.hash !== `#topic-${query}` && !wordsOf.get(row).includes(query);
  const found = rows.filter((row) => !row.hidden);
  document.getElementById("found").textContent = `${found.length} of ${rows.length}`;
  const first = found.find((row) => row.hash === `#topic-${query}`) || found[0];
  if (query && first) select(first);
}

function open(hash) {
  const row = rows.find((each) => each.hash === hash);
  if (row?.hidden) {
    search.value = "";
    filter();
  }
  if (row) select(row);
  return row;
}

search.addEventListener("input", filter);
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#topic-']");
  if (!link) return;
  event.preventDefault();
  if (open(link.hash) && !link.closest(".explorer")) document.getElementById("topics").scrollIntoView();
});
filter();
open(location.hash) || select(document.querySelector(".row.chosen"));
