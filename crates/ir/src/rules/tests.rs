//! Checks the rules on every input of every small expression at three bits.

use super::*;

const WIDTH: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Node {
    Input(usize),
    Shape(Shape<usize>),
}

/// Expressions over two inputs, with booleans as wide as the rest.
struct Expressions {
    nodes: Vec<(Node, KnownBits)>,
}

impl Expressions {
    fn add(&mut self, shape: Shape<usize>) -> usize {
        let known = match shape {
            Shape::Constant(value) => KnownBits::constant(WIDTH, value),
            Shape::Binary(op, a, b) => self.known_bits(a).binary(op, self.known_bits(b)),
            Shape::Select(_, a, b) => self.known_bits(a).either(self.known_bits(b)),
            Shape::Compare(..) | Shape::Other => KnownBits::at_most(WIDTH, 1),
        };
        self.nodes.push((Node::Shape(shape), known));
        self.nodes.len() - 1
    }

    fn run(&self, node: usize, inputs: [u64; 2]) -> Option<u64> {
        let run = |node| self.run(node, inputs);
        match self.nodes[node].0 {
            Node::Input(index) => Some(inputs[index]),
            Node::Shape(Shape::Constant(value)) => Some(value),
            Node::Shape(Shape::Binary(op, a, b)) => evaluate(op, WIDTH, run(a)?, run(b)?),
            Node::Shape(Shape::Compare(predicate, a, b)) => Some(holds(predicate, WIDTH, run(a)?, run(b)?).into()),
            Node::Shape(Shape::Select(condition, a, b)) => run(if run(condition)? != 0 { a } else { b }),
            Node::Shape(Shape::Other) => None,
        }
    }

    /// Checks that the rules preserve `shape`, and returns whether any applied.
    fn check(&mut self, shape: Shape<usize>) -> bool {
        let count = self.nodes.len();
        let simplified = match shape {
            Shape::Binary(op, a, b) => binary(self, op, a, b),
            Shape::Compare(predicate, a, b) => compare(self, predicate, a, b),
            Shape::Select(condition, a, b) => select(self, condition, a, b),
            _ => None,
        };
        if let Some(simplified) = simplified {
            let original = self.add(shape);
            for inputs in (0..64).map(|both| [both % 8, both / 8]) {
                let wanted = self.run(original, inputs);
                assert!(wanted.is_none() || wanted == self.run(simplified, inputs), "{shape:?} on {inputs:?}");
            }
        }
        self.nodes.truncate(count);
        simplified.is_some()
    }
}

impl Graph for Expressions {
    type Value = usize;

    fn boolean_width(&self) -> u32 {
        WIDTH
    }

    fn shape(&self, value: usize) -> Shape<usize> {
        if let Node::Shape(shape) = self.nodes[value].0 { shape } else { Shape::Other }
    }

    fn known_bits(&self, value: usize) -> KnownBits {
        self.nodes[value].1
    }

    fn has_one_use(&self, _: usize) -> bool {
        true
    }

    fn constant(&mut self, width: u32, value: u64) -> usize {
        2 + truncate(value, width) as usize
    }

    fn binary(&mut self, op: BinaryOp, a: usize, b: usize) -> usize {
        binary(self, op, a, b).unwrap_or_else(|| self.add(Shape::Binary(op, a, b)))
    }

    fn compare(&mut self, predicate: IntPredicate, a: usize, b: usize) -> usize {
        compare(self, predicate, a, b).unwrap_or_else(|| self.add(Shape::Compare(predicate, a, b)))
    }

    fn select(&mut self, condition: usize, a: usize, b: usize) -> usize {
        select(self, condition, a, b).unwrap_or_else(|| self.add(Shape::Select(condition, a, b)))
    }
}

fn operations(a: usize, b: usize) -> impl Iterator<Item = Shape<usize>> {
    let binaries = BinaryOp::ALL.iter().map(move |&op| Shape::Binary(op, a, b));
    binaries.chain(IntPredicate::ALL.iter().map(move |&predicate| Shape::Compare(predicate, a, b)))
}

#[test]
fn every_rule_preserves_every_defined_result() {
    let mut graph =
        Expressions { nodes: (0..2).map(|index| (Node::Input(index), KnownBits::unknown(WIDTH))).collect() };
    for value in 0..8 {
        graph.add(Shape::Constant(value));
    }
    let leaves = 0..graph.nodes.len();
    let condition = graph.add(Shape::Compare(IntPredicate::Ult, 0, 1));
    let mut applied = 0;
    for (a, b) in leaves.clone().flat_map(|a| leaves.clone().map(move |b| (a, b))) {
        for shape in operations(a, b).chain([Shape::Select(condition, a, b)]) {
            let inner = graph.add(shape);
            for leaf in leaves.clone() {
                let mut outer: Vec<_> = operations(inner, leaf).chain(operations(leaf, inner)).collect();
                outer.extend([Shape::Select(condition, inner, leaf), Shape::Select(condition, leaf, inner)]);
                if graph.known_bits(inner).is_boolean() {
                    outer.extend(leaves.clone().map(|other| Shape::Select(inner, leaf, other)));
                }
                applied += outer.into_iter().filter(|&shape| graph.check(shape)).count();
            }
        }
    }
    assert!(applied > 100_000);
}
