//! An HTTP handler. The path says what it does.

use std::io::{Read, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use wasip2::http::types::{
    Fields, IncomingRequest, OutgoingBody, OutgoingResponse, ResponseOutparam,
};

struct Handler;
wasip2::http::proxy::export!(Handler);

impl wasip2::exports::http::incoming_handler::Guest for Handler {
    fn handle(request: IncomingRequest, answer: ResponseOutparam) {
        static REQUESTS: AtomicU32 = AtomicU32::new(1);
        let path = request.path_with_query().unwrap();
        let mut content =
            format!("request {} for {path}\n", REQUESTS.fetch_add(1, Ordering::Relaxed))
                .into_bytes();
        match path.as_str() {
            "/echo" => {
                content.clear();
                request.consume().unwrap().stream().unwrap().read_to_end(&mut content).unwrap();
            }
            "/trap" => panic!("as asked"),
            "/spin" => while std::hint::black_box(true) {},
            "/hang" => std::thread::sleep(Duration::from_secs(2)),
            "/silent" => return,
            "/slow" => {
                eprintln!("started");
                std::thread::sleep(Duration::from_millis(300));
            }
            _ => {}
        }
        let length = content.len().to_string().into_bytes();
        let headers = if path == "/cut" { vec![] } else { vec![("content-length".into(), length)] };
        let response = OutgoingResponse::new(Fields::from_list(&headers).unwrap());
        let body = response.body().unwrap();
        ResponseOutparam::set(answer, Ok(response));
        let mut stream = body.write().unwrap();
        stream.write_all(&content).and_then(|()| Write::flush(&mut stream)).unwrap();
        assert_ne!(path, "/cut");
        drop(stream);
        OutgoingBody::finish(body, None).unwrap();
    }
}
