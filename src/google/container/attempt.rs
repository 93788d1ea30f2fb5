//! What stands in for a request id when we ask whether an insert has made its object.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

/// How far our clock may be from Google's, and how late a request may take effect after its connection broke.
const CLOCK_TOLERANCE: SignedDuration = SignedDuration::from_secs(10);
/// For how long we count on Google to list an operation.
const OPERATION_RETENTION: SignedDuration = SignedDuration::from_hours(24);

/// An insert that Google has accepted, or may have. The name was free just before it.
#[derive(Clone, Serialize, Deserialize)]
pub struct InsertAttempt {
    pub(super) sent: Timestamp,
    pub(super) ended: Timestamp,
    /// From Google's reply, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) operation: Option<String>,
}

impl InsertAttempt {
    pub fn is_unanswered(&self) -> bool {
        self.operation.is_none()
    }

    /// Whether it can be what made the object, given the name and start of the `latest` operation to create one.
    pub(super) fn accounts_for(&self, latest: Option<(&str, Timestamp)>, now: Timestamp) -> bool {
        match (&self.operation, latest) {
            (Some(own), Some((name, _))) if own == name => true,
            // Google has lost ours, and would still know of a later one.
            (Some(_), _) => {
                let is_recent = now.duration_since(self.sent) < OPERATION_RETENTION;
                is_recent && latest.is_none_or(|(_, started)| started < self.sent)
            }
            (None, Some((_, started))) => {
                let is_too_early = self.sent.duration_since(started) > CLOCK_TOLERANCE;
                let is_too_late = started.duration_since(self.ended) > CLOCK_TOLERANCE;
                !is_too_early && !is_too_late
            }
            (None, None) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn attempt(operation: Option<&str>) -> InsertAttempt {
        InsertAttempt { sent: at(100), ended: at(105), operation: operation.map(str::to_owned) }
    }

    #[test]
    fn without_a_reply_only_a_creation_during_the_request_counts() {
        let counts = |second| attempt(None).accounts_for(Some(("any", at(second))), at(9000));
        assert_eq!([80, 95, 103, 114, 120].map(counts), [false, true, true, true, false]);
        assert!(!attempt(None).accounts_for(None, at(106)));
    }

    #[test]
    fn an_accepted_request_counts_until_a_later_creation_may_have_happened() {
        let (accepted, next_week) = (attempt(Some("ours")), at(7 * 86_400));
        assert!(accepted.accounts_for(Some(("ours", at(101))), next_week));
        assert!(!accepted.accounts_for(Some(("theirs", at(102))), at(200)));
        assert!(accepted.accounts_for(Some(("older", at(50))), at(200)) && accepted.accounts_for(None, at(200)));
        assert!(!accepted.accounts_for(None, next_week));
    }
}
