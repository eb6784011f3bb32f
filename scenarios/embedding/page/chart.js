// Both axes are logarithmic: each step of the ramping is twice as long as the one before, so they look alike.
const LEFT = 52, RIGHT = 14, TOP = 22, BOTTOM = 220, LANE = 18, SAVED_LANE = 232, FRESH_LANE = 253, AXIS = 288;

export function add(svg, tag, attributes, text = "") {
  const element = document.createElementNS(svg.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return svg.appendChild(element);
}

export function scale(low, high, from, to) {
  return (value) => from + ((to - from) * Math.log(Math.max(value, low) / low)) / Math.log(high / low);
}

export function draw(svg, { best, epochs }) {
  svg.replaceChildren();
  if (!best.length) return;
  const right = svg.clientWidth - RIGHT, rounds = Math.max(10, best.at(-1)[0]);
  const curves = epochs.filter((epoch) => epoch.curve.length);

  // An exact fit has loss 0, which is drawn on the floor.
  const losses = [...best, ...curves.flatMap((epoch) => epoch.curve)].map(([, loss]) => loss).filter(Boolean);
  const powers = losses.length ? losses.map(Math.log10) : [0];
  const lowest = Math.floor(Math.min(...powers)), highest = Math.floor(Math.max(...powers)) + 1;
  const x = scale(1, rounds + 1, LEFT, right), y = scale(10 ** lowest, 10 ** highest, BOTTOM, TOP);
  const label = (text, x, y, anchor = "end") => add(svg, "text", { x, y, "text-anchor": anchor }, text);

  label("leader's mean squared error", LEFT, 11, "start");
  for (let power = highest; power >= lowest; power -= Math.ceil((highest - lowest) / 6)) {
    add(svg, "path", { class: "grid", d: `M${LEFT},${y(10 ** power)}H${right}` });
    label(`1e${power}`, LEFT - 6, y(10 ** power) + 4);
  }
  for (let round = 1; round <= rounds; round *= 10) {
    add(svg, "path", { class: "grid", d: `M${x(round)},${TOP}V${BOTTOM}` });
    label(round < 1000 ? round : `${round / 1000}k`, x(round), AXIS, "middle");
  }
  label("saved", LEFT - 6, SAVED_LANE + 13);
  label("fresh", LEFT - 6, FRESH_LANE + 13);
  label("round", LEFT - 12, AXIS);

  const line = (kind, curve) =>
    add(svg, "polyline", { class: kind, points: curve.map(([round, loss]) => `${x(round)},${y(loss)}`).join(" ") });
  line("best", best);
  for (const { phase, step, curve } of curves) {
    line(phase, curve);
    const [first, last] = [curve[0][0], curve.at(-1)[0]];
    const place = { x: x(first), y: phase === "fresh" ? FRESH_LANE : SAVED_LANE };
    const bar = add(svg, "rect", { class: phase, ...place, width: x(last + 1) - x(first), height: LANE });
    add(bar, "title", {}, `${phase}, step ${step}: rounds ${first} to ${last}`);
  }
}
