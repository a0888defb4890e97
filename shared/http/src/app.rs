//! The state that every route shares.

use crate::admission::Admission;
use crate::site::Site;
use aura_core::Aura;
use std::sync::Arc;

#[derive(Clone)]
pub struct App {
    pub(crate) aura: Arc<Aura>,
    pub(crate) site: Arc<Site>,
    pub admission: Arc<Admission>,
}

impl App {
    pub fn new(aura: Arc<Aura>, site: Site) -> Self {
        Self {
            aura,
            site: Arc::new(site),
            admission: Arc::default(),
        }
    }
}
