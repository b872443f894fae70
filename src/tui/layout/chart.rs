//! Upright bars, as wide as the room allows.

use super::Rich;
use crate::tui::theme::Theme;

const HEIGHT: usize = 5;
const WIDEST_BAR: usize = 4;
const EIGHTHS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];

/// Each bar's label and value. Only the first and last labels are shown.
#[derive(Clone)]
pub struct Chart(pub Vec<(String, usize)>);

impl Chart {
    pub fn lines(&self, width: usize, theme: &Theme) -> Vec<Rich> {
        let (Some((first, _)), Some((last, _))) = (self.0.first(), self.0.last()) else {
            return Vec::new();
        };
        let most = self.0.iter().map(|(_, value)| *value).max().unwrap_or_default().max(1);
        let margin = most.to_string().len();
        let step = (width.saturating_sub(margin + 1) / self.0.len()).clamp(1, WIDEST_BAR);
        let mut lines = Vec::new();
        for level in (0..HEIGHT).rev() {
            let scale = if level + 1 == HEIGHT { most.to_string() } else { String::new() };
            let mut line = Rich::new(&format!("{scale:margin$}│"), theme.dim);
            for (_, value) in &self.0 {
                let eighths = (value * HEIGHT * 8).div_ceil(most).saturating_sub(level * 8).min(8);
                let bar = EIGHTHS[eighths].repeat((step - 1).max(1));
                line.push(&format!("{bar:step$}"), theme.accent);
            }
            lines.push(line);
        }
        let room = (step * self.0.len()).saturating_sub(first.len() + 1);
        let last = if first == last { "" } else { last };
        lines.push(Rich::new(&format!("{:margin$} {first} {last:>room$}", ""), theme.dim));
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_to_scale_and_the_least_still_shows() {
        let bars = [("a", 100), ("b", 0), ("c", 1), ("d", 50)];
        let chart = Chart(bars.map(|(label, value)| (label.to_owned(), value)).into());
        let lines = chart.lines(12, &Theme::PLAIN);
        let lines: Vec<_> = lines.iter().map(|line| line.text().trim_end()).collect();
        assert_eq!(
            lines,
            ["100│█", "   │█", "   │█     ▄", "   │█     █", "   │█   ▁ █", "    a      d"]
        );
    }
}
