// Tables and read-outs are held gzipped, to keep the page small.
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => arrange(target)));
for (const plot of document.querySelectorAll(".plot")) resized.observe(plot);
matchMedia("print").addEventListener("change", () => document.querySelectorAll(".plot").forEach(arrange));

const FORMS = ["tight", "tighter", "stacked"];

function fitTable(frame, room = frame.clientWidth) {
  const table = frame.firstElementChild;
  const columns = [...table.tHead.rows[0].cells].map((cell) => cell.textContent);
  const cells = [...table.querySelectorAll("td")];
  frame.classList.remove(...FORMS);
  table.style.width = `${room}px`;
  for (const form of FORMS) if (table.offsetWidth > room + 1) frame.classList.add(form);
  table.style.width = "";
  for (const cell of cells) cell.dataset.column = columns[cell.cellIndex];
  const brief = cells.every((cell) => cell.textContent.length < 13) && columns.slice(1).every((name) => name.length < 10);
  if (brief) frame.style.setProperty("--cell", "5.5em");
}

const frames = [...document.querySelectorAll(".wide")];
const fitTables = (room) => frames.forEach((frame) => frame.clientWidth && fitTable(frame, room));
for (const event of ["resize", "afterprint"]) addEventListener(event, () => fitTables());
for (const frame of frames) frame.closest("details").addEventListener("toggle", () => fitTable(frame));
fitTables();
for (const frame of document.querySelectorAll(".stacked:not(:has(a))")) {
  if (frame.offsetHeight > 2 * innerHeight) frame.closest("details").open = false;
}

Promise.all([
  ...[...document.querySelectorAll("[data-readouts]")].map(async (chart) => {
    attachReadout(chart, await unpack(chart.dataset.readouts).json());
  }),
  ...[...document.querySelectorAll("[data-table]")].map(async (link) => {
    const table = await unpack(link.dataset.table).arrayBuffer();
    link.href = URL.createObjectURL(new Blob([table], { type: "text/csv" }));
  }),
]).then(() => document.body.classList.add("ready"));

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll("details")) table.open = true;
  fitTables(700); // A page's width, at the screen's larger type.
});
