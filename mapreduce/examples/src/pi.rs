//! Estimates pi from the share of points in a square that fall inside its circle.
//!
//! The points are not random. They are the Halton sequence, which covers the square evenly and can be started anywhere,
//! so each map takes its own stretch and the answer is the same on every run, and the same as Hadoop's.

use std::{num::NonZero, time::Instant};

use minidfs_job::{Program, prelude::*};

use crate::scratch::with_scratch;

pub const PROGRAM: Program = Program { jobs: &[count_points], driver: drive };

const USAGE: &str = "pi <nMaps> <nSamples>";
const MAX_MAPS: u64 = 1_000_000;
const MAX_POINTS: u64 = 1_000_000_000_000_000_000;
const POINTS_PER_REPORT: u64 = 1 << 24;

/// One coordinate: the index's digits, mirrored about the point. In base 2, index 6 is 110 and gives 0.011.
struct Halton {
    base: u64,
    /// Each digit, lowest first, with what it is worth in `mirrored`.
    digits: Vec<(u64, u64)>,
    mirrored: u64,
    unit: f64,
}

impl Halton {
    fn at(mut index: u64, base: u64) -> Self {
        let places = (i64::MAX as u64).ilog(base);
        let mut digits = Vec::new();
        for place in (0..places).rev() {
            digits.push((index % base, base.pow(place)));
            index /= base;
        }
        let mirrored = digits.iter().map(|(digit, worth)| digit * worth).sum();
        Self { base, digits, mirrored, unit: 1.0 / base.pow(places) as f64 }
    }

    #[inline]
    fn advance(&mut self) -> f64 {
        for (digit, worth) in &mut self.digits {
            if *digit + 1 < self.base {
                *digit += 1;
                self.mirrored += *worth;
                break;
            }
            self.mirrored -= std::mem::take(digit) * *worth;
        }
        self.mirrored as i64 as f64 * self.unit
    }
}

/// A line gives the first index and how many points to take. The key that comes out says "inside".
fn sample(_offset: &u64, line: &Text, out: &mut Out<bool, u64>) -> Result {
    let [start, count] = line.columns(b' ')?;
    let (start, count): (u64, u64) = (start.parse()?, count.parse()?);
    let (mut xs, mut ys) = (Halton::at(start, 2), Halton::at(start, 3));
    let mut inside = 0;
    for done in 1..=count {
        let (x, y) = (xs.advance() - 0.5, ys.advance() - 0.5);
        inside += u64::from(x * x + y * y <= 0.25);
        if done % POINTS_PER_REPORT == 0 {
            out.set_status(&format!("Generated {done} samples."));
        }
    }
    out.emit(&true, &inside);
    out.emit(&false, &(count - inside));
    Ok(())
}

fn count_points() -> Job {
    Job::named("QuasiMonteCarlo").map(sample).reading(NLineInput).reduce(sum)
}

/// To twenty decimal places, rounded.
fn estimate(counts: &Text, points: u64) -> Result<String> {
    const SCALE: u128 = 10u128.pow(20);
    let inside = counts.lines().find(|line| line.starts_with(b"true")).ok_or("the job counted no points")?;
    let digits = inside.rsplit(|byte| !byte.is_ascii_digit()).next().unwrap_or_default();
    let (four_times, points) = (4 * Text::new(digits).parse::<u128>()?, u128::from(points));
    Ok(format!("{}.{:020}", four_times / points, (four_times % points * SCALE + points / 2) / points))
}

fn drive(driver: &Driver) -> Result {
    let numbers = driver.expect_args(USAGE)?.map(|number| number.parse().map(NonZero::<u64>::get));
    let [Ok(maps), Ok(samples)] = numbers else { return Err(driver.usage(USAGE)) };
    if maps > MAX_MAPS || samples > MAX_POINTS / maps {
        return Err("pi takes up to a million maps, and up to 10^18 samples in all".into());
    }
    println!("Number of Maps  = {maps}\nSamples per Map = {samples}");
    let counts = with_scratch(driver, "QuasiMonteCarlo", |folder| {
        let (input, output) = (format!("{folder}/in"), format!("{folder}/out"));
        driver.write(&input, (0..maps).map(|map| format!("{} {samples}\n", map * samples)).collect::<String>())?;
        (0..maps).for_each(|map| println!("Wrote input for Map #{map}"));
        println!("Starting Job");
        let start = Instant::now();
        driver.job(count_points).reduces(1).input(&input).output(&output).run()?;
        println!("Job Finished in {:.3} seconds", start.elapsed().as_secs_f64());
        driver.read(&output)
    })?;
    println!("Estimated value of Pi is {}", estimate(&counts, maps * samples)?);
    Ok(())
}

#[test]
fn the_estimates_are_hadoops() -> Result {
    for (maps, samples, pi) in
        [(2, 10, "3.80000000000000000000"), (10, 100, "3.14800000000000000000"), (3, 1, "4.00000000000000000000")]
    {
        let input: String = (0..maps).map(|map| format!("{} {samples}\n", map * samples)).collect();
        let counts = count_points().in_memory().input(input).run()?.text();
        assert_eq!(estimate(Text::new(&counts), maps * samples)?, pi);
    }
    Ok(())
}
