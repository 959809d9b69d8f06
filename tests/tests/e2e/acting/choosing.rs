//! Checkboxes and lists of options.

use super::Visit;

#[tokio::test]
async fn check_twice_leaves_it_checked() {
    let page = Visit::to(
        "<input id=native type=checkbox><input id=radio type=radio checked>
         <div id=aria role=switch aria-checked=false onclick='this.ariaChecked = this.ariaChecked != `true`'>Alerts</div>",
    )
    .await;
    for id in ["native", "aria"] {
        for (verb, state) in [("check", "true"), ("check", "true"), ("uncheck", "false"), ("uncheck", "false")] {
            page.ok(&format!("{verb} #{id}")).await;
            page.prints(&format!("is checked #{id}"), state).await;
        }
    }
    page.fails("uncheck #radio", "not_actionable", "check another").await;
}

#[tokio::test]
async fn select_takes_a_label_or_a_value_and_never_guesses() {
    let page = Visit::to(
        "<select id=one><option value=0>None<option value=2>1<option value=1>Single<option disabled>Sold out</select>
         <select id=many multiple><option>Red<option>Green<option>Blue</select>
         <button id=ask onclick='modal.showModal()'>Ask</button><dialog id=modal>Busy</dialog>",
    )
    .await;
    page.fails("select #one 1", "ambiguous", "\"1\" (value \"2\"), \"Single\" (value \"1\")").await;
    page.fails("select #one 'Sold out'", "not_actionable", "disabled").await;
    page.fails("select #one Double", "not_found", "\"Single\"").await;
    page.prints("get value #one", "0").await;
    for (wanted, value) in [("Single", "1"), ("2", "2"), ("none", "0")] {
        page.ok(&format!("select #one {wanted}")).await;
        page.prints("get value #one", value).await;
    }
    page.ok("select #many Red Blue").await;
    page.says("snapshot -s #many", ": Red, Blue").await;
    page.ok("click #ask").await;
    page.fails("select #one Single", "not_actionable", "dialog").await;
}

#[tokio::test]
async fn select_opens_an_aria_combobox_and_types_into_one_that_filters() {
    let page = Visit::to(
        "<div id=size role=combobox aria-expanded=false aria-controls=list tabindex=0 onclick='offer(this, [`Small`, `Large`])'>Pick</div>
         <input id=city role=combobox aria-controls=list oninput='offer(this, [`Oslo`, `Osaka`].filter(it => value && it.startsWith(value)))'>
         <ul id=list role=listbox></ul>
         <ul id=deaf role=listbox><li role=option aria-selected=false>Ignored</ul>
         <script>function offer(box, labels) {
           setTimeout(() => list.replaceChildren(...labels.map(textContent => Object.assign(document.createElement('li'), {
             role: 'option', textContent, onclick() { box.value = box.textContent = textContent; list.replaceChildren() },
           }))), 60)
         }</script>",
    )
    .await;
    page.ok("select #size Large").await;
    page.prints("get text #size", "Large").await;
    page.ok("select #city Osaka").await;
    page.prints("get value #city", "Osaka").await;
    page.fails("select #deaf Ignored", "mismatch", "did not take").await;
}
