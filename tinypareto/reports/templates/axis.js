// One axis of the Pareto plot: its scale, and the limits and the baseline that are drawn across it.

const scaled = (name, value) => value / data.axes[name].unit;
const isScore = (name) => !data.axes[name].cost;
const rises = (name) => Boolean(data.axes[name]?.rising); // whether more is better

class Axis {
  // `side` is "x" or "y", `name` is a key of data.axes, and `rows` are the plotted models and trials.
  constructor(side, name, rows) {
    const values = rows.map((row) => row[name]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    // A limit that would squash the trials into half of the plot gets a note in place of a line.
    const reach = high * Math.max(3, high / low);
    const limits = [...new Map(data.runs.map((run) => run.limits[name]).filter(Boolean))];
    this.near = limits.filter(([value]) => value < reach);
    this.far = limits.filter(([value]) => value >= reach);
    Object.assign(this, { side, name, low, high });
  }

  // Which of `cells` equal stretches holds the row.
  cell(row, cells) {
    const at = isScore(this.name) ? Number : Math.log;
    return Math.round((cells * (at(row[this.name]) - at(this.low))) / (at(this.high) - at(this.low)));
  }

  // Costs that span enough get a log scale, with as many round ticks to a decade as there is room for.
  style(pixels) {
    const { title } = data.axes[this.name];
    const decades = Math.log10(Math.max(this.high, ...this.near.map(([value]) => value)) / this.low);
    if (isScore(this.name) || !(decades > 1)) return axisStyle(title, { type: "linear" });
    const digits = pixels / decades > 170 ? [1, 2, 5] : pixels / decades > 110 ? [1, 3] : [1];
    const tickvals = Array.from({ length: 16 }, (_, power) => digits.map((digit) => digit * 10 ** (power - 3))).flat();
    const { format } = new Intl.NumberFormat("en", { notation: this.name === "macs" ? "compact" : "standard" });
    return axisStyle(title, { type: "log", tickvals, ticktext: tickvals.map(format), tickangle: 0 });
  }

  rules() {
    const [majority, ...others] = new Set(data.runs.map((run) => run.majority[this.name]));
    const inSight = rises(this.name) ? majority > this.low - 0.1 : majority < 1.25 * this.high;
    const floors = !others.length && inSight ? [majority] : [];
    return [
      ...this.near.map(([value, text]) => this.rule(value, `limit ${text}`, color("limit"))),
      ...floors.map((score) => this.rule(score, data.runs[0].guess, color("soft"))),
    ];
  }

  rule(value, text, tint) {
    const { side } = this;
    const other = side === "x" ? "y" : "x";
    const at = scaled(this.name, value);
    const place = { textangle: 0, textposition: "end", xanchor: "right", yanchor: "bottom" };
    return {
      type: "line",
      [`${side}0`]: at, [`${side}1`]: at,
      [`${other}ref`]: "paper", [`${other}0`]: 0, [`${other}1`]: 1,
      line: { color: tint, width: 1, dash: "4px,4px" },
      label: { text, font: { color: tint, size: 11 }, ...place },
    };
  }

  farLimits() {
    if (this.near.length || !this.far.length) return [];
    const [arrow, x] = this.side === "x" ? ["→", 1] : ["↑", 0];
    const text = `limit ${this.far.map(([, shown]) => shown).join(", ")} ${arrow}`;
    const place = { x, xref: "paper", y: 1, yref: "paper", yanchor: "bottom", showarrow: false };
    return [{ text, font: { color: color("limit"), size: 11 }, ...place }];
  }
}
