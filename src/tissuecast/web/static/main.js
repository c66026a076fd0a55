// Shows the page that the address names. The others keep their state, and their work goes on.

import {startSimplePage} from "./simple.js";
import {startSkinPage} from "./skin.js";

const starts = {skin: startSkinPage, stent: startSimplePage, laser: startSimplePage};
const started = new Set();

function showPage() {
  const name = Object.keys(starts).find(each => location.hash === `#${each}`) ?? "skin";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  for (const page of document.querySelectorAll("[data-page]")) {
    page.hidden = page.dataset.page !== name;
    if (!page.hidden && !started.has(name)) starts[name](page);
  }
  started.add(name);
  document.body.dataset.showing = name;
}

addEventListener("hashchange", showPage);
showPage();
