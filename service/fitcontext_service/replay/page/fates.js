// The map of each message's fate at each call. It is painted a pixel at a time, so a long run costs little more.
"use strict";

const FATES = ["whole", "cleared", "shortened", "dropped"];

// Returns a function that gives every message's fate at a call. It must be asked about calls in order.
function fatesInOrder(run, trial) {
  const fates = new Uint8Array(run.roles.length);
  let next = 0;
  return (place) => {
    for (; next <= place; next++) {
      for (const [fate, indexes] of Object.entries(trial.changes[next] ?? {})) {
        for (const index of indexes) fates[index] = FATES.indexOf(fate);
      }
    }
    return fates;
  };
}

function fatesChart(holder, run, trial) {
  const whole = [-0.5, run.callLengths.at(-1) - 0.5];
  return callChart(holder, run, {
    columns: [run.callLengths],
    series: [{ paths: () => null, points: { show: false } }],
    y: { dir: -1, range: () => whole },
    yAxis: { label: "message", incrs: WHOLE_STEPS },
    zoomsBothWays: true,
    draw: (chart) => paintFates(chart, run, trial),
    describe: (place, y) => describeMessage(run, trial, place, Math.max(Math.round(y), 0)),
  });
}

function paintFates(chart, run, trial) {
  const [left, top, width, height] = ["left", "top", "width", "height"].map((side) => Math.round(chart.bbox[side]));
  const { x: calls, y: messages } = chart.scales;
  const rgb = (name) => [1, 3, 5].map((at) => parseInt(colour(name).slice(at, at + 2), 16));
  const [palette, refused] = [FATES.map(rgb), rgb("refused")];
  const perPixel = (messages.max - messages.min) / height;
  const image = new ImageData(width, height);
  const fatesAt = fatesInOrder(run, trial);
  image.data.fill(255);
  for (let x = 0; x < width; x++) {
    const place = Math.round(calls.min + ((x + 0.5) / width) * (calls.max - calls.min)) - 1;
    const fates = fatesAt(place);
    const isRefused = trial.tokens[place] === null;
    for (let y = 0; y < height; y++) {
      // A pixel that covers several messages shows their mean colour, as picking one would make false stripes.
      const first = Math.max(Math.round(messages.min + y * perPixel), 0);
      const end = Math.min(Math.max(Math.round(messages.min + (y + 1) * perPixel), first + 1), run.callLengths[place]);
      if (!(first < end)) break;
      for (let channel = 0; channel < 3; channel++) {
        let sum = 0;
        for (let index = first; index < end; index++) sum += palette[fates[index]][channel];
        image.data[4 * (y * width + x) + channel] = isRefused ? refused[channel] : sum / (end - first);
      }
    }
  }
  chart.ctx.putImageData(image, left, top);
}

function describeMessage(run, trial, place, index) {
  if (index >= run.callLengths[place]) return [`${number(run.callLengths[place])} messages so far`];
  const fate = trial.tokens[place] === null ? "call refused" : FATES[fatesInOrder(run, trial)(place)[index]];
  const about = `Message ${number(index)} (${run.roles[index]}, ${number(run.messageTokens[index])} tokens): ${fate}`;
  return run.excerpts ? [about, run.excerpts[index]] : [about];
}
