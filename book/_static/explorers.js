// Draws the explorers. Every number comes from book/_ext/explorers.py, inline in the page.
(() => {
  "use strict";

  const INK = "#222832";
  const RIGHT_MARGIN = 10;
  // Heights in pixels. A chart shrinks from the first towards the second to share the screen with
  // its controls, below which its labels would collide.
  const CURVES = [280, 150];
  const WEIGHT_ROW = [44, 26];
  // The page's own header, and the chart's axis and margins.
  const RESERVED = 160;

  function build(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.append(...children);
    return node;
  }
  const html = (tag, attributes = {}, ...children) =>
    build(document.createElement(tag), attributes, children);
  const svg = (tag, attributes = {}, ...children) =>
    build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
  const text = (x, y, words, anchor, more = {}) =>
    svg("text", { x, y, fill: INK, "font-size": 12, "text-anchor": anchor, ...more }, words);
  const rect = (x, y, width, height, fill) => svg("rect", { x, y, width, height, fill });
  const pen = (series) => ({
    fill: "none",
    stroke: series.colour,
    "stroke-width": series.width,
    "stroke-dasharray": series.dashes,
  });

  // One row of bars a learner, so that no two are told apart by colour alone.
  function weightRows(explorer, state, frame) {
    const row = frame.fitted(WEIGHT_ROW);
    const bar = row - 15;
    const marks = state.weights.flatMap((weights, i) => {
      const floor = (i + 1) * row;
      const series = explorer.series[i];
      return [
        text(frame.left, floor - bar - 3, series.title, "start"),
        text(frame.left - 6, floor - bar + 3, "1", "end", { "font-size": 10 }),
        text(frame.left - 6, floor + 3, "0", "end", { "font-size": 10 }),
        rect(frame.left, floor - bar, frame.width, bar, "#EDF0F3"),
        ...frame.bars(weights, floor, bar, series.colour),
      ];
    });
    const height = state.weights.length * row;
    return { marks: [...marks, frame.title(height / 2, "Weight")], height: height + 8 };
  }

  function curves(explorer, state, shown, frame, top, id) {
    const height = frame.fitted(CURVES);
    const [low, high] = explorer.axis.limits;
    const y = (value) => top + (height * (high - value)) / (high - low);
    const band = Math.max(low, -0.5);
    const marks = [rect(frame.left, y(0.5), frame.width, y(band) - y(0.5), "#EDF0F3")];
    for (let tick = low; tick <= high; tick += explorer.axis.step) {
      marks.push(
        rect(frame.left, y(tick), frame.width, tick ? 0.4 : 1, "#999999"),
        text(frame.left - 6, y(tick) + 4, String(tick).replace("-", "−"), "end"),
      );
    }
    const lines = state.curves.flatMap((values, i) => {
      const points = values.map((value, score) => `${frame.x(score)},${y(value)}`).join(" ");
      return shown[i] ? [svg("polyline", { points, ...pen(explorer.series[i]) })] : [];
    });
    marks.push(
      svg("clipPath", { id }, rect(frame.left, top - 2, frame.width, height + 4, "none")),
      svg("g", { "clip-path": `url(#${id})` }, ...lines),
      frame.title(top + height / 2, explorer.axis.label),
    );
    let foot = top + height + 4;
    if (state.examinees) {
      foot += 24;
      marks.push(...frame.bars(state.examinees, foot, 22, "#BFC5CC"));
    }
    for (let score = 0; score < state.curves[0].length; score += 5) {
      marks.push(text(frame.x(score), foot + 15, String(score), "middle"));
    }
    marks.push(text(frame.left + frame.width / 2, foot + 34, "Score on the new form X", "middle"));
    return { marks, height: foot + 44 };
  }

  function draw(chart, explorer, state, shown, room, id) {
    const whole = Math.max(chart.getBoundingClientRect().width, 240);
    const left = 52;
    const width = whole - left - RIGHT_MARGIN;
    const cell = width / state.curves[0].length;
    const x = (score) => left + cell * (score + 0.5);
    const rows = state.weights?.length ?? 0;
    const [most, least] = [0, 1].map((end) => CURVES[end] + rows * WEIGHT_ROW[end]);
    const share = Math.min(Math.max((room - least) / (most - least), 0), 1);
    const frame = {
      fitted: ([high, low]) => Math.floor(low + share * (high - low)),
      left,
      width,
      x,
      bars: (values, floor, full, fill) =>
        values.map((v, s) => rect(x(s) - 0.42 * cell, floor - v * full, 0.84 * cell, v * full, fill)),
      title: (middle, words) => text(-middle, 15, words, "middle", { transform: "rotate(-90)" }),
    };
    const above = state.weights ? weightRows(explorer, state, frame) : { marks: [], height: 0 };
    const below = curves(explorer, state, shown, frame, above.height + 14, id);
    chart.setAttribute("height", below.height);
    chart.setAttribute("aria-label", `${explorer.title}. ${state.summary}`);
    chart.replaceChildren(...above.marks, ...below.marks);
  }

  function control(spec, id) {
    const label = html("label", { for: id }, spec.label);
    if (!spec.slider) {
      const options = spec.options.map((option, value) => html("option", { value }, option));
      const input = html("select", { id }, ...options);
      input.value = spec.initial;
      return { input, node: html("div", {}, label, input), show() {} };
    }
    const max = spec.options.length - 1;
    const input = html("input", { id, type: "range", min: 0, max, step: 1, value: spec.initial });
    const reading = html("strong", { "aria-hidden": "true" });
    // The reading has a place of its own, as wide as its longest, so that nothing moves under a finger.
    reading.style.width = `${Math.max(...spec.options.map((option) => option.length)) + 1}ch`;
    const track = html("div", { class: "explorer-slider" }, input, reading);
    const show = () => {
      reading.textContent = spec.options[input.value];
      input.setAttribute("aria-valuetext", spec.options[input.value]);
    };
    return { input, node: html("div", {}, label, track), show };
  }

  // The table is the legend, the switch for each curve, and the chart's content in words.
  function legend(explorer) {
    const rows = explorer.series.map((series) => {
      const box = html("input", { type: "checkbox" });
      box.checked = series.shown;
      const line = svg("path", { d: "M3,8H43", ...pen(series) });
      const swatch = svg("svg", { width: 46, height: 16, "aria-hidden": "true" }, line);
      const cells = explorer.columns.map(() => html("td"));
      const name = html("th", { scope: "row" }, html("label", {}, box, swatch, series.title));
      return { box, cells, node: html("tr", {}, name, ...cells) };
    });
    const heads = ["Method (tick to draw)", ...explorer.columns];
    const table = html(
      "table",
      {},
      html("thead", {}, html("tr", {}, ...heads.map((h) => html("th", { scope: "col" }, h)))),
      html("tbody", {}, ...rows.map((row) => row.node)),
    );
    return { rows, node: table };
  }

  function start(figure, number) {
    const explorer = JSON.parse(figure.querySelector("script").textContent);
    const id = `explorer-${number}`;
    const controls = explorer.controls.map((spec, i) => control(spec, `${id}-${i}`));
    const chart = svg("svg", { role: "img", class: "explorer-chart" });
    const summary = html("p", { role: "status", class: "explorer-summary" });
    const table = legend(explorer);

    function update() {
      const index = controls.reduce(
        (at, { input }, i) => at * explorer.controls[i].options.length + Number(input.value),
        0,
      );
      const state = explorer.states[index];
      const shown = table.rows.map(({ box }) => box.checked);
      const [low, high] = explorer.axis.limits;
      const cut = state.curves.some((c, i) => shown[i] && c.some((v) => v < low || v > high));
      const words = state.summary + (cut ? " Part of a curve lies beyond the axis." : "");
      // Rewriting the same sentence would make a screen reader repeat it.
      if (summary.textContent !== words) summary.textContent = words;
      controls.forEach((each) => each.show());
      table.rows.forEach(({ cells }, i) => {
        cells.forEach((cell, j) => (cell.textContent = state.rows[i][j].replace("-", "−")));
      });
      const room = document.documentElement.clientHeight - panel.offsetHeight - RESERVED;
      draw(chart, explorer, state, shown, room, `${id}-clip`);
    }

    const panel = html("div", { class: "explorer-controls" }, ...controls.map((c) => c.node));
    const group = html("div", { role: "group", "aria-label": explorer.title });
    group.append(html("div", {}, panel, chart), summary, table.node);
    figure.prepend(group);
    figure.addEventListener("input", update);
    new ResizeObserver(() => requestAnimationFrame(update)).observe(panel);
    update();
  }

  document.addEventListener("DOMContentLoaded", () => {
    document.querySelectorAll("figure.explorer").forEach(start);
  });
})();
