//! Reads the records that a call names, and refuses a caller who cannot see them.

use super::changeset::Changeset;
use super::command::Aim;
use super::invocation::Named;
use super::{claims, not_found, sight};
use crate::access::Invocation;
use aura_catalog::{Match, Model, Verb};
use aura_types::value::expression::Scope;
use aura_types::{Id, Result};
use futures_util::future::try_join;
use std::collections::BTreeSet;

impl Changeset<'_> {
    /// Gives the record that the command is to change, unless it creates one.
    pub(super) async fn admit(
        &mut self,
        invocation: &Invocation<'_>,
        scope: Scope<'_>,
    ) -> Result<Option<Id>> {
        let model = self.access.catalog().model(invocation.command.model)?;
        self.require_sight(&invocation.named_records()).await?;
        if let Some(place) = invocation.target.map(|id| (model.id, id))
            && let Some(current) = self.current(place)
        {
            invocation.check_target(self.access, self.before(place), current)?;
        }
        invocation.check_inputs()?;
        match &invocation.command.verb {
            Verb::Upsert(wanted) => Box::pin(self.visible_match(model, wanted, scope)).await,
            _ => Ok(invocation.target),
        }
    }

    /// Within `read_ahead`: makes a call's edits with no regard to who sees what. It gives the call's record, if it can.
    pub(super) fn guess(&mut self, invocation: &Invocation<'_>, scope: Scope<'_>) -> Option<Id> {
        let command = invocation.command;
        let scope = Scope {
            input: &invocation.arguments,
            ..scope
        };
        let mut aim = Aim {
            command,
            target: invocation.target,
            clear: &invocation.clear,
        };
        if let Verb::Upsert(wanted) = &command.verb {
            let model = self.access.catalog().model(command.model).ok()?;
            aim.target = self.find_match(model, wanted, &scope).ok()?;
        }
        Some(self.execute_whole(aim, scope).ok()?.found.id())
    }

    /// Reads them with what a new reference to them, and their row rules, will need.
    pub(super) async fn load_named(&mut self, named: &[Named]) -> Result<()> {
        let unread = named
            .iter()
            .filter(|named| !self.stored.contains_key(&named.place));
        let referred = unread.clone().filter(|named| named.argument != "id");
        let markers = Vec::from_iter(self.markers_of(referred.map(|named| named.place)));
        let places: BTreeSet<_> = unread.map(|named| named.place).collect();
        let ahead = sight::read_ahead(self.access, places.clone());
        let (items, ()) = try_join(self.load_with(places, markers.clone()), ahead).await?;
        for (key, item) in markers.into_iter().zip(items) {
            self.markers.keep(key, item)?;
        }
        Ok(())
    }

    async fn require_sight(&mut self, named: &[Named]) -> Result<()> {
        self.load_named(named).await?;
        let places = named.iter().map(|named| named.place).collect();
        let hidden = self.hidden_now_or_then(places).await?;
        for Named { argument, place } in named {
            if self.current(*place).is_none() || hidden.contains(place) {
                return Err(not_found(self.access.catalog().model(place.0)?, argument));
            }
        }
        Ok(())
    }

    /// A match that is hidden gets the answer that a create would.
    async fn visible_match(
        &mut self,
        model: &Model,
        wanted: &Match,
        scope: Scope<'_>,
    ) -> Result<Option<Id>> {
        let find = |changeset: &mut Self| changeset.find_match(model, wanted, &scope);
        let found = self.settle(find).await?;
        let places = Vec::from_iter(found.map(|id| (model.id, id)));
        if self.hidden_now_or_then(places).await?.is_empty() {
            return Ok(found);
        }
        Err(claims::taken(model, &wanted.parts))
    }
}
