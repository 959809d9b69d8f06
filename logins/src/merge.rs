//! Two sessions on one login each change a part of it. Neither may undo the other's.

use std::{collections::HashMap, hash::Hash};

use crate::{OriginState, StorageState};

impl StorageState {
    /// Makes the changes that lead from `before` to `after`.
    pub(crate) fn with_changes(mut self, before: &Self, after: &Self) -> Self {
        apply(&mut self.cookies, &before.cookies, &after.cookies, |it| {
            [&it.name, &it.domain, &it.path].map(String::clone)
        });
        let emptied = before.origins.iter().filter(|old| after.origins.iter().all(|it| it.origin != old.origin));
        for name in emptied.chain(&after.origins).map(|it| &it.origin) {
            let (mut origin, before, after) = (self.origin(name), before.origin(name), after.origin(name));
            apply(&mut origin.local_storage, &before.local_storage, &after.local_storage, |it| it.name.clone());
            apply(&mut origin.indexed_db, &before.indexed_db, &after.indexed_db, |it| it.get("name").cloned());
            self.origins.retain(|it| it.origin != *name);
            self.origins.extend(Some(origin).filter(|it| !it.is_empty()));
        }
        self
    }

    fn origin(&self, name: &str) -> OriginState {
        let found = self.origins.iter().find(|it| it.origin == name).cloned();
        found.unwrap_or_else(|| OriginState { origin: name.into(), ..OriginState::default() })
    }
}

fn apply<T: Clone + PartialEq, K: Eq + Hash>(items: &mut Vec<T>, before: &[T], after: &[T], key: impl Fn(&T) -> K) {
    let [old, new] = [before, after].map(|list| list.iter().map(|it| (key(it), it)).collect::<HashMap<_, _>>());
    let has_changed = |item: &T| old.get(&key(item)) != new.get(&key(item));
    // A site that clears one session's stale cookie says nothing about the newer one that another has saved.
    let is_newer = |item: &T| !new.contains_key(&key(item)) && old.get(&key(item)) != Some(&item);
    items.retain(|item| !has_changed(item) || is_newer(item));
    items.extend(after.iter().filter(|item| has_changed(item)).cloned());
}
