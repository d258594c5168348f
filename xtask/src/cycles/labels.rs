//! Carries the estimates of `-print-cycles` into the linked program, as a label at the start of each block.

const PREFIX: &str = "cycles.";

/// Turns each `@ cycles: N` in `assembly` into a label.
pub fn insert(assembly: &str) -> String {
    let labelled = |(number, line): (usize, &str)| match line.trim().strip_prefix("@ cycles: ") {
        Some(cycles) => format!("{PREFIX}{cycles}.{number}:\n"),
        None => format!("{line}\n"),
    };
    assembly.lines().enumerate().map(labelled).collect()
}

/// The estimate in the name of such a label.
pub fn estimate(name: &str) -> Option<u32> {
    name.strip_prefix(PREFIX)?.split_once('.')?.0.parse().ok()
}

#[test]
fn estimates_become_distinct_labels() {
    let text = insert("f:\n\t@ cycles: 12\n\tnop\n@ cycles: 12\n\tbx lr @ return\n");
    assert_eq!(text, "f:\ncycles.12.1:\n\tnop\ncycles.12.3:\n\tbx lr @ return\n");
    assert_eq!(["cycles.12.3", "cycles.3", "$t"].map(estimate), [Some(12), None, None]);
}
