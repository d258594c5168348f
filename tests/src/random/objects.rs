//! Static constructors and virtual calls.

use super::{Generator, Ty};

/// Two classes. `@morph` turns an object of the second into one of the first.
const CLASSES: &str = "
@object = internal global { ptr, i32 } { ptr @class0, i32 0 }
@made = internal global { i8, i8, i16, i32, [2 x i16], [12 x i8], i64 } zeroinitializer, align 8
@shown = global [32 x i8] zeroinitializer, align 8
@vast = internal global [600 x i32] zeroinitializer, align 8
@class0 = internal constant [2 x ptr] [ptr @read, ptr @bump]
@class1 = dso_local constant [2 x ptr] [ptr @bump, ptr @morph]
define internal i32 @read(ptr %this) {
  %field = getelementptr inbounds i8, ptr %this, i32 4
  %value = load i32, ptr %field
  ret i32 %value
}
define linkonce_odr dso_local i32 @bump(ptr %this) {
  %old = call i32 @read(ptr %this)
  %new = add i32 %old, 7
  %field = getelementptr inbounds i8, ptr %this, i32 4
  store i32 %new, ptr %field
  ret i32 %new
}
define dso_local i32 @morph(ptr %this) noinline {
  store ptr @class0, ptr %this
  ret i32 3
}
";

const VARIABLES: [&str; 5] = ["@made", "@made", "@made", "@shown", "@vast"];

impl Generator {
    /// The classes, and constructors that mostly can run at compile time.
    pub(super) fn constructors(&mut self) -> String {
        let (mut module, mut entries) = (CLASSES.to_owned(), Vec::new());
        for constructor in 0..self.random.usize(1..4) {
            let mut calls = String::new();
            for step in 0..self.random.usize(1..4) {
                let name = format!("@step{constructor}.{step}");
                self.text = format!("define internal void {name}() {{\n  %instance = alloca {{ ptr, i32 }}\n");
                (0..self.random.usize(1..5)).for_each(|_| self.initialisation());
                module += &(std::mem::take(&mut self.text) + "  ret void\n}\n");
                calls += &format!("  call void {name}()\n");
            }
            let (attribute, priority) = (self.pick(&["", "optsize"]), self.pick(&[101, 65535, 65535]));
            module += &format!("define internal void @init{constructor}() {attribute} {{\n{calls}  ret void\n}}\n");
            entries.push(format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @init{constructor}, ptr null }}"));
        }
        let count = entries.len();
        module
            + &format!(
                "@llvm.global_ctors = appending global [{count} x {{ i32, ptr, ptr }}] [{}]\n",
                entries.join(", ")
            )
    }

    /// An address with eight bytes after it.
    fn constructed_address(&mut self) -> String {
        let (variable, offset) = (self.pick(&VARIABLES), self.random.u32(..=24));
        self.temporary(format!("getelementptr inbounds i8, ptr {variable}, i32 {offset}"))
    }

    fn initialisation(&mut self) {
        let (ty, [to, from]) = (Ty::int(self.pick(&[8, 16, 32, 64])), [(); 2].map(|()| self.constructed_address()));
        let (constant, length) = (self.constant(ty), self.random.u32(1..=8));
        let value = match self.random.u8(..16) {
            0 => self.temporary(format!("load volatile {ty}, ptr @scratch")),
            1..=3 => {
                let old = self.temporary(format!("load {ty}, ptr {from}, align 1"));
                self.temporary(format!("add {ty} {old}, {constant}"))
            }
            4 | 5 => {
                let source = self.pick(&["@pattern", &from]);
                return self.line(format!("call void @llvm.memmove(ptr {to}, ptr {source}, i32 {length}, i1 false)"));
            }
            6 => return self.line(format!("call void @llvm.memset(ptr {to}, i8 {length}, i32 {length}, i1 false)")),
            7..=9 => {
                let result = self.virtual_call(length.to_string());
                self.convert(result, Ty::int(32), ty)
            }
            _ => constant,
        };
        self.line(format!("store {ty} {value}, ptr {to}, align 1"));
    }

    pub(super) fn object_statement(&mut self) {
        if self.random.bool() {
            let field = self.operand(Ty::int(32));
            let result = self.virtual_call(field);
            return self.define(Ty::int(32), format!("add i32 {result}, 0"));
        }
        let address = self.constructed_address();
        self.define(Ty::int(64), format!("load i64, ptr {address}, align 1"));
    }

    /// Calls methods of the global object, or of a new one with this `field`. Returns one of the results.
    fn virtual_call(&mut self, field: String) -> String {
        let (object, class) = (self.pick(&["@object", "%instance"]), self.random.u8(..2));
        if object != "@object" || self.random.bool() {
            let address = self.temporary(format!("getelementptr inbounds i8, ptr {object}, i32 4"));
            self.line(format!("store ptr @class{class}, ptr {object}"));
            self.line(format!("store i32 {field}, ptr {address}"));
        }
        let call = |_| {
            let (table, index) = (self.temporary(format!("load ptr, ptr {object}")), self.random.u8(..2));
            let entry = self.temporary(format!("getelementptr inbounds ptr, ptr {table}, i32 {index}"));
            let method = self.temporary(format!("load ptr, ptr {entry}"));
            self.temporary(format!("call i32 {method}(ptr {object})"))
        };
        (0..2 + class).map(call).collect::<Vec<_>>().swap_remove(1)
    }
}
