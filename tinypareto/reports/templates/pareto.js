// The Pareto plot. `x` and `y` name axes of data.axes; `bounds` holds the sliders' limits.

const several = data.runs.length > 1;
const crowded = data.runs.length > 6; // more runs than colours
const passes = (row, bounds) =>
  Object.entries(bounds).every(([axis, bound]) => (rises(axis) ? row[axis] >= bound : row[axis] <= bound));

function hoverText({ id, run, note, text, knobs }) {
  const lines = [
    `${text.validation} in validation${text.test ? `, ${text.test} in the test (${data.runs[run].precision})` : ""}`,
    `${text.ram} RAM, ${text.flash} flash`,
    `${text.macs} MACs, ${text.latency} (estimate)`,
    ...(knobs.match(/\S.{0,40}(?=\s|$)/g) ?? []),
  ];
  const title = plain(several ? `${id} of ${data.runs[run].label}` : id);
  return [`<b>${title}</b> ${note}`, ...lines.map(plain)].join("<br>");
}

function dots(rows, x, y, more) {
  return {
    x: rows.map((row) => scaled(x, row[x])),
    y: rows.map((row) => scaled(y, row[y])),
    hovertext: rows.map((row) => (row.hover ??= hoverText(row))),
    customdata: rows.map((row) => row.key),
    mode: "markers",
    hoverinfo: "text",
    ...more,
  };
}

// Thousands of trials overlap. One to a cell of a grid shows the same cloud, and keeps the plot quick.
function thinned(rows, across, up) {
  if (rows.length < 600) return rows;
  return [...new Map(rows.map((row) => [`${across.cell(row, 50)} ${up.cell(row, 30)}`, row])).values()];
}

// The models that none beats on these two axes, from left to right.
function edge(models, x, y) {
  const gain = (model) => (rises(y) ? model[y] : -model[y]);
  const kept = [];
  for (const model of [...models].sort((a, b) => a[x] - b[x] || gain(b) - gain(a))) {
    if (!kept.length || gain(model) > gain(kept.at(-1))) kept.push(model);
  }
  return kept;
}

function errorBars(models, y, tint) {
  const reach = (end) => models.map((model) => scaled(y, Math.abs(model.intervals[y][end] - model[y])));
  return isScore(y) && !crowded ? { array: reach(1), arrayminus: reach(0), color: tint, thickness: 1, width: 0 } : undefined;
}

function frontTraces(run, { x, y, bounds, shown }) {
  const models = data.models.filter((model) => model.run === run && y in model);
  const tint = runColor(run);
  const marker = (rows) => ({
    color: tint,
    opacity: 1,
    size: rows.map((model) => (shown.includes(model.key) ? 13 : 9)),
    line: { color: color("card"), width: 1 },
  });
  const points = (rows, opacity) =>
    dots(rows, x, y, { marker: marker(rows), error_y: errorBars(rows, y, `${tint}88`), opacity });
  const ring = { symbol: "circle-open", size: 20, color: color("text") };
  const named = models.filter((model) => model.note || shown.includes(model.key));
  return [
    dots(edge(models, x, y), x, y, { mode: "lines", line: { shape: "hv", color: tint, width: 1.5 }, hoverinfo: "skip" }),
    points(models.filter((model) => !passes(model, bounds)), 0.22),
    points(models.filter((model) => passes(model, bounds)), 1),
    dots(named, x, y, {
      mode: "markers+text",
      marker: { ...ring, opacity: named.map((model) => (model.note ? 1 : 0)) },
      text: named.map((model) => (crowded && !shown.includes(model.key) ? "" : model.id)),
      textposition: "top left",
      textfont: { color: color("text") },
      cliponaxis: false,
      hoverinfo: "skip",
    }),
  ];
}

function drawPareto(view) {
  const { x, y } = view;
  const plot = $("#pareto");
  const rows = [...data.models, ...data.trials, ...data.baselines].filter((row) => y in row);
  const [across, up] = [new Axis("x", x, rows), new Axis("y", y, rows)];
  const trials = data.runs.map((_, run) => {
    const own = data.trials.filter((row) => row.run === run && y in row);
    const marker = { size: 5, color: several ? runColor(run) : color("faint"), opacity: crowded ? 0.12 : 0.45 };
    return dots(thinned(own, across, up), x, y, { marker });
  });
  const fixed = data.baselines.filter((row) => y in row);
  const baselines = dots(fixed, x, y, {
    mode: crowded ? "markers" : "markers+text",
    marker: { symbol: "x", size: 9, color: fixed.map((row) => (several ? runColor(row.run) : color("text"))) },
    text: fixed.map((row) => plain(row.id)),
    textposition: "bottom left",
    textfont: { color: color("text") },
    cliponaxis: false,
  });
  return draw(plot, [...trials, ...(fixed.length ? [baselines] : []), ...data.runs.flatMap((_, run) => frontTraces(run, view))], {
    xaxis: across.style(plot.clientWidth),
    yaxis: up.style(plot.clientHeight),
    margin: { l: 48, r: 12, t: 20, b: 44 },
    shapes: [...across.rules(), ...up.rules()],
    annotations: [...across.farLimits(), ...up.farLimits()],
    hovermode: "closest",
    uirevision: `${x} ${y}`,
  });
}
