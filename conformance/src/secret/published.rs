//! Credentials in text that is meant to be read, where most that looks like one is an example.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

/// Each group is a credential that its issuer's prefix or its place gives away. An id, a hash or a
/// cursor is as random as a key, so randomness alone counts for nothing.
static CREDENTIAL: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
        \b (?: sk-(?:ant-|proj-)? | [rs]k_live_ | gh[pousr]_ | github_pat_ | glpat- | xox[abps]-
             | AIza | GOCSPX- | hf_ | npm_ ) ([\w-]{24,})
      | \b AKIA ([A-Z0-9]{16}) \b
      | PRIVATE\ KEY----- \s* ([\w+/]{40,})
      | :// [\w.%-]* : ([\w.%!+=~^-]{10,}) @ \w
      | (?i: bearer\  | (?:api[_\ -]?key | secret(?:[_-]?(?:access[_-]?)?key)? | password
                         | (?:access|auth|api)[_\ -]?token) ["']? \ * [=:] \ * ["']? ) ([\w+/.-]{20,})"#;
    Regex::new(pattern).expect("the pattern is fixed")
});

const SIGNS_OF_AN_EXAMPLE: [&str; 18] = [
    "example",
    "sample",
    "your",
    "xxxx",
    "test",
    "fake",
    "dummy",
    "placeholder",
    "change",
    "secret",
    "pass",
    "token",
    "12345",
    "abcde",
    "abc123",
    "a1b2c3",
    "0000",
    "...",
];

/// The real-looking credentials in `text`, without their prefixes.
pub(crate) fn credentials(text: &str) -> impl Iterator<Item = &str> {
    let found = CREDENTIAL.captures_iter(text);
    let found = found.filter_map(|groups| groups.iter().skip(1).flatten().next());
    found.map(|it| it.as_str()).filter(|it| looks_real(it))
}

fn looks_real(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_digit = |byte: &u8| byte.is_ascii_digit();
    // Words with a number at the end go from letters to digits only once.
    let turns = value.as_bytes().array_windows();
    let turns = turns.filter(|[one, next]| is_digit(one) != is_digit(next));
    // The head of a JSON Web Token alone is a common example, and holds no secret.
    let is_part_of_a_jwt = value.starts_with("eyJ") && value.split('.').count() < 3;
    turns.count() >= 3
        && BTreeSet::from_iter(value.bytes()).len() >= 9
        && !is_part_of_a_jwt
        && !SIGNS_OF_AN_EXAMPLE.iter().any(|sign| lower.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::credentials;

    #[test]
    fn a_real_looking_credential_is_found_and_an_example_is_not() {
        let key = "q7Zr2mKv9XwT4bNc8LpD3hYs";
        for form in [
            "ghp_@",
            "use sk-ant-@ here",
            "db://me:@@host",
            "Bearer @",
            "API key: @",
            "?api_key=@&q",
        ] {
            let text = form.replacen('@', key, 1);
            assert_eq!(Vec::from_iter(credentials(&text)), [key], "{form}");
        }
        for text in [
            "postgres://user:password@host/db",
            "mysql://root:mypassword123@localhost",
            "redis://:${REDIS_PASSWORD}@host",
            "ghp_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx",
            "sk-1234567890abcdef1234567890abcdef",
            "AKIAIOSFODNN7EXAMPLE",
            "Bearer eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9...",
            "api_key=YOUR_API_KEY_GOES_HERE_1",
            "page_token: q7Zr2mKv9XwT4bNc8LpD3hYs",
            "https://docs.example.com/d/q7Zr2mKv9XwT4bNc8LpD3hYs/edit",
            "task-q7Zr2mKv9XwT4bNc8LpD3hYs",
        ] {
            assert_eq!(credentials(text).next(), None, "{text}");
        }
    }
}
