//! Validation of what is posted to `/api/council`.

use serde_json::Value;

use crate::persona::{self, Persona};
use crate::platform::{Chunks, read_at_most};

const MAX_CHARACTERS: usize = 600;
/// Twice the longest question with every character escaped as a surrogate pair.
const MAX_BODY_BYTES: usize = 16 * 1024;
/// A caller who is still sending when the answer comes may see a reset in its place.
const MAX_READ_BYTES: usize = 1024 * 1024;
/// With retries, a council of ten stays within the free plan's 50 subrequests.
const MAX_WIZARDS: usize = 10;
const EXAMPLE: &str = r#"{"question": "Should I learn the lute?"}"#;

pub(crate) struct Question {
    pub text: String,
    /// In speaking order, each once.
    pub wizards: Vec<&'static Persona>,
}

/// The JSON of a request. Here and below, the error is for the visitor.
pub(crate) async fn read_json(body: impl Chunks) -> Result<Value, String> {
    match read_at_most(MAX_READ_BYTES, body).await {
        Ok(Some(bytes)) if bytes.len() <= MAX_BODY_BYTES => serde_json::from_slice(&bytes)
            .map_err(|error| format!("The request is not JSON ({error}). Send {EXAMPLE}.")),
        Ok(_) => Err(format!(
            "The request is over {MAX_BODY_BYTES} bytes. \
             Keep the question to {MAX_CHARACTERS} characters."
        )),
        Err(_) => Err("The request broke off half way. Send it again.".into()),
    }
}

impl Question {
    pub fn parse(body: &Value) -> Result<Self, String> {
        let Some(text) = body["question"].as_str() else {
            return Err(format!("The question must be a string, as in {EXAMPLE}."));
        };
        let text = trim(text);
        if text.chars().all(is_invisible) {
            return Err("The question is blank. Even wizards need something to go on.".into());
        }
        let length = text.chars().count();
        if length > MAX_CHARACTERS {
            return Err(format!(
                "The question has {length} characters. Shorten it to {MAX_CHARACTERS}."
            ));
        }
        Ok(Self {
            text: text.to_owned(),
            wizards: wizards(&body["wizardIds"])?,
        })
    }
}

/// The first of several lines keeps its indentation, as the others do.
fn trim(text: &str) -> &str {
    let (text, bare) = (text.trim_end(), text.trim());
    let blank = &text[..text.len() - bare.len()];
    match bare.contains('\n') {
        true => &text[blank.rfind('\n').map_or(0, |end| end + 1)..],
        false => bare,
    }
}

fn is_invisible(c: char) -> bool {
    c.is_whitespace()
        || c.is_control()
        || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

fn wizards(ids: &Value) -> Result<Vec<&'static Persona>, String> {
    let ids = match ids {
        Value::Null => &[][..],
        Value::Array(ids) => ids,
        _ => return Err("wizardIds must be a list of ids, or be left out.".into()),
    };
    if ids.is_empty() {
        return Ok(persona::default_council());
    }
    let mut wizards: Vec<&Persona> = Vec::new();
    for id in ids {
        let Some(wizard) = id.as_str().and_then(persona::find) else {
            let known = persona::ids().join(", ");
            return Err(format!("There is no wizard {id}. Choose from {known}."));
        };
        if !wizards.iter().any(|seated| seated.id == wizard.id) {
            wizards.push(wizard);
        }
    }
    if wizards.len() > MAX_WIZARDS {
        return Err(format!(
            "The table seats {MAX_WIZARDS}. Choose fewer wizards."
        ));
    }
    Ok(wizards)
}

#[cfg(test)]
mod tests {
    use futures::{FutureExt, stream};
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(body: String) -> Result<Question, String> {
        let json = read_json(stream::iter([Ok(body.into_bytes())]));
        Question::parse(&json.now_or_never().unwrap()?)
    }

    fn seats(ids: Value) -> Vec<&'static str> {
        let question = Question::parse(&json!({"question": "Why?", "wizardIds": ids})).unwrap();
        question.wizards.iter().map(|wizard| wizard.id).collect()
    }

    #[test]
    fn wizards_speak_once_in_the_order_given() {
        assert_eq!(seats(json!(["nix", "grund", "nix"])), ["nix", "grund"]);
        assert_eq!(seats(json!(null)).len(), 5);
        assert_eq!(seats(json!([])), seats(json!(null)));
    }

    #[test]
    fn the_longest_question_fits_however_it_is_escaped() {
        let body = format!(r#"{{"question": "{}"}}"#, r"\ud83e\uddd9".repeat(600));
        assert_eq!(read(body).unwrap().text, "🧙".repeat(600));
    }

    #[test]
    fn only_space_that_means_nothing_is_trimmed() {
        assert_eq!(trim(" \n  Why  so? \n"), "Why  so?");
        assert_eq!(trim(" \r\n\n\t a\n\t b \n\n"), "\t a\n\t b");
        assert_eq!(trim("  a\nb"), "  a\nb");
        assert_eq!(trim(" \n "), "");
    }

    #[test]
    fn an_endless_body_is_refused_at_the_limit() {
        let mut chunks = 0;
        let body = stream::repeat_with(|| {
            chunks += 1;
            Ok(vec![b' '; 1024])
        });
        assert!(read_json(body).now_or_never().unwrap().is_err());
        assert_eq!(chunks, 1025);
    }

    proptest! {
        #[test]
        fn the_limit_counts_characters(text in "[aé語🧙]{590,610}") {
            let parsed = Question::parse(&json!({"question": text}));
            prop_assert_eq!(parsed.is_ok(), text.chars().count() <= 600);
        }

        #[test]
        fn json_of_another_shape_is_refused(body in r#"([\[\]{},:0 ]|null|"wizardIds"){0,12}"#) {
            prop_assert!(read(body).is_err());
        }
    }
}
