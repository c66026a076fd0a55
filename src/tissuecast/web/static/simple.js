// A page of one form and one result, made on request: the stent's and the laser's.

import {animate, read, write} from "./form.js";
import {keep, recall} from "./memory.js";
import {Output} from "./output.js";
import {uploads} from "./server.js";

export function startSimplePage(page) {
  const name = page.dataset.page, form = page.querySelector("form");
  const output = new Output(page.querySelector(".output"), {form});
  animate(form);
  write(form, recall(name) ?? {});
  form.addEventListener("input", () => {
    keep(name, read(form));
    output.outdate("Something has changed since this result was made.");
  });

  async function values() {
    const chooser = form.querySelector('[type="file"]');
    return {form: read(form), files: chooser ? await uploads(chooser) : []};
  }
  output.part("run").onclick = async () => {
    const result = await output.run(`${name}/run`, values());
    if (result) output.show(result);
  };
}
