//! Reading pages: snapshots, single values, pictures and evidence.

mod ahead;
mod budget;
mod closed_roots;
mod evidence;
mod geometry;
mod ink;
mod lines;
mod picture;
mod read;
mod revision;
mod selection;
mod snapshot;

pub use budget::cut_to_budget;
pub(crate) use evidence::Departure;
pub use evidence::{Evidence, FieldKind, FormField};
pub(crate) use geometry::Point;
pub(crate) use lines::{Item, SEAMS, print_changes};
pub use picture::{Area, Picture};
pub(crate) use revision::Readings;
pub use snapshot::SnapshotOptions;
