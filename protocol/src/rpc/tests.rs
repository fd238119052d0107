use prost::Message;
use rand::prelude::*;
use tokio::{io::DuplexStream, sync::Notify};

use super::{frames::*, *};

fn frame(call_id: i32, parts: &[&[u8]]) -> Vec<u8> {
    let header = CallHeader { kind: Some(PROTOBUF_KIND), call_id, client_id: vec![7; 16], retry_count: Some(0) };
    let mut frame = Vec::new();
    write_frame([&header.encode_to_vec()[..]].into_iter().chain(parts.iter().copied()), &mut frame);
    frame
}

fn call(call_id: i32, method: &str) -> Vec<u8> {
    frame(call_id, &[&MethodHeader { method: method.to_owned(), protocol: "P".to_owned() }.encode_to_vec(), b""])
}

fn greeting() -> Vec<u8> {
    let context = ConnectionContext { user: Some(UserInformation { effective: Some("alice".to_owned()) }) };
    [b"hrpc\x09\0\0".to_vec(), frame(CONTEXT_CALL, &[&context.encode_to_vec()])].concat()
}

/// Connects to a server whose method `slow` returns only after a call of `who`.
async fn connect(admitted: bool, bytes: &[u8]) -> DuplexStream {
    let (mut client, server) = tokio::io::duplex(1 << 16);
    tokio::spawn(async move {
        let asked = &Notify::new();
        let handler = |request: Request| async move {
            match &*request.method {
                "slow" => asked.notified().await,
                "who" => asked.notify_one(),
                "foreign" => request.require_protocol("Q")?,
                _ => return Err(request.unknown_method()),
            }
            Ok(request.user.as_bytes().to_vec())
        };
        serve(server, admitted, handler).await
    });
    client.write_all(bytes).await.unwrap();
    client
}

async fn reply(client: &mut DuplexStream) -> (ReplyHeader, Bytes) {
    let mut frame = vec![0; client.read_u32().await.unwrap() as usize];
    client.read_exact(&mut frame).await.unwrap();
    let mut frame = Bytes::from(frame);
    (take_message(&mut frame).unwrap(), frame)
}

#[tokio::test]
async fn a_slow_call_holds_up_no_other_and_a_ping_gets_no_reply() {
    let mut client =
        connect(true, &[greeting(), frame(PING_CALL, &[]), call(0, "slow"), call(1, "who")].concat()).await;
    for call_id in [1, 0] {
        let (header, mut rest) = reply(&mut client).await;
        assert_eq!((header.call_id, take_part(&mut rest).unwrap()), (call_id, "alice".into()));
    }
    client.write_all(&call(2, "other")).await.unwrap();
    let (header, rest) = reply(&mut client).await;
    assert_eq!((header.exception(), rest.len()), ("org.apache.hadoop.ipc.RpcNoSuchMethodException", 0));
    client.write_all(&call(3, "foreign")).await.unwrap();
    let (header, _) = reply(&mut client).await;
    assert_eq!((header.exception(), header.detail()), ("org.apache.hadoop.ipc.RpcNoSuchProtocolException", 3));
}

#[tokio::test]
async fn an_offer_of_sasl_is_waved_through() {
    let mut client = connect(true, &[b"hrpc\x09\0\xdf".to_vec(), frame(SASL_CALL, &[b"\x10\x01"])].concat()).await;
    assert_eq!(take_message::<Sasl>(&mut reply(&mut client).await.1).unwrap().state, 0);
}

#[tokio::test]
async fn a_refusal_says_why_and_ends_the_connection() {
    for (admitted, bytes, why) in [
        (false, [greeting(), call(0, "who")].concat(), "--trust"),
        (false, [greeting(), frame(PING_CALL, &[])].concat(), "--trust"),
        (false, [greeting(), (1u32 << 20).to_be_bytes().into()].concat(), "above the limit"),
        (true, b"GET / HTTP/1.1\r\n\r\n".to_vec(), "Hadoop RPC"),
        (true, b"hrpc\x04\0\0".to_vec(), "version 4"),
        (true, [greeting(), vec![0xff; 4]].concat(), "above the limit"),
        (true, [b"hrpc\x09\0\0".to_vec(), call(0, "who")].concat(), "out of order"),
    ] {
        let mut client = connect(admitted, &bytes).await;
        assert!(reply(&mut client).await.0.message().contains(why), "{why}");
        assert!(client.read_u8().await.is_err());
    }
}

#[test]
fn damaged_streams_never_panic_and_whole_ones_survive_any_cutting() {
    let whole = [greeting(), call(0, "who"), frame(PING_CALL, &[]), call(1, "who")].concat();
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..20_000 {
        let (mut bytes, damage) = (whole.clone(), random.random_range(0..4));
        for _ in 0..damage {
            let position = random.random_range(0..bytes.len());
            match random.random_range(0..3) {
                0 => bytes[position] = random.random(),
                1 => bytes.insert(position, random.random()),
                _ => drop(bytes.remove(position)),
            }
        }
        let (mut decoder, mut input, mut output, mut calls) = (Decoder::new(true), BytesMut::new(), Vec::new(), 0);
        let outcome = bytes.chunks(random.random_range(1..40)).try_for_each(|piece| {
            input.extend_from_slice(piece);
            while let Some(event) = decoder.next(&mut input, &mut output)? {
                calls += usize::from(matches!(event, Event::Call(..)));
            }
            Ok::<_, Error>(())
        });
        assert!(damage > 0 || (outcome.is_ok() && calls == 2));
        assert!(input.capacity() < 4096, "memory follows what has arrived, not what is announced");
    }
}

#[test]
fn only_a_concat_may_be_large() {
    // One unknown field of 512 KiB, which the empty message skips.
    let body = Bytes::from([&[0x0a, 0x80, 0x80, 0x20][..], &[0; 512 << 10]].concat());
    let decode = |method: &str| {
        let (user, protocol, method) = ("alice".into(), String::new(), method.to_owned());
        Request { user, id: None, protocol, method, body: body.clone() }.decode::<()>()
    };
    assert_eq!(decode("concat"), Ok(()));
    assert!(decode("reportBadBlocks").unwrap_err().message.contains("over the limit of 256 KiB"));
}
