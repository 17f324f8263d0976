//! Throughput against batch size, as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::prelude::*;

/// A name, and its batch sizes with their rates.
pub type Curve = (String, Vec<(f64, f64)>);

/// Draws the curves on logarithmic axes.
pub fn draw(title: &str, unit: &str, curves: &[Curve]) -> Result<String> {
    let points = || curves.iter().flat_map(|(_, points)| points);
    let (batches, rates) = (span(points().map(|point| point.0)), span(points().map(|point| point.1)));
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (860, 560)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .caption(title, ("sans-serif", 18))
            .margin(16)
            .x_label_area_size(44)
            .y_label_area_size(64)
            .build_cartesian_2d(batches.log_scale(), rates.log_scale())?;
        let power = |value: &f64| format!("{value:.0e}");
        chart
            .configure_mesh()
            .max_light_lines(0)
            .label_style(("sans-serif", 14))
            .x_label_formatter(&power)
            .y_label_formatter(&power)
            .x_desc("batch size")
            .y_desc(unit)
            .draw()?;
        for (index, (name, points)) in curves.iter().enumerate() {
            let style = Palette99::pick(index).filled().stroke_width(2);
            chart
                .draw_series(LineSeries::new(points.iter().copied(), style).point_size(2))?
                .label(name)
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
        }
        let mut legend = chart.configure_series_labels();
        legend
            .position(SeriesLabelPosition::UpperLeft)
            .background_style(WHITE)
            .label_font(("sans-serif", 14))
            .draw()?;
        area.present()?;
    }
    Ok(svg)
}

/// The values' range, with a margin that keeps it from being empty.
fn span(values: impl Iterator<Item = f64> + Clone) -> Range<f64> {
    values.clone().fold(f64::MAX, f64::min) / 1.5..values.fold(1.0, f64::max) * 1.5
}
