//! PageRank, as a chain of jobs: one builds the graph, one runs for each round, and one sorts the result.
//!
//! In a round, each page shares its rank among the pages that it links to. It also sends its links to itself, because a
//! job remembers nothing and the next round needs them. A page with no links shares its rank with all pages; a counter
//! carries that sum to the driver, which hands it to the next round. Another tells the driver when to stop.
//!
//! Until the last job, ranks are scaled so that their mean is 1.

use minidfs_job::{Program, prelude::*};

use crate::scratch::{refuse_existing, with_scratch};

pub const PROGRAM: Program = Program { jobs: &[build_graph, round, order], driver: drive };

const USAGE: &str = "pagerank <in> <out> [<most rounds>]";
const DAMPING: f64 = 0.85;
const USUAL_ROUNDS: u32 = 50;
/// The chain stops once a round has moved the ranks by less than this, on average.
const SETTLED: f64 = 1e-4;

const PAGES: &str = "pagerank.pages";
const DANGLING_SHARE: &str = "pagerank.dangling.share";

const COUNTERS: &str = "PageRank";
const DANGLING: &str = "Rank of pages with no links (billionths)";
const MOVED: &str = "Rank moved (billionths)";
const BILLION: f64 = 1e9;

record! {
    #[derive(Clone)]
    struct Page { rank: f64, links: Vec<TextBuf> }
}

record! {
    #[derive(Clone)]
    enum Message { Share { rank: f64 }, Itself { page: Page } }
}

/// A line is a page and the pages that it links to, so a list of edges will do. `#` starts a comment line.
fn read_links(_offset: &u64, line: &Text, out: &mut Out<Text, Option<TextBuf>>) -> Result {
    let mut words = line.words();
    let Some(page) = words.next().filter(|page| !page.starts_with(b"#")) else { return Ok(()) };
    out.emit(page, &None);
    for link in words {
        out.emit(page, &Some(link.to_owned()));
        out.emit(link, &None);
    }
    Ok(())
}

fn gather_links(name: &Text, links: Values<Option<TextBuf>>, out: &mut Out<Text, Page>) -> Result {
    let mut links: Vec<_> = links.flatten().collect();
    links.sort();
    links.dedup();
    emit_page(name, Page { rank: 1.0, links }, out)
}

fn emit_page(name: &Text, page: Page, out: &mut Out<Text, Page>) -> Result {
    out.emit(name, &page);
    if page.links.is_empty() { out.count(COUNTERS, DANGLING, (page.rank * BILLION).round() as i64) } else { Ok(()) }
}

fn build_graph() -> Job {
    Job::named("pagerank graph").map(read_links).reduce(gather_links).writing(SequenceFileOutput)
}

fn share(name: &Text, page: &Page, out: &mut Out<Text, Message>) -> Result {
    let share = Message::Share { rank: page.rank / page.links.len() as f64 };
    page.links.iter().for_each(|link| out.emit(link, &share));
    out.emit(name, &Message::Itself { page: page.clone() });
    Ok(())
}

fn collecting(context: &Context) -> Result<impl Reducer<InKey = Text, InValue = Message> + use<>> {
    let dangling_share: f64 = context.setting(DANGLING_SHARE)?.unwrap_or(0.0);
    Ok(reducer(move |name: &Text, messages: Values<Message>, out: &mut Out<Text, Page>| {
        let (mut received, mut itself) = (dangling_share, None);
        for message in messages {
            match message {
                Message::Share { rank } => received += rank,
                Message::Itself { page } => itself = Some(page),
            }
        }
        let before = itself.ok_or("every page is in the graph")?;
        let rank = 1.0 - DAMPING + DAMPING * received;
        out.count(COUNTERS, MOVED, ((rank - before.rank).abs() * BILLION) as i64)?;
        emit_page(name, Page { rank, ..before }, out)
    }))
}

fn round() -> Job {
    Job::named("pagerank round")
        .map(share)
        .reading(SequenceFileInput)
        .reduce_with(collecting)
        .writing(SequenceFileOutput)
}

fn by_rank(name: &Text, page: &Page, out: &mut Out<Reverse<f64>, Text>) -> Result {
    out.emit(&Reverse(page.rank), name);
    Ok(())
}

fn listing(context: &Context) -> Result<impl Reducer<InKey = Reverse<f64>, InValue = Text> + use<>> {
    let pages: f64 = context.setting(PAGES)?.unwrap_or(1.0);
    Ok(reducer(move |rank: &Reverse<f64>, names: Values<Text>, out: &mut Out<Text, f64>| {
        names.each(|name| out.emit(name, &(rank.0 / pages)));
        Ok(())
    }))
}

fn order() -> Job {
    Job::named("pagerank order").map(by_rank).reading(SequenceFileInput).total_order().reduce_with(listing)
}

fn mean(counters: &Counters, name: &str, pages: u64) -> f64 {
    counters.get(COUNTERS, name) as f64 / BILLION / pages.max(1) as f64
}

fn drive(driver: &Driver) -> Result {
    let (input, output, most_rounds) = match driver.args()[..] {
        [input, output] => (input, output, USUAL_ROUNDS),
        [input, output, rounds] => (input, output, rounds.parse().map_err(|_| driver.usage(USAGE))?),
        _ => return Err(driver.usage(USAGE)),
    };
    refuse_existing(driver, output)?;
    with_scratch(driver, output, |folder| {
        let mut graph = format!("{folder}/0");
        let mut counters = driver.job(build_graph).input(input).output(&graph).run()?;
        let pages = counters.value(Counter::ReduceOutputRecords);
        for number in 1..=most_rounds {
            let (next, dangling_share) = (format!("{folder}/{number}"), mean(&counters, DANGLING, pages));
            counters = driver.job(round).set(DANGLING_SHARE, dangling_share).input(&graph).output(&next).run()?;
            driver.delete(&std::mem::replace(&mut graph, next))?;
            let moved = mean(&counters, MOVED, pages);
            println!("Round {number} moved {moved:.6} of the rank");
            if moved < SETTLED {
                break;
            }
        }
        driver.job(order).set(PAGES, pages).input(&graph).output(output).run().map(drop)
    })
}

#[test]
fn a_round_shares_out_all_the_rank() -> Result {
    let graph = build_graph().in_memory().input("# edges\na b\na c b\nb c\n").run()?;
    let dangling_share = mean(&graph.counters, DANGLING, 3);
    let next = round().in_memory().input(&graph.files["part-r-00000"]).set(DANGLING_SHARE, dangling_share).run()?;
    let ranks = order().in_memory().input(&next.files["part-r-00000"]).set(PAGES, 3).run()?.text();
    let rounded = |line: &str| format!("{} {:.4}", &line[..1], line[2..].parse::<f64>().unwrap());
    assert_eq!(ranks.lines().map(rounded).collect::<Vec<_>>(), ["c 0.5694", "b 0.2861", "a 0.1444"]);
    Ok(())
}
