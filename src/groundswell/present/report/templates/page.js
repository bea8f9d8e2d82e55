for (const chart of document.querySelectorAll(".chart[tabindex]")) {
  attachReadout(chart, JSON.parse(chart.querySelector("script").textContent));
}

// Paper cannot be unfolded.
addEventListener("beforeprint", () => {
  for (const table of document.querySelectorAll("details")) table.open = true;
});
