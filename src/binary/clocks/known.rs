//! The clocks and timers of the usual runtimes, by name.

/// How a function gives a reading.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Returns,
    /// What its argument of this number, from 0, points to.
    Fills(usize),
}

pub fn clock(name: &str) -> Option<Clock> {
    let is_chrono = name.starts_with("std::") && name.ends_with("_clock::now()");
    match name.trim_matches('_') {
        "clock_gettime" | "getrusage" => Some(Clock::Fills(1)),
        "gettimeofday"
        | "timespec_get"
        | "gfortran_cpu_time_4"
        | "gfortran_cpu_time_8"
        | "gfortran_system_clock_4"
        | "gfortran_system_clock_8"
        | "for_cpusec" => Some(Clock::Fills(0)),
        "time"
        | "clock"
        | "times"
        | "omp_get_wtime"
        | "MPI_Wtime"
        | "PMPI_Wtime"
        | "mpi_wtime"
        | "gfortran_second"
        | "FortranACpuTime"
        | "FortranASystemClockCount" => Some(Clock::Returns),
        _ => is_chrono.then_some(Clock::Returns),
    }
}

/// Or may, by its first argument, as `clock_gettime` does.
pub fn reads_cpu_time(name: &str, first_argument: Option<i64>) -> bool {
    const PROCESS_CLOCK: i64 = 2;
    const THREAD_CLOCK: i64 = 3;
    match name.trim_matches('_') {
        "clock_gettime" => matches!(first_argument, Some(PROCESS_CLOCK | THREAD_CLOCK)),
        "clock" | "getrusage" | "gfortran_second" | "FortranACpuTime" | "for_cpusec" => true,
        name => name.starts_with("gfortran_cpu_time"),
    }
}

/// With these, a signal or another thread can tell a loop that its time is up.
pub fn sets_timer(name: &str) -> bool {
    [
        "alarm",
        "ualarm",
        "setitimer",
        "timer_settime",
        "timerfd_settime",
        "sleep",
        "usleep",
        "nanosleep",
        "clock_nanosleep",
    ]
    .contains(&name.trim_matches('_'))
}

/// Its result is a time if its first argument is one.
pub fn keeps_time(name: &str) -> bool {
    let rounding = [
        "floor", "ceil", "round", "lround", "llround", "trunc", "lrint",
    ];
    rounding.contains(&name) || ["difftime", "fmin", "fmax"].contains(&name)
}
