const axis = {
  automargin: true,
  gridcolor: "#e9edf1",
  zerolinecolor: "#c5cdd6",
  title: { standoff: 10, font: { size: 13 } },
  hoverformat: ",.4~r",
};
const layout = {
  font: { family: "system-ui, sans-serif", size: 13, color: "#3b4754" },
  margin: { l: 10, r: 16, t: 10, b: 10 },
  legend: {
    orientation: "h", traceorder: "normal", font: { size: 12 },
    x: 0, y: 1.02, yanchor: "bottom",
  },
  hoverlabel: { namelength: -1 },
  bargap: 0.3,
  xaxis: axis,
  yaxis: { ...axis, ticklabelstandoff: 6 },
};
const config = {
  responsive: true,
  displaylogo: false,
  typesetMath: false,
  modeBarButtons: [["toImage", "zoom2d", "pan2d", "autoScale2d", "resetScale2d"]],
  toImageButtonOptions: { format: "svg" },
};
for (const plot of document.querySelectorAll(".plot")) {
  const figure = JSON.parse(plot.nextElementSibling.textContent);
  const { height = 310, ...own } = figure.layout;
  plot.style.height = height + "px";
  const drawn = { ...figure, layout: { showlegend: true, ...own, template: { layout } }, config };
  Plotly.newPlot(plot, drawn).then(() => {
    // A legend of many rows would otherwise take its room from the figure.
    const legend = plot.querySelector(".legend .bg")?.getBBox().height ?? 0;
    plot.style.height = height + legend + "px";
    Plotly.Plots.resize(plot);
  });
}
