//! The latest API requests and their replies.

use std::collections::{BTreeMap, VecDeque};

use axum::body::Bytes;
use serde_json::{Value, json};

use super::archive::Archive;

const MAX_ENTRIES: usize = 100_000;
const MAX_BYTES: usize = 128 << 20;

pub struct Entry {
    pub method: String,
    pub path: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub body: Bytes,
    pub at_ms: u64,
    pub connection: u64,
    /// The status and body, once they have been sent.
    pub reply: Option<(u16, Bytes)>,
    /// An injected fault has made the reply something other than the API's JSON.
    pub corrupted: bool,
}

impl Entry {
    fn bytes(&self) -> usize {
        let fields: usize = self.query.iter().chain(&self.headers).map(|(name, value)| name.len() + value.len()).sum();
        fields + self.path.len() + self.body.len() + self.reply.as_ref().map_or(0, |(_, body)| body.len())
    }

    fn render(&self) -> Value {
        let parse = |bytes: &Bytes| serde_json::from_slice::<Value>(bytes).ok();
        json!({
            "method": self.method,
            "path": self.path,
            "query": self.query,
            "headers": self.headers,
            "body": parse(&self.body),
            "status": self.reply.as_ref().map(|(status, _)| status),
            "reply": self.reply.as_ref().and_then(|(_, body)| parse(body)),
            "corrupted": self.corrupted,
            "atMs": self.at_ms,
            "connection": self.connection,
        })
    }
}

pub struct RequestLog {
    entries: VecDeque<Entry>,
    /// How many entries have left the front, so that a ticket stays valid.
    dropped: usize,
    bytes: usize,
    /// Takes each entry as it leaves.
    archive: Option<Archive>,
}

impl RequestLog {
    pub fn new(archive: Option<Archive>) -> Self {
        Self { entries: VecDeque::new(), dropped: 0, bytes: 0, archive }
    }

    /// Returns the ticket for [`Self::complete`].
    pub fn open(&mut self, entry: Entry) -> usize {
        let ticket = self.dropped + self.entries.len();
        self.bytes += entry.bytes();
        self.entries.push_back(entry);
        self.trim();
        ticket
    }

    pub fn complete(&mut self, ticket: usize, status: u16, body: Bytes) {
        if let Some(entry) = ticket.checked_sub(self.dropped).and_then(|index| self.entries.get_mut(index)) {
            self.bytes += body.len();
            entry.reply = Some((status, body));
            self.trim();
        }
    }

    pub fn clear(&mut self) {
        while !self.entries.is_empty() {
            self.drop_oldest();
        }
    }

    pub fn render(&self, skip: usize) -> Value {
        Value::from_iter([("requests", Value::from_iter(self.entries.iter().skip(skip).map(Entry::render)))])
    }

    fn trim(&mut self) {
        while self.entries.len() > MAX_ENTRIES || self.bytes > MAX_BYTES {
            self.drop_oldest();
        }
    }

    fn drop_oldest(&mut self) {
        let Some(oldest) = self.entries.pop_front() else { return };
        self.bytes -= oldest.bytes();
        self.dropped += 1;
        if let Some(archive) = &mut self.archive {
            archive.append(&oldest.render());
        }
    }
}

impl Drop for RequestLog {
    fn drop(&mut self) {
        self.clear();
    }
}
