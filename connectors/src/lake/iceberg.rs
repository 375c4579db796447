//! Iceberg tables, whose whole state is one file of JSON.

use cadastre_model::{AssetKind, Outline, Timestamp, json};
use object_store::{ObjectMeta, path::Path};
use serde_json::Value;

use super::{
    Finding, Lake, file_name,
    shape::{Member, Shape},
};
use crate::{CrawlError, event_file::unzipped};

pub(super) const METADATA: &str = "metadata";
const HINT: &str = "version-hint.text";

impl Lake {
    /// `None` if the folder is not Iceberg's.
    pub(super) async fn iceberg(
        &self,
        table: &Path,
        metadata: &Path,
    ) -> Result<Option<Finding>, CrawlError> {
        let files = self.list(metadata).await?.objects;
        let Some(file) = self.current(&files).await? else { return Ok(None) };
        let read = async { Ok(json::parse::<Value>(&unzipped(&self.read_whole(file).await?)?)?) };
        let state = read.await.map_err(|error: CrawlError| error.at(file_name(&file.location)))?;
        let mut asset = self.asset(AssetKind::Table, table, "iceberg");
        asset.schema = Some(outline(&state).map_err(|error| error.at(file_name(&file.location)))?);
        asset.set("description", state["properties"]["comment"].as_str());
        let snapshot = chosen(&state, "snapshots", "snapshot-id", "current-snapshot-id");
        asset.updated_at =
            snapshot.and_then(|own| own["timestamp-ms"].as_i64()).map(Timestamp::from_millis);
        Ok(Some(Finding::Asset(Box::new(asset), state["table-uuid"].as_str().map(Into::into))))
    }

    /// A hint is a version's number or its file's stem. One that fits no file is stale.
    async fn current<'f>(
        &self,
        files: &'f [ObjectMeta],
    ) -> Result<Option<&'f ObjectMeta>, CrawlError> {
        let hint = match files.iter().find(|file| file_name(&file.location) == HINT) {
            Some(file) => String::from_utf8_lossy(&self.read_whole(file).await?).trim().to_owned(),
            None => String::new(),
        };
        let ranked = files.iter().filter_map(|file| {
            let name = file_name(&file.location);
            let stem = name
                .trim_end_matches(".gz")
                .strip_suffix(".metadata.json")?
                .trim_end_matches(".gz");
            let version = stem.trim_start_matches('v').split('-').next()?.parse::<u64>().ok();
            let is_hinted = hint == stem
                || hint == name
                || hint.parse().is_ok_and(|number| version == Some(number));
            Some(((is_hinted, version, file.last_modified), file))
        });
        Ok(ranked.max_by_key(|(rank, _)| *rank).map(|(_, file)| file))
    }
}

/// The entry of a list whose id is the current one.
fn chosen<'a>(state: &'a Value, list: &str, id: &str, current: &str) -> Option<&'a Value> {
    state[list].as_array()?.iter().find(|entry| entry[id] == state[current])
}

/// Old files of format 1 have one schema and one spec, outside any list.
fn outline(state: &Value) -> Result<Outline, CrawlError> {
    let schema =
        chosen(state, "schemas", "schema-id", "current-schema-id").unwrap_or(&state["schema"]);
    let spec = chosen(state, "partition-specs", "spec-id", "default-spec-id");
    let spec = spec.map_or(&state["partition-spec"], |spec| &spec["fields"]);
    let mut outline = shape(schema).outline()?;
    for part in spec.as_array().into_iter().flatten() {
        let Some(source) = path_of(schema, &part["source-id"]) else { continue };
        match part["transform"].as_str() {
            Some("void") => {}
            Some("identity") | None => outline.partition_key.push(source),
            Some(transform) => outline.partition_key.push(format!("{transform}({source})")),
        }
    }
    let identifiers = schema["identifier-field-ids"].as_array().into_iter().flatten();
    let paths = identifiers.filter_map(|id| path_of(schema, id)?.parse().ok());
    outline.primary_key = paths.filter(|path| outline.find(path).is_some()).collect();
    Ok(outline)
}

fn path_of(of: &Value, id: &Value) -> Option<String> {
    of["fields"].as_array()?.iter().find_map(|field| {
        let name = field["name"].as_str()?;
        if field["id"] == *id {
            Some(name.to_owned())
        } else {
            Some(format!("{name}.{}", path_of(&field["type"], id)?))
        }
    })
}

fn shape(of: &Value) -> Shape {
    let inner = |key| Box::new(shape(&of[key]));
    let member = |field: &Value| Member {
        name: field["name"].as_str().unwrap_or_default().to_owned(),
        shape: shape(&field["type"]),
        nullable: field["required"] != true,
        description: field["doc"].as_str().map(Into::into),
    };
    match of["type"].as_str() {
        Some("struct") => {
            Shape::Struct(of["fields"].as_array().into_iter().flatten().map(member).collect())
        }
        Some("list") => Shape::List(inner("element")),
        Some("map") => Shape::Map(inner("key"), inner("value")),
        _ => Shape::Leaf(of.as_str().unwrap_or("unknown").to_owned()),
    }
}
