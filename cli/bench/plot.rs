//! A benchmark's figures against batch size, as SVG.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use plotters::coord::Shift;
use plotters::prelude::*;

use crate::output::{Output, commit};
use crate::paths::{is_standard, require_distinct};

#[derive(Args)]
pub struct PlotFlags {
    /// Also draw the figures against batch size, into an SVG file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Replace the plot if it exists
    #[arg(long, requires = "plot")]
    force: bool,
}

impl PlotFlags {
    /// Claims the file, so that a bad name is refused before anything is measured.
    pub fn open(&self) -> Result<Option<Plot>> {
        let Some(path) = &self.plot else { return Ok(None) };
        ensure!(!is_standard(path), "the figures go to standard output, so `--plot` needs a file");
        require_distinct(&[], &[("standard output", Some(Path::new("-"))), ("--plot", Some(path))])?;
        Ok(Some(Plot(Output::create_plain(path, self.force)?)))
    }
}

/// One chart on logarithmic axes.
pub struct Panel {
    unit: &'static str,
    /// Each curve's batch sizes and values, in order.
    curves: BTreeMap<String, Vec<(f64, f64)>>,
}

impl Panel {
    /// From each point's curve, batch size and value.
    pub fn new(unit: &'static str, points: impl Iterator<Item = (String, usize, f64)>) -> Self {
        let mut curves = BTreeMap::<String, Vec<(f64, f64)>>::new();
        points.for_each(|(curve, batch, value)| curves.entry(curve).or_default().push((batch as f64, value)));
        curves.values_mut().for_each(|points| points.sort_by(|a, b| a.0.total_cmp(&b.0)));
        Self { unit, curves }
    }

    fn draw(&self, area: &DrawingArea<SVGBackend<'_>, Shift>) -> Result<()> {
        let points = || self.curves.values().flatten();
        let (batches, values) = (span(points().map(|point| point.0)), span(points().map(|point| point.1)));
        let mut chart = ChartBuilder::on(area)
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(batches.log_scale(), values.log_scale())?;
        let power = |value: &f64| format!("{value:.0e}");
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 14))
            .x_label_formatter(&power)
            .y_label_formatter(&power)
            .x_desc("batch size")
            .y_desc(self.unit)
            .draw()?;
        for (index, (name, points)) in self.curves.iter().enumerate() {
            let style = Palette99::pick(index).filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(points.iter().copied(), style).point_size(2))?
                .label(name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        Ok(legend
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE)
            .label_font(("sans-serif", 14))
            .draw()?)
    }
}

pub struct Plot(Output);

impl Plot {
    /// Draws the panels one above the other.
    pub fn save(mut self, title: &str, panels: &[Panel]) -> Result<()> {
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, (860, 40 + 520 * panels.len() as u32)).into_drawing_area();
            area.fill(&WHITE)?;
            let parts = area.titled(title, ("sans-serif", 18))?.split_evenly((panels.len(), 1));
            panels.iter().zip(&parts).try_for_each(|(panel, part)| panel.draw(part))?;
            area.present()?;
        }
        self.0.write_bytes(svg.as_bytes())?;
        commit([self.0])
    }
}

/// The values' range, with a margin that keeps it from being empty.
fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    values.clone().fold(f64::MAX, f64::min) / 1.5..values.fold(1.0, f64::max) * 1.5
}
