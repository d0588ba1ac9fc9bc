//! Requests and their time, by route and status, in Prometheus' text format.

use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

/// A method, a route and a status. All come from the source, never from a request, so none needs escaping.
type Labels = (&'static str, &'static str, u16);

#[derive(Default)]
pub struct Metrics(Mutex<BTreeMap<Labels, (u64, Duration)>>);

impl Metrics {
    pub fn observe(&self, labels: Labels, time: Duration) {
        let mut requests = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (count, sum) = requests.entry(labels).or_default();
        (*count, *sum) = (*count + 1, *sum + time);
    }

    pub fn render(&self, in_flight: usize) -> String {
        let mut text =
            format!("# TYPE factwarden_requests_in_flight gauge\nfactwarden_requests_in_flight {in_flight}\n");
        text += "# TYPE factwarden_request_seconds summary\n";
        for ((method, route, status), (count, sum)) in self.0.lock().unwrap_or_else(PoisonError::into_inner).iter() {
            let labels = format!("{{method=\"{method}\",route=\"{route}\",status=\"{status}\"}}");
            text += &format!("factwarden_request_seconds_count{labels} {count}\n");
            text += &format!("factwarden_request_seconds_sum{labels} {}\n", sum.as_secs_f64());
        }
        text
    }
}
