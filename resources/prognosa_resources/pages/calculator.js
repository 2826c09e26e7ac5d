"use strict";

const OPERATIONS = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
  "^": Math.pow,
  ln: Math.log,
  min: Math.min,
  max: Math.max,
  is: (a, b) => Number(a === b),
  pick: (at, ...table) => table[at],
  group: (x, ...cuts) => cuts.filter((cut) => x > cut).length,
  spline: (x, knot, first, beforeLast, last) => {
    const cube = (from) => Math.pow(Math.max(x - from, 0), 3);
    const tail = (cube(last) * (beforeLast - knot) - cube(beforeLast) * (last - knot)) / (last - beforeLast);
    return (cube(knot) + tail) / Math.pow(last - first, 2);
  },
};

// A null in the model is a number that does not exist, such as a standard error after LASSO.
const known = (value) => (value === null ? NaN : value);
const dot = (a, b) => a.reduce((sum, value, at) => sum + value * known(b[at]), 0);
const timesRoot = (x, root) => root[0].map((_, column) => dot(x, root.map((row) => row[column])));

// The answers are numbers, or positions among the levels. Each prediction is [estimate, lower, upper].
function predict(model, answers) {
  const lines = [];
  let possible = true;
  function evaluate(expression) {
    if (!Array.isArray(expression)) return known(expression);
    const name = expression[0], given = expression.slice(1).map(evaluate);
    const value = name === "answer" ? answers[given[0]] : name === "line" ? lines[given[0]] : OPERATIONS[name](...given);
    possible = possible && Number.isFinite(value);
    return value;
  }
  model.lines.forEach((line) => lines.push(evaluate(line)));
  const x = model.columns.map((column, at) => evaluate(column) - model.centre[at]);
  const offset = evaluate(model.offset), stratum = evaluate(model.stratum);
  const extrapolated = model.ranges.some((range) => {
    const value = evaluate(range[0]), slack = 1e-12 * Math.abs(value);
    return value + slack < range[1] || value - slack > range[2];
  });
  if (!possible) return { predictions: [], extrapolated: false };
  const overTime = model.competing ? competingRisks : risksOverTime;
  const predictions = model.strata ? overTime(model, x, offset, stratum) : [withIntercept(model, x, offset)];
  return { predictions, extrapolated };
}

function withIntercept(model, x, offset) {
  const linear = model.intercept + offset + dot(x, model.coefficients);
  const margin = model.critical * Math.hypot(...timesRoot(x, model.root).map((v, at) => v + known(model.interceptRoot[at])));
  return [linear, linear - margin, linear + margin].map((v) => (model.kind === "linear" ? v : 1 / (1 + Math.exp(-v))));
}

function risksOverTime(model, x, offset, stratum) {
  let hazard = 0, variance = 0, gradient = model.root[0].map(() => 0);
  return model.strata[stratum].map((steps) => {
    steps.forEach(([time, gained, ownVariance, drift]) => {
      const row = x.concat(...model.varying.map((column) => time.map((g) => x[column] * g)));
      const relative = Math.exp(Math.min(offset + dot(row, model.coefficients), 300));
      const spread = timesRoot(row, model.root);
      hazard += relative * gained;
      variance += relative * relative * known(ownVariance);
      gradient = gradient.map((sum, at) => sum + relative * (gained * spread[at] - known(drift[at])));
    });
    return riskWithLimits(model, hazard, Math.sqrt(variance + dot(gradient, gradient)));
  });
}

function riskWithLimits(model, hazard, error) {
  const factor = Math.exp((model.critical * error) / hazard);
  return [hazard, hazard / factor, hazard * factor].map((h) => -Math.expm1(-h));
}

// Each block of follow-up is [skew, the event's part, the competing event's]; a part is [hazard, variance, drift].
function competingRisks(model, x, offset, stratum) {
  const fits = [model, model.competing];
  const relative = fits.map((fit) => Math.exp(Math.min(offset + dot(x, fit.coefficients), 300)));
  return model.strata[stratum].map((blocks) => {
    let free = 1, risk = 0, whole = 0, variance = 0;
    const slopes = blocks.map(([skew, own, other]) => {
      const u = relative[0] * own[0], total = Math.max(u + relative[1] * other[0], 1e-300);
      const mean = -Math.expm1(-total) / total, bend = total < 1e-6 ? -0.5 : (Math.exp(-total) - mean) / total;
      whole += free * u * mean;
      risk += free * (u * mean - relative[0] * Math.exp(-total / 2) * relative[1] * skew);
      const found = [free * (mean + u * bend) + whole, free * u * bend + whole];
      free *= Math.exp(-total);
      return found;
    });
    fits.forEach((fit, cause) => {
      const spread = timesRoot(x, fit.root);
      let gradient = spread.map(() => 0);
      blocks.forEach((block, at) => {
        const [gained, ownVariance, drift] = block[cause + 1], slope = relative[cause] * (slopes[at][cause] - whole);
        variance += slope * slope * Math.max(known(ownVariance), 0);
        gradient = gradient.map((sum, column) => sum + slope * (gained * spread[column] - known(drift[column])));
      });
      variance += dot(gradient, gradient);
    });
    risk = Math.min(Math.max(risk, 0), 1 - 1e-16);
    return riskWithLimits(model, -Math.log1p(-risk), Math.sqrt(variance) / (1 - risk));
  });
}

// A comma is a decimal mark, except in such as 1,250, which could be either and is refused.
function typedNumber(text) {
  const plain = text.normalize("NFKC").trim().replace("\u2212", "-").replace("\u3002", ".");
  const readable = /^[-+]?(\d+[.,]?\d*|[.,]\d+)$/.test(plain) && !/^[-+]?[1-9]\d{0,2},\d{3}$/.test(plain);
  return readable ? Number(plain.replace(",", ".")) : NaN;
}

function written(value, kind) {
  if (kind === "linear") return Math.abs(value) >= 1000 ? value.toFixed(0) : value.toPrecision(4);
  if (value > 0 && value < 0.0005) return "<0.1%";
  return value >= 0.9995 && value < 1 ? ">99.9%" : (100 * value).toFixed(1) + "%";
}

function add(parent, tag, text, className) {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text || "", className: className || "" }));
}

function ask(form, question, words) {
  const label = add(form, "label");
  add(label, "span", question.name);
  const field = add(label, question.levels.length ? "select" : "input"), note = add(label, "small");
  if (question.levels.length) {
    [words.choose, ...question.levels].forEach((level) => add(field, "option", level));
    return () => (field.selectedIndex > 0 ? field.selectedIndex - 1 : NaN);
  }
  const [low, high] = question.range || [-Infinity, Infinity];
  // A phone's pad for decimals has no minus sign.
  Object.assign(field, { placeholder: question.hint, inputMode: low < 0 ? "text" : "decimal" });
  return () => {
    const value = typedNumber(field.value), wrong = field.value.trim() && Number.isNaN(value);
    note.textContent = wrong ? words.unreadable : value < low || value > high ? question.outside : "";
    return value;
  };
}

function show(model) {
  const form = document.getElementById("questions"), place = document.getElementById("answers"), words = model.words;
  const readers = model.questions.map((question) => ask(form, question, words));
  function update() {
    const answers = readers.map((read) => read());
    place.textContent = "";
    if (answers.some(Number.isNaN)) return add(place, "p", words.incomplete, "muted");
    const found = predict(model, answers);
    if (!found.predictions.length) add(place, "p", words.impossible, "warning");
    found.predictions.forEach((prediction, at) => {
      const line = add(place, "p"), texts = prediction.map((value) => written(value, model.kind));
      add(line, "span", words.answers[at]);
      add(line, "strong", texts[0]).dataset.value = prediction[0];
      if (Number.isFinite(prediction[1])) line.append(words.limits.replace("{0}", texts[1]).replace("{1}", texts[2]));
    });
    if (found.extrapolated) add(place, "p", words.extrapolated, "warning");
  }
  ["input", "change"].forEach((kind) => form.addEventListener(kind, update));
  form.addEventListener("reset", () => setTimeout(update));
  form.addEventListener("submit", (event) => event.preventDefault());
  update();
}
