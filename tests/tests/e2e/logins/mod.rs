//! Website Access: saved logins, handoffs, profiles and windows.

mod handoff;
mod profiles;
mod saved;
mod sign_in;

use chaperone_tests::{Gateway, Session};

/// Runs every kind of command that reads a page, and returns all that they said and all that the gateway stored.
async fn everything_seen(gateway: &Gateway, session: &Session) -> String {
    let mut seen = String::new();
    for command in [
        "snapshot --all -u",
        "get text body",
        "get html html",
        "get url",
        "get title",
        "console",
        "network requests",
        "tab",
        "pdf page.pdf",
    ] {
        seen += &session.expect(command, 0, "").await.json.to_string();
    }
    let printed =
        std::process::Command::new("pdftotext").arg(gateway.workspace().join("page.pdf")).arg("-").output().unwrap();
    seen + &String::from_utf8(printed.stdout).unwrap()
        + &format!("{:?}", gateway.approvals().await)
        + &gateway.everything_stored().await
}

/// The pages draw what is secret in pure red.
async fn assert_no_red(gateway: &Gateway, session: &Session) {
    session.ok("screenshot --full page.png").await;
    let picture = image::open(gateway.workspace().join("page.png")).unwrap().to_rgb8();
    assert_eq!(picture.pixels().filter(|pixel| pixel[0] > 200 && pixel[1] < 80 && pixel[2] < 80).count(), 0);
}

fn assert_absent(secrets: &[&str], text: &str) {
    for secret in secrets {
        assert!(
            !text.contains(secret),
            "{secret} leaked: {:.300}",
            text.lines().find(|line| line.contains(secret)).unwrap()
        );
    }
}
