use std::collections::BTreeSet;

use super::*;

fn list(max_records: usize) -> Block {
    Block::List { fields: vec![Gene::integer(0, 99), Gene::Choice { options: 3 }], max_records }
}

#[test]
fn children_stay_in_the_space() {
    let space = Space::new(vec![
        Block::of(Gene::real(-1.0, 1.0), 70),
        list(4),
        Block::of(Gene::Real { min: 1e-6, max: 1e3, log: true }, 2),
        Block::of(Gene::Integer { min: 1, max: 1000, log: true }, 2),
        Block::Permutation { length: 9 },
        Block::of(Gene::integer(-2, 2), 3),
        Block::of(Gene::Choice { options: 4 }, 3),
        // Blocks that leave no freedom.
        Block::of(Gene::real(2.0, 2.0), 1),
        Block::of(Gene::integer(5, 5), 1),
        Block::of(Gene::Choice { options: 1 }, 1),
        Block::Permutation { length: 1 },
        list(0),
    ]);
    let stream = &mut Stream::new(1);
    let (mut mother, mut child) = (space.sample(stream), Vec::new());
    for strength in [1e-12, 0.1, 1.0].repeat(3000) {
        space.cross(&mother, &space.sample(stream), &mut child, stream);
        assert!(space.contains(&child), "{child:?}");
        space.mutate(&mut child, strength, stream);
        assert!(space.contains(&child), "{child:?}");
        mother.clone_from(&child);
    }
}

#[test]
fn the_weakest_mutation_reaches_every_discrete_genome() {
    for (block, genomes) in [
        (Block::of(Gene::integer(-2, 2), 2), 25),
        (Block::of(Gene::Integer { min: 1, max: 6, log: true }, 1), 6),
        (Block::of(Gene::Choice { options: 3 }, 3), 27),
        (Block::Permutation { length: 4 }, 24),
        (Block::List { fields: vec![Gene::Choice { options: 2 }], max_records: 3 }, 15),
    ] {
        let (space, stream) = (Space::new(vec![block]), &mut Stream::new(2));
        let (mut genes, mut seen) = (space.sample(stream), BTreeSet::new());
        for _ in 0..2000 {
            space.mutate(&mut genes, 1e-12, stream);
            seen.insert(format!("{genes:?}"));
        }
        assert_eq!(seen.len(), genomes, "{space:?}");
    }
}

#[test]
fn an_integer_always_steps_even_from_a_bound() {
    let stream = &mut Stream::new(3);
    for value in [0.0, 4.0, 9.0].repeat(100) {
        assert_eq!((number::step(Gene::integer(0, 9), value, 1e-9, stream) - value).abs(), 1.0);
    }
}

#[test]
fn equal_parents_have_an_equal_child() {
    let blocks =
        vec![Block::of(Gene::real(0.0, 1.0), 3), Block::Permutation { length: 8 }, list(6)];
    let (space, stream, mut child) = (Space::new(blocks), &mut Stream::new(4), Vec::new());
    for _ in 0..100 {
        let parent = space.sample(stream);
        space.cross(&parent, &parent, &mut child, stream);
        assert_eq!(child, parent);
    }
}
