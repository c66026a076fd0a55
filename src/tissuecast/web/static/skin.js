// The skin page's results: the forecast, which follows every edit, and the plan, made on request.

import {replaceCase, startCase} from "./case.js";
import {animate, member, read, rowsOf, write} from "./form.js";
import {keep, recall} from "./memory.js";
import {Output} from "./output.js";
import {printSummaries} from "./print.js";
import {download} from "./server.js";

const PAUSE_BEFORE_PREVIEW_MS = 200;
// Stopping a forecast ends its workers, and new ones are slow to start. So it waits for more keys.
const PAUSE_BEFORE_FORECAST_MS = 500;

const byId = id => document.getElementById(id);
const form = byId("case"), wishes = byId("wishes");
const forecast = new Output(byId("forecast"), {case: form});
const plan = new Output(byId("plan"), {case: form, wishes});

/** All that a result depends on. */
const inputs = () => ({...read(form), name: "", notes: ""});

let timer, seen, last;

async function preview() {
  const result = await forecast.run("skin/preview", {case: inputs(), earlier: last?.ticket ?? ""});
  if (!result) return;
  // The case may be as it was, after an undo or with "15.0" for "15".
  if (result.unchanged) return forecast.show(last);
  forecast.show(result, {provisional: true});
  timer = setTimeout(runForecast, PAUSE_BEFORE_FORECAST_MS);
}

async function runForecast() {
  const result = await forecast.run("skin/forecast", {case: inputs()});
  if (result) forecast.show((last = result));
}

function followEdit() {
  if (seen === (seen = JSON.stringify(inputs()))) return;
  clearTimeout(timer);
  forecast.outdate("Updating…");
  plan.outdate("The case has changed since this plan was made.");
  timer = setTimeout(preview, PAUSE_BEFORE_PREVIEW_MS);
}

function startTabs() {
  const tabs = [...byId("results").querySelectorAll('[role="tab"]')];
  const select = chosen => {
    for (const tab of tabs) {
      tab.ariaSelected = tab === chosen;
      byId(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
    byId("results").scrollTop = 0;
  };
  tabs.forEach((tab, index) => {
    tab.onclick = () => select(tab);
    tab.onkeydown = ({key}) => {
      if (key !== "ArrowLeft" && key !== "ArrowRight") return;
      tabs[1 - index].focus();
      select(tabs[1 - index]);
    };
  });
  select(tabs[0]);
  byId("skip").onclick = () => tabs.find(tab => tab.ariaSelected === "true").focus();
}

/** With several expanders, the other sizes are compared with one of them. */
function listExpanders() {
  const select = member(wishes, "instead_of"), {value} = select;
  const titles = [...form.querySelectorAll("summary[data-title]")];
  select.replaceChildren(...titles.map((title, index) => new Option(title.textContent, index)));
  select.selectedIndex = titles[value] ? value : 0;
  byId("instead-of").hidden = !(titles[1] && rowsOf(member(wishes, "candidates")).length);
}

function startPlanning() {
  animate(wishes);
  [form, wishes].forEach(each => each.addEventListener("input", listExpanders));
  write(wishes, recall("wishes") ?? {});
  listExpanders();
  wishes.addEventListener("input", () => {
    keep("wishes", read(wishes));
    plan.outdate("The request has changed since this plan was made.");
  });
  plan.part("run").onclick = async () => {
    const result = await plan.run("skin/plan", {case: inputs(), wishes: read(wishes)});
    if (!result) return;
    plan.show(result);
    if (plan.element.checkVisibility()) byId("results").scrollTop = wishes.offsetHeight;
  };
  plan.element.addEventListener("click", ({target}) => {
    if (!target.matches("[data-adopt]")) return;
    const values = read(form), changes = plan.current.adopted;
    values.expanders = values.expanders.map((each, index) => ({...each, ...changes[index]}));
    replaceCase(values, "The plan's fills are now in the case.");
    plan.clear();
    byId("forecast-tab").click();
    byId("forecast-tab").focus();
  });
}

/** The printed summary, and the full reports. */
function startPapers() {
  const outputs = [forecast, plan];
  const html = () => outputs.map(({current}) => current?.summary ?? "").join("");
  printSummaries(() => ({name: member(form, "name").value, html: html()}));
  byId("print").onclick = () => print();
  for (const output of outputs) {
    output.onChange = () => (byId("print").disabled = !html());
    output.element.addEventListener("click", async ({target}) => {
      if (!target.dataset.report) return;
      const shown = output.current;
      const values = {case: read(form), wishes: read(wishes), ticket: shown.ticket};
      const report = await output.run(target.dataset.report, values);
      if (!report) return;
      download(report);
      output.show(shown);
    });
  }
}

export function startSkinPage() {
  startTabs();
  form.addEventListener("input", followEdit);
  form.addEventListener("replacing", () => {
    [seen, last] = [];
    [forecast, plan].forEach(output => output.clear());
    write(wishes);
    keep("wishes", null);
  });
  forecast.part("run").onclick = preview;
  forecast.onCancel = () => clearTimeout(timer);
  startPapers();
  startCase();
  startPlanning();
}
