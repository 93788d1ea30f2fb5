//! Spellings that only a cluster has.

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
