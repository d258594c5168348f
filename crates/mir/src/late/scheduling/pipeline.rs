//! The state of a core's pipeline as it issues instructions in order.

use std::cmp::Reverse;

use crate::{LatencyClass, Timing, Units};

pub struct Pipeline<'a> {
    timing: &'a Timing,
    /// The first cycle that has a free slot, and how many of its slots are taken.
    cycle: u32,
    issued: u8,
    /// The cycle from which each pipe is free.
    pipes: [u32; u8::BITS as usize],
    /// The results that may still be on their way, each with the cycle from which it can be used.
    pending: smallvec::SmallVec<[(Units, u32); 8]>,
}

impl<'a> Pipeline<'a> {
    pub fn new(timing: &'a Timing) -> Self {
        Self { timing, cycle: 0, issued: 0, pipes: Default::default(), pending: Default::default() }
    }

    /// The cycles in which anything has started so far.
    pub fn elapsed(&self) -> u32 {
        self.cycle + u32::from(self.issued > 0)
    }

    /// Lets everything finish.
    pub fn drain(&mut self) {
        *self = Self::new(self.timing);
    }

    /// The pipe that could first take an instruction that `reads` these, and the cycle in which it could start there.
    fn start(&self, class: LatencyClass, reads: Units) -> (usize, u32) {
        let demand = self.timing.of(class);
        // Of two free pipes the later is taken, since the earlier ones can do more.
        let suitable = Units(demand.pipes.into()).iter();
        let pipe = suitable.min_by_key(|&pipe| (self.pipes[pipe].max(self.cycle), Reverse(pipe))).unwrap_or(0);
        let inputs = self.pending.iter().filter(|result| result.0.intersects(reads)).map(|result| result.1);
        (pipe, inputs.fold(self.pipes[pipe].max(self.cycle), u32::max))
    }

    /// The cycles that would go unused before such an instruction, though some other instruction could start.
    pub fn wait(&self, class: LatencyClass, reads: Units) -> u32 {
        self.start(class, reads).1 - self.cycle
    }

    pub fn issue(&mut self, class: LatencyClass, reads: Units, writes: Units) {
        let (demand, (pipe, start)) = (self.timing.of(class), self.start(class, reads));
        self.issued = if start == self.cycle { self.issued + 1 } else { 1 };
        (self.cycle, self.pipes[pipe]) = (start, start + u32::from(demand.busy));
        if self.issued == self.timing.width {
            // Waiting for the one pipe that simple arithmetic has is no loss, since nothing else could use it either.
            let is_blocking = self.timing.of(LatencyClass::Alu).pipes == demand.pipes;
            (self.cycle, self.issued) = (start + if is_blocking { demand.busy.into() } else { 1 }, 0);
        }
        let cycle = self.cycle;
        self.pending.retain(|result| result.1 > cycle);
        let ready = start + u32::from(demand.latency);
        self.pending.extend((ready > cycle).then_some((writes, ready)));
    }
}
