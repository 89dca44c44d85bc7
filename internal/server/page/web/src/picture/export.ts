import type { Box } from "../scene/layout";

const painted = [
  "fill", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linecap", "stroke-linejoin", "paint-order", "font-family", "font-size", "font-weight",
];

/** Copies the whole picture with its styles as attributes, so that it needs no style sheet. */
function standalone(svg: SVGSVGElement, box: Box): string {
  const copy = svg.cloneNode(true) as SVGSVGElement;
  const originals = svg.querySelectorAll("*");
  copy.querySelectorAll("*").forEach((element, i) => {
    const style = getComputedStyle(originals[i]);
    for (const name of painted) element.setAttribute(name, style.getPropertyValue(name));
  });
  const ground = document.createElementNS(svg.namespaceURI, "rect");
  for (const [name, value] of Object.entries({ ...box, fill: getComputedStyle(document.body).backgroundColor })) ground.setAttribute(name, String(value));
  copy.prepend(ground);
  copy.querySelector(".world")!.removeAttribute("transform");
  copy.setAttribute("viewBox", `${box.x} ${box.y} ${box.width} ${box.height}`);
  copy.setAttribute("width", String(box.width));
  copy.setAttribute("height", String(box.height));
  return new XMLSerializer().serializeToString(copy);
}

async function rasterise(address: string, box: Box): Promise<string> {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: box.width * 2, height: box.height * 2 });
  canvas.getContext("2d")!.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}

export async function save(svg: SVGSVGElement, box: Box, format: "svg" | "png") {
  const address = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(standalone(svg, box))}`;
  const href = format === "svg" ? address : await rasterise(address, box);
  Object.assign(document.createElement("a"), { href, download: `svcmap.${format}` }).click();
}
