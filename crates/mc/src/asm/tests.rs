use super::*;
use crate::{Definition, Format, Object, SectionSpec, elf};

static ADDRESS: RelocKind = RelocKind::data(elf::RelocationType(2), 4);

/// One instruction, `hop TARGET`: a distance in one byte if it fits, and otherwise 0x80 and two more.
struct Toy;

impl Dialect for Toy {
    fn syntax(&self) -> Syntax {
        Syntax {
            comment: "@",
            endian: Endianness::Little,
            word_bytes: 4,
            align_is_exponent: true,
            nop: &[0x90],
            data_mapping: None,
        }
    }

    fn data_relocation(&self, bytes: usize) -> Option<&'static RelocKind> {
        (bytes == 4).then_some(&ADDRESS)
    }

    fn instruction(&mut self, assembler: &mut Assembler<'_>, line: &mut Scanner<'_>) -> Result<()> {
        line.expect("hop")?;
        let target = assembler.expression(line)?;
        let distance = assembler.distance_to(&target).unwrap_or(0);
        match i8::try_from(distance).ok().filter(|_| assembler.least_size() <= 1) {
            Some(short) => assembler.output().bytes.push(short as u8),
            None => assembler.output().bytes.extend([0x80, distance as u8, (distance >> 8) as u8]),
        }
        Ok(())
    }
}

fn run(text: &str) -> std::result::Result<Fragment, Error> {
    assemble(text, &mut Toy, "0", &Definitions::default()).map(|(code, _)| code)
}

fn bytes(text: &str) -> Vec<u8> {
    run(text).unwrap().bytes
}

#[test]
fn expressions_follow_the_gnu_precedences() {
    assert_eq!(
        bytes(".byte 1 + 2 * 3, 1 | 2 + 4, 1 << 2 * 2, -1, ~0xf0 & 0xff, 'a', 0b101, 010, 2 < 3 && 1"),
        [7, 7, 8, 255, 15, 97, 5, 8, 1]
    );
    assert_eq!(
        bytes("n = 3; .set m, n * 2; .short m @ six\n.ascii \"a;\\n\\101\" /* ; */ // .byte 1"),
        [6, 0, 97, 59, 10, 65]
    );
}

#[test]
fn adjacent_strings_are_one() {
    assert_eq!(bytes(r#".ascii "" "a\0"; .asciz "b" "c", "d""#), b"a\0bc\0d\0");
}

#[test]
fn labels_settle_as_instructions_grow() {
    assert_eq!(bytes("1: hop 1f; hop 1b; 1: hop ."), [2, 255, 0]);
    let code = bytes("hop end; .space 127; end: .byte end - start; .set start, end - 130");
    assert_eq!((&code[..3], code[130]), (&[0x80, 130, 0][..], 130));
    assert_eq!(bytes(".byte 1; .p2align 2; .byte 2; .balign 2, 7"), [1, 0x90, 0x90, 0x90, 2, 7]);
}

#[test]
fn macros_repetitions_and_conditions_expand() {
    let sum = ".macro sum from, to=3\n.byte \\from\n.if \\to - \\from\nsum \"(\\from+1)\", \\to\n.endif\n.endm\n";
    assert_eq!(bytes(&format!("{sum}sum 1\nsum to=5, from=5")), [1, 2, 3, 5]);
    assert_eq!(
        bytes(".rept 2; .irp x, 1, 2; .byte \\x; .endr; .endr; .irpc d, 34; .byte \\d\\()0; .endr"),
        [1, 2, 1, 2, 30, 40]
    );
    assert_eq!(
        bytes(".ifc a, b; .byte 1; .elseif 1; .ifdef x; .byte 2; .else; .byte 3; .endif; .else; .byte 4; .endif"),
        [3]
    );
}

#[test]
fn other_sections_and_symbols_reach_the_object() {
    let code =
        run(".byte 0; .globl f; f: 1: .byte 1; .pushsection .table, \"aw\"; t: .long 1b; .popsection; .size f, . - f")
            .unwrap();
    let format = Format {
        machine: elf::EM_ARM,
        flags: elf::FileFlags(0),
        is_64: false,
        endian: Endianness::Little,
        has_addends: false,
        type_prefix: '%',
    };
    let mut object = Object::new(format);
    let text = object.section(SectionSpec::conventional(".text"));
    object.append(text, code).unwrap();
    let [f, t] = ["f", "t"].map(|name| object.symbol(object.find_symbol(name).unwrap()));
    assert_eq!((f.definition, f.size, f.is_local(), t.is_local()), (Definition::At(text, 1), 1, false, true));
    assert!(object.into_elf().is_ok());
}

#[test]
fn mistakes_are_located_and_limits_hold() {
    let place = |text| run(text).map(drop).map_err(|error| (error.line, error.fault.column, error.fault.message));
    assert_eq!(place("\n  .byte 1, 256"), Err((2, 11, "the value does not fit in 8 bits".into())));
    assert_eq!(place("hop 3f"), Err((1, 4, "there is no such label".into())));
    assert_eq!(place("x: skip"), Err((1, 3, "expected 'hop'".into())));
    for text in [
        ".macro m; m; .endm; m",
        ".rept 1 << 40; .byte 0; .endr",
        ".space 1 << 40",
        &format!(".byte {}", "(".repeat(999)),
    ] {
        assert!(run(text).unwrap_err().to_string().contains("limit"), "{text}");
    }
}
