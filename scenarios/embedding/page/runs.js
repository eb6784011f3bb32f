import { draw } from "./chart.js";
import { drawFront, fillTable } from "./front.js";

const error = document.querySelector("#error");

// Gives the reply, or shows what went wrong and gives nothing.
async function ask(path, options) {
  try {
    const reply = await fetch(path, options);
    error.textContent = reply.ok ? "" : await reply.text();
    if (reply.ok) return reply;
  } catch {
    error.textContent = "The server does not answer.";
  }
}

function showLaw(part, view) {
  part(".counts").textContent = `${view.matings.toLocaleString("en")} matings in ${view.seconds.toFixed(1)} s`;
  const loss = view.formula?.loss ?? null;
  if (loss !== null) part(".counts").append(`; the formula below has loss ${loss && loss.toPrecision(3)}`);
  part("code").textContent = view.formula?.text;
  draw(part("svg"), view);
}

function showBeam(part, view) {
  const scorings = `${view.scorings.toLocaleString("en")} scorings in ${view.seconds.toFixed(1)} s`;
  part(".counts").textContent = `${scorings}; ${view.front.length} designs on the Pareto front`;
  drawFront(part("svg"), view);
  fillTable(part("tbody"), view);
}

function follow(number) {
  const place = document.createElement("div"), events = new EventSource(`runs/${number}`);
  const part = (selector) => place.querySelector(selector);
  document.querySelector("main").prepend(place);

  let view;
  const redraw = () => view && (view.front ? showBeam : showLaw)(part, view);
  new ResizeObserver(redraw).observe(place);

  const end = () => {
    events.close();
    if (view) part("button").hidden = true;
  };
  events.onerror = () => {
    (part(".state") ?? error).textContent = "connection lost";
    end();
  };
  events.onmessage = (event) => {
    view = JSON.parse(event.data);
    if (!place.firstChild) {
      place.append(document.querySelector(view.front ? "#beam" : "#law").content.cloneNode(true));
      part("h2").textContent = `${number}. ${view.title}`;
      part("button").onclick = () => ask(`runs/${number}`, { method: "DELETE" });
    }
    part(".state").textContent = view.state;
    redraw();
    if (view.ended) end();
  };
}

for (const form of document.forms) {
  form.onsubmit = async (event) => {
    event.preventDefault();
    const value = (input) => (input.type === "number" ? input.valueAsNumber : input.value);
    const settings = [...form.querySelectorAll("input")].map((input) => [input.name, value(input)]);
    const body = JSON.stringify(Object.fromEntries(settings));
    const reply = await ask("runs", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (reply) follow(await reply.json());
  };
}

(await (await ask("runs"))?.json())?.forEach(follow);
