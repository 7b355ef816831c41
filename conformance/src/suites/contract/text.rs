//! What a write tool accepts comes back the same, or plainly slugged or escaped.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use regex::Regex;

use super::tools::checked_schema;
use crate::config::contract::{fill_marker, placeholders};
use crate::engine::Target;
use crate::model::{Except, Exception, Outcome, Prerequisite, Stop, expect, risk};
use crate::schema::pointer;
use crate::suites::checks::{Call, Log};

/// The line break is last, since a listing may show only an entry's first line.
const PIECES: [&str; 5] = ["café", "日本語", "🙂", r#""it's""#, "\n"];
const LINE_BREAK: usize = PIECES.len() - 1;
/// More arguments than this are not tried one by one.
const MAX_SINGLE_TRIES: usize = 3;

pub(super) const FIRST_LINE_ONLY: Exception = Exception::new(
    "the read tool shows the text up to its first line break",
    risk(
        &[],
        "Unless the read tool only shows a preview, all that follows a line break is lost.",
        "Store the whole text, or name a read tool that shows all of it.",
    ),
)
.only_warns("A listing may show only the first line of each entry.");

/// Text whose pieces each lie between two anchors, which no encoding or slug changes.
struct Probe {
    marker: String,
    /// It starts each anchor, and is in no earlier entry.
    tag: String,
}

impl Probe {
    fn new(target: &Target) -> Self {
        let marker = target.marker();
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&marker);
        Self {
            marker,
            tag: format!("z{:04x}", hash % 0x1_0000),
        }
    }

    /// The probe for one of the entry's arguments, so that an intact one cannot hide a spoilt one.
    fn at(&self, place: usize) -> Self {
        Self {
            marker: self.marker.clone(),
            tag: format!("{}{place}z", self.tag),
        }
    }

    fn text(&self, pieces: &[usize], spell: fn(&str) -> String) -> String {
        let Self { marker, tag } = self;
        let middle: String = pieces
            .iter()
            .map(|&it| format!("{tag}{it} {} ", spell(PIECES[it])))
            .collect();
        format!("{marker} {middle}{tag}{}", PIECES.len())
    }

    /// What the listing has in place of each piece, wherever it shows both anchors.
    fn found_in<'l>(&self, listing: &'l str) -> Vec<(usize, &'l str)> {
        let anchored = |part: &'l str| Some((part.get(..1)?.parse().ok()?, &part[1..]));
        let parts: Vec<(usize, &str)> = listing
            .split(&self.tag)
            .skip(1)
            .filter_map(anchored)
            .collect();
        let pairs = parts
            .windows(2)
            .filter(|pair| pair[0].0 < pair[1].0.min(PIECES.len()));
        pairs.map(|pair| pair[0]).collect()
    }
}

/// Where a marker goes in the arguments, and the pieces that the schema allows there.
type MarkedArgument = (String, Vec<usize>);

pub(super) async fn survives(target: &Target, log: &Log) -> Outcome {
    let places = places(target, log).await?;
    let mut attempts = vec![places.as_slice()];
    if places.len() > 1 {
        attempts.extend(places.chunks(1).take(MAX_SINGLE_TRIES));
    }
    for places in attempts.into_iter().filter(|places| !places.is_empty()) {
        let probe = Probe::new(target);
        if entry(log, &probe, places, str::to_owned)
            .send(target)
            .await?
            .success()
            .is_ok()
        {
            return comes_back(target, log, &probe, places).await;
        }
    }
    Err(Stop::skip(format!(
        "{} takes no text beyond ASCII",
        log.write.tool
    )))
}

async fn places(target: &Target, log: &Log) -> Outcome<Vec<MarkedArgument>> {
    let probe = Probe::new(target);
    let input_schema = checked_schema(target, &log.entry(&probe.marker)).await?;
    let mut places = Vec::new();
    let markers = placeholders(&log.write.arguments)
        .into_iter()
        .filter(|it| it.name == "marker");
    let mut pointers: Vec<_> = markers.map(|it| pointer(&it.steps)).collect();
    pointers.dedup();
    for pointer in pointers {
        let mut place = (pointer, Vec::new());
        for piece in 0..PIECES.len() {
            place.1.push(piece);
            let call = entry(log, &probe, std::slice::from_ref(&place), str::to_owned);
            if matches!(
                target
                    .run
                    .schemas
                    .first_error(&input_schema, &call.arguments)
                    .await,
                Ok(Some(_))
            ) {
                place.1.pop();
            }
        }
        places.extend((!place.1.is_empty()).then_some(place));
    }
    Ok(places)
}

fn entry(log: &Log, probe: &Probe, places: &[MarkedArgument], spell: fn(&str) -> String) -> Call {
    let mut call = log.entry(&probe.marker);
    for (place, (pointer, pieces)) in places.iter().enumerate() {
        if let Some((value, template)) = call
            .arguments
            .pointer_mut(pointer)
            .zip(log.write.arguments.pointer(pointer))
        {
            *value = fill_marker(template, &probe.at(place).text(pieces, spell));
        }
    }
    call
}

async fn comes_back(
    target: &Target,
    log: &Log,
    probe: &Probe,
    places: &[MarkedArgument],
) -> Outcome {
    let listing = log
        .once_it_shows(target, std::slice::from_ref(&probe.marker))
        .await;
    let found = |probe: &Probe, listing: &str| -> Vec<_> {
        let at = |place| {
            probe
                .at(place)
                .found_in(listing)
                .into_iter()
                .map(move |(piece, shown)| ((place, piece), shown.to_owned()))
        };
        (0..places.len()).flat_map(at).collect()
    };
    let intact = found(probe, listing.as_deref().unwrap_or_default());
    for ((_, piece), shown) in &intact {
        let subject = format!("{:?}, as {} shows it", PIECES[*piece], log.read.tool);
        expect(
            is_faithful(PIECES[*piece], shown),
            subject,
            "the same, or slugged or escaped",
            format_args!("{:?}", format!("{:.40}", shown.trim())),
        )?;
    }
    let sent = places
        .iter()
        .enumerate()
        .flat_map(|(place, (_, pieces))| pieces.iter().map(move |piece| (place, *piece)));
    let missing: Vec<_> = sent
        .filter(|key| intact.iter().all(|(it, _)| it != key))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    // A listing may show the start of each entry, or some of its arguments. Plain text of the same length tells.
    let control = Probe::new(target);
    let as_ascii = |piece: &str| "x".repeat(piece.escape_default().count());
    entry(log, &control, places, as_ascii)
        .send(target)
        .await?
        .success()
        .prerequisite()?;
    let shown = log
        .once_it_shows(target, std::slice::from_ref(&control.marker))
        .await
        .prerequisite()?;
    listing.as_ref().map_err(Clone::clone)?;
    if let Some(((_, piece), _)) = found(&control, &shown)
        .iter()
        .find(|(key, _)| missing.contains(key))
    {
        let subject = format!("the text in {}", log.read.tool);
        let actual = format!("it ends at {:?}", PIECES[*piece]);
        return Err(Stop::violation(subject, "all of it, as with ASCII", actual))
            .under_if(*piece == LINE_BREAK, FIRST_LINE_ONLY);
    }
    match intact.is_empty() {
        true => Err(Stop::skip(format!(
            "{} does not show the text",
            log.read.tool
        ))),
        false => Ok(()),
    }
}

/// `shown` has the spaces that stood round the piece, unless it is a slug.
fn is_faithful(piece: &str, shown: &str) -> bool {
    const SPACE: &str = r"(?:\s|\+|%20|\\+[nrt ])";
    let is_of_a_slug =
        |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it) || piece.contains(it);
    let pattern = match piece {
        // Listings indent, quote and fold lines in many ways.
        "\n" => format!(
            "(?:{SPACE}|<br ?/?>|[>|]|{}|{})*",
            spellings('\n'),
            spellings('\r')
        ),
        _ => piece.chars().map(spellings).collect(),
    };
    let matches =
        Regex::new(&format!("(?i)^{SPACE}*{pattern}{SPACE}*$")).is_ok_and(|it| it.is_match(shown));
    matches || shown.chars().all(is_of_a_slug)
}

/// A pattern for a character and its escapes in JSON, Python, HTML, URLs, CSV and SQL.
fn spellings(character: char) -> String {
    let (text, number) = (character.to_string(), u32::from(character));
    let itself = regex::escape(&text);
    let units: String = text
        .encode_utf16()
        .map(|unit| format!(r"\\+u{unit:04x}"))
        .collect();
    let bytes: String = text
        .bytes()
        .map(|byte| format!(r"(?:%|\\+x){byte:02x}"))
        .collect();
    let doubled = if "\"'".contains(character) {
        format!(r"|(?:\\*{itself}){{2}}")
    } else {
        String::new()
    };
    let decomposed = if character == 'é' { "|e\u{301}" } else { "" };
    format!(
        r"(?:\\*{itself}|{units}|{bytes}|\\+[xu]\{{?0*{number:x}\}}?|&#0*{number};|&#x0*{number:x};|&[a-z]+;{doubled}{decomposed})"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_or_an_escape_is_faithful_and_garbling_is_not() {
        for (piece, faithful, garbled) in [
            (
                "café",
                &[
                    " café ",
                    " CAFÉ ",
                    r" caf\\u00e9 ",
                    r" caf\xe9 ",
                    " caf&eacute; ",
                    "%20caf%C3%A9%20",
                    "-cafe-",
                    "_caf_",
                    "-café-",
                    " cafe\u{301} ",
                ][..],
                &[
                    " cafÃ© ",
                    r" caf\u00c3\u00a9 ",
                    " caf? ",
                    " caf\u{fffd} ",
                    " caf ",
                    " caf&Atilde;&copy; ",
                ][..],
            ),
            (
                "日本語",
                &[r" \u65e5\u672c\u8a9e ", " &#26085;&#26412;&#35486; ", "-"],
                &[" ??? ", "  ", " æ\u{97}¥æ\u{9c}¬èª\u{9e} "],
            ),
            (
                "🙂",
                &[r" \ud83d\ude42 ", r" \\U0001f642 ", r" \u{1f642} "],
                &[" ???? ", r" \ud83d ", "  "],
            ),
            (
                r#""it's""#,
                &[
                    r#" \\\"it's\\\" "#,
                    " &quot;it&#x27;s&quot; ",
                    r#" ""it''s"" "#,
                    "-its-",
                ],
                &[" its ", r#" \"it "#],
            ),
            (
                "\n",
                &[r" \\n ", r" \r\n    ", " <br> ", " ", "-"],
                &[" ? ", " n "],
            ),
        ] {
            faithful
                .iter()
                .for_each(|shown| assert!(is_faithful(piece, shown), "{shown:?}"));
            garbled
                .iter()
                .for_each(|shown| assert!(!is_faithful(piece, shown), "{shown:?}"));
        }
    }

    #[test]
    fn a_preview_that_is_cut_short_is_not_read_on_into_the_next_entry() {
        let probe = Probe {
            marker: "m".into(),
            tag: "z1".into(),
        };
        let listing = "m z10 café z11 日…, m z10 café z11 日本語 z15";
        assert_eq!(
            probe.found_in(listing),
            [(0, " café "), (0, " café "), (1, " 日本語 ")]
        );
    }
}
