//! Text goes in as real input, and is read back.

use super::Visit;

#[tokio::test]
async fn a_field_that_takes_no_input_is_refused_and_left_alone() {
    let page = Visit::to(
        "<input id=fixed readonly value=kept><input id=off disabled value=kept>
         <fieldset disabled><input id=grouped value=kept></fieldset><input id=gone hidden value=kept><p id=plain>Plain</p>",
    )
    .await;
    for (id, why) in [("fixed", "read-only"), ("off", "disabled"), ("grouped", "disabled"), ("gone", "not visible")] {
        for verb in ["fill", "type"] {
            page.fails(&format!("{verb} #{id} new"), "not_actionable", why).await;
        }
        page.prints(&format!("get value #{id}"), "kept").await;
    }
    page.fails("fill #plain new", "not_actionable", "takes no text").await;
}

#[tokio::test]
async fn native_pickers_take_their_own_format_and_keep_their_value_otherwise() {
    let cases = [
        ("date", "2030-01-31", "31/01/2030"),
        ("time", "14:30", "2pm"),
        ("datetime-local", "2030-01-31T14:30", "tomorrow"),
        ("month", "2030-01", "January"),
        ("color", "#ff8800", "orangeish"),
        ("range", "70", "700"),
    ];
    let inputs = cases.map(|(kind, ..)| format!("<input id={kind} type={kind} onchange='document.title = value'>"));
    let page = Visit::to(&inputs.concat()).await;
    for (kind, good, bad) in cases {
        page.ok(&format!("fill #{kind} {good}")).await;
        page.fails(&format!("fill #{kind} {bad}"), "not_actionable", "takes a").await;
        page.prints("get title", good).await;
    }
}

#[tokio::test]
async fn text_that_the_field_did_not_take_is_reported() {
    let page = Visit::to(
        "<input id=short maxlength=3><input id=number type=number><input id=deaf value=abc onkeydown='return false'>
         <input id=phone oninput='value = value.replace(/^(\\d{3})(\\d+)$/, `($1) $2`)'>",
    )
    .await;
    page.fails("fill #short abcdef", "mismatch", "it holds \"abc\"").await;
    page.fails("fill #number many", "mismatch", "did not take").await;
    page.fails("type #deaf abc", "mismatch", "it holds \"abc\"").await;
    page.says("fill #phone 5551234", "reformatted it to \"(555) 1234\"").await;
}

#[tokio::test]
async fn text_is_read_back_after_every_listener_and_what_they_put_off() {
    let page = Visit::to(
        "<input id=delegated><input id=promised><input id=timed><input id=stopped><input id=posted><script>
         const undo = field => field.value = 'undone';
         addEventListener('input', ({target}) => target === delegated && undo(target));
         promised.oninput = async () => undo(await promised);
         timed.oninput = () => setTimeout(undo, 0, timed);
         const channel = new MessageChannel();
         channel.port1.onmessage = () => undo(posted);
         posted.oninput = () => channel.port2.postMessage(0);
         stopped.oninput = event => { event.stopPropagation(); undo(stopped) }</script>",
    )
    .await;
    for field in ["delegated", "promised", "timed", "stopped", "posted"] {
        page.fails(&format!("fill #{field} abc"), "mismatch", "it holds \"undone\"").await;
    }
}

#[tokio::test]
async fn fill_replaces_type_appends_and_keys_edit() {
    let page = Visit::to(
        "<form action=/found><input id=q name=q value=old onkeyup='document.title += event.key'></form>
         <textarea id=note></textarea><input id=mail type=email value=jo>",
    )
    .await;
    page.ok("fill #q 東京😀").await;
    page.ok("type #q 'aB!'").await;
    page.prints("get value #q", "東京😀aB!").await;
    page.prints("get title", "aB!").await;
    page.ok("type #mail @example.com").await;
    page.prints("get value #mail", "jo@example.com").await;
    page.ok("fill #note 'one\ntwo'").await;
    page.prints("get value #note", "one\ntwo").await;
    page.ok("fill #note ''").await;
    page.prints("get value #note", "").await;
    page.ok("fill #note -5").await;
    page.prints("get value #note", "-5").await;
    for cmd in ["focus #q", "press Control+a", "press x", "press y", "press ArrowLeft", "press Backspace"] {
        page.ok(cmd).await;
    }
    page.says("press Enter", "/found?q=y").await;
    page.expect("press NoSuchKey", 2, "").await;
}
