//! WASI 0.2 as Rust's own components use it. They are in `tests/guests`, and talk only on loopback.
//! `scripts/test-components` installs their target and runs these.

use std::net::{TcpListener, UdpSocket};
use std::sync::LazyLock;

use super::*;

fn guest(name: &str) -> String {
    static FOLDER: LazyLock<String> = LazyLock::new(|| {
        let root = env!("CARGO_MANIFEST_DIR");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args([
            "build",
            "--release",
            "--locked",
            "--target=wasm32-wasip2",
            "--target-dir",
            &format!("{root}/target/guests"),
        ]);
        assert!(cargo.current_dir(format!("{root}/tests/guests")).status().unwrap().success());
        format!("{root}/target/guests/wasm32-wasip2/release")
    });
    format!("{}/{name}.wasm", *FOLDER)
}

#[test]
#[ignore = "needs the target wasm32-wasip2"]
fn files_work_within_their_directory() {
    let folder = Folder::new().with("outside", "").with("work/kept", "");
    folder.pipe(&["run", "--dir=work::/work", "--env=GREETING=hi", &guest("files"), "é"], "typed").prints(concat!(
        "\"typed\" [\"é\"] Some(\"hi\")\nread back: true\n\"one\\nTwo\" Ok(86400s)\n2001 entries\n",
        "/work/../outside: Err(PermissionDenied)\n/work/a/missing: Err(NotFound)\n",
        "/work/a/large/x: Err(NotADirectory)\n/elsewhere: Err(NotFound)\nslept: true\n"
    ));
    folder
        .run(&["run", "--read-only-dir=work::/work", &guest("files")])
        .exits(1)
        .says(&["ReadOnlyFilesystem"]);
    assert_eq!(fs::read_dir(folder.path("work")).unwrap().count(), 1);
}

#[test]
#[ignore = "needs the target wasm32-wasip2"]
fn sockets_reach_only_what_a_rule_opens() {
    let (folder, sockets) = (Folder::new(), guest("sockets"));
    folder
        .run(&["--allow-connect=127.0.0.1:*", "--allow-listen=127.0.0.1:0", &sockets])
        .prints("tcp: true true\nudp: pong\n");

    let (tcp, udp) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), UdpSocket::bind("127.0.0.1:0").unwrap());
    let (tcp, udp) = (tcp.local_addr().unwrap(), udp.local_addr().unwrap());
    let (by_name, other_port) =
        (format!("localhost:{}", tcp.port()), "--allow-connect=127.0.0.1:1");
    let cases = [
        ("connect", tcp.to_string(), format!("--allow-connect={tcp}")),
        ("connect", by_name.clone(), format!("--allow-connect={by_name}")),
        ("send", udp.to_string(), format!("--allow-connect={udp}")),
        ("listen", "127.0.0.1:0".into(), "--allow-listen=127.0.0.0/8:0".into()),
        ("resolve", "localhost:1".into(), "--allow-connect=localhost:9".into()),
    ];
    for (action, address, rule) in &cases {
        for (flag, answer) in
            [(&**rule, "done\n"), (other_port, "refused\n"), ("--env=A=b", "refused\n")]
        {
            folder.run(&["run", flag, &sockets, action, address]).prints(answer);
        }
    }
}

#[cfg(feature = "wasi-http")]
mod http {
    use std::io::{BufRead, BufReader, Read};
    use std::net::TcpStream;
    use std::process::{Child, ChildStderr};

    use super::*;

    struct Server {
        child: Child,
        log: BufReader<ChildStderr>,
        address: String,
    }

    impl Server {
        fn start(flags: &[&str]) -> Self {
            let mut command = updraft();
            let mut child = command
                .args(["serve", "--addr=127.0.0.1:0", &guest("handler")])
                .args(flags)
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let (mut log, mut line) = (BufReader::new(child.stderr.take().unwrap()), String::new());
            log.read_line(&mut line).unwrap();
            Self { child, log, address: line.split('/').nth(2).expect(&line).into() }
        }

        fn send(&self, requests: &str) -> TcpStream {
            let mut stream = TcpStream::connect(&self.address).unwrap();
            stream.write_all(requests.as_bytes()).unwrap();
            stream
        }
    }

    impl Drop for Server {
        fn drop(&mut self) {
            _ = self.child.kill().and_then(|()| self.child.wait());
        }
    }

    fn get(path: &str) -> String {
        format!("GET {path} HTTP/1.1\r\nhost: a\r\n\r\n")
    }

    const LAST: &str = "GET /last HTTP/1.1\r\nhost: a\r\nconnection: close\r\n\r\n";

    #[track_caller]
    fn answers(mut stream: TcpStream, parts: &[&str]) -> String {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        assert!(has_in_order(&text, parts), "expected {parts:?} in:\n{text}");
        text
    }

    #[test]
    #[ignore = "needs the target wasm32-wasip2"]
    fn a_request_that_fails_does_so_alone() {
        let server = Server::start(&["--timeout=500ms", "--max-request-size=10"]);
        let requests = ["/a?b", "/trap", "/silent", "/spin", "/hang"].map(get).concat() + LAST;
        answers(
            server.send(&requests),
            &[
                " 200 ",
                "request 1 for /a?b",
                " 500 ",
                " 500 ",
                " 504 ",
                " 504 ",
                "request 1 for /last",
            ],
        );

        let post =
            |rest: &str| server.send(&format!("POST /echo HTTP/1.1\r\nhost: a\r\n{rest}{LAST}"));
        answers(post("content-length: 10\r\n\r\n0123456789"), &[" 200 ", "0123456789", "/last"]);
        answers(post("content-length: 11\r\n\r\n0123456789a"), &[" 413 "]);
        answers(
            post("transfer-encoding: chunked\r\n\r\nb\r\n0123456789a\r\n0\r\n\r\n"),
            &[" 413 "],
        );
        assert!(!answers(server.send(&get("/cut")), &[" 200 ", "/cut"]).contains("\r\n0\r\n"));
        answers(server.send("nonsense\r\n\r\n"), &[" 400 "]);
    }

    #[test]
    #[ignore = "needs the target wasm32-wasip2"]
    fn ctrl_c_drains() {
        let mut server = Server::start(&[]);
        let (idle, slow) = (server.send(""), server.send(&get("/slow")));
        server.log.read_line(&mut String::new()).unwrap();
        // SAFETY: the process is our child.
        assert_eq!(unsafe { libc::kill(server.child.id() as i32, libc::SIGINT) }, 0);
        answers(slow, &[" 200 ", "/slow"]);
        assert_eq!(answers(idle, &[]), "");
        assert_eq!(server.child.wait().unwrap().code(), Some(0));
    }

    #[test]
    #[ignore = "needs the target wasm32-wasip2"]
    fn a_guests_request_goes_only_where_a_rule_lets_it() {
        let (server, folder, fetch) = (Server::start(&[]), Folder::new(), guest("fetch"));
        let (address, by_name) =
            (&*server.address, server.address.replace("127.0.0.1", "localhost"));
        let post = |rule: &str, scheme, to, path, bytes| {
            folder.run(&[
                "run",
                &format!("--allow-connect={rule}"),
                &fetch,
                scheme,
                to,
                path,
                bytes,
            ])
        };
        post(address, "http", address, "/echo", "5000000").prints("Ok((200, 5000000))\n");
        post(&by_name, "http", &by_name, "/echo", "0").prints("Ok((200, 0))\n");
        post(address, "http", address, "/hang", "0").shows(&["ConnectionReadTimeout"]);
        post(address, "https", address, "/", "0").shows(&["TlsProtocolError"]);
        for (rule, to) in [("127.0.0.1:1", address), (address, &by_name), ("localhost:1", &by_name)]
        {
            post(rule, "http", to, "/", "0").shows(&["HttpRequestDenied"]);
        }
    }

    /// `openssl` makes a certificate, and is the server.
    #[test]
    #[ignore = "needs the target wasm32-wasip2"]
    fn tls_checks_the_certificate() {
        let (folder, fetch) = (Folder::new(), guest("fetch"));
        let openssl = |words: &str| {
            let mut command = Command::new("openssl");
            command
                .args(words.split(' '))
                .current_dir(&folder.0)
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap()
        };
        let request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
        assert!(openssl(request).wait().unwrap().success());
        let mut server =
            openssl("s_server -accept 127.0.0.1:0 -key key.pem -cert cert.pem -naccept 2");
        let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
        let address =
            lines.find_map(|line| Some(line.strip_prefix("ACCEPT ")?.to_owned())).unwrap();
        let start = |to: &str| {
            let mut command = folder.command(&[
                "run",
                &format!("--allow-connect={to}"),
                &fetch,
                "https",
                to,
                "/",
                "0",
            ]);
            command.env("SSL_CERT_FILE", folder.path("cert.pem")).spawn().unwrap()
        };
        let printed =
            |client: Child| String::from_utf8(client.wait_with_output().unwrap().stdout).unwrap();
        assert!(printed(start(&address)).contains("TlsCertificateError"));
        let client = start(&address.replace("127.0.0.1", "localhost"));
        lines.find(|line| line.starts_with("POST / ")).unwrap();
        server
            .stdin
            .as_ref()
            .unwrap()
            .write_all(b"HTTP/1.1 201 Created\r\ncontent-length: 2\r\n\r\nhi")
            .unwrap();
        assert_eq!(printed(client), "Ok((201, 2))\n");
        _ = server.kill().and_then(|()| server.wait());
    }
}
