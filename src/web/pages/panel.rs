//! One panel of benchmark series: its chart, what it comes to, and its table.

use super::{
    chart::{self, Chart},
    charts::Choices,
    show,
};
use crate::{
    analysis::series::{Line, Mark, Panel, Ratio, Shape, Summary, ceiling_of, spread_pct},
    model::{
        Better, Series, WORKING_SET, api::Stored, figures::times, timing::rounding_step,
        units::Unit,
    },
};
use askama::Template;
use serde_json::{Value, json};
use std::collections::BTreeSet;

const MOST_CLIFFS_MARKED: usize = 12;
const MOST_POINTS_WITH_MARKERS: usize = 80;
const MOST_TICKS: usize = 24;
const LONGEST_LEGEND: usize = 70;
/// A short table stands open; a long one is folded, and a very long one is left to its CSV.
const OPEN_ROWS: usize = 20;
const MOST_CELLS: usize = 12_000;
/// More cases than this read better from the top down.
const MOST_UPRIGHT_CASES: usize = 6;

#[derive(Template)]
#[template(path = "panel.html")]
pub struct PanelView<'a> {
    panel: &'a Panel<'a>,
    /// The address of its CSV.
    csv: String,
    chart: Option<Chart>,
    sweeps: Vec<SweepRow<'a>>,
    ratio: Option<(Chart, String)>,
    rows: Vec<(String, Vec<Option<&'a Mark<'a>>>)>,
    /// What the figures were rounded to, so that a column lines up.
    step: f64,
    like_devices: Vec<(&'a str, Vec<usize>)>,
    /// Figures that sum a column up: a name, and a text for each line.
    pub footer: Vec<(String, Vec<String>)>,
}

struct SweepRow<'a> {
    line: &'a Line<'a>,
    best: Option<(String, f64)>,
    summary: Summary,
    /// Its name and its height.
    ceiling: Option<(&'a str, f64)>,
}

impl<'a> PanelView<'a> {
    pub fn new(
        panel: &'a Panel<'a>,
        choices: &Choices,
        ceilings: &'a [Stored<Series>],
        csv: String,
    ) -> Self {
        let sweep = |line: &'a Line<'a>| {
            let to_panel = line.factor / Unit::of(&line.series.unit).factor;
            let ceiling = ceiling_of(line.series, ceilings)
                .map(|(found, height)| (found.item.name.as_str(), height * to_panel));
            let best = line
                .best(panel.better)
                .map(|(x, value)| (x.to_string(), value));
            SweepRow {
                line,
                best,
                summary: Summary::of(line, panel.better),
                ceiling: ceiling.filter(|_| !line.is_ceiling()),
            }
        };
        let sweeps = if panel.shape == Shape::Sweep {
            panel.lines.iter().map(sweep).collect()
        } else {
            Vec::new()
        };
        let rows = panel
            .rows()
            .into_iter()
            .map(|(x, marks)| (x.to_string(), marks))
            .collect();
        let mut view = Self {
            panel,
            csv,
            chart: None,
            sweeps,
            ratio: None,
            rows,
            step: rounding_step(
                panel
                    .lines
                    .iter()
                    .flat_map(|line| &line.marks)
                    .filter_map(Mark::trusted),
            ),
            like_devices: panel.like_devices(),
            footer: Vec::new(),
        };
        // One bar compares nothing.
        if panel
            .lines
            .iter()
            .flat_map(|line| &line.marks)
            .filter_map(Mark::trusted)
            .nth(1)
            .is_some()
        {
            view.chart = Some(match panel.shape {
                Shape::Sweep => view.lines_chart(choices),
                Shape::Cases => view.bar_chart(choices),
                Shape::Errors => view.heat_map(),
            });
        }
        view.ratio = view.ratio_chart(choices);
        if panel.shape == Shape::Cases
            && panel.better == Some(Better::Higher)
            && view.rows.len() > 1
        {
            let peak = |line: &Line| {
                line.best(panel.better)
                    .map_or("–".into(), |(_, value)| show::stated(value))
            };
            view.footer
                .push(("Peak".into(), panel.lines.iter().map(peak).collect()));
        }
        view
    }

    /// Working sets double from one to the next.
    fn has_log_sizes(&self, choices: &Choices) -> bool {
        choices.log_x.unwrap_or(self.panel.x_name == WORKING_SET)
    }

    fn lines_chart(&self, choices: &Choices) -> Chart {
        let panel = self.panel;
        let mut chart = Chart::new(
            &panel.title,
            chart::axis(panel.x_name, self.has_log_sizes(choices)),
            chart::value_axis(panel.unit, choices.log_y),
        );
        let mut ceilings: Vec<(&str, f64)> = Vec::new();
        for (index, row) in self.sweeps.iter().enumerate() {
            let line = row.line;
            let (x, y): (Vec<_>, Vec<_>) = line
                .marks
                .iter()
                .map(|mark| (mark.x.number(), mark.trusted()))
                .unzip();
            let mode = if x.len() > MOST_POINTS_WITH_MARKERS {
                "lines"
            } else {
                "lines+markers"
            };
            let dash = line.is_ceiling().then_some("dash");
            let name = chart::short(&line.title, LONGEST_LEGEND);
            chart.add(json!({
                "name": name,
                "x": x,
                "y": y,
                "mode": mode,
                "line": {"dash": dash},
                "legendgroup": index,
                "meta": index,
            }));
            let (x, y): (Vec<_>, Vec<_>) = row
                .summary
                .dips
                .all
                .iter()
                .take(MOST_CLIFFS_MARKED)
                .map(|dip| (dip.x, dip.value))
                .unzip();
            if !x.is_empty() {
                let marker =
                    json!({"symbol": "triangle-down-open", "size": 15, "line": {"width": 1.5}});
                chart.add(json!({
                    "x": x,
                    "y": y,
                    "mode": "markers",
                    "marker": marker,
                    "legendgroup": index,
                    "meta": index,
                    "showlegend": false,
                    "hoverinfo": "skip",
                    "name": "cliffs",
                }));
            }
            let is_drawn = |name: &str| panel.lines.iter().any(|line| line.series.name == name);
            if let Some(found @ (name, _)) = row.ceiling
                && !ceilings.contains(&found)
                && !is_drawn(name)
            {
                ceilings.push(found);
            }
        }
        let sizes = || {
            panel
                .lines
                .iter()
                .flat_map(|line| &line.marks)
                .filter_map(|mark| mark.x.number())
        };
        let distinct = BTreeSet::from_iter(sizes().map(|size| size as u64));
        // Powers of two read badly on a decimal axis.
        if self.has_log_sizes(choices)
            && distinct.len() <= MOST_TICKS
            && sizes().all(|size| size >= 1.0 && size.fract() == 0.0)
        {
            let text = |size: &u64| {
                if panel.x_name == WORKING_SET {
                    show::bytes(size)
                } else {
                    size.to_string()
                }
            };
            chart.layout["xaxis"]["ticktext"] = distinct.iter().map(text).collect();
            chart.layout["xaxis"]["tickvals"] = json!(distinct);
        }
        for (name, height) in ceilings {
            let x = [sizes().reduce(f64::min), sizes().reduce(f64::max)];
            let name = chart::short(name, LONGEST_LEGEND);
            chart.add(json!({
                "name": name,
                "x": x,
                "y": [height, height],
                "mode": "lines",
                "line": {"dash": "dash"},
                "meta": "muted",
            }));
        }
        chart.with_height(440)
    }

    fn bar_chart(&self, choices: &Choices) -> Chart {
        let names = || self.rows.iter().map(|(name, _)| name);
        let is_upright =
            self.rows.len() <= MOST_UPRIGHT_CASES && names().all(|name| name.len() <= 24);
        let values_axis = chart::value_axis(self.panel.unit, choices.log_y);
        let count = self.panel.lines.len();
        let mut chart = if is_upright {
            Chart::new(&self.panel.title, chart::named_axis(names()), values_axis).with_height(300)
        } else {
            Chart::new(&self.panel.title, values_axis, chart::named_rows(names()))
                .with_height((120 + self.rows.len() * (12 + 7 * count)).min(2400))
        };
        for (index, line) in self.panel.lines.iter().enumerate() {
            let values: Vec<_> = self
                .rows
                .iter()
                .map(|(_, marks)| marks[index].and_then(Mark::trusted))
                .collect();
            let mut trace = json!({
                "type": "bar",
                "name": chart::short(&line.title, LONGEST_LEGEND),
                "meta": index,
                "orientation": if is_upright { "v" } else { "h" },
                "hoverinfo": if is_upright { "y+name" } else { "x+name" },
            });
            trace[if is_upright { "y" } else { "x" }] = json!(values);
            chart.add(trace);
        }
        chart
    }

    fn heat_map(&self) -> Chart {
        let values = |marks: &Vec<Option<&Mark>>| {
            marks
                .iter()
                .map(|mark| mark.and_then(Mark::trusted))
                .collect::<Vec<_>>()
        };
        let z: Vec<Vec<Option<f64>>> = self.rows.iter().map(|(_, marks)| values(marks)).collect();
        // The colours span the bulk of the errors, since one of 14,000% would turn every
        // other cell pale.
        let mut sizes: Vec<f64> = z
            .iter()
            .flatten()
            .flatten()
            .map(|error| error.abs())
            .collect();
        sizes.sort_by(f64::total_cmp);
        let limit = sizes
            .get(sizes.len() * 9 / 10)
            .map_or(1.0, |size| size.max(1.0));
        let text: Vec<Vec<String>> = z
            .iter()
            .map(|row| {
                row.iter()
                    .map(|error| error.map(|error| self.signed(error)).unwrap_or_default())
                    .collect()
            })
            .collect();
        let mut x_axis = chart::named_axis(self.panel.lines.iter().map(|line| &line.title));
        x_axis["side"] = json!("top");
        let mut chart = Chart::new(
            &self.panel.title,
            x_axis,
            chart::named_rows(self.rows.iter().map(|(name, _)| name)),
        );
        let scale: Value = json!([[0, "#2166ac"], [0.5, "#f2f2f2"], [1, "#d6600f"]]);
        chart.add(json!({
            "type": "heatmap",
            "z": z,
            "zmin": -limit,
            "zmax": limit,
            "colorscale": scale,
            "xgap": 2,
            "ygap": 2,
            "text": text,
            "texttemplate": "%{text}",
            "hoverinfo": "text",
            "colorbar": {"title": {"text": chart::plain(self.panel.unit)}, "thickness": 12},
        }));
        chart.with_height((110 + 24 * self.rows.len()).min(6000))
    }

    fn ratio_chart(&self, choices: &Choices) -> Option<(Chart, String)> {
        let line = |id: Option<i64>| {
            self.sweeps
                .iter()
                .map(|row| row.line)
                .find(|line| Some(line.id) == id)
        };
        let above = line(choices.divide)?;
        let below = line(choices.by)?;
        let ratio = Ratio::of(above, below);
        let title = format!("{} ÷ {}", above.title, below.title);
        let text = ratio.geometric_mean().map_or(
            format!("{title}: they have no size in common."),
            |mean| {
                format!(
                    "{title} is {} at their {} common sizes (geometric mean).",
                    times(mean),
                    ratio.points.len()
                )
            },
        );
        let mut chart = Chart::new(
            &title,
            chart::axis(self.panel.x_name, self.has_log_sizes(choices)),
            chart::axis("ratio", choices.log_y),
        );
        chart.layout["shapes"] = json!([
            {
                "type": "line",
                "xref": "paper",
                "x0": 0,
                "x1": 1,
                "y0": 1,
                "y1": 1,
                "line": {"color": "#888", "width": 1},
            },
        ]);
        let (x, y): (Vec<f64>, Vec<f64>) = ratio.points.into_iter().unzip();
        chart.add(json!({
            "name": chart::short(&title, LONGEST_LEGEND),
            "x": x,
            "y": y,
            "mode": "lines+markers",
            "meta": 0,
        }));
        Some((chart.with_height(300), text))
    }

    fn signed(&self, error: f64) -> String {
        let sign = if error > 0.0 { "+" } else { "" };
        chart::plain(&format!("{sign}{error:.2}{}", self.panel.unit))
    }

    fn text(&self, mark: &Mark) -> String {
        match mark.value {
            Some(error) if self.panel.shape == Shape::Errors => {
                format!("{}{error:.2}", if error > 0.0 { "+" } else { "" })
            }
            Some(value) if self.step >= 1e-3 && value.abs() < 1e9 => {
                format!("{value:.*}", -self.step.log10().round() as usize)
            }
            Some(value) => show::stated(value),
            None => "gap".into(),
        }
    }

    fn spread(&self, marks: &[Option<&Mark>], lines: &[usize]) -> String {
        let values: Vec<f64> = lines
            .iter()
            .filter_map(|line| marks[*line]?.trusted())
            .collect();
        spread_pct(&values).map_or("–".into(), |spread| format!("{spread:.1}%"))
    }

    fn direction(&self) -> &'static str {
        match (self.panel.shape, self.panel.better) {
            (Shape::Errors, _) => "closer to zero is better",
            (_, Some(Better::Higher)) => "higher is better",
            (_, Some(Better::Lower)) => "lower is better",
            (_, None) => "",
        }
    }

    /// Each reason why some figure is not drawn, and each warning of a series, once.
    fn doubts(&self) -> Vec<String> {
        let lines = || self.panel.lines.iter();
        let reasons = lines()
            .flat_map(|line| &line.marks)
            .filter_map(|mark| mark.suspect);
        let reasons = reasons
            .map(|why| format!("Kept in the table, left out of the chart and the peaks: {why}"));
        let warnings = lines().flat_map(|line| {
            line.series
                .warnings
                .iter()
                .map(|warning| format!("{}: {warning}", line.title))
        });
        reasons
            .chain(warnings)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    fn is_open(&self) -> bool {
        self.panel.shape == Shape::Cases && self.rows.len() <= OPEN_ROWS || self.chart.is_none()
    }

    fn rows_shown(&self) -> usize {
        MOST_CELLS / self.panel.lines.len().max(1)
    }

    fn has_curves(&self) -> bool {
        self.sweeps.iter().any(|row| {
            row.summary.half_peak_at.is_some()
                || !row.summary.dips.all.is_empty()
                || row.ceiling.is_some()
        })
    }
}

impl SweepRow<'_> {
    /// The share, and what it is a share of.
    fn share_of_ceiling(&self) -> Option<(String, String)> {
        let (name, height) = self.ceiling?;
        let (_, best) = self.best.as_ref()?;
        Some((
            format!("{:.1}%", best / height * 100.0),
            format!("{name}: {}", show::stated(height)),
        ))
    }
}
