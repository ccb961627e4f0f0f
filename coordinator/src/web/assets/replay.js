// Plays each [data-replay], whose data replay.rs describes, on a canvas.

// A cell's side, in pixels.
const CELL = { least: 7, most: 76, inLegend: 30 };
const OUTLINE = { color: "#2b3138", width: 4 };
const darkness = matchMedia("(prefers-color-scheme: dark)");

// Sizes a canvas, and returns a function that replaces its picture with some sprites.
function painter(canvas, replay, cell, [left, top, width, height]) {
  const style = getComputedStyle(canvas);
  const shade = (paint) => (paint?.startsWith("--") ? style.getPropertyValue(paint) : paint);
  const figures = replay.figures.map((shapes) =>
    shapes.map(([path, line, paint, hasOutline]) => [new Path2D(path), line, shade(paint), hasOutline]),
  );
  const tints = replay.looks.map(([, , tint]) => shade(tint));
  // Whole dots to a cell, so that no seam shows between cells.
  const zoom = Math.round(cell * devicePixelRatio) / replay.cell;
  Object.assign(canvas, { width: Math.round(width * zoom), height: Math.round(height * zoom) });
  canvas.style.width = `${canvas.width / devicePixelRatio}px`;
  const context = Object.assign(canvas.getContext("2d"), {
    font: `600 ${replay.cell}px ${style.fontFamily}`,
    textAlign: "center",
    textBaseline: "middle",
    lineCap: "round",
    lineJoin: "round",
  });
  const stroke = (path, lineWidth, strokeStyle) => Object.assign(context, { lineWidth, strokeStyle }).stroke(path);

  function draw([look, x, y]) {
    const [subject, , , opacity, [across, down], turn] = replay.looks[look];
    context.setTransform(zoom, 0, 0, zoom, (x - left) * zoom, (y - top) * zoom);
    context.rotate((turn * Math.PI) / 180);
    context.scale(across / 100, down / 100);
    Object.assign(context, { globalAlpha: opacity / 100, fillStyle: tints[look] });
    if (typeof subject === "string") return context.fillText(subject, 0, 0);
    for (const [path, line, paint, hasOutline] of figures[subject]) {
      if (hasOutline) stroke(path, line + OUTLINE.width, OUTLINE.color);
      if (line) stroke(path, line, paint ?? tints[look]);
      else Object.assign(context, { fillStyle: paint ?? tints[look] }).fill(path);
    }
  }

  return (sprites) => {
    context.resetTransform();
    context.clearRect(0, 0, canvas.width, canvas.height);
    sprites.forEach(draw);
  };
}

function setUp(player) {
  const replay = JSON.parse(player.dataset.replay);
  const [stage, canvas, button, slider, speed, position, caption] =
    [".stage", ".stage canvas", ".play", "input", ".speed", ".position", ".caption"].map((part) => player.querySelector(part));
  const last = replay.frames.length - 1;
  const layerOf = ([look]) => replay.looks[look][1];
  replay.sprites.sort((one, other) => layerOf(one) - layerOf(other));
  let paint, painted, animation;

  function show(index) {
    if (index === painted) return;
    const [text, focus] = replay.frames[index];
    paint(replay.sprites.filter(([, , , first, frames]) => index >= first && index < first + frames));
    painted = slider.value = index;
    caption.textContent = text;
    position.textContent = `${(index + 1).toLocaleString("en")} of ${(last + 1).toLocaleString("en")}`;
    if (focus !== null) stage.scrollLeft = (focus / 100) * canvas.clientWidth - stage.clientWidth / 2;
  }

  function layOut() {
    const fitting = replay.cell * Math.min(player.clientWidth / replay.width, (innerHeight - 200) / replay.height);
    const cell = Math.max(CELL.least, Math.min(CELL.most, Math.floor(fitting)));
    paint = painter(canvas, replay, cell, [0, 0, replay.width, replay.height]);
    painted = undefined;
    const square = [-replay.cell / 2, -replay.cell / 2, replay.cell, replay.cell];
    player.querySelectorAll(".key canvas").forEach((swatch, index) => {
      painter(swatch, replay, CELL.inLegend, square)(replay.legend[index]);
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
