// The patient's case: its form, undoing what replaced part of it, and opening and saving it.

import {animate, changed, goToProblem, member, read, rowsOf, showProblems, write} from "./form.js";
import {keep, recall} from "./memory.js";
import {ask, download, Refusal, uploads} from "./server.js";
import {animateTables} from "./tables.js";

const byId = id => document.getElementById(id);
const form = byId("case"), undo = byId("undo");
const rows = name => rowsOf(member(form, name));
const text = () => JSON.stringify(read(form));

/** The headings, and the choice of defects, follow what is typed. */
function label() {
  const defects = rows("defects");
  defects.forEach((row, index) => {
    row.querySelector("[data-title]").textContent = defects[1] ? `Defect ${index + 1}` : "";
  });
  rows("expanders").forEach((row, index) => {
    const name = member(row, "name").value.trim(), select = member(row, "defect"), {value} = select;
    row.querySelector("[data-title]").textContent = name || `Expander ${index + 1}`;
    select.length = 2;
    defects.forEach((_, at) => select.add(new Option(`Defect ${at + 1}`, at + 1)));
    select.value = value;
    if (!select.value) select.value = "none";
    const plain = !defects[1] && value === "usual" && document.activeElement !== select;
    row.querySelector("[data-goes-to]").hidden = plain;
  });
}

/** The expanders of a removed defect go to none, and the later defects move up. */
function forgetDefect(number) {
  for (const select of rows("expanders").map(row => member(row, "defect"))) {
    const at = select.value === "usual" ? 1 : Number(select.value);
    if (rows("defects").length === 1) select.value = "usual";
    else if (at >= number) select.value = at > number ? at - 1 : "none";
  }
}

function fill(values) {
  write(form, values);
  changed(form);
}

let undoing = null;

/** Call this just before a change that one click makes. The offer stands until the next edit. */
export function offerUndo(what) {
  undoing = {before: read(form), after: null};
  undo.hidden = false;
  undo.firstElementChild.textContent = what;
}

export function replaceCase(values, what) {
  offerUndo(what);
  fill(values);
}

const isUnsaved = () => text() !== recall("saved");

function mayDiscard() {
  if (!isUnsaved()) return true;
  const dialog = byId("unsaved");
  dialog.returnValue = "";
  dialog.onclick = ({target}) => target.matches("button") && dialog.close(target.value);
  dialog.showModal();
  return new Promise(resolve => (dialog.onclose = () => resolve(dialog.returnValue === "discard")));
}

function begin(values) {
  form.dispatchEvent(new Event("replacing"));
  fill(values);
  rows("expanders").slice(1).forEach(row => (row.open = false));
  keep("saved", text());
}

/** A button's work, with any refusal shown above the case. */
const reporting = (work, outcome) => async () => {
  byId("message").textContent = "";
  try {
    await work();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    byId("message").textContent = `${outcome} ${error.message}`;
    if (!Object.keys(error.problems).length) return;
    showProblems(form, error.problems);
    goToProblem(form);
  }
};

const showExample = reporting(async () => {
  const {fields} = await ask("skin/example", {});
  if (!recall("case") || (await mayDiscard())) begin(fields);
}, "The example was not opened.");

export function startCase() {
  animate(form);
  animateTables(form, offerUndo);
  form.addEventListener("input", () => {
    label();
    keep("case", read(form));
    byId("message").textContent = "";
    if (undoing && (undoing.after ??= text()) !== text()) undoing = null;
    undo.hidden = !undoing;
  });
  form.addEventListener("removing", ({target}) => {
    const {list} = target.parentElement.dataset;
    offerUndo(`Removed the ${list.slice(0, -1)}.`);
    if (list === "defects") forgetDefect(rows(list).indexOf(target) + 1);
  });
  undo.lastElementChild.onclick = () => {
    fill(undoing.before);
    member(form, "name").focus({preventScroll: true});
  };

  byId("example").onclick = showExample;
  byId("new").onclick = async () => {
    if (!(await mayDiscard())) return;
    begin({});
    member(form, "name").focus();
  };
  byId("open").onclick = () => byId("case-files").click();
  byId("case-files").onchange = reporting(async () => {
    const files = uploads(byId("case-files"));
    byId("case-files").value = "";
    const {fields} = await ask("skin/open", {files: await files});
    if (await mayDiscard()) begin(fields);
  }, "The case was not opened.");
  byId("save").onclick = reporting(async () => {
    const saving = text();
    download(await ask("skin/save", read(form)));
    keep("saved", saving);
  }, "The case was not saved.");
  addEventListener("beforeunload", event => recall("case") && isUnsaved() && event.preventDefault());

  if (recall("case")) fill(recall("case"));
  else showExample();
}
