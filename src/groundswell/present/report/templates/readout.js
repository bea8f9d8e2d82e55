// Reading numbers off a chart by pointer, finger or keyboard.
// A panel has its limits, its units and its lines. A line has columns x, mean, lower, upper and so on.

const MOST_LISTED = 14;
const DAY = new Intl.DateTimeFormat("en-US", { day: "numeric", month: "short", year: "numeric", timeZone: "UTC" });

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function least(items, cost) {
  const costs = items.map(cost);
  return items[costs.indexOf(Math.min(...costs))];
}

function heading({ along, days = {} }, x) {
  if (along !== "date") return { age: `Age ${x}`, cohort: `Born in ${x}`, days: `Days to go: ${x}` }[along] ?? `${x}`;
  const [month, , day, , year] = DAY.formatToParts(x * 864e5).map((part) => part.value);
  return `${day} ${month} ${year}${x in days ? `, ${days[x]}` : ""}`;
}

// A spot is one point of one line, with its place in shares of its panel.
function spot(line, index) {
  const { x: [left, right], y: [low, high] } = line.panel;
  const [x, y] = [line.x[index], line.height ?? line.mean[index]];
  return { line, index, x, across: (x - left) / (right - left), down: (high - y) / (high - low) };
}

function nearest(line, x) {
  const gaps = line.x.map((each) => Math.abs(each - x));
  return spot(line, gaps.indexOf(Math.min(...gaps)));
}

// Each of a panel's lines that runs through x, from the top down.
function spotsAt(panel, x) {
  const through = panel.lines.filter((line) => line.x[0] <= x && x <= line.x.at(-1));
  return through.map((line) => nearest(line, x)).sort((one, other) => one.down - other.down);
}

function reading({ line, index }, chosen) {
  const { digits, signed, suffix } = line.panel;
  const write = (value) => (signed && value > 0 ? "+" : "") + value.toFixed(digits).replace("-", "−");
  const [mean, lower, upper, observed, people] = ["mean", "lower", "upper", "observed", "respondents"].map(
    (column) => line[column]?.[index] ?? null,
  );
  const each = signed ? "" : suffix;
  const isResult = lower === upper && line.x[index] in line.panel.days;
  const bounds = lower === null ? "" : isResult ? ", the result" : ` (${write(lower)}${each} to ${write(upper)}${each})`;
  const rows = [[line.name || "Estimate", `${write(mean)}${suffix}${bounds}`]];
  if (chosen && observed !== null) {
    rows.push(["Observed", write(observed) + suffix + (people ? ` of ${Math.round(people).toLocaleString("en")}` : "")]);
  }
  return rows.map(([name, value], k) => {
    const row = element("div", element("span", name), element("span", value));
    row.className = k ? "observed" : chosen ? "chosen" : "";
    row.style.borderColor = line.colour;
    return row;
  });
}

function attachReadout(chart, panels) {
  const readout = chart.querySelector(".readout");
  const plots = chart.querySelectorAll(".plot");
  const highlight = chart.querySelector(".highlight");
  for (const panel of panels) {
    panel.plot = plots[panel.index];
    for (const line of panel.lines) line.panel = panel;
  }
  let current = null;

  function show(chosen) {
    const { line, x, across, down } = (current = chosen);
    const { plot, lines } = line.panel;
    const listed = spotsAt(line.panel, x);
    const rows = (listed.length > MOST_LISTED ? [chosen] : listed).flatMap((each) => reading(each, each.line === line));
    readout.firstElementChild.replaceChildren(element("strong", heading(line.panel, x)), ...rows);

    const path = line.x.map((_, k) => spot(line, k)).map((each) => `${each.across},${each.down}`);
    highlight.querySelector("polyline").setAttribute("points", path.join(" "));
    highlight.style.cssText = `color: ${line.colour}; --across: ${100 * across}%; --down: ${100 * down}%`;
    highlight.classList.toggle("among-others", lines.length > 1 && line.height === null);
    if (highlight.parentNode !== plot) plot.append(highlight);
    highlight.hidden = readout.hidden = false;

    // Beside the pointer, on the side with more room. A phone's style sheet overrides this.
    const [frame, box] = [chart, plot].map((each) => each.getBoundingClientRect());
    const pointer = box.left - frame.left + across * box.width;
    const left = pointer > frame.width / 2 ? pointer - readout.offsetWidth - 16 : pointer + 16;
    const top = down > 0.5 ? box.top : box.bottom - readout.offsetHeight;
    readout.style.setProperty("--left", `${Math.max(0, left)}px`);
    readout.style.setProperty("--top", `${Math.max(top, 4) - frame.top}px`);
  }

  function hide() {
    highlight.hidden = readout.hidden = true;
  }

  function follow({ clientX, clientY, target }) {
    if (readout.contains(target)) return;
    const outside = ({ left, right, top, bottom }) =>
      Math.max(left - clientX, clientX - right, top - clientY, clientY - bottom);
    const panel = least(panels, (each) => outside(each.plot.getBoundingClientRect()));
    const { left, top, width, height } = panel.plot.getBoundingClientRect();
    const x = panel.x[0] + ((clientX - left) / width) * (panel.x[1] - panel.x[0]);
    const distance = ({ across, down }) =>
      Math.hypot(3 * (left + across * width - clientX), top + down * height - clientY);
    const named = panel.lines.filter((line) => line.name === target.closest("[data-line]")?.dataset.line);
    show(least((named.length ? named : panel.lines).map((line) => nearest(line, x)), distance));
  }

  // Along the chosen line, or where that has ended, the nearest that goes on.
  function stepAlong(steps) {
    const { line, index, x, down } = current;
    const places = [...new Set(line.panel.lines.flatMap((each) => each.x))].sort((one, other) => one - other);
    const to = line.x[index + steps] ?? places[places.indexOf(x) + steps] ?? places.at(steps < 0 ? 0 : -1);
    show(least(spotsAt(line.panel, to), (each) => (each.line === line ? -1 : Math.abs(each.down - down))));
  }

  // To the line above or below, and from a panel's last into the next panel.
  function stepAcross(steps) {
    const spots = panels.flatMap((panel) => {
      const here = spotsAt(panel, current.x);
      return here.length ? here : [nearest(panel.lines[0], current.x)];
    });
    const place = spots.findIndex((each) => each.line === current.line);
    show(spots[Math.max(0, Math.min(place + steps, spots.length - 1))]);
  }

  function press(key, far) {
    const stride = current?.line.panel.along === "date" ? 30 : 10;
    const move = {
      ArrowLeft: () => stepAlong(far ? -stride : -1),
      ArrowRight: () => stepAlong(far ? stride : 1),
      ArrowUp: () => stepAcross(far ? -10 : -1),
      ArrowDown: () => stepAcross(far ? 10 : 1),
      Home: () => show(spot(current.line, 0)),
      End: () => show(spot(current.line, current.line.x.length - 1)),
      Escape: hide,
    }[key];
    if (!move) return false;
    const opening = readout.hidden;
    show(current ?? spotsAt(panels[0], Math.max(...panels[0].lines.map((line) => line.x.at(-1))))[0]);
    if (!opening || !key.startsWith("Arrow")) move();
    return true;
  }

  chart.addEventListener("pointermove", follow);
  chart.addEventListener("pointerdown", follow);
  // A finger leaves as it lifts, and its reading should stay until the next touch.
  chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || hide());
  document.addEventListener("pointerdown", (event) => chart.contains(event.target) || hide());
  chart.addEventListener("focusout", (event) => chart.contains(event.relatedTarget) || readout.matches(":hover") || hide());
  chart.addEventListener("keydown", (event) => press(event.key, event.shiftKey) && event.preventDefault());
  for (const button of readout.querySelectorAll("button")) button.onclick = () => press(button.value);
}
