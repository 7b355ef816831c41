//! Values within a schema, with a marker in each text that has room for one.

use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use regex::Regex;
use serde_json::Value;

use super::schemas::Schema;

/// The length of a long text where the schema sets none.
const LONG: usize = 4096;
const LONGEST: usize = 65_536;
const MAX_ITEMS: usize = 100;
const MAX_DEPTH: usize = 4;
/// JavaScript reads no greater integer exactly.
const SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// What a value puts to the test.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Style {
    Plain,
    /// Plain, and unlikely to be taken already.
    Key,
    Long,
    NonAscii,
    Emoji,
    Quotes,
    LineBreaks,
    Everything,
}

impl Style {
    /// The parts of [`Self::Everything`].
    pub(super) const HARD: [Self; 5] = [
        Self::Emoji,
        Self::NonAscii,
        Self::Long,
        Self::Quotes,
        Self::LineBreaks,
    ];

    /// None ends in a space, which a server may fairly trim.
    fn pieces(self) -> Vec<&'static str> {
        match self {
            Self::Plain | Self::Key | Self::Long => Vec::new(),
            Self::NonAscii => vec![" Éé", "日本"],
            Self::Emoji => vec![" 🙂"],
            Self::Quotes => vec![" '\"", "\\q", "<i>&"],
            Self::LineBreaks => vec!["\na", "\r\nb"],
            Self::Everything => Self::HARD.into_iter().flat_map(Self::pieces).collect(),
        }
    }

    fn is_long(self) -> bool {
        matches!(self, Self::Long | Self::Everything)
    }
}

pub(super) struct Generator<'g> {
    pub(super) rng: &'g mut StdRng,
    pub(super) new_marker: &'g dyn Fn() -> String,
    pub(super) style: Style,
    /// The first marker that was used, in lower case.
    pub(super) mark: Option<String>,
}

impl Generator<'_> {
    /// It keeps to the common keywords. Whoever sends it has a validator confirm it.
    pub(super) fn value(&mut self, schema: Schema<'_>) -> Value {
        self.nested(schema, 0)
    }

    fn nested(&mut self, schema: Schema<'_>, depth: usize) -> Value {
        let mut listed = schema.listed();
        listed.retain(|value| !value.is_null());
        if let Some(value) = listed.choose(self.rng) {
            return (*value).clone();
        }
        let choices = schema.choices();
        let schema = *choices
            .iter()
            .find(|it| it.is("string"))
            .unwrap_or(&choices[0]);
        match () {
            _ if depth > MAX_DEPTH => Value::Null,
            _ if schema.is("string") => self.text(schema).into(),
            _ if schema.is_numeric() => self.number(schema),
            _ if schema.is("boolean") => self.rng.random::<bool>().into(),
            _ if schema.is("array") => self.array(schema, depth),
            _ if schema.is("object") => {
                // A server may add the defaults of members that are left out.
                let members = schema.properties().take(MAX_ITEMS / 4);
                members
                    .map(|(name, member)| (name, self.nested(member, depth + 1)))
                    .collect()
            }
            _ => self.text(schema).into(),
        }
    }

    /// Sorted and without repeats, since a server may keep it as a set.
    fn array(&mut self, schema: Schema<'_>, depth: usize) -> Value {
        let least = schema
            .count("minItems")
            .unwrap_or(1)
            .clamp(1, MAX_ITEMS >> (2 * depth).min(6));
        let count = least
            .max(2)
            .min(schema.count("maxItems").unwrap_or(usize::MAX));
        let mut items: Vec<_> = (0..count)
            .map(|_| self.nested(schema.items(), depth + 1))
            .collect();
        items.sort_by_key(|item| (item.as_i64(), item.to_string()));
        if least == 1 {
            items.dedup();
        }
        items.into()
    }

    fn number(&mut self, schema: Schema<'_>) -> Value {
        let [least, greatest] = schema.bounds();
        let (start, span) = if self.style == Style::Key {
            (1e6, 1e9)
        } else {
            (1.0, 99.0)
        };
        let high = greatest.unwrap_or(SAFE_INTEGER);
        let low = if high > start { start } else { high - span }.max(least.unwrap_or(f64::MIN));
        let some = low + (self.rng.random::<f64>() * (high - low).min(span)).round();
        // Zero is what `if value:` drops. A bound that only says "any integer" is no edge.
        let edges = [least, greatest, Some(0.0), Some(some + 0.25)]
            .into_iter()
            .flatten();
        let edges: Vec<_> = edges.filter(|it| it.abs() < SAFE_INTEGER).collect();
        let number = match self.style {
            Style::Plain | Style::Key => some,
            _ => *edges.choose(self.rng).unwrap_or(&some),
        };
        number_in(schema, number)
    }

    fn text(&mut self, schema: Schema<'_>) -> String {
        let least = schema.count("minLength").unwrap_or(0).min(LONGEST);
        let most = schema
            .count("maxLength")
            .unwrap_or(LONG.max(least))
            .min(LONGEST);
        let source = schema.keywords["pattern"].as_str();
        let pattern = source.and_then(|it| Regex::new(it).ok());
        let fits = |text: &str| {
            length(text) <= most && pattern.as_ref().is_none_or(|it| it.is_match(text))
        };

        let marker = (self.new_marker)();
        if let Some(text) = self.formatted(schema, &marker) {
            self.mark = self
                .mark
                .take()
                .or(text.contains(&marker).then_some(marker));
            return text;
        }
        let padded =
            |text: &str, to: usize| text.to_owned() + &"x".repeat(to.saturating_sub(length(text)));
        let Some(mut text) = spellings(&marker).find(|it| fits(&padded(it, least))) else {
            return self.unmarked(source, least, most);
        };
        self.mark.get_or_insert_with(|| text.to_lowercase());
        for piece in self.style.pieces() {
            if fits(&padded(&(text.clone() + piece), least)) {
                text += piece;
            }
        }
        let long = self.style.is_long().then(|| padded(&text, most));
        long.filter(|it| fits(it)).unwrap_or_else(|| {
            text.clone() + &"x".repeat(least.saturating_sub(text.chars().count()))
        })
    }

    fn formatted(&mut self, schema: Schema<'_>, marker: &str) -> Option<String> {
        let [a, b, c] = [(); 3].map(|()| self.rng.random_range(10..=12));
        Some(match schema.keywords["format"].as_str()? {
            "uri" | "url" | "iri" | "uri-reference" => format!("https://example.com/{marker}"),
            "email" | "idn-email" => format!("{marker}@example.com"),
            "hostname" => format!("{marker}.example.com"),
            "ipv4" => format!("192.0.2.{a}"),
            "date" => format!("2099-{a}-{b}"),
            "time" => format!("{a}:{b}:{c}Z"),
            "date-time" => format!("2099-{a}-{b}T{c}:00:00Z"),
            // Not from the seed, or a rerun would meet the leftovers of the last.
            "uuid" => format!(
                "{:08x}-0000-4000-8000-{:012x}",
                rand::random::<u32>(),
                rand::random::<u64>() >> 16
            ),
            _ => return None,
        })
    }

    fn unmarked(&mut self, pattern: Option<&str>, least: usize, most: usize) -> String {
        let letters = format!("[a-z]{{{}}}", most.min(least.max(8)));
        let pattern = pattern.map_or(&*letters, |it| {
            it.trim_start_matches('^').trim_end_matches('$')
        });
        let repeats = least.clamp(8, MAX_ITEMS) as u32;
        // In JSON Schema `\d` and `\w` are ASCII.
        let compile =
            |flags| rand_regex::Regex::compile(&format!("{flags}{pattern}"), repeats).ok();
        let generator = compile("(?-u)")
            .or_else(|| compile(""))
            .filter(|it| it.capacity() <= LONGEST);
        let samples = generator.iter().flat_map(|it| [it; 32]);
        let mut samples = samples.map(|it| self.rng.sample::<String, _>(it));
        samples
            .find(|it| (least.max(1)..=most).contains(&length(it)))
            .unwrap_or_default()
    }
}

/// The nearest number that the schema allows.
pub(super) fn number_in(schema: Schema<'_>, number: f64) -> Value {
    let [least, greatest] = schema.bounds();
    let (least, greatest) = (least.unwrap_or(f64::MIN), greatest.unwrap_or(f64::MAX));
    let mut number = number.max(least).min(greatest);
    let unit = schema.keywords["multipleOf"]
        .as_f64()
        .or(schema.is("integer").then_some(1.0));
    if let Some(unit) = unit.filter(|unit| *unit > 0.0) {
        let below = (number / unit).floor() * unit;
        number = if below < least { below + unit } else { below };
    }
    match number.fract() == 0.0 && number.abs() <= SAFE_INTEGER {
        true => (number as i64).into(),
        false => number.into(),
    }
}

/// The marker as it is, and then as stricter patterns and lengths allow it.
fn spellings(marker: &str) -> impl Iterator<Item = String> {
    let short = marker.replace("mcp-conform-", "m");
    let forms = [marker.to_owned(), short].into_iter();
    let forms = forms.flat_map(|it| [it.clone(), it.replace('-', "_"), it.replace('-', "")]);
    forms.flat_map(|it| [it.clone(), it.to_uppercase()])
}

/// As JavaScript counts it, which is never less than as JSON Schema does.
fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use serde_json::json;

    use super::*;

    fn generate(schema: &Value, style: Style, seed: u64) -> (Value, Option<String>) {
        let mut generator = Generator {
            rng: &mut StdRng::seed_from_u64(seed),
            new_marker: &|| "mcp-conform-8f3a12-1000x".into(),
            style,
            mark: None,
        };
        (generator.value(Schema::new(schema)), generator.mark)
    }

    #[test]
    fn every_style_keeps_within_the_schema_and_is_marked_where_there_is_room() {
        for (schema, has_room) in [
            (json!({}), true),
            (
                json!({"type": "string", "minLength": 60, "maxLength": 64}),
                true,
            ),
            (json!({"type": "string", "maxLength": 27}), true),
            (json!({"type": "string", "maxLength": 14}), true),
            (json!({"type": "string", "maxLength": 3}), false),
            (json!({"type": "string", "pattern": "^[A-Z_0-9]+$"}), true),
            (json!({"type": "string", "pattern": "^[^\\n]*$"}), true),
            (
                json!({"type": "string", "pattern": "^#\\d{3}-[a-f]+$"}),
                false,
            ),
            (json!({"type": "string", "format": "uri"}), true),
            (json!({"type": "string", "format": "date-time"}), false),
            (json!({"type": "string", "format": "uuid"}), false),
            (
                json!({"type": "integer", "exclusiveMinimum": 0, "maximum": 5}),
                false,
            ),
            (
                json!({"type": "integer", "maximum": -7, "multipleOf": 5}),
                false,
            ),
            (
                json!({"type": "number", "minimum": 0, "exclusiveMaximum": 1}),
                false,
            ),
            (json!({"oneOf": [{"const": "a"}, {"const": "b"}]}), false),
            (
                json!({"anyOf": [{"type": "null"}, {"$ref": "#/$defs/a"}], "$defs": {"a": {"type": "array", "maxItems": 1, "items": {"maxLength": 30}}}}),
                true,
            ),
            (
                json!({"type": "object", "required": ["a"], "properties": {"a": {"type": "boolean"}}}),
                false,
            ),
        ] {
            let validator = jsonschema::options()
                .should_validate_formats(true)
                .build(&schema)
                .unwrap();
            let styles = [Style::Plain, Style::Key, Style::Everything]
                .into_iter()
                .chain(Style::HARD);
            for (style, seed) in styles.cycle().zip(0..64) {
                let (value, mark) = generate(&schema, style, seed);
                assert!(validator.is_valid(&value), "{schema} {style:?} {value}");
                let is_marked =
                    mark.is_some_and(|it| value.to_string().to_lowercase().contains(&it));
                assert_eq!(is_marked, has_room, "{schema} {value}");
            }
        }
    }

    #[test]
    fn a_long_text_reaches_its_limit_or_four_kibibytes() {
        let length = |schema| generate(&schema, Style::Long, 0).0.as_str().unwrap().len();
        assert_eq!(length(json!({"maxLength": 200})), 200);
        assert_eq!(length(json!({"type": "string"})), 4096);
        assert_eq!(length(json!({"maxLength": u64::MAX})), LONGEST);
    }
}
