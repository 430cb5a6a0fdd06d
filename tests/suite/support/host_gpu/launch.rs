//! Starts a kernel's threads, and answers their calls.
#![allow(unsafe_code)]

use super::{
    Buffer, Code,
    buffer::{Argument, Passed},
    calls::{Access, Call, Meeting},
    schedule::{Arrival, Schedule},
    translate::{CONNECT, Parameter},
};
use std::{
    cell::RefCell,
    collections::BTreeMap,
    sync::{
        Arc, Condvar, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::{Duration, Instant},
};

const STACK_BYTES: usize = 256 << 10;

/// The atomics that a launch performed, as the target's code has them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// In all memory but the workgroup's.
    pub global: Updates,
    pub workgroup: Updates,
    /// How many blocks came to a barrier. One whose work another does returns before any.
    pub working_blocks: usize,
    /// How often a thread looked for the lanes that match it, and how often one backed off.
    pub matches: usize,
    pub sleeps: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Updates {
    pub rmws: usize,
    /// With those that failed.
    pub compare_exchanges: usize,
}

/// A kernel, and how to run it.
#[derive(Clone)]
pub struct Launch {
    code: Arc<Code>,
    name: String,
    grid: [usize; 3],
    block: [usize; 3],
    blocks_at_once: usize,
    split_seed: Option<u64>,
    time_limit: Duration,
}

impl Launch {
    pub(super) fn new(code: Arc<Code>, name: &str) -> Self {
        Self {
            name: name.into(),
            grid: [1; 3],
            block: [code.lanes, 1, 1],
            blocks_at_once: usize::MAX,
            split_seed: None,
            time_limit: Duration::from_secs(120),
            code,
        }
    }

    /// All its blocks run at once, unless `blocks_at_once` says otherwise.
    pub fn grid(self, grid: [usize; 3]) -> Self {
        Self { grid, ..self }
    }

    pub fn block(self, block: [usize; 3]) -> Self {
        Self { block, ..self }
    }

    /// Starts threads for this many blocks, which take the grid's blocks in turn.
    pub fn blocks_at_once(self, blocks_at_once: usize) -> Self {
        Self {
            blocks_at_once,
            ..self
        }
    }

    /// Half the time, lanes that could be active together go in two groups.
    pub fn split_lanes(self, seed: u64) -> Self {
        let split_seed = Some(seed);
        Self { split_seed, ..self }
    }

    /// When to give up on a kernel that spins.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&dyn Argument]) -> Counts {
        match self.try_run(arguments) {
            Ok(counts) => counts,
            Err(reason) => panic!("@{}: {reason}", self.name),
        }
    }

    /// Fails on a deadlock, at the time limit, and on a write next to a buffer.
    pub fn try_run(&self, arguments: &[&dyn Argument]) -> Result<Counts, String> {
        let arguments = Vec::from_iter(arguments.iter().map(|argument| argument.passed()));
        self.check(&arguments)?;
        let (outcome, outcomes) = mpsc::channel();
        let run = Arc::new(Run {
            blocks: Vec::from_iter((0..self.grid.iter().product()).map(|n| Block::new(self, n))),
            launch: self.clone(),
            arguments,
            hidden_arguments: self.hidden_arguments(),
            counts: Mutex::default(),
            start: Instant::now(),
            has_failed: AtomicBool::new(false),
            outcome,
        });
        let threads = run.start();
        for _ in &run.blocks {
            let late = || Err(format!("it still runs after {:?}", self.time_limit));
            (outcomes
                .recv_timeout(self.time_limit)
                .unwrap_or_else(|_| late()))
            .inspect_err(|_| run.has_failed.store(true, Relaxed))?;
        }
        threads.into_iter().for_each(|it| it.join().unwrap());
        let mut passed = (0..run.arguments.len()).filter_map(|index| run.buffer(index));
        match passed.all(Buffer::has_clean_margins)
            && run.blocks.iter().all(Block::has_clean_margins)
        {
            true => Ok(*run.counts.lock().unwrap()),
            false => Err("it wrote outside a buffer".into()),
        }
    }

    /// The grid in blocks, a block in threads, and the size of a last, partial block.
    fn hidden_arguments(&self) -> Buffer {
        let blocks = self.grid.map(|count| (count as u32).to_le_bytes());
        let threads = self.block.map(|count| (count as u16).to_le_bytes());
        Buffer::of_bytes(&[blocks.as_flattened(), threads.as_flattened(), &[0; 6]].concat())
    }

    fn check(&self, arguments: &[Passed]) -> Result<(), String> {
        let parameters = (self.code.translation.kernels.get(&self.name)).ok_or("no such kernel")?;
        let fits = |pair: (&Parameter, &Passed)| match pair {
            (Parameter::Scalar, Passed::Scalar(_)) | (Parameter::Pointer, Passed::Buffer(_)) => {
                true
            }
            (Parameter::Memref { shape, element }, Passed::Buffer(buffer)) => {
                let sizes = (shape.iter().enumerate())
                    .map(|(dimension, size)| size.or(buffer.shape.get(dimension).copied()));
                (sizes.product::<Option<usize>>())
                    .is_some_and(|count| count * element == buffer.bytes().len())
            }
            _ => false,
        };
        match parameters.len() == arguments.len() && parameters.iter().zip(arguments).all(fits) {
            true => Ok(()),
            false => Err(format!("the arguments do not fit {parameters:?}")),
        }
    }
}

/// What the threads of a launch share.
struct Run {
    launch: Launch,
    arguments: Vec<Passed>,
    hidden_arguments: Buffer,
    blocks: Vec<Block>,
    counts: Mutex<Counts>,
    start: Instant,
    has_failed: AtomicBool,
    /// Gets one message from each block.
    outcome: mpsc::Sender<Result<(), String>>,
}

struct Block {
    schedule: Mutex<Schedule>,
    /// One for each thread.
    wakers: Vec<Condvar>,
    /// The workgroup allocations that it has asked for, by their numbers.
    memory: Mutex<BTreeMap<usize, Buffer>>,
    has_met: AtomicBool,
}

impl Block {
    fn new(launch: &Launch, number: usize) -> Self {
        let threads = launch.block.iter().product();
        let seed = launch.split_seed.map(|seed| seed ^ (number as u64) << 32);
        Self {
            schedule: Mutex::new(Schedule::new(threads, launch.code.lanes, seed)),
            wakers: Vec::from_iter((0..threads).map(|_| Condvar::new())),
            memory: Mutex::default(),
            has_met: AtomicBool::new(false),
        }
    }

    fn has_clean_margins(&self) -> bool {
        (self.memory.lock().unwrap().values()).all(Buffer::has_clean_margins)
    }
}

impl Run {
    fn start(self: &Arc<Self>) -> Vec<thread::JoinHandle<()>> {
        type Runtime = extern "C" fn(u64, u64, u64, u64) -> u64;
        let library = &self.launch.code.library;
        // SAFETY: translation gave them these types, and each thread keeps the library loaded.
        let (connect, kernel) = unsafe {
            (
                library.function::<extern "C" fn(Runtime)>(CONNECT),
                library.function::<extern "C" fn()>(&self.launch.name),
            )
        };
        connect(runtime);
        let threads = 0..self.launch.block.iter().product();
        let at_once = self.blocks.len().min(self.launch.blocks_at_once);
        let places = threads.flat_map(|id| (0..at_once).map(move |first| (first, id)));
        let spawn = |(first, id)| {
            let run = self.clone();
            let main = move || {
                for block in (first..run.blocks.len()).step_by(at_once) {
                    let run = run.clone();
                    CURRENT.set(Some(Thread { run, block, id }));
                    kernel();
                    CURRENT.take().unwrap().finish();
                }
            };
            let builder = thread::Builder::new().stack_size(STACK_BYTES);
            builder.spawn(main).unwrap()
        };
        places.map(spawn).collect()
    }

    fn buffer(&self, argument: usize) -> Option<&Buffer> {
        match &self.arguments[argument] {
            Passed::Buffer(buffer) => Some(buffer),
            Passed::Scalar(_) => None,
        }
    }
}

thread_local! {
    static CURRENT: RefCell<Option<Thread>> = const { RefCell::new(None) };
}

extern "C" fn runtime(site: u64, first: u64, second: u64, third: u64) -> u64 {
    let operands = [first, second, third];
    CURRENT.with_borrow(|thread| thread.as_ref().unwrap().answer(site as usize, operands))
}

/// One of the GPU's threads. Both numbers count along x first.
struct Thread {
    run: Arc<Run>,
    block: usize,
    id: usize,
}

impl Thread {
    fn answer(&self, site: usize, operands: [u64; 3]) -> u64 {
        // Nothing can unwind through a kernel, so the threads of a failed launch stay here.
        while self.run.has_failed.load(Relaxed) {
            thread::park();
        }
        let (run, dimension) = (&self.run, operands[0] as usize);
        let Launch {
            code, grid, block, ..
        } = &run.launch;
        let along = |number: usize, sizes: &[usize; 3]| {
            number / sizes[..dimension].iter().product::<usize>() % sizes[dimension]
        };
        let shape = |argument| &run.buffer(argument).unwrap().shape;
        let lane = self.id % code.lanes;
        let number = match code.translation.sites[site].call {
            Call::Argument(index) => match &run.arguments[index] {
                Passed::Scalar(bits) => return *bits,
                Passed::Buffer(buffer) => return buffer.address(),
            },
            Call::Size(argument) => shape(argument)[dimension],
            Call::Stride(argument) => shape(argument).iter().skip(dimension + 1).product(),
            Call::Workgroup(index) => {
                let allocate = || Buffer::uninitialised(code.translation.workgroup_bytes[index]);
                let memory = &self.own_block().memory;
                return memory
                    .lock()
                    .unwrap()
                    .entry(index)
                    .or_insert_with(allocate)
                    .address();
            }
            Call::HiddenArguments => return run.hidden_arguments.address(),
            Call::ThreadId => along(self.id, block),
            Call::BlockId => along(self.block, grid),
            Call::GlobalId => along(self.block, grid) * block[dimension] + along(self.id, block),
            Call::BlockDim => block[dimension],
            Call::GridDim => grid[dimension],
            Call::LaneId => lane,
            Call::SubgroupId => self.id / code.lanes,
            Call::SubgroupSize => code.lanes,
            Call::SubgroupCount => self.own_block().wakers.len().div_ceil(code.lanes),
            Call::ShuffleIsValid(mode) => mode.source(lane, operands).is_some().into(),
            Call::ShuffleCounts => (lane as u64 >= operands[1] + operands[2]).into(),
            Call::Clock => run.start.elapsed().as_nanos() as usize,
            Call::Sleep => {
                run.counts.lock().unwrap().sleeps += 1;
                thread::yield_now();
                0
            }
            Call::Access(access) => {
                self.before(access, operands[0]);
                0
            }
            Call::Meet(meeting) => {
                if meeting == Meeting::MatchLanes {
                    run.counts.lock().unwrap().matches += 1;
                }
                return self.meet(Arrival {
                    meeting,
                    site,
                    operands,
                });
            }
        };
        number as u64
    }

    fn own_block(&self) -> &Block {
        &self.run.blocks[self.block]
    }

    fn before(&self, access: Access, address: u64) {
        let is_workgroup =
            (self.own_block().memory.lock().unwrap().values()).any(|it| it.contains(address));
        let mut counts = self.run.counts.lock().unwrap();
        let updates = match is_workgroup {
            true => &mut counts.workgroup,
            false => &mut counts.global,
        };
        updates.rmws += usize::from(access == Access::Rmw);
        updates.compare_exchanges += usize::from(access == Access::CompareExchange);
        drop(counts);
        drop(self.update_schedule(|schedule| schedule.tick(self.id)));
        // With few cores, threads would seldom come between one another's accesses.
        if fastrand::u8(..4) == 0 {
            thread::yield_now();
        }
    }

    fn meet(&self, arrival: Arrival) -> u64 {
        if arrival.meeting == Meeting::Barrier && !self.own_block().has_met.swap(true, Relaxed) {
            self.run.counts.lock().unwrap().working_blocks += 1;
        }
        let schedule = self.update_schedule(|schedule| {
            schedule.tick(self.id);
            schedule.arrive(self.id, arrival);
        });
        let waker = &self.own_block().wakers[self.id];
        let schedule = waker.wait_while(schedule, |it| it.result(self.id).is_none());
        schedule.unwrap().result(self.id).unwrap()
    }

    fn finish(&self) {
        let schedule = self.update_schedule(|schedule| schedule.finish(self.id));
        if schedule.is_finished() {
            _ = self.run.outcome.send(Ok(()));
        }
    }

    /// Also wakes the threads that may now go on, and reports a deadlock.
    fn update_schedule(&self, update: impl FnOnce(&mut Schedule)) -> MutexGuard<'_, Schedule> {
        let block = self.own_block();
        let mut schedule = block.schedule.lock().unwrap();
        update(&mut schedule);
        for thread in schedule.released.drain(..) {
            block.wakers[thread].notify_one();
        }
        if let Some(stuck) = schedule.deadlock() {
            let sites = &self.run.launch.code.translation.sites;
            let places = Vec::from_iter(stuck.iter().map(|(thread, arrival)| {
                format!("thread {thread} waits at {}", sites[arrival.site].place)
            }));
            let reason = format!("deadlock in block {}: {}", self.block, places.join(", "));
            _ = self.run.outcome.send(Err(reason));
        }
        schedule
    }
}
