//! A chart as plotly.js takes it. `static/charts.js` adds the colours of the theme.

use crate::model::units::GFLOPS;
use askama::Template;
use serde_json::{Value, json};

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart {
    title: String,
    traces: Vec<Value>,
    pub layout: Value,
}

/// plotly.js reads its labels as a kind of HTML, and `%{…}` as a field.
pub fn plain(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace("%{", "%&#123;")
}

pub fn short(text: &str, most: usize) -> String {
    plain(&crate::model::figures::shortened(text, most))
}

pub fn axis(title: &str, is_log: bool) -> Value {
    json!({"title": {"text": plain(title)}, "type": if is_log { "log" } else { "linear" }})
}

/// A value axis starts at zero, so that lengths compare.
pub fn value_axis(title: &str, is_log: bool) -> Value {
    let mut axis = axis(title, is_log);
    axis["rangemode"] = json!("tozero");
    axis
}

/// Positions 0, 1, 2… under these names, which so stay apart even when they are alike or
/// look like numbers.
pub fn named_axis<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Value {
    const LONGEST_TICK: usize = 44;
    let names: Vec<String> = names
        .into_iter()
        .map(|name| short(name.as_ref(), LONGEST_TICK))
        .collect();
    let range = [-0.5, names.len() as f64 - 0.5];
    json!({
        "tickvals": (0..names.len()).collect::<Vec<_>>(),
        "ticktext": names,
        "range": range,
        "showgrid": false,
        "zeroline": false,
    })
}

/// The same with only as many names as there is room for.
pub fn sparse_axis(names: &[String]) -> Value {
    const MOST_TICKS: usize = 12;
    let ticks = names
        .iter()
        .enumerate()
        .step_by(names.len().div_ceil(MOST_TICKS).max(1));
    let (places, names): (Vec<usize>, Vec<String>) =
        ticks.map(|(place, name)| (place, short(name, 20))).unzip();
    json!({"tickvals": places, "ticktext": names, "zeroline": false})
}

/// The same from the top down, as a table reads.
pub fn named_rows<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Value {
    let mut axis = named_axis(names);
    axis["range"] = json!([axis["range"][1], axis["range"][0]]);
    axis
}

/// Empty, with logarithmic axes.
pub fn roofline() -> Chart {
    let mut chart = Chart::new("Roofline", axis("flops per byte", true), axis(GFLOPS, true));
    for axis in ["xaxis", "yaxis"] {
        chart.layout[axis]["tickvals"] = (-4..7)
            .flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10_f64.powi(power)))
            .collect();
    }
    chart.with_height(460)
}

impl Chart {
    /// A line of a roofline, named at its left end, since a legend could not tell several apart.
    pub fn add_ceiling(&mut self, name: &str, x: [f64; 2], y: [f64; 2]) {
        let is_flat = y[0] == y[1];
        self.add(json!({
            "name": plain(name),
            "x": x,
            "y": y,
            "mode": "lines+text",
            "text": if is_flat { ["".into(), plain(name)] } else { [plain(name), "".into()] },
            "textposition": if is_flat { "top left" } else { "bottom right" },
            "showlegend": false,
            "meta": "muted",
        }));
    }

    pub fn new(title: &str, x_axis: Value, y_axis: Value) -> Self {
        Self {
            title: title.to_owned(),
            traces: Vec::new(),
            layout: json!({"xaxis": x_axis, "yaxis": y_axis, "height": 380}),
        }
    }

    pub fn add(&mut self, trace: Value) {
        self.traces.push(trace);
    }

    pub fn with_height(mut self, pixels: usize) -> Self {
        self.layout["height"] = json!(pixels);
        self
    }

    fn spec(&self) -> String {
        json!({"data": self.traces, "layout": self.layout}).to_string()
    }
}
