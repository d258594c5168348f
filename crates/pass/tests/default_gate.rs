//! The default gate lasts for the whole process, so it has a test program of its own.

use std::sync::Arc;

use tinsmith_pass::ir::{ModuleLevel, ModuleUnit};
use tinsmith_pass::{BisectGate, Context, DefaultGateAlreadySet, FnPass, Pipeline, Preserved, Run, set_default_gate};

#[test]
fn the_default_gate_serves_contexts_without_their_own_and_is_set_once() {
    let pipeline = Pipeline::<ModuleLevel>::of(FnPass::optional("pass", |_, _| Ok(Preserved::NONE)));
    let runs = |run: &Run| !pipeline.run(&mut ModuleUnit::new(&mut Default::default(), None), run).unwrap().is_all();
    let (plain, mut own) = (Context::new(), Context::new());
    own.set_gate(Arc::new(BisectGate::with_limit(None)));
    let under_way = plain.start();

    assert_eq!(set_default_gate(Arc::new(BisectGate::with_limit(Some(0)))), Ok(()));
    assert_eq!([runs(&under_way), runs(&plain.start()), runs(&own.start())], [true, false, true]);
    assert_eq!(set_default_gate(Arc::new(BisectGate::with_limit(None))), Err(DefaultGateAlreadySet));
}
