//! Text within a schema's lengths, patterns and format.

use jsonschema::Validator;
use rand::Rng;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::marker::spellings;
use super::node::Node;

/// The length of a long text where the schema sets none.
const LONG: usize = 4096;
const LONGEST: usize = 65_536;
const MAX_REPEATS: usize = 100;

/// What a value is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Style {
    /// What a caller would most likely send: defaults and examples, and only required members.
    Usual,
    /// Only required members, and unlikely to name anything that exists.
    Key,
    /// This and the rest have their optional members too.
    Plain,
    Long,
    NonAscii,
    Emoji,
    Quotes,
    LineBreaks,
    Everything,
}

impl Style {
    /// The parts of [`Self::Everything`].
    pub(crate) const HARD: [Self; 5] = [
        Self::Emoji,
        Self::NonAscii,
        Self::Long,
        Self::Quotes,
        Self::LineBreaks,
    ];

    /// None ends in a space, which a server may fairly trim.
    fn pieces(self) -> Vec<&'static str> {
        match self {
            Self::Usual | Self::Key | Self::Plain | Self::Long => Vec::new(),
            Self::NonAscii => vec![" Éé", "日本"],
            Self::Emoji => vec![" 🙂"],
            Self::Quotes => vec![" '\"", "\\q", "<i>&"],
            Self::LineBreaks => vec!["\na", "\r\nb"],
            Self::Everything => Self::HARD.into_iter().flat_map(Self::pieces).collect(),
        }
    }
}

/// Whether `value` has one of JSON Schema's formats, which spares us its grammar.
pub(crate) fn has_format(value: &Value, format: &str) -> bool {
    let options = jsonschema::options().should_validate_formats(true);
    let validator = options.build(&json!({"format": format}));
    validator.is_ok_and(|it| it.is_valid(value))
}

/// The lengths and patterns of a node.
pub(super) struct TextLimits<'s> {
    least: usize,
    most: usize,
    patterns: Vec<(&'s str, Validator)>,
}

impl<'s> TextLimits<'s> {
    pub(super) fn of(node: &Node<'s>) -> Self {
        let least = node.count("minLength").unwrap_or(0).min(LONGEST);
        let most = node.count("maxLength").unwrap_or(LONG.max(least));
        let compile = |source: &'s Value| {
            let validator = jsonschema::validator_for(&json!({"pattern": source}));
            source.as_str().zip(validator.ok())
        };
        Self {
            least,
            most: most.min(LONGEST),
            patterns: node.all("pattern").filter_map(compile).collect(),
        }
    }

    /// JavaScript counts UTF-16 units, and JSON Schema characters. The text has to do for both.
    pub(super) fn allow_length(&self, text: &str) -> bool {
        self.least <= text.chars().count() && text.encode_utf16().count() <= self.most
    }

    pub(super) fn allow_letters(&self, text: &str) -> bool {
        self.patterns
            .iter()
            .all(|(_, it)| it.is_valid(&text.into()))
    }

    pub(super) fn allow(&self, text: &str) -> bool {
        self.allow_length(text) && self.allow_letters(text)
    }

    /// Random text that matches `pattern`.
    pub(super) fn sample(&self, pattern: &str, rng: &mut StdRng) -> Option<String> {
        let pattern = pattern.trim_start_matches('^').trim_end_matches('$');
        let repeats = self.least.max(self.most.min(12)).min(MAX_REPEATS) as u32;
        // In JSON Schema `\d` and `\w` are ASCII.
        let compile =
            |flags| rand_regex::Regex::compile(&format!("{flags}{pattern}"), repeats).ok();
        let regex = compile("(?-u)").filter(rand_regex::Regex::is_utf8);
        let regex = regex.or_else(|| compile(""));
        let regex = regex.filter(|it| it.is_utf8() && it.capacity() <= LONGEST)?;
        let samples = (0..32).map(|_| rng.sample::<String, _>(&regex));
        // A longer one is less likely to be taken, and an unanchored pattern may need padding.
        let samples = samples.map(|it| padded(&it, self.least));
        samples
            .filter(|it| self.allow(it))
            .take(4)
            .max_by_key(String::len)
    }
}

/// `text`, lengthened with its last letter, which a pattern is likely to allow again.
pub(super) fn padded(text: &str, length: usize) -> String {
    let last = text.chars().next_back().filter(char::is_ascii_alphanumeric);
    let missing = length.saturating_sub(text.encode_utf16().count());
    text.to_owned() + &last.unwrap_or('x').to_string().repeat(missing)
}

/// It has the marker, if there is room for it.
pub(super) fn text(node: &Node<'_>, style: Style, marker: &str, rng: &mut StdRng) -> String {
    let limits = TextLimits::of(node);
    let format = node.keyword("format").as_str().unwrap_or_default();
    let forms = spellings(marker).map_while(|it| formatted(format, &it, style, rng));
    if let Some(text) = forms.into_iter().find(|it| limits.allow(it)) {
        return text;
    }
    // Characters outside the basic plane count twice in `padded`, and once towards `minLength`.
    let long_enough = |text: &str| {
        let pairs = text.encode_utf16().count() - text.chars().count();
        padded(text, limits.least + pairs)
    };
    let Some(mut text) = spellings(marker).find(|it| limits.allow(&long_enough(it))) else {
        let letters = format!("[a-z]{{{}}}", limits.most.min(12));
        let patterns = limits.patterns.iter().map(|(source, _)| *source);
        let mut patterns = patterns.chain([letters.as_str()]);
        return patterns
            .find_map(|it| limits.sample(it, rng))
            .unwrap_or_default();
    };
    for piece in style.pieces() {
        if limits.allow(&long_enough(&(text.clone() + piece))) {
            text += piece;
        }
    }
    let is_long = matches!(style, Style::Long | Style::Everything);
    let long = is_long.then(|| padded(&text, limits.most));
    long.filter(|it| limits.allow(it))
        .unwrap_or_else(|| long_enough(&text))
}

/// Hosts and addresses are those that are set aside for examples.
fn formatted(format: &str, marker: &str, style: Style, rng: &mut StdRng) -> Option<String> {
    let [month, day, hour] = [10..=12, 10..=28, 10..=23].map(|range| rng.random_range(range));
    let year = match style {
        Style::Usual => 2025,
        Style::Key => rng.random_range(2060..=2099),
        _ => 2099,
    };
    Some(match format {
        "uri" | "url" | "iri" | "uri-reference" | "iri-reference" | "uri-template" => {
            format!("https://example.com/{marker}")
        }
        "email" | "idn-email" => format!("{marker}@example.com"),
        "hostname" | "idn-hostname" => format!("{marker}.example.com"),
        "json-pointer" => format!("/{marker}"),
        "ipv4" | "ipvanyaddress" => format!("192.0.2.{}", rng.random_range(1..255)),
        "ipv6" => format!("2001:db8::{:x}", rng.random_range(1..=u16::MAX)),
        "date" => format!("{year}-{month}-{day}"),
        "time" => format!("{hour}:{day}:{month}Z"),
        "date-time" => format!("{year}-{month}-{day}T{hour}:00:00Z"),
        "duration" => format!("PT{hour}H{day}M"),
        // Not from the seed, or a rerun would meet the leftovers of the last.
        _ if format.starts_with("uuid") => format!(
            "{:08x}-0000-{}000-8000-{:012x}",
            rand::random::<u32>(),
            format.get(4..5).unwrap_or("4"),
            rand::random::<u64>() >> 16
        ),
        _ => return None,
    })
}
