//! What `assets/chart.js` draws. The browser does the drawing, since only it knows the width.

use archipel_search::history::Row;
use maud::{Markup, html};
use serde::{Serialize, Serializer};

/// As many as the style sheet has.
pub const COLORS: usize = 8;

/// A value for each choice of the horizontal axis.
#[derive(Clone, Copy, Default, Serialize)]
pub struct ByAxis<T> {
    pub generations: T,
    pub steps: T,
    pub seconds: T,
}

impl<T> ByAxis<T> {
    /// `make` is given the way to read a moment on each axis.
    pub fn new(make: impl Fn(fn(&Moment) -> f64) -> T) -> Self {
        Self {
            generations: make(|moment| moment.generations),
            steps: make(|moment| moment.steps),
            seconds: make(|moment| moment.seconds),
        }
    }
}

pub type Moment = ByAxis<f64>;

impl From<&Row> for Moment {
    fn from(Row { counts, seconds, .. }: &Row) -> Self {
        Self {
            generations: counts.generations as f64,
            steps: counts.steps as f64,
            seconds: *seconds,
        }
    }
}

/// Numbers with gaps, written with no more digits than a chart can show.
#[derive(Default)]
pub struct Values(Vec<Option<f64>>);

impl<T: Into<Option<f64>>> FromIterator<T> for Values {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().map(Into::into).collect())
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rounded = |value: f64| format!("{value:.6e}").parse().unwrap_or(value);
        serializer.collect_seq(self.0.iter().map(|value| value.map(rounded)))
    }
}

/// A middle line inside a band.
#[derive(Serialize)]
pub struct Band {
    pub x: Values,
    pub y: Values,
    pub low: Values,
    pub high: Values,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Shape {
    /// At the chart's own moments.
    Line(Values),
    Bands(Box<ByAxis<Band>>),
}

#[derive(Serialize)]
pub struct Series {
    pub name: String,
    /// Its entry in the legend, which it may share with others.
    pub family: String,
    pub color: usize,
    #[serde(flatten)]
    pub shape: Shape,
}

#[derive(Default, Serialize)]
pub struct Chart {
    pub x: ByAxis<Values>,
    pub series: Vec<Series>,
    /// Level lines, with their names.
    pub references: Vec<(String, f64)>,
    /// Whether the reader's choice of a log scale applies.
    pub scalable: bool,
    /// What to say while there is nothing to draw.
    pub empty: &'static str,
}

impl Chart {
    pub fn figure(&self, title: &str) -> Markup {
        let data = serde_json::to_string(self).expect("a chart is plain data");
        html! { figure.chart aria-label=(title) data-chart=(data) {} }
    }
}

/// They steer every chart of the page.
pub fn controls() -> Markup {
    let axes = [("generations", "Generations"), ("steps", "Steps"), ("seconds", "Time")];
    html! {
        div.controls data-keep {
            div.segments role="group" aria-label="Horizontal axis" {
                @for (axis, name) in axes { button type="button" data-axis=(axis) { (name) } }
            }
            div.segments { button type="button" data-log { "Log scale" } }
        }
    }
}
