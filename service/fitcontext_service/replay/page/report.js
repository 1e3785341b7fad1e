// Fills the page for the chosen run and budget.
"use strict";

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const budgets = [...new Set(report.runs[0].trials.map((trial) => trial.budget))];
let charts = [];

function offer(id, labels) {
  byId(id).append(...labels.map((label) => element("option", label)));
  byId(id).parentElement.hidden = labels.length === 1;
  byId(id).addEventListener("change", show);
}

function tableRow(tag, cells, className) {
  const row = element("tr", "", className);
  row.append(...cells.map((cell) => element(tag, cell)));
  return row;
}

function show() {
  const run = report.runs[byId("run").selectedIndex];
  const trials = run.trials.filter((trial) => trial.budget === budgets[byId("budget").selectedIndex]);
  document.title = `${run.name} · fitcontext replay`;
  byId("name").textContent = run.name;
  byId("description").textContent = run.description;
  byId("figures").tBodies[0].replaceChildren(
    ...run.trials.map((trial) =>
      tableRow("td", trial.cells, trials.includes(trial) ? trial.policy : `${trial.policy} other-budget`),
    ),
  );
  byId("notes").replaceChildren(...trials.flatMap((trial) => trial.notes).map((note) => element("p", note)));
  byId("text-note").textContent = run.excerpts
    ? "This file holds the start of each message's text."
    : "This file holds no conversation text.";

  for (const chart of charts) chart.destroy();
  charts = [
    tokensChart(byId("tokens"), run, trials, byId("whole-height").checked),
    billChart(byId("bill"), run, trials),
    ...trials.filter(({ policy }) => policy !== "none").map((trial) => fatesChart(byId(trial.policy), run, trial)),
  ];
  zoomTogether(charts);
}

offer("run", report.runs.map((run) => run.name));
offer("budget", budgets.map(number));
byId("figures").tHead.append(tableRow("th", report.headings));
byId("price-note").textContent = report.priceNote;
byId("whole-height").addEventListener("change", show);
show();
new ResizeObserver(() => {
  for (const chart of charts) chart.setSize({ width: chart.root.parentElement.clientWidth, height: CHART_HEIGHT });
}).observe(byId("tokens"));
