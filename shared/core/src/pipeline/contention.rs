//! Lines up the calls that lost a race for the same item, so that they do not race each other again.
//!
//! It only saves tries. A commit's expectations are what keep it right, across instances too.

use aura_store::Key;
use quick_cache::sync::Cache;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, OwnedMutexGuard};

/// After this, a call leaves the queue and tries again.
const PATIENCE: Duration = Duration::from_secs(1);

pub struct ContentionQueue(Cache<Key, Arc<Mutex<()>>>);

/// The next in line goes when it is dropped. The default one keeps nobody waiting.
#[derive(Default)]
pub struct QueuePermit {
    _held: Option<OwnedMutexGuard<()>>,
}

impl Default for ContentionQueue {
    fn default() -> Self {
        Self(Cache::new(1000))
    }
}

impl ContentionQueue {
    pub async fn wait(&self, item: &Key) -> QueuePermit {
        let Ok(line) = self
            .0
            .get_or_insert_with(item, || Ok::<_, Infallible>(Arc::default()));
        QueuePermit {
            _held: tokio::time::timeout(PATIENCE, line.lock_owned()).await.ok(),
        }
    }
}
