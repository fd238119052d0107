//! The framing, over a real socket.

use std::time::Duration;

use bytes::Bytes;
use prost::Message;
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::{
    io::AsyncWriteExt,
    net::{TcpListener, TcpStream},
};

use super::*;

/// A connection on which these bytes arrive. The other end stays open for as long as it is kept.
async fn receiving(bytes: &[u8]) -> (Input, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut sender = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    sender.write_all(bytes).await.unwrap();
    (Connection::new(listener.accept().await.unwrap().0, Duration::from_secs(30)).unwrap().input, sender)
}

fn sample() -> Packet {
    Packet { sequence: 3, ..Packet::of_data(512, Bytes::from_static(b"123456789"), Checksum::default()) }
}

fn frame(packet: &Packet) -> Vec<u8> {
    [&packet.head(packet.data.len()), &packet.data[..]].concat()
}

#[tokio::test]
async fn a_packet_has_hadoops_layout() {
    let expected = ["00000011", "0019", "090002000000000000", "110300000000000000", "1800", "2509000000", "e3069283"];
    assert_eq!(hex::encode(sample().head(9)), expected.concat());
    let (mut input, _sender) = receiving(&frame(&sample())).await;
    assert_eq!(Packet::receive(&mut input).await, Ok(sample()));
}

#[tokio::test]
async fn a_frame_that_is_too_large_is_refused_before_it_arrives() {
    let (mut input, _sender) = receiving(&[0x7f, 0xff, 0xff, 0xff, 0, 25]).await;
    assert!(Packet::receive(&mut input).await.unwrap_err().message.contains("the limit is"));
    let (mut input, _sender) = receiving(&[0xff, 0xff, 0xff, 0xff, 0x07]).await;
    assert!(input.message::<wire::WriteBlock>().await.unwrap_err().message.contains("the limit is"));
}

#[tokio::test]
async fn a_garbled_or_cut_stream_is_an_error_or_other_values_but_never_a_panic() {
    let request = wire::WriteBlock { targets: vec![Default::default(); 2], ..Default::default() };
    let whole = [&[0, 28, 80], &request.encode_length_delimited_to_vec()[..], &frame(&sample())].concat();
    let mut random = StdRng::seed_from_u64(1);
    let mut refused = 0;
    for _ in 0..1500 {
        let mut bytes = whole.clone();
        for _ in 0..random.random_range(0..3) {
            bytes[random.random_range(0..whole.len())] = random.random();
        }
        bytes.truncate(random.random_range(0..whole.len() * 4));
        let (mut input, _) = receiving(&bytes).await;
        let outcome = async {
            input.operation().await?;
            input.message::<wire::WriteBlock>().await?;
            let packet = Packet::receive(&mut input).await?;
            Checksum::default().verify(&packet.data, &packet.crcs, packet.offset_in_block).map(|()| packet.data)
        };
        match outcome.await {
            Ok(data) => assert_eq!(data, sample().data, "{bytes:?}"),
            Err(error) => {
                assert_ne!(bytes, whole, "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 500, "{refused}");
}
