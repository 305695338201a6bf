//! Follows the threads and processes of a counting run with `ptrace`, until the first process has
//! ended. Only their memory is changed, never a file.

mod control;
mod files;
mod maps;
mod process;
mod ptrace;
mod remote;
mod slots;

pub use control::Control;

use crate::binary::{CountingPlan, Readings, RoutineId, Uncounted};
use process::{Process, Session};
use ptrace::{Event, Report, Tracee};
use slots::Slots;
use std::{
    cell::RefCell,
    collections::{BTreeMap, HashMap, HashSet},
    io,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Command, ExitStatus},
    rc::Rc,
    time::{Duration, Instant},
};

/// A trap takes tens of microseconds. A routine with more of them than this is given up.
const FREE_TRAPS: f64 = 20_000.0;
const TRAPS_A_TIMED_SECOND: f64 = 5_000.0;

pub struct Trace {
    pub readings: Readings,
    pub status: ExitStatus,
    pub elapsed: Duration,
    /// Of the first process, and all that were waited for.
    pub user_cpu_s: f64,
}

struct Tracer<'a> {
    session: Session<'a>,
    control: &'a Control,
    threads: HashMap<Tracee, Thread>,
    /// New threads that stopped before their parent told of them.
    unclaimed: HashSet<Tracee>,
    traps: BTreeMap<RoutineId, f64>,
    most_traps: f64,
}

struct Thread {
    process: Rc<RefCell<Process>>,
    slot: u64,
    /// It has yet to make the stop that each new thread begins with.
    is_new: bool,
}

/// Call it on a thread that has no other children. What the program leaves running is killed.
pub fn trace(
    command: &mut Command,
    plan: &CountingPlan,
    timed_s: f64,
    control: &Control,
) -> io::Result<Trace> {
    let mut tracer = Tracer {
        session: Session {
            plan,
            readings: plan.blank_readings(),
            slots: Slots::new(plan.counters)?,
            inbox: Default::default(),
            files: Default::default(),
        },
        control,
        threads: HashMap::new(),
        unclaimed: HashSet::new(),
        traps: BTreeMap::new(),
        most_traps: FREE_TRAPS + TRAPS_A_TIMED_SECOND * timed_s,
    };
    // In a group of its own, it gets no signals from the terminal.
    ptrace::trace_from_start(command.process_group(0));
    let first = Tracee(command.spawn()?.id() as i32);
    let began = Instant::now();
    control.note(first, true);
    let mut ending = None;
    let mut failure = None;
    while let Some(report) = tracer.session.inbox.next() {
        let has_ended = report.event() == Event::Ended;
        control.note(report.tracee, !has_ended);
        if has_ended && report.tracee == first && ending.is_none() {
            ending = Some((report, began.elapsed()));
            control.kill_all();
        }
        // A thread can be killed at any moment, and its end is then reported.
        if let Err(error) = tracer.handle(report, first)
            && (has_ended || report.tracee.registers().is_ok())
        {
            failure.get_or_insert(error);
            control.kill_all();
        }
    }
    if let Some(error) = failure {
        return Err(error);
    }
    let (last, elapsed) = ending.ok_or_else(|| io::Error::other("its end was not reported"))?;
    Ok(Trace {
        readings: tracer.session.readings,
        status: ExitStatus::from_raw(last.status),
        user_cpu_s: last.user_cpu_s,
        elapsed,
    })
}

impl Tracer<'_> {
    fn handle(&mut self, report: Report, first: Tracee) -> io::Result<()> {
        let tracee = report.tracee;
        let is_new = self.threads.get(&tracee).map(|thread| thread.is_new);
        match (report.event(), is_new) {
            (Event::Ended, _) => self.retire(tracee),
            (_, None) if tracee == first => {
                tracee.follow_descendants()?;
                self.begin_program(tracee)
            }
            (_, None) => {
                self.unclaimed.insert(tracee);
                Ok(())
            }
            (Event::Signalled(signal), Some(true)) => self.start(tracee, signal),
            (event @ (Event::Cloned | Event::Forked), _) => self.adopt(tracee, event),
            (Event::Executed, _) => {
                let former = tracee.other()?;
                self.control.note(former, former == tracee);
                self.retire(former)?;
                self.retire(tracee)?;
                self.session.inbox.advance(tracee)?;
                self.begin_program(tracee)
            }
            (Event::Signalled(libc::SIGTRAP), _) => self.after_trap(tracee),
            // Nobody else would tell a stopped program to go on.
            (Event::Signalled(libc::SIGSTOP) | Event::InSystemCall, _) => {
                self.control.wait_while_held();
                tracee.resume(0)
            }
            (Event::Signalled(signal), _) => tracee.resume(signal),
        }
    }

    fn begin_program(&mut self, tracee: Tracee) -> io::Result<()> {
        let process = Process::prepare(tracee, &mut self.session)?;
        self.add(tracee, Rc::new(RefCell::new(process)))?;
        self.start(tracee, libc::SIGSTOP)
    }

    fn adopt(&mut self, parent: Tracee, event: Event) -> io::Result<()> {
        let child = parent.other()?;
        let mut process = self.threads[&parent].process.clone();
        if event == Event::Forked {
            process = Rc::new(RefCell::clone(&process));
        }
        self.add(child, process)?;
        if self.unclaimed.remove(&child) {
            // It fails only if the child has been killed.
            self.start(child, libc::SIGSTOP).ok();
        }
        parent.resume(0)
    }

    fn add(&mut self, tracee: Tracee, process: Rc<RefCell<Process>>) -> io::Result<()> {
        let thread = Thread {
            process,
            slot: self.session.slots.take()?,
            is_new: true,
        };
        self.threads.insert(tracee, thread);
        Ok(())
    }

    /// `signal` is what it first stopped with. Ours is SIGSTOP, but another may have come first.
    fn start(&mut self, tracee: Tracee, signal: i32) -> io::Result<()> {
        if let Some(thread) = self.threads.get_mut(&tracee) {
            thread.is_new = false;
            thread.process.borrow().give_counters(tracee, thread.slot)?;
        }
        tracee.resume(if signal == libc::SIGSTOP { 0 } else { signal })
    }

    fn retire(&mut self, tracee: Tracee) -> io::Result<()> {
        self.unclaimed.remove(&tracee);
        if let Some(thread) = self.threads.remove(&tracee) {
            let counters = self.session.slots.give_back(thread.slot)?;
            self.session.readings.add(&counters);
        }
        Ok(())
    }

    fn after_trap(&mut self, tracee: Tracee) -> io::Result<()> {
        if !tracee.has_trapped()? {
            return tracee.resume(libc::SIGTRAP);
        }
        let process = self.threads[&tracee].process.clone();
        let mut process = process.borrow_mut();
        let mut registers = tracee.registers()?;
        let address = registers.rip - 1;
        if let Some(onward) = process.after_hook(address) {
            process.follow_mappings(tracee, &mut self.session)?;
            registers.rip = onward;
        } else if let Some(trap) = process.trap_at(self.session.plan, address) {
            let readings = &mut self.session.readings;
            if let Some(step) = trap.landing.unforeseen {
                let steps = readings.trapped.entry(trap.routine).or_default();
                *steps.entry(step).or_default() += 1;
            }
            let traps = self.traps.entry(trap.routine).or_default();
            *traps += 1.0;
            if *traps > self.most_traps {
                (readings.spoiled).insert(trap.routine, Uncounted::HiddenEntries);
                process.restore(tracee, self.session.plan, trap.routine)?;
            }
            registers.rip = trap.address;
        } else {
            return tracee.resume(libc::SIGTRAP);
        }
        tracee.set_registers(&registers)?;
        tracee.resume(0)
    }
}
