//! Functions and calls, with a mixture of linkages and attributes that are all true.

use super::{BUFFER_BYTES, Generator, Global, HEAP_BYTES, Live, Ty};

/// Attributes that any function may have, in any combination.
const FUNCTION_ATTRIBUTES: [&str; 9] = [
    "nounwind",
    "norecurse",
    "cold",
    "inlinehint",
    "noduplicate",
    "null_pointer_is_valid",
    "\"no-jump-tables\"=\"true\"",
    "\"no-builtins\"",
    "\"disable-tail-calls\"=\"true\"",
];

#[derive(Clone, Default)]
pub(super) struct Callee {
    name: String,
    convention: &'static str,
    /// Each with its attributes.
    params: Vec<(Ty, String)>,
    /// Whether an `i32` that may be poison or `undef` follows.
    has_wild: bool,
    /// Whether a pointer to the caller's buffer comes last, and its attributes.
    buffer: Option<&'static str>,
    results: Vec<Ty>,
    may_throw: bool,
}

impl Callee {
    fn result_type(&self) -> String {
        match &*self.results {
            [] => "void".to_owned(),
            [only] => only.to_string(),
            many => format!("{{ {} }}", many.iter().map(Ty::to_string).collect::<Vec<_>>().join(", ")),
        }
    }

    /// The convention, result, name and parameters. `values` has one entry for each ordinary parameter.
    fn spelled(&self, values: &[String], wild: &str, buffer: &str) -> String {
        let mut all: Vec<String> = self
            .params
            .iter()
            .zip(values)
            .map(|((ty, attributes), value)| format!("{ty} {attributes} {value}"))
            .collect();
        if self.has_wild {
            all.push(format!("i32 {wild}"));
        }
        all.extend(self.buffer.map(|attributes| format!("ptr {attributes} {buffer}")));
        format!("{} {} @{}({})", self.convention, self.result_type(), self.name, all.join(", "))
    }
}

impl Generator {
    /// Every function; `main` is last.
    pub(super) fn functions(&mut self) -> Vec<Global> {
        let mut functions = Vec::new();
        let few = self.random.usize(..4);
        for index in 0..self.features.callees.unwrap_or(few) {
            let (callee, size) = (self.signature(format!("f{index}")), self.features.size / self.pick(&[2, 2, 10]));
            functions.push(self.function(callee, size));
        }
        functions.push(self.function(Callee { name: "main".to_owned(), ..Callee::default() }, self.features.size));
        functions
    }

    fn signature(&mut self, name: String) -> Callee {
        let mut params = Vec::new();
        for _ in 0..self.random.usize(..9) {
            let ty = self.any_type();
            let extension = if ty.lanes == 0 && ty.bits < 32 { self.pick(&["", "zeroext", "signext"]) } else { "" };
            params.push((ty, format!("{extension} {}", self.pick(&["", "noundef"]))));
        }
        let buffers = ["", "noundef nonnull align 8 dereferenceable(32)", "byval([32 x i8]) align 8"];
        let buffer = self.random.bool().then(|| self.pick(&buffers));
        if self.features.for_bpf && buffer.is_some_and(|attributes| attributes.starts_with("byval")) {
            // BPF passes a structure only in one of its five registers.
            params.retain(|(ty, _)| ty.lanes == 0 && ty.bits <= 64);
            params.truncate(2);
        }
        Callee {
            name,
            convention: self.pick(&["", "fastcc"]),
            params,
            has_wild: self.one_in(3),
            buffer,
            results: (0..self.pick(&[0, 1, 1, 1, 2, 3])).map(|_| self.any_type()).collect(),
            may_throw: self.has_exceptions && !self.one_in(4),
        }
    }

    fn linkage(&mut self, name: &str) -> &'static str {
        match (self.is_split, self.features.for_bpf) {
            _ if name == "main" => "",
            (true, _) => self.pick(&["", "dso_local", "hidden", "weak", "weak_odr"]),
            (false, true) => "internal",
            (false, false) => self.pick(&["internal", "internal", "internal", "", "dso_local", "weak", "linkonce_odr"]),
        }
    }

    fn function_attributes(&mut self) -> String {
        let levels =
            ["", "", "", "optsize", "minsize optsize", "noinline", "noinline", "alwaysinline", "noinline optnone"];
        let mut attributes = vec![self.pick(&levels)];
        attributes.extend(FUNCTION_ATTRIBUTES.into_iter().filter(|_| self.one_in(16)));
        self.must_progress = self.random.bool();
        if self.must_progress {
            attributes.push("mustprogress");
        }
        attributes.join(" ")
    }

    fn function(&mut self, mut callee: Callee, size: usize) -> Global {
        self.live = callee.params.iter().map(|&(ty, _)| Live { name: self.fresh("a"), ty, used: false }).collect();
        let names: Vec<String> = self.live.iter().map(|live| live.name.clone()).collect();
        let heading = callee.spelled(&names, "%wild", "%shared");
        let (linkage, attributes) = (self.linkage(&callee.name), self.function_attributes());
        self.text = format!("\ndefine {linkage} {heading} {attributes} {} {{\n", self.personality);
        callee.may_throw &= !attributes.contains("nounwind");
        self.may_throw = callee.may_throw;
        self.has_wild = callee.has_wild;
        self.buffers = vec![("@heap".to_owned(), HEAP_BYTES)];
        self.buffers.extend(callee.buffer.map(|_| ("%shared".to_owned(), BUFFER_BYTES)));
        if self.one_in(3) {
            self.buffers.push(("@state".to_owned(), BUFFER_BYTES));
        }
        self.start_block("%entry");
        let marked = self.stack_objects();
        self.budget = self.random.usize(1..=size.max(1));
        while self.budget > 0 {
            self.statement();
        }
        let (result, mut returned) = (callee.result_type(), "poison".to_owned());
        for (index, &ty) in callee.results.iter().enumerate() {
            let value = self.operand(ty);
            returned = match callee.results.len() {
                1 => value,
                _ => self.temporary(format!("insertvalue {result} {returned}, {ty} {value}, {index}")),
            };
        }
        self.close_scope(0);
        marked.iter().for_each(|buffer| self.line(format!("call void @llvm.lifetime.end(ptr {buffer})")));
        self.line(if callee.results.is_empty() { "ret void".to_owned() } else { format!("ret {result} {returned}") });
        self.write_terminating_pads();
        self.callees.push(callee);
        Global { definition: std::mem::take(&mut self.text) + "}\n", declaration: format!("declare {heading}\n") }
    }

    /// Returns the objects whose lifetime has been started.
    fn stack_objects(&mut self) -> Vec<String> {
        self.line("%near = alloca [8 x i8], align 8");
        self.line("%far = alloca [8 x i8], align 8");
        if self.objects.is_some() {
            self.line("%instance = alloca { ptr, i32 }");
        }
        self.variables.clear();
        for _ in 0..self.random.usize(..4) {
            let ty = self.any_type();
            let align = if self.features.for_bpf { ", align 8" } else { "" };
            let (slot, value) = (self.temporary(format!("alloca {ty}{align}")), self.operand(ty));
            self.line(format!("store {ty} {value}, ptr {slot}{align}"));
            self.variables.push((format!("ptr {slot}{align}"), ty));
        }
        let mut marked = Vec::new();
        for _ in 0..self.random.usize(..3) {
            let size = if !self.features.for_bpf && self.one_in(4) { 1200 } else { BUFFER_BYTES };
            let align = if !self.features.for_bpf && self.one_in(4) { 32 } else { 8 };
            let (buffer, byte) = (self.temporary(format!("alloca [{size} x i8], align {align}")), self.random.u8(..));
            if self.random.bool() {
                self.line(format!("call void @llvm.lifetime.start(ptr {buffer})"));
                marked.push(buffer.clone());
            }
            let (name, source) = match size == BUFFER_BYTES && self.random.bool() {
                true => ("memcpy", format!("ptr {}", self.pick(&["@pattern", "@setting"]))),
                false => ("memset", format!("i8 {byte}")),
            };
            self.line(format!("call void @llvm.{name}(ptr align 8 {buffer}, {source}, i32 {size}, i1 false)"));
            self.buffers.push((buffer, size));
        }
        marked
    }

    /// A call of the one function that calls itself, at most three deep.
    pub(super) fn recursion(&mut self) {
        let (raw, sum) = (self.variable(Ty::int(32)), self.operand(Ty::int(32)));
        let (depth, (buffer, _)) = (self.temporary(format!("and i32 {raw}, 3")), self.pick(&self.buffers.clone()));
        self.define(Ty::int(32), format!("call i32 @rotate(i32 {depth}, i32 {sum}, ptr {buffer}, ptr @heap)"));
    }

    pub(super) fn call(&mut self) {
        let callee = self.pick(&self.callees.clone());
        if callee.may_throw { self.where_it_may_throw(|this| this.call_of(&callee)) } else { self.call_of(&callee) }
    }

    fn call_of(&mut self, callee: &Callee) {
        let arguments: Vec<_> = callee.params.iter().map(|&(ty, _)| self.operand(ty)).collect();
        let (wild, (buffer, _)) = (self.pick(&["undef", "poison", "40"]), self.pick(&self.buffers.clone()));
        let tail = if callee.buffer.is_none() { self.pick(&["", "", "tail ", "tail ", "notail "]) } else { "" };
        let attribute = self.pick(&["", "", "", "nounwind", "noinline", "nomerge", "cold"]);
        let attribute = if callee.may_throw && attribute == "nounwind" { "" } else { attribute };
        let target = format!("{} {attribute}", callee.spelled(&arguments, wild, &buffer));
        let (call, next) = self.call_or_invoke(tail, &target, callee.may_throw);
        let go_on = |this: &mut Self| next.iter().for_each(|next| this.start_block(next));
        match &*callee.results {
            [] => {
                self.line(call);
                go_on(self);
            }
            &[only] => {
                self.define(only, call);
                go_on(self);
            }
            many => {
                let (all, result) = (self.temporary(call), callee.result_type());
                go_on(self);
                for (index, &ty) in many.iter().enumerate() {
                    self.define(ty, format!("extractvalue {result} {all}, {index}"));
                }
            }
        }
    }
}
