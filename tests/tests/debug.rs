//! DWARF and the size report: what they say is checked against the code that they describe.

use std::collections::HashMap;

use gimli::{AttributeValue, EndianSlice, LittleEndian, UnwindSection};
use object::{Object, ObjectSection, ObjectSymbol};
use tinsmith_tests::random::{Features, program};
use tinsmith_tests::tinsmith;

const PROGRAM: &str = include_str!("../run/debug-info.ll");
const TRIPLES: [&str; 2] = ["thumbv7m-none-eabi", "bpfel"];

type Dwarf<'a> = gimli::Dwarf<EndianSlice<'a, LittleEndian>>;

fn compile(triple: &str, text: &str) -> Vec<u8> {
    let text: Vec<_> = text.lines().filter(|line| !line.starts_with("target ")).collect();
    tinsmith(&format!("llc -mtriple={triple} -filetype=obj"), text.join("\n")).bytes().unwrap()
}

fn section<'a>(object: &'a [u8], name: &str) -> &'a [u8] {
    object::File::parse(object).unwrap().section_by_name(name).map_or(&[], |section| section.data().unwrap())
}

/// Addends are stored in place, so an object with one section of code reads as if it were linked at zero.
fn dwarf(object: &[u8]) -> Dwarf<'_> {
    Dwarf::load(|id| Ok::<_, ()>(EndianSlice::new(section(object, id.name()), LittleEndian))).unwrap()
}

/// For each variable, its location at the first address that has one.
fn first_locations(dwarf: &Dwarf<'_>) -> HashMap<String, (u64, Vec<u8>)> {
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let (mut entries, mut found) = (unit.entries(), HashMap::new());
    while let Some(entry) = entries.next_dfs().unwrap() {
        let (Some(name), Some(place)) = (entry.attr_value(gimli::DW_AT_name), entry.attr_value(gimli::DW_AT_location))
        else {
            continue;
        };
        let location = match place {
            AttributeValue::Exprloc(code) => (0, code.0.to_vec()),
            list => {
                let first = dwarf.attr_locations(&unit, list).unwrap().unwrap().next().unwrap().unwrap();
                (first.range.begin, first.data.0.to_vec())
            }
        };
        found.insert(String::from_utf8(dwarf.attr_string(&unit, name).unwrap().to_vec()).unwrap(), location);
    }
    found
}

#[test]
fn debug_information_does_not_change_the_code() {
    let lines = PROGRAM.lines().filter(|line| !line.contains("#dbg_") && !line.starts_with("!llvm.dbg.cu"));
    let without_locations = |line: &str| {
        let words: Vec<_> = line.split(' ').collect();
        let is_kept = |index: usize| !words[index.saturating_sub(1)..=index].contains(&"!dbg");
        let kept: Vec<_> = (0..words.len()).filter(|&index| is_kept(index)).map(|index| words[index]).collect();
        kept.join(" ").trim_end_matches(',').to_owned()
    };
    let plain = lines.map(without_locations).collect::<Vec<_>>().join("\n");
    for triple in TRIPLES {
        let (with, without) = (compile(triple, PROGRAM), compile(triple, &plain));
        assert!(section(&without, ".debug_info").is_empty() && !section(&with, ".debug_info").is_empty());
        assert_eq!(section(&with, ".text"), section(&without, ".text"), "{triple}");
    }
}

/// With `-g`, clang gives even a loop without properties metadata, which says where it is.
#[test]
fn the_place_of_a_loop_does_not_change_the_code() {
    let place = |line: &str| match line.trim_start().starts_with("br ") && !line.contains('!') {
        true => format!("{line}, !llvm.loop !900000\n"),
        false => format!("{line}\n"),
    };
    for seed in 0..24 {
        let plain = program(seed, Features { size: 30, ..Features::ALL });
        let placed = plain.lines().map(place).collect::<String>() + "!900000 = distinct !{!900000}";
        let command = format!("compile {} -mtriple={}", ["-Os", "-Oz", "-O2"][seed as usize % 3], TRIPLES[0]);
        assert!(
            tinsmith(&command, placed).bytes().unwrap() == tinsmith(&command, plain).bytes().unwrap(),
            "seed {seed}"
        );
    }
}

#[test]
fn parameters_start_where_the_convention_puts_them_and_locals_are_in_the_frame() {
    for (triple, first_argument, frame_base) in [(TRIPLES[0], 0, 13), (TRIPLES[1], 1, 10)] {
        let object = compile(triple, PROGRAM);
        let locations = first_locations(&dwarf(&object));
        assert_eq!(locations["scale"], (0, vec![gimli::DW_OP_reg0.0 + first_argument]), "{triple}");
        assert_eq!(locations["p"], (0, vec![gimli::DW_OP_reg1.0 + first_argument]), "{triple}");
        assert!(locations["area"].0 > 0, "{triple}");
        assert_eq!(locations["corner"].1[0], gimli::DW_OP_breg0.0 + frame_base, "{triple}");
    }
}

#[test]
fn each_statement_has_a_row_in_both_versions() {
    for version in [4, 5] {
        let object = compile(
            TRIPLES[0],
            &PROGRAM.replace("\"Dwarf Version\", i32 5", &format!("\"Dwarf Version\", i32 {version}")),
        );
        let dwarf = dwarf(&object);
        let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
        assert_eq!(unit.header.version(), version);
        let (mut rows, mut lines) = (unit.line_program.unwrap().rows(), Vec::new());
        while let Some((_, row)) = rows.next_row().unwrap() {
            lines.extend(row.line().filter(|_| row.is_stmt()).map(u64::from));
        }
        assert!([3, 4, 5, 6, 7, 9, 10, 11].iter().all(|line| lines.contains(line)), "{lines:?}");
    }
}

#[test]
fn the_size_report_follows_calls_and_agrees_with_the_symbols() {
    let text = r#"
        declare void @outside(ptr)
        define void @leaf() { %a = alloca [40 x i8]  store volatile i8 0, ptr %a  ret void }
        define void @"mid\22dle"() { %a = alloca [16 x i8]  call void @leaf()  store volatile i8 0, ptr %a  ret void }
        define void @wild(ptr %f) { call void %f()  call void @wild(ptr %f)  call void @outside(ptr %f)  ret void }
    "#;
    let machine =
        tinsmith::TargetMachine::new(tinsmith::TARGETS, tinsmith::Triple::new(TRIPLES[0]), Default::default());
    let mut module = tinsmith::read("sizes.ll", text).unwrap();
    let compiled = tinsmith::Compiler::new(machine.unwrap()).compile_with_sizes(
        &mut module,
        tinsmith::FileType::Object,
        &Default::default(),
    );
    let (object, report) = compiled.unwrap();
    let file = object::File::parse(&*object).unwrap();
    assert!(report.0.iter().all(|function| file.symbol_by_name(&function.name).unwrap().size() == function.code));
    let [leaf, middle, _] = &report.0[..] else { panic!("{report}") };
    assert!(leaf.frame >= 40 && middle.frame >= 16 && middle.caveats.is_empty());
    assert_eq!(middle.stack, middle.frame + leaf.frame);

    let json = tinsmith(&format!("llc -mtriple={} -filetype=null -size-report=json", TRIPLES[0]), text).text().unwrap();
    assert!(
        json.contains(r#""name": "mid\"dle""#) && json.contains(r#"["recursion", "indirect", "external"]"#),
        "{json}"
    );
}

#[test]
fn outlining_shrinks_code_and_can_be_turned_off() {
    let total = |option: &str| {
        let command = format!("llc -mtriple={} -filetype=null -size-report {option}", TRIPLES[0]);
        let table = tinsmith(&command, include_str!("../run/outlining.ll")).text().unwrap();
        let bytes: u32 = table.lines().last().unwrap().split_whitespace().next().unwrap().parse().unwrap();
        (table.contains("outlined.0"), bytes)
    };
    let (with, without) = (total(""), total("-enable-machine-outliner=never"));
    assert!(with.0 && !without.0 && with.1 < without.1, "{with:?} {without:?}");
}

/// The functions `!10` and `!20`, the places `!12` and `!22` in them, a parameter `!11` and a local `!13` of the first, and
/// a global `!30` of two words.
const METADATA: &str = r#"
    !llvm.dbg.cu = !{!0}
    !llvm.module.flags = !{!1, !2}
    !0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !3, isOptimized: true, emissionKind: FullDebug)
    !1 = !{i32 2, !"Debug Info Version", i32 3}
    !2 = !{i32 7, !"Dwarf Version", i32 5}
    !3 = !DIFile(filename: "a.c", directory: "")
    !4 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
    !5 = !DISubroutineType(types: !{null})
    !10 = distinct !DISubprogram(name: "f", file: !3, line: 1, type: !5, flags: DIFlagAllCallsDescribed,
        spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
    !11 = !DILocalVariable(name: "x", arg: 1, scope: !10, type: !4)
    !12 = !DILocation(line: 2, scope: !10)
    !13 = !DILocalVariable(name: "y", scope: !10, type: !4)
    !20 = distinct !DISubprogram(name: "g", file: !3, line: 5, type: !5, flags: DIFlagAllCallsDescribed,
        spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
    !22 = !DILocation(line: 6, scope: !20)
    !30 = distinct !DIGlobalVariable(name: "pair", scope: !0, type: !31, isLocal: true, isDefinition: true)
    !31 = !DIBasicType(name: "long long", size: 64, encoding: DW_ATE_signed)
"#;

/// Every expression that `object` has for `attribute`, in lists or alone, but for the registers of a call's arguments.
fn expressions(object: &[u8], attribute: gimli::DwAt) -> Vec<Vec<u8>> {
    let dwarf = dwarf(object);
    let unit = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap();
    let (mut entries, mut found) = (unit.entries(), Vec::new());
    while let Some(entry) = entries.next_dfs().unwrap() {
        let is_argument =
            [gimli::DW_TAG_call_site_parameter, gimli::DW_TAG_GNU_call_site_parameter].contains(&entry.tag());
        match entry.attr_value(attribute).filter(|_| !is_argument || attribute != gimli::DW_AT_location) {
            Some(AttributeValue::Exprloc(code)) => found.push(code.0.to_vec()),
            Some(list) => {
                let mut list = dwarf.attr_locations(&unit, list).unwrap().unwrap();
                found.extend(std::iter::from_fn(|| list.next().unwrap()).map(|entry| entry.data.0.to_vec()));
            }
            None => {}
        }
    }
    found
}

#[test]
fn a_lost_parameter_is_its_entry_value_which_the_call_site_gives() {
    let code = "
        declare void @sink()
        define void @f(i32 %x) !dbg !10 {
            #dbg_value(i32 %x, !11, !DIExpression(), !12)
            call void @sink(), !dbg !12
            call void @sink(), !dbg !12
            ret void, !dbg !12
        }
        define void @g() !dbg !20 { call void @f(i32 21), !dbg !22  ret void, !dbg !22 }";
    for (version, operation, attribute) in [
        ("i32 5}", gimli::DW_OP_entry_value, gimli::DW_AT_call_value),
        ("i32 4}", gimli::DW_OP_GNU_entry_value, gimli::DW_AT_GNU_call_site_value),
    ] {
        let object = compile(TRIPLES[0], &[code, &METADATA.replace("i32 5}", version)].concat());
        let (r0, on_entry) = (gimli::DW_OP_reg0.0, operation.0);
        let expected = [vec![r0], vec![on_entry, 1, r0, gimli::DW_OP_stack_value.0]];
        assert_eq!(expressions(&object, gimli::DW_AT_location), expected);
        assert_eq!(expressions(&object, attribute), [[gimli::DW_OP_lit21.0]]);
    }
}

#[test]
fn a_split_global_is_put_together_from_its_pieces() {
    let code = "
        @high = global i32 0, !dbg !40
        @low = global i32 0, !dbg !41
        !40 = !DIGlobalVariableExpression(var: !30, expr: !DIExpression(DW_OP_LLVM_fragment, 32, 32))
        !41 = !DIGlobalVariableExpression(var: !30, expr: !DIExpression(DW_OP_LLVM_fragment, 0, 32))";
    let object =
        compile(TRIPLES[0], &[code, &METADATA.replace("FullDebug", "FullDebug, globals: !{!40, !41}")].concat());
    let piece = [gimli::DW_OP_addr.0, 0, 0, 0, 0, gimli::DW_OP_piece.0, 4];
    assert_eq!(expressions(&object, gimli::DW_AT_location), [piece.repeat(2)]);
    let file = object::File::parse(&*object).unwrap();
    let named = |(_, relocation): (u64, object::Relocation)| match relocation.target() {
        object::RelocationTarget::Symbol(index) => file.symbol_by_index(index).unwrap().name().ok(),
        _ => None,
    };
    let names = file.section_by_name(".debug_info").unwrap().relocations().filter_map(named);
    assert_eq!(names.filter(|name| ["low", "high"].contains(name)).collect::<Vec<_>>(), ["low", "high"]);
}

#[test]
fn outlined_code_has_a_frame_and_a_line() {
    let function = |name: &str, scope: u32| {
        let stores = (1..8).map(|number| format!("store volatile i32 {number}, ptr %p, !dbg !{}\n", scope + 2));
        format!("define void @{name}(ptr %p) minsize !dbg !{scope} {{ {} ret void }}", stores.collect::<String>())
    };
    let object = compile(TRIPLES[0], &[&function("f", 10), &function("g", 20), METADATA].concat());
    let file = object::File::parse(&*object).unwrap();
    let outlined = file.symbols().find(|it| it.name().unwrap().contains("outlined.0")).unwrap().address() & !1;

    let mut frames = gimli::DebugFrame::new(section(&object, ".debug_frame"), LittleEndian);
    frames.set_address_size(4);
    let frame = frames.fde_for_address(&Default::default(), outlined, gimli::DebugFrame::cie_from_offset);
    assert_eq!(frame.unwrap().initial_address(), outlined);
    let dwarf = dwarf(&object);
    let mut rows = dwarf.unit(dwarf.units().next().unwrap().unwrap()).unwrap().line_program.unwrap().rows();
    let mut rows = std::iter::from_fn(|| rows.next_row().unwrap().map(|(_, row)| *row));
    assert!(rows.any(|row| row.address() == outlined && row.line().is_some_and(|line| [2, 6].contains(&line.get()))));
}

/// The debug records that `passes` leave of `code`.
fn records(passes: &str, code: &str) -> Vec<String> {
    let text = tinsmith(&format!("opt -mtriple={} -S {passes}", TRIPLES[0]), [code, METADATA].concat()).text().unwrap();
    let records = text.lines().filter_map(|line| line.trim().strip_prefix("#dbg_value("));
    records.map(|record| record.split(", !").next().unwrap().to_owned()).collect()
}

#[test]
fn a_variable_outlives_the_instruction_that_it_was_in() {
    let code = "
        define void @f(i32 %x) !dbg !10 {
            %y = add i32 %x, 3
            #dbg_value(i32 %y, !13, !DIExpression(), !12)
            ret void, !dbg !12
        }";
    let object = tinsmith(&format!("compile -mtriple={}", TRIPLES[0]), [code, METADATA].concat()).bytes().unwrap();
    let sum = [gimli::DW_OP_breg0.0, 0, gimli::DW_OP_lit3.0, gimli::DW_OP_plus.0, gimli::DW_OP_stack_value.0];
    assert_eq!(expressions(&object, gimli::DW_AT_location), [sum]);
}

#[test]
fn what_is_said_before_a_call_survives_its_inlining() {
    let code = "
        define internal void @g() !dbg !20 { ret void, !dbg !22 }
        define void @f(i32 %x) !dbg !10 {
            #dbg_value(i32 %x, !11, !DIExpression(), !12)
            call void @g(), !dbg !12
            ret void, !dbg !12
        }";
    assert_eq!(records("-O2", code), ["i32 %x"]);
}

#[test]
fn a_rotated_loop_does_not_show_the_next_iteration() {
    let code = "
        declare void @sink()
        define void @f(i32 %x) !dbg !10 {
        entry: br label %header
        header: %i = phi i32 [0, %entry], [%next, %body]
            %more = icmp slt i32 %i, %x
            br i1 %more, label %body, label %exit
        body: %next = add i32 %i, 1
            #dbg_value(i32 %i, !13, !DIExpression(), !12)
            call void @sink(), !dbg !12
            br label %header
        exit: ret void
        }";
    let [record] = &records("-passes=loop(loop-rotate)", code)[..] else { panic!("the record is gone") };
    assert!(record.starts_with("i32 %") && record != "i32 %next", "{record}");
}

#[test]
fn og_keeps_a_variable_that_nothing_reads() {
    let code = "
        declare i32 @source()
        define void @f() !dbg !10 {
            %y = alloca i32
            #dbg_declare(ptr %y, !13, !DIExpression(), !12)
            %first = call i32 @source(), !dbg !12
            store i32 %first, ptr %y
            %second = call i32 @source(), !dbg !12
            ret void, !dbg !12
        }";
    let is_in_a_saved_register = |level: &str| {
        let object = tinsmith(&format!("compile {level} -mtriple={}", TRIPLES[0]), [code, METADATA].concat());
        expressions(&object.bytes().unwrap(), gimli::DW_AT_location).contains(&vec![gimli::DW_OP_reg4.0])
    };
    assert!(is_in_a_saved_register("-Og") && !is_in_a_saved_register("-O1"));
}

#[test]
fn a_variable_leaves_its_slot_where_a_store_to_it_was_removed() {
    let code = "
        declare void @sink(ptr)
        define void @f() !dbg !10 {
            %y = alloca i32, !DIAssignID !40
            #dbg_assign(i1 poison, !13, !DIExpression(), !40, ptr %y, !DIExpression(), !12)
            call void @sink(ptr %y), !dbg !12
            #dbg_assign(i32 7, !13, !DIExpression(), !41, ptr %y, !DIExpression(), !12)
            call void @sink(ptr null), !dbg !12
            ret void, !dbg !12
        }
        !40 = distinct !DIAssignID()
        !41 = distinct !DIAssignID()";
    let places = expressions(&compile(TRIPLES[0], &[code, METADATA].concat()), gimli::DW_AT_location);
    let [slot, value] = &places[..] else { panic!("{places:?}") };
    assert_eq!((slot[0], &value[..]), (gimli::DW_OP_breg13.0, &[gimli::DW_OP_lit7.0, gimli::DW_OP_stack_value.0][..]));
}
