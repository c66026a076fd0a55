// Plays what report/stent_film.py packs. Lengths are in µm, with y upwards from the axis.
(async () => {
  const WIDTH = 1500, COLUMNS = 150, STEP = WIDTH / COLUMNS, FRAME_MS = 90;
  const figure = document.querySelector(".film");
  const [canvas, button, slider, day] = ["canvas", "button", "input", "output"].map(
    tag => figure.querySelector(tag));
  const colours = [...figure.querySelectorAll("li i")].map(
    key => key.style.getPropertyValue("--colour"));

  const bytes = Uint8Array.from(atob(figure.dataset.film), letter => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const film = await new Response(stream).json();
  film.pictures.reduce((last, picture) => {
    for (const name in picture) {
      picture[name] = Int16Array.from(picture[name], (change, i) => change + (last[name]?.[i] ?? 0));
    }
    return picture;
  }, {});

  const pen = canvas.getContext("2d"), field = new OffscreenCanvas(COLUMNS, COLUMNS);
  const scale = canvas.width / WIDTH, along = column => (column + 0.5) * STEP;

  function drawFlow({speed, lines}) {
    const image = new ImageData(COLUMNS, COLUMNS), still = [244, 249, 251], fast = [11, 110, 138];
    speed.forEach((shade, i) => {
      const mixed = still.map((own, k) => own + (fast[k] - own) * shade / film.shades);
      image.data.set([...mixed, 255], 4 * i);
    });
    field.getContext("2d").putImageData(image, 0, 0);
    pen.resetTransform();
    pen.clearRect(0, 0, canvas.width, canvas.height);
    pen.drawImage(field, 0, 0, canvas.width, canvas.height);
    pen.setTransform(scale, 0, 0, -scale, 0, canvas.height / 2);
    pen.beginPath();
    lines.forEach((y, i) => pen[i % COLUMNS ? "lineTo" : "moveTo"](along(i % COLUMNS), y));
    Object.assign(pen, {strokeStyle: "#ffffffb0", lineWidth: 2.5}).stroke();
  }

  function drawWall({x, y, radius, kind, walls, sheltered}) {
    for (let own = 0; own < 4; own++) {
      pen.beginPath();
      kind.forEach((each, i) => {
        if (each !== own) return;
        pen.moveTo(x[i] + radius[i], y[i]);
        pen.arc(x[i], y[i], radius[i], 0, 2 * Math.PI);
      });
      Object.assign(pen, {fillStyle: colours[own], strokeStyle: "#00000030", lineWidth: 1.2});
      pen.fill();
      pen.stroke();
    }
    pen.fillStyle = colours[4];
    for (const [x, y, across, up] of film.struts) pen.fillRect(x - across, y - up, 2 * across, 2 * up);
    pen.fillStyle = colours[5];
    sheltered.forEach((low, i) => {
      if (low) pen.fillRect(i % COLUMNS * STEP, walls[i] - (i < COLUMNS ? 0 : 9), STEP, 9);
    });
  }

  function show(frame) {
    const [hour, picture] = film.frames[slider.value = frame];
    drawFlow(film.pictures[picture]);
    drawWall(film.pictures[picture]);
    day.value = `Day ${(hour / 24).toFixed(1)}`;
  }

  let timer = null;
  function pause() {
    clearInterval(timer);
    [timer, button.textContent] = [null, "Play"];
  }
  function play() {
    if (slider.value === slider.max) show(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      if (slider.value === slider.max) pause();
      else show(slider.valueAsNumber + 1);
    }, FRAME_MS);
  }
  button.onclick = () => (timer ? pause() : play());
  slider.oninput = () => { pause(); show(slider.valueAsNumber); };
  figure.querySelector(".fastest").textContent = film.fastest.toFixed(2);
  show(slider.max = film.frames.length - 1);
})();
