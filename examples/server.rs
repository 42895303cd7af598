//! A tokio server on loopback that gives each request an instance of its own, with a deadline.
//!
//! A request is a line with a number, and the answer is what the guest makes of it. The example starts
//! the server, sends it a few requests, and ends. `server PORT` keeps serving instead.

use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use updraft::{Caller, Config, Engine, InstancePre, Linker, Module, Result, Store, StoreLimits};

const DEADLINE: Duration = Duration::from_millis(500);

/// Looks its argument up and doubles it. Given zero, it never ends.
const GUEST: &str = r#"(module
    (import "host" "look_up" (func $look_up (param i32) (result i32)))
    (memory 1)
    (func (export "handle") (param $key i32) (result i32)
        (loop (br_if 0 (i32.eqz (local.get $key))))
        (i32.mul (call $look_up (local.get $key)) (i32.const 2))))"#;

fn prepare() -> Result<InstancePre<()>> {
    let engine = Engine::new(Config::new().consume_fuel(true))?;
    let mut linker = Linker::new(&engine);
    linker.func_wrap_async("host", "look_up", |_: Caller<'_, ()>, (key,): (i32,)| {
        Box::new(async move {
            // In place of a database.
            tokio::time::sleep(Duration::from_millis(5)).await;
            key.wrapping_add(1)
        })
    })?;
    linker.instantiate_pre(&Module::new(&engine, GUEST)?)
}

async fn handle(guest: &InstancePre<()>, request: &str) -> Result<i32> {
    let mut store = Store::new(guest.module().engine(), ());
    store.set_limits(StoreLimits::new().total_memory(16 << 20));
    // The fuel only makes the guest yield, which lets the timer drop its future.
    store.set_fuel(u64::MAX)?;
    store.fuel_async_yield_interval(Some(100_000))?;
    let call = async {
        let instance = guest.instantiate_async(&mut store).await?;
        let handle = instance.get_typed_func::<i32, i32>(&mut store, "handle")?;
        handle.call_async(&mut store, request.trim().parse()?).await
    };
    tokio::time::timeout(DEADLINE, call).await?
}

async fn answer(guest: InstancePre<()>, mut stream: TcpStream) -> Result<()> {
    let (mut reader, mut request) = (BufReader::new((&mut stream).take(100)), String::new());
    tokio::time::timeout(DEADLINE, reader.read_line(&mut request)).await??;
    let reply = match handle(&guest, &request).await {
        Ok(result) => format!("{result}\n"),
        Err(error) => format!("error: {error}\n"),
    };
    Ok(stream.write_all(reply.as_bytes()).await?)
}

async fn serve(guest: InstancePre<()>, listener: TcpListener) -> Result<()> {
    loop {
        tokio::spawn(answer(guest.clone(), listener.accept().await?.0));
    }
}

async fn ask(port: u16, request: &str) -> Result<String> {
    let (mut stream, mut reply) = (TcpStream::connect(("127.0.0.1", port)).await?, String::new());
    stream.write_all(format!("{request}\n").as_bytes()).await?;
    stream.read_to_string(&mut reply).await?;
    print!("{request} -> {reply}");
    Ok(reply)
}

#[tokio::main]
async fn main() -> Result<()> {
    let port = std::env::args().nth(1).map(|port| port.parse()).transpose()?;
    let listener = TcpListener::bind(("127.0.0.1", port.unwrap_or(0))).await?;
    if port.is_some() {
        return serve(prepare()?, listener).await;
    }
    let port = listener.local_addr()?.port();
    tokio::spawn(serve(prepare()?, listener));
    let replies = tokio::try_join!(ask(port, "0"), ask(port, "20"), ask(port, "twenty"))?;
    assert!(replies.0.contains("deadline") && replies.1 == "42\n" && replies.2.contains("invalid"));
    Ok(())
}
