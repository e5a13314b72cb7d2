// The reader's names, merges and hidden themes. They stay in this browser, and are saved as YAML.

const STORE = `convpgds-${data.key}`;
const originals = byKey(data.themes, "id");
const noEdits = () => ({names: {}, into: {}, hidden: {}}); // each by a theme's id
let edits = noEdits();
try {
  edits = {...edits, ...JSON.parse(localStorage.getItem(STORE))};
} catch { /* a notebook's frame has no storage */ }

/** Calls `change`, which alters `edits`, and keeps the result. */
function keepEdit(change) {
  change();
  try {
    localStorage.setItem(STORE, JSON.stringify(edits));
  } catch { /* as above */ }
  applyEdits();
}

const countEdits = () => sum(Object.values(edits).map((part) => Object.keys(part).length));
const ownerOf = (id) => edits.into[id] ?? id;
const mergedInto = (id) => Object.keys(edits.into).map(Number).filter((other) => edits.into[other] === id);

function rename(id, written) {
  const name = written.toWellFormed().replace(/[\s\p{Cc}\ufffe\uffff]+/gu, " ").trim();
  if (name && name !== originals.get(id).name) edits.names[id] = name;
  else delete edits.names[id];
}

function merge(id, target) {
  for (const each of [id, ...mergedInto(id)]) edits.into[each] = target;
  if (id in edits.names) edits.names[target] ??= edits.names[id];
  delete edits.names[id];
  delete edits.hidden[id];
}

function setHidden(id, hidden) {
  if (hidden === originals.get(id).hidden) delete edits.hidden[id];
  else edits.hidden[id] = hidden;
}

/** As `convpgds edit` reads it. A JSON string is a YAML string too. */
function editsAsYaml() {
  const marked = (hidden) => Object.keys(edits.hidden).filter((id) => edits.hidden[id] === hidden);
  const targets = [...new Set(Object.values(edits.into))];
  const sections = {
    names: Object.entries(edits.names).map(([id, name]) => `${id}: ${JSON.stringify(name)}`),
    merge: targets.map((id) => `- [${[id, ...mergedInto(id)].join(", ")}]`),
    hide: marked(true).map((id) => `- ${id}`),
    show: marked(false).map((id) => `- ${id}`),
  };
  const given = Object.entries(sections).filter(([, lines]) => lines.length);
  return given.map(([key, lines]) => `${key}:\n${lines.map((line) => `  ${line}\n`).join("")}`).join("");
}
