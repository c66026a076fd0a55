// The server's figures. Each is drawn when it comes into view, so that typing never waits for it.

const CONFIG = {displayModeBar: false, showSendToCloud: false, scrollZoom: false, showTips: false};

const loaded = new Promise(resolve => {
  document.head.append(Object.assign(document.createElement("script"), {src: "plotly.js", onload: resolve}));
});

const arrivals = new IntersectionObserver(async entries => {
  await loaded;
  for (const {target, isIntersecting} of entries) {
    if (isIntersecting && target.isConnected) draw(target);
  }
});

const resizes = new ResizeObserver(entries => {
  for (const {target, contentRect: {width}} of entries) {
    if (width && Math.abs(width - target.layout.width) > 1) Plotly.relayout(target, {width});
  }
});

function draw(plot) {
  const source = plot.querySelector("script");
  if (!source) return;
  const {data, layout} = JSON.parse(source.textContent);
  arrivals.unobserve(plot);
  source.remove();
  // Dragging a flat figure would zoom it, and on a tablet would stop the page from scrolling.
  const fixed = {width: plot.clientWidth, dragmode: layout.scene ? "turntable" : false};
  Plotly.newPlot(plot, data, {...layout, ...fixed}, CONFIG);
  resizes.observe(plot);
}

export const drawAll = holder => holder.querySelectorAll(".plot").forEach(draw);

/** Replace what `holder` shows with HTML from the server, which has escaped all that was typed. */
export function show(holder, html) {
  for (const plot of holder.querySelectorAll(".plot")) {
    arrivals.unobserve(plot);
    resizes.unobserve(plot);
    if (plot.layout) Plotly.purge(plot);
  }
  holder.innerHTML = html;
  holder.querySelectorAll(".plot").forEach(plot => arrivals.observe(plot));
}
