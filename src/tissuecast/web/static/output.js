// A result, with the bar that says what state it is in.

import {goToProblem, NEEDED, showProblems} from "./form.js";
import {show} from "./plots.js";
import {ask, download, Refusal} from "./server.js";

export class Output {
  /** The last result, but only while it holds for what is typed. */
  current = null;
  onCancel = () => {};
  onChange = () => {};
  #forms;
  #request;
  #shown;

  /** `forms` are by the names under which the server is sent their values. */
  constructor(element, forms) {
    this.element = element;
    this.#forms = forms;
    this.part = name => element.querySelector(`[data-${name}]`);
    this.part("cancel").onclick = () => {
      this.#hangUp();
      this.onCancel();
      this.#say("stopped", "Stopped.");
      this.part("run").focus();
    };
    this.part("find").onclick = () => goToProblem(element.closest("[data-page]"));
    element.addEventListener("click", ({target}) => {
      if (target.dataset.download) download(this.current[target.dataset.download]);
    });
  }

  /** The inputs have changed: stop the work, and mark what is shown as out of date. */
  outdate(text) {
    this.#hangUp();
    this.current = null;
    if (this.element.dataset.shows) this.#mark("stale");
    this.#say("idle", this.element.dataset.shows ? text : "");
  }

  clear() {
    this.current = this.#shown = null;
    this.#hangUp();
    show(this.part("body"), "");
    this.#mark("");
    this.#say("idle", "");
  }

  /** The result of an action, or null if it was refused, cancelled or overtaken by an edit. */
  async run(action, values) {
    this.#hangUp();
    const {signal} = (this.#request = new AbortController());
    const byButton = document.activeElement === this.part("run");
    this.#say("working", "Starting…");
    if (byButton) this.part("cancel").focus();
    try {
      const onProgress = ({stage, done, total}) => this.#say("working", stage, done, total);
      const result = await ask(action, values, {signal, onProgress});
      this.#blame({});
      return result;
    } catch (error) {
      if (signal.aborted) return null;
      if (!(error instanceof Refusal)) throw error;
      this.#blame(error.problems);
      const problems = Object.values(error.problems);
      if (!problems.length) this.#say("failed", error.message);
      else if (problems.every(each => each === NEEDED)) this.#say("incomplete", "Complete the marked fields.");
      else this.#say("invalid", error.message);
      return null;
    }
  }

  show(result, {provisional = false} = {}) {
    if (result !== this.#shown) show(this.part("body"), result.html);
    this.#shown = result;
    this.current = provisional ? null : result;
    this.#mark(provisional ? "provisional" : "current");
    if (!provisional) this.#say("done", "");
  }

  #blame(problems) {
    for (const [name, form] of Object.entries(this.#forms)) {
      const own = Object.entries(problems).filter(([path]) => `${path}.`.startsWith(`${name}.`));
      const within = own.map(([path, text]) => [path.slice(name.length + 1), text]);
      showProblems(form, Object.fromEntries(within));
    }
  }

  #hangUp() {
    this.#request?.abort();
  }

  #mark(shows) {
    const badges = {stale: "Out of date", provisional: "Provisional", current: "Up to date"};
    this.element.dataset.shows = shows;
    this.part("badge").textContent = badges[shows] ?? "";
    this.part("body").inert = shows === "stale";
    this.onChange();
  }

  #say(state, text, done = 0, total = 0) {
    // The keyboard must not lose its place when Cancel goes.
    const loses = state !== "working" && document.activeElement === this.part("cancel");
    if (loses) this.part("status").focus();
    this.element.dataset.state = state;
    if (this.part("status").textContent !== text) this.part("status").textContent = text;
    if (total) this.part("progress").value = done / total;
    else this.part("progress").removeAttribute("value");
  }
}
