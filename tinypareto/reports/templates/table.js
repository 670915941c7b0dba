// The sliders, and the table that they filter.

const COLUMNS = ["validation", "test", ...Object.keys(data.others), "ram", "flash", "macs", "latency"];

// Each notch of a slider is a value that some row has, so every move changes the table.
class Slider {
  constructor(input) {
    this.input = input;
    this.axis = input.name;
    this.output = $("output", input.parentElement);
  }

  reset(rows, bound) {
    const { axis, input } = this;
    const known = rows.filter((row) => axis in row);
    this.stops = [...new Map(known.map((row) => [row[axis], row.text[axis]]))].sort(([a], [b]) => a - b);
    const last = Math.max(this.stops.length - 1, 0);
    this.open = rises(axis) ? 0 : last;
    const kept = rises(axis)
      ? this.stops.findIndex(([value]) => value >= bound)
      : this.stops.findLastIndex(([value]) => value <= bound);
    Object.assign(input, { min: 0, max: last, disabled: !last });
    input.value = bound === undefined ? this.open : kept < 0 ? last - this.open : kept;
  }

  // Shows the limit, and returns it as entries of `bounds`.
  read() {
    const any = this.input.valueAsNumber === this.open;
    const [value, text] = this.stops[this.input.valueAsNumber] ?? [];
    this.output.value = this.input.ariaValueText = any ? "any" : `${rises(this.axis) ? "≥" : "≤"} ${text}`;
    this.output.classList.toggle("any", any);
    return any ? [] : [[this.axis, value]];
  }
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Rows that lack the column go last, either way round.
function sorted(rows, { column, descending }) {
  const compare = column === "id" ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
  const order = (a, b) => (descending ? -1 : 1) * compare(a[column], b[column]);
  return [...rows.filter((row) => column in row).sort(order), ...rows.filter((row) => !(column in row))];
}

function tableRow(row) {
  const button = (slot, text, ariaLabel) => element("button", { name: slot, value: row.key, ariaLabel }, text);
  const name = element("td", {}, row.key ? button("first", row.id, `Show ${row.id}`) : row.id);
  if (several) name.append(element("span", { className: `badge keyed run-${row.run % 6}` }, data.runs[row.run].label));
  if (row.note) name.append(element("span", { className: `badge ${row.key ? "good" : ""}` }, row.note));
  return element(
    "tr",
    {},
    name,
    ...COLUMNS.map((column) =>
      element("td", { className: column in data.others ? "number pair" : "number" }, row.text[column] ?? ""),
    ),
    element("td", { className: "hint" }, row.knobs),
    element("td", {}, row.key ? button("second", "Compare", `Compare with ${row.id}`) : ""),
  );
}

function drawTable(rows, { bounds, sort, length }) {
  const matching = rows.filter((row) => passes(row, bounds));
  const none = element("tr", {}, element("td", { colSpan: COLUMNS.length + 3 }, "Nothing is within these limits."));
  $("#table tbody").replaceChildren(...(matching.length ? sorted(matching, sort).slice(0, length).map(tableRow) : [none]));
  $("#more").hidden = matching.length <= length;
  $("#matches").textContent = `${matching.length} of ${rows.length} within limits`;
  for (const heading of $$("#table [data-column]")) {
    heading.ariaSort = heading.dataset.column !== sort.column ? null : sort.descending ? "descending" : "ascending";
  }
}

function markRows(shown) {
  for (const button of $$('#table [name="first"]')) {
    button.closest("tr").classList.toggle("selected", shown.includes(button.value));
  }
}
