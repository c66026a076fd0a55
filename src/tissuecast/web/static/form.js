// Forms, whose fields hold the only copy of what was typed. Nothing is parsed here.
//
// data-field="x"  an input, whose text is values.x
// data-part="x"   a group of fields, values.x
// data-list="x"   rows made from its own <template>, values.x[i]
// data-add="x"    a button that adds a row to that list; data-remove removes the row round it
// data-blank="n"  on a list: how many rows it starts with
// data-fold       on <details>: it starts open only if something in it is filled in
// data-when="x a b"  shown while field x is a or b

const GROUP = "[data-row], [data-part], form";
const MEMBER = "[data-field], [data-part], [data-list]";
export const NEEDED = "Needed.";

export const groupOf = element => element.parentElement.closest(GROUP);
export const rowsOf = list => [...list.children].filter(each => each.matches("[data-row]"));

const nameOf = ({dataset}) => dataset.field ?? dataset.part ?? dataset.list;
const own = (group, selector) =>
  [...group.querySelectorAll(selector)].filter(each => groupOf(each) === group);

export const member = (group, name) => own(group, MEMBER).find(each => nameOf(each) === name);

export function read(group) {
  return Object.fromEntries(own(group, MEMBER).map(each => [nameOf(each), valueOf(each)]));
}

function valueOf(element) {
  if (element.dataset.part) return read(element);
  if (element.dataset.list) return rowsOf(element).map(read);
  return element.type === "checkbox" ? element.checked : element.value;
}

/** Fill a group. A field that `values` leaves out goes back to its default. */
export function write(group, values = {}) {
  for (const each of own(group, MEMBER)) {
    const value = values[nameOf(each)];
    if (each.dataset.part) write(each, value);
    else if (each.dataset.list) writeRows(each, value);
    else if (each.type === "checkbox") each.checked = value ?? false;
    else if (each.options) choose(each, value);
    else each.value = value ?? each.defaultValue;
  }
  showWhatApplies(group);
  for (const fold of own(group, "details[data-fold]")) {
    fold.open = [...fold.querySelectorAll("[data-field]")].some(isChanged);
  }
}

function isChanged(field) {
  if (field.options) return field.selectedIndex > 0;
  return field.type === "checkbox" ? field.checked : field.value !== field.defaultValue;
}

function writeRows(list, rows = Array(Number(list.dataset.blank ?? 0)).fill({})) {
  rowsOf(list).forEach(row => row.remove());
  rows.forEach(values => addRow(list, values));
}

export function addRow(list, values) {
  const row = list.querySelector(":scope > template").content.firstElementChild.cloneNode(true);
  row.dataset.row = "";
  list.append(row);
  write(row, values);
  return row;
}

function choose(select, value = select.options[0]?.value ?? "") {
  if (![...select.options].some(option => option.value === value)) select.add(new Option(value));
  select.value = value;
}

function showWhatApplies(group) {
  for (const each of own(group, "[data-when]")) {
    const [name, ...values] = each.dataset.when.split(" ");
    each.hidden = !values.includes(member(group, name).value);
  }
}

/** Tell the form's watchers of a change that was not typed. */
export const changed = element => element.dispatchEvent(new Event("input", {bubbles: true}));

/** Make a form's buttons work. It sends "removing" before a row goes, and "added" after one comes. */
export function animate(form) {
  form.addEventListener("submit", event => event.preventDefault());
  form.addEventListener("input", ({target}) => {
    if (target.options) showWhatApplies(groupOf(target));
  });
  form.addEventListener("click", ({target}) => {
    const button = target.closest("[data-add], [data-remove]");
    if (!button) return;
    const group = groupOf(button);
    if (button.dataset.add) {
      const row = addRow(member(group, button.dataset.add));
      row.dispatchEvent(new Event("added", {bubbles: true}));
      row.querySelector("[data-field]").focus();
    } else {
      const next = group.nextElementSibling?.querySelector("[data-remove]");
      const adder = own(groupOf(group), `[data-add="${group.parentElement.dataset.list}"]`)[0];
      group.dispatchEvent(new Event("removing", {bubbles: true}));
      group.remove();
      (next?.checkVisibility() ? next : adder).focus();
    }
    changed(form);
  });
}

let problemCount = 0;

/** Put each problem beside its field, in place of those shown before. */
export function showProblems(form, problems) {
  form.querySelectorAll(".problem").forEach(each => each.remove());
  for (const each of form.querySelectorAll("[aria-errormessage]")) {
    ["aria-invalid", "aria-errormessage", "data-needed"].forEach(name => each.removeAttribute(name));
  }
  for (const [path, text] of Object.entries(problems)) {
    const element = path.split(".").reduce(step, form);
    const message = Object.assign(document.createElement("p"), {
      className: text === NEEDED ? "problem needed" : "problem",
      id: `problem-${++problemCount}`,
      textContent: text,
    });
    element.setAttribute("aria-errormessage", message.id);
    element.setAttribute("aria-invalid", "true");
    element.toggleAttribute("data-needed", text === NEEDED);
    const holder = element.closest("label");
    if (holder) holder.after(message);
    else element.append(message);
    for (let fold = message; (fold = fold.parentElement.closest("details")); ) fold.open = true;
  }
}

/** One step along a path. Where it leads nowhere, the problem stays with the group. */
function step(element, name) {
  return (element.dataset.list ? rowsOf(element)[name] : member(element, name)) ?? element;
}

export function goToProblem(within) {
  const first = within.querySelector("[aria-invalid]");
  if (!first) return;
  const inner = first.querySelector("[data-field]");
  (inner ?? first).focus();
  // A group may be taller than the window, and its problem stands at its end.
  const message = document.getElementById(first.getAttribute("aria-errormessage"));
  (inner ? message : first).scrollIntoView({block: "center"});
}
