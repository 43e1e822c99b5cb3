//! The tier that a fleet shares, against a real Redis server.

use crate::common::*;
use gpujit::{Engine, RedisStore, Store};
use std::io;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

const SECRET: &[u8; 32] = &[7; 32];
const PASSWORD: &str = "hunter2";

struct Server(Child, u16);

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Server {
    fn start() -> Self {
        let port = free_port();
        let settings = [
            "--port",
            &port.to_string(),
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--requirepass",
            PASSWORD,
        ];
        let server = Self(
            Command::new("redis-server")
                .args(settings)
                .stdout(Stdio::null())
                .spawn()
                .expect("redis-server"),
            port,
        );
        let mut attempts = (0..1000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        assert!(attempts.any(|_| TcpStream::connect(("127.0.0.1", port)).is_ok()));
        server
    }

    fn store(&self, password: &str) -> RedisStore {
        RedisStore::new(&format!("redis://:{password}@127.0.0.1:{}", self.1)).unwrap()
    }

    fn cli(&self, arguments: &[&str]) -> String {
        gpujit_testkit::tools::run_text(
            Command::new("redis-cli")
                .args(["-p", &self.1.to_string()])
                .args(arguments)
                .env("REDISCLI_AUTH", PASSWORD),
        )
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

/// Another machine of the fleet: it has nothing of its own.
fn machine(store: impl Store + 'static, secret: &[u8; 32]) -> Engine {
    builder()
        .cache_limits(0, 0)
        .shared_cache(store, secret)
        .shared_cache_timeout(Duration::from_secs(60))
        .build()
}

fn compiles(engine: &Engine) -> usize {
    let (cubin, stages) = stages_run(|| bytes(&program(STORE, "sm_90").engine(engine)));
    assert_eq!(gpujit_testkit::oracle::cubin_kernels(&cubin).len(), 1);
    count(&stages, "compile")
}

#[test]
fn machines_share_only_what_the_fleets_key_has_sealed() {
    let server = Server::start();
    let with_secret = |secret| compiles(&machine(server.store(PASSWORD), secret));
    assert_eq!([with_secret(SECRET), with_secret(SECRET)], [1, 0]);
    // This one overwrites every entry with its own, which the fleet must not take.
    assert_eq!([with_secret(&[8; 32]), with_secret(SECRET), with_secret(SECRET)], [1, 1, 0]);
    for key in server.cli(&["keys", "gpujit:*"]).lines() {
        server.cli(&["setrange", key, "45", "forged"]);
    }
    assert_eq!(with_secret(SECRET), 1);
}

#[test]
fn a_dead_server_or_a_wrong_password_is_a_miss_that_shows_no_secret() {
    let server = Server::start();
    let dead =
        || RedisStore::new(&format!("redis://:{PASSWORD}@127.0.0.1:{}", free_port())).unwrap();
    assert_eq!(
        [compiles(&machine(dead(), SECRET)), compiles(&machine(server.store("hunter3"), SECRET))],
        [1, 1]
    );
    let messages = [
        dead().get("k").unwrap_err().to_string(),
        server.store("hunter3").get("k").unwrap_err().to_string(),
        RedisStore::new("redis://:hunter2@[").err().unwrap().to_string(),
    ];
    assert!(messages.iter().all(|message| !message.contains("hunter")), "{messages:?}");
}

struct Stuck(Arc<AtomicUsize>);

impl Store for Stuck {
    fn get(&self, _: &str) -> io::Result<Option<Vec<u8>>> {
        self.0.fetch_add(1, Ordering::SeqCst);
        loop {
            std::thread::park();
        }
    }
    fn put(&self, key: &str, _: &[u8]) -> io::Result<()> {
        self.get(key).map(drop)
    }
}

#[test]
fn a_store_that_hangs_is_waited_for_once() {
    let calls = Arc::<AtomicUsize>::default();
    let engine = builder()
        .cache_limits(0, 0)
        .shared_cache(Stuck(calls.clone()), SECRET)
        .shared_cache_timeout(Duration::from_millis(200))
        .build();
    assert_eq!([compiles(&engine), compiles(&engine), calls.load(Ordering::SeqCst)], [1, 1, 1]);
}
