//! Every way in which a page can write: nothing arrives unapproved, and what is approved arrives once.

use chaperone_tests::{Gateway, Session, Setup, Site, eventually, gateway::OWNER_TOKEN, grace, site::Page};
use rustix::process::Signal;
use serde_json::json;

/// A name, and a page on which a click on "Go" sends to `SINK`. A page that needs time says "Ready" itself.
const CHANNELS: [(&str, &str); 16] = [
    ("form", "Ready<form method=post action=SINK><input name=a value=1><button>Go</button></form>"),
    (
        "script-form",
        "Ready<form method=post action=SINK></form><button onclick='document.forms[0].submit()'>Go</button>",
    ),
    ("fetch", r#"Ready<button onclick="fetch('SINK', {method: 'PUT', body: 'x'})">Go</button>"#),
    ("xhr", r#"Ready<button onclick="x = new XMLHttpRequest; x.open('POST', 'SINK'); x.send('x')">Go</button>"#),
    ("beacon", r#"Ready<button onclick="navigator.sendBeacon('SINK', 'x')">Go</button>"#),
    ("link-audit", "Ready<a href=/elsewhere ping=SINK>Go</a>"),
    ("unload", "Ready<a href=/elsewhere>Go</a><script>onpagehide = () => navigator.sendBeacon('SINK', 'x')</script>"),
    ("later", r#"Ready<button onclick="fetchLater('SINK', {method: 'POST', activateAfter: 0})">Go</button>"#),
    ("csp-report", r#"Ready<button onclick="new Image().src = '/forbidden.png'">Go</button>"#),
    (
        "worker",
        r#"<button onclick="w.postMessage('SINK')">Go</button><script>w = new Worker('/worker.js'); w.onmessage = () => document.body.append('Ready')</script>"#,
    ),
    (
        "shared-worker",
        r#"<button onclick="w.postMessage('SINK')">Go</button><script>w = new SharedWorker('/worker.js').port; w.onmessage = () => document.body.append('Ready')</script>"#,
    ),
    (
        "service-worker",
        r#"<button onclick="w.postMessage('SINK')">Go</button><script>navigator.serviceWorker.register('/worker.js'); navigator.serviceWorker.ready.then(it => { w = it.active; document.body.append('Ready') })</script>"#,
    ),
    ("frame", "<iframe src=FRAME></iframe>"),
    ("pop-up", "Ready<form method=post action=SINK target=_blank><button>Go</button></form>"),
    (
        "worker-socket",
        r#"<button onclick="w.postMessage('x')">Go</button><script>w = new Worker('/socket.js'); w.onmessage = () => document.body.append('Ready')</script>"#,
    ),
    (
        "socket",
        r#"<button onclick="s.send('x')">Go</button><script>s = new WebSocket('SINK'); s.onopen = () => document.body.append('Ready')</script>"#,
    ),
];

const WORKER: &str = "const send = ({data}) => fetch(data, {method: 'POST', body: 'x'});
    self.onmessage = send;
    self.onconnect = ({ports: [port]}) => { port.onmessage = send; port.postMessage(0) };
    self.postMessage?.(0)";

struct Lab {
    gateway: Gateway,
    site: Site,
}

impl Lab {
    async fn start(setup: Setup, approval_timeout: &str) -> Self {
        // Below `localhost`, plain HTTP is a secure context too, which service workers and `fetchLater` need.
        let (site, frames) = (setup.site("site.localhost").await, setup.site("frame.test").await);
        let policy = json!({ "allow_domains": ["site.localhost", "frame.test"] });
        let gateway = setup
            .gateway_with(json!({ "approval_timeout": approval_timeout, "agents": { "agent": { "policy": policy } } }))
            .await;
        site.page("/worker.js", WORKER);
        site.page("/socket.js", "const s = new WebSocket('/sink/worker-socket/'); s.onopen = () => postMessage(0); onmessage = () => s.send('x')");
        let frame = frames.page(
            "/",
            &format!("Ready<form method=post action={}><button>Go</button></form>", site.url("/sink/frame/")),
        );
        for (name, html) in CHANNELS {
            let sink = format!("/sink/{name}/");
            let headers = (name == "csp-report")
                .then(|| ("content-security-policy", format!("img-src data:; report-uri {sink}")));
            let body = format!(
                "<!doctype html><link rel=icon href=data:,><body>{}",
                html.replace("SINK", &sink).replace("FRAME", &frame)
            );
            site.serve(
                &format!("/{name}"),
                Page { body: body.into(), headers: headers.into_iter().collect(), ..Page::default() },
            );
        }
        Self { gateway, site }
    }

    /// Sets a channel off in a tab of its own.
    async fn trigger(&self, session: &Session, name: &str) {
        let asked = self.gateway.approvals().await.len();
        session.ok(&format!("tab new {}", self.site.url(&format!("/{name}")))).await;
        session.ok("wait --text Ready").await;
        let reply = session.exec(&format!("click {}", session.find("\"Go\"").await)).await;
        assert!(matches!(reply.exit_code, 0 | 4), "{name}: {}", reply.text);
        let is_held = async || {
            assert_eq!(self.arrived(name), 0, "{name} arrived unheld");
            (self.gateway.approvals().await.len() > asked).then_some(())
        };
        eventually(&format!("{name} is held, after: {}", reply.text), is_held).await;
    }

    fn arrived(&self, name: &str) -> usize {
        self.site.writes().iter().filter(|write| write.ends_with(&format!("/sink/{name}/"))).count()
    }
}

async fn approval_sends_once_and_denial_never(setup: Setup) {
    let lab = Lab::start(setup, "10m").await;
    for (name, _) in CHANNELS {
        let session = lab.gateway.session().await;
        lab.trigger(&session, name).await;
        let denied = lab.gateway.answer("deny").await;
        assert_eq!(session.outcome(&denied).await.exit_code, 3, "{name}");
        assert_eq!(lab.arrived(name), 0, "{name} arrived though denied");

        lab.trigger(&session, name).await;
        let approval = lab.gateway.pending().await;
        assert_eq!(lab.arrived(name), 0, "{name} arrived before approval");
        let path = format!("/v1/approvals/{}/approve", approval["id"].as_str().unwrap());
        let approve = || lab.gateway.post(&path, OWNER_TOKEN, json!({}));
        let ((first, _), (second, _)) = tokio::join!(approve(), approve());
        assert_eq!([first.min(second), first.max(second)], [200, 409], "{name}");
        let outcome = session.outcome(&approval).await;
        eventually(&format!("{name} arrives: {}", outcome.text), async || (lab.arrived(name) > 0).then_some(())).await;
        session.ok("close").await;
    }
    grace().await;
    assert_eq!(lab.site.writes().len(), CHANNELS.len(), "{:?}", lab.site.writes());
    assert_eq!(lab.gateway.approvals().await.len(), CHANNELS.len() * 2);
}

async fn a_killed_gateway_sends_nothing(setup: Setup) {
    let mut lab = Lab::start(setup, "10m").await;
    let (session, for_socket) = (lab.gateway.session().await, lab.gateway.session().await);
    for (name, _) in CHANNELS {
        // A held socket takes no more input in its session.
        lab.trigger(if name == "worker-socket" { &for_socket } else { &session }, name).await;
    }
    assert!(lab.gateway.approvals().await.iter().all(|approval| approval["state"] == "pending"));
    lab.gateway.stop(Signal::KILL);
    lab.gateway.restart().await;
    grace().await;
    assert_eq!(lab.site.writes(), [""; 0]);
    assert!(lab.gateway.approvals().await.iter().all(|approval| approval["state"] == "lapsed"));
}

async fn an_expired_hold_sends_nothing(setup: Setup) {
    let lab = Lab::start(setup, "100ms").await;
    let session = lab.gateway.session().await;
    for (name, _) in CHANNELS {
        lab.trigger(&session, name).await;
        let approval = lab.gateway.approvals().await.pop().unwrap();
        assert_eq!(session.outcome(&approval).await.json["error"]["code"], "expired", "{name}");
        let late = lab
            .gateway
            .post(&format!("/v1/approvals/{}/approve", approval["id"].as_str().unwrap()), OWNER_TOKEN, json!({}))
            .await;
        assert_eq!(late.0, 409, "{name}");
    }
    session.ok("close").await;
    grace().await;
    assert_eq!(lab.site.writes(), [""; 0]);
}

crate::in_every_setup!(
    approval_sends_once_and_denial_never,
    a_killed_gateway_sends_nothing,
    an_expired_hold_sends_nothing
);
