//! Medians, ratios and Markdown.

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn heading(title: &str, columns: &[&str]) {
    println!("\n## {title}\n");
    row(columns);
    row(&vec!["---"; columns.len()]);
}

pub fn row(cells: &[impl AsRef<str>]) {
    println!("| {} |", cells.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | "));
}

pub fn figure(value: f64) -> String {
    if value >= 100.0 { format!("{value:.0}") } else { format!("{value:.1}") }
}

/// How many times smaller `ours` is than the smallest of `theirs`.
pub fn advantage(ours: f64, theirs: impl IntoIterator<Item = f64>) -> String {
    format!("{:.2}x", theirs.into_iter().fold(f64::INFINITY, f64::min) / ours)
}

pub fn milliseconds(since: std::time::Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}
