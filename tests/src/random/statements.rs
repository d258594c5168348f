//! Statements, scopes and structured control flow.

use super::exceptions::{Edge, phi};
use super::{Generator, HEAP_BYTES, Live, OUT_WORDS, Ty};

impl Generator {
    pub(super) fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let has_more = self.has_exceptions || self.has_scopes || self.objects.is_some();
        match self.random.u8(..if has_more { 64 } else { 53 }) {
            0..=2 => self.branch(),
            3 => self.switch(),
            4 | 5 if self.counters.len() < 2 => self.counted_loop(),
            6 | 7 if self.counters.len() < 2 && !self.callees.is_empty() => self.call(),
            8..=10 if !self.variables.is_empty() => {
                let (place, ty) = self.pick(&self.variables.clone());
                self.load_or_store(ty, place);
            }
            11..=15 => self.buffer_access(),
            16 => self.bulk_memory(),
            17..=24 if !self.counters.is_empty() => self.array_access(),
            25 => self.carry(),
            26 => self.chained_copies(),
            27 => self.read_table(),
            28..=31 => self.tame_poison(),
            32 if self.counters.len() < 2 => self.irreducible_cycle(),
            33 => self.endless_loop(),
            34 => self.guarded_division(),
            35 => self.block_loop(),
            36 => self.lookup(),
            37 => self.recursion(),
            38..=42 if self.features.for_bpf => self.verifier_idiom(),
            43 => self.dot_product(),
            53.. if self.objects.is_some() => self.object_statement(),
            53..57 if self.has_scopes => self.scoped_statement(),
            53.. if self.has_exceptions => self.exceptional_statement(),
            _ => self.expression(),
        }
    }

    /// Mixes the unused values that were defined since `mark` into `@out`, and forgets them all.
    pub(super) fn close_scope(&mut self, mark: usize) {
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
    pub(super) fn arm(&mut self, results: &[Ty]) -> Edge {
        let mark = self.live.len();
        for _ in 0..self.pick(&[0, 1, 1, 2, 3, 8]).min(self.budget) {
            self.statement();
        }
        let values = results.iter().map(|&ty| self.operand(ty)).collect();
        self.close_scope(mark);
        (values, self.block.clone())
    }

    pub(super) fn result_types(&mut self) -> Vec<Ty> {
        (0..self.random.usize(..4)).map(|_| self.any_type()).collect()
    }

    /// Emits each arm, and a block that joins them and the `edges` that exist already.
    fn arms(&mut self, labels: &[String], results: &[Ty], join: &str, mut edges: Vec<Edge>) {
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
        results.iter().enumerate().for_each(|(index, &ty)| self.define(ty, phi(ty, index, &edges)));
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

    /// A switch that only chooses constants, which may be in a line.
    fn lookup(&mut self) {
        let (ty, raw, join) = (self.any_type(), self.variable(Ty::int(32)), self.fresh("join"));
        let (key, before) = (self.temporary(format!("srem i32 {raw}, 6")), self.block.clone());
        let (first, slope) = (self.random.i32(-3..3), self.random.bool().then(|| self.random.i32(0..2)));
        let mut cases: Vec<(i32, String)> = (first..first + 5).map(|case| (case, self.fresh("case"))).collect();
        cases.retain(|_| !self.one_in(6));
        let table: String = cases.iter().map(|(case, label)| format!(" i32 {case}, label {label}")).collect();
        self.line(format!("switch i32 {key}, label {join} [{table} ]"));
        let mut inputs = format!("[ {}, {before} ]", self.constant(ty));
        for (case, label) in cases {
            self.start_block(&label);
            self.line(format!("br label {join}"));
            let in_line = slope.filter(|_| !ty.is_float && ty.bits >= 8).map(|slope| ty.splat(slope * (case - first)));
            inputs += &format!(", [ {}, {label} ]", in_line.unwrap_or_else(|| self.constant(ty)));
        }
        self.start_block(&join);
        self.define(ty, format!("phi {ty} {inputs}"));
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
        let test = |this: &mut Self, value: &str, target: &str, properties: &str| {
            let again = this.temporary(format!("icmp {predicate} i32 {value}, {end}"));
            this.line(format!("br i1 {again}, label {target}, label {exit}{properties}"));
        };
        if tests_first {
            test(self, &counter, &body, "")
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
        let properties = self.loop_properties();
        if tests_first {
            self.line(format!("br label {header}{properties}"))
        } else {
            test(self, &next, &header, &properties)
        }
        self.start_block(&exit);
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
}
