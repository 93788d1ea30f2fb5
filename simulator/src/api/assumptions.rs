//! The behaviour that a test can choose, because Google's is slow or is not known.

use crate::fleet::Conditions;

#[derive(Clone, Copy, Default)]
pub struct Assumptions {
    pub fleet: Conditions,
    /// Whatever a request refers to exists, and collections that are not modelled keep plain objects.
    pub is_lenient: bool,
    /// Replies fill in, reorder and respell all that Google is known or suspected to.
    pub fills_in: bool,
    pub refuses_one_template_twice: bool,
    pub refuses_autoscaled_size_patch: bool,
    /// Whether a group's fingerprint stays the same when its autoscaler resizes it.
    pub autoscaling_keeps_fingerprint: bool,
}
