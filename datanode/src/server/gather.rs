//! Hadoop's writers fill their packets to just under 64 KiB. Stored one by one, each would straddle the pieces in
//! which the kernel caches a file, and that costs three times the CPU of large, aligned writes. So such packets are
//! gathered into runs that end at a multiple of [`PACKET_BYTES`], as our own client's packets do. A run is stored and
//! passed on as one packet, so the later nodes of a pipeline wake a quarter as often.
//!
//! No packet is acknowledged before all of it is stored.

use std::{collections::VecDeque, ops::Range};

use bytes::BytesMut;
use minidfs_protocol::transfer::{Checksum, PACKET_BYTES, Packet};

/// A packet of this size is full, so its writer is streaming and more will follow at once.
const FULL_PACKET_BYTES: Range<usize> = 63 << 10..64 << 10;

pub struct Run {
    /// It has the number of the first packet that went into it.
    pub packet: Packet,
    /// The numbers of the packets that end in it.
    pub completes: Vec<i64>,
}

impl From<Packet> for Run {
    fn from(packet: Packet) -> Self {
        Self { completes: vec![packet.sequence], packet }
    }
}

pub struct Gathered {
    checksum: Checksum,
    offset_in_block: u64,
    data: BytesMut,
    crcs: BytesMut,
    /// The number and the end of each packet of which something is held here.
    packets: VecDeque<(i64, u64)>,
}

impl Gathered {
    pub fn new(checksum: Checksum) -> Self {
        Self { checksum, offset_in_block: 0, data: BytesMut::new(), crcs: BytesMut::new(), packets: VecDeque::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.data.is_empty()
    }

    /// Adds a checked packet, if it is one to gather.
    pub fn add(&mut self, packet: &Packet) -> bool {
        let edges = [packet.offset_in_block, packet.end_in_block(), PACKET_BYTES as u64];
        let fits = FULL_PACKET_BYTES.contains(&packet.data.len())
            && !(packet.last || packet.sync)
            && edges.iter().all(|edge| edge.is_multiple_of(self.checksum.chunk_bytes()))
            && (self.is_empty() || packet.offset_in_block == self.offset_in_block + self.data.len() as u64);
        if fits {
            self.offset_in_block = packet.offset_in_block - self.data.len() as u64;
            self.data.extend_from_slice(&packet.data);
            self.crcs.extend_from_slice(&packet.crcs);
            self.packets.push_back((packet.sequence, packet.end_in_block()));
        }
        fits
    }

    /// Takes the bytes up to the next boundary, if it has been reached.
    pub fn take_run(&mut self) -> Option<Run> {
        let length = PACKET_BYTES - (self.offset_in_block % PACKET_BYTES as u64) as usize;
        (self.data.len() >= length).then(|| self.take(length))
    }

    pub fn take_all(&mut self) -> Option<Run> {
        (!self.is_empty()).then(|| self.take(self.data.len()))
    }

    fn take(&mut self, length: usize) -> Run {
        let crcs = self.crcs.split_to(self.checksum.crc_bytes(length as u64) as usize).freeze();
        let data = self.data.split_to(length).freeze();
        let sequence = self.packets[0].0;
        let packet = Packet { offset_in_block: self.offset_in_block, sequence, crcs, data, ..Packet::default() };
        self.offset_in_block = packet.end_in_block();
        let ended = self.packets.partition_point(|&(_, end)| end <= packet.end_in_block());
        Run { packet, completes: self.packets.drain(..ended).map(|(sequence, _)| sequence).collect() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_packets_come_out_in_aligned_runs_with_their_crcs() {
        let checksum = Checksum::default();
        let packet = |from: usize, to: usize| {
            let data = (from..to).map(|index| (index % 251) as u8).collect();
            Packet { sequence: from as i64 / 65_024, ..Packet::of_data(from as u64, data, checksum) }
        };
        let mut gathered = Gathered::new(checksum);
        for start in (512..300_000).step_by(65_024) {
            assert!(gathered.take_run().is_none());
            assert!(gathered.add(&packet(start, start + 65_024)));
        }
        let end = 512 + 5 * 65_024;
        assert!(!gathered.add(&packet(end, end + 512)) && !gathered.add(&packet(0, 65_024)));
        let (first, second) = (gathered.take_run().unwrap(), gathered.take_all().unwrap());
        assert_eq!((first.packet, first.completes), (packet(512, PACKET_BYTES), vec![0, 1, 2, 3]));
        assert_eq!((second.packet, second.completes), (packet(PACKET_BYTES, end), vec![4]));
    }
}
