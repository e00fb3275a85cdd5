//! The results, as a Markdown table.

use std::fmt::Display;
use std::time::Duration;

pub fn heading() {
    println!("| Measure | Result | Against | Ratio | Target |\n|---|---|---|---|---|");
}

/// A time against a yardstick's, with the greatest ratio that is good enough.
pub fn time(what: &str, own: Duration, (name, other): (&str, Duration), most: Option<f64>) {
    let ms = |time: Duration| format!("{:.2} ms", time.as_secs_f64() * 1000.0);
    ratio(what, ms(own), format!("{name}: {}", ms(other)), own.div_duration_f64(other), most);
}

pub fn ratio(what: &str, own: String, other: String, ratio: f64, most: Option<f64>) {
    println!("| {what} | {own} | {other} | {ratio:.2}x | {} |", verdict(ratio, most, "x"));
}

/// A figure that needs no yardstick.
pub fn amount(what: &str, amount: f64, unit: &str, most: Option<f64>) {
    println!("| {what} | {amount:.1}{unit} | | | {} |", verdict(amount, most, unit));
}

fn verdict(value: f64, most: Option<f64>, unit: impl Display) -> String {
    let word = |most| if value <= most { "met" } else { "MISSED" };
    most.map(|most| format!("{most}{unit}: {}", word(most))).unwrap_or_default()
}
