//! Finds the runs of tokens that repeat, and takes the most profitable first.
//!
//! The places where equal runs of one length start are split by their next token, until none is shared. Runs have a
//! greatest length, so this is linear.

use std::collections::BinaryHeap;

use super::tokens::{Ending, Token};

const LONGEST_RUN: u32 = 48;
/// The bytes that must be saved for each further instruction that a call of a function executes.
const BYTES_PER_INSTRUCTION: f32 = 0.25;

/// Equal runs that do not overlap.
pub struct Repeat {
    pub starts: Vec<u32>,
    pub length: u32,
}

struct Chooser<'a> {
    tokens: &'a [Token],
    is_taken: Vec<bool>,
    call_size: u32,
    return_size: u32,
}

pub fn choose(tokens: &[Token], call_size: u32, return_size: u32) -> Vec<Repeat> {
    let mut chooser = Chooser { tokens, is_taken: vec![false; tokens.len()], call_size, return_size };
    let (mut found, mut queue) = (Vec::new(), BinaryHeap::new());
    let starts = (0..).zip(tokens).filter(|(_, token)| token.may_start).map(|(start, _)| start);
    let mut pending = vec![Repeat { starts: starts.collect(), length: 0 }];
    while let Some(Repeat { mut starts, length }) = pending.pop() {
        let next = |start: &u32| tokens[(start + length) as usize].number;
        starts.retain(|start| next(start).is_some());
        starts.sort_by_key(next);
        for alike in starts.chunk_by(|a, b| next(a) == next(b)).filter(|alike| alike.len() > 1) {
            let mut repeat = Repeat { starts: alike.to_vec(), length: length + 1 };
            if repeat.length < LONGEST_RUN && tokens[(alike[0] + length) as usize].ending == Ending::Plain {
                pending.push(Repeat { starts: alike.to_vec(), ..repeat });
            }
            if let Some(gain) = chooser.prune(&mut repeat) {
                queue.push((gain, found.len()));
                found.push(repeat);
            }
        }
    }

    let mut chosen = Vec::new();
    while let Some((promised, index)) = queue.pop() {
        let repeat = &mut found[index];
        match chooser.prune(repeat) {
            Some(gain) if gain < promised => queue.push((gain, index)),
            Some(_) => {
                repeat
                    .starts
                    .iter()
                    .for_each(|&start| chooser.is_taken[start as usize..][..repeat.length as usize].fill(true));
                chosen.push(Repeat { starts: std::mem::take(&mut repeat.starts), length: repeat.length });
            }
            None => {}
        }
    }
    chosen
}

impl Chooser<'_> {
    /// Drops the places where `repeat` cannot or should not be outlined. Returns the bytes that the rest would save.
    fn prune(&self, repeat: &mut Repeat) -> Option<u32> {
        let length = repeat.length as usize;
        let run = |start: u32| &self.tokens[start as usize..][..length];
        let model = run(*repeat.starts.first()?);
        let (size, ending) = (model.iter().map(|token| token.size).sum::<u32>(), model[length - 1].ending);
        let saved = size.checked_sub(self.call_size).filter(|&saved| saved > 0)?;
        let (further_instructions, return_size) =
            if ending == Ending::Plain { (2.0, self.return_size) } else { (1.0, 0) };
        let (mut free_from, mut price) = (0, 0.0);
        repeat.starts.retain(|&start| {
            let own = run(start);
            let own_price = BYTES_PER_INSTRUCTION * further_instructions * own[0].frequency;
            let is_legal =
                ending == Ending::Return || !(own[length - 1].needs_link || own.iter().any(|token| token.is_epilogue));
            let is_free = start >= free_from && !self.is_taken[start as usize..][..length].contains(&true);
            let is_kept = is_legal && is_free && own_price < saved as f32;
            if is_kept {
                (free_from, price) = (start + repeat.length, price + own_price);
            }
            is_kept
        });
        let cost = size + return_size + model.iter().map(|token| token.overhead).sum::<u32>() + price as u32;
        (saved * repeat.starts.len() as u32).checked_sub(cost).filter(|&gain| gain > 0)
    }
}
