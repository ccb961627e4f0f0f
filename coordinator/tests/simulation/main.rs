//! The real search and dispatch code on a virtual clock.

mod disk;
mod drill;
mod machine;
mod schedule;
mod world;

use std::time::Duration;

use archipel_coordinator::dispatch::RunId;
use archipel_coordinator::engine::{Engine, JobLimits, Run};
use machine::{Flaw, Machine};
use world::{SECOND, World};

const LATENCY: Duration = Duration::from_millis(1);

/// `ARCHIPEL_SCHEDULES=0..10000` asks for other seeds.
#[test]
fn no_schedule_of_faults_changes_a_result() {
    let seeds = std::env::var("ARCHIPEL_SCHEDULES").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").expect("ARCHIPEL_SCHEDULES is FIRST..END");
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let checked = std::panic::catch_unwind(|| schedule::check(seed));
        assert!(
            checked.is_ok(),
            "seed {seed} fails: repeat it with ARCHIPEL_SCHEDULES={seed}..{}",
            seed + 1
        );
    }
}

fn endless(islands: usize, lengths: &[u64]) -> std::sync::Arc<archipel_core::spec::Spec> {
    drill::spec(
        &format!(
            "[problem]\nkind = 'drill'\n[[islands]]\nalgorithm = 'ga'\ncount = {islands}\npopulation = 8\n[stop]\ntime = '1y'"
        ),
        lengths,
    )
}

fn cluster(machines: usize) -> Vec<Machine> {
    (0..machines).map(|_| Machine::new(2, 1e-3, LATENCY)).collect()
}

fn seconds_played(world: &mut World, run: u64) -> f64 {
    world.engine.snapshot(RunId(run), world.now).unwrap().into_status().counts.steps as f64 * 1e-3
}

#[test]
fn runs_share_the_workers_time_equally_whatever_their_size_and_cost() {
    let mut world =
        World::new(&[endless(8, &[5]), endless(1, &[20, 100]), endless(2, &[400])], cluster(4));
    world.pass(600 * SECOND);
    for run in 1..=3 {
        let share = seconds_played(&mut world, run) / (8.0 * 600.0);
        assert!((0.30..0.35).contains(&share), "run {run} had {share}");
    }
}

#[test]
fn a_very_slow_machine_does_not_hold_the_others_back() {
    let played = |machines| {
        let mut world = World::new(&[endless(1, &[50])], machines);
        world.pass(300 * SECOND);
        seconds_played(&mut world, 1)
    };
    let with_slow = cluster(2).into_iter().chain([Machine::new(2, 0.1, LATENCY)]).collect();
    assert!(played(with_slow) > 0.9 * played(cluster(2)));
}

#[test]
fn a_run_that_leaves_most_threads_idle_names_the_flag_that_helps() {
    let notices = |islands, lengths: &[u64]| {
        let mut world = World::new(&[endless(islands, lengths)], cluster(100));
        world.pass(20 * SECOND);
        world.engine.snapshot(RunId(1), world.now).unwrap().into_status().notices.concat()
    };
    let narrow = notices(1, &[50, 100, 400]);
    assert!(narrow.contains("at most 64 of the 200 threads") && narrow.contains("--parallel 200"));
    let mut uneven = [20; 100];
    uneven[0] = 5000;
    assert!(notices(4, &uneven).contains("search.order=arrival"));
    assert_eq!(notices(42, &[50, 100, 400]), "");
    assert_eq!(notices(1, &[1]), "", "with episodes this short, no width would help");
}

#[test]
fn a_run_that_no_worker_will_play_costs_the_others_nothing() {
    let played = |specs: &[_]| {
        let machines = (0..4).map(|_| Machine::new(2, 1e-3, 20 * LATENCY)).collect();
        let mut world = World::new(specs, machines);
        world.fingerprints.insert(RunId(2), 0);
        world.pass(30 * SECOND);
        seconds_played(&mut world, 1)
    };
    let [alone, beside] = [1, 2].map(|runs| played(&vec![endless(8, &[5]); runs]));
    assert!(beside > 0.99 * alone, "{beside} against {alone}");
}

#[test]
fn each_run_has_its_own_slow_jobs_under_way_for_several_islands_at_once() {
    let limits = JobLimits { inline: Duration::ZERO, at_once: 3 };
    let mut engine = Engine::new(SECOND, false, limits);
    let mut add = |run, islands| {
        engine.add(RunId(run), Run::new(endless(islands, &[1]), run), Duration::ZERO);
        std::iter::from_fn(|| engine.poll_job()).collect::<Vec<_>>()
    };
    let (mut first, second) = (add(1, 8), add(2, 2));
    assert_eq!([first.len(), second.len()], [3, 2]);
    assert_eq!(engine.dispatch().load().backlog, 0);

    engine.handle_job(first.swap_remove(1).run(), Duration::ZERO);
    assert_eq!(engine.dispatch().load().backlog, 8 * 8);
    assert_eq!(std::iter::from_fn(|| engine.poll_job()).count(), 1);
}

fn status(world: &mut World) -> archipel_coordinator::status::Status {
    world.engine.snapshot(RunId(1), world.now).unwrap().into_status()
}

#[test]
fn a_candidate_that_kills_its_workers_fails_by_name_after_a_few() {
    let text = "[problem]\nkind = 'drill'\nnoisy = false\n[[islands]]\nalgorithm = 'ga'\npopulation = 50\n[stop]\ntime = '1y'";
    let mut world = World::new(&[drill::spec(text, &[100])], cluster(25));
    world.killers = 0.002;
    while status(&mut world).counts.failures == 0 {
        assert!(world.kills < 8 && world.now < 600 * SECOND);
        world.pass(SECOND / 10);
    }
    let status = status(&mut world);
    assert!(status.recent_failures[0].log.contains("genome | {\"x\":[") && !status.reproducible);
}

#[test]
fn a_worker_that_gives_other_scores_is_found_and_named_at_little_cost() {
    let run = |flaw| {
        let mut machines = cluster(4);
        machines[2].flaw = flaw;
        let mut world = World::new(&[endless(8, &[50])], machines);
        world.pass(60 * SECOND);
        (status(&mut world), world.episodes_begun, world.engine.dispatch().load().episodes)
    };
    let (sound, begun, used) = run(Flaw::None);
    assert!(
        sound.reproducible && (1.005..1.02).contains(&(begun as f64 / used as f64)),
        "{begun} {used}"
    );
    let (skewed, ..) = run(Flaw::Skewed);
    assert!(!skewed.reproducible && skewed.notices[0].contains("worker 2 disagrees"), "{skewed:?}");
}

#[test]
fn a_run_without_a_worker_is_waiting_and_its_clock_stands() {
    let mut world = World::new(&[endless(1, &[50])], cluster(1));
    world.machines[0].frozen_until = 100 * SECOND;
    world.pass(99 * SECOND);
    assert!(status(&mut world).waiting && world.engine.dispatch().load().waiting_runs == 1);
    world.pass(11 * SECOND);
    let status = status(&mut world);
    assert!(!status.waiting && (status.seconds - 10.0).abs() < 0.1, "{status:?}");
}

#[test]
fn machines_that_die_of_any_episode_convict_no_candidate() {
    let text = "[problem]\nkind = 'drill'\nnoisy = false\n[[islands]]\nalgorithm = 'ga'\npopulation = 4\n[stop]\ntime = '1y'";
    let mut machines: Vec<_> = (0..10).map(|_| Machine::new(1, 1e-3, LATENCY)).collect();
    machines[3..]
        .iter_mut()
        .for_each(|machine| (machine.flaw, machine.seconds_per_step) = (Flaw::Dies, 5e-5));
    let mut world = World::new(&[drill::spec(text, &[6_000])], machines);
    world.pass(300 * SECOND);
    let status = status(&mut world);
    assert!(world.kills > 20 && status.counts.generations > 3 && status.reproducible, "{status:?}");
}
