// Tables and read-outs are held gzipped, to keep the page small.
function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => arrange(target)));
for (const plot of document.querySelectorAll(".plot")) resized.observe(plot);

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
});
