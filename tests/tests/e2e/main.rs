//! End-to-end tests: the real program and real Chromium, judged by what the sites received.
#![cfg(test)]

mod acting;
mod channels;
mod chat;
mod console;
mod devtools;
mod egress;
mod gate;
mod install;
mod interfaces;
mod lifecycle;
mod logins;
mod networks;
mod nodes;
mod remote;
mod secrets;
mod serving;
mod sidecars;
mod strain;

/// Makes a test of each function for each of `Setup::ALL`.
#[macro_export]
macro_rules! in_every_setup {
    ($($test:ident),*) => {$(
        mod $test {
            $crate::in_every_setup!(@ $test: shell_namespace_http 0, shell_flags_https 1, full_namespace_https 2, full_flags_http 3);
        }
    )*};
    (@ $test:ident: $($name:ident $index:literal),*) => {$(
        #[tokio::test]
        async fn $name() {
            super::$test(chaperone_tests::Setup::ALL[$index]).await;
        }
    )*};
}
