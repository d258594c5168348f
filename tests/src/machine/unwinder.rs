//! Throws exceptions through the tables of "Exception Handling ABI for the Arm Architecture".
//!
//! The host is both the unwinder and the personality routine, which reads C++'s language-specific data. `raise` throws
//! its argument, which is also the type that clauses name. There is no search phase, so a handler must exist.

use super::runtime::{GARBAGE, destroy_scratch_registers};
use super::{LR, Machine, SP};

const CANNOT_UNWIND: u32 = 1;
const PC: u8 = 15;

/// A clean-up that is running.
pub struct Cleanup {
    exception: u32,
    /// The return address of the call that threw. Its table is the one by which unwinding goes on.
    site: u32,
}

/// How to get past one frame.
struct Entry {
    function: u32,
    instructions: Vec<u8>,
    /// The address of the language-specific data.
    data: Option<u32>,
}

/// Reads language-specific data.
struct Cursor<'a>(&'a Machine, u32);

impl Cursor<'_> {
    fn byte(&mut self) -> Result<u8, String> {
        self.1 += 1;
        Ok(self.0.read(self.1 - 1, 1)?[0])
    }

    /// A LEB128 number, and how many bits it has.
    fn number(&mut self) -> Result<(u32, u32), String> {
        let (mut value, mut bits) = (0, 0);
        loop {
            let byte = self.byte()?;
            (value, bits) = (value | u32::from(byte & 0x7f) << bits, bits + 7);
            if byte < 0x80 {
                return Ok((value, bits));
            }
        }
    }

    fn unsigned(&mut self) -> Result<u32, String> {
        Ok(self.number()?.0)
    }

    fn signed(&mut self) -> Result<i32, String> {
        self.number().map(|(value, bits)| tinsmith_ir::sign_extend(value.into(), bits) as i32)
    }
}

impl Machine {
    /// Runs the routine `name` if it is one that unwinds, and returns whether it is.
    pub(super) fn unwind(&mut self, name: &str) -> Result<bool, String> {
        let mut exception = self.cpu.reg(0);
        match name {
            "raise" => {}
            "_Unwind_Resume" | "__cxa_end_cleanup" => {
                let cleanup = self.cleanups.pop().ok_or("no clean-up is running")?;
                if name == "_Unwind_Resume" && exception != cleanup.exception {
                    return Err("this is another exception".to_owned());
                }
                exception = cleanup.exception;
                self.cpu.set_reg(LR, GARBAGE);
                self.pop_frame(&self.entry(cleanup.site)?.instructions)?;
            }
            _ => return Ok(false),
        }
        loop {
            let site = self.cpu.reg(LR);
            let entry = self.entry(site)?;
            if let Some((pad, selector)) = self.landing(&entry, (site & !1) - 1 - entry.function, exception)? {
                self.cleanups.extend((selector == 0).then_some(Cleanup { exception, site }));
                destroy_scratch_registers(self);
                [(0, exception), (1, selector as u32), (12, GARBAGE), (LR, GARBAGE)]
                    .into_iter()
                    .for_each(|(register, value)| self.cpu.set_reg(register, value));
                self.cpu.invert_flags();
                self.cpu.jump((entry.function + pad) | site & 1);
                return Ok(true);
            }
            self.pop_frame(&entry.instructions)?;
        }
    }

    /// Where the 31-bit offset at `address` leads.
    fn follow(&self, address: u32) -> Result<u32, String> {
        Ok(address.wrapping_add(tinsmith_ir::sign_extend(self.word(address)?.into(), 31) as u32))
    }

    /// Checks that the entries which follow one another in a section are in the order that a real unwinder needs.
    pub(super) fn check_index(&self) -> Result<(), String> {
        let is_ordered =
            |entries: &std::ops::Range<u32>| entries.clone().step_by(8).map(|at| self.follow(at).ok()).is_sorted();
        self.image
            .unwind_index
            .iter()
            .all(is_ordered)
            .then_some(())
            .ok_or("an unwinding index is out of order".to_owned())
    }

    /// The entry for the call that returns to `site`.
    fn entry(&self, site: u32) -> Result<Entry, String> {
        let starts = self
            .image
            .unwind_index
            .iter()
            .flat_map(|entries| entries.clone().step_by(8))
            .filter_map(|at| Some((self.follow(at).ok()? & !1, at + 4)));
        let (function, mut at) = starts
            .filter(|&(start, _)| start < site & !1)
            .max()
            .filter(|&(_, at)| self.word(at) != Ok(CANNOT_UNWIND))
            .ok_or_else(|| format!("{} cannot be unwound", self.image.describe(site)))?;
        if self.word(at)? >> 31 == 0 {
            at = self.follow(at)?;
        }
        let has_routine = self.word(at)? >> 31 == 0;
        at += 4 * u32::from(has_routine);
        let first = self.word(at)?.to_be_bytes();
        let (further, skipped) = match first[0] {
            count if has_routine => (count, 1),
            0x80 => (0, 1),
            _ => (first[1], 2),
        };
        let length = 4 * (u32::from(further) + 1);
        let bytes = self.read(at, length as usize)?;
        let instructions = bytes.chunks(4).flat_map(|word| word.iter().rev().copied()).skip(skipped).collect();
        Ok(Entry { function, instructions, data: has_routine.then_some(at + length) })
    }

    /// The offset of the pad that wants `exception` from the call at `offset`, and the selector for it.
    fn landing(&self, entry: &Entry, offset: u32, exception: u32) -> Result<Option<(u32, i32)>, String> {
        let Some(mut cursor) = entry.data.map(|data| Cursor(self, data + 1)) else { return Ok(None) };
        let types = if cursor.byte()? == 0xff { 0 } else { cursor.unsigned()? + cursor.1 };
        cursor.byte()?;
        let actions = cursor.unsigned()? + cursor.1;
        let (pad, action) = loop {
            if cursor.1 >= actions {
                return Err(format!("no call site covers {}", self.image.describe(entry.function + offset)));
            }
            let [start, length, pad, action] = [(); 4].map(|()| cursor.unsigned());
            if offset.wrapping_sub(start?) < length? {
                break (pad?, action?);
            }
        };
        if pad == 0 || action == 0 {
            return Ok((pad != 0).then_some((pad, 0)));
        }
        // Catch clauses count down from `types`, and the lists of filters up.
        let type_at = |index: i32| {
            let at = types.wrapping_add_signed(4 * index);
            self.word(at).map(|word| if word == 0 { 0 } else { at.wrapping_add(word) })
        };
        let mut cleans_up = false;
        cursor.1 = actions + action - 1;
        loop {
            let (selector, link) = (cursor.signed()?, cursor.1);
            let is_wanted = match selector {
                0 => false,
                1.. => [0, exception].contains(&type_at(-selector)?),
                _ => (-selector - 1..).map(type_at).take_while(|it| *it != Ok(0)).all(|it| it != Ok(exception)),
            };
            cleans_up |= selector == 0;
            match cursor.signed()? {
                _ if is_wanted => return Ok(Some((pad, selector))),
                0 => return Ok(cleans_up.then_some((pad, 0))),
                distance => cursor.1 = link.wrapping_add_signed(distance),
            }
        }
    }

    /// Gives the registers the values that they had in the caller, and `lr` the address to return to.
    fn pop_frame(&self, instructions: &[u8]) -> Result<(), String> {
        let (cpu, mut bytes) = (&self.cpu, instructions.iter().copied());
        let adjust = |bytes: u32| cpu.set_reg(SP, cpu.reg(SP).wrapping_add(bytes));
        let pop = || self.word(cpu.reg(SP)).inspect(|_| adjust(4));
        let pop_core = |mask: u32| {
            (0..PC)
                .filter(|register| mask >> register & 1 == 1)
                .try_for_each(|it| pop().map(|word| cpu.set_reg(it, word)))
        };
        while let Some(code) = bytes.next() {
            let low = u32::from(code);
            let mut operand = || bytes.next().ok_or("an unwinding instruction is cut short");
            match code {
                0x00..=0x3f => adjust(4 * low + 4),
                0x40..=0x7f => adjust((4 * (low & 0x3f) + 4).wrapping_neg()),
                0x80..=0x87 => pop_core((low & 0xf) << 12 | u32::from(operand()?) << 4)?,
                0x90..=0x9c => cpu.set_reg(SP, cpu.reg(code & 0xf)),
                0xa0..=0xaf => pop_core(((2 << (low & 7)) - 1) << 4 | (low >> 3 & 1) << LR)?,
                0xb0 => break,
                0xb2 => {
                    let (first, shift) = (operand()?, 7);
                    let second = if first < 0x80 { 0 } else { operand()? };
                    adjust(0x204 + 4 * (u32::from(first & 0x7f) | u32::from(second) << shift));
                }
                0xb4 => adjust(4),
                0xc9 => {
                    let range = operand()?;
                    let mut singles = 2 * (range >> 4)..2 * ((range >> 4) + (range & 0xf) + 1);
                    singles.try_for_each(|single| pop().map(|word| cpu.set_single(single, word)))?;
                }
                _ => return Err(format!("the unwinding instruction {code:#x} is not handled")),
            }
        }
        Ok(())
    }
}
