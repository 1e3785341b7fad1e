// The line charts, and what every chart shares: an axis of calls, zooming and the tip.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const number = new Intl.NumberFormat("en").format;
const shortNumber = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const dollars = (value) => `$${value.toFixed(value < 1 ? 4 : 2)}`;
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5].flatMap((power) => [power, 2 * power, 5 * power]);
const CHART_HEIGHT = 270;

// The only way that data gets into the page, so that it is never read as markup.
function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function axis(options) {
  const lines = { stroke: colour("rule"), width: 1 };
  const font = "12px system-ui, sans-serif";
  return { stroke: colour("quiet"), grid: lines, ticks: { ...lines, size: 4 }, font, labelFont: font, ...options };
}

// `describe` gives the tip's lines for a call's place and a value on the vertical axis.
function callChart(holder, run, { columns, series, y, yAxis, draw, describe, zoomsBothWays = false }) {
  const calls = run.callLengths.map((_, place) => place + 1);
  const edges = (chart, min, max) => [Math.floor(min + 0.5) - 0.5, Math.ceil(max - 0.5) + 0.5];
  const chart = new uPlot(
    {
      width: holder.clientWidth,
      height: CHART_HEIGHT,
      padding: [10, 16, 0, 0],
      legend: { show: false },
      cursor: { y: zoomsBothWays, points: { show: false }, drag: { x: true, y: zoomsBothWays, dist: 6 } },
      scales: { x: { time: false, range: edges }, y },
      axes: [
        axis({ label: "call", size: 26, labelSize: 18, incrs: WHOLE_STEPS, space: 60 }),
        axis({ size: 54, labelSize: 16, ...yAxis }),
      ],
      series: [{}, ...series],
      hooks: { draw: draw ? [draw] : [] },
    },
    [calls, ...columns],
    holder,
  );
  chart.over.addEventListener("mousemove", (event) => {
    const { left, top } = chart.over.getBoundingClientRect();
    const call = Math.round(chart.posToVal(event.clientX - left, "x"));
    const place = Math.min(Math.max(call, 1), calls.length) - 1;
    showTip(event, [`Call ${number(place + 1)}`, ...describe(place, chart.posToVal(event.clientY - top, "y"))]);
  });
  chart.over.addEventListener("mouseleave", () => (document.getElementById("tip").hidden = true));
  return chart;
}

function showTip({ clientX, clientY }, lines) {
  const tip = document.getElementById("tip");
  tip.replaceChildren(...lines.map((line) => element("p", line)));
  Object.assign(tip, { hidden: false }).style.left = 0;
  const beside = (at, size, limit) => `${Math.max(at + size + 24 < limit ? at + 14 : at - size - 14, 0)}px`;
  tip.style.top = beside(clientY, tip.offsetHeight, innerHeight);
  tip.style.left = beside(clientX, tip.offsetWidth, innerWidth);
}

function zoomTogether(charts) {
  for (const chart of charts) {
    (chart.hooks.setScale ??= []).push((source, key) => {
      const { min, max } = source.scales.x;
      const behind = charts.filter(({ scales }) => key === "x" && (scales.x.min !== min || scales.x.max !== max));
      for (const other of behind) other.setScale("x", { min, max });
    });
  }
}

function line(trial) {
  return { stroke: colour(trial.policy), width: 1.75, points: { show: trial.tokens.length === 1 } };
}

function tokensChart(holder, run, trials, fullHeight) {
  const { budget } = trials[0];
  // A history many times the budget would flatten the fitted lines, so by default it runs off the top.
  const top = (peak) => Math.max(fullHeight ? peak * 1.05 : Math.min(peak * 1.05, budget * 1.6), budget * 1.1);
  return callChart(holder, run, {
    columns: trials.map((trial) => trial.tokens),
    series: trials.map(line),
    y: { range: (chart, least, peak) => [0, top(peak ?? 0)] },
    yAxis: { label: "tokens", values: (chart, ticks) => ticks.map(shortNumber) },
    draw: (chart) => drawMarks(chart, trials),
    describe: (place) =>
      trials.map(({ name, tokens, cuts }) => {
        if (tokens[place] === null) return `${name}: refused as too long`;
        return `${name}: ${number(tokens[place])} tokens${place in cuts ? `, cut (${cuts[place]})` : ""}`;
      }),
  });
}

function drawMarks(chart, trials) {
  const { ctx, bbox, scales } = chart;
  const pixel = uPlot.pxRatio;
  const budgetY = chart.valToPos(trials[0].budget, "y", true);
  ctx.save();
  Object.assign(ctx, { strokeStyle: colour("budget"), lineWidth: 1.5 * pixel });
  ctx.setLineDash([6 * pixel, 4 * pixel]);
  ctx.stroke(new Path2D(`M${bbox.left} ${budgetY}h${bbox.width}`));
  Object.assign(ctx, { font: `bold ${14 * pixel}px sans-serif`, textAlign: "center", textBaseline: "bottom" });
  trials.forEach(({ policy, tokens, cuts }, row) => {
    const shown = (place) => place + 1 > scales.x.min && place + 1 < scales.x.max;
    const isCrowded = Object.keys(cuts).map(Number).filter(shown).length > 100;
    ctx.fillStyle = colour(policy);
    tokens.forEach((size, place) => {
      if (!shown(place)) return;
      const x = chart.valToPos(place + 1, "x", true);
      if (size === null) {
        ctx.fillText("×", x, budgetY - (row - 1) * 10 * pixel);
      } else if (place in cuts) {
        ctx.beginPath();
        ctx.arc(x, chart.valToPos(size, "y", true), (isCrowded ? 1.6 : 3) * pixel, 0, 2 * Math.PI);
        ctx.fill();
      }
    });
  });
  ctx.restore();
}

function dollarTicks(ticks) {
  const decimals = Math.max(...ticks.map((tick) => `${tick}`.split(".")[1]?.length ?? 0));
  return ticks.map((tick) => `$${tick.toFixed(decimals === 1 ? 2 : decimals)}`);
}

function billChart(holder, run, trials) {
  const bills = trials.map(({ costs }) => {
    let sum = 0;
    return costs.map((cost) => (sum += cost ?? 0));
  });
  return callChart(holder, run, {
    columns: bills,
    series: trials.map(line),
    y: { range: (chart, least, most) => [0, most * 1.05 || 1] },
    yAxis: { label: "input bill", size: 62, values: (chart, ticks) => dollarTicks(ticks) },
    describe: (place) =>
      trials.map(({ name, costs }, row) => {
        const now = costs[place] === null ? "refused" : dollars(costs[place]);
        return `${name}: ${dollars(bills[row][place])} so far, this call ${now}`;
      }),
  });
}
