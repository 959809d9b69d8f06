// Waiting for the page, and knowing whether it has put work off until later.
// Timers and frame callbacks are numbered by counters that all worlds share, so a gap in our own numbers is the page's.

let ownCallbacks = 0;
let callbacksAtMark = -1;
let awaitsInput = false;

/** No timer: none goes off in a document that may not run scripts, and a page can clear ours. */
function pause(milliseconds = 0) {
  return scheduler.postTask(() => {}, { delay: milliseconds });
}

/** Lets the tasks that are queued now run, and those that they queue. */
function queuedTasks() {
  return pause().then(() => pause());
}

/** Resolves after the next frame and the tasks queued by then. A frame that is out of sight draws none, hence the limit. */
function nextFrame() {
  ownCallbacks++;
  return Promise.race([new Promise(requestAnimationFrame).then(() => pause()), pause(50)]);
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

/** Whether more than the queued tasks is due since the mark. */
async function hasPutWorkOff() {
  await queuedTasks();
  return callbacksOfPage() !== callbacksAtMark;
}
