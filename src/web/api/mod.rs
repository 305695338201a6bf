//! The JSON API. Its OpenAPI document is derived from these handlers.

mod agent;
mod changes;
mod compare;
mod compare_series;
mod imports;
mod jobs;
mod links;
mod loops;
mod runs;
mod series;
mod server;
mod tokens;

use super::App;
use crate::model::api::Problem;
use axum::{
    Json, Router,
    http::{HeaderName, header},
    routing::get,
};
use utoipa::{
    OpenApi,
    openapi::{
        ContentBuilder, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_axum::{router::OpenApiRouter, routes};

#[derive(OpenApi)]
#[openapi(components(schemas(Problem)), security(("token" = [])))]
struct Api;

pub fn routes() -> Router<App> {
    let (router, mut document) = OpenApiRouter::with_openapi(Api::openapi())
        .routes(routes!(server::health))
        .routes(routes!(server::metrics))
        .routes(routes!(server::backup))
        .routes(routes!(imports::list_imports, imports::create_import))
        .routes(routes!(imports::reimport))
        .routes(routes!(
            imports::get_import,
            changes::edit_import,
            changes::delete_import
        ))
        .routes(routes!(imports::get_original))
        .routes(routes!(
            runs::list_runs,
            changes::edit_runs,
            changes::delete_runs
        ))
        .routes(routes!(runs::get_run, runs::edit_run, runs::delete_run))
        .routes(routes!(
            series::list_series,
            changes::edit_many_series,
            changes::delete_many_series
        ))
        .routes(routes!(
            series::get_series,
            series::edit_series,
            series::delete_series
        ))
        .routes(routes!(compare::compare))
        .routes(routes!(compare_series::compare_series))
        .routes(routes!(loops::export_loops))
        .routes(routes!(links::list_links, links::create_link))
        .routes(routes!(links::delete_link))
        .routes(routes!(jobs::list_nodes, agent::register))
        .routes(routes!(jobs::forget_node))
        .routes(routes!(jobs::list_jobs, jobs::create_job))
        .routes(routes!(jobs::get_job))
        .routes(routes!(jobs::get_job_log))
        .routes(routes!(jobs::cancel_job))
        .routes(routes!(agent::leave))
        .routes(routes!(agent::claim))
        .routes(routes!(agent::heartbeat))
        .routes(routes!(agent::report))
        .routes(routes!(tokens::list_tokens, tokens::create_token))
        .routes(routes!(tokens::revoke_token))
        .routes(routes!(tokens::create_sign_in_link))
        .split_for_parts();
    describe_what_all_routes_share(&mut document);
    router.route("/api/v1/openapi.json", get(|| async { Json(document) }))
}

fn describe_what_all_routes_share(document: &mut utoipa::openapi::OpenApi) {
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);
    let content = ContentBuilder::new()
        .schema(Some(Ref::from_schema_name("Problem")))
        .build();
    let problem = ResponseBuilder::new()
        .description("What went wrong")
        .content("application/problem+json", content)
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in [
            &mut path.get,
            &mut path.post,
            &mut path.put,
            &mut path.patch,
            &mut path.delete,
        ]
        .into_iter()
        .flatten()
        {
            operation
                .responses
                .responses
                .insert("default".into(), problem.clone().into());
        }
    }
}

/// The headers of a file to save. Only plain characters of its name reach the header.
pub fn download(media_type: &str, name: &str) -> [(HeaderName, String); 2] {
    let name = name.replace(
        |letter: char| !letter.is_ascii_alphanumeric() && !"-_.".contains(letter),
        "_",
    );
    [
        (header::CONTENT_TYPE, media_type.to_owned()),
        (
            header::CONTENT_DISPOSITION,
            format!("attachment; filename=\"{name}\""),
        ),
    ]
}
