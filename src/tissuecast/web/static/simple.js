// A page of one form and one result, made on request: the stent's and the laser's.

import {animate, read, write} from "./form.js";
import {keep, recall} from "./memory.js";
import {Output} from "./output.js";
import {printScaled} from "./print.js";

export function startSimplePage(page) {
  const name = page.dataset.page, form = page.querySelector("form");
  const results = page.querySelector(".results");
  const output = new Output(page.querySelector(".output"), {form});
  animate(form);
  write(form, recall(name) ?? {});
  form.addEventListener("input", () => {
    keep(name, read(form));
    output.outdate("Something has changed since this result was made.");
  });
  output.part("run").onclick = async () => {
    const result = await output.run(`${name}/run`, {form: read(form)});
    if (!result) return;
    output.show(result);
    results.scrollTop = 0;
  };
  form.addEventListener("keydown", ({key, target}) => {
    if (key === "Enter" && target.matches("input") && !output.current) output.part("run").click();
  });
  printScaled(page, results);
}
