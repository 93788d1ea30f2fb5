//! What Check has to say about a set of inputs.

use std::fmt;

use crate::value::Path;

/// `message` continues a sentence whose subject is the path. It never quotes a value, which might be secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub path: Path,
    pub message: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.path, self.message)
    }
}

#[derive(Debug, Default)]
pub struct Findings {
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
}

impl Findings {
    /// For what Google is known to refuse.
    pub fn refuse(&mut self, path: impl Into<Path>, message: impl Into<String>) {
        self.errors.push(Finding { path: path.into(), message: message.into() });
    }

    /// For what Google may refuse, on evidence that is weak or that conflicts. `message` says what should be.
    pub fn doubt(&mut self, path: impl Into<Path>, message: impl fmt::Display) {
        self.warn(path, format!("{message}, or Google may refuse it"));
    }

    pub fn warn(&mut self, path: impl Into<Path>, message: impl Into<String>) {
        self.warnings.push(Finding { path: path.into(), message: message.into() });
    }
}
