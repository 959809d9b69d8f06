// Finds elements by selector or by what they say.

/** @typedef {{selector: string, secretValues: string[], index: number | null}} Search */

const ATTRIBUTE_TEST = /\[(?:[^|\]=]*\|(?!=))?((?:\\.|[^~|^$*=\]\\])+)[~|^$*]?="(?:[^"\\]|\\.)*"(?: [is])?\]/g;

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
function holdersOf(name) {
  return queryAll(`[*|${name}]`).flatMap((element) => {
    const attributes = [...element.attributes].filter(
      (it) => CSS.escape(it.localName).toLowerCase() === name.toLowerCase(),
    );
    return attributes.map(({ value }) => ({ element, value }));
  });
}

/** An attribute that holds a secret passes no test of its value, or a selector could guess it letter by letter.
 * @param {{selector: string, secretValues: string[]}} request */
function matchesOf({ selector, secretValues }) {
  const blinded = canonicalSelector(selector).replace(ATTRIBUTE_TEST, (test, name) => {
    const secret = holdersOf(name).filter(
      ({ element, value }) => secretValues.includes(value) || (/^value$/i.test(name) && secretKind(element)),
    );
    return test + [...new Set(secret.map(({ value }) => `:not([*|${name}="${CSS.escape(value)}"])`))].join("");
  });
  return queryAll(blinded);
}

/** The `index`th match (from the end if negative), or else the first that is shown.
 * @param {Search} request */
function locate(request) {
  const { selector, index } = request;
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
 * @param {{by: "text" | "label" | "placeholder" | "testid" | "role", text: string, role: string | null}} request
 */
function candidates({ by, text, role }) {
  const wanted = tidy(text).toLowerCase();
  /** @param {string} said */
  const isMatch = (said) => tidy(said).toLowerCase().includes(wanted);
  /** @type {Record<typeof by, (element: Element) => string | null>} */
  const readers = {
    text: (element) =>
      element instanceof HTMLInputElement
        ? roleOf(element) === "button"
          ? nameOf(element)
          : null
        : ownText(element, isMatch),
    label: (element) =>
      (isControl(element) && roleOf(element) !== "link") || element.matches("[aria-label], [aria-labelledby]")
        ? nameOf(element)
        : null,
    placeholder: (element) => element.getAttribute("placeholder"),
    testid: (element) => element.getAttribute("data-testid"),
    role: (element) => (roleOf(element) === role ? nameOf(element) : null),
  };
  const [modal, pieces] = [topModal(), secretPieces()];
  const found = queryAll("*").flatMap((element) => {
    const said = readers[by](element);
    if (said === null || pieces.has(element) || !isMatch(said) || !isShown(standIn(element))) return [];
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

/** The element's text, if it is the innermost one that matches.
 * @param {Element} element @param {(text: string) => boolean} isMatch */
function ownText(element, isMatch) {
  if (UNRENDERED_TAGS.has(element.localName) || isField(element) || !isMatch(element.textContent ?? "")) return null;
  for (let child = element.firstElementChild; child; child = child.nextElementSibling) {
    if (isMatch(child.textContent ?? "")) return null;
  }
  return element.textContent;
}
