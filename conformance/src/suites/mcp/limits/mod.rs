//! The table of clients' own limits. `docs/harness/reference/client-limits.md` is generated from it.

mod definitions;
mod results;

use self::definitions::*;
use self::results::*;
use super::each_tool::each_tool;
use crate::model::StatedBy::{User, Vendor};
use crate::model::{Client, Input, risk};

const CLAUDE_CODE_DOCS: &str = "https://code.claude.com/docs/en/mcp";
const CODEX_SOURCE: &str = "https://github.com/openai/codex";

cases! { Reads:
    "mcp/limits/name-characters" => each_tool(name_characters),
        advice "LIMIT-01": "A tool's name has only ASCII letters, digits, `_` and `-`.",
        hurts(risk(&[Client::ClaudeAi, Client::Openai],
            "Model APIs refuse the name, and no tool loads.",
            "Use only letters, digits, `_` and `-`.")
            .stated(User, "2026-08", "https://github.com/evoila/meho/issues/2745"));
    "mcp/tools/name-length" => each_tool(|tool| at_most(&tool.get("name"), 64)),
        advice "FIELD-04": "A tool's name has at most 64 characters.",
        hurts(risk(&[Client::ClaudeAi, Client::Openai],
            "Model APIs refuse the name, and no tool loads.",
            "Shorten it, leaving room for the prefix that clients add.")
            .stated(User, "2025", "https://github.com/openai/codex/issues/8174"));
    "mcp/limits/name-with-server" => each_tool(|tool| at_most(&tool.get("name"), 58)),
        advice "LIMIT-02": "A tool's name and the server's have under 60 characters together, so the tool's has at most 58.",
        hurts(risk(&[Client::Cursor],
            "The tool is left out.",
            "Shorten it, leaving room for the name that users give the server.")
            .stated(User, "2026-02", "https://github.com/ComposioHQ/composio/issues/2788"));
    "mcp/limits/name-with-prefix" => each_tool(|tool| at_most(&tool.get("name"), 120)),
        advice "LIMIT-03": "With `mcp__SERVER__` before it, a tool's name has at most 128 characters, so alone at most 120.",
        hurts(risk(&[Client::ClaudeCode],
            "The tool is left out.",
            "Shorten it, leaving room for the prefix.")
            .stated(Vendor, "2026-10", CLAUDE_CODE_DOCS)
            .seen_in(&[Client::ClaudeCode]));
    "mcp/limits/argument-names" => each_tool(argument_names),
        advice "LIMIT-04": "An argument's name is 1 to 64 ASCII letters, digits, `_`, `.` and `-`.",
        hurts(risk(&[Client::ClaudeCode, Client::ClaudeAi],
            "The model API refuses every request, or the tool is left out.",
            "Rename the argument.")
            .stated(Vendor, "2026-10", CLAUDE_CODE_DOCS)
            .seen_in(&[Client::ClaudeCode]));
    "mcp/tools/no-top-level-combinator" => each_tool(no_top_level_combinator),
        advice "FIELD-05": "An `inputSchema` has no `oneOf`, `anyOf` or `allOf` at its top.",
        hurts(risk(&[Client::ClaudeAi, Client::Openai],
            "Model APIs refuse every request of the conversation.",
            "Move the union into a property.")
            .stated(User, "2026", "https://github.com/langchain-ai/langchainjs/issues/9804"));
    "mcp/tools/properties-typed" => each_tool(properties_typed),
        advice "FIELD-06": "Each argument has a type.",
        hurts(risk(&[Client::ClaudeCode],
            "Numbers and objects reach the tool as strings.",
            "Give the argument a `type`.")
            .stated(User, "2026", "https://github.com/anthropics/claude-code/issues/82652"));
    "mcp/limits/root-properties" => each_tool(root_has_properties),
        advice "LIMIT-05": "An `inputSchema` has `properties`, even if the tool takes no argument.",
        hurts(risk(&[Client::Openai],
            "The model API refuses every request of the conversation.",
            "Add `\"properties\": {}`.")
            .stated(User, "2026-05", "https://github.com/inboxapi/cli/issues/106"));
    "mcp/limits/array-items" => each_input_schema(array_has_items),
        advice "LIMIT-06": "An array in an `inputSchema` has `items`.",
        hurts(risk(&[Client::Openai, Client::Vscode],
            "Every request of the conversation is refused.",
            "Say in `items` what the array holds.")
            .stated(User, "2026-03", "https://github.com/bnb-chain/bnbchain-mcp/issues/68"));
    "mcp/limits/pattern-features" => each_input_schema(pattern_is_plain),
        advice "LIMIT-07": "A `pattern` in an `inputSchema` has no look-around and no `\\p{..}`.",
        hurts(risk(&[Client::Openai],
            "The model API refuses every request of the conversation.",
            "Check the value in the tool, and describe it in words.")
            .stated(User, "2026-09", "https://github.com/vercel/ai/pull/21037"));
    "mcp/limits/pattern-bracket" => each_input_schema(pattern_escapes_brackets),
        advice "LIMIT-08": "A `pattern` in an `inputSchema` has no bare `[` inside a character class.",
        hurts(risk(&[Client::Deepseek],
            "The model API refuses every request of the conversation.",
            "Put a backslash before the bracket.")
            .stated(User, "2026-09", "https://github.com/NangoHQ/nango/issues/7547"));
    "mcp/limits/enum-strings" => each_input_schema(enum_has_strings),
        advice "LIMIT-09": "The values of an `enum` in an `inputSchema` are strings.",
        hurts(risk(&[Client::Gemini],
            "The model API refuses every request of the conversation.",
            "Use strings, or `minimum` and `maximum`.")
            .stated(User, "undated", "https://github.com/microsoft/azure-devops-mcp/issues/139"));
    "mcp/limits/type-list" => each_input_schema(type_is_no_list),
        advice "LIMIT-10": "A `type` in an `inputSchema` is not a list.",
        hurts(risk(&[],
            "The Gemini API refuses every request of a client that does not rewrite the schema, as Gemini CLI does.",
            "Give one type, and make the argument optional in place of nullable.")
            .stated(User, "2026-09", "https://github.com/anomalyco/opencode/issues/48073"));
    "mcp/limits/argument-reference" => each_tool(arguments_are_inline),
        advice "LIMIT-11": "An argument's schema is not a `$ref`.",
        hurts(risk(&[Client::Copilot],
            "Calls arrive without the argument.",
            "Put the definition in place of the reference.")
            .stated(User, "2026-03", "https://github.com/github/copilot-cli/issues/1876"));
    "mcp/limits/output-dialect" => each_tool(output_is_not_draft_7),
        advice "LIMIT-12": "An `outputSchema` does not name draft-07 as its dialect.",
        hurts(risk(&[Client::ClaudeAi],
            "Claude Desktop refuses to call the tool.",
            "Leave `$schema` out, or write the schema in 2020-12.")
            .stated(User, "2026-08", "https://github.com/anthropics/claude-code/issues/86142"));
    "mcp/limits/description-length" => each_tool(|tool| at_most(&tool.get("description"), 4096)),
        advice "LIMIT-13": "A tool's description has at most 4,096 characters.",
        hurts(risk(&[Client::ClaudeCode],
            "The model never sees the end of the description.",
            "Shorten it, and put what matters first.")
            .stated(Vendor, "2026-10", "https://github.com/anthropics/claude-code/releases/tag/v2.1.296")
            .seen_in(&[Client::ClaudeCode]));
    "mcp/limits/schema-size" => each_tool(schema_keeps_descriptions),
        advice "LIMIT-20": "An `inputSchema` with descriptions has at most 5,000 bytes, not counting the keywords that Codex drops anyway.",
        hurts(risk(&[Client::Codex],
            "The model sees the description of no argument.",
            "Shorten the arguments' descriptions, or move what matters into the tool's own.")
            .seen_in(&[Client::Codex]));
    "mcp/limits/instructions-length" => instructions_within(4096),
        advice "LIMIT-14": "The server's instructions have at most 4,096 characters.",
        hurts(risk(&[Client::ClaudeCode],
            "The model never sees the end of the instructions.",
            "Shorten them, and put what matters first.")
            .stated(Vendor, "2026-10", "https://github.com/anthropics/claude-code/releases/tag/v2.1.296")
            .seen_in(&[Client::ClaudeCode]));
    "mcp/limits/tool-count" => tools_within(128),
        advice "LIMIT-15": "A server has at most 128 tools, which is all that a request may have from every source together.",
        hurts(risk(&[Client::Vscode],
            "Requests fail, unless the user turns tools off or virtual tools on.",
            "Merge tools, or split the server.")
            .stated(Vendor, "undated", "https://code.visualstudio.com/docs/copilot/agents/agent-tools"));

    // These may be the first to need the calls of --call-tools, which run alone.
    Disturbs:
    "mcp/limits/result-inline" => each_result(Sample::fits_inline),
        advice "LIMIT-16": "The text of a result has at most 50,000 characters, or up to 500,000 if the tool's `_meta` has `anthropic/maxResultSizeChars`.",
        hurts(risk(&[Client::ClaudeCode],
            "The model gets the path of a file in place of the result.",
            "Page or filter the result.")
            .stated(Vendor, "2026-10", CLAUDE_CODE_DOCS)
            .seen_in(&[Client::ClaudeCode])),
        needs(Input::Calls);
    "mcp/limits/result-uncut" => each_result(|it| it.bytes_within(40_000)),
        advice "LIMIT-17": "The text of a result has at most 40,000 bytes, which Codex counts as 10,000 tokens.",
        hurts(risk(&[Client::Codex],
            "The middle of the result is cut out.",
            "Page or filter the result.")
            .stated(Vendor, "2026-10", CODEX_SOURCE)),
        needs(Input::Calls);
    "mcp/limits/result-shown" => each_result(|it| it.characters_within(39_959)),
        advice "LIMIT-21": "The text of a result has at most 39,959 characters, which Gemini CLI's wrapping brings to 40,000.",
        hurts(risk(&[Client::Gemini],
            "The model gets both ends of the result, and the path of a file.",
            "Page or filter the result.")
            .seen_in(&[Client::Gemini])),
        needs(Input::Calls);
    "mcp/limits/result-size" => each_result(|it| it.characters_within(150_000)),
        advice "LIMIT-18": "The text of a result has at most about 150,000 characters.",
        hurts(risk(&[Client::ClaudeAi],
            "The result is larger than the client takes.",
            "Page or filter the result.")
            .stated(Vendor, "2026-10", "https://claude.com/docs/connectors/building.md")),
        needs(Input::Calls);
    "mcp/limits/text-behind-structure" => each_result(Sample::structure_carries_the_text),
        advice "LIMIT-19": "A result with `structuredContent` does not keep its substance in text blocks alone.",
        hurts(risk(&[Client::ClaudeCode, Client::Codex],
            "The model gets only the structured content, and never sees the text.",
            "Put the text in the structured content too, or leave that out.")
            .stated(User, "2026-07", "https://github.com/anthropics/claude-code/issues/79944")
            .seen_in(&[Client::ClaudeCode, Client::Codex])),
        needs(Input::Calls);
}
