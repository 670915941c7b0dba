// The page's state, and the controls that change it.

const ROWS_AT_ONCE = 50;
const state = { bounds: {}, sort: { column: "validation", descending: rises("validation") }, length: ROWS_AT_ONCE };
const sliders = $$("#filters [type=range]").map((input) => new Slider(input));
const listed = () => ($("#with-trials").checked ? [...data.models, ...data.trials] : data.models);
const shown = () => [...new Set($$("#models select").map((select) => select.value))].filter(Boolean);
const plot = () => drawPareto({ x: $("#axis-x").value, y: $("#axis-y").value, bounds: state.bounds, shown: shown() });

// A dragged slider fires more often than the plot can be drawn.
let frame;
function plotSoon() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(plot);
}

function list(changes) {
  drawTable(listed(), Object.assign(state, changes));
  markRows(shown());
}

function filter() {
  list({ bounds: Object.fromEntries(sliders.flatMap((slider) => slider.read())), length: ROWS_AT_ONCE });
  plotSoon();
}

function resetSliders(bounds) {
  for (const slider of sliders) slider.reset(listed(), bounds[slider.axis]);
  filter();
}

function showModels() {
  for (const chart of $$("#shown .chart")) Plotly.purge(chart);
  $("#shown").replaceChildren(...shown().map((key) => $(`#model-${key}`).content.cloneNode(true)));
  for (const article of $$("#shown article")) {
    drawCurve($(".chart", article), data.models.find((model) => model.key === article.dataset.key));
  }
  markRows(shown());
  plotSoon();
}

function select(slot, key) {
  $(`#${slot}`).value = key;
  showModels();
}

async function startFront() {
  for (const slider of sliders) slider.input.oninput = filter;
  $("#axis-x").onchange = $("#axis-y").onchange = plotSoon;
  $("#with-trials").onchange = () => resetSliders(state.bounds);
  $("#clear").onclick = () => resetSliders({});
  $("#more").onclick = () => list({ length: state.length + 4 * ROWS_AT_ONCE });
  for (const heading of $$("#table [data-column]")) {
    const { column } = heading.dataset;
    heading.onclick = () => {
      list({ sort: { column, descending: state.sort.column === column ? !state.sort.descending : rises(column) } });
    };
  }
  $("#table tbody").onclick = ({ target }) => {
    const button = target.closest("button") ?? $("button", target.closest("tr") ?? target);
    if (!button) return;
    select(button.name, button.value);
    $(`#${button.name}`).focus({ preventScroll: true });
    $("#models").scrollIntoView();
  };
  resetSliders({});
  (await plot()).on("plotly_click", ({ points: [{ customdata: key }] }) => key && select("first", key));
}

document.addEventListener("click", async ({ target }) => {
  if (!target.matches(".copy")) return;
  const text = target.previousElementSibling;
  getSelection().selectAllChildren(text);
  // Where the clipboard is withheld, as on plain HTTP, the text at least stays selected.
  const copied = await navigator.clipboard?.writeText(text.textContent).then(() => true, () => false);
  target.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (target.textContent = "Copy"), 1500);
});

matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  if ($("#models")) showModels();
  if ($("#front")) plotSoon();
  drawHypervolumes();
};

if ($("#models")) {
  $("#first").onchange = $("#second").onchange = showModels;
  select("first", data.models.find((model) => model.note).key);
}
if ($("#front")) startFront();
drawHypervolumes();
