//! Stored forms: types that exist only to be written to a store and read back.
//!
//! A stored form's keys are frozen once they are released, and the type that the program works with
//! is free to change. A new key needs `#[serde(default)]`.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

use crate::episode::{Details, Diagnosis, Episode, Failure, FailureKind, Outcome};
use crate::fitness::{Fitness, Scored};
use crate::genome::Genome;
use crate::input::Bundle;
use crate::random::Stream;
use crate::statistics::Estimate;

/// The stored form of `Live`.
pub trait Form<Live>: Serialize + DeserializeOwned {
    fn of(live: &Live) -> Self;

    fn into_live(self) -> Live;
}

/// Stored bytes that are not of the form that was expected.
pub type DecodeError = ciborium::de::Error<std::io::Error>;

/// Appends the form as CBOR.
pub fn encode(form: &impl Serialize, mut bytes: Vec<u8>) -> Vec<u8> {
    encode_into(form, &mut bytes).expect("plain data encodes into memory");
    bytes
}

pub fn encode_into(form: &impl Serialize, writer: impl std::io::Write) -> Result<(), EncodeError> {
    ciborium::into_writer(form, writer)
}

pub type EncodeError = ciborium::ser::Error<std::io::Error>;

pub fn decode<F: DeserializeOwned>(bytes: &[u8]) -> Result<F, DecodeError> {
    ciborium::from_reader(bytes)
}

/// Declares stored forms, and their conversions field by field. Where the live field has another
/// name than its key, write `key as field`.
#[macro_export]
macro_rules! stored_forms {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $form:ident $(<$generic:ident: $bound:ident>)? for $live:ident $(<$argument:ident>)? {
            $($(#[$key_attribute:meta])* $key:ident $(as $field:ident)?: $type:ty),* $(,)?
        }
    )*) => {$(
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        $visibility struct $form $(<$generic: $bound>)? {
            $($(#[$key_attribute])* pub $key: $type),*
        }

        impl $(<$generic: $bound>)? $crate::stored::Form<$live $(<$argument>)?> for $form $(<$generic>)? {
            fn of(live: &$live $(<$argument>)?) -> Self {
                Self { $($key: $crate::stored::Form::of(&$crate::stored_forms!(@read live $($field)? $key))),* }
            }

            fn into_live(self) -> $live $(<$argument>)? {
                let form = self;
                $crate::stored_forms!(@build $live, form, {} $(($key: $($field)? $key))*)
            }
        }
    )*};
    (@read $live:ident $field:ident $($key:ident)?) => { $live.$field };
    (@build $live:ident, $form:ident, { $($fields:tt)* }) => { $live { $($fields)* } };
    (@build $live:ident, $form:ident, { $($fields:tt)* } ($key:ident: $field:ident $($_:ident)?) $($rest:tt)*) => {
        $crate::stored_forms!(
            @build $live, $form, { $($fields)* $field: $crate::stored::Form::into_live($form.$key), } $($rest)*
        )
    };
}

/// The same for an enum without data, as `Stored => Live` for each variant.
#[macro_export]
macro_rules! stored_enum {
    ($(#[$attribute:meta])* $visibility:vis enum $form:ident for $live:ty { $($stored:ident => $variant:ident),* $(,)? }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        $(#[$attribute])*
        $visibility enum $form { $($stored),* }

        impl $crate::stored::Form<$live> for $form {
            fn of(live: &$live) -> Self {
                match live { $(<$live>::$variant => Self::$stored),* }
            }

            fn into_live(self) -> $live {
                match self { $(Self::$stored => <$live>::$variant),* }
            }
        }
    };
}

stored_forms! {
    pub struct StoredFitness for Fitness { violation: f64, cost: f64 }

    pub struct StoredScored for Scored {
        genome: Genome,
        fitness: StoredFitness,
        #[serde(default, skip_serializing_if = "<[f64]>::is_empty")]
        values: Box<[f64]>,
    }

    pub struct StoredEpisode for Episode { index: u32, seed: u64 }

    pub struct StoredOutcome for Outcome {
        score: f64,
        violation: f64,
        steps: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        metrics: Vec<(Cow<'static, str>, f64)>,
        #[serde(default, skip_serializing_if = "<[f64]>::is_empty")]
        values: Box<[f64]>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        details: Option<Box<StoredDetails>>,
    }

    pub struct StoredDetails for Details {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        info: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_info_cut: bool,
        seconds: f64,
        worker: Arc<str>,
    }

    pub struct StoredBundle for Bundle {
        contents: BTreeMap<String, ByteBuf>,
        hashes: BTreeMap<String, String>,
    }

    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct StoredEstimate for Estimate { mean: f64, stderr: Option<f64> }
}

/// Once a failure counts, its other kinds make no difference.
#[derive(Serialize, serde::Deserialize)]
pub struct StoredFailure {
    cause: String,
    log: String,
    timed_out: bool,
    #[serde(default)]
    details: Option<Box<StoredDetails>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    diagnosis: Option<Box<Diagnosis>>,
}

impl Form<Failure> for StoredFailure {
    fn of(live: &Failure) -> Self {
        Self {
            cause: live.cause.clone(),
            log: live.log.clone(),
            timed_out: live.timed_out(),
            details: Form::of(&live.details),
            diagnosis: live.diagnosis.clone(),
        }
    }

    fn into_live(self) -> Failure {
        let kind = if self.timed_out { FailureKind::TimedOut } else { FailureKind::Crashed };
        Failure {
            cause: self.cause,
            log: self.log,
            kind,
            details: self.details.into_live(),
            diagnosis: self.diagnosis,
        }
    }
}

/// Types with no field names of ours, or with names that `--json` has frozen, are their own forms.
macro_rules! own_form {
    ($($type:ty),*) => {$(
        impl Form<$type> for $type {
            fn of(live: &Self) -> Self {
                live.clone()
            }

            fn into_live(self) -> Self {
                self
            }
        }
    )*};
}

own_form!(
    bool,
    u32,
    u64,
    usize,
    f64,
    String,
    Cow<'static, str>,
    Arc<str>,
    ByteBuf,
    Box<[f64]>,
    Diagnosis,
    Genome,
    Stream
);

macro_rules! form_of_each_item {
    ($($collection:ident),*) => {$(
        impl<L, F: Form<L>> Form<$collection<L>> for Vec<F> {
            fn of(live: &$collection<L>) -> Self {
                live.iter().map(F::of).collect()
            }

            fn into_live(self) -> $collection<L> {
                self.into_iter().map(F::into_live).collect()
            }
        }
    )*};
}

form_of_each_item!(Vec, VecDeque);

impl<L, F: Form<L>> Form<Option<L>> for Option<F> {
    fn of(live: &Option<L>) -> Self {
        live.as_ref().map(F::of)
    }

    fn into_live(self) -> Option<L> {
        self.map(F::into_live)
    }
}

impl<L, F: Form<L>> Form<Box<L>> for Box<F> {
    fn of(live: &Box<L>) -> Self {
        F::of(live).into()
    }

    fn into_live(self) -> Box<L> {
        F::into_live(*self).into()
    }
}

impl<L, F: Form<L>> Form<Arc<L>> for Box<F> {
    fn of(live: &Arc<L>) -> Self {
        F::of(live).into()
    }

    fn into_live(self) -> Arc<L> {
        F::into_live(*self).into()
    }
}

impl<L, F: Form<L>, E, G: Form<E>> Form<Result<L, Box<E>>> for Result<F, Box<G>> {
    fn of(live: &Result<L, Box<E>>) -> Self {
        live.as_ref().map(F::of).map_err(|error| G::of(error).into())
    }

    fn into_live(self) -> Result<L, Box<E>> {
        self.map(F::into_live).map_err(|error| G::into_live(*error).into())
    }
}

impl<A, B, F: Form<A>, G: Form<B>> Form<(A, B)> for (F, G) {
    fn of((a, b): &(A, B)) -> Self {
        (F::of(a), G::of(b))
    }

    fn into_live(self) -> (A, B) {
        (self.0.into_live(), self.1.into_live())
    }
}

impl<L, F: Form<L>, const N: usize> Form<[L; N]> for [F; N]
where
    Self: Serialize + DeserializeOwned,
{
    fn of(live: &[L; N]) -> Self {
        live.each_ref().map(F::of)
    }

    fn into_live(self) -> [L; N] {
        self.map(F::into_live)
    }
}

impl<K: Form<K> + Ord, L, F: Form<L>> Form<BTreeMap<K, L>> for BTreeMap<K, F> {
    fn of(live: &BTreeMap<K, L>) -> Self {
        live.iter().map(|(key, value)| (K::of(key), F::of(value))).collect()
    }

    fn into_live(self) -> BTreeMap<K, L> {
        self.into_iter().map(|(key, value)| (key, value.into_live())).collect()
    }
}
