"use strict";

// A stop is [x, y, heading, lines], placed in shares of the chart. With no y it spans the height.
function attachReadout(chart) {
  const { box, stops, names } = JSON.parse(chart.querySelector("script").textContent);
  const [left, top, right, bottom] = box;
  const pointer = chart.querySelector(".pointer");
  const readout = chart.querySelector(".readout");
  let current = stops.length - 1;

  function element(tag, ...children) {
    const made = document.createElement(tag);
    made.append(...children);
    return made;
  }

  function show(index) {
    current = index;
    const [x, y, heading, lines] = stops[index];
    const frame = chart.getBoundingClientRect();
    const { width, height } = frame;
    pointer.className = y === null ? "pointer line" : "pointer ring";
    pointer.style.left = `${100 * x}%`;
    pointer.style.top = `${100 * (y ?? top)}%`;
    pointer.style.height = y === null ? `${100 * (bottom - top)}%` : "";
    readout.replaceChildren(
      element("strong", heading),
      ...lines.map(([name, value]) => element("div", element("span", names[name]), element("span", value))),
    );
    pointer.hidden = readout.hidden = false;
    // Beside the pointer and above a finger, but never off the screen.
    const across = x > 0.5 ? x * width - readout.offsetWidth - 14 : x * width + 14;
    const overChart = readout.offsetWidth < width / 2 ? top * height : -readout.offsetHeight;
    const wanted = y === null ? overChart : y * height - readout.offsetHeight - 14;
    const down = Math.max(wanted, 4 - frame.top);
    readout.style.left = `${Math.max(4, Math.min(across, width - readout.offsetWidth - 4))}px`;
    readout.style.top = `${down}px`;
  }

  function hide() {
    pointer.hidden = readout.hidden = true;
  }

  function follow(event) {
    const frame = chart.getBoundingClientRect();
    const x = (event.clientX - frame.left) / frame.width;
    const y = (event.clientY - frame.top) / frame.height;
    if (y < top - 0.03 || y > bottom + 0.03 || x < left - 0.05) return hide();
    const along = Math.min(x, right);
    const distances = stops.map((stop) =>
      Math.hypot((stop[0] - along) * frame.width, stop[1] === null ? 0 : (stop[1] - y) * frame.height),
    );
    show(distances.reduce((best, distance, index) => (distance < distances[best] ? index : best), 0));
  }

  chart.addEventListener("pointermove", follow);
  chart.addEventListener("pointerdown", follow);
  // A finger leaves as it lifts, and its reading should stay until the next touch.
  chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
  document.addEventListener("pointerdown", (event) => chart.contains(event.target) || hide());
  chart.addEventListener("blur", hide);
  chart.addEventListener("keydown", (event) => {
    const step = readout.hidden ? 0 : event.shiftKey ? 30 : 1;
    const moves = { ArrowLeft: current - step, ArrowRight: current + step, Home: 0, End: stops.length };
    if (event.key === "Escape") hide();
    if (!(event.key in moves)) return;
    event.preventDefault();
    show(Math.max(0, Math.min(moves[event.key], stops.length - 1)));
  });
}

document.querySelectorAll(".chart[tabindex]").forEach(attachReadout);

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll("details")) table.open = true;
});
