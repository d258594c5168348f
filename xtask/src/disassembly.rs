//! Machine code as `llvm-objdump` prints it.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell::output;

#[derive(Debug, PartialEq)]
pub struct Instruction {
    pub address: u32,
    /// Without comments. Data among the code are directives, such as `.word`.
    pub text: String,
    /// Where it branches to, if it says so.
    pub target: Option<u32>,
}

impl Instruction {
    fn parse(line: &str) -> Option<Instruction> {
        let (address, rest) = line.split_once(':')?;
        let code = rest.split_once('\t')?.1.split('@').next()?;
        let (code, symbol) = code.split_once(" <").map_or((code, None), |(code, symbol)| (code, Some(symbol)));
        let target = symbol.and_then(|_| u32::from_str_radix(code.rsplit_once("0x")?.1, 16).ok());
        let text = code.split_whitespace().collect::<Vec<_>>().join(" ");
        Some(Instruction { address: u32::from_str_radix(address.trim(), 16).ok()?, text, target })
    }

    pub fn mnemonic(&self) -> &str {
        self.text.split(' ').next().unwrap_or_default()
    }
}

pub fn parse(listing: &str) -> Vec<Instruction> {
    listing.lines().filter_map(Instruction::parse).collect()
}

/// The instructions of `file` that the `options` ask for.
pub fn of(file: &Path, options: &[String]) -> Result<Vec<Instruction>> {
    let mut objdump = Command::new("llvm-objdump-22");
    Ok(parse(&output(objdump.args(["--no-show-raw-insn", "--no-print-imm-hex"]).args(options).arg(file))?))
}

pub fn side_by_side(columns: &[Vec<String>]) -> String {
    let widths: Vec<usize> = columns.iter().map(|column| column.iter().map(String::len).max().unwrap_or(0)).collect();
    let line = |row: usize| {
        let cell = |(column, &width): (&Vec<String>, &usize)| format!("{:width$}", column.get(row).map_or("", |it| it));
        format!("{}\n", columns.iter().zip(&widths).map(cell).collect::<Vec<_>>().join(" | ").trim_end())
    };
    (0..columns.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_code_branches_and_data() {
        let listing = "a.elf:\tfile format elf32-littlearm\n\n00000100 <f>:\n\
                       \x20    100:      \tldr\tr0, [pc, #4]            @ 0x108 <f+0x8>\n\
                       \x20    102:      \tcbz\tr0, 0x1a6 <g+0x6> @ imm = #160\n\
                       60000108: 01 00 00 00  \t.word\t0x00000001\n";
        let found: Vec<_> = parse(listing).into_iter().map(|it| (it.address, it.text, it.target)).collect();
        let expected = [
            (0x100, "ldr r0, [pc, #4]", None),
            (0x102, "cbz r0, 0x1a6", Some(0x1a6)),
            (0x6000_0108, ".word 0x00000001", None),
        ];
        assert_eq!(found, expected.map(|(address, text, target)| (address, text.to_owned(), target)));
    }

    #[test]
    fn lines_up_columns_of_any_length() {
        let columns = [vec!["long".to_owned()], vec!["a".to_owned(), "b".to_owned()]];
        assert_eq!(side_by_side(&columns), "long | a\n     | b\n");
    }
}
