//! Governance and the audit log as CSV.

use std::str::FromStr;

use axum::{
    Json,
    body::Body,
    extract::{FromRequestParts, Query, State},
    http::{
        HeaderMap, StatusCode,
        header::{CONTENT_DISPOSITION, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS},
        request::Parts,
    },
    response::{IntoResponse, Response},
};
use cadastre_auth::{Actor, Right};
use cadastre_catalog::{
    AsOf, AuditFilter, Catalog, Filter, Page,
    sheet::{Export, ImportOptions, Writer},
};
use cadastre_model::{AssetId, Invalid, Revision, json};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{App, Caller, body_if_allowed};
use crate::error::{ApiError, Code, Result};

const MAX_FILE_BYTES: usize = 64 * 1024 * 1024;
const AUDIT_PAGE: usize = 2000;
const AUDIT_HEADER: [&str; 12] = [
    "revision",
    "at",
    "actor",
    "origin",
    "asset_id",
    "namespace",
    "name",
    "field",
    "key",
    "before",
    "after",
    "reason",
];

pub(super) fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(export)).routes(routes!(import)).routes(routes!(audit))
}

/// Query parameters, which may repeat. One that is not taken is refused: a misspelt `dryRun` must not import.
struct Params(Vec<(String, String)>);

impl FromRequestParts<App> for Params {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(pairs)| Self(pairs))
            .map_err(|error| ApiError::new(Code::BadInput, error))
    }
}

impl Params {
    fn all<T: FromStr>(&mut self, name: &'static str) -> Result<Vec<T>> {
        let parse = |(_, text): (String, String)| {
            text.parse()
                .or_else(|_| text.to_uppercase().parse())
                .map_err(|_| ApiError::bad(name, format!("it cannot be {}", Invalid::quote(&text))))
        };
        self.0.extract_if(.., |(key, _)| key == name).map(parse).collect()
    }

    fn one<T: FromStr>(&mut self, name: &'static str) -> Result<Option<T>> {
        Ok(self.all(name)?.pop())
    }

    fn finish(self) -> Result<()> {
        self.0.first().map_or(Ok(()), |(key, _)| {
            Err(ApiError::new(
                Code::BadInput,
                format!("this route has no parameter {}", Invalid::quote(key)),
            ))
        })
    }
}

fn download(name: &str, body: impl Into<Body>) -> Response {
    let disposition = format!("attachment; filename=\"{name}\"");
    (
        [
            (CONTENT_TYPE, "text/csv; charset=utf-8"),
            (CONTENT_DISPOSITION, &disposition),
            (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        ],
        body.into(),
    )
        .into_response()
}

/// Gives governance as CSV: a row for each asset, and for each field that has a value.
#[utoipa::path(get, path = "/api/v1/export",
    params(
        ("namespace" = Option<Vec<String>>, Query), ("owner" = Option<Vec<String>>, Query), ("tag" = Option<Vec<String>>, Query),
        ("kind" = Option<Vec<String>>, Query), ("sensitivity" = Option<Vec<String>>, Query), ("freshness" = Option<Vec<String>>, Query),
        ("unowned" = Option<bool>, Query), ("includeRemoved" = Option<bool>, Query),
        ("allFields" = Option<bool>, Query, description = "Also the fields that have no value yet."),
    ),
    responses((status = 200, content_type = "text/csv")))]
async fn export(
    State(app): State<App>,
    Caller(actor): Caller,
    mut params: Params,
) -> Result<Response> {
    let filter = Filter {
        kinds: params.all("kind")?,
        namespaces: params.all("namespace")?,
        owners: params.all("owner")?,
        unowned: params.one("unowned")?,
        tags: params.all("tag")?,
        sensitivities: params.all("sensitivity")?,
        freshness: params.all("freshness")?,
        attributes: Vec::new(),
        include_removed: params.one("includeRemoved")?.unwrap_or_default(),
    };
    let export = Export { filter, all_fields: params.one("allFields")?.unwrap_or_default() };
    params.finish()?;
    Ok(download("catalog.csv", app.services.catalog.export(&actor, &export).await?))
}

/// Takes a CSV file of up to 64 MiB, whole or not at all.
#[utoipa::path(post, path = "/api/v1/import", request_body(content = String, content_type = "text/csv"),
    params(
        ("dryRun" = Option<bool>, Query, description = "Tell what would change, and change nothing."),
        ("reason" = Option<String>, Query, description = "For the audit log."),
        ("expect" = Option<String>, Query, description = "A dry run's `digest`: refuse unless the changes are still those."),
    ),
    responses(
        (status = 200, description = "`changes` has each cell's old and new value.", body = Object),
        (status = 400, description = "The same, with `errors` by row and column. Nothing was written.", body = Object),
    ))]
async fn import(
    State(app): State<App>,
    Caller(actor): Caller,
    mut params: Params,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Value>)> {
    let body = body_if_allowed(&actor, Right::Read, body).await?;
    let file = cadastre_http::read_body(&headers, body, MAX_FILE_BYTES).await?;
    let options = ImportOptions {
        dry_run: params.one("dryRun")?.unwrap_or_default(),
        reason: params.one("reason")?,
        expect: params.one("expect")?,
    };
    params.finish()?;
    let import = app.services.catalog.import(&actor, file.into(), &options).await?;
    let mut reply = json::value(&import);
    if import.errors.is_empty() {
        return Ok((StatusCode::OK, Json(reply)));
    }
    let errors = import.errors.iter().map(|error| json!({"message": error.to_string(), "extensions": {"code": Code::BadInput.to_string(), "row": error.row, "column": error.column}}));
    reply["errors"] = errors.collect();
    Ok((StatusCode::BAD_REQUEST, Json(reply)))
}

/// Gives the audit log as CSV, newest first.
#[utoipa::path(get, path = "/api/v1/audit",
    params(
        ("asset" = Option<String>, Query, description = "An asset's id."),
        ("actor" = Option<Vec<String>>, Query), ("key" = Option<Vec<String>>, Query),
        ("since" = Option<String>, Query), ("until" = Option<String>, Query, description = "The first time that is left out."),
        ("byPerson" = Option<bool>, Query),
    ),
    responses((status = 200, content_type = "text/csv")))]
async fn audit(
    State(app): State<App>,
    Caller(actor): Caller,
    mut params: Params,
) -> Result<Response> {
    let filter = AuditFilter {
        actors: params.all("actor")?,
        keys: params.all("key")?,
        since: params.one("since")?,
        until: params.one("until")?,
        by_person: params.one("byPerson")?,
    };
    let log =
        AuditExport { catalog: app.services.catalog, actor, asset: params.one("asset")?, filter };
    params.finish()?;
    // The first page is read here, so that a refusal still gets its status.
    let (first, after) = log.page(Writer::with_header(AUDIT_HEADER), None).await?;
    let rest = stream::try_unfold((log, after), async |(log, after)| match after {
        Some(_) => log
            .page(Writer::continuing(), after)
            .await
            .map(|(rows, after)| Some((rows, (log, after))))
            .map_err(|error| error.message),
        None => Ok(None),
    });
    Ok(download("audit.csv", Body::from_stream(stream::iter([Ok(first)]).chain(rest))))
}

struct AuditExport {
    catalog: Catalog,
    actor: Actor,
    asset: Option<AssetId>,
    filter: AuditFilter,
}

impl AuditExport {
    /// Also gives where to go on from, unless this is the last page.
    async fn page(
        &self,
        mut writer: Writer,
        after: Option<Revision>,
    ) -> Result<(Vec<u8>, Option<Revision>)> {
        let (Self { catalog, actor, filter, .. }, page) = (self, Page { after, limit: AUDIT_PAGE });
        let entries = match self.asset {
            Some(id) => {
                let id = catalog
                    .assets(actor, &[id], AsOf::NOW)
                    .await?
                    .get(&id)
                    .ok_or(cadastre_catalog::CatalogError::NotFound(id))?
                    .id;
                catalog
                    .audit_logs(actor, &[id], filter, &page, AsOf::NOW)
                    .await?
                    .into_values()
                    .flatten()
                    .collect()
            }
            None => catalog.audit_log(actor, filter, &page).await?,
        };
        let assets = catalog
            .assets(actor, &entries.iter().map(|entry| entry.asset).collect::<Vec<_>>(), AsOf::NOW)
            .await?;
        let next =
            entries.last().filter(|_| entries.len() == AUDIT_PAGE).map(|entry| entry.revision);
        for entry in entries {
            let (namespace, name) = assets
                .get(&entry.asset)
                .map(|asset| (asset.name.namespace.clone(), asset.name.name.clone()))
                .unwrap_or_default();
            let [before, after] = [entry.before, entry.after]
                .map(|value| value.as_ref().map(Writer::text).unwrap_or_default());
            writer.row([
                entry.revision.to_string(),
                entry.at.to_string(),
                entry.actor,
                entry.origin.to_string(),
                entry.asset.to_string(),
                namespace,
                name,
                entry.field.map(String::from).unwrap_or_default(),
                entry.key,
                before,
                after,
                entry.reason.unwrap_or_default(),
            ]);
        }
        Ok((writer.finish(), next))
    }
}
