// Checkboxes and lists of options, native or ARIA.

/** @param {{ref: number}} request */
function checkable({ ref }) {
  const element = fieldFor(elementOf(ref), (it) => checkedState(it) !== undefined);
  const state = checkedState(element);
  if (state === undefined) throw unusable(element, "is not a checkbox, radio button or switch");
  return { ref: refOf(element), control: controlOf(element), isChecked: state === true };
}

/** The options of a native `select`, or those now shown for an ARIA widget.
 * @param {{ref: number}} request */
function optionsOf({ ref }) {
  const combobox = fieldFor(elementOf(ref), (it) => roleOf(it) === "combobox");
  const element = fieldFor(combobox, (it) => /^(combobox|listbox)$/.test(roleOf(it)));
  refuseSecretField(element);
  if (isDisabled(element)) throw unusable(element, "is disabled");
  if (isInert(element)) throw unusable(element, "is inert; a dialog may be open");
  const common = {
    ref: refOf(element),
    control: controlOf(element),
    takesText: takesText(element) && !element.hasAttribute("readonly"),
  };
  if (element instanceof HTMLSelectElement) {
    const options = [...element.options].map((it) => ({
      ref: 0,
      label: tidy(it.label),
      value: it.value,
      disabled: matchesCss(it, ":disabled"),
    }));
    return { ...common, isNative: true, isMultiple: element.multiple, options };
  }
  if (!/^(combobox|listbox)$/.test(roleOf(element)) && !matchesCss(element, "[aria-haspopup], [aria-autocomplete]")) {
    throw unusable(element, "has no options to select from");
  }
  const lists = [element, ...referenced(element, "aria-controls"), ...referenced(element, "aria-owns")];
  const shown = queryAll("[role]").filter(
    (it) => /^(option|menuitem|menuitemradio)$/.test(roleOf(it)) && it.localName !== "option" && isShown(it),
  );
  const own = shown.filter((option) => lists.some((list) => isInside(option, list)));
  const isUnlinked = own.length === 0 && lists.length === 1 && element.getAttribute("aria-expanded") !== "false";
  const options = (isUnlinked ? shown : own).map((it) => {
    return {
      ref: refOf(it),
      label: nameOf(it),
      value: it.getAttribute("data-value") ?? it.getAttribute("value"),
      disabled: isDisabled(it),
      isHeld: it.ariaSelected === "true" && nearest(it, (list) => list.ariaMultiSelectable === "true") !== null,
    };
  });
  return { ...common, isNative: false, isMultiple: true, options };
}

/** @param {Element} element */
function isInert(element) {
  const modal = topModal();
  return (modal && !isInside(element, modal)) || nearest(element, (it) => it.hasAttribute("inert")) !== null;
}

/** Whether a widget has answered a click on its option: the list closed, the option is marked, or the widget shows it.
 * @param {{ref: number, option: number}} request */
function optionTaken({ ref, option }) {
  const chosen = elementOf(option);
  if (!isShown(chosen) || (chosen.ariaSelected ?? chosen.ariaChecked) !== "false") return true;
  return rawValue(elementOf(ref)).includes(nameOf(chosen));
}

/** @param {{ref: number, indexes: number[]}} request */
function chooseOptions({ ref, indexes }) {
  const select = /** @type {HTMLSelectElement} */ (elementOf(ref));
  watchChanges();
  select.focus();
  select.selectedIndex = -1;
  for (const option of indexes.flatMap((index) => select.options[index] ?? [])) option.selected = true;
  announceChange(select);
  return indexes.every((index) => select.options[index]?.selected);
}
