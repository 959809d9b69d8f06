// Finds elements by selector or by what they say.

/** @typedef {{selector: string, secretValues: string[], index: number | null}} Search */

const ATTRIBUTE_TEST = /\[(?:[^|\]=]*\|(?!=))?((?:\\.|[^~|^$*=\]\\])+)[~|^$*]?="(?:[^"\\]|\\.)*"(?: [is])?\]/g;
const ARIA_NAMED = "[aria-label], [aria-labelledby]";

let lastCandidates = /** @type {Element[]} */ ([]);

/** A selector in the browser's own spelling, in which attribute tests have one form.
 * @param {string} selector */
function canonicalSelector(selector) {
  try {
    const sheet = new CSSStyleSheet();
    document.createDocumentFragment().querySelector(selector);
    sheet.insertRule(`${selector}{}`);
    return /** @type {CSSStyleRule} */ (sheet.cssRules[0]).selectorText;
  } catch {
    throw new Refusal("bad_selector", `${JSON.stringify(selector)} is neither a ref such as @e3 nor a CSS selector`);
  }
}

/** The values that a selector's attribute tests would look at, for the gateway to pick out those with secrets.
 * @param {{selector: string}} request */
function testedValues({ selector }) {
  const names = new Set([...canonicalSelector(selector).matchAll(ATTRIBUTE_TEST)].map((test) => test[1] ?? ""));
  return [...new Set([...names].flatMap((name) => holdersOf(name).map(({ value }) => value)))];
}

/** @param {string} name An attribute's name as a selector spells it. */
function holdersOf(name, scopes = allScopes()) {
  return queryAll(`[*|${name}]`, scopes).flatMap((element) => {
    const attributes = [...builtIn(element, "attributes")].filter(
      (it) => CSS.escape(it.localName).toLowerCase() === name.toLowerCase(),
    );
    return attributes.map(({ value }) => ({ element, value }));
  });
}

/** An attribute that holds a secret passes no test of its value, or a selector could guess it letter by letter.
 * @param {{selector: string, secretValues: string[]}} request */
function matchesOf({ selector, secretValues }, scopes = allScopes()) {
  const blinded = canonicalSelector(selector).replace(ATTRIBUTE_TEST, (test, name) => {
    const secret = holdersOf(name, scopes).filter(
      ({ element, value }) => secretValues.includes(value) || (/^value$/i.test(name) && secretKind(element)),
    );
    return test + [...new Set(secret.map(({ value }) => `:not([*|${name}="${CSS.escape(value)}"])`))].join("");
  });
  return queryAll(blinded, scopes);
}

/** The `index`th match (from the end if negative), or else the first that is shown.
 * @param {Search} request */
function locate(request) {
  const { selector, index } = request;
  // The document's own matches come first, so its roots need not be searched if one of those is shown.
  const near = index === null && matchesOf(request, [document]).find(isShown);
  if (near) return refOf(near);
  const matches = matchesOf(request);
  const element = index === null ? (matches.find(isShown) ?? matches[0]) : matches.at(index);
  if (element) return refOf(element);
  throw new Refusal(
    "not_found",
    `${matches.length ? `only ${matches.length} elements match` : "nothing matches"} ${JSON.stringify(selector)}`,
  );
}

/**
 * Shown elements whose text, label, placeholder, test id or name contains `text`, with what each says. The gateway
 * matches again after redaction, so that a match says nothing about a secret.
 * @param {{by: "text" | "label" | "placeholder" | "testid" | "role", text: string, role: string | null,
 *   spansLines: boolean}} request
 */
function candidates({ by, text, role, spansLines }) {
  const wanted = folded(text);
  /** @param {string} said */
  const isMatch = (said) => folded(said).includes(wanted);
  /** Where to look, and what each element there says.
   * @type {Record<typeof by, [() => Element[], (element: Element) => string | null]>} */
  const locators = {
    text: [() => innermostSaying(isMatch), (it) => (it instanceof HTMLInputElement ? nameOf(it) : textOf(it))],
    label: [
      () => queryAll(`${MAY_HAVE_ROLE}, ${ARIA_NAMED}`),
      (it) => ((isControl(it) && roleOf(it) !== "link") || matchesCss(it, ARIA_NAMED) ? nameOf(it) : null),
    ],
    placeholder: [() => queryAll("[placeholder]"), (it) => it.getAttribute("placeholder")],
    testid: [() => queryAll("[data-testid]"), (it) => it.getAttribute("data-testid")],
    role: [() => queryAll(MAY_HAVE_ROLE), (it) => (roleOf(it) === role ? nameOf(it) : null)],
  };
  const [search, saidBy] = locators[by];
  const [modal, pieces] = [topModal(), secretPieces()];
  const holders = withAncestors(pieces.keys());
  /** @param {Element} element */
  const rendered = (element) => renderedText(element, () => pieces);
  // Words on lines of their own have no space between them in the markup.
  const squeezed = (/** @type {string} */ said) => folded(said).replaceAll(" ", "");
  const elements = spansLines ? innermostSaying((said) => squeezed(said).includes(squeezed(text))) : search();
  const found = elements.flatMap((element) => {
    const plain = saidBy(element);
    const said = spansLines || (plain !== null && holders.has(element) && isMatch(plain)) ? rendered(element) : plain;
    if (said === null || !isMatch(said) || !isShown(standIn(element))) return [];
    return modal && !isInside(element, modal) ? [] : [{ element, text: tidy(said) }];
  });
  lastCandidates = found.map(({ element }) => element);
  return found.map(({ element, text }) => ({ text, isControl: nearest(element, isControl) !== null }));
}

/** Only the one that is picked gets a ref, or the next ref's number would tell how many had matched.
 * @param {{index: number}} request */
function pickCandidate({ index }) {
  return refOf(/** @type {Element} */ (lastCandidates.splice(0)[index]));
}

/** The lower case of a sigma depends on what follows it.
 * @param {string} text */
function folded(text) {
  return tidy(text).toLowerCase().replaceAll("ς", "σ");
}

/** The innermost elements whose text matches, and the inputs that are buttons, in the order of the page.
 * @param {(text: string) => boolean} isMatch */
function innermostSaying(isMatch) {
  const scopes = allScopes();
  const buttons = new Set(knownElements("input").filter((it) => roleOf(it) === "button"));
  const aboveButtons = /** @type {Set<Element>} */ (new Set());
  for (const button of buttons) {
    let above = button.parentElement;
    for (; above && !aboveButtons.has(above); above = builtIn(above, "parentElement")) aboveButtons.add(above);
  }
  const found = /** @type {Element[]} */ ([]);
  /** Returns whether it or a later sibling matches. @param {Element | null} first */
  const search = (first) => {
    let hasMatch = false;
    for (let child = first; child; child = builtIn(child, "nextElementSibling")) {
      const [matches, place] = [isMatch(textOf(child)), found.length];
      const isDeeper = (matches || aboveButtons.has(child)) && search(builtIn(child, "firstElementChild"));
      const isText = matches && !isDeeper && !UNRENDERED_TAGS.has(child.localName) && !isField(child);
      if (isText || buttons.has(child)) found.splice(place, 0, child);
      hasMatch ||= matches;
    }
    return hasMatch;
  };
  for (const scope of scopes) search(scope.firstElementChild);
  return found;
}
