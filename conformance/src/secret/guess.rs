//! Secrets that nobody declared, which their names or their looks give away.

use std::path::Path;
use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use url::Url;

/// How a word of a secret's name ends, as in `APIKEY` and `--access-token`.
const ENDINGS: [&str; 5] = ["key", "token", "secret", "credential", "cookie"];
const WORDS: [&str; 5] = ["auth", "authorization", "bearer", "pat", "dsn"];
const PASSWORDS: [&str; 5] = ["password", "passwd", "passphrase", "pass", "pwd"];
/// The last word of a name that is only about a secret, as in `TOKEN_URL`.
const SETTINGS: [&str; 14] = [
    "dir", "endpoint", "env", "file", "header", "method", "mode", "name", "path", "provider",
    "sock", "type", "uri", "url",
];
/// A shorter value is more likely a setting, unless it is a password.
const MIN_BYTES: usize = 8;
/// From this length, a part of a URL or a run of letters and digits needs no name to be a key.
const MIN_BYTES_WITH_NO_NAME: usize = 16;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

static URL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"://[^ \t\r\n"<>]+"#));
/// `name=value`, `name: value` or `"name": "value"`, without the scheme of a header.
static PAIR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"([A-Za-z][A-Za-z0-9_-]*)\\?["']? *[=:] *\\?["']?(?:[Bb]earer |Basic |[Tt]oken )?([^ \t\r\n"'\\,;&{}\[\]]*)"#,
    )
});

/// Whether a variable, a flag or a header with this name and value holds a secret.
fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let is_password = |word: &&str| PASSWORDS.contains(word) || word.ends_with("password");
    let is_secret = |word: &&str| {
        let singular = word.trim_end_matches('s');
        WORDS.contains(word) || ENDINGS.iter().any(|it| singular.ends_with(it))
    };
    let is_a_reference = without_scheme(value).unwrap_or(value).starts_with('$');
    let is_a_setting = words.last().is_some_and(|word| SETTINGS.contains(word))
        || ["true", "false"].contains(&value)
        || is_a_reference
        || (name == "pwd" && value.starts_with('/'));
    !is_a_setting
        && !value.is_empty()
        && (words.iter().any(is_password)
            || (words.iter().any(is_secret) && value.len() >= MIN_BYTES))
}

/// The secrets in a variable: all of it if its name says so, or a part, as of a database's URL.
pub(crate) fn in_variable(name: &str, value: &str) -> Vec<String> {
    let mut found = in_text(value);
    found.extend(looks_secret(name, value).then(|| value.to_owned()));
    found.extend(without_scheme(value).map(str::to_owned));
    found
}

/// The same for a variable that the user chose for the server. Whatever its name, it is a secret
/// unless it is short, a path on this machine or a bare origin.
pub(crate) fn in_private_variable(name: &str, value: &str) -> Vec<String> {
    let is_origin = Url::parse(value)
        .is_ok_and(|url| url.origin().ascii_serialization() == value.trim_end_matches('/'));
    let is_a_setting = value.len() < MIN_BYTES || is_origin || Path::new(value).exists();
    let mut found = in_variable(name, value);
    found.extend((!is_a_setting).then(|| value.to_owned()));
    found
}

/// The secrets in a line for a shell.
pub(crate) fn in_command(command: &str) -> Vec<String> {
    match shlex::split(command) {
        Some(words) => in_arguments(&words),
        None => in_arguments(&Vec::from_iter(command.split_whitespace().map(Into::into))),
    }
}

pub(crate) fn in_arguments(words: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    for (place, word) in words.iter().enumerate() {
        match words[..place].last().filter(|_| !word.starts_with('-')) {
            Some(flag) if ["-u", "--user"].contains(&flag.as_str()) => {
                found.extend(word.split_once(':').map(|(_, it)| it.to_owned()));
            }
            Some(flag) if flag.starts_with('-') && !flag.contains('=') => {
                found.extend(in_variable(flag, word));
            }
            _ => {}
        }
        // In `--env=KEY=value` and `--header=Name: value`, each part names the rest.
        let mut rest = word.as_str();
        while let Some((name, value)) = rest.split_once(['=', ':']) {
            if !name.chars().all(is_in_a_key) {
                break;
            }
            found.extend(in_variable(name, value.trim()));
            rest = value.trim();
        }
        found.extend(is_random(rest).then(|| rest.to_owned()));
        // It may be the script of another shell.
        match shlex::split(word) {
            Some(inner) if inner.len() > 1 => found.extend(in_arguments(&inner)),
            _ => {}
        }
        found.extend(in_text(word));
    }
    found.retain(|secret| !secret.is_empty() && !secret.starts_with('$'));
    found
}

/// The secrets in a line that a process wrote, such as a key that it read from a file of its own.
pub(crate) fn in_output(line: &str) -> Vec<String> {
    let words = line.split(|c: char| !is_in_a_key(c) && !"/\\".contains(c));
    let keys = words.filter(|word| is_random(word) && !is_uuid(word));
    keys.map(str::to_owned).chain(in_text(line)).collect()
}

/// In prose, the word after "key:" is seldom the key, so a value has to look like one.
pub(crate) fn in_text(text: &str) -> Vec<String> {
    let mut found = Vec::new();
    if text.contains("://") {
        found.extend(URL.find_iter(text).flat_map(|url| in_url(url.as_str())));
    }
    if !text.contains(['=', ':']) {
        return found;
    }
    let mut from = 0;
    while let Some(pair) = PAIR.captures_at(text, from) {
        let (_, [name, value]) = pair.extract();
        let is_a_name = value.contains('_') && !value.contains(char::is_lowercase);
        let is_a_place = value.starts_with(['/', '.', '~']) || value.contains("://");
        let is_a_word = !value.contains(|c: char| c.is_ascii_digit())
            && value.len() < MIN_BYTES_WITH_NO_NAME
            && pair[0].contains(": ");
        if looks_secret(name, value) && !is_a_name && !is_a_place && !is_a_word {
            found.push(value.to_owned());
        }
        // The value may itself be the next name, as in "config: token=...".
        from = pair.get_match().end() - value.len();
    }
    found
}

/// `url` starts at its `://`. A password is taken as it was typed, even if it needed escapes.
fn in_url(url: &str) -> Vec<String> {
    let url = url[3..].trim_end_matches(['\'', ')', ',', '.', ';']);
    let is_a_port = |text: &str| {
        let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
        rest.len() < text.len() && rest.starts_with(['/', '?'])
    };
    let (mut found, mut rest) = (Vec::new(), url);
    if let Some((credentials, after)) = url.rsplit_once('@') {
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        if !user.contains(['/', '?', '[']) && !is_a_port(password) {
            found.push(password);
            found.extend((user.len() >= MIN_BYTES_WITH_NO_NAME).then_some(user));
            rest = after;
        }
    }
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    found.extend(path.split('/').skip(1).filter(|part| is_random(part)));
    for (name, value) in query.split(['&', '#']).filter_map(|it| it.split_once('=')) {
        let is_secret = value.len() >= MIN_BYTES_WITH_NO_NAME || looks_secret(name, value);
        found.extend(is_secret.then_some(value));
    }
    found.retain(|secret| !secret.is_empty() && !secret.starts_with('$'));
    let decoded = |text: &&str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let decoded = Vec::from_iter(found.iter().map(decoded));
    found
        .into_iter()
        .map(str::to_owned)
        .chain(decoded)
        .collect()
}

/// What follows the scheme in the value of an `Authorization` header.
fn without_scheme(value: &str) -> Option<&str> {
    let (scheme, token) = value.split_once(' ')?;
    let is_scheme = |known: &&str| scheme.eq_ignore_ascii_case(known);
    let schemes = ["bearer", "basic", "token", "apikey", "bot"];
    schemes.iter().any(is_scheme).then(|| token.trim())
}

fn is_in_a_key(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.+".contains(character)
}

/// A UUID, or one word with a long run of mixed letters and digits, as most providers' keys have.
fn is_random(word: &str) -> bool {
    let is_mixed = |run: &str| {
        let digits = run.bytes().filter(u8::is_ascii_digit).count();
        run.len() >= MIN_BYTES_WITH_NO_NAME && (2..run.len()).contains(&digits)
    };
    let word = word.trim_end_matches('=');
    word.chars().all(is_in_a_key) && (is_uuid(word) || word.split(['_', '-', '.']).any(is_mixed))
}

fn is_uuid(word: &str) -> bool {
    word.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[track_caller]
    fn assert_finds(found: Vec<String>, wanted: &[&str]) {
        let found = BTreeSet::from_iter(found.iter().map(String::as_str));
        assert_eq!(found, BTreeSet::from_iter(wanted.iter().copied()));
    }

    #[test]
    fn a_commands_secrets_are_found_and_its_settings_are_not() {
        for (command, wanted) in [
            ("API_KEY='fake one' TOKEN=$FROM_ENV x", &["fake one"][..]),
            (
                "x --token fake-two --api-key=fake-three",
                &["fake-two", "fake-three"],
            ),
            ("x --password abc123 -u me:fake", &["abc123", "fake"]),
            ("x postgres://me:p%40ss@db/app", &["p%40ss", "p@ss"]),
            ("x redis://:a/b@c@db:6379", &["a/b@c"]),
            (
                "x -H 'Authorization: Bearer fake'",
                &["Bearer fake", "fake"],
            ),
            ("x --header=X-Api-Key:fake-key", &["fake-key"]),
            ("sh -c 'docker run -e DB_PASS=fake x'", &["fake"]),
            (r#"x --config '{"apiKey":"fake-key"}'"#, &["fake-key"]),
            ("x 'Server=db;Password=fake;'", &["fake"]),
            ("x fake_0a1b2c3d4e5f6g7h", &["fake_0a1b2c3d4e5f6g7h"]),
            ("x https://h/s/0a1b2c3d4e5f6g7h/mcp", &["0a1b2c3d4e5f6g7h"]),
            ("x --keyboard qwertyuiop --token-file secrets.txt", &[]),
            ("npx -y @scope/server@2025.4.8 http://h:3000/@me", &[]),
            ("x -H 'Accept: application/json' /a/0a1b2c3d4e5f6g7h", &[]),
            ("x -H \"Authorization: Bearer $KEY\" db://me:$PASS@h", &[]),
        ] {
            assert_finds(in_command(command), wanted);
        }
    }

    #[test]
    fn output_gives_up_keys_and_keeps_its_words() {
        for (line, wanted) in [
            ("config: { apiKey: 'fake-1234' }", &["fake-1234"][..]),
            (
                "using fake_0a1b2c3d4e5f6g7h now",
                &["fake_0a1b2c3d4e5f6g7h"],
            ),
            ("cannot reach mysql://me:fake@db.", &["fake"]),
            ("Missing API key: required", &[]),
            ("missing key: GOOGLE_APPLICATION_CREDENTIALS", &[]),
            ("no credentials: /home/me/.config/app1.json", &[]),
            ("at /home/me/.npm/_npx/15b07286cbcc3329/index.js:1:2", &[]),
        ] {
            assert_finds(in_output(line), wanted);
        }
    }
}
