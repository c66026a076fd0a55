// An expander's fills and measurements: moving about the fills, pasting them, and importing a file.

import {addRow, changed, groupOf, member, read, rowsOf, write} from "./form.js";
import {ask, Refusal, uploads} from "./server.js";

const fillOf = element => element.closest('[data-list="fills"] > [data-row]');

/** `offerUndo(text)` is called just before anything is replaced. */
export function animateTables(form, offerUndo) {
  /** Replace an expander's "fills" or "visits", from a row on, with those that the server reads. */
  async function replace(expander, name, from, source) {
    try {
      const {fields, text, follows} = await ask(`skin/${name}`, await source);
      const old = read(expander), kept = old[name].slice(0, follows ? from : 0);
      offerUndo(text);
      write(expander, {...old, ...fields, [name]: [...kept, ...fields[name]]});
      expander.querySelector(`[data-add="${name}"]`).focus();
      changed(form);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const note = expander.querySelector(`[data-refusal="${name}"]`);
      note.textContent = `${error.message} Nothing was changed.`;
      note.scrollIntoView({block: "nearest"});
    }
  }

  form.addEventListener("paste", event => {
    const row = fillOf(event.target), text = event.clipboardData.getData("text/plain");
    if (!row || !/[\t\n\r]/.test(text.trim())) return;
    event.preventDefault();
    const list = row.parentElement, from = rowsOf(list).indexOf(row);
    // Among the days, a comma is likelier to part two columns than to be a decimal mark.
    const numbers = event.target.dataset.field === "day" ? /^[\d.\r\n]+$/ : /^[\d.,\r\n]+$/;
    if (text.length > 5000 || !numbers.test(text)) {
      const above = from ? read(row.previousElementSibling) : {};
      return replace(groupOf(list), "fills", from, {text, above});
    }
    // One column of plain numbers runs down from the cell, as in a spreadsheet.
    offerUndo("Pasted one column.");
    text.trimEnd().split(/\r\n?|\n/).forEach((cell, index) => {
      member(rowsOf(list)[from + index] ?? addRow(list), event.target.dataset.field).value = cell;
    });
    changed(form);
  });

  form.addEventListener("click", ({target}) => {
    if (target.dataset.import) target.nextElementSibling.click();
  });
  form.addEventListener("change", ({target}) => {
    if (!target.files?.length) return;
    const group = groupOf(target), expander = {...read(group), visits: []};
    const source = uploads(target).then(files => ({files, expander}));
    replace(group, target.previousElementSibling.dataset.import, 0, source);
    target.value = "";
  });
  form.addEventListener("input", () => {
    form.querySelectorAll("[data-refusal]").forEach(note => note.replaceChildren());
  });

  form.addEventListener("keydown", event => {
    const {field} = event.target.dataset, row = field && fillOf(event.target);
    const step = {Enter: 1, ArrowDown: 1, ArrowUp: -1}[event.key];
    if (!row || !step) return;
    event.preventDefault();
    const rows = rowsOf(row.parentElement), next = rows[rows.indexOf(row) + step];
    if (next) {
      member(next, field).focus();
      member(next, field).select();
    } else if (event.key === "Enter") groupOf(row).querySelector('[data-add="fills"]').click();
  });
}
