// What was typed, kept so that a reload loses nothing. It is in this tab's session storage alone.
//
// A browser can bring a closed tab back with its storage, so the time of leaving is noted, and
// what was left for longer than a reload or a slip would take is dropped.

const MOST_MINUTES_AWAY = 30;

function dropIfLeftLong() {
  const left = Number(sessionStorage.getItem("left") ?? Date.now());
  const expired = Date.now() - left > MOST_MINUTES_AWAY * 60_000;
  if (expired) sessionStorage.clear();
  sessionStorage.removeItem("left");
  return expired;
}

dropIfLeftLong();
addEventListener("pagehide", () => sessionStorage.setItem("left", Date.now()));
addEventListener("pageshow", ({persisted}) => persisted && dropIfLeftLong() && location.reload());

export const recall = name => JSON.parse(sessionStorage.getItem(name));
export const keep = (name, value) => sessionStorage.setItem(name, JSON.stringify(value));
