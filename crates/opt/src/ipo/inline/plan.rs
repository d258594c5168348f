//! `plan-inlining`: marks as `alwaysinline` the calls whose inlining makes the program smaller.
//!
//! The inliner sees one caller at a time, before that is simplified. This pass sees every call of a finished function,
//! each with its own constants, and sets what they would all grow by against the bytes of the function, which would go.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use tinsmith_ir::graph::{DominatorTree, LoopForest, components};
use tinsmith_ir::{Attr, Body, GlobalId, Linkage, Op, Value};
use tinsmith_pass::ir::ModuleUnit;
use tinsmith_pass::{PassResult, Preserved, Run};

use super::cost::{self, Allowance, CHAIN_LIMIT, FOR_MIN_SIZE_IN_LOOP, FOR_SIZE_IN_LOOP};
use super::{CALLER_LIMIT, attributes};
use crate::analysis::linkage::is_interposable;
use crate::analysis::size;
use crate::ipo::{References, edit_body, is_changeable, is_plain, load_bodies};

/// A function with more calls than this is not weighed as a whole, since each call takes a walk over it.
const CALL_LIMIT: usize = 12;
/// How likely it is, in percent, that no other module keeps an inline function which this one drops.
const UNSHARED: i32 = 80;

type Site = (GlobalId, Value);

struct Planner<'a> {
    unit: &'a ModuleUnit<'a>,
    loops: FxHashMap<GlobalId, LoopForest>,
}

pub fn run(unit: &mut ModuleUnit<'_>, run: &Run) -> PassResult {
    load_bodies(unit.module)?;
    let (module, references) = (&*unit.module, References::new(unit.module)?);
    let mut planner = Planner { unit, loops: FxHashMap::default() };
    // The longest chain of marked calls that starts in each function.
    let (mut depths, mut marked) = (SecondaryMap::<GlobalId, u32>::new(), Vec::new());
    let callers = |index: usize| {
        references.operands[GlobalId::from_u32(index as u32)].iter().map(|(caller, _)| caller.as_u32() as usize)
    };
    for group in components(module.global_count(), callers).iter().rev() {
        for id in group.iter().map(|&index| GlobalId::from_u32(index as u32)) {
            if module.is_removed(id) || module[id].as_function().is_none() || module[id].is_declaration() {
                continue;
            }
            let sites = references.operands[id].iter().filter(|(_, site)| site.index == 0);
            let sites: Vec<Site> = sites.map(|&(caller, site)| (caller, site.user)).collect();
            let may_go = module[id].linkage.is_discardable() && !references.is_address_taken[id];
            let chosen = planner.choose(id, &*module.body(id)?, sites, may_go, depths[id]);
            for &(caller, _) in &chosen {
                depths[caller] = depths[caller].max(depths[id] + 1);
            }
            marked.extend(chosen);
        }
    }
    for &(caller, call) in &marked {
        edit_body(unit.module, caller, |_, body| {
            body.call_site_mut(body.op(call).call_site().expect("a call")).0.attributes.insert(Attr::AlwaysInline);
        })?;
    }
    run.count("plan-inlining", "calls marked", marked.len());
    Ok(Preserved::CFG.if_changed(!marked.is_empty()))
}

impl Planner<'_> {
    /// Those of `sites` to inline. `depth` is not zero if the callee is itself about to grow.
    fn choose(&mut self, id: GlobalId, callee: &Body, mut sites: Vec<Site>, may_go: bool, depth: u32) -> Vec<Site> {
        let (module, function) = (&*self.unit.module, self.unit.module.function(id));
        if sites.is_empty()
            || function.attributes.has(Attr::NoInline)
            || is_interposable(module, id)
            || !callee.labels().is_empty()
        {
            return Vec::new();
        }
        if let ([only], true) = (&sites[..], may_go && module[id].linkage.is_local()) {
            let is_inlined = depth + 1 < CHAIN_LIMIT && self.growth(*only, id, callee, Allowance::ONLY_CALL).is_some();
            return if is_inlined { sites } else { Vec::new() };
        }
        // A caller that wants speed has already taken more than this pass would give it.
        let is_for_size = |&(caller, _): &Site| module.function(caller).optimizes_for_size();
        if depth > 0 || !sites.iter().any(is_for_size) {
            return Vec::new();
        }
        if may_go && sites.len() <= CALL_LIMIT {
            let bytes = size::of_function(module, &self.unit.capabilities(id), function, callee);
            let mut credit = match module[id].linkage {
                Linkage::AvailableExternally => 0,
                linkage if linkage.is_local() => bytes,
                _ => bytes * UNSHARED / 100,
            };
            credit += sites.iter().map(|&site| self.worth(site)).sum::<i32>();
            let spend = |left: i32, &site: &Site| Some(left - self.growth(site, id, callee, Allowance::bytes(left))?);
            if sites.iter().try_fold(credit, spend).is_some() {
                return sites;
            }
        }
        sites.retain(|site| {
            let worth = self.worth(*site);
            is_for_size(site) && self.growth(*site, id, callee, Allowance::bytes(worth)).is_some()
        });
        sites
    }

    /// The bytes that the time of the call is worth.
    fn worth(&mut self, (caller, call): Site) -> i32 {
        let module = &*self.unit.module;
        let Ok(body) = module.body(caller) else { return 0 };
        let loops = self.loops.entry(caller).or_insert_with(|| {
            let cfg = body.cfg();
            LoopForest::new(&cfg, &DominatorTree::new(&cfg))
        });
        match body.block_of(call).map_or(0, |block| loops.block_depth(block)) {
            0 => 0,
            _ if module.function(caller).attributes.has(Attr::MinSize) => FOR_MIN_SIZE_IN_LOOP,
            _ => FOR_SIZE_IN_LOOP,
        }
    }

    /// How much the caller grows, if the call can be inlined within `allowance`.
    fn growth(&self, (caller, inst): Site, id: GlobalId, callee: &Body, allowance: Allowance) -> Option<i32> {
        let (module, body) = (&*self.unit.module, self.unit.module.body(caller).ok()?);
        let call =
            body.as_call(inst).filter(|&call| is_plain(module, call) && !matches!(body.op(inst), Op::CallBr(..)))?;
        if call.has(module, Attr::NoInline)
            || call.has(module, Attr::AlwaysInline)
            || call.convention != module.function(id).convention
            || !is_changeable(module, caller)
            || body.value_count() > CALLER_LIMIT
        {
            return None;
        }
        let live = cost::walk(module, &self.unit.capabilities(caller), &body, call, id, callee, allowance)?;
        attributes::are_compatible(module.function(caller), module.function(id), false).then_some(live.growth)
    }
}
