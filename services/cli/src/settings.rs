//! Settings: defaults, then a TOML file, then the environment, then the command line.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use config::{Config, Environment, File, FileFormat};
use factwarden_context::{CollectionSettings, EngineSettings};
use factwarden_core::{
    Code, Result,
    error::Context,
    guard::GuardPolicy,
    ids::{Source, Tenant},
    pages::Pages,
    policy::Policy,
};
use factwarden_http::ServerSettings;
use factwarden_models::{ModelSet, ModelSettings, llm::LlmSettings};
use factwarden_report::{ReportSettings, WebhookSettings};
use factwarden_retrieval::AnswererSettings;
use factwarden_store::QdrantSettings;
use serde::Deserialize;

use crate::{arguments::Global, scheduled_mirror::ScheduledMirror};

/// Only these `FACTWARDEN_` variables are settings. Others are ignored, since Kubernetes sets `FACTWARDEN_PORT` itself.
const VARIABLES: &str = "data tenant admin_key database_url qdrant_url qdrant collection models model answerer llm policy guard server webhook \
    background_audit public_url smtp_url report_from report_to tenant_report_to report_schedule report_time_zone";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub data: Option<PathBuf>,
    pub tenant: Tenant,
    pub admin_key: Option<String>,
    database_url: Option<String>,
    qdrant_url: Option<String>,
    qdrant: QdrantSettings,
    collection: CollectionSettings,
    models: ModelSet,
    pub model: ModelSettings,
    answerer: AnswererSettings,
    llm: LlmSettings,
    policy: Policy,
    guard: GuardPolicy,
    pub server: ServerSettings,
    pub webhook: WebhookSettings,
    pub mirrors: Vec<ScheduledMirror>,
    /// Whether a server audits new documents while it is idle. By default it does.
    pub background_audit: Option<bool>,
    public_url: Option<String>,
    smtp_url: Option<String>,
    report_from: Option<String>,
    report_to: Option<String>,
    /// The recipients of other tenants' reports.
    tenant_report_to: BTreeMap<Tenant, String>,
    report_schedule: Option<String>,
    report_time_zone: Option<String>,
}

fn toml(path: &Path) -> Result<Config> {
    let bytes = std::fs::read(path).context(Code::InvalidSetting, path.display())?;
    let text = factwarden_formats::decode(&bytes).map_err(|error| error.at(path.display()))?;
    Config::builder()
        .add_source(File::from_str(&text, FileFormat::Toml))
        .build()
        .context(Code::InvalidSetting, path.display())
}

/// Reads a policy from a full settings file, or from a file that has only the fields of `[policy]`.
pub fn policy(path: &Path) -> Result<Policy> {
    let file = toml(path)?;
    let policy = if file.get_table("policy").is_ok() { file.get("policy") } else { file.try_deserialize() };
    policy.context(Code::InvalidSetting, path.display())
}

impl Settings {
    pub fn load(global: &Global) -> Result<Self> {
        let mut layers = Config::builder();
        if let Some(path) = &global.config {
            let file = toml(path)?;
            file.clone().try_deserialize::<Self>().context(Code::InvalidSetting, path.display())?;
            layers = layers.add_source(file);
        }
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?.strip_prefix("FACTWARDEN_")?.to_lowercase(), value.into_string().ok()?))
        });
        let ours = variables.filter(|(name, _)| {
            name.split("__").next().is_some_and(|first| VARIABLES.split(' ').any(|known| known == first))
        });
        let layers = layers.add_source(Environment::default().separator("__").source(Some(ours.collect())));
        let mut settings: Self =
            layers.build().and_then(Config::try_deserialize).context(Code::InvalidSetting, "a FACTWARDEN_ variable")?;
        factwarden_guard::validate(&settings.guard)?;
        settings.model.set = settings.models;
        settings.model.offline |= std::env::var("HF_HUB_OFFLINE")
            .is_ok_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()));
        settings.data = global.data.clone().or(settings.data);
        settings.tenant = global.tenant.clone().unwrap_or(settings.tenant);
        Ok(settings)
    }

    /// Returns settings with the same models and a separate data folder. Everything else has its default value.
    pub fn scratch(self, data: PathBuf) -> Self {
        Self { data: Some(data), model: self.model, ..Self::default() }
    }

    /// Returns the same settings with a separate data folder, and without the external database and index.
    pub fn trial(self, data: PathBuf) -> Self {
        Self { data: Some(data), database_url: None, qdrant_url: None, ..self }
    }

    pub fn add_owner(&mut self, source: Source) {
        self.policy.owners.push(Pages { source, prefix: None });
    }

    /// Returns the tenants for which a server runs `drift` and the report: its own, and all that have recipients.
    pub fn reported_tenants(&self) -> BTreeSet<&Tenant> {
        self.tenant_report_to.keys().chain([&self.tenant]).collect()
    }

    pub fn report(&self, tenant: &Tenant) -> ReportSettings {
        let given = |setting: &Option<String>| setting.clone().filter(|value| !value.is_empty());
        let to = self.tenant_report_to.get(tenant).cloned().or_else(|| given(&self.report_to));
        // The mail server may be set only for the sake of other tenants.
        let is_mailed = to.is_some() || self.tenant_report_to.is_empty();
        ReportSettings {
            schedule: given(&self.report_schedule),
            time_zone: given(&self.report_time_zone),
            smtp_url: given(&self.smtp_url).filter(|_| is_mailed),
            from: given(&self.report_from).filter(|_| is_mailed),
            to,
            public_url: given(&self.public_url),
        }
    }

    pub fn engine(&self) -> EngineSettings {
        EngineSettings {
            data: self.data.clone().unwrap_or_else(|| "factwarden-data".into()),
            database_url: self.database_url.clone(),
            qdrant: QdrantSettings { url: self.qdrant_url.clone(), ..self.qdrant.clone() },
            collection: CollectionSettings { tenant: self.tenant.clone(), ..self.collection.clone() },
            models: self.model.clone(),
            answerer: self.answerer.clone(),
            llm: self.llm.clone(),
            policy: self.policy.clone(),
            guard: self.guard.clone(),
            public_url: self.public_url.clone(),
        }
    }
}
