//! Text that looks like a key, a token or a password, as against prose about one.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::markdown::Lines;

/// A line that holds this is published whatever it looks like.
const ALLOW: &str = "allow-secret";
const MOST_SHOWN: usize = 20;

/// The header, with the key after it or on the next line.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"-----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY[A-Z\ ]*-* (?:\\[rn]|[\ \t])* (?:$|[\w+/]{20})")
});

/// Tokens that their issuer's prefix, or their place, gives away.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:\b|_) (?<value>
            sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20,} | sk-[A-Za-z0-9]{32,}  # Anthropic, OpenAI
          | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
          | (?:AKIA|ASIA)[A-Z0-9]{16}\b                                      # AWS
          | AIza[\w-]{35} | GOCSPX-[\w-]{20,} | ya29\.[\w-]{30,}             # Google
          | (?:xox[abeprs]|xapp)-[\w-]{20,} | hooks\.slack\.com/services/[\w/]{30,}
          | [rs]k_(?:live|test)_\w{20,} | SG\.[\w-]{20,}\.[\w-]{30,}         # Stripe, SendGrid
          | (?:hf|npm|gsk|ntn|whsec|shpat|dop_v1|lin_api|cfast|ckr|ckw)_[A-Za-z0-9]{30,}
          | (?:xai|pplx|pypi|AGE-SECRET-KEY)-[A-Za-z0-9]{30,}
          | eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.                                   # JWT
          | Bearer\ [\w.~+/-]{32,} | Authorization:\ Basic\ [A-Za-z0-9+/]{12,} )",
    )
});

static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#":// (?<user>[^\s:/?\#"'`]*) : (?<value>[^\s/"'`]+) @ [\w\[]"#));

/// `NAME=value` or `name: value`, through the quotes and emphasis round either.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i) (?<name> (?<password> pass(?:word|wd|phrase) | _pass | _pwd? )
                  | (?<secret> (?:api|access|secret|private|signing|encryption|master)[_\ -]?key
                      | secret(?:_access_key)? | token )
                  | key )
           (?: _(?:prod|production|staging|dev|test|live|[0-9]+) )?
           (?<suffix> (?:[_-][a-z0-9]+)+ )? [*"'`]* (?<sign> [\ \t]*[:=][*\ \t]* ) `?
           (?: " (?<quoted>[^"\n]+) " | ' (?<single>[^'\n]+) ' | ["']? (?<value>[^\s"'`]+) )
           (?<last> [`\ \t]*$ )?"#,
    )
});

/// What stands where a secret would: a variable, a blank to fill in, a path or an address.
static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?: [<{\[(=>] | \$[({] | \$(?:[A-Z_][A-Z0-9_]*|[a-z_]+|env:\w+)$ | %\w+%?$
             | [~.]+/ | /[a-z0-9_./-]+$ | [a-z]+:// | \*+$
             | [A-Z_]+_(?:KEY|TOKEN|SECRET|PASSWORD)$ | (?:os|process)\.(?:get)?env )
          | \.\.\. | \xE2\x80[\xA6\xA2] | \*\*\* | (?i: x{5} | (?:\b|_)your[_a-z-]*$ | [_-]here$ )",
    )
});

/// A value that is made of these alone names a secret, or a kind of one, and is none.
const PLAIN_WORDS: &str = "1password a access api argon2 argon2id auth base64 bearer change changeme db \
    example false id key me new nil none null oauth2 optional pass passwd password placeholder pw \
    pwd redacted replace required secret sha256 some str string the todo token true undefined unset \
    user value xxx xxxx";

/// A call, an index, a member or an argument, as code gives one for a value.
static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^[A-Za-z_]+ (?: (?:(?:\.|::)[A-Za-z_]+)* [(\[] | (?:\.[A-Za-z_]+)+ [!,;)]*$ | [,)]+$ )",
    )
});

/// Without Unicode's classes, which take longer to compile than a build takes to run.
fn pattern(text: &str) -> Regex {
    let mut builder = RegexBuilder::new(text);
    let builder = builder.unicode(false).multi_line(true);
    let built = builder.ignore_whitespace(true).build();
    built.expect("the pattern is valid")
}

/// What each line of `shown` seems to hold, by its number, unless that line of `written` allows it.
pub(super) fn find(shown: &str, written: &str) -> BTreeMap<usize, &'static str> {
    type Test = fn(&Captures) -> bool;
    let kinds: [(&Regex, Test, &str); 4] = [
        (&SETTING, is_secret_setting, "a password or a token"),
        (&URL_PASSWORD, is_url_password, "a password in a URL"),
        (&TOKEN, |it| !is_stand_in(part(it, "value")), "an API token"),
        (&PRIVATE_KEY, |_| true, "a private key"),
    ];
    let mut places = Vec::new();
    for (pattern, is_secret, what) in kinds {
        let mut from = 0;
        while let Some(found) = pattern.captures_at(shown.as_bytes(), from) {
            let whole = found.get_match();
            places.extend(is_secret(&found).then_some((whole.start(), what)));
            // A harmless value may hold another setting, as an address holds its query.
            from = found.name("sign").unwrap_or(whole).end();
        }
    }
    if places.is_empty() {
        return BTreeMap::new();
    }
    let (lines, written) = (Lines::of(shown), Vec::from_iter(written.split('\n')));
    let numbered = places.iter().map(|(at, what)| (lines.number(*at), *what));
    let refused = numbered.filter(|(line, _)| !written[line - 1].contains(ALLOW));
    refused.collect()
}

/// `places` says where each secret is.
pub(crate) fn ensure_no_secrets(places: &[String]) -> Result<()> {
    let mut shown = places[..places.len().min(MOST_SHOWN)].to_vec();
    if places.len() > MOST_SHOWN {
        shown.push(format!("and {} more", places.len() - MOST_SHOWN));
    }
    ensure!(
        places.is_empty(),
        "every connected client would read what looks like a secret\n  {}\n\
         Take it out. To publish a line as it is, add <!-- {ALLOW} --> to it, or in code, \
         {ALLOW} in a comment of that language.",
        shown.join("\n  ")
    );
    Ok(())
}

fn is_url_password(found: &Captures) -> bool {
    let password = part(found, "value");
    let is_port = (password.split_once(['?', '#'])).is_some_and(|it| it.0.parse::<u16>().is_ok());
    // `postgres:postgres` tells a reader nothing.
    !is_port && !is_stand_in(password) && password != part(found, "user")
}

/// The less the name and the form say, the more the value has to look like a secret.
fn is_secret_setting(found: &Captures) -> bool {
    let has = |name| found.name(name).is_some();
    let (sign, is_quoted) = (part(found, "sign"), !has("value"));
    let written = ["quoted", "single", "value"].map(|name| part(found, name));
    let written = written.concat();
    let value = written.trim_end_matches(['.', ',', ';', ':', ')', '}']);
    let is_variable = !part(found, "name").contains(char::is_lowercase);
    let may_be_code = !(is_quoted || is_variable && sign == "=");
    if is_stand_in(&written)
        || is_stand_in(value)
        || (may_be_code && EXPRESSION.is_match(written.as_bytes()))
    {
        return false;
    }

    let is_word = !value.contains(' ');
    let is_mixed = value.contains(char::is_numeric) && value.contains(char::is_alphabetic);
    // A name, such as `release-2026-01`, has no long stretch between its separators.
    let stretches = value.split([' ', '-', '_', '/', '.', ':']);
    let longest = stretches.map(str::len).max().unwrap_or(0);
    let is_random = is_mixed && value.len() >= 16 && longest >= 12;
    let is_assigned = sign == "=" || (is_quoted && (is_word || sign.contains('=')));
    if has("suffix") || !(has("password") || has("secret")) {
        is_random && (sign.contains('=') || has("password") || has("secret"))
    } else if has("password") {
        // In a sentence, a word such as `12-character` may follow.
        let is_listed = match has("last") {
            true => is_mixed || is_variable || (sign.contains('=') && !value.contains('_')),
            false => is_mixed && !value.contains('-'),
        };
        is_random || (is_assigned && value.len() >= 4) || (is_listed && is_word && value.len() >= 6)
    } else {
        let is_count = value.parse::<u32>().is_ok();
        let is_listed = longest >= if is_mixed { 10 } else { 20 };
        is_listed || (is_assigned && !is_count && value.len() >= 6)
    }
}

fn is_stand_in(value: &str) -> bool {
    let is_plain = |word: &str| {
        PLAIN_WORDS
            .split(' ')
            .any(|it| word.eq_ignore_ascii_case(it))
    };
    let words = value.split(|c: char| !c.is_alphanumeric());
    STAND_IN.is_match(value.as_bytes()) || words.filter(|it| !it.is_empty()).all(is_plain)
}

/// Empty if that group took no part in the match.
fn part<'a>(found: &Captures<'a>, name: &str) -> &'a str {
    let bytes = found.name(name).map_or(&[][..], |it| it.as_bytes());
    str::from_utf8(bytes).unwrap_or_default()
}
