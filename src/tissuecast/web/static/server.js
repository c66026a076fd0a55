// Asking the server for work, and passing files to and from the user.

const GONE = "tissuecast is not running. Start it again and reload this page: what you typed is kept.";
const TOO_LARGE = "That is too large for this page. Check that it is the right file.";

/** The server's reason for giving no result. `problems` are by field, and may be empty. */
export class Refusal extends Error {
  constructor(message, problems = {}) {
    super(message);
    this.problems = problems;
  }
}

/** The result of an action. Aborting `signal` hangs up, which stops the work. */
export async function ask(action, values, {signal, onProgress} = {}) {
  try {
    const response = await fetch(action, {
      method: "POST",
      headers: {"Content-Type": "application/json"},
      body: JSON.stringify(values),
      signal,
    });
    if (!response.ok) throw new Refusal(response.status === 413 ? TOO_LARGE : await response.text());
    for await (const line of lines(response)) {
      signal?.throwIfAborted();
      if (line.result) return line.result;
      if (line.problems) throw new Refusal("Complete or correct the marked fields.", line.problems);
      if (line.failure) throw new Refusal(line.failure);
      if (line.stage) onProgress?.(line);
    }
  } catch (error) {
    if (error instanceof Refusal || signal?.aborted) throw error;
  }
  throw new Refusal(GONE);
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const whole = piece.value.split("\n");
    whole[0] = rest + whole[0];
    rest = whole.pop();
    yield* whole.map(line => JSON.parse(line));
  }
}

/** Chosen files as the server takes them. Their limit, `data-most-mb`, stands on the chooser. */
export async function uploads(chooser) {
  const files = [...chooser.files], {mostMb} = chooser.dataset;
  if (files.reduce((sum, file) => sum + file.size, 0) > mostMb * 1e6) {
    throw new Refusal(`That is over ${mostMb} MB, the limit here. Check that it is the right file.`);
  }
  return Promise.all(files.map(file => new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({name: file.name, base64: reader.result.split("base64,")[1] ?? ""});
    reader.onerror = () => reject(new Refusal(`${file.name} cannot be read. Choose it again.`));
    reader.readAsDataURL(file);
  })));
}

/** Hand the user a file that the server made. */
export function download({name, text}) {
  const href = URL.createObjectURL(new Blob([text], {type: "application/octet-stream"}));
  Object.assign(document.createElement("a"), {href, download: name}).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
