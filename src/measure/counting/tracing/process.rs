//! Puts the copies into one process, as it maps the modules that they stand for.

use super::{
    files::KnownFiles,
    maps::{self, Mapping, PAGE_BYTES},
    ptrace::Tracee,
    remote::{Inbox, Remote},
    slots::Slots,
};
use crate::binary::{CountingPlan, Landing, ModuleCopy, Readings, RoutineId, Uncounted};
use std::{fs::File, io, os::unix::fs::FileExt};

const SYSCALL: [u8; 2] = [0x0f, 0x05];
const RETURN: [u8; 1] = [0xc3];
const TRAP: [u8; 1] = [0xcc];
/// What `%cs` holds in a 64-bit program.
const LONG_MODE: u64 = 0x33;

/// What all processes of a counting run share.
pub struct Session<'a> {
    pub plan: &'a CountingPlan,
    pub readings: Readings,
    pub slots: Slots,
    pub inbox: Inbox,
    pub files: KnownFiles,
}

/// A fork has all that its parent had.
#[derive(Clone)]
pub struct Process {
    /// Or why it has none.
    foothold: Result<Foothold, String>,
    /// Where its loader traps when the list of libraries changes.
    hook: Option<u64>,
    copies: Vec<PlacedCopy>,
}

#[derive(Clone, Copy)]
struct Foothold {
    /// A page of ours: a `syscall`, a `ret`, and the name of the file of counters.
    page: u64,
    counters: u64,
}

#[derive(Clone, Copy)]
struct PlacedCopy {
    module: usize,
    bias: u64,
    start: u64,
    /// The copy of a library that was closed is kept, in case it comes back to the same place.
    is_in_use: bool,
}

/// One of our traps in a module.
pub struct Trap {
    pub routine: RoutineId,
    pub landing: Landing,
    /// Of the landing, in the process.
    pub address: u64,
}

impl Process {
    /// For a process that stands at its first instruction.
    pub fn prepare(tracee: Tracee, session: &mut Session) -> io::Result<Self> {
        let mut process = Self {
            foothold: Foothold::gain(tracee, session).map_err(|error| error.to_string()),
            hook: None,
            copies: Vec::new(),
        };
        let mappings = maps::read(tracee)?;
        let first = tracee.registers()?.rip;
        let loader = mappings.iter().find(|it| it.addresses.contains(&first));
        if process.foothold.is_ok() {
            process.hook = loader.and_then(|loader| session.files.hook(tracee, loader));
        }
        if let Some(hook) = process.hook {
            memory(tracee)?.write_all_at(&TRAP, hook)?;
        }
        process.follow_mappings(tracee, session)?;
        Ok(process)
    }

    /// Makes a thread count in its own slot.
    pub fn give_counters(&self, tracee: Tracee, slot: u64) -> io::Result<()> {
        let Ok(foothold) = self.foothold else {
            return Ok(());
        };
        let mut registers = tracee.registers()?;
        registers.gs_base = foothold.counters + slot;
        tracee.set_registers(&registers)
    }

    /// If the loader's hook lies at this address, where to go on. The hook does nothing but return.
    pub fn after_hook(&self, address: u64) -> Option<u64> {
        let foothold = self.foothold.as_ref().ok();
        let foothold = foothold.filter(|_| self.hook == Some(address))?;
        Some(foothold.page + SYSCALL.len() as u64)
    }

    pub fn trap_at(&self, plan: &CountingPlan, address: u64) -> Option<Trap> {
        self.copies
            .iter()
            .filter(|it| it.is_in_use)
            .find_map(|placed| {
                let landing =
                    plan.modules[placed.module].landing(address.wrapping_sub(placed.bias))?;
                Some(Trap {
                    routine: RoutineId {
                        module: placed.module,
                        routine: landing.routine,
                    },
                    address: placed.start + landing.position,
                    landing,
                })
            })
    }

    /// Gives a routine its original code back.
    pub fn restore(&self, tracee: Tracee, plan: &CountingPlan, id: RoutineId) -> io::Result<()> {
        let memory = memory(tracee)?;
        let is_it = |placed: &&PlacedCopy| placed.is_in_use && placed.module == id.module;
        for placed in self.copies.iter().filter(is_it) {
            let copy = &plan.modules[id.module];
            let replacements = copy.replacements(id.routine, placed.start, placed.bias);
            for replacement in replacements.unwrap_or_default() {
                memory.write_all_at(replacement.original, replacement.address)?;
            }
        }
        Ok(())
    }

    /// Deals with the modules that have come or gone. No thread runs a new one yet.
    pub fn follow_mappings(&mut self, tracee: Tracee, session: &mut Session) -> io::Result<()> {
        let plan = session.plan;
        let mut loaded = Vec::new();
        for mapping in maps::read(tracee)? {
            if mapping.is_code
                && mapping.file.inode != 0
                && let Some(module) = session.files.module(plan, tracee, &mapping.file)
                && let Some(bias) = bias(&plan.modules[module], &mapping)
            {
                loaded.push((module, bias));
            }
        }
        for placed in &mut self.copies {
            placed.is_in_use &= loaded.contains(&(placed.module, placed.bias));
        }
        for (module, bias) in loaded {
            let Err(error) = self.put_in(tracee, session, module, bias) else {
                continue;
            };
            // A thread that has been killed meanwhile runs nothing uncounted.
            tracee.registers()?;
            for routine in plan.modules[module].routines() {
                let why = Uncounted::NotPlaced(error.to_string());
                (session.readings.spoiled).insert(RoutineId { module, routine }, why);
            }
        }
        Ok(())
    }

    fn put_in(
        &mut self,
        tracee: Tracee,
        session: &mut Session,
        module: usize,
        bias: u64,
    ) -> io::Result<()> {
        let copy = &session.plan.modules[module];
        let is_it = |placed: &PlacedCopy| placed.module == module && placed.bias == bias;
        let index = match self.copies.iter().position(is_it) {
            Some(index) if self.copies[index].is_in_use => return Ok(()),
            Some(index) => index,
            None if copy.routines().is_empty() => return Ok(()),
            None => {
                let foothold = self.foothold.clone().map_err(io::Error::other)?;
                let mut remote = Remote {
                    tracee,
                    inbox: &mut session.inbox,
                    gate: foothold.page,
                };
                self.copies.push(PlacedCopy {
                    module,
                    bias,
                    start: place(&mut remote, copy, bias)?,
                    is_in_use: false,
                });
                self.copies.len() - 1
            }
        };
        self.copies[index].is_in_use = true;
        lead_into(self.copies[index], &memory(tracee)?, session)
    }
}

impl Foothold {
    fn gain(tracee: Tracee, session: &mut Session) -> io::Result<Self> {
        let registers = tracee.registers()?;
        if registers.cs != LONG_MODE {
            return Err(io::Error::other("it is no 64-bit program"));
        }
        // The process has one thread so far, so its first instruction can be borrowed.
        let memory = memory(tracee)?;
        let mut borrowed = SYSCALL;
        memory.read_exact_at(&mut borrowed, registers.rip)?;
        memory.write_all_at(&SYSCALL, registers.rip)?;
        let mut remote = Remote {
            tracee,
            inbox: &mut session.inbox,
            gate: registers.rip,
        };
        let page = remote.map(None, PAGE_BYTES, None);
        memory.write_all_at(&borrowed, registers.rip)?;
        let page = page?;
        let code = [&SYSCALL[..], &RETURN].concat();
        memory.write_all_at(&[&code, session.slots.path().as_bytes()].concat(), page)?;
        remote.gate = page;
        let counters = remote.map_file(page + code.len() as u64, session.slots.length())?;
        Ok(Self { page, counters })
    }
}

/// How far above its own addresses a module was loaded.
fn bias(copy: &ModuleCopy, mapping: &Mapping) -> Option<u64> {
    Some(mapping.address_of(copy.offset)?.wrapping_sub(copy.address))
}

/// Returns where the copy begins.
fn place(remote: &mut Remote, copy: &ModuleCopy, bias: u64) -> io::Result<u64> {
    let mappings = maps::read(remote.tracee)?;
    for start in maps::places_near(&mappings, copy.address.wrapping_add(bias), copy.length()) {
        let is_in_reach = |routine| copy.replacements(routine, start, bias).is_some();
        if let Some(code) = copy.code(start, bias)
            && copy.routines().all(is_in_reach)
            // Another thread may have taken the place meanwhile.
            && remote.map(Some(start), copy.length(), None).ok() == Some(start)
        {
            memory(remote.tracee)?.write_all_at(&code, start)?;
            return Ok(start);
        }
    }
    Err(io::Error::other("no memory could be had near its code"))
}

/// Overwrites the originals, in the process only.
fn lead_into(placed: PlacedCopy, memory: &File, session: &mut Session) -> io::Result<()> {
    let copy = &session.plan.modules[placed.module];
    for routine in copy.routines() {
        let id = RoutineId {
            module: placed.module,
            routine,
        };
        let replacements = copy.replacements(routine, placed.start, placed.bias);
        let replacements = replacements.unwrap_or_default();
        for replacement in &replacements {
            let mut found = vec![0; replacement.original.len()];
            memory.read_exact_at(&mut found, replacement.address)?;
            if found != replacement.original {
                session.readings.spoiled.insert(id, Uncounted::Changed);
            }
        }
        if !session.readings.spoiled.contains_key(&id) {
            for replacement in &replacements {
                memory.write_all_at(&replacement.bytes, replacement.address)?;
            }
        }
    }
    Ok(())
}

/// Writing to code through it gives the process a private page, and leaves the file as it is.
fn memory(tracee: Tracee) -> io::Result<File> {
    let path = format!("/proc/{}/mem", tracee.0);
    File::options().read(true).write(true).open(path)
}
