//! Seeded programs with much for the passes over a whole module to find, and many near misses.
//!
//! Each passes what it computes to `@mix`, which folds it into `@out`. `@key` holds a number that is not known early.

use fastrand::Rng;

const PRELUDE: &str = "
    target datalayout = \"e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64\"
    @out = global [1 x i32] zeroinitializer, align 4
    @heap = global [4 x i32] [i32 11, i32 22, i32 33, i32 44], align 8
    @key = global i32 5
    @escaped = global ptr @heap
    declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
    declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)
    define void @mix(i32 %x) noinline nounwind {
      %old = load i32, ptr @out
      %scaled = mul i32 %old, 31
      %new = add i32 %scaled, %x
      store i32 %new, ptr @out
      ret void
    }
    define void @mix_twice(i32 %x) noinline nounwind {
      call void @mix(i32 %x)
      call void @mix(i32 %x)
      ret void
    }
    define void @report(ptr %text, i32 %x) noinline nounwind {
    entry:
      br label %loop
    loop:
      %at = phi ptr [%text, %entry], [%next, %loop]
      %byte = load i8, ptr %at
      %wide = zext i8 %byte to i32
      %sum = add i32 %wide, %x
      call void @mix(i32 %sum)
      %next = getelementptr i8, ptr %at, i32 1
      %is_last = icmp eq i8 %byte, 0
      br i1 %is_last, label %done, label %loop
    done:
      ret void
    }
    define void @meddle() noinline nounwind {
      %object = load ptr, ptr @escaped
      store i32 77, ptr %object
      ret void
    }
";

/// The offset and the width in bits of a part of an object of 16 bytes. Some overlap.
const FIELDS: [(u32, u32); 9] = [(0, 32), (0, 32), (4, 32), (4, 32), (8, 16), (10, 8), (8, 32), (12, 32), (8, 64)];

pub struct Writer {
    random: Rng,
    /// The globals so far.
    text: String,
    /// The body of `main` so far.
    main: String,
    names: u32,
    /// The attribute that says what every function is compiled for.
    goal: &'static str,
}

/// The program that `kind` writes for `seed`.
pub fn program(seed: u64, kind: fn(&mut Writer)) -> String {
    let goal = ["minsize optsize", "minsize optsize", "optsize", ""][seed as usize % 4];
    let mut writer = Writer { random: Rng::with_seed(seed), text: PRELUDE.into(), main: String::new(), names: 0, goal };
    kind(&mut writer);
    let Writer { text, main, .. } = writer;
    format!("{text} define i32 @main() {goal} {{\n %x = load volatile i32, ptr @key\n {main} ret i32 0\n}}\n")
}

impl Writer {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.random.usize(..options.len())]
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("n{}", self.names)
    }

    fn several(&mut self, counts: std::ops::Range<u32>, mut each: impl FnMut(&mut Self) -> String) -> String {
        (0..self.random.u32(counts)).map(|_| each(self) + "\n").collect()
    }

    fn add_to_main(&mut self, counts: std::ops::Range<u32>, each: impl FnMut(&mut Self) -> String) {
        let code = self.several(counts, each);
        self.main += &code;
    }

    /// `code`, which runs only for some values of `%x`.
    fn sometimes(&mut self, code: &str) -> String {
        let (n, bit) = (self.name(), self.pick(&[1, 2, 4]));
        format!(
            "%{n}.bit = and i32 %x, {bit}
             %{n}.set = icmp ne i32 %{n}.bit, 0
             br i1 %{n}.set, label %{n}.then, label %{n}.end
             {n}.then: {code}
             br label %{n}.end
             {n}.end:"
        )
    }

    /// `%x` or a number, for a call from `main`.
    fn argument(&mut self) -> &'static str {
        self.pick(&["%x", "%x", "0", "2", "7", "1000"])
    }

    /// Loads or stores a field of `object`, or copies or fills some. What it loads goes to `@mix` or to `@heap`.
    fn access(&mut self, object: &str, fields: &[(u32, u32)], may_write: bool) -> String {
        let (n, (offset, bits)) = (self.name(), self.pick(fields));
        let (ty, size) = (format!("i{bits}"), bits / 8);
        let [narrow, widen] = match bits {
            32 => ["bitcast", "bitcast"],
            64 => ["sext", "trunc"],
            _ => ["trunc", "zext"],
        };
        let place = format!("ptr %{n}, align {}", size.min(4));
        let load = format!("%{n}.old = load {ty}, {place}\n %{n}.wide = {widen} {ty} %{n}.old to i32");
        let code = match self.random.u8(if may_write { 0..14 } else { 0..5 }) {
            0 | 1 => format!("{load}\n call void @mix(i32 %{n}.wide)"),
            2 => format!("{load}\n store i32 %{n}.wide, ptr @heap"),
            3 => format!(
                "{load}\n %{n}.is = icmp eq {ty} %{n}.old, 0\n %{n}.bit = zext i1 %{n}.is to i32\n call void @mix(i32 %{n}.bit)"
            ),
            4 if offset > 0 => format!("{load}\n call void @mix_twice(i32 %{n}.wide)"),
            4 => format!("call void @llvm.memcpy.p0.p0.i32(ptr @heap, ptr %{n}, i32 {size}, i1 false)"),
            5..=7 => format!("store {ty} {}, {place}", self.pick(&[0, 0, 1, 100, -1])),
            8 | 9 => {
                let mask = self.pick(&[255, 256, 65535, -1]);
                format!(
                    "%{n}.low = and i32 %x, {mask}\n %{n}.new = {narrow} i32 %{n}.low to {ty}\n store {ty} %{n}.new, {place}"
                )
            }
            10 => format!("{load}\n %{n}.new = add {ty} %{n}.old, 3\n store {ty} %{n}.new, {place}"),
            11 => format!(
                "%{n}.new = {narrow} i32 %x to {ty}\n store {ty} %{n}.new, {place}\n {load}\n call void @mix(i32 %{n}.wide)"
            ),
            12 => format!(
                "call void @llvm.memset.p0.i32(ptr %{n}, i8 {}, i32 {}, i1 false)",
                self.pick(&[0, 0, 9]),
                self.pick(&[size, 16 - offset])
            ),
            _ => format!("store {ty} 3, {place}\n call void @mix(i32 1)"),
        };
        let code = format!("%{n} = getelementptr inbounds i8, ptr {object}, i32 {offset}\n {code}");
        if self.random.u8(..3) == 0 { self.sometimes(&code) } else { code }
    }

    /// Private variables that functions, some of them recursive, use in part.
    pub fn variables(&mut self) {
        let variables: Vec<String> = (0..3).map(|_| format!("@{}", self.name())).collect();
        for variable in &variables {
            let contents = self.pick(&["zeroinitializer", "zeroinitializer", "[i32 0, i32 1, i32 100, i32 -1]"]);
            self.text += &format!("{variable} = internal global [4 x i32] {contents}, align 8\n");
        }
        for _ in 0..3 {
            let name = self.name();
            let mut body = self.several(1..6, |this| {
                let variable = &variables[this.random.usize(..variables.len())];
                this.access(variable, &FIELDS, true)
            });
            // Another activation may come between the store and the load.
            let between = match self.random.bool() {
                true => self.sometimes(&format!("%half = lshr i32 %x, 1\n call void @{name}(i32 %half)")),
                false => String::new(),
            };
            body += &format!(
                "store i32 %x, ptr @{name}.own\n {between}\n %own = load i32, ptr @{name}.own\n call void @mix(i32 %own)"
            );
            self.text += &format!(
                "@{name}.own = internal global i32 0\n define void @{name}(i32 %x) {} {{\n{body}\n ret void\n}}\n",
                self.goal
            );
            self.add_to_main(2..4, |this| format!("call void @{name}(i32 {})", this.argument()));
        }
        self.table();
        self.callback();
    }

    fn table(&mut self) {
        let (n, range) = (self.name(), self.pick(&[(0, 256), (-128, 128), (0, 258), (-40000, 40000), (9, 10)]));
        let entries: Vec<String> = (0..8).map(|_| format!("i32 {}", self.random.i32(range.0..range.1))).collect();
        self.text += &format!("@{n} = internal global [8 x i32] [{}]\n", entries.join(", "));
        let (element, start) = self.pick(&[("i32", 0), ("i32", 8), ("[2 x i32]", 4), ("i16", 0)]);
        self.main += &format!(
            "%{n}.index = and i32 %x, 3
             %{n}.start = getelementptr inbounds i8, ptr @{n}, i32 {start}
             %{n}.at = getelementptr inbounds {element}, ptr %{n}.start, i32 %{n}.index
             %{n} = load i32, ptr %{n}.at, align 2
             call void @mix(i32 %{n})\n"
        );
    }

    fn callback(&mut self) {
        let (n, second) = (self.name(), self.pick(&["@mix", "@mix_twice"]));
        self.text += &format!("@{n} = internal global ptr null\n");
        let change = self.sometimes(&format!("store ptr {second}, ptr @{n}"));
        self.main +=
            &format!("store ptr @mix, ptr @{n}\n {change}\n %{n} = load ptr, ptr @{n}\n call void %{n}(i32 %x)\n");
    }

    /// Private functions that get small objects by pointer, which may be the same or be known elsewhere.
    pub fn objects(&mut self) {
        for _ in 0..3 {
            let (name, is_writer) = (self.name(), self.random.bool());
            let promise = self.pick(&["", "", "noalias dereferenceable(16) align 4", "byval([4 x i32]) align 4"]);
            let mut body = self.several(1..4, |this| this.access("%p", &FIELDS, is_writer));
            if promise.starts_with("noalias") {
                // Each activation reaches the object either through `%p` or by the other way.
                body = format!(
                    "%low = icmp ult i32 %x, 3\n br i1 %low, label %other, label %own\n other: call void @meddle()\n ret i32 1\n own: {body}"
                );
            } else {
                body += &self.several(0..2, |this| this.access("%q", &FIELDS, true));
                body += self.pick(&["", "", "call void @meddle()\n"]);
                body += &self.several(0..2, |this| this.access("%p", &FIELDS, is_writer));
            }
            self.text += &format!(
                "define internal i32 @{name}(ptr {promise} %p, i32 %x, ptr %q) noinline {} {{\n{body} ret i32 %x\n}}\n",
                self.goal
            );
            self.add_to_main(1..4, |this| {
                let (p, q, x) = (this.name(), this.name(), this.argument());
                let start = |slot: &str| format!("%{slot} = getelementptr i8, ptr %{slot}.slot, i32 0\n store [4 x i32] [i32 1, i32 2, i32 300, i32 70000], ptr %{slot}");
                let (second, escape) = (this.pick(&[&q, &q, &q, &p]), this.random.u8(..4) == 0);
                let escape = if escape { format!("store ptr %{p}, ptr @escaped") } else { String::new() };
                let reads = [&p, &q].map(|slot| this.several(1..4, |this| this.access(&format!("%{slot}"), &FIELDS, false)));
                this.text += &format!(
                    "define void @{p}(i32 %x) {} {{
                       %{p}.slot = alloca [4 x i32], align 8
                       %{q}.slot = alloca [4 x i32], align 8
                       {}\n {}\n {escape}
                       %result = call i32 @{name}(ptr {promise} %{p}, i32 %x, ptr %{second})
                       call void @mix(i32 %result)
                       {} store ptr @heap, ptr @escaped
                       ret void
                     }}\n",
                    this.goal, start(&p), start(&q), reads.concat()
                );
                format!("call void @{p}(i32 {x})")
            });
        }
    }

    /// A string that may be the end of another.
    fn string(&mut self) -> String {
        let (name, text) = (self.name(), &"unable to run"[self.pick(&[0, 2, 7, 10, 13])..]);
        let end = self.pick(&["", "", "!"]);
        self.text += &format!(
            "@{name} = private unnamed_addr constant [{} x i8] c\"{text}{end}\\00\", align 1\n",
            text.len() + end.len() + 1
        );
        format!("@{name}")
    }

    /// Straight-line code that the `shape` decides, but for some constants and callees. It leaves a value in `%{n}`.
    fn variant(&mut self, shape: u64, n: &str, strings: &[String]) -> String {
        let (mut shape, mut value, mut code) = (Rng::with_seed(shape), "%x".to_owned(), String::new());
        for step in 0..shape.u32(1..12) {
            let (varies, usual) = (shape.u8(..4) == 0, shape.usize(..60));
            let choice = if varies { self.random.usize(..60) } else { usual };
            let number = [3, 8, 1000, 1010, 1100, 1234][choice % 6];
            code += &match shape.u8(..6) {
                0 => format!("call void {}(i32 {value})\n", ["@mix", "@mix_twice"][choice % 2]),
                1 => format!("call void @report(ptr {}, i32 {value})\n", strings[choice % strings.len()]),
                2 => format!("call void @mix(i32 {number})\n"),
                _ => {
                    let operators = ["add", "xor", "mul", "udiv", "or"];
                    let operator = if self.random.u8(..40) == 0 { "sub" } else { operators[shape.usize(..5)] };
                    let old = std::mem::replace(&mut value, format!("%{n}.{step}"));
                    format!("{value} = {operator} i32 {old}, {number}\n")
                }
            };
        }
        format!("{code} %{n} = add i32 {value}, 1\n")
    }

    /// Functions that are alike, with each linkage, some of which are told apart by their addresses.
    pub fn twins(&mut self) {
        let (strings, shapes) = ([(); 3].map(|()| self.string()), [(); 2].map(|()| self.random.u64(..)));
        let mut previous = "mix".to_owned();
        for _ in 0..8 {
            let (name, shape) = (self.name(), self.pick(&shapes));
            let linkage = self.pick(&["internal", "internal", "internal", "", "linkonce_odr", "weak"]);
            let body = self.variant(shape, "result", &strings);
            self.text += &format!(
                "define {linkage} i32 @{name}(i32 %x) nounwind {} {{\n{body} ret i32 %result\n}}\n",
                self.goal
            );
            self.add_to_main(1..3, |this| {
                let n = this.name();
                format!("%{n} = call i32 @{name}(i32 {})\n call void @mix(i32 %{n})", this.argument())
            });
            if self.random.u8(..4) == 0 {
                self.main += &format!(
                    "store volatile ptr @{name}, ptr @escaped
                     %{name}.address = load volatile ptr, ptr @escaped
                     %{name}.same = icmp eq ptr %{name}.address, @{previous}
                     %{name}.bit = zext i1 %{name}.same to i32
                     call void @mix(i32 %{name}.bit)\n"
                );
                previous = name;
            }
        }
    }

    /// The cases of a switch, which end alike and return or meet again.
    pub fn endings(&mut self) {
        let (strings, shapes) = ([(); 2].map(|()| self.string()), [(); 2].map(|()| self.random.u64(..)));
        let (name, mut cases, mut blocks, mut arrivals) =
            (self.name(), String::new(), String::new(), "[0, %entry]".to_owned());
        let mut lines = "[1000, %entry]".to_owned();
        let exits = [self.random.u8(..3), self.random.u8(..3)];
        for case in 0..8 {
            let (n, shape) = (self.name(), self.pick(&shapes));
            let code = self.variant(shape, &n, &strings);
            let exit = match self.pick(&exits) {
                0 => format!("ret i32 %{n}"),
                1 => "br label %join".to_owned(),
                _ => format!("%{n}.odd = trunc i32 %{n} to i1\n br i1 %{n}.odd, label %join, label %other"),
            };
            if exit.contains("%join") {
                arrivals += &format!(", [%{n}, %{n}.case]");
                lines += &format!(", [{}, %{n}.case]", self.pick(&[7, 1001, 1020, 1100, 1255, 1256, -3]));
            }
            cases += &format!("i32 {case}, label %{n}.case\n");
            blocks += &format!("{n}.case: {code} {exit}\n");
            self.main += &format!(
                "%{n}.x = xor i32 %x, {case}\n %{n} = call i32 @{name}(i32 %{n}.x)\n call void @mix(i32 %{n})\n"
            );
        }
        self.text += &format!(
            "define i32 @{name}(i32 %x) noinline {} {{
             entry: switch i32 %x, label %join [{cases}]
             {blocks}
             join: %value = phi i32 {arrivals}
               %line = phi i32 {lines}
               call void @mix(i32 %line)
               ret i32 %value
             other: ret i32 -1
             }}\n",
            self.goal
        );
    }

    /// One expansion of the macro that `shape` decides. It works on `object`, and leaves a value in `%{n}`.
    fn expansion(&mut self, shape: u64, n: &str, object: &str) -> String {
        let (number, own) = (self.pick(&["%x", "3", "9"]), std::mem::replace(&mut self.random, Rng::with_seed(shape)));
        let [before, inside, after] = [(); 3].map(|()| self.several(1..4, |this| this.access(object, &FIELDS, true)));
        let ending = self.pick(&["br label", "br label", "br label", "br i1 false, label %leave, label"]);
        self.random = own;
        format!(
            "%{n}.first = load i32, ptr {object}
             {before}
             %{n}.test = icmp ult i32 %{n}.first, {number}
             br i1 %{n}.test, label %{n}.then, label %{n}.else
             {n}.then: {inside} br label %{n}.last
             {n}.last: {ending} %{n}.join
             {n}.else: %{n}.other = xor i32 %{n}.first, {number}
               br label %{n}.join
             {n}.join: %{n} = phi i32 [1, %{n}.last], [%{n}.other, %{n}.else]
             {after}"
        )
    }

    /// Functions that expand the same macros, one straight after another or with their results used later.
    pub fn macros(&mut self) {
        let shapes = [(); 2].map(|()| self.random.u64(..));
        self.text += "@spare = global [4 x i32] zeroinitializer, align 8\n";
        for _ in 0..3 {
            let (name, mut uses) = (self.name(), String::new());
            let body = self.several(1..4, |this| {
                let (n, shape, object) = (this.name(), this.pick(&shapes), this.pick(&["%p", "%p", "@spare"]));
                uses += &this.several(0..3, |this| format!("call void @mix(i32 %{n}{})", this.pick(&["", ".first"])));
                this.expansion(shape, &n, object)
            });
            self.text += &format!(
                "define void @{name}(i32 %x, ptr %p) {} {{\n{body} {uses} br label %leave\n leave: ret void\n}}\n",
                self.goal
            );
            self.add_to_main(1..3, |this| {
                format!("call void @{name}(i32 {}, ptr {})", this.argument(), this.pick(&["@heap", "@spare"]))
            });
        }
    }

    /// Private functions with a mode, which they switch on, test, pass on and return.
    pub fn modes(&mut self) {
        let (strings, mut inner) = ([self.string()], None::<String>);
        for _ in 0..3 {
            let name = self.name();
            let cases = ["zero", "one", "two", "other"].map(|label| {
                let (n, shape) = (self.name(), self.random.u64(..));
                let result = self.pick(&["0", "1", "2", "%mode", "%bit", "%x"]);
                format!("{label}: {} ret i32 {result}\n", self.variant(shape, &n, &strings))
            });
            let onward = inner.take().filter(|_| self.random.bool()).map_or(String::new(), |inner| {
                format!("%next = xor i32 %mode, 1\n call i32 @{inner}(i32 %next, i32 %x, ptr %p)")
            });
            self.text += &format!(
                "define internal i32 @{name}(i32 %mode, i32 %x, ptr %p) {} {{
                   %is_null = icmp eq ptr %p, null
                   %bit = zext i1 %is_null to i32
                   call void @mix(i32 %bit)
                   {onward}
                   switch i32 %mode, label %other [i32 0, label %zero i32 1, label %one i32 2, label %two]
                 {}}}\n",
                self.goal,
                cases.concat()
            );
            self.add_to_main(2..5, |this| {
                let (n, mode) = (this.name(), this.pick(&["0", "0", "1", "1", "2", "7", "%x"]));
                let (pointer, test) =
                    (this.pick(&["@heap", "@heap", "@key", "null"]), this.pick(&["eq", "ult", "sgt"]));
                format!(
                    "%{n} = call i32 @{name}(i32 {mode}, i32 %x, ptr {pointer})
                     %{n}.test = icmp {test} i32 %{n}, {}
                     %{n}.bit = zext i1 %{n}.test to i32
                     call void @mix(i32 %{n}.bit)",
                    this.pick(&[0, 2, 3, 8])
                )
            });
            inner = Some(name);
        }
    }

    /// A loop whose body chooses a state, which then says whether to go round, to go on or to leave.
    pub fn states(&mut self) {
        let [a, b, c, d] = [(); 4].map(|()| self.pick(&[0, 1, 2, 7]));
        let choice =
            self.pick(&["select i1 %odd, i32 2, i32 0", "select i1 %odd, i32 1, i32 7", "zext i1 %odd to i32"]);
        let first = self.pick(&["0", "1", "%x"]);
        let dispatch = match self.random.bool() {
            true => format!("switch i32 %state, label %on [i32 {d}, label %loop i32 9, label %done]"),
            false => format!("%again = icmp eq i32 %state, {d}\n br i1 %again, label %loop, label %on"),
        };
        self.main += &format!(
            "br label %start
             start: br label %loop
             loop: %i = phi i32 [{first}, %start], [%next, %join], [%far, %on]
               %next = add i32 %i, 1
               %odd = trunc i32 %i to i1
               call void @mix(i32 %i)
               %more = icmp ult i32 %i, 12
               br i1 %more, label %body, label %done
             body: %low = urem i32 %i, 5
               switch i32 %low, label %chosen [i32 {a}, label %first i32 3, label %second]
             first: call void @mix(i32 100)
               br label %join
             second: br label %join
             chosen: %choice = {choice}
               br label %join
             join: %state = phi i32 [{b}, %first], [{c}, %second], [%choice, %chosen]
               %step = phi i32 [1, %first], [%x, %second], [2, %chosen]
               {dispatch}
             on: call void @mix(i32 %state)
               %far = add i32 %i, %step
               br label %loop
             done:\n"
        );
    }

    /// A load, stores of what it read to places that may overlap it, and the load again.
    pub fn reloads(&mut self) {
        for _ in 0..4 {
            let (name, align) = (self.name(), self.pick(&[4, 4, 2]));
            let stores = self.several(1..3, |this| match this.random.u8(..6) {
                0 => format!("store i32 %x, ptr %q, align {align}"),
                1 => format!("load volatile i32, ptr %q, align {align}"),
                _ => format!("store i32 %first, ptr %q, align {align}"),
            });
            self.text += &format!(
                "define void @{name}(ptr %p, ptr %q, i32 %x) noinline {{
                   %first = load i32, ptr %p, align 4
                   {stores} %second = load i32, ptr %p, align 4
                   call void @mix(i32 %second)
                   ret void
                 }}\n"
            );
            let offset = align * self.random.u32(..3);
            self.main += &format!(
                "call void @{name}(ptr getelementptr (i8, ptr @heap, i32 4), ptr getelementptr (i8, ptr @heap, i32 {offset}), i32 %x)\n"
            );
        }
    }
}
