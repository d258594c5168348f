//! Summaries of samples. That of no samples is NaN.

pub fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value.ln(), count + 1.0));
    f64::exp(sum / count)
}

/// The sample that has this `share` of the others below it.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut sorted: Vec<f64> = values.into_iter().collect();
    sorted.sort_by(f64::total_cmp);
    sorted.get((sorted.len() as f64 * share) as usize).or(sorted.last()).copied().unwrap_or(f64::NAN)
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    quantile(values, 0.5)
}

#[test]
fn summarises() {
    assert!((geometric_mean([0.5, 8.0]) - 2.0).abs() < 1e-12);
    assert_eq!([0.0, 0.5, 1.0].map(|share| quantile([9.0, 1.0, 4.0], share)), [1.0, 4.0, 9.0]);
    assert!(geometric_mean([]).is_nan() && median([]).is_nan());
}
