// Forms for renaming, merging and hiding themes, for taking that back, and for saving the result.

function edit(change) {
  keepEdit(change);
  refresh();
}

/** Brings the menu, the tools and the list of edits up to date, and leaves the forms alone. */
function showEdits() {
  const n = countEdits(), possible = {"save-edits": n, undo: steps.past.length, redo: steps.future.length, "undo-all": n};
  document.getElementById("edit-count")?.replaceChildren(n ? ` (${n})` : "");
  document.getElementById("your-edits")?.replaceChildren(n ? editsAsYaml() : "There are none yet.");
  for (const [id, is] of Object.entries(possible)) document.getElementById(id)?.toggleAttribute("disabled", !is);
}

/** A name is kept as it is typed, so that none is lost for want of a click. Escape brings back the one before. */
function nameField({id, name}) {
  const field = h("input", {id: `name-${id}`, value: name, maxlength: 200, dir: "auto", autocomplete: "off"});
  let before = name, begun = false;
  return fill(field, {
    onfocus: () => { [before, begun] = [nameOf(id), false]; },
    oninput: () => {
      begun = keepEdit(() => rename(id, field.value), begun) || begun;
      showEdits();
    },
    onkeydown: ({key, isComposing}) => {
      if (key === "Escape" && !isComposing) edit(() => rename(id, before));
      if (key === "Enter" && !isComposing) refresh();
    },
  }, []);
}

function editForm(theme) {
  const {id} = theme, others = themes.filter((other) => other !== theme), name = nameField(theme);
  const target = h("select", {id: `target-${id}`, required: true}, h("option", {value: ""}, "Choose a theme"),
    others.map((other) => h("option", {value: other.id}, `${other.id}  ${clipped(other.name, 40)}`)));
  const button = (key, text, onclick) => h("button", {type: "button", id: `${key}-${id}`, onclick}, text);
  const splitting = (part) => button(`split-${part.id}`, ["Split off ", own(clipped(nameOf(part.id), 30))], () => edit(() => delete edits.into[part.id]));
  return h("div.form", null,
    h("div", null, h("label", {for: name.id}, "Name"), name, button("rename", "Rename", refresh)),
    !theme.hidden && others.length > 0 && h("div", null, h("label", {for: target.id}, "Merge into"), target,
      button("merge", "Merge", () => target.reportValidity() && edit(() => merge(id, Number(target.value))))),
    h("div", null,
      others.length > 0 && button("hide", theme.hidden ? "Show" : "Hide", () => edit(() => setHidden(id, !theme.hidden))),
      theme.parts.slice(1).map(splitting)));
}

/** `showEdits` turns each button on or off. */
function editTools() {
  const button = (id, text, onclick) => h("button", {type: "button", id, onclick}, text);
  const going = (from, to) => () => {
    retrace(from, to);
    refresh();
  };
  return h("div.edit-tools", null,
    fill(button("save-edits", "Save edits.yaml", () => download("edits.yaml", "application/yaml", editsAsYaml())), {class: "primary"}, []),
    button("undo", "Undo", going("past", "future")), button("redo", "Redo", going("future", "past")),
    button("undo-all", "Undo all", () => edit(() => { edits = noEdits(); })));
}

const themeEditor = (theme) => h("details.editor", null, h("summary", null, "Rename, merge or hide"), editForm(theme), editTools());

function editsView() {
  const row = (theme) => h("div", {role: "group", "aria-label": `Theme ${theme.id}`},
    linkTo(theme), " ", h("span.muted.small", {dir: "auto"}, theme.hidden ? "hidden" : otherWords(theme).slice(0, 6).join(", ")), editForm(theme));
  return hasThemes && [
    heading("Rename, merge and hide"),
    h("p", null, "Edits show at once, in this browser only. The file that you were sent stays as it is."),
    editTools(),
    h("div.overview", null,
      card("Themes", h("div.edit-list", null, allThemes.map(row))),
      h("section.card.map", null, h("h3", null, "Your edits"), h("pre", {id: "your-edits"}),
        h("p", null, "Save them, apply them to the model, and write the report again from the result:"),
        h("pre", null, "convpgds edit ckpt=CKPT edits=edits.yaml out=edited.ckpt\nconvpgds report ckpt=edited.ckpt out=edited.html"))),
  ];
}
