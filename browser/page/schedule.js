// Waiting for the page, and knowing whether it has put work off until later.
// Timers and frame callbacks are numbered by counters that all worlds share, so a gap in our own numbers is the page's.

let ownCallbacks = 0;
let callbacksAtMark = -1;
let awaitsInput = false;

/** @param {(value?: unknown) => void} callback @param {number} milliseconds */
function after(callback, milliseconds = 0) {
  ownCallbacks++;
  return setTimeout(callback, milliseconds);
}

/** Resolves after the next frame and the tasks queued by then. A frame that is out of sight draws none, hence the timer. */
function nextFrame() {
  return new Promise((resolve) => {
    ownCallbacks++;
    requestAnimationFrame(() => after(resolve));
    after(resolve, 50);
  });
}

/** How many timers, frame callbacks and idle callbacks the page has ever asked for. */
function callbacksOfPage() {
  const ignore = () => {};
  const [timer, frame, idle] = [setTimeout(ignore), requestAnimationFrame(ignore), requestIdleCallback(ignore)];
  clearTimeout(timer);
  cancelAnimationFrame(frame);
  cancelIdleCallback(idle);
  ownCallbacks += 3;
  return timer + frame + idle - ownCallbacks;
}

function markSchedule() {
  callbacksAtMark = callbacksOfPage();
  awaitsInput = false;
}

/** Counting asks for a frame, and a mouse's move would then have to wait for the one after. So it is done as input arrives. */
function markScheduleOnInput() {
  for (const type of ["pointerout", "pointerover", "pointermove", "pointerdown", "keydown", "beforeinput"]) {
    listenFirst(type, () => awaitsInput && markSchedule());
  }
}

/** Lets the tasks that are queued now run, and those that they queue, then says if more is due since the mark. */
async function hasPutWorkOff() {
  await new Promise((resolve) => after(() => after(resolve)));
  return callbacksOfPage() !== callbacksAtMark;
}
