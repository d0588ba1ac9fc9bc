//! An HTTP server that plays a chat model, a RAG or a webhook's receiver.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{
        Arc, Mutex,
        mpsc::{Receiver, channel},
    },
};

use serde_json::Value;

/// With this as the reply, a request waits until another reply is set.
pub const LATER: &str = "later";

pub struct StandIn {
    pub url: String,
    /// Each request's header lines, in small letters, and its body.
    pub requests: Receiver<(Vec<String>, String)>,
    reply: Arc<Mutex<Value>>,
}

impl StandIn {
    pub fn start(first: Value) -> Self {
        let (listener, reply) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(first)));
        let (url, next, (seen, requests)) =
            (format!("http://{}", listener.local_addr().unwrap()), reply.clone(), channel());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map(|stream| BufReader::new(stream.unwrap())) {
                let head: Vec<String> = stream
                    .by_ref()
                    .lines()
                    .map(|line| line.unwrap().to_lowercase())
                    .take_while(|line| !line.is_empty())
                    .collect();
                let mut body =
                    vec![
                        0;
                        head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap()
                    ];
                stream.read_exact(&mut body).unwrap();
                let mut reply = next.lock().unwrap().clone();
                drop(seen.send((head, String::from_utf8(body).unwrap())));
                while reply == LATER {
                    std::thread::sleep(std::time::Duration::from_millis(20));
                    reply = next.lock().unwrap().clone();
                }
                if let Value::Array(replies) = &reply {
                    let (first, rest) = (replies[0].clone(), replies[1..].to_vec());
                    *next.lock().unwrap() = if rest.len() == 1 { rest[0].clone() } else { rest.into() };
                    reply = first;
                }
                let status = reply.as_u64().or(reply["status"].as_u64()).unwrap_or(200);
                let head = format!("HTTP/1.1 {status} X\r\nConnection: close\r\nRetry-After: 0");
                match reply {
                    Value::Null => drop(stream.read(&mut [0])),
                    reply => drop(write!(stream.get_mut(), "{head}\r\n\r\n{reply}")),
                }
            }
        });
        Self { url, requests, reply }
    }

    /// The next replies: a body, which may have a `status`; a status; null for silence; or a list of those, in turn.
    pub fn set(&self, reply: Value) {
        *self.reply.lock().unwrap() = reply;
    }
}
