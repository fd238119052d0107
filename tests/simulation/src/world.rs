//! What one run has exactly one of: its random numbers, its clock, its trace and its verdict.
//!
//! A run is one thread. Tokio's clock is paused, and jumps to the next timer whenever every task waits, so minutes
//! pass in milliseconds and the order of events follows from the seed alone.

use std::{
    cell::RefCell,
    fmt::{Arguments, Write},
    ops::Range,
    panic::{self, AssertUnwindSafe},
    sync::Once,
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tokio::{sync::mpsc, task::LocalSet, time::Instant};

/// Far longer than any run needs to come to rest.
const LONGEST_RUN: Duration = Duration::from_mins(20);

struct World {
    random: SmallRng,
    began: Instant,
    trace: String,
}

thread_local! {
    static WORLD: RefCell<Option<World>> = const { RefCell::new(None) };
    /// Where the panics of a run go, whichever task they are in.
    static ALARM: RefCell<Option<mpsc::UnboundedSender<String>>> = const { RefCell::new(None) };
}

pub struct Outcome {
    pub trace: String,
    pub failure: Option<String>,
}

/// Runs `story` in a new world. A panic anywhere, in the product or in a check, ends the run as a failure.
pub fn simulate(seed: u64, story: impl AsyncFnOnce() + 'static) -> Outcome {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| match ALARM.with_borrow(Clone::clone) {
            Some(alarm) => drop(alarm.send(panic.to_string())),
            None => usual(panic),
        }));
    });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let (tasks, (alarm, mut alarmed)) = (LocalSet::new(), mpsc::unbounded_channel());
    ALARM.set(Some(alarm));
    let failure = tasks.block_on(&runtime, async {
        WORLD.set(Some(World { random: SmallRng::seed_from_u64(seed), began: Instant::now(), trace: String::new() }));
        crate::network::reset();
        tokio::select! {
            biased;
            panic = alarmed.recv() => panic,
            Ok(()) = tokio::task::spawn_local(story()) => None,
            () = tokio::time::sleep(LONGEST_RUN) => Some("the run never came to an end".to_owned()),
        }
    });
    let trace = with(|world| std::mem::take(&mut world.trace));
    // What a failed run leaves half done may panic again as it is dropped.
    let _ = panic::catch_unwind(AssertUnwindSafe(move || drop((tasks, runtime))));
    ALARM.take();
    Outcome { trace, failure }
}

fn with<T>(action: impl FnOnce(&mut World) -> T) -> T {
    WORLD.with_borrow_mut(|world| action(world.as_mut().expect("a run is under way")))
}

pub fn elapsed() -> Duration {
    with(|world| world.began.elapsed())
}

pub fn random<T>(draw: impl FnOnce(&mut SmallRng) -> T) -> T {
    with(|world| draw(&mut world.random))
}

pub fn chance(probability: f64) -> bool {
    probability > 0.0 && random(|random| random.random_bool(probability))
}

pub fn between(range: Range<usize>) -> usize {
    random(|random| random.random_range(range))
}

pub fn pick<T: Clone>(choices: &[T]) -> T {
    choices[between(0..choices.len())].clone()
}

pub fn random_bytes(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    random(|random| random.fill(&mut bytes[..]));
    bytes
}

/// Sleeps for some number of milliseconds.
pub async fn pause(millis: Range<usize>) {
    let millis = between(millis) as u64;
    tokio::time::sleep(Duration::from_millis(millis)).await;
}

pub fn add_to_trace(event: Arguments) {
    let now = elapsed();
    tracing::info!("{event}");
    with(|world| writeln!(world.trace, "{} {event}", now.as_millis()).unwrap());
}

macro_rules! note {
    ($($event:tt)*) => { $crate::world::add_to_trace(format_args!($($event)*)) };
}
pub(crate) use note;
