// Which fields are for secrets, by what they and their neighbours are called.

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Field */

const PASSWORD_WORDS = new RegExp(SETTINGS.passwordField);
const PAYMENT_WORDS = new RegExp(SETTINGS.paymentField);
/** Also said of passports and customers, so these count only beside a payment field. */
const MAYBE_PAYMENT_WORDS = / (expiry|expiration|expires|exp date|valid (thru|until)|account (number|no)) /;
/** In India a "PIN code" is part of an address. */
const ADDRESS_WORDS = / (address|street|city|town|district|state|locality|landmark|postal|area|delivery) /;
const NEIGHBOURS_A_SIDE = 4;

/** @param {Field} field @returns {SecretKind | undefined} */
function judgeField(field) {
  const phrases = phrasesOf(field);
  const kind = kindAlone(field, phrases);
  if (kind) return kind;
  if (phrases.some((it) => MAYBE_PAYMENT_WORDS.test(it))) {
    return neighboursOf(field).some((it) => kindAlone(it, phrasesOf(it)) === "payment") ? "payment" : undefined;
  }
  if (!phrases.some((it) => it.includes(" pin code "))) return undefined;
  const isAddress = (/** @type {string} */ it) => ADDRESS_WORDS.test(it) && !/ e ?mail /.test(it);
  const isPostal =
    /postal/.test(field.autocomplete) || [field, ...neighboursOf(field)].flatMap(phrasesOf).some(isAddress);
  return isPostal ? undefined : "password";
}

/** @param {Field} field @param {string[]} phrases @returns {SecretKind | undefined} */
function kindAlone(field, phrases) {
  const autocomplete = field.getAttribute("autocomplete") ?? "";
  if (/cc-(number|csc|exp)/i.test(autocomplete) || phrases.some((it) => PAYMENT_WORDS.test(it))) return "payment";
  const isMasked =
    field.type === "password" ||
    /disc|circle|square/.test(getComputedStyle(field).getPropertyValue("-webkit-text-security"));
  if (isMasked || isCodeBox(field) || /password|one-time-code/i.test(autocomplete)) return "password";
  // "Enter your email to reset your password" labels no password.
  const mayHoldOne = !/^(email|search|select.*)$/.test(field.type) && !/username|email/.test(autocomplete);
  return mayHoldOne && phrases.some((it) => PASSWORD_WORDS.test(it) && !/ (hint|search) /.test(it))
    ? "password"
    : undefined;
}

/** @param {Field} field */
function phrasesOf(field) {
  const labels = [
    field.name,
    field.id,
    field.getAttribute("placeholder"),
    nameOf(field) || columnHeading(field) || precedingText(field) || followingText(field),
  ];
  return labels.flatMap((label) => (label && label.length <= 80 ? asWords(label) : []));
}

/** The nearest fields of the same form, before and after.
 * @param {Field} field */
function neighboursOf(field) {
  return /** @type {const} */ (["previousNode", "nextNode"]).flatMap((step) => {
    const walker = document.createTreeWalker(field.getRootNode(), NodeFilter.SHOW_ELEMENT);
    const found = /** @type {Field[]} */ ([]);
    walker.currentNode = field;
    while (found.length < NEIGHBOURS_A_SIDE && walker[step]()) {
      const element = /** @type {Element} */ (walker.currentNode);
      if (isTextField(element) || element instanceof HTMLSelectElement) found.push(element);
    }
    return found.filter((it) => it.form === field.form);
  });
}

/** The text just before a field that has no label, which people read as one.
 * @param {Element} field */
function precedingText(field) {
  /** @type {Node | null} */
  let node = field;
  for (let level = 0; node && level < 3; level++, node = node.parentNode) {
    for (let before = node.previousSibling; before; before = before.previousSibling) {
      if (before instanceof Element && (isField(before) || before.querySelector("input, select, textarea, a, button")))
        return "";
      if (before instanceof Element && matchesCss(before, "h1, h2, h3, a, button, script, style")) return "";
      const text = before instanceof Comment ? "" : textOf(before).trim();
      if (text) return text;
    }
  }
  return "";
}

/** The heading of a field's column, in a table whose first row has no field of its own.
 * @param {Element} field */
function columnHeading(field) {
  const cell = field.closest("td");
  const top = cell?.closest("table")?.rows[0];
  return cell && top && !top.querySelector("input, select, textarea") && top.cells.length > 1
    ? (top.cells[cell.cellIndex]?.textContent?.trim() ?? "")
    : "";
}

/** A label may float above its field, and come after it in the markup.
 * @param {Element} field */
function followingText(field) {
  const next = field.nextElementSibling;
  return next && matchesCss(next, "span, label:not([for])") && next.nextElementSibling?.localName !== "input"
    ? (next.textContent?.trim() ?? "")
    : "";
}

/** @param {string} label */
function asWords(label) {
  const spaced = label.replace(/([\p{Ll}\d])(\p{Lu})/gu, "$1 $2").toLowerCase();
  return ` ${spaced.replace(/[^\p{L}\p{M}\p{N}]+/gu, " ").trim()} `;
}

/** @param {Element} field */
function isCodeBox(field) {
  const row = field.parentElement?.parentElement;
  return field.getAttribute("maxlength") === "1" && (row?.querySelectorAll("input[maxlength='1']").length ?? 0) >= 4;
}

/** @param {HTMLInputElement} field */
function isHiddenSecret(field) {
  if (field.type !== "hidden" || field.value.length < 8) return false;
  const name = asWords(field.name);
  return PASSWORD_WORDS.test(name) || PAYMENT_WORDS.test(name) || /(token|nonce|csrf) $/.test(name);
}
