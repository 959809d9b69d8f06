//! A DNS server that answers every name with 127.0.0.1, so that no test can reach another machine, until told otherwise.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use hickory_resolver::proto::{
    op::{Message, ResponseCode},
    rr::{RData, Record, RecordType, rdata::A},
};
use parking_lot::Mutex;
use tokio::net::UdpSocket;

pub struct Dns {
    pub address: SocketAddr,
    asked: Arc<Mutex<Vec<String>>>,
    answer: Arc<Mutex<Answer>>,
}

#[derive(Clone, Copy)]
pub enum Answer {
    Address(Ipv4Addr),
    NoSuchName,
    Refused,
    Silence,
}

impl Dns {
    pub async fn start() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let answer = Arc::new(Mutex::new(Answer::Address(Ipv4Addr::LOCALHOST)));
        let this = Self { address: socket.local_addr().unwrap(), asked: Arc::default(), answer: answer.clone() };
        let asked = this.asked.clone();
        tokio::spawn(async move {
            let mut buffer = [0; 1500];
            while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
                let mut message = Message::from_vec(&buffer[..length]).unwrap().into_response();
                let query = message.queries[0].clone();
                asked.lock().push(query.name().to_string().trim_end_matches('.').to_owned());
                match *answer.lock() {
                    Answer::Address(ip) if query.query_type() == RecordType::A => {
                        message.add_answer(Record::from_rdata(query.name().clone(), 60, RData::A(A(ip))));
                    }
                    Answer::Address(_) => {}
                    Answer::NoSuchName => message.metadata.response_code = ResponseCode::NXDomain,
                    Answer::Refused => message.metadata.response_code = ResponseCode::Refused,
                    Answer::Silence => continue,
                }
                socket.send_to(&message.to_vec().unwrap(), peer).await.unwrap();
            }
        });
        this
    }

    /// From now on, for every name. A gateway remembers an address for a minute.
    pub fn answer(&self, answer: Answer) {
        *self.answer.lock() = answer;
    }

    /// The distinct names that it was asked for, sorted.
    pub fn names(&self) -> Vec<String> {
        std::collections::BTreeSet::from_iter(self.asked.lock().clone()).into_iter().collect()
    }
}
