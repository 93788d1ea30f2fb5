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
use self::connection::{Line, Lines};
use self::faults::Faults;
use self::request_log::RequestLog;
use self::settings::{Quota, Settings};
use crate::api::{ApiError, Cloud, Gke};
use crate::clock::Clock;
use crate::yandex::Yandex;

const MAX_BODY_BYTES: usize = 16 << 20;

struct World {
    cloud: Cloud,
    gke: Gke,
    yandex: Yandex,
    faults: Faults,
    log: RequestLog,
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
    let (gke, yandex, faults, settings, quota) = Default::default();
    let log = RequestLog::new(archive);
    let world = Arc::new(Mutex::new(World { cloud: Cloud::new(clock), gke, yandex, faults, log, settings, quota }));
    let app = Router::new()
        .nest("/sim", control::routes())
        .fallback(gateway::handle)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .with_state(Shared { clock, world });
    axum::serve(Lines::from(listener), app.into_make_service_with_connect_info::<Line>()).await
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (StatusCode::from_u16(self.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR), Json(self.body()))
            .into_response()
    }
}
