//! The results as an SVG chart: for each row, where its maps ran and how long its jobs took.

use crate::Results;

const WIDTH: f64 = 980.0;
const MARGIN: f64 = 24.0;
const ROW_HEIGHT: f64 = 28.0;
const BAR_HEIGHT: f64 = 20.0;
const SHARES_X: f64 = 220.0;
const SHARES_WIDTH: f64 = 360.0;
const TIMES_X: f64 = 620.0;
const TIMES_WIDTH: f64 = 200.0;
/// A share narrower than this has no room for its figure.
const NARROWEST_LABELLED: f64 = 44.0;
/// Colours that stay apart for colour-blind readers.
const LOCALITIES: [(&str, &str); 3] = [("node-local", "#00795b"), ("rack-local", "#a86e00"), ("off-rack", "#b2402a")];
const TIMES: [(&str, &str); 2] = [("mean job time", "#2b6cb0"), ("95th percentile", "#bcd3ec")];

#[derive(Default)]
struct Canvas(String);

impl Canvas {
    fn text(&mut self, x: f64, y: f64, attributes: &str, text: &str) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.0 += &format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{text}</text>\n");
    }

    fn bar(&mut self, x: f64, y: f64, width: f64, height: f64, colour: &str) {
        self.0 +=
            &format!("<rect x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height}\" fill=\"{colour}\"/>\n");
    }

    fn legend(&mut self, mut x: f64, y: f64, entries: &[(&str, &str)]) {
        for (name, colour) in entries {
            self.bar(x, y - 11.0, 12.0, 12.0, colour);
            self.text(x + 17.0, y, "", name);
            x += 36.0 + 7.0 * name.len() as f64;
        }
    }
}

impl Results {
    pub fn svg(&self) -> String {
        let mut canvas = Canvas::default();
        canvas.text(MARGIN, 36.0, r#"font-size="20" font-weight="bold""#, "Where maps ran, and how long jobs took");
        for (y, line) in [60.0, 78.0].into_iter().zip(self.conditions()) {
            canvas.text(MARGIN, y, r##"fill="#555""##, &line);
        }
        canvas.legend(SHARES_X, 112.0, &LOCALITIES);
        canvas.legend(TIMES_X, 112.0, &TIMES);

        let mut y = 116.0;
        for group in self.groups() {
            // Each group has its own scale of time: policies are compared within it.
            let longest = group.iter().map(|row| row.p95_seconds.max(row.mean_seconds)).fold(1e-9, f64::max);
            let heading = format!("{}-map jobs, replication {}", group[0].maps, group[0].replication);
            canvas.text(MARGIN, y + 22.0, r#"font-weight="bold""#, &heading);
            y += ROW_HEIGHT + 4.0;
            for row in group {
                let baseline = y + 15.0;
                canvas.text(
                    SHARES_X - 10.0,
                    baseline,
                    r#"text-anchor="end""#,
                    &format!("{}, {}", row.policy, row.source),
                );
                let mut x = SHARES_X;
                for (share, (_, colour)) in [row.node_local, row.rack_local, row.off_rack].into_iter().zip(LOCALITIES) {
                    let width = share * SHARES_WIDTH;
                    canvas.bar(x, y, width, BAR_HEIGHT, colour);
                    if width >= NARROWEST_LABELLED {
                        let figure = format!("{:.1}%", share * 100.0);
                        canvas.text(x + width / 2.0, baseline, r#"text-anchor="middle" fill="white""#, &figure);
                    }
                    x += width;
                }
                let [mean, p95] = [row.mean_seconds, row.p95_seconds].map(|seconds| seconds / longest * TIMES_WIDTH);
                canvas.bar(TIMES_X, y, p95, BAR_HEIGHT, TIMES[1].1);
                canvas.bar(TIMES_X, y, mean, BAR_HEIGHT, TIMES[0].1);
                let figures = format!("{:.2} / {:.2} s", row.mean_seconds, row.p95_seconds);
                canvas.text(TIMES_X + p95.max(mean) + 8.0, baseline, "", &figures);
                y += ROW_HEIGHT;
            }
        }
        let height = y + MARGIN;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#1a1a1a\">\n\
             <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>\n",
            canvas.0
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::{Greedy, Results, Workload, simulate};

    #[test]
    fn a_policy_name_stays_text() {
        let rows = simulate(&Workload::small(), "<b> & 我的", Greedy).unwrap();
        assert!(Results::new(Workload::small(), rows).svg().contains(">&lt;b&gt; &amp; 我的, simulated</text>"));
    }
}
