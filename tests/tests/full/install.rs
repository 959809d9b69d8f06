//! The two ways to install, each run outside the checkout by an ordinary user.

use std::process::Command;

use chaperone_tests::{Setup, root, user};

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}

/// What is installed is the last commit. It is built unoptimised, in a folder where later runs find its dependencies.
#[tokio::test]
async fn cargo_install_and_the_release_archive_each_do_the_main_job() {
    let folder = tempfile::tempdir().unwrap();
    let here = |program: &str| {
        let mut command = Command::new(program);
        command.current_dir(folder.path());
        command
    };
    let target = root().join("target/install");
    // `cargo install` would take an earlier commit's crates for up to date.
    run(Command::new("cargo").args(["clean", "--workspace"]).current_dir(root()).env("CARGO_TARGET_DIR", &target));
    run(here("cargo")
        .args(["install", "--locked", "--debug", "--root", ".", "--git", &format!("file://{}", root().display())])
        .arg("chaperone-gateway")
        .env("CARGO_TARGET_DIR", &target));
    user::buys_with(&folder.path().join("bin/chaperone"), Setup::USUAL).await;

    run(here(root().join("scripts/package").to_str().unwrap()).args(["bin/chaperone", "."]));
    let unpack = "sha256sum --check *.sha256 && mkdir unpacked && tar -xzf *.tar.gz -C unpacked --strip-components 1";
    run(here("sh").args(["-c", unpack]));
    for file in ["LICENSE", "completions/chaperone.bash", "completions/_chaperone", "deploy/systemd/chaperone.service"]
    {
        assert!(folder.path().join("unpacked").join(file).metadata().unwrap().len() > 0, "{file}");
    }
    user::buys_with(&folder.path().join("unpacked/chaperone"), Setup::ALL[2]).await;
}
