//! A length of time on the command line.

use std::time::Duration;

use jiff::SignedDuration;

const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);

/// Reads `90s`, `10m` or `1h 30m`, for clap.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let signed = text.parse::<SignedDuration>().ok();
    let duration = signed.and_then(|it| Duration::try_from(it).ok());
    let duration = duration.filter(|it| *it <= LONGEST);
    duration.ok_or("write a duration of up to a day, like 90s or 10m")
}
