// Appended to MiniWoB's core. It seeds the episode, lifts the time limit and marks the start in the log.
Math.seedrandom(new URLSearchParams(location.search).get("seed"));
Object.defineProperty(core, "EPISODE_MAX_TIME", { get: () => 600_000, set() {} });
console.log("New episode");
