//! What `assets/chart.js` draws. The browser does the drawing, since only it knows the width.

use archipel_core::figures::shortened;
use archipel_core::statistics::Extent;
use archipel_search::history::Row;
use maud::{Markup, html};
use serde::{Serialize, Serializer};
use serde_json::json;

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

/// Curves over generations, steps or time.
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
        figure("chart", title, self)
    }
}

/// One coordinate of a [`Cloud`]. A value beyond an end is drawn at that end.
#[derive(Serialize)]
pub struct Axis {
    pub name: String,
    low: f64,
    high: f64,
    /// The least size other than zero, where a log scale begins.
    smallest: f64,
    /// Whether the scale is logarithmic. `None` leaves that to the values' spread.
    log: Option<bool>,
    /// Whether it counts, so that its ticks are whole.
    counts: bool,
    /// A choice's labels, one for each value from 0.
    options: Vec<String>,
}

impl Axis {
    pub fn new(name: &str, values: impl Iterator<Item = f64>, log: Option<bool>) -> Self {
        let values: Vec<f64> = values.collect();
        let Extent { low, high } = Extent::of(values.iter().copied());
        let smallest = Extent::of(values.into_iter().map(f64::abs).filter(|&size| size > 0.0)).low;
        Self { name: name.into(), low, high, smallest, log, counts: false, options: Vec::new() }
    }

    /// Whole numbers from 0.
    pub fn of_count(name: &str, last: f64) -> Self {
        Self { counts: true, ..Self::new(name, [0.0, last].into_iter(), Some(false)) }
    }

    pub fn of_options(name: &str, options: &[String]) -> Self {
        let characters = (36 / options.len()).clamp(4, 12);
        let options = options.iter().map(|label| shortened(label, characters)).collect();
        Self { options, ..Self::new(name, std::iter::empty(), None) }
    }
}

/// Points that have a value on each of several axes.
#[derive(Default, Serialize)]
pub struct Cloud<'a> {
    pub axes: Vec<&'a Axis>,
    /// Evaluations, in which an inactive parameter is `None`. The best stand out from the rest.
    pub rest: Vec<Vec<Option<f64>>>,
    pub best: Vec<Vec<Option<f64>>>,
    /// The members of a front, which the reader can pick. Each value comes with its error.
    pub members: &'a [Vec<(f64, f64)>],
    pub baselines: &'a [(String, Vec<f64>)],
}

impl Cloud<'_> {
    /// A scatter plot of two of the axes, the horizontal one first.
    pub fn scatter(&self, title: &str, pair: [usize; 2]) -> Markup {
        figure("scatter", title, &json!({ "cloud": self, "pair": pair }))
    }

    /// A scatter plot over a count, with a line through the best, and crosses for the places without a value.
    pub fn in_order(&self, title: &str, crosses: &[f64]) -> Markup {
        figure(
            "scatter in-order",
            title,
            &json!({ "cloud": self, "pair": [0, 1], "crosses": crosses }),
        )
    }

    /// Parallel coordinates.
    pub fn parallel(&self, title: &str) -> Markup {
        let class = match self.axes.len() {
            ..=4 => "parallel",
            5..=7 => "parallel many",
            _ => "parallel most",
        };
        html! { div.scroll { (figure(class, title, &json!({ "cloud": self }))) } }
    }
}

/// One evaluation's score by step, with gaps where it is not finite.
#[derive(Serialize)]
pub struct LearningCurve {
    pub name: String,
    /// Its class in the style sheet.
    pub kind: &'static str,
    pub points: Vec<(usize, Option<f32>)>,
}

#[derive(Serialize)]
pub struct LearningCurves<'a> {
    /// That of the scores.
    pub axis: Axis,
    pub curves: &'a [LearningCurve],
}

impl LearningCurves<'_> {
    pub fn figure(&self, title: &str) -> Markup {
        figure("scatter learning", title, &json!({ "learning": self }))
    }
}

fn figure(class: &str, title: &str, chart: &impl Serialize) -> Markup {
    let data = serde_json::to_string(chart).expect("a chart is plain data");
    html! { figure class=(class) aria-label=(title) data-chart=(data) {} }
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
