//! Checks the analyses against their definitions on seeded random graphs.

use cranelift_entity::EntityRef;

use super::*;

/// The blocks reachable from `start` without passing `avoided`.
fn reach(edges: &[Vec<usize>], start: usize, avoided: usize) -> Vec<bool> {
    let mut seen = vec![false; edges.len()];
    let mut pending = vec![start];
    while let Some(block) = pending.pop() {
        if block != avoided && !std::mem::replace(&mut seen[block], true) {
            pending.extend(&edges[block]);
        }
    }
    seen
}

#[test]
fn analyses_match_their_definitions() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let count = random.usize(1..14);
        let edges: Vec<Vec<usize>> =
            (0..count).map(|_| (0..random.usize(..4)).map(|_| random.usize(..count)).collect()).collect();
        let cfg = Cfg::new(count, Block::new(0), |block| edges[block.index()].iter().map(|&to| Block::new(to)));
        let tree = DominatorTree::new(&cfg);
        let forest = LoopForest::new(&cfg, &tree);
        let reachable = reach(&edges, 0, usize::MAX);
        for a in 0..count {
            let without = reach(&edges, 0, a);
            for (b, &bypasses) in without.iter().enumerate() {
                assert_eq!(tree.dominates(Block::new(a), Block::new(b)), !bypasses, "{edges:?}");
            }
            let latches: Vec<usize> =
                (0..count).filter(|&b| reachable[b] && !without[b] && edges[b].contains(&a)).collect();
            assert_eq!(forest.is_header(Block::new(a)), !latches.is_empty(), "{edges:?}");
            let Some(this) = forest.innermost(Block::new(a)).filter(|_| !latches.is_empty()) else { continue };
            for b in (0..count).filter(|&b| reachable[b]) {
                let inside = b == a || latches.iter().any(|&latch| reach(&edges, b, a)[latch]);
                assert_eq!(forest.contains(this, Block::new(b)), inside, "{edges:?}");
                assert_eq!(forest.blocks(this).contains(&Block::new(b)), inside, "{edges:?}");
            }
        }
    }
}
