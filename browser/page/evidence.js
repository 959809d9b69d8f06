// What the gateway reads from a page for the owner.

/** @param {Element} element */
function isSubmitButton(element) {
  return (
    (element instanceof HTMLButtonElement || element instanceof HTMLInputElement) &&
    /^(submit|image)$/.test(element.type)
  );
}

/** @param {HTMLFormElement} form @returns {Element[]} */
function fieldsOf(form) {
  return [...builtIn(form, "elements")];
}

/** @param {Element} element */
function formOf(element) {
  const form = isField(element) || element instanceof HTMLButtonElement ? element.form : null;
  return /** @type {HTMLFormElement | null} */ (form ?? nearest(element, (it) => it instanceof HTMLFormElement));
}

/** Where a control leads: its link, or the action of the form that it submits.
 * @param {Element} element */
function destinationOf(element) {
  const form = isSubmitButton(element) || isTextField(element) ? formOf(element) : null;
  const written = form
    ? element.getAttribute("formaction") || form.getAttribute("action") || location.href
    : element.getAttribute("href");
  return written === null ? null : (URL.parse(written, document.baseURI)?.href ?? null);
}

/** A control as the write gate sees it.
 * @param {Element} element */
function controlOf(element) {
  const { role, name } = describe(element);
  const form = formOf(element);
  const isSearchForm =
    form !== null &&
    (enclosing(form, "search, [role=search]") !== null ||
      (form.querySelector("[type=search]") !== null &&
        fieldsOf(form)
          .filter(isTextField)
          .every((it, _, all) => all.length === 1 && roleOf(it) === "searchbox")));
  return {
    role,
    name,
    destination: destinationOf(element),
    searches:
      role === "searchbox" || (isSearchForm && (isTextField(element) || (isSubmitButton(element) && name.length <= 3))),
    toggles: matchesCss(element, "[aria-expanded], [aria-haspopup], [aria-pressed], summary"),
    holdsPiece: holdsPiece(element),
  };
}

/** How prices look, where their text would mislead: struck out, with raised cents, or in a field. No secret is
 * masked here: nobody is shown this text, and an agent could hide the total by typing it into a password field. */
function priceSpellings() {
  const spellings = /** @type {Map<Node, string>} */ (new Map());
  for (const element of queryAll("s, del, strike, sup, span, input[readonly]")) {
    const text = element instanceof HTMLInputElement ? element.value : (element.textContent ?? "").trim();
    if (text.length > 20 || !/\d/.test(text)) continue;
    const before = element.previousSibling ? textOf(element.previousSibling).trimEnd() : "";
    if (element instanceof HTMLInputElement) spellings.set(element, ` ${text} `);
    else if (element.localName === "sup" && /^\d\d$/.test(text) && /\d$/.test(before))
      spellings.set(element, `.${text}`);
    else if (getComputedStyle(element).textDecorationLine.includes("line-through")) spellings.set(element, " ");
  }
  return spellings;
}

/** @param {Element | null} control */
function evidenceFor(control) {
  const form = control && (control instanceof HTMLFormElement ? control : formOf(control));
  const owned = form ? fieldsOf(form) : [];
  // Script-driven pages and web components keep their fields outside any form's own list.
  const others = queryAll("input, select, textarea, [contenteditable]").filter(
    (it) => !owned.includes(it) && (form ? isInside(it, form) : isShown(it) && !formOf(it)),
  );
  const fields = [...owned, ...others].flatMap((field) => {
    const checked = checkedState(field);
    const type = field.getAttribute("type")?.toLowerCase();
    const value = checked
      ? "checked"
      : type === "hidden"
        ? /** @type {HTMLInputElement} */ (field).value
        : rawValue(field);
    if (checked === false || !value || matchesCss(field, ":disabled")) return [];
    const name = field.getAttribute("name") ?? "";
    const kind = type === "hidden" || type === "file" ? type : secretKind(field) ? "secret" : "shown";
    return [{ name, label: (kind !== "hidden" && nameOf(field)) || name, value, kind }];
  });
  const entry = /** @type {PerformanceNavigationTiming | undefined} */ (performance.getEntriesByType("navigation")[0]);
  return {
    url: location.href,
    title: document.title,
    text: pageText(priceSpellings),
    fields,
    isFromHistory: entry?.type === "back_forward",
  };
}

/** While a tab's navigation is held, its page answers nothing. So a page that may be held speaks first. */
function announceHoldableNavigations() {
  const actingWords = new RegExp(SETTINGS.actingWords, "i");
  navigation.addEventListener("navigate", ({ formData, destination, sourceElement }) => {
    if (!formData && (destination.sameDocument || !actingWords.test(destination.url))) return;
    const texts = inkTexts();
    const boxes = inkBoxes({ indexes: texts.map((_, index) => index) });
    tellGateway({ departure: { evidence: evidenceFor(sourceElement), ink: { texts, boxes, ...inkAlways() } } });
  });
}
