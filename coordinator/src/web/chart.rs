//! What `assets/chart.js` draws. The browser does the drawing, since only it knows the width.

use archipel_search::history::Row;
use maud::{Markup, html};
use serde::{Serialize, Serializer};

/// The number of series colours in the style sheet.
pub const COLORS: usize = 8;

/// A value for each choice of the horizontal axis.
#[derive(Clone, Copy, Default, Serialize)]
pub struct ByAxis<T> {
    pub generations: T,
    pub steps: T,
    pub seconds: T,
}

impl<T> ByAxis<T> {
    /// Calls `make` for each axis, with the function that reads a position on that axis.
    pub fn new(make: impl Fn(fn(&AxisPosition) -> f64) -> T) -> Self {
        Self {
            generations: make(|moment| moment.generations),
            steps: make(|moment| moment.steps),
            seconds: make(|moment| moment.seconds),
        }
    }
}

pub type AxisPosition = ByAxis<f64>;

impl From<&Row> for AxisPosition {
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
    /// One value for each of the chart's positions.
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
    /// Horizontal lines, with their names.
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

/// The buttons that set the axes of every chart on the page.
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
