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
  locate: (/** @type {{ref: number}} */ { ref }) => ref,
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
  readAhead,
  reportChanges,
  revision,
  scrollArea,
  testedValues,
  typedValue,
  useStorage,
  veil,
  warmUp,
};

const MOST_CHARACTERS = 32_000_000;

/** `search` finds the element that the request is about, which saves a call of its own.
 * @param {{method: string, request: object | null, search?: Search, numbering?: Numbering, typable: SecretKind[]}} call */
async function call({ method, request, search, numbering, typable }) {
  if (numbering) continueNumbering(numbering);
  typableSecrets = typable;
  stopReadingAhead();
  attachListeners();
  // Apart from the reply, which nobody may be waiting for any more.
  tellGateway({});
  let found = /** @type {number | null} */ (null);
  /** @param {string} key @param {string} json */
  const reply = (key, json) => {
    // Components come to life together, and this one may echo another's secret.
    if (hasMetNewRoot) allScopes();
    tellGateway({});
    return `{"${key}":${json},"found":${found},"highestRef":${highestRef}}`;
  };
  try {
    // A reply about an element names it, and the name may echo a secret.
    if (search || (request && "ref" in request && request.ref !== null)) walkIfChanged();
    if (search) found = locate(search);
    const value = JSON.stringify((await METHODS[method]?.(search ? { ...request, ref: found } : request)) ?? null);
    if (value.length > MOST_CHARACTERS) throw new Refusal("too_large", "32 million characters");
    return reply("value", value);
  } catch (error) {
    const { code, message } = error instanceof Refusal ? error : { code: "script", message: String(error) };
    return reply("refusal", JSON.stringify({ code, message }));
  }
}

guardSecretFields();
guardPresses();
confirmTexts();
watchReactions();
followDeferredBoxes();
markScheduleOnInput();
attachListeners();
announceHoldableNavigations();
Object.assign(globalThis, {
  chaperone: { call, elementOf, suspectHosts, adoptClosedRoot, adoptFrame, forgetChanges, unveil },
});
