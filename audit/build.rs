fn main() {
    // `sqlx::migrate!` embeds this folder, and cannot tell Cargo so itself.
    println!("cargo::rerun-if-changed=migrations");
}
