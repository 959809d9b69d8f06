// Work that is done while the agent is thinking. It hands out no refs: an agent can use only those that it was shown.

/** The walk, and the gateway's name for the state of the page in which it began. */
let ahead = /** @type {{revision: string, outline: Outline} | null} */ (null);
let interruptions = 0;
let isWarm = false;

/** As a rule, under a millisecond. */
const NODES_A_SLICE = 250;

/** The first use of each part of the DOM costs a new world time, which its first command need not pay. */
function warmUp() {
  const root = document.body;
  if (isWarm || !root) return;
  isWarm = true;
  const start = new Outline({ withText: true }).begin(root);
  start.advance(NODES_A_SLICE);
  const control = start.lines.find((line) => CONTROL_ROLES.has(line.role))?.element ?? root;
  for (const use of [controlOf, isDisabled, pointsInView]) use(control);
  pressReaches(elementAt(0, 0), control);
  canonicalSelector("p");
  getSelection();
  forgetPlainFields();
}

/** Reads in slices, between which a command can come. Returns whether it got to the end with the page unchanged.
 * @param {{revision: string, disturbances: number}} request */
async function readAhead(request) {
  const [root, began] = [wholePage(), interruptions];
  if (ahead?.revision !== request.revision && root)
    ahead = { revision: request.revision, outline: new Outline({ withText: true }).begin(root) };
  while (ahead && began === interruptions && request.disturbances === disturbances) {
    const isDone = ahead.outline.advance(NODES_A_SLICE);
    forgetPlainFields();
    if (isDone) return true;
    await pause();
  }
  return false;
}

function stopReadingAhead() {
  interruptions++;
}

function forgetReadingAhead() {
  ahead = null;
}

/** What was read ahead at this revision, unless finishing it would take longer than a walk without the text.
 * @param {string | null} revision @param {boolean} withText */
function outlineAhead(revision, withText) {
  return ahead?.revision === revision && (withText || ahead.outline.advance(0)) ? ahead.outline : null;
}
