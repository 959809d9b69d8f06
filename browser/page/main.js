// The entry point. The gateway joins these files in one function, and runs it in an isolated world of every frame.

/** @type {Record<string, (request: any) => unknown>} */
const METHODS = {
  aim,
  beginTyping,
  bringIntoView,
  candidates,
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
  scrollArea,
  testedValues,
  typedValue,
  unveil,
  useStorage,
  veil,
  watchChanges,
};

/** @param {{method: string, request: unknown, numbering?: {next: number, known: number}, typable: SecretKind[]}} call */
async function call({ method, request, numbering, typable }) {
  if (numbering) continueNumbering(numbering);
  typableSecrets = typable;
  attachListeners();
  const secrets = newSecrets();
  /** @param {object} result */
  const reply = (result) => JSON.stringify({ ...result, secrets: [...secrets, ...newSecrets()], highestRef });
  try {
    return reply({ value: (await METHODS[method]?.(request)) ?? null });
  } catch (error) {
    return reply({
      refusal:
        error instanceof Refusal
          ? { code: error.code, message: error.message }
          : { code: "script", message: String(error) },
    });
  }
}

guardSecretFields();
guardPresses();
watchReactions();
attachListeners();
announceHoldableNavigations();
Object.assign(globalThis, { chaperone: { call, elementOf, suspectHosts, adoptClosedRoot, adoptFrame } });
