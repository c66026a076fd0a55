// The summary that is printed in place of the skin page. It is made to fit one sheet.

import {drawAll, show} from "./plots.js";

// What fits within the margins of both A4 and US Letter.
const MOST_HEIGHT_PX = 930;
const NOTHING = "<p>There is no up-to-date forecast to print. Wait for the forecast to finish.</p>";

/** `parts()` gives the HTML of the summary, or null while the forecast is not up to date. */
export function printSummaries(parts) {
  const sheet = document.getElementById("sheet");
  addEventListener("beforeprint", () => {
    sheet.style.zoom = 1;
    show(sheet, parts() ?? NOTHING);
    sheet.querySelector("time")?.append(new Date().toLocaleDateString("en-GB", {dateStyle: "long"}));
    drawAll(sheet);
    // Smaller text wraps at other places, so the height is measured again.
    for (let zoom = 1; zoom > 0.2 && sheet.getBoundingClientRect().height > MOST_HEIGHT_PX; ) {
      sheet.style.zoom = zoom *= 0.97;
    }
  });
  addEventListener("afterprint", () => show(sheet, ""));
}
