//! A DNS server that answers every name with 127.0.0.1, so that no test can reach another machine.

use std::{
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
};

use hickory_resolver::proto::{
    op::Message,
    rr::{RData, Record, RecordType, rdata::A},
};
use parking_lot::Mutex;
use tokio::net::UdpSocket;

pub struct Dns {
    pub address: SocketAddr,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Dns {
    pub async fn start() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let this = Self { address: socket.local_addr().unwrap(), asked: Arc::default() };
        let asked = this.asked.clone();
        tokio::spawn(async move {
            let mut buffer = [0; 1500];
            while let Ok((length, peer)) = socket.recv_from(&mut buffer).await {
                let mut message = Message::from_vec(&buffer[..length]).unwrap().into_response();
                let query = message.queries[0].clone();
                asked.lock().push(query.name().to_string().trim_end_matches('.').to_owned());
                if query.query_type() == RecordType::A {
                    message.add_answer(Record::from_rdata(query.name().clone(), 60, RData::A(A(Ipv4Addr::LOCALHOST))));
                }
                socket.send_to(&message.to_vec().unwrap(), peer).await.unwrap();
            }
        });
        this
    }

    /// The distinct names that it was asked for, sorted.
    pub fn names(&self) -> Vec<String> {
        std::collections::BTreeSet::from_iter(self.asked.lock().clone()).into_iter().collect()
    }
}
