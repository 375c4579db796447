//! What the formats share in flattening a schema to field paths.

use std::collections::HashSet;

use cadastre_model::{Field, FieldPath, Outline};

/// A schema that reuses its types can flatten to exponentially many paths. Such a one is tried
/// again at each of these depths, so that it loses its deepest fields and not its last ones.
const DEPTHS: [usize; 8] = [64, 16, 8, 6, 4, 3, 2, 1];
const MAX_STEPS: usize = 10 * Outline::MAX_FIELDS;
/// How many types may be entered one inside another, which bounds the stack.
const MAX_OPEN_TYPES: usize = 256;
/// About what a field's keys and punctuation add to its JSON.
const FIELD_OVERHEAD: usize = 64;

/// Where in the outline a walk stands.
#[derive(Clone, Default)]
pub(crate) struct Place {
    path: Option<FieldPath>,
    depth: usize,
}

pub(crate) struct Flattener<T> {
    fields: Vec<Field>,
    paths: HashSet<FieldPath>,
    /// The named types being walked. Meeting one again ends the descent.
    open: Vec<T>,
    max_depth: usize,
    steps: usize,
    bytes: usize,
}

impl<T: PartialEq> Flattener<T> {
    pub fn run(walk: impl Fn(&mut Self, &Place)) -> Outline {
        let mut fields = Vec::new();
        for max_depth in DEPTHS {
            let (paths, open) = Default::default();
            let mut out = Self { fields: Vec::new(), paths, open, max_depth, steps: 0, bytes: 0 };
            walk(&mut out, &Place::default());
            let fits = !out.is_full();
            fields = out.fields;
            if fits {
                break;
            }
        }
        Outline::of(fields)
    }

    fn is_full(&self) -> bool {
        self.fields.len() >= Outline::MAX_FIELDS
            || self.steps > MAX_STEPS
            || self.bytes > Outline::MAX_TEXT_BYTES
    }

    /// Adds a field, and gives the place for its children if there is room for any.
    pub fn field(
        &mut self,
        parent: &Place,
        name: &str,
        data_type: String,
        nullable: bool,
        description: Option<&str>,
    ) -> Option<Place> {
        self.steps += 1;
        let path = FieldPath::under(parent.path.as_ref(), name).ok().filter(|_| !self.is_full())?;
        if self.paths.insert(path.clone()) {
            let description = description.map(str::trim).filter(|text| !text.is_empty());
            self.bytes += path.as_str().len() + data_type.len() + FIELD_OVERHEAD;
            self.bytes += description.map_or(0, str::len);
            self.fields.push(Field {
                path: path.clone(),
                data_type: Some(data_type),
                nullable: Some(nullable),
                description: description.map(str::to_owned),
            });
        }
        let depth = parent.depth + 1;
        (depth < self.max_depth).then_some(Place { path: Some(path), depth })
    }

    /// Walks the inside of a named type, unless the walk is already inside it.
    pub fn inside(&mut self, named: T, walk: impl FnOnce(&mut Self)) {
        self.steps += 1;
        if !self.is_full() && self.open.len() < MAX_OPEN_TYPES && !self.open.contains(&named) {
            self.open.push(named);
            walk(self);
            self.open.pop();
        }
    }
}
