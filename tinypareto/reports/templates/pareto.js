// The Pareto plot. `x` and `y` name axes of data.axes; `bounds` holds the sliders' limits.

const several = data.runs.length > 1;
const scaled = (axis, value) => value / data.axes[axis].unit;
const isScore = (axis) => !data.axes[axis].log;
const passes = (row, bounds) =>
  Object.entries(bounds).every(([axis, bound]) => (isScore(axis) ? row[axis] >= bound : row[axis] <= bound));

function hoverText({ id, run, note, text, knobs, key }) {
  const lines = [
    `${text.validation} in validation${key ? `, ${text.test} in the test (int8)` : ""}`,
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

// Thousands of trials overlap. One to a cell of a fine grid looks the same, and keeps the plot quick.
function thinned(rows, x, y) {
  const cell = (axis, row) => Math.round(isScore(axis) ? row[axis] * 100 : Math.log(row[axis]) * 8);
  return rows.length < 600 ? rows : [...new Map(rows.map((row) => [`${cell(x, row)} ${cell(y, row)}`, row])).values()];
}

// The models that none beats on these two axes, from left to right.
function edge(models, x, y) {
  const gain = (model) => (isScore(y) ? model[y] : -model[y]);
  const kept = [];
  for (const model of [...models].sort((a, b) => a[x] - b[x] || gain(b) - gain(a))) {
    if (!kept.length || gain(model) > gain(kept.at(-1))) kept.push(model);
  }
  return kept;
}

function errorBars(models, y, tint) {
  const reach = (end) => models.map((model) => scaled(y, Math.abs(model.intervals[y][end] - model[y])));
  return isScore(y) ? { array: reach(1), arrayminus: reach(0), color: tint, thickness: 1, width: 0 } : undefined;
}

function frontTraces(run, { x, y, bounds, shown }) {
  const models = data.models.filter((model) => model.run === run);
  const tint = runColor(run);
  const marker = (rows) => ({
    color: tint,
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
      text: named.map((model) => model.id),
      textposition: "top left",
      textfont: { color: color("text") },
      cliponaxis: false,
      hoverinfo: "skip",
    }),
  ];
}

function rule(side, axis, value, text, tint) {
  const other = side === "x" ? "y" : "x";
  const at = scaled(axis, value);
  return {
    type: "line",
    [`${side}0`]: at, [`${side}1`]: at,
    [`${other}ref`]: "paper", [`${other}0`]: 0, [`${other}1`]: 1,
    line: { color: tint, width: 1, dash: "4px,4px" },
    label: { text, font: { color: tint, size: 11 }, textposition: "start", yanchor: "bottom" },
  };
}

// The device's limits, and the majority score where it is near enough not to squash the plot.
function rules(x, y) {
  const lowest = [...data.models, ...data.trials].reduce((least, row) => Math.min(least, row[y] ?? 1), 1);
  const found = data.runs.flatMap(({ limits, majority }) => [
    limits[x] && rule("x", x, limits[x][0], `limit ${limits[x][1]}`, color("limit")),
    limits[y] && rule("y", y, limits[y][0], `limit ${limits[y][1]}`, color("limit")),
    majority[y] > lowest - 0.1 && rule("y", y, majority[y], "majority class", color("soft")),
  ]);
  return [...new Map(found.filter(Boolean).map((shape) => [JSON.stringify(shape), shape])).values()];
}

function drawPareto(view) {
  const { x, y } = view;
  const trials = data.runs.map((_, run) => {
    const rows = data.trials.filter((trial) => trial.run === run && y in trial);
    const marker = { size: 5, color: several ? runColor(run) : color("faint"), opacity: 0.45 };
    return dots(thinned(rows, x, y), x, y, { marker });
  });
  const scale = (axis) =>
    axisStyle(data.axes[axis].title, isScore(axis) ? {} : { type: "log", minorloglabels: "complete", tickangle: 0 });
  return draw($("#pareto"), [...trials, ...data.runs.flatMap((_, run) => frontTraces(run, view))], {
    xaxis: scale(x),
    yaxis: scale(y),
    shapes: rules(x, y),
    hovermode: "closest",
    uirevision: `${x} ${y}`,
  });
}
