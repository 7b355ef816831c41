//! Hides from the parser the characters that it would wrongly take for marks.
//!
//! CommonMark reads `3*4*5` as emphasis, `> 50%` as a quotation and `[1]: x` as a definition, and
//! drops the marks. Each such character is swapped for a Unicode noncharacter while the parser
//! runs. That also leaves it no HTML, entities or images to find.

use super::links;

const HIDDEN: [char; 10] = ['*', '_', '<', '>', '&', '+', '!', ':', '.', '\\'];
/// The stand-in for each of `HIDDEN`, and last a spacer that stands for nothing.
const STAND_INS: [char; 11] = [
    '\u{fdd0}', '\u{fdd1}', '\u{fdd2}', '\u{fdd3}', '\u{fdd4}', '\u{fdd5}', '\u{fdd6}', '\u{fdd7}',
    '\u{fdd8}', '\u{fdd9}', SPACER,
];
const SPACER: char = '\u{fdda}';

pub(super) fn hide(text: &str) -> String {
    let text = text.replace(STAND_INS, "\u{fffd}");
    let mut urls = links::urls(&text).into_iter().peekable();
    let mut hidden = String::new();
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let (before, rest) = text.split_at(at);
        let is_emphasis = matches!(c, '*' | '_');
        let after = match is_emphasis {
            true => rest.trim_start_matches(c),
            false => &rest[c.len_utf8()..],
        };
        let run = &rest[..rest.len() - after.len()];
        while urls.next_if(|url| url.end <= at).is_some() {}
        let is_inside = |url: &std::ops::Range<usize>| url.start < at && at + run.len() < url.end;
        let in_url = is_emphasis && urls.peek().is_some_and(is_inside);
        at += run.len();

        match HIDDEN.iter().position(|&it| it == c) {
            Some(index) if in_url || is_literal(before, run, after) => {
                hidden.extend(run.chars().map(|_| STAND_INS[index]));
            }
            _ if c == '*' && is_amid_unspaced_script(before, after) => {
                hidden.extend([SPACER].into_iter().chain(run.chars()).chain([SPACER]));
            }
            _ => hidden.push_str(run),
        }
    }
    hidden
}

pub(super) fn restore(text: &str) -> String {
    let original = |c| match STAND_INS.iter().position(|&it| it == c) {
        Some(index) => HIDDEN.get(index).copied(),
        None => Some(c),
    };
    text.chars().filter_map(original).collect()
}

fn is_literal(before: &str, run: &str, after: &str) -> bool {
    let leads_to = |mark, test: fn(char) -> bool| {
        (after.strip_prefix(mark)).is_some_and(|rest: &str| rest.starts_with(test))
    };
    match run.as_bytes()[0] {
        // 3*4, x**2, (a+b)*(c+d), 5%*$20, 2*-1, 3個*4
        b'*' => {
            let ends_operand = before.ends_with(|c| is_term(c) || ")]%€£°".contains(c));
            let starts_operand = after.starts_with(|c| is_term(c) || "($€£¥√".contains(c))
                || leads_to('-', char::is_numeric)
                || leads_to('.', char::is_numeric);
            let multiplies = before.ends_with(char::is_alphanumeric)
                && run == "*"
                && after.starts_with(char::is_numeric);
            (ends_operand && starts_operand) || multiplies
        }
        // __init__.py, __init__()
        b'_' => after.starts_with('(') || leads_to('.', char::is_alphabetic),
        b'!' => after.starts_with('['),
        b':' => before.ends_with(']'),
        // A year that opens a line numbers no list.
        b'.' => before.bytes().rev().take_while(u8::is_ascii_digit).count() > 2,
        // Only in a table does a pipe need escaping.
        b'\\' if after.starts_with('|') => !is_in_table(before, after),
        b'\\' => !after.starts_with(['*', '_', '`']),
        _ => true,
    }
}

/// Whether the lines round here, up to a blank one, have the rule that goes under a table's head.
fn is_in_table(before: &str, after: &str) -> bool {
    let is_rule = |line: &str| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
    let block = [before.rsplit("\n\n").next(), after.split("\n\n").next()];
    let mut lines = block.into_iter().flatten().flat_map(str::lines);
    lines.any(|line| line.contains('|') && is_rule(line))
}

fn is_term(c: char) -> bool {
    c.is_numeric() || (c.is_alphabetic() && !is_unspaced(c))
}

/// CommonMark wants a space beside `**「…」**`, which Chinese and Japanese never give it.
fn is_amid_unspaced_script(before: &str, after: &str) -> bool {
    let (Some(left), Some(right)) = (before.chars().next_back(), after.chars().next()) else {
        return false;
    };
    let touches = !left.is_whitespace() && !right.is_whitespace() && left != '\\';
    touches && (is_unspaced(left) || is_unspaced(right))
}

/// Thai and Lao, and the scripts of East Asia with their punctuation.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{ffef}')
}
