//! Spellings that only a cluster has.

use std::net::IpAddr;

use crate::google::{Link, Reach, last_segment};
use crate::property::{Format, Place};

pub static NETWORK: Id = Id(Link { collection: "networks", reaches: &[Reach::Global] });
pub static SUBNETWORK: Id = Id(Link { collection: "subnetworks", reaches: &[Reach::Regional] });

/// A link that GKE returns as a path from `projects/`.
pub struct Id(Link);

impl Format for Id {
    fn canonical(&self, text: &str, place: &Place) -> Option<String> {
        self.0.canonical(text, place)
    }

    fn expected(&self) -> String {
        self.0.expected()
    }

    fn stored(&self, text: &str, place: &Place) -> String {
        self.canonical(text, place).unwrap_or_else(|| text.to_owned())
    }

    /// As in pulumi-gcp, a bare name also stands for the network of that name in a Shared VPC's project.
    fn same(&self, wanted: &str, seen: &str, applied: Option<&str>, place: &Place) -> bool {
        wanted == last_segment(seen) || self.0.same(wanted, seen, applied, place)
    }
}

/// An address range, or only its size, which leaves the place to GKE.
pub struct Range;

impl Format for Range {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        let (address, size) = text.split_once('/')?;
        let is_valid = size.parse::<u8>().is_ok() && (address.is_empty() || address.parse::<IpAddr>().is_ok());
        is_valid.then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        "an address range, such as 10.96.0.0/14".into()
    }

    fn is_short(&self, text: &str) -> bool {
        text.starts_with('/')
    }

    fn same(&self, wanted: &str, seen: &str, _applied: Option<&str>, _place: &Place) -> bool {
        wanted == seen || (self.is_short(wanted) && seen.ends_with(wanted))
    }
}

pub struct TimeOfDay;

impl Format for TimeOfDay {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        let (hour, minute) = text.split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?);
        (hour < 24 && minute < 60).then(|| format!("{hour:02}:{minute:02}"))
    }

    fn expected(&self) -> String {
        "a time of day in quotes, such as \"03:00\"".into()
    }
}

/// A rule of RFC 5545. Google's console respells a daily one.
pub struct Recurrence;

impl Format for Recurrence {
    fn canonical(&self, text: &str, _place: &Place) -> Option<String> {
        text.contains("FREQ=").then(|| text.to_owned())
    }

    fn expected(&self) -> String {
        "a rule of RFC 5545, such as FREQ=WEEKLY;BYDAY=SA,SU".into()
    }

    fn same(&self, wanted: &str, seen: &str, _applied: Option<&str>, _place: &Place) -> bool {
        let is_daily = |rule| matches!(rule, "FREQ=DAILY" | "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU");
        wanted == seen || (is_daily(wanted) && is_daily(seen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_equals_any_range_of_that_size() {
        let same = |wanted| Range.same(wanted, "10.96.0.0/14", None, &Place::anywhere());
        assert_eq!(["/14", "/4", "10.96.0.0/14", "10.0.0.0/14"].map(same), [true, false, true, false]);
    }

    #[test]
    fn an_hour_gets_two_digits() {
        let sent = ["3:00", "23:59", "24:00", "3:0", "180"].map(|text| TimeOfDay.canonical(text, &Place::anywhere()));
        assert_eq!(sent, [Some("03:00".into()), Some("23:59".into()), None, None, None]);
    }

    #[test]
    fn a_bare_name_is_also_a_shared_network_and_a_link_is_not() {
        let same = |wanted| NETWORK.same(wanted, "projects/host/global/networks/vpc", None, &Place::anywhere());
        assert_eq!(["vpc", "other", "projects/shop/global/networks/vpc"].map(same), [true, false, false]);
    }
}
