//! Finds the regions of a [text](super::text) that repeat.

use std::collections::BinaryHeap;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use tinsmith_ir::{Module, Type};

use super::text::{Letter, Operand};
use crate::analysis::size;

/// How many letters copies must start with to be compared at all.
const WINDOW: usize = 8;
/// The most letters in a region.
const LENGTH_LIMIT: usize = 160;
/// The most copies that are compared at once.
const COPY_LIMIT: usize = 64;
/// How many ever smaller and longer sets of copies are weighed.
const SET_LIMIT: usize = 5;
/// The most words that go into a region, and that come out.
const INPUT_WORDS: i32 = 4;
const OUTPUT_WORDS: i32 = 2;
/// What a call costs beyond its own instructions, in registers that are saved and facts that are lost.
const CALL_PENALTY: i32 = 4;
/// The least that each copy must shrink by to be worth the time of a call, in bytes.
const COPY_MARGIN: i32 = 12;
/// Likewise for a copy in a loop.
const COPY_MARGIN_IN_LOOP: i32 = 20;
/// The least that a region must save in all. Code that is not yet simplified looks larger than it will be.
const MARGIN: i32 = 24;

/// An operand of a region: the offset of its instruction, and its index there.
pub type Place = (usize, usize);

/// Runs of letters that do the same. Control enters each at its start, and leaves at its end or never.
#[derive(Clone, Default)]
pub struct Region {
    pub starts: Vec<usize>,
    pub length: usize,
    /// The operands that become parameters, each with the number of its own. The numbers first appear in order.
    pub inputs: Vec<(Place, usize)>,
    /// The offsets of the instructions that some copy uses afterwards.
    pub outputs: Vec<usize>,
    saving: i32,
}

struct Search<'a> {
    module: &'a Module,
    letters: &'a mut [Letter],
}

/// Regions that do not overlap, the best first.
pub fn regions(module: &Module, letters: &mut [Letter]) -> Vec<Region> {
    let (mut numbers, mut buckets) = (FxHashMap::default(), Vec::<Vec<usize>>::new());
    for (start, window) in letters.array_windows::<WINDOW>().enumerate() {
        if !window[0].is_phi && window.iter().all(|letter| letter.symbol.is_some()) {
            let number = *numbers.entry(window.each_ref().map(|letter| letter.symbol)).or_insert(buckets.len());
            buckets.resize(buckets.len().max(number + 1), Vec::new());
            buckets[number].push(start);
        }
    }
    let (search, mut found) = (Search { module, letters }, Vec::new());
    let sets = buckets.iter().flat_map(|starts| starts.chunks(COPY_LIMIT)).filter(|starts| starts.len() > 1);
    let mut queue: BinaryHeap<_> = sets.filter_map(|starts| Some((search.best(starts)?.saving, starts))).collect();
    while let Some((hoped, starts)) = queue.pop() {
        // A better region may have taken some of these letters since.
        let Some(region) = search.best(starts) else { continue };
        queue.push((region.saving, starts));
        if region.saving >= hoped {
            for &start in &region.starts {
                search.letters[start..][..region.length].iter_mut().for_each(|letter| letter.symbol = None);
            }
            found.push(region);
        }
    }
    found
}

impl Search<'_> {
    /// The offset of what computes `operand`, if that is among the first `length` letters from `start`.
    fn inside(operand: Operand, start: usize, length: usize) -> Option<usize> {
        let Operand::Result(position) = operand else { return None };
        position.checked_sub(start).filter(|&offset| offset < length)
    }

    /// Whether the copies at `a` and `b` go on alike at `offset`.
    fn agree(&self, a: usize, b: usize, offset: usize) -> bool {
        let links = |start: usize| {
            self.letters[start + offset].operands.iter().map(move |&(operand, _)| Self::inside(operand, start, offset))
        };
        self.letters[a + offset].symbol == self.letters[b + offset].symbol && links(a).eq(links(b))
    }

    /// The region that saves most, found by going on one letter at a time with the largest set of copies that agree.
    fn best(&self, starts: &[usize]) -> Option<Region> {
        let (mut starts, mut best, mut weighed) = (starts.to_vec(), None::<Region>, 0);
        for offset in 0..=LENGTH_LIMIT {
            let (mut sets, mut free_from) = (SmallVec::<[Vec<usize>; 2]>::new(), 0);
            for &start in &starts {
                if offset < LENGTH_LIMIT && start >= free_from && self.letters[start + offset].symbol.is_some() {
                    free_from = start + offset + 1;
                    match sets.iter_mut().find(|set| self.agree(set[0], start, offset)) {
                        Some(set) => set.push(start),
                        None => sets.push(vec![start]),
                    }
                }
            }
            let largest = sets.into_iter().max_by_key(Vec::len).unwrap_or_default();
            if largest.len() < starts.len() && offset >= WINDOW {
                best = best.into_iter().chain(self.weigh(&starts, offset)).max_by_key(|region| region.saving);
                weighed += 1;
            }
            if largest.len() < 2 || weighed == SET_LIMIT {
                break;
            }
            starts = largest;
        }
        best
    }

    /// The words that a value of `ty` takes in registers; too many if it does not belong there.
    fn words(&self, ty: Type) -> i32 {
        if ty.is_scalar() { size::words(self.module, [ty]) as i32 } else { INPUT_WORDS + 1 }
    }

    /// The best region that begins at `starts`, where the first `limit` letters agree.
    fn weigh(&self, starts: &[usize], limit: usize) -> Option<Region> {
        let copies = |offset: usize| starts.iter().map(move |&start| (start, &self.letters[start + offset]));
        let is_hot = copies(0).any(|(_, letter)| letter.is_in_loop);
        let margin = if is_hot { COPY_MARGIN_IN_LOOP } else { COPY_MARGIN };
        let (mut parameters, mut inputs, mut input_words) = (FxHashMap::default(), Vec::new(), 0);
        // The results that are still needed, each with the offset of its last use.
        let mut live = Vec::<(usize, usize)>::new();
        let (mut bytes, mut reach, mut best) = (0, 0, None::<Region>);
        for offset in 0..=limit {
            for (start, letter) in copies(offset).filter(|_| offset > 0) {
                match &letter.sources {
                    Some(sources) if sources.start < start => return best,
                    Some(sources) => reach = reach.max(sources.end - start),
                    None => {}
                }
            }
            live.retain(|&(_, last_use)| last_use >= offset);
            let leader = &self.letters[starts[0]..];
            let output_words: i32 = live.iter().map(|&(result, _)| self.words(leader[result].ty)).sum();
            let shrinkage = bytes - size::CALL - CALL_PENALTY - size::INSTRUCTION * (input_words + output_words);
            let saving = starts.len() as i32 * shrinkage - bytes - size::FRAME;
            if offset >= reach
                && output_words <= OUTPUT_WORDS
                && shrinkage >= margin
                && saving > best.as_ref().map_or(MARGIN, |region| region.saving)
                && copies(offset).all(|(_, letter)| !letter.is_phi)
            {
                let outputs = live.iter().map(|&(result, _)| result).collect();
                best =
                    Some(Region { starts: starts.to_vec(), length: offset, inputs: inputs.clone(), outputs, saving });
            }
            if offset == limit {
                break;
            }
            for (index, &(operand, ty)) in leader[offset].operands.iter().enumerate() {
                let passed = || copies(offset).map(|(_, letter)| letter.operands[index].0);
                let is_constant = matches!(operand, Operand::Constant(_)) && passed().all(|other| other == operand);
                if !is_constant && Self::inside(operand, starts[0], offset).is_none() {
                    let next = parameters.len();
                    let entry = parameters.entry(passed().collect::<SmallVec<[Operand; 4]>>());
                    input_words += if matches!(entry, Entry::Vacant(_)) { self.words(ty) } else { 0 };
                    inputs.push(((offset, index), *entry.or_insert(next)));
                }
            }
            if input_words > INPUT_WORDS {
                break;
            }
            let last_use = copies(offset).map(|(start, letter)| letter.last_use.saturating_sub(start)).max();
            live.push((offset, last_use.unwrap_or(0)));
            reach = reach.max(leader[offset].reach.saturating_sub(starts[0]));
            bytes += leader[offset].bytes;
        }
        best
    }
}
