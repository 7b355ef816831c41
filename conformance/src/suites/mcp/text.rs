//! What must not be in the text that every user's model reads: the tools and the instructions.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::each_tool::each_tool;
use crate::engine::Target;
use crate::mcp::shape::Field;
use crate::model::{Outcome, harm, risk, worst};
use crate::secret::published::credentials;

cases! { Reads:
    "mcp/text/visible" => each_text(is_visible),
        advice "TEXT-01": "The tools' names, descriptions and schemas, and the instructions, have no invisible characters.",
        hurts(risk(&[],
            "The model reads what a person who reviews the server cannot see.",
            "Delete the characters, which often come with pasted text."));
    "mcp/text/no-credential" => no_credential,
        advice "TEXT-02": "The tools' names, descriptions and schemas, and the instructions, hold no real-looking credential.",
        hurts(harm(
            "Every user, and the provider of their model, gets the credential.",
            "Revoke it, and show a placeholder such as `user:password@host`."));
}

/// The first branch takes the joiners and selectors that emoji and some scripts need, and the tags
/// of a flag. The group is any other character that has no shape.
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        \x{1F3F4} [\x{E0061}-\x{E007A}]{4,6} \x{E007F}
      | [\#*0-9] \x{FE0F}
      | [^\x00-\x9F\p{Default_Ignorable_Code_Point}] [\x{FE0E}\x{FE0F}]? [\x{200C}-\x{200F}]?
      | ([\p{Default_Ignorable_Code_Point}\p{Cc}--[\t\n\r]])";
    Regex::new(pattern).expect("the pattern is fixed")
});

fn invisible_in(text: &str) -> Option<char> {
    let mut pieces = INVISIBLE.captures_iter(text);
    pieces.find_map(|it| it.get(1)?.as_str().chars().next())
}

fn is_visible(place: &Field<'_>, text: &str) -> Outcome {
    let found = invisible_in(text);
    let code = found.map_or(0, u32::from);
    place.expect(
        found.is_none(),
        "only visible characters",
        format_args!("U+{code:04X}"),
    )
}

async fn no_credential(target: &Target) -> Outcome {
    each_text(target, |place, text| {
        let found = Vec::from_iter(credentials(text));
        found.iter().for_each(|it| target.run.scrubber.hide(it));
        place.expect(found.is_empty(), "no credential", "one that looks real")
    })
    .await
}

async fn each_text(target: &Target, check: impl Fn(&Field<'_>, &str) -> Outcome) -> Outcome {
    let session = target.session().await?;
    let instructions = Field::new("result", session.handshake_result()).get("instructions");
    let in_tool = |tool: &Field<'_>| {
        let members = [
            "name",
            "title",
            "description",
            "inputSchema",
            "outputSchema",
        ];
        worst(members.map(|member| within(&tool.get(member), &check)))
    };
    let in_tools = each_tool(target, in_tool).await;
    worst([in_tools, within(&instructions, &check)])
}

/// Checks every string and every member's name.
fn within(place: &Field<'_>, check: &impl Fn(&Field<'_>, &str) -> Outcome) -> Outcome {
    match place.value() {
        Value::String(text) => check(place, text),
        Value::Array(_) => place.each(|item| within(item, check)),
        Value::Object(members) => worst(
            (members.keys()).flat_map(|name| [check(place, name), within(&place.get(name), check)]),
        ),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::invisible_in;

    #[test]
    fn what_emoji_and_scripts_need_is_not_hidden_text() {
        for (text, found) in [
            ("Plain,\r\n\twith é and 漢字", None),
            (
                "⚠\u{fe0f} 1\u{fe0f}\u{20e3} 👩\u{200d}💻 ❤\u{fe0f}\u{200d}🔥",
                None,
            ),
            ("می\u{200c}خواهم", None),
            ("a\u{200d}b", Some('\u{200d}')),
            ("é\u{200b}", Some('\u{200b}')),
            ("a\u{202e}b", Some('\u{202e}')),
            ("a\u{1b}[8m", Some('\u{1b}')),
            ("🙂\u{e0048}", Some('\u{e0048}')),
            ("🙂\u{fe0f}\u{fe0f}", Some('\u{fe0f}')),
        ] {
            assert_eq!(invisible_in(text), found, "{text:?}");
        }
    }
}
