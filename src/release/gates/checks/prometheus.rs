//! What the reply to a PromQL query says of a check's bounds. No I/O.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::spec::Bounds;
use super::tally::{Measurement, Outcome};

const SERIES_SHOWN: usize = 3;
const LONGEST_LABELS: usize = 300;

#[derive(Deserialize)]
pub struct Reply {
    data: Data,
    /// A server that could not reach all of its stores says so here, and returns the rest.
    #[serde(default)]
    warnings: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(tag = "resultType", content = "result", rename_all = "lowercase")]
enum Data {
    Vector(Option<Vec<Series>>),
    Matrix(Option<Vec<Series>>),
    Scalar(Sample),
    String(IgnoredAny),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Series {
    metric: BTreeMap<String, String>,
    value: Option<Sample>,
    values: Vec<Sample>,
}

/// A time, and a number as text.
#[derive(Deserialize)]
struct Sample(IgnoredAny, String);

impl Reply {
    /// `None` if the result is not made of numbers.
    pub fn judge(self, bounds: Bounds) -> Option<Measurement> {
        let all_series = match self.data {
            Data::Vector(series) | Data::Matrix(series) => series.unwrap_or_default(),
            Data::Scalar(sample) => vec![Series { value: Some(sample), ..Series::default() }],
            Data::String(_) => return None,
        };
        // Of each series, the value that is furthest out of bounds, or else nearest to one.
        let mut worst = Vec::new();
        let mut without_number = None;
        for series in &all_series {
            let values = series.numbers()?;
            if values.iter().any(|value| value.is_nan()) {
                without_number.get_or_insert(series);
            }
            let numbers = values.into_iter().filter(|value| !value.is_nan());
            worst.extend(
                numbers.max_by(|a, b| bounds.excess(*a).total_cmp(&bounds.excess(*b))).map(|one| (one, series)),
            );
        }
        worst.sort_by(|(a, _), (b, _)| bounds.excess(*b).total_cmp(&bounds.excess(*a)));

        // Prometheus's remarks on the query itself say nothing of missing series.
        let gap = self.warnings.into_iter().flatten().find(|warning| !warning.starts_with("PromQL "));

        Some(match (worst.first(), without_number) {
            (Some((value, _)), _) if bounds.excess(*value) > 0.0 => {
                let outside = worst.iter().filter(|(value, series)| bounds.excess(*value) > 0.0 && series.has_labels());
                let lines = outside.map(|(value, series)| format!("{}: {}", series.labels(), bounds.compare(*value)));
                Measurement::new(Outcome::Fail, bounds.compare(*value)).with_details(lines.take(SERIES_SHOWN))
            }
            (_, Some(series)) => Measurement::new(Outcome::NoData, "has no data (NaN)")
                .with_details(series.has_labels().then(|| format!("{}: NaN", series.labels()))),
            (Some(_), None) if gap.is_some() => Measurement::new(Outcome::NoData, "has data for only a part")
                .with_details(
                    gap.filter(|gap| gap.len() <= LONGEST_LABELS).map(|gap| format!("The server warns: {gap}")),
                ),
            (Some((value, _)), None) => Measurement::new(Outcome::Pass, bounds.compare(*value)),
            (None, None) => Measurement::new(Outcome::NoData, "has no data"),
        })
    }
}

impl Series {
    /// `None` for one that holds something else, such as a native histogram.
    fn numbers(&self) -> Option<Vec<f64>> {
        let numbers: Option<Vec<_>> =
            self.value.iter().chain(&self.values).map(|sample| sample.1.parse().ok()).collect();
        numbers.filter(|numbers| !numbers.is_empty())
    }

    fn has_labels(&self) -> bool {
        !self.metric.is_empty()
    }

    /// A label is left out whole rather than cut, which could leave part of a secret unmasked.
    fn labels(&self) -> String {
        let pairs = self.metric.iter().map(|(name, value)| format!("{name}={value:?}"));
        format!("{{{}}}", pairs.filter(|pair| pair.len() <= LONGEST_LABELS).collect::<Vec<_>>().join(", "))
    }
}

impl Bounds {
    /// By how much `value` lies outside. It is not above 0 within the bounds.
    fn excess(self, value: f64) -> f64 {
        let above = self.max.map_or(f64::NEG_INFINITY, |max| value - max);
        above.max(self.min.map_or(f64::NEG_INFINITY, |min| min - value))
    }

    /// The value beside the bound that it breaks or is nearest to.
    fn compare(self, value: f64) -> String {
        let is_about_max = |max: &f64| self.min.is_none_or(|min| value - max >= min - value);
        let (sign, bound) = match (self.max.filter(is_about_max), self.min) {
            (Some(max), _) => (if value > max { ">" } else { "<=" }, max),
            (None, Some(min)) => (if value < min { "<" } else { ">=" }, min),
            (None, None) => return number(value),
        };
        format!("{} {sign} {}", number(rounded(value, bound)), number(bound))
    }
}

/// To three digits or a whole number, or to as many more as keep it on its side of the `bound`.
fn rounded(value: f64, bound: f64) -> f64 {
    let fewest_decimals = value.abs().log10().clamp(2.0, 16.0) as usize;
    let candidates = (fewest_decimals..=16).filter_map(|decimals| format!("{value:.decimals$e}").parse::<f64>().ok());
    candidates.into_iter().find(|short| short.partial_cmp(&bound) == value.partial_cmp(&bound)).unwrap_or(value)
}

fn number(value: f64) -> String {
    format!("{value:?}").trim_end_matches(".0").to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    const AT_MOST: Bounds = Bounds { min: None, max: Some(0.01) };

    fn judge(kind: &str, result: Json, bounds: Bounds) -> Option<Measurement> {
        let reply = json!({ "status": "success", "data": { "resultType": kind, "result": result } });
        serde_json::from_value::<Reply>(reply).unwrap().judge(bounds)
    }

    fn of(values: &[&str], bounds: Bounds) -> (Outcome, String) {
        let series = |(vm, value)| json!({ "metric": { "vm": format!("web-{vm}") }, "value": [1.5, value] });
        let measured = judge("vector", values.iter().enumerate().map(series).collect(), bounds).unwrap();
        (measured.outcome, [vec![measured.text], measured.details].concat().join("; "))
    }

    #[test]
    fn every_series_must_be_within_bounds_and_the_worst_is_shown() {
        assert_eq!(of(&["0", "0.01", "0.003"], AT_MOST), (Outcome::Pass, "0.01 <= 0.01".into()));
        let expected = r#"0.072 > 0.01; {vm="web-1"}: 0.072 > 0.01"#;
        assert_eq!(of(&["0", "0.07200001", "NaN"], AT_MOST), (Outcome::Fail, expected.into()));
    }

    #[test]
    fn nothing_and_nan_are_no_data_even_beside_a_series_that_passes() {
        assert_eq!(of(&[], AT_MOST), (Outcome::NoData, "has no data".into()));
        assert_eq!(of(&["0", "NaN"], AT_MOST), (Outcome::NoData, r#"has no data (NaN); {vm="web-1"}: NaN"#.into()));
    }

    #[test]
    fn a_partial_result_can_fail_and_cannot_pass() {
        let outcome = |value: &str, warning: &str| {
            let reply = json!({ "warnings": [warning], "data": { "resultType": "scalar", "result": [1, value] } });
            serde_json::from_value::<Reply>(reply).unwrap().judge(AT_MOST).unwrap().outcome
        };
        assert_eq!(outcome("0", "store unavailable"), Outcome::NoData);
        assert_eq!(outcome("1", "store unavailable"), Outcome::Fail);
        assert_eq!(outcome("0", "PromQL info: metric might not be a counter"), Outcome::Pass);
    }

    #[test]
    fn a_value_is_shown_on_its_own_side_of_its_bound() {
        let between = Bounds { min: Some(1.0), max: Some(400.0) };
        for (value, bounds, expected) in [
            ("0.0100004", AT_MOST, "0.0100004 > 0.01"),
            ("+Inf", AT_MOST, "inf > 0.01"),
            ("-Inf", AT_MOST, "-inf <= 0.01"),
            ("0", AT_MOST, "0 <= 0.01"),
            ("123456.7", between, "123457 > 400"),
            ("0.99999", between, "0.99999 < 1"),
            ("1.23456", between, "1.23 >= 1"),
        ] {
            assert_eq!(judge("scalar", json!([1.5, value]), bounds).unwrap().text, expected);
        }
    }

    #[test]
    fn each_point_of_a_range_counts_and_what_is_no_number_is_no_measurement() {
        let range = json!([{ "metric": {}, "values": [[1, "0.5"], [2, "0"]] }]);
        assert_eq!(judge("matrix", range, AT_MOST).unwrap().outcome, Outcome::Fail);
        assert_eq!(judge("string", json!([1, "0"]), AT_MOST), None);
        assert_eq!(judge("vector", json!([{ "metric": {}, "histogram": [1, {}] }]), AT_MOST), None);
    }
}
