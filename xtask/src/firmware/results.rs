//! Whether two builds printed the same. The floats on a line that starts with `~` need only be close.

use anyhow::{Result, ensure};

/// By how much floats may differ, as a share of the largest that is expected.
const TOLERANCE: f64 = 1e-4;

fn floats(line: &str) -> Option<Vec<f64>> {
    line.strip_prefix('~')?.split_whitespace().map(|word| word.parse().ok()).collect()
}

pub fn check(found: &str, expected: &str) -> Result<()> {
    let margin = TOLERANCE * expected.lines().filter_map(floats).flatten().map(f64::abs).fold(0.0, f64::max);
    let are_close =
        |(a, b): (Vec<f64>, Vec<f64>)| a.len() == b.len() && a.iter().zip(&b).all(|(a, b)| (a - b).abs() <= margin);
    for (line, right) in found.lines().zip(expected.lines()) {
        ensure!(
            line == right || floats(line).zip(floats(right)).is_some_and(are_close),
            "it printed '{line}', not '{right}'"
        );
    }
    let [lines, right] = [found, expected].map(|text| text.lines().count());
    ensure!(lines == right, "it printed {lines} lines, not {right}");
    Ok(())
}

#[test]
fn only_floats_may_differ_and_only_a_little() {
    let expected = "z 10\n~ 100 1\n";
    assert!(check("z 10\n~ 100 1.005\n", expected).is_ok());
    for wrong in ["z 10\n~ 100 1.02\n", "z 10\n~ 100 nan\n", "z 10\n~ 100\n", "z 10.0\n~ 100 1\n", "z 10\n"] {
        assert!(check(wrong, expected).is_err(), "{wrong}");
    }
}
