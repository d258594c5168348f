//! `try`, `catch`, clean-ups and `throw`, laid out as a C++ front end does it.
//!
//! `@raise` throws the address of one of the [`KINDS`], which is both the exception and its type. Nothing is thrown out
//! of `main`, a `nounwind` function or a clean-up.

use super::{Generator, Global, Ty};

const KINDS: [&str; 3] = ["@kind0", "@kind1", "@kind2"];
const PAIR: &str = "{ ptr, i32 }";

/// What a module with exceptions declares.
pub(super) const DECLARATIONS: &str = "
declare void @raise(ptr)
declare i32 @__gxx_personality_v0(...)
declare i32 @personality(...)
declare void @__clang_call_terminate(ptr) noreturn nounwind
";

/// The values that an edge carries, and the block that it leaves.
pub(super) type Edge = (Vec<String>, String);

/// A `try` block, or the life of an object with a destructor, that is being written.
pub(super) struct Region {
    /// The kinds that it catches by name.
    caught: Vec<&'static str>,
    /// The clause by which it catches all others.
    rest: Option<&'static str>,
    /// The types of what each way out brings along, besides the exception.
    carried: Vec<Ty>,
    /// Its landing pads, with their edges.
    pads: Vec<(String, Vec<Edge>)>,
    /// Where its pads, and inner regions that are done with an exception, go on.
    dispatch: String,
    /// The edges to that block. The exception is the last value of each.
    arrivals: Vec<Edge>,
}

impl Region {
    fn is_cleanup(&self) -> bool {
        self.caught.is_empty() && self.rest.is_none()
    }
}

pub(super) fn kinds() -> impl Iterator<Item = Global> {
    KINDS.into_iter().zip(1..).map(|(name, number)| Global {
        definition: format!("{name} = constant i32 {number}\n"),
        declaration: format!("{name} = external constant i32\n"),
    })
}

impl Generator {
    pub(super) fn exceptional_statement(&mut self) {
        match self.random.u8(..8) {
            0..=2 if self.regions.len() < 4 => self.region(|this| (0..this.random.u8(1..4)).for_each(|_| this.risk())),
            _ => self.risk(),
        }
    }

    /// A statement that is likely to throw.
    fn risk(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        match self.random.u8(..6) {
            0 | 1 if self.counters.len() < 2 && !self.callees.is_empty() => self.call(),
            2 if self.budget > 0 => self.exceptional_statement(),
            3 => self.statement(),
            _ => self.where_it_may_throw(Self::throw),
        }
    }

    /// Writes `code` within a region that catches everything, unless an exception may pass here.
    pub(super) fn where_it_may_throw(&mut self, code: impl FnOnce(&mut Self)) {
        if self.may_throw { code(self) } else { self.region(code) }
    }

    fn throw(&mut self) {
        let (raw, mask) = (self.variable(Ty::int(32)), self.pick(&[1, 3, 6]));
        let bits = self.temporary(format!("and i32 {raw}, {mask}"));
        let (throws, [thrower, rest]) =
            (self.temporary(format!("icmp eq i32 {bits}, 0")), ["throw", "rest"].map(|stem| self.fresh(stem)));
        self.line(format!("br i1 {throws}, label {thrower}, label {rest}"));
        self.start_block(&thrower);
        let (kind, attribute, mark) = (self.pick(&KINDS), self.pick(&["", "noreturn"]), self.live.len());
        let call = self.call_or_invoke("", &format!("void @raise(ptr {kind}) {attribute}"), true);
        self.line(call.0);
        call.1.into_iter().for_each(|next| self.start_block(&next));
        let ending = self.pick(&["unreachable".to_owned(), format!("br label {rest}")]);
        self.line(ending);
        self.live.truncate(mark);
        self.start_block(&rest);
    }

    /// The instruction that calls `target`, and the block to start after it if it is an `invoke`.
    pub(super) fn call_or_invoke(&mut self, tail: &str, target: &str, may_throw: bool) -> (String, Option<String>) {
        let pad = if !may_throw && self.has_exceptions && self.one_in(4) {
            let pad = self.fresh("terminate");
            self.terminating_pads.push(pad.clone());
            pad
        } else if !self.regions.is_empty() && (may_throw || self.random.bool()) {
            let (values, spare, is_shared) = (self.carried_values(), self.fresh("pad"), !self.one_in(3));
            let (edge, pads) = ((values, self.block.clone()), &mut self.regions.last_mut().expect("a region").pads);
            match pads.last_mut().filter(|_| is_shared) {
                Some((_, edges)) => edges.push(edge),
                None => pads.push((spare, vec![edge])),
            }
            pads[pads.len() - 1].0.clone()
        } else {
            return (format!("{tail}call {target}"), None);
        };
        let next = self.fresh("returned");
        (format!("invoke {target} to label {next} unwind label {pad}"), Some(next))
    }

    /// Ends a function with the pads of its `noexcept` calls, which are never reached.
    pub(super) fn write_terminating_pads(&mut self) {
        for pad in std::mem::take(&mut self.terminating_pads) {
            self.start_block(&pad);
            let pair = self.temporary(format!("landingpad {PAIR} catch ptr null"));
            let exception = self.temporary(format!("extractvalue {PAIR} {pair}, 0"));
            self.line(format!("call void @__clang_call_terminate(ptr {exception})"));
            self.line("unreachable");
        }
    }

    fn carried_values(&mut self) -> Vec<String> {
        let carried = self.regions.last().map(|region| region.carried.clone()).unwrap_or_default();
        carried.into_iter().map(|ty| self.operand(ty)).collect()
    }

    fn region(&mut self, code: impl FnOnce(&mut Self)) {
        let is_cleanup = self.may_throw && self.random.bool();
        let caught = KINDS.into_iter().filter(|_| !is_cleanup && self.random.bool()).collect();
        let catches_all = !self.may_throw || !is_cleanup && self.one_in(4);
        let rest =
            catches_all.then(|| self.pick(&["catch ptr null", "catch ptr null", "filter [0 x ptr] zeroinitializer"]));
        let carried = if self.random.bool() { self.result_types() } else { Vec::new() };
        let (results, [dispatch, join]) = (self.result_types(), ["dispatch", "join"].map(|stem| self.fresh(stem)));
        self.regions.push(Region { caught, rest, carried, pads: Vec::new(), dispatch, arrivals: Vec::new() });

        let (mark, outside) = (self.live.len(), std::mem::replace(&mut self.may_throw, true));
        code(self);
        let mut edges = vec![self.arm(&results)];
        self.close_scope(mark);
        self.line(format!("br label {join}"));
        self.may_throw = outside;

        let clauses = self.clauses();
        let mut region = self.regions.pop().expect("it was pushed");
        for (pad, edges) in std::mem::take(&mut region.pads) {
            self.start_block(&pad);
            let mut values: Vec<_> =
                region.carried.iter().enumerate().map(|(index, ty)| self.temporary(phi(ty, index, &edges))).collect();
            values.push(self.temporary(format!("landingpad {PAIR} {clauses}")));
            self.line(format!("br label {}", region.dispatch));
            region.arrivals.push((values, pad));
        }
        if !region.arrivals.is_empty() {
            self.dispatch(&region, &results, &join, &mut edges);
        }
        self.start_block(&join);
        results.iter().enumerate().for_each(|(index, &ty)| self.define(ty, phi(ty, index, &edges)));
    }

    /// The clauses of a pad of the innermost region.
    fn clauses(&self) -> String {
        let outermost = self.regions.iter().rposition(|region| region.rest.is_some()).unwrap_or(0);
        let regions = &self.regions[outermost..];
        let cleanup = regions.iter().any(Region::is_cleanup).then(|| "cleanup".to_owned());
        let named = regions.iter().rev().flat_map(|region| &region.caught).map(|kind| format!("catch ptr {kind}"));
        cleanup.into_iter().chain(named).chain(regions[0].rest.map(str::to_owned)).collect::<Vec<_>>().join(" ")
    }

    /// Writes the handlers or the clean-up of `region`, and adds the `edges` by which handlers reach `join`.
    fn dispatch(&mut self, region: &Region, results: &[Ty], join: &str, edges: &mut Vec<Edge>) {
        let mark = self.live.len();
        self.start_block(&region.dispatch);
        region.carried.iter().enumerate().for_each(|(index, &ty)| self.define(ty, phi(ty, index, &region.arrivals)));
        let pair = self.temporary(phi(PAIR, region.carried.len(), &region.arrivals));
        let [exception, selector] = [0, 1].map(|index| self.temporary(format!("extractvalue {PAIR} {pair}, {index}")));
        self.close_scope(mark);
        for kind in region.caught.iter().map(Some).chain(region.rest.map(|_| None)) {
            let [handler, otherwise] = ["catch", "otherwise"].map(|stem| self.fresh(stem));
            if let Some(kind) = kind {
                let wanted = self.temporary(format!("call i32 @llvm.eh.typeid.for(ptr {kind})"));
                let is_caught = self.temporary(format!("icmp eq i32 {selector}, {wanted}"));
                self.line(format!("br i1 {is_caught}, label {handler}, label {otherwise}"));
                self.start_block(&handler);
            }
            self.define(Ty::int(32), format!("load i32, ptr {exception}"));
            edges.push(self.arm(results));
            self.close_scope(mark);
            self.line(format!("br label {join}"));
            if kind.is_none() {
                return;
            }
            self.start_block(&otherwise);
        }
        if region.is_cleanup() {
            let outside = std::mem::replace(&mut self.may_throw, false);
            self.arm(&[]);
            self.may_throw = outside;
        }
        self.pass_on(pair, &exception, &selector);
        self.live.truncate(mark);
    }

    /// Hands the exception to the region around, or to the caller.
    fn pass_on(&mut self, mut pair: String, exception: &str, selector: &str) {
        if self.random.bool() {
            let half = self.temporary(format!("insertvalue {PAIR} poison, ptr {exception}, 0"));
            pair = self.temporary(format!("insertvalue {PAIR} {half}, i32 {selector}, 1"));
        }
        let mut values = self.carried_values();
        let Some(outer) = self.regions.last_mut() else { return self.line(format!("resume {PAIR} {pair}")) };
        values.push(pair);
        outer.arrivals.push((values, self.block.clone()));
        let jump = format!("br label {}", outer.dispatch);
        self.line(jump);
    }
}

/// The phi for the value at `index` of each of `edges`.
pub(super) fn phi(ty: impl std::fmt::Display, index: usize, edges: &[Edge]) -> String {
    let incoming: Vec<_> = edges.iter().map(|(values, from)| format!("[ {}, {from} ]", values[index])).collect();
    format!("phi {ty} {}", incoming.join(", "))
}
