//! With no argument, talks to itself on loopback. With `connect`, `listen`, `send` or `resolve` and an
//! address, tries that and prints what comes of it.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream, ToSocketAddrs, UdpSocket};

fn main() -> io::Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [action, address] = &arguments[..] else { return tcp().and_then(|()| udp()) };
    let outcome = match action.as_str() {
        "connect" => TcpStream::connect(address).map(drop),
        "listen" => TcpListener::bind(address).map(drop),
        "send" => {
            UdpSocket::bind("0.0.0.0:0").and_then(|socket| socket.send_to(b"x", address)).map(drop)
        }
        _ => address.to_socket_addrs().map(drop),
    };
    println!("{}", if outcome.is_ok() { "done" } else { "refused" });
    Ok(())
}

/// Sends more than the kernel holds, so that writes are left over.
fn tcp() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let mut client = TcpStream::connect(listener.local_addr()?)?;
    let (mut server, peer) = listener.accept()?;
    let sent: Vec<u8> = (0..32_000_000_u32).map(|n| (n % 251) as u8).collect();
    let (mut rest, mut received) = (&sent[..], Vec::new());
    client.set_nonblocking(true)?;
    while !rest.is_empty() {
        match client.write(rest) {
            // A host may say so for a while after the last byte has arrived.
            Err(error)
                if error.kind() == ErrorKind::WouldBlock
                    && received.len() + rest.len() == sent.len() =>
            {
                std::thread::sleep(std::time::Duration::from_micros(1));
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let mut piece = vec![0; 1 << 16];
                let count = server.read(&mut piece)?;
                received.extend(&piece[..count]);
            }
            count => rest = &rest[count?..],
        }
    }
    client.shutdown(Shutdown::Write)?;
    server.read_to_end(&mut received)?;
    println!("tcp: {} {}", received == sent, peer == client.local_addr()?);
    Ok(())
}

fn udp() -> io::Result<()> {
    let (first, second) = (UdpSocket::bind("127.0.0.1:0")?, UdpSocket::bind("127.0.0.1:0")?);
    first.connect(second.local_addr()?)?;
    let mut buffer = [0; 16];
    for _ in 0..1000 {
        first.send(b"ping")?;
        let (_, from) = second.recv_from(&mut buffer)?;
        second.send_to(b"pong", from)?;
        first.recv(&mut buffer)?;
    }
    println!("udp: {}", buffer[..4].escape_ascii());
    Ok(())
}
