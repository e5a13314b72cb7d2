// The reader's names, merges and hidden themes. They stay in this browser, and are saved as YAML.

const STORE = `convpgds-${data.key}`, MOST_STEPS = 100;
const originals = byKey(data.themes, "id");
/** `into` and `hidden` are by a theme's id. A name is kept under the ids that it was given to, such as "3+7". */
const noEdits = () => ({names: {}, into: {}, hidden: {}});
let edits = noEdits(), steps = {past: [], future: []};

/** Another tab may have changed them. */
function loadEdits() {
  try {
    const {past = [], future = [], ...stored} = JSON.parse(localStorage.getItem(STORE));
    [edits, steps] = [{...noEdits(), ...stored}, {past, future}];
  } catch { /* none are stored, or this is a notebook's frame, which has no storage */ }
}

function storeEdits() {
  try {
    localStorage.setItem(STORE, JSON.stringify({...edits, ...steps}));
  } catch { /* as above */ }
  applyEdits();
}

/** Calls `change`, which alters `edits`, as a step of its own or as the `rest` of the last. Says whether it did. */
function keepEdit(change, rest = false) {
  loadEdits();
  const before = structuredClone(edits);
  change();
  const changed = JSON.stringify(edits) !== JSON.stringify(before);
  if (changed) steps = {past: rest ? steps.past : [...steps.past, before].slice(-MOST_STEPS), future: []};
  storeEdits();
  return changed;
}

/** From "past" to "future" is Undo, and the other way is Redo. */
function retrace(from, to) {
  loadEdits();
  if (!steps[from].length) return;
  steps[to].push(edits);
  edits = steps[from].pop();
  storeEdits();
}

const ownerOf = (id) => (id in edits.into ? ownerOf(edits.into[id]) : id);
/** A theme's own id, and then those of all that were merged into it. */
const partsOf = (id) => [id, ...Object.keys(edits.into).map(Number).filter((other) => edits.into[other] === id).flatMap(partsOf)];

/** The reader's name for the whole, or else for the largest part of it. Splitting gives each part its own again. */
function typedName(id) {
  const parts = partsOf(id), given = Object.entries(edits.names).map(([key, name]) => [key.split("+").map(Number), name]);
  const fitting = given.filter(([ids]) => ids.every((each) => parts.includes(each)));
  return ranked(fitting, ([ids]) => ids.length + parts.length * ids.includes(id))[0]?.[1];
}
const nameOf = (id) => typedName(id) ?? (partsOf(id).map((part) => originals.get(part)).find(({named}) => named) ?? originals.get(id)).name;

function rename(id, written) {
  const name = written.toWellFormed().replace(/[\s\p{Cc}\ufffe\uffff]+/gu, " ").trim(), key = partsOf(id).sort().join("+");
  delete edits.names[key];
  if (name && name !== nameOf(id)) edits.names[key] = name;
}

function merge(id, target) {
  if (ownerOf(id) !== ownerOf(target)) edits.into[ownerOf(id)] = ownerOf(target);
}

function setHidden(id, hidden) {
  if (hidden === originals.get(id).hidden) delete edits.hidden[id];
  else edits.hidden[id] = hidden;
}

/** The lines under each key of the file that `convpgds edit` reads. A JSON string is a YAML string too. */
function editLines() {
  const ids = [...originals.keys()].filter((id) => !(id in edits.into)).sort((a, b) => a - b);
  const marked = (hidden) => ids.filter((id) => edits.hidden[id] === hidden).map((id) => `- ${id}`);
  return Object.entries({
    names: ids.filter(typedName).map((id) => `${id}: ${JSON.stringify(typedName(id))}`),
    merge: ids.map(partsOf).filter((parts) => parts.length > 1).map((parts) => `- [${parts.join(", ")}]`),
    hide: marked(true),
    show: marked(false),
  }).filter(([, lines]) => lines.length);
}
const countEdits = () => sum(editLines().map(([, lines]) => lines.length));
const editsAsYaml = () => editLines().map(([key, lines]) => `${key}:\n${lines.map((line) => `  ${line}\n`).join("")}`).join("");

loadEdits();
