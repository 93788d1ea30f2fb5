//! Credentials as people give them: pasted into a setting, or as the path of a file.

use std::path::PathBuf;
use std::{env, fs, io};

/// The token that `setting` is or names the file of. `None` if it is neither.
pub fn token(setting: &str) -> io::Result<Option<String>> {
    let path = expand_home(without_padding(setting));
    let text = if path.is_file() { fs::read_to_string(path)? } else { setting.to_owned() };
    let token = without_padding(&text);
    let is_missing_file = token.starts_with(['/', '.', '~']);
    let is_token = !token.is_empty() && !is_missing_file && token.bytes().all(|byte| byte.is_ascii_graphic());
    Ok(is_token.then(|| token.to_owned()))
}

/// The text of the JSON object that `setting` is or names the file of.
pub fn json(setting: &str) -> io::Result<String> {
    let setting = without_padding(setting);
    let text = if setting.starts_with('{') { setting.to_owned() } else { fs::read_to_string(expand_home(setting))? };
    Ok(without_padding(&text).to_owned())
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TokenKind {
    Google,
    YandexIam,
    YandexOauth,
    Unmarked,
}

impl TokenKind {
    /// Goes by the prefix that the issuer gives its tokens, so that one in the wrong setting is not sent to another.
    pub fn of(token: &str) -> Self {
        match token.as_bytes() {
            [b'y', b'a', b'2', b'9', b'.', ..] => Self::Google,
            [b't', b'0'..=b'9', b'.', ..] => Self::YandexIam,
            [b'y', b'0'..=b'9', b'_', ..] => Self::YandexOauth,
            _ => Self::Unmarked,
        }
    }
}

fn without_padding(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

fn expand_home(path: &str) -> PathBuf {
    path.strip_prefix("~/").zip(env::home_dir()).map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}
