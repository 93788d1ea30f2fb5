//! Seeded choices among JSON values. Null stands for "left out".

use std::cell::RefCell;

use crate::support::Json;

pub struct Dice(RefCell<fastrand::Rng>);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed).into())
    }

    pub fn one_in(&self, odds: u32) -> bool {
        self.0.borrow_mut().u32(..odds) == 0
    }

    pub fn pick<T: Into<Json>, const N: usize>(&self, choices: [T; N]) -> Json {
        self.0.borrow_mut().choice(choices).unwrap().into()
    }

    /// One of the choices, half of the time.
    pub fn maybe<T: Into<Json>, const N: usize>(&self, choices: [T; N]) -> Json {
        if self.one_in(2) { self.pick(choices) } else { Json::Null }
    }

    /// For what replaces the resource or rules out much else.
    pub fn seldom<T: Into<Json>, const N: usize>(&self, choices: [T; N]) -> Json {
        if self.one_in(10) { self.pick(choices) } else { Json::Null }
    }

    /// Text that no other program has.
    pub fn word(&self) -> String {
        format!("word-{}", self.0.borrow_mut().u32(..))
    }

    /// A list of at least one of the choices, in any order.
    pub fn some<T: Into<Json>, const N: usize>(&self, mut choices: [T; N]) -> Json {
        let mut rng = self.0.borrow_mut();
        rng.shuffle(&mut choices);
        choices.into_iter().take(rng.usize(1..=N)).collect()
    }
}
