//! DWARF and the size report: what they say is checked against the code that they describe.

use std::collections::HashMap;

use gimli::{AttributeValue, EndianSlice, LittleEndian};
use object::{Object, ObjectSection, ObjectSymbol};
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
