// What all of the page's charts share.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];
const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const runColor = (run) => color(`run-${run % 6}`);

// Plotly reads its labels as HTML.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function axisStyle(title, more) {
  return {
    title: { text: title, standoff: 8 },
    gridcolor: color("inset"),
    linecolor: color("line"),
    zeroline: false,
    automargin: true,
    // On a touch screen, a drag must scroll the page.
    fixedrange: matchMedia("(pointer: coarse)").matches,
    ...more,
  };
}

function draw(element, traces, layout) {
  const style = {
    paper_bgcolor: color("card"),
    plot_bgcolor: color("card"),
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: color("soft") },
    hoverlabel: { bgcolor: color("card"), bordercolor: color("faint"), font: { color: color("text") }, align: "left" },
    margin: { l: 48, r: 12, t: 8, b: 44 },
    showlegend: false,
  };
  return Plotly.react(element, traces, { ...style, ...layout }, { displayModeBar: false, responsive: true });
}

function drawLine(element, points, run, xTitle, yTitle, shape) {
  const trace = {
    x: points.map(([x]) => x),
    y: points.map(([, y]) => y),
    mode: "lines",
    line: { color: runColor(run), shape },
    hovertemplate: "%{y:.3g} at %{x:.0f}<extra></extra>",
  };
  draw(element, [trace], { xaxis: axisStyle(xTitle, { rangemode: "tozero" }), yaxis: axisStyle(yTitle) });
}

function drawCurve(element, { curve, steps, run }) {
  const points = curve.map((loss, index) => [((index + 1) * steps) / curve.length, loss]);
  drawLine(element, points, run, "Step", "Training loss", "linear");
}

function drawHypervolumes() {
  for (const element of $$("[data-hypervolume]")) {
    const run = Number(element.dataset.hypervolume);
    const points = data.runs[run].hypervolume.map(([seconds, volume]) => [seconds, 100 * volume]);
    drawLine(element, points, run, "Seconds", "Hypervolume (%)", "hv");
  }
}
