//! What `MIG_ROLLOUT` asks of this run.

use crate::lifecycle::{Context, Error};

pub const VARIABLE: &str = "MIG_ROLLOUT";

#[derive(Clone, Copy, Default)]
pub struct Switches {
    pub retry: bool,
    pub skip_bake: bool,
}

impl Switches {
    pub fn read(context: &Context) -> Result<Self, Error> {
        let mut switches = Self::default();
        let words = (context.environment)(VARIABLE).unwrap_or_default();
        for word in words.split([',', ' ']).filter(|word| !word.is_empty()) {
            match word.to_ascii_lowercase().replace('_', "-").as_str() {
                "retry" => switches.retry = true,
                "skip-bake" => switches.skip_bake = true,
                _ => {
                    return Err(Error::Halted(format!(
                        "{VARIABLE} must be retry, skip-bake, or both with a comma between"
                    )));
                }
            }
        }
        Ok(switches)
    }
}
