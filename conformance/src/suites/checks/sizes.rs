//! The measures of a tool's results that clients have limits on.

use serde_json::Value;

use super::errors::texts;

const A_SENTENCE: usize = 100;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes {
    pub(crate) characters: usize,
    pub(crate) bytes: usize,
    /// The bytes of the text that is not JSON, and of the structured content beside it.
    pub(crate) prose_and_structure: Option<(usize, usize)>,
}

impl Sizes {
    pub(crate) fn of(result: &Value) -> Self {
        let texts = texts(result);
        let structure = result.get("structuredContent").filter(|it| !it.is_null());
        let prose = texts
            .iter()
            .filter(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).is_err());
        Self {
            characters: texts.iter().map(|text| text.chars().count()).sum(),
            bytes: texts.iter().map(|text| text.len()).sum(),
            prose_and_structure: structure
                .map(|it| (prose.map(|text| text.len()).sum(), it.to_string().len())),
        }
    }

    /// Text may be a rendering of the structure, or a sentence about it. Far longer text says more.
    pub(crate) fn has_more_in_text(self) -> bool {
        let (prose, structure) = self.prose_and_structure.unwrap_or_default();
        prose > (3 * structure).max(structure + A_SENTENCE)
    }

    /// The worse of each measure.
    pub(crate) fn max(self, other: Self) -> Self {
        let pairs = self
            .prose_and_structure
            .into_iter()
            .chain(other.prose_and_structure);
        Self {
            characters: self.characters.max(other.characters),
            bytes: self.bytes.max(other.bytes),
            prose_and_structure: pairs
                .max_by_key(|(prose, structure)| 100 * prose / structure.max(&1)),
        }
    }
}
