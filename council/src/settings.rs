//! Variables and secrets. Every doubt closes the council: none opens it wider.

use http::{HeaderValue, Uri};

use crate::platform::Platform;

const DEFAULT_MODEL: &str = "claude-sonnet-5";
const DEFAULT_ANTHROPIC: &str = "https://api.anthropic.com";

pub(crate) struct Caps {
    pub global: u32,
    pub visitor: u32,
    pub address: u32,
}

/// What a council cannot start without.
pub(crate) struct Settings {
    pub caps: Caps,
    pub model: String,
    pub messages_url: Uri,
    pub model_url: Uri,
    pub api_key: HeaderValue,
    /// For a key that is not tied to one workspace.
    pub workspace: Option<HeaderValue>,
}

impl Settings {
    /// The error names the setting and its cure, and never its value.
    pub fn read(platform: &impl Platform) -> Result<Self, String> {
        let cap = |name: &str, default: u32| match platform.setting(name) {
            None => Ok(default),
            Some(text) => (text.trim().parse())
                .map_err(|_| format!("{name} must be a whole number, such as {default}")),
        };
        let caps = Caps {
            global: cap("GLOBAL_MAX_PER_DAY", 200)?,
            visitor: cap("MAX_QUESTIONS_PER_DAY", 5)?,
            address: cap("IP_MAX_PER_DAY", 10)?,
        };
        let base = optional(platform, "ANTHROPIC_BASE_URL");
        let base = base.as_deref().unwrap_or(DEFAULT_ANTHROPIC);
        let url = |path: &str| {
            web_url(&format!("{}/v1/{path}", base.trim_end_matches('/')))
                .ok_or("ANTHROPIC_BASE_URL must be an http or https URL")
        };
        let model = optional(platform, "MODEL").unwrap_or_else(|| DEFAULT_MODEL.into());
        let model_in_path: String = form_urlencoded::byte_serialize(model.as_bytes()).collect();
        let api_key = optional(platform, "ANTHROPIC_API_KEY")
            .and_then(|key| key.parse().ok())
            .ok_or("ANTHROPIC_API_KEY must be set to an API key, as a secret")?;
        let workspace = optional(platform, "ANTHROPIC_WORKSPACE_ID")
            .map(|id| id.parse())
            .transpose()
            .map_err(|_| "ANTHROPIC_WORKSPACE_ID must be a workspace's id, or be unset")?;
        Ok(Self {
            caps,
            model,
            messages_url: url("messages")?,
            model_url: url(&format!("models/{model_in_path}"))?,
            api_key,
            workspace,
        })
    }
}

/// A setting that counts as absent when it is blank.
pub(crate) fn optional(platform: &impl Platform, name: &str) -> Option<String> {
    let value = platform.setting(name)?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

/// Whoever typed an unforeseen value here was trying to stop the service.
pub(crate) fn kill_switch_is_on(platform: &impl Platform) -> bool {
    optional(platform, "KILL_SWITCH")
        .is_some_and(|value| !matches!(&*value.to_ascii_lowercase(), "off" | "false" | "0" | "no"))
}

pub(crate) fn web_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    matches!(url.scheme_str(), Some("http" | "https")).then_some(url)
}
