//! No secret reaches the agent, the owner's prompt, a log or the trace.

use base64::{Engine, engine::general_purpose::STANDARD};
use chaperone_tests::{Gateway, Session, Site, gateway::OWNER_TOKEN};
use reqwest::Method;
use serde_json::json;

const PASSWORD: &str = "Zebra-71 &pw!";
const CARD: &str = "4242424242424242";
const TOKEN: &str = "tok9f8e7d6c5b4a";

/// Whatever is secret here is drawn in pure red, so a picture shows at once whether any of it is left.
fn leaky_page(frame: &str) -> String {
    format!(
        r#"<title>Account</title><style>.secret {{ color: red; font: bold 24px sans-serif }}</style>
        <form method=post action=/step>
          <label>Name <input id=name name=name value=Jo></label>
          <input id=pw class=secret name=x type=password value="{PASSWORD}"><button type=button id=show onclick="pw.type = 'text'">Show</button>
          <label>Kartennummer <input id=card class=secret name=y value={CARD}></label>
          <label>Security code <input id=cvc class=secret name=z value=737></label><button id=next>Continue</button>
        </form>
        <a id=link href="/next?token={TOKEN}">Link</a><p id=echo class=secret></p>
        <p class=secret><span>4242 4242</span> <b>4242 4242</b></p><iframe src={frame}></iframe>
        <script>
          echo.textContent = [pw.value, encodeURIComponent(pw.value), btoa(pw.value), btoa('jo:' + pw.value)].join(' ');
          echo.dataset.copy = pw.value; console.log('password is', pw.value, {{pw: pw.value}}); fetch('/seen?p=' + encodeURIComponent(pw.value));
        </script>"#
    )
}

async fn on_leaky_page(policy: serde_json::Value) -> (Gateway, Site, Session) {
    let (site, frames) = (Site::http("site.test").await, Site::http("frame.test").await);
    let mut gateway =
        chaperone_tests::Setup::USUAL.unstarted(json!({ "agents": { "agent": { "policy": policy } } })).await;
    gateway.configure(json!({ "agents": { "agent": { "policy": { "allow_domains": ["site.test", "frame.test"] } } } }));
    gateway.restart().await;
    let frame =
        frames.page("/", "<input autocomplete=cc-csc value=9731 style='color: red; font: bold 24px sans-serif'>");
    site.page("/", &leaky_page(&frame));
    let session = gateway.open(&site.url(&format!("/?access_token={TOKEN}"))).await;
    (gateway, site, session)
}

fn assert_no_secret_in(text: &str, place: &str) {
    // Also its base64 inside `jo:PASSWORD`, where it starts on the same boundary.
    let encoded = STANDARD.encode("Zebra-71 ");
    for secret in ["Zebra", &encoded, "4242 4242 4242", CARD, TOKEN, ": 737", "\"737", ": 9731"] {
        assert!(
            !text.contains(secret),
            "{secret} is in {place}: {}",
            text.lines().find(|line| line.contains(secret)).unwrap()
        );
    }
}

fn red_pixels(picture: &[u8]) -> usize {
    image::load_from_memory(picture)
        .unwrap()
        .to_rgb8()
        .pixels()
        .filter(|pixel| pixel[0] > 200 && pixel[1] < 80 && pixel[2] < 80)
        .count()
}

#[tokio::test]
async fn no_reply_prompt_log_or_trace_holds_a_secret() {
    let (gateway, _site, session) = on_leaky_page(json!({})).await;
    for command in [
        "console",
        "click #show",
        "snapshot",
        "snapshot -i -u --json",
        "get text body",
        "get html html",
        "get value #pw",
        "get value #cvc",
        "get attr #pw value",
        "get attr #echo data-copy",
        "get attr #link href",
        "get url",
        "network requests",
        "tab",
        "click #next",
    ] {
        let reply = session.exec(command).await;
        assert!(matches!(reply.exit_code, 0 | 4), "{command}: {}", reply.text);
        assert_no_secret_in(&reply.json.to_string(), command);
    }
    let approval = gateway.answer("approve").await;
    assert!(approval.to_string().contains(r#""value":"Jo""#));
    assert_no_secret_in(&approval.to_string(), "the prompt");
    session.outcome(&approval).await;
    assert_no_secret_in(&gateway.everything_stored().await, "the log or the data folder");
}

#[tokio::test]
async fn pictures_and_pdfs_show_no_secret() {
    let (gateway, site, session) = on_leaky_page(json!({})).await;
    session.ok("click #show").await;
    for command in ["screenshot a.png", "screenshot --full a.png", "screenshot #echo a.png", "screenshot iframe a.png"]
    {
        session.ok(command).await;
        assert_eq!(red_pixels(&std::fs::read(gateway.workspace().join("a.png")).unwrap()), 0, "{command}");
    }
    session.ok("pdf a.pdf").await;
    let pdf = gateway.workspace().join("a.pdf");
    let text =
        String::from_utf8(std::process::Command::new("pdftotext").arg(&pdf).arg("-").output().unwrap().stdout).unwrap();
    assert!(text.contains("Kartennummer") && !["4242", "737", "9731"].iter().any(|it| text.contains(it)), "{text}");
    assert_no_secret_in(&(text + &String::from_utf8_lossy(&std::fs::read(pdf).unwrap())), "the PDF");

    let id = session.held("click #next").await;
    let shown =
        gateway.request(Method::GET, &format!("/v1/approvals/{id}/screenshot"), OWNER_TOKEN).send().await.unwrap();
    assert_eq!(red_pixels(&shown.bytes().await.unwrap()), 0, "the owner's picture");

    session.ok(&format!("open {}", site.page("/plain", "<h1 style='color: red'>Not secret</h1>"))).await;
    session.ok("screenshot a.png").await;
    assert!(
        red_pixels(&std::fs::read(gateway.workspace().join("a.png")).unwrap()) > 100,
        "other red text is left alone"
    );
}

#[tokio::test]
async fn a_right_guess_and_a_wrong_one_get_the_same_answer() {
    let (_gateway, _site, session) = on_leaky_page(json!({})).await;
    for (probe, right, wrong) in [
        ("get count 'input[value^=GUESS]'", "Zeb", "Zec"),
        ("get count 'form:has([\\56 alue^=\"GUESS\" i])'", "73", "74"),
        ("get count '#echo:not([data-copy*=GUESS])'", "bra", "brb"),
        ("is visible 'a[href*=GUESS]'", "tok9", "tok8"),
        ("find text GUESS text", "Zebra", "Zebrb"),
        ("snapshot --find GUESS", "Zebra", "Zebrb"),
        ("network requests --filter GUESS", "Zebra", "Zebrb"),
        ("wait --text GUESS", "Zebra", "Zebrb"),
        ("wait --url *GUESS*", "tok9", "tok8"),
    ] {
        let answer =
            async |guess| session.exec_within(&probe.replace("GUESS", guess), 2).await.text.replace(guess, "GUESS");
        assert_eq!(answer(right).await, answer(wrong).await, "{probe}");
    }
    assert_eq!(session.ok("get count input[value^=J]").await, "1");
}

#[tokio::test]
async fn secret_fields_take_no_input_and_give_none() {
    let (gateway, site, session) = on_leaky_page(json!({})).await;
    session.ok("click #show").await;
    session.expect("fill #pw typed-by-agent", 3, "`capabilities: [fill_secrets]`").await;
    for command in ["type #pw typed-by-agent", "fill #card 1", "find label 'Security code' fill 1"] {
        session.expect(command, 3, "field").await;
    }
    session.ok("focus #pw").await;
    for key in ["x", "Backspace", "Control+a", "Control+c", "Control+v"] {
        session.expect(&format!("press {key}"), 3, "password field").await;
    }
    for command in ["click #echo", "press Control+a"] {
        session.exec(command).await;
    }
    session.expect("press Control+c", 3, "holds a secret").await;
    session.held("click #next").await;
    session.outcome(&gateway.answer("approve").await).await;
    assert!(site.received().iter().any(|it| it.body == format!("name=Jo&x=Zebra-71+%26pw%21&y={CARD}&z=737")));
    assert!(!gateway.everything_stored().await.contains("typed-by-agent"));
}

#[tokio::test]
async fn a_secret_is_learnt_although_the_command_that_met_it_was_cut_short() {
    let (site, gateway) = (Site::http("site.test").await, Gateway::start(json!({})).await);
    let html = "<input id=pw type=password><p id=echo></p>
        <button onclick='setTimeout(() => { echo.textContent = pw.value = `violet-anchor`; alert(`Made`) })'>Make</button>";
    let session = gateway.open(&site.page("/", html)).await;
    session.expect("click button", 0, "A dialog is open").await;
    session.ok("dialog accept").await;
    assert_eq!(session.ok("get text #echo").await, "[redacted]");
}

#[tokio::test]
async fn a_secret_that_markup_cuts_in_two_is_masked_whole() {
    let (site, gateway) = (Site::http("site.test").await, Gateway::start(json!({})).await);
    let fields = "<input type=password value=violet-anchor><input type=hidden name=token value=violet7anchor>";
    let session = gateway.open(&site.page("/", fields)).await;
    for echo in [
        "<p>Nothing for <mark>v</mark>iolet-anchor here",
        "<p>Nothing for violet<i style=opacity:0>-</i>anchor here",
        "<h2>Nothing for <mark>v</mark>iolet-anchor here</h2>",
        "<p>Nothing for v<a href=/more>iolet-anchor here</a>",
    ] {
        session.ok(&format!("open {}", site.page("/", &format!("{fields}<main>{echo}</main>")))).await;
        for command in ["snapshot", "get text main", "get html main"] {
            let said = session.expect(command, 0, "•").await.stdout;
            assert!(!said.contains("iolet") && !said.contains("anchor"), "{command}: {said}");
        }
        session.expect("find text iolet-a hover", 1, "nothing shown").await;
    }
    session.expect("hover a", 0, "link \"•\"").await;
    session.expect("fill a text", 1, "link \"•\" takes no text").await;
    let spaced = format!("{fields}<p>violet<mark style=padding:9px>7</mark>anchor");
    session.ok(&format!("open {}", site.page("/", &spaced))).await;
    session.expect("snapshot", 0, "text \"[redacted]\"").await;
}

#[tokio::test]
async fn what_the_agent_types_tells_it_nothing_of_a_secret_beside_it() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({ "capabilities": ["fill_secrets"] })).await;
    let html =
        "<input type=password value=violet-anchor><input type=password id=guess><main><p>Key:<p>violet-anchor</main>
        <p>Code: violet-anchor</p><textarea oninput='echo.innerText = this.value'></textarea><p id=echo></p>";
    let session = gateway.open(&site.page("/", html)).await;
    for guess in ["va", "vi"] {
        session.ok(&format!("fill #guess Key:{guess}")).await;
        assert_eq!(session.ok("get text main").await, "Key:\n\n[redacted]", "{guess}");
        session.ok(&format!("fill textarea 'Code:\n{guess}'")).await;
        session.ok(&format!("find text 'Code: {guess}' hover")).await;
    }
}

#[tokio::test]
async fn a_secret_in_a_shadow_root_is_masked_where_it_is_echoed() {
    let site = Site::http("site.test").await;
    let gateway = Gateway::start(json!({ "capabilities": ["script"] })).await;
    let html = "<x-login hidden></x-login><p>violet-anchor</p><div id=host></div><main></main><script>
        customElements.define('x-login', class extends HTMLElement { constructor() {
          super().attachShadow({ mode: 'closed' }).innerHTML = '<input type=password value=violet-anchor>' } });
        spell = code => { host.attachShadow({ mode: 'open' }).innerHTML = `<input type=password value=${code}>`;
          document.querySelector('main').innerHTML = code.replace(/./g, '<div>$&</div>') }</script>";
    let session = gateway.open(&site.page("/", html)).await;
    assert!(!session.ok("snapshot").await.contains("violet"));
    session.ok("eval 'spell(`481516`)'").await;
    assert_eq!(session.ok("get text main").await.replace('\n', ""), "••••••");
}

#[tokio::test]
async fn a_secret_is_learnt_however_its_field_comes_to_a_page_that_has_been_read() {
    let site = Site::http("site.test").await;
    let html = "<main></main><div id=host><template shadowrootmode=open><p></p></template></div>
        <input id=empty type=password><input id=box type=checkbox><input id=bare value=Jo>
        <label><b id=words>Name</b> <input id=named value=Jo></label>
        <script>main = document.querySelector('main'); field = it => `<input type=password value=${it}>`</script>";
    let url = site.page("/", html);
    let gateway = Gateway::start(json!({ "capabilities": ["script"] })).await;
    let session = gateway.open(&url).await;
    let changes = [
        "empty.value = it",
        "box.type = `password`; box.value = it",
        "words.firstChild.data = `Password`; named.value = it",
        "main.innerHTML = `<label for=bare>Password</label>`; bare.value = it",
        "main.innerHTML = `<div><p>${field(it)}</p></div>`",
        "main.innerHTML = `<form><input name=localName>${field(it)}</form>`",
        "main.innerHTML = `<p>Row</p>`.repeat(1000) + field(it)",
        "host.shadowRoot.firstChild.innerHTML = field(it)",
        "main.appendChild(document.createElement(`div`)).attachShadow({ mode: `open` }).innerHTML = field(it)",
    ];
    let mut missed = Vec::new();
    for (number, change) in changes.into_iter().enumerate() {
        for command in [&format!("open {url}"), "snapshot"] {
            session.ok(command).await;
        }
        session.ok(&format!("eval '{{ const it = document.title = `violet-anchor-{number}`; {change}; 0 }}'")).await;
        missed.extend((session.ok("get title").await != "[redacted]").then_some(change));
    }
    assert_eq!(missed, [""; 0]);
}

#[tokio::test]
async fn a_root_that_is_attached_late_is_searched_before_its_secrets_echo_is_told() {
    let (site, gateway) = (Site::http("site.test").await, Gateway::start(json!({})).await);
    let html = "<div id=host></div><p id=echo></p><button onclick='echo.innerText = echo.title'>Show</button>
        <input id=trigger><script>trigger.onfocus = () => host.attachShadow({ mode: 'open' }).innerHTML =
          `<input type=password value=${echo.title = 'violet-anchor'}>`</script>";
    for command in ["get attr #echo title", "get html #wrap", "click button"] {
        let session = gateway.open(&site.page("/", &format!("<div id=wrap>{html}</div>"))).await;
        session.ok("focus #trigger").await;
        let said = session.ok(command).await;
        assert!(said.contains("[redacted]") && !said.contains("violet"), "{command}: {said}");
    }
}

#[tokio::test]
async fn a_late_roots_secret_is_in_no_name_refusal_or_row_of_boxes() {
    let (site, gateway) = (Site::http("site.test").await, Gateway::start(json!({})).await);
    let html = "<div id=host></div><p id=echo>Key</p><button id=copy>Copy</button><select><option id=choice></select>
        <div id=boxes></div><input id=trigger><script>trigger.oninput = () => {
          host.attachShadow({ mode: 'open' }).innerHTML = '<input type=password value=violet>';
          echo.innerText = copy.ariaLabel = choice.label = 'violet';
          boxes.innerHTML = [...'violet'].map(letter => `<div>${letter}</div>`).join('') }</script>";
    let mut leaks = Vec::new();
    for command in ["fill #echo x", "focus #copy", "focus REF", "select select x", "get text #boxes"] {
        let session = gateway.open(&site.page("/", html)).await;
        let command = command.replace("REF", &session.find("Copy").await);
        session.ok("fill #trigger x").await;
        let said = session.exec(&command).await.text.replace('\n', "");
        leaks.extend((said.contains("violet") || !said.contains(['•', '['])).then_some(said));
        session.ok("close").await;
    }
    assert_eq!(leaks, [""; 0]);
}

#[tokio::test]
async fn components_that_come_to_life_together_do_not_echo_each_others_secret() {
    let (site, gateway) = (Site::http("site.test").await, Gateway::start(json!({})).await);
    let html =
        "<key-field></key-field><key-view role=button tabindex=0></key-view><input id=copy><input id=trigger><script>
        const define = (name, html) => customElements.define(name, class extends HTMLElement {
          constructor() { super(); this.attachShadow({ mode: 'open' }).innerHTML = html } });
        trigger.oninput = () => { define('key-field', '<input type=password value=violet>');
          define('key-view', copy.value = 'violet') }</script>";
    let mut leaks = Vec::new();
    for command in ["get text key-view", "focus key-view", "get text #copy"] {
        let session = gateway.open(&site.page("/", html)).await;
        session.ok("fill #trigger x").await;
        let said = session.ok(command).await;
        leaks.extend((!said.contains("[redacted]")).then_some((command, said)));
        session.ok("close").await;
    }
    assert_eq!(leaks, []);
}

#[tokio::test]
async fn fill_secrets_opens_password_fields_only() {
    let (gateway, _site, session) = on_leaky_page(json!({ "capabilities": ["fill_secrets"] })).await;
    session.ok("fill #pw typed-by-agent").await;
    session.expect("fill #card 1", 3, "payment field").await;
    assert_eq!(session.ok("get value #pw").await, "[redacted]");
    assert!(!gateway.everything_stored().await.contains("typed-by-agent"));
}

#[tokio::test]
async fn a_label_with_two_meanings_is_read_by_its_neighbours() {
    let forms = [
        (["Card number", "Expiration date"], true),
        (["Passport", "Expiration date"], false),
        (["Routing number", "Account number"], true),
        (["Surname", "Account number"], false),
        (["Email address", "PIN code"], true),
        (["City", "PIN code"], false),
    ];
    let html = forms.iter().enumerate().map(|(number, ([neighbour, label], _))| {
        format!("<form><label>{neighbour} <input></label><label>{label} <input id=f{number} value=7{number}315></label></form>")
    });
    let (site, gateway) = (Site::http("site.test").await, Gateway::start(json!({})).await);
    let session = gateway.open(&site.page("/", &html.collect::<String>())).await;
    for (number, (labels, is_secret)) in forms.iter().enumerate() {
        let value = session.ok(&format!("get value #f{number}")).await;
        assert_eq!(value, if *is_secret { "[redacted]".into() } else { format!("7{number}315") }, "{labels:?}");
    }
}
