//! Secrets that nobody declared, which only their names give away.

const WORDS: [&str; 5] = ["key", "token", "secret", "password", "credential"];
/// A shorter value is more likely a setting.
const MIN_BYTES: usize = 8;

pub(crate) fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    WORDS
        .iter()
        .any(|word| name.trim_end_matches('s').ends_with(word))
        && value.len() >= MIN_BYTES
        && !value.starts_with('$')
}

/// The values in a shell command of words such as `API_KEY=...` and `--token ...`.
pub(crate) fn secrets_in_command(command: &str) -> Vec<String> {
    let words = shlex::split(command).unwrap_or_default();
    let joined = words.iter().filter_map(|word| word.split_once('='));
    let apart = words
        .windows(2)
        .map(|pair| (pair[0].as_str(), pair[1].as_str()));
    let pairs = joined.chain(apart.filter(|(flag, value)| {
        flag.starts_with('-') && !flag.contains('=') && !value.starts_with('-')
    }));
    pairs
        .filter(|(name, value)| looks_secret(name, value))
        .map(|(_, value)| value.to_owned())
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_literal_value_of_a_secret_name_is_taken() {
        let command = "API_KEY='fake one' TOKEN=$FROM_ENV node server.js --keyboard qwertyuiop --token fake-two --api-key=fake-three /long/path";
        assert_eq!(
            super::secrets_in_command(command),
            ["fake one", "fake-three", "fake-two"]
        );
    }
}
