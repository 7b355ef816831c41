//! Warnings about text that is legal to publish, but probably a mistake.

use std::path::Path;
use std::sync::LazyLock;

use kernel_worker::limits::RESULT_CHARS;
use regex::Regex;

use super::Section;
use crate::artifacts::full_context;

static SECRET: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x-u)
        (?<key> -----BEGIN\ [A-Z0-9\ ]*PRIVATE\ KEY )
        | \b(?: sk-(?:ant|proj|svcacct)-[\w-]{20,} | sk-[A-Za-z0-9]{32,}  # Anthropic, OpenAI
              | gh[pousr]_\w{30,} | github_pat_\w{30,} | glpat-[\w-]{20,}
              | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35}               # AWS, Google
              | xox[abprs]-[\w-]{20,} | [rs]k_live_\w{20,}                # Slack, Stripe
              | (?:hf|npm|cfast|ckr|ckw)_[A-Za-z0-9]{30,}
              | eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.                            # JWT
              | Bearer\ [\w.~+/-]{32,} )
        | (?i:token|secret|api[_\ -]?key|password)["']?\ *[:=]\ *["'`]?[A-Za-z0-9][\w+/-]{31,}"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// About four ASCII characters make a token, and about one of any other kind.
pub(crate) fn estimate_tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    ascii.div_ceil(4) + (text.chars().count() - ascii)
}

/// Says where each secret is, and never what it is: the warning may end up in a log.
pub(super) fn secrets(path: &Path, text: &str) -> Vec<String> {
    if !SECRET.is_match(text) {
        return Vec::new();
    }
    let warn = |(line, number): (&str, usize)| {
        let is_key = SECRET.captures(line)?.name("key").is_some();
        let what = if is_key {
            "a private key"
        } else {
            "an API token"
        };
        Some(format!(
            "{}, line {number}: this looks like {what}, and every connected client will read it",
            path.display()
        ))
    };
    text.lines().zip(1..).filter_map(warn).collect()
}

/// One warning for each client that would not show its model the whole context.
pub(super) fn length(sections: &[Section]) -> Vec<String> {
    let full = full_context(sections);
    let bytes = (full.len(), "bytes");
    let tokens = (estimate_tokens(&full), "estimated tokens");
    // As JavaScript counts them.
    let characters = (full.encode_utf16().count(), "characters");
    let codex = match tokens.0 > 10_000 {
        true => (tokens, 10_000, "Codex cuts out the middle"),
        false => (bytes, 10_000, "Codex cuts out the middle for GPT-5.2"),
    };
    let limits = [
        codex,
        (characters, 40_000, "Gemini CLI cuts out the middle"),
        (
            characters,
            150_000,
            "claude.ai and Claude Desktop do not take it whole",
        ),
        (
            characters,
            RESULT_CHARS,
            "Claude Code shows the model a file path instead",
        ),
    ];

    let largest = sections.iter().max_by_key(|it| it.text.len());
    let largest = largest.map_or("", |it| &it.name);
    let passed = limits
        .into_iter()
        .filter(|((size, _), limit, _)| size > limit);
    let warn = |((size, unit), limit, effect)| {
        format!(
            "the full context has {size} {unit}, and above {limit} {effect}; \
             the largest section is {largest}"
        )
    };
    passed.map(warn).collect()
}
