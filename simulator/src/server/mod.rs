//! The HTTP edge.

mod archive;
mod connection;
mod control;
mod faults;
mod gateway;
mod request_log;
mod settings;

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use tokio::net::TcpListener;

pub use self::archive::Archive;
pub use self::connection::Line;
use self::connection::Lines;
use self::faults::Faults;
pub use self::request_log::RequestLog;
use self::settings::{Quota, Settings};
use crate::api::{ApiError, Cloud, Gke, Monitoring, new_cloud};
use crate::clock::Clock;
use crate::yandex::Yandex;

const MAX_BODY_BYTES: usize = 16 << 20;

struct World {
    cloud: Cloud,
    gke: Gke,
    monitoring: Monitoring,
    yandex: Yandex,
    faults: Faults,
    log: Option<RequestLog>,
    settings: Settings,
    quota: Quota,
}

#[derive(Clone)]
struct Shared {
    clock: Clock,
    world: Arc<Mutex<World>>,
}

impl Shared {
    /// The world as it is now.
    fn world(&self) -> MutexGuard<'_, World> {
        let mut world = self.world.lock().unwrap_or_else(PoisonError::into_inner);
        let World { cloud, gke, .. } = &mut *world;
        cloud.advance(self.clock.now());
        gke.advance(cloud);
        world
    }
}

pub async fn serve(listener: TcpListener, clock: Clock, archive: Option<Archive>) -> io::Result<()> {
    let app = router(clock, Some(RequestLog::new(archive)));
    axum::serve(Lines::from(listener), app.into_make_service_with_connect_info::<Line>()).await
}

/// Every route, over a new world. Each request must carry its [`Line`] as its `ConnectInfo`.
pub fn router(clock: Clock, log: Option<RequestLog>) -> Router {
    let (gke, monitoring, yandex, faults, settings, quota) = Default::default();
    let world =
        Arc::new(Mutex::new(World { cloud: new_cloud(clock), gke, monitoring, yandex, faults, log, settings, quota }));
    Router::new()
        .nest("/sim", control::routes())
        .fallback(gateway::handle)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Shared { clock, world })
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (StatusCode::from_u16(self.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), Json(self.body()))
            .into_response()
    }
}
