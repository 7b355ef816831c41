//! Choosing notes by server, tag, words and time.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use kernel_worker::keys::ListedEntry;

use crate::content::fold_case;

#[derive(clap::Args)]
pub(crate) struct Filter {
    /// Only notes from this server; repeat it for any of several
    #[arg(long = "server", value_name = "NAME")]
    servers: Vec<String>,
    /// Only notes with this tag; repeat it for any of several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Only notes whose text holds all of these words, in any case and order
    #[arg(long, value_name = "WORDS", allow_hyphen_values = true)]
    grep: Vec<String>,
    /// Only notes from this time on: 2026-01-05 (UTC), 2026-01-05T12:00+02:00, or an age like 7d
    #[arg(long, value_name = "TIME", value_parser = |text: &str| instant(text, Timestamp::now()))]
    pub(crate) since: Option<Timestamp>,
    /// Only notes before this time
    #[arg(long, value_name = "TIME", value_parser = |text: &str| instant(text, Timestamp::now()))]
    until: Option<Timestamp>,
}

impl Filter {
    pub(crate) fn admits(&self, note: &ListedEntry) -> bool {
        // A note whose time cannot be read is shown rather than lost.
        let in_time = note.timestamp.parse().map_or(true, |time: Timestamp| {
            self.since.is_none_or(|since| since <= time)
                && self.until.is_none_or(|until| time < until)
        });
        in_time
            && (self.servers.is_empty() || self.servers.contains(&note.server))
            && (self.tags.is_empty() || note.tags.iter().any(|tag| self.names_tag(tag)))
            && (self.grep.is_empty() || self.finds_words_in(&note.note))
    }

    /// A word may be part of a longer one, since not every script has spaces.
    fn finds_words_in(&self, text: &str) -> bool {
        let text = fold_case(text);
        let mut words = self.grep.iter().flat_map(|it| it.split_whitespace());
        words.all(|word| text.contains(&fold_case(word)))
    }

    pub(crate) fn names_tag(&self, tag: &str) -> bool {
        self.tags.iter().any(|it| it == tag)
    }
}

fn instant(text: &str, now: Timestamp) -> Result<Timestamp, &'static str> {
    let in_utc = || text.parse::<DateTime>()?.to_zoned_datetime(TimeZone::UTC);
    let ago = || {
        now.to_zoned_datetime(TimeZone::UTC)
            .checked_sub(text.parse::<Span>()?.abs())
    };
    let exact = text.parse::<Timestamp>();
    exact
        .or_else(|_| in_utc().or_else(|_| ago()).map(|it| it.timestamp()))
        .map_err(|_| "write a time like 2026-01-05 or 2026-01-05T12:00+02:00, or an age like 7d")
}

#[cfg(test)]
mod tests {
    use super::instant;

    #[test]
    fn times_are_instants_or_ages() {
        let now = "2026-01-12T10:00:00Z".parse().unwrap();
        for text in [
            "2026-01-05T10:00:00Z",
            "2026-01-05T12:00+02:00",
            "2026-01-05 10:00",
            "7d",
            "1 week ago",
        ] {
            assert_eq!(
                instant(text, now).unwrap().to_string(),
                "2026-01-05T10:00:00Z",
                "{text}"
            );
        }
        assert_eq!(
            instant("2026-01-05", now).unwrap().to_string(),
            "2026-01-05T00:00:00Z"
        );
        for text in ["2026-02-30", "01/02/2026", "7", "", "19998y"] {
            assert!(instant(text, now).is_err(), "{text}");
        }
    }
}
