//! The council's wrangler.toml, and the copy of it that a deploy uses.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::{Builder, NamedTempFile};
use toml::Value;

use crate::council::CONFIG;

pub struct CouncilConfig(Value);

impl CouncilConfig {
    pub fn read() -> Result<Self> {
        let text = fs::read_to_string(CONFIG).with_context(|| format!("cannot read {CONFIG}"))?;
        let config = toml::from_str(&text).with_context(|| format!("{CONFIG} is not valid"))?;
        Ok(Self(Value::Table(config)))
    }

    /// A variable, unless it is blank.
    pub fn var(&self, name: &str) -> Option<&str> {
        let value = self.0.get("vars")?.get(name)?.as_str()?.trim();
        (!value.is_empty()).then_some(value)
    }

    pub fn database_name(&self) -> Result<&str> {
        let name = || self.0.get("d1_databases")?.get(0)?.get("database_name");
        (name().and_then(Value::as_str))
            .with_context(|| format!("{CONFIG} has no database_name under d1_databases"))
    }

    /// The title that wrangler would give the KV namespace, unless the owner has chosen one.
    pub fn namespace_title(&self) -> Option<String> {
        let namespace = self.0.get("kv_namespaces")?.get(0)?;
        let binding = namespace.get("binding")?.as_str()?;
        let suffix = binding.to_lowercase().replace('_', "-");
        let title = format!("{}-{suffix}", self.0.get("name")?.as_str()?);
        namespace.get("id").is_none().then_some(title)
    }

    /// On a terminal, wrangler writes new ids into its configuration, so it is given a copy. That
    /// lies beside the original, whose paths are relative.
    pub fn copy(&self, namespace_id: Option<String>) -> Result<NamedTempFile> {
        let mut config = self.0.clone();
        let namespaces = config.get_mut("kv_namespaces");
        let namespace = namespaces.and_then(|all| all.get_mut(0)?.as_table_mut());
        if let Some((namespace, id)) = namespace.zip(namespace_id) {
            namespace.insert("id".into(), id.into());
        }
        let folder = Path::new(CONFIG).with_file_name("");
        let mut builder = Builder::new();
        let file = builder
            .prefix(".deploy-")
            .suffix(".toml")
            .tempfile_in(folder)?;
        fs::write(&file, toml::to_string(&config)?)?;
        Ok(file)
    }
}
