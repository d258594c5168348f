//! Functions, control flow, memory and calls.

use super::{Callee, Generator, HEAP_BYTES, Live, OUT_WORDS, Ty};

const BUFFER_BYTES: u32 = 32;

impl Generator {
    pub(super) fn signature(&mut self, name: String) -> Callee {
        let mut params = Vec::new();
        for _ in 0..self.random.usize(..9) {
            let ty = self.any_type();
            params.push((ty, if ty.lanes == 0 && ty.bits < 32 { self.pick(&["", "zeroext", "signext"]) } else { "" }));
        }
        Callee {
            name,
            convention: self.pick(&["", "fastcc"]),
            params,
            buffer: self.pick(&[None, None, Some(""), Some("byval([32 x i8]) align 8")]),
            results: (0..self.pick(&[0, 1, 1, 1, 2, 3])).map(|_| self.any_type()).collect(),
        }
    }

    pub(super) fn function(&mut self, callee: Callee, size: usize) {
        let mut params = Vec::new();
        for &(ty, attribute) in &callee.params {
            let name = self.fresh("a");
            params.push(format!("{ty} {attribute} {name}"));
            self.live.push(Live { name, ty, used: false });
        }
        self.buffers = vec![("@heap".to_owned(), HEAP_BYTES)];
        if let Some(attribute) = callee.buffer {
            params.push(format!("ptr {attribute} %shared"));
            self.buffers.push(("%shared".to_owned(), BUFFER_BYTES));
        }
        let linkage = if callee.name != "main" && self.random.bool() { "internal" } else { "" };
        let attribute = self.pick(&["", "", "optsize", "minsize optsize", "noinline"]);
        let (result, convention, name) = (callee.result_type(), callee.convention, &callee.name);
        self.text +=
            &format!("\ndefine {linkage} {convention} {result} @{name}({}) {attribute} {{\n", params.join(", "));
        self.start_block("%entry");
        self.stack_objects();
        self.budget = self.random.usize(1..=size.max(1));
        while self.budget > 0 {
            self.statement();
        }

        let mut returned = "poison".to_owned();
        for (index, &ty) in callee.results.iter().enumerate() {
            let value = self.operand(ty);
            returned = match callee.results.len() {
                1 => value,
                _ => self.temporary(format!("insertvalue {result} {returned}, {ty} {value}, {index}")),
            };
        }
        self.close_scope(0);
        self.line(if callee.results.is_empty() { "ret void".to_owned() } else { format!("ret {result} {returned}") });
        self.text += "}\n";
        self.callees.push(callee);
    }

    fn stack_objects(&mut self) {
        self.variables.clear();
        for _ in 0..self.random.usize(..4) {
            let ty = self.any_type();
            let (slot, value) = (self.temporary(format!("alloca {ty}")), self.operand(ty));
            self.line(format!("store {ty} {value}, ptr {slot}"));
            self.variables.push((slot, ty));
        }
        for _ in 0..self.random.usize(..3) {
            let (size, align) =
                (self.pick(&[BUFFER_BYTES, BUFFER_BYTES, BUFFER_BYTES, 1200]), self.pick(&[8, 8, 8, 32]));
            let (buffer, byte) = (self.temporary(format!("alloca [{size} x i8], align {align}")), self.random.u8(..));
            self.line(format!("call void @llvm.memset(ptr align 8 {buffer}, i8 {byte}, i32 {size}, i1 false)"));
            self.buffers.push((buffer, size));
        }
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        match self.random.u8(..40) {
            0..=2 => self.branch(),
            3 => self.switch(),
            4 | 5 if self.counters.len() < 2 => self.counted_loop(),
            6 | 7 if self.counters.len() < 2 && !self.callees.is_empty() => self.call(),
            8..=10 if !self.variables.is_empty() => {
                let (slot, ty) = self.pick(&self.variables.clone());
                self.load_or_store(ty, format!("ptr {slot}"));
            }
            11..=15 => self.buffer_access(),
            16 => self.bulk_memory(),
            17..=24 if !self.counters.is_empty() => self.array_access(),
            25 => self.carry(),
            _ => self.expression(),
        }
    }

    /// Mixes the unused values that were defined since `mark` into `@out`, and forgets them all.
    fn close_scope(&mut self, mark: usize) {
        for Live { name, ty, .. } in self.live.split_off(mark).into_iter().filter(|live| !live.used) {
            let word = self.observations % OUT_WORDS;
            self.observations += 1;
            self.line(format!("; out[{word}] observes {name}"));
            let address = format!("ptr getelementptr (i32, ptr @out, i32 {word})");
            let mut sum = self.temporary(format!("load i32, {address}"));
            for lane in 0..ty.lanes.max(1) {
                let scalar = if ty.lanes > 0 {
                    self.temporary(format!("extractelement {ty} {name}, i32 {lane}"))
                } else {
                    name.clone()
                };
                sum = self.mix(sum, scalar, ty.scalar());
            }
            self.line(format!("store i32 {sum}, {address}"));
        }
    }

    fn mix(&mut self, mut sum: String, mut value: String, ty: Ty) -> String {
        let int = Ty::int(ty.bits);
        if ty.is_float {
            let is_nan = self.temporary(format!("fcmp uno {ty} {value}, {value}"));
            let bits = self.temporary(format!("bitcast {ty} {value} to {int}"));
            value = self.temporary(format!("select i1 {is_nan}, {int} 1, {int} {bits}"));
        }
        for shift in (0..ty.bits).step_by(32) {
            let part = if shift > 0 { self.temporary(format!("lshr {int} {value}, {shift}")) } else { value.clone() };
            let (word, scaled) = (self.convert(part, int, Ty::int(32)), self.temporary(format!("mul i32 {sum}, 33")));
            sum = self.temporary(format!("xor i32 {scaled}, {word}"));
        }
        sum
    }

    /// A few statements in a scope of their own, and the values of `results` that they leave.
    fn arm(&mut self, results: &[Ty]) -> (Vec<String>, String) {
        let mark = self.live.len();
        for _ in 0..self.pick(&[0, 1, 1, 2, 3, 8]).min(self.budget) {
            self.statement();
        }
        let values = results.iter().map(|&ty| self.operand(ty)).collect();
        self.close_scope(mark);
        (values, self.block.clone())
    }

    fn result_types(&mut self) -> Vec<Ty> {
        (0..self.random.usize(..4)).map(|_| self.any_type()).collect()
    }

    /// Emits each arm, and a block that joins them and the `edges` that exist already.
    fn arms(&mut self, labels: &[String], results: &[Ty], join: &str, mut edges: Vec<(Vec<String>, String)>) {
        for (index, label) in labels.iter().enumerate() {
            self.start_block(label);
            edges.push(self.arm(results));
            match labels.get(index + 1).filter(|_| self.one_in(4)) {
                Some(next) => {
                    let (ty, slot) = (Ty::int(32), self.random.u32(..HEAP_BYTES / 4));
                    let word = self.temporary(format!("load {ty}, ptr getelementptr ({ty}, ptr @heap, i32 {slot})"));
                    let falls_through = self.temporary(format!("icmp slt {ty} {word}, 0"));
                    self.line(format!("br i1 {falls_through}, label {next}, label {join}"));
                }
                None => self.line(format!("br label {join}")),
            }
        }
        self.start_block(join);
        for (index, &ty) in results.iter().enumerate() {
            let incoming: Vec<_> =
                edges.iter().map(|(values, from)| format!("[ {}, {from} ]", values[index])).collect();
            self.define(ty, format!("phi {ty} {}", incoming.join(", ")));
        }
    }

    fn branch(&mut self) {
        let (results, join) = (self.result_types(), self.fresh("join"));
        let labels: Vec<_> = (0..self.random.usize(1..=2)).map(|_| self.fresh("arm")).collect();
        let bypass =
            (labels.len() == 1).then(|| (results.iter().map(|&ty| self.operand(ty)).collect(), self.block.clone()));
        let condition = self.condition(Ty::int(1));
        self.line(format!("br i1 {condition}, label {}, label {}", labels[0], labels.get(1).unwrap_or(&join)));
        self.arms(&labels, &results, &join, bypass.into_iter().collect());
    }

    fn switch(&mut self) {
        let ty =
            Some(self.any_type()).filter(|ty| !ty.is_float && ty.lanes == 0 && ty.bits >= 8).unwrap_or(Ty::int(32));
        let (raw, span, base) =
            (self.variable(ty), self.pick(&[3, 7, 15, 63]), if self.random.bool() { 0 } else { self.integer(ty.bits) });
        let small = self.temporary(format!("and {ty} {raw}, {span}"));
        let value = self.temporary(format!("add {ty} {small}, {base}"));
        let labels: Vec<_> = (0..self.random.usize(2..7)).map(|_| self.fresh("case")).collect();
        let mut cases: Vec<u128> =
            (0..self.random.usize(1..14)).map(|_| base.wrapping_add(self.random.u128(..=span))).collect();
        cases.extend(self.one_in(4).then(|| self.integer(ty.bits)));
        cases.iter_mut().for_each(|case| *case &= u128::MAX >> (128 - ty.bits));
        cases.sort_unstable();
        cases.dedup();
        let table: String = cases.iter().map(|case| format!(" {ty} {case}, label {}", self.pick(&labels))).collect();
        self.line(format!("switch {ty} {value}, label {} [{table} ]", labels[0]));
        let (results, join) = (self.result_types(), self.fresh("join"));
        self.arms(&labels, &results, &join, Vec::new());
    }

    /// A loop that tests at its end, or at its start as a front end writes it.
    fn counted_loop(&mut self) {
        let carried = self.result_types();
        let initial: Vec<_> = carried.iter().map(|&ty| self.operand(ty)).collect();
        let (tests_first, step) = (self.random.bool(), self.pick(&[1, 1, 1, -1, 2, 4]));
        let trips = if self.random.bool() {
            self.random.u32(1..7).to_string()
        } else {
            let raw = self.variable(Ty::int(32));
            let small = self.temporary(format!("and i32 {raw}, 3"));
            self.temporary(format!("add i32 {small}, {}", u32::from(!tests_first)))
        };
        let end = self.temporary(format!("mul i32 {trips}, {step}"));
        let predicate = if step < 0 { self.pick(&["ne", "sgt"]) } else { self.pick(&["ne", "slt", "ult"]) };
        let [header, body, latch, exit, counter, next] =
            ["loop", "body", "latch", "exit", "i", "next"].map(|stem| self.fresh(stem));
        let (before, updates): (_, Vec<_>) = (self.block.clone(), carried.iter().map(|_| self.fresh("next")).collect());
        self.line(format!("br label {header}"));

        self.start_block(&header);
        self.line(format!("{counter} = phi i32 [ 0, {before} ], [ {next}, {latch} ]"));
        for ((&ty, initial), update) in carried.iter().zip(initial).zip(&updates) {
            self.define(ty, format!("phi {ty} [ {initial}, {before} ], [ {update}, {latch} ]"));
        }
        self.live.push(Live { name: counter.clone(), ty: Ty::int(32), used: true });
        let test = |this: &mut Self, value: &str, target: &str| {
            let again = this.temporary(format!("icmp {predicate} i32 {value}, {end}"));
            this.line(format!("br i1 {again}, label {target}, label {exit}"));
        };
        if tests_first {
            test(self, &counter, &body)
        } else {
            self.line(format!("br label {body}"))
        }

        self.start_block(&body);
        self.counters.push((counter.clone(), step));
        let (values, _) = self.arm(&carried);
        self.counters.pop();
        if self.one_in(4) {
            let mark = self.live.len();
            let leaves = self.condition(Ty::int(1));
            self.close_scope(mark);
            self.line(format!("br i1 {leaves}, label {exit}, label {latch}"));
        } else {
            self.line(format!("br label {latch}"));
        }

        self.start_block(&latch);
        for ((ty, value), update) in carried.iter().zip(values).zip(updates) {
            self.line(format!("{update} = bitcast {ty} {value} to {ty}"));
        }
        self.line(format!("{next} = add nsw i32 {counter}, {step}"));
        if tests_first {
            self.line(format!("br label {header}"))
        } else {
            test(self, &next, &header)
        }
        self.start_block(&exit);
    }

    fn call(&mut self) {
        let callee = self.pick(&self.callees.clone());
        let mut arguments: Vec<_> =
            callee.params.iter().map(|&(ty, attribute)| format!("{ty} {attribute} {}", self.operand(ty))).collect();
        arguments
            .extend(callee.buffer.map(|attribute| format!("ptr {attribute} {}", self.pick(&self.buffers.clone()).0)));
        let (result, tail) =
            (callee.result_type(), if callee.buffer.is_none() && self.random.bool() { "tail " } else { "" });
        let call = format!("{tail}call {} {result} @{}({})", callee.convention, callee.name, arguments.join(", "));
        match &*callee.results {
            [] => self.line(call),
            &[only] => self.define(only, call),
            many => {
                let all = self.temporary(call);
                many.iter()
                    .enumerate()
                    .for_each(|(index, &ty)| self.define(ty, format!("extractvalue {result} {all}, {index}")));
            }
        }
    }

    fn load_or_store(&mut self, ty: Ty, place: String) {
        let volatile = if self.one_in(12) { "volatile " } else { "" };
        if self.random.bool() {
            return self.define(ty, format!("load {volatile}{ty}, {place}"));
        }
        let value = self.operand(ty);
        self.line(format!("store {volatile}{ty} {value}, {place}"));
    }

    /// An address, aligned to `align`, with `length` bytes after it; `length` is at most half a buffer.
    fn address(&mut self, length: u32, align: u32) -> String {
        let (buffer, size) = self.pick(&self.buffers.clone());
        let slots = (size - length) / align + 1;
        let index = if self.one_in(4) {
            let raw = self.variable(Ty::int(32));
            self.temporary(format!("and i32 {raw}, {}", (1 << slots.ilog2()) - 1))
        } else {
            // Accesses near each other exercise forwarding and merging.
            let nearby = if self.one_in(4) { slots } else { slots.min(6) };
            self.random.u32(..nearby).to_string()
        };
        self.temporary(format!("getelementptr inbounds [{align} x i8], ptr {buffer}, i32 {index}"))
    }

    /// Only whole bytes of integers, since padding bits and NaNs have no one right value.
    fn buffer_access(&mut self) {
        let fits = |ty: &Ty| !ty.is_float && ty.bits.is_multiple_of(8) && ty.total_bits() <= 4 * BUFFER_BYTES;
        let ty = Some(self.any_type()).filter(fits).unwrap_or(Ty::int(32));
        let length = ty.total_bits() / 8;
        let align = if self.one_in(5) { 1 } else { 1 << length.ilog2().min(3) };
        let address = self.address(length, align);
        self.load_or_store(ty, format!("ptr {address}, align {align}"));
    }

    /// An element of `@heap` that moves with the counter of an enclosing loop, which takes at most six steps.
    fn array_access(&mut self) {
        let ((counter, step), bytes) = (self.pick(&self.counters.clone()), self.pick(&[1_i32, 2, 4, 4]));
        let (scale, first) = (self.pick(&[1, 1, 2, -1]), self.random.i32(0..4));
        let start = bytes * if step * scale < 0 { 48 } else { 0 };
        let base = match self.random.bool() {
            true => format!("getelementptr (i8, ptr @heap, i32 {start})"),
            false => {
                let raw = self.variable(Ty::int(32));
                let shift = self.temporary(format!("and i32 {raw}, 12"));
                self.temporary(format!("getelementptr i8, ptr getelementptr (i8, ptr @heap, i32 {start}), i32 {shift}"))
            }
        };
        let scaled = self.temporary(format!("mul i32 {counter}, {scale}"));
        let (index, ty) = (self.temporary(format!("add i32 {scaled}, {first}")), Ty::int(8 * bytes.unsigned_abs()));
        let address = self.temporary(format!("getelementptr inbounds {ty}, ptr {base}, i32 {index}"));
        self.load_or_store(ty, format!("ptr {address}"));
    }

    /// A carry or a borrow, as C passes it on, or a near miss.
    fn carry(&mut self) {
        let word = Ty::int(32);
        let ([a, b, high], op) = ([(); 3].map(|()| self.operand(word)), self.pick(&["add", "sub"]));
        self.define(word, format!("{op} i32 {a}, {b}"));
        let low = self.live[self.live.len() - 1].name.clone();
        let (left, right) = self.pick(&[(&low, &a), (&low, &b), (&a, &b), (&a, &low)]);
        let predicate = self.pick(&["ult", "ult", "ugt", "ule"]);
        let test = self.temporary(format!("icmp {predicate} i32 {left}, {right}"));
        let (extension, outer) = (self.pick(&["zext", "zext", "sext"]), self.pick(&["add", "sub", op]));
        let bit = self.temporary(format!("{extension} i1 {test} to i32"));
        self.define(word, format!("{outer} i32 {high}, {bit}"));
    }

    fn bulk_memory(&mut self) {
        let (most, align) = (self.random.u32(1..=BUFFER_BYTES / 2), self.pick(&[1, 2, 4, 8]));
        let length = if self.one_in(4) {
            let raw = self.variable(Ty::int(32));
            self.temporary(format!("urem i32 {raw}, {most}"))
        } else {
            most.to_string()
        };
        let destination = self.address(most, align);
        let (name, source) = match self.random.bool() {
            true => ("memset", format!("i8 {}", self.operand(Ty::int(8)))),
            false => ("memmove", format!("ptr align {align} {}", self.address(most, align))),
        };
        self.line(format!("call void @llvm.{name}(ptr align {align} {destination}, {source}, i32 {length}, i1 false)"));
    }
}
