//! Draws latency against load.

use std::fs;
use std::path::Path;

use anyhow::Context;
use plotters::prelude::*;

const COLOURS: [RGBColor; 3] =
    [RGBColor(110, 110, 110), RGBColor(0, 114, 178), RGBColor(213, 94, 0)];

/// One server's line in the chart.
pub struct Line {
    pub name: &'static str,
    /// Pairs of a load, in redirects per second, and the p99 latency at that load, in milliseconds.
    pub points: Vec<(u32, f64)>,
}

pub fn draw(file: &Path, lines: &[Line]) -> anyhow::Result<()> {
    let points = || lines.iter().flat_map(|line| &line.points);
    let busiest = points().map(|&(rate, _)| rate).max().unwrap_or(1);
    let slowest = points().map(|&(_, millis)| millis).fold(100.0, f64::max);

    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (720, 380)).into_drawing_area();
        area.fill(&WHITE)?;
        let mut chart = ChartBuilder::on(&area)
            .margin(24)
            .x_label_area_size(44)
            .y_label_area_size(56)
            .build_cartesian_2d(0..busiest, (1.0..slowest).log_scale())?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 16))
            .y_label_formatter(&|millis| format!("{millis:.0}"))
            .x_desc("Redirects a second")
            .y_desc("p99, in ms")
            .draw()?;
        for (line, colour) in lines.iter().zip(COLOURS) {
            let pen = colour.filled().stroke_width(2);
            let series = LineSeries::new(line.points.iter().copied(), pen).point_size(3);
            let swatch = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], pen);
            chart.draw_series(series)?.label(line.name).legend(swatch);
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperLeft)
            .label_font(("sans-serif", 16))
            .background_style(WHITE)
            .draw()?;
        area.present()?;
    }
    fs::write(file, svg).with_context(|| format!("cannot write {}", file.display()))
}
