//! The public API of the `archipel` crate, used as a program may use it. Most of this test is that
//! it compiles: add to it, but change nothing to make it compile again.

use std::borrow::Cow;
use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::process::ExitCode;

use archipel::{Candidate, Episode, Error, Goal, Outcome, Parameter, Problem, Registry, Stream};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{from_value, json, to_value};

/// Compiles if the type has all of the bounds.
macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: fn() = {
            fn check<T: ?Sized + $($bounds)+>() {}
            check::<$type>
        };
    };
}

implements!(Registry: Send + Sync + Unpin + 'static);
implements!(Candidate<'static>: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);
implements!(Episode<'static>: Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe);
implements!(Parameter: Clone + Debug + Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
implements!(Outcome: Clone + Debug + Default + PartialEq + Serialize + DeserializeOwned);
implements!(Outcome: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
implements!(Goal: Copy + Debug + Eq + Serialize + DeserializeOwned);
implements!(Goal: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
implements!(Stream: Clone + Debug + Eq + Serialize + DeserializeOwned);
implements!(Stream: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + 'static);
implements!(dyn Problem: Send + Sync + 'static);

const _: fn(Registry) -> ExitCode = archipel::main;
const _: fn() -> Registry = Registry::builtin;
const _: fn(Registry, Least) -> Registry = Registry::with;
const _: fn(Error) -> Box<dyn std::error::Error + Send + Sync> = |error| error;

const _: fn(&'static str, RangeInclusive<f64>) -> Parameter = Parameter::real;
const _: fn(String, RangeInclusive<f64>) -> Parameter = Parameter::real;
const _: fn(&'static str, RangeInclusive<i64>) -> Parameter = Parameter::integer;
const _: fn(String, RangeInclusive<i64>) -> Parameter = Parameter::integer;
const _: fn(&'static str, &[&'static str]) -> Parameter = Parameter::choice;
const _: fn(String, &[String]) -> Parameter = Parameter::choice;
const _: fn(&'static str, usize) -> Parameter = Parameter::permutation;
const _: fn(String, usize) -> Parameter = Parameter::permutation;
const _: fn(Parameter) -> Parameter = Parameter::log;
const _: fn(Parameter, usize) -> Parameter = Parameter::length;
const _: fn(Parameter, f64) -> Parameter = Parameter::spread;

// What these return outlives the name that was asked for.
type Read<T> = fn(&Candidate<'static>, &str) -> T;
const _: Read<f64> = Candidate::real;
const _: for<'a> fn(&'a Candidate<'static>, &str) -> &'a [f64] = Candidate::reals;
const _: Read<i64> = Candidate::integer;
const _: Read<Vec<i64>> = Candidate::integers;
const _: for<'a> fn(&'a Candidate<'static>, &str) -> &'a str = Candidate::choice;
const _: for<'a> fn(&'a Candidate<'static>, &str) -> Vec<&'a str> = Candidate::choices;
const _: Read<Vec<usize>> = Candidate::permutation;

const _: fn(&Episode<'static>) -> u64 = Episode::seed;
const _: fn(&Episode<'static>) -> Stream = Episode::stream;
const _: fn(&Episode<'static>) -> bool = Episode::is_cancelled;

// Both are covariant.
const _: for<'a> fn(&'a Candidate<'static>) -> &'a Candidate<'a> = |candidate| candidate;
const _: for<'a> fn(&'a Episode<'static>) -> &'a Episode<'a> = |episode| episode;

const _: fn(f64) -> Outcome = Outcome::new;
const _: fn(Outcome, f64) -> Outcome = Outcome::violation;
const _: fn(Outcome, u64) -> Outcome = Outcome::steps;
const _: fn(Outcome, &'static str, f64) -> Outcome = Outcome::metric;
const _: fn(Outcome, String, f64) -> Outcome = Outcome::metric;
const _: fn(Outcome, Cow<'static, str>, f64) -> Outcome = Outcome::metric;
const _: fn(&Outcome) -> Option<String> = Outcome::flaw;

const _: fn(Goal, f64) -> f64 = Goal::cost;
const _: fn(Goal, f64) -> f64 = Goal::score;

const _: fn(u64) -> Stream = Stream::new;
const _: fn(&mut Stream) -> u64 = Stream::bits;
const _: fn(&mut Stream, usize) -> usize = Stream::below;
const _: fn(&mut Stream) -> f64 = Stream::unit;
const _: fn(&mut Stream, f64, f64) -> f64 = Stream::between;
const _: fn(&mut Stream, f64) -> bool = Stream::chance;
const _: fn(&mut Stream) -> f64 = Stream::normal;
const _: fn(&mut Stream, &mut [Least]) = Stream::shuffle::<Least>;

/// Has only the required methods, and no other trait.
struct Least;

impl Problem for Least {
    fn name(&self) -> &str {
        "least"
    }

    fn parameters(&self) -> Vec<Parameter> {
        Vec::new()
    }

    fn play(&self, _: &Candidate, _: &Episode) -> Result<Outcome, Error> {
        Err("text is an error".into())
    }
}

// That a trait object has them shows that the optional methods are the trait's, with these types.
const _: fn(&dyn Problem) -> Goal = |problem| Problem::goal(problem);
const _: fn(&dyn Problem) -> bool = |problem| Problem::noisy(problem);
const _: fn(&dyn Problem) -> Option<u32> = |problem| Problem::version(problem);
const _: fn(&dyn Problem) -> bool = |problem| Problem::probe(problem);
const _: fn(&dyn Problem) -> &str = |problem| Problem::summary(problem);

#[test]
fn a_problems_optional_methods_keep_their_defaults() {
    assert_eq!(
        (Least.goal(), Least.noisy(), Least.version(), Least.probe()),
        (Goal::Minimize, false, None, false)
    );
}

#[test]
fn an_outcome_keeps_its_fields_and_its_serde_form() {
    let metrics: Vec<(Cow<'static, str>, f64)> = vec![("speed".into(), 4.0)];
    let outcome = Outcome { score: 1.5f64, violation: 0.25f64, steps: 3u64, metrics };
    assert_eq!(outcome, Outcome::new(1.5).violation(0.25).steps(3).metric("speed", 4.0));
    let whole = json!({"score": 1.5, "violation": 0.25, "steps": 3, "metrics": [["speed", 4.0]]});
    for (outcome, form) in [
        (outcome, whole),
        (Outcome::new(2.0), json!({"score": 2.0, "violation": 0.0, "steps": 1})),
        (Outcome::default(), json!({"score": 0.0, "violation": 0.0, "steps": 0})),
    ] {
        assert_eq!(outcome.flaw(), None);
        assert_eq!(to_value(&outcome).unwrap(), form);
        assert_eq!(from_value::<Outcome>(form).unwrap(), outcome);
    }
    assert!(Outcome::new(f64::NAN).flaw().is_some());
}

#[test]
fn a_goal_keeps_its_two_variants_and_its_serde_form() {
    for goal in [Goal::Minimize, Goal::Maximize] {
        let (form, number, cost) = match goal {
            Goal::Minimize => (json!("minimize"), 0, 2.0),
            Goal::Maximize => (json!("maximize"), 1, -2.0),
        };
        assert_eq!((goal as u8, goal.cost(2.0), goal.score(cost)), (number, cost, 2.0));
        assert_eq!(to_value(goal).unwrap(), form);
        assert_eq!(from_value::<Goal>(form).unwrap(), goal);
    }
}

/// Users' simulators draw from it, so their results depend on every one of these.
#[test]
fn a_stream_keeps_its_draws_and_its_serde_form() {
    let mut stream = Stream::new(2026);
    let form = json!({"s": [
        15_824_617_304_438_902_051_u64,
        8_699_989_649_721_214_301_u64,
        12_310_341_597_754_734_734_u64,
        7_097_835_237_234_771_186_u64
    ]});
    assert_eq!(to_value(&stream).unwrap(), form);
    assert_eq!(from_value::<Stream>(form).unwrap(), stream);
    assert_eq!(stream.bits(), 7_876_778_575_317_408_663);
    assert_eq!(stream.below(1000), 614);
    assert_eq!(stream.unit(), 0.7219597607395053);
    assert_eq!(stream.between(-3.0, 5.0), 3.912931015647443);
    assert_eq!([(); 6].map(|()| stream.chance(0.4)), [true, false, false, false, false, false]);
    assert_eq!(
        [(); 3].map(|()| stream.normal()),
        [0.8270388402977624, -0.27492553721458857, 1.9934906439003313]
    );
    let mut items = [0, 1, 2, 3, 4, 5];
    stream.shuffle(&mut items);
    assert_eq!(items, [2, 4, 3, 5, 1, 0]);
}
