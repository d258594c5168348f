//! `btf`: what any correct code generator must reproduce of an object, as sets of plain statements.
//!
//! No statement depends on the numbers or order of types, on offsets in code, or on how often a relocation occurs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSection, ObjectSymbol, RelocationTarget, SymbolKind};
use rayon::prelude::*;

use super::Tally;
use super::btf::{Btf, Table, Type};
use super::corpus::{Bench, Case};
use super::elf::{Elf, LOAD_WIDE, SLOT, hex};

/// What llc may call for `unreachable`.
const TRAP: &str = "__bpf_trap";
/// The kinds of CO-RE relocation whose value is the number of a type.
const TYPE_IDS: [u32; 2] = [6, 7];
/// An object that cites this many lines must share half of them with ours.
const MANY_LINES: usize = 20;

struct Facts {
    exact: BTreeSet<String>,
    /// The definitions of named types, of which we may have more, after the kind and name of each.
    types: BTreeSet<(String, String)>,
    /// The text of each file and line.
    lines: BTreeMap<(String, u32), String>,
}

struct Reader<'a> {
    elf: &'a Elf<'a>,
    btf: Btf<'a>,
    /// Whether to leave out what depends on inlining and on the removal of dead code.
    is_reoptimised: bool,
    facts: BTreeSet<String>,
}

impl Reader<'_> {
    fn is_optional(&self, ty: &Type) -> bool {
        match ty.kind {
            "decl_tag" => self.is_optional(self.btf.get(ty.size_or_type)),
            "func" => self.is_reoptimised && ty.count != 1,
            _ => self.is_reoptimised && ty.words.first() != Some(&1),
        }
    }

    fn declarations(&mut self) {
        for ty in &self.btf.types {
            if matches!(ty.kind, "func" | "var" | "decl_tag") && !self.is_optional(ty) {
                self.facts.insert(self.btf.definition(ty));
            }
            for member in ty.words.chunks(3).filter(|_| ty.kind == "datasec") {
                let variable = self.btf.get(member[0]);
                if !self.is_optional(variable) {
                    self.facts.insert(format!("datasec {} holds {} of size {}", ty.name, variable.name, member[2]));
                }
            }
        }
    }

    fn functions(&mut self) -> Result<()> {
        let functions = self.elf.definitions(SymbolKind::Text);
        let starts: BTreeSet<_> =
            functions.map(|it| (it.section_name.to_owned(), it.symbol.address() as u32)).collect();
        for (section, record) in self.btf.records(Table::Functions)? {
            let (ty, is_start) = (self.btf.get(record[1]), starts.contains(&(section.clone(), record[0])));
            if !self.is_optional(ty) {
                self.facts
                    .insert(format!("func_info in {section}, at a start: {is_start}, {}", self.btf.definition(ty)));
            }
        }
        for table in [Table::Functions, Table::Lines] {
            let places: Vec<_> = self.btf.records(table)?.into_iter().map(|(section, it)| (section, it[0])).collect();
            let is_ordered = places.is_sorted_by(|a, b| a.0 != b.0 || a.1 < b.1);
            let is_inside = places.iter().all(|(section, at)| (*at as usize) < self.elf.section(section).len());
            self.facts.insert(format!("{table:?}: in order: {is_ordered}, in range: {is_inside}"));
        }
        Ok(())
    }

    fn relocations(&mut self) -> Result<()> {
        for (section, record) in self.btf.records(Table::Relocations)? {
            let &[offset, ty, access, kind, ..] = &*record else { bail!("a CO-RE record is too short") };
            let code = self.elf.section(&section).get(offset as usize..).unwrap_or_default();
            let slots = self.elf.instructions(&code[..code.len().min(2 * SLOT)]);
            // The operand that libbpf checks and then replaces.
            let value = match *slots {
                [low, high] if low.opcode == LOAD_WIDE => {
                    i64::from(high.immediate) << 32 | i64::from(low.immediate as u32)
                }
                [access, ..] if matches!(access.opcode & 7, 1..=3) => access.offset.into(),
                [arithmetic, ..] if matches!(arithmetic.opcode & 15, 4 | 7) => arithmetic.immediate.into(),
                _ => bail!("the CO-RE relocation at {section}+{offset} has nothing to patch"),
            };
            let value =
                if TYPE_IDS.contains(&kind) && value == ty.into() { "its number".into() } else { value.to_string() };
            let (access, place) = (self.btf.string(access), if self.is_reoptimised { "" } else { &section });
            self.facts
                .insert(format!("CO-RE kind {kind} {access} {place} holds {value}, of {}", self.btf.reference(ty)));
        }
        Ok(())
    }

    /// The symbols that loaders, linkers and skeletons see, and the contents of variables and maps.
    fn symbols(&mut self) -> Result<()> {
        let (file, is_reoptimised) = (&self.elf.0, self.is_reoptimised);
        for symbol in file.symbols().filter(|symbol| symbol.is_undefined() && !is_reoptimised) {
            self.facts.insert(format!("undefined symbol {} {:?}", symbol.name()?, symbol.flags()));
        }
        for it in self.elf.definitions(SymbolKind::Text).chain(self.elf.definitions(SymbolKind::Data)) {
            let (name, is_function) = (it.name, it.symbol.kind() == SymbolKind::Text);
            let is_described = || self.btf.types.iter().any(|ty| ty.kind == "var" && ty.name == name);
            if it.symbol.is_local() && (is_reoptimised || !is_function && !is_described()) {
                continue;
            }
            self.facts.insert(format!(
                "symbol {name} {:?} in {} {:?}",
                it.symbol.flags(),
                it.section_name,
                it.section.kind()
            ));
            if is_function {
                continue;
            }
            let mut bytes = it.bytes.to_vec();
            for (offset, relocation) in it.section.relocations() {
                let at = offset.wrapping_sub(it.symbol.address()) as usize;
                let Some(pointer) = bytes.get_mut(at..at.saturating_add(8)) else { continue };
                let RelocationTarget::Symbol(target) = relocation.target() else { continue };
                let target = file.symbol_by_index(target)?;
                let target = match target.section_index().filter(|_| target.kind() == SymbolKind::Section) {
                    Some(section) => file.section_by_index(section)?.name()?,
                    None => target.name()?,
                };
                pointer.fill(0);
                self.facts.insert(format!("variable {name}+{at} points to {target} by {:?}", relocation.flags()));
            }
            let contents = hex(&bytes);
            self.facts.insert(format!(
                "variable {name} of size {} holds {}",
                it.symbol.size(),
                contents.trim_end_matches('0')
            ));
        }
        Ok(())
    }
}

impl Facts {
    fn of(object: &[u8], is_reoptimised: bool) -> Result<Facts> {
        let elf = Elf::parse(object)?;
        let mut reader = Reader { elf: &elf, btf: Btf::read(&elf)?, is_reoptimised, facts: BTreeSet::new() };
        reader.declarations();
        reader.functions()?;
        reader.relocations()?;
        reader.symbols()?;
        let Reader { btf, mut facts, .. } = reader;
        facts.retain(|fact| !fact.contains(TRAP));
        let is_named =
            |ty: &&Type| matches!(ty.kind, "struct" | "union" | "enum" | "enum64" | "typedef") && !ty.name.is_empty();
        let types =
            btf.types.iter().filter(is_named).map(|ty| (format!("{} {}", ty.kind, ty.name), btf.definition(ty)));
        let lines =
            btf.records(Table::Lines)?.into_iter().map(|(_, it)| ((btf.string(it[1]), it[3] >> 10), btf.string(it[2])));
        Ok(Facts { exact: facts, types: types.collect(), lines: lines.collect() })
    }
}

/// Checks our object against LLVM's, and returns how many distinct CO-RE relocations they have.
fn compare(bench: &Bench<'_>, case: &Case) -> Result<usize> {
    let is_reoptimised = bench.options.optimize;
    let ours = Facts::of(&bench.build(case)?, is_reoptimised)?;
    let theirs = Facts::of(&case.llvm_object, is_reoptimised).context("in LLVM's object")?;
    let (missing, extra) = (theirs.exact.difference(&ours.exact).next(), ours.exact.difference(&theirs.exact).next());
    ensure!(missing.or(extra).is_none(), "missing: {missing:.300?}\n    unexpected: {extra:.300?}");
    // After another optimiser, a type that only a vanished function used may be absent.
    let is_needed = |name: &String| !is_reoptimised || ours.types.iter().any(|(own, _)| own == name);
    if let Some((_, definition)) = theirs.types.difference(&ours.types).find(|(name, _)| is_needed(name)) {
        bail!("missing or different: {definition:.300}");
    }
    let shared: Vec<_> =
        theirs.lines.iter().filter_map(|(place, text)| Some((place, text, ours.lines.get(place)?))).collect();
    if let Some(((file, line), ..)) = shared.iter().find(|(_, text, own)| text != own) {
        bail!("line_info has the wrong text for {file}:{line}");
    }
    let (shared, all) = (shared.len(), theirs.lines.len());
    ensure!(all < MANY_LINES || 2 * shared >= all, "line_info cites only {shared} of LLVM's {all} lines");
    Ok(ours.exact.iter().filter(|fact| fact.starts_with("CO-RE")).count())
}

pub fn run(bench: &Bench<'_>, tally: &mut Tally) -> Result<()> {
    let (sources, mut relocations) = (bench.selftests(|_| true)?, 0);
    for target in ["bpfel", "bpfeb"] {
        let cases = bench.cases(&sources, target)?;
        for (case, verdict) in cases.iter().zip(cases.par_iter().map(|case| compare(bench, case)).collect::<Vec<_>>()) {
            relocations += tally.record(&format!("{} for {target}", case.source.name), verdict).unwrap_or(0);
        }
    }
    println!("Compared {relocations} distinct CO-RE relocations");
    Ok(())
}
