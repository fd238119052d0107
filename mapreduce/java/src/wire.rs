//! The messages between Rust and a JVM. Both ends come from one build, so the format has no version.
//!
//! A message is a tag, four bytes of length and a body. In a body a number is eight bytes, a text or a string of bytes
//! has its length before it, and a list has its count before it. All are big-endian, as Java's streams are.

use std::{
    io::{self, Read, Write},
    ops::Range,
};

use minidfs_protocol::{
    Result, error,
    messages::jobs::{AttemptId, Counters},
};

macro_rules! tags {
    ($($(#[$doc:meta])* $tag:ident,)*) => {
        /// In the order of `Tag.java`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Tag { $($(#[$doc])* $tag,)* }
        const TAGS: &[Tag] = &[$(Tag::$tag,)*];
    };
}

tags! {
    /// To a JVM: the orders for a driver or for an attempt.
    Run,
    /// Either way: some records, as `Records.java` describes them.
    Records,
    End,
    /// From a map: whether it has a combiner. On the second channel, to the JVM: combine the records that follow.
    Combine,
    /// Millionths done, a status and counters.
    Progress,
    /// The same, then the trace's steps, the words for its records, and whether the JVM may be used again.
    Done,
    /// Either way: a message for the user.
    Failed,
    /// From a driver: read this many bytes of standard input, at most.
    ReadInput,
    /// This and the next six are a driver's requests to its agent.
    DescribeCluster,
    Submit,
    Status,
    AwaitChange,
    Kill,
    CountSlots,
    ListAttempts,
    Reply,
}

const HEADER_BYTES: usize = 5;
const BATCH_BYTES: usize = 128 << 10;
const LONG_LENGTH: u8 = 0xff;
pub const MILLION: f32 = 1e6;

/// A message being written.
pub struct Message(Vec<u8>);

impl Message {
    pub fn new(tag: Tag) -> Self {
        Self(vec![tag as u8, 0, 0, 0, 0])
    }

    pub fn number(&mut self, value: i64) -> &mut Self {
        self.0.extend(value.to_be_bytes());
        self
    }

    pub fn fraction(&mut self, value: f32) -> &mut Self {
        self.number((value * MILLION) as i64)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as i64).0.extend(bytes);
        self
    }

    pub fn text(&mut self, text: impl ToString) -> &mut Self {
        self.bytes(text.to_string().as_bytes())
    }

    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        put: impl Fn(&mut Self, T) -> &mut Self,
    ) -> &mut Self {
        let items: Vec<T> = items.into_iter().collect();
        self.number(items.len() as i64);
        items.into_iter().fold(self, put)
    }

    /// Hadoop has no letter for our abort task, and reads that of our commit task as its own cleanup task.
    pub fn attempt(&mut self, id: AttemptId) -> &mut Self {
        self.text(id.to_string().replace("_a_", "_c_"))
    }

    pub fn counters(&mut self, counters: &Counters) -> &mut Self {
        self.list(counters.iter(), |out, (group, name, value)| out.text(group).text(name).number(value))
    }

    pub fn body(&self) -> &[u8] {
        &self.0[HEADER_BYTES..]
    }

    pub fn send(&mut self, mut to: impl Write) -> io::Result<()> {
        let length = self.body().len() as u32;
        self.0[1..HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
        to.write_all(&self.0).and_then(|()| to.flush())
    }
}

/// Sends records, many to a message.
pub struct RecordSender<W> {
    to: W,
    batch: Message,
}

impl<W: Write> RecordSender<W> {
    pub fn new(to: W) -> Self {
        Self { to, batch: Message::new(Tag::Records) }
    }

    /// The JVM has no use for a partition, so it is always zero.
    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        let out = &mut self.batch.0;
        out.extend([0, 0]);
        for length in [key.len(), value.len()] {
            out.push(length.min(LONG_LENGTH.into()) as u8);
            if length >= LONG_LENGTH.into() {
                out.extend((length as u32).to_be_bytes());
            }
        }
        out.extend_from_slice(key);
        out.extend_from_slice(value);
        if out.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        if !self.batch.body().is_empty() {
            self.batch.send(&mut self.to)?;
            self.batch.0.truncate(HEADER_BYTES);
        }
        Ok(())
    }

    pub fn end(mut self) -> io::Result<()> {
        self.flush()?;
        Message::new(Tag::End).send(self.to)
    }
}

/// The message that was received last, and how far it has been read.
#[derive(Default)]
pub struct Received {
    body: Vec<u8>,
    position: usize,
}

impl Received {
    pub fn next(&mut self, mut from: impl Read) -> io::Result<Tag> {
        let mut header = [0; HEADER_BYTES];
        from.read_exact(&mut header)?;
        let [tag, length @ ..] = header;
        self.body.resize(u32::from_be_bytes(length) as usize, 0);
        self.position = 0;
        from.read_exact(&mut self.body)?;
        TAGS.get(usize::from(tag)).copied().ok_or_else(|| io::Error::other("the JVM sent an unknown message"))
    }

    #[inline]
    fn skip(&mut self, length: usize) -> Result<Range<usize>> {
        if length > self.body.len() - self.position {
            return Err(error!(Io, "a message from the JVM is cut short"));
        }
        self.position += length;
        Ok(self.position - length..self.position)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.skip(N).map(|range| self.body[range].try_into().expect("N bytes"))
    }

    pub fn number(&mut self) -> Result<i64> {
        self.array().map(i64::from_be_bytes)
    }

    pub fn count(&mut self) -> Result<u64> {
        self.number().map(|number| number.max(0) as u64)
    }

    pub fn bytes(&mut self) -> Result<&[u8]> {
        let length = self.count()?;
        self.skip(length as usize).map(|range| &self.body[range])
    }

    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bytes()?).into_owned())
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    pub fn counters(&mut self) -> Result<Counters> {
        let mut counters = Counters::default();
        for (group, name, value) in self.list(|row| Ok((row.text()?, row.text()?, row.number()?)))? {
            counters.add(&group, &name, value);
        }
        Ok(counters)
    }

    /// Visits each record's partition, key and value. The key may be changed in place.
    #[inline]
    pub fn for_each_record(&mut self, mut visit: impl FnMut(u16, &mut [u8], &[u8]) -> Result<()>) -> Result<()> {
        while self.position < self.body.len() {
            let partition = u16::from_be_bytes(self.array()?);
            let (key_length, value_length) = (self.record_length()?, self.record_length()?);
            let record = self.skip(key_length + value_length)?;
            let (key, value) = self.body[record].split_at_mut(key_length);
            visit(partition, key, value)?;
        }
        Ok(())
    }

    #[inline]
    fn record_length(&mut self) -> Result<usize> {
        Ok(match self.array()? {
            [LONG_LENGTH] => u32::from_be_bytes(self.array()?) as usize,
            [short] => short.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tags_are_in_the_order_of_the_bridge() {
        let source = include_str!("../bridge/src/minidfs/bridge/wire/Tag.java");
        let (_, constants) = source.split_once("enum Tag {").unwrap();
        let plain = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphabetic(), "");
        let ours: Vec<_> = TAGS.iter().map(|tag| plain(&format!("{tag:?}"))).collect();
        assert_eq!(constants.split(',').map(plain).collect::<Vec<_>>(), ours);
    }

    #[test]
    fn records_of_any_length_arrive_whole() {
        let records = [0, 1, 254, 255, 256, BATCH_BYTES, 3].map(|length| (vec![1; length], vec![2; length / 2]));
        let mut pipe = Vec::new();
        let mut sender = RecordSender::new(&mut pipe);
        records.iter().for_each(|(key, value)| sender.push(key, value).unwrap());
        sender.end().unwrap();

        let (mut pipe, mut message, mut arrived) = (&pipe[..], Received::default(), Vec::new());
        while message.next(&mut pipe).unwrap() == Tag::Records {
            let keep = |_, key: &mut [u8], value: &[u8]| {
                arrived.push((key.to_vec(), value.to_vec()));
                Ok(())
            };
            message.for_each_record(keep).unwrap();
        }
        assert_eq!(arrived, records);
    }
}
