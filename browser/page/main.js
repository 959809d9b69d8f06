// The entry point. The gateway joins these files in one function, and runs it in an isolated world of every frame.

/** @type {Record<string, (request: any) => unknown>} */
const METHODS = {
  aim,
  beginTyping,
  bringIntoView,
  candidates,
  changesAtRest,
  checkable,
  chooseOptions,
  count: (request) => matchesOf(request).length,
  drawn,
  evidence: ({ ref }) => evidenceFor(ref === null ? focusedElement() : elementOf(ref)),
  exportDatabases,
  fileInput,
  focusOn,
  importDatabases,
  inkAlways,
  inkBoxes,
  inkLinks,
  inkTexts,
  keyTarget,
  locate,
  location: () => ({ title: document.title, url: location.href }),
  lookForSecrets: () => void allScopes(),
  optionsOf,
  optionTaken,
  outline,
  pageText: () => pageText(),
  pickCandidate,
  pointFromFrame,
  pressLanded,
  read,
  reportChanges,
  revision,
  scrollArea,
  testedValues,
  typedValue,
  unveil,
  useStorage,
  veil,
};

const MOST_CHARACTERS = 32_000_000;

/** @param {{method: string, request: unknown, numbering?: {next: number, known: number}, typable: SecretKind[]}} call */
async function call({ method, request, numbering, typable }) {
  if (numbering) continueNumbering(numbering);
  typableSecrets = typable;
  attachListeners();
  const secrets = newSecrets();
  /** @param {string} key @param {string} json */
  const reply = (key, json) =>
    `{"${key}":${json},"secrets":${JSON.stringify([...secrets, ...newSecrets()])},"highestRef":${highestRef}}`;
  try {
    const value = JSON.stringify((await METHODS[method]?.(request)) ?? null);
    if (value.length > MOST_CHARACTERS) throw new Refusal("too_large", "32 million characters");
    return reply("value", value);
  } catch (error) {
    const { code, message } = error instanceof Refusal ? error : { code: "script", message: String(error) };
    return reply("refusal", JSON.stringify({ code, message }));
  }
}

/** The first use of each part of the DOM costs a new world some milliseconds, which the first command need not pay. */
function warmUpWhenIdle() {
  const warmUp = () => {
    const field = document.createElement("form").appendChild(document.createElement("input"));
    for (const use of [controlOf, judgeField, isShown]) use(field);
    canonicalSelector("p");
  };
  if (window === top) listenFirst("DOMContentLoaded", () => whenIdle(warmUp));
}

guardSecretFields();
guardPresses();
watchReactions();
markScheduleOnInput();
warmUpWhenIdle();
attachListeners();
announceHoldableNavigations();
Object.assign(globalThis, { chaperone: { call, elementOf, suspectHosts, adoptClosedRoot, adoptFrame, forgetChanges } });
