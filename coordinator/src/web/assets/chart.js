// Draws each [data-chart], whose data chart.rs describes, as SVG.

const AXES = { generations: "Generation", steps: "Step", seconds: "Time" };
// Each colour has a shape too, for eyes that cannot tell the colours apart.
const MARKS = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-4-4h8v8h-8z",
  "M0-5L5 4H-5z",
  "M0-5.5L5.5 0L0 5.5L-5.5 0z",
  "M0 5L5-4H-5z",
  "M-2-5h4v3h3v4h-3v3h-4v-3h-3v-4h3z",
  "M-5 0L4-5V5z",
  "M5 0L-4-5V5z",
];
const MARGIN = { top: 10, right: 12, bottom: 24 };
const MOST_IN_TIP = 8;
const MOST_LABELS = 12;
// Where a line passes an axis whose parameter is inactive, as a share of that axis.
const INACTIVE = -0.05;

// `log` stays undefined until the reader chooses, and `family` is the one picked in a legend.
const view = { axis: "generations", log: undefined, family: undefined };
const drawn = new WeakMap();

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function number(value, digits = 6) {
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) {
    return value.toExponential(digits - 1).replace(/\.?0*e\+?/, "e");
  }
  return (value + 0).toLocaleString("en", { maximumSignificantDigits: digits });
}

function brief(value) {
  const size = Math.abs(value);
  if (size < 1e4 || size >= 1e15) return number(value, 7);
  return value.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 7 });
}

// The unit in which times up to `seconds` read best.
function timeUnit(seconds) {
  return [[86400, "d"], [3600, "h"], [60, "min"]].find(([unit]) => seconds >= 3 * unit) ?? [1, "s"];
}

// Round values from `low` to `high`. Dividing first keeps the largest floats finite.
function evenTicks(low, high, count, leastStep = 0) {
  const rough = high / count - low / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(leastStep, power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10));
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: count + 2 }, (_, index) => (first + index) * step);
  return [...new Set(ticks)].filter((tick) => tick <= high);
}

function linearScale({ low, high }, count) {
  const half = high / 2 - low / 2;
  const pad = half / 12 || Math.abs(high) / 10 || 1;
  const from = Math.max(low - pad, low >= 0 ? 0 : -Number.MAX_VALUE);
  const to = Math.min(high + pad, Number.MAX_VALUE);
  return { share: (value) => (value / 2 - from / 2) / (to / 2 - from / 2), ticks: evenTicks(from, to, count) };
}

// Where there are zero or negative scores, zero lies a decade below the smallest size in the data.
function logScale(extent, count) {
  const { low, high, smallest } = extent;
  if (low === high) return linearScale(extent, count);
  const floor = low > 0 ? 0 : Math.floor(Math.log10(smallest)) - 1;
  const level = (value) => (value === 0 ? 0 : Math.sign(value) * (Math.log10(Math.abs(value)) - floor));
  const valueAt = (at) => (low > 0 ? Number(`1e${at}`) : Math.sign(at) * Number(`1e${Math.abs(at) + floor}`));
  const pad = (level(high) - level(low)) / 24 || 1;
  const [from, to] = [low === 0 ? 0 : level(low) - pad, high === 0 ? 0 : level(high) + pad];
  let ticks = evenTicks(from, to, count + 1, 1).map(valueAt);
  if (ticks.length < 3 && low > 0) {
    const decades = [0, 1, 2, 3].map((at) => valueAt(Math.floor(from) + at));
    ticks = decades.flatMap((decade) => [decade, 2 * decade, 5 * decade]);
    ticks = ticks.filter((tick) => level(tick) >= from && level(tick) <= to);
  }
  if (ticks.length < 2) ticks = evenTicks(low, high, count);
  return { share: (value) => (level(value) - from) / (to - from), ticks: ticks.filter(Number.isFinite) };
}

function extentOf(lists) {
  const extent = { low: Infinity, high: -Infinity, smallest: Infinity };
  for (const value of lists.flat()) {
    if (typeof value !== "number") continue;
    extent.low = Math.min(extent.low, value);
    extent.high = Math.max(extent.high, value);
    if (value !== 0) extent.smallest = Math.min(extent.smallest, Math.abs(value));
  }
  return extent;
}

function curvesOf(chart) {
  return chart.series.map((series) => ({
    ...series,
    ...(series.bands?.[view.axis] ?? { x: chart.x[view.axis], y: series.line }),
  }));
}

// Scores that span three decades show nothing on a linear scale.
const spansDecades = ({ low, high, smallest }) => low >= 0 && high > 1000 * smallest;
const wantsLog = (chart) => chart.scalable && spansDecades(extentOf(curvesOf(chart).map((curve) => curve.y)));

// The scale of a cloud's axis, on a side that has room for about `count` ticks.
function scaleOf(axis, count) {
  const { options } = axis;
  if (options.length > 0) {
    const ticks = [...options.keys()].filter((at) => at % Math.ceil(options.length / MOST_LABELS) === 0);
    return { share: (value) => (value + 0.5) / options.length, ticks, label: (at) => options[at] };
  }
  if (axis.counts) {
    const ticks = evenTicks(0, Math.max(axis.high, 1), count, 1);
    return { share: (value) => (value + 0.5) / (axis.high + 1), ticks, label: brief };
  }
  const { share, ticks } = ((axis.log ?? spansDecades(axis)) ? logScale : linearScale)(axis, count);
  return { share: (value) => Math.min(1, Math.max(0, share(value))), ticks, label: brief };
}

// The box of a plot, with room on the left for the labels of the vertical scale.
function frameOf(plot, scale, across) {
  const { width, height } = plot.getBoundingClientRect();
  const left = 12 + 6.5 * Math.max(3, ...scale.ticks.map((tick) => brief(tick).length));
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (value) => left + (right - left) * across(value);
  return { left, right, bottom, x, y: (value) => bottom - (bottom - MARGIN.top) * scale.share(value) };
}

// The unbroken stretches of a curve, each as its indices.
function stretches(values) {
  const found = [];
  values.forEach((value, index) => {
    if (value === null) return;
    if (index === 0 || values[index - 1] === null) found.push([]);
    found.at(-1).push(index);
  });
  return found;
}

const mark = (color, x, y) =>
  svg("path", { class: `mark c${color}`, d: MARKS[color], transform: `translate(${x} ${y})` });

function drawCurve(curve, frame, markShare) {
  const point = (values) => (index) => `${frame.x(curve.x[index]).toFixed(1)} ${frame.y(values[index]).toFixed(1)}`;
  const isDimmed = frame.picked !== undefined && frame.picked !== curve.family;
  const group = svg("g", { class: `series c${curve.color}${isDimmed ? " dimmed" : ""}` });
  const parts = stretches(curve.y);
  if (curve.low) {
    const outline = (part) => [...part.map(point(curve.low)), ...part.map(point(curve.high)).reverse()];
    group.append(svg("path", { class: "band", d: parts.map((part) => `M${outline(part).join("L")}z`).join("") }));
  }
  const d = parts.map((part) => `M${part.map(point(curve.y)).join("L")}h0`).join("");
  group.append(svg("path", { class: "curve", d }));
  if (markShare !== undefined && parts.length > 0) {
    const known = parts.flat();
    const index = known.find((at) => curve.x[at] >= markShare * curve.x[known.at(-1)]);
    group.append(mark(curve.color, frame.x(curve.x[index]), frame.y(curve.y[index])));
  }
  return group;
}

function drawAxes(frame, xTicks, xLabel, yTicks) {
  const { left, right, bottom } = frame;
  const across = xTicks.map((tick) => {
    const x = frame.x(tick);
    const anchor = x > right - 20 ? "end" : "middle";
    return svg("text", { x, y: bottom + 17, "text-anchor": anchor }, xLabel(tick));
  });
  const up = yTicks.flatMap((tick) => [
    svg("line", { class: "grid", x1: left, x2: right, y1: frame.y(tick), y2: frame.y(tick) }),
    svg("text", { x: left - 7, y: frame.y(tick) + 4, "text-anchor": "end" }, brief(tick)),
  ]);
  return [svg("line", { class: "grid", x1: left, x2: right, y1: bottom, y2: bottom }), ...across, ...up];
}

// Names that would overlap go side by side.
function drawReferences(references, frame) {
  let [rowY, x] = [-Infinity, 0];
  return references
    .toSorted((a, b) => b[1] - a[1])
    .flatMap(([name, value]) => {
      const [y, text] = [frame.y(value), `${name} ${number(value, 4)}`];
      const width = 6.5 * text.length + 12;
      if (y - rowY > 13) [rowY, x] = [y, frame.left + 6];
      else if (x + width > frame.right) [rowY, x] = [rowY + 14, frame.left + 6];
      const tag = svg("text", { class: "tag", x, y: rowY - 4 }, text);
      x += width;
      return [svg("line", { class: "reference", x1: frame.left, x2: frame.right, y1: y, y2: y }), tag];
    });
}

function drawLegend(curves) {
  const families = new Map(curves.map((curve) => [curve.family, curve.color]));
  const entries = [...families].map(([family, color]) => {
    const attributes = { type: "button", "data-family": family, "aria-pressed": view.family === family };
    return html("button", attributes, svg("svg", { "aria-hidden": true }, mark(color, 8, 8)), family);
  });
  return html("div", { class: "legend" }, ...entries);
}

// Shows the values under the pointer. Of many curves it names the nearest.
function inspect(figure) {
  const { frame, curves, plot, pointer } = drawn.get(figure);
  figure.querySelectorAll(".cursor, .tip").forEach((element) => element.remove());
  if (!pointer || !frame) return;
  const nearest = (curve) => {
    const gap = (index) => Math.abs(frame.x(curve.x[index]) - pointer.x);
    const index = curve.x.reduce((best, _, at) => (gap(at) < gap(best) ? at : best), 0);
    return { curve, at: curve.x[index], value: curve.y[index], gap: gap(index) };
  };
  const distance = ({ value }) => Math.abs(frame.y(value) - pointer.y);
  const found = curves.map(nearest).filter(({ value }) => typeof value === "number");
  const shown = found.sort((a, b) => distance(a) - distance(b)).slice(0, MOST_IN_TIP);
  if (shown.length === 0) return;
  const { at } = shown.reduce((best, one) => (one.gap < best.gap ? one : best));
  const [unit, unitName] = timeUnit(at);
  const moment = view.axis === "seconds" ? `${number(at / unit, 3)} ${unitName}` : number(at, 15);
  const rows = shown.sort((a, b) => b.value - a.value).map(({ curve, value }) => {
    const name = html("span", { class: "name" }, curve.name);
    return html("div", {}, html("span", { class: `dot c${curve.color}` }), name, html("b", {}, number(value)));
  });
  const tip = html("div", { class: "tip" }, html("b", {}, `${AXES[view.axis]} ${moment}`), ...rows);
  const x = frame.x(at);
  plot.append(svg("line", { class: "cursor", x1: x, x2: x, y1: MARGIN.top, y2: frame.bottom }));
  figure.append(tip);
  tip.style.left = `${Math.max(0, x > figure.clientWidth / 2 ? x - tip.offsetWidth - 12 : x + 12)}px`;
}

// The best so far as a staircase, and a cross above the plot for each trial without a score.
function drawOrder(best, crosses, frame) {
  const steps = best.map(([x, y], at) => `${at ? "H" : "M"}${frame.x(x).toFixed(1)}${at ? "V" : " "}${frame.y(y).toFixed(1)}`);
  return [
    svg("path", { class: "line best", d: steps.length > 0 ? `${steps.join("")}H${frame.right}` : "" }),
    svg("path", { class: "crosses", d: crosses.map((x) => `M${(frame.x(x) - 3).toFixed(1)} 0l6 6m0-6l-6 6`).join("") }),
  ];
}

function drawScatter(figure, { axes, rest, best, members, baselines }, [i, j], crosses) {
  const plot = svg("svg", { class: "plot" });
  figure.replaceChildren(html("span", { class: "up" }, axes[j].name), plot, html("span", { class: "across" }, axes[i].name));
  const [across, up] = [scaleOf(axes[i], 4), scaleOf(axes[j], 5)];
  const frame = frameOf(plot, up, across.share);
  const at = (x, y) => `${frame.x(x).toFixed(1)} ${frame.y(y).toFixed(1)}`;
  // A choice's points are fanned out, or they would hide each other.
  const fan = (index) => (axes[i].options.length > 0 ? 0.5 * (((0.618 * index) % 1) - 0.5) : 0);
  const dots = (rows) => rows.filter((row) => row[i] !== null).map((row, index) => `M${at(row[i] + fan(index), row[j])}h0`);
  const bars = ([x, wide], [y, tall]) => `M${at(x - wide, y)}L${at(x + wide, y)}M${at(x, y - tall)}L${at(x, y + tall)}`;
  const circle = (x, y, attributes) => svg("circle", { cx: frame.x(x), cy: frame.y(y), r: 4, ...attributes });
  plot.append(
    ...drawAxes(frame, across.ticks, across.label, up.ticks),
    ...(crosses ? drawOrder(best, crosses, frame) : []),
    svg("path", { class: "dots", d: dots(rest).join("") }),
    svg("path", { class: "dots best", d: dots(best).join("") }),
    svg("path", { class: "bars", d: members.map((member) => bars(member[i], member[j])).join("") }),
    ...baselines.flatMap(([name, row]) => [
      circle(row[i], row[j], { class: "baseline" }),
      svg("text", { class: "tag", x: frame.x(row[i]), y: frame.y(row[j]) - 8, "text-anchor": "middle" }, name),
    ]),
    ...members.map((member, at) => circle(member[i][0], member[j][0], { class: "member", "data-member": at })),
  );
}

function drawParallel(figure, { axes, rest, best, members }) {
  const plot = svg("svg", { class: "plot" });
  figure.replaceChildren(plot);
  const [{ width, height }, scales] = [plot.getBoundingClientRect(), axes.map((axis) => scaleOf(axis, 5))];
  const x = (at) => (width * at) / (axes.length - 1);
  const y = (at, value) => height * (1 - (value === null ? INACTIVE : scales[at].share(value)));
  const line = (row, attributes) =>
    svg("path", { d: `M${row.map((value, at) => `${x(at)} ${y(at, value)}`).join("L")}`, ...attributes });
  const drawAxis = ({ name }, at) => [
    svg("line", { class: "axis", x1: x(at), x2: x(at), y1: 0, y2: height }),
    svg("text", { class: "tag name", x: x(at), y: -12, "text-anchor": "middle" }, svg("title", {}, name), name.replace(/^(.{13}).{2,}/u, "$1…")),
    ...scales[at].ticks.map((tick) =>
      svg("text", { class: "tag", x: x(at) - 4, y: y(at, tick) + 4, "text-anchor": "end" }, scales[at].label(tick)),
    ),
  ];
  plot.append(
    ...rest.map((row) => line(row, { class: "line" })),
    ...best.map((row) => line(row, { class: "line best" })),
    ...members.map((member, at) => line(member.map(([score]) => score), { class: "member", "data-member": at })),
    ...axes.flatMap(drawAxis),
  );
}

function drawLearning(figure, { axis, curves }) {
  const plot = svg("svg", { class: "plot" });
  figure.replaceChildren(html("span", { class: "up" }, axis.name), plot, html("span", { class: "across" }, "Step"));
  const end = Math.max(2, ...curves.flatMap(({ points }) => points.map(([step]) => step)));
  const up = scaleOf(axis, 6);
  const frame = frameOf(plot, up, (step) => step / end);
  const line = ({ name, kind, points }) => {
    const at = (index) => `${frame.x(points[index][0]).toFixed(1)} ${frame.y(points[index][1]).toFixed(1)}`;
    const d = stretches(points.map(([, score]) => score)).map((part) => `M${part.map(at).join("L")}h0`);
    return svg("path", { class: `line ${kind}`, d: d.join("") }, svg("title", {}, name));
  };
  plot.append(...drawAxes(frame, evenTicks(0, end, 5, 1), brief, up.ticks), ...curves.map(line));
}

function draw(figure, isLog) {
  const state = drawn.get(figure);
  const { chart } = state;
  state.frame = undefined;
  if (chart.learning) return drawLearning(figure, chart.learning);
  if (chart.cloud) return (chart.pair ? drawScatter : drawParallel)(figure, chart.cloud, chart.pair, chart.crosses);
  const curves = curvesOf(chart);
  const plot = svg("svg", { class: "plot", role: "img", "aria-label": figure.ariaLabel });
  const focused = figure.contains(document.activeElement) && document.activeElement.dataset.family;
  figure.replaceChildren(plot, drawLegend(curves));
  [...figure.querySelectorAll("button")].find((entry) => entry.dataset.family === focused)?.focus({ preventScroll: true });
  Object.assign(state, { curves, plot });
  if (!curves.some((curve) => curve.y.some((value) => value !== null))) {
    return plot.append(svg("text", { x: "50%", y: "50%", "text-anchor": "middle" }, chart.empty));
  }
  const values = curves.flatMap((curve) => [curve.y, curve.low ?? [], curve.high ?? []]);
  const extent = extentOf([...values, chart.references.map(([, value]) => value)]);
  const scale = (isLog && chart.scalable ? logScale : linearScale)(extent, Math.round(plot.getBoundingClientRect().height / 42));
  const end = extentOf(curves.map((curve) => curve.x)).high || 1;
  const frame = (state.frame = frameOf(plot, scale, (value) => value / end));
  frame.picked = curves.find((curve) => curve.family === view.family)?.family;
  const [unit, unitName] = view.axis === "seconds" ? timeUnit(end) : [1, ""];
  const xTicks = evenTicks(0, end / unit, Math.max(3, Math.round((frame.right - frame.left) / 100)), unitName ? 0 : 1);
  const isCrowded = curves.length > MARKS.length;
  // Marks are staggered, since islands often end on the same score.
  const markShare = (index) => (isCrowded ? undefined : 1 - (0.3 * index) / curves.length);
  plot.classList.toggle("crowded", isCrowded);
  plot.append(
    ...drawAxes(frame, xTicks.map((tick) => tick * unit), (tick) => `${brief(tick / unit)} ${unitName}`, scale.ticks),
    ...curves.map((curve, index) => drawCurve(curve, frame, markShare(index))),
    ...drawReferences(chart.references, frame),
  );
  inspect(figure);
}

function adopt(figure) {
  const follow = (pointer) => {
    drawn.get(figure).pointer = pointer;
    inspect(figure);
  };
  const locate = ({ clientX, clientY }) => {
    const box = figure.querySelector(".plot").getBoundingClientRect();
    follow(clientY < box.bottom ? { x: clientX - box.left, y: clientY - box.top } : undefined);
  };
  figure.addEventListener("pointermove", locate);
  figure.addEventListener("pointerdown", locate);
  figure.addEventListener("pointerleave", () => follow(undefined));
  drawn.set(figure, {});
}

// Draws whatever has changed: the data, the reader's choices or the width.
function update() {
  const figures = [...document.querySelectorAll("[data-chart]")].filter((figure) => !figure.closest("details:not([open])"));
  for (const figure of figures) {
    if (!drawn.has(figure)) adopt(figure);
    const [state, text] = [drawn.get(figure), figure.dataset.chart];
    if (state.text !== text) Object.assign(state, { text, chart: JSON.parse(text), look: undefined });
  }
  const lead = figures.map((figure) => drawn.get(figure).chart).find((chart) => chart.series);
  const isLog = view.log ?? (lead !== undefined && wantsLog(lead));
  for (const figure of figures) {
    const look = JSON.stringify([view.axis, view.family, isLog, figure.clientWidth]);
    if (drawn.get(figure).look !== look) draw(figure, isLog);
    drawn.get(figure).look = look;
  }
  for (const button of document.querySelectorAll("[data-axis]")) button.ariaPressed = button.dataset.axis === view.axis;
  for (const button of document.querySelectorAll("[data-log]")) button.ariaPressed = isLog;
  document.dispatchEvent(new Event("drawn"));
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-axis], [data-log], [data-family]");
  if (!button) return;
  const { axis, family } = button.dataset;
  if (axis) view.axis = axis;
  else if (family === undefined) view.log = button.ariaPressed !== "true";
  else view.family = view.family === family ? undefined : family;
  update();
});
document.addEventListener("refreshed", update);
document.addEventListener("toggle", update, true);
addEventListener("resize", update);
update();
