//! A connection to a Qdrant server: its key, timeouts and retries, and writes that are durable when they return.

use std::{sync::OnceLock, time::Duration};

use factwarden_core::{Code, Error, Result, error::Context, pattern};
use prost::Message;
use qdrant_client::{
    QdrantError,
    qdrant::{
        DeletePoints, PointId, PointStruct, PointsOperationResponse, PointsSelector, RetrievedPoint, ScrollPoints,
        UpdateStatus, UpsertPoints, WriteOrdering, WriteOrderingType,
    },
};
use serde::Deserialize;
use tokio::runtime::Runtime;

/// The size of a batch of points, far below the 32 MiB at which Qdrant refuses a request.
const BATCH_BYTES: usize = 3 << 20;
/// A rate limit may ask for a longer wait than the usual one, and gets up to this many seconds.
const MAX_WAIT_SECONDS: u64 = 60;
const FIRST_WAIT: Duration = Duration::from_millis(250);
pub(crate) const PAGE: usize = 512;
/// An older server cannot read vectors in the form that the client sends.
const LEAST_VERSION: [u32; 3] = [1, 12, 3];

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct QdrantSettings {
    #[serde(skip)]
    pub url: Option<String>,
    pub key: Option<String>,
    pub timeout_seconds: u64,
    /// How many times a request is retried after a transient failure. The wait doubles each time.
    pub retries: u8,
    /// The shards and replicas of each collection that factwarden creates. The server's defaults apply if unset.
    pub shards: Option<u32>,
    pub replicas: Option<u32>,
}

impl Default for QdrantSettings {
    fn default() -> Self {
        Self { url: None, key: None, timeout_seconds: 30, retries: 4, shards: None, replicas: None }
    }
}

/// The most points that a collection's strict mode lets one request read, and write.
pub(crate) struct Limits {
    pub page: usize,
    batch: usize,
}

pub struct Qdrant {
    pub(crate) client: qdrant_client::Qdrant,
    pub(crate) settings: QdrantSettings,
    address: String,
    runtime: Runtime,
    is_new_enough: OnceLock<()>,
}

/// Users often give the REST port, 6333, but the client speaks gRPC, so that port is changed to 6334.
fn grpc_address(url: &str) -> Result<String> {
    let parts = pattern!(r"(?i)^(https?://)?([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?$").captures(url.trim());
    let parts = parts.ok_or_else(|| {
        Code::InvalidSetting
            .error("a Qdrant address must be like https://host:6334, with no path; its key is a setting")
    })?;
    let scheme = parts.get(1).map_or("http://", |scheme| scheme.as_str()).to_lowercase();
    let port = parts.get(3).map(|port| port.as_str()).filter(|port| *port != "6333").unwrap_or("6334");
    Ok(format!("{scheme}{}:{port}", &parts[2]))
}

fn is_passing(error: &QdrantError) -> bool {
    use tonic::Code::{Cancelled, DeadlineExceeded, Internal, Unavailable, Unknown};
    match error {
        QdrantError::ResponseError { status } => {
            matches!(status.code(), Cancelled | DeadlineExceeded | Internal | Unavailable | Unknown)
        }
        error => matches!(error, QdrantError::ResourceExhaustedError { .. }),
    }
}

/// A version that is not three numbers, such as that of a build from source, counts as new.
fn is_too_old(version: &str) -> bool {
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    numbers.len() == 3 && numbers[..] < LEAST_VERSION[..]
}

fn in_order() -> Option<WriteOrdering> {
    Some(WriteOrdering { r#type: WriteOrderingType::Medium.into() })
}

impl Qdrant {
    /// Returns `None` if no address is set. No request is sent until the connection is used.
    pub fn new(settings: &QdrantSettings) -> Result<Option<Self>> {
        let Some(url) = settings.url.as_deref().filter(|url| !url.is_empty()) else { return Ok(None) };
        if settings.shards == Some(0) || settings.replicas == Some(0) {
            return Err(Code::InvalidSetting.error("qdrant.shards and qdrant.replicas must be 1 or more"));
        }
        let address = grpc_address(url)?;
        let client = qdrant_client::Qdrant::from_url(&address)
            .api_key(settings.key.clone().filter(|key| !key.is_empty()))
            .timeout(Duration::from_secs(settings.timeout_seconds.clamp(1, 3600)))
            .skip_compatibility_check()
            .build()
            .context(Code::InvalidSetting, &address)?;
        Ok(Some(Self {
            client,
            settings: settings.clone(),
            address,
            runtime: crate::runtime()?,
            is_new_enough: OnceLock::new(),
        }))
    }

    pub fn ping(&self) -> Result<()> {
        self.once(self.client.list_collections()).map(drop)
    }

    /// Call this before vectors are written. Reading a collection works with older servers too.
    pub(crate) fn require_version(&self) -> Result<()> {
        if self.is_new_enough.get().is_none() {
            let version = self.call(|| self.client.health_check())?.version;
            if is_too_old(&version) {
                let (address, least) = (&self.address, LEAST_VERSION.map(|part| part.to_string()).join("."));
                return Err(Code::InvalidSetting.error(format!(
                    "Qdrant at {address} is version {version}, and factwarden needs {least} or later"
                )));
            }
            self.is_new_enough.get_or_init(|| ());
        }
        Ok(())
    }

    pub(crate) fn once<T>(&self, request: impl Future<Output = std::result::Result<T, QdrantError>>) -> Result<T> {
        self.runtime.block_on(request).map_err(|error| self.explain(error))
    }

    /// Sends a request and retries it after transient failures, so the request must be idempotent.
    pub(crate) fn call<T, F>(&self, request: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = std::result::Result<T, QdrantError>>,
    {
        for attempt in 0..self.settings.retries.min(10) {
            match self.runtime.block_on(request()) {
                Err(QdrantError::ResourceExhaustedError { retry_after_seconds, .. }) => {
                    std::thread::sleep(Duration::from_secs(retry_after_seconds.clamp(1, MAX_WAIT_SECONDS)));
                }
                Err(error) if is_passing(&error) => std::thread::sleep(FIRST_WAIT * (1 << attempt)),
                done => return done.map_err(|error| self.explain(error)),
            }
        }
        self.once(request())
    }

    fn explain(&self, error: QdrantError) -> Error {
        let address = &self.address;
        let (QdrantError::ResponseError { status } | QdrantError::ResourceExhaustedError { status, .. }) = &error
        else {
            return Code::Storage.error(format!("Qdrant at {address}: {error}"));
        };
        let cause = status.message();
        match status.code() {
            tonic::Code::NotFound => Code::NotFound.error(format!("Qdrant at {address}: {cause}")),
            tonic::Code::Unauthenticated | tonic::Code::PermissionDenied => {
                Code::InvalidSetting.error(format!("Qdrant at {address} refused the key: {cause}"))
            }
            _ if is_passing(&error) => Code::Unreachable
                .error(format!("Qdrant did not answer at {address}, which must be its gRPC port: {cause}")),
            _ => Code::Storage.error(format!("Qdrant at {address} refused a request: {cause}")),
        }
    }

    pub(crate) fn completed(&self, response: PointsOperationResponse) -> Result<()> {
        match response.result.is_some_and(|result| result.status() == UpdateStatus::Completed) {
            true => Ok(()),
            false => Err(Code::Unreachable.error(format!("Qdrant at {} did not complete a write", self.address))),
        }
    }

    pub(crate) fn limits(&self, collection: &str) -> Result<Limits> {
        let config = self.call(|| self.client.collection_info(collection))?.result.and_then(|info| info.config);
        let strict = config.and_then(|it| it.strict_mode_config).filter(|it| it.enabled()).unwrap_or_default();
        Ok(Limits {
            page: strict.max_query_limit.map_or(PAGE, |limit| (limit as usize).clamp(1, PAGE)),
            batch: strict.upsert_max_batchsize.map_or(usize::MAX, |limit| (limit as usize).max(1)),
        })
    }

    pub(crate) fn upsert(&self, collection: &str, points: impl IntoIterator<Item = PointStruct>) -> Result<()> {
        self.require_version()?;
        let mut points = points.into_iter().peekable();
        let batch = if points.size_hint().1 == Some(1) { 1 } else { self.limits(collection)?.batch };
        while points.peek().is_some() {
            let mut bytes = 0;
            let next = || points.next_if(|_| bytes < BATCH_BYTES).inspect(|point| bytes += point.encoded_len());
            let request = UpsertPoints {
                collection_name: collection.to_owned(),
                points: std::iter::from_fn(next).take(batch).collect(),
                wait: Some(true),
                ordering: in_order(),
                ..Default::default()
            };
            self.completed(self.call(|| self.client.upsert_points(request.clone()))?)?;
        }
        Ok(())
    }

    pub(crate) fn delete(&self, collection: &str, points: PointsSelector) -> Result<()> {
        let request = DeletePoints {
            collection_name: collection.to_owned(),
            points: Some(points),
            wait: Some(true),
            ordering: in_order(),
            ..Default::default()
        };
        self.completed(self.call(|| self.client.delete_points(request.clone()))?)
    }

    /// A page of points without their vectors, and where the next one starts.
    pub(crate) fn page(
        &self,
        collection: &str,
        offset: Option<PointId>,
        size: usize,
    ) -> Result<(Vec<RetrievedPoint>, Option<PointId>)> {
        let request = ScrollPoints {
            collection_name: collection.to_owned(),
            offset,
            limit: Some(size as u32),
            with_payload: Some(true.into()),
            ..Default::default()
        };
        self.call(|| self.client.scroll(request.clone())).map(|page| (page.result, page.next_page_offset))
    }

    /// Visits every point that exists for the whole scroll. Points added or removed meanwhile may be missed.
    pub(crate) fn scroll(&self, collection: &str, mut visit: impl FnMut(RetrievedPoint) -> Result<()>) -> Result<()> {
        let (size, mut offset) = (self.limits(collection)?.page, None);
        loop {
            let (points, next) = self.page(collection, offset, size)?;
            points.into_iter().try_for_each(&mut visit)?;
            offset = next;
            if offset.is_none() {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_compared_as_numbers() {
        let too_old = ["1.9.7", "1.12.2", "1.12.3", "1.18.2", "2.0.0", "1.19.0-dev"].map(super::is_too_old);
        assert_eq!(too_old, [true, true, false, false, false, false]);
    }

    #[test]
    fn an_address_as_people_type_it_leads_to_the_grpc_port() {
        for (typed, used) in [
            ("http://localhost:6333/", Some("http://localhost:6334")),
            ("HTTPS://x.cloud.example", Some("https://x.cloud.example:6334")),
            ("qdrant:7000", Some("http://qdrant:7000")),
            ("http://[::1]:6334", Some("http://[::1]:6334")),
            ("http://user:secret@qdrant", None),
            ("http://qdrant:6333/dashboard", None),
        ] {
            assert_eq!(super::grpc_address(typed).ok().as_deref(), used);
        }
    }
}
