//! Reads the folder of recordings: HTTP logs of Config Connector, go-vcr cassettes and plain JSON replies.

use regex_lite::{Captures, Regex};

use crate::support::*;

pub struct Recording {
    pub name: String,
    text: String,
}

pub struct Exchange {
    pub method: String,
    /// From `projects/`, without the query.
    pub path: String,
    pub body: Json,
    pub reply: Json,
}

pub fn all() -> Vec<Recording> {
    named_by("MIG_RECORDINGS")
}

pub fn named_by(variable: &str) -> Vec<Recording> {
    let folder = std::env::var(variable).unwrap_or_else(|_| panic!("{variable} must name a folder of recordings"));
    let files = std::fs::read_dir(folder).unwrap().map(Result::unwrap);
    let read = |file: std::fs::DirEntry| Recording {
        name: file.file_name().into_string().unwrap(),
        text: fill_placeholders(&std::fs::read_to_string(file.path()).unwrap()),
    };
    files.map(read).filter(|recording| !recording.name.ends_with(".md")).collect()
}

/// The HTTP logs have placeholders for names, and one for the word `default` wherever it stood.
fn fill_placeholders(text: &str) -> String {
    let value = |placeholder: &Captures| match &placeholder[1] {
        "networkID" => "default".into(),
        "projectId" => PROJECT.into(),
        "projectNumber" => "123456789012".into(),
        name => name.to_lowercase(),
    };
    Regex::new(r"\$\{(\w+)\}").unwrap().replace_all(text, value).into_owned()
}

impl Recording {
    /// Only an HTTP log has them.
    pub fn exchanges(&self) -> Vec<Exchange> {
        let blocks = self.text.split("\n---\n").filter(|_| self.name.ends_with(".http.log"));
        blocks.map(str::trim).filter(|block| !block.is_empty()).map(exchange).collect()
    }

    /// The exchanges of a go-vcr cassette. A body that is not JSON, as that of an error is not, is null.
    pub fn cassette(&self) -> Vec<Exchange> {
        let exchange = |block: &str| {
            let (request, reply) = block.split_once("\n      response:\n").unwrap();
            let field = |message: &str, name: &str| {
                let value =
                    message.split_once(&format!("\n        {name}: ")).unwrap().1.trim_start_matches(['|', '-']);
                value.trim_start().lines().next().unwrap().trim_matches('\'').replace("''", "'")
            };
            let body = |message| field(message, "body").parse().ok().filter(Json::is_object).unwrap_or_default();
            let path = path_of(field(request, "url").split('?').next().unwrap()).to_owned();
            Exchange { method: field(request, "method"), path, body: body(request), reply: body(reply) }
        };
        self.text.split("\n    - id: ").skip(1).filter(|_| self.name.ends_with(".yaml")).map(exchange).collect()
    }

    pub fn replies(&self) -> Vec<Json> {
        match self.name.rsplit('.').next() {
            Some("log") => self.exchanges().into_iter().map(|exchange| exchange.reply).collect(),
            Some("json") => vec![self.text.parse().unwrap()],
            Some("yaml") => {
                let bodies =
                    self.text.lines().filter_map(|line| line.trim().strip_prefix("body: '")?.strip_suffix('\''));
                bodies.map(|body| body.replace("''", "'").parse().unwrap()).collect()
            }
            _ => panic!("{} is in no known format", self.name),
        }
    }

    /// Counted in the raw text, so that a reader that overlooks some is noticed.
    pub fn mentions(&self, kind: &str) -> usize {
        self.text.matches(&format!("{kind}\"")).count()
    }
}

/// Paragraphs: the request's head, its body if any, the reply's head and its body.
fn exchange(block: &str) -> Exchange {
    let (request, reply) = block.split_at(Regex::new(r"\n\n\d{3} ").unwrap().find(block).unwrap().start());
    let body = |message: &str| message.trim().split_once("\n\n").map_or(Json::Null, |(_, body)| body.parse().unwrap());
    let (method, url) = request.lines().next().unwrap().split_once(' ').unwrap();
    let path = path_of(url).split('?').next().unwrap();
    Exchange { method: method.into(), path: path.into(), body: body(request), reply: body(reply) }
}
