use std::{collections::HashMap, sync::Arc};

use cadastre_auth::Actor;
use cadastre_lineage::{Heading, Marks, Spread};
use cadastre_model::{AssetId, AttributeKey, Origin, Sensitivity};
use sea_orm::DatabaseConnection;
use serde::Deserialize;

use crate::{AsOf, AssetOutline, Attributes, Catalog, error::Result, lineage::Reach};

impl Catalog {
    /// Every level that is declared on these assets or flows into them.
    pub async fn sensitivity(
        &self,
        actor: &Actor,
        ids: Vec<AssetId>,
        as_of: AsOf,
    ) -> Result<Spread<Sensitivity>> {
        let reach = ids
            .iter()
            .map(|id| Reach { start: *id, heading: Heading::Upstream, depth: usize::MAX })
            .collect();
        let graph = self.graph_as_of(actor, as_of, reach).await?;
        let ancestry = Arc::new(graph.run(move |graph| graph.ancestry(&ids)).await?);
        let marks =
            marks(self.reader(actor)?, Some(&Vec::from_iter(ancestry.iter().copied())), as_of)
                .await?;
        graph.run(move |graph| graph.spread(marks, Some(&ancestry))).await
    }
}

/// What has been declared on some assets, or on all.
pub(super) async fn marks(
    db: &DatabaseConnection,
    ids: Option<&[AssetId]>,
    as_of: AsOf,
) -> Result<Marks<Sensitivity>> {
    let keys = [AttributeKey::SensitivityClass, AttributeKey::SensitivityStop];
    let stored = Attributes::load_keys(db, &keys, ids, as_of).await?;
    let with_fields = stored.iter().filter(|(_, values)| values.own().len() < values.all().len());
    let outlines =
        AssetOutline::load_as_of(db, &with_fields.map(|(id, _)| *id).collect::<Vec<_>>(), as_of)
            .await?;
    let mut marks = Marks { declared: HashMap::new(), stops: HashMap::new() };
    for (id, values) in &stored {
        // A note outlives its field, in case that comes back, but marks nothing meanwhile.
        let outline = outlines
            .get(id)
            .map(|known| &known.outline)
            .filter(|outline| !outline.fields.is_empty());
        let present = values.winners_of(&keys[0]).filter(|winner| {
            winner
                .field
                .as_ref()
                .zip(outline)
                .is_none_or(|(path, outline)| outline.find(path).is_some())
        });
        for winner in present {
            marks.declared.entry(*id).or_default().extend(
                Sensitivity::deserialize(&winner.value).map(|level| (winner.field.clone(), level)),
            );
        }
        for stop in values.winners_of(&keys[1]).filter(|stop| stop.origin == Origin::Person) {
            marks.stops.entry(*id).or_default().push(stop.field.clone());
        }
    }
    Ok(marks)
}
