//! Accesses with alias scopes, as inlining a function with `noalias` parameters leaves them.
//!
//! Two pointers take turns at two words, so what the scopes say is true within each instance and false across them.

use super::{Generator, Ty};

/// A function with `noalias` parameters, for the inliner to make scopes of.
pub(super) const RESTRICTED: &str = "
define internal i32 @restricted(ptr noalias %first, ptr noalias %second, i32 %value) {
  %old = load i32, ptr %first
  store i32 %value, ptr %second
  %again = load i32, ptr %first
  %sum = add i32 %old, %again
  store i32 %sum, ptr %first
  %back = load i32, ptr %second
  ret i32 %back
}
";

/// The lists that name each of two scopes.
type Lists = [String; 2];

impl Generator {
    pub(super) fn scoped_statement(&mut self) {
        let domain = self.node(|itself| format!("distinct !{{{itself}}}"));
        let lists = [(); 2].map(|()| {
            let scope = self.node(|itself| format!("distinct !{{{itself}, {domain}}}"));
            self.node(|_| format!("!{{{scope}}}"))
        });
        let turn = match self.counters.last() {
            Some((counter, _)) => counter.clone(),
            None => self.operand(Ty::int(32)),
        };
        match self.random.u8(..4) {
            0 => {
                let ([first, second], value) = (self.take_turn(&turn), self.operand(Ty::int(32)));
                self.define(Ty::int(32), format!("call i32 @restricted(ptr {first}, ptr {second}, i32 {value})"));
            }
            1 => {
                // A scope that is never declared has one instance for each call of the function.
                if !self.counters.is_empty() || self.random.bool() {
                    self.declare_scopes(&lists);
                }
                let pointers = self.take_turn(&turn);
                self.scoped_accesses(&lists, &pointers);
            }
            _ => self.scoped_loop(&lists, &turn),
        }
    }

    /// Two words of `@heap`, in an order that depends on `turn`.
    fn take_turn(&mut self, turn: &str) -> [String; 2] {
        let first = self.temporary(format!("and i32 {turn}, 1"));
        let second = self.temporary(format!("xor i32 {first}, 1"));
        [first, second].map(|index| self.temporary(format!("getelementptr inbounds i32, ptr @heap, i32 {index}")))
    }

    fn declare_scopes(&mut self, lists: &Lists) {
        lists
            .iter()
            .for_each(|list| self.line(format!("call void @llvm.experimental.noalias.scope.decl(metadata {list})")));
    }

    fn scoped_accesses(&mut self, lists: &Lists, pointers: &[String; 2]) {
        for _ in 0..self.random.u8(..4) {
            let side = self.random.usize(..2);
            let place = format!("ptr {}, !alias.scope {}, !noalias {}", pointers[side], lists[side], lists[1 - side]);
            self.load_or_store(Ty::int(32), place);
        }
    }

    /// A loop that tests in its middle. Its scopes span the loop, or else each iteration and the code after the last.
    fn scoped_loop(&mut self, lists: &Lists, turn: &str) {
        let [header, body, exit, counter, next] = ["loop", "body", "exit", "i", "next"].map(|stem| self.fresh(stem));
        let raw = self.operand(Ty::int(32));
        let trips = self.temporary(format!("and i32 {raw}, 3"));
        let fixed = self.one_in(3).then(|| {
            self.declare_scopes(lists);
            self.take_turn(turn)
        });
        let before = self.block.clone();
        self.line(format!("br label {header}"));
        self.start_block(&header);
        self.line(format!("{counter} = phi i32 [ 0, {before} ], [ {next}, {body} ]"));
        let pointers = fixed.unwrap_or_else(|| {
            self.declare_scopes(lists);
            self.take_turn(&counter)
        });
        self.scoped_accesses(lists, &pointers);
        let again = self.temporary(format!("icmp ult i32 {counter}, {trips}"));
        self.line(format!("br i1 {again}, label {body}, label {exit}"));
        self.start_block(&body);
        let mark = self.live.len();
        self.scoped_accesses(lists, &pointers);
        self.close_scope(mark);
        self.line(format!("{next} = add i32 {counter}, 1"));
        let properties = self.loop_properties();
        self.line(format!("br label {header}{properties}"));
        self.start_block(&exit);
        self.scoped_accesses(lists, &pointers);
    }
}
