//! Stands in front of a real store, and commits as DynamoDB does (its 2023 USENIX paper, section 4).
//!
//! A commit first locks all its items and tests their expectations. It is cancelled if another commit holds one of
//! them. It then writes and unlocks them one at a time, and reads see each as soon as it is written.

use async_trait::async_trait;
use aura_core::store::{Action, Expect, Item, Key, Page, Range, Store, StoreError, Write, limits};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{Notify, oneshot};

/// A caller that reads a locked item this many times is taken to be waiting for it.
const POLLS: usize = 3;

type Chooser = Box<dyn Fn(&Key) -> bool + Send>;

/// Stops the next commit that writes a chosen item, once it has shown all its other items.
struct Stall {
    is_late: Chooser,
    arrived: oneshot::Sender<()>,
    released: oneshot::Receiver<()>,
}

#[derive(Default)]
struct State {
    /// The locked items, each with how often it has been read since.
    locks: HashMap<Key, usize>,
    in_flight: BTreeSet<u64>,
    begun: u64,
    stall: Option<Stall>,
    /// Told when a caller meets a lock.
    blocked: Arc<Notify>,
    /// Told when a commit stalls, if its caller is then to hear no more of it.
    timeout: Option<Arc<Notify>>,
    /// With it, commits show their items in a random order, with pauses.
    random: Option<fastrand::Rng>,
}

#[derive(Clone)]
pub struct Tearing {
    store: Arc<dyn Store>,
    state: Arc<Mutex<State>>,
}

impl Tearing {
    /// Commits are shown whole until a test stalls one or calls `tear_at_random`.
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self {
            store,
            state: Arc::default(),
        }
    }

    pub fn tear_at_random(&self, seed: u64) {
        self.state.lock().unwrap().random = Some(fastrand::Rng::with_seed(seed));
    }

    pub fn lose_the_reply_of_a_stalled_commit(&self) {
        self.state.lock().unwrap().timeout = Some(Arc::default());
    }

    /// Runs `second` while the commit of `first` shows all its items but the late ones. That commit goes on once
    /// `second` has ended, or has met one of its locks.
    pub async fn during<A, B>(
        &self,
        is_late: impl Fn(&Key) -> bool + Send + 'static,
        first: impl Future<Output = A>,
        second: impl Future<Output = B>,
    ) -> (A, B) {
        let (arrived, arrival) = oneshot::channel();
        let (release, released) = oneshot::channel();
        self.state.lock().unwrap().stall = Some(Stall {
            is_late: Box::new(is_late),
            arrived,
            released,
        });
        let meanwhile = async {
            let arrival = tokio::time::timeout(Duration::from_secs(60), arrival).await;
            arrival.expect("no commit wrote a late item").unwrap();
            let blocked = Arc::new(Notify::new());
            self.state.lock().unwrap().blocked = blocked.clone();
            if let Some(timeout) = self.state.lock().unwrap().timeout.take() {
                timeout.notify_waiters();
            }
            let mut second = std::pin::pin!(second);
            let ended = tokio::select! {
                result = &mut second => Some(result),
                () = blocked.notified() => None,
            };
            release.send(()).unwrap();
            match ended {
                Some(result) => result,
                None => second.await,
            }
        };
        tokio::join!(first, meanwhile)
    }

    /// Locks the items that are free, and gives them.
    fn lock(&self, writes: &[Write]) -> HashSet<Key> {
        let mut state = self.state.lock().unwrap();
        let free: HashSet<Key> = writes
            .iter()
            .map(|write| write.key.clone())
            .filter(|key| !state.locks.contains_key(key))
            .collect();
        state.locks.extend(free.iter().map(|key| (key.clone(), 0)));
        free
    }

    fn unlock<'k>(&self, keys: impl IntoIterator<Item = &'k Key>) {
        let mut state = self.state.lock().unwrap();
        for key in keys {
            state.locks.remove(key);
        }
    }

    /// Refuses for the first write whose item another commit holds, or whose expectation fails.
    async fn prepare(&self, writes: &[Write], locked: &HashSet<Key>) -> Result<(), StoreError> {
        let tested: Vec<Key> = writes
            .iter()
            .filter(|write| write.expect != Expect::Anything)
            .map(|write| write.key.clone())
            .collect();
        let mut items = Vec::new();
        for batch in tested.chunks(limits::BATCH_KEYS) {
            items.extend(self.store.get(batch).await?);
        }
        let mut stamps = HashMap::new();
        for (key, item) in tested.iter().zip(items) {
            if let Some(item) = item {
                stamps.insert(key, item.stamp);
            }
        }
        for (at, write) in writes.iter().enumerate() {
            if !locked.contains(&write.key) {
                self.state.lock().unwrap().blocked.notify_one();
                return Err(StoreError::Contended);
            }
            let stamp = stamps.get(&write.key).copied();
            if !write.expect.holds(stamp) {
                return Err(StoreError::Unexpected(at));
            }
        }
        Ok(())
    }

    /// Writes and unlocks some of a prepared commit's items.
    async fn show(&self, writes: &[Write]) {
        let changes: Arc<[Write]> = changes(writes)
            .map(|write| Write {
                expect: Expect::Anything,
                ..write.clone()
            })
            .collect();
        if !changes.is_empty() {
            self.store
                .commit(changes)
                .await
                .expect("a prepared commit cannot fail");
        }
        self.unlock(writes.iter().map(|write| &write.key));
    }

    async fn carry_out(&self, mut writes: Vec<Write>) -> Result<(), StoreError> {
        let locked = self.lock(&writes);
        if let Err(refusal) = self.prepare(&writes, &locked).await {
            self.unlock(&locked);
            return Err(refusal);
        }
        let stall = self.take_stall(&writes);
        let random = self.fork_random();
        if let Some(stall) = stall {
            let is_late = stall.is_late;
            let late: Vec<Write> = writes
                .extract_if(.., move |write| is_late(&write.key))
                .collect();
            self.show(&writes).await;
            stall.arrived.send(()).unwrap();
            stall.released.await.unwrap();
            self.show(&late).await;
        } else if let Some(random) = random {
            self.show_at_random(writes, random).await;
        } else {
            self.show(&writes).await;
        }
        Ok(())
    }

    /// The stall that waits for a commit, if this is that commit.
    fn take_stall(&self, writes: &[Write]) -> Option<Stall> {
        let mut state = self.state.lock().unwrap();
        state
            .stall
            .take_if(|stall| changes(writes).any(|write| (stall.is_late)(&write.key)))
    }

    fn fork_random(&self) -> Option<fastrand::Rng> {
        let mut state = self.state.lock().unwrap();
        state.random.as_mut().map(fastrand::Rng::fork)
    }

    /// Any order can come up. Showing a few items at a time keeps down the number of syncs.
    async fn show_at_random(&self, mut writes: Vec<Write>, mut random: fastrand::Rng) {
        random.shuffle(&mut writes);
        while writes.len() > 1 && random.u8(..3) > 0 {
            let shown = writes.split_off(random.usize(1..writes.len()));
            self.show(&shown).await;
            if random.u8(..4) == 0 {
                tokio::time::sleep(Duration::from_millis(random.u64(..8))).await;
            }
        }
        self.show(&writes).await;
    }

    /// Gives a new commit its number.
    fn begin_commit(&self) -> u64 {
        let mut state = self.state.lock().unwrap();
        state.begun += 1;
        let number = state.begun;
        state.in_flight.insert(number);
        number
    }

    fn has_in_flight_up_to(&self, number: u64) -> bool {
        let state = self.state.lock().unwrap();
        state
            .in_flight
            .first()
            .is_some_and(|oldest| *oldest <= number)
    }
}

/// The writes that are more than checks.
fn changes(writes: &[Write]) -> impl Iterator<Item = &Write> {
    writes
        .iter()
        .filter(|write| !matches!(write.action, Action::Check))
}

#[async_trait]
impl Store for Tearing {
    async fn get(&self, keys: &[Key]) -> Result<Vec<Option<Item>>, StoreError> {
        let items = self.store.get(keys).await;
        let state = &mut *self.state.lock().unwrap();
        for key in keys {
            if let Some(reads) = state.locks.get_mut(key) {
                *reads += 1;
                if *reads >= POLLS {
                    state.blocked.notify_one();
                }
            }
        }
        items
    }

    async fn range(&self, range: &Range, limit: usize) -> Result<Page, StoreError> {
        self.store.range(range, limit).await
    }

    async fn commit(&self, writes: Arc<[Write]>) -> Result<(), StoreError> {
        limits::check_commit(&writes)?;
        let number = self.begin_commit();
        // A commit goes on when its caller crashes.
        let this = self.clone();
        let commit = tokio::spawn(async move {
            let verdict = this.carry_out(writes.to_vec()).await;
            this.state.lock().unwrap().in_flight.remove(&number);
            verdict
        });
        let timeout = self.state.lock().unwrap().timeout.clone();
        let timed_out = async {
            match timeout {
                Some(timeout) => timeout.notified().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            verdict = commit => verdict.unwrap_or_else(|stopped| Err(StoreError::Unknown(stopped.to_string()))),
            () = timed_out => Err(StoreError::Unknown("the request timed out".into())),
        }
    }

    /// Every commit passes through here, so the store behind needs no settling of its own.
    async fn settle(&self) -> Result<(), StoreError> {
        let begun = self.state.lock().unwrap().begun;
        while self.has_in_flight_up_to(begun) {
            self.state.lock().unwrap().blocked.notify_one();
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(())
    }
}
