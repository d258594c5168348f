//! Webs and their sites: all that the allocator needs to know about the code.
//!
//! A web is a set of coalesced registers. A site is one instruction that reads or writes a web, and so needs it in a
//! register. Copies within a web have vanished and are not sites.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use tinsmith_ir::collections::Grouped;
use tinsmith_mir::{CompactForm, Inst, MachineFunction, Opcode, Operand, PhysReg, Reg, RegClass, SubReg, Units};

use crate::Effort;
use crate::coalesce::Coalesced;
use crate::timeline::{Point, Span, Timeline};

/// An index into [`Webs::webs`].
pub type WebId = u32;
/// An index into the sites of all webs.
pub type SiteId = u32;

/// A register that a site would like.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Hint {
    #[default]
    None,
    Register(PhysReg),
    /// Whichever register the given site gets.
    Site(SiteId),
    /// The register whose `own` part is `its` part of whichever the `other` site gets. No part means the whole.
    Part {
        other: SiteId,
        its: Option<SubReg>,
        own: Option<SubReg>,
    },
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Site {
    /// The point at which the instruction reads.
    pub at: Point,
    pub reads: bool,
    pub writes: bool,
    early: bool,
    /// Whether the instruction is a copy, which vanishes if the hint is met. Otherwise a hint only narrows it.
    pub is_copy: bool,
    pub allowed: Units,
    /// The registers with which the instruction has a compact encoding; all, if it has none.
    pub compact: Units,
    pub hints: [Hint; 2],
}

impl Site {
    /// The points at which the register is in use.
    pub fn span(&self) -> Span {
        Span { from: self.at + u32::from(!self.reads && !self.early), to: self.at + 1 + u32::from(self.writes) }
    }
}

pub struct Web {
    pub class: RegClass,
    /// How many members it has, if it is a tuple; otherwise 0.
    pub members: u8,
    /// Its only definition, if that can be repeated anywhere instead of spilling the web.
    pub remat: Option<Inst>,
    /// What storing it after each definition would cost.
    pub definition_cost: f32,
}

pub struct Webs {
    pub webs: Vec<Web>,
    pub spans: Grouped<Span>,
    /// The sites of each web, in order.
    pub sites: Grouped<Site>,
    /// The sites of all instructions, in order of instruction and first mention.
    pub sites_in_order: Vec<(WebId, SiteId)>,
    web_of: Vec<WebId>,
}

impl Webs {
    pub fn new(function: &MachineFunction, timeline: &Timeline, coalesced: Coalesced, effort: Effort) -> Self {
        let Coalesced { web_of, leaders, spans } = coalesced;
        let webs = leaders.iter().map(|&leader| function.classes[leader]).map(|class| Web {
            class,
            members: function.isa.class(class).members.len() as u8,
            remat: None,
            definition_cost: 0.0,
        });
        let mut this = Self { webs: webs.collect(), spans, sites: Grouped::new(), sites_in_order: Vec::new(), web_of };

        let mut found = Vec::with_capacity(timeline.len() as usize);
        for (at, inst) in timeline.insts(function) {
            // Branches and calls, which have no sites, are a third of the code.
            if this.is_vanished_copy(inst)
                || !inst.operands.iter().any(|it| it.reg().and_then(Reg::as_virtual).is_some())
            {
                continue;
            }
            let form = if effort == Effort::Full { function.target.compact_form(inst) } else { None };
            this.find_sites(function, at, inst, form, &mut found);
        }
        // Grouping keeps the order within a web, which tells where each site lands.
        let mut sites = Grouped::from_pairs(leaders.len(), &found);
        let mut next: Vec<SiteId> = (0..leaders.len()).map(|web| sites.range(web).start as SiteId).collect();
        let place = |&(web, _): &(WebId, Site)| {
            next[web as usize] += 1;
            (web, next[web as usize] - 1)
        };
        this.sites_in_order = found.iter().map(place).collect();
        for hint in sites.items_mut().iter_mut().flat_map(|site| &mut site.hints) {
            if let Hint::Site(site) | Hint::Part { other: site, .. } = hint {
                *site = this.sites_in_order[*site as usize].1;
            }
        }

        for (index, web) in this.webs.iter_mut().enumerate() {
            let mut definitions = sites[index].iter().filter(|site| site.writes);
            web.definition_cost = definitions.clone().map(|site| timeline.cost_at(site.at)).sum();
            if let (Some(only), None) = (definitions.next(), definitions.next()) {
                let inst = timeline.inst_at(function, only.at);
                // Making up an undefined value twice would give two, where a phi has frozen it to one.
                let is_repeatable = inst.opcode != Opcode::UNDEF
                    || matches!(sites[index], [_, reader] if timeline.block_at(reader.at) == timeline.block_at(only.at));
                if inst.uses().next().is_none() && function.isa.is_pure(inst) && is_repeatable && web.members == 0 {
                    web.remat = Some(inst.clone());
                }
            }
        }
        this.sites = sites;
        this
    }

    #[inline]
    pub fn site(&self, site: SiteId) -> &Site {
        &self.sites.items()[site as usize]
    }

    /// The web of a virtual register that the code names.
    #[inline]
    pub fn web_of(&self, register: Reg) -> Option<WebId> {
        Some(self.web_of[register.as_virtual()?.index()]).filter(|&web| web != WebId::MAX)
    }

    #[inline]
    pub fn is_vanished_copy(&self, inst: &Inst) -> bool {
        inst.as_copy().is_some_and(|(to, from)| self.web_of(to).is_some_and(|web| Some(web) == self.web_of(from)))
    }

    /// Appends the sites of `inst` to `found`; their hints are indices into `found`.
    fn find_sites(
        &self,
        function: &MachineFunction,
        at: Point,
        inst: &Inst,
        form: Option<CompactForm>,
        found: &mut Vec<(WebId, Site)>,
    ) {
        let first = found.len();
        let allowed = function.allowed(inst);
        let is_copy = inst.opcode == Opcode::COPY;
        let compact = form.map_or(Units::ALL, |form| form.registers);
        let blank = Site { at, is_copy, allowed: Units::ALL, compact, ..Site::default() };
        let mut places = SmallVec::<[Hint; 8]>::new();
        for (index, &operand) in inst.operands.iter().enumerate() {
            let Some(web) = operand.reg().and_then(|register| self.web_of(register)) else {
                places.push(operand.physical().map_or(Hint::None, Hint::Register));
                continue;
            };
            let position = (first..found.len()).find(|&each| found[each].0 == web).unwrap_or_else(|| {
                found.push((web, blank));
                found.len() - 1
            });
            places.push(Hint::Site(position as SiteId));
            let site = &mut found[position].1;
            site.reads |= operand.used().is_some();
            site.writes |= operand.defined().is_some();
            site.early |= matches!(operand, Operand::EarlyDef(_));
            let allowed = allowed.get(index).copied().unwrap_or(Units::ALL);
            site.allowed &= match operand.reg().and_then(Reg::part) {
                Some(part) => function.isa.allowed_wholes(self.webs[web as usize].class, part, allowed),
                None => allowed,
            };
        }
        if is_copy && inst.as_copy().is_none() {
            return self.hint_parts(function, inst, &places, found);
        }

        let partners = if is_copy { 0b10 } else { form.map_or(0, |form| form.two_address) };
        if partners == 0 {
            return;
        }
        let partners = Units(partners.into()).iter().map(|index| places[index]);
        let partners: SmallVec<[Hint; 2]> = partners.take(2).collect();
        if partners.contains(&places[0]) {
            return;
        }
        for (index, &partner) in partners.iter().enumerate() {
            if let Hint::Site(result) = places[0] {
                found[result as usize].1.hints[index] = partner;
            }
            if let Hint::Site(input) = partner {
                found[input as usize].1.hints[0] = places[0];
            }
        }
    }

    /// Steers both ends of each pair of the parallel `copy` to one register. `places` stands for its operands.
    #[cold]
    fn hint_parts(&self, function: &MachineFunction, copy: &Inst, places: &[Hint], found: &mut [(WebId, Site)]) {
        for ((to, from), pair) in copy.copy_pairs().zip(places.chunks_exact(2)) {
            let ends = [(pair[0], to.part()), (pair[1], from.part())];
            for ((place, own), (partner, its)) in [(ends[0], ends[1]), (ends[1], ends[0])] {
                let Hint::Site(position) = place else { continue };
                let (web, site) = &mut found[position as usize];
                let hint = match partner {
                    Hint::Site(other) if other != position => Some(Hint::Part { other, its, own }),
                    Hint::Register(register) => {
                        function.isa.super_register(register, own, self.webs[*web as usize].class).map(Hint::Register)
                    }
                    _ => None,
                };
                if let Some((vacant, hint)) = site.hints.iter_mut().find(|hint| **hint == Hint::None).zip(hint) {
                    *vacant = hint;
                }
            }
        }
    }
}
