// Masks in COCO's forms, painted on a canvas: polygons, or run lengths down the columns, compressed or not.

/** `marks` are {mask, colour}, and `scale` is screen pixels for each of the photo's. */
export function paintMasks(canvas, marks, scale) {
  canvas.hidden = !marks.length;
  if (canvas.hidden) return;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(scale * devicePixelRatio, scale * devicePixelRatio);
  for (const { mask, colour } of marks) {
    canvas.style.color = colour; // which resolves a variable
    context.fillStyle = getComputedStyle(canvas).color;
    context.fill(Array.isArray(mask) ? polygons(mask) : columns(mask), "evenodd");
  }
}

function polygons(outlines) {
  return new Path2D(outlines.map((points) => `M ${points.join(" ")} Z`).join(" "));
}

function columns({ size: [height], counts }) {
  const path = new Path2D();
  let at = 0;
  (Array.isArray(counts) ? counts : decompress(counts)).forEach((run, index) => {
    const end = at + run;
    while (index % 2 && at < end) {
      const length = Math.min(end - at, height - (at % height));
      path.rect(Math.floor(at / height), at % height, 1, length);
      at += length;
    }
    at = end;
  });
  return path;
}

/** Five bits to a letter, signed, lowest first. From the fourth on, a run is given less the one two before it. */
function decompress(text) {
  const runs = [];
  let [value, unit] = [0, 1];
  for (const letter of text) {
    const code = letter.charCodeAt() - 48;
    value += (code & 31) * unit;
    unit *= 32;
    if (code & 32) continue;
    runs.push(value - (code & 16 ? unit : 0) + (runs.length > 2 ? runs.at(-2) : 0));
    [value, unit] = [0, 1];
  }
  return runs;
}
