//! Redis as a shared store.

use super::Store;
use crate::{Error, Result};
use parking_lot::Mutex;
use redis::{Client, Cmd, Connection, FromRedisValue};
use std::io;
use std::time::Duration;

/// Ends the calls that the engine has stopped waiting for.
const SOCKET_TIMEOUT: Duration = Duration::from_secs(30);
/// An entry that nobody reads for this long expires.
const LIFETIME_SECONDS: u64 = 30 * 24 * 60 * 60;

/// A [`Store`] in Redis 6.2 or later, under keys that start with `gpujit:`.
pub struct RedisStore {
    client: Client,
    idle: Mutex<Vec<Connection>>,
}

impl RedisStore {
    /// Takes a URL such as `redis://user:password@host:6379/0`, and connects on first use.
    pub fn new(url: &str) -> Result<Self> {
        // Neither the URL nor the client's message about it may be shown.
        let client = Client::open(url).map_err(|_| {
            Error::unsupported(
                "the Redis URL is not of the form redis://[user:password@]host[:port][/database]",
            )
        })?;
        Ok(Self { client, idle: Mutex::default() })
    }

    fn query<T: FromRedisValue>(&self, command: &Cmd) -> io::Result<T> {
        let run = |mut connection: Connection| {
            let value = command.query(&mut connection)?;
            self.idle.lock().push(connection);
            Ok(value)
        };
        let connect = || {
            let connection = self.client.get_connection_with_timeout(SOCKET_TIMEOUT)?;
            connection.set_read_timeout(Some(SOCKET_TIMEOUT))?;
            connection.set_write_timeout(Some(SOCKET_TIMEOUT))?;
            Ok(connection)
        };
        // The server may have closed a connection that was idle.
        let idle = self.idle.lock().pop();
        let result: redis::RedisResult<T> =
            idle.map(run).filter(Result::is_ok).unwrap_or_else(|| connect().and_then(run));
        result.map_err(|error| io::Error::other(format!("Redis failed: {:?}", error.kind())))
    }
}

impl Store for RedisStore {
    fn get(&self, key: &str) -> io::Result<Option<Vec<u8>>> {
        self.query(redis::cmd("GETEX").arg(format!("gpujit:{key}")).arg("EX").arg(LIFETIME_SECONDS))
    }

    fn put(&self, key: &str, value: &[u8]) -> io::Result<()> {
        self.query(
            redis::cmd("SET")
                .arg(format!("gpujit:{key}"))
                .arg(value)
                .arg("EX")
                .arg(LIFETIME_SECONDS),
        )
    }
}
