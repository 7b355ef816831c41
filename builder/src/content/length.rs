//! How long a context is, and which clients would not take it whole.

use kernel_worker::limits::RESULT_CHARS;

use crate::section::{Section, full_context};

/// About four ASCII characters make a token, and about one of any other kind.
pub(crate) fn estimate_tokens(text: &str) -> usize {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    ascii.div_ceil(4) + (text.chars().count() - ascii)
}

/// One warning for each client that would not show its model the whole context.
pub(super) fn warnings(sections: &[Section]) -> Vec<String> {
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
