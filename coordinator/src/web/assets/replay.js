// Plays each [data-replay], whose data replay.rs describes, on a canvas.

const CELL = { least: 9, most: 40, inLegend: 22 };
// The thickness of a lattice's walls, in cells.
const WALL = 0.2;
// Characters that stand for lines and dots are drawn as such: left, top, width and height in cells.
const [UPRIGHT, LEVEL] = [[0.46, 0, 0.08, 1], [0, 0.46, 1, 0.08]];
const STROKES = new Map([["|", [UPRIGHT]], ["--", [LEVEL]], ["+", [UPRIGHT, LEVEL]], [".", [[0.43, 0.43, 0.14, 0.14]]]]);
const darkness = matchMedia("(prefers-color-scheme: dark)");

// A function that paints a tile of the palette, in the page's present colours.
function painter(canvas, { palette, lattice }, width, height) {
  const style = getComputedStyle(canvas);
  const shade = (name, plain) => style.getPropertyValue(name === "plain" ? plain : `--tile-${name}`);
  const tiles = palette.map(([text, ink, paper]) => ({
    text: text.trim(),
    isSolid: ink === paper && ink !== "plain",
    ink: shade(ink, ["plain", "faint"].includes(paper) ? "--ink" : "--card"),
    paper: shade(paper, "--card"),
  }));
  const [background, font] = [shade("plain", "--card"), style.getPropertyValue("--mono")];
  const dots = (length) => Math.round(length * devicePixelRatio);
  Object.assign(canvas, { width: dots(width), height: dots(height) });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = Object.assign(canvas.getContext("2d"), { textAlign: "center", textBaseline: "middle" });
  return (number, ...edges) => {
    const { text, isSolid, ink, paper } = tiles[number];
    const [left, top, right, bottom] = edges.map(dots);
    const [across, down] = [right - left, bottom - top];
    const gap = !lattice && across > 14 ? 1 : 0;
    context.fillStyle = background;
    context.fillRect(left, top, across, down);
    context.fillStyle = paper;
    context.fillRect(left, top, across - gap, down - gap);
    if (isSolid || text === "") return;
    context.fillStyle = ink;
    if (STROKES.has(text)) {
      const stroke = ([x, y, w, h]) => context.fillRect(left + x * across, top + y * down, w * across, h * down);
      return STROKES.get(text).forEach(stroke);
    }
    context.font = `600 ${0.68 * Math.min(across, down)}px ${font}`;
    context.fillText(text, left + across / 2, top + down / 2 + 1);
  };
}

// Where each column or row begins, in cells, and where the last one ends.
function edgesOf(count, isLattice) {
  const edges = [0];
  for (let at = 0; at < count; at++) edges.push(edges[at] + (isLattice && at % 2 === 0 ? WALL : 1));
  return edges;
}

function picturesOf({ width, height, frames }) {
  let picture = new Uint16Array(width * height);
  return frames.map(([, , changes]) => {
    picture = picture.slice();
    for (let at = 0; at < changes.length; at += 2) picture[changes[at]] = changes[at + 1];
    return picture;
  });
}

function setUp(player) {
  const replay = JSON.parse(player.dataset.replay);
  const [stage, canvas, button, slider, speed, position, caption] =
    [".stage", ".stage canvas", ".play", "input", ".speed", ".position", ".caption"].map((part) => player.querySelector(part));
  const [pictures, last] = [picturesOf(replay), replay.frames.length - 1];
  const [columns, rows] = [replay.width, replay.height].map((count) => edgesOf(count, replay.lattice));
  let cell, paint, painted, animation;

  function show(index) {
    const [[text, focus], picture] = [replay.frames[index], pictures[index]];
    picture.forEach((tile, at) => {
      if (painted?.[at] === tile) return;
      const [column, row] = [at % replay.width, Math.floor(at / replay.width)];
      paint(tile, ...[columns[column], rows[row], columns[column + 1], rows[row + 1]].map((edge) => edge * cell));
    });
    painted = picture;
    slider.value = index;
    caption.textContent = text;
    position.textContent = `${(index + 1).toLocaleString("en")} of ${(last + 1).toLocaleString("en")}`;
    if (focus) stage.scrollLeft = columns[focus[0]] * cell - stage.clientWidth / 2;
  }

  function layOut() {
    const fitting = Math.min(player.clientWidth / columns.at(-1), (innerHeight - 200) / rows.at(-1));
    cell = Math.max(CELL.least, Math.min(CELL.most, Math.floor(fitting)));
    paint = painter(canvas, replay, cell * columns.at(-1), cell * rows.at(-1));
    painted = undefined;
    const size = CELL.inLegend;
    player.querySelectorAll(".key canvas").forEach((swatch, index) => {
      painter(swatch, replay, size, size)(replay.legend[index], 0, 0, size, size);
    });
    show(slider.valueAsNumber);
  }

  function pause() {
    cancelAnimationFrame(animation);
    animation = undefined;
    button.textContent = "Play";
  }

  function play() {
    let [place, before] = [slider.valueAsNumber === last ? 0 : slider.valueAsNumber, undefined];
    const advance = (now) => {
      // A hidden tab gets no frames, and should go on from where it was.
      place += (Math.min(now - (before ?? now), 250) * speed.value) / replay.pace;
      before = now;
      show(Math.min(Math.floor(place), last));
      if (place >= last) pause();
      else animation = requestAnimationFrame(advance);
    };
    button.textContent = "Pause";
    animation = requestAnimationFrame(advance);
  }

  button.addEventListener("click", () => (animation === undefined ? play() : pause()));
  slider.addEventListener("input", () => {
    pause();
    show(slider.valueAsNumber);
  });
  // Room for the longest caption, so that the legend does not jump.
  caption.style.minHeight = `${Math.max(...replay.frames.map(([text]) => text.split("\n").length))}lh`;
  addEventListener("resize", layOut);
  darkness.addEventListener("change", layOut);
  layOut();
}

document.querySelectorAll("[data-replay]").forEach(setUp);
