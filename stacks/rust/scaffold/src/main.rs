//! Answers on $PORT, from the database at $DATABASE_URL.

use std::{env, error::Error};

use axum::Router;
use sqlx::PgPool;
use tokio::net::TcpListener;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let db = PgPool::connect_lazy(&env::var("DATABASE_URL")?)?;
    let app = Router::new().with_state(db);
    let listener = TcpListener::bind(format!("127.0.0.1:{}", env::var("PORT")?)).await?;
    let ended = axum::serve(listener, app).await;
    Err(format!("the server ended: {ended:?}").into())
}
