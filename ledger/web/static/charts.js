// Drawing the server's Vega-Lite specifications, and saving them as SVG.

const SAVED_WIDTH = 1010;
const views = new Map();
const script = document.getElementById("vega");
const library = new Promise((resolve, reject) => {
  if (window.vegaEmbed) resolve();
  script.addEventListener("load", resolve);
  const fail = () => reject(new Error("the chart library did not load"));
  script.addEventListener("error", fail);
  addEventListener("load", fail);
});

const sized = (figure, width) => ({ ...JSON.parse(figure.dataset.spec), width });

async function embed(canvas, spec) {
  await library;
  // `ast` interprets expressions, so that the page's policy can forbid eval.
  const options = { actions: false, renderer: "svg", ast: true, defaultStyle: false, mode: "vega-lite" };
  const { view } = await vegaEmbed(canvas, spec, { ...options, tooltip: { disableDefaultStyle: true } });
  // A legend's rows follow from the width that the first layout leaves, so only a second makes room for them all.
  return view.resize().runAsync();
}

async function drawOne(figure, follow) {
  const spec = sized(figure, figure.clientWidth);
  try {
    const canvas = document.createElement("div");
    const view = await embed(canvas, spec);
    view.addEventListener("click", (_, item) => item?.datum?.link && follow(item.datum.link));
    views.get(figure)?.finalize();
    views.set(figure, view);
    figure.replaceChildren(canvas);
  } catch (error) {
    const message = `This chart cannot be drawn: ${error.message}. Its figures are below.`;
    figure.replaceChildren(Object.assign(document.createElement("p"), { className: "error", textContent: message }));
  }
  figure.dataset.width = spec.width;
}

/** Draw each chart that is new, or whose room has changed. */
export async function drawCharts(follow) {
  for (const [figure, view] of views) {
    if (!figure.isConnected) {
      view.finalize();
      views.delete(figure);
    }
  }
  document.getElementById("vg-tooltip-element")?.classList.remove("visible");
  const figures = [...document.querySelectorAll("figure[data-spec]")];
  await Promise.all(figures.filter((each) => each.dataset.width != each.clientWidth).map((each) => drawOne(each, follow)));
}

/** Until a new chart is drawn the old one stands in for it, so that nothing flickers as a slider moves. */
export function keepDrawings(from, to) {
  const old = [...from.querySelectorAll("figure[data-spec]")];
  for (const figure of to.querySelectorAll("figure[data-spec]")) {
    const at = old.findIndex((each) => each.ariaLabel === figure.ariaLabel);
    if (at >= 0) figure.append(...old.splice(at, 1)[0].childNodes);
  }
}

/** Away from its page, a chart has to say what it is of, and at which moment. */
export async function saveChart(button) {
  const texts = (selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent.replace(/ ×$/, ""));
  const subject = texts(`.panels > data, #${button.closest(".part").id} > data, .filters a`);
  const lines = [subject.join(" · "), ...texts(".meaning, .receipt")].flatMap((line) => line.match(/\S.{0,159}(?=\s|$)/g) ?? []);
  const title = { text: button.dataset.save, subtitle: lines, anchor: "start", frame: "bounds", offset: 14, subtitleFontSize: 11 };
  const spec = sized(button.closest(".panel").querySelector("figure"), SAVED_WIDTH);
  const view = await embed(document.createElement("div"), { ...spec, title });
  const href = URL.createObjectURL(new Blob([await view.toSVG()], { type: "image/svg+xml" }));
  view.finalize();
  const name = [button.dataset.save, document.querySelector(".panels > data[value]:not([value=''])")?.value, ...new Set(texts(".slider output"))];
  const download = `${name.filter(Boolean).join(" ").replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 150)}.svg`;
  Object.assign(document.createElement("a"), { href, download }).click();
  URL.revokeObjectURL(href);
}
