// Printing: a summary on one sheet in place of the skin page, and the other pages as they stand.

import {drawAll, show} from "./plots.js";

// What fits within the margins of both A4 and US Letter.
const WIDTH_PX = 670, MOST_HEIGHT_PX = 920;
const SMALLEST_ZOOM = 0.6;
const NOTHING = "<p>There is no up-to-date forecast to print. Wait for the forecast to finish.</p>";

function scale(element, width) {
  element.style.setProperty("--width", `${width}px`);
  element.style.setProperty("--zoom", Math.min(1, WIDTH_PX / width));
}

/** Figures cannot be redrawn while a page prints, so `results` keep their width and are scaled. */
export function printScaled(page, results) {
  addEventListener("beforeprint", () => {
    if (page.hidden) return;
    drawAll(results);
    scale(page.parentElement, results.querySelector(".output").offsetWidth);
  });
}

/** `summary()` gives the patient's `name`, and the `html` of those results that are up to date. */
export function printSummaries(summary) {
  const sheet = document.getElementById("sheet"), body = sheet.querySelector("[data-body]");
  addEventListener("beforeprint", () => {
    const {name, html} = summary();
    sheet.querySelector("h1").textContent = name;
    sheet.querySelector("time").textContent = new Date().toLocaleDateString("en-GB", {dateStyle: "long"});
    show(body, html || NOTHING);
    // Smaller text wraps at other places, so the height is measured again.
    for (let zoom = 1; zoom > SMALLEST_ZOOM; zoom *= 0.97) {
      scale(sheet, WIDTH_PX / zoom);
      if (sheet.getBoundingClientRect().height <= MOST_HEIGHT_PX) break;
    }
    drawAll(body);
  });
  addEventListener("afterprint", () => show(body, ""));
}
