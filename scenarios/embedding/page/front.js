import { add, scale } from "./chart.js";

const LEFT = 52, RIGHT = 14, TOP = 22, BOTTOM = 254;

const brief = (value) => (typeof value === "number" ? String(Number(value.toPrecision(3))) : String(value));
const listed = (object) => Object.entries(object ?? {}).map(([name, value]) => `${name} ${brief(value)}`).join(", ");

// Round values on a logarithmic axis that enclose all of these.
function ticks(values) {
  const low = Math.min(...values) / 1.05, high = Math.max(...values) * 1.05, round = [];
  for (let power = Math.floor(Math.log10(low)); power <= Math.ceil(Math.log10(high)); power++) {
    round.push(...[1, 2, 5].map((digit) => digit * 10 ** power));
  }
  return round.slice(round.findLastIndex((tick) => tick <= low), round.findIndex((tick) => tick >= high) + 1);
}

export function drawFront(svg, { front }) {
  svg.replaceChildren();
  if (!front.length) return;
  const right = svg.clientWidth - RIGHT;
  const [masses, sags] = ["mass", "sag"].map((name) => ticks(front.map((beam) => beam.losses[name])));
  const x = scale(masses[0], masses.at(-1), LEFT, right), y = scale(sags[0], sags.at(-1), BOTTOM, TOP);
  const label = (text, x, y, anchor) => add(svg, "text", { x, y, "text-anchor": anchor }, text);

  label("sag at the tip, mm", LEFT, 11, "start");
  label("mass, kg", (LEFT + right) / 2, BOTTOM + 34, "middle");
  for (const mass of masses) {
    add(svg, "path", { class: "grid", d: `M${x(mass)},${TOP}V${BOTTOM}` });
    label(brief(mass), x(mass), BOTTOM + 16, "middle");
  }
  for (const sag of sags) {
    add(svg, "path", { class: "grid", d: `M${LEFT},${y(sag)}H${right}` });
    label(brief(sag), LEFT - 6, y(sag) + 4, "end");
  }
  for (const { losses, genome } of front) {
    const dot = add(svg, "circle", { class: genome.material, cx: x(losses.mass), cy: y(losses.sag), r: 4 });
    add(dot, "title", {}, `${listed(genome)}: ${listed(losses)}`);
  }
}

// Everything goes in as textContent, so an `info` that holds markup stays text.
export function fillTable(body, { rows }) {
  body.replaceChildren();
  for (const row of rows) {
    const line = body.insertRow(0);
    const verdict = row.failure ?? (row.violation ? `overstressed by ${brief(100 * row.violation)}%` : "feasible");
    const cells = [row.id, listed(row.candidate), listed(row.losses), verdict, (row.finish - row.start).toFixed(2)];
    for (const cell of [...cells, JSON.stringify(row.info)]) line.insertCell().textContent = cell;
  }
}
