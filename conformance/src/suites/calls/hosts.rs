//! No call names another host.

use std::sync::LazyLock;

use regex::Regex;

/// Such a string makes a server connect to another machine. A scheme of the server's own does not.
pub(super) fn names_a_host(text: &str) -> bool {
    static HOST: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?i-u)\b(https?|s?ftps?|wss?|ssh|tcp|smb|s3|gs|postgres(ql)?|mysql|rediss?|mongodb|amqps?|ldaps?)(\+\w+)?://|^(www\.|git@|//|\\\\)|^[\w.-]+\.(com|org|net|io|dev|ai|co|app|edu|gov|local|internal)($|[/:])|^\d+(\.\d+){3}($|[/:])|^localhost\b";
        Regex::new(pattern).expect("the pattern is fixed")
    });
    HOST.is_match(text)
}
